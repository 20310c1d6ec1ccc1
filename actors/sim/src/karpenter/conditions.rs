//! Karpenter's writes to a claim's conditions, which go through admission like anyone's.

use jiff::Timestamp;
use nodeward_core::{model::Key, ports::ErrorKind, time::whole_seconds};
use serde_json::{Value, json};

use crate::world::WorldState;

pub fn condition(name: &str, status: &str, reason: &str, now: Timestamp) -> Value {
    json!({"type": name, "status": status, "reason": reason, "lastTransitionTime": whole_seconds(now)})
}

impl WorldState {
    /// Makes a condition True with this reason, or with none removes it.
    pub fn set_condition(
        &mut self,
        claim: &Key,
        name: &str,
        reason: Option<&str>,
        now: Timestamp,
    ) -> Result<(), ErrorKind> {
        let old = self.store.json(claim).ok_or(ErrorKind::NotFound)?;
        let mut conditions = old["status"]["conditions"].as_array().cloned().unwrap_or_default();
        let earlier = conditions.extract_if(.., |found| found["type"] == name).next();
        if let Some(reason) = reason {
            let mut wanted = condition(name, "True", reason, now);
            if let Some(earlier) = earlier.filter(|earlier| earlier["status"] == "True") {
                wanted["lastTransitionTime"] = earlier["lastTransitionTime"].clone();
            }
            conditions.push(wanted);
        }
        // As Karpenter does, so that no condition can count on its place.
        conditions.sort_by(|a, b| a["lastTransitionTime"].as_str().cmp(&b["lastTransitionTime"].as_str()));
        let mut new = old.clone();
        json_patch::merge(&mut new, &json!({"status": {"conditions": conditions}}));
        self.admit(&old, &mut new, now)?;
        if new != old {
            self.store.save(new, now);
        }
        Ok(())
    }
}
