//! `nodeward demo`: a built-in day in a cluster, played through the real actors.

use std::{
    fmt::Write as _,
    io::{self, Write as _},
    process::ExitCode,
};

use anyhow::bail;
use nodeward_actors::{
    journal::Level,
    sim::{self, Scenario, Voice},
};

const SCENARIO: &[u8] = include_bytes!("../../config/scenarios/demo.yaml");

pub fn execute() -> anyhow::Result<ExitCode> {
    // A reader that has left needs no demo.
    let _ = io::stdout().write_all(story()?.as_bytes());
    Ok(ExitCode::SUCCESS)
}

/// The narration and what the actors would log, without the transcript's finer detail.
fn story() -> anyhow::Result<String> {
    let mut story =
        "A day in a simulated cluster, with the real actors managing it. No cluster or AWS account is used.\n"
            .to_owned();
    for line in sim::play(&Scenario::read(SCENARIO)?)?.transcript {
        let time = line.at.strftime("%H:%M");
        match line.voice {
            Voice::Narrator => writeln!(story, "\n{}", line.text)?,
            Voice::Actor(actor, Level::Info | Level::Warning) => {
                writeln!(story, "  {time}  {actor:<10}  {}", line.text)?;
            }
            Voice::Failure => bail!("the demo went wrong at {time}: {}", line.text),
            Voice::World | Voice::Effect | Voice::Actor(_, Level::Debug) => {}
        }
    }
    story.push_str("\nFor every message and write: nodeward replay config/scenarios/demo.yaml\n");
    Ok(story)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tells_the_whole_day_in_a_screen_or_two() {
        let story = super::story().unwrap();
        let mut rest = story.as_str();
        for event in
            ["Ready", "ProfileRotated", "ProfileCollected", "AMIDrift x86", "ActorRestarted", "ClaimDeleted gpu"]
        {
            rest = rest.split_once(event).unwrap_or_else(|| panic!("{event} is missing or out of order in\n{story}")).1;
        }
        assert!(story.lines().count() <= 60, "{story}");
    }
}
