//! How time and memory grow with the fleet, in the embedded world. Prints JSON.
//!
//! `cargo run --release -p nodeward-sim --example scale`. Each size runs in a process of its own, so that its peak
//! memory is its own. The figures are medians, and include the embedded world, which also grows with the fleet.
//! With the argument `classes`, it is the number of classes that grows.

#![allow(clippy::disallowed_methods, reason = "a benchmark reads the real clock")]

use std::{error::Error, process::Command, time::Instant};

use nodeward_sim::Scenario;
use serde_json::{Map, Value, json};

const CLASSES: u32 = 100;
const EVENTS: u32 = 20_000;
const ROUNDS: usize = 5;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let values = match std::env::args().nth(1).as_deref() {
        Some("classes") => compare_classes()?,
        Some(claims) => measure(claims.parse()?)?,
        None => compare()?,
    };
    println!("{values}");
    Ok(())
}

fn compare() -> Outcome<Value> {
    let in_own_process = |claims: &str| -> Outcome<Value> {
        let output =
            Command::new(std::env::current_exe()?).arg(claims).stderr(std::process::Stdio::inherit()).output()?;
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    let (mut small, mut large) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        small.push(in_own_process("10000")?);
        large.push(in_own_process("100000")?);
    }
    let (small, large) = (medians(&small), medians(&large));
    let ratio = |figure: &str| Some(large[figure].as_f64()? / small[figure].as_f64()?);
    let ratios = json!({"seconds": ratio("seconds"), "peakMiB": ratio("peakMiB"), "eventMicros": ratio("eventMicros")});
    Ok(json!({"small": small, "large": large, "ratios": ratios}))
}

/// Ten minutes in which the classes are made, get a node each, and are edited once.
fn compare_classes() -> Outcome<Value> {
    let seconds = |classes: u32| -> Outcome<f64> {
        let each = |patch: Value| (0..classes).map(|class| (format!("c{class}"), patch.clone())).collect::<Map<_, _>>();
        let launches: Vec<Value> = (0..classes)
            .map(|class| json!({"name": format!("c{class}"), "pool": format!("NodePool/c{class}")}))
            .collect();
        let scenario: Scenario =
            serde_json::from_value(json!({"version": 1, "starter": true, "config": {"mode": "manage"}, "steps": [
                {"classes": each(json!({}))},
                {"at": "10s", "launch": launches},
                {"at": "30s", "classes": each(json!({"tags": {"Name": "new"}}))},
                {"at": "10m", "expect": {"verdicts": {"drifted": classes}}},
            ]}))?;
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let started = Instant::now();
            if let Some(failure) = nodeward_sim::play(&scenario)?.failures().next() {
                return Err(failure.to_string().into());
            }
            times.push(started.elapsed());
        }
        times.sort();
        Ok(times[ROUNDS / 2].as_secs_f64())
    };
    let (small, large) = (seconds(CLASSES)?, seconds(CLASSES * 10)?);
    Ok(json!({"classes": [CLASSES, CLASSES * 10], "seconds": [small, large], "ratio": large / small}))
}

fn medians(runs: &[Value]) -> Value {
    let median = |figure: &str| {
        let mut values: Vec<&Value> = runs.iter().map(|run| &run[figure]).collect();
        values.sort_by(|a, b| a.as_f64().unwrap_or_default().total_cmp(&b.as_f64().unwrap_or_default()));
        values[values.len() / 2].clone()
    };
    ["claims", "seconds", "peakMiB", "eventMicros"].into_iter().map(|figure| (figure, median(figure))).collect()
}

fn measure(claims: u32) -> Outcome<Value> {
    let each_class =
        |patch: Value| (0..CLASSES).map(|class| (format!("c{class}"), patch.clone())).collect::<Map<_, _>>();
    let launch =
        |class| json!({"name": format!("c{class}"), "pool": format!("NodePool/c{class}"), "count": claims / CLASSES});
    // The fleet is launched, judged, edited and marked.
    let scenario: Scenario = serde_json::from_value(
        json!({"version": 1, "starter": true, "config": {"mode": "manage"}, "steps": [
            {"classes": each_class(json!({}))},
            {"at": "10s", "launch": (0..CLASSES).map(launch).collect::<Vec<_>>()},
            {"at": "30s", "expect": {"verdicts": {"current": claims}}, "classes": each_class(json!({"tags": {"Name": "new"}}))},
            {"at": "40s", "expect": {"verdicts": {"drifted": claims, "disagreements": 0}}},
        ]}),
    )?;

    let started = Instant::now();
    let (played, (seconds, event_micros)) = nodeward_sim::play_then(&scenario, async |world| {
        let seconds = started.elapsed().as_secs_f64();
        // One claim changes at a time, far enough apart for each to become a view of its own.
        let mut costs = Vec::new();
        for event in 0..EVENTS {
            let began = Instant::now();
            world.touch(&format!("c{}-{}", event % CLASSES, event / CLASSES * 7 % (claims / CLASSES) + 1));
            tokio::time::sleep(std::time::Duration::from_millis(25)).await;
            costs.push(began.elapsed());
        }
        // The median leaves out the routine passes that fall between the events.
        costs.sort();
        (seconds, costs[costs.len() / 2].as_secs_f64() * 1e6)
    })?;
    if let Some(failure) = played.failures().next() {
        return Err(failure.to_string().into());
    }
    Ok(json!({"claims": claims, "seconds": seconds, "peakMiB": peak_mib()?, "eventMicros": event_micros}))
}

fn peak_mib() -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak memory in /proc/self/status")?;
    Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
