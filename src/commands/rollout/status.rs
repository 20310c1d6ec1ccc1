//! `nodeward rollout status`.

use std::{io, io::Write as _, process::ExitCode};

use anyhow::{Context as _, anyhow};
use jiff::Timestamp;
use nodeward_core::{
    ports::ClusterExt as _,
    report::rollout::{Controller, Overview},
};
use tokio::time::sleep;

use super::{
    reading,
    reading::{OutputArgs, POLL},
};
use crate::{
    commands::{
        cluster_args::ClusterArgs,
        reporting::{print, tell},
    },
    k8s::{Kubernetes, LEASE_NAME},
    render::{Format, render},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A NodeRollout [default: all]
    name: Option<String>,
    /// Print again at each change, until interrupted
    #[arg(short, long)]
    watch: bool,
    /// Show every row
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    reading::connected(cluster, async |api| {
        let overview = read(args, api).await?;
        let text = render(&overview, args.output.format, args.all)?;
        print(&text)?;
        if args.watch { watch(args, api, text).await } else { Ok(ExitCode::from(overview.conclusion() as u8)) }
    })
}

async fn read(args: &Args, api: &Kubernetes) -> anyhow::Result<Overview> {
    let rollouts = reading::rollouts(api).await?;
    let ledger = reading::ledger(api).await.map(|(ledger, _)| ledger).map_err(|error| error.to_string());
    let controller = Controller::from_leases(api.leases(LEASE_NAME).await, Timestamp::now());
    Overview::of(args.name.as_deref(), &rollouts, &ledger, controller).map_err(|missing| match &ledger {
        Ok(_) => missing.into(),
        Err(why) => anyhow!("{missing} (it may have left pools held: {why})"),
    })
}

/// Ends when nobody reads any more.
async fn watch(args: &Args, api: &Kubernetes, mut shown: String) -> anyhow::Result<ExitCode> {
    let gap = if args.output.format == Format::Json { "" } else { "\n" };
    loop {
        sleep(POLL).await;
        let text = match read(args, api).await {
            Ok(overview) => render(&overview, args.output.format, args.all)?,
            Err(error) if reading::may_pass(&error) => {
                let failure = error.to_string();
                if failure != shown {
                    tell("warning", &failure);
                }
                shown = failure;
                continue;
            }
            Err(error) => return Err(error),
        };
        if text != shown {
            match write!(io::stdout(), "{gap}{text}") {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
                written => written.context("cannot write the status")?,
            }
            shown = text;
        }
    }
}
