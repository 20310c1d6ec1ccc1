//! The adapter and the real SDK, against a loopback server that gives prepared answers.

mod backlog;
mod odd_answers;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use aws_config::{BehaviorVersion, Region};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, future},
};
use axum::{Router, http::StatusCode, routing::post};
use nodeward_core::{
    model::{Filter, Identity, InstanceId, PlacementSelector},
    ports::ErrorKind,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::*;

type Answer = (u16, String);

struct TestServer {
    aws: Aws,
    fence: Fence,
    metrics: CallMetrics,
    requests: Arc<Mutex<Vec<String>>>,
}

/// Closes the fence that it holds, as if the lease ran out while credentials were being fetched.
#[derive(Debug)]
struct Keys(Option<Fence>);

impl ProvideCredentials for Keys {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        self.0.iter().for_each(Fence::close);
        future::ProvideCredentials::ready(Ok(Credentials::new("dummy", "dummy", None, None, "test")))
    }
}

impl TestServer {
    async fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self::with(answers, Fence::open(), Keys(None)).await
    }

    async fn with(answers: impl IntoIterator<Item = Answer>, fence: Fence, keys: Keys) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = requests.clone();
        let answer = move |request: String| async move {
            seen.lock().unwrap().push(request);
            let (status, body) = answers.lock().unwrap().pop_front().expect("a request too many");
            (StatusCode::from_u16(status).unwrap(), body)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .empty_test_environment()
            .region(Region::new("us-west-2"))
            .credentials_provider(keys)
            .endpoint_url(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());

        let metrics = CallMetrics::default();
        let options = Options { requests_per_second: 100, fence: fence.clone(), metrics: metrics.clone() };
        let aws = Aws::new(&config::for_clients(loader.load().await), "us-west-2".to_owned(), options);
        Self { aws, fence, metrics, requests }
    }

    async fn facts(&self, query: Query) -> Value {
        serde_json::to_value(self.aws.read(CallContext::default(), &query).await.unwrap()).unwrap()
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// Calls, errors and throttles, of a test that uses one action.
    fn counts(&self) -> Vec<u64> {
        self.metrics.by_action().values().flat_map(|count| [count.calls, count.errors, count.throttles]).collect()
    }
}

fn ec2(action: &str, set: &str, items: &[&str], token: &str) -> Answer {
    let items = items.join("</item><item>");
    (
        200,
        format!(
            "<{action}Response><{set}><item>{items}</item></{set}><nextToken>{token}</nextToken></{action}Response>"
        ),
    )
}

fn subnet_page(id: &str, token: &str) -> Answer {
    ec2(
        "DescribeSubnets",
        "subnetSet",
        &[&format!("<subnetId>{id}</subnetId><vpcId>v</vpcId><availabilityZone>z</availabilityZone>")],
        token,
    )
}

fn instance_page(instances: &[&str]) -> Answer {
    let launch = format!("<instancesSet><item>{}</item></instancesSet>", instances.join("</item><item>"));
    ec2("DescribeInstances", "reservationSet", &[&launch], "")
}

fn ec2_error(status: u16, code: &str) -> Answer {
    (
        status,
        format!("<Response><Errors><Error><Code>{code}</Code></Error></Errors><RequestID>1</RequestID></Response>"),
    )
}

fn iam_error(status: u16, code: &str) -> Answer {
    (status, format!("<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"))
}

fn ssm_error(code: &str) -> Answer {
    (400, json!({"__type": code}).to_string())
}

