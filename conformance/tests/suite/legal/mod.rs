//! Hubs that make the other legal choices conform too.
//!
//! Each is the reference hub behind a [`front`] of habits. `HUBCHECK_LATENCY_MS=200` delays every
//! answer as well, and `HUBCHECK_SEED=7` gives the runs other seeds.

mod accounts;
mod courier;
mod decoding;
mod directory_width;
mod documents;
mod front;
mod gaps;
mod hubs;
mod lapsed_mail;
mod late_reviews;
mod manners;
mod odd_envelopes;
mod peer_calls;
mod refusals;
mod revocations;
mod signing_window;

use std::sync::Arc;

use hubcheck_client::operator::{HubFactory, Setup};
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::Outcome::{Passed, Skipped, Warned};
use hubcheck_reports::TargetKind;
use hubcheck_targets::ample_rates;
use hubcheck_wire::registry::Limit;

use self::accounts::{BY_CODE, BY_DOCUMENTS, BY_URL, MANNERS, assert_conforms};
use self::hubs::{OddHubs, Reading};
use crate::support::{http, judge, options};

const SKEW_MS: i64 = 60_000;
const JOBS: usize = 32;

fn seed(of_the_run: u64) -> u64 {
    of_the_run + std::env::var("HUBCHECK_SEED").map_or(0, |it| it.parse::<u64>().unwrap() * 10)
}

/// It is warned where it follows upstream's code against the API page.
#[tokio::test(flavor = "multi_thread")]
async fn a_hub_that_follows_upstreams_code_conforms() {
    let hubs = Arc::new(OddHubs::new(Reading::Code, SKEW_MS));
    let target = Target::started_by(hubs.clone(), TargetKind::Started, http()).await.unwrap();
    let report = judge(target, Options { seed: seed(3), jobs: Some(JOBS), ..options() }).await;
    assert_conforms(&report, &[Passed, Warned]);
    hubs.tally.assert_shown(&[MANNERS, BY_CODE]);
}

/// As upstream's own program has to be tested: no cache or back-off can be waited out.
#[tokio::test(flavor = "multi_thread")]
async fn a_hub_whose_clock_cannot_be_moved_federates() {
    let hubs = Arc::new(OddHubs::new(Reading::Documents, -SKEW_MS).without_clock_control());
    let target = Target::started_by(hubs.clone(), TargetKind::Started, http()).await.unwrap();
    let options =
        Options { seed: seed(6), jobs: Some(JOBS), only: vec!["federation".into()], ..options() };
    assert_conforms(&judge(target, options).await, &[Passed, Warned, Skipped]);
    hubs.tally.assert_shown(&[BY_DOCUMENTS]);
}

/// Each run is a stranger's traffic to the other, and knows the hub's clock only by `Date`.
#[tokio::test(flavor = "multi_thread")]
async fn two_runs_share_a_hub_whose_clock_is_behind() {
    let hubs = OddHubs::new(Reading::Documents, -SKEW_MS);
    let mut setup = Setup { peers: Vec::new(), limits: ample_rates() };
    setup.limits.insert(Limit::PowBits, 8);
    let hub = hubs.start(&setup).await.unwrap();
    let limits = hub.operator.state().await.unwrap().limits;
    let target = Target { limits, ..Target::at(&hub.url, http()) };
    let run = |seed| judge(target.clone(), Options { seed, ..options() });
    let reports = tokio::join!(run(seed(4)), run(seed(5)));
    for report in [reports.0, reports.1] {
        assert_conforms(&report, &[Passed, Warned, Skipped]);
    }
    hubs.tally.assert_shown(&[BY_URL]);
}
