//! One cause with its evidence.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use unicode_width::UnicodeWidthStr;

use super::style::{BAD, BOLD, DIM, label, styled, write_field, write_lines};
use super::{Detail, escaped};
use crate::digest::{self, counted};
use crate::{Cause, Evidence, Marked, Message, Spot};

/// Characters of a body or a value that fit on a line.
const LINE: usize = 100;
const LISTED_CONSEQUENCES: usize = 2;
const LOG_LINES: usize = 10;
const STORY_LINES: usize = 10;

pub fn entry(cause: &Cause, detail: Detail) -> impl Display {
    fmt::from_fn(move |f| {
        let (title, id) = (styled(BOLD, escaped(&cause.title)), format!("[{}]", cause.id));
        writeln!(f, "{} {title} {}", label(cause.outcome), styled(DIM, id))?;
        write_lines(f, "next", cause.next_step.as_deref().map(escaped))?;
        if cause.next_step.is_none() {
            write_evidence(f, &cause.evidence, detail)?;
        }
        if cause.routes.len() > 1 {
            write_names(f, "routes", &cause.routes, detail)?;
        }
        if cause.rules.len() > 1 {
            write_names(f, "rules", &cause.rules, detail)?;
        }
        write_consequences(f, cause, detail)?;
        write_names(f, "checks", &cause.checks, detail)?;
        write_lines(f, "rerun", cause.evidence.check.rerun.as_deref().map(escaped))
    })
}

pub fn write_evidence(f: &mut Formatter<'_>, evidence: &Evidence, detail: Detail) -> fmt::Result {
    write_judgment(f, evidence, detail)?;
    let story = evidence.story();
    let story = &story[story.len().saturating_sub(detail.limit(STORY_LINES))..];
    write_lines(f, "story", story.iter().map(|line| line_of(line, detail)))?;
    if let Some(exchange) = evidence.exchange {
        write_message(f, "request", &exchange.request, None, detail)?;
        match &exchange.response {
            Some(it) => write_message(f, "response", it, evidence.spot.as_ref(), detail)?,
            None => write_field(f, "response", "none")?,
        }
    }
    let log: Vec<_> = evidence.check.hub_log.as_deref().unwrap_or_default().lines().collect();
    let log = &log[log.len().saturating_sub(detail.limit(LOG_LINES))..];
    write_lines(f, "hub log", log.iter().map(|line| styled(DIM, line_of(line, detail))))
}

pub fn write_names(
    f: &mut Formatter<'_>,
    field: &str,
    names: &BTreeSet<&str>,
    detail: Detail,
) -> fmt::Result {
    let mut lines = vec![String::new()];
    for (place, name) in names.iter().enumerate() {
        let Some(line) = lines.last_mut() else { break };
        let name = escaped(name).to_string();
        match detail {
            _ if line.is_empty() => *line = name,
            _ if line.len() + name.len() <= LINE * 3 / 4 => *line += &format!(", {name}"),
            Detail::Full => lines.push(name),
            Detail::Brief => {
                *line += &format!(" and {} more", names.len() - place);
                break;
            }
        }
    }
    write_lines(f, field, lines)
}

fn write_judgment(f: &mut Formatter<'_>, evidence: &Evidence, detail: Detail) -> fmt::Result {
    let Some(finding) = evidence.finding else {
        return write_lines(f, "stopped", evidence.check.message.as_deref().map(escaped));
    };
    let (rule, gravity) = (styled(BOLD, escaped(&finding.rule)), digest::gravity(finding));
    write_field(f, "rule", format_args!("{rule} ({gravity}) {}", escaped(&finding.statement)))?;
    let link = finding.link.as_deref().map(|link| format!("; see {link}"));
    let source = digest::place(finding).to_owned() + &link.unwrap_or_default();
    write_field(f, "source", styled(DIM, escaped(&source)))?;
    match finding.difference().filter(|_| detail == Detail::Brief) {
        Some([expected, actual]) => {
            write_field(f, "expected", highlighted(&expected))?;
            write_marked(f, "actual", &actual, "")
        }
        None => {
            write_field(f, "expected", line_of(&finding.expected, detail))?;
            write_field(f, "actual", line_of(&finding.actual, detail))
        }
    }
}

