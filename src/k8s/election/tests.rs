use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::*;
use crate::k8s::client::tests::{scripted, status};

/// A server that stores one Lease and refuses stale writes.
#[derive(Default)]
struct Store {
    lease: Option<Value>,
    writes: u64,
    is_down: bool,
}

type Shared = Arc<Mutex<Store>>;

impl Store {
    fn answer(&mut self, line: &str, body: &str) -> (http::StatusCode, String) {
        if self.is_down {
            return status(503, "");
        }
        if !line.starts_with("GET") {
            let mut lease: Value = serde_json::from_str(body).unwrap();
            let stored = self.lease.clone().unwrap_or_default();
            if lease["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"] {
                return status(409, "");
            }
            self.writes += 1;
            lease["metadata"]["resourceVersion"] = self.writes.to_string().into();
            self.lease = Some(lease);
        }
        match &self.lease {
            Some(lease) => status(200, &lease.to_string()),
            None => status(404, &json!({"details": {"name": LEASE_NAME}}).to_string()),
        }
    }
}

fn candidate(store: &Shared, identity: &str) -> Election {
    let store = store.clone();
    let (client, _) = scripted(move |line, body| store.lock().unwrap().answer(line, body));
    let (namespace, identity) = ("test".to_owned(), identity.to_owned());
    Election {
        client,
        namespace,
        identity,
        fence: Fence::closed(),
        metrics: Metrics::default(),
        written: None,
        other_holder: None,
    }
}

/// A leader that has just won, and a second candidate.
async fn pair() -> (Shared, Election, Term, Election) {
    let store = Shared::default();
    let (mut leader, standby) = (candidate(&store, "a"), candidate(&store, "b"));
    let term = leader.win(|_| {}).await;
    assert!(leader.fence.is_open());
    (store, leader, term, standby)
}

async fn seconds_to_win(election: &mut Election) -> u64 {
    let start = Instant::now();
    election.win(|_| {}).await;
    start.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_is_renewed_is_not_taken() {
    let (_, mut leader, term, mut standby) = pair().await;
    let leaders = Mutex::new(Vec::new());
    tokio::select! {
        lost = leader.hold(term) => panic!("{lost}"),
        _ = standby.win(|leader| leaders.lock().unwrap().push(leader.to_owned())) => panic!("two leaders"),
        () = sleep(Duration::from_mins(2)) => {}
    }
    assert!(leader.fence.is_open() && !standby.fence.is_open());
    assert_eq!(*leaders.lock().unwrap(), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_frozen_leader_is_fenced_before_it_is_replaced_and_never_renews() {
    let (store, mut leader, term, mut standby) = pair().await;
    assert_eq!(seconds_to_win(&mut standby).await, 15);
    assert!(!leader.fence.is_open());
    assert_eq!(leader.hold(term).await, Lost::Expired);
    assert_eq!(store.lock().unwrap().writes, 2);
}

#[tokio::test(start_paused = true)]
async fn a_released_lease_is_taken_at_once_and_only_its_holder_releases_it() {
    let (store, mut leader, _, mut standby) = pair().await;
    standby.resign().await;
    assert_eq!(store.lock().unwrap().writes, 1);
    leader.resign().await;
    assert!(!leader.fence.is_open());
    assert_eq!(seconds_to_win(&mut standby).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_leader_outlasts_a_short_outage_and_not_a_long_one() {
    let (store, mut leader, term, _) = pair().await;
    let start = Instant::now();
    let outages = async {
        for (seconds, is_down) in [(1, true), (6, false), (53, true)] {
            sleep(Duration::from_secs(seconds)).await;
            store.lock().unwrap().is_down = is_down;
        }
    };
    let (lost, ()) = tokio::join!(leader.hold(term), outages);
    assert_eq!(lost, Lost::Expired);
    assert!((68..=70).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_leader_stops_when_another_name_is_on_the_lease() {
    let (store, mut leader, term, _) = pair().await;
    store.lock().unwrap().lease = Some(json!({"metadata": {"resourceVersion": "9"}, "spec": {"holderIdentity": "c"}}));
    assert_eq!(leader.hold(term).await, Lost::To("c".to_owned()));
    assert!(!leader.fence.is_open());
}

#[tokio::test(start_paused = true)]
async fn deleting_the_lease_does_not_cut_its_term_short() {
    let (store, _, _, mut standby) = pair().await;
    let delete = async {
        sleep(Duration::from_secs(3)).await;
        store.lock().unwrap().lease = None;
    };
    assert_eq!(tokio::join!(seconds_to_win(&mut standby), delete).0, 15);
}
