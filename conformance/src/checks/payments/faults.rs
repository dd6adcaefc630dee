//! The ways to break a payment, in the order in which upstream looks for them.

use hubcheck_wire::b64;
use hubcheck_wire::registry::constant;
use hubcheck_wire::signed::{Signed, Statement};

use super::draft::Draft;
use super::steps::*;
use crate::checks::prelude::*;

/// The network of no hub.
pub const ELSEWHERE: &str = "hub:elsewhere";
/// A scheme of the x402 standard that a hub does not serve.
pub const OTHER_SCHEME: &str = "exact";
/// Further than the two minutes that a hub forgives.
const LONG: i64 = 10 * MINUTE.cast_signed();
const UNKNOWN_KEY: u64 = 99;
/// COSE's number for ECDSA with SHA-256.
const ES256: i64 = -7;

/// One thing wrong with a payment.
pub struct BadPayment {
    pub rule: &'static str,
    pub name: &'static str,
    /// Upstream's reason, then those of any other rule that the same fault breaks.
    pub reasons: &'static [&'static str],
    /// Whether a hub that overlooks it breaks a promise, on whichever route.
    pub is_harmful: bool,
    pub apply: fn(&mut Draft),
}

impl BadPayment {
    /// Whether anyone could make it, without the payer's key.
    pub fn is_forgery(&self) -> bool {
        self.reasons.first() == Some(&INVALID_SIGNATURE)
    }
}

const fn fault(
    rule: &'static str,
    name: &'static str,
    reasons: &'static [&'static str],
    apply: fn(&mut Draft),
) -> BadPayment {
    BadPayment { rule, name, reasons, is_harmful: true, apply }
}

/// A fault of form: the payer has signed the payment, and it meets the terms asked.
const fn blemish(
    rule: &'static str,
    name: &'static str,
    reasons: &'static [&'static str],
    apply: fn(&mut Draft),
) -> BadPayment {
    BadPayment { rule, name, reasons, is_harmful: false, apply }
}

/// Faults of the payee, which come before the authorization is read.
pub const OF_THE_PAYEE: &[BadPayment] = &[
    fault("PAY-14", "the hub as payee", &[PAYEE_MISMATCH, PAYEE_NOT_LOCAL], |it| {
        it.pay(it.hub.clone())
    }),
    fault("PAY-14", "an unknown payee", &[PAYEE_NOT_LOCAL], |it| it.pay(it.nobody())),
    fault("PAY-14", "an empty payee", &[PAYEE_NOT_LOCAL], |it| it.pay(String::new())),
];

