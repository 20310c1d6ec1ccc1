//! Every setting and its default. This is the config file's shape, and a scenario's `config`.

use std::{
    collections::BTreeMap,
    fmt,
    net::{IpAddr, Ipv4Addr},
    str::FromStr,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{model::HashVersion, months};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Off,
    /// Decide and report.
    #[default]
    Observe,
    /// Decide and act.
    Manage,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Off, Self::Observe, Self::Manage];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Observe => "observe",
            Self::Manage => "manage",
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|mode| mode.name() == text);
        known.ok_or_else(|| format!("{text:?} is not off, observe or manage"))
    }
}

/// The work that has a mode of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Resolver,
    Collector,
    Drift,
    Reaper,
}

impl Job {
    pub const ALL: [Self; 4] = [Self::Resolver, Self::Collector, Self::Drift, Self::Reaper];

    pub fn name(self) -> &'static str {
        match self {
            Self::Resolver => "resolver",
            Self::Collector => "collector",
            Self::Drift => "drift",
            Self::Reaper => "reaper",
        }
    }

    /// Whether managing beside a live Karpenter would undo its work, and it ours.
    pub fn yields(self) -> bool {
        self != Self::Reaper
    }
}

/// A duration in humantime's words, from one second to a year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(Duration);

impl Period {
    const LONGEST: Duration = Duration::from_hours(366 * 24);

    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_mins(minutes))
    }

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn get(self) -> Duration {
        self.0
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            Ok(duration) if (Duration::from_secs(1)..=Self::LONGEST).contains(&duration) => Ok(Self(duration)),
            Ok(_) => Err(months::out_of_range(&text, "is not between 1s and a year")),
            Err(error) => Err(format!("{text:?} is not a duration such as 30s, 5m or 1h: {error}")),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

/// Declares a table of the config file, with each key's default beside it.
macro_rules! table {
    ($name:ident { $($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr),* $(,)? }) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* pub $key: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

table!(Settings {
    /// The format of the file.
    version: u32 = 1,
    cluster_name: String = String::new(),
    mode: Mode = Mode::Observe,
    /// Used only if the config file sets it. Otherwise the controller listens on IPv4 and IPv6.
    bind_address: IpAddr = Ipv4Addr::UNSPECIFIED.into(),
    metrics_port: u16 = 8080,
    health_probe_port: u16 = 8081,
    log_level: String = "info".to_owned(),
    cluster_ca_bundle: String = String::new(),
    /// IAM cannot be reached: no collector, and the finalizer leaves profiles alone.
    isolated_vpc: bool = false,
    leader_election: LeaderElectionSettings = LeaderElectionSettings::default(),
    karpenter: KarpenterSettings = KarpenterSettings::default(),
    aws: AwsSettings = AwsSettings::default(),
    resolver: ResolverSettings = ResolverSettings::default(),
    guard: GuardSettings = GuardSettings::default(),
    collector: CollectorSettings = CollectorSettings::default(),
    drift: DriftSettings = DriftSettings::default(),
    reaper: ReaperSettings = ReaperSettings::default(),
});

table!(LeaderElectionSettings { enabled: bool = true, namespace: String = String::new() });

table!(KarpenterSettings {
    lease_name: String = "karpenter-leader-election".to_owned(),
    /// Long enough to outlast Karpenter's restarts.
    yield_for: Period = Period::minutes(10),
    jobs_removed: bool = false,
});

table!(AwsSettings {
    /// Half of EC2's refill rate for reads, which the whole account shares.
    requests_per_second: u32 = 10,
});

table!(ResolverSettings {
    mode: Option<Mode> = None,
    interval: Period = Period::minutes(1),
    alias_interval: Period = Period::minutes(60),
    hash_version: Option<HashVersion> = None,
    accept_hash_change: bool = false,
});

table!(GuardSettings {
    /// Outlasts any launch in flight. Also the least age of a profile that may be deleted.
    protection: Period = Period::minutes(60),
});

table!(CollectorSettings {
    mode: Option<Mode> = None,
    interval: Period = Period::minutes(30),
    max_deletes: usize = 50,
});

table!(DriftSettings {
    mode: Option<Mode> = None,
    interval: Period = Period::minutes(5),
    ignore_security_groups: Vec<String> = Vec::new(),
});

table!(ReaperSettings {
    mode: Option<Mode> = None,
    interval: Period = Period::minutes(1),
    /// EC2 starts to reclaim a block 30 minutes before its end.
    lead: Period = Period::minutes(40),
    /// For UltraServers it starts 60 minutes before.
    ultraserver_lead: Period = Period::minutes(70),
    warn_before: Vec<Period> = vec![Period::minutes(24 * 60), Period::minutes(120)],
    lead_by_instance_type: BTreeMap<String, Period> = BTreeMap::new(),
});

/// The `[rollout]` table. Its mode never follows the top-level one, so that no upgrade starts to hold nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RolloutSettings {
    pub mode: Mode,
    pub interval: Period,
}

impl Default for RolloutSettings {
    fn default() -> Self {
        Self { mode: Mode::Off, interval: Period::seconds(5) }
    }
}

/// The `[history]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// It writes only objects of its own, so observing and managing are the same.
    pub mode: Option<Mode>,
    /// The least time between two writes.
    pub interval: Period,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { mode: None, interval: Period::minutes(1) }
    }
}

impl HistorySettings {
    pub fn is_on(&self, settings: &Settings) -> bool {
        self.mode.unwrap_or(settings.mode) != Mode::Off
    }
}

impl Settings {
    /// The mode that was asked for. Yielding to Karpenter can lower it.
    pub fn mode_of(&self, job: Job) -> Mode {
        let own = match job {
            Job::Resolver => self.resolver.mode,
            Job::Collector if self.isolated_vpc => Some(Mode::Off),
            Job::Collector => self.collector.mode,
            Job::Drift => self.drift.mode,
            Job::Reaper => self.reaper.mode,
        };
        own.unwrap_or(self.mode)
    }

    /// Checks what the types cannot, and names the key at fault.
    pub fn check(&self) -> Result<(), BadSetting> {
        let legal_in_name = |c: char| c.is_ascii_graphic() && c != '/';
        let (key, problem) = if self.version != 1 {
            ("version", "must be 1; a later format needs a later nodeward")
        } else if self.cluster_name.is_empty() {
            ("cluster_name", "is required: set it in the config file, in CLUSTER_NAME or with --cluster-name")
        } else if self.cluster_name.len() > 100 || !self.cluster_name.chars().all(legal_in_name) {
            ("cluster_name", "must be at most 100 ASCII characters, with no space or slash")
        } else if self.karpenter.lease_name.is_empty() {
            ("karpenter.lease_name", "must not be empty")
        } else if self.aws.requests_per_second == 0 {
            ("aws.requests_per_second", "must be at least 1")
        } else {
            return Ok(());
        };
        Err(BadSetting { key, problem })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key} {problem}")]
pub struct BadSetting {
    pub key: &'static str,
    pub problem: &'static str,
}
