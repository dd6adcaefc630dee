//! An authorization, and the checks of it that change nothing (PAY-16 to PAY-29).

use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, Authorization, MOST_CREDITS, Receipt, SCHEME, parse_amount};
use hubcheck_wire::registry::constant::{AUTHORIZATION_WINDOW_MS, PAYMENT_SKEW_MS};
use hubcheck_wire::signed::{Signed, Statement};

use super::x402::X402Reason::*;
use super::x402::{X402Refusal, X402Request};
use crate::Hub;
use crate::ids::Aid;
use crate::state::ledger::Movement;
use crate::state::money::AuthId;
use crate::state::money::Settled;

/// A well-formed authorization of an amount in range.
pub(super) struct Payment {
    pub(super) id: AuthId,
    signed: Signed<Authorization>,
}

impl Payment {
    /// PAY-16 to PAY-19, for a payment on this hub's own ledger.
    pub(super) fn on_own_ledger(hub: &Hub, request: &X402Request) -> Result<Self, X402Refusal> {
        let accepted = request.accepted()?;
        UnsupportedScheme.unless(accepted.scheme == SCHEME, "the scheme is not this hub's")?;
        check_network(hub, accepted.network)?;
        Self::decode(request)
    }

    /// PAY-18 and PAY-19.
    pub(super) fn decode(request: &X402Request) -> Result<Self, X402Refusal> {
        let bytes = b64::decode_standard(request.authorization());
        let signed = bytes.and_then(|bytes| Signed::<Authorization>::decode(&bytes));
        let signed = signed.map_err(|_| MalformedPayment.because("it has no authorization"))?;
        let in_range = (1..=MOST_CREDITS).contains(&signed.body.amount);
        InvalidAmount.unless(in_range, "the signed amount is not 1 to 2^63 - 1")?;
        let id = signed.body.id().into();
        Ok(Self { id, signed })
    }

    /// What the payer signed.
    pub(super) fn order(&self) -> &Authorization {
        &self.signed.body
    }

    pub(super) fn key_state_seq(&self) -> u64 {
        self.signed.attribution.key_state_seq
    }

    /// PAY-20.
    pub(super) fn check_window_length(&self) -> Result<(), X402Refusal> {
        let length = i128::from(self.order().not_after) - i128::from(self.order().issued_at);
        let fits = length <= AUTHORIZATION_WINDOW_MS.into();
        AuthWindowTooLong.unless(fits, "the authorization is valid for too long")
    }

    /// PAY-20 to PAY-24. Returns the payer. Call it without the lock.
    pub(super) fn authenticate(&self, hub: &Hub) -> Result<Aid, X402Refusal> {
        let (order, by) = (self.order(), &self.signed.attribution);
        self.check_window_length()?;
        check_network(hub, &order.network)?;
        let held = (hub.lock().agents.get(&order.payer)).map(|it| (it.aid.clone(), it.kel.clone()));
        let (payer, kel) = held.ok_or_else(unknown_payer)?;
        let is_payers = by.signature().is_ok() && by.signer == order.payer;
        InvalidSignature.unless(is_payers, "it has no Ed25519 signature of the payer")?;
        let has_window = 0 < order.issued_at && order.issued_at < order.not_after;
        ExpiredPayment.unless(has_window, "issued_at is not between 0 and not_after")?;
        let verifies = self.signed.verify(&kel, unsigned(order.issued_at)).is_ok();
        InvalidSignature.unless(verifies, "the payer's key at issued_at did not sign it")?;
        Ok(payer)
    }

    /// PAY-25 to PAY-29.
    pub(super) fn check_terms(&self, request: &X402Request) -> Result<(), X402Refusal> {
        let (order, accepted, required) = (self.order(), request.accepted()?, request.required()?);
        let price = parse_amount(required.amount).unwrap_or_default();
        let is_complete = price > 0 && !required.network.is_empty();
        InvalidPaymentRequirements.unless(is_complete, "they need an amount and a network")?;
        let schemes_agree = [accepted.scheme, required.scheme] == [SCHEME; 2];
        UnsupportedScheme.unless(schemes_agree, "a scheme is not this hub's")?;
        let networks_agree = [accepted.network, required.network] == [&*order.network; 2];
        NetworkMismatch.unless(networks_agree, "the terms name another network than is signed")?;
        let payees_agree = [accepted.pay_to, required.pay_to] == [&*order.pay_to; 2];
        PayeeMismatch.unless(payees_agree, "the terms name another payee than is signed")?;
        let pays = parse_amount(accepted.amount) == Some(order.amount) && order.amount >= price;
        InvalidAmount.unless(pays, "the signed amount is not as accepted, or is too low")
    }

    /// PAY-31.
    pub(super) fn check_time(&self, now: u64) -> Result<(), X402Refusal> {
        let first = unsigned(self.order().issued_at).saturating_sub(PAYMENT_SKEW_MS);
        let is_open = (first..=self.past_window(PAYMENT_SKEW_MS)).contains(&now);
        ExpiredPayment.unless(is_open, "the hub's time is outside the signed window")
    }

    /// The first time at which it can no longer be spent.
    pub(super) fn closed_from(&self) -> u64 {
        self.past_window(PAYMENT_SKEW_MS + 1)
    }

    /// The time `span` after `not_after`.
    pub(super) fn past_window(&self, span: u64) -> u64 {
        unsigned(self.order().not_after).saturating_add(span)
    }

    /// LEDG-08.
    pub(super) fn movement(&self, at: u64) -> Movement {
        Movement { amount: self.order().amount, reason: self.id.clone(), at }
    }

    /// The receipt in standard base64. Ed25519 is deterministic and this hub can derive its old
    /// keys, so a repeat gets the same bytes without their being stored (PAY-30).
    pub(super) fn receipt(&self, hub: &Hub, settled: &Settled) -> String {
        let order = self.order();
        let receipt = Receipt {
            auth_id: self.id.to_string(),
            payer: order.payer.clone(),
            pay_to: order.pay_to.clone(),
            amount: order.amount,
            network: order.network.clone(),
            settled_at: signed(settled.at),
        };
        let attribution =
            hub.identity().attribute_as(settled.hub_key_state, &receipt.to_map().encode());
        b64::encode_standard(Signed { body: receipt, attribution }.encode())
    }
}

pub(super) fn check_network(hub: &Hub, network: &str) -> Result<(), X402Refusal> {
    let is_own = network == payment::network(hub.aid());
    NetworkMismatch.unless(is_own, "the network is not this hub's")
}

pub(super) fn unknown_payer() -> X402Refusal {
    UnknownPayer.because("the payer is not registered here")
}

/// A time from the wire as the hub counts it. One before 1970 is as good as 0.
pub(super) fn unsigned(ms: i64) -> u64 {
    ms.try_into().unwrap_or_default()
}

/// The hub's time as the wire has it.
pub(super) fn signed(ms: u64) -> i64 {
    ms.try_into().unwrap_or(i64::MAX)
}
