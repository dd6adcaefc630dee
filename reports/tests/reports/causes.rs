//! Findings sorted into causes, and how their evidence is shown.

use hubcheck_reports::terminal::{self, Detail};
use hubcheck_reports::{Level::*, Outcome::*, *};
use rstest::rstest;
use serde_json::{Value, json};

use crate::samples::*;

const RID: &str = "9gnklOnK5oweWIIjPjog0Q==";

/// A finding about the answer `status` and `body` to `request`, a request line and perhaps a body.
fn seen(request: &str, status: u16, body: Value, expected: &str, actual: &str) -> Finding {
    let (line, sent) = request.split_once('\n').unwrap_or((request, ""));
    let message = |start_line: &str, body: &str| Message {
        start_line: start_line.into(),
        headers: Vec::new(),
        body: Body::capture(body.as_bytes()),
    };
    let mut response = message(&status.to_string(), &body.to_string());
    response.body.keep_member(&body, expected, actual);
    Finding {
        expected: expected.into(),
        exchange: Some(Exchange { request: message(line, sent), response: Some(response) }),
        ..finding("AUTH-19", Must, actual)
    }
}

fn padded_rid(rid: &str) -> Finding {
    let actual = format!("body/rid: \"{rid}\" is longer than 22 characters");
    let body = json!({"status": "queued", "rid": rid});
    Finding {
        rule: "SCHEMA-01.a".into(),
        ..seen("POST /relay/send", 200, body, "members", &actual)
    }
}

fn refused_status(rid: &str) -> Finding {
    let request = format!("POST /relay/status\n{}", json!({"items": [{"rid": rid}]}));
    seen(&request, 400, json!({"reason": "bad_status_query"}), "200", "400 bad_status_query")
}

fn run(checks: &[&[Finding]]) -> Report {
    let checks = checks.iter().enumerate().map(|(n, it)| broken(&format!("a/{n}"), Failed, it));
    let mut report = report(checks.collect(), None);
    report.coverage.routes.insert("GET /agents/{aid}/balance".into(), Reach::Failed);
    report
}

fn titles(report: &Report) -> Vec<String> {
    report.causes().into_iter().map(|cause| cause.title).collect()
}

fn plain(report: &Report, detail: Detail) -> String {
    anstream::adapter::strip_str(&terminal::render_in(report, detail)).to_string()
}

#[rstest]
#[case(200, json!({}), "members", "body: missing properties 'aid', 'credits'", "omits `aid`")]
#[case(
    200, json!({"list": null}), "members", "body/list: want array, but got null (it is null)",
    "sends `list` as null instead of an array"
)]
#[case(200, json!({"b": false}), "b = true", "false", "sends `b` as `false` instead of `true`")]
#[case(200, json!({}), "members", r#"body: "credits" is a required property"#, "omits `credits`")]
#[case(
    200, json!({"credits": "7"}), "members", r#"body/credits: "7" is not of type "integer""#,
    "sends `credits` as a string instead of an integer"
)]
#[case(200, json!({"credits": 7}), "later: the balance = 9", "7", "sends a wrong `credits`")]
#[case(
    200, json!({"a": 1, "b": false}), "a and b = [1,true]", "[1,false]",
    "sends a wrong `b`"
)]
#[case(200, json!({}), "again: 401 replayed", "200", "accepts a request that calls for `401 replayed`")]
#[case(200, json!({}), "a card: etag: \"7\"", "no such header", "omits the header `etag`")]
#[case(500, json!({"reason": "internal"}), "200", "500 internal", "answers `500 internal`")]
#[case(
    429, json!({"reason": "rate_limited"}), "Retry-After in seconds", "no such header",
    "omits the header `Retry-After` from `429 rate_limited`"
)]
fn a_title_says_what_the_hub_did_and_where(
    #[case] status: u16,
    #[case] body: Value,
    #[case] expected: &str,
    #[case] actual: &str,
    #[case] deed: &str,
) {
    let finding = seen("GET /agents/bafy1/balance?x=1", status, body, expected, actual);
    assert_eq!(titles(&run(&[&[finding]])), [format!("`GET /agents/{{aid}}/balance` {deed}")]);
}

#[test]
fn neither_random_values_nor_rules_split_a_cause_or_change_its_id() {
    let other = Finding { rule: "SEND-33".into(), ..padded_rid("AAAAAAAAAAAAAAAAAAAAAA==") };
    let (both, one) = (run(&[&[padded_rid(RID)], std::slice::from_ref(&other)]), run(&[&[other]]));
    assert_eq!(titles(&both), ["`POST /relay/send` pads `rid`"]);
    assert_eq!(both.causes()[0].id, one.causes()[0].id);
}

#[test]
fn only_what_follows_from_a_bad_answer_is_filed_under_it() {
    let sent_back = run(&[&[padded_rid(RID), refused_status(RID)]]);
    assert_eq!(titles(&sent_back).len(), 1);
    insta::assert_snapshot!(plain(&sent_back, Detail::Brief));

    let unrelated = run(&[&[padded_rid(RID), refused_status("another")]]);
    assert_eq!(titles(&unrelated).len(), 2);
    let also_alone = run(&[&[padded_rid(RID), refused_status(RID)], &[refused_status(RID)]]);
    assert_eq!(titles(&also_alone).len(), 2);
}

