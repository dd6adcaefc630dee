//! A report as coloured text.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display, Formatter, Write},
    time::Duration,
};

use anstyle::{AnsiColor, Style};

use crate::{
    Body, CheckResult, Encoding, Finding, Level, Message, Outcome, Reach, Report, TargetKind,
    Verdict,
};

/// The report as text with ANSI styles, which `anstream` drops where they are not wanted.
///
/// What matters most comes last, where a terminal leaves it in view.
pub fn render(report: &Report) -> String {
    fmt::from_fn(|f| {
        write_not_run(f, report, Outcome::Skipped)?;
        write_not_run(f, report, Outcome::Blocked)?;
        write_findings(f, report)?;
        report
            .simulation
            .iter()
            .try_for_each(|it| crate::story::write(f, it))?;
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

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

/// How many of a group's checks are named. The JSON report has them all.
const NAMED_CHECKS: usize = 5;

/// Findings with one rule, expectation and actual result.
struct RootCause<'a> {
    finding: &'a Finding,
    rerun: Option<&'a str>,
    checks: BTreeSet<&'a str>,
}

fn write_not_run(f: &mut Formatter<'_>, report: &Report, outcome: Outcome) -> fmt::Result {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for check in report.checks_with(outcome) {
        let why = check.message.as_deref().unwrap_or("no cause was recorded");
        groups.entry(why).or_default().insert(check.id.as_str());
    }
    let problem = report.problem.as_ref().map(|problem| &*problem.message);
    for (why, checks) in groups {
        let why = if Some(why) == problem {
            "see the problem below"
        } else {
            why
        };
        let (label, count) = (label(outcome), checks.len());
        writeln!(f, "{label} ({count}) {}", escaped(why))?;
        write_field(f, "checks", check_names(&checks))?;
        writeln!(f)?;
    }
    Ok(())
}

fn write_findings(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    for outcome in [Outcome::KnownFailure, Outcome::Warned, Outcome::Failed] {
        for cause in root_causes(report, outcome) {
            // A sound hub may earn many warnings, whose exchanges would bury the failures.
            let fatal = outcome == Outcome::Failed || (outcome == Outcome::Warned && report.strict);
            write_root_cause(f, &cause, outcome, fatal)?;
        }
        let checks = report.checks_with(outcome);
        for check in checks.filter(|check| check.findings.is_empty()) {
            let why = check.message.as_ref().unwrap_or(&check.title);
            let id = escaped(&check.id);
            writeln!(f, "{} {id}: {}\n", label(outcome), escaped(why))?;
        }
    }
    Ok(())
}

fn root_causes(report: &Report, outcome: Outcome) -> impl Iterator<Item = RootCause<'_>> {
    let mut causes = BTreeMap::new();
    for check in &report.checks {
        let findings = check.findings.iter();
        for finding in findings.filter(|finding| weight(check, finding) == outcome) {
            let key = (&finding.rule, &finding.expected, &finding.actual);
            let cause = causes.entry(key).or_insert_with(|| RootCause {
                finding,
                rerun: check.rerun.as_deref(),
                checks: BTreeSet::new(),
            });
            cause.checks.insert(&check.id);
        }
    }
    causes.into_values()
}

/// A `should` finding stays a warning in a check that failed for another cause.
fn weight(check: &CheckResult, finding: &Finding) -> Outcome {
    match (check.outcome, finding.level) {
        (Outcome::KnownFailure, _) => Outcome::KnownFailure,
        (_, Level::Must) => Outcome::Failed,
        (_, Level::Should) => Outcome::Warned,
    }
}

fn write_root_cause(
    f: &mut Formatter<'_>,
    cause: &RootCause,
    outcome: Outcome,
    with_exchange: bool,
) -> fmt::Result {
    let finding = cause.finding;
    let rule = styled(BOLD, escaped(&finding.rule));
    let (label, level) = (label(outcome), finding.level);
    writeln!(
        f,
        "{label} {rule} ({level}) {}",
        escaped(&finding.statement)
    )?;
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
    write_field(f, "checks", check_names(&cause.checks))?;
    if let Some(command) = cause.rerun {
        write_field(f, "rerun", escaped(command))?;
    }
    writeln!(f)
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
    let form = match (body.encoding, body.is_cut()) {
        (Encoding::Text, false) => return Ok(()),
        (Encoding::Text, true) => "cut",
        (Encoding::Base64url, false) => "base64url",
        (Encoding::Base64url, true) => "base64url, cut",
    };
    let note = format_args!("({form}; {} bytes in all)", body.length);
    write_field(f, "", styled(DIM, note))
}

fn write_summary(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if let Some(problem) = &report.problem {
        let label = styled(verdict_style(problem.verdict), "Problem:");
        writeln!(f, "{label} {}\n", escaped(&problem.message))?;
    }
    let counts = Outcome::ALL.iter().map(|&outcome| {
        let count = report.checks_with(outcome).count();
        format!("{count} {outcome}")
    });
    writeln!(f, "Checks:  {}", counts.collect::<Vec<_>>().join(", "))?;
    let coverage = &report.coverage;
    writeln!(
        f,
        "Reached: {} rules, {} routes, {} reason codes, {} x402 reasons",
        reached(&coverage.rules),
        reached(&coverage.routes),
        reached(&coverage.reasons),
        reached(&coverage.payment_reasons),
    )?;
    let seconds = Duration::from_millis(report.duration_ms).as_secs_f64();
    writeln!(f, "Run:     seed {}, {seconds:.1} s", report.seed)?;
    write_verdict(f, report)
}

fn write_verdict(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let verdict = styled(verdict_style(report.verdict), report.verdict);
    let strict = if report.strict { ", strict" } else { "" };
    write!(f, "Verdict: {verdict} ({} scope{strict})", report.scope)?;
    match (report.target.kind, &report.target.url) {
        (TargetKind::Embedded, _) => {
            writeln!(
                f,
                " for the embedded reference hub; give a URL to judge yours"
            )
        }
        (_, Some(url)) => writeln!(f, " for {}", escaped(url)),
        (_, None) => writeln!(f),
    }
}

fn write_field(f: &mut Formatter<'_>, name: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "  {name:<9} {value}")
}

fn check_names(checks: &BTreeSet<&str>) -> String {
    let named = checks.iter().take(NAMED_CHECKS);
    let named: Vec<_> = named.map(|id| escaped(id).to_string()).collect();
    match checks.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

fn reached(items: &BTreeMap<String, Reach>) -> String {
    let reached = items.values().filter(|&&reach| reach != Reach::Unreached);
    format!("{} of {}", reached.count(), items.len())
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
