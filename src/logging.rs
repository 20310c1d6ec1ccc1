//! Logs, on stderr: text for a terminal and JSON for anything else.

use std::io::{self, IsTerminal as _};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt as _, util::SubscriberInitExt as _};

/// Starts logging. A command that does not call this logs nothing.
pub fn start(level: Level) {
    let registry = tracing_subscriber::registry().with(only_ours(level));
    let format = fmt::layer().with_writer(io::stderr).with_target(false);
    // Fails only when logging has already started.
    let _ = if io::stderr().is_terminal() {
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        registry.with(format.with_ansi(colour)).try_init()
    } else {
        registry.with(format.json().flatten_event(true)).try_init()
    };
}

/// The AWS SDK and kube log whole bodies, some even as warnings, and those hold userData and
/// credentials. So no library logs at any level; their errors reach us as values.
fn only_ours(level: Level) -> Targets {
    Targets::new().with_target("nodeward", level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_silent_at_every_level() {
        let filter = only_ours(Level::TRACE);
        for library in ["kube_client::client", "aws_smithy_runtime::client", "aws_config", "hyper_util"] {
            assert!(!filter.would_enable(library, &Level::ERROR), "{library}");
        }
        assert!(filter.would_enable("nodeward::k8s", &Level::TRACE));
        assert!(filter.would_enable("nodeward_actors::journal", &Level::TRACE));
    }
}
