//! The review stream: serving it, and admitting a peer's (FSYNC-06, FSYNC-07, FSYNC-14).

use std::ops::ControlFlow;

use hubcheck_wire::b64;
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::review::SignedReview;
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::DAY;
use serde::{Deserialize, Serialize};

use super::upload;
use crate::Hub;
use crate::exchange::{Answer, Call};
use crate::federation::{peer_kel, requested_cursor, stream_page};
use crate::state::peers::PeerAddress;
use crate::state::reviews::AttestedReview;

const FORMAT: &str = "review/2";

/// An entry of the stream.
#[derive(Serialize, Deserialize)]
pub(crate) struct ReviewEntry {
    format: String,
    receipt: String,
    review: String,
    attestation: String,
    provider_kel: String,
    pub(crate) fed_seq: u64,
}

/// `GET /fed/v3/reviews`.
pub(crate) async fn serve_reviews(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let cursor = requested_cursor(hub, call).await?;
    let state = hub.lock();
    let page = state.reviews.feed.page(cursor);
    let entries = page.filter_map(|(fed_seq, attested)| {
        let provider = state.known_kel(&attested.receipt.body.provider)?;
        Some(ReviewEntry {
            format: FORMAT.to_owned(),
            receipt: b64::encode(attested.receipt.encode()),
            review: b64::encode(attested.review.encode()),
            attestation: b64::encode(attested.attestation.encode()),
            provider_kel: b64::encode(provider.bytes()),
            fed_seq,
        })
    });
    let entries: Vec<_> = entries.collect();
    let cursor = entries.last().map_or(cursor, |last| last.fed_seq);
    stream_page("reviews", &entries, cursor)
}

impl ReviewEntry {
    /// Counts the review, or skips it if it does not hold. Breaks if the peer's key that attests
    /// it is not known yet, so that it is offered again.
    pub(crate) async fn admit(&self, hub: &Hub, peer: &PeerAddress) -> ControlFlow<()> {
        let Some(attested) = self.verified_review(hub) else {
            return ControlFlow::Continue(());
        };
        let seq = attested.attestation.attribution.key_state_seq;
        let attester = peer_kel(hub, peer, seq).await;
        let Some(attester) = attester.filter(|kel| kel.state(seq).is_some()) else {
            return ControlFlow::Break(());
        };
        if is_attested_by(&attested, &attester) {
            // A review that is held already is skipped like any other.
            hub.lock().reviews.add(attested, Some(&peer.aid)).ok();
        }
        ControlFlow::Continue(())
    }

    /// The three objects, if the receipt and the review hold.
    fn verified_review(&self, hub: &Hub) -> Option<AttestedReview> {
        let bytes = |text| b64::decode(text).ok().filter(|_| self.format == FORMAT);
        let attested = AttestedReview {
            receipt: Signed::decode(&bytes(&self.receipt)?).ok()?,
            review: SignedReview::decode(&bytes(&self.review)?).ok()?,
            attestation: Signed::decode(&bytes(&self.attestation)?).ok()?,
        };
        attested.review.body.validate().ok()?;
        let aid = &attested.receipt.body.provider;
        let offered = Kel::decode_for(aid, &bytes(&self.provider_kel)?).ok()?;
        let held = hub.lock().known_kel(aid).cloned();
        let provider = match held.map(|held| (offered.relation_to(&held), held)) {
            Some((Relation::Fork, _)) => return None,
            Some((Relation::Rollback, held)) => held,
            _ => offered,
        };
        upload::verify(&attested.receipt, &attested.review, &provider).ok()?;
        Some(attested)
    }
}

fn is_attested_by(attested: &AttestedReview, hub: &Kel) -> bool {
    let (attestation, review) = (&attested.attestation, &attested.review.body);
    let stated = &attestation.body;
    stated.hub == hub.aid()
        && stated.review_cid == review.id()
        && stated.receipt_cid == review.receipt_cid
        && stated.subject == review.subject
        && (attestation.verify(hub, stated.day.saturating_mul(DAY))).is_ok()
}
