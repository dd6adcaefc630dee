//! A report as coloured text.

mod cause;
mod exploration;
mod style;

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter, Write};

use self::style::{BAD, BOLD, DIM, DOUBTFUL, GOOD, label, styled};
use crate::digest::{self, counted};
use crate::{Cause, Evidence, Outcome, Report, Standing, TargetKind};

/// With the few lines that a command adds, a brief report stays within 120.
const MOST_LINES: usize = 114;
const LISTED_CAUSES: usize = 20;
/// How many remarks on one outcome a brief report shows.
const LISTED_REMARKS: usize = 4;

/// How much of a report is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The list of causes, and as many of the first as fit, each cut down to what is in question.
    Brief,
    /// Every cause, with its whole exchange and all of its checks.
    Full,
}

/// The brief report as text with ANSI styles, which `anstream` drops where they are not wanted.
pub fn render(report: &Report) -> String {
    render_in(report, Detail::Brief)
}

/// The report as text with ANSI styles. The list of causes and the verdict come last, where a
/// terminal leaves them in view.
pub fn render_in(report: &Report, detail: Detail) -> String {
    let causes = report.causes();
    let remarks = fmt::from_fn(|f| write_remarks(f, report, detail)).to_string();
    let story =
        fmt::from_fn(|f| report.simulation.iter().try_for_each(|it| crate::story::write(f, it)));
    let ending = fmt::from_fn(|f| {
        let table = report.exploration();
        if detail == Detail::Full && !table.is_empty() {
            exploration::write_table(f, &table)?;
        }
        write_list(f, report, &causes, detail)?;
        write_summary(f, report)?;
        report.gate.iter().try_for_each(|gate| write!(f, "\n{gate}"))
    })
    .to_string();
    let mut room =
        detail.limit(MOST_LINES).saturating_sub(remarks.lines().chain(ending.lines()).count());
    let mut entries = String::new();
    for cause in
        causes.iter().filter(|it| detail == Detail::Full || it.outcome != Outcome::KnownFailure)
    {
        let entry = format!("{}\n", cause::entry(cause, detail));
        match room.checked_sub(entry.lines().count()) {
            None if !entries.is_empty() => break,
            left => room = left.unwrap_or_default(),
        }
        entries += &entry;
    }
    format!("{remarks}{entries}{story}{ending}")
}

/// Text from a hub or a user, with control, bidirectional and invisible characters spelt out, so
/// that it can neither restyle the terminal nor forge a line.
pub fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '"' | '\'' | '\\' => f.write_char(character),
            _ => character.escape_debug().fmt(f),
        })
    })
}

/// A cause in brief, as text without styles.
pub(crate) fn plain_cause(cause: &Cause) -> String {
    plain(cause::entry(cause, Detail::Brief))
}

/// Evidence in brief, as text without styles.
pub(crate) fn plain_evidence(evidence: &Evidence) -> String {
    plain(fmt::from_fn(|f| cause::write_evidence(f, evidence, Detail::Brief)))
}

impl Detail {
    /// How many of something to show, if a brief report shows `few`.
    fn limit(self, few: usize) -> usize {
        if self == Self::Brief { few } else { usize::MAX }
    }
}

fn plain(styled: impl Display) -> String {
    anstream::adapter::strip_str(&styled.to_string()).to_string()
}

fn write_remarks(f: &mut Formatter<'_>, report: &Report, detail: Detail) -> fmt::Result {
    for outcome in digest::TROUBLES.into_iter().rev() {
        let mut remarks = Vec::from_iter(digest::remarks(report, outcome));
        remarks.sort_by_key(|(_, checks)| Reverse(checks.len()));
        let unlisted = remarks.split_off(remarks.len().min(detail.limit(LISTED_REMARKS)));
        for (why, checks) in &remarks {
            writeln!(f, "{} ({}) {}", label(outcome), checks.len(), escaped(why))?;
            cause::write_names(f, "checks", checks, detail)?;
        }
        if !unlisted.is_empty() {
            let checks: usize = unlisted.iter().map(|(_, checks)| checks.len()).sum();
            let reasons = counted(unlisted.len(), "more reason");
            writeln!(f, "{} ({checks}) for {reasons}, which --verbose shows", label(outcome))?;
        }
        if !remarks.is_empty() {
            writeln!(f)?;
        }
    }
    for advice in &report.advice {
        let checks = counted(advice.opens, "more check");
        writeln!(f, "To run {checks}: {}", styled(BOLD, escaped(&advice.command)))?;
        writeln!(f, "  {}\n", escaped(&advice.note))?;
    }
    Ok(())
}

