//! Files and folders that are not what they should be.

use std::{fs, fs::File, os::unix::fs::symlink, path::Path};

use tempfile::TempDir;

use crate::{RETAG, ROOT, Ran, place, plan, run};

/// A folder with a class in it that drifts some nodes.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(Path::new(ROOT).join(RETAG), folder.path().join("class.yaml")).unwrap();
    folder
}

#[track_caller]
fn assert_refused(ran: &Ran, cause: &str) {
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{}", ran.stderr);
    assert!(ran.stderr.contains(cause), "{}", ran.stderr);
}

#[test]
fn what_is_passed_over_is_in_the_plans_notes_or_on_stderr() {
    let folder = folder();
    place(folder.path(), "empty.yaml", "");
    place(folder.path(), "service.yaml", "{{- if .Values.service }}\nkind: Service\n{{- end }}\n");
    let path = folder.path().display();
    let report: serde_json::Value = serde_json::from_str(&plan(&format!("-f {path} -o json")).stdout).unwrap();
    for said in
        [report["notes"].to_string(), plan(&format!("-f {path}")).stdout, run(&format!("hash -f {path}")).stderr]
    {
        assert!(said.contains("empty.yaml is empty") && said.contains("service.yaml is passed over"), "{said}");
    }
}

#[test]
fn a_dangling_link_is_named_unless_it_is_hidden() {
    let folder = folder();
    let (link, arguments) = (folder.path().join("pool.yaml"), format!("-f {}", folder.path().display()));
    symlink("someone@host", folder.path().join(".#class.yaml")).unwrap();
    assert_eq!(plan(&arguments).code, 2);

    symlink("moved.yaml", &link).unwrap();
    for arguments in [arguments, format!("-f {}", link.display())] {
        assert_refused(&plan(&arguments), "pool.yaml is a link to moved.yaml, which does not exist");
    }
}

#[test]
fn links_that_fan_out_or_loop_are_followed_once() {
    let folder = folder();
    // There are 2^30 ways down.
    for level in 0..30 {
        let here = folder.path().join(format!("level-{level}"));
        fs::create_dir(&here).unwrap();
        let next = if level == 29 { "..".to_owned() } else { format!("../level-{}", level + 1) };
        symlink(&next, here.join("left")).unwrap();
        symlink(&next, here.join("right")).unwrap();
    }
    let ran = plan(&format!("-f {}", folder.path().display()));
    assert_eq!((ran.code, ran.stdout), (2, plan(&format!("-f {RETAG}")).stdout), "{}", ran.stderr);
}

#[test]
fn a_kustomization_is_never_read_file_by_file() {
    let folder = folder();
    place(folder.path(), "apps/prod/kustomization.yml", "resources: [../../class.yaml]");
    let path = folder.path().display();
    for (arguments, cause) in [
        (format!("-f {path}"), "holds a kustomization, in"),
        (format!("-f {path}/class.yaml {path}/apps/prod/kustomization.yml"), "name its folder instead"),
        (format!("-k {path}"), "not a folder with a kustomization.yaml"),
    ] {
        assert_refused(&plan(&arguments), cause);
    }
}

#[test]
fn a_snapshot_or_scenario_past_the_limit_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    let huge = folder.path().join("huge");
    File::create(&huge).unwrap().set_len((2 << 30) + 1).unwrap();
    for command in ["audit --snapshot", "replay"] {
        assert_refused(&run(&format!("{command} {}", huge.display())), "larger than the limit of 2048 MiB");
        for device in ["/dev/zero", "/dev/urandom"] {
            assert_refused(&run(&format!("{command} {device}")), "it is not text");
        }
    }
}

#[test]
fn a_scenario_in_json_may_hold_a_raw_del() {
    let folder = tempfile::tempdir().unwrap();
    place(folder.path(), "s.json", "{\"version\": 1, \"starter\": true, \"steps\": [{\"say\": \"a\u{7f}\u{202e}\"}]}");
    let ran = run(&format!("replay {}/s.json", folder.path().display()));
    assert!(ran.code == 0 && ran.stdout.contains(r"a\u{7f}\u{202e}"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn no_output_has_a_character_that_reorders_text() {
    let folder = tempfile::tempdir().unwrap();
    let class = fs::read_to_string(Path::new(ROOT).join(RETAG)).unwrap();
    place(
        folder.path(),
        "a.yaml",
        &class.replace("  tags:\n", "  context: \"odd\u{202e}\u{61c}\u{e0041}\"\n  tags:\n"),
    );
    let planned = |format| format!("plan --snapshot config/snapshot.json -f {} -o {format}", folder.path().display());
    let misused = ["odd\u{202e}", "plan --max-nodes odd\u{202e}", "hash -f odd\u{202e}", "replay odd\u{202e}"];
    for arguments in ["table", "json", "markdown"].map(planned).into_iter().chain(misused.map(String::from)) {
        let Ran { stdout, stderr, .. } = run(&arguments);
        let said = stdout + &stderr;
        assert!(said.contains("odd\\u") && said.is_ascii(), "{arguments}: {said}");
    }
}
