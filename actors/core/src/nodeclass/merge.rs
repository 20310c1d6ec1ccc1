//! Merges similar selectors into one request, and splits its answer among them again.
//!
//! EC2 lets a filter match by any of its values. So queries that differ in the values of one filter alone
//! are answered by one that has them all.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Filter, Inventory, Query};

/// Over all the filters of one request.
const MAX_VALUES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    pub query: Query,
    pub parts: Vec<Query>,
}

/// What each part alone would have been given. `None` if the merged answer has a resource that fits none
/// of them, since we then interpret some selector differently from EC2.
pub fn shares(answer: &Inventory, parts: &[Query]) -> Option<Vec<Inventory>> {
    let shares: Vec<Inventory> = parts.iter().map(|part| share(answer, part)).collect();
    let taken: BTreeSet<&str> = shares.iter().flat_map(Inventory::ids).collect();
    answer.ids().all(|id| taken.contains(id)).then_some(shares)
}

/// Whether our own filtering keeps all that EC2 returned for this query alone.
pub fn is_mergeable(query: &Query, answer: &Inventory) -> bool {
    filters(query).iter().any(is_sortable) && share(answer, query).ids().eq(answer.ids())
}

/// The requests that answer two or more of these queries each.
pub fn merge(queries: &[Query]) -> Vec<Merged> {
    let mut popularity = BTreeMap::<Shape, usize>::new();
    for shape in queries.iter().flat_map(shapes) {
        *popularity.entry(shape).or_default() += 1;
    }
    let mut groups = BTreeMap::<Shape, Vec<&Query>>::new();
    for query in queries {
        if let Some(shape) = shapes(query).max_by_key(|shape| popularity.get(shape).copied()) {
            groups.entry(shape).or_default().push(query);
        }
    }
    let requests = groups.into_iter().flat_map(|(shape, parts)| shape.requests(&parts));
    requests.filter(|merged| merged.parts.len() > 1).collect()
}

/// A query with no values in its filter at `open`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    blank: Query,
    open: usize,
}

fn shapes(query: &Query) -> impl Iterator<Item = Shape> {
    let sortable = filters(query).iter().enumerate().filter(|(_, filter)| is_sortable(filter));
    sortable.map(|(open, _)| Shape { blank: with_values(query, open, []), open })
}

impl Shape {
    fn requests(&self, parts: &[&Query]) -> Vec<Merged> {
        let room = MAX_VALUES.saturating_sub(filters(&self.blank).iter().map(|filter| filter.values.len()).sum());
        let mut batches: Vec<(BTreeSet<&String>, Vec<Query>)> = Vec::new();
        for part in parts {
            let values = &filters(part)[self.open].values;
            match batches.last_mut().filter(|(taken, _)| taken.len() + values.len() <= room) {
                Some((taken, parts)) => {
                    taken.extend(values);
                    parts.push((*part).clone());
                }
                None => batches.push((values.iter().collect(), vec![(*part).clone()])),
            }
        }
        let request = |(values, parts): (BTreeSet<&String>, _)| Merged {
            query: with_values(&self.blank, self.open, values),
            parts,
        };
        batches.into_iter().map(request).collect()
    }
}

/// A `?` or an escape is left to EC2: if we matched more than it does, we would select a wrong resource.
fn is_sortable(Filter { name, values }: &Filter) -> bool {
    let is_known = ["tag-key", "subnet-id", "group-id", "group-name", "image-id", "name"].contains(&name.as_str());
    (is_known || name.starts_with("tag:"))
        && !name.contains('*')
        && !values.is_empty()
        && values.iter().chain([name]).all(|text| !text.contains(['?', '\\']))
}

/// The server has applied what the parts have in common, such as the owners.
fn share(answer: &Inventory, part: &Query) -> Inventory {
    let mut sortable = part.clone();
    if let Query::Images { owners, .. } = &mut sortable {
        owners.clear();
    }
    if let Some(filters) = filters_mut(&mut sortable) {
        filters.retain(is_sortable);
    }
    answer.select(&sortable)
}

fn with_values<'a>(query: &Query, open: usize, values: impl IntoIterator<Item = &'a String>) -> Query {
    let mut query = query.clone();
    if let Some(filter) = filters_mut(&mut query).and_then(|filters| filters.get_mut(open)) {
        filter.values = values.into_iter().cloned().collect();
    }
    query
}

