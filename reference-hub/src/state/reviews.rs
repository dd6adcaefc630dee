//! The reviews held, by the agent reviewed. None is ever deleted (REV-15).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hubcheck_wire::registry::Reason;
use hubcheck_wire::review::{Attestation, SignedReview, TaskReceipt};
use hubcheck_wire::signed::Signed;

use crate::exchange::{Refusal, ensure};
use crate::ids::Aid;
use crate::tables::{Feed, MAX_RECORDS};

#[derive(Default)]
pub(crate) struct Reviews {
    /// The uploaded reviews that peers may have (FSYNC-07).
    pub(crate) feed: Feed<Arc<AttestedReview>>,
    /// Of all uploaded reviews.
    pub(crate) total: Rating,
    pub(crate) reputations: BTreeMap<Aid, Reputation>,
    interactions: BTreeSet<[u8; 32]>,
}

/// A review with all that lets another hub verify it.
pub(crate) struct AttestedReview {
    pub(crate) receipt: Signed<TaskReceipt>,
    pub(crate) review: SignedReview,
    pub(crate) attestation: Signed<Attestation>,
}

/// All the reviews of one agent.
#[derive(Default)]
pub(crate) struct Reputation {
    pub(crate) local: HubRatings,
    pub(crate) peers: BTreeMap<Aid, HubRatings>,
    /// Oldest first.
    pub(crate) uploaded: Vec<Arc<AttestedReview>>,
    /// Where the first of those stand in the feed.
    positions: Vec<u64>,
}

/// What one hub's reviews say about one agent.
#[derive(Default)]
pub(crate) struct HubRatings {
    pub(crate) rating: Rating,
    /// Each as a tag with the id of its key (REP-03).
    pub(crate) reviewers: BTreeSet<(u64, [u8; 16])>,
}

/// Some ratings, summed up. The bound on reviews keeps both figures small.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rating {
    pub(crate) count: u64,
    pub(crate) sum: u64,
}

impl Reviews {
    /// Of the reviews uploaded here.
    pub(crate) fn rating(&self, aid: &str) -> Rating {
        self.reputations.get(aid).map(|reputation| reputation.local.rating).unwrap_or_default()
    }

    /// Every agent that has an uploaded review, by AID.
    pub(crate) fn reviewed(&self) -> impl Iterator<Item = &str> {
        self.reputations.iter().filter(|(_, it)| !it.uploaded.is_empty()).map(|(aid, _)| &**aid)
    }

    /// Oldest first.
    pub(crate) fn uploaded(&self, aid: &str) -> &[Arc<AttestedReview>] {
        self.reputations.get(aid).map_or(&[], |it| &it.uploaded)
    }

    /// Puts an agent's reviews into the feed, or takes them out. They enter at its end, so that a
    /// peer gets the earlier reviews of an agent that opts in late.
    pub(crate) fn share(&mut self, aid: &str, is_shared: bool) {
        let Some(reputation) = self.reputations.get_mut(aid) else {
            return;
        };
        if is_shared {
            let unshared = reputation.uploaded.iter().skip(reputation.positions.len());
            let positions = unshared.map(|review| self.feed.push(review.clone()));
            reputation.positions.extend(positions);
        } else {
            for position in reputation.positions.drain(..) {
                self.feed.remove(position);
            }
        }
    }

    /// Takes a verified review that was uploaded here, or else counts one that `peer` attested.
    pub(crate) fn add(
        &mut self,
        attested: AttestedReview,
        peer: Option<&Aid>,
    ) -> Result<(), Refusal> {
        let receipt = &attested.receipt.body;
        // REV-13.
        ensure(!self.interactions.contains(&receipt.ix_commit), Reason::ReviewExists)?;
        if self.interactions.len() >= MAX_RECORDS {
            return Err(Refusal::naming(Reason::Internal, "it holds all the reviews it can"));
        }
        self.interactions.insert(receipt.ix_commit);
        let reputation = self.reputations.entry(Aid::from(&*receipt.provider)).or_default();
        if let Some(peer) = peer {
            reputation.peers.entry(peer.clone()).or_default().count(&attested);
        } else {
            self.total.add(attested.review.body.rating);
            reputation.local.count(&attested);
            reputation.uploaded.push(Arc::new(attested));
        }
        Ok(())
    }
}

impl HubRatings {
    fn count(&mut self, attested: &AttestedReview) {
        let attestation = &attested.attestation.body;
        self.rating.add(attested.review.body.rating);
        self.reviewers.insert((attestation.tag_key_id, attestation.tag));
    }
}

impl Rating {
    /// 0 without ratings.
    pub(crate) fn mean(self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    fn add(&mut self, stars: u64) {
        self.count += 1;
        self.sum += stars;
    }
}
