//! Payments, supply records, attestations of their head, and liability leaves.

use hubcheck_wire::liability::Leaf;
use hubcheck_wire::payment::{self, Authorization, Receipt};
use hubcheck_wire::signed::Statement;
use hubcheck_wire::supply::{Epoch, HeadAttestation, Record};
use hubcheck_wire::time::HOUR;

use super::{
    ATTRIBUTION, Build, Cast, Change, Flaw, Message, Refusal, Signature, Signer, never_shown,
};
use crate::generate::bytes::cast::{NOW, TODAY, bytes};

pub(super) const AUTHORIZATION: Message = Message {
    name: "payment-authorization",
    description: "The agent's order to pay the provider 25 credits.",
    signatures: &[Signature::attributed(ORDER, Signer::Agent)],
    constants: &["authorization_window_ms", "payment_skew_ms"],
    build: |build, cast| {
        let names = [ORDER, "PaymentAuthorizationWire"];
        let (wire, _) = build.statement(names, &order(cast), &cast.agent);
        build.output("authorization", wire);
    },
    changes: order_changes,
    refusal: order_refusal,
};

pub(super) const RECEIPT: Message = Message {
    name: "payment-receipt",
    description: "The hub's statement that it settled that order.",
    signatures: &[Signature::attributed("PaymentReceipt", Signer::Hub)],
    constants: &[],
    build: receipt,
    changes: |_| Vec::new(),
    refusal: never_shown,
};

pub(super) const SUPPLY_RECORD: Message = Message {
    name: "supply-record",
    description: "The first record of the hub's supply chain.",
    signatures: &[Signature::new((RECORD, RECORD_SIGNATURE), "preimage", Signer::Hub)],
    constants: &["least_liability_depth"],
    build: supply_record,
    changes: record_changes,
    refusal: never_shown,
};

pub(super) const HEAD_ATTESTATION: Message = Message {
    name: "head-attestation",
    description: "The provider's statement, as a witness, that it saw that record.",
    signatures: &[Signature::attributed(HEAD, Signer::Provider)],
    constants: &[],
    build: head_attestation,
    changes: |cast| vec![Change::set(HEAD, "other-chain", 1, cast.agent.aid()).refused(NO_HEAD)],
    // A hub leaves the signature to readers (WIT-02), and may read a missing key as 0 (CBOR-09).
    refusal: |object, flaw| match (object, flaw) {
        (_, Flaw::Unknown) | (HEAD, Flaw::WrongType) => Some(NO_HEAD),
        _ => None,
    },
};

pub(super) const LIABILITY_LEAF: Message = Message {
    name: "liability-leaf",
    description: "The content of the agent's leaf in the liability tree.",
    signatures: &[],
    constants: &[],
    build: |build, cast| {
        let content = build.object("LiabLeafContent", leaf(cast).to_map());
        build.output("content", content.encode());
    },
    changes: |_| Vec::new(),
    refusal: never_shown,
};

const ORDER: &str = "PaymentAuthorization";
const RECORD: &str = "AELRecord";
const HEAD: &str = "AELHeadAttestation";
const NO_HEAD: Refusal = Refusal::new("POST /x402/witness", "bad_request", "WIT-01");
const AMOUNT: u64 = 25;
const RECORD_ID: u64 = 11;
const RECORD_SIGNATURE: u64 = 12;

pub(crate) fn leaf(cast: &Cast) -> Leaf {
    Leaf {
        aid: cast.agent.aid().to_owned(),
        to_day: TODAY - 1,
        balance: AMOUNT,
        salt: bytes("salt"),
    }
}

fn order(cast: &Cast) -> Authorization {
    Authorization {
        payer: cast.agent.aid().to_owned(),
        pay_to: cast.provider.aid().to_owned(),
        amount: AMOUNT,
        network: payment::network(cast.hub.aid()),
        nonce: "nonce-1".to_owned(),
        issued_at: NOW.cast_signed(),
        not_after: (NOW + HOUR.min(cast.constant("authorization_window_ms"))).cast_signed(),
        interaction_id: "interaction-1".to_owned(),
    }
}

