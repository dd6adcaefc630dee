//! What the card and review streams share: cursors, pages and rounds of pulling.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use hubcheck_wire::registry::Route;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{PeerRequest, authenticate_peer, call_peer};
use crate::Hub;
use crate::directory::CardEntry;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::reviews::ReviewEntry;
use crate::state::peers::{Cursors, PeerAddress, Switch};

/// FSYNC-08.
const PATIENCE: Duration = Duration::from_secs(10);
const LARGEST_PAGE: usize = 16 << 20;
/// FSYNC-09.
const ROUNDS_PER_PASS: u64 = 15;

/// The entries stay text, so that one of the wrong shape spoils no other.
#[derive(Deserialize)]
struct PulledPage {
    cursor: u64,
    #[serde(alias = "cards", alias = "reviews")]
    entries: Option<Vec<Box<RawValue>>>,
}

#[derive(Serialize)]
struct ServedPage<'a, T> {
    cursor: u64,
    #[serde(flatten)]
    list: BTreeMap<&'a str, &'a [T]>,
}

impl Hub {
    /// Pulls one page of cards, then one of reviews, from each peer (FSYNC-08).
    ///
    /// A [`Server`](crate::Server) calls this on a timer, and so do the operator actions that
    /// advance the clock or add a peer. A peer that fails is asked again in the next round.
    pub async fn sync_round(&self) {
        let hub = &self.current();
        let peers = hub.lock().federation.peers(Switch::Discovery);
        hub.unless_restarted(join_all(peers.iter().map(|peer| pull(hub, peer)))).await;
    }
}

/// Authenticates a peer's request for a page, and reads its cursor (FSYNC-01).
pub(crate) async fn requested_cursor(hub: &Hub, call: &mut Call<'_>) -> Result<u64, Refusal> {
    authenticate_peer(hub, call).await?;
    Ok(call.number_parameter("cursor")?.unwrap_or_default())
}

/// The answer with `entries` as its member `list` (FSYNC-02).
pub(crate) fn stream_page(list: &str, entries: &[impl Serialize], cursor: u64) -> Answer {
    Ok(json_reply(&ServedPage { cursor, list: [(list, entries)].into() }))
}

async fn pull(hub: &Hub, peer: &PeerAddress) -> Option<()> {
    let cursors = hub.lock().federation.record(&peer.aid)?.cursors.clone();
    // Rounds take turns, so that no page is applied after a later one.
    let cursors = &mut *cursors.lock().await;
    if let Some(page) = fetch(hub, peer, Route::FedCards, cursors.cards).await {
        for entry in page.entries::<CardEntry>() {
            entry.admit(hub, peer).await;
        }
        // Cursors outlive a restart, so they pass only what was stored before it.
        hub.is_alive().then_some(())?;
        cursors.follow_cards(page.cursor);
    }
    let page = fetch(hub, peer, Route::FedReviews, cursors.reviews).await?;
    for entry in page.entries::<ReviewEntry>() {
        entry.admit(hub, peer).await.continue_value().filter(|()| hub.is_alive())?;
        cursors.reviews = cursors.reviews.max(entry.fed_seq);
    }
    cursors.reviews = cursors.reviews.max(page.cursor);
    Some(())
}

async fn fetch(hub: &Hub, peer: &PeerAddress, route: Route, cursor: u64) -> Option<PulledPage> {
    let request = PeerRequest {
        query: format!("?cursor={cursor}"),
        answer_bytes: LARGEST_PAGE,
        ..PeerRequest::to(route)
    };
    let answer = call_peer(hub, peer, request, PATIENCE).await?;
    // A reset may have ended the peering meanwhile.
    hub.lock().federation.peer(&peer.aid, Switch::Discovery)?;
    serde_json::from_slice(answer.success().filter(|page| page.len() <= LARGEST_PAGE)?).ok()
}

impl PulledPage {
    fn entries<T: DeserializeOwned>(&self) -> Vec<T> {
        let texts = self.entries.iter().flatten();
        texts.filter_map(|text| serde_json::from_str(text.get()).ok()).collect()
    }
}

impl Cursors {
    /// Starting again offers each skipped card once more (FSYNC-09, FSYNC-11). It waits until the
    /// end of the stream is reached, or a long stream would never be read whole.
    fn follow_cards(&mut self, served: u64) {
        self.rounds += 1;
        if served > self.cards {
            self.cards = served;
        } else if self.rounds >= ROUNDS_PER_PASS {
            (self.cards, self.rounds) = (0, 0);
        }
    }
}