fn filters(query: &Query) -> &[Filter] {
    match query {
        Query::Subnets(filters)
        | Query::SecurityGroups(filters)
        | Query::Reservations(filters)
        | Query::Images { filters, .. } => filters,
        _ => &[],
    }
}

fn filters_mut(query: &mut Query) -> Option<&mut Vec<Filter>> {
    match query {
        Query::Subnets(filters)
        | Query::SecurityGroups(filters)
        | Query::Reservations(filters)
        | Query::Images { filters, .. } => Some(filters),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::{btree_map, btree_set, vec},
        prelude::*,
        sample::select,
    };
    use serde_json::json;

    use super::*;
    use crate::hash::samples;

    const WORDS: &[&str] = &["a", "ab", "b", "B", "a*"];
    const PATTERNS: &[&str] = &["a", "ab", "b", "a*", "*b", "*", "a?", "a\\*"];

    fn account() -> impl Strategy<Value = Inventory> {
        let tags = btree_map(select(&["a", "b"][..]), select(WORDS), 0..3);
        vec((select(WORDS), tags, select(&["self", "amazon"][..]), any::<bool>()), 0..12).prop_map(|things| {
            let each = |make: &dyn Fn(usize) -> serde_json::Value| (0..things.len()).map(make).collect::<Vec<_>>();
            let account = json!({
                "subnets": each(&|n| json!({"id": format!("subnet-{n}"), "tags": things[n].1})),
                "securityGroups": each(&|n| json!({"id": format!("sg-{n}"), "name": things[n].0, "tags": things[n].1})),
                "images": each(&|n| json!({"id": format!("ami-{n}"), "name": things[n].0, "tags": things[n].1, "owners": [things[n].2], "unavailable": things[n].3})),
            });
            serde_json::from_value(account).unwrap()
        })
    }

    fn query() -> impl Strategy<Value = Query> {
        let filters = |name| {
            let some = btree_map(select(vec!["tag:a", "tag:b", "tag-key", name]), vec(select(PATTERNS), 1..3), 1..3);
            some.prop_map(|filters| {
                filters.into_iter().map(|(name, values)| Filter::new(name, values)).collect::<Vec<_>>()
            })
        };
        prop_oneof![
            filters("subnet-id").prop_map(Query::Subnets),
            filters("group-name").prop_map(Query::SecurityGroups),
            (filters("name"), select(&["self", "amazon"][..])).prop_map(|(mut filters, owner)| {
                filters.push(Filter::new("state", ["available"]));
                Query::Images { filters, owners: vec![owner.to_owned()], include_deprecated: true }
            }),
        ]
    }

    proptest! {
        #![proptest_config(samples::config())]

        #[test]
        fn merged_and_separate_queries_select_the_same(account in account(), queries in btree_set(query(), 60..80)) {
            let requests = merge(&Vec::from_iter(queries));
            prop_assert!(!requests.is_empty());
            for merged in requests {
                let separately: Vec<Inventory> = merged.parts.iter().map(|part| account.select(part)).collect();
                prop_assert_eq!(shares(&account.select(&merged.query), &merged.parts), Some(separately));
            }
        }
    }

    fn tagged(value: &str) -> Query {
        Query::Subnets(vec![Filter::new("tag:tier", ["private"]), Filter::new("tag:team", [value])])
    }

    #[test]
    fn a_request_stays_within_ec2s_limit() {
        let requests = merge(&(0..450).map(|team| tagged(&team.to_string())).collect::<Vec<_>>());
        let values = |merged: &Merged| filters(&merged.query).iter().map(|filter| filter.values.len()).sum();
        let sizes: Vec<(usize, usize)> = requests.iter().map(|merged| (merged.parts.len(), values(merged))).collect();
        assert_eq!(sizes, [(199, 200), (199, 200), (52, 53)]);
    }

    #[test]
    fn an_answer_that_we_would_sort_otherwise_than_ec2_is_not_used() {
        let answer =
            serde_json::from_value(json!({"subnets": [{"id": "s", "tags": {"tier": "private", "team": "A"}}]}))
                .unwrap();
        assert_eq!(shares(&answer, &[tagged("a"), tagged("b")]), None);
        assert!(is_mergeable(&tagged("A"), &answer) && !is_mergeable(&tagged("a"), &answer));
    }
}
