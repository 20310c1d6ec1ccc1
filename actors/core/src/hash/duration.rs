//! Go's duration syntax, with its rounding: the nanoseconds are hashed, so they must be the same.

use super::size::split_digits;

const LIMIT: u64 = 1 << 63;

/// `None` for a malformed or overflowing duration.
pub(crate) fn nanoseconds(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_u64;
    loop {
        let (term, after) = first_term(rest)?;
        total = total.checked_add(term)?;
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(total) } else { total.try_into().ok() }
}

fn first_term(text: &str) -> Option<(u64, &str)> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let unit_length = rest.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(rest.len());
    let (unit, rest) = rest.split_at(unit_length);
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    Some((whole.checked_mul(unit)?.checked_add(fraction_of(unit, fraction))?, rest))
}

#[expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "Go computes this in doubles and truncates"
)]
fn fraction_of(unit: u64, digits: &str) -> u64 {
    let (mut numerator, mut denominator) = (0_u64, 1.0);
    for digit in digits.bytes() {
        let longer = numerator.saturating_mul(10).saturating_add(u64::from(digit - b'0'));
        if longer > LIMIT {
            break;
        }
        numerator = longer;
        denominator *= 10.0;
    }
    (numerator as f64 * (unit as f64 / denominator)) as u64
}

#[cfg(test)]
mod tests {
    use super::nanoseconds;

    #[test]
    fn terms_are_summed() {
        assert_eq!(nanoseconds("1m30.5s"), Some(90_500_000_000));
        assert_eq!(nanoseconds("-.5us"), Some(-500));
        assert_eq!(nanoseconds("-9223372036854775808ns"), Some(i64::MIN));
    }

    #[test]
    fn malformed_and_overflowing_durations_are_refused() {
        for text in ["", "-", "5", "1d", ".s", "1m 30s", "9223372036854775808ns", "3000000h"] {
            assert_eq!(nanoseconds(text), None, "{text}");
        }
    }
}
