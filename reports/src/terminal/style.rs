//! Colours, labels and fields.

use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};

use crate::{Outcome, Verdict};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

pub fn write_field(f: &mut Formatter<'_>, name: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "  {name:<9} {value}")
}

/// One field of several lines.
pub fn write_lines(
    f: &mut Formatter<'_>,
    name: &str,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let names = std::iter::once(name).chain(std::iter::repeat(""));
    names.zip(lines).try_for_each(|(name, line)| write_field(f, name, line))
}

pub fn label(outcome: Outcome) -> impl Display {
    styled(of_outcome(outcome), outcome.to_string().to_uppercase())
}

pub fn of_outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Passed => GOOD,
        Outcome::Failed => BAD,
        Outcome::Warned | Outcome::Blocked => DOUBTFUL,
        Outcome::Skipped | Outcome::KnownFailure => BOLD,
    }
}

pub fn of_trouble(verdict: Verdict) -> Style {
    if verdict == Verdict::Fails { BAD } else { DOUBTFUL }
}

pub fn styled(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}
