//! Sends Events one at a time, in the background. An Event that cannot be sent is dropped.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use nodeward_core::{
    ports::{Event, ObjectReference, fence::Fence},
    time::whole_seconds,
};
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    api::Api,
    client::Client,
    request::{Collection, HttpRequest},
};
use crate::worker::Task;

const QUEUE_LENGTH: usize = 256;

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
    // The Events of cluster-scoped objects must be in this namespace.
    Collection::builtin::<core::Event>(Some("default")).create(&json!({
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
