//! Reads a scenario file, and refuses what cannot be played with its line and cause.

use nodeward_core::{settings::Settings, text};
use serde::Deserialize;
use serde_json::Value;

use super::{
    BadScenario, Config, Scenario, ScenarioPeriod, Step,
    karpenter::{Behavior, Workload},
};

impl Scenario {
    pub fn read(bytes: &[u8]) -> Result<Self, BadScenario> {
        let text = decode(bytes)?;
        // The version comes first: a later format's keys would otherwise be reported as misspelt.
        let Header { version, steps } = parse(&text)?;
        let bad = |line, problem| Err(BadScenario { line, problem });
        match version {
            Some(version) if version.value == Self::VERSION => {}
            Some(version) => {
                let problem = format!("version {} is not known to this nodeward, which reads 1", version.value);
                return bad(Some(version.referenced.line()), problem);
            }
            None => return bad(Some(1), "a scenario must say `version: 1`".to_owned()),
        }

        // A `Config` is read as a whole, so only this gives the line of a bad key in one.
        let mut scenario: Self = parse(&text).map_err(|error| parse::<Configs>(&text).err().unwrap_or(error))?;
        let line_of = |key: &str| text.lines().zip(1..).find(|(line, _)| line.starts_with(key)).map(|(_, n)| n);
        if let Err(problem) = checked(&scenario.config) {
            return bad(line_of("config:"), problem);
        }
        if scenario
            .simulated_karpenter
            .as_ref()
            .is_some_and(|simulated_karpenter| simulated_karpenter.pods_per_node == Some(0))
        {
            return bad(line_of("stock:"), "stock: podsPerNode must be at least 1".to_owned());
        }
        let mut now = ScenarioPeriod::default();
        for (step, place) in scenario.steps.iter().zip(steps) {
            if let Err(problem) = step.check(&mut now, &scenario) {
                return bad(Some(place.referenced.line()), problem);
            }
        }
        if scenario.recording {
            scenario.steps.sort_by_key(|step| step.at);
        }
        Ok(scenario)
    }

    pub fn to_yaml(&self) -> Result<String, BadScenario> {
        serde_saphyr::to_string(self).map_err(|error| BadScenario { line: None, problem: error.to_string() })
    }
}

fn decode(bytes: &[u8]) -> Result<String, BadScenario> {
    text::decode(without_unfinished_line(bytes))
        .map_err(|error| BadScenario { line: Some(error.line as u64), problem: error.to_string() })
}

/// A recording's process can be killed in the middle of a line.
fn without_unfinished_line(bytes: &[u8]) -> &[u8] {
    let mut lines = bytes.split(|byte| *byte == b'\n');
    let last = lines.next_back().unwrap_or_default();
    if lines.any(|line| line == b"recording: true") { &bytes[..bytes.len() - last.len()] } else { bytes }
}

fn checked(config: &Config) -> Result<(), String> {
    config.settings().check().map_err(|error| format!("config: {error}"))
}

impl Step {
    const MAX_NODES: u32 = 1_000_000;

    fn check(&self, now: &mut ScenarioPeriod, scenario: &Scenario) -> Result<(), String> {
        let (in_recording, has_karpenter) = (scenario.recording, scenario.simulated_karpenter.is_some());
        match self.at {
            None if in_recording => return Err("each step of a recording needs an `at`".to_owned()),
            Some(at) if at < *now && !in_recording => {
                return Err(format!("`at: {}` is before the step above", String::from(at)));
            }
            at => *now = at.unwrap_or(*now),
        }
        for object in &self.apply {
            if nodeward_core::codec::resource_of(object).is_none() || !object["metadata"]["name"].is_string() {
                return Err(
                    "`apply` takes Karpenter's objects, each with apiVersion, kind and metadata.name".to_owned()
                );
            }
        }
        if !self.classes.values().chain(self.patch.values()).chain(self.alter.values()).all(Value::is_object) {
            return Err("a patch must be a map".to_owned());
        }
        if self.launch.iter().any(|launch| launch.name.is_empty() || launch.count > Some(Self::MAX_NODES)) {
            return Err(format!("a launch needs a name, and a count of at most {}", Self::MAX_NODES));
        }
        let needs_karpenter = !self.workloads.is_empty() || !self.interrupt.is_empty() || self.capacity.is_some();
        if needs_karpenter && !has_karpenter {
            return Err("`workloads`, `interrupt` and `capacity` need `stock`".to_owned());
        }
        let changes_fleet = !self.defects.is_empty() || !self.nodes.is_empty() || self.no_capacity.is_some();
        if (changes_fleet || self.karpenter_down.is_some()) && !has_karpenter {
            return Err("`defects`, `nodes`, `noCapacity` and `karpenterDown` need `stock`".to_owned());
        }
        if has_karpenter && !self.launch.is_empty() {
            return Err("with `stock`, nodes come from `workloads` and not from `launch`".to_owned());
        }
        self.workloads.values().flatten().try_for_each(Workload::check)?;
        let of_nodes = self.nodes.values().flat_map(|change| &change.becomes);
        self.images.values().chain(self.defects.values().flatten()).chain(of_nodes).try_for_each(Behavior::check)?;
        if !self.pools.values().chain(self.rollouts.values().filter(|patch| !patch.is_null())).all(Value::is_object) {
            return Err("a patch must be a map".to_owned());
        }
        self.start.as_ref().and_then(|start| start.config.as_ref()).map_or(Ok(()), checked)
    }
}

#[derive(Deserialize)]
struct Header {
    version: Option<serde_saphyr::Spanned<u32>>,
    #[serde(default)]
    steps: Vec<serde_saphyr::Spanned<serde::de::IgnoredAny>>,
}

/// The `config` of a scenario, and of each step's `start`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Configs {
    #[serde(rename = "config")]
    _config: Option<Settings>,
    #[serde(rename = "steps")]
    _steps: Vec<StepConfigs>,
}

#[derive(Deserialize)]
struct StepConfigs {
    #[serde(rename = "start")]
    _start: Option<Configs>,
}

pub fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, BadScenario> {
    // A recording is far past the parser's default budgets. These grow with the text, so aliases gain nothing.
    let room = text.len().saturating_mul(4).max(1_000_000);
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: room, max_nodes: room, max_total_scalar_bytes: room },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text::json_as_yaml(text), options).map_err(|error| {
        let problem = error.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(cause, _)| cause);
        BadScenario { line: error.location().map(|place| place.line()), problem: text::in_plain_words(problem) }
    })
}
