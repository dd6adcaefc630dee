//! Spans of time, in milliseconds.

/// One second.
pub const SECOND: u64 = 1_000;
/// One minute.
pub const MINUTE: u64 = 60 * SECOND;
/// One hour.
pub const HOUR: u64 = 60 * MINUTE;
/// One day.
pub const DAY: u64 = 24 * HOUR;
/// How far two clocks may differ, inclusive. Requests and key events have allowances of their own.
pub const CLOCK_SKEW: u64 = crate::registry::constant::CLOCK_SKEW_MS;