fn write_consequences(f: &mut Formatter<'_>, cause: &Cause, detail: Detail) -> fmt::Result {
    let listed = cause.consequences.iter().take(detail.limit(LISTED_CONSEQUENCES));
    let unlisted = cause.consequences.len() - listed.len();
    let mut lines = Vec::new();
    for consequence in listed {
        let checks = counted(consequence.checks, "check");
        lines.push(format!("{} ({checks})", escaped(&consequence.title)));
        let shown = consequence.evidence.finding.filter(|_| detail == Detail::Full);
        lines.extend(shown.map(|finding| {
            let seen = format!("  in {}, {}", consequence.evidence.check.id, finding.summary());
            styled(DIM, escaped(&seen)).to_string()
        }));
    }
    lines.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
    write_lines(f, "leads to", lines)
}

/// In brief, only the first line, the part in question and the beginning of the body.
fn write_message(
    f: &mut Formatter<'_>,
    name: &str,
    message: &Message,
    spot: Option<&Spot>,
    detail: Detail,
) -> fmt::Result {
    let Message { start_line, headers, body } = message;
    match spot {
        Some(Spot::Status) => write_marked(f, name, &Marked::whole(start_line), "")?,
        _ => write_field(f, name, line_of(start_line, detail))?,
    }
    let in_question = spot.and_then(Spot::header);
    for (header, value) in headers {
        if in_question.is_some_and(|it| it.eq_ignore_ascii_case(header)) {
            write_marked(f, "", &Marked::whole(value).between(&format!("{header}: "), ""), "")?;
        } else if detail == Detail::Full {
            let line = format_args!("{}: {}", escaped(header), escaped(value));
            write_field(f, "", styled(DIM, line))?;
        }
    }
    if let Some(absent) = in_question.filter(|it| message.header(it).is_none()) {
        write_field(f, "", styled(BAD, format_args!("^ no header {}", escaped(absent))))?;
    }
    let member = spot.and_then(Spot::member);
    if body.length > 0 && (member.is_none() || detail == Detail::Full) {
        let content = body.content.strip_suffix('\n').unwrap_or(&body.content);
        write_field(f, "", styled(DIM, line_of(content, detail)))?;
        let note = body.note().filter(|_| detail == Detail::Full);
        write_lines(f, "", note.map(|note| styled(DIM, format!("({note})"))))?;
    }
    member.map_or(Ok(()), |it| write_marked(f, "", &it.text, &it.remark()))
}

/// The text, and under it carets, which still show where colours do not.
fn write_marked(f: &mut Formatter<'_>, name: &str, text: &Marked, remark: &str) -> fmt::Result {
    let width = |part: &str| escaped(part).to_string().width();
    write_field(f, name, highlighted(text))?;
    let carets = format!("{} {}", "^".repeat(width(&text.marked).max(1)), escaped(remark));
    let indent = " ".repeat(width(&text.before));
    write_field(f, "", format_args!("{indent}{}", styled(BAD, carets.trim_end())))
}

fn highlighted(Marked { before, marked, after }: &Marked) -> String {
    format!("{}{}{}", escaped(before), styled(BOLD, escaped(marked)), escaped(after))
}

/// In brief, a long text loses its middle: a complaint comes after the value that it is about.
fn line_of(text: &str, detail: Detail) -> String {
    let characters: Vec<_> = escaped(text).to_string().chars().collect();
    if characters.len() <= detail.limit(LINE + LINE / 5) {
        return String::from_iter(characters);
    }
    let (head, tail) =
        (&characters[..LINE * 3 / 5], &characters[characters.len() - LINE * 2 / 5..]);
    String::from_iter(head.iter().chain(&['…']).chain(tail))
}
