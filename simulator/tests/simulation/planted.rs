//! Each planted bug breaks its invariant and no other within 20 seeds, and shrinks to at most 15
//! steps.

use hubcheck_reports::{Finding, Promise, Reach, Report, terminal};
use hubcheck_simulator::{Campaign, FORMAT, Scenario, Schedule, Size, replay};
use hubcheck_wire::registry::Limit;
use rstest::rstest;
use serde_json::json;

use crate::bugs::Bug::{self, *};
use crate::bugs::fleet_with;

const DURABILITY: &str = "restart-loses-nothing";

fn findings(report: &Report) -> Vec<(&str, &Finding)> {
    let checks = report.checks.iter();
    checks
        .flat_map(|check| check.findings.iter().map(|it| (&check.id["sim/".len()..], it)))
        .collect()
}

/// The report of the first seed that breaks `invariant`, once its schedule has been replayed.
fn caught(bug: Bug, scenario: Option<Scenario>, invariant: &str) -> Report {
    let (fleet, size) = (fleet_with(bug), Size { hubs: 2, agents: 4, steps: 60 });
    let campaign = Campaign { fleet, seeds: 1, scenario, size, ..Campaign::default() };
    let broken =
        |report: &Report| findings(report).iter().map(|it| it.0.to_owned()).collect::<Vec<_>>();
    let mut outcomes = (0..20).map(|seed| Campaign { seed, ..campaign.clone() }.run(&|| {}));
    let outcome = outcomes.find(|it| broken(&it.report).iter().any(|it| it == invariant));
    let outcome = outcome.expect("no seed broke the invariant");
    let text = terminal::render(&outcome.report);
    assert_eq!(broken(&outcome.report), [invariant], "{text}");

    let saved = Schedule::parse(&outcome.failures[0].schedule.to_json()).unwrap();
    assert!(saved.steps() <= 15, "{text}");
    assert_eq!(broken(&replay(&campaign, &saved).report), [invariant], "the saved schedule");
    assert!(replay(&Campaign::default(), &saved).failures.is_empty(), "it fails a correct hub too");
    outcome.report
}

#[rstest]
#[case(RetriedSettlementCreditedTwice, "authorization-moves-credit-at-most-once")]
#[case(RedemptionCostsNothing, "authorization-moves-credit-at-most-once")]
#[case(CreditWithoutDebit, "credit-is-conserved")]
#[case(SettlementStaysPending, "pending-settlements-complete")]
#[case(ProofUnderstatesTheBalance, "epochs-and-proofs-add-up")]
#[case(BalanceGoesNegative, "no-balance-is-negative")]
#[case(DischargeNeverApplied, "books-balance")]
#[case(ForwardDroppedAfterIts200, "accepted-mail-waits")]
#[case(ForwardsAlwaysFail, "mail-flows-once-healed")]
#[case(MailPutInTheWrongBox, "mail-reaches-its-recipient-alone")]
#[case(MailAltered, "mail-reaches-its-recipient-alone")]
#[case(SecondCopyWaits, "no-second-copy-waits")]
#[case(AckIgnored, "finished-mail-leaves")]
#[case(ConfirmationForged, "confirmation-is-the-recipients")]
#[case(RevocationIgnoredForForwardedMail, "revoked-capability-admits-nothing")]
#[case(DeadPeerReportedAsUnknown, "status-is-never-falsely-unknown")]
#[case(PartialLeftOut, "incomplete-bucket-says-partial")]
#[case(CardsNeverServed, "cards-converge")]
#[case(ReviewsNeverServed, "reviews-converge")]
#[case(CrashOnFullMailbox, "no-request-crashes-a-hub")]
#[case(LimitOffBy(Limit::MailboxEnvelopes, 1), "no-limit-is-exceeded")]
#[case(LimitOffBy(Limit::StrangerEnvelopes, -1), "no-refusal-below-a-limit")]
#[case(LimitOffBy(Limit::MailboxTtlMs, -86_400_000), "accepted-mail-waits")]
fn a_planted_bug_is_caught_and_shrunk(#[case] bug: Bug, #[case] invariant: &str) {
    caught(bug, None, invariant);
}

