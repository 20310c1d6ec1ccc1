//! Instance profiles that this cluster made and nothing uses.

use futures::{StreamExt as _, stream};

use super::{Audit, Check, Severity};
use crate::{
    model::{Profile, Query},
    nodeclass::{
        collect::{References, is_old_enough},
        lookup::{profiles, profiles::Inspection},
        profile,
    },
    ports::{CallContext, PortResult},
    report::evaluator::Evaluator,
};

const CHECK: &[Check] = &[Check::OrphanedProfile];
const AT_ONCE: usize = 8;

pub async fn check(evaluator: &Evaluator<'_>, audit: &mut Audit) {
    let Evaluator { facts, settings, identity, .. } = evaluator;
    if identity.cluster.is_empty() {
        return audit.skip(CHECK, &"the cluster's name is not known; pass --cluster-name");
    }
    if settings.isolated_vpc {
        return audit.skip(CHECK, &"isolated_vpc says that IAM cannot be reached");
    }
    if let Some(object) = facts.view.unreadable_user() {
        return audit.skip(CHECK, &format!("{} cannot be read, and may use any profile", object.meta.key));
    }
    // Legacy names are at the root, so the cluster's own path is not enough.
    let Some(mut suspects) = audit.need(CHECK, profiles::list(&*facts.cloud, "/").await) else { return };
    let references = &References::of(&facts.view, identity, None);
    suspects.retain(|found| {
        (references.could_own(identity, found) || (found.path == "/" && profile::looks_managed(identity, &found.name)))
            && references.user_of(&found.name).is_none()
            && is_old_enough(found, settings.guard.protection.get(), facts.cluster.taken)
    });

    let inspections = stream::iter(&suspects).map(|suspect| is_orphan(suspect, references, evaluator));
    let answers: Vec<PortResult<bool>> = inspections.buffered(AT_ONCE).collect().await;
    for (suspect, answer) in suspects.iter().zip(answers) {
        if audit.need(CHECK, answer.map_err(|error| format!("{} {}", error.action, error.kind))) == Some(true) {
            let naming = if suspect.path == "/" { "has a legacy name, " } else { "" };
            let detail = format!(
                "it {naming}dates from {}, and no class, claim or instance uses it",
                suspect.created.strftime("%F")
            );
            let fix = "Remove its role and delete it; orphans count against the account's quota of profiles.";
            audit.report(Check::OrphanedProfile, Severity::Warning, &suspect.name, detail, fix);
        }
    }
}

async fn is_orphan(suspect: &Profile, references: &References, evaluator: &Evaluator<'_>) -> PortResult<bool> {
    let (cloud, identity) = (&*evaluator.facts.cloud, &evaluator.identity);
    if references.could_own(identity, suspect) {
        return Ok(matches!(
            profiles::inspect(cloud, &suspect.name, references, identity).await?,
            Inspection::Unused(_)
        ));
    }
    // The legacy name of a class that is gone. The collector leaves these; only the tags tell whose it was.
    let Some(found) = profiles::get(cloud, &suspect.name).await? else { return Ok(false) };
    if profile::tagged_class(identity, &found).is_none_or(|class| profile::legacy_name(identity, class) != found.name) {
        return Ok(false);
    }
    Ok(cloud.read(CallContext::default(), &Query::InstancesWithProfile { arn: found.arn }).await?.instances.is_empty())
}
