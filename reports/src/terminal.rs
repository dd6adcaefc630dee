//! A report as coloured text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter, Write};

use anstyle::{AnsiColor, Style};

use crate::digest::{self, RootCause};
use crate::{Body, CheckResult, Finding, Message, Outcome, Report, TargetKind, Verdict};

/// The report as text with ANSI styles, which `anstream` drops where they are not wanted.
///
/// What matters most comes last, where a terminal leaves it in view.
pub fn render(report: &Report) -> String {
    fmt::from_fn(|f| {
        write_remarks(f, report, Outcome::Skipped)?;
        write_remarks(f, report, Outcome::Blocked)?;
        write_findings(f, report)?;
        report.simulation.iter().try_for_each(|it| crate::story::write(f, it))?;
        write_summary(f, report)
    })
    .to_string()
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

/// The findings of one check with their exchanges, as text without styles.
pub(crate) fn plain_findings(check: &CheckResult) -> String {
    let styled = fmt::from_fn(|f| {
        for finding in &check.findings {
            write_finding(f, finding, digest::weight(check, finding), true)?;
        }
        write_log(f, check.hub_log.as_deref())?;
        write_rerun(f, check.rerun.as_deref())
    });
    anstream::adapter::strip_str(&styled.to_string()).to_string()
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

fn write_remarks(f: &mut Formatter<'_>, report: &Report, outcome: Outcome) -> fmt::Result {
    let hub_log = digest::hub_logs(report);
    for (why, checks) in digest::remarks(report, outcome) {
        let (label, count) = (label(outcome), checks.len());
        writeln!(f, "{label} ({count}) {}", escaped(why))?;
        write_log(f, hub_log(&checks))?;
        write_checks(f, &checks)?;
        writeln!(f)?;
    }
    Ok(())
}

fn write_findings(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let hub_log = digest::hub_logs(report);
    for outcome in [Outcome::KnownFailure, Outcome::Warned, Outcome::Failed] {
        for RootCause { finding, rerun, checks } in digest::root_causes(report, outcome) {
            // A sound hub may earn many warnings, whose exchanges would bury the failures.
            write_finding(f, finding, outcome, digest::is_fatal(report, outcome))?;
            if digest::is_fatal(report, outcome) {
                write_log(f, hub_log(&checks))?;
            }
            write_checks(f, &checks)?;
            write_rerun(f, rerun)?;
            writeln!(f)?;
        }
        write_remarks(f, report, outcome)?;
    }
    Ok(())
}

fn write_finding(
    f: &mut Formatter<'_>,
    finding: &Finding,
    outcome: Outcome,
    with_exchange: bool,
) -> fmt::Result {
    let rule = styled(BOLD, escaped(&finding.rule));
    let (label, level) = (label(outcome), finding.level);
    writeln!(f, "{label} {rule} ({level}) {}", escaped(&finding.statement))?;
    write_field(f, "source", escaped(&finding.source))?;
    write_field(f, "expected", escaped(&finding.expected))?;
    write_field(f, "actual", escaped(&finding.actual))?;
    if with_exchange && let Some(exchange) = &finding.exchange {
        write_message(f, "request", &exchange.request)?;
        match &exchange.response {
            Some(response) => write_message(f, "response", response)?,
            None => write_field(f, "response", "none")?,
        }
    }
    Ok(())
}

fn write_checks(f: &mut Formatter<'_>, checks: &BTreeSet<&str>) -> fmt::Result {
    write_field(f, "checks", digest::some_names(checks, |id| escaped(id).to_string()))
}

fn write_rerun(f: &mut Formatter<'_>, command: Option<&str>) -> fmt::Result {
    command.map_or(Ok(()), |command| write_field(f, "rerun", escaped(command)))
}

fn write_log(f: &mut Formatter<'_>, log: Option<&str>) -> fmt::Result {
    const SHOWN_LINES: usize = 10;
    let lines: Vec<_> = log.unwrap_or_default().lines().collect();
    let shown = lines.iter().skip(lines.len().saturating_sub(SHOWN_LINES));
    let names = std::iter::once("hub log").chain(std::iter::repeat(""));
    (names.zip(shown)).try_for_each(|(name, line)| write_field(f, name, styled(DIM, escaped(line))))
}

fn write_message(f: &mut Formatter<'_>, name: &str, message: &Message) -> fmt::Result {
    write_field(f, name, escaped(&message.start_line))?;
    for (header, value) in &message.headers {
        let line = format_args!("{}: {}", escaped(header), escaped(value));
        write_field(f, "", styled(DIM, line))?;
    }
    write_body(f, &message.body)
}

fn write_body(f: &mut Formatter<'_>, body: &Body) -> fmt::Result {
    if body.length == 0 {
        return Ok(());
    }
    let content = body.content.strip_suffix('\n').unwrap_or(&body.content);
    write_field(f, "", escaped(content))?;
    let note = body.note().map(|note| styled(DIM, format!("({note})")));
    note.map_or(Ok(()), |note| write_field(f, "", note))
}

fn write_summary(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if let Some(problem) = &report.problem {
        let label = styled(verdict_style(problem.verdict), "Problem:");
        writeln!(f, "{label} {}", escaped(&problem.message))?;
        for change in &problem.changes {
            writeln!(f, "  - {}", escaped(change))?;
        }
        writeln!(f)?;
    }
    let counts = Outcome::ALL.iter().map(|&outcome| {
        let count = report.checks_with(outcome).count();
        format!("{count} {outcome}")
    });
    writeln!(f, "Checks:  {}", counts.collect::<Vec<_>>().join(", "))?;
    writeln!(f, "Reached: {}", digest::reach_summary(report))?;
    let seconds = digest::seconds(report.duration_ms);
    writeln!(f, "Run:     seed {}, {seconds}", report.seed)?;
    write_verdict(f, report)
}

fn write_verdict(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let verdict = styled(verdict_style(report.verdict), report.verdict);
    let (scope, subject) = (digest::scope(report), escaped(digest::subject(report)));
    let advice = match report.target.kind {
        TargetKind::Embedded => "; give a URL to judge yours",
        _ => "",
    };
    writeln!(f, "Verdict: {verdict} ({scope}) for {subject}{advice}")
}

fn write_field(f: &mut Formatter<'_>, name: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "  {name:<9} {value}")
}

fn label(outcome: Outcome) -> impl Display {
    let style = match outcome {
        Outcome::Passed => GOOD,
        Outcome::Failed => BAD,
        Outcome::Warned | Outcome::Blocked => DOUBTFUL,
        Outcome::Skipped | Outcome::KnownFailure => BOLD,
    };
    styled(style, outcome.to_string().to_uppercase())
}

fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Conforms => GOOD,
        Verdict::Fails => BAD,
        Verdict::Inconclusive => DOUBTFUL,
    }
}

fn styled(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}
