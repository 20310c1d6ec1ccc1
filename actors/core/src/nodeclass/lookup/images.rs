//! Finds a class's images, through SSM where the class says so.

use jiff::Timestamp;

use super::{Cache, class::Context};
use crate::{
    model::{
        Catalog, CatalogEntry, Class, Failure, FailureReason, Image, ImageEntry, ImageId, ImageSearch, ImageSource,
        Query, Refresh, Term, listed,
    },
    nodeclass::{images, images::Candidate, resolution::Found, selectors},
    ports::PortResult,
};

pub async fn resolve(class: &Class, context: &Context<'_>) -> Found<Vec<ImageEntry>> {
    let candidates = candidates(class, context).await?;
    let chosen = images::choose(&candidates, context.now);
    // An image without a creation date would lose to any older image.
    let has_lost_undated = |image: &&Image| {
        image.created == Timestamp::UNIX_EPOCH
            && is_among(image, &class.status.amis)
            && !is_among(image, &chosen)
            && !chosen.iter().all(|entry| is_undated(&entry.id, &candidates))
    };
    match candidates.iter().map(|candidate| &candidate.image).find(has_lost_undated) {
        Some(image) => Err(unusable(image, "creation date")),
        None => Ok(chosen),
    }
}

fn is_among(image: &Image, entries: &[ImageEntry]) -> bool {
    entries.iter().any(|entry| entry.id == image.id)
}

fn is_undated(id: &ImageId, candidates: &[Candidate]) -> bool {
    candidates.iter().any(|candidate| candidate.image.id == *id && candidate.image.created == Timestamp::UNIX_EPOCH)
}

/// Dropping an image that the class offers would drift every node that runs it.
fn unusable(image: &Image, lacking: &str) -> Failure {
    Failure::new(FailureReason::AmiNotVisible, format!("EC2 describes {} with no usable {lacking}", image.id))
}

/// Every image that the class selects, those that lose to a better one included.
pub async fn candidates(class: &Class, context: &Context<'_>) -> Found<Vec<Candidate>> {
    match &class.selectors.images {
        ImageSource::Selected { terms, search } => selected(terms, *search, &class.status.amis, context.cache).await,
        ImageSource::Published(catalog) => published(catalog, &class.status.amis, context).await,
        ImageSource::Invalid(failure) => Err(failure.clone()),
    }
}

async fn selected(terms: &[Term], search: ImageSearch, offered: &[ImageEntry], cache: &Cache) -> Found<Vec<Candidate>> {
    let names: Vec<String> = selectors::image_parameters(terms).cloned().collect();
    let values = parameters(&names, cache, Refresh::EachInterval).await?;
    let ids: Vec<String> = values.into_iter().flatten().filter(|value| value.starts_with("ami-")).collect();
    let found = cache.union(&selectors::images(terms, &ids, search)?).await?;
    let is_named =
        |image: &Image| terms.iter().flat_map(|term| &term.ids).chain(&ids).any(|id| id == image.id.as_str());
    // A search may also find images for architectures that this release does not know.
    let matters = |image: &Image| image.architecture.is_empty() || is_named(image) || is_among(image, offered);
    if let Some(image) = found.images.values().find(|image| images::has_unknown_architecture(image) && matters(image)) {
        return Err(unusable(image, "architecture"));
    }
    let candidates = found.images.values().filter_map(|image| Candidate::selected(image, search)).collect();
    let undescribed: Vec<&String> = ids.iter().filter(|id| found.images.get(id).is_none()).collect();
    unless_lagging(candidates, &undescribed, offered)
}

async fn published(catalog: &Catalog, offered: &[ImageEntry], context: &Context<'_>) -> Found<Vec<Candidate>> {
    let Catalog { name, entries, minors, refresh } = catalog;
    let kubernetes = context.kubernetes.clone()?;
    if !minors.contains(&kubernetes.minor) {
        return Err(Failure::new(
            FailureReason::UnsupportedAlias,
            format!("{name} does not exist for Kubernetes {kubernetes}"),
        ));
    }

    let paths: Vec<String> =
        entries.iter().map(|entry| entry.path.replace(CatalogEntry::VERSION, &kubernetes.to_string())).collect();
    let ids = parameters(&paths, context.cache, *refresh).await?;
    let Some(query) = selectors::images_by_id(ids.iter().flatten(), ImageSearch::BY_ARCHITECTURE) else {
        let path = listed(paths.first());
        let message =
            format!("{name} has no image for Kubernetes {kubernetes}: SSM has no parameter {path}, nor its variants");
        return Err(Failure::new(FailureReason::AliasNotFound, message));
    };
    let found = context.cache.ask(&query, Refresh::EachInterval).await?;

    let (mut candidates, mut undescribed) = (Vec::new(), Vec::new());
    for (entry, id) in entries.iter().zip(&ids).filter_map(|(entry, id)| Some((entry, id.as_ref()?))) {
        let bare = Image { id: id.as_str().into(), ..Image::default() };
        let image = found.images.get(id).unwrap_or(&bare);
        match entry.architecture.or_else(|| images::architecture(image)) {
            Some(architecture) => {
                candidates
                    .extend(entry.variants.iter().map(|variant| Candidate::published(image, architecture, *variant)));
            }
            None if found.images.get(id).is_some() && images::has_unknown_architecture(image) => {
                return Err(unusable(image, "architecture"));
            }
            None => undescribed.push(id),
        }
    }

    unless_lagging(candidates, &undescribed, offered)
}

/// EC2 can lag behind SSM. Dropping a variant for that would drift every node that runs it.
fn unless_lagging(
    candidates: Vec<Candidate>,
    undescribed: &[&String],
    offered: &[ImageEntry],
) -> Found<Vec<Candidate>> {
    let is_lost = |old: &ImageEntry| candidates.iter().all(|candidate| candidate.requirements != old.requirements);
    if !undescribed.is_empty() && offered.iter().any(is_lost) {
        let message = format!("SSM names {}, which EC2 does not describe", listed(undescribed));
        return Err(Failure::new(FailureReason::AmiNotVisible, message));
    }
    Ok(candidates)
}

/// Each parameter's value, or `None` if there is no such parameter. Any other failure fails them all.
async fn parameters(names: &[String], cache: &Cache, refresh: Refresh) -> PortResult<Vec<Option<String>>> {
    let queries: Vec<Query> = names.iter().cloned().map(Query::Parameter).collect();
    let answers = cache.ask_all(&queries, refresh).await?;
    Ok(answers.iter().map(|answer| answer.parameters.values().next().map(|found| found.value.clone())).collect())
}
