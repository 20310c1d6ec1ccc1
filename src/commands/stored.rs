//! Reads and writes the files that nodeward itself stores: snapshots and scenarios.

use std::{
    fs,
    fs::{File, Permissions},
    io,
    io::{BufRead as _, BufReader, Read as _, Write as _},
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use nodeward_core::text;

/// The snapshot of a 100,000-node fleet is about a fifth of this.
const MAX_BYTES: u64 = 2 << 30;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    read_at_most(path, MAX_BYTES)
}

fn read_at_most(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    let too_large = || format!("it is larger than the limit of {} MiB", limit >> 20);
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(metadata.len() <= limit, too_large());
    // A pipe or a device has no size to ask for, but its start may show that the rest is not worth reading.
    let mut reader = BufReader::new(file.take(limit + 1));
    ensure!(metadata.is_file() || could_start_text(reader.fill_buf()?), "it is not text");
    let mut bytes = Vec::new();
    ensure!(reader.read_to_end(&mut bytes)? as u64 <= limit, too_large());
    Ok(bytes)
}

/// Its last character may be cut short.
fn could_start_text(head: &[u8]) -> bool {
    (0..4).any(|cut| text::decode(&head[..head.len().saturating_sub(cut)]).is_ok())
}

/// An older file stays whole until the new one is, and hands on its permissions. A link is written through.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let older = match File::options().append(true).open(path) {
        Ok(file) => Some((file.metadata()?, file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let (target, is_descriptor) = follow_links(path);
    let permissions = match older {
        // There is nothing here to replace, as with /dev/stdout or a pipe.
        Some((found, mut file)) if is_descriptor || !found.is_file() => return file.write_all(content),
        older => older.map(|(found, _)| found.permissions()),
    };
    // The umask applies to this, as to any new file.
    let mut file = tempfile::Builder::new()
        .permissions(permissions.clone().unwrap_or(Permissions::from_mode(0o666)))
        .tempfile_in(target.parent().unwrap_or(Path::new(".")))?;
    permissions.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    file.as_file_mut().write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(target).map(drop).map_err(|failed| failed.error)
}

/// Where a path leads, whether or not anything is there, and whether it goes by way of an open file descriptor.
fn follow_links(path: &Path) -> (PathBuf, bool) {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain: Vec<PathBuf> = std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS + 1).collect();
    let is_descriptor = chain.iter().any(|step| step.starts_with("/dev/fd") || step.starts_with("/proc"));
    (chain.last().map_or(path, PathBuf::as_path).to_owned(), is_descriptor)
}

#[cfg(test)]
mod tests {
    use std::os::{fd::AsRawFd as _, unix::fs::symlink};

    use super::*;

    fn descriptor(of: &impl std::os::fd::AsFd) -> PathBuf {
        format!("/dev/fd/{}", of.as_fd().as_raw_fd()).into()
    }

    #[test]
    fn a_pipe_without_end_is_refused_at_the_limit() {
        let (reader, mut writer) = io::pipe().unwrap();
        std::thread::spawn(move || io::copy(&mut io::repeat(b' '), &mut writer));
        let error = read_at_most(&descriptor(&reader), 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than the limit of 1 MiB");
    }

    #[test]
    fn a_link_stays_a_link_and_its_file_keeps_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (link, file) = (folder.path().join("latest.json"), folder.path().join("monday.json"));
        symlink("monday.json", &link).unwrap();
        write(&link, b"older").unwrap();
        for mode in [0o600, 0o666] {
            fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
            write(&link, b"new").unwrap();
            assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, mode);
        }
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn an_open_descriptor_is_written_to_and_not_replaced() {
        let mut redirected = tempfile::NamedTempFile::new().unwrap();
        write(&descriptor(&redirected), b"new").unwrap();
        assert_eq!(io::read_to_string(redirected.as_file_mut()).unwrap(), "new");
    }
}
