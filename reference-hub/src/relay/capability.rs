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

/// A capability that has passed all that its header can show.
pub(crate) struct Permit {
    owner: Aid,
    body: CapBody,
    signed_by: Mailbox,
    holder: Option<VerifyingKey>,
}

/// Why a capability admits nothing. Only a peer's bucket tells the two apart (FWD-08).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Denial {
    /// It is malformed, or a signature is wrong.
    Forged,
    /// Its owner is unknown, or it is not in force.
    Lapsed,
}

impl Permit {
    /// Steps 1, 2 and 4 to 6, and CAP-21, for an owner who is registered here.
    pub(crate) fn verify(hub: &Hub, cap: &Cap) -> Result<Self, Denial> {
        let body = CapBody::decode(&cap.body).map_err(|_| Denial::Forged)?;
        let (owner, mailbox) = standing(&hub.lock(), &body).ok_or(Denial::Lapsed)?;
        Self::verify_under(hub, cap, body, owner, mailbox)
    }

    /// Steps 4 and 5, against the owner's mailbox key.
    pub(crate) fn verify_under(
        hub: &Hub,
        cap: &Cap,
        body: CapBody,
        owner: Aid,
        signed_by: Mailbox,
    ) -> Result<Self, Denial> {
        if body.epoch != signed_by.epoch {
            return Err(Denial::Lapsed);
        }
        let memo_key = sha256(&[&signed_by.public, &cap.sig, &cap.body]);
        let remembered = hub.lock().relay.verified.get(&memo_key);
        let holder = match remembered {
            Some(holder) => holder,
            None if cap.is_signed_by(&signed_by) => {
                let holder = VerifyingKey::from_bytes(&body.holder).ok();
                hub.lock().relay.verified.insert(memo_key, holder);
                holder
            }
            None => return Err(Denial::Forged),
        };
        Ok(Self { owner, body, signed_by, holder })
    }

    /// Steps 3 and 7. Call it without the lock.
    pub(crate) fn check_proof(&self, letter: &Letter, proof: &[u8; 64]) -> Result<(), Denial> {
        let message = proof_message(&self.body.id, &letter.digest);
        let proves = |holder: &VerifyingKey| holder.verify(&message, proof);
        let holds = letter.to == *self.owner && self.holder.as_ref().is_some_and(proves);
        holds.then_some(()).ok_or(Denial::Forged)
    }

    /// A revocation or a new epoch binds from its answer on, also mid-upload (REVK-06).
    pub(crate) fn check_standing(&self, state: &State) -> Result<(), Denial> {
        let current = standing(state, &self.body).filter(|(_, key)| *key == self.signed_by);
        current.map(drop).ok_or(Denial::Lapsed)
    }

    pub(crate) fn body(&self) -> &CapBody {
        &self.body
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

impl From<Denial> for Refusal {
    /// One answer for every cause, so that it tells nothing about the owner (CAP-22).
    fn from(_: Denial) -> Self {
        Self::new(Reason::AccessInvalid, "The capability was refused; ask its owner for a new one.")
    }
}
