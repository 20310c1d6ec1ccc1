//! A time in the binary form that Go hashes it in.

use jiff::Timestamp;

use super::size::split_digits;

const SECONDS_FROM_YEAR_ONE_TO_1970: i64 = 62_135_596_800;
const FORMAT: u8 = 1;
/// The offset is that of the controller's own clock, which is UTC in Karpenter's image.
const UTC_OFFSET: i16 = 0;

/// `None` unless `text` is an RFC 3339 time.
pub(super) fn binary(text: &str) -> Option<Vec<u8>> {
    let (whole, rest) = text.split_once('.').unwrap_or((text, ""));
    let (fraction, offset) = split_digits(rest);
    let seconds = format!("{whole}{offset}").parse::<Timestamp>().ok()?.as_second() + SECONDS_FROM_YEAR_ONE_TO_1970;
    let nanoseconds: u32 = format!("{fraction:0<9.9}").parse().ok()?;
    Some([&[FORMAT][..], &seconds.to_be_bytes(), &nanoseconds.to_be_bytes(), &UTC_OFFSET.to_be_bytes()].concat())
}
