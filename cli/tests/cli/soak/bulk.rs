//! Envelopes of the largest size, several at once.

use std::sync::Arc;

use tokio::sync::Barrier;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::interval;

use super::Load;
use super::hub::{Holding, send_of_size};
use super::plan::PARALLEL_UPLOADS;

pub async fn exchange_in_rounds(load: Arc<Load>) {
    let mut rounds = interval(load.hub.plan.round);
    loop {
        rounds.tick().await;
        if !load.goes_on() {
            return;
        }
        let together = Arc::new(Barrier::new(PARALLEL_UPLOADS));
        let transfers = (0..PARALLEL_UPLOADS).map(|_| transfer(load.clone(), together.clone()));
        transfers.collect::<JoinSet<_>>().join_all().await;
    }
}

/// The uploads of a round start together, and so do its polls.
async fn transfer(load: Arc<Load>, together: Arc<Barrier>) {
    let hub = &load.hub;
    let recipient = hub.admitted(0).await;
    let request = block_in_place(|| send_of_size(&recipient, hub.plan.envelope_bytes));
    together.wait().await;
    hub.send_large(&recipient, request).await;
    together.wait().await;
    hub.collect(&recipient, Holding::LargeMail).await;
}
