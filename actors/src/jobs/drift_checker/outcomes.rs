//! What to do with verdicts: hand claims to a batch, then count, log and retry what comes back.

use std::sync::Arc;

use actix::prelude::*;
use nodeward_core::{drift::nodes::IDS_PER_QUERY, model::Claim};

use super::{
    DriftChecker,
    batch::{Batch, Handled, Written},
};
use crate::runtime::{env::LogMessage, worker::Worker};

impl DriftChecker {
    pub(super) fn start_batch(&mut self, ctx: &mut Context<Self>) {
        if self.judging || self.queue.is_empty() {
            return;
        }
        let keys = std::iter::from_fn(|| self.queue.pop_first()).take(IDS_PER_QUERY);
        let claims: Vec<Arc<Claim>> = keys.filter_map(|(_, key)| self.state.view.claims.get(&key).cloned()).collect();
        let class_keys = claims.iter().filter_map(|claim| Some(&self.state.view.class_for(claim)?.meta.key));
        let batch = Batch {
            env: self.env.clone(),
            facts: self.facts.clone(),
            state: self.state.clone(),
            latest: self.latest.clone(),
            expected: class_keys.filter_map(|key| Some((key.clone(), self.expected.get(key)?.clone()))).collect(),
        };
        let claims = claims.into_iter().map(|claim| (self.verdicts.prior(&claim), claim)).collect();
        self.judging = true;
        self.start_task(ctx, batch.run(claims), Self::finish_batch);
    }

    fn finish_batch(&mut self, results: Vec<Handled>, ctx: &mut Context<Self>) {
        self.judging = false;
        let (mut succeeded, mut failed, mut first_error) = (0_usize, 0_usize, None);
        for judged in results {
            let key = &judged.claim.meta.key;
            if !self.state.view.claims.contains_key(key) {
                continue;
            }
            match &judged.written {
                Written::Done(_) => succeeded += 1,
                Written::Failed(error) => {
                    failed += 1;
                    first_error.get_or_insert_with(|| error.clone());
                    self.retries.add(key);
                }
                Written::Postponed => self.retries.add(key),
                Written::NotNeeded | Written::Outdated => {}
            }
            if let Some(id) = self.facts.unseen(&judged.claim).filter(|_| judged.verdict.is_some()) {
                self.reads.unseen.insert(key.clone(), id.clone());
            }
            self.verdicts.record(&judged, &self.state.view);
        }

        if let Some(error) = first_error {
            self.env.pass_finished(false);
            self.env.log(LogMessage::warning(
                "WriteFailed",
                format!("cannot update the drift of {failed} claims: {error}"),
            ));
        }
        if succeeded > 0 && failed == 0 {
            self.retries.hurry();
        }
        self.advance(ctx);
    }
}
