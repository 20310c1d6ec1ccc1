//! The recording's file, which a thread of its own writes, so that a slow disk holds nobody up.

use std::{
    fs, fs::File, io::Write as _, os::unix::fs::OpenOptionsExt as _, path::Path, sync::mpsc, thread, time::Duration,
};

use anyhow::{Context as _, ensure};

/// Kept free for the line that says why the file ends.
const LAST_LINE: u64 = 256;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// The limit bounds what waits in memory too.
pub struct Lines {
    queue: mpsc::Sender<String>,
    room: u64,
}

/// Dropping this, after the [`Lines`], waits a moment for the last of them to be written.
pub struct Writer {
    finished: mpsc::Receiver<()>,
}

/// A recording that is there already becomes `<path>.previous`: a restart is often part of the incident.
/// A link may lead to a pipe, as `/dev/stdout` does, but not to a file that holds anything.
pub fn create(path: &Path, limit: u64) -> anyhow::Result<(Lines, Writer)> {
    let cannot = || format!("cannot record to {}", path.display());
    if fs::symlink_metadata(path).is_ok_and(|old| old.is_file() && old.len() > 0) {
        fs::rename(path, path.with_added_extension("previous")).with_context(cannot)?;
    }
    let mut file =
        File::options().write(true).create(true).truncate(false).mode(0o600).open(path).with_context(cannot)?;
    let found = file.metadata().with_context(cannot)?;
    ensure!(
        !found.is_file() || found.len() == 0,
        "{}: it is a link to a file that is not empty; name that file itself, or another",
        cannot()
    );

    let (queue, queued) = mpsc::channel::<String>();
    let (finishing, finished) = mpsc::channel();
    thread::Builder::new().name("recording".to_owned()).spawn(move || {
        if let Err(error) = queued.into_iter().try_for_each(|text| file.write_all(text.as_bytes())) {
            tracing::warn!(%error, "cannot write the recording");
        }
        drop(finishing);
    })?;
    Ok((Lines { queue, room: limit.saturating_sub(LAST_LINE) }, Writer { finished }))
}

impl Lines {
    /// The error says why nothing more can be added.
    pub fn add(&mut self, text: String) -> Result<(), &'static str> {
        if text.is_empty() {
            return Ok(());
        }
        self.room = self.room.checked_sub(text.len() as u64).ok_or("it has reached its size limit")?;
        self.queue.send(text).map_err(|_| "its file cannot be written")
    }

    pub fn add_last(&mut self, text: String) {
        let _ = self.queue.send(text);
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.finished.recv_timeout(FLUSH_TIMEOUT);
    }
}
