//! Payment authorizations and receipts of the x402 scheme `anet-credit` (PAY-01 to PAY-05).

use crate::cbor::{FromCbor, Map, Node};
use crate::hash::sha256;
use crate::registry::label;
use crate::signed::Statement;
use crate::{Invalid, decimal};

/// The x402 scheme.
pub const SCHEME: &str = "anet-credit";
/// The x402 version.
pub const X402_VERSION: u64 = 2;
/// The member of a settlement's `extensions` that holds the receipt.
pub const RECEIPT_EXTENSION: &str = "anet.settlement.receipt";
/// The member of a settlement's `extensions` that marks a repeat.
pub const REPLAYED_EXTENSION: &str = "anet.replayed";
/// The largest amount, balance or total.
pub const MOST_CREDITS: u64 = i64::MAX as u64;

/// A payer's order to move credit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    /// Who pays and signs.
    pub payer: String,
    /// Who is paid.
    pub pay_to: String,
    /// Whole credits.
    pub amount: u64,
    /// The ledger; see [`network`].
    pub network: String,
    /// Free text that makes the id unique.
    pub nonce: String,
    /// The start of its window. Signed on the wire, so it may be negative.
    pub issued_at: i64,
    /// The end of its window.
    pub not_after: i64,
    /// The task that it pays for, at most once; empty for none.
    pub interaction_id: String,
}

/// A hub's statement that credit has moved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The authorization's id.
    pub auth_id: String,
    /// Who paid.
    pub payer: String,
    /// Who was paid.
    pub pay_to: String,
    /// Whole credits.
    pub amount: u64,
    /// The ledger.
    pub network: String,
    /// The hub's time.
    pub settled_at: i64,
}

/// The x402 network of a hub's ledger.
pub fn network(hub: &str) -> String {
    format!("hub:{hub}")
}

/// How a hub remembers that a payer has paid for an interaction.
pub fn settle_guard(payer: &str, interaction: &str) -> [u8; 32] {
    sha256(&[label::L33.as_bytes(), &[0], payer.as_bytes(), &[0], interaction.as_bytes()])
}

/// Reads an amount string, which may be 0 (PAY-05).
pub fn parse_amount(text: &str) -> Option<u64> {
    decimal::parse(text).filter(|&amount| amount <= MOST_CREDITS)
}

impl Statement for Authorization {
    const WRAPPED: bool = false;

    fn to_map(&self) -> Map {
        Map::new()
            .with(1, &self.payer)
            .with(2, &self.pay_to)
            .with(3, self.amount)
            .with(4, &self.network)
            .with(5, &self.nonce)
            .with(6, self.issued_at)
            .with(7, self.not_after)
            .with_optional(8, Some(&self.interaction_id).filter(|id| !id.is_empty()))
    }
}

impl FromCbor<'_> for Authorization {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2, 3, 4, 5, 6, 7, 8])?;
        Ok(Self {
            payer: fields.required(1)?,
            pay_to: fields.required(2)?,
            amount: fields.required(3)?,
            network: fields.required(4)?,
            nonce: fields.required(5)?,
            issued_at: fields.required(6)?,
            not_after: fields.required(7)?,
            interaction_id: fields.optional(8)?.unwrap_or_default(),
        })
    }
}

impl Statement for Receipt {
    const WRAPPED: bool = false;

    fn to_map(&self) -> Map {
        Map::new()
            .with(1, &self.auth_id)
            .with(2, &self.payer)
            .with(3, &self.pay_to)
            .with(4, self.amount)
            .with(5, &self.network)
            .with(6, self.settled_at)
    }
}

impl FromCbor<'_> for Receipt {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2, 3, 4, 5, 6])?;
        Ok(Self {
            auth_id: fields.required(1)?,
            payer: fields.required(2)?,
            pay_to: fields.required(3)?,
            amount: fields.required(4)?,
            network: fields.required(5)?,
            settled_at: fields.required(6)?,
        })
    }
}
