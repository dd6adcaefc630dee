//! The reviews held, by subject. None is ever deleted (REV-15).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hubcheck_wire::review::{Attestation, SignedReview, TaskReceipt};
use hubcheck_wire::signed::Signed;

use super::Rating;
use crate::state::Aid;
use crate::tables::Feed;

/// Uploaded and learned together.
const MOST_REVIEWS: usize = 1 << 20;

pub(crate) struct Reviews {
    /// The secret behind reviewers' tags.
    pub(super) tag_key: [u8; 32],
    /// The uploaded reviews that peers may have (FSYNC-07).
    pub(super) feed: Feed<Arc<Attested>>,
    /// Of all uploaded reviews.
    pub(crate) total: Rating,
    pub(super) subjects: BTreeMap<Aid, Subject>,
    interactions: BTreeSet<[u8; 32]>,
}

/// A review with all that lets another hub verify it.
pub(crate) struct Attested {
    pub(super) receipt: Signed<TaskReceipt>,
    pub(super) review: SignedReview,
    pub(super) attestation: Signed<Attestation>,
}

#[derive(Default)]
pub(super) struct Subject {
    pub(super) local: Source,
    pub(super) peers: BTreeMap<Aid, Source>,
    /// Oldest first.
    uploaded: Vec<Arc<Attested>>,
    /// Where the first of those stand in the feed.
    positions: Vec<u64>,
}

/// What one hub's reviews say about one subject.
#[derive(Default)]
pub(super) struct Source {
    pub(super) rating: Rating,
    /// Each as a tag with the id of its key (REP-03).
    pub(super) reviewers: BTreeSet<(u64, [u8; 16])>,
}

/// Why a review is not stored.
pub(super) enum NoPlace {
    /// REV-13.
    Reviewed,
    Full,
}

impl Reviews {
    pub(crate) fn new(tag_key: [u8; 32]) -> Self {
        Self {
            tag_key,
            feed: Feed::default(),
            total: Rating::default(),
            subjects: BTreeMap::new(),
            interactions: BTreeSet::new(),
        }
    }

    /// Of the reviews uploaded here.
    pub(crate) fn rating(&self, aid: &str) -> Rating {
        let subject = self.subjects.get(aid);
        subject.map_or_else(Rating::default, |subject| subject.local.rating)
    }

    /// Every subject of an uploaded review, by AID.
    pub(crate) fn rated(&self) -> impl Iterator<Item = (&Aid, Rating)> {
        let all = self.subjects.iter().map(|(aid, it)| (aid, it.local.rating));
        all.filter(|(_, rating)| rating.count > 0)
    }

    /// Oldest first.
    pub(crate) fn uploaded(&self, aid: &str) -> &[Arc<Attested>] {
        self.subjects.get(aid).map_or(&[], |it| &it.uploaded)
    }

    /// Puts a subject's reviews into the feed, or takes them out. They enter at its end, so that a
    /// peer gets the earlier reviews of an agent that opts in late.
    pub(crate) fn share(&mut self, aid: &str, is_shared: bool) {
        let Some(subject) = self.subjects.get_mut(aid) else {
            return;
        };
        if is_shared {
            let unshared = subject.uploaded.iter().skip(subject.positions.len());
            let positions = unshared.map(|review| self.feed.push(review.clone()));
            subject.positions.extend(positions);
        } else {
            for position in subject.positions.drain(..) {
                self.feed.remove(position);
            }
        }
    }

    /// Takes a verified review that was uploaded here, or else counts one that `peer` attested.
    pub(super) fn add(&mut self, attested: Attested, peer: Option<&Aid>) -> Result<(), NoPlace> {
        let receipt = &attested.receipt.body;
        if self.interactions.contains(&receipt.ix_commit) {
            return Err(NoPlace::Reviewed);
        }
        if self.interactions.len() >= MOST_REVIEWS {
            return Err(NoPlace::Full);
        }
        self.interactions.insert(receipt.ix_commit);
        let subject = self.subjects.entry(Aid::from(&*receipt.provider));
        let subject = subject.or_default();
        if let Some(peer) = peer {
            let source = subject.peers.entry(peer.clone()).or_default();
            source.count(&attested);
        } else {
            self.total.add(attested.review.body.rating);
            subject.local.count(&attested);
            subject.uploaded.push(Arc::new(attested));
        }
        Ok(())
    }
}

impl Source {
    fn count(&mut self, attested: &Attested) {
        let attestation = &attested.attestation.body;
        self.rating.add(attested.review.body.rating);
        self.reviewers.insert((attestation.tag_key_id, attestation.tag));
    }
}
