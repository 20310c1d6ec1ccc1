//! The warning about an edit, in one line. It names fields and never their values, so no userData can reach it.

use super::count::{NodeCount, Operation};
use crate::{model::listed, report::counted};

pub const NO_VIEW: &str =
    "this was not checked, since nodeward's view of the cluster is not current; run nodeward plan";

const MAX_NAMES: usize = 3;
/// A path can hold a key of the user's own, of any length.
const MAX_NAME_LENGTH: usize = 100;

/// `None` if there is nothing to warn of.
pub fn of(count: &NodeCount) -> Option<String> {
    let (certain, possible) = (count.certain.values().sum::<usize>(), count.possible);
    let all = counted(count.nodes, "node");
    let (verb, detail) = match &count.operation {
        Operation::Edit(fields) => ("drift", format!(": {}", some_of(fields))),
        Operation::UnknownEdit => ("drift", ", as nodeward cannot read all of the spec".to_owned()),
        Operation::PoolDeletion => ("delete", " at once, whatever the budgets allow".to_owned()),
        Operation::ClassDeletion(pools) if pools.is_empty() => return None,
        Operation::ClassDeletion(pools) => {
            let (pool_count, names) = (counted(pools.len(), "pool"), some_of(pools));
            return Some(format!("this leaves {pool_count} with {all} unable to launch or replace any: {names}"));
        }
    };
    match (certain, possible) {
        (0, 0) => None,
        (_, 0) => Some(format!("this {verb}s {certain} of {all}{detail}")),
        (0, _) => Some(format!("this may {verb} up to {possible} of {all}{detail}; run nodeward plan")),
        _ => Some(format!("this {verb}s {certain} and may {verb} {possible} more of {all}{detail}; run nodeward plan")),
    }
}

fn some_of(names: &[impl AsRef<str>]) -> String {
    let shortened = |name: &str| match name.char_indices().nth(MAX_NAME_LENGTH) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    };
    let shown = listed(names.iter().take(MAX_NAMES).map(|name| shortened(name.as_ref())));
    match names.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
