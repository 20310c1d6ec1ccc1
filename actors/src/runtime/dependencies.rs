//! What a process hands to the actors.

use std::rc::Rc;

use nodeward_core::{
    model::ClusterIdentity,
    ports::{Clock, Cloud, Cluster, HistoryStore, Rollouts},
    settings::{HistorySettings, Mode, RolloutSettings, Settings},
};

use super::{journal::Journal, metrics::Metrics};

/// What the actors are always given.
pub struct Dependencies {
    pub settings: Settings,
    pub site: ClusterIdentity,
    pub cloud: Rc<dyn Cloud>,
    pub cluster: Rc<dyn Cluster>,
    pub clock: Rc<dyn Clock>,
    pub journal: Rc<dyn Journal>,
    pub metrics: Metrics,
}

/// The jobs that run only if they are asked for, each with its settings and its port.
#[derive(Clone, Default)]
pub struct Extras {
    pub(crate) rollouts: Option<(RolloutSettings, Rc<dyn Rollouts>)>,
    pub(crate) history: Option<(HistorySettings, Rc<dyn HistoryStore>)>,
}

impl Extras {
    pub fn rollouts(&self) -> Option<&(RolloutSettings, Rc<dyn Rollouts>)> {
        self.rollouts.as_ref()
    }

    #[must_use]
    pub fn with_rollouts(mut self, settings: RolloutSettings, port: Rc<dyn Rollouts>) -> Self {
        self.rollouts = (settings.mode != Mode::Off).then_some((settings, port));
        self
    }

    #[must_use]
    pub fn with_history(mut self, settings: HistorySettings, port: Rc<dyn HistoryStore>) -> Self {
        self.history = Some((settings, port));
        self
    }
}
