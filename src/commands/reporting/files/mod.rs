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
    manifest::{MAX_BYTES, Manifests, Problems, Source, Wanted},
    model::Role,
};

use super::tell;

const MAX_TOTAL_BYTES: usize = 256 << 20;

/// As [`input`], for a command whose report has no place for notes: they go to stderr.
/// An invalid object of the `optional` role gets one, and stops nothing.
pub fn read(paths: &[PathBuf], wanted: Wanted, optional: Option<Role>) -> anyhow::Result<Manifests> {
    let input = gather(paths, Some(wanted), optional)?;
    input.notes.iter().for_each(|note| tell("note", note));
    Ok(input)
}

/// Each path is a file, a folder, or `-` for standard input. A folder with a kustomization is rendered.
/// With nothing `wanted`, input that holds no class and no pool is not refused.
pub fn input(paths: &[PathBuf], wanted: Option<Wanted>) -> anyhow::Result<Manifests> {
    gather(paths, wanted, None)
}

fn gather(paths: &[PathBuf], wanted: Option<Wanted>, optional: Option<Role>) -> anyhow::Result<Manifests> {
    let (mut sources, mut notes, mut seen, mut total) = (Vec::new(), Vec::new(), BTreeSet::new(), 0);
    for path in paths {
        let is_plain_folder = path.is_dir() && !kustomize::is_in(path);
        for part in if is_plain_folder { folder::manifests_in(path, &mut notes)? } else { vec![path.clone()] } {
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
    let mut input = Manifests::read(&sources, optional).map_err(|problems| refusal(&problems))?;
    input.notes.append(&mut notes);
    if let Some(Err(problems)) = wanted.map(|wanted| input.require(wanted, &sources)) {
        input.notes.iter().for_each(|note| tell("note", note));
        return Err(refusal(&problems));
    }
    Ok(input)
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
