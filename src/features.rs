//! What a build without the Cargo feature `aws` or `cluster` says when a command needs it.

pub fn missing() -> anyhow::Error {
    let missing = if cfg!(feature = "cluster") { "AWS" } else { "a cluster or AWS" };
    anyhow::anyhow!(
        "this nodeward was built with --no-default-features and cannot talk to {missing}, though reports work with \
         --snapshot. For the full build, run: cargo install --locked --path ."
    )
}
