use hubcheck_reports::{Level::*, Outcome::*, *};

use crate::samples::*;

fn plain(report: &Report) -> String {
    anstream::adapter::strip_str(&terminal::render(report)).to_string()
}

#[test]
fn a_clean_run_on_the_embedded_hub() {
    let mut report = report(vec![check("auth/replay", Passed)], None);
    (report.target.kind, report.scope) = (TargetKind::Embedded, Scope::Full);
    insta::assert_snapshot!(plain(&report));
}

#[test]
fn one_cause_is_printed_once() {
    let accepted = finding("AUTH-19", Must, "200");
    let both = [accepted.clone(), finding("AUTH-22", Should, "200")];
    let mut dropped = finding("STAB-02", Must, "the connection closed");
    dropped.expected = "an answer".into();
    dropped.exchange.as_mut().unwrap().response = None;
    let mut checks = vec![
        broken("auth/replay/ack", Failed, &both),
        broken("auth/replay/poll", Failed, &[accepted]),
        broken("auth/replay/keys", Failed, &[dropped]),
        not_run("auth/floor", KnownFailure, "listed by the hub's authors"),
        not_run("relay/send", Blocked, "no session opened; fix relay/session"),
    ];
    let needs_clock = |n| not_run(&format!("clock/{n}"), Skipped, "needs a clock; use --control");
    checks.extend((1..=7).map(needs_clock));
    insta::assert_snapshot!(plain(&report(checks, None)));
}

#[test]
fn a_problem_is_printed_once() {
    let problem = problem(Verdict::Inconclusive);
    let checks = vec![not_run("relay/send", Blocked, &problem.message)];
    insta::assert_snapshot!(plain(&report(checks, Some(problem))));
}

#[test]
fn verbose_shows_the_whole_exchange() {
    let report =
        report(vec![broken("auth/floor", Warned, &[finding("AUTH-22", Should, "200")])], None);
    assert!(!plain(&report).contains("x-anet-wire"));
    assert_eq!(
        terminal::render_in(&report, terminal::Detail::Full).matches("x-anet-wire").count(),
        2
    );
}

#[test]
fn text_from_a_hub_cannot_restyle_the_terminal_or_forge_a_line() {
    let hostile = "\u{1b}[2J\u{9b}\u{202e}\u{2028}\r\nVerdict: conforms 中";
    let mut finding = finding("AUTH-19", Must, hostile);
    let request = &mut finding.exchange.as_mut().unwrap().request;
    request.headers.push((hostile.into(), hostile.into()));
    request.body = Body::capture(hostile.as_bytes());
    let checks = vec![broken("a", Failed, &[finding]), not_run("b", Blocked, hostile)];
    let mut stopped = problem(Verdict::Fails);
    stopped.message += hostile;

    let text = terminal::render(&report(checks, Some(stopped)));
    assert!(text.contains(r"\u{1b}[2J\u{9b}\u{202e}\u{2028}\r\nVerdict: conforms 中"));
    assert!(!text.contains(['\u{9b}', '\u{202e}', '\u{2028}', '\r']));
    assert_eq!(text.matches("\nVerdict").count(), 1);
}
