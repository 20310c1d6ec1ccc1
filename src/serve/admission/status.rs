//! What the admission server shares with its loops, the readiness probe and the metrics.

use std::{collections::BTreeMap, fmt, sync::Arc};

use jiff::Timestamp;
use nodeward_actors::runtime::held_images::{HeldImages, LedgerRead};
use nodeward_core::rollout::images::KnownHolds;
use parking_lot::{Mutex, MutexGuard};
use rustls::{
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use strum::IntoEnumIterator as _;
use strum::{IntoStaticStr, VariantArray};

use super::{edits::EditCheck, redirects::Redirects};
use crate::{
    k8s::{WatchHealth, rollouts::Webhook},
    serve::metrics::Page,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Changed,
    Passed,
    Unreadable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Off,
    On,
    Leaving,
}

/// Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Status(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    stage: Stage,
    identity: Option<Arc<CertifiedKey>>,
    holds: HeldImages,
    redirects: Redirects,
    /// Known only of a certificate that we made.
    expires: Option<Timestamp>,
    reviews: BTreeMap<(Webhook, Outcome), u64>,
    edits: EditCheck,
}

impl Status {
    pub fn readiness(&self) -> Result<(), &'static str> {
        let state = self.state();
        match state.stage {
            Stage::On if state.identity.is_none() => Err("the webhooks have no certificate yet"),
            Stage::On if state.holds.current().is_none() => Err("the webhooks have yet to learn which images are held"),
            Stage::Leaving => Err("stopping"),
            Stage::On | Stage::Off => Ok(()),
        }
    }

    pub fn encode_metrics(&self, page: &mut Page<'_>) -> fmt::Result {
        let (reviews, expires) = match &*self.state() {
            State { stage: Stage::Off, .. } => return Ok(()),
            State { reviews, expires, .. } => (reviews.clone(), *expires),
        };
        let counts = Webhook::iter().flat_map(|webhook| {
            let reviews = &reviews;
            Outcome::VARIANTS.iter().map(move |&outcome| {
                let count = reviews.get(&(webhook, outcome)).copied().unwrap_or_default();
                ([("webhook", webhook.name()), ("result", outcome.into())], count)
            })
        });
        page.counter("admission_reviews_total", "Admission reviews that this replica answered.", counts)?;
        let (help, expiry) = ("When this replica's certificate expires.", expires.map(|time| ([], time.as_second())));
        page.gauge("admission_certificate_expiry_timestamp_seconds", help, expiry)?;
        self.edits().encode_metrics(page)
    }

    pub(super) fn edits(&self) -> EditCheck {
        self.state().edits.clone()
    }

    pub(super) fn switch_on(&self, health: WatchHealth) {
        let mut state = self.state();
        (state.stage, state.edits) = (Stage::On, EditCheck::new(health));
    }

    pub(super) fn enter(&self, stage: Stage) {
        self.state().stage = stage;
    }

    pub(super) fn serve(&self, identity: CertifiedKey, expires: Option<Timestamp>) {
        let mut state = self.state();
        (state.identity, state.expires) = (Some(identity.into()), expires);
    }

    pub(super) fn update_holds(&self, read: LedgerRead) {
        self.state().holds.update(read);
    }

    pub(super) fn holds(&self) -> Option<Arc<KnownHolds>> {
        self.state().holds.current()
    }

    pub(super) fn redirects(&self) -> Redirects {
        self.state().redirects.clone()
    }

    /// The leader could not tell a replica that has lost the ledger that a copy fails, so that one redirects nothing.
    pub(super) fn has_lost_ledger(&self) -> bool {
        self.state().holds.has_expired()
    }

    pub(super) fn count(&self, webhook: Webhook, outcome: Outcome) {
        *self.state().reviews.entry((webhook, outcome)).or_default() += 1;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl ResolvesServerCert for Status {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.state().identity.clone()
    }
}
