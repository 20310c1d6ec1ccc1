//! The snapshot gives the same reports, and the recording the same writes.

use super::{FOLDER, stored, text};
use crate::{assert_kept, nodeward};

#[test]
fn the_snapshot_gives_the_same_reports_and_exit_codes() {
    for (command, report, code) in [
        ("explain", "explain", 2),
        ("explain adopted-00013", "explain-adopted", 0),
        ("audit", "audit", 2),
        ("history", "history", 3),
        ("plan -f edit.yaml", "plan", 2),
    ] {
        let output = nodeward(FOLDER, &format!("{command} -o json --snapshot snapshot.json"));
        assert_eq!(output.status.code(), Some(code), "{command}");
        let answer = serde_json::from_slice(&output.stdout).unwrap();
        assert_kept(&stored(&format!("reports/{report}.json")), &answer, command);
    }
}

#[test]
fn the_recording_replays_to_the_same_writes() {
    let output = nodeward(FOLDER, "replay recording.yaml");
    assert!(output.status.success(), "{output:?}");
    let transcript = String::from_utf8(output.stdout).unwrap();
    let writes: Vec<&str> = transcript.lines().filter(|line| line.split_whitespace().nth(1) == Some("write")).collect();
    assert_eq!(writes, text("replayed-writes.txt").lines().collect::<Vec<_>>());
}
