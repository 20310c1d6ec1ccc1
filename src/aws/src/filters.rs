//! Filters that stay within EC2's limits.

use nodeward_core::model::{Filter, InstanceId};

use crate::convert::CLUSTER_TAG_PREFIX;

/// Over all the filters of one request.
const MAX_VALUES: usize = 200;
const MAX_VALUE_LENGTH: usize = 255;
/// Several long filters multiply.
const MAX_REQUESTS: usize = 250;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the selector has so many values that it would take more than {MAX_REQUESTS} requests")]
pub struct TooManyValues;

/// Requests whose answers together are the answer to `filters`.
pub fn split(filters: &[Filter]) -> Result<Vec<Vec<Filter>>, TooManyValues> {
    // A filter with no values matches nothing, but EC2 might ignore it and answer with everything.
    if filters.iter().any(|filter| filter.values.is_empty()) {
        return Ok(Vec::new());
    }
    let (mut requests, mut pending) = (Vec::new(), vec![filters.to_vec()]);
    while let Some(mut request) = pending.pop() {
        let total: usize = request.iter().map(|filter| filter.values.len()).sum();
        let longest = request.iter().map(|filter| filter.values.len()).enumerate().max_by_key(|(_, count)| *count);
        match longest {
            Some((index, count)) if total > MAX_VALUES && count > 1 => {
                let room = MAX_VALUES.saturating_sub(total - count);
                let cut = if room >= MAX_VALUES / 2 { room } else { count / 2 };
                let mut rest = request.clone();
                rest[index].values = request[index].values.split_off(cut);
                pending.extend([rest, request]);
            }
            _ => requests.push(request),
        }
        if requests.len() + pending.len() > MAX_REQUESTS {
            return Err(TooManyValues);
        }
    }
    Ok(requests)
}

pub fn not_terminated() -> Filter {
    Filter::new("instance-state-name", ["pending", "running", "shutting-down", "stopping", "stopped"])
}

pub fn in_cluster(cluster: &str) -> Filter {
    Filter::new("tag-key", [literal(&format!("{CLUSTER_TAG_PREFIX}{cluster}"))])
}

/// An id in a filter is just absent when it is unknown; in the id parameter it would fail the whole call.
pub fn with_ids(ids: &[InstanceId]) -> Filter {
    Filter::new("instance-id", ids.iter().map(|id| literal(id.as_str())))
}

/// A long cluster name makes an ARN longer than a filter may be. The name alone is unique in an account.
pub fn with_profile(arn: &str) -> Filter {
    let whole = literal(arn);
    let value = match arn.rsplit_once('/') {
        Some((_, name)) if whole.len() > MAX_VALUE_LENGTH => format!("*/{}", literal(name)),
        _ => whole,
    };
    Filter::new("iam-instance-profile.arn", [value])
}

fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn numbered(name: &str, count: usize) -> Filter {
        Filter::new(name, (0..count).map(|number| number.to_string()))
    }

    #[test]
    fn split_requests_fit_and_cover_every_combination_once() {
        for (first, second, expected) in [(195, 5, 1), (196, 5, 2), (1000, 5, 6), (200, 200, 4), (150, 450, 9)] {
            let requests = split(&[numbered("a", first), numbered("b", second)]).unwrap();
            let (mut pairs, mut count) = (BTreeSet::new(), 0);
            for request in &requests {
                let (a, b) = (&request[0].values, &request[1].values);
                assert!(!a.is_empty() && !b.is_empty() && a.len() + b.len() <= MAX_VALUES);
                pairs.extend(a.iter().flat_map(|a| b.iter().map(move |b| (a, b))));
                count += a.len() * b.len();
            }
            assert_eq!((pairs.len(), count), (first * second, first * second));
            assert!(requests.len() <= expected, "{first} by {second} took {}", requests.len());
        }
    }

    #[test]
    fn no_ids_is_no_request_and_no_filters_is_one() {
        assert_eq!(split(&[with_ids(&[]), not_terminated()]), Ok(vec![]));
        assert_eq!(split(&[]), Ok(vec![vec![]]));
    }

    #[test]
    fn filters_that_multiply_without_end_are_refused() {
        assert_eq!(split(&vec![numbered("a", 1000); 10]), Err(TooManyValues));
    }

    #[test]
    fn a_profile_is_asked_for_literally_and_by_name_when_its_arn_is_too_long() {
        assert_eq!(with_profile("arn:p/a*b?/name").values, [r"arn:p/a\*b\?/name"]);
        assert_eq!(with_profile(&format!("arn:p/{}/name", "x".repeat(250))).values, ["*/name"]);
    }
}