fn order_changes(cast: &Cast) -> Vec<Change> {
    let latest = NOW + cast.constant("authorization_window_ms");
    let elsewhere = payment::network(cast.provider.aid());
    vec![
        Change::set(ORDER, "no-amount", 3, 0).refused(unpaid("invalid_amount", "PAY-19")),
        Change::set(ORDER, "longest-window", 7, latest),
        Change::set(ORDER, "window-too-long", 7, latest + 1)
            .refused(unpaid("auth_window_too_long", "PAY-20")),
        Change::set(ORDER, "other-network", 4, elsewhere)
            .refused(unpaid("network_mismatch", "PAY-21")),
        Change::set(ATTRIBUTION, "other-signer", 1, cast.provider.aid())
            .refused(unpaid("invalid_signature", "PAY-23")),
    ]
}

fn order_refusal(object: &str, flaw: Flaw) -> Option<Refusal> {
    match (object, flaw) {
        // A hub may read a missing key as 0, and then refuses that for its own reason (CBOR-09).
        (_, Flaw::Missing) => None,
        (_, Flaw::BadSignature) => Some(unpaid("invalid_signature", "PAY-24")),
        (ATTRIBUTION, Flaw::WrongValue | Flaw::WrongSize) => {
            Some(unpaid("invalid_signature", "PAY-23"))
        }
        _ => Some(unpaid("malformed_payment", "PAY-18")),
    }
}

fn unpaid(reason: &'static str, rule: &'static str) -> Refusal {
    Refusal::new("POST /x402/verify", reason, rule)
}

fn receipt(build: &mut Build, cast: &Cast) {
    let order = order(cast);
    let receipt = Receipt {
        auth_id: order.id(),
        payer: order.payer,
        pay_to: order.pay_to,
        amount: order.amount,
        network: order.network,
        settled_at: order.issued_at,
    };
    let (wire, _) = build.statement(["PaymentReceipt", "PaymentReceiptWire"], &receipt, &cast.hub);
    build.output("receipt", wire);
}

fn epoch(cast: &Cast) -> Epoch {
    Epoch {
        from_day: TODAY - 1,
        to_day: TODAY - 1,
        outstanding: AMOUNT,
        root: bytes("root"),
        depth: cast.constant("least_liability_depth"),
    }
}

fn supply_record(build: &mut Build, cast: &Cast) {
    let record = Record::publish(&cast.hub, None, epoch(cast), NOW);
    let whole = record.preimage().with(RECORD_ID, record.id()).with(RECORD_SIGNATURE, record.sig);
    let preimage = build.draft(RECORD, whole.clone()).without(RECORD_ID).without(RECORD_SIGNATURE);
    let preimage = build.step("preimage", preimage.encode());
    let id = build.id_of("preimage", &preimage);
    let signed = whole.with(RECORD_ID, id).with(RECORD_SIGNATURE, cast.hub.key().sign(&preimage));
    let signed = build.object(RECORD, signed);
    build.output("record", signed.encode());
}

fn record_changes(cast: &Cast) -> Vec<Change> {
    let payload = epoch(cast).to_map();
    let changes = [
        Change::set(RECORD, "other-id", RECORD_ID, cast.agent.aid()),
        Change::set(RECORD, "unknown-payload-member", 6, payload.clone().with("issued", 1)),
        Change::set(
            RECORD,
            "too-shallow",
            6,
            payload.clone().with("depth", epoch(cast).depth.saturating_sub(1)),
        ),
        Change::set(RECORD, "ends-before-it-begins", 6, payload.with("from_day", TODAY)),
    ];
    changes.map(|change| change.refused(None)).into()
}

fn head_attestation(build: &mut Build, cast: &Cast) {
    let record = Record::publish(&cast.hub, None, epoch(cast), NOW);
    let head = HeadAttestation {
        head_id: record.id(),
        chain: record.hub,
        seq: record.seq,
        observed_at: NOW.cast_signed(),
    };
    let (wire, _) = build.statement([HEAD, "AELHeadAttestationWire"], &head, &cast.provider);
    build.output("attestation", wire);
}
