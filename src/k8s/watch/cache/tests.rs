use std::time::Duration;

use axum::{body::Body, response::IntoResponse as _};
use futures::{StreamExt as _, channel::mpsc};
use k8s_openapi::api::core::v1::ConfigMap;
use nodeward_core::ports::fence::Fence;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::*;
use crate::{
    k8s::client::tests::{Received, scripted, status},
    worker::IoThread,
};

/// An API server with one ConfigMap, whose watch sends only the events that a test tells it to.
#[derive(Default)]
struct Server {
    version: u32,
    denies_watches: bool,
    is_down: bool,
    watch: Option<mpsc::UnboundedSender<String>>,
}

impl Server {
    fn object(&self) -> Value {
        json!({"metadata": {"name": "a", "resourceVersion": self.version.to_string()}})
    }

    fn send_event(&self) {
        let event = json!({"type": "MODIFIED", "object": self.object()});
        self.watch.as_ref().unwrap().unbounded_send(format!("{event}\n")).unwrap();
    }
}

struct Rig {
    cache: Cache,
    server: Arc<Mutex<Server>>,
    received: Received,
}

impl Rig {
    fn new(server: Server) -> Self {
        let server = Arc::new(Mutex::new(server));
        let shared = server.clone();
        let (client, received) = scripted(move |line, _| {
            let mut server = shared.lock();
            server.version += u32::from(line.starts_with("PUT"));
            match line {
                _ if server.is_down => status(503, "").into_response(),
                _ if line.contains("/configmaps/a") => server.object().to_string().into_response(),
                _ if !line.contains("fieldSelector=metadata.name%3Da") => status(403, "{}").into_response(),
                _ if !line.contains("watch=true") => {
                    json!({"metadata": {"resourceVersion": "1"}, "items": [server.object()]})
                        .to_string()
                        .into_response()
                }
                _ if server.denies_watches => status(403, "{}").into_response(),
                _ => {
                    let (sender, events) = mpsc::unbounded();
                    server.watch = Some(sender);
                    Body::from_stream(events.map(Ok::<_, std::io::Error>)).into_response()
                }
            }
        });
        let api = Api { client, worker: Arc::new(IoThread::current()), fence: Fence::open() };
        Self {
            cache: Cache::new(&api, Collection::builtin::<ConfigMap>(Some("ours")), Some("a"), true),
            server,
            received,
        }
    }

    /// Once the watch is open and a live read has confirmed it.
    async fn at_rest() -> Self {
        let rig = Self::new(Server::default());
        assert_eq!([rig.read().await, rig.read().await], [(0, "live"); 2]);
        assert_eq!(rig.read().await, (0, "cached"));
        rig
    }

    /// The version that a read finds a moment from now, and where it came from.
    async fn read(&self) -> (u32, &'static str) {
        sleep(Duration::from_millis(10)).await;
        let gets = || self.received.lock().unwrap().iter().filter(|line| line.contains("/configmaps/a")).count();
        let before = gets();
        let version = self.cache.read::<ConfigMap>().await.unwrap().remove(0).metadata.resource_version.unwrap();
        (version.parse().unwrap(), if gets() == before { "cached" } else { "live" })
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_by_another_writer_arrives_with_no_read() {
    let rig = Rig::at_rest().await;
    let changes = rig.cache.changes();
    rig.server.lock().version = 7;
    rig.server.lock().send_event();
    assert_eq!(rig.read().await, (7, "cached"));
    assert!(changes.has_changed().unwrap());
}

#[tokio::test(start_paused = true)]
async fn no_read_is_older_than_our_own_write() {
    let rig = Rig::at_rest().await;
    rig.cache.write(rig.cache.collection().replace("a", &json!({}))).await.unwrap();
    assert_eq!([rig.read().await, rig.read().await], [(1, "live"); 2]);
    rig.server.lock().send_event();
    assert_eq!([rig.read().await, rig.read().await], [(1, "live"), (1, "cached")]);
}

#[tokio::test(start_paused = true)]
async fn no_read_is_older_than_a_live_one() {
    let rig = Rig::at_rest().await;
    rig.server.lock().version = 7;
    assert_eq!(rig.read().await, (0, "cached"));
    rig.cache.read_live::<ConfigMap>().await.unwrap();
    assert_eq!(rig.read().await, (7, "live"));
}

#[test]
fn a_live_read_that_began_before_a_write_confirms_nothing() {
    let mut state = State { is_open: true, ..State::default() };
    let began_in = state.epoch;
    state.invalidate();
    state.compare(&Objects::new(), began_in);
    assert!(!state.is_confirmed);
}

#[tokio::test(start_paused = true)]
async fn a_denied_watch_leaves_every_read_live_until_it_is_allowed() {
    let rig = Rig::new(Server { denies_watches: true, ..Server::default() });
    assert_eq!([rig.read().await, rig.read().await, rig.read().await], [(0, "live"); 3]);
    sleep(Duration::from_secs(10)).await;
    assert_eq!([rig.read().await, rig.read().await], [(0, "live"); 2]);
    rig.server.lock().denies_watches = false;
    sleep(Duration::from_secs(31)).await;
    assert_eq!([rig.read().await, rig.read().await], [(0, "live"), (0, "cached")]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_has_ended_or_fallen_silent_answers_nothing() {
    for is_cut in [true, false] {
        let rig = Rig::at_rest().await;
        rig.server.lock().is_down = true;
        rig.server.lock().watch.take_if(|_| is_cut);
        sleep(Duration::from_secs(if is_cut { 1 } else { 76 })).await;
        assert!(rig.cache.read::<ConfigMap>().await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_watch_starts_from_a_new_list_in_case_etcd_was_restored() {
    let rig = Rig::at_rest().await;
    rig.server.lock().version = 7;
    rig.server.lock().send_event();
    assert_eq!(rig.read().await, (7, "cached"));

    *rig.server.lock() = Server::default();
    sleep(Duration::from_secs(1)).await;
    let last_watch = rig.received.lock().unwrap().iter().rfind(|line| line.contains("watch=true")).cloned().unwrap();
    assert!(last_watch.contains("resourceVersion=1"), "{last_watch}");
    assert_eq!([rig.read().await, rig.read().await], [(0, "live"), (0, "cached")]);
}

#[tokio::test(start_paused = true)]
async fn a_denial_from_a_server_that_is_starting_is_tried_again_soon() {
    let rig = Rig::new(Server { denies_watches: true, ..Server::default() });
    assert_eq!([rig.read().await, rig.read().await], [(0, "live"); 2]);
    rig.server.lock().denies_watches = false;
    sleep(Duration::from_secs(1)).await;
    assert_eq!([rig.read().await, rig.read().await], [(0, "live"), (0, "cached")]);
}
