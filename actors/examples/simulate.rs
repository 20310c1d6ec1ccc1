//! Plays random histories, and prints the first that the referee faults as a scenario file.
//!
//! `cargo run --release --example simulate -- FIRST_SEED COUNT > failing.yaml`

use std::{error::Error, process::ExitCode};

use nodeward_actors::sim;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<_, _>>()?;
    let [first, count] = numbers[..] else { return Err("usage: simulate FIRST_SEED COUNT".into()) };
    for seed in first..first.saturating_add(count) {
        let scenario = sim::random::scenario(seed)?;
        if let Some(failure) = sim::play(&scenario)?.failures().next() {
            eprintln!("seed {seed}: {failure}");
            print!("{}", scenario.to_yaml()?);
            return Ok(ExitCode::FAILURE);
        }
    }
    eprintln!("{count} seeds from {first} are clean");
    Ok(ExitCode::SUCCESS)
}
