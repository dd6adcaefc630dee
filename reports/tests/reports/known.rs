use std::fs;

use hubcheck_reports::*;
use rstest::rstest;

use crate::samples::{broken, check, finding, problem, report};

const HEAD: &str = "format = \"hubcheck-known-failures/1\"\n";
const ENTRY: &str = "[[failure]]\ncheck = 'relay/a'\nrules = ['AUTH-19']\nreason = 'Ticket 7'\n";

fn read(text: &str) -> Result<KnownFailures, KnownFailuresError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    KnownFailures::read(file.path(), &["relay/a", "relay/b", "slow"].into())
}

/// The report of a run in which `relay/a` is a known failure.
pub fn excused(checks: Vec<CheckResult>, problem: Option<Problem>) -> Report {
    let mut report = report(checks, problem);
    read(&format!("{HEAD}{ENTRY}")).unwrap().apply(&mut report);
    report
}

pub fn failing(id: &str, rules: &[&str]) -> CheckResult {
    let findings: Vec<_> = rules.iter().map(|it| finding(it, Level::Must, "\"\n[x]")).collect();
    CheckResult { findings, outcome: Outcome::Failed, ..blocked(id, Some("500 internal")) }
}

pub fn blocked(id: &str, answer: Option<&str>) -> CheckResult {
    let wrong_answer =
        answer.map(|it| WrongAnswer { route: "POST /relay/poll".into(), answer: it.into() });
    CheckResult { wrong_answers: wrong_answer.into_iter().collect(), ..check(id, Outcome::Blocked) }
}

#[rstest]
#[case(failing("relay/a", &["AUTH-19"]), Verdict::Conforms, 0)]
#[case(failing("relay/a", &["AUTH-19", "ERR-01"]), Verdict::Fails, 0)]
#[case(failing("relay/b", &["AUTH-19"]), Verdict::Fails, 0)]
#[case(check("relay/a", Outcome::Passed), Verdict::Conforms, 1)]
#[case(broken("relay/a", Outcome::Warned, &[finding("X", Level::Should, "")]), Verdict::Conforms, 1)]
#[case(check("relay/a", Outcome::Skipped), Verdict::Inconclusive, 0)]
#[case(blocked("relay/a", None), Verdict::Inconclusive, 0)]
fn an_entry_excuses_only_what_it_lists(
    #[case] result: CheckResult,
    #[case] verdict: Verdict,
    #[case] stale: usize,
) {
    let report = excused(vec![result], None);
    assert_eq!((report.verdict, report.stale_entries().count()), (verdict, stale));
    let gate = Gate { floors: vec!["1".parse().unwrap()], ..Gate::default() };
    let passes = gate.judge(&report).unwrap().verdict() == Verdict::Conforms;
    assert_eq!(passes, verdict == Verdict::Conforms && stale == 0);
}

#[rstest]
#[case(Some("500 internal"), None, Verdict::Conforms)]
#[case(Some("404 not_found"), None, Verdict::Inconclusive)]
#[case(None, None, Verdict::Inconclusive)]
#[case(Some("500 internal"), Some(problem(Verdict::Inconclusive)), Verdict::Inconclusive)]
fn only_the_same_answer_excuses_a_blocked_check(
    #[case] answer: Option<&str>,
    #[case] problem: Option<Problem>,
    #[case] verdict: Verdict,
) {
    let checks = vec![failing("relay/a", &["AUTH-19"]), blocked("relay/b", answer)];
    let report = excused(checks, problem);
    assert_eq!((report.verdict, report.checks[1].outcome), (verdict, Outcome::Blocked));
    assert!(terminal::render(&report).contains("Ticket 7"));
}

