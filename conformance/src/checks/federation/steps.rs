//! Steps that the stories about peers share.

pub use hubcheck_client::{PeerAnswer, PeerHub, Reply};
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry, Prefix};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::{self, KeyEvent, SignedEvent};
use hubcheck_wire::registry::Bucket;
pub use hubcheck_wire::registry::Limit;
use hubcheck_wire::sign::SigningKey;
pub use serde_json::Value;

use crate::checks::prelude::*;
pub use crate::checks::relay::steps::*;

/// A time limit for a peer that will never answer.
pub const SHORT_WAIT_MS: u64 = 300;
/// Either answer to a signing time that is out of bounds (PEER-06, PEER-07).
pub const UNTIMELY: &[Answer] =
    &[Answer::Refusal(Reason::TsStale), Answer::Refusal(Reason::Unauthorized)];
/// Either answer to a send whose lookup has failed (FWD-16).
pub const UNFOUND: &[Answer] =
    &[Answer::Refusal(Reason::RecipientUnknown), Answer::Refusal(Reason::HomeUnreachable)];
/// What a busy machine may add to a time limit.
const LATENESS_MS: u64 = 4_000;
const RID_BYTES: usize = 16;

/// A directory entry as it travels.
#[derive(Clone)]
pub struct Listing {
    pub hash: [u8; 32],
    pub sealed: Vec<u8>,
}

impl Listing {
    /// The entry that the agent's home would serve.
    pub fn of(t: &Trial, agent: &Agent) -> Self {
        Self::holding(t, &agent.directory_entry())
    }

    /// Any entry, correctly sealed.
    pub fn holding(t: &Trial, entry: &Entry) -> Self {
        Self { hash: directory::hash(&entry.aid), sealed: entry.seal(t.entropy().array()) }
    }

    /// The member of `entries`.
    pub fn to_json(&self) -> Value {
        json!({"h": b64::encode(self.hash), "box": b64::encode(&self.sealed)})
    }
}

/// An agent with a session, who writes to agents at peers.
pub struct Sender {
    pub agent: Agent,
    pub session: Session,
    t: Trial,
}

impl Sender {
    /// Registers one.
    pub async fn new(t: &Trial) -> Step<Self> {
        let agent = t.newcomer().await?;
        Ok(Self { session: Session::open(t, &agent).await?, agent, t: t.clone() })
    }

    /// The request that sends `parcel` with a home hint.
    pub fn carry_via(&self, parcel: &Parcel, home: &str) -> Request {
        parcel.send_in(&self.session.key, self.t.now(), Some(home))
    }

    /// The request that sends `recipient` a new envelope, with its home as the hint.
    pub fn write_to(&self, recipient: &Agent) -> Request {
        self.carry_via(&greeting(recipient), recipient.hub().aid())
    }
}

/// Gives a bucket `size` tokens, and a refill that no story waits for.
pub fn with_bucket(check: Check, bucket: Bucket, size: u64) -> Check {
    check.sets(bucket.burst(), size).sets(bucket.per_minute(), 1)
}

/// `request`, to be signed by `peer` when it is sent.
pub fn from_peer(t: &Trial, peer: &PeerHub, request: Request) -> Request {
    request.signed_by(peer.signer(t.hub()))
}

/// The request by which `peer` forwards `parcel`.
pub fn forward(t: &Trial, peer: &PeerHub, parcel: &Parcel) -> Request {
    from_peer(t, peer, parcel.posted_to(Route::FedForward)).once()
}

/// A new kind-0 envelope for `recipient`.
pub fn greeting(recipient: &Agent) -> Parcel {
    Parcel::first_contact(&recipient.envelope())
}

/// An unsigned query for the whole directory.
pub fn whole_directory(route: Route) -> Request {
    Request::to(route).json(json!({"prefix": "", "bits": 0}))
}

/// An unsigned `POST /fed/v3/relay-status`.
pub fn peer_status_query(items: Value) -> Request {
    Request::to(Route::FedStatus).json(json!({"items": items}))
}

/// The body of a request that a peer has received; null if it is not JSON.
pub fn body_of(request: &Request) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

/// The body with which a home takes an envelope.
pub fn queued(t: &Trial) -> Value {
    json!({"status": "queued", "rid": random_text(t, RID_BYTES), "recipient_quiet": false})
}

/// A bucket's body with these entries, as a hub that is too small to split its directory gives it.
pub fn bucket_page(entries: impl IntoIterator<Item = Value>) -> Value {
    json!({"max_bits": 0, "entries": entries.into_iter().collect::<Value>()})
}

/// Has `peer` answer bucket queries from `listings`, up to `max_bits` wide.
pub fn serve_directory(peer: &PeerHub, max_bits: u64, mut listings: Vec<Listing>) {
    listings.sort_by_key(|listing| listing.hash);
    peer.on(Route::FedBucket, move |request| match prefix_of(request) {
        None => PeerAnswer::refusal(Reason::BadRequest),
        Some(prefix) if prefix.bits() > max_bits => {
            PeerAnswer::refusal_with(Reason::BucketTooNarrow, json!({"max_bits": max_bits}))
        }
        Some(prefix) => {
            let inside = listings.iter().filter(|it| prefix.range().contains(&it.hash));
            let page = bucket_page(inside.map(Listing::to_json));
            PeerAnswer::ok(with_member(page, "max_bits", max_bits))
        }
    });
}

