//! The nine promises, and what may be shown in green.

use std::collections::BTreeMap;

use hubcheck_reports::Reach::{Failed, Passed, Unreached};
use hubcheck_reports::{Coverage, Form, Outcome, Promise, Reach, Report, Standing, terminal};
use rstest::rstest;

use crate::samples::{check, report};

#[rstest]
#[case(&[], Standing::Untested)]
#[case(&[Passed, Unreached, Unreached, Unreached], Standing::Untested)]
#[case(&[Passed, Unreached, Unreached], Standing::Held)]
#[case(&[Failed, Unreached, Unreached], Standing::Broken)]
fn a_promise_holds_once_a_third_of_it_was_tried(
    #[case] rules: &[Reach],
    #[case] standing: Standing,
) {
    let rules = ('a'..).map(String::from).zip(rules.iter().copied()).collect();
    let coverage = Coverage { promises: [(Promise::Mail, rules)].into(), ..Coverage::default() };
    let standings = coverage.standings();
    assert_eq!((standings.len(), standings[&Promise::Mail]), (9, standing));
}

#[rstest]
#[case(Standing::Held)]
#[case(Standing::Untested)]
fn only_a_run_that_tested_every_promise_is_green(#[case] credit: Standing) {
    let mut promises = BTreeMap::from(Promise::ALL.map(|promise| (promise, Standing::Held)));
    promises.insert(Promise::Credit, credit);
    let report = Report { promises, ..report(vec![check("a", Outcome::Passed)], None) };
    let [html, markdown, junit] =
        [Form::Html, Form::Markdown, Form::Junit].map(|form| report.render(form).unwrap());
    let text = terminal::render(&report);

    let is_held = credit == Standing::Held;
    assert_eq!(html.contains(r#"class="verdict card passed""#), is_held);
    assert_eq!(markdown.contains('✅'), is_held);
    assert_eq!(text.contains("\u{1b}[32mconforms"), is_held);
    for shown in [html, markdown, junit, text] {
        assert!(Promise::ALL.iter().all(|promise| shown.contains(&promise.to_string())));
        assert_eq!(shown.contains("This run left 1 promise untested"), !is_held);
    }
}
