//! Asks AWS for a few of the things that the cluster names, to learn whether we are where we think.

use std::rc::Rc;

use super::Cache;
use crate::{
    model::{ClusterIdentity, Failure, Filter, Inventory, Query, Refresh, View},
    nodeclass::{
        place,
        place::{Clues, Place, Sightings},
    },
    ports::{ErrorKind, PortError, PortResult},
    settings::Settings,
};

const WAY_OUT: &str = "If the settings and credentials are right, clear the status of the classes, which is then stale";

/// One call, in a cluster that has nodes. It fails if it ends with no evidence after a read that may yet succeed.
pub async fn check(view: &View, site: &ClusterIdentity, settings: &Settings, cache: &Cache) -> PortResult<Place> {
    let (clues, mut seen) = (Clues::of(view), Sightings::default());
    let mut asker = Asker { cache, failure: None };

    if !clues.instances.is_empty()
        && let Some(found) = asker.ask(Query::Instances(clues.instances.clone())).await
    {
        seen.instances = Some(!found.instances.is_empty());
        match place::by_instances(found.instances.values(), site) {
            Place::NoEvidence => {}
            // An instance can have the tags of several clusters, and an answer by id shows only one.
            wrong @ Place::Wrong(_) => {
                let tagged = cache.ask(&Query::ClusterInstances(site.cluster.clone()), Refresh::Seldom).await?;
                let has_our_tag = clues.instances.iter().any(|id| tagged.instances.get(id.as_str()).is_some());
                return Ok(if has_our_tag { Place::Confirmed } else { wrong });
            }
            confirmed => return Ok(confirmed),
        }
    }
    let classes = clues.classes.iter().filter(|_| !settings.isolated_vpc);
    for (class, name) in classes.filter_map(|class| Some((class, class.status.instance_profile.clone()?))) {
        let Some(found) = asker.ask(Query::Profile(name)).await else { break };
        // Its finalizer may have deleted the profile of a class that is going.
        let exists = Some(!found.profiles.is_empty()).filter(|exists| *exists || !class.meta.deleting);
        seen.profiles = seen.profiles.max(exists);
        let mut places = found.profiles.values().map(|profile| place::by_profile(class, profile, site));
        if let Some(place) = places.find(|place| *place != Place::NoEvidence) {
            return Ok(place);
        }
    }
    if !clues.subnets.is_empty() {
        let ids = Filter::new("subnet-id", clues.subnets.iter().map(|subnet| subnet.id.as_str()));
        seen.subnets = asker.ask(Query::Subnets(vec![ids])).await.map(|found| !found.subnets.is_empty());
    }
    match (clues.by_absence(seen, site), asker.failure) {
        (Place::NoEvidence, Some(error)) => Err(error),
        (place, _) => Ok(place),
    }
}

/// For a caller that is about to write. Whether the place is confirmed, and not merely unopposed.
pub async fn require(view: &View, site: &ClusterIdentity, settings: &Settings, cache: &Cache) -> Result<bool, Failure> {
    match check(view, site, settings, cache).await? {
        Place::Wrong(why) => Err(Failure::lasting("WrongPlace", format!("{why}. {WAY_OUT}"))),
        place => Ok(place == Place::Confirmed),
    }
}

struct Asker<'a> {
    cache: &'a Cache,
    failure: Option<PortError>,
}

impl Asker<'_> {
    async fn ask(&mut self, query: Query) -> Option<Rc<Inventory>> {
        let answer = self.cache.ask(&query, Refresh::EachInterval).await;
        // Waiting would not bring these, and whatever needs the same permission says so itself.
        let may_pass =
            |error: &&PortError| !matches!(error.kind, ErrorKind::Denied | ErrorKind::NotSaved | ErrorKind::Invalid);
        self.failure = self.failure.take().or(answer.as_ref().err().filter(may_pass).cloned());
        answer.ok()
    }
}
