//! The binary: the command line, and the adapters between the actors and the outside.

mod aws;
mod cli;
mod commands;
mod fence;
mod logging;

fn main() -> std::process::ExitCode {
    cli::main()
}
