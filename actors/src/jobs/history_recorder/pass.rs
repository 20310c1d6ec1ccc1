//! One pass: read the evidence, move the pending records onto pages, delete old pages, and store the new.

use std::{cell::RefCell, rc::Rc, time::Duration};

use futures::{StreamExt, future::OptionFuture, stream};
use nodeward_core::{
    history::{Closed, Findings, PageWriter, PendingReads, PendingRecords, surplus},
    model::history::PageMeta,
    ports::{CALL_TIMEOUT, ClusterExt as _, ErrorKind, PortError, PortResult, unless, within},
};
use tokio::{sync::Mutex, time::sleep};

use crate::runtime::env::{Env, LogMessage};

/// A process that is stopping has three seconds, and the write matters most.
const LAST_READS: Duration = Duration::from_secs(1);
const READS_AT_ONCE: usize = 4;

pub struct HistoryWriter {
    env: Rc<Env>,
    pub pending_records: RefCell<PendingRecords>,
    /// Held for the length of a pass.
    writer: Mutex<PageStore>,
}

#[derive(Default)]
struct PageStore {
    pages: PageWriter,
    /// `None` until it is read, and after a write whose outcome is not known.
    stored: Option<Vec<PageMeta>>,
    has_tried_events: bool,
    /// Each is logged once while it lasts.
    events_failure: Option<PortError>,
    store_failure: Option<PortError>,
}

impl HistoryWriter {
    pub fn new(env: Rc<Env>) -> Self {
        let pending_records =
            PendingRecords::after(env.metrics().values().history.quiet).beside_rollouts(env.rollouts_manage());
        Self { env, pending_records: RefCell::new(pending_records), writer: Mutex::default() }
    }

    /// Whether every page is stored. `None` during a pass.
    pub fn is_stored(&self) -> Option<bool> {
        self.writer.try_lock().ok().map(|writer| writer.pages.is_stored())
    }

    pub async fn pass(self: Rc<Self>, is_last: bool) {
        let (env, mut writer) = (&self.env, self.writer.lock().await);
        let mut reads = self.pending_records.borrow_mut().reads_needed(is_last, env.now());
        // List Events once at the start, so that a missing permission is logged before an interruption needs it.
        reads.needs_warnings |= !writer.has_tried_events && !is_last;
        let findings = read(env, &reads, if is_last { LAST_READS } else { CALL_TIMEOUT }).await;
        if reads.needs_warnings {
            writer.has_tried_events = true;
            if let Some(error) = if_new(&mut writer.events_failure, findings.warnings.as_ref().err()) {
                let message =
                    format!("an interruption cannot be told from a deletion: in the namespace default, {error}");
                env.log(LogMessage::warning("HistoryIncomplete", message));
            }
        }

        let ignored_groups = &env.settings().drift.ignore_security_groups;
        let Closed { entries, ended, .. } = self.pending_records.borrow_mut().close(
            reads,
            &findings,
            env.cluster_identity(),
            ignored_groups,
            env.now(),
        );
        drop(findings);
        for (pool, reason) in ended {
            env.metrics().values().history.count(pool.as_ref().map_or("", |pool| &pool.name), reason);
        }
        writer.pages.write(entries, env.now());

        let stored = writer.store(env).await;
        if let Some(error) = if_new(&mut writer.store_failure, stored.as_ref().err()) {
            env.log(LogMessage::warning("HistoryNotStored", error.to_string()));
        }
        env.pass_finished(stored.is_ok());
    }
}

async fn read(env: &Env, reads: &PendingReads, limit: Duration) -> Findings {
    let mut findings = Findings::default();
    let warnings = reads.needs_warnings.then(|| within(limit, "list events", env.warnings()));
    let revisions = reads.needs_revisions.then(|| within(limit, "list controllerrevisions", env.revisions()));
    let authors = stream::iter(reads.edited())
        .map(async |object| Some((object.key.clone(), env.authors(&object).await.ok()?)))
        .buffer_unordered(READS_AT_ONCE)
        .take_until(sleep(limit))
        .collect::<Vec<_>>();
    let (warnings, revisions, authors) =
        futures::join!(OptionFuture::from(warnings), OptionFuture::from(revisions), authors);
    findings.warnings = warnings.unwrap_or(Ok(Vec::new())).map(|warnings| warnings.into_iter().collect());
    findings.revisions = revisions.unwrap_or(Ok(Vec::new()));
    findings.authors = authors.into_iter().flatten().collect();
    findings
}

/// The error, unless it repeats the last one. Messages are not compared, since they may name the page.
fn if_new<'a>(last: &mut Option<PortError>, error: Option<&'a PortError>) -> Option<&'a PortError> {
    let last = std::mem::replace(last, error.cloned());
    error.filter(|error| last.is_none_or(|last| (last.kind, &last.action) != (error.kind, &error.action)))
}

impl PageStore {
    async fn store(&mut self, env: &Env) -> PortResult<()> {
        if self.pages.is_stored() {
            return Ok(());
        }
        let mut stored = match self.stored.take() {
            Some(stored) => stored,
            None => env.page_metas().await?,
        };
        while let Some(page) = self.pages.next_to_store(env.now()) {
            let page_meta = page.page_meta();
            make_room(env, &mut stored, page_meta.bytes).await?;
            env.save_page(page).await?;
            self.pages.stored(&page_meta);
            stored.push(page_meta);
        }
        make_room(env, &mut stored, 0).await?;
        self.stored = Some(stored);
        Ok(())
    }
}

async fn make_room(env: &Env, stored: &mut Vec<PageMeta>, incoming: usize) -> PortResult<()> {
    for page_meta in surplus(stored, incoming, env.now()) {
        unless(ErrorKind::NotFound, env.delete_page(&page_meta).await)?;
        stored.retain(|kept| *kept != page_meta);
    }
    Ok(())
}
