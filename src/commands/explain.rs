//! `nodeward explain`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::anyhow;
use futures::future::OptionFuture;
use nodeward_core::{
    manifest::{Manifests, Wanted},
    report::{
        Facts,
        explain::{NotExplained, explain},
        history::{History, Question, history, meant_by},
    },
};

use super::reporting::{ReportArgs, files};
use crate::{commands::cluster_args::ClusterArgs, render::Either};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A claim, a node or an instance id, even if it is gone [default: the whole fleet]
    name: Option<String>,
    /// Classes and pools as they were, to name the changed fields without the controller's history
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    // Read one by one, since each may hold another past version of the same object.
    let mut past = Manifests::default();
    for path in args.from.chunks(1) {
        let from = files::read(path, Wanted::ClassOrPool, files::pools_are_optional())?;
        past.classes.extend(from.classes);
        past.pools.extend(from.pools);
    }
    args.report.run(cluster, async |facts, settings| {
        match explain(facts, settings, args.name.as_deref(), &past).await {
            Ok(explanation) => Ok((explanation.conclusion(), Either::One(explanation))),
            Err(missing @ NotExplained::NotFound { .. }) => {
                let story = from_history(args, facts, missing).await?;
                Ok((story.conclusion(), Either::Other(story)))
            }
            Err(error) => Err(error.into()),
        }
    })
}

async fn from_history(args: &Args, facts: &Facts, mut missing: NotExplained) -> anyhow::Result<History> {
    let question = Question { name: args.name.clone(), ..Question::default() };
    match OptionFuture::from(facts.history.clone()).await {
        Some(Ok(records)) => {
            let story = history(&records, &question, facts.cluster.taken);
            if !story.nodes.is_empty() {
                return Ok(story);
            }
            if let NotExplained::NotFound { name, meant } = &mut missing {
                *meant = meant_by(name, &records, meant.as_deref());
            }
            Err(missing.into())
        }
        Some(Err(error)) => Err(anyhow!("{missing} (it may be gone: {} {})", error.action, error.kind)),
        None => Err(missing.into()),
    }
}
