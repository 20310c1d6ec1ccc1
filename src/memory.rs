//! Gives freed memory back to the system.
//!
//! One page of instances takes about 20 MiB in the SDK's types, for a moment. glibc would keep that
//! for good, which is as much again as a fleet of 10,000 claims needs.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(5);

/// Never ends.
pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(INTERVAL).await;
        trim();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "there is no safe way to ask glibc for this")]
fn trim() {
    // SAFETY: it takes no pointer, locks each arena itself, and releases only pages that are free.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn trim() {}
