//! An x402 payment, ready to be verified, settled or redeemed.

use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::payment::{Authorization, RECEIPT_EXTENSION, Receipt, SCHEME, X402_VERSION};
use hubcheck_wire::registry::Route;
use hubcheck_wire::signed::{Signed, Statement};
use serde_json::{Value, json};

use crate::{Error, Reply, Request};

/// A signed authorization with terms that match it. Change one member to make a faulty payment.
#[derive(Clone, Debug)]
pub struct Payment {
    /// What the payer signed.
    pub authorization: Signed<Authorization>,
    /// The terms that the payer accepted.
    pub accepted: Value,
    /// The terms that the payee requires.
    pub requirements: Value,
}

impl Payment {
    /// Signs `authorization` with the payer's current key.
    pub fn new(authorization: Authorization, payer: &Identity) -> Self {
        let terms = json!({
            "scheme": SCHEME,
            "network": authorization.network,
            "amount": authorization.amount.to_string(),
            "asset": "credit",
            "payTo": authorization.pay_to,
        });
        Self {
            authorization: authorization.sign(payer),
            accepted: terms.clone(),
            requirements: terms,
        }
    }

    /// The authorization's id, which is the `transaction`.
    pub fn id(&self) -> String {
        self.authorization.body.id()
    }

    /// The x402 `paymentPayload`.
    pub fn payload(&self) -> Value {
        let payload = json!({"authorization": b64::encode_standard(self.authorization.encode())});
        json!({"x402Version": X402_VERSION, "accepted": self.accepted, "payload": payload})
    }

    /// The body of a request to verify or settle.
    pub fn body(&self) -> Value {
        json!({
            "x402Version": X402_VERSION,
            "paymentPayload": self.payload(),
            "paymentRequirements": self.requirements,
        })
    }

    /// `POST /x402/verify`.
    pub fn verify(&self) -> Request {
        Request::to(Route::X402Verify).json(self.body())
    }

    /// `POST /x402/settle`.
    pub fn settle(&self) -> Request {
        Request::to(Route::X402Settle).json(self.body())
    }

    /// `POST /x402/redeem`, for a payment to the hub itself.
    pub fn redeem(&self, reference: &str) -> Request {
        Request::to(Route::X402Redeem).json(json!({
            "x402Version": X402_VERSION,
            "paymentPayload": self.payload(),
            "reference": reference,
        }))
    }

    /// The receipt that a ledger would sign for this payment at the time `now`.
    pub fn receipt_at(&self, now: u64) -> Receipt {
        let Authorization { payer, pay_to, amount, network, .. } = self.authorization.body.clone();
        Receipt {
            auth_id: self.id(),
            payer,
            pay_to,
            amount,
            network,
            settled_at: now.cast_signed(),
        }
    }

    /// The receipt in the answer to a settlement or a redemption, not yet verified.
    pub fn receipt_in(reply: &Reply) -> Result<Signed<Receipt>, Error> {
        let text = reply["extensions"][RECEIPT_EXTENSION].as_str().or(reply["receipt"].as_str());
        let receipt = text.and_then(|text| Signed::decode(&b64::decode_standard(text).ok()?).ok());
        receipt.ok_or_else(|| reply.lacks("a receipt in padded standard base64"))
    }
}
