//! `hubcheck serve` under a mixed load: nothing accepted is lost, and memory stays in bounds.
//!
//! It takes seconds. With `HUBCHECK_SOAK=full` it takes ten minutes, from 1,000 connections.

mod bulk;
mod hub;
mod members;
mod nuisances;
mod plan;
mod record;
mod single;

use std::sync::Arc;

use futures_util::future::join_all;
use hubcheck_client::operator::Action;
use hubcheck_client::{Agent, Request};
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::DAY;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::hub::{Holding, SoakedHub};
use self::plan::{MIB, Plan};

/// What each member starts with.
const GRANT: u64 = 10_000;
/// Long enough for a supply epoch to end (SUP-02).
const EPOCH_MS: u64 = 8 * DAY;

/// One state of the run, which every actor shares.
struct Load {
    hub: SoakedHub,
    members: Vec<Agent>,
    end: Instant,
}

// Several threads, so that sealing a large envelope does not hold up the members.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_mixed_load_loses_nothing_and_stays_within_the_memory_bound() {
    let plan = Plan::chosen();
    let hub = SoakedHub::start(plan).await;
    let mut members = Vec::new();
    for _ in 0..plan.members {
        members.push(hub.admitted(GRANT).await);
    }
    let load = Arc::new(Load { hub, members, end: Instant::now() + plan.duration });

    let mut actors = JoinSet::new();
    for index in 0..plan.members {
        actors.spawn(members::take_turns(load.clone(), index));
    }
    for index in 0..plan.slow_senders {
        actors.spawn(nuisances::send_slowly(load.clone(), index));
        actors.spawn(nuisances::stall(load.clone(), index));
    }
    actors.spawn(members::welcome_newcomers(load.clone()));
    actors.spawn(nuisances::send_too_much(load.clone()));
    actors.spawn(nuisances::never_read(load.clone()));
    actors.spawn(bulk::exchange_in_rounds(load.clone()));
    let (_, connections) = tokio::join!(actors.join_all(), load.count_connections());

    let Load { hub, members, .. } = &*load;
    join_all(members.iter().map(|member| hub.collect(member, Holding::SmallMail))).await;
    hub.record.assert_all_mail_arrived();
    load.assert_credit_is_conserved().await;
    let (peak, bound) = (hub.peak_bytes(), plan.memory_bound(connections, &hub.record));
    println!("{}", hub.record);
    println!("most connections at once: {connections}");
    println!("peak memory: {} MiB, bound {} MiB", peak / MIB, bound / MIB);
    assert!(connections >= plan.members && peak <= bound);
}

impl Load {
    fn goes_on(&self) -> bool {
        Instant::now() < self.end
    }

    /// The most that the hub had open at once.
    async fn count_connections(&self) -> usize {
        let mut most = 0;
        while self.goes_on() {
            most = most.max(self.hub.connections());
            sleep(self.hub.plan.pause).await;
        }
        most
    }

    async fn assert_credit_is_conserved(&self) {
        for member in &self.members {
            let implied = GRANT.checked_add_signed(self.hub.record.net_income(member));
            assert_eq!(Some(member.balance().await.unwrap()), implied, "{}", member.aid());
        }
        self.hub.preparer.perform(Action::AdvanceClock { ms: EPOCH_MS }).await.unwrap();
        let supply = self.hub.connect().send(Request::to(Route::Supply)).await.unwrap();
        assert_eq!(supply.uint("/epoch/outstanding").unwrap(), GRANT * self.members.len() as u64);
    }
}
