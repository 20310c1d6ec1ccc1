//! Reads the available images of a class whose images are held.

use crate::{
    model::ImageSearch,
    nodeclass::{
        lookup::{class::Context, images},
        resolution::Found,
        selectors,
    },
    rollout::images::{AvailableImages, ImageRequest},
};

/// EC2's limit on the values of a filter.
const IDS_AT_ONCE: usize = 200;

/// The remembered images are asked for even if the selectors fail, since a hold on a deregistered image must end.
pub async fn read(image_request: &ImageRequest, context: &Context<'_>) -> Found<AvailableImages> {
    let kubernetes = context.kubernetes.clone()?;
    let candidates = images::candidates(&image_request.class, context).await;
    let ids: Vec<String> = image_request.ids.iter().map(ToString::to_string).collect();
    let by_id = |ids: &[String]| selectors::images_by_id(ids, ImageSearch::BY_ARCHITECTURE);
    let found = context.cache.union(&ids.chunks(IDS_AT_ONCE).filter_map(by_id).collect::<Vec<_>>()).await?;
    let remembered = image_request.ids.iter().map(|id| (id, found.images.get(id.as_str())));
    Ok(AvailableImages::new(kubernetes, candidates, remembered, context.now))
}
