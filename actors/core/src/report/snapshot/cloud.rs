//! AWS's answers, on their way into a snapshot and out of it.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use async_trait::async_trait;

use crate::{
    model::{Change, Filter, Identified, ImageSearch, Inventory, Query, Table, listed},
    nodeclass::selectors,
    ports::{CallContext, Cloud, ErrorKind, PortError, PortResult},
};

type Answers = BTreeMap<Query, PortResult<Inventory>>;

fn read_only(change: &Change) -> PortResult<()> {
    Err(PortError::new(ErrorKind::Withheld, change.action(), "reports only read"))
}

pub struct SavingCloud {
    pub cloud: Rc<dyn Cloud>,
    pub answers: RefCell<Answers>,
}

#[async_trait(?Send)]
impl Cloud for SavingCloud {
    async fn read(&self, context: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        if let Some(answer) = self.answers.borrow().get(query) {
            return answer.clone();
        }
        let mut answer = self.cloud.read(context, query).await;
        // A parameter that a class names by mistake could hold anything.
        if let Ok(found) = &mut answer {
            let parameters = std::mem::take(&mut found.parameters).into_values();
            found.parameters.extend(parameters.map(|mut parameter| {
                if !parameter.value.starts_with("ami-") {
                    "(not an image id)".clone_into(&mut parameter.value);
                }
                parameter
            }));
        }
        self.answers.borrow_mut().insert(query.clone(), answer.clone());
        answer
    }

    async fn write(&self, _: CallContext<'_>, change: &Change) -> PortResult<()> {
        read_only(change)
    }
}

pub struct SavedCloud(pub Answers);

impl SavedCloud {
    /// A query for ids can be answered from other answers, if they hold every one. A query for tags
    /// or names cannot: something that was never saved might match it.
    fn by_ids(&self, query: &Query) -> Option<Inventory> {
        fn ids<'a>(filters: &'a [Filter], name: &str) -> Option<impl Iterator<Item = &'a str>> {
            let [filter] = filters else { return None };
            (filter.name == name).then(|| filter.values.iter().map(String::as_str))
        }
        let mut found = Inventory::default();
        match query {
            Query::Subnets(filters) => found.subnets = self.all(ids(filters, "subnet-id")?, |saved| &saved.subnets)?,
            Query::SecurityGroups(filters) => {
                found.security_groups = self.all(ids(filters, "group-id")?, |saved| &saved.security_groups)?;
            }
            Query::Images { filters, .. } => {
                let wanted = &filters.first()?.values;
                selectors::images_by_id(wanted, ImageSearch::BY_ARCHITECTURE).filter(|by_id| by_id == query)?;
                let images = self.all(wanted.iter().map(String::as_str), |saved| &saved.images)?;
                found.images = images.into_values().filter(|image| !image.unavailable).collect();
            }
            Query::Reservation(id) => found.reservations = self.all([id.as_str()], |saved| &saved.reservations)?,
            Query::Instances(wanted) => {
                // One that was asked for by id and not returned is known to be gone.
                let was_asked = |id| {
                    self.0.iter().any(|answer| matches!(answer, (Query::Instances(asked), Ok(_)) if asked.contains(id)))
                };
                wanted.iter().all(was_asked).then_some(())?;
                let each = wanted.iter().filter_map(|id| self.all([id.as_str()], |saved| &saved.instances));
                found.instances = each.flat_map(Table::into_values).collect();
            }
            _ => return None,
        }
        Some(found)
    }

    fn all<'a, T: Identified + Clone>(
        &self,
        ids: impl IntoIterator<Item = &'a str>,
        table: fn(&Inventory) -> &Table<T>,
    ) -> Option<Table<T>> {
        ids.into_iter().map(|id| self.0.values().flatten().find_map(|saved| table(saved).get(id)).cloned()).collect()
    }
}

/// Tells the queries of one action apart, so that people see which selector the snapshot lacks.
fn selector_of(query: &Query) -> String {
    let spelt = |filter: &Filter| format!("{}={}", filter.name, filter.values.join("|"));
    match query {
        Query::Subnets(filters) | Query::SecurityGroups(filters) | Query::Reservations(filters) => {
            format!(" ({})", listed(filters.iter().map(spelt)))
        }
        Query::Images { filters, owners, .. } => {
            let owners = (!owners.is_empty()).then(|| Filter::new("owner", owners));
            format!(" ({})", listed(filters.iter().chain(&owners).map(spelt)))
        }
        Query::Parameter(name) => format!(" ({name})"),
        Query::PlacementGroup(selector) => format!(" ({selector})"),
        _ => String::new(),
    }
}

#[async_trait(?Send)]
impl Cloud for SavedCloud {
    async fn read(&self, _: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        self.0.get(query).cloned().or_else(|| self.by_ids(query).map(Ok)).unwrap_or_else(|| {
            Err(PortError::new(ErrorKind::NotSaved, format!("{}{}", query.action(), selector_of(query)), ""))
        })
    }

    async fn write(&self, _: CallContext<'_>, change: &Change) -> PortResult<()> {
        read_only(change)
    }
}
