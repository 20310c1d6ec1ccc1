//! `nodeward snapshot`.

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::Context as _;
use nodeward_core::{
    codec,
    manifest::Wanted,
    model::KubernetesVersion,
    report::{Conclusion, counted, snapshot::Snapshot},
    text::printable_json,
};
use serde_json::value::to_raw_value;

use super::{
    reporting::{SettingsArgs, files, live, print, tell, with_progress},
    stored,
};
use crate::commands::cluster_args::ClusterArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also save what the selectors in these manifests match, to plan them offline
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1..)]
    files: Vec<PathBuf>,
    /// The same for a Kustomize folder
    #[arg(short, long, value_name = "DIR", value_parser = files::kustomize::folder)]
    kustomize: Vec<PathBuf>,
    /// Also save the images for this Kubernetes version, to plan an upgrade offline
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<KubernetesVersion>,
    /// Also save the history of the nodes that went
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    validation: files::ValidationArg,
    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn execute(args: &Args, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let settings = args.settings.load()?;
    let manifests =
        files::read(&[&args.files[..], &args.kustomize].concat(), Wanted::ClassOrPool, args.validation.options())?;
    let (snapshot, claims) = with_progress(async |progress| {
        let mut objects = Vec::new();
        let keep = |resource, json: &str| objects.push(to_raw_value(&codec::slim(resource, json)));
        let mut facts = live::gather(cluster, &settings, progress, keep).await?;
        facts.history.take_if(|_| !args.history);
        let objects = objects.into_iter().collect::<Result<_, _>>()?;
        let snapshot = Snapshot::take(&facts, objects, &settings, &manifests, args.kubernetes_version).await;
        Ok((snapshot.map_err(|problems| files::refusal(&problems))?, facts.view.claims.len()))
    })?;

    let json = printable_json(&serde_json::to_string_pretty(&snapshot)?) + "\n";
    if args.output.as_os_str() == "-" {
        print(&json)?;
    } else {
        let name = args.output.display();
        stored::write(&args.output, json.as_bytes()).with_context(|| format!("cannot write {name}"))?;
        tell("saved", &format!("{name}, with {}", counted(claims, "claim")));
    }
    let failures: BTreeSet<String> = snapshot.failures().map(ToString::to_string).collect();
    for failure in &failures {
        tell("incomplete", failure);
    }
    for failure in snapshot.optional_failures() {
        tell("warning", &format!("not saved: {failure}"));
    }
    Ok(ExitCode::from(if failures.is_empty() { Conclusion::Clean } else { Conclusion::Incomplete } as u8))
}
