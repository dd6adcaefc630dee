//! Verifying a capability: from its header first, and again with the envelope (CAP-21 to CAP-23).

use hubcheck_wire::access::{Cap, CapBody, Class, proof_message};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::sign::VerifyingKey;

use super::delivery::Letter;
use super::mailboxes::Lane;
use crate::Hub;
use crate::exchange::Refusal;
use crate::state::{Aid, State};
use crate::tables::{Holder, Memo, Meter};

pub(super) const MAX_VERIFIED: usize = 1 << 18;

/// Capabilities whose signature has verified, by a digest of the capability and the mailbox key,
/// each with its holder's key if that is usable. Epoch, expiry and revocation are never cached.
pub(super) type Verified = Memo<[u8; 32], Option<VerifyingKey>>;

/// A capability of a local owner that has passed all that its header can show.
pub(crate) struct Permit {
    owner: Aid,
    body: CapBody,
    signed_by: Mailbox,
    holder: Option<VerifyingKey>,
}

impl Permit {
    /// Steps 1, 2 and 4 to 6, and CAP-21.
    pub(crate) fn verify(hub: &Hub, cap: &Cap) -> Result<Self, Refusal> {
        let body = CapBody::decode(&cap.body).map_err(|_| refused())?;
        let mut state = hub.lock();
        let (owner, signed_by) = standing(&state, &body).ok_or_else(refused)?;
        let memo_key = sha256(&[&signed_by.public, &cap.sig, &cap.body]);
        let remembered = state.relay.verified.get(&memo_key);
        drop(state);
        let holder = match remembered {
            Some(holder) => holder,
            None if cap.is_signed_by(&signed_by) => {
                let holder = VerifyingKey::from_bytes(&body.holder).ok();
                hub.lock().relay.verified.insert(memo_key, holder);
                holder
            }
            None => return Err(refused()),
        };
        Ok(Self {
            owner,
            body,
            signed_by,
            holder,
        })
    }

    /// Steps 3 and 7. Call it without the lock.
    pub(crate) fn check_proof(&self, letter: &Letter, proof: &[u8; 64]) -> Result<(), Refusal> {
        let message = proof_message(&self.body.id, &letter.digest);
        let proves = |holder: &VerifyingKey| holder.verify(&message, proof);
        let holds = letter.to == *self.owner && self.holder.as_ref().is_some_and(proves);
        holds.then_some(()).ok_or_else(refused)
    }

    /// A revocation or a new epoch binds from its answer on, also mid-upload (REVK-06).
    pub(crate) fn check_standing(&self, state: &State) -> Result<(), Refusal> {
        let current = standing(state, &self.body).filter(|(_, key)| *key == self.signed_by);
        current.map(drop).ok_or_else(refused)
    }

    pub(crate) fn lane(&self) -> Lane {
        match self.body.class {
            Class::Contact => Lane::Contact,
            Class::Stranger => Lane::StrangerCapability(self.body.id),
        }
    }

    pub(crate) fn meter(&self, state: &State) -> Meter {
        let bucket = match self.body.class {
            Class::Contact => Bucket::ContactCap,
            Class::Stranger => Bucket::StrangerCap,
        };
        state.meter(bucket, Holder::Capability(self.body.id, self.owner.clone()))
    }
}

/// The owner and its mailbox key, if nothing but a signature could still be wrong.
fn standing(state: &State, body: &CapBody) -> Option<(Aid, Mailbox)> {
    let owner = state.agents.get(&body.owner)?;
    let mailbox = owner.keys.as_ref()?.set.mailbox;
    let stands = body.epoch == mailbox.epoch
        && body.is_in_window(state.now)
        && !state.relay.revocations.holds(&owner.aid, body.id);
    stands.then(|| (owner.aid.clone(), mailbox))
}

/// One answer for every cause, so that it tells nothing about the owner (CAP-22).
fn refused() -> Refusal {
    Refusal::new(
        Reason::AccessInvalid,
        "The capability was refused; ask its owner for a new one.",
    )
}
