//! The historian's port, with timeouts. Its pages are ours alone, so it writes them in any mode, and while we stop.

use std::time::Duration;

use async_trait::async_trait;
use nodeward_core::{
    history::HistoryEvent,
    model::{
        Meta,
        history::{Authors, Page, PageMeta, Warning},
    },
    ports::{HistoryStore, PortResult},
    settings::Mode,
};

use super::{CALL_TIMEOUT, Env};
use crate::runtime::messages::{ActorName, RecordHistory};

impl Env {
    /// Tells the historian, if there is one.
    pub fn record_history(&self, testimony: HistoryEvent) {
        if self.shared.mode(ActorName::History) != Mode::Off {
            self.to.record_history.do_send(RecordHistory(testimony));
        }
    }
}

#[async_trait(?Send)]
impl HistoryStore for Env {
    async fn page_metas(&self) -> PortResult<Vec<PageMeta>> {
        self.timed("list controllerrevisions", CALL_TIMEOUT, self.shared.history.page_metas()).await
    }

    async fn save_page(&self, page: &Page) -> PortResult<()> {
        self.timed("create controllerrevisions", CALL_TIMEOUT, self.shared.history.save_page(page)).await
    }

    async fn delete_page(&self, page_meta: &PageMeta) -> PortResult<()> {
        self.timed("delete controllerrevisions", CALL_TIMEOUT, self.shared.history.delete_page(page_meta)).await
    }

    async fn warnings(&self) -> PortResult<Vec<Warning>> {
        self.timed("list events", CALL_TIMEOUT, self.shared.history.warnings()).await
    }

    async fn authors(&self, object: &Meta) -> PortResult<Authors> {
        let action = format!("get {}", object.key.kind.plural());
        self.timed(&action, CALL_TIMEOUT, self.shared.history.authors(object)).await
    }

    fn silence(&self) -> Duration {
        self.shared.history.silence()
    }
}
