//! What must hold of a hub's published total.

use std::collections::BTreeMap;

use hubcheck_wire::kel::Kel;
use hubcheck_wire::liability::{Leaf, Sibling, Subtotal};
use hubcheck_wire::supply::Record;
use hubcheck_wire::{b64, hex};
use serde_json::Value;

use super::{Docket, Facts};
use crate::history::Event;

pub(super) fn adds_up(facts: &Facts, docket: &mut Docket) {
    let (balances, mut totals) = (&facts.movements.balances, BTreeMap::<_, i128>::new());
    for (account, credits) in balances {
        *totals.entry(account.hub).or_default() += credits;
    }
    for (origin, event) in facts.history.events() {
        let Event::Supply { hub, identity, chain, proofs } = event else {
            continue;
        };
        let latest = match latest_record(identity, chain) {
            Ok(Some(record)) => record,
            // The schedule of epochs is the hub's own (SUP-01).
            Ok(None) => continue,
            Err(fault) => {
                docket.require(origin, false, || format!("the supply chain of hub {hub} {fault}"));
                continue;
            }
        };
        let held = totals.get(hub).copied().unwrap_or_default();
        let outstanding = latest.epoch.outstanding;
        docket.require(origin, held == outstanding.into(), || {
            format!("hub {hub} publishes {outstanding} and its accounts hold {held}")
        });
        let root = Subtotal { hash: latest.epoch.root, sum: outstanding };
        for (account, aid, proof) in proofs {
            let balance = balances.get(account).and_then(|&credits| u64::try_from(credits).ok());
            let proved = balance.and_then(|balance| fold(proof, aid, balance, latest.epoch.to_day));
            let holds = proved == Some(root) && proof["balance"].as_u64() == balance;
            docket.require(origin, holds, || {
                format!("the proof of {account} does not lead from its balance to the total")
            });
        }
    }
}

/// The head of a chain that verifies and links.
fn latest_record(identity: &Value, chain: &Value) -> Result<Option<Record>, &'static str> {
    let kel = binary(&identity["kel"]).and_then(|bytes| Kel::decode(&bytes).ok());
    let kel = kel.ok_or("has no key history to verify it by")?;
    chain.as_array().into_iter().flatten().try_fold(None, |previous: Option<Record>, entry| {
        let record = binary(&entry["record"]).and_then(|bytes| Record::decode(&bytes).ok());
        let record = record
            .filter(|it| it.verify(&kel).is_ok())
            .ok_or("has a record that does not verify")?;
        if record.follows(previous.as_ref()) { Ok(Some(record)) } else { Err("has a broken link") }
    })
}

fn fold(proof: &Value, aid: &str, balance: u64, to_day: u64) -> Option<Subtotal> {
    let hash = |text: &Value| hex::decode_array(text.as_str()?).ok();
    let sibling = |step: &Value| {
        Some(Sibling {
            node: Subtotal { hash: hash(&step["h"])?, sum: step["sum"].as_u64()? },
            on_left: step["side"] == "L",
        })
    };
    let path: Vec<_> = proof["path"].as_array()?.iter().map(sibling).collect::<Option<_>>()?;
    Leaf { aid: aid.to_owned(), to_day, balance, salt: hash(&proof["salt"])? }.fold(&path).ok()
}

fn binary(text: &Value) -> Option<Vec<u8>> {
    b64::decode(text.as_str()?).ok()
}
