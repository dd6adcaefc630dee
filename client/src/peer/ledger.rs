//! What a played peer signs as the hub of a payer.

use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, Authorization, RECEIPT_EXTENSION, Receipt};
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::signed::{Signed, Statement};
use serde_json::{Value, json};

use super::{PeerAnswer, PeerHub};
use crate::{Connection, Payment, Request};

impl PeerHub {
    /// The body of a successful `/fed/v3/settle`, around any receipt (FSET-11).
    pub fn settlement(&self, payment: &Payment, receipt: Receipt) -> Value {
        let order = &payment.authorization.body;
        json!({
            "success": true,
            "payer": order.payer,
            "transaction": payment.id(),
            "network": order.network,
            "amount": order.amount.to_string(),
            "extensions": {
                RECEIPT_EXTENSION: b64::encode_standard(receipt.sign(&self.identity()).encode()),
            },
        })
    }

    /// From now on answers a request to settle each of these authorization ids, however often it
    /// comes and in whichever order, and goes on answering for those of earlier calls.
    pub fn settles(&self, answers: impl IntoIterator<Item = (String, PeerAnswer)>) {
        let settlements = self.settlements.clone();
        settlements.lock().extend(answers);
        self.on(Route::FedSettle, move |request| {
            let answer =
                authorization_id(request).and_then(|id| settlements.lock().get(&id).cloned());
            answer.unwrap_or_else(|| PeerAnswer::refusal(Reason::BadRequest))
        });
    }

    /// A statement, unique by `id`, that the peer has paid `amount` of its debt to `creditor`.
    pub fn statement(&self, creditor: &Connection, id: &str, amount: u64) -> Receipt {
        Receipt {
            auth_id: id.to_owned(),
            payer: self.aid.clone(),
            pay_to: creditor.aid().to_owned(),
            amount,
            network: payment::network(&self.aid),
            settled_at: creditor.clock().now_ms().cast_signed(),
        }
    }

    /// The body of `POST /fed/v3/clear` with this statement.
    pub fn discharge(&self, statement: Receipt) -> Value {
        let receipt = b64::encode(statement.sign(&self.identity()).encode());
        json!({"peer_aid": self.aid, "receipt": receipt})
    }
}

fn authorization_id(request: &Request) -> Option<String> {
    let body: Value = serde_json::from_slice(&request.body).ok()?;
    let text = body["paymentPayload"]["payload"]["authorization"].as_str()?;
    Some(Signed::<Authorization>::decode(&b64::decode_standard(text).ok()?).ok()?.body.id())
}
