//! The calls to EC2.

use aws_sdk_ec2::{operation::describe_capacity_reservations::DescribeCapacityReservationsOutput, types};
use nodeward_core::{
    model::{
        CapacityBlock, Filter, Image, Instance, LaunchTemplate, PlacementGroup, PlacementSelector, Reservation,
        ReservationId, SecurityGroup, Subnet, Table,
    },
    ports::PortResult,
};

use crate::{
    Aws,
    caller::{Read, Write},
    convert,
    convert::Converted,
    filters,
    pages::Page,
};

const PAGE: i32 = 1000;
const LAUNCH_TEMPLATE_PAGE: i32 = 200;

impl Aws {
    pub(super) async fn subnets(&self, read: Read<'_>, filters: &[Filter]) -> PortResult<Table<Subnet>> {
        let request = self.ec2.describe_subnets().max_results(PAGE);
        read.filtered(
            filters,
            |filters, token| request.clone().set_filters(filters).set_next_token(token).send(),
            |page| Page::of(page.subnets, convert::subnet, page.next_token),
        )
        .await
    }

    pub(super) async fn security_groups(&self, read: Read<'_>, filters: &[Filter]) -> PortResult<Table<SecurityGroup>> {
        let request = self.ec2.describe_security_groups().max_results(PAGE);
        read.filtered(
            filters,
            |filters, token| request.clone().set_filters(filters).set_next_token(token).send(),
            |page| Page::of(page.security_groups, convert::security_group, page.next_token),
        )
        .await
    }

    pub(super) async fn images(
        &self,
        read: Read<'_>,
        filters: &[Filter],
        owners: &[String],
        include_deprecated: bool,
    ) -> PortResult<Table<Image>> {
        let request = (self.ec2.describe_images().max_results(PAGE))
            .set_owners((!owners.is_empty()).then(|| owners.to_vec()))
            .set_include_deprecated(include_deprecated.then_some(true));
        read.filtered(
            filters,
            |filters, token| request.clone().set_filters(filters).set_next_token(token).send(),
            |page| Page::of(page.images, |image| convert::image(image, owners), page.next_token),
        )
        .await
    }

    pub(super) async fn reservations(&self, read: Read<'_>, filters: &[Filter]) -> PortResult<Table<Reservation>> {
        let request = self.ec2.describe_capacity_reservations().max_results(PAGE);
        let request = |filters, token| request.clone().set_filters(filters).set_next_token(token).send();
        read.filtered(filters, request, reservation_page).await
    }

    /// Reservations have no id filter, and EC2 refuses a page size beside an id.
    pub(super) async fn reservation(&self, read: Read<'_>, id: &ReservationId) -> PortResult<Table<Reservation>> {
        let request = self.ec2.describe_capacity_reservations().capacity_reservation_ids(id.as_str());
        let read = read.absent_on(&["InvalidCapacityReservationId.NotFound"]);
        let found = read.pages(|token| request.clone().set_next_token(token).send(), reservation_page).await?;
        // EC2 may take an empty id for no id at all. A record without one is kept for the rules to report.
        Ok(found.into_values().filter(|found| found.id == *id || found.id.as_str().is_empty()).collect())
    }

    pub(super) async fn capacity_block(&self, read: Read<'_>, id: &str) -> PortResult<Table<CapacityBlock>> {
        let request = self.ec2.describe_capacity_blocks().capacity_block_ids(id);
        read.absent_on(&["InvalidCapacityBlockId.NotFound"])
            .pages(
                |token| request.clone().set_next_token(token).send(),
                |page| Page::of(page.capacity_blocks, convert::capacity_block, page.next_token),
            )
            .await
    }

    pub(super) async fn placement_group(
        &self,
        read: Read<'_>,
        selector: &PlacementSelector,
    ) -> PortResult<Table<PlacementGroup>> {
        let request = match selector {
            PlacementSelector::Id(id) => self.ec2.describe_placement_groups().group_ids(id),
            PlacementSelector::Name(name) => self.ec2.describe_placement_groups().group_names(name),
        };
        // A record in a state that we do not know goes on to fail the conversion.
        let may_be_available = |group: &types::PlacementGroup| {
            use types::PlacementGroupState::{Deleted, Deleting, Pending};
            !matches!(group.state, Some(Pending | Deleting | Deleted))
        };
        read.absent_on(&["InvalidPlacementGroup.Unknown"])
            .pages(
                |_| request.clone().send(),
                |page| {
                    let groups = page.placement_groups.map(|groups| groups.into_iter().filter(may_be_available));
                    Page::of(groups, convert::placement_group, None)
                },
            )
            .await
    }

    /// If an instance has the tags of several clusters, `cluster` is the one that it is reported in.
    pub(super) async fn instances(
        &self,
        read: Read<'_>,
        filter: Filter,
        cluster: Option<&str>,
    ) -> PortResult<Table<Instance>> {
        let request = self.ec2.describe_instances().max_results(PAGE);
        read.filtered(
            &[filter, filters::not_terminated()],
            |filters, token| request.clone().set_filters(filters).set_next_token(token).send(),
            |page| {
                let launches = page.reservations.filter(|all| all.iter().all(|launch| launch.instances.is_some()));
                let not_terminated = launches.as_ref().map(|launches| {
                    let instances = launches.iter().flat_map(types::Reservation::instances);
                    instances.filter(|instance| !convert::is_terminated(instance))
                });
                Page::of(not_terminated, |instance| convert::instance(instance, cluster), page.next_token)
            },
        )
        .await
    }

    pub(super) async fn launch_templates(
        &self,
        read: Read<'_>,
        filters: &[Filter],
    ) -> PortResult<Table<LaunchTemplate>> {
        let request = self.ec2.describe_launch_templates().max_results(LAUNCH_TEMPLATE_PAGE);
        read.filtered(
            filters,
            |filters, token| request.clone().set_filters(filters).set_next_token(token).send(),
            |page| Page::of(page.launch_templates, convert::launch_template, page.next_token),
        )
        .await
    }

    pub(super) async fn delete_launch_template(&self, write: Write<'_>, id: &str) -> PortResult<()> {
        let request = self.ec2.delete_launch_template().launch_template_id(id);
        write.send(|fence_check| request.customize().interceptor(fence_check).send()).await
    }
}

fn reservation_page(page: DescribeCapacityReservationsOutput) -> Converted<Page<Reservation>> {
    Page::of(page.capacity_reservations, convert::reservation, page.next_token)
}
