//! Plays random scenarios, names each that breaks an invariant, and prints the first as a scenario file.
//!
//! `cargo run --release -p nodeward-sim --example simulate -- FIRST_SEED COUNT [STRIDE] > failing.yaml`

use std::{error::Error, process::ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<_, _>>()?;
    let (first, count, stride) = match numbers[..] {
        [first, count] => (first, count, 1),
        [first, count, stride] if stride > 0 => (first, count, stride),
        _ => return Err("usage: simulate FIRST_SEED COUNT [STRIDE]".into()),
    };
    let mut failed = 0;
    for seed in (first as u64..=u64::MAX).step_by(stride).take(count) {
        let scenario = nodeward_sim::random::scenario(seed)?;
        if let Some(failure) = nodeward_sim::play(&scenario)?.failures().next() {
            eprintln!("seed {seed}: {failure}");
            if failed == 0 {
                print!("{}", scenario.to_yaml()?);
            }
            failed += 1;
        }
    }
    if failed > 0 {
        eprintln!("{failed} of {count} seeds from {first} fail");
        return Ok(ExitCode::FAILURE);
    }
    eprintln!("{count} seeds from {first} are clean");
    Ok(ExitCode::SUCCESS)
}
