//! The snapshot gives the same reports, and the recording the same writes.

use crate::{FOLDER, nodeward, text};

#[test]
fn the_recording_replays_to_the_same_writes() {
    let output = nodeward(FOLDER, "replay recording.yaml");
    assert!(output.status.success(), "{output:?}");
    let transcript = String::from_utf8(output.stdout).unwrap();
    let writes: Vec<&str> = transcript.lines().filter(|line| line.split_whitespace().nth(1) == Some("write")).collect();
    assert_eq!(writes, text("replayed-writes.txt").lines().collect::<Vec<_>>());
}
