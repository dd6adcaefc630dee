//! What upstream puts between a hub and its peers: a cache of buckets (FDIR-07), the ways past
//! that cache (FWD-18), and the wire stop (PEER-19). All follow the hub's clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use hubcheck_client::{Clock, Reply, Request, Transport, TransportError};
use hubcheck_wire::access::{Access, CapBody};
use hubcheck_wire::envelope::Parsed;
use hubcheck_wire::registry::{Reason, Route, WIRE_VERSION};
use hubcheck_wire::time::MINUTE;
use hubcheck_wire::{b64, header};
use parking_lot::Mutex;

use super::accounts::Tally;
use super::front::{Answer, Call, Habit, Rest};

const CACHE_LIFE: u64 = 10 * MINUTE;
const STOP: u64 = 10 * MINUTE;
const PAGE_MEMBERS: [&str; 2] = ["max_bits", "entries"];

pub struct PeerCalls {
    network: Arc<dyn Transport>,
    clock: Clock,
    tally: Arc<Tally>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// By the peer's address, the prefix and the bits.
    buckets: BTreeMap<String, Bucket>,
    stopped_until: BTreeMap<String, u64>,
    recipients: BTreeMap<String, Recipient>,
    failed_lookups: u64,
}

#[derive(Default)]
struct Bucket {
    /// By cursor.
    pages: BTreeMap<String, Response<Bytes>>,
    /// 0 until the last page has come.
    good_until: u64,
}

#[derive(Default)]
struct Recipient {
    epoch: Option<u64>,
    is_outdated: bool,
    next_renewal: u64,
}

impl PeerCalls {
    pub fn new(network: Arc<dyn Transport>, clock: Clock, tally: Arc<Tally>) -> Self {
        Self { network, clock, tally, memory: Mutex::default() }
    }

    /// How many bucket queries a peer has failed to answer so far.
    pub fn failed_lookups(&self) -> u64 {
        self.memory.lock().failed_lookups
    }

    async fn unless_stopped(
        &self,
        peer: String,
        request: http::Request<Bytes>,
    ) -> Result<Response<Bytes>, TransportError> {
        if self.memory.lock().stopped_until.get(&peer) > Some(&self.clock.now_ms()) {
            return Err(TransportError::Unreachable("the peer speaks another wire".to_owned()));
        }
        let response = self.network.send(request).await?;
        let is_foreign = match response.headers().get(header::WIRE) {
            Some(version) => *version != WIRE_VERSION.to_string(),
            None => response.status() < http::StatusCode::BAD_REQUEST,
        };
        if is_foreign {
            self.memory.lock().stopped_until.insert(peer, self.clock.now_ms() + STOP);
            self.tally.note("PEER-19");
        }
        Ok(response)
    }
}

#[async_trait]
impl Transport for PeerCalls {
    async fn send(&self, request: http::Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let peer = request.uri().authority().unwrap().to_string();
        let call = Call::new(Request::from(request.clone()));
        if !call.is(Route::FedBucket) {
            return self.unless_stopped(peer, request).await;
        }
        let key = format!("{peer} {} {}", call.body["prefix"], call.body["bits"]);
        let (cursor, now) = (call.body["cursor"].to_string(), self.clock.now_ms());
        if let Some(bucket) = self.memory.lock().buckets.get(&key).filter(|it| now < it.good_until)
            && let Some(page) = bucket.pages.get(&cursor)
        {
            self.tally.note("FDIR-07");
            return Ok(page.clone());
        }
        let outcome = self.unless_stopped(peer, request).await;
        let memory = &mut *self.memory.lock();
        match &outcome {
            Ok(page) if page.status() == http::StatusCode::OK => {
                let bucket = memory.buckets.entry(key).or_default();
                bucket.pages.insert(cursor, page.clone());
                if is_good_last_page(&Reply::new(call.request, page.clone())) {
                    bucket.good_until = now + CACHE_LIFE;
                }
            }
            Ok(refusal) if refusal.status().is_client_error() => {}
            _ => memory.failed_lookups += 1,
        }
        outcome
    }
}

#[async_trait]
impl Habit for PeerCalls {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let sent = call.is(Route::RelaySend).then(|| Parsed::decode(&call.request.body).ok());
        let Some(envelope) = sent.flatten() else { return rest.answer(call).await };
        if self.memory.lock().renew_for(&envelope, rest.now()) {
            rest.note("FWD-18");
        }
        let answer = rest.answer(call).await;
        let recipients = &mut self.memory.lock().recipients;
        if answer.is_ok() {
            let recipient = recipients.entry(envelope.to.to_owned()).or_default();
            recipient.epoch = recipient.epoch.max(epoch_of(&envelope));
        } else if let Some(resolved) = recipients.get_mut(envelope.to) {
            resolved.is_outdated |=
                answer.is(Reason::AccessInvalid) || answer.is(Reason::RecipientUnknown);
        }
        answer
    }
}

impl Memory {
    /// Empties the cache if what is held about the recipient is in doubt, and says whether it has.
    fn renew_for(&mut self, envelope: &Parsed, now: u64) -> bool {
        let Some(held) = self.recipients.get_mut(envelope.to) else { return false };
        let is_in_doubt =
            held.is_outdated || held.epoch.is_some() && epoch_of(envelope) > held.epoch;
        let renews = is_in_doubt && now >= held.next_renewal && !self.buckets.is_empty();
        if renews {
            (held.is_outdated, held.next_renewal) = (false, now + MINUTE);
            self.buckets.clear();
        }
        renews
    }
}

fn epoch_of(envelope: &Parsed) -> Option<u64> {
    let Access::Capability { cap, .. } = Access::decode(envelope.access).ok()? else { return None };
    Some(CapBody::decode(&cap.body).ok()?.epoch)
}

/// FDIR-09. The hub has found no fault in the earlier pages, or it would not have asked for this.
fn is_good_last_page(page: &Reply) -> bool {
    let has_page_members = page.json().as_object().is_some_and(|it| it.keys().eq(PAGE_MEMBERS));
    let entries = page["entries"].as_array().into_iter().flatten();
    let hashes = entries.filter_map(|entry| b64::decode(entry["h"].as_str()?).ok());
    has_page_members && hashes.is_sorted()
}

/// No check calls a peer again after tripping the stop, so only this test sees it hold.
#[tokio::test]
async fn a_peer_of_another_wire_is_left_alone_for_ten_minutes() {
    use hubcheck_client::{PeerAnswer, PeerHub};
    use hubcheck_wire::identity::Identity;

    let address = std::net::Ipv4Addr::LOCALHOST.into();
    let peer = PeerHub::listen(address, Identity::hub([1; 32], 0)).await.unwrap();
    peer.always(Route::HubIdentity, PeerAnswer::raw(200, "{}").without_header(header::WIRE));
    let clock = Clock::system();
    clock.set(0, true);
    let calls = PeerCalls::new(crate::support::http(), clock.clone(), Arc::default());
    let mut received = Vec::new();
    for wait in [0, STOP - 1, 1] {
        clock.advance(wait);
        calls.send(Request::to(Route::HubIdentity).to_http(peer.url()).unwrap()).await.ok();
        received.push(peer.received().len());
    }
    assert_eq!(received, [1, 1, 2]);
}
