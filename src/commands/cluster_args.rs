//! The flags that every command which reads a cluster shares.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;

use crate::k8s::Target;

/// Which cluster to talk to.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

impl ClusterArgs {
    /// Fails if a flag is given, so that nobody takes the answer of `offline` for one about that cluster.
    pub fn refuse_for(&self, offline: &str) -> anyhow::Result<()> {
        ensure!(self.kubeconfig.is_none(), "--kubeconfig cannot be used with {offline}, which reads no cluster");
        ensure!(self.context.is_none(), "--context cannot be used with {offline}, which reads no cluster");
        Ok(())
    }

    pub fn target(&self) -> Target {
        Target { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}
