//! A scenario's `config`: the keys of the config file, with two defaults of its own.

use nodeward_core::settings::{HistorySettings, Mode, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Without a `history` table, no history is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Config {
    #[serde(flatten)]
    pub given: Settings,
}

impl Config {
    pub fn without_history(settings: Settings) -> Self {
        Self { given: Settings { history: HistorySettings { mode: Some(Mode::Off), ..settings.history }, ..settings } }
    }

    /// The cluster is `demo` unless the config names another.
    pub fn settings(&self) -> Settings {
        let cluster_name = if self.given.cluster_name.is_empty() { "demo" } else { &self.given.cluster_name };
        Settings { cluster_name: cluster_name.to_owned(), ..self.given.clone() }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::without_history(Settings::default())
    }
}

impl TryFrom<Map<String, Value>> for Config {
    type Error = serde_json::Error;

    fn try_from(keys: Map<String, Value>) -> Result<Self, Self::Error> {
        let keeps_history = keys.contains_key("history");
        let settings = serde_json::from_value(keys.into())?;
        Ok(if keeps_history { Self { given: settings } } else { Self::without_history(settings) })
    }
}
