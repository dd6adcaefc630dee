//! A capability that a sender hands over inside a message, so that the recipient can answer.

use super::Message;
use crate::access::{self, Cap, CapBody, Capability, Class};
use crate::cbor::{self, Map};
use crate::decimal;
use crate::error::{Invalid, ensure, require, without_nul};
use crate::keyset::KeySet;
use crate::sign::SigningKey;

/// A capability with its holder's key and the way to its issuer.
#[derive(Clone, Debug)]
pub struct Grant {
    /// What the recipient sends under.
    pub capability: Capability,
    /// The issuer's hub, to be named in `X-ANet-Home`.
    pub home: String,
    /// The one interaction that it is good for.
    pub ix: Option<String>,
    /// The issuer's direct address, `host:port`.
    pub p2p: Option<String>,
    /// Whether the issuer charges.
    pub pay: Option<bool>,
}

/// The step at which a grant fails (SEAL-15).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GrantFault {
    /// The map is malformed.
    #[error("decode")]
    Decode,
    /// The capability's body is malformed.
    #[error("body")]
    Body,
    /// That body has another type tag.
    #[error("type")]
    Type,
    /// The sender is not the owner.
    #[error("owner")]
    Owner,
    /// No verified key set of the sender is at hand.
    #[error("keys")]
    Keys,
    /// The mailbox epoch is not that of the key set.
    #[error("epoch")]
    Epoch,
    /// The mailbox key did not sign it.
    #[error("sig")]
    Sig,
    /// The seed is not the holder's.
    #[error("holder")]
    Holder,
    /// The class is unknown.
    #[error("class")]
    Class,
    /// Its expiry is outside the window.
    #[error("exp")]
    Exp,
    /// It is limited to another interaction.
    #[error("ix")]
    Ix,
    /// A direct address is malformed, or given to other than a lasting contact.
    #[error("p2p")]
    P2p,
    /// A grant for one interaction speaks of payment.
    #[error("pay")]
    Pay,
}

impl Grant {
    /// A grant with no limit and no extras.
    pub fn new(capability: Capability, home: &str) -> Self {
        Self { capability, home: home.to_owned(), ix: None, p2p: None, pay: None }
    }

    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(1, self.capability.cap.to_map())
            .with(2, self.capability.holder.seed())
            .with(3, &self.home)
            .with_optional(4, self.ix.as_ref())
            .with_optional(5, self.p2p.as_ref())
            .with_optional(6, self.pay)
    }

    /// Checks an encoded grant against the message that carried it and the sender's verified keys.
    pub fn accept(
        bytes: &[u8],
        carrier: &Message,
        keys: Option<&KeySet>,
        now: u64,
    ) -> Result<Self, GrantFault> {
        let mut grant = Self::read(bytes).map_err(|_| GrantFault::Decode)?;
        let Capability { cap, holder, id } = &mut grant.capability;
        let (tag, body) = CapBody::read(&cap.body).map_err(|_| GrantFault::Body)?;
        *id = body.id;
        require(tag == access::TAG, GrantFault::Type)?;
        require(body.owner == carrier.from, GrantFault::Owner)?;
        let keys = keys.filter(|keys| keys.aid == carrier.from);
        let mailbox = keys.ok_or(GrantFault::Keys)?.mailbox;
        require(body.epoch == mailbox.epoch, GrantFault::Epoch)?;
        require(cap.is_signed_by(&mailbox), GrantFault::Sig)?;
        require(holder.public() == body.holder, GrantFault::Holder)?;
        let class = Class::from_number(body.class).ok_or(GrantFault::Class)?;
        require(body.is_in_window(now), GrantFault::Exp)?;
        require(grant.ix.as_ref().is_none_or(|ix| *ix == carrier.ix), GrantFault::Ix)?;
        let lasting = grant.ix.is_none();
        let may_dial = |address| lasting && class == Class::Contact && is_host_and_port(address);
        require(grant.p2p.as_deref().is_none_or(may_dial), GrantFault::P2p)?;
        require(lasting || grant.pay.is_none(), GrantFault::Pay)?;
        Ok(grant)
    }

    /// The map alone. The capability's id is in its body, which is the next step's concern.
    fn read(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[1, 2, 3, 4, 5, 6])?;
        let home: String = fields.required(3)?;
        ensure(!home.is_empty(), "`home` is empty")?;
        without_nul(&[&home])?;
        let capability = Capability {
            cap: fields.required::<Cap>(1)?,
            id: [0; 16],
            holder: SigningKey::from_seed(fields.required(2)?),
        };
        Ok(Self {
            capability,
            home,
            ix: fields.optional(4)?,
            p2p: fields.optional(5)?,
            pay: fields.optional(6)?,
        })
    }
}

fn is_host_and_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| {
        let is_port = |port| (1..=u16::MAX.into()).contains(&port);
        !host.is_empty() && decimal::parse(port).is_some_and(is_port)
    })
}
