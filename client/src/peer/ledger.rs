//! What a played peer signs as the hub of a payer.

use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, RECEIPT_EXTENSION, Receipt};
use hubcheck_wire::signed::Statement;
use serde_json::{Value, json};

use super::PeerHub;
use crate::{Connection, Payment};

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
