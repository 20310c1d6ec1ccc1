//! An answer that is cut short, or lacks a field, never becomes "none" or a wrong fact.

use super::*;

const IMAGE: &str = "<imageId>a</imageId><architecture>arm64</architecture><creationDate/>";

fn images() -> Query {
    Query::Images { filters: vec![], owners: vec![], include_deprecated: false }
}

fn block(kind: &str) -> Answer {
    let block = format!("<capacityBlockId>a</capacityBlockId>{kind}");
    ec2("DescribeCapacityBlocks", "capacityBlockSet", &[&block], "")
}

fn group(state: &str) -> (Query, Answer) {
    let group = format!("<groupId>a</groupId><state>{state}</state>");
    let answer = ec2("DescribePlacementGroups", "placementGroupSet", &[&group], "");
    (Query::PlacementGroup(PlacementSelector::Id("a".into())), answer)
}

/// Every read, with an answer that holds one record.
fn every_read() -> Vec<(Query, Answer)> {
    let one = |action, set, item| ec2(action, set, &[item], "");
    let instance = instance_page(&["<instanceId>a</instanceId>"]);
    let reservation = one(
        "DescribeCapacityReservations",
        "capacityReservationSet",
        "<capacityReservationId>a</capacityReservationId>",
    );
    let action = "GetInstanceProfile";
    let named = format!("<{action}Result><InstanceProfile>{}</InstanceProfile></{action}Result>", profile("a", "/"));
    vec![
        (subnets(), subnet_page("a", "")),
        (Query::SecurityGroups(vec![]), one("DescribeSecurityGroups", "securityGroupInfo", "<groupId>a</groupId>")),
        (images(), one("DescribeImages", "imagesSet", IMAGE)),
        (Query::Parameter("a".into()), (200, json!({"Parameter": {"Value": "ami-a"}}).to_string())),
        (Query::Reservations(vec![]), reservation.clone()),
        (Query::Reservation("a".into()), reservation),
        (Query::CapacityBlock("a".into()), block("")),
        group("available"),
        (Query::ClusterInstances("demo".into()), instance.clone()),
        (Query::Instances(vec!["a".into()]), instance.clone()),
        (Query::InstancesWithProfile { arn: "arn".into() }, instance),
        (
            Query::LaunchTemplates(vec![]),
            one("DescribeLaunchTemplates", "launchTemplates", "<launchTemplateId>a</launchTemplateId>"),
        ),
        (profiles(), profile_page(&profile("a", "/karpenter/"), "<IsTruncated>false</IsTruncated>")),
        (Query::Profile("a".into()), (200, format!("<{action}Response>{named}</{action}Response>"))),
    ]
}

#[tokio::test]
async fn no_answer_that_is_cut_short_is_believed() {
    let check = async |(query, (_, whole)): (Query, Answer)| {
        let first_record = whole.find("<item>").or(whole.find("<member>")).unwrap_or(1);
        let last_tag = whole.rfind("</").unwrap_or(whole.len() - 1);
        let cuts = [0, first_record, first_record + 3, whole.len() / 2, last_tag];
        let cut_short = cuts.iter().flat_map(|cut| vec![(200, whole[..*cut].to_owned()); 3]);
        let server = TestServer::new(cut_short.chain([(200, whole.clone())])).await;
        // A failure may be tried again, so a read uses up to three of them.
        let found = loop {
            match server.aws.read(CallContext::default(), &query).await {
                Ok(found) => break found,
                Err(error) => assert_eq!(error.kind, ErrorKind::Unavailable, "{error}"),
            }
        };
        assert_eq!((found.ids().collect(), server.requests().len()), (vec!["a"], 3 * cuts.len() + 1), "{query:?}");
    };
    futures::future::join_all(every_read().into_iter().map(check)).await;
}

#[tokio::test]
async fn a_missing_field_that_the_rules_rest_on_is_an_error() {
    let without = |(status, body): Answer, field: &str| (status, body.replace(field, "other"));
    let image = || ec2("DescribeImages", "imagesSet", &[IMAGE], "");
    let users = || Query::InstancesWithProfile { arn: "arn".into() };
    let instance = || instance_page(&["<instanceId>a</instanceId>"]);
    let keyless = format!("{IMAGE}<tagSet><item><value>a</value></item></tagSet>");
    let cases = [
        ((users(), without(instance(), "reservationSet")), "the list"),
        ((users(), without(instance(), "instancesSet")), "the list"),
        ((subnets(), without(subnet_page("a", ""), "subnetSet")), "the list"),
        ((subnets(), without(subnet_page("a", ""), "availabilityZone")), "zone of a subnet"),
        ((subnets(), without(subnet_page("a", ""), "vpcId")), "VPC of a subnet"),
        ((images(), without(image(), "architecture")), "architecture of an image"),
        ((images(), without(image(), "creationDate")), "creation date of an image"),
        ((images(), ec2("DescribeImages", "imagesSet", &[&keyless], "")), "key of a tag"),
        (group("resizing"), "state of a placement group"),
        (
            (Query::Parameter("a".into()), (200, json!({"Parameter": {"Value": ""}}).to_string())),
            "value of a parameter",
        ),
    ];
    for ((query, answer), cause) in cases {
        let error = TestServer::new([answer]).await.aws.read(CallContext::default(), &query).await.expect_err(cause);
        assert!(error.kind == ErrorKind::Unavailable && error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_marker_is_followed_though_the_page_does_not_say_that_it_is_truncated() {
    let pages = [("a", "<Marker>more</Marker>"), ("b", "")];
    let server = TestServer::new(pages.map(|(name, rest)| profile_page(&profile(name, "/karpenter/"), rest))).await;
    assert_eq!(server.aws.read(CallContext::default(), &profiles()).await.unwrap().profiles.len(), 2);
}

#[tokio::test]
async fn a_block_of_instances_is_no_ultraserver() {
    for (kind, expected) in [("instances", false), ("", false), ("ultraservers", true), ("u-p6e-gb200x72", true)] {
        let server = TestServer::new([block(&format!("<ultraserverType>{kind}</ultraserverType>"))]).await;
        let facts = server.facts(Query::CapacityBlock("a".into())).await;
        assert_eq!(facts["capacityBlocks"][0]["ultraserver"], expected, "{kind}");
    }
}
