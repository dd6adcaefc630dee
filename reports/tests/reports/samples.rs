//! Reports to test with.

use std::collections::BTreeMap;

use hubcheck_reports::*;

pub fn report(checks: Vec<CheckResult>, problem: Option<Problem>) -> Report {
    let reaches = [Reach::Passed, Reach::Failed, Reach::Unreached, Reach::Passed];
    let first = |count| -> BTreeMap<_, _> {
        let names = ('a'..).map(String::from);
        names.zip(reaches).take(count).collect()
    };
    Report {
        started_at: None,
        options: None,
        gate: None,
        shard: None,
        absent: None,
        advice: Vec::new(),
        simulation: None,
        format: FORMAT.into(),
        tool_version: "0.1.0".into(),
        registry_digest: "00ff".into(),
        target: Target {
            kind: TargetKind::Url,
            url: Some("https://hub.example".into()),
            aid: None,
            version: Some("0.3.0".into()),
            commit: None,
        },
        verdict: Verdict::of(&checks, problem.as_ref(), false),
        scope: Scope::Partial,
        promises: BTreeMap::new(),
        seed: 7,
        strict: false,
        duration_ms: 1234,
        problem,
        checks,
        coverage: Coverage {
            rules: first(4),
            routes: first(3),
            reasons: first(1),
            payment_reasons: first(2),
            promises: BTreeMap::new(),
        },
    }
}

pub fn check(id: &str, outcome: Outcome) -> CheckResult {
    CheckResult {
        reached: vec![Reached { route: "POST /relay/poll".into(), answer: "ok".into() }],
        rerun: Some(format!("hubcheck run https://hub.example --only {id}")),
        duration_ms: 3,
        ..CheckResult::new(id, "A signed request counts once", &["AUTH-19"], Level::Must, outcome)
    }
}

pub fn broken(id: &str, outcome: Outcome, findings: &[Finding]) -> CheckResult {
    CheckResult { findings: findings.to_vec(), ..check(id, outcome) }
}

pub fn not_run(id: &str, outcome: Outcome, why: &str) -> CheckResult {
    CheckResult { message: Some(why.into()), ..check(id, outcome) }
}

pub fn finding(rule: &str, level: Level, actual: &str) -> Finding {
    let message = |start_line: &str, body: &[u8]| Message {
        start_line: start_line.into(),
        headers: vec![("x-anet-wire".into(), "3".into())],
        body: Body::capture(body),
    };
    Finding {
        rule: rule.into(),
        level,
        promise: None,
        source: "API page".into(),
        place: None,
        link: None,
        statement: "A signed request sent again is refused.".into(),
        expected: "401 replayed".into(),
        actual: actual.into(),
        exchange: Some(Exchange {
            request: message("POST /relay/poll", b"\xa1\x01\x00"),
            response: Some(message(actual, b"{\"more\":false}\n")),
        }),
    }
}

pub fn problem(verdict: Verdict) -> Problem {
    Problem {
        changes: Vec::new(),
        verdict,
        message: "nothing answers at this address; start the hub".into(),
    }
}

/// Characters of [`hostile`] that no rendering may pass on.
pub const INVISIBLE: [char; 5] = ['\0', '\u{1b}', '\r', '\u{202e}', '\u{ffff}'];

/// A check of each outcome, and two failures with one cause.
pub fn mixed() -> Report {
    let accepted = [finding("AUTH-19", Level::Must, "200")];
    let early = [finding("AUTH-22", Level::Should, "401")];
    let checks = vec![
        check("auth/fresh", Outcome::Passed),
        broken("auth/replay/ack", Outcome::Failed, &accepted),
        broken("auth/replay/poll", Outcome::Failed, &accepted),
        broken("auth/floor", Outcome::Warned, &early),
        not_run("relay/ack", Outcome::KnownFailure, "not built yet"),
        not_run("relay/send", Outcome::Blocked, "no session opened"),
        not_run("relay/expiry", Outcome::Skipped, "needs a clock"),
    ];
    let mut report = report(checks, None);
    report.checks[1].findings[0].promise = Some(Promise::Credentials);
    report.checks[3].unjudged = vec!["AUTH-19".into()];
    let tried = |reach| BTreeMap::from([("AUTH-19".to_owned(), reach)]);
    report.coverage.promises = BTreeMap::from([
        (Promise::Credentials, tried(Reach::Failed)),
        (Promise::Mail, tried(Reach::Passed)),
        (Promise::Credit, tried(Reach::Unreached)),
    ]);
    Report { promises: report.coverage.standings(), ..report }
}

pub fn simulated() -> Report {
    let series = serde_json::json!([{"name": "agent 1", "points": [[0, 0], [5, 4], [10, 0]]}]);
    let message = |start_line, body: &str| serde_json::json!({"start_line": start_line, "headers": [], "body": Body::capture(body.as_bytes())});
    let call = serde_json::json!({
        "from": "agents", "to": "hub 0", "request": "POST /relay/poll", "answer": "200",
        "exchange": {
            "request": message("POST /relay/poll", "{}"), "response": message("200", "polled bytes"),
        },
    });
    let simulation = serde_json::json!({
        "history_digest": "ab", "operations": 9, "seeds": 1,
        "invariants": [
            {"name": "no-loss", "rules": ["SEND-24"], "judgments": 3, "violations": 1},
            {"name": "supply", "rules": [], "judgments": 0, "violations": 0},
        ],
        "rare_paths": {"a full mailbox": 2}, "left_out": ["payments"],
        "scenarios": {"mix": 1}, "faults": {"reply lost": 3},
        "exhibit": {
            "seed": 7, "peerings": [[0, 1]], "mailboxes": series, "balances": series,
            "hubs": [
                {"name": "hub 0", "agents": 2, "url": "https://hub.example"},
                {"name": "hub 1", "agents": 1},
            ],
            "story": [{"text": "agent 1 polls", "calls": [call]}], "moral": "a message was lost",
        },
    });
    Report { simulation: Some(serde_json::from_value(simulation).unwrap()), ..mixed() }
}

/// A report with markup and control characters in every member that holds free text.
pub fn hostile() -> Report {
    fn taint(json: &mut serde_json::Value) {
        const WORDS: [&str; 9] = [
            "format", "promise", "promises", "kind", "verdict", "scope", "level", "outcome",
            "encoding",
        ];
        match json {
            serde_json::Value::String(text) => {
                text.insert_str(0, "<script>\" onload=\"]]>&\n");
                text.extend(INVISIBLE);
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(taint),
            serde_json::Value::Object(members) => (members.iter_mut())
                .filter(|(name, _)| *name != "coverage" && !WORDS.contains(&name.as_str()))
                .for_each(|(_, value)| taint(value)),
            _ => {}
        }
    }
    let mut report = simulated();
    report.problem = Some(problem(Verdict::Fails));
    report.problem.as_mut().unwrap().changes = vec!["sign each request".into()];
    report.checks[1].hub_log = Some("the hub panicked".into());
    let mut json = serde_json::to_value(report).unwrap();
    taint(&mut json);
    serde_json::from_value(json).unwrap()
}
