//! The ways to break a payment, in the order in which upstream looks for them.

use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::sign::Attribution;
use hubcheck_wire::signed::{Signed, Statement};

use super::steps::*;
use crate::checks::prelude::*;

/// The network of no hub.
pub(super) const ELSEWHERE: &str = "hub:elsewhere";
/// A scheme of the x402 standard that a hub does not serve.
pub(super) const OTHER_SCHEME: &str = "exact";
/// At any offset, these bytes encode to a character that the two base64 alphabets spell apart.
const TELLING_BYTES: &str = "~~~~~";
/// Further than the two minutes that a hub forgives.
const LONG: i64 = 10 * MINUTE.cast_signed();
const UNKNOWN_KEY: u64 = 99;
/// COSE's number for ECDSA with SHA-256.
const ES256: i64 = -7;

/// A valid payment with every part within reach.
#[derive(Clone)]
pub(super) struct Draft {
    /// Its authorization is signed afresh when the request is made.
    pub payment: Payment,
    signer: Identity,
    /// Another registered agent.
    neighbour: Identity,
    stranger: Identity,
    tamper: fn(&mut Attribution),
    encode: fn(Signed<Authorization>, &Identity) -> Value,
}

/// One thing wrong with a payment.
pub(super) struct Fault {
    pub rule: &'static str,
    pub name: &'static str,
    /// Upstream's reason, then those of any other rule that the same fault breaks.
    pub reasons: &'static [&'static str],
    pub apply: fn(&mut Draft),
}

impl Draft {
    pub fn new(t: &Trial, payer: &Agent, neighbour: &Agent, pay_to: &str, amount: u64) -> Self {
        Self {
            payment: altered(payer, pay_to, |order| {
                order.amount = amount;
                order.nonce += TELLING_BYTES;
            }),
            signer: payer.identity.clone(),
            neighbour: neighbour.identity.clone(),
            stranger: t.stranger().identity,
            tamper: |_| {},
            encode: |signed, _| json!(b64::encode_standard(signed.encode())),
        }
    }

    /// A copy with this fault.
    pub fn with(&self, fault: &Fault) -> Self {
        let mut draft = self.clone();
        (fault.apply)(&mut draft);
        draft
    }

    /// The request to verify, settle or redeem.
    pub fn request(&self, route: Route) -> Request {
        let mut signed = self.payment.authorization.body.clone().sign(&self.signer);
        (self.tamper)(&mut signed.attribution);
        let mut body = self.payment.body();
        body["paymentPayload"]["payload"] = match (self.encode)(signed, &self.signer) {
            Value::Null => json!({}),
            authorization => json!({"authorization": authorization}),
        };
        Request::to(route).json(body)
    }

    fn order(&mut self) -> &mut Authorization {
        &mut self.payment.authorization.body
    }

    fn accept(&mut self, member: &str, value: impl ToString) {
        self.payment.accepted[member] = json!(value.to_string());
    }

    fn require(&mut self, member: &str, value: impl ToString) {
        self.payment.requirements[member] = json!(value.to_string());
    }

    fn sign_amount(&mut self, amount: u64) {
        self.order().amount = amount;
        self.accept("amount", amount);
    }

    fn shift(&mut self, by: i64) {
        self.order().issued_at += by;
        self.order().not_after += by;
    }

    fn amount(&self) -> u64 {
        self.payment.authorization.body.amount
    }

    fn nobody(&self) -> String {
        self.stranger.aid().to_owned()
    }
}

const fn fault(
    rule: &'static str,
    name: &'static str,
    reasons: &'static [&'static str],
    apply: fn(&mut Draft),
) -> Fault {
    Fault { rule, name, reasons, apply }
}

/// Faults of the payee, which come before the authorization is read.
pub(super) const OF_THE_PAYEE: &[Fault] = &[
    fault("PAY-14", "an unknown payee", &[PAYEE_NOT_LOCAL], |it| {
        it.order().pay_to = it.nobody();
        it.accept("payTo", it.nobody());
        it.require("payTo", it.nobody());
    }),
    fault("PAY-14", "an empty payee", &[PAYEE_NOT_LOCAL], |it| {
        it.order().pay_to.clear();
        it.accept("payTo", "");
        it.require("payTo", "");
    }),
];

