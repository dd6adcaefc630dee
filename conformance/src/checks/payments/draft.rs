//! A payment that can be broken in any one place.

use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::sign::Attribution;
use hubcheck_wire::signed::{Signed, Statement};

use super::faults::BadPayment;
use super::steps::*;
use crate::checks::prelude::*;

/// At any offset, these bytes encode to a character that the two base64 alphabets spell apart.
const TELLING_BYTES: &str = "~~~~~";

/// A valid payment with every part within reach.
#[derive(Clone)]
pub struct Draft {
    /// Its authorization is signed afresh when the request is made.
    pub payment: Payment,
    pub(super) signer: Identity,
    /// Another registered agent.
    pub(super) neighbour: Identity,
    pub(super) stranger: Identity,
    pub(super) hub: String,
    /// Another payee of the same hub as the real one.
    pub rival: String,
    pub(super) tamper: fn(&mut Attribution),
    pub(super) encode: fn(Signed<Authorization>, &Identity) -> Value,
}

impl Draft {
    pub fn new(t: &Trial, payer: &Agent, neighbour: &Agent, pay_to: &str, amount: u64) -> Self {
        Self {
            payment: altered(payer, pay_to, |order| {
                order.amount = amount;
                order.nonce += TELLING_BYTES;
                order.interaction_id = unique_text(t);
            }),
            signer: payer.identity.clone(),
            neighbour: neighbour.identity.clone(),
            stranger: t.stranger().identity,
            hub: t.hub().aid().to_owned(),
            rival: if pay_to == neighbour.aid() {
                payer.aid().to_owned()
            } else {
                t.stranger().aid().to_owned()
            },
            tamper: |_| {},
            encode: |signed, _| json!(b64::encode_standard(signed.encode())),
        }
    }

    /// A copy with this fault.
    pub fn with(&self, fault: &BadPayment) -> Self {
        let mut draft = self.clone();
        (fault.apply)(&mut draft);
        draft
    }

    /// The request to verify, settle or redeem.
    pub fn request(&self, route: Route) -> Request {
        Request::to(route).json(self.body())
    }

    /// The body of that request.
    pub fn body(&self) -> Value {
        let mut signed = self.payment.authorization.body.clone().sign(&self.signer);
        (self.tamper)(&mut signed.attribution);
        let mut body = self.payment.body();
        body["paymentPayload"]["payload"] = match (self.encode)(signed, &self.signer) {
            Value::Null => json!({}),
            authorization => json!({"authorization": authorization}),
        };
        body
    }

    pub(super) fn order(&mut self) -> &mut Authorization {
        &mut self.payment.authorization.body
    }

    pub(super) fn accept(&mut self, member: &str, value: impl ToString) {
        self.payment.accepted[member] = json!(value.to_string());
    }

    pub(super) fn require(&mut self, member: &str, value: impl ToString) {
        self.payment.requirements[member] = json!(value.to_string());
    }

    pub(super) fn pay(&mut self, pay_to: String) {
        self.accept("payTo", &pay_to);
        self.require("payTo", &pay_to);
        self.order().pay_to = pay_to;
    }

    pub(super) fn sign_amount(&mut self, amount: u64) {
        self.order().amount = amount;
        self.accept("amount", amount);
    }

    pub(super) fn shift(&mut self, by: i64) {
        self.order().issued_at += by;
        self.order().not_after += by;
    }

    pub(super) fn amount(&self) -> u64 {
        self.payment.authorization.body.amount
    }

    pub(super) fn nobody(&self) -> String {
        self.stranger.aid().to_owned()
    }
}
