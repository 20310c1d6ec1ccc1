//! The real time of day.

use jiff::Timestamp;
use nodeward_actors::ports::Clock;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
