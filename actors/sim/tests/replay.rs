//! Plays each scenario in `tests/replay` through the real actors. Its expectations must hold, and its
//! transcript must be the one checked in beside it. `UPDATE_TRANSCRIPTS=1` rewrites those.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers may panic as the test may")]

use std::{collections::BTreeSet, fmt::Write, fs, path::PathBuf, process::ExitCode};

use libtest_mimic::{Arguments, Trial};
use nodeward_sim::Scenario;

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../tests/replay")
}

fn replay(name: &str) {
    let path = folder().join(name);
    let scenario = Scenario::read(&fs::read(path.with_extension("yaml")).unwrap()).unwrap();
    assert!(scenario.steps.iter().any(|step| step.expect.is_some()), "{name} expects nothing");

    let played = nodeward_sim::play(&scenario).unwrap();
    let mut transcript = String::new();
    for line in &played.transcript {
        writeln!(transcript, "{line}").unwrap();
    }
    if std::env::var_os("UPDATE_TRANSCRIPTS").is_some() {
        fs::write(path.with_extension("txt"), &transcript).unwrap();
    }
    let failures: Vec<String> = played.failures().chain(played.warnings()).map(ToString::to_string).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let checked_in = fs::read_to_string(path.with_extension("txt")).unwrap();
    let difference = transcript.lines().zip(checked_in.lines()).find(|(now, before)| now != before);
    assert!(transcript == checked_in, "the transcript has changed, first at {difference:#?}");
}

/// One test for each scenario, under the name of its file. A transcript with no scenario fails too.
fn main() -> ExitCode {
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let names: BTreeSet<String> = paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    assert!(!names.is_empty(), "{} has no scenarios", folder().display());
    let trial = |name: String| {
        Trial::test(name.clone(), move || {
            replay(&name);
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), names.into_iter().map(trial).collect()).exit_code()
}
