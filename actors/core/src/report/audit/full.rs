//! The audit with every check.

use std::{collections::BTreeSet, fmt::Display};

use serde::{Serialize, Serializer};

use super::{Audit, Check, Finding, NotRun, Severity};
use crate::report::{Conclusion, FORMAT_VERSION};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FullCheck {
    Base(Check),
    MissingClass,
    FrozenPool,
    UnpacedLatest,
    StalledRollout,
    UnreadyRollout,
}

impl FullCheck {
    pub(super) const OF_ROLLOUTS: [Self; 2] = [Self::StalledRollout, Self::UnreadyRollout];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::of_the_fleet().chain(Self::OF_ROLLOUTS)
    }

    pub(super) fn of_the_fleet() -> impl Iterator<Item = Self> {
        Check::ALL.into_iter().map(Self::Base).chain([Self::MissingClass, Self::FrozenPool, Self::UnpacedLatest])
    }

    /// People filter on these, so they never change.
    pub fn id(self) -> &'static str {
        match self {
            Self::Base(check) => check.id(),
            Self::MissingClass => "missing-class",
            Self::FrozenPool => "frozen-pool",
            Self::UnpacedLatest => "unpaced-latest",
            Self::StalledRollout => "stalled-rollout",
            Self::UnreadyRollout => "unready-rollout",
        }
    }

    pub(super) fn base(self) -> Option<Check> {
        if let Self::Base(check) = self { Some(check) } else { None }
    }
}

impl From<Check> for FullCheck {
    fn from(check: Check) -> Self {
        Self::Base(check)
    }
}

impl Serialize for FullCheck {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FullFinding {
    pub severity: Severity,
    pub id: FullCheck,
    pub resource: String,
    pub detail: String,
    pub fix: &'static str,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FullNotRun {
    pub id: FullCheck,
    pub why: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FullAudit {
    pub version: u32,
    /// The gravest first.
    pub findings: Vec<FullFinding>,
    pub not_run: Vec<FullNotRun>,
    /// Neither these nor the notes change the conclusion.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<FullFinding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The least severity that fails the audit. With `None`, any finding does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_on: Option<Severity>,
}

impl FullAudit {
    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.not_run.is_empty(), self.failing() > 0)
    }

    /// How many findings are grave enough to fail the audit.
    pub fn failing(&self) -> usize {
        self.findings.iter().filter(|finding| self.fail_on.is_none_or(|least| finding.severity <= least)).count()
    }

    pub(super) fn new() -> Self {
        let (findings, not_run, ignored, notes) = Default::default();
        Self { version: FORMAT_VERSION, findings, not_run, ignored, notes, fail_on: None }
    }

    pub(super) fn report(
        &mut self,
        id: impl Into<FullCheck>,
        severity: Severity,
        resource: &dyn Display,
        detail: String,
        fix: &'static str,
    ) {
        self.findings.push(FullFinding { severity, id: id.into(), resource: resource.to_string(), detail, fix });
    }

    pub(super) fn skip(&mut self, checks: &[impl Into<FullCheck> + Copy], why: &dyn Display) {
        self.not_run.extend(checks.iter().map(|id| FullNotRun { id: (*id).into(), why: why.to_string() }));
    }

    /// The facts that some checks need. Without them, the checks are listed as not run.
    pub(super) fn need<T>(
        &mut self,
        checks: &[impl Into<FullCheck> + Copy],
        facts: Result<T, impl Display>,
    ) -> Option<T> {
        facts.map_err(|why| self.skip(checks, &why)).ok()
    }

    /// Classes share subnets and images, and the failures to read them. Of a repeated finding the gravest stays.
    pub(super) fn sorted(mut self) -> Self {
        let mut seen = BTreeSet::new();
        self.findings.sort();
        self.findings.retain(|finding| seen.insert((finding.id, finding.resource.clone(), finding.detail.clone())));
        self.not_run.sort();
        self.not_run.dedup();
        self
    }

    pub(super) fn into_base(self) -> Audit {
        let findings = self.findings.into_iter().filter_map(|FullFinding { severity, id, resource, detail, fix }| {
            Some(Finding { severity, id: id.base()?, resource, detail, fix })
        });
        let not_run =
            self.not_run.into_iter().filter_map(|FullNotRun { id, why }| Some(NotRun { id: id.base()?, why }));
        Audit { version: self.version, findings: findings.collect(), not_run: not_run.collect() }
    }
}
