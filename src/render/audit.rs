use nodeward_core::report::{audit::Audit, counted};

use super::{Report, document::Document};

impl Report for Audit {
    fn lay_out(&self, document: &mut Document) {
        let doubt = if self.not_run.is_empty() { "" } else { ", and some checks could not run" };
        let failing = match self.fail_on {
            None => String::new(),
            Some(least) => format!(", {} at {least} or above", self.failing()),
        };
        let ignored =
            if self.ignored.is_empty() { String::new() } else { format!(" ({} ignored)", self.ignored.len()) };
        document.headline(&format!("{}{failing}{ignored}{doubt}", counted(self.findings.len(), "finding")));

        // Every check that did not run is named, with the first of its reasons.
        let skipped = self.not_run.chunk_by(|a, b| !document.all && a.id == b.id).map(|reasons| {
            let more = if reasons.len() > 1 { format!(" (and {} more)", reasons.len() - 1) } else { String::new() };
            format!("{}: {}{more}", reasons[0].id.id(), reasons[0].why)
        });
        let skipped: Vec<String> = skipped.collect();
        document.list_with_end("Not run", &[], &skipped);

        for findings in self.findings.chunk_by(|a, b| (a.severity, a.id, a.fix) == (b.severity, b.id, b.fix)) {
            let first = &findings[0];
            let severity = first.severity;
            let items: Vec<String> =
                findings.iter().map(|finding| format!("{}: {}", finding.resource, finding.detail)).collect();
            document.list_with_end(&format!("{severity}: {}", first.id.id()), &items, &[format!("Fix: {}", first.fix)]);
        }

        let ignored: Vec<String> =
            self.ignored.iter().map(|finding| format!("{}:{}", finding.id.id(), finding.resource)).collect();
        document.list("Ignored", &ignored);
        document.list("Notes", &self.notes);
    }
}
