//! Reports to test with.

use std::collections::BTreeMap;

use hubcheck_reports::*;

pub fn report(checks: Vec<CheckResult>, problem: Option<Problem>) -> Report {
    let reaches = [
        Reach::Passed,
        Reach::Failed,
        Reach::Unreached,
        Reach::Passed,
    ];
    let first = |count| -> BTreeMap<_, _> {
        let names = ('a'..).map(String::from);
        names.zip(reaches).take(count).collect()
    };
    Report {
        shard: None,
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
        },
    }
}

pub fn check(id: &str, outcome: Outcome) -> CheckResult {
    CheckResult {
        id: id.into(),
        title: "A signed request counts once".into(),
        rules: vec!["AUTH-19".into()],
        level: Level::Must,
        outcome,
        message: None,
        findings: Vec::new(),
        reached: vec![Reached {
            route: "POST /relay/poll".into(),
            answer: "ok".into(),
        }],
        stumbles: Vec::new(),
        known_failure: None,
        hub_log: None,
        rerun: Some(format!("hubcheck run https://hub.example --only {id}")),
        duration_ms: 3,
    }
}

pub fn broken(id: &str, outcome: Outcome, findings: &[Finding]) -> CheckResult {
    CheckResult {
        findings: findings.to_vec(),
        ..check(id, outcome)
    }
}

pub fn not_run(id: &str, outcome: Outcome, why: &str) -> CheckResult {
    CheckResult {
        message: Some(why.into()),
        ..check(id, outcome)
    }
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
        source: "API page".into(),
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
