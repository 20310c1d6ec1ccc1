//! What the budgets will allow as time goes on.

use jiff::{SignedDuration, Timestamp};

use super::{Budget, Budgets, Size, Window, is_active};

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
const FIVE_YEARS: SignedDuration = SignedDuration::from_hours(5 * 366 * 24);
/// Enough for hourly windows over five years, and for a window each minute over a month.
const MAX_BOUNDARIES: usize = 50_000;

/// When the budgets next allow a drifted node to be disrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// The time is now if they already allow it.
    At(Timestamp),
    Never,
    /// The schedules have more windows than are searched.
    Unknown,
}

impl Opening {
    fn time(self) -> Option<Timestamp> {
        match self {
            Self::At(time) => Some(time),
            Self::Never | Self::Unknown => None,
        }
    }
}

/// When nothing keeps all of a pool's nodes from being replaced at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlimited {
    Always,
    /// Between the windows of its budgets, next from this time.
    AtTimes(Timestamp),
}

impl Budgets {
    /// When the allowance for `total` nodes is next different, and what it is then. An inner `None` is no limit.
    pub fn next_change(&self, now: Timestamp, total: usize) -> Option<(Timestamp, Option<usize>)> {
        let allowance = |time| self.in_force(time, total).map(|(_, allowed)| allowed);
        let present = allowance(now);
        let differs = |active: &[&Budget]| active.iter().map(|budget| budget.allows(total)).min() != present;
        // A scheduled budget has no effect if one without a schedule is stricter.
        let standing = self.limits.iter().filter(|budget| budget.recurrence.is_none());
        let ceiling = standing.map(|budget| budget.allows(total)).min().unwrap_or(usize::MAX);
        let matters = |budget: &Budget| budget.recurrence.is_none() || budget.allows(total) < ceiling;
        first_time(&self.only(matters), now, differs).time().map(|time| (time, allowance(time)))
    }

    /// When the allowance for `total` nodes is next more than `used`.
    pub fn next_above(&self, now: Timestamp, total: usize, used: usize) -> Option<Timestamp> {
        first_time_without(&self.only(|budget| budget.allows(total) <= used), now).time()
    }

    pub fn opening(&self, now: Timestamp) -> Opening {
        first_time_without(&self.only(|budget| budget.allows(1) == 0), now)
    }

    /// A budget of 100% is no limit. A node count is a limit, however small the pool is today.
    pub fn unlimited(&self, now: Timestamp) -> Option<Unlimited> {
        let limits = self.only(|budget| !matches!(budget.size, Size::Percent(100..)));
        if limits.is_empty() {
            return Some(Unlimited::Always);
        }
        first_time_without(&limits, now).time().map(Unlimited::AtTimes)
    }

    fn only(&self, is_wanted: impl Fn(&Budget) -> bool) -> Vec<&Budget> {
        self.limits.iter().filter(|budget| is_wanted(budget)).collect()
    }
}

fn first_time_without(budgets: &[&Budget], now: Timestamp) -> Opening {
    if budgets.iter().any(|budget| budget.recurrence.is_none()) {
        return Opening::Never;
    }
    first_time(budgets, now, |active| active.is_empty())
}

/// Steps from one start or end of a window to the next, until the budgets that are active pass the test.
fn first_time(budgets: &[&Budget], now: Timestamp, test: impl Fn(&[&Budget]) -> bool) -> Opening {
    let mut recurrences = budgets.iter().filter_map(|budget| budget.recurrence.as_ref());
    let cycle = if recurrences.all(|recurrence| recurrence.schedule.is_weekly()) { WEEK } else { FIVE_YEARS };
    let horizon = now.checked_add(cycle).unwrap_or(Timestamp::MAX);

    let mut windows: Vec<Option<Window>> = budgets.iter().map(|budget| budget.window_from(now)).collect();
    let mut time = now;
    for _ in 0..MAX_BOUNDARIES {
        let active = budgets.iter().zip(&windows).filter(|(_, window)| is_active(**window, time));
        if test(&active.map(|(budget, _)| *budget).collect::<Vec<_>>()) {
            return Opening::At(time);
        }
        let boundaries =
            windows.iter().flatten().map(|window| if window.start > time { window.start } else { window.end });
        let Some(next) = boundaries.min().filter(|next| *next <= horizon) else { return Opening::Never };
        time = next;
        for (budget, window) in budgets.iter().zip(&mut windows) {
            if window.is_some_and(|window| window.end <= time) {
                *window = budget.window_from(time);
            }
        }
    }
    Opening::Unknown
}
