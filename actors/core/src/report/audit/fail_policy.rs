//! Which findings fail an audit: `--fail-on` and `--ignore`.

use std::{fmt, str::FromStr};

use strum::VariantArray as _;

use super::{Audit, Check, Finding, Severity};
use crate::text::nearest;

#[derive(Clone, Debug, Default)]
pub struct FailPolicy {
    /// With `None`, any finding fails.
    pub fail_on: Option<Severity>,
    pub ignore: Vec<Ignore>,
}

/// `ID` or `ID:RESOURCE`.
#[derive(Clone, Debug)]
pub struct Ignore {
    check: Check,
    resource: Option<String>,
}

impl FailPolicy {
    pub(super) fn apply(&self, audit: &mut Audit) {
        audit.fail_on = self.fail_on;
        for ignore in &self.ignore {
            // If all of a check's findings are ignored, so is its failure to run.
            let unseen =
                audit.not_run.extract_if(.., |not_run| not_run.id == ignore.check && ignore.resource.is_none());
            if let Some(not_run) = unseen.collect::<Vec<_>>().first() {
                audit.notes.push(format!("{ignore} could not run, and is ignored: {}", not_run.why));
            } else if !audit.findings.iter().any(|finding| ignore.covers(finding)) {
                audit.notes.push(format!("--ignore {ignore} matches no finding"));
            }
        }
        let is_ignored = |finding: &mut Finding| self.ignore.iter().any(|ignore| ignore.covers(finding));
        audit.ignored = audit.findings.extract_if(.., is_ignored).collect();
    }
}

impl Ignore {
    /// A class or pool may be named without its kind.
    fn covers(&self, finding: &Finding) -> bool {
        let name = finding.resource.rsplit('/').next().unwrap_or_default();
        finding.id == self.check
            && self.resource.as_ref().is_none_or(|given| given.eq_ignore_ascii_case(&finding.resource) || given == name)
    }
}

impl FromStr for Ignore {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, resource) = text.split_once(':').map_or((text, None), |(id, resource)| (id, Some(resource)));
        let Some(check) = Check::VARIANTS.iter().copied().find(|check| check.id() == id) else {
            let ids = || Check::VARIANTS.iter().copied().map(Check::id);
            return Err(match nearest(id, ids()) {
                Some(meant) => format!("no check has that id; did you mean {meant}?"),
                None => format!("no check has that id; the ids are {}", ids().collect::<Vec<_>>().join(", ")),
            });
        };
        // An empty resource probably comes from a shell variable that was not set.
        if resource == Some("") {
            return Err("name a resource after the colon, or leave the colon out to ignore them all".to_owned());
        }
        Ok(Self { check, resource: resource.map(str::to_owned) })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.check.id())?;
        self.resource.iter().try_for_each(|resource| write!(f, ":{resource}"))
    }
}
