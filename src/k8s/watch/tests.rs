use std::{sync::Arc, time::Duration};

use axum::{body::Body, response::IntoResponse as _};
use futures::FutureExt as _;
use nodeward_core::{
    model::{Api, Kind, Resource},
    ports::{Observed, fence::Fence},
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::*;
use crate::k8s::{
    api,
    client::{
        Client,
        tests::{scripted, status},
    },
    discovery::{
        Discovery,
        tests::{CLAIMS, documents},
    },
};
use crate::worker::IoThread;

fn claim(name: &str, version: &str) -> Value {
    json!({"metadata": {"name": name, "uid": name, "resourceVersion": version}, "spec": "not a spec"})
}

fn list(version: &str, items: &[Value]) -> (http::StatusCode, String) {
    status(200, &json!({"metadata": {"resourceVersion": version}, "items": items}).to_string())
}

fn events(events: &[(&str, Value)]) -> (http::StatusCode, String) {
    let lines = events.iter().map(|(kind, object)| json!({"type": kind, "object": object}).to_string() + "\n");
    status(200, &lines.collect::<String>())
}

/// The parameter that says where a request starts.
fn position(line: &str) -> &str {
    line.split('&').find(|pair| pair.starts_with("resourceVersion=") || pair.starts_with("limit=")).unwrap_or_default()
}

fn shared(client: Client) -> SharedWatch {
    let api = api::Api { client: client.clone(), worker: Arc::new(IoThread::current()), fence: Fence::closed() };
    SharedWatch::new(api, Discovery::new(client), None, WatchHealth::default())
}

/// What a listener hears in the first minute.
async fn heard(client: Client) -> Vec<String> {
    let watch = shared(client);
    let mut observed = watch.subscribe();
    let mut heard = Vec::new();
    let listen = async {
        while let Some(observed) = observed.recv().await {
            heard.push(match observed {
                Observed::Served(served) => {
                    format!("served {:?}", served.iter().map(|it| it.version()).collect::<Vec<_>>())
                }
                Observed::Relisted(_, objects) => format!("listed {}", objects.len()),
                Observed::Applied(object) => format!("applied {}", object.meta().name()),
                Observed::Deleted(key) => format!("deleted {}", key.name),
            });
        }
    };
    assert!(timeout(Duration::from_mins(1), listen).await.is_err());
    heard
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_where_it_was_and_relists_when_it_cannot() {
    let mut is_down = true;
    let (client, received) = scripted(move |line, _| match position(line) {
        _ if line.contains("customresourcedefinitions") => status(403, "{}"),
        "resourceVersion=0" => list("1", &[claim("a", "1")]),
        "resourceVersion=1" => events(&[("ADDED", claim("b", "2")), ("BOOKMARK", claim("", "3"))]),
        "resourceVersion=3" if std::mem::take(&mut is_down) => status(503, ""),
        "resourceVersion=3" => events(&[("DELETED", claim("a", "4")), ("ERROR", json!({"code": 410}))]),
        "resourceVersion=4" if line.contains("NotOlderThan") => status(504, ""),
        "limit=500" => list("9", &[]),
        "resourceVersion=9" => events(&[]),
        _ => documents(&[CLAIMS], line),
    });
    assert_eq!(heard(client).await, [r#"served ["v1"]"#, "listed 1", "applied b", "deleted a", "listed 0"]);
    assert!(received.lock().unwrap().iter().any(|line| line.ends_with("=4&resourceVersionMatch=NotOlderThan")));
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_is_never_published_and_is_retried_ever_more_slowly() {
    let half = r#"{"metadata":{},"items":[{"metadata":{"name":"a"}}"#;
    let (client, received) =
        scripted(|line, _| if line.contains("nodeclaims") { status(200, half) } else { documents(&[CLAIMS], line) });
    assert_eq!(heard(client).await, [r#"served ["v1"]"#]);
    assert_eq!(received.lock().unwrap().iter().filter(|line| line.contains("nodeclaims")).count(), 12);
}

#[tokio::test(start_paused = true)]
async fn a_newer_version_takes_over_from_the_old() {
    let old = Resource::new(Kind::NodeClaim, Api::V1Beta1);
    let upgrade = Instant::now() + Duration::from_secs(15);
    let (client, received) = scripted(move |line, _| match line {
        _ if line.contains("watch=true") => events(&[]),
        _ if line.contains("nodeclaims") => list("1", &[]),
        _ if Instant::now() < upgrade => documents(&[old], line),
        _ => documents(&[old, CLAIMS], line),
    });
    assert_eq!(heard(client).await, [r#"served ["v1beta1"]"#, "listed 0", r#"served ["v1"]"#, "listed 0"]);
    let received = received.lock().unwrap();
    let first_new = received.iter().position(|line| line.contains("/v1/nodeclaims")).unwrap();
    let last_old = received.iter().rposition(|line| line.contains("/v1beta1/nodeclaims")).unwrap();
    assert!(last_old < first_new, "{received:?}");
}

/// What a server does with each watch of a quiet cluster, after a list that succeeds.
#[derive(Clone, Copy, Debug)]
enum Fate {
    EndsOnTime,
    CutWhenIdleFor30s,
    HangsOnce,
    Hangs,
    Denied,
    EndsAtOnce,
}

/// The first second of ten minutes at which the view is stale.
async fn goes_stale(fate: Fate) -> Option<u64> {
    let mut watches = 0;
    let (client, _) = scripted(move |line, _| {
        if line.contains("customresourcedefinitions") {
            return status(403, "{}").into_response();
        }
        let Some(asked) = line.split('&').find_map(|pair| pair.strip_prefix("timeoutSeconds=")?.parse().ok()) else {
            return if line.contains("nodeclaims") { list("1", &[]) } else { documents(&[CLAIMS], line) }
                .into_response();
        };
        watches += 1;
        let (seconds, ending) = match fate {
            Fate::Denied => return status(403, "{}").into_response(),
            Fate::EndsAtOnce => (0, Ok("")),
            Fate::Hangs => (3600, Ok("")),
            Fate::HangsOnce if watches == 2 => (3600, Ok("")),
            Fate::CutWhenIdleFor30s if asked > 30 => (30, Err("reset")),
            Fate::EndsOnTime | Fate::HangsOnce | Fate::CutWhenIdleFor30s => (asked, Ok("")),
        };
        Body::from_stream(sleep(Duration::from_secs(seconds)).map(move |()| ending).into_stream()).into_response()
    });
    let watch = shared(client);
    let _unread = watch.subscribe();
    for second in 1..=600 {
        sleep(Duration::from_secs(1)).await;
        if watch.health.silences().is_stale() {
            return Some(second);
        }
    }
    None
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_has_died_goes_stale_in_two_minutes_and_a_quiet_one_never() {
    for fate in [Fate::Denied, Fate::Hangs, Fate::EndsAtOnce] {
        assert_eq!(goes_stale(fate).await, Some(121), "{fate:?}");
    }
    for fate in [Fate::EndsOnTime, Fate::HangsOnce, Fate::CutWhenIdleFor30s] {
        assert_eq!(goes_stale(fate).await, None, "{fate:?}");
    }
}

/// A quiet server with claims. It serves Machines too from `installed`, and tells the watch of their CRD then.
fn quiet_server(installed: Instant) -> (Client, crate::k8s::client::tests::Received) {
    const MACHINES: Resource = Resource::new(Kind::Machine, Api::V1Alpha);
    scripted(move |line, _| {
        if line.contains("watch=true") {
            let end = Instant::now() + Duration::from_mins(1);
            let sees_crd = line.contains("machines.karpenter.sh") && (Instant::now()..end).contains(&installed);
            let event = if sees_crd { events(&[("ADDED", claim("crd", "2"))]).1 } else { String::new() };
            let chunks = [(if sees_crd { installed } else { end }, event), (end, String::new())];
            let send = |(at, chunk)| tokio::time::sleep_until(at).map(move |()| Ok::<String, &str>(chunk));
            Body::from_stream(futures::StreamExt::then(futures::stream::iter(chunks), send)).into_response()
        } else if line.contains('?') {
            list("1", &[]).into_response()
        } else {
            documents(if Instant::now() < installed { &[CLAIMS] } else { &[CLAIMS, MACHINES] }, line).into_response()
        }
    })
}

#[tokio::test(start_paused = true)]
async fn nothing_is_polled_at_rest_and_a_new_crd_is_noticed_at_once() {
    let (client, received) = quiet_server(Instant::now() + Duration::from_secs(630));
    let watch = shared(client);
    let _unread = watch.subscribe();
    let polls = || received.lock().unwrap().iter().filter(|line| !line.contains("watch=true")).count();
    sleep(Duration::from_secs(20)).await;
    let at_rest = polls();
    sleep(Duration::from_mins(10)).await;
    assert_eq!(polls(), at_rest);
    sleep(Duration::from_secs(11)).await;
    assert!(watch.health.silences().0.contains_key(&Kind::Machine));
}

#[tokio::test(start_paused = true)]
async fn two_listeners_share_one_watch_which_ends_with_the_last() {
    let (client, received) = quiet_server(Instant::now() + Duration::from_hours(1));
    let watch = shared(client);
    let watches_in_ten_minutes = async || {
        sleep(Duration::from_secs(1)).await;
        received.lock().unwrap().clear();
        sleep(Duration::from_mins(10)).await;
        received.lock().unwrap().iter().filter(|line| line.contains("/nodeclaims?")).count()
    };
    let (first, second) = (watch.subscribe(), watch.subscribe());
    assert_eq!((watches_in_ten_minutes().await, first.len(), second.len()), (10, 2, 2));
    drop(first);
    assert_eq!(watches_in_ten_minutes().await, 10);
    drop(second);
    assert_eq!((watches_in_ten_minutes().await, watch.health.silences().0.len()), (0, 0));
}
