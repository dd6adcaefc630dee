//! A report as a Markdown summary, for a pull request or a CI job's page.

use std::collections::BTreeSet;

use crate::{Cause, Decision, Outcome, Report, Simulation, Standing, Verdict, digest};

/// No entry begins past this size, which keeps the whole within the 65,536 of a GitHub comment.
const ENOUGH_BYTES: usize = 40_000;
/// The same for the conditions of the gate, which leave room for the causes.
const ENOUGH_BYTES_OF_GATE: usize = 10_000;
/// How many causes of one outcome are listed.
const LISTED_CAUSES: usize = 10;
const LISTED_ADVICE: usize = 3;
/// How many characters of one text are shown.
const LONGEST_TEXT: usize = 400;

/// The verdict, the counts, and the first causes of each outcome.
pub fn render(report: &Report) -> String {
    let mark = match digest::closed_gate(report).map_or(report.verdict, Decision::verdict) {
        Verdict::Conforms if digest::is_clean(report) => "✅",
        Verdict::Fails => "❌",
        Verdict::Conforms | Verdict::Inconclusive => "⚠️",
    };
    let (verdict, scope) = (report.verdict, digest::scope(report));
    let gated = report.gate.as_ref().map(|gate| format!("gate {}; the run: ", gate.word()));
    let mut page =
        format!("## {mark} hubcheck: {}{verdict} ({scope})\n\n", gated.unwrap_or_default());
    page.extend(report.gate.as_ref().map(conditions));
    page += &promises(report);
    page.extend(digest::caveats(report).iter().map(|caveat| format!("> {}\n\n", prose(caveat))));
    let [version, commit] = digest::build(report).map(code);
    page += &format!(
        "Judged {} (version {version}, commit {commit}) with seed {} in {}.\n\n",
        code(digest::subject(report)),
        report.seed,
        digest::seconds(report.duration_ms),
    );
    if let Some((start, arguments)) = report.started_at.as_ref().zip(digest::arguments(report)) {
        page += &format!("Started at {} as {}.\n\n", code(start), code(&arguments));
    }
    if let Some(problem) = &report.problem {
        page += &format!("> **Problem:** {}\n\n", code(&problem.message));
        let changes = problem.changes.iter().take(LISTED_CAUSES);
        page.extend(changes.map(|change| format!("- {}\n\n", code(change))));
    }
    page.extend(digest::stale_entries(report).map(|stale| format!("> {}\n\n", code(&stale))));
    page += &counts(report);
    page += &format!("Reached {}.\n", digest::reach_summary(report));
    let table = report.exploration();
    if !table.is_empty() {
        page += &format!("Each operation under each disturbance: {}.\n", table.summary());
    }
    page.extend(report.simulation.as_ref().map(simulation));
    let causes = report.causes();
    for outcome in digest::TROUBLES {
        add_section(&mut page, report, &causes, outcome);
    }
    page.extend(report.advice.iter().take(LISTED_ADVICE).map(|advice| {
        let (checks, command) =
            (digest::counted(advice.opens, "more check"), code(&advice.command));
        format!("\nTo run {checks}: {command}. {}\n", prose(&advice.note))
    }));
    page
}

/// The unmet conditions come first, since only so many fit.
fn conditions(gate: &Decision) -> String {
    let mut conditions = Vec::from_iter(&gate.conditions);
    conditions.sort_by_key(|condition| condition.verdict == Verdict::Conforms);
    let mut list = String::new();
    for condition in conditions {
        if list.len() > ENOUGH_BYTES_OF_GATE {
            list += "- more conditions in the HTML and JSON reports\n";
            break;
        }
        list += &format!("- **{}** {}\n", condition.mark(), code(&condition.summary));
        let details = condition.details.iter().take(LISTED_CAUSES);
        list.extend(details.map(|detail| format!("  - {}\n", code(detail))));
        if let unlisted @ 1.. = condition.details.len().saturating_sub(LISTED_CAUSES) {
            list += &format!("  - {unlisted} more in the HTML and JSON reports\n");
        }
    }
    list + "\n"
}

fn promises(report: &Report) -> String {
    let rows = report.promises.iter().map(|(&promise, &standing)| {
        let mark = if standing == Standing::Broken { "❌ " } else { "" };
        format!("| {promise} | {mark}{standing} | {} |\n", digest::tried(report, promise))
    });
    let rows: String = rows.collect();
    if rows.is_empty() { rows } else { format!("| Promise | State | |\n|---|---|---|\n{rows}\n") }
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

fn add_section(page: &mut String, report: &Report, causes: &[Cause], outcome: Outcome) {
    let causes: Vec<_> = causes.iter().filter(|cause| cause.outcome == outcome).collect();
    let remarks = digest::remarks(report, outcome);
    let total = causes.len() + remarks.len();
    if total == 0 {
        return;
    }
    let open = digest::is_fatal(report, outcome) || outcome == Outcome::Blocked;
    let open = if open { " open" } else { "" };
    let counts = [(causes.len(), "cause"), (remarks.len(), "reason")].into_iter();
    let counts =
        counts.filter(|&(count, _)| count > 0).map(|(count, it)| digest::counted(count, it));
    let count = counts.collect::<Vec<_>>().join(", ");
    *page += &format!("\n<details{open}><summary><b>{outcome}</b>: {count}</summary>\n\n");
    let entries = (causes.into_iter().map(cause_entry)).chain(remarks.iter().map(remark_entry));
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

fn cause_entry(cause: &Cause) -> String {
    let evidence = &cause.evidence;
    // A title quotes a hub outside its own code spans too, so all of it is set as one.
    let title = code(&cause.title.replace('`', ""));
    let mut entry = format!("- **{title}** ({})\n", digest::extent(cause));
    entry.extend(cause.next_step.as_deref().map(|step| field("next", &prose(step))));
    if let Some(finding) = evidence.finding.filter(|_| cause.next_step.is_none()) {
        let (rule, statement) = (prose(&finding.rule), prose(&finding.statement));
        entry += &field("rule", &format!("{rule} ({}) {statement}", digest::gravity(finding)));
        entry.extend(finding.link.as_deref().map(|link| field("see", &code(link))));
        entry += &field("expected", &code(&finding.expected));
        entry += &field("actual", &code(&finding.actual));
    }
    entry += &field("checks", &digest::some_names(&cause.checks, code));
    entry.extend(evidence.check.rerun.as_deref().map(|command| field("rerun", &code(command))));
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
