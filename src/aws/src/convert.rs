//! The SDK's records as the model's. Enums are kept as text, so a value that AWS adds later passes through.

use aws_sdk_ec2::{primitives::DateTime, types as ec2};
use aws_sdk_iam::types as iam;
use jiff::Timestamp;
use nodeward_core::model::{
    AttachedGroup, CapacityBlock, Image, Instance, LaunchTemplate, PlacementGroup, Profile, Reservation, SecurityGroup,
    Subnet, Tags, interned,
};

pub const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster/";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {0} is missing or unreadable")]
pub struct BadRecord(pub &'static str);

pub type Converted<T> = Result<T, BadRecord>;

pub fn subnet(subnet: ec2::Subnet) -> Converted<Subnet> {
    Ok(Subnet {
        id: required(subnet.subnet_id, "id of a subnet")?,
        vpc: required(subnet.vpc_id, "VPC of a subnet")?,
        zone: required(subnet.availability_zone, "zone of a subnet")?,
        zone_id: subnet.availability_zone_id.unwrap_or_default(),
        free_addresses: subnet.available_ip_address_count.unwrap_or_default().into(),
        tags: tags(subnet.tags)?,
    })
}

pub fn security_group(group: ec2::SecurityGroup) -> Converted<SecurityGroup> {
    Ok(SecurityGroup {
        id: required(group.group_id, "id of a security group")?,
        name: group.group_name.unwrap_or_default(),
        vpc: group.vpc_id.unwrap_or_default(),
        tags: tags(group.tags)?,
    })
}

/// `asked_owners` are those of the request that found it.
pub fn image(image: ec2::Image, asked_owners: &[String]) -> Converted<Image> {
    let mut owners: Vec<String> = [image.owner_id, image.image_owner_alias].into_iter().filter_map(given).collect();
    // EC2 never says `self`. It is ours if nothing else in the request could have found it.
    if asked_owners.iter().any(|owner| owner == "self") && !owners.iter().any(|owner| asked_owners.contains(owner)) {
        owners.push("self".to_owned());
    }
    // Without these an image would lose to an older one, and its nodes would drift. EC2's oldest have an empty date.
    let unavailable = image.state.is_some_and(|state| state != ec2::ImageState::Available);
    if !unavailable {
        given(image.architecture.as_ref()).ok_or(BadRecord("architecture of an image"))?;
        image.creation_date.as_ref().ok_or(BadRecord("creation date of an image"))?;
    }
    let date =
        |text: Option<String>, what| given(text).map(|text| text.parse().map_err(|_| BadRecord(what))).transpose();
    Ok(Image {
        id: required(image.image_id, "id of an image")?,
        name: image.name.unwrap_or_default(),
        architecture: text(image.architecture),
        owners,
        created: date(image.creation_date, "creation date of an image")?.unwrap_or_default(),
        deprecated_at: date(image.deprecation_time, "deprecation time of an image")?,
        unavailable,
        tags: tags(image.tags)?,
    })
}

pub fn reservation(reservation: ec2::CapacityReservation) -> Converted<Reservation> {
    Ok(Reservation {
        id: reservation.capacity_reservation_id.unwrap_or_default().into(),
        zone: reservation.availability_zone.unwrap_or_default(),
        instance_type: reservation.instance_type.unwrap_or_default(),
        match_criteria: text(reservation.instance_match_criteria),
        owner: reservation.owner_id.unwrap_or_default(),
        kind: text(reservation.reservation_type),
        state: text(reservation.state),
        interruptible: reservation.interruptible.unwrap_or_default(),
        end: reservation.end_date.map(|end| timestamp(end).ok_or(BadRecord("end of a reservation"))).transpose()?,
        block_id: given(reservation.capacity_block_id),
        total_instances: reservation.total_instance_count.unwrap_or_default().into(),
        free_instances: reservation.available_instance_count.unwrap_or_default().into(),
        tags: tags(reservation.tags)?,
    })
}

pub fn capacity_block(block: ec2::CapacityBlock) -> Converted<CapacityBlock> {
    let id = required(block.capacity_block_id, "id of a capacity block")?;
    // The API names `instances` and `ultraservers`. Any other value gets the longer lead, which is the safe one.
    Ok(CapacityBlock { id, ultraserver: given(block.ultraserver_type).is_some_and(|kind| kind != "instances") })
}

pub fn placement_group(group: ec2::PlacementGroup) -> Converted<PlacementGroup> {
    let available = group.state.filter(|state| *state == ec2::PlacementGroupState::Available);
    available.ok_or(BadRecord("state of a placement group"))?;
    let id = required(group.group_id, "id of a placement group")?;
    Ok(PlacementGroup { id, name: group.group_name.unwrap_or_default() })
}

/// An instance in a state that we do not know counts as running: it may still need its profile.
pub fn is_terminated(instance: &ec2::Instance) -> bool {
    instance.state().and_then(ec2::InstanceState::name) == Some(&ec2::InstanceStateName::Terminated)
}

/// Takes a reference, unlike the other conversions. Instances are cached, and if they were allocated in the gaps that
/// the SDK's records leave as they are freed, the allocator could not return the page's memory.
pub fn instance(instance: &ec2::Instance, asked_cluster: Option<&str>) -> Converted<Instance> {
    let clusters =
        instance.tags().iter().filter_map(|tag| Some((tag.key()?.strip_prefix(CLUSTER_TAG_PREFIX)?, tag.value())));
    let cluster = clusters.max_by_key(|&(name, value)| (Some(name) == asked_cluster, value == Some("owned"), name));
    let cluster = cluster.map(|(name, _)| interned(name));

    let profile_arn = instance.iam_instance_profile().and_then(|profile| given(profile.arn()));
    let preference =
        instance.capacity_reservation_specification().and_then(|wish| wish.capacity_reservation_preference.as_ref());
    Ok(Instance {
        id: required(instance.instance_id(), "id of an instance")?,
        cluster,
        image: instance.image_id().unwrap_or_default().into(),
        subnet: instance.subnet_id().unwrap_or_default().into(),
        groups: attached_groups(instance.security_groups())?,
        profile: profile_arn.and_then(|arn| arn.rsplit('/').next().map(Into::into)),
        reservation: given(instance.capacity_reservation_id()).map(Into::into),
        reservations_only: preference == Some(&ec2::CapacityReservationPreference::CapacityReservationsOnly)
            && instance.instance_lifecycle != Some(ec2::InstanceLifecycleType::Spot),
    })
}

/// The groups are sorted by id, since EC2's order varies. The vector has no spare capacity, unlike one from `collect`.
fn attached_groups(groups: &[ec2::GroupIdentifier]) -> Converted<Vec<AttachedGroup>> {
    let mut attached = Vec::with_capacity(groups.len());
    for group in groups {
        let id = required(group.group_id(), "id of an instance's security group")?;
        attached.push(AttachedGroup { id, name: interned(group.group_name().unwrap_or_default()) });
    }
    attached.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(attached)
}

pub fn launch_template(template: ec2::LaunchTemplate) -> Converted<LaunchTemplate> {
    Ok(LaunchTemplate {
        id: required(template.launch_template_id, "id of a launch template")?,
        tags: tags(template.tags)?,
    })
}

/// The SDK fills in a required field that IAM left out: with an empty string, or with 1970, which would look old enough to delete.
pub fn profile(profile: iam::InstanceProfile) -> Converted<Profile> {
    let created = timestamp(profile.create_date).filter(|created| *created != Timestamp::UNIX_EPOCH);
    let role = profile.roles.into_iter().next();
    Ok(Profile {
        name: required(Some(profile.instance_profile_name), "name of a profile")?,
        path: required(Some(profile.path), "path of a profile")?,
        arn: required(Some(profile.arn), "ARN of a profile")?,
        created: created.ok_or(BadRecord("creation date of a profile"))?,
        role: role.map(|role| required(Some(role.role_name), "name of a profile's role")).transpose()?,
        tags: profile.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect(),
    })
}

fn given<S: AsRef<str>>(text: Option<S>) -> Option<S> {
    text.filter(|text| !text.as_ref().is_empty())
}

fn required<S: AsRef<str>, T: From<S>>(text: Option<S>, what: &'static str) -> Converted<T> {
    given(text).map(T::from).ok_or(BadRecord(what))
}

fn text(value: Option<impl AsRef<str>>) -> String {
    value.map(|value| value.as_ref().to_owned()).unwrap_or_default()
}

fn tags(tags: Option<Vec<ec2::Tag>>) -> Converted<Tags> {
    let pair = |tag: ec2::Tag| Ok((required(tag.key, "key of a tag")?, tag.value.unwrap_or_default()));
    tags.into_iter().flatten().map(pair).collect()
}

fn timestamp(time: DateTime) -> Option<Timestamp> {
    Timestamp::new(time.secs(), time.subsec_nanos().try_into().ok()?).ok()
}