#[test]
fn a_broken_promise_ranks_before_many_checks() {
    let grave = Finding { promise: Some(Promise::Mail), ..refused_status("") };
    let crash = seen("POST /profile", 500, json!({}), "200", "500");
    let report = run(&[&[crash], &[padded_rid(RID)], &[padded_rid(RID)], &[grave]]);
    let ids: Vec<_> = report.causes().into_iter().map(|cause| cause.id).collect();
    assert_eq!(ids, ["answers-400-bad-status-query", "pads-base64url", "post-profile-500"]);
}

#[test]
fn effects_are_traced_to_the_route_that_only_their_checks_used() {
    let using = |routes: &[&str], check| CheckResult {
        reached: routes
            .iter()
            .map(|it| Reached { route: (*it).into(), answer: "ok".into() })
            .collect(),
        ..check
    };
    let affected = (0..5).map(|n| {
        let rule = format!("BOX-{n}");
        let kept = seen("POST /relay/poll", 200, json!({}), "envelopes waiting = 0", "1");
        let check = broken(&format!("a/{n}"), Failed, &[Finding { rule: rule.clone(), ..kept }]);
        using(&["POST /relay/ack", "POST /relay/poll"], CheckResult { rules: vec![rule], ..check })
    });
    let sound = (0..9).map(|n| using(&["POST /relay/poll"], check(&format!("b/{n}"), Passed)));
    let whole = report(affected.clone().chain(sound).collect(), None);
    assert_eq!(titles(&whole), ["After `POST /relay/ack`, envelopes waiting: 1 instead of 0"]);
    // With nothing to compare, no route is accused.
    assert!(!titles(&report(affected.collect(), None)).concat().contains("After"));
}

#[test]
fn a_blocked_check_joins_its_cause_and_shows_its_exchange() {
    let refusal = refused_status("");
    let wrong = WrongAnswer { route: "POST /relay/status".into(), answer: refusal.actual.clone() };
    let blocked = CheckResult {
        wrong_answers: vec![wrong],
        blocked_at: refusal.exchange.clone(),
        ..not_run("b", Blocked, "a prerequisite failed")
    };
    let text = plain(&report(vec![blocked.clone()], None), Detail::Brief);
    assert!(
        text.contains("request   POST /relay/status") && text.contains("response  400"),
        "{text}"
    );
    let both = report(vec![broken("a", Failed, &[refusal]), blocked], None);
    assert_eq!(Vec::from_iter(both.causes().iter().map(|it| it.checks.len())), [2]);
}

#[test]
fn absent_routes_are_one_cause_with_the_next_step() {
    let routes = vec!["POST /relay/poll".to_owned(), "POST /relay/ack".to_owned()];
    let waiting = routes.iter().map(|route| CheckResult {
        waits_for: vec![route.clone()],
        ..not_run(route, Blocked, &format!("waits for {route}"))
    });
    let mut report = report(waiting.collect(), None);
    let next = NextPart { name: "relay".into(), routes: routes.clone(), opens: Some(2) };
    report.absent = Some(AbsentRoutes { routes, next });
    assert_eq!(titles(&report), ["The hub lacks 2 routes"]);
    for form in [Form::Json, Form::Junit, Form::Html, Form::Markdown] {
        assert!(report.render(form).unwrap().contains("which opens 2 checks"), "{form:?}");
    }
}

#[test]
fn a_member_beyond_the_kept_bytes_is_still_marked() {
    let body = json!({"messages": ["中".repeat(Body::KEPT_BYTES)], "中": 1, "more": false});
    let report = run(&[&[seen("POST /relay/poll", 200, body, "more = true", "false")]]);
    let marked =
        "{\"messages\":[…],\"中\":1,\"more\":false}\n".to_owned() + &" ".repeat(42) + "^^^^^ ";
    let text = plain(&report, Detail::Brief);
    assert!(text.contains(&marked), "{text}");
    assert!(report.render(Form::Html).unwrap().contains("&quot;:<mark>false</mark>}"));
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let [due, given] = ["x", "y"].map(|it| format!("\"{0}{it}{0}\"", "a".repeat(200)));
    let report = run(&[&[seen("GET /a", 200, json!({}), &format!("the key = {due}"), &given)]]);
    let page = report.render(Form::Html).unwrap();
    assert!(page.contains("a<mark>x</mark>a") && page.contains("a<mark>y</mark>a"));
}

#[test]
fn any_number_of_causes_fits_the_terminal_and_verbose_shows_them_all() {
    let crash =
        |n: u16| [seen(&format!("GET /{n}"), 500 + n, json!({}), "200", &(500 + n).to_string())];
    let crashes: Vec<_> = (0..90).map(crash).collect();
    let mut report = run(&Vec::from_iter(crashes.iter().map(|it| &it[..])));
    report.checks.extend((0..50).map(|n| not_run(&format!("s/{n}"), Skipped, &format!("why {n}"))));
    report.promises = report.coverage.standings();
    let [brief, full] = [Detail::Brief, Detail::Full].map(|it| plain(&report, it));
    assert!(brief.lines().count() <= 120 && brief.contains("90 causes:"), "{brief}");
    assert!(brief.matches("\nFAILED ").count() >= 3, "{brief}");
    assert_eq!((full.matches("\nFAILED ").count(), full.matches("SKIPPED").count()), (90, 50));
}
