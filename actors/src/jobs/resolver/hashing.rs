//! The pass's step for the hash annotations.

use futures::{StreamExt, stream};
use nodeward_core::{
    codec::patch,
    model::HashAnnotation,
    nodeclass::{
        stamp,
        stamp::{HashEvidence, HashStep},
    },
    ports::{ClusterExt as _, ErrorKind, PortResult, unless},
};

use super::pass::Pass;
use crate::runtime::env::LogMessage;

const CLAIMS_AT_ONCE: usize = 10;

impl Pass {
    pub async fn keep_hash(&mut self, manages: bool) -> PortResult<()> {
        let class = self.class.clone();
        let env = self.env();
        let (cluster_identity, settings) = (env.cluster_identity(), &env.settings().resolver);
        // The usual cases need neither history nor a walk over the fleet.
        let has_our_hash = || class.stamp.is_some() && stamp::computed(&class, cluster_identity).ok() == class.stamp;
        if (!manages && (class.stamp.is_none() || has_our_hash()))
            || stamp::next_step(&class, cluster_identity, settings, || true, env.now()) == HashStep::UpToDate
        {
            return Ok(());
        }
        let past = match self.shared.history.of(env, &class.meta.key).await {
            // The hash is right and only its basis is missing. One dated without history would be wrong for good.
            Err(error) if error.kind != ErrorKind::Denied && class.basis.is_none() && has_our_hash() => return Ok(()),
            // A mismatch that past specs could explain is reported until they can be read.
            past => past.unwrap_or_default(),
        };
        let would_drift_nodes = manages && self.view.claims_of(&class.meta.key).next().is_some();
        let evidence = HashEvidence::new(&class, cluster_identity, &self.view, &past, would_drift_nodes);
        let (stamp, basis) = match stamp::decide(&evidence, settings, env.now()) {
            HashStep::UpToDate => return Ok(()),
            HashStep::Hold { why, record } => {
                self.values.hash_mismatch = true;
                self.log_messages.insert(LogMessage::warning("HashMismatch", why).with_event());
                let Some(unchanged) = class.stamp.clone().zip(record).filter(|_| manages) else { return Ok(()) };
                unchanged
            }
            _ if !manages => return Ok(()),
            HashStep::Write(stamp, basis) => (stamp, basis),
            HashStep::Migrate(stamp, basis) => {
                self.migrate_claims(&stamp).await?;
                (stamp, basis)
            }
        };
        self.write(Some(patch::hash(&class.meta, &stamp, Some(&basis)))).await?;
        if let Some(old) = class.stamp.as_ref().filter(|old| **old != stamp) {
            let message = format!("{} ({}) -> {} ({})", old.hash, old.version, stamp.hash, stamp.version);
            self.env().log_about(&class.meta, LogMessage::info("HashChanged", message));
        }
        Ok(())
    }

    /// Tries every claim, and fails if any did: the class must keep its version until all have the new one.
    async fn migrate_claims(&self, target: &HashAnnotation) -> PortResult<()> {
        let patches = self.view.claims_of(&self.class.meta.key).filter_map(|claim| {
            stamp::migrated(claim, &self.class, target).map(|stamp| patch::hash(&claim.meta, &stamp, None))
        });
        let writes = patches.map(async |patch| unless(ErrorKind::NotFound, self.env().patch(&patch).await.map(drop)));
        let results: Vec<PortResult<()>> = stream::iter(writes).buffer_unordered(CLAIMS_AT_ONCE).collect().await;
        results.into_iter().collect()
    }
}