#[rstest]
#[case(ENTRY.to_owned(), "must begin with format")]
#[case(HEAD.replace('1', "2"), "must begin with format")]
#[case(format!("{HEAD}{}", ENTRY.replace("relay/a", "rely/*")), "`rely/*` matches no check")]
#[case(format!("{HEAD}{}", ENTRY.replace("Ticket 7", " ")), "`relay/a` has no reason")]
#[case(format!("{HEAD}{}", ENTRY.replace("rules", "rule")), "line 4: unknown field `rule`")]
#[case(format!("{HEAD}{ENTRY}{}", ENTRY.replace("/a", "/*")), "two entries match `relay/a`")]
fn a_faulty_list_is_refused(#[case] text: String, #[case] cause: &str) {
    let error = read(&text).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn a_list_reads_as_people_save_it() {
    let text = format!("\u{feff}\n{HEAD}{ENTRY}").replace('\n', "\r\n");
    let text = text.replace("relay/a", " Relay/A ").replace("AUTH", "auth");
    let mut report = report(vec![failing("relay/a", &["AUTH-19"])], None);
    read(&text).unwrap().apply(&mut report);
    assert_eq!(report.checks[0].outcome, Outcome::KnownFailure);
}

#[test]
fn rewriting_keeps_reasons_and_what_did_not_run() {
    let slow = ENTRY.replace("relay/a", "slow");
    let mut list = read(&format!("{HEAD}{ENTRY}{slow}")).unwrap();
    let checks = vec![failing("relay/a", &["ERR-01"]), failing("relay/b", &["AUTH-19"])];
    let mut run = report(checks, None);
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut rewritten = |run: &Report| {
        list.update(run);
        list.write(&file).unwrap();
        fs::read_to_string(&file).unwrap()
    };
    let text = rewritten(&run);
    assert_eq!(text.matches("Ticket 7").count(), 2, "{text}");
    read(&text).unwrap().apply(&mut run);
    assert_eq!(run.verdict, Verdict::Conforms);

    let text = rewritten(&report(vec![check("relay/a", Outcome::Passed)], None));
    assert!(!text.contains("relay/a") && text.contains("relay/b"), "{text}");
}

fn answered(actual: &str, body: &str, promise: Option<Promise>) -> Report {
    let mut finding = Finding { promise, ..finding("AUTH-19", Level::Must, actual) };
    finding.exchange.as_mut().unwrap().response.as_mut().unwrap().body =
        Body::capture(body.as_bytes());
    report(vec![broken("relay/a", Outcome::Failed, &[finding])], None)
}

#[rstest]
#[case("503", r#"{"reason":"internal","error":"Other words."}"#, None, None)]
#[case("503", r#"{"reason":"busy"}"#, None, Some("the answer `503 busy`"))]
#[case("200", r#"{"status":"queued"}"#, None, Some("the answer `200`"))]
#[case(r#""queued""#, "", None, Some("the answer `queued`"))]
#[case("13 messages", "", None, Some("the answer `wrong content`"))]
#[case("503", r#"{"reason":"internal"}"#, Some(Promise::Mail), Some("the promise `mail`"))]
fn a_written_entry_excuses_only_its_kind_of_answer(
    #[case] actual: &str,
    #[case] body: &str,
    #[case] promise: Option<Promise>,
    #[case] unnamed: Option<&str>,
) {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut list = KnownFailures::default();
    list.update(&answered("503", r#"{"reason":"internal"}"#, Some(Promise::Stability)));
    list.write(&file).unwrap();
    let mut later = answered(actual, body, promise.or(Some(Promise::Stability)));
    read(&fs::read_to_string(&file).unwrap()).unwrap().apply(&mut later);
    assert_eq!(later.verdict == Verdict::Conforms, unnamed.is_none());
    assert!(terminal::render(&later).contains(unnamed.unwrap_or("KNOWN-FAILURE")));
}

#[rstest]
#[case("503", None, Verdict::Conforms)]
#[case("503", Some(Promise::Mail), Verdict::Fails)]
#[case("200", None, Verdict::Fails)]
fn an_entry_of_the_first_release_hides_nothing_worse(
    #[case] actual: &str,
    #[case] promise: Option<Promise>,
    #[case] verdict: Verdict,
) {
    let entry = ENTRY.replace("Ticket 7", "expected 507 mailbox_full; got 503");
    let mut report = answered(actual, "", promise);
    read(&format!("{HEAD}{entry}")).unwrap().apply(&mut report);
    assert_eq!(report.verdict, verdict);
}
