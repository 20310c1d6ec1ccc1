//! Reads the Events of claims, and sends our own one at a time, in the background. An Event that cannot be sent is
//! dropped.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use kube::core::params::ListParams;
use nodeward_core::{
    model::{Kind, wire::ClaimEvent},
    ports::{Event, ObjectReference, fence::Fence},
    time::whole_seconds,
};
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    api::Api,
    client::Client,
    failure::ApiFailure,
    request::{Collection, HttpRequest},
};
use crate::worker::Task;

const QUEUE_LENGTH: usize = 256;

/// The Events of cluster-scoped objects must be in this namespace.
pub(super) fn collection() -> Collection {
    Collection::builtin::<core::Event>(Some("default"))
}

pub(super) async fn of_claims(api: &Api, reason: &str) -> Result<Vec<ClaimEvent>, ApiFailure> {
    let selector = format!("involvedObject.kind={},reason={reason}", Kind::NodeClaim);
    api.list_as(collection(), ListParams::default().fields(&selector), claim_event).await
}

fn claim_event(json: &str) -> Option<ClaimEvent> {
    let event: core::Event = serde_json::from_str(json).ok()?;
    // The two Events APIs date a repeat in different fields.
    let times = [
        event.series.and_then(|series| series.last_observed_time).map(|time| time.0),
        event.last_timestamp.map(|time| time.0),
        event.event_time.map(|time| time.0),
    ];
    let at = times.into_iter().flatten().max().or(event.metadata.creation_timestamp.map(|time| time.0))?;
    Some(ClaimEvent { claim: event.involved_object.name?, message: event.message.unwrap_or_default(), at })
}

pub struct Publisher {
    queue: mpsc::Sender<Event>,
    _sending: Task<()>,
}

impl Publisher {
    pub fn start(api: &Api) -> Self {
        let (queue, queued) = mpsc::channel(QUEUE_LENGTH);
        Self { queue, _sending: api.worker.spawn(send_all(api.client.clone(), api.fence.clone(), queued)) }
    }

    pub fn publish(&self, event: Event) {
        if self.queue.try_send(event).is_err() {
            tracing::debug!("dropped an Event: the queue is full");
        }
    }
}

async fn send_all(client: Client, fence: Fence, mut queue: mpsc::Receiver<Event>) {
    let mut is_failing = false;
    while let Some(event) = queue.recv().await {
        let sent = client.write(&request(&event, Timestamp::now()), &fence).await;
        if let Err(error) = &sent
            && !is_failing
            && fence.is_open()
        {
            tracing::warn!(%error, "dropping Events until one is accepted");
        }
        is_failing = sent.is_err();
    }
}

fn request(event: &Event, now: Timestamp) -> HttpRequest {
    let ObjectReference { api_version, kind, name, uid } = &event.about;
    let now = whole_seconds(now);
    collection().create(&json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": format!("nodeward-{:x}-", now.as_second())},
        "involvedObject": {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid},
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": event.message,
        "source": {"component": "nodeward"},
        "reportingComponent": "nodeward",
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_dated_by_its_last_repeat_in_either_api() {
        let (first, last) = ("2027-01-01T00:00:00Z", "2027-01-01T00:10:00Z");
        let (first_exact, last_exact) = ("2027-01-01T00:00:00.000000Z", "2027-01-01T00:10:00.000000Z");
        for mut event in [
            json!({"metadata": {"creationTimestamp": first}, "lastTimestamp": last, "eventTime": null}),
            json!({"metadata": {}, "eventTime": first_exact, "series": {"lastObservedTime": last_exact}}),
            json!({"metadata": {"creationTimestamp": last}}),
        ] {
            event["involvedObject"] = json!({"name": "web-1"});
            event["message"] = json!("blocked");
            let expected = ClaimEvent { claim: "web-1".into(), message: "blocked".into(), at: last.parse().unwrap() };
            assert_eq!(claim_event(&event.to_string()), Some(expected), "{event}");
        }
    }
}
