//! The binary: the command line, and the adapters between the actors and the outside.

mod causes;
mod cli;
mod clock;
mod commands;
mod config;
mod k8s;
mod logging;
mod memory;
mod record;
mod render;
mod serve;
mod worker;

fn main() -> std::process::ExitCode {
    cli::main()
}
