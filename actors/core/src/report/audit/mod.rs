//! What is leaked, broken or about to break.

mod base;
mod capacity;
mod classes;
mod full;
mod gate;
mod images;
mod network;
mod pools;
mod profiles;
mod rollouts;

pub use self::{
    base::{Audit, Check, Finding, NotRun, Severity},
    full::{FullAudit, FullCheck, FullFinding, FullNotRun},
    gate::{Gate, Ignore},
};
use super::{Facts, FullFacts, evaluator::Evaluator, identities::Identities};
use crate::{model::Role, nodeclass::place::Place, settings::Settings};

const OLD_SNAPSHOT: &str = "This snapshot is from an older nodeward and is judged as then: it cannot tell a stuck finalizer \
    from a new one, or a foreign group from one that was taken out, and every broken class is critical";

pub async fn audit(facts: &Facts, settings: &Settings) -> Audit {
    audit_in_full(&facts.clone().into(), settings, &Gate::default()).await.into_base()
}

pub async fn audit_in_full(facts: &FullFacts, settings: &Settings, gate: &Gate) -> FullAudit {
    let evaluator = Evaluator::new(facts, settings);
    let mut audit = FullAudit::new();
    match evaluator.place().await {
        // Every class would look broken, and a neighbour's live profiles unused.
        Ok(Place::Wrong(why)) => audit.skip(&FullCheck::of_the_fleet().collect::<Vec<_>>(), &why),
        place => {
            check_objects(facts, &evaluator, &mut audit).await;
            if audit.need(&[Check::OrphanedProfile], place).is_some() {
                profiles::check(&evaluator, &mut audit).await;
            }
        }
    }
    rollouts::check(facts, &mut audit);

    let (mut audit, is_old_snapshot) = (audit.sorted(), facts.details.is_none());
    audit.notes.extend(is_old_snapshot.then(|| OLD_SNAPSHOT.to_owned()));
    gate.apply(&mut audit, is_old_snapshot);
    audit
}

async fn check_objects(facts: &FullFacts, evaluator: &Evaluator<'_>, audit: &mut FullAudit) {
    let resolved = evaluator.resolve(facts.view.classes.values()).await;
    skip_unreadable(evaluator, audit);
    let identities = Identities::of(facts.view.classes.values(), evaluator).await;
    audit.notes.extend(identities.not_checked.iter().map(|what| format!("Not checked {what}")));
    for class in resolved.values() {
        let if_broken = classes::severity_if_broken(&class.class, facts);
        classes::check(class, if_broken, &identities, facts, evaluator, audit);
        network::check_selected(class, if_broken, audit);
        images::check(&class.class, evaluator, audit).await;
    }
    pools::check(facts, audit);
    network::check_attached(&resolved, facts, evaluator, audit).await;
    capacity::check(evaluator, audit).await;
}

fn skip_unreadable(evaluator: &Evaluator<'_>, audit: &mut FullAudit) {
    for (key, why) in evaluator.facts.view.unreadable.keys().zip(evaluator.unreadable_objects()) {
        audit.skip(&[Check::UnreadyClass, Check::ForeignSecurityGroup, Check::EndingBlock], &why);
        match key.kind.role() {
            Role::Class => {
                audit.skip(
                    &Check::ALL.into_iter().filter(|check| *check != Check::OrphanedProfile).collect::<Vec<_>>(),
                    &why,
                );
                audit.skip(&[FullCheck::UnpacedLatest], &why);
            }
            Role::Pool => audit.skip(&[FullCheck::MissingClass, FullCheck::FrozenPool, FullCheck::UnpacedLatest], &why),
            Role::Claim => audit.skip(&[Check::IdleReservation], &why),
        }
    }
}
