//! `nodeward rollout approve`, `pause`, `abort` and `resume`.

use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use jiff::Timestamp;
use nodeward_core::{
    api::NodeRollout,
    ports::{ClusterExt as _, ErrorKind},
    report::{
        rollout,
        rollout::{Orphan, Receipt, Request, find},
    },
};

use super::{reading, reading::OutputArgs};
use crate::{
    commands::{cluster_args::ClusterArgs, reporting::print},
    k8s::Kubernetes,
    render::render,
};

/// The controller may save the ledger between our read and our write.
const LEDGER_TRIES: usize = 5;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A NodeRollout
    name: String,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    common: Args,
    /// Approve only if this is still the target that `status` showed
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct AbortArgs {
    #[command(flatten)]
    common: Args,
    /// What is wrong with the change, for the status and the history
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
}

fn reason(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("must say what is wrong")
}

pub fn approve(args: &ApproveArgs, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    args.common.run(cluster, async |api, rollouts| {
        let rollout = find(&args.common.name, rollouts)?;
        send(api, Request::approve(rollout, args.target.as_deref())?).await
    })
}

pub fn pause(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    args.run(cluster, async |api, rollouts| {
        let rollout = find(&args.name, rollouts)?;
        send(api, Request::pause(rollout, Timestamp::now())).await
    })
}

pub fn abort(args: &AbortArgs, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    args.common.run(cluster, async |api, rollouts| {
        send(api, Request::abort(find(&args.common.name, rollouts)?, &args.reason)?).await
    })
}

pub fn resume(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let name = &args.name;
    args.run(cluster, async |api, rollouts| {
        let refusal: anyhow::Error = match find(name, rollouts).map(Request::resume) {
            Ok(Ok(request)) => {
                let mut receipt = send(api, request).await?;
                match free_orphans(name, api, rollouts).await {
                    Ok(freed) => receipt.add_freed(freed),
                    Err(error) => {
                        receipt.warnings.push(format!("any pool that it no longer names stays held: {error}"));
                    }
                }
                return Ok(receipt);
            }
            Ok(Err(nothing)) => nothing.into(),
            Err(missing) => missing.into(),
        };
        let freed = free_orphans(name, api, rollouts).await;
        let freed = freed.with_context(|| format!("{refusal}. Any pool that it left behind stays held"))?;
        if freed.is_empty() { Err(refusal) } else { Ok(Receipt::of_freeing(name, freed)) }
    })
}

impl Args {
    fn run(
        &self,
        cluster: &ClusterArgs,
        act: impl AsyncFnOnce(&Kubernetes, &[NodeRollout]) -> anyhow::Result<Receipt>,
    ) -> anyhow::Result<ExitCode> {
        let receipt = reading::connected(cluster, async |api| act(api, &reading::rollouts(api).await?).await)?;
        print(&render(&receipt, self.output.format, true)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn send(api: &Kubernetes, Request { annotations, receipt, .. }: Request) -> anyhow::Result<Receipt> {
    let written = api.rollout_objects.annotate(&receipt.name, &annotations).await;
    written.with_context(|| format!("cannot write to the NodeRollout {}", receipt.name))?;
    Ok(receipt)
}

async fn free_orphans(name: &str, api: &Kubernetes, rollouts: &[NodeRollout]) -> anyhow::Result<Vec<Orphan>> {
    let mut tries = 1;
    loop {
        let (mut ledger, stored) = reading::ledger(api).await?;
        let freed = rollout::free(name, &mut ledger, rollouts);
        if freed.is_empty() {
            ensure!(
                Orphan::all_in(&ledger, rollouts).iter().all(|orphan| orphan.rollout != name),
                "the controller has yet to see it go; try again, or use `rollout release-all` if no controller runs"
            );
            return Ok(freed);
        }
        match api.save_ledger(&ledger.replacing(&stored)).await {
            Err(error) if error.kind == ErrorKind::Conflict && tries < LEDGER_TRIES => tries += 1,
            saved => return Ok(saved.map(|()| freed)?),
        }
    }
}
