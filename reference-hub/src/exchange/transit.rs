//! The bound on large bodies that are on their way in or out.

use bytes::Bytes;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::SECOND;

use super::Refusal;
use crate::tables::{Budget, Share};

/// A body up to this size is not counted, so large transfers cannot keep it out. The listener's
/// bound on connections is the bound on these.
pub(super) const ORDINARY_BYTES: usize = 64 << 10;
/// The room in each direction, in envelopes of the largest size.
const ROOM_IN_ENVELOPES: u64 = 6;
const LEAST_ROOM: u64 = 8 << 20;

/// The large bodies that a hub holds. Each direction has its own room, so that clients that do not
/// read cannot stop uploads.
#[derive(Default)]
pub(crate) struct Transit {
    uploads: Budget,
    answers: Budget,
}

/// What one body holds of its direction's room.
pub(crate) struct Claim<'a> {
    budget: &'a Budget,
    room: u64,
    refusal: Reason,
    share: Option<Share>,
}

/// A body that keeps its share until the connection has written it, or has ended.
struct Counted {
    body: Bytes,
    _share: Share,
}

impl Transit {
    /// Empty claims for a request's body and for its answer, which refuse with `refusal`.
    pub(crate) fn claims(&self, envelope_bytes: u64, refusal: Reason) -> [Claim<'_>; 2] {
        let room = envelope_bytes.saturating_mul(ROOM_IN_ENVELOPES).max(LEAST_ROOM);
        [&self.uploads, &self.answers].map(|budget| Claim { budget, room, refusal, share: None })
    }
}

impl Claim<'_> {
    /// Refuses a body of `bytes` for which there is no room now. Claims nothing.
    pub(super) fn foresee(&self, bytes: usize) -> Result<(), Refusal> {
        let fits =
            bytes <= ORDINARY_BYTES || self.budget.has_room_for(bytes as u64, self.room_for(bytes));
        if fits { Ok(()) } else { Err(self.busy()) }
    }

    /// Claims `bytes` in all, or refuses.
    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Refusal> {
        if bytes <= ORDINARY_BYTES {
            return Ok(());
        }
        let room = self.room_for(bytes);
        let share = self.share.get_or_insert_with(|| self.budget.share());
        if share.grow_to(bytes as u64, room) { Ok(()) } else { Err(self.busy()) }
    }

    /// Hands what has been claimed over to `body`.
    pub(super) fn attach_to(&mut self, body: Bytes) -> Bytes {
        match self.share.take() {
            Some(_share) => Bytes::from_owner(Counted { body, _share }),
            None => body,
        }
    }

    /// A body that is larger than the room passes when it is alone, or it never would.
    fn room_for(&self, bytes: usize) -> u64 {
        self.room.max(bytes as u64)
    }

    fn busy(&self) -> Refusal {
        let sentence = "This hub is moving all the large bodies it can; wait for Retry-After.";
        Refusal::new(self.refusal, sentence).retry_in(SECOND)
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
