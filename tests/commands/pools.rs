//! Pools in `plan` and `hash`, and the flags that remove things.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{RETAG, ROOT, Ran, plan, run};

const WEB: &str = "config/edits/x86-only.yaml";

/// Plans the pool `web`, with one text in its manifest replaced.
fn plan_web(old: &str, new: &str, arguments: &str) -> Ran {
    let (text, file) =
        (fs::read_to_string(Path::new(ROOT).join(WEB)).unwrap(), tempfile::NamedTempFile::new().unwrap());
    assert!(text.contains(old));
    fs::write(&file, text.replace(old, new)).unwrap();
    plan(&format!("-f {} {arguments}", file.path().display()))
}

fn deleted(ran: &Ran) -> (i32, Option<u64>) {
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    (ran.code, report["summary"]["deleted"].as_u64())
}

#[test]
fn a_finding_is_shown_in_every_format() {
    let weekends = "{nodes: '0', schedule: 0 0 * * sat-sun, duration: 24h}";
    for (old, new, shown) in
        [("nodes: 20%", weekends, "no disruption at all"), ("name: default", "name: absent", "launch no node")]
    {
        for format in ["table", "markdown", "json"] {
            let ran = plan_web(old, new, &format!("--max-nodes 99 -o {format}"));
            assert!(ran.code == 2 && ran.stdout.contains(shown), "{}{}", ran.stdout, ran.stderr);
        }
    }
}

#[test]
fn a_new_budget_is_shown_beside_the_old() {
    let ran = plan_web("nodes: 20%", "nodes: '1'", "--max-nodes 6");
    let paces = ["web   old   budgets[0] (nodes: 20%) allows 3", "web   new   budgets[0] (nodes: 1) allows 1"];
    assert!(ran.code == 0 && paces.iter().all(|pace| ran.stdout.contains(pace)), "{}", ran.stdout);
}

#[test]
fn a_rename_deletes_nodes_only_with_a_flag_that_shows_it() {
    let rename = |arguments: &str| deleted(&plan_web("name: web", "name: www", &format!("-o json {arguments}")));
    assert_eq!(rename(""), (0, Some(0)));
    assert_eq!(rename(&format!("--base {WEB}")), (2, Some(12)));
    assert_eq!(rename(&format!("--base {WEB} --max-nodes 12")), (0, Some(12)));
    assert_eq!(rename("--base /dev/null"), (0, Some(0)));
    assert_eq!(rename("--prune"), (2, Some(20)));
}

#[test]
fn an_empty_file_is_suspected_unless_it_is_dev_null() {
    let (empty, suspicion) = (tempfile::NamedTempFile::new().unwrap(), "did the command that writes it fail?");
    plan(&format!("-f {} --prune", empty.path().display())).assert_says(2, suspicion);
    plan("-f /dev/null --prune").assert_never_says(suspicion);
    plan(&format!("-f {WEB} --base /dev/null")).assert_never_says(suspicion);
}

#[test]
fn input_with_nothing_left_in_it_is_never_an_all_clear() {
    for (arguments, nodes) in [("--prune", 20), ("--prune -l team=ml", 2), (&format!("--base {WEB} {RETAG}"), 12)] {
        assert_eq!(deleted(&plan(&format!("-f /dev/null -o json {arguments}"))), (2, Some(nodes)), "{arguments}");
    }
    let empty = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        (&*format!("-f {} --prune", empty.path().display()), "has no .yaml"),
        ("-f - --prune", "there is no input"),
        ("-f /dev/null --base /dev/null", "there is nothing to plan"),
        (&format!("-f {WEB} --prune -l taem=ml"), "no class or pool that matches the selector"),
        (&format!("-f {WEB} --prune -l team=(ml)"), "is not a term"),
        (&format!("-f {WEB} --prune --base {WEB}"), "cannot be used with"),
        (&format!("-f {WEB} --base absent.yaml"), "in --base: cannot read absent.yaml"),
        ("--kubernetes-version 1.35 --prune", "--filename"),
    ] {
        let ran = plan(arguments);
        assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
}

#[test]
fn pools_are_hashed_only_when_asked_for() {
    let hash = |arguments: &str| run(&format!("hash --ca-bundle Q0E= -f {RETAG} {arguments}"));
    assert_eq!(hash(WEB).stdout, hash("").stdout);
    // That of the vector `minimal`, whose template differs only in its requirements.
    assert_eq!(hash(&format!("{WEB} --kind NodePool")).stdout, "web\t6821555240594823858\n");
    for (arguments, cause) in
        [("--kind nodepool", "no NodePool"), (&format!("{WEB} --kind nodepool --hash-version v5"), "v3")]
    {
        let ran = hash(arguments);
        assert!(ran.code == 1 && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn an_invalid_pool_stops_only_the_commands_that_need_it() {
    let [class, pool] = [RETAG, WEB].map(|path| fs::read_to_string(Path::new(ROOT).join(path)).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("{class}---\n{}", pool.replace("nodes: 20%", "nodes: many"))).unwrap();
    let both = file.path().display();

    for command in ["hash --ca-bundle Q0E= -f", "explain --snapshot config/snapshot.json --from"] {
        let (ran, alone) = (run(&format!("{command} {both}")), run(&format!("{command} {RETAG}")));
        assert_eq!((ran.code, &ran.stdout), (alone.code, &alone.stdout), "{}", ran.stderr);
        assert!(ran.stderr.contains("budgets[0].nodes") && ran.stderr.contains("this NodePool is passed over"));
    }
    for ran in [run(&format!("hash --kind nodepool -f {both}")), plan(&format!("-f {both}"))] {
        assert!(ran.code == 1 && ran.stderr.contains("budgets[0].nodes"), "{}", ran.stderr);
    }
}
