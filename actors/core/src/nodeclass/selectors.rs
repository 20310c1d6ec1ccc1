//! Selector terms, as the EC2 queries that answer them.

use crate::model::{Failure, FailureReason, Filter, ImageSearch, Query, Term};

pub fn subnets(terms: &[Term]) -> Result<Vec<Query>, Failure> {
    let mut filter_sets = Vec::from_iter(any_of("subnet-id", terms.iter().flat_map(|term| &term.ids)));
    for term in terms.iter().filter(|term| term.ids.is_empty()) {
        filter_sets.push(narrow("subnet", tag_filters(term))?);
    }
    Ok(filter_sets.into_iter().map(Query::Subnets).collect())
}

pub fn security_groups(terms: &[Term]) -> Result<Vec<Query>, Failure> {
    let without_ids = || terms.iter().filter(|term| term.ids.is_empty());
    let mut filter_sets = Vec::from_iter(any_of("group-id", terms.iter().flat_map(|term| &term.ids)));
    filter_sets.extend(any_of("group-name", without_ids().flat_map(|term| &term.names)));
    for term in without_ids().filter(|term| term.names.is_empty()) {
        filter_sets.push(narrow("security group", tag_filters(term))?);
    }
    Ok(filter_sets.into_iter().map(Query::SecurityGroups).collect())
}

/// The SSM parameters that must be read before [`images`] can be called.
pub fn image_parameters(terms: &[Term]) -> impl Iterator<Item = &String> {
    terms.iter().filter(|term| term.ids.is_empty()).filter_map(|term| term.parameter.as_ref())
}

/// `parameter_ids` are the image ids that the terms' SSM parameters hold.
pub fn images(terms: &[Term], parameter_ids: &[String], search: ImageSearch) -> Result<Vec<Query>, Failure> {
    let ids = terms.iter().flat_map(|term| &term.ids).chain(parameter_ids);
    let mut queries = Vec::from_iter(images_by_id(ids, search));
    for term in terms.iter().filter(|term| term.ids.is_empty() && term.parameter.is_none()) {
        let mut filters = tag_filters(term);
        filters.extend(any_of("name", &term.names).into_iter().flatten());
        // Selecting all images of one account may be intended. Selecting all of Amazon's, or everyone's, is a mistake.
        if term.owners.is_empty() || term.owners.iter().any(|owner| owner == "amazon") {
            filters = narrow("AMI", filters)?;
        }
        queries.push(image_query(filters, term.owners.clone(), search));
    }
    Ok(queries)
}

pub fn images_by_id<'a>(ids: impl IntoIterator<Item = &'a String>, search: ImageSearch) -> Option<Query> {
    any_of("image-id", ids).map(|filters| image_query(filters, Vec::new(), search))
}

fn image_query(mut filters: Vec<Filter>, owners: Vec<String>, search: ImageSearch) -> Query {
    if search.available_or_deprecated {
        filters.push(Filter::new("state", ["available"]));
    }
    Query::Images { filters, owners, include_deprecated: search.available_or_deprecated }
}

pub fn reservations(terms: &[Term]) -> Result<Vec<Query>, Failure> {
    let mut queries = Vec::new();
    for term in terms {
        if *term == Term::default() {
            return Err(too_broad("capacity reservation"));
        }
        queries.extend(term.ids.iter().map(|id| Query::Reservation(id.as_str().into())));

        let mut filters = tag_filters(term);
        filters.extend(any_of("instance-match-criteria", &term.match_criteria).into_iter().flatten());
        // An owner only narrows: alone it selects nothing.
        if !filters.is_empty() {
            filters.extend(any_of("owner-id", &term.owners).into_iter().flatten());
            filters.push(Filter::new("state", ["active"]));
            queries.push(Query::Reservations(filters));
        }
    }
    Ok(queries)
}

fn tag_filters(term: &Term) -> Vec<Filter> {
    let filter = |(key, values): (&String, &Vec<String>)| {
        if values == &["*"] { Filter::new("tag-key", [key]) } else { Filter::new(format!("tag:{key}"), values) }
    };
    term.tags.iter().map(filter).collect()
}

/// A one-filter query for any of the values, unless there are none.
fn any_of<'a>(name: &str, values: impl IntoIterator<Item = &'a String>) -> Option<Vec<Filter>> {
    let filter = Filter::new(name, values);
    (!filter.values.is_empty()).then(|| vec![filter])
}

fn narrow(what: &str, filters: Vec<Filter>) -> Result<Vec<Filter>, Failure> {
    if filters.is_empty() { Err(too_broad(what)) } else { Ok(filters) }
}

fn too_broad(what: &str) -> Failure {
    Failure::new(
        FailureReason::SelectorTooBroad,
        format!("a {what} selector term is empty and would select everything; give it an id or tags"),
    )
}
