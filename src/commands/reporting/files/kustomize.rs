//! Renders a Kustomize folder with the user's own program, so that the result is what they would apply.

use std::{
    io,
    io::Seek as _,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context as _, bail, ensure};
use nodeward_core::manifest::MAX_BYTES;

use super::read_to_limit;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const RENDERERS: [(&str, &str); 2] = [("kustomize", "build"), ("kubectl", "kustomize")];
const MAX_COMPLAINT_LENGTH: usize = 1000;
/// Kustomize's words when its load restriction refuses a file.
const OUTSIDE_THE_FOLDER: &str = "is not in or below";

pub fn is_kustomization(file: &Path) -> bool {
    FILE_NAMES.iter().any(|name| file.ends_with(name))
}

pub fn is_in(folder: &Path) -> bool {
    FILE_NAMES.iter().any(|name| folder.join(name).symlink_metadata().is_ok())
}

/// The value parser of `-k`.
pub fn folder(argument: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(argument)).filter(|path| is_in(path)).ok_or("it is not a folder with a kustomization.yaml")
}

pub fn render(given: &Path) -> anyhow::Result<Vec<u8>> {
    // An absolute path cannot be taken for a flag or a URL.
    let folder = given.canonicalize()?;
    // A second pipe could fill up while the first is being read.
    let mut stderr = tempfile::tempfile()?;
    for (program, verb) in RENDERERS {
        let mut command = Command::new(program);
        command.arg(verb).arg(&folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let mut child = match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            started => started.with_context(|| format!("cannot start {program}"))?,
        };
        // The pipe closes here, which ends a program that has more to say than the limit.
        let rendered = child.stdout.take().map(read_to_limit).transpose()?.unwrap_or_default();
        let status = child.wait()?;
        ensure!(rendered.len() <= MAX_BYTES, "the result is larger than the limit of {} MiB", MAX_BYTES >> 20);
        stderr.rewind()?;
        let complaint = complaint(&read_to_limit(&stderr)?);
        ensure!(
            status.success() || !complaint.contains(OUTSIDE_THE_FOLDER),
            "it names a file outside its folder, which Flux allows and `{program} {verb}` does not; if you trust it, run `{program} {verb} --load-restrictor LoadRestrictionsNone '{}'` and pipe that to `-f -`",
            given.display().to_string().replace('\'', r"'\''")
        );
        ensure!(status.success(), "`{program} {verb}` failed: {complaint}");
        return Ok(rendered);
    }
    bail!("neither kustomize nor kubectl is on the PATH; install one, or render it elsewhere and pass the result")
}

/// Kustomize quotes whole objects and patches in some errors.
fn complaint(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    if text.to_lowercase().contains("userdata") {
        return "its message quotes userData, so run it yourself to see why".to_owned();
    }
    let error = text.lines().find(|line| !line.starts_with("# Warning")).unwrap_or("it gave no reason");
    error.trim_start_matches("error: ").trim_start_matches("Error: ").chars().take(MAX_COMPLAINT_LENGTH).collect()
}
