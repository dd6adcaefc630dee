//! A correct hub conforms, however the runner reaches it.

use hubcheck_client::operator::Setup;
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::Outcome;
use hubcheck_wire::registry::{Bucket, Limit};

use crate::support::{assert_outcomes, embedded, http, judge, options};

#[tokio::test(flavor = "multi_thread")]
async fn every_check_passes_and_is_what_it_declares() {
    let report = judge(
        embedded().await,
        Options {
            audit: true,
            ..options()
        },
    )
    .await;
    assert_outcomes(&report, &[Outcome::Passed]);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_hub_that_is_reset_serves_every_check() {
    let target = Target {
        factory: None,
        ..embedded().await
    };
    assert_outcomes(
        &judge(
            target,
            Options {
                seed: 1,
                ..options()
            },
        )
        .await,
        &[Outcome::Passed],
    );
}

/// Buckets are wide, so that every check that can share agents does, and none waits.
#[tokio::test(flavor = "multi_thread")]
async fn checks_can_share_four_agents() {
    let sizes = Bucket::ALL
        .iter()
        .flat_map(|bucket| [bucket.burst(), bucket.per_minute()]);
    let others = [(Limit::PowBits, 8), (Limit::FirstContactsPerMinute, 10_000)];
    let setup = Setup {
        peers: Vec::new(),
        limits: sizes.map(|limit| (limit, 100_000)).chain(others).collect(),
    };
    let hub = embedded()
        .await
        .factory
        .unwrap()
        .start(&setup)
        .await
        .unwrap();
    let limits = hub.operator.state().await.unwrap().limits;
    let target = Target {
        limits,
        ..Target::at(&hub.url, http())
    };
    let report = judge(
        target,
        Options {
            seed: 2,
            ..options()
        },
    )
    .await;
    assert_outcomes(&report, &[Outcome::Passed, Outcome::Skipped]);
}
