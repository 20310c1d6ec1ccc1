//! `nodeward rollout wait`.

use std::{process::ExitCode, time::Duration};

use nodeward_core::{
    model::{Role, View},
    ports::ClusterExt as _,
    report::rollout::{Outcome, Waited, find},
};
use tokio::time::{Instant, sleep, timeout};

use super::{
    reading,
    reading::{OutputArgs, POLL},
};
use crate::{
    commands::{
        cluster_args::ClusterArgs,
        reporting::{print, tell},
    },
    k8s::Kubernetes,
    render::render,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A NodeRollout
    name: String,
    /// Give up after this long, such as 90m; 0s looks once [default: never]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let waited = reading::connected(cluster, async |api| {
        let began = Instant::now();
        let mut latest = read(&args.name, api, began).await?;
        let left = args.timeout.unwrap_or(Duration::MAX).saturating_sub(began.elapsed());
        timeout(left, follow(&args.name, api, began, &mut latest)).await.unwrap_or(Ok(()))?;
        Ok(latest)
    })?;
    print(&render(&waited, args.output.format, true)?)?;
    Ok(ExitCode::from(waited.conclusion() as u8))
}

/// A rollout takes hours, so a failed read does not end the wait.
async fn follow(name: &str, api: &Kubernetes, began: Instant, latest: &mut Waited) -> anyhow::Result<()> {
    let mut told = None;
    while latest.outcome == Outcome::Unfinished {
        if latest.reason != told {
            told.clone_from(&latest.reason);
            tell("waiting", told.as_deref().unwrap_or_default());
        }
        sleep(POLL).await;
        match read(name, api, began).await {
            Ok(waited) => *latest = waited,
            Err(error) if reading::may_pass(&error) => latest.reason = Some(error.to_string()),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

async fn read(name: &str, api: &Kubernetes, began: Instant) -> anyhow::Result<Waited> {
    let rollouts = reading::rollouts(api).await?;
    let rollout = find(name, &rollouts)?;
    let mut view = View::default();
    if Waited::needs_view(rollout) {
        let (pools, classes) = futures::try_join!(api.list(Role::Pool), api.list(Role::Class))?;
        view = pools.into_iter().chain(classes).collect();
    }
    Ok(Waited::of(rollout, &view, began.elapsed()))
}
