//! Logs, on stderr: text for a terminal and JSON for anything else.

use std::{io, io::IsTerminal as _};

use nodeward_core::text::{printable, printable_json};
use tracing::Level;
use tracing_subscriber::{
    field::MakeExt as _, filter::Targets, fmt, fmt::FormatFields, layer::SubscriberExt as _,
    util::SubscriberInitExt as _,
};

/// Starts logging. A command that does not call this logs nothing.
pub fn start(level: Level) {
    let registry = tracing_subscriber::registry().with(only_ours(level));
    let format = fmt::layer().with_target(false);
    // Fails only when logging has already started.
    let _ = if io::stderr().is_terminal() {
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        registry.with(format.with_writer(io::stderr).with_ansi(colour).fmt_fields(printable_fields())).try_init()
    } else {
        registry.with(format.with_writer(|| PrintableJson(io::stderr())).json().flatten_event(true)).try_init()
    };
}

fn printable_fields() -> impl for<'writer> FormatFields<'writer> {
    let field = fmt::format::debug_fn(|writer, field, value| match (field.name(), printable(&format!("{value:?}"))) {
        ("message", text) => writer.write_str(&text),
        (name, text) => write!(writer, "{name}={text}"),
    });
    field.delimited(" ")
}

/// Is given one whole line at a time.
struct PrintableJson<W>(W);

impl<W: io::Write> io::Write for PrintableJson<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write_all(printable_json(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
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
    fn neither_format_lets_a_reordering_character_through() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || std::fs::File::options().append(true).open(file.path()).unwrap();
        let text = fmt::layer().with_writer(open()).with_ansi(false).fmt_fields(printable_fields());
        let json = fmt::layer().with_writer(std::sync::Mutex::new(PrintableJson(open()))).json();
        tracing::subscriber::with_default(tracing_subscriber::registry().with(text).with(json), || {
            tracing::warn!(role = %"a\u{202e}", "b\u{202e}");
        });
        let logged = std::fs::read_to_string(file.path()).unwrap();
        assert!(
            logged.is_ascii() && logged.contains(r"b\u{202e} role=a\u{202e}") && logged.contains(r"a\u202e"),
            "{logged}"
        );
    }

    #[test]
    fn libraries_are_silent_at_every_level() {
        let filter = only_ours(Level::TRACE);
        for library in ["kube_client::client", "aws_smithy_runtime::client", "aws_config", "hyper_util"] {
            assert!(!filter.would_enable(library, &Level::ERROR), "{library}");
        }
        assert!(filter.would_enable("nodeward::k8s", &Level::TRACE));
        assert!(filter.would_enable("nodeward_actors::runtime::journal", &Level::TRACE));
    }
}