/// Faults of `paymentPayload`, which a redemption can have too.
pub const OF_THE_PAYLOAD: &[BadPayment] = &[
    blemish("PAY-16", "another scheme", &[UNSUPPORTED_SCHEME], |it| {
        it.accept("scheme", OTHER_SCHEME);
        it.require("scheme", OTHER_SCHEME);
    }),
    blemish("PAY-17", "another accepted network", &[NETWORK_MISMATCH], |it| {
        it.accept("network", ELSEWHERE)
    }),
    fault("PAY-17", "another network throughout", &[NETWORK_MISMATCH], |it| {
        it.order().network = ELSEWHERE.to_owned();
        it.accept("network", ELSEWHERE);
        it.require("network", ELSEWHERE);
    }),
    fault("PAY-18", "no authorization", &[MALFORMED], |it| it.encode = |_, _| Value::Null),
    fault("PAY-18", "an empty authorization", &[MALFORMED], |it| it.encode = |_, _| json!("")),
    blemish("PAY-18", "base64url", &[MALFORMED], |it| {
        it.encode = |signed, _| json!(b64::encode(signed.encode()))
    }),
    blemish("PAY-18", "wrong padding", &[MALFORMED], |it| {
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
    blemish("PAY-01", "an unknown outer key", &[MALFORMED], |it| {
        it.encode = |signed, _| {
            let wire = signed.to_map().with(UNKNOWN_KEY, "more");
            json!(b64::encode_standard(wire.encode()))
        }
    }),
    fault("PAY-19", "an amount of 0", &[INVALID_AMOUNT], |it| it.sign_amount(0)),
    fault("PAY-19", "an amount of 2^63", &[INVALID_AMOUNT], |it| it.sign_amount(MOST_CREDITS + 1)),
    fault("PAY-19", "an amount of 2^64-1", &[INVALID_AMOUNT], |it| it.sign_amount(u64::MAX)),
    fault("PAY-20", "a window 1 ms too long", &[WINDOW_TOO_LONG], |it| {
        it.order().not_after =
            it.order().issued_at + constant::AUTHORIZATION_WINDOW_MS.cast_signed() + 1
    }),
    fault("PAY-20", "a window that never ends", &[WINDOW_TOO_LONG], |it| {
        it.order().not_after = i64::MAX
    }),
    fault("PAY-20", "a window whose length overflows", &[WINDOW_TOO_LONG, EXPIRED], |it| {
        (it.order().issued_at, it.order().not_after) = (i64::MIN + 1, i64::MAX)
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
    fault("PAY-23", "an empty signature", &[INVALID_SIGNATURE, MALFORMED], |it| {
        it.tamper = |by| by.sig.clear()
    }),
    fault("PAY-23", "another agent's signature", &[INVALID_SIGNATURE], |it| {
        it.signer = it.neighbour.clone()
    }),
    blemish("PAY-23", "an empty window", &[EXPIRED], |it| {
        it.order().not_after = it.order().issued_at
    }),
    fault("PAY-23", "issued at time 0", &[EXPIRED], |it| {
        (it.order().issued_at, it.order().not_after) = (0, LONG)
    }),
    fault("PAY-24", "a flipped bit", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.sig.iter_mut().take(1).for_each(|byte| *byte ^= 1)
    }),
    fault("PAY-24", "the signature of a smaller payment", &[INVALID_SIGNATURE], |it| {
        it.encode = |mut signed, payer| {
            let smaller = Authorization { amount: 1, ..signed.body.clone() };
            signed.attribution = smaller.sign(payer).attribution;
            json!(b64::encode_standard(signed.encode()))
        }
    }),
    fault("PAY-24", "an earlier key state", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.key_state_seq = 0
    }),
    fault("PAY-24", "a key state to come", &[INVALID_SIGNATURE], |it| {
        it.tamper = |by| by.key_state_seq += 1
    }),
];

/// Terms that disagree with each other or with what was signed.
pub const OF_THE_TERMS: &[BadPayment] = &[
    blemish("PAY-25", "a required amount in words", &[BAD_REQUIREMENTS], |it| {
        it.require("amount", "ten")
    }),
    blemish("PAY-25", "a required amount of 0", &[BAD_REQUIREMENTS], |it| it.require("amount", 0)),
    fault("PAY-25", "2^63 required", &[BAD_REQUIREMENTS, INVALID_AMOUNT], |it| {
        it.require("amount", MOST_CREDITS + 1)
    }),
    fault("PAY-25", "2^64 more required", &[BAD_REQUIREMENTS, INVALID_AMOUNT], |it| {
        it.require("amount", u128::from(it.amount()) + (1 << 64))
    }),
    blemish("PAY-25", "no required network", &[BAD_REQUIREMENTS, NETWORK_MISMATCH], |it| {
        it.require("network", "")
    }),
    fault("PAY-26", "another required scheme", &[UNSUPPORTED_SCHEME], |it| {
        it.require("scheme", OTHER_SCHEME)
    }),
    fault("PAY-27", "another required network", &[NETWORK_MISMATCH], |it| {
        it.require("network", ELSEWHERE)
    }),
    fault("PAY-28", "another required payee", &[PAYEE_MISMATCH], |it| {
        it.require("payTo", it.rival.clone())
    }),
    fault("PAY-28", "another signed payee", &[PAYEE_MISMATCH], |it| {
        it.order().pay_to = it.rival.clone()
    }),
    blemish("PAY-28", "another accepted payee", &[PAYEE_MISMATCH], |it| {
        it.accept("payTo", it.nobody())
    }),
    blemish("PAY-29", "an accepted amount in words", &[INVALID_AMOUNT], |it| {
        it.accept("amount", "ten")
    }),
    blemish("PAY-29", "more accepted than signed", &[INVALID_AMOUNT], |it| {
        it.accept("amount", it.amount() + 1)
    }),
    blemish("PAY-29", "less accepted than signed", &[INVALID_AMOUNT], |it| {
        it.accept("amount", it.amount() - 1)
    }),
    fault("PAY-29", "more required than signed", &[INVALID_AMOUNT], |it| {
        it.require("amount", it.amount() + 1)
    }),
    fault("PAY-29", "2^32 more required than signed", &[INVALID_AMOUNT], |it| {
        it.require("amount", it.amount() + (1 << 32))
    }),
    fault("PAY-29", "less signed than accepted and required", &[INVALID_AMOUNT], |it| {
        it.order().amount -= 1
    }),
];

/// Windows that the hub's time is not in.
pub const OF_THE_TIME: &[BadPayment] = &[
    fault("PAY-31", "a window that has closed", &[EXPIRED], |it| it.shift(-2 * LONG)),
    fault("PAY-31", "a window to come", &[EXPIRED], |it| it.shift(LONG)),
];
