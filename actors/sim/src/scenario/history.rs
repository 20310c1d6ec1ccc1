//! What a scenario can expect of history.

use std::collections::BTreeMap;

use nodeward_core::model::history::{Reason, Turn};
use serde::{Deserialize, Serialize};

use super::is_default;

part!(
    HistoryExpect {
        /// Exactly these claims went, for these reasons.
        nodes: Option<BTreeMap<String, Reason>>,
        /// Exactly these rollout events, in this order.
        turns: Option<Vec<Turn>>,
        /// Exactly these gaps, each as two times in seconds from the start.
        gaps: Option<Vec<[u64; 2]>>,
        pages: Option<usize>,
        /// Text in the report's JSON.
        says: Vec<String>,
    }
);
