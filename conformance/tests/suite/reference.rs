//! A correct hub conforms, however the runner reaches it.

use std::collections::BTreeSet;

use hubcheck_client::operator::Setup;
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{Coverage, Outcome, Reach, Report};
use hubcheck_targets::ample_rates;
use hubcheck_wire::registry::{Limit, Reason, Route};

use crate::support::{assert_outcomes, embedded, http, judge, options};

#[tokio::test(flavor = "multi_thread")]
async fn every_check_passes_and_is_what_it_declares() {
    let report = judge(embedded().await, Options { audit: true, ..options() }).await;
    assert_outcomes(&report, &[Outcome::Passed]);
    if options().only.is_empty() {
        assert_reaches_the_whole_api(&report);
    }
}

fn assert_reaches_the_whole_api(report: &Report) {
    let Coverage { routes, reasons, payment_reasons, promises, .. } = &report.coverage;
    let effects = promises.values().flatten();
    let subjects = routes.iter().chain(reasons).chain(payment_reasons).chain(effects);
    let missed: Vec<_> = subjects.filter(|(_, reach)| **reach != Reach::Passed).collect();
    assert!(missed.is_empty(), "{missed:?}");

    let reached = report.checks.iter().flat_map(|check| &check.reached);
    let reached: BTreeSet<_> = reached.map(|it| (it.route.clone(), it.answer.as_str())).collect();
    let listed = Route::ALL
        .iter()
        .flat_map(|&route| route.reasons().iter().map(move |&reason| (route, reason)));
    let missed: Vec<_> = listed
        .filter(|(route, reason)| !reached.contains(&(route.to_string(), reason.code())))
        .collect();
    let beyond_one_hub = [
        // Wire 3 cannot produce the stored history that this refusal is about (KEYS-23).
        (Route::PublishKeys, Reason::KelInvalid),
        // The API page names no code here; a hub picks one of two (META-07, PROF-13).
        (Route::Agent, Reason::NotFound),
        (Route::AgentJwks, Reason::NotFound),
        (Route::A2aCard, Reason::UnknownAid),
        (Route::Visibility, Reason::UnknownAid),
    ];
    assert_eq!(missed, beyond_one_hub);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_hub_that_is_reset_serves_every_check() {
    let target = Target { factory: None, ..embedded().await };
    assert_outcomes(&judge(target, Options { seed: 1, ..options() }).await, &[Outcome::Passed]);
}

/// Buckets are wide, so that every check that can share agents does, and none waits.
#[tokio::test(flavor = "multi_thread")]
async fn checks_can_share_four_agents() {
    let mut setup = Setup { peers: Vec::new(), limits: ample_rates() };
    setup.limits.insert(Limit::PowBits, 8);
    let hub = embedded().await.factory.unwrap().start(&setup).await.unwrap();
    let limits = hub.operator.state().await.unwrap().limits;
    let target = Target { limits, ..Target::at(&hub.url, http()) };
    let report = judge(target, Options { seed: 2, ..options() }).await;
    assert_outcomes(&report, &[Outcome::Passed, Outcome::Skipped]);
}
