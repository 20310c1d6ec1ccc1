//! `nodeward history`.

use std::{path::PathBuf, process::ExitCode, rc::Rc};

use anyhow::{Context as _, bail};
use jiff::Timestamp;
use nodeward_core::{
    period::Period,
    report::history::{Question, history, meant_by},
};

use super::reporting::{print, read_snapshot, with_progress};
use crate::{
    commands::cluster_args::ClusterArgs,
    k8s::{Connection, history},
    render::{Format, render},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A claim, a node or an instance id [default: every node that went]
    name: Option<String>,
    /// How far back to look [default: 24h, or with a name all that is kept]
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| <Period>::try_from(text.to_owned()))]
    since: Option<Period>,
    /// Only the nodes and rollouts of this pool
    #[arg(long, value_name = "POOL")]
    pool: Option<String>,
    /// Where nodeward runs [default: look in every namespace]
    #[arg(short, long, value_name = "NAME", conflicts_with = "snapshot")]
    namespace: Option<String>,
    /// How to write the report
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Show every row, and list the nodes
    #[arg(long)]
    all: bool,
    /// Answer from a file that `snapshot --history` wrote
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let question = Question { since: args.since.map(Period::get), pool: args.pool.clone(), name: args.name.clone() };
    let (records, now) = with_progress(async |_| {
        let Some(path) = &args.snapshot else {
            let connection = Connection::open(&cluster.target()).await?;
            let records = history::read(&connection, args.namespace.as_deref()).await;
            return Ok((Rc::new(records.context("cannot read the history")?), Timestamp::now()));
        };
        let facts = read_snapshot(path, cluster)?;
        let missing = || format!("{} holds no history: take it with `snapshot --history`", path.display());
        let records = facts.history.clone().with_context(missing)?.await;
        Ok((records.context("the snapshot could not save the history")?, facts.cluster.taken))
    })?;
    let report = history(&records, &question, now);
    if let Some(name) = args.name.as_ref().filter(|_| report.nodes.is_empty()) {
        let doubt = if report.gaps.is_empty() { "" } else { "; `nodeward history` shows the gaps" };
        let hint = meant_by(name, &records, None).map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
        bail!("no claim, node or instance called {name} is on record as gone{doubt}{hint}");
    }
    print(&render(&report, args.output, args.all)?)?;
    Ok(ExitCode::from(report.conclusion() as u8))
}