fn profile_page(profile: &str, rest: &str) -> Answer {
    let result = format!("<InstanceProfiles><member>{profile}</member></InstanceProfiles>{rest}");
    let action = "ListInstanceProfiles";
    (200, format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"))
}

fn profile(name: &str, path: &str) -> String {
    format!(
        "<InstanceProfileName>{name}</InstanceProfileName><Path>{path}</Path><Arn>arn</Arn>\
         <CreateDate>2026-01-02T03:04:05Z</CreateDate><Roles><member><RoleName>node</RoleName></member></Roles>"
    )
}

fn subnets() -> Query {
    Query::Subnets(vec![Filter::new("tag-key", ["a"])])
}

fn profiles() -> Query {
    Query::Profiles { path_prefix: "/karpenter/".to_owned() }
}

#[tokio::test]
async fn an_answer_spans_every_page_and_each_attempt_is_counted() {
    let server =
        TestServer::new([subnet_page("a", "more"), ec2_error(503, "RequestLimitExceeded"), subnet_page("b", "")]).await;
    assert_eq!(
        server.aws.read(CallContext::default(), &subnets()).await.unwrap().ids().collect::<Vec<_>>(),
        ["a", "b"]
    );
    assert!(server.requests()[2].contains("NextToken=more&MaxResults=1000"), "{:?}", server.requests());
    assert_eq!(server.counts(), [3, 1, 1]);
}

#[tokio::test]
async fn a_part_of_an_answer_is_never_given() {
    let first = subnet_page("a", "one");
    let undated = profile("a", "/karpenter/").replace("CreateDate", "Other");
    let cases = [
        (subnets(), vec![first.clone(), subnet_page("b", "two"), first.clone()], "a page token came twice"),
        (subnets(), vec![first.clone(), subnet_page("", "")], "the id of a subnet is missing"),
        (subnets(), vec![first, ec2_error(400, "InvalidParameterValue")], "InvalidParameterValue"),
        (subnets(), vec![(200, "<html>Sign in</html>".to_owned()); 3], "HTTP status 200"),
        (profiles(), vec![profile_page(&profile("a", "/"), "<IsTruncated>true</IsTruncated>")], "marker"),
        (profiles(), vec![profile_page(&undated, "")], "creation date"),
        (Query::Parameter("/a".into()), vec![(200, "{}".to_owned())], "value of a parameter"),
    ];
    for (query, answers, cause) in cases {
        let error = TestServer::new(answers).await.aws.read(CallContext::default(), &query).await.unwrap_err();
        assert!(error.kind == ErrorKind::Unavailable && error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn only_the_exact_code_means_that_nothing_is_there() {
    let group = || Query::PlacementGroup(PlacementSelector::Name("a".into()));
    let cases = [
        (Query::Parameter("/a".into()), ssm_error("ParameterNotFound"), true),
        (Query::Parameter("/a:2".into()), ssm_error("ParameterVersionNotFound"), true),
        (Query::Parameter("/a".into()), ssm_error("AccessDeniedException"), false),
        (Query::Reservation("cr-a".into()), ec2_error(400, "InvalidCapacityReservationId.NotFound"), true),
        (Query::Reservation("cr-a".into()), ec2_error(400, "InvalidCapacityReservationId.Malformed"), false),
        (Query::CapacityBlock("cb-a".into()), ec2_error(400, "InvalidCapacityBlockId.NotFound"), true),
        (group(), ec2_error(400, "InvalidPlacementGroup.Unknown"), true),
        (Query::Profile("a".into()), iam_error(404, "NoSuchEntity"), true),
        (Query::Profile("a".into()), (404, "Not Found".to_owned()), false),
        (profiles(), iam_error(404, "NoSuchEntity"), false),
    ];
    for (query, answer, is_absent) in cases {
        let server = TestServer::new(vec![answer; 3]).await;
        assert_eq!(
            server.aws.read(CallContext::default(), &query).await.ok(),
            is_absent.then(Inventory::default),
            "{query:?}"
        );
        assert_eq!(server.counts()[1] == 0, is_absent, "{query:?}");
    }
}

#[tokio::test]
async fn a_role_is_missing_only_if_iam_says_so() {
    let role = Identity::Role("a".to_owned());
    let found = "<GetRoleResponse><GetRoleResult><Role><RoleName>a</RoleName></Role></GetRoleResult></GetRoleResponse>";
    for (answer, expected) in [
        ((200, found.to_owned()), Ok(true)),
        (iam_error(404, "NoSuchEntity"), Ok(false)),
        (iam_error(403, "AccessDenied"), Err(ErrorKind::Denied)),
    ] {
        let server = TestServer::new([answer]).await;
        let read = server.aws.read(CallContext::default(), &Query::Identity(role.clone())).await;
        assert_eq!(read.map(|found| found.has_identity(&role)).map_err(|error| error.kind), expected);
    }
}

#[tokio::test]
async fn an_outage_is_tried_three_times_and_a_denial_or_a_write_once() {
    let server = TestServer::new(vec![ec2_error(503, "Unavailable"); 3]).await;
    assert_eq!(server.aws.read(CallContext::default(), &subnets()).await.unwrap_err().kind, ErrorKind::Unavailable);
    assert_eq!(server.counts(), [3, 3, 0]);

    let server = TestServer::new([ec2_error(403, "UnauthorizedOperation"), iam_error(500, "ServiceFailure")]).await;
    assert_eq!(server.aws.read(CallContext::default(), &subnets()).await.unwrap_err().kind, ErrorKind::Denied);
    assert_eq!(
        server.aws.write(CallContext::default(), &Change::DeleteProfile("a".into())).await.unwrap_err().kind,
        ErrorKind::Unavailable
    );
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn no_write_leaves_once_the_fence_has_closed_even_during_the_wait_for_credentials() {
    let changes = [
        Change::CreateProfile { name: "a".into(), path: "/".into(), tags: [("k".into(), "v".into())].into() },
        Change::AddRole { profile: "a".into(), role: "r".into() },
        Change::RemoveRole { profile: "a".into(), role: "r".into() },
        Change::DeleteProfile("a".into()),
        Change::DeleteLaunchTemplate("lt-a".into()),
    ];
    for change in changes {
        let fence = Fence::open();
        let server = TestServer::with([], fence.clone(), Keys(Some(fence))).await;
        for was_open in [true, false] {
            assert_eq!(server.fence.is_open(), was_open);
            assert_eq!(
                server.aws.write(CallContext::default(), &change).await.unwrap_err().kind,
                ErrorKind::Withheld,
                "{change}"
            );
        }
        assert_eq!(server.requests(), [""; 0]);
    }
}

#[tokio::test]
async fn many_ids_are_split_and_their_answers_merged() {
    let server =
        TestServer::new(["a", "b"].map(|id| instance_page(&[&format!("<instanceId>{id}</instanceId>")]))).await;
    let ids: Vec<InstanceId> = (0..300).map(|number| format!("i-{number}").into()).collect();
    assert_eq!(server.aws.read(CallContext::default(), &Query::Instances(ids)).await.unwrap().instances.len(), 2);
    assert_eq!(server.requests().iter().map(|request| request.matches("=i-").count()).collect::<Vec<_>>(), [195, 105]);
}

#[tokio::test]
async fn instances_are_cut_down_and_terminated_ones_left_out() {
    let reserved = "<capacityReservationId>cr-a</capacityReservationId><capacityReservationSpecification>\
        <capacityReservationPreference>capacity-reservations-only</capacityReservationPreference>\
        </capacityReservationSpecification>";
    let whole = format!(
        "<instanceId>a</instanceId><imageId>ami-a</imageId><subnetId>subnet-a</subnetId>{reserved}\
         <instanceState><name>hibernating</name></instanceState>\
         <iamInstanceProfile><arn>arn:aws:iam::1:instance-profile/karpenter/demo_1</arn></iamInstanceProfile>\
         <groupSet><item><groupId>sg-b</groupId></item><item><groupId>sg-a</groupId><groupName>nodes</groupName></item></groupSet>\
         <tagSet><item><key>kubernetes.io/cluster/demo</key></item><item><key>kubernetes.io/cluster/other</key></item></tagSet>"
    );
    let spot = format!("<instanceId>b</instanceId><instanceLifecycle>spot</instanceLifecycle>{reserved}");
    let terminated = "<instanceId>c</instanceId><instanceState><name>terminated</name></instanceState>";
    let server = TestServer::new([instance_page(&[&whole, &spot, terminated])]).await;
    let expected = json!([
        {
            "id": "a", "cluster": "demo", "image": "ami-a", "subnet": "subnet-a", "profile": "demo_1",
            "groups": [{"id": "sg-a", "name": "nodes"}, {"id": "sg-b", "name": ""}],
            "reservation": "cr-a", "reservationsOnly": true,
        },
        {"id": "b", "image": "", "subnet": "", "groups": [], "reservation": "cr-a"},
    ]);
    assert_eq!(server.facts(Query::ClusterInstances("demo".into())).await["instances"], expected);
}

#[tokio::test]
async fn images_know_the_owners_that_find_them() {
    let ours = "<imageId>a</imageId><imageOwnerId>1</imageOwnerId><architecture>riscv</architecture>\
        <creationDate>2026-01-02T03:04:05.000Z</creationDate><deprecationTime>2027-01-02T03:04:00.000Z</deprecationTime>";
    let amazons = "<imageId>b</imageId><imageOwnerId>2</imageOwnerId><imageOwnerAlias>amazon</imageOwnerAlias>\
        <imageState>pending</imageState><creationDate/>";
    let server = TestServer::new([ec2("DescribeImages", "imagesSet", &[ours, amazons], "")]).await;
    let query =
        Query::Images { filters: vec![], owners: vec!["self".into(), "amazon".into()], include_deprecated: true };
    let expected = json!([
        {
            "id": "a", "name": "", "architecture": "riscv", "owners": ["1", "self"],
            "created": "2026-01-02T03:04:05Z", "deprecatedAt": "2027-01-02T03:04:00Z",
        },
        {"id": "b", "name": "", "architecture": "", "owners": ["2", "amazon"], "created": "1970-01-01T00:00:00Z", "unavailable": true},
    ]);
    assert_eq!(server.facts(query).await["images"], expected);
    assert!(server.requests()[0].contains("IncludeDeprecated=true"));
}

#[tokio::test]
async fn a_reservation_keeps_new_values_and_absent_fields_for_the_rules() {
    let block = "<capacityReservationId>cr-a</capacityReservationId><state>thawing</state>\
        <reservationType>capacity-block</reservationType><endDate>2026-01-02T11:30:00.000Z</endDate>";
    let server = TestServer::new([ec2("DescribeCapacityReservations", "capacityReservationSet", &[block], "")]).await;
    let found = server.aws.read(CallContext::default(), &Query::Reservation("cr-a".into())).await.unwrap();
    let found = found.reservations.get("cr-a").unwrap();
    assert_eq!((&*found.state, &*found.zone, found.interruptible), ("thawing", "", false));
    assert_eq!(found.block_end(), "2026-01-02T11:30:00Z".parse().ok());
    assert!(!server.requests()[0].contains("MaxResults"));
}

#[tokio::test]
async fn the_servers_own_filters_are_not_relied_on() {
    let server = TestServer::new([
        profile_page(&profile("foreign", "/"), "<IsTruncated>true</IsTruncated><Marker>more</Marker>"),
        profile_page(&profile("ours", "/karpenter/a/"), "<IsTruncated>false</IsTruncated>"),
        ec2("DescribePlacementGroups", "placementGroupSet", &["<groupId>pg-a</groupId><state>deleting</state>"], ""),
    ])
    .await;
    let ours = json!({"name": "ours", "path": "/karpenter/a/", "arn": "arn", "created": "2026-01-02T03:04:05Z", "role": "node"});
    assert_eq!(server.facts(profiles()).await, json!({"profiles": [ours]}));
    assert_eq!(server.facts(Query::PlacementGroup(PlacementSelector::Id("pg-a".into()))).await, json!({}));
}
