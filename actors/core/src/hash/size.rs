//! Kubernetes quantities, reduced to the text that Go prints for them.

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10^-9, in steps of 10^3.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANO: u128 = 1_000_000_000;

#[derive(Clone, Copy)]
enum Unit {
    /// A power of 1024.
    Binary(usize),
    /// A power of ten, written as a suffix.
    Decimal(i64),
    /// A power of ten, written as `e3`.
    Exponent(i64),
}

impl Unit {
    fn parse(suffix: &str) -> Option<Self> {
        if let Some((power, _)) = (-9..).step_by(3).zip(DECIMAL_SUFFIXES).find(|(_, known)| *known == suffix) {
            return Some(Self::Decimal(power));
        }
        if let Some(power) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
            return Some(Self::Binary(power));
        }
        let power: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
        Some(Self::Exponent(power.into()))
    }
}

pub(super) struct Size<'a> {
    text: &'a str,
    /// The digits before the point, without leading zeros.
    whole: &'a str,
    fraction: &'a str,
    unit: Unit,
    /// The magnitude in billionths, rounded away from zero.
    nanos: u128,
}

impl<'a> Size<'a> {
    /// `None` for a malformed size, or one of 2^63 or more.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let whole = whole.trim_start_matches('0');
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let unit = Unit::parse(suffix)?;
        let nanos = nanos(whole, fraction, unit)?;
        (!text.is_empty() && nanos / NANO < 1 << 63).then_some(Self { text, whole, fraction, unit, nanos })
    }

    pub(super) fn format_name(&self) -> &'static str {
        match self.unit {
            Unit::Binary(_) => "BinarySI",
            Unit::Decimal(_) => "DecimalSI",
            Unit::Exponent(_) => "DecimalExponent",
        }
    }

    pub(super) fn canonical(&self) -> String {
        if self.nanos == 0 {
            return "0".to_owned();
        }
        if self.is_kept_as_written() {
            return self.text.to_owned();
        }
        let sign = if self.text.starts_with('-') { "-" } else { "" };
        let is_whole_kibibytes = self.nanos.is_multiple_of(NANO) && self.nanos >= 1024 * NANO;
        if matches!(self.unit, Unit::Binary(_)) && is_whole_kibibytes {
            let (number, steps) = reduce(self.nanos / NANO, 1024);
            return format!("{sign}{number}{}", BINARY_SUFFIXES[steps]);
        }
        match (self.unit, reduce(self.nanos, 1000)) {
            (Unit::Exponent(_), (number, steps @ 0..=2)) => {
                format!("{sign}{number}e-{}", 9 - 3 * steps)
            }
            (Unit::Exponent(_), (number, steps @ 4..)) => {
                format!("{sign}{number}e{}", 3 * steps - 9)
            }
            (_, (number, steps)) => format!("{sign}{number}{}", DECIMAL_SUFFIXES[steps]),
        }
    }

    /// Go keeps the input when its quick check takes it for canonical, even where it is not.
    fn is_kept_as_written(&self) -> bool {
        let digits = [self.whole, self.fraction].concat();
        match self.unit {
            Unit::Binary(power) => {
                self.fraction.is_empty()
                    && digits.len() + 3 * power <= 14
                    && digits.parse::<u64>().is_ok_and(|number| number % 8 != 0)
            }
            Unit::Decimal(power) | Unit::Exponent(power) => {
                let scale = power - length(self.fraction);
                !self.whole.is_empty()
                    && digits.len() <= 18
                    && !digits.ends_with("000")
                    && scale % 3 == 0
                    && scale >= -9
            }
        }
    }
}

/// Works on decimal digits, because a fraction may be longer than any integer type.
fn nanos(whole: &str, fraction: &str, unit: Unit) -> Option<u128> {
    let written = whole.bytes().chain(fraction.bytes());
    let mut lowest_first: Vec<u128> = written.rev().map(|digit| u128::from(digit - b'0')).collect();
    let power = match unit {
        Unit::Decimal(power) | Unit::Exponent(power) => power,
        Unit::Binary(power) => {
            multiply(&mut lowest_first, 1 << (10 * power));
            0
        }
    };
    let (mut total, mut has_remainder) = (0_u128, false);
    let places = power + 9 - length(fraction)..;
    for (place, digit) in places.zip(lowest_first).filter(|(_, digit)| *digit != 0) {
        match u32::try_from(place) {
            Ok(place) => {
                total = total.checked_add(10_u128.checked_pow(place)?.checked_mul(digit)?)?;
            }
            Err(_) => has_remainder = true,
        }
    }
    total.checked_add(has_remainder.into())
}

fn multiply(lowest_first: &mut Vec<u128>, factor: u128) {
    let mut carry = 0;
    for digit in lowest_first.iter_mut() {
        let product = *digit * factor + carry;
        (*digit, carry) = (product % 10, product / 10);
    }
    while carry > 0 {
        lowest_first.push(carry % 10);
        carry /= 10;
    }
}

/// Divides a positive number for as long as it divides evenly, and counts the steps.
fn reduce(mut number: u128, base: u128) -> (u128, usize) {
    let mut steps = 0;
    while number.is_multiple_of(base) {
        number /= base;
        steps += 1;
    }
    (number, steps)
}

fn length(digits: &str) -> i64 {
    i64::try_from(digits.len()).unwrap_or(i64::MAX / 2)
}

/// A quantity as a count, rounded up. A negative one is 0.
pub(crate) fn whole_units(text: &str) -> Option<usize> {
    let units = Size::parse(text)?.nanos.div_ceil(NANO);
    if text.starts_with('-') { Some(0) } else { units.try_into().ok() }
}

pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn sizes_print_as_go_prints_them() {
        for (written, canonical) in [
            ("1024Gi", "1Ti"),
            ("1000Gi", "1000Gi"),
            ("1000G", "1T"),
            ("1500G", "1500G"),
            ("Ti", "0"),
            ("102400Mi", "100Gi"),
            ("1.5Gi", "1536Mi"),
            ("1.1Gi", "1181116006400m"),
            ("0.5Ki", "512"),
            ("1.500T", "1.500T"),
            ("+007Gi", "+007Gi"),
            ("-2048Mi", "-2Gi"),
            ("20e10", "200e9"),
            ("1000e-3", "1"),
            ("1e-99", "1e-9"),
        ] {
            assert_eq!(Size::parse(written).unwrap().canonical(), canonical, "{written}");
        }
    }

    #[test]
    fn malformed_and_huge_sizes_are_refused() {
        for written in ["", "20GB", "1 Gi", "1e", "1e1.5", "8Ei", "1e2000000000", "\u{e9}"] {
            assert!(Size::parse(written).is_none(), "{written}");
        }
    }
}
