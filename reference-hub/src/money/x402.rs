//! x402's request body, which is read leniently (PAY-09), and its answers.

use bytes::Bytes;
use http::{Response, StatusCode};
use hubcheck_wire::payment::{RECEIPT_EXTENSION, REPLAYED_EXTENSION, X402_VERSION};
use serde_json::{Value, json};

use super::payment::Payment;
use crate::exchange::{Call, json_reply};
use crate::state::money::AuthId;

const PAYLOAD: &str = "paymentPayload";
const REQUIREMENTS: &str = "paymentRequirements";

/// A request whose known members have the right types. An absent one reads as empty.
pub(super) struct X402Request(Value);

/// `accepted` or `paymentRequirements`.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) scheme: &'a str,
    pub(super) network: &'a str,
    pub(super) amount: &'a str,
    pub(super) pay_to: &'a str,
}

/// Why a payment is refused.
#[derive(Debug)]
pub(super) struct X402Refusal {
    pub(super) reason: X402Reason,
    pub(super) detail: &'static str,
    /// PAY-08: 400 only for a request that names no payment or no terms.
    pub(super) status: StatusCode,
    /// The payment that already holds the task (PAY-33).
    pub(super) original: Option<AuthId>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum X402Reason {
    MalformedPayment,
    InvalidPaymentRequirements,
    PayeeMismatch,
    PayeeNotLocal,
    UnsupportedScheme,
    NetworkMismatch,
    InvalidAmount,
    AuthWindowTooLong,
    UnknownPayer,
    InvalidSignature,
    ExpiredPayment,
    DuplicateNonce,
    DuplicateBinding,
    InsufficientFunds,
    SettlementPending,
    SettlementFailed,
}

impl X402Request {
    /// PAY-11, where a body over the cap is no 413.
    pub(super) async fn read(call: &mut Call<'_>) -> Result<Self, X402Refusal> {
        let body = call.read_body().await;
        Self::decode(&body.map_err(|_| unreadable("the body is too large or broke off"))?)
    }

    pub(super) fn decode(body: &[u8]) -> Result<Self, X402Refusal> {
        let request = serde_json::from_slice::<Value>(body).ok();
        let request = request.filter(|it| it.is_object() && is_well_typed(it));
        request.map(Self).ok_or_else(|| unreadable("the body is not an x402 request in JSON"))
    }

    /// `paymentPayload.accepted`.
    pub(super) fn accepted(&self) -> Result<Terms<'_>, X402Refusal> {
        match &self.0[PAYLOAD] {
            Value::Null => Err(unreadable("paymentPayload is missing")),
            payload => Ok(Terms::of(&payload["accepted"])),
        }
    }

    /// PAY-12.
    pub(super) fn required(&self) -> Result<Terms<'_>, X402Refusal> {
        match &self.0[REQUIREMENTS] {
            Value::Null => Err(X402Refusal {
                reason: X402Reason::InvalidPaymentRequirements,
                ..unreadable("paymentRequirements is missing")
            }),
            required => Ok(Terms::of(required)),
        }
    }

    pub(super) fn authorization(&self) -> &str {
        text(&self.0[PAYLOAD]["payload"]["authorization"])
    }

    /// The redeemer's own label for a redemption (PAY-40).
    pub(super) fn reference(&self) -> Result<&str, X402Refusal> {
        let reference = Some(&self.0["reference"]).filter(|it| is_absent_or(it, Value::is_string));
        reference.map(text).ok_or_else(|| unreadable("reference is not a string"))
    }

    /// What the ledger hub is sent (FSET-05).
    pub(super) fn for_peer(&self) -> Value {
        json!({
            "x402Version": X402_VERSION, PAYLOAD: self.0[PAYLOAD], REQUIREMENTS: self.0[REQUIREMENTS],
        })
    }
}

impl<'a> Terms<'a> {
    fn of(option: &'a Value) -> Self {
        Self {
            scheme: text(&option["scheme"]),
            network: text(&option["network"]),
            amount: text(&option["amount"]),
            pay_to: text(&option["payTo"]),
        }
    }
}

impl X402Refusal {
    /// An answer with this refusal's status.
    pub(super) fn reply(&self, body: &Value) -> Response<Bytes> {
        let mut response = json_reply(body);
        *response.status_mut() = self.status;
        response
    }
}

impl X402Reason {
    pub(super) fn because(self, detail: &'static str) -> X402Refusal {
        X402Refusal { reason: self, detail, status: StatusCode::OK, original: None }
    }

    /// Refuses for this reason unless `holds`.
    pub(super) fn unless(self, holds: bool, detail: &'static str) -> Result<(), X402Refusal> {
        holds.then_some(()).ok_or_else(|| self.because(detail))
    }
}

impl std::fmt::Display for X402Reason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// The answer to a settlement that was made, now or earlier.
pub(super) fn settled(payment: &Payment, receipt: &str, is_repeat: bool) -> Value {
    let mut answer = json!({
        "success": true,
        "network": payment.order().network,
        "extensions": {RECEIPT_EXTENSION: receipt},
    });
    name_payment(&mut answer, payment);
    if is_repeat {
        answer["extensions"][REPLAYED_EXTENSION] = true.into();
    }
    answer
}

/// The answer to a refused settlement, which names the payment once it has been read (PAY-10).
pub(super) fn refused(refusal: &X402Refusal, network: &str, payment: Option<&Payment>) -> Value {
    let mut answer = json!({
        "success": false,
        "errorReason": refusal.reason,
        "transaction": "",
        "network": network,
        "extensions": {"anet.error_detail": refusal.detail},
    });
    if let Some(payment) = payment {
        name_payment(&mut answer, payment);
    }
    if let Some(original) = &refusal.original {
        answer["extensions"]["anet.original_transaction"] = json!(original);
    }
    answer
}

fn name_payment(answer: &mut Value, payment: &Payment) {
    answer["transaction"] = json!(payment.id);
    answer["payer"] = json!(payment.order().payer);
    answer["amount"] = payment.order().amount.to_string().into();
}

fn unreadable(detail: &'static str) -> X402Refusal {
    X402Refusal { status: StatusCode::BAD_REQUEST, ..X402Reason::MalformedPayment.because(detail) }
}

fn is_well_typed(request: &Value) -> bool {
    let payload = &request[PAYLOAD];
    let is_option = |option: &Value| {
        let texts = ["scheme", "network", "amount", "asset", "payTo"];
        is_absent_or(option, Value::is_object)
            && is_absent_or(&option["maxTimeoutSeconds"], Value::is_i64)
            && is_absent_or(&option["extra"], Value::is_object)
            && (texts.iter()).all(|name| is_absent_or(&option[name], Value::is_string))
    };
    is_absent_or(&request["x402Version"], Value::is_i64)
        && is_absent_or(payload, Value::is_object)
        && is_absent_or(&payload["x402Version"], Value::is_i64)
        && is_absent_or(&payload["payload"], Value::is_object)
        && is_option(&payload["accepted"])
        && is_option(&request[REQUIREMENTS])
}

fn is_absent_or(member: &Value, has_type: fn(&Value) -> bool) -> bool {
    member.is_null() || has_type(member)
}

fn text(member: &Value) -> &str {
    member.as_str().unwrap_or_default()
}