/// Faults of `paymentPayload`, which a redemption can have too.
pub(super) const OF_THE_PAYLOAD: &[Fault] = &[
    fault("PAY-16", "another scheme", &[UNSUPPORTED_SCHEME], |it| {
        it.accept("scheme", OTHER_SCHEME);
        it.require("scheme", OTHER_SCHEME);
    }),
    fault("PAY-17", "another accepted network", &[NETWORK_MISMATCH], |it| {
        it.accept("network", ELSEWHERE)
    }),
    fault("PAY-17", "another network throughout", &[NETWORK_MISMATCH], |it| {
        it.order().network = ELSEWHERE.to_owned();
        it.accept("network", ELSEWHERE);
        it.require("network", ELSEWHERE);
    }),
    fault("PAY-18", "no authorization", &[MALFORMED], |it| it.encode = |_, _| Value::Null),
    fault("PAY-18", "an empty authorization", &[MALFORMED], |it| it.encode = |_, _| json!("")),
    fault("PAY-18", "base64url", &[MALFORMED], |it| {
        it.encode = |signed, _| json!(b64::encode(signed.encode()))
    }),
    fault("PAY-18", "wrong padding", &[MALFORMED], |it| {
        it.encode = |signed, _| {
            let text = b64::encode_standard(signed.encode());
            json!(text.strip_suffix('=').map_or(format!("{text}="), str::to_owned))
        }
    }),
    fault("PAY-18", "bytes that are no authorization", &[MALFORMED], |it| {
        it.encode = |_, _| json!(b64::encode_standard("no authorization"))
    }),
    fault("PAY-01", "an unknown signed key", &[MALFORMED, INVALID_SIGNATURE], |it| {
        it.encode = |signed, payer| {
            let body = signed.body.to_map().with(UNKNOWN_KEY, "more").encode();
            let wire = Signed::<Authorization>::sign_bytes(body, payer);
            json!(b64::encode_standard(wire.encode()))
        }
    }),
    fault("PAY-01", "an unknown outer key", &[MALFORMED], |it| {
        it.encode = |signed, _| {
            let wire = signed.to_map().with(UNKNOWN_KEY, "more");
            json!(b64::encode_standard(wire.encode()))
        }
    }),
    fault("PAY-19", "an amount of 0", &[INVALID_AMOUNT], |it| it.sign_amount(0)),
    fault("PAY-19", "an amount of 2^63", &[INVALID_AMOUNT], |it| it.sign_amount(MOST_CREDITS + 1)),
    fault("PAY-20", "a window of 24 h and 1 ms", &[WINDOW_TOO_LONG], |it| {
        it.order().not_after = it.order().issued_at + DAY.cast_signed() + 1
    }),
    fault("PAY-20", "a window that never ends", &[WINDOW_TOO_LONG], |it| {
        it.order().not_after = i64::MAX
    }),
    fault("PAY-21", "another signed network", &[NETWORK_MISMATCH], |it| {
        it.order().network = ELSEWHERE.to_owned()
    }),
    fault("PAY-22", "an unknown payer", &[UNKNOWN_PAYER], |it| {
        it.order().payer = it.nobody();
        it.signer = it.stranger.clone();
    }),
    fault("PAY-23", "another algorithm", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.alg = ES256
    }),
    fault("PAY-23", "a signature of 65 bytes", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.sig.push(0)
    }),
    fault("PAY-23", "another agent's signature", &[INVALID_SIGNATURE], |it| {
        it.signer = it.neighbour.clone()
    }),
    fault("PAY-23", "an empty window", &[EXPIRED], |it| {
        it.order().not_after = it.order().issued_at
    }),
    fault("PAY-23", "issued at time 0", &[EXPIRED], |it| {
        (it.order().issued_at, it.order().not_after) = (0, LONG)
    }),
    fault("PAY-24", "a flipped bit", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.sig.iter_mut().take(1).for_each(|byte| *byte ^= 1)
    }),
    fault("PAY-24", "an earlier key state", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.key_state_seq = 0
    }),
    fault("PAY-24", "a key state to come", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.key_state_seq += 1
    }),
];

/// Terms that disagree with each other or with what was signed.
pub(super) const OF_THE_TERMS: &[Fault] = &[
    fault("PAY-25", "a required amount in words", &[BAD_REQUIREMENTS], |it| {
        it.require("amount", "ten")
    }),
    fault("PAY-25", "a required amount of 0", &[BAD_REQUIREMENTS], |it| it.require("amount", 0)),
    fault("PAY-25", "no required network", &[BAD_REQUIREMENTS, NETWORK_MISMATCH], |it| {
        it.require("network", "")
    }),
    fault("PAY-26", "another required scheme", &[UNSUPPORTED_SCHEME], |it| {
        it.require("scheme", OTHER_SCHEME)
    }),
    fault("PAY-27", "another required network", &[NETWORK_MISMATCH], |it| {
        it.require("network", ELSEWHERE)
    }),
    fault("PAY-28", "another required payee", &[PAYEE_MISMATCH], |it| {
        let payer = it.order().payer.clone();
        it.require("payTo", payer);
    }),
    fault("PAY-28", "another accepted payee", &[PAYEE_MISMATCH], |it| {
        it.accept("payTo", it.nobody())
    }),
    fault("PAY-29", "an accepted amount in words", &[INVALID_AMOUNT], |it| {
        it.accept("amount", "ten")
    }),
    fault("PAY-29", "more accepted than signed", &[INVALID_AMOUNT], |it| {
        it.accept("amount", it.amount() + 1)
    }),
    fault("PAY-29", "less accepted than signed", &[INVALID_AMOUNT], |it| {
        it.accept("amount", it.amount() - 1)
    }),
    fault("PAY-29", "more required than signed", &[INVALID_AMOUNT], |it| {
        it.require("amount", it.amount() + 1)
    }),
];

/// Windows that the hub's time is not in.
pub(super) const OF_THE_TIME: &[Fault] = &[
    fault("PAY-31", "a window that has closed", &[EXPIRED], |it| it.shift(-2 * LONG)),
    fault("PAY-31", "a window to come", &[EXPIRED], |it| it.shift(LONG)),
];
