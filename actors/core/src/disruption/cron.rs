//! A budget's schedule, as Karpenter reads it: the standard grammar of robfig/cron v3.0.1, in UTC.
//!
//! Other crons differ where it matters here: they take weekday 7 and `sat-sun`, which Karpenter refuses.

use std::str::FromStr;

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime},
    tz::Offset,
};

/// Karpenter looks for a firing until the end of this many calendar years from now.
const YEARS_SEARCHED: i16 = 5;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadSchedule {
    #[error("it needs 5 fields, and has {0}")]
    FieldCount(usize),
    #[error("{0} is not a known shorthand")]
    Shorthand(String),
    #[error("{item:?} is not a valid {field}")]
    Malformed { field: &'static str, item: String },
    #[error("{field} {item} is outside {least}-{most}")]
    OutOfRange { field: &'static str, item: String, least: i8, most: i8 },
    #[error("the {field} range {item} runs backwards")]
    Backwards { field: &'static str, item: String },
}

struct Field {
    name: &'static str,
    least: i8,
    most: i8,
    /// Names for the values. The first name means `least`.
    words: &'static [&'static str],
}

const MINUTE: Field = Field { name: "minute", least: 0, most: 59, words: &[] };
const HOUR: Field = Field { name: "hour", least: 0, most: 23, words: &[] };
const DAY: Field = Field { name: "day", least: 1, most: 31, words: &[] };
const MONTH: Field = Field {
    name: "month",
    least: 1,
    most: 12,
    words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
const WEEKDAY: Field =
    Field { name: "weekday", least: 0, most: 6, words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] };

/// The values that one field lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Values {
    bits: u64,
    /// An item was `*` or `?`, with no step above 1. Listing every value is not the same.
    is_wildcard: bool,
}

impl Values {
    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }

    fn first_from(self, value: i8) -> Option<i8> {
        let later = self.bits >> value << value;
        (later != 0).then(|| later.trailing_zeros().try_into().ok()).flatten()
    }
}

impl Field {
    fn parse(&self, text: &str) -> Result<Values, BadSchedule> {
        let mut values = Values::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            let listed = self.parse_item(item)?;
            values.bits |= listed.bits;
            values.is_wildcard |= listed.is_wildcard;
        }
        Ok(values)
    }

    fn parse_item(&self, item: &str) -> Result<Values, BadSchedule> {
        let Self { name: field, least, most, .. } = *self;
        let malformed = || BadSchedule::Malformed { field, item: item.to_owned() };
        let (range, step) = split(item, '/');
        let (low, high) = split(range, '-');
        let is_star = matches!(low, "*" | "?");

        let value = |text| self.value(text).ok_or_else(malformed);
        let (first, last) = match high {
            _ if is_star => (least.into(), most.into()),
            Some(high) => (value(low)?, value(high)?),
            None if step.is_some() => (value(low)?, most.into()),
            None => (value(low)?, value(low)?),
        };
        let step = step.map_or(Some(1), number).filter(|step| *step > 0).ok_or_else(malformed)?;
        if [first, last].iter().any(|end| !(least.into()..=most.into()).contains(end)) {
            return Err(BadSchedule::OutOfRange { field, item: item.to_owned(), least, most });
        }
        if first > last {
            return Err(BadSchedule::Backwards { field, item: item.to_owned() });
        }
        let bits = (first..=last).filter(|value| (value - first) % step == 0).map(|value| 1_u64 << value).sum();
        Ok(Values { bits, is_wildcard: is_star && step == 1 })
    }

    fn value(&self, text: &str) -> Option<i64> {
        let lower: String = text.chars().filter_map(|letter| letter.to_lowercase().next()).collect();
        let named = (self.least.into()..).zip(self.words).find(|(_, word)| **word == lower);
        named.map(|(value, _)| value).or_else(|| number(text))
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Accepts a plus sign and leading zeros.
fn number(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| !text.starts_with('-'))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Schedule {
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    weekdays: Values,
}

impl FromStr for Schedule {
    type Err = BadSchedule;

    fn from_str(text: &str) -> Result<Self, BadSchedule> {
        let spelt_out = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            other if other.starts_with('@') => return Err(BadSchedule::Shorthand(other.to_owned())),
            other => other,
        };
        let fields: Vec<&str> = spelt_out.split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(BadSchedule::FieldCount(fields.len()));
        };
        Ok(Self {
            minutes: MINUTE.parse(minutes)?,
            hours: HOUR.parse(hours)?,
            days: DAY.parse(days)?,
            months: MONTH.parse(months)?,
            weekdays: WEEKDAY.parse(weekdays)?,
        })
    }
}

