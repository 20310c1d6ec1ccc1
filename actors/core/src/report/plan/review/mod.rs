//! A plan for one edit as the API server admits it, made from memory.
//!
//! ```text
//! watch ─▶ ClaimIndex ─▶ Sample ─▶ the plan's own rules, with no AWS ─▶ EditImpact ─▶ Limits ─▶ Answer
//! ```

mod count;
mod index;
mod limits;
mod wording;

use std::sync::Arc;

use self::limits::AllowToken;
pub use self::{
    index::{ClaimIndex, Sample},
    limits::Limits,
};
use crate::{
    api::ALLOW_ANNOTATION,
    codec,
    model::{Meta, Object, Resource},
    text::printable,
};

/// An edit or deletion of a class or pool.
pub struct Review {
    old: Object,
    /// `None` for a deletion.
    new: Option<Object>,
    permit: AllowToken,
}

/// With the default, the write is admitted without a word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub warnings: Vec<String>,
    pub refusal: Option<String>,
}

/// What a replica brings to every review.
#[derive(Clone, Debug, Default)]
pub struct Reviewer {
    /// Without this, it speaks only of limits.
    pub warns: bool,
    /// Without this, it only says what a limit would refuse.
    pub refuses: bool,
    pub limits: Arc<Limits>,
    /// As classes are hashed with it.
    pub ca_bundle: Arc<str>,
}

impl Review {
    /// Takes the object's JSON before and, unless it is deleted, after. `None` if no node can come of the write.
    pub fn of(resource: Resource, old_json: &str, new_json: Option<&str>) -> Option<Self> {
        let (old, new) = (codec::decode(resource, old_json), new_json.map(|json| codec::decode(resource, json)));
        let is_harmless = match (&old, &new) {
            (Object::Class(old), Some(Object::Class(new))) => old.spec == new.spec,
            (Object::Pool(old), Some(Object::Pool(new))) if old.spec == new.spec => true,
            // Another provider's.
            (Object::Pool(old), _) => old.class.is_none(),
            _ => false,
        };
        if is_harmless || old.meta().deleting {
            return None;
        }
        let given = [old_json].into_iter().chain(new_json).filter_map(crate::rollout::patch::allowed_edit);
        let permit = AllowToken::new(old.meta(), new.as_ref(), given);
        Some(Self { old, new, permit })
    }

    fn meta(&self) -> &Meta {
        self.old.meta()
    }
}

impl Reviewer {
    /// `sample` is `None` if the replica's view is missing or stale.
    pub async fn answer(&self, review: &Review, sample: Option<Sample>) -> Answer {
        let about = |text: String| printable(&format!("{}: {text}", review.meta().key));
        let Some(sample) = sample else {
            let warnings = self.warns.then(|| about(wording::NO_VIEW.to_owned()));
            return Answer { warnings: warnings.into_iter().collect(), refusal: None };
        };
        let impact = count::of(review, &sample, &self.ca_bundle).await;
        let said = wording::of(&impact).map(about);
        let Some(excess) = self.limits.exceeded_by(review, &impact).filter(|_| !review.permit.is_given) else {
            return Answer { warnings: said.filter(|_| self.warns).into_iter().collect(), refusal: None };
        };
        let (excess, key) = (printable(&excess.to_string()), &review.meta().key);
        if !self.refuses {
            let observed = about(format!("in manage mode this would be refused: {excess}"));
            return Answer { warnings: said.into_iter().chain([observed]).collect(), refusal: None };
        }
        let what = if review.new.is_some() { "exactly this spec" } else { "this deletion" };
        let annotate = format!(
            "kubectl annotate --overwrite {}/{} {ALLOW_ANNOTATION}={}",
            key.kind.name().to_lowercase(),
            printable(&key.name),
            review.permit.value
        );
        let refusal = format!("{}. {excess}. To allow {what}: {annotate}", said.unwrap_or_default());
        Answer { warnings: Vec::new(), refusal: Some(refusal) }
    }
}
