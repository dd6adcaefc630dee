use hubcheck_reports::*;
use rstest::rstest;

use crate::known::{blocked, excused, failing};
use crate::samples::{check, problem};

fn shards(checks: [CheckResult; 2]) -> Vec<(String, Report)> {
    let shard = |(index, check)| {
        let (part, ids) = (Part { index, count: 2 }, ["relay/a", "relay/b"].into());
        let mut report = excused(vec![check], None);
        report.shard = Some(Shard::new(part, &ids, "", Scope::Full));
        report.target.aid = Some("hub".into());
        (format!("{index}.json"), report)
    };
    (1..).zip(checks).map(shard).collect()
}

fn sound() -> Vec<(String, Report)> {
    shards([check("relay/c", Outcome::Passed), check("relay/b", Outcome::Passed)])
}

#[test]
fn a_check_has_one_part_for_good() {
    // SHA-256("abc") begins with 0xba7816bf, which leaves 9 when divided by 10.
    let holders = (1..=10).filter(|&index| Part { index, count: 10 }.holds("abc"));
    assert_eq!(holders.collect::<Vec<_>>(), [10]);
}

#[rstest]
fn a_part_outside_the_run_is_refused(#[values("0/2", "3/2", "1/0", "1", "a/b")] text: &str) {
    assert!(text.parse::<Part>().is_err());
}

#[test]
fn a_failure_anywhere_outranks_a_pass_and_a_pass_outranks_nothing() {
    let mut shards = sound();
    let reaches = [Reach::Failed, Reach::Passed, Reach::Passed, Reach::Unreached];
    shards[1].1.coverage.rules = ('a'..).map(String::from).zip(reaches).collect();
    let merged = merge(shards).unwrap();
    let reaches: Vec<_> = merged.coverage.rules.into_values().collect();
    assert_eq!(reaches, [Reach::Failed, Reach::Failed, Reach::Passed, Reach::Passed]);
    assert_eq!((merged.scope, merged.shard), (Scope::Full, None));
}

#[test]
fn a_known_failure_excuses_what_it_blocks_in_another_shard() {
    let shards =
        shards([failing("relay/a", &["AUTH-19"]), blocked("relay/b", Some("500 internal"))]);
    assert_eq!(shards[1].1.verdict, Verdict::Inconclusive);
    let merged = merge(shards).unwrap();
    assert_eq!((merged.verdict, merged.scope), (Verdict::Conforms, Scope::Partial));
}

#[test]
fn a_shard_that_never_met_its_hub_leaves_the_run_inconclusive() {
    let mut shards = sound();
    let lost = &mut shards[0].1;
    (lost.target.aid, lost.target.version) = (None, None);
    (lost.checks, lost.problem) = (Vec::new(), Some(problem(Verdict::Inconclusive)));
    let merged = merge(shards).unwrap();
    assert_eq!((merged.verdict, merged.scope), (Verdict::Inconclusive, Scope::Partial));
}

#[rstest]
#[case(|it: &mut Report| it.shard = None, "2.json is not a shard")]
#[case(|it: &mut Report| it.shard.as_mut().unwrap().part.index = 1, "both shard 1/2")]
#[case(|it: &mut Report| it.shard.as_mut().unwrap().part.count = 3, "number of shards")]
#[case(|it: &mut Report| it.shard.as_mut().unwrap().selection.clear(), "selected checks")]
#[case(|it: &mut Report| it.seed += 1, "--seed")]
#[case(|it: &mut Report| it.strict = true, "--strict")]
#[case(|it: &mut Report| it.tool_version.clear(), "version of hubcheck")]
#[case(|it: &mut Report| it.registry_digest.clear(), "registry")]
#[case(|it: &mut Report| it.target.kind = TargetKind::Embedded, "kind of target")]
#[case(|it: &mut Report| (it.target.url, it.target.aid) = (None, None), "URL and AID")]
#[case(|it: &mut Report| it.target.commit = Some("f00".into()), "version or commit")]
#[case(|it: &mut Report| it.checks.clear(), "2 checks once")]
#[case(|it: &mut Report| it.checks.push(it.checks[0].clone()), "2 checks once")]
fn strangers_are_not_merged(#[case] change: fn(&mut Report), #[case] cause: &str) {
    let mut shards = sound();
    change(&mut shards[1].1);
    let error = merge(shards).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}