fn write_list(
    f: &mut Formatter<'_>,
    report: &Report,
    causes: &[Cause],
    detail: Detail,
) -> fmt::Result {
    if causes.is_empty() {
        return Ok(());
    }
    writeln!(f, "{}", styled(BOLD, format_args!("{}:", counted(causes.len(), "cause"))))?;
    let (listed, unlisted) = causes.split_at(causes.len().min(detail.limit(LISTED_CAUSES)));
    let width = listed.iter().map(|it| it.outcome.to_string().len()).max().unwrap_or_default();
    for cause in listed {
        let outcome = styled(style::of_outcome(cause.outcome), format!("{:width$}", cause.outcome));
        let extent = styled(DIM, format!("({})", digest::extent(cause)));
        writeln!(f, "  {outcome}  {} {extent}", escaped(&cause.title))?;
    }
    if !unlisted.is_empty() {
        writeln!(f, "  and {} more", unlisted.len())?;
    }
    if detail == Detail::Brief && report.simulation.is_none() {
        let hint = "--verbose shows all in full. After --json FILE, --only-failed FILE runs just these again.";
        writeln!(f, "{}", styled(DIM, hint))?;
    }
    writeln!(f)
}

fn write_summary(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if let Some(problem) = &report.problem {
        let label = styled(style::of_trouble(problem.verdict), "Problem:");
        writeln!(f, "{label} {}", escaped(&problem.message))?;
        for change in &problem.changes {
            writeln!(f, "  - {}", escaped(change))?;
        }
        writeln!(f)?;
    }
    write_promises(f, report)?;
    let counts = Outcome::ALL.iter().map(|&outcome| {
        let count = report.checks_with(outcome).count();
        format!("{count} {outcome}")
    });
    writeln!(f, "Checks:  {}", counts.collect::<Vec<_>>().join(", "))?;
    writeln!(f, "Reached: {}", digest::reach_summary(report))?;
    let table = report.exploration();
    if !table.is_empty() {
        writeln!(f, "Cells:   {} (each operation under each disturbance)", table.summary())?;
    }
    let seconds = digest::seconds(report.duration_ms);
    let [version, commit] = digest::build(report).map(escaped);
    writeln!(f, "Hub:     version {version}, commit {commit}")?;
    let start = report.started_at.as_deref().map(|at| format!(", started {}", escaped(at)));
    writeln!(f, "Run:     seed {}, {seconds}{}", report.seed, start.unwrap_or_default())?;
    for caveat in digest::caveats(report) {
        writeln!(f, "{}", styled(DOUBTFUL, escaped(&caveat)))?;
    }
    write_verdict(f, report)
}

fn write_promises(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if !report.promises.is_empty() {
        writeln!(f, "Promises:")?;
    }
    for (&promise, &standing) in &report.promises {
        let style = match standing {
            Standing::Held => GOOD,
            Standing::Broken => BAD,
            Standing::Untested => DOUBTFUL,
        };
        let standing = styled(style, format!("{standing:<8}"));
        writeln!(
            f,
            "  {promise:<11}  {standing}  {}",
            styled(DIM, digest::tried(report, promise))
        )?;
    }
    Ok(())
}

fn write_verdict(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let style = if digest::is_clean(report) { GOOD } else { style::of_trouble(report.verdict) };
    let verdict = styled(style, report.verdict);
    let (scope, subject) = (digest::scope(report), escaped(digest::subject(report)));
    let advice = match report.target.kind {
        TargetKind::Embedded => "; give a URL to judge yours",
        _ => "",
    };
    writeln!(f, "Verdict: {verdict} ({scope}) for {subject}{advice}")
}
