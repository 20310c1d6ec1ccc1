//! Finds and reads the manifests that `-f` and `-k` name.

mod folder;
pub mod kustomize;

use std::{
    collections::BTreeSet,
    fs::File,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, anyhow, bail, ensure};
use nodeward_core::{
    manifest::{MAX_BYTES, Manifests, Problems, ReadOptions, Source, Validation, Wanted},
    model::Role,
    text::printable,
};

use self::folder::PassedOver;
use super::tell;

const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Terraform leaves out of a plan what is known only after the apply. Then jq fails before it has printed any manifest, so
/// that the others are not taken for the whole.
const FROM_TERRAFORM: &str = concat!(
    "terraform plan -out=tfplan && terraform show -json tfplan | jq -r '",
    r#"[.resource_changes[] | select(.type | endswith("_manifest")) | "#,
    "if any(.change.after_unknown | .yaml_body?, .manifest? | ..; . == true) ",
    r#"then error(.address + " is known only after apply") "#,
    r#"else .change.after | .yaml_body // .manifest // empty end][] | "---", ."#,
    "' | nodeward plan -f -"
);

#[derive(Debug, clap::Args)]
pub struct ValidationArg {
    /// What to do about an unknown field, and about a ${VARIABLE} outside a class's role and selectors
    #[arg(long, value_enum, value_name = "HOW", default_value = "strict")]
    validate: Validate,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Validate {
    /// Refuse the input
    #[value(alias = "true")]
    Strict,
    /// Leave the field out, as the API server does for Helm, and take the variable as it is written. Say so in a note
    Warn,
    /// The same with no note
    #[value(alias = "false")]
    Ignore,
}

impl ValidationArg {
    pub fn options(&self) -> ReadOptions {
        let validation = match self.validate {
            Validate::Strict => Validation::Strict,
            Validate::Warn => Validation::Warn,
            Validate::Ignore => Validation::Ignore,
        };
        ReadOptions { validation, optional: None }
    }
}

/// For a command that can do without the pools.
pub fn pools_are_optional() -> ReadOptions {
    ReadOptions { optional: Some(Role::Pool), ..ReadOptions::default() }
}

/// As [`input`], for a command whose report has no place for notes: they go to stderr.
pub fn read(paths: &[PathBuf], wanted: Wanted, options: ReadOptions) -> anyhow::Result<Manifests> {
    let input = input(paths, Some(wanted), options)?;
    tell_notes(&input);
    Ok(input)
}

fn tell_notes(input: &Manifests) {
    input.unread.iter().chain(&input.notes).for_each(|note| tell("note", note));
}

/// Each path is a file, a folder, or `-` for standard input. A folder with a kustomization is rendered.
/// With nothing `wanted`, input that holds no class and no pool is not refused.
pub fn input(paths: &[PathBuf], wanted: Option<Wanted>, options: ReadOptions) -> anyhow::Result<Manifests> {
    let (mut sources, mut passed_over, mut seen, mut total) = (Vec::new(), PassedOver::default(), BTreeSet::new(), 0);
    for path in paths {
        let is_plain_folder = path.is_dir() && !kustomize::is_in(path);
        for part in if is_plain_folder { folder::manifests_in(path, &mut passed_over)? } else { vec![path.clone()] } {
            // A file named twice, as by itself and through its folder, is not a class given twice.
            if seen.insert(part.canonicalize().unwrap_or_else(|_| part.clone())) {
                let source = source_at(&part)?;
                total += source.bytes.len();
                ensure!(
                    total <= MAX_TOTAL_BYTES,
                    "the input is larger than the limit of {} MiB",
                    MAX_TOTAL_BYTES >> 20
                );
                sources.push(source);
            }
        }
    }
    let mut input = Manifests::read(&sources, options).map_err(|problems| refusal(&problems))?;
    input.notes.append(&mut passed_over.notes);
    // One that is also named by itself has been read.
    let unread = passed_over.unread.iter().filter(|path| path.canonicalize().is_ok_and(|path| !seen.contains(&path)));
    input.unread.extend(unread.map(|path| why_unread(path)));
    if let Some(Err(problems)) = wanted.map(|wanted| input.require(wanted, &sources)) {
        tell_notes(&input);
        return Err(refusal(&problems));
    }
    Ok(input)
}

fn is_terraform(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["tf", "tofu"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn why_unread(path: &Path) -> String {
    let name = printable(&path.display().to_string());
    if is_terraform(path) {
        format!(
            "{name} is Terraform, which nodeward does not evaluate; give it the planned manifests: {FROM_TERRAFORM}"
        )
    } else {
        format!(
            "{name} holds a class, pool or NodeRollout, and is no .yaml, .yml or .json file; render it, or name it with -f"
        )
    }
}

/// An error is one line, so all problems but the last are printed here.
pub fn refusal(problems: &Problems) -> anyhow::Error {
    let text = problems.to_string();
    let mut lines = text.lines();
    let last = lines.next_back().unwrap_or_default();
    lines.for_each(|line| tell("error", line));
    anyhow!("{last}")
}

fn source_at(path: &Path) -> anyhow::Result<Source> {
    let name = path.display().to_string();
    if name == "-" {
        let bytes = read_to_limit(io::stdin()).context("cannot read standard input")?;
        ensure!(!bytes.trim_ascii().is_empty(), "<stdin>:1: there is no input; did the command before the pipe fail?");
        Ok(Source { name: "<stdin>".to_owned(), bytes })
    } else if path.is_dir() {
        let bytes = kustomize::render(path).with_context(|| format!("cannot render {name}"))?;
        Ok(Source { name: format!("{name} (rendered)"), bytes })
    } else if kustomize::is_kustomization(path) {
        // As from `-f overlay/*`, which would leave its patches unapplied.
        bail!("{name} is a kustomization; name its folder instead, to have it rendered")
    } else if is_terraform(path) {
        bail!(why_unread(path))
    } else {
        let bytes = File::open(path).and_then(read_to_limit).map_err(|error| folder::unreadable(path, error))?;
        Ok(Source { name, bytes })
    }
}

/// One byte past the limit is enough to have it refused.
fn read_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
