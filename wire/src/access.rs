//! Delivery credentials: a session, or a capability with its holder's proof (CAP-01 to CAP-23).

use crate::cbor::{self, FromCbor, Map, Node};
use crate::error::{Invalid, require};
use crate::keyset::Mailbox;
use crate::registry::{constant, label};
use crate::sign::{SigningKey, VerifyingKey};
use crate::time::CLOCK_SKEW;

pub(crate) const TAG: &str = label::L6;
/// How far ahead a capability may expire (CAP-19).
pub const LONGEST_LIFE: u64 = constant::CAPABILITY_LIFETIME_MS;

/// Key 7 of an envelope, and the value of `X-ANet-Access`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// Kind 0: a first contact in a session.
    Session,
    /// Kind 1.
    Capability {
        /// What the recipient issued.
        cap: Cap,
        /// The holder's signature over this envelope.
        proof: [u8; 64],
    },
}

/// A signed capability. Its body is opaque until it is verified (CAP-12).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cap {
    /// The encoded [`CapBody`].
    pub body: Vec<u8>,
    /// Ed25519 over `body`, by the owner's mailbox key.
    pub sig: [u8; 64],
}

/// Which lane of the mailbox a capability leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Class 1.
    Contact = 1,
    /// Class 2.
    Stranger = 2,
}

/// What a capability grants. `C` is a bare number only while the class is still to be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapBody<C = Class> {
    /// The issuer, and the only recipient.
    pub owner: String,
    /// The owner's mailbox epoch.
    pub epoch: u64,
    /// The id that revokes it.
    pub id: [u8; 16],
    /// The lane.
    pub class: C,
    /// The expiry.
    pub exp: u64,
    /// The holder's public key.
    pub holder: [u8; 32],
}

/// A capability as its holder keeps it.
#[derive(Clone, Debug)]
pub struct Capability {
    /// What the owner issued.
    pub cap: Cap,
    /// The id that proofs cover.
    pub id: [u8; 16],
    /// The key that proves possession.
    pub holder: SigningKey,
}

/// The step at which verification fails. A hub shows none of them (CAP-22).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CapFault {
    /// The body is malformed.
    #[error("decode")]
    Decode,
    /// The body has another type tag.
    #[error("type")]
    Type,
    /// The owner is not the recipient.
    #[error("owner")]
    Owner,
    /// The mailbox epoch is not the current one.
    #[error("epoch")]
    Epoch,
    /// The mailbox key did not sign it.
    #[error("sig")]
    Sig,
    /// Its expiry is outside the window.
    #[error("exp")]
    Exp,
    /// The holder did not sign this envelope.
    #[error("proof")]
    Proof,
}

/// What a holder signs for one envelope (CAP-04).
pub fn proof_message(id: &[u8; 16], digest: &[u8; 32]) -> Vec<u8> {
    [label::L5.as_bytes(), &[0], id, digest].concat()
}

impl Access {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        match self {
            Self::Session => Map::new().with(1, 0),
            Self::Capability { cap, proof } => {
                Map::new().with(1, 1).with(2, cap.to_map()).with(3, *proof)
            }
        }
    }

    /// The encoding.
    pub fn encode(&self) -> Vec<u8> {
        self.to_map().encode()
    }

    /// Checks the structure alone (CAP-08 to CAP-12).
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[1, 2, 3])?;
        match (fields.required::<u64>(1)?, fields.optional(2)?, fields.optional(3)?) {
            (0, None, None) => Ok(Self::Session),
            (1, Some(cap), Some(proof)) => Ok(Self::Capability { cap, proof }),
            _ => Err(Invalid::new("neither a bare kind 0 nor a complete kind 1")),
        }
    }
}

impl Cap {
    /// Signs any body.
    pub fn sign(body: Vec<u8>, mailbox_key: &SigningKey) -> Self {
        Self { sig: mailbox_key.sign(&body), body }
    }

    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, &self.body).with(2, self.sig)
    }

    /// Whether the mailbox key signed the body (step 5).
    pub fn is_signed_by(&self, mailbox: &Mailbox) -> bool {
        VerifyingKey::from_bytes(&mailbox.public).is_ok_and(|key| key.verify(&self.body, &self.sig))
    }

    /// All seven steps in their order. A hub takes them apart, to refuse before it reads the
    /// envelope (CAP-23) and to verify one capability's signature only once.
    pub fn verify(
        &self,
        proof: &[u8; 64],
        digest: &[u8; 32],
        to: &str,
        mailbox: &Mailbox,
        now: u64,
    ) -> Result<CapBody, CapFault> {
        let body = CapBody::decode(&self.body)?;
        require(body.owner == to, CapFault::Owner)?;
        require(body.epoch == mailbox.epoch, CapFault::Epoch)?;
        require(self.is_signed_by(mailbox), CapFault::Sig)?;
        require(body.is_in_window(now), CapFault::Exp)?;
        let holder = VerifyingKey::from_bytes(&body.holder).map_err(|_| CapFault::Proof)?;
        require(holder.verify(&proof_message(&body.id, digest), proof), CapFault::Proof)?;
        Ok(body)
    }
}

impl FromCbor<'_> for Cap {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2])?;
        Ok(Self { body: fields.required(1)?, sig: fields.required(2)? })
    }
}

impl CapBody {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(0, TAG)
            .with(1, &self.owner)
            .with(2, self.epoch)
            .with(3, self.id)
            .with(4, self.class as u64)
            .with(5, self.exp)
            .with(6, self.holder)
    }

    /// Steps 1 and 2.
    pub fn decode(bytes: &[u8]) -> Result<Self, CapFault> {
        let (tag, body) = CapBody::read(bytes).map_err(|_| CapFault::Decode)?;
        let class = Class::from_number(body.class).ok_or(CapFault::Decode)?;
        require(tag == TAG, CapFault::Type)?;
        Ok(Self {
            owner: body.owner,
            epoch: body.epoch,
            id: body.id,
            class,
            exp: body.exp,
            holder: body.holder,
        })
    }
}

impl<C> CapBody<C> {
    /// Step 6 (CAP-19).
    pub fn is_in_window(&self, now: u64) -> bool {
        (now.saturating_sub(CLOCK_SKEW)..=now.saturating_add(LONGEST_LIFE)).contains(&self.exp)
    }
}

impl CapBody<u64> {
    /// The type tag and the members, judged by their shape alone (CAP-13).
    pub(crate) fn read(bytes: &[u8]) -> Result<(&str, Self), Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[0, 1, 2, 3, 4, 5, 6])?;
        let body = Self {
            owner: fields.required(1)?,
            epoch: fields.required(2)?,
            id: fields.required(3)?,
            class: fields.required(4)?,
            exp: fields.required(5)?,
            holder: fields.required(6)?,
        };
        Ok((fields.required(0)?, body))
    }
}

impl Class {
    /// The class with this number.
    pub fn from_number(number: u64) -> Option<Self> {
        [Self::Contact, Self::Stranger].into_iter().find(|&class| class as u64 == number)
    }
}

impl Capability {
    /// The credential for the envelope with this digest.
    pub fn access(&self, digest: &[u8; 32]) -> Access {
        let proof = self.holder.sign(&proof_message(&self.id, digest));
        Access::Capability { cap: self.cap.clone(), proof }
    }
}
