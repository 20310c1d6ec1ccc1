//! `nodeward hash`.

use std::{fmt::Write as _, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, anyhow, bail, ensure};
use nodeward_core::{
    hash::{hash, pool_hash},
    manifest::{ClassManifest, PoolManifest, ReadOptions, Wanted},
    model::{Api, HashVersion, listed},
    nodeclass::stamp,
    text::printable,
};

use super::reporting::{files, print, tell};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Manifests: files, folders, or - for standard input
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1.., required = true)]
    files: Vec<PathBuf>,
    /// Which objects to hash
    #[arg(long, value_name = "KIND", default_value = "ec2nodeclass", ignore_case = true)]
    kind: Hashed,
    /// v1 to v6 [default: the class's own annotation, else v5, or v2 for v1beta1]
    #[arg(long, value_name = "VERSION")]
    hash_version: Option<HashVersion>,
    /// The cluster's CA bundle in base64, which v5 and v6 cover
    #[arg(long, value_name = "TEXT", env = "CLUSTER_CA_BUNDLE", hide_env_values = true)]
    ca_bundle: Option<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "lower")]
enum Hashed {
    /// Or an AWSNodeTemplate
    Ec2NodeClass,
    NodePool,
}

pub fn execute(args: &Args) -> anyhow::Result<ExitCode> {
    match args.kind {
        Hashed::Ec2NodeClass => hash_classes(args)?,
        Hashed::NodePool => hash_pools(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn hash_pools(args: &Args) -> anyhow::Result<()> {
    ensure!(args.hash_version.is_none_or(|asked| asked == HashVersion::V3), "a NodePool's only hash version is v3");
    let pools = files::read(&args.files, Wanted::ClassOrPool, ReadOptions::default())?.pools;
    ensure!(!pools.is_empty(), "there is no NodePool in the input");
    let mut lines = String::new();
    for PoolManifest { at, pool, .. } in pools {
        let (key, api) = (&pool.meta.key, pool.meta.resource().api_version());
        ensure!(pool.meta.api == Api::V1, "{at}: {key} is not evaluated: nodeward does not hash the pools of {api}");
        writeln!(lines, "{}\t{}", printable(&key.name), pool_hash(&pool.spec).with_context(|| at.to_string())?)?;
    }
    print(&lines)
}

fn hash_classes(args: &Args) -> anyhow::Result<()> {
    let (mut lines, mut lacks_bundle) = (String::new(), false);
    for manifest in files::read(&args.files, Wanted::Class, files::pools_are_optional())?.classes {
        let version = version_for(&manifest, args.hash_version).with_context(|| manifest.at.to_string())?;
        manifest.check(version).map_err(|problems| files::refusal(&problems))?;
        let hash = hash(&manifest.class.spec, version, args.ca_bundle.as_deref().unwrap_or_default());
        writeln!(
            lines,
            "{}\t{}",
            printable(manifest.class.meta.name()),
            hash.with_context(|| manifest.at.to_string())?
        )?;
        lacks_bundle |= version.uses_ca_bundle() && args.ca_bundle.is_none();
    }
    print(&lines)?;
    if lacks_bundle {
        tell("note", "hashed with no CA bundle; to match a cluster's annotation, pass its bundle with --ca-bundle");
    }
    Ok(())
}

fn version_for(manifest: &ClassManifest, asked: Option<HashVersion>) -> anyhow::Result<HashVersion> {
    let class = &manifest.class;
    match (class.features.hash_versions, asked) {
        // A template has no versions to choose from.
        ([only], _) => Ok(*only),
        (versions, Some(asked)) if versions.contains(&asked) => Ok(asked),
        (versions, Some(asked)) => {
            let api = class.meta.resource().api_version();
            bail!("{} is of {api}, whose hash versions are {}, not {asked}", class.meta.key, listed(versions))
        }
        (_, None) => stamp::version_of(class).map_err(|why| anyhow!(why)),
    }
}