#[rstest]
#[case(ForkAccepted, Scenario::Federation, "exactly-one-rival-wins")]
#[case(StaleKeySetAccepted, Scenario::Federation, "exactly-one-rival-wins")]
#[case(SecondRegistrationRefused, Scenario::Mailbox, "exactly-one-rival-wins")]
#[case(RollbackAccepted, Scenario::Federation, "keys-never-go-back")]
#[case(ReplayAnsweredFromACache, Scenario::Federation, "signed-request-passes-once")]
#[case(PageSkipsALetter, Scenario::Mailbox, "reader-misses-nothing")]
fn a_bug_in_keys_replay_or_paging_is_caught(
    #[case] bug: Bug,
    #[case] scenario: Scenario,
    #[case] invariant: &str,
) {
    caught(bug, Some(scenario), invariant);
}

#[rstest]
#[case(&NothingKept, Scenario::Settlement, "LIFE-01")]
#[case(&MailNeverCommitted, Scenario::Mailbox, "LIFE-01")]
#[case(&RevocationIgnoredForForwardedMail, Scenario::Settlement, "LIFE-01")]
#[case(&ReplayAnsweredFromACache, Scenario::Settlement, "LIFE-02")]
#[case(&IdsStartAgain, Scenario::Mailbox, "LIFE-03")]
#[case(&RetriedSettlementCreditedTwice, Scenario::Settlement, "LIFE-04")]
fn a_bug_that_needs_a_restart_breaks_durability(
    #[case] bug: &'static Bug,
    #[case] scenario: Scenario,
    #[case] rule: &str,
) {
    let report = caught(AfterRestart(bug), Some(scenario), DURABILITY);
    let finding = findings(&report)[0].1;
    assert_eq!((&*finding.rule, finding.promise), (rule, Some(Promise::Durability)));
    assert!(finding.exchange.is_some());
}

#[test]
fn a_bug_that_merely_follows_a_restart_is_not_one_of_durability() {
    let greeting = json!({"step": "acts", "acts": [{"act": "greet", "from": 0, "to": 1}]});
    let schedule = json!({
        "format": FORMAT, "seed": 0, "hubs": 1, "peerings": [], "homes": {"0": 0, "1": 0},
        "limits": {}, "steps": [{"step": "restart", "hub": 0, "crash": true}, greeting],
    });
    let campaign = Campaign { fleet: fleet_with(MailAltered), ..Campaign::default() };
    let report = replay(&campaign, &Schedule::parse(&schedule.to_string()).unwrap()).report;
    assert!(matches!(findings(&report)[..], [("mail-reaches-its-recipient-alone", _)]));
}

#[test]
fn one_fault_is_one_finding_in_every_scenario_and_its_story_ends_with_the_poll() {
    let size = Size { steps: 40, ..Size::default() };
    let campaign = Campaign { fleet: fleet_with(MailAltered), size, ..Campaign::default() };
    let report = campaign.run(&|| {}).report;
    let [(_, finding)] = findings(&report)[..] else { panic!("{}", terminal::render(&report)) };
    let story = &report.simulation.as_ref().unwrap().exhibit.story;
    let call = story.last().unwrap().calls.last().unwrap();
    assert_eq!((&*call.from, &*call.request), ("auditor", "POST /relay/poll"));
    assert_eq!(call.exchange, finding.exchange);
    let response = call.exchange.as_ref().unwrap().response.as_ref().unwrap();
    assert!(response.body.content.contains("envelope"));
}

#[test]
fn a_lookup_that_has_become_too_narrow_is_made_again() {
    let step = json!({"step": "acts", "acts": [{"act": "look_up", "from": 0, "to": 1}]});
    let schedule = json!({
        "format": FORMAT, "seed": 0, "hubs": 1, "peerings": [], "homes": {"0": 0, "1": 0},
        "limits": {}, "steps": [step, step],
    });
    let campaign = Campaign { fleet: fleet_with(DirectoryShrinks), ..Campaign::default() };
    let report = replay(&campaign, &Schedule::parse(&schedule.to_string()).unwrap()).report;
    assert_eq!(report.coverage.reasons["bucket_too_narrow"], Reach::Passed);
    let invariants = report.simulation.unwrap().invariants;
    let lookups = invariants.iter().find(|it| it.name == "incomplete-bucket-says-partial").unwrap();
    assert_eq!((lookups.judgments, lookups.violations), (2, 0));
}
