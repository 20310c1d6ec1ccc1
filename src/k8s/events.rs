//! Sends Events one at a time, behind everything else. None is worth failing or waiting for.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use nodeward_core::{ports::Event, time::whole_seconds};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    Connection,
    client::Client,
    request::{Collection, Request},
};
use crate::worker::Task;
use nodeward_core::ports::fence::Fence;

const QUEUE_LENGTH: usize = 256;

/// An Event about any cluster-scoped object.
pub struct Notice {
    /// An object reference.
    pub about: Value,
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl From<Event> for Notice {
    fn from(Event { about, warning, reason, message }: Event) -> Self {
        let (api_version, kind) = (about.resource().api_version(), about.key.kind.name());
        let about = json!({"apiVersion": api_version, "kind": kind, "name": about.name(), "uid": about.uid});
        Self { about, warning, reason, message }
    }
}

pub struct Publisher {
    queue: mpsc::Sender<Notice>,
    _sending: Task<()>,
}

impl Publisher {
    pub fn start(connection: &Connection, fence: Fence) -> Self {
        let (queue, queued) = mpsc::channel(QUEUE_LENGTH);
        Self { queue, _sending: connection.worker.spawn(send_all(connection.client.clone(), fence, queued)) }
    }

    pub fn publish(&self, notice: Notice) {
        if self.queue.try_send(notice).is_err() {
            tracing::debug!("dropped an Event: the queue is full");
        }
    }
}

async fn send_all(client: Client, fence: Fence, mut queue: mpsc::Receiver<Notice>) {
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

fn request(event: &Notice, now: Timestamp) -> Request {
    let now = whole_seconds(now);
    // The Events of cluster-scoped objects must be in this namespace.
    Collection::builtin::<core::Event>(Some("default")).create(&json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": format!("nodeward-{:x}-", now.as_second())},
        "involvedObject": event.about,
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
