//! The requests that a hub sends to a peer (PEER-17).

use std::collections::BTreeSet;

use hubcheck_client::Request;
use hubcheck_wire::header::spelt;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::WIRE_VERSION;
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::{b64, header};

use super::Ruling;

/// Judges each of the `calls` that the hub with the history `hub` has made to `peer`.
pub(crate) fn judge<'a>(
    calls: &'a [Request],
    peer: &str,
    hub: Option<&Kel>,
) -> Vec<(&'a Request, Ruling)> {
    let (mut rulings, mut times) = (Vec::new(), BTreeSet::new());
    for call in calls {
        let wire = call.header_value(header::WIRE).unwrap_or("no such header");
        let versioned = wire == WIRE_VERSION.to_string();
        let expected = format_args!("{}: {WIRE_VERSION}", spelt::WIRE);
        rulings.push((call, Ruling::new("PEER-17.a", versioned, expected, wire)));
        let Some(hub) = hub.filter(|_| call.path().starts_with("/fed/v3/")) else {
            continue;
        };
        let signed = signing_time(call, peer, hub);
        let (expected, fault) =
            ("the hub's signature for this peer", signed.err().unwrap_or_default());
        rulings.push((call, Ruling::new("PEER-17.a", signed.is_ok(), expected, fault)));
        // Concurrent requests arrive in any order, so only a repeated time shows a fault.
        if let Ok(ts) = signed {
            rulings.push((call, Ruling::new("PEER-17.b", times.insert(ts), "an unused time", ts)));
        }
    }
    rulings
}

/// The time of a request whose signature verifies.
fn signing_time(call: &Request, peer: &str, hub: &Kel) -> Result<u64, &'static str> {
    let value = |name| call.header_value(name).ok_or("a signature header is missing");
    if value(header::AID)? != hub.aid() {
        return Err("the signer is not the hub");
    }
    if value(header::SEQ)? != hub.tip().seq.to_string() {
        return Err("the key state is not the hub's current one");
    }
    let signed = SignedRequest {
        action: call.route().and_then(|route| route.action()).ok_or("there is no such route")?,
        signer: hub.aid(),
        hub: peer,
        ts: value(header::TS)?.parse().map_err(|_| "the signing time is no number")?,
        method: call.method.as_str(),
        target: &call.target,
        body: &call.body,
    };
    let signature =
        b64::decode_array(value(header::SIG)?).map_err(|_| "the signature is malformed")?;
    let key = hub.tip().key.ok_or("the hub has no current key")?;
    let verifies = key.verify(signed.preimage().as_bytes(), &signature);
    verifies.then_some(signed.ts).ok_or("the signature does not verify")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use hubcheck_client::{Clock, Connection, HttpTransport, Signer};
    use hubcheck_wire::identity::Identity;
    use hubcheck_wire::registry::Route;

    use super::*;

    #[test]
    fn each_fault_of_a_call_breaks_its_rule() {
        let (hub, other) = (Identity::hub([1; 32], 1), Identity::hub([2; 32], 1));
        let transport = Arc::new(HttpTransport::new(Duration::from_secs(1)).unwrap());
        let nowhere = Connection::new(transport, "", Clock::system());
        let signed = |by: &Identity, peer: &str| {
            let signer = Signer::new(by, &nowhere.clone().with_aid(peer));
            signer.sign_at(Request::to(Route::FedCards), 5)
        };
        let broken = |calls: &[Request]| -> Vec<_> {
            let rulings = judge(calls, "peer", Some(&hub.kel())).into_iter();
            rulings.filter_map(|(_, it)| it.fault.map(|_| it.rule)).collect()
        };
        let valid = signed(&hub, "peer");
        assert!(broken(&[valid.clone(), Request::to(Route::HubIdentity)]).is_empty());
        assert_eq!(broken(&[valid.clone(), valid.clone()]), ["PEER-17.b"]);
        for faulty in [
            valid.clone().without_header(header::WIRE),
            valid.clone().header(header::SEQ, 1),
            valid.query("cursor=1"),
            signed(&hub, "another peer"),
            signed(&other, "peer"),
            Request::to(Route::FedCards),
        ] {
            assert_eq!(broken(&[faulty]), ["PEER-17.a"]);
        }
    }
}
