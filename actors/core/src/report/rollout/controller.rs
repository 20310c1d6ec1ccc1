//! Whether a controller is running, going by nodeward's own Lease.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    ports::{Lease, PortResult},
    time::{between, whole_seconds},
};

/// A leader renews its Lease every 2 seconds. The rest allows for a failover, and for this machine's clock.
const MAX_AGE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Controller {
    Running,
    /// A controller that runs without leader election has no Lease, and looks like this too.
    NotRunning {
        last_renewed: Option<Timestamp>,
    },
    Unknown {
        why: String,
    },
}

impl Controller {
    pub fn from_leases(leases: PortResult<Vec<Lease>>, now: Timestamp) -> Self {
        match leases.map(|leases| leases.into_iter().filter_map(|lease| lease.renewed).max()) {
            Ok(Some(renewed)) if between(renewed, now) <= MAX_AGE => Self::Running,
            Ok(renewed) => Self::NotRunning { last_renewed: renewed.map(whole_seconds) },
            Err(error) => Self::Unknown { why: format!("{} {}", error.action, error.kind) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::{ErrorKind, PortError};

    #[test]
    fn only_a_recent_renewal_is_running_and_a_failed_read_is_unknown() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let of = |renewals: &[i64]| {
            let lease =
                |second: &i64| Lease { namespace: "nodeward".to_owned(), renewed: Some(at(*second)), acquired: None };
            Controller::from_leases(Ok(renewals.iter().map(lease).collect()), at(100))
        };
        for renewals in [&[40][..], &[0, 99], &[130]] {
            assert_eq!(of(renewals), Controller::Running, "{renewals:?}");
        }
        assert_eq!(of(&[39, 0]), Controller::NotRunning { last_renewed: Some(at(39)) });
        assert_eq!(of(&[]), Controller::NotRunning { last_renewed: None });
        let denied = Controller::from_leases(Err(PortError::new(ErrorKind::Denied, "list leases", "")), at(100));
        assert_eq!(denied, Controller::Unknown { why: "list leases was denied".to_owned() });
    }
}
