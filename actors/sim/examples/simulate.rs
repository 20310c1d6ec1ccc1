//! Plays random scenarios and names each that breaks an invariant.
//!
//! - `simulate FIRST_SEED COUNT [STRIDE] > failing.yaml` also prints the first such scenario.
//! - `simulate SEED` prints that seed's scenario, and then its transcript as comments.

use std::{error::Error, process::ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<_, _>>()?;
    match numbers[..] {
        [seed] => print_one(seed as u64),
        [first, count] => play_many(first as u64, count, 1),
        [first, count, stride] if stride > 0 => play_many(first as u64, count, stride),
        _ => Err("usage: simulate SEED, or simulate FIRST_SEED COUNT [STRIDE]".into()),
    }
}

fn print_one(seed: u64) -> Result<ExitCode, Box<dyn Error>> {
    let scenario = nodeward_sim::random::scenario(seed)?;
    print!("{}", scenario.to_yaml()?);
    let played = nodeward_sim::play(&scenario)?;
    played.transcript.iter().for_each(|line| println!("# {line}"));
    Ok(if played.failures().next().is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn play_many(first: u64, count: usize, stride: usize) -> Result<ExitCode, Box<dyn Error>> {
    let mut failed = 0;
    for seed in (first..=u64::MAX).step_by(stride).take(count) {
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
