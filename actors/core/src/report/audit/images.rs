//! Images that never get used, and images that are about to be withdrawn.

use std::time::Duration;

use super::{Audit, Check, Severity};
use crate::{
    model::{Class, ImageEntry, ImageSource, Term},
    nodeclass::{
        images::{Candidate, choose},
        lookup::images::candidates,
    },
    report::evaluator::Evaluator,
    time,
};

const DEPRECATION_NOTICE: Duration = Duration::from_hours(30 * 24);

pub async fn check(class: &Class, evaluator: &Evaluator<'_>, audit: &mut Audit) {
    if class.selectors.own_launch_template {
        return;
    }
    let context = evaluator.context();
    let Some(all) = audit.need(&[Check::ShadowedImage, Check::DeprecatedImage], candidates(class, &context).await)
    else {
        return;
    };
    let chosen = choose(&all, context.now);
    let is_chosen = |candidate: &Candidate| chosen.iter().any(|entry| entry.id == candidate.image.id);

    for image in all.iter().filter(|candidate| is_chosen(candidate)).map(|candidate| &candidate.image) {
        let Some(date) = image.deprecated_at.filter(|date| *date <= time::after(context.now, DEPRECATION_NOTICE))
        else {
            continue;
        };
        let (severity, when) =
            if date <= context.now { (Severity::Warning, "since") } else { (Severity::Info, "from") };
        let detail =
            format!("{} launches {}, which is deprecated {when} {}", class.meta.key, image.name, date.strftime("%F"));
        audit.report(Check::DeprecatedImage, severity, &image.id, detail, "Move the class to a newer image.");
    }

    // A name pattern is meant to match older images too. It is a mistake only if none of a term's images is chosen.
    let ImageSource::Selected { terms, search } = &class.selectors.images else { return };
    for term in terms.iter().flat_map(one_choice_each) {
        let mut alone = class.clone();
        alone.selectors.images = ImageSource::Selected { terms: vec![term.clone()], search: *search };
        let selected = match term.ids.first() {
            Some(id) => all.iter().filter(|candidate| candidate.image.id.as_str() == id).cloned().collect(),
            None => audit.need(&[Check::ShadowedImage], candidates(&alone, &context).await).unwrap_or_default(),
        };
        if !selected.iter().any(is_chosen) {
            for loser in choose(&selected, context.now) {
                report_shadowed(class, &loser, &chosen, audit);
            }
        }
    }
}

fn one_choice_each(term: &Term) -> Vec<Term> {
    if term.ids.is_empty() {
        return vec![term.clone()];
    }
    term.ids.iter().map(|id| Term { ids: vec![id.clone()], ..Term::default() }).collect()
}

fn report_shadowed(class: &Class, loser: &ImageEntry, chosen: &[ImageEntry], audit: &mut Audit) {
    let Some(winner) = chosen.iter().find(|entry| entry.requirements == loser.requirements) else { return };
    let detail = format!(
        "{} selects {}, which can never win: {} ({}) is for the same machines and is preferred",
        class.meta.key, loser.name, winner.id, winner.name
    );
    let fix = "Give each image a class of its own; a class launches one image for each architecture.";
    audit.report(Check::ShadowedImage, Severity::Warning, &loser.id, detail, fix);
}
