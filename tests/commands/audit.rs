//! `--fail-on` and `--ignore`. The shipped snapshot has two warnings.

use crate::{Ran, run};

fn audit(arguments: &str) -> Ran {
    run(&format!("audit --snapshot config/snapshot.json {arguments}"))
}

#[test]
fn the_exit_code_follows_the_flags() {
    for (arguments, code, words) in [
        ("", 2, "2 findings\n"),
        ("--fail-on warning", 2, "2 findings, 2 at warning or above\n"),
        ("--fail-on critical", 0, "2 findings, 0 at critical or above\n"),
        ("--ignore orphaned-profile", 2, "1 finding (1 ignored)\n"),
        ("--ignore orphaned-profile --ignore foreign-security-group", 0, "Ignored\n  foreign-security-group:sg-"),
        ("--ignore orphaned-profiles", 1, "did you mean orphaned-profile?"),
        ("--ignore orphaned-profile:", 1, "name a resource"),
        ("--fail-on error", 1, "critical, warning, info"),
    ] {
        let ran = audit(arguments);
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code == code && said.contains(words), "{arguments}: {} {said}", ran.code);
    }
}
