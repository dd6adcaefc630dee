//! A report as a Markdown summary, for a pull request or a CI job's page.

use std::collections::BTreeSet;

use crate::digest::{self, RootCause};
use crate::{Outcome, Report, Simulation, Verdict};

/// No entry begins past this size, which keeps the whole within the 65,536 of a GitHub comment.
const ENOUGH_BYTES: usize = 40_000;
/// How many causes of one outcome are listed.
const LISTED_CAUSES: usize = 10;
/// How many characters of one text are shown.
const LONGEST_TEXT: usize = 400;

/// The verdict, the counts, and the first root causes of each outcome.
pub fn render(report: &Report) -> String {
    let mark = match report.verdict {
        Verdict::Conforms => "✅",
        Verdict::Fails => "❌",
        Verdict::Inconclusive => "⚠️",
    };
    let (verdict, scope) = (report.verdict, digest::scope(report));
    let mut page = format!("## {mark} hubcheck: {verdict} ({scope})\n\n");
    page += &format!(
        "Judged {} with seed {} in {}.\n\n",
        code(digest::subject(report)),
        report.seed,
        digest::seconds(report.duration_ms),
    );
    if let Some(problem) = &report.problem {
        page += &format!("> **Problem:** {}\n\n", code(&problem.message));
        let changes = problem.changes.iter().take(LISTED_CAUSES);
        page.extend(changes.map(|change| format!("- {}\n\n", code(change))));
    }
    page.extend(digest::stale_entries(report).map(|stale| format!("> {}\n\n", code(&stale))));
    page += &counts(report);
    page += &format!("Reached {}.\n", digest::reach_summary(report));
    page.extend(report.simulation.as_ref().map(simulation));
    for outcome in digest::TROUBLES {
        add_section(&mut page, report, outcome);
    }
    page
}

fn counts(report: &Report) -> String {
    let row = |cell: &dyn Fn(Outcome) -> String| {
        let cells: Vec<_> = Outcome::ALL.iter().copied().map(cell).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    row(&|outcome| outcome.to_string())
        + &row(&|_| "--:".into())
        + &row(&|outcome| report.checks_with(outcome).count().to_string())
        + "\n"
}

fn simulation(simulation: &Simulation) -> String {
    let invariants = &simulation.invariants;
    format!(
        "\nSeeds: {}. Operations: {}. Invariants: {} judged of {}, {} broken.\n",
        simulation.seeds,
        simulation.operations,
        invariants.iter().filter(|it| it.judgments > 0).count(),
        invariants.len(),
        invariants.iter().filter(|it| it.violations > 0).count(),
    )
}

fn add_section(page: &mut String, report: &Report, outcome: Outcome) {
    let causes = digest::root_causes(report, outcome);
    let remarks = digest::remarks(report, outcome);
    let total = causes.len() + remarks.len();
    if total == 0 {
        return;
    }
    let open = digest::is_fatal(report, outcome) || outcome == Outcome::Blocked;
    let open = if open { " open" } else { "" };
    let count = digest::counted(total, "cause");
    *page += &format!("\n<details{open}><summary><b>{outcome}</b>: {count}</summary>\n\n");
    let entries = (causes.iter().map(cause_entry)).chain(remarks.iter().map(remark_entry));
    let mut unlisted = total;
    for entry in entries.take(LISTED_CAUSES) {
        if page.len() < ENOUGH_BYTES {
            *page += &entry;
            unlisted -= 1;
        }
    }
    if unlisted > 0 {
        *page += &format!("- {unlisted} more in the HTML and JSON reports\n");
    }
    *page += "\n</details>\n";
}

fn cause_entry(cause: &RootCause) -> String {
    let finding = cause.finding;
    let (rule, statement) = (prose(&finding.rule), prose(&finding.statement));
    let mut entry = format!("- **{rule}** ({}) {statement}\n", finding.level);
    entry += &field("expected", &code(&finding.expected));
    entry += &field("actual", &code(&finding.actual));
    entry += &field("checks", &digest::some_names(&cause.checks, code));
    entry.extend(cause.rerun.map(|command| field("rerun", &code(command))));
    entry
}

fn remark_entry((why, checks): (&&str, &BTreeSet<&str>)) -> String {
    format!("- {}\n", code(why)) + &field("checks", &digest::some_names(checks, code))
}

fn field(name: &str, value: &str) -> String {
    format!("  - {name}: {value}\n")
}

/// A code span, the one place where a forge makes no link, mention or emoji of a hub's text.
fn code(text: &str) -> String {
    let text = digest::clipped(text, LONGEST_TEXT);
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// The catalogue's own words. Their code spans stay, and all else that Markdown acts on is escaped.
fn prose(text: &str) -> String {
    let mut prose = String::new();
    for (piece, is_code) in digest::spans(&digest::clipped(text, LONGEST_TEXT)) {
        if is_code {
            prose += &code(piece);
            continue;
        }
        for character in piece.chars() {
            prose.extend("\\*_[]<>&~$|!".contains(character).then_some('\\'));
            prose.push(character);
        }
    }
    prose
}
