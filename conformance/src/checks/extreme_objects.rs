//! Extreme numbers inside correctly signed objects, and what the hub serves afterwards.

use hubcheck_wire::b64;
use hubcheck_wire::keyset::{EncKey, KeySet};
use hubcheck_wire::signed::Statement;
use hubcheck_wire::supply::{HeadAttestation, genesis};
use hubcheck_wire::time::DAY;

use super::extremes::{UNSIGNED, survives};
use super::holdings::serves;
use super::prelude::*;

const RULE: &str = "STAB-03.d";

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/witness/extreme-numbers", in_a_statement).proves(&[RULE]).own_hub(),
        Check::new("registration/keys/extreme-times", in_a_key_set).proves(&[RULE]).newcomers(),
        Check::new("identity/clock/extreme-times", in_a_key_event).proves(&[RULE]).newcomers(),
    ]
}

async fn in_a_statement(t: Trial) -> Step {
    let (witness, now) = (t.stranger(), t.now());
    let times = [now + DAY].into_iter().chain(UNSIGNED).map(|at| (0, at));
    for (seq, at) in times.chain(UNSIGNED.map(|seq| (seq, now))) {
        let chain = t.hub().aid().to_owned();
        let seen =
            HeadAttestation { chain, seq, head_id: genesis(), observed_at: at.cast_signed() };
        let body = json!({"attestation": b64::encode(seen.sign(&witness.identity).encode())});
        survives(&t, RULE, None, vec![Request::to(Route::Witness).json(body)]).await?;
        survives(&t, RULE, None, vec![Request::to(Route::Witnesses)]).await?;
    }
    Ok(())
}

async fn in_a_key_set(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    for time in UNSIGNED {
        let public = t.entropy().array();
        let spans = [(time, time.wrapping_add(DAY)), (0, time), (time, 0)];
        for (not_before, not_after) in spans {
            let mut set = KeySet { issued_at: time, ..alice.next_key_set() };
            set.keys.push(EncKey::x25519(public, not_before, not_after));
            set.keys.sort_by_key(|key| key.not_before);
            let reply = t.send(alice.publication(&set)).await?;
            if reply.is_ok() {
                alice.adopt(set);
            }
            let mut uses = vec![Request::about(Route::AgentKeys, alice.aid())];
            let letter = Parcel::under(&alice.grant(Class::Contact), &alice.envelope());
            uses.extend(serves(&t, Route::RelaySend).then(|| letter.send()));
            survives(&t, RULE, None, uses).await?;
        }
    }
    Ok(())
}

async fn in_a_key_event(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let held = alice.identity.clone();
    for time in UNSIGNED {
        alice.identity = held.clone();
        alice.identity.rotate(Some(t.hub().aid()), time);
        survives(&t, RULE, None, vec![alice.push(), alice.registration(json!({}))]).await?;
    }
    Ok(())
}
