//! A duration as people write it in config files, scenarios and NodeRollouts: `30s`, `1h30m`.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::months;

pub const DAY: u64 = 24 * 60 * 60;
const YEAR: u64 = 366 * DAY;

/// Text is refused unless it is from `MIN` to `MAX` seconds. The default bounds are those of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period<const MIN: u64 = 1, const MAX: u64 = YEAR>(Duration);

impl<const MIN: u64, const MAX: u64> Period<MIN, MAX> {
    pub const LONGEST: Duration = Duration::from_secs(MAX);

    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_mins(minutes))
    }

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// Drops what is finer than a millisecond.
    pub fn in_milliseconds(duration: Duration) -> Self {
        Self(Duration::new(duration.as_secs(), duration.subsec_millis() * 1_000_000))
    }

    pub fn get(self) -> Duration {
        self.0
    }

    fn out_of_bounds() -> String {
        let longest = if MAX == YEAR { "a year".to_owned() } else { format!("{} days", MAX / DAY) };
        if MIN == 0 { format!("is longer than {longest}") } else { format!("is not between {MIN}s and {longest}") }
    }
}

impl<const MAX: u64> Default for Period<0, MAX> {
    fn default() -> Self {
        Self(Duration::ZERO)
    }
}

impl<const MIN: u64, const MAX: u64> TryFrom<String> for Period<MIN, MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            Ok(duration) if (Duration::from_secs(MIN)..=Self::LONGEST).contains(&duration) => Ok(Self(duration)),
            Ok(_) => Err(months::out_of_range(&text, &Self::out_of_bounds())),
            Err(error) => Err(format!("{text:?} is not a duration such as 30s, 5m or 1h: {error}")),
        }
    }
}

impl<const MIN: u64, const MAX: u64> fmt::Display for Period<MIN, MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl<const MIN: u64, const MAX: u64> From<Period<MIN, MAX>> for String {
    fn from(period: Period<MIN, MAX>) -> Self {
        period.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_keeps_its_own_bounds_and_names_them() {
        let setting = |text: &str| <Period>::try_from(text.to_owned());
        assert!(setting("1s").is_ok() && setting("366d").is_ok() && setting("367d").is_err());
        assert_eq!(setting("999ms").unwrap_err(), r#""999ms" is not between 1s and a year"#);

        let up_to_a_month = |text: &str| Period::<0, { 31 * DAY }>::try_from(text.to_owned());
        assert!(up_to_a_month("0s").is_ok() && up_to_a_month("31d").is_ok());
        assert_eq!(up_to_a_month("31d 1ms").unwrap_err(), r#""31d 1ms" is longer than 31 days"#);
    }
}