impl Schedule {
    /// The first firing strictly after `time`, if Karpenter's search reaches one.
    pub(crate) fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let in_utc =
            |seconds| Some(Offset::UTC.to_datetime(time.checked_add(SignedDuration::from_secs(seconds)).ok()?));
        let last_year = in_utc(1)?.year() + YEARS_SEARCHED;
        let next_minute = in_utc(60)?;

        let (mut date, mut earliest) = (next_minute.date(), (next_minute.hour(), next_minute.minute()));
        while date.year() <= last_year {
            if !self.months.has(date.month()) {
                date = date.last_of_month();
            } else if let Some(firing) = self.first_on(date, earliest) {
                return Offset::UTC.to_timestamp(firing).ok();
            }
            (date, earliest) = (date.tomorrow().ok()?, (0, 0));
        }
        None
    }

    /// Five years from 1970 hold every date, 29 February included, and every weekday in every month.
    pub(crate) fn ever_fires(&self) -> bool {
        self.next_after(Timestamp::UNIX_EPOCH).is_some()
    }

    /// Whether the schedule repeats every week.
    pub(crate) fn is_weekly(&self) -> bool {
        self.days.is_wildcard && (MONTH.least..=MONTH.most).all(|month| self.months.has(month))
    }

    fn first_on(&self, date: Date, (hour, minute): (i8, i8)) -> Option<DateTime> {
        let (day, weekday) = (self.days.has(date.day()), self.weekdays.has(date.weekday().to_sunday_zero_offset()));
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        let is_the_day = if needs_both { day && weekday } else { day || weekday };
        if !is_the_day {
            return None;
        }
        let (hour, minute) = match self.minutes.first_from(minute).filter(|_| self.hours.has(hour)) {
            Some(minute) => (hour, minute),
            None => (self.hours.first_from(hour + 1)?, self.minutes.first_from(0)?),
        };
        Some(date.at(hour, minute, 0, 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line has a schedule, a time, and what robfig/cron v3.0.1 made of them: a time, `never` or `refused`.
    const VECTORS: &str = include_str!("../../tests/vectors/cron.jsonl");

    #[test]
    fn every_schedule_is_read_and_searched_as_karpenter_does() {
        assert!(VECTORS.lines().count() > 200);
        for line in VECTORS.lines() {
            let (schedule, after, expected): (String, Timestamp, String) = serde_json::from_str(line).unwrap();
            let ours = match schedule.parse::<Schedule>().map(|schedule| schedule.next_after(after)) {
                Ok(Some(firing)) => firing.to_string(),
                Ok(None) => "never".to_owned(),
                Err(_) => "refused".to_owned(),
            };
            assert_eq!(ours, expected, "{line}");
        }
    }

    #[test]
    fn a_refusal_names_the_item() {
        for (schedule, why) in [
            ("0 0 * * sat-sun", "the weekday range sat-sun runs backwards"),
            ("0 0 * * 1,7", "weekday 7 is outside 0-6"),
            ("0 0 L * *", r#""L" is not a valid day"#),
            ("0 0 0 * * *", "it needs 5 fields, and has 6"),
            ("@reboot", "@reboot is not a known shorthand"),
        ] {
            assert_eq!(schedule.parse::<Schedule>().unwrap_err().to_string(), why);
        }
    }

    #[test]
    fn the_ends_of_time_are_no_trouble() {
        let daily: Schedule = "@daily".parse().unwrap();
        assert_eq!(daily.next_after(Timestamp::MAX), None);
        assert!(daily.next_after(Timestamp::MIN).is_some());
    }
}
