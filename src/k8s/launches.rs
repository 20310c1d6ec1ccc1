//! The requests of `launches: LastGood` that take more than one call, or that must keep an object's text to themselves.

use k8s_openapi::api::apps::v1::DaemonSet;
use kube::core::params::ListParams;
use nodeward_core::{
    api::{ClassCopy, ClassSelector},
    ports::ErrorKind,
};
use serde_json::Value;

use super::{api::Api, failure::ApiFailure, request::Collection};

/// The original's userData goes back to the API server, and nowhere else.
pub async fn copy_class(api: &Api, copy: &ClassCopy) -> Result<(), ApiFailure> {
    let (classes, name) = (Collection::of(copy.original.resource()), copy.original.name());
    let stored: Value = api.get(classes.get(name)).await?;
    let edited = || ApiFailure::new(ErrorKind::Conflict, &classes.action("create"), format!("{name} has been edited"));
    let object = copy.object(&stored).ok_or_else(edited)?;
    api.write(classes.create(&object)).await.map(drop).map_err(|mut failure| {
        if failure.code.is_some() && !object["spec"]["userData"].is_null() {
            failure.error.message = without_details(&failure.error.message);
        }
        failure
    })
}

/// A policy may quote a value that it refuses without naming the field, so only who refused is kept.
fn without_details(message: &str) -> String {
    let end_of = |words: &str| Some(message.find(words)? + words.len());
    let end = ["denied the request", "denied request", "cannot create resource"].into_iter().filter_map(end_of).min();
    match message.split_at(end.or_else(|| message.find(": ")).unwrap_or(message.len())) {
        (whole, "") => whole.to_owned(),
        (start, _) if start.ends_with("resource") => format!("{start} ec2nodeclasses"),
        (start, _) => format!("{start} (the rest is left out because it may quote userData)"),
    }
}

/// One DaemonSet is in memory at a time.
pub async fn class_selectors(api: &Api) -> Result<Vec<ClassSelector>, ApiFailure> {
    let daemon_sets = Collection::builtin::<DaemonSet>(None);
    let malformed = ApiFailure::malformed(&daemon_sets.action("list"));
    let selector = |json: &str| serde_json::from_str(json).map(|it| ClassSelector::of(&it)).map_err(drop).transpose();
    let found = api.list_as(daemon_sets, ListParams::default(), selector).await?;
    found.into_iter().collect::<Result<_, ()>>().map_err(|()| malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_of_a_copy_says_who_refused_and_quotes_no_value() {
        let refusals = [
            (r#"admission webhook "a.example" denied the request: hunter2 is a token"#, "a.example"),
            ("a is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hunter2", "'p'"),
            (r#"EC2NodeClass "a" is invalid: spec: Invalid value: "hunter2""#, "is invalid"),
            (
                r#"a is forbidden: User "u" cannot create resource "ec2nodeclasses" in API group"#,
                r#""u" cannot create"#,
            ),
        ];
        for (message, kept) in refusals {
            let said = without_details(message);
            assert!(said.contains(kept) && !said.contains("hunter2"), "{said}");
        }
    }
}
