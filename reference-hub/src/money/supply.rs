//! The routes that serve supply epochs and their proofs (SUP-07 to SUP-11, LIAB-05 to LIAB-08).

use hubcheck_wire::liability::Sibling;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::supply::Record;
use hubcheck_wire::{b64, hex};
use serde_json::{Value, json};

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, json_reply};

/// SUP-08.
const LONGEST_PAGE: usize = 500;
const NOTE: &str = "The total is published once an epoch. Each account can prove its part of it \
                    at /agents/{aid}/liability-proof.";

/// `GET /x402/supply`.
pub(crate) fn supply(hub: &Hub) -> Answer {
    let mut answer = json!({"hub": hub.aid(), "note": NOTE});
    if let Some(head) = head(hub) {
        answer["epoch"] = figures(&head);
        answer["epoch"]["depth"] = head.epoch.depth.into();
        answer["record"] = b64::encode(head.encode()).into();
    }
    Ok(json_reply(&answer))
}

/// `GET /x402/issuance`.
pub(crate) fn issuance(hub: &Hub, call: &Call<'_>) -> Answer {
    let from = call.number_parameter("from")?.unwrap_or_default();
    let from = usize::try_from(from).unwrap_or(usize::MAX);
    let entry = |record: &Record| {
        let mut entry = figures(record);
        entry["id"] = record.id().into();
        entry["prev_id"] = record.prev_id.as_str().into();
        entry["record"] = b64::encode(record.encode()).into();
        entry
    };
    let chain = &hub.lock().money.epochs.chain;
    let entries: Value = chain.iter().skip(from).take(LONGEST_PAGE).map(entry).collect();
    Ok(json_reply(&json!({"entries": entries})))
}

/// `GET /x402/issuance/head`.
pub(crate) fn issuance_head(hub: &Hub) -> Answer {
    let named = |head: Record| json!({"seq": head.seq, "id": head.id()});
    Ok(json_reply(&head(hub).map_or_else(|| json!({}), named)))
}

/// `GET /agents/{aid}/liability-proof`.
pub(crate) async fn liability_proof(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let to_day = call.number_parameter("to_day")?;
    let epochs = &signed.lock(hub)?.money.epochs;
    let to_day = to_day.or(epochs.chain.last().map(|head| head.epoch.to_day));
    let liabilities = to_day.and_then(|to_day| epochs.liabilities.get(&to_day));
    let liabilities = liabilities.ok_or(Reason::ProofUnavailable)?;
    let own = liabilities.tree.leaves().iter().enumerate().find(|(_, it)| it.aid == *signed.aid);
    let (position, leaf) = own.ok_or(Reason::ProofUnavailable)?;
    let path = liabilities.tree.path(position);
    let step = |Sibling { node, on_left }| {
        let side = if on_left { "L" } else { "R" };
        json!({"h": hex::encode(node.hash), "sum": node.sum, "side": side})
    };
    Ok(json_reply(&json!({
        "to_day": leaf.to_day,
        "aid": leaf.aid,
        "balance": leaf.balance,
        "salt": hex::encode(leaf.salt),
        "path": path.into_iter().map(step).collect::<Value>(),
        "from_day": liabilities.record.epoch.from_day,
        "ledger_hw": liabilities.ledger_hw,
        "record": b64::encode(liabilities.record.encode()),
    })))
}

fn head(hub: &Hub) -> Option<Record> {
    hub.lock().money.epochs.chain.last().cloned()
}

fn figures(Record { seq, epoch, .. }: &Record) -> Value {
    json!({
        "seq": seq,
        "from_day": epoch.from_day,
        "to_day": epoch.to_day,
        "root": hex::encode(epoch.root),
        "outstanding": epoch.outstanding,
    })
}
