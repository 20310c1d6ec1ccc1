//! Adds image releases to a random scenario of rollouts: the class follows them, and its images are held.

use serde_json::{Value, json};

use super::{Events, FAULTS_END, Generator, seconds};
use crate::random::timeline::time_of_day;

/// How long the manager and Karpenter may take to see a release, and to give it to the class once it is of age.
const TAKEN_WITHIN: u64 = 200;
const VERSIONS: [&str; 2] = ["1.34", "1.35"];
const ARM_PARAMETER: &str = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended/image_id";
const ACTIONS: [&str; 6] =
    ["ec2:*", "ec2:DescribeImages", "ssm:*", "get version", "* ec2nodeclasses", "patch ec2nodeclasses"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Alias,
    /// Every release has the tag.
    Tag,
    /// Only the latest has it.
    MovingTag,
}

pub struct ImageReleases {
    channel: Channel,
    minimum_age: u64,
    count: usize,
}

fn name(release: usize) -> String {
    format!("ami-r{release:02}")
}

impl ImageReleases {
    pub fn new(generator: &mut Generator) -> Self {
        let minimum_age = generator.pick(&[0, 120, 120, 240]);
        generator.spec["images"] = json!({"classes": ["default"], "minimumAge": seconds(minimum_age)});
        Self { channel: generator.pick(&[Channel::Alias, Channel::Tag, Channel::MovingTag]), minimum_age, count: 0 }
    }

    /// The class follows the channel from the next release on.
    pub fn follow(&mut self, made: u64) -> Value {
        let mut step = self.release(made, &json!({}));
        // With one variant, the end is plain to check.
        step["remove"] = json!([ARM_PARAMETER]);
        step["classes"] = self.selectors();
        step
    }

    fn selectors(&self) -> Value {
        let term = if self.channel == Channel::Alias {
            json!({"alias": "al2023@latest"})
        } else {
            json!({"tags": {"channel": "stable"}})
        };
        json!({"default": {"amiSelectorTerms": [term]}})
    }

    fn release(&mut self, made: u64, behavior: &Value) -> Value {
        self.count += 1;
        let id = name(self.count);
        let image = json!({"id": id, "name": id, "architecture": "x86_64", "created": time_of_day(made), "tags": {"channel": "stable"}});
        let parameter = |version| {
            let path = format!(
                "/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/x86_64/standard/recommended/image_id"
            );
            json!({"name": path, "value": id})
        };
        let mut step =
            json!({"cloud": {"images": [image], "parameters": VERSIONS.map(parameter)}, "images": {&id: behavior}});
        if self.channel == Channel::MovingTag && self.count > 1 {
            step["alter"] = json!({name(self.count - 1): {"tags": null}});
        }
        step
    }

    pub fn events(&mut self, generator: &mut Generator, now: u64) -> Events {
        let recent = self.count.saturating_sub(generator.pick(&[0, 0, 1, 1, 2])).max(1);
        let event = match generator.rng.u8(..20) {
            0..5 => self.release(now, &json!({})),
            5..9 => self.release(now, &generator.defect()),
            9..11 => {
                generator.spec["images"]["deny"] =
                    if generator.rng.u8(..4) == 0 { json!([]) } else { json!([name(recent)]) };
                json!({"rollouts": {&generator.name: generator.spec}})
            }
            11..13 => json!({"remove": (1..self.count).filter(|_| generator.rng.bool()).map(name).collect::<Value>()}),
            13 => json!({"kubernetesVersion": generator.pick(&VERSIONS)}),
            14..17 => json!({"classes": self.selectors()}),
            _ => {
                let mut fault = generator.fault();
                (fault["action"], fault["error"]) =
                    (generator.pick(&ACTIONS).into(), generator.pick(&["denied", "throttled"]).into());
                json!({"faults": [fault]})
            }
        };
        vec![(0, event)]
    }

    /// The last release, which is good; the fields that show that the class has it; and the seconds that this may take.
    pub fn settle(mut self) -> (Value, Value, u64) {
        let last = self.follow(FAULTS_END);
        (last, json!({"EC2NodeClass/default": {"/status/amis": [name(self.count)]}}), self.minimum_age + TAKEN_WITHIN)
    }
}
