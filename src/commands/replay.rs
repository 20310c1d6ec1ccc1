//! `nodeward replay`: plays a scenario file through the real actors.

use std::{io, io::Write as _, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow, bail};
use nodeward_sim::Scenario;

use super::reporting::tell;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A scenario, written by hand or by `run --record`
    file: PathBuf,
}

pub fn execute(Args { file }: &Args) -> anyhow::Result<ExitCode> {
    let name = file.display();
    let bytes = super::stored::read(file).with_context(|| format!("cannot read {name}"))?;
    let scenario = Scenario::read(&bytes).map_err(|error| match error.line {
        Some(line) => anyhow!("{name}:{line}: {}", error.problem),
        None => anyhow!("{name}: {}", error.problem),
    })?;
    for doubt in nodeward_sim::durations::doubts(&bytes) {
        tell("warning", &format!("{name}: {}: {}", doubt.key, doubt.readings));
    }
    let played = nodeward_sim::play(&scenario)?;

    let mut out = io::BufWriter::new(io::stdout().lock());
    let printed = played.transcript.iter().try_for_each(|line| writeln!(out, "{line}")).and_then(|()| out.flush());
    // A reader such as `head` may leave early. The verdict below still stands.
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;

    if let Some(first) = played.failures().next() {
        bail!("{name}: {} of its checks failed, the first at {}: {}", played.failures().count(), first.at, first.text);
    }
    Ok(ExitCode::SUCCESS)
}
