//! When a replica is healthy, and when it is ready.

use std::time::Duration;

use nodeward_actors::runtime::metrics::MetricValues;
use tokio::time::Instant;

use super::Leadership;
use crate::k8s::Silences;

/// The supervisor checks the actors every few seconds, and waits for no server.
const STALL: Duration = Duration::from_secs(30);

/// An outage of Kubernetes or AWS is no reason to fail: a restart would not help.
pub fn health(leadership: Leadership, values: &MetricValues, now: Instant) -> Result<(), &'static str> {
    match leadership {
        Leadership::LeaderSince(since)
            if now.saturating_duration_since(values.supervisor_seen.unwrap_or(since)) > STALL =>
        {
            Err("the supervisor has stalled")
        }
        _ => Ok(()),
    }
}

pub fn readiness(leadership: Leadership, values: &MetricValues, watches: &Silences) -> Result<(), &'static str> {
    match leadership {
        Leadership::Candidate => Err("the leader election has not been joined yet"),
        Leadership::LeaderSince(_) if !values.synced => Err("classes, claims and pools have not all been listed yet"),
        Leadership::LeaderSince(_) if watches.is_stale() => Err("the watch of classes, claims or pools has stopped"),
        Leadership::LeaderSince(_) | Leadership::Standby => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use nodeward_core::model::Kind;

    use super::*;

    #[test]
    fn only_a_leader_whose_supervisor_has_stalled_is_unhealthy() {
        let start = Instant::now();
        let (leader, late) = (Leadership::LeaderSince(start), start + STALL * 2);
        let seen = |supervisor_seen| MetricValues { supervisor_seen, ..MetricValues::default() };
        assert!(health(leader, &seen(None), start).is_ok());
        assert!(health(leader, &seen(None), late).is_err());
        assert!(health(leader, &seen(Some(start)), late).is_err());
        assert!(health(leader, &seen(Some(late)), late).is_ok());
        assert!(health(Leadership::Standby, &seen(None), late).is_ok());
    }

    #[test]
    fn a_standby_is_ready_and_a_leader_once_it_has_synced() {
        let leader = Leadership::LeaderSince(Instant::now());
        let is_ready = |leadership, synced| {
            readiness(leadership, &MetricValues { synced, ..MetricValues::default() }, &Silences::default()).is_ok()
        };
        assert!(!is_ready(Leadership::Candidate, false));
        assert!(is_ready(Leadership::Standby, false));
        assert!(!is_ready(leader, false));
        assert!(is_ready(leader, true));
    }

    #[test]
    fn one_watch_that_has_stopped_makes_a_leader_unready() {
        let (leader, synced) =
            (Leadership::LeaderSince(Instant::now()), MetricValues { synced: true, ..MetricValues::default() });
        let is_ready = |seconds| {
            let watches =
                Silences([(Kind::NodePool, Duration::ZERO), (Kind::NodeClaim, Duration::from_secs(seconds))].into());
            readiness(leader, &synced, &watches).is_ok()
        };
        assert_eq!([90, 150].map(is_ready), [true, false]);
    }
}
