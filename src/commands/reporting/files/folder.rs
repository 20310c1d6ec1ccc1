//! The manifests in a folder, at any depth.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail, ensure};
use nodeward_core::manifest::{MAX_BYTES, holds_our_object};

use super::{kustomize, read_to_limit, why_unread};

const MAX_ENTRIES: usize = 200_000;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// Prose, backups and samples show manifests that nothing applies. These are the endings of their names.
const PROSE: [&str; 8] = [".md", ".mdx", ".markdown", ".rst", ".adoc", ".asciidoc", ".txt", ".html"];
const SET_ASIDE: [&str; 9] = [".bak", ".backup", ".old", ".orig", ".rej", "~", ".disabled", ".example", ".sample"];
/// Prose that often has no extension.
const PROSE_NAMES: [&str; 5] = ["readme", "changelog", "contributing", "notes", "todo"];

#[derive(Default)]
pub struct PassedOver {
    pub notes: Vec<String>,
    /// The files that are no manifests, and yet hold an object that we plan.
    pub unread: Vec<PathBuf>,
}

/// Links are followed, and each folder is searched once however many of them lead to it.
pub fn manifests_in(root: &Path, passed_over: &mut PassedOver) -> anyhow::Result<Vec<PathBuf>> {
    let (mut files, mut searched, mut entries) = (Vec::new(), BTreeSet::new(), 0);
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let extension = path.extension();
        let is_manifest =
            extension.is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
        match fs::metadata(&path) {
            Ok(found) if found.is_dir() => {
                if searched.insert(path.canonicalize().map_err(|error| unreadable(&path, error))?) {
                    refuse_kustomization(&path, root)?;
                    let inside = visible_entries(&path).map_err(|error| unreadable(&path, error))?;
                    entries += inside.len();
                    ensure!(
                        entries <= MAX_ENTRIES,
                        "{} has more than the limit of {MAX_ENTRIES} entries",
                        root.display()
                    );
                    pending.extend(inside.into_iter().rev());
                }
            }
            Ok(found) if found.is_file() && is_manifest => files.push(path),
            Ok(found) if found.is_file() => match holds_object(&path) {
                Ok(holds_one) => passed_over.unread.extend(holds_one.then_some(path)),
                Err(error) => passed_over.notes.push(format!("{:#}; it is passed over", unreadable(&path, error))),
            },
            Ok(_) => {}
            // With no extension, it may have been a folder of manifests.
            Err(error) if is_manifest || extension.is_none() => return Err(unreadable(&path, error)),
            Err(error) => passed_over.notes.push(format!("{:#}; it is passed over", unreadable(&path, error))),
        }
    }
    if files.is_empty() {
        let unread = passed_over.unread.last().map(|path| format!("; {}", why_unread(path))).unwrap_or_default();
        bail!("the folder {} has no .yaml, .yml or .json file{unread}", root.display());
    }
    Ok(files)
}

fn holds_object(file: &Path) -> io::Result<bool> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_never_applied =
        PROSE_NAMES.contains(&name.as_str()) || PROSE.iter().chain(&SET_ASIDE).any(|ending| name.ends_with(ending));
    if is_never_applied {
        return Ok(false);
    }
    let bytes = read_to_limit(fs::File::open(file)?)?;
    let holds_one = holds_our_object(&bytes);
    if !holds_one && bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB", MAX_BYTES >> 20)));
    }
    Ok(holds_one)
}

/// "No such file" is no help for a name that `ls` shows.
pub fn unreadable(path: &Path, error: io::Error) -> anyhow::Error {
    match fs::read_link(path) {
        Ok(target) if error.kind() == io::ErrorKind::NotFound => {
            anyhow!("{} is a link to {}, which does not exist", path.display(), target.display())
        }
        _ => anyhow!(error).context(format!("cannot read {}", path.display())),
    }
}

/// Only its user knows which of a tree's kustomizations are applied, and which are parts of others.
fn refuse_kustomization(folder: &Path, root: &Path) -> anyhow::Result<()> {
    if kustomize::is_in(folder) {
        bail!(
            "{} holds a kustomization, in {}; name the folder that the cluster is given, to have it rendered",
            root.display(),
            folder.display()
        );
    }
    Ok(())
}

fn visible_entries(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible.map(fs::DirEntry::path).collect())
}
