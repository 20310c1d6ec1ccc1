use nodeward_core::{
    codec,
    model::{Api, Filter, Kind, Resource},
    ports::{Patch, PortError},
};
use serde_json::Value;

use super::*;
use crate::LineKind;

const CLASS: Resource = Resource::new(Kind::EC2NodeClass, Api::V1);
const CLAIM: Resource = Resource::new(Kind::NodeClaim, Api::V1);

fn cluster_identity() -> ClusterIdentity {
    ClusterIdentity { cluster: "demo".into(), region: "eu-west-1".into(), ca_bundle: "Q0E=".into() }
}

fn recorder() -> Recorder {
    Recorder::new(&Settings { cluster_name: "demo".into(), ..Settings::default() }, &cluster_identity())
}

fn at(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn call(seconds: u64) -> Call {
    Call { began: at(seconds), ended: at(seconds) + Duration::from_millis(100) }
}

fn tagged(key: &str) -> Vec<Filter> {
    vec![Filter::new("tag-key", [key])]
}

fn read(recorder: &mut Recorder, query: &Query, answer: Value, seconds: u64) -> Value {
    json!(recorder.read(query, &Ok(serde_json::from_value(answer).unwrap()), call(seconds), at(seconds)))
}

fn sent(recorder: &mut Recorder, request: Request<'_>, result: &PortResult<Response>, seconds: u64) -> Vec<Step> {
    if let Request::Rollouts {} = request {
        recorder.will_send(request, at(seconds));
    }
    recorder.sent(request, result, call(seconds), Scenario::START)
}

fn templates(ids: &[&str]) -> Value {
    json!({"launchTemplates": ids.iter().map(|id| json!({"id": id, "tags": {"a": "", "b": ""}})).collect::<Vec<_>>()})
}

fn object(version: u32, more: &Value) -> String {
    let mut object = json!({"metadata": {"name": "a", "uid": "u", "resourceVersion": version.to_string()}, "spec": {}});
    json_patch::merge(&mut object, more);
    object.to_string()
}

#[test]
fn a_first_answer_is_backdated_and_a_routine_one_wakes_its_reader() {
    let (mut recorder, query) = (recorder(), Query::LaunchTemplates(tagged("a")));
    assert_eq!(read(&mut recorder, &query, templates(&["x"]), 5), json!([{"at": "0s", "cloud": templates(&["x"])}]));
    assert_eq!(read(&mut recorder, &query, templates(&["x"]), 10), json!([]));
    assert_eq!(
        read(&mut recorder, &query, templates(&["y"]), 15),
        json!([{"at": "15s", "cloud": templates(&["y"]), "remove": ["x"]}, {"at": "15s", "wake": ["resolver"]}])
    );
}

#[test]
fn the_resolver_is_woken_once_in_each_of_its_intervals() {
    let mut recorder = recorder();
    let wakes = [("a", 0), ("b", 1), ("a", 60), ("b", 61)].map(|(key, seconds)| {
        read(&mut recorder, &Query::Subnets(tagged(key)), json!({}), seconds)[0]["wake"][0] == "resolver"
    });
    assert_eq!(wakes, [true, false, true, false]);
}

#[test]
fn tags_are_dated_with_the_listing_that_lacked_them() {
    let mut recorder = recorder();
    let profile = |tags| json!({"profiles": [{"name": "p", "path": "/", "arn": "arn", "tags": tags}]});
    read(&mut recorder, &Query::Profiles { path_prefix: "/".into() }, profile(json!({})), 5);
    // Part of the listing's batch, although it began after that was answered.
    let answer = Ok(serde_json::from_value(profile(json!({"k": "v"}))).unwrap());
    let steps = json!(recorder.read(&Query::Profile("p".into()), &answer, call(6), at(5)));
    assert_eq!((&steps[0]["at"], &steps[0]["cloud"]["profiles"][0]["tags"]), (&json!("0s"), &json!({"k": "v"})));
}

#[test]
fn a_fact_is_not_backdated_past_an_answer_that_lacked_it() {
    let mut recorder = recorder();
    read(&mut recorder, &Query::LaunchTemplates(tagged("a")), json!({}), 5);
    let steps = read(&mut recorder, &Query::LaunchTemplates(tagged("b")), templates(&["x"]), 20);
    assert_eq!(steps[0]["at"], "5s 1ms");
}

#[test]
fn a_thing_that_only_lost_its_tag_is_never_absent() {
    let (mut recorder, by_tag) = (recorder(), Query::Reservations(tagged("a")));
    let with_tag = json!({"reservations": [{"id": "cr-a", "tags": {"a": ""}}]});
    read(&mut recorder, &by_tag, with_tag.clone(), 1);
    assert_eq!(read(&mut recorder, &by_tag, json!({}), 10)[0], json!({"at": "10s", "remove": ["cr-a"]}));
    let by_id = read(&mut recorder, &Query::Reservation("cr-a".into()), json!({"reservations": [{"id": "cr-a"}]}), 12);
    assert_eq!((&by_id[0]["at"], &by_id[0]["cloud"]["reservations"][0]["id"]), (&json!("10s"), &json!("cr-a")));
    assert_eq!(read(&mut recorder, &by_tag, with_tag, 20)[0]["at"], "20s");
}

#[test]
fn a_slow_answer_does_not_undo_a_newer_one() {
    let mut recorder = recorder();
    let instance = |subnet| json!({"instances": [{"id": "i-a", "cluster": "demo", "subnet": subnet}]});
    read(&mut recorder, &Query::Instances(vec!["i-a".into()]), instance("new"), 10);
    assert_eq!(read(&mut recorder, &Query::ClusterInstances("demo".into()), instance("old"), 5), json!([]));
}

#[test]
fn a_profile_that_we_made_is_no_fact_but_its_role_is() {
    let (mut recorder, listing) = (recorder(), Query::Profiles { path_prefix: "/k/".into() });
    let listed = |role: Option<&str>| json!({"profiles": [{"name": "p", "path": "/k/", "arn": "arn", "role": role}]});
    let create =
        Change::CreateProfile { name: "p".into(), path: "/k/".into(), tags: [("k".into(), "v".into())].into() };
    recorder.will_change(&create);
    assert_eq!(read(&mut recorder, &listing, listed(None), 1), json!([]));
    recorder.changed(&create, &Ok(()), call(1));
    let steps = recorder.changed(&Change::AddRole { profile: "p".into(), role: "r".into() }, &Ok(()), call(2));
    assert_eq!(json!(steps[0]), json!({"at": "0s", "roles": ["r"]}));
    assert_eq!(read(&mut recorder, &listing, listed(Some("r")), 3), json!([{"at": "3s", "wake": ["resolver"]}]));

    let stripped = read(&mut recorder, &listing, listed(None), 4);
    assert_eq!(stripped[0]["cloud"]["profiles"][0]["tags"], json!({"k": "v"}));
}

#[test]
fn a_parameter_that_holds_no_image_id_is_withheld() {
    let answer = json!({"parameters": [{"name": "/p", "value": "hunter2"}]});
    let steps = read(&mut recorder(), &Query::Parameter("/p".into()), answer, 1).to_string();
    assert!(steps.contains("/p") && !steps.contains("hunter2"));
}

#[test]
fn a_fault_lasts_from_one_success_to_the_next() {
    let (mut recorder, query) = (recorder(), Query::Parameter("/p".into()));
    let throttled = Err(PortError::new(ErrorKind::Throttled, "ssm:GetParameter", ""));
    let fault =
        json!([{"action": "ssm:GetParameter", "about": r#"{"query":{"parameter":"/p"}}"#, "error": "throttled"}]);
    read(&mut recorder, &query, json!({}), 1);
    assert_eq!(json!(recorder.read(&query, &throttled, call(2), at(2))[0]), json!({"at": "1s 1ms", "faults": fault}));
    assert_eq!(recorder.read(&query, &throttled, call(3), at(3)), []);
    assert_eq!(read(&mut recorder, &query, json!({}), 4)[0], json!({"at": "4s", "mend": fault}));
}

#[test]
fn a_failed_dry_run_is_recorded_for_the_kind_that_was_tried() {
    for (resource, action) in [(CLAIM, "try nodeclaims"), (CLASS, "try ec2nodeclasses")] {
        let patch = Patch { resource, name: "a".into(), status: true, body: json!({}) };
        let steps = sent(
            &mut recorder(),
            Request::TryPatch { patch: &patch },
            &Err(PortError::new(ErrorKind::Denied, action, "")),
            1,
        );
        assert_eq!(json!(steps)[0]["faults"][0]["action"], action);
    }
}

#[test]
fn an_echo_is_left_out_even_if_it_overtakes_the_answer() {
    let mut recorder = recorder();
    recorder.objects.applied(CLASS, &object(1, &json!({"spec": {"role": "a", "tags": {"k": "v"}}})), at(1));
    let finalized = json!({"metadata": {"finalizers": ["f"]}, "spec": {"role": "a", "tags": {"k": "v"}}});
    let edited = json!({"metadata": {"finalizers": ["f"]}, "spec": {"role": "b"}});

    recorder.objects.will_write(Key::new(CLASS.kind, "a"));
    assert_eq!(recorder.objects.applied(CLASS, &object(2, &finalized), at(2)), []);
    assert_eq!(recorder.objects.applied(CLASS, &object(3, &edited), at(3)), []);
    let patch =
        Patch { resource: CLASS, name: "a".into(), status: false, body: json!({"metadata": {"finalizers": ["f"]}}) };
    let steps = sent(
        &mut recorder,
        Request::Patch { patch: &patch },
        &Ok(Response::Patch(codec::decode(CLASS, &object(2, &finalized)))),
        4,
    );
    let expected = json!([
        {"at": "3s", "patch": {"EC2NodeClass/a": {"spec": {"role": "b", "tags": null}}}},
        {"at": "4s 100ms", "say": "recorded: patch EC2NodeClass/a metadata.finalizers"},
    ]);
    assert_eq!(json!(steps), expected);
}

#[test]
fn our_delete_is_left_out_and_the_end_of_the_drain_is_kept() {
    let mut recorder = recorder();
    let living = object(1, &json!({"metadata": {"finalizers": ["f"]}}));
    let draining = object(2, &json!({"metadata": {"finalizers": ["f"], "deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    recorder.objects.applied(CLAIM, &living, at(1));
    recorder.objects.will_write(Key::new(CLAIM.kind, "a"));
    sent(&mut recorder, Request::Delete { object: codec::decode(CLAIM, &living).meta() }, &Ok(Response::Delete(())), 2);
    assert_eq!(recorder.objects.applied(CLAIM, &draining, at(3)), []);
    assert_eq!(
        json!(recorder.objects.vanished(CLAIM, &draining, at(9))),
        json!([{"at": "9s", "purge": ["NodeClaim/a"]}])
    );
}

#[test]
fn the_actors_start_once_every_kind_is_listed_and_a_relist_adds_only_changes() {
    let objects = &mut recorder().objects;
    objects.served(&[CLASS, CLAIM], at(0));
    let mut list = |resource, items: &[String]| {
        objects.list_begins(resource);
        for item in items {
            objects.listed(resource, item);
        }
        json!(objects.list_ends(resource, at(1)))
    };
    assert_eq!(list(CLASS, &[]), json!([]));
    assert_eq!(list(CLAIM, &[object(1, &json!({}))])[1], json!({"at": "1s", "start": {}}));
    assert_eq!(list(CLAIM, &[object(7, &json!({"metadata": {"annotations": {"unread": "x"}}}))]), json!([]));
    assert_eq!(list(CLAIM, &[]), json!([{"at": "1s", "purge": ["NodeClaim/a"]}]));
}

#[test]
fn a_file_that_is_cut_anywhere_after_its_header_still_plays() {
    let recorder = recorder();
    let header = recorder.header(&cluster_identity(), Scenario::START);
    let odd = "é\u{85}\u{2028}\u{feff}\u{7f}\n\": #🚀";
    let text = format!("{header}{}{}", line(&narration(odd, at(2))), line(&narration("earlier", at(1))));
    for end in header.len()..=text.len() {
        let scenario = Scenario::read(&text.as_bytes()[..end]).unwrap();
        assert_eq!(scenario.steps.len(), text.as_bytes()[..end].split(|byte| *byte == b'\n').count() - 8);
    }
    let scenario = Scenario::read(text.as_bytes()).unwrap();
    assert_eq!(scenario.config.given.cluster_ca_bundle, "Q0E=");
    let said = crate::play(&scenario).unwrap().transcript.into_iter().filter(|line| line.kind == LineKind::Narration);
    assert_eq!(said.map(|line| line.text).collect::<Vec<_>>(), ["earlier", odd]);
}

#[test]
fn a_recorded_fault_applies_only_to_the_name_that_it_met() {
    let denied = Err(PortError::new(ErrorKind::Denied, "patch nodeclaims", ""));
    let resource = Resource::new(Kind::NodeClaim, Api::V1);
    let patch = Patch { resource, name: "gpu-1".into(), status: true, body: json!([]) };
    let recorded = sent(&mut recorder(), Request::Patch { patch: &patch }, &denied, 1).remove(0).faults;
    let others = json!({"gpu-10": "NodeClassDrift", "big-gpu-1": "NodeClassDrift"});
    let scenario = json!({"version": 1, "starter": true, "config": {"mode": "manage"}, "steps": [
        {"classes": {"default": {}}},
        {"at": "10s", "launch": [{"name": "gpu-1"}, {"name": "gpu-10"}, {"name": "big-gpu-1"}]},
        {"at": "20s", "faults": recorded, "classes": {"default": {"tags": {"a": "b"}}}},
        {"at": "30s", "expect": {"marked": others}},
    ]});
    let played = crate::play(&serde_json::from_value(scenario).unwrap()).unwrap();
    assert_eq!(played.failures().next(), None);
}

mod rollouts {
    use nodeward_core::{
        api::{NodeRollout, StoredLedger},
        model::wire::PodsOf,
    };

    use super::*;

    fn listed(recorder: &mut Recorder, more: &Value, seconds: u64) -> Value {
        let mut rollout = json!({"metadata": {"name": "prod", "uid": "u"}, "spec": {"pools": ["a"]}});
        json_patch::merge(&mut rollout, more);
        let listed = vec![serde_json::from_value::<NodeRollout>(rollout).unwrap()];
        json!(sent(recorder, Request::Rollouts {}, &Ok(Response::Rollouts(listed)), seconds))
    }

    #[test]
    fn our_status_is_left_out_and_an_approval_is_kept_as_a_command() {
        let recorder = &mut recorder();
        assert_eq!(listed(recorder, &json!({}), 5)[1], json!({"at": "5s", "wake": ["rollout"]}));
        let mut shown = json!({"metadata": {"resourceVersion": "2"}, "status": {"target": "t2"}});
        assert_eq!(listed(recorder, &shown, 10), json!([]));
        for (seconds, quoted, approve) in [(15, "t1", Value::Null), (20, "t2", json!(["prod"]))] {
            shown["metadata"]["annotations"] = json!({"nodeward.io/approve": quoted});
            let step = listed(recorder, &shown, seconds)[0].take();
            assert_eq!((&step["at"], &step["approve"]), (&json!(format!("{}s 101ms", seconds - 5)), &approve));
        }
        assert_eq!(
            json!(sent(recorder, Request::Rollouts {}, &Ok(Response::Rollouts(Vec::new())), 25))[0]["seen"],
            json!({"rollouts": {"prod": null}})
        );
    }

    #[test]
    fn what_a_pass_finds_has_one_date_whichever_answer_comes_first() {
        let recorder = &mut recorder();
        recorder.will_send(Request::Rollouts {}, at(5));
        let gate = sent(recorder, Request::Gate {}, &Ok(Response::Gate(None)), 5);
        let listed = Ok(Response::Rollouts(vec![NodeRollout::default()]));
        let rollouts = recorder.sent(Request::Rollouts {}, &listed, call(5), Scenario::START);
        assert_eq!(json!([gate[0].at, rollouts[0].at]), json!(["0s", "0s"]));
    }

    #[test]
    fn the_ledger_is_kept_only_as_others_left_it() {
        let stored = |text: &str| serde_json::from_value::<StoredLedger>(json!({"text": text})).unwrap();
        let recorder = &mut recorder();
        assert_eq!(
            json!(sent(recorder, Request::Ledger {}, &Ok(Response::Ledger(stored("found"))), 1)),
            json!([{"at": "0s", "ledger": {"text": "found"}}])
        );
        assert_eq!(
            json!(sent(recorder, Request::SaveLedger { ledger: &stored("ours") }, &Ok(Response::SaveLedger(())), 2)),
            json!([{"at": "2s", "wake": ["rollout"]}])
        );
        assert_eq!(sent(recorder, Request::Ledger {}, &Ok(Response::Ledger(stored("ours"))), 3), []);
        assert_eq!(
            json!(sent(recorder, Request::Ledger {}, &Ok(Response::Ledger(StoredLedger::default())), 4))[0]["ledger"],
            json!({})
        );
    }

    #[test]
    fn pods_are_kept_when_they_change_and_without_their_containers() {
        let (recorder, of) = (&mut recorder(), PodsOf::Node("n".into()));
        let mut read = |phase: &str, seconds| {
            let pod = json!({"spec": {"containers": [{"env": [{"value": "hunter2"}]}]}, "status": {"phase": phase}});
            sent(
                recorder,
                Request::Pods { of: &of },
                &Ok(Response::Pods(vec![serde_json::from_value(pod).unwrap()])),
                seconds,
            )
            .iter()
            .map(line)
            .collect::<String>()
        };
        let lines = [read("Pending", 1), read("Pending", 2), read("Running", 3)];
        assert!(lines[0].contains("Pending") && lines[1].is_empty() && lines[2].contains("Running"));
        assert!(!lines.concat().contains("hunter2"));
        let text = format!("{}{}", recorder.header(&cluster_identity(), Scenario::START), lines.concat());
        assert_eq!(
            crate::Scenario::read(text.as_bytes()).unwrap().steps.iter().filter(|step| step.seen.is_some()).count(),
            2
        );
    }
}
