//! The calls to IAM.

use aws_sdk_iam::types::Tag;
use nodeward_core::{
    model::{Identity, Profile, ProfileName, Table, Tags},
    ports::{ErrorKind, PortError, PortResult},
};

use crate::{
    Aws,
    caller::{Read, Write},
    convert,
    convert::BadRecord,
    pages::Page,
};

const PAGE: i32 = 1000;

impl Aws {
    pub(super) async fn profiles(&self, read: Read<'_>, path_prefix: &str) -> PortResult<Table<Profile>> {
        let request = self.iam.list_instance_profiles().path_prefix(path_prefix).max_items(PAGE);
        let found = read.pages(
            |marker| request.clone().set_marker(marker).send(),
            |page| {
                // The SDK reads a missing `IsTruncated` as false, so a marker is followed whatever that says.
                if page.is_truncated && page.marker().is_none_or(str::is_empty) {
                    return Err(BadRecord("marker after a truncated page"));
                }
                Page::of(Some(page.instance_profiles), convert::profile, page.marker)
            },
        );
        let is_under_prefix = |profile: &Profile| profile.path.starts_with(path_prefix);
        Ok(found
            .await?
            .into_values()
            .filter(is_under_prefix)
            .map(|found| Profile { tags: Tags::new(), ..found })
            .collect())
    }

    pub(super) async fn profile(&self, read: Read<'_>, name: &ProfileName) -> PortResult<Option<Profile>> {
        let request = self.iam.get_instance_profile().instance_profile_name(name.as_str());
        let answer = read.absent_on(&["NoSuchEntity"]).send(|| request.clone().send()).await?;
        let profile =
            answer.map(|answer| answer.instance_profile.ok_or(BadRecord("profile")).and_then(convert::profile));
        profile.transpose().map_err(|why| read.malformed(why))
    }

    pub(super) async fn exists(&self, read: Read<'_>, identity: &Identity) -> PortResult<bool> {
        if !identity.is_role() {
            return Ok(self.profile(read, &identity.name().into()).await?.is_some());
        }
        let request = self.iam.get_role().role_name(identity.name());
        Ok(read.absent_on(&["NoSuchEntity"]).send(|| request.clone().send()).await?.is_some())
    }

    pub(super) async fn create_profile(
        &self,
        write: Write<'_>,
        name: &ProfileName,
        path: &str,
        tags: &Tags,
    ) -> PortResult<()> {
        let mut request = self.iam.create_instance_profile().instance_profile_name(name.as_str()).path(path);
        for (key, value) in tags {
            let tag = Tag::builder().key(key).value(value).build();
            request =
                request.tags(tag.map_err(|why| PortError::new(ErrorKind::Invalid, write.action, why.to_string()))?);
        }
        write.send(|fence_check| request.customize().interceptor(fence_check).send()).await
    }

    pub(super) async fn add_role(&self, write: Write<'_>, profile: &ProfileName, role: &str) -> PortResult<()> {
        let request = self.iam.add_role_to_instance_profile().instance_profile_name(profile.as_str());
        write.send(|fence_check| request.role_name(role).customize().interceptor(fence_check).send()).await
    }

    pub(super) async fn remove_role(&self, write: Write<'_>, profile: &ProfileName, role: &str) -> PortResult<()> {
        let request = self.iam.remove_role_from_instance_profile().instance_profile_name(profile.as_str());
        write.send(|fence_check| request.role_name(role).customize().interceptor(fence_check).send()).await
    }

    pub(super) async fn delete_profile(&self, write: Write<'_>, name: &ProfileName) -> PortResult<()> {
        let request = self.iam.delete_instance_profile().instance_profile_name(name.as_str());
        write.send(|fence_check| request.customize().interceptor(fence_check).send()).await
    }
}
