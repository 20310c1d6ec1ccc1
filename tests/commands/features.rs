//! A build without the default features says so when a command needs them.

use super::run;

#[test]
fn a_command_that_needs_a_cluster_says_how_to_get_a_build_with_one() {
    for arguments in [
        "run --mode observe --cluster-name demo",
        "run --help",
        "--context prod rollout status",
        "snapshot -o -",
        "explain",
        "plan -f config/edits/retag.yaml",
        "audit",
        "history",
    ] {
        let ran = run(arguments);
        let says_how = ran.stderr.contains("cannot talk to a cluster") && ran.stderr.contains("cargo install");
        assert!(ran.code == 1 && ran.stdout.is_empty() && says_how, "{arguments}: {}", ran.stderr);
    }
}
