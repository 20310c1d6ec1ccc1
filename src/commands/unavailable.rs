//! Takes the place of each command that needs a Cargo feature which this build lacks.

use std::{ffi::OsString, process::ExitCode};

use super::cluster_args::ClusterArgs;

#[derive(Debug, clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    anything: Vec<OsString>,
}

pub fn execute(_: &Args, _: &ClusterArgs) -> anyhow::Result<ExitCode> {
    Err(crate::features::missing())
}
