//! `nodeward audit`.

use std::process::ExitCode;

use nodeward_core::report::audit::{FailPolicy, Ignore, Severity, audit};

use super::reporting::ReportArgs;
use crate::commands::cluster_args::ClusterArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Exit 2 only for findings that are at least this severe [default: info]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Threshold>,
    /// Set aside a check's findings, or only those about one resource; may be repeated
    #[arg(long, value_name = "ID[:RESOURCE]")]
    ignore: Vec<Ignore>,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Threshold {
    Critical,
    Warning,
    Info,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let fail_on = args.fail_on.map(|threshold| match threshold {
        Threshold::Critical => Severity::Critical,
        Threshold::Warning => Severity::Warning,
        Threshold::Info => Severity::Info,
    });
    let policy = FailPolicy { fail_on, ignore: args.ignore.clone() };
    args.report.run(cluster, async |facts, settings| {
        let audit = audit(facts, settings, &policy).await;
        Ok((audit.conclusion(), audit))
    })
}
