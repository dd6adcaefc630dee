//! Each bug of a hub reads as one cause, whose title names it.

mod bugs;
mod front;

use std::sync::Arc;

use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{Form, Report, terminal};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use self::bugs::{FRESH, STUDIED};
use self::front::{Bug, Front, MARK};
use crate::support::{embedded, http, judge, options};

const MIXES: usize = 20;
const BUGS_IN_A_MIX: usize = 5;
const MOST_CAUSES: usize = 8;
const MOST_LINES: usize = 120;
const MOST_JUNIT_BYTES: usize = 5 << 20;

#[tokio::test(flavor = "multi_thread")]
async fn five_bugs_read_as_five_causes() {
    let names = ["padded-rid", "no-more", "no-floor-header", "acked-as-text", "no-expiry-check"];
    let bugs: Vec<_> = STUDIED.iter().filter(|bug| names.contains(&bug.name)).collect();
    let only = ["STAT-07", "POLL-08", "AUTH-20", "ACK-04", "SEND-22"].map(str::to_owned).into();
    let report = judge_with(&bugs, Options { only, ..Options::default() }).await;

    let (causes, text) = (report.causes(), terminal::render(&report));
    assert_eq!((causes.len(), unnamed(&bugs, &report)), (5, vec![]), "{text}");
    let padding = causes.iter().find(|cause| cause.id == "pads-base64url").unwrap();
    assert!(padding.consequences.iter().any(|it| it.title.contains("bad_status_query")), "{text}");
    assert_eq!(report.coverage.reasons["ts_stale"], hubcheck_reports::Reach::Failed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_check_keeps_its_exchange() {
    let bugs: Vec<_> = STUDIED.iter().filter(|bug| bug.name == "review-created").collect();
    let only = vec!["REP-05".to_owned()];
    let report = judge_with(&bugs, Options { only, ..Options::default() }).await;
    let blocked = report.checks_with(hubcheck_reports::Outcome::Blocked).next().unwrap();
    assert_eq!(blocked.blocked_at.as_ref().unwrap().response.as_ref().unwrap().start_line, "201");
}

/// `HUBCHECK_BUGS=padded-rid,no-more` takes only these.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a whole run for each bug; see docs/reports.md"]
async fn measure_single_bugs() {
    let chosen = std::env::var("HUBCHECK_BUGS").ok();
    let is_chosen = |bug: &&Bug| chosen.iter().all(|it| it.split(',').any(|name| name == bug.name));
    let (mut single, mut tried) = (0, 0);
    for (pool, bugs) in [("studied", STUDIED), ("fresh", FRESH)] {
        let mut counts = Vec::new();
        for bug in bugs.iter().filter(is_chosen) {
            counts.push(measure(&[bug]).await);
        }
        let alone = counts.iter().filter(|&&causes| causes == Some(1)).count();
        println!("{pool}: {alone} of {} bugs gave one cause that names them", counts.len());
        (single, tried) = (single + alone, tried + counts.len());
    }
    assert!(tried > 0 && 10 * single >= 9 * tried);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "twenty whole runs; see docs/reports.md"]
async fn measure_mixes() {
    let pool: Vec<_> = STUDIED.iter().chain(FRESH).collect();
    let (mut dice, mut readable) = (ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..MIXES {
        let mut draws = std::iter::repeat_with(|| {
            pool.sample(&mut dice, BUGS_IN_A_MIX).copied().collect::<Vec<_>>()
        });
        let mix = draws.find(|mix| are_unrelated(mix)).unwrap();
        readable += usize::from(measure(&mix).await.is_some_and(|causes| causes <= MOST_CAUSES));
    }
    println!(
        "{readable} of {MIXES} mixes had each bug that shows named, in at most {MOST_CAUSES} causes"
    );
    assert_eq!(readable, MIXES);
}

/// Two bugs in the same answers may hide each other from every check.
fn are_unrelated(bugs: &[&Bug]) -> bool {
    bugs.iter().all(|bug| bugs.iter().filter(|it| it.place.overlaps(bug.place)).count() == 1)
}

/// Prints the causes of a whole run, and gives their number if each bug that shows is named.
/// `HUBCHECK_REPORTS` names a folder to save the report in.
async fn measure(bugs: &[&'static Bug]) -> Option<usize> {
    let report = judge_with(bugs, options()).await;
    let name = bugs.iter().map(|bug| bug.name).collect::<Vec<_>>().join("+");
    if let Ok(folder) = std::env::var("HUBCHECK_REPORTS") {
        report.write_json(format!("{folder}/{name}.json")).unwrap();
    }
    let (causes, unnamed) = (report.causes(), unnamed(bugs, &report));
    let lines = terminal::render(&report).lines().count();
    let junit = report.render(Form::Junit).unwrap().len();
    println!(
        "{name}: {} causes, {lines} lines, {junit} bytes of JUnit, unnamed {unnamed:?}",
        causes.len()
    );
    causes.iter().for_each(|cause| println!("    {}", cause.title));
    assert!(lines <= MOST_LINES && junit <= MOST_JUNIT_BYTES);
    // Where no session opens, no check gets to a bug in sending.
    let hidden: Vec<_> = unnamed.iter().filter(|bug| !is_in_evidence(bug, &report)).collect();
    hidden.iter().for_each(|bug| println!("    (no finding shows {bug})"));
    (hidden.len() == unnamed.len()).then_some(causes.len())
}

fn is_in_evidence(bug: &str, report: &Report) -> bool {
    let findings = report.checks.iter().flat_map(|check| &check.findings);
    let blocked = report.checks.iter().flat_map(|check| &check.blocked_at);
    let exchanges = findings.flat_map(|finding| &finding.exchange).chain(blocked);
    let mut headers = exchanges.flat_map(|it| &it.response).flat_map(|it| &it.headers);
    headers.any(|(name, value)| name == MARK && value == bug)
}

fn unnamed(bugs: &[&Bug], report: &Report) -> Vec<&'static str> {
    let causes = report.causes();
    let is_named = |bug: &Bug| {
        causes.iter().any(|cause| bug.title.iter().all(|word| cause.title.contains(word)))
    };
    bugs.iter().filter(|bug| !is_named(bug)).map(|bug| bug.name).collect()
}

async fn judge_with(bugs: &[&'static Bug], options: Options) -> Report {
    let transport = Arc::new(Front::new(http(), bugs));
    judge(Target { transport, ..embedded().await }, options).await
}