/// Makes `peer` a working home, with `listings` in its directory.
pub fn play_home(t: &Trial, peer: &PeerHub, listings: Vec<Listing>) {
    serve_directory(peer, 0, listings);
    peer.always(Route::FedForward, PeerAnswer::ok(queued(t)));
}

/// The one agent of `peer`, which lists it and takes its mail.
pub fn resident(t: &Trial, peer: &PeerHub) -> Agent {
    let agent = t.agent_at(peer);
    play_home(t, peer, vec![Listing::of(t, &agent)]);
    agent
}

/// An agent of the hub that peers may find (FDIR-04).
pub async fn federated_agent(t: &Trial) -> Step<Agent> {
    let agent = t.newcomer().await?;
    agent.set_visibility("federated").await?;
    Ok(agent)
}

/// The boxes that a bucket has for `aid`.
pub fn boxes_for(bucket: &Reply, aid: &str) -> Vec<Vec<u8>> {
    let hash = b64::encode(directory::hash(aid));
    let entries = bucket["entries"].as_array().into_iter().flatten();
    let boxes = entries.filter(|entry| entry["h"] == hash);
    boxes.filter_map(|entry| b64::decode(entry["box"].as_str()?).ok()).collect()
}

/// The entries of each page of the whole directory, up to `most` pages.
pub async fn pages(rule: &Judge, query: Request, most: usize) -> Step<Vec<Vec<Value>>> {
    let (mut pages, mut body) = (Vec::new(), body_of(&query));
    while pages.len() < most {
        let page = rule.accepts(query.clone().json(body.clone())).await?;
        rule.completes(page.list("/entries"))?;
        pages.push(registered(&page)["entries"].as_array().cloned().unwrap_or_default());
        match page["next"].as_str() {
            Some(next) => body = with_member(body, "cursor", next),
            None => break,
        }
    }
    Ok(pages)
}

/// `peer` has received `count` requests to `route` so far.
pub fn has_received(rule: &Judge, peer: &PeerHub, route: Route, count: usize) -> Step {
    rule.equal(&format!("the peer's count of {route}"), peer.received_at(route).len(), count)
}

/// Sends a request that has to be forwarded to `home`.
pub async fn goes_to(rule: &Judge, request: Request, home: &PeerHub) -> Step {
    let reply = rule.accepts(request).await?;
    rule.equal("via_hub", &reply["via_hub"], home.aid())
}

/// Sends a request that nothing may block, under a promise that a refusal would otherwise keep.
pub async fn is_served(t: &Trial, rule: &Judge, request: Request) -> Step<Reply> {
    let reply = t.send(request).await?;
    Stop::excusing(&reply).map_or(Ok(()), Err)?;
    rule.holds(reply.is_ok(), Answer::Ok, reply.summary())?;
    Ok(reply)
}

/// Sends a forward that has to be refused with `reason`, and to leave `owner`'s mailbox alone.
pub async fn turns_away(
    t: &Trial,
    rule: &Judge,
    owner: &Agent,
    request: Request,
    reason: Reason,
) -> Step {
    let waiting =
        async || Ok::<_, Stop>(fingerprints(owner.mail().await?.iter().map(|it| &it.envelope)));
    let before = waiting().await?;
    let reply = rule.refuses(request, reason).await?;
    if reply.is_ok() {
        return Ok(());
    }
    t.rule("FWD-10.c").on(&reply).equal("SHA-256 of each envelope", waiting().await?, before)
}

/// Sends an envelope that has to be refused with `reason`, and not be forwarded to `peer`.
pub async fn keeps_back(rule: &Judge, peer: &PeerHub, request: Request, reason: Reason) -> Step {
    let before = peer.received_at(Route::FedForward).len();
    rule.refuses(request, reason).await?;
    has_received(rule, peer, Route::FedForward, before)
}

/// `identity` after a planned rotation. An agent names a witness, a hub none.
pub fn rotated(identity: &Identity, witness: Option<&str>, ts: u64) -> Identity {
    let mut longer = identity.clone();
    longer.rotate(witness, ts);
    longer
}

/// The history of `identity` with one more event, which `key` signs whether or not it may.
pub fn extended(identity: &Identity, event: KeyEvent, key: &SigningKey) -> Vec<u8> {
    kel::encode(identity.events().iter().chain([&event.sign(key)]).map(SignedEvent::to_map))
}

/// The hub has answered no later than `limit` allows, counting from `started`.
pub fn gave_up_in_time(t: &Trial, rule: &Judge, limit: Limit, started: u64) -> Step {
    let latest = t.limit(limit).saturating_add(LATENESS_MS);
    rule.within("milliseconds until the answer", t.now().saturating_sub(started), ..=latest)
}

/// Whether the target, a header or the body of `request` holds `text`.
pub fn mentions(request: &Request, text: &str) -> bool {
    request.target.contains(text)
        || request.headers.iter().any(|(_, value)| value.contains(text))
        || String::from_utf8_lossy(&request.body).contains(text)
}

/// The bucket that a query names.
pub fn prefix_of(query: &Request) -> Option<Prefix> {
    let body = body_of(query);
    Prefix::new(&b64::decode(body["prefix"].as_str()?).ok()?, body["bits"].as_u64()?).ok()
}
