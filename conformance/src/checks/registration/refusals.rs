//! A registered agent's requests with one fault each. None does harm if a hub accepts it.

use hubcheck_wire::registry::Reason::*;
use hubcheck_wire::registry::{Bucket, bound, constant};
use hubcheck_wire::{b64, header};
use serde_json::Value;

use super::steps::*;
use crate::checks::identity::{push_of, unused_aid};
use crate::checks::prelude::*;

/// The rule, a name for the case, the refusal, and the request that draws it.
type BadRegistration = (&'static str, &'static str, Reason, fn(&Trial, &Agent) -> Request);

const MOST_CAPS: usize = bound::REGISTER_CAPS_MAX_ITEMS;
const LONGEST_CAP: usize = bound::REGISTER_CAPS_ITEM_MAX_SIZE;
const LONGEST_NONCE: usize = bound::REGISTER_POW_NONCE_MAX_SIZE;
const DEEPEST_NESTING: usize = constant::JSON_DEPTH as usize;
/// The case of a valid credential in another spelling, which a hub could take without harm.
const RESPELT: &str = "standard base64";

const INVITE: &[BadRegistration] =
    &[("REG-03", "beside an unknown member, unsigned", InviteRemoved, |_, a| {
        unsigned(&a.registration(json!({"absent": 1, "invite": ""})))
    })];

const UNKNOWN_MEMBERS: &[BadRegistration] = &[
    ("REG-04.a", "pricing", BadRequest, |_, a| a.registration(json!({"pricing": "free"}))),
    ("REG-04.a", "card", BadRequest, |_, a| a.registration(json!({"card": {}}))),
    ("REG-04.a", "a number for a name", BadRequest, |_, a| a.registration(json!({"name": 1}))),
];

const REQUIRED_MEMBERS: &[BadRegistration] = &[
    ("REG-06", "no kel", BadRequest, |_, a| {
        a.signed(Route::Register).json(json!({"aid": a.aid()}))
    }),
    ("REG-06", "an empty kel", BadRequest, |_, a| a.registration(json!({"kel": ""}))),
    ("REG-06", "no aid", BadRequest, |_, a| {
        a.signed(Route::Register).json(json!({"kel": a.kel_text()}))
    }),
    ("REG-06", "a short aid", BadRequest, |_, a| a.registration(json!({"aid": "bafyrei"}))),
];

const SIGNATURE: &[BadRegistration] = &[
    ("REG-12.a", "another key", Unauthorized, |_, a| plain(a).signed_by(impostor(a))),
    ("REG-12.a", "another action", Unauthorized, |_, a| plain(a).signed_by(for_polling(a))),
    ("REG-07", "another signer", Unauthorized, |t, a| {
        plain(a).signed_by(altered_signer(a, |signer| signer.aid = unused_aid(t)))
    }),
];

const HISTORY: &[BadRegistration] = &[
    ("REG-10", RESPELT, KelInvalid, |_, a| {
        a.registration(json!({"kel": padded(&a.identity.kel_bytes())}))
    }),
    ("REG-10", "another agent's", KelInvalid, |t, a| {
        a.registration(json!({"kel": t.stranger().kel_text()}))
    }),
    ("REG-10", "no CBOR", KelInvalid, |_, a| a.registration(json!({"kel": b64::encode("text")}))),
];

const KEY_SET_MEMBERS: &[BadRegistration] = &[
    ("REG-08.a", "enc_keys without prev_seq", BadRequest, |_, a| {
        a.registration(json!({"enc_keys": stored_keys(a)}))
    }),
    ("REG-08.a", "enc_keys in standard base64", BadRequest, |_, a| {
        a.registration(json!({"enc_keys": padded_keys(a), "prev_seq": a.key_set().seq}))
    }),
];

const BOUNDS: &[BadRegistration] = &[
    ("REG-08.b", "257 caps", BadRequest, |_, a| {
        a.registration(json!({"caps": vec!["c"; MOST_CAPS + 1]}))
    }),
    ("REG-08.b", "a cap of 257 bytes", BadRequest, |_, a| {
        a.registration(json!({"caps": ["é".repeat(LONGEST_CAP / 2) + "c"]}))
    }),
    ("REG-08.b", "a seed of 31 bytes", BadRequest, |_, a| with_proof(a, proof_sized(31, 1))),
    ("REG-08.b", "an empty nonce", BadRequest, |_, a| with_proof(a, proof_sized(32, 0))),
    ("REG-08.b", "a nonce of 33 bytes", BadRequest, |_, a| {
        with_proof(a, proof_sized(32, LONGEST_NONCE + 1))
    }),
];

const DECODING: &[BadRegistration] = &[
    ("REG-04.b", "a repeated name in the card", BadRequest, |_, a| {
        with_card(a, r#"{"a":1,"a":1}"#)
    }),
    ("REG-04.b", "U+0000 in the card", BadRequest, |_, a| with_card(a, r#"{"a":"\u0000"}"#)),
    ("REG-04.b", "65 levels", BadRequest, |_, a| {
        let (open, close) = (r#"{"a":"#.repeat(DEEPEST_NESTING), "}".repeat(DEEPEST_NESTING));
        with_card(a, &format!("{open}1{close}"))
    }),
    ("REG-05", "unsigned, with a short aid", Unauthorized, |_, a| {
        unsigned(&a.registration(json!({"aid": "bafyrei"})))
    }),
    ("REG-05", "a time that is no number", Unauthorized, |_, a| {
        a.signer().sign(plain(a)).header(header::TS, "now")
    }),
];

const PUSHES: &[BadRegistration] = &[
    ("PUSH-03.a", "an unknown member", BadRequest, |_, a| {
        push(json!({"aid": a.aid(), "kel": a.kel_text(), "absent": 1}))
    }),
    ("PUSH-03.a", "a short aid", BadRequest, |_, a| push_of("bafyrei", &a.identity.kel_bytes())),
    ("PUSH-04.a", "a stranger", UnknownAid, |t, _| t.stranger().push()),
    ("PUSH-05", "no CBOR", KelInvalid, |_, a| push_of(a.aid(), b"text")),
    ("PUSH-05", RESPELT, KelInvalid, |_, a| {
        push(json!({"aid": a.aid(), "kel": padded(&a.identity.kel_bytes())}))
    }),
];

const EMPTY_PUSHES: &[BadRegistration] = &[
    ("PUSH-03.b", "no kel", BadRequest, |_, a| push(json!({"aid": a.aid()}))),
    ("PUSH-03.b", "an empty kel", BadRequest, |_, a| push_of(a.aid(), &[])),
    ("PUSH-03.b", "no aid", BadRequest, |_, a| push(json!({"kel": a.kel_text()}))),
    ("PUSH-04.b", "a stranger, no CBOR", UnknownAid, |t, _| push_of(&unused_aid(t), b"text")),
    ("PUSH-04.b", "the hub", UnknownAid, |t, a| push_of(t.hub().aid(), &a.identity.kel_bytes())),
];

const PUBLICATIONS: &[BadRegistration] = &[
    ("KEYS-20.a", "unsigned", Unauthorized, |_, a| unsigned(&republication(a))),
    ("KEYS-20.a", "another action", Unauthorized, |_, a| {
        republication(a).signed_by(for_polling(a))
    }),
    ("KEYS-21", "no prev_seq", BadRequest, |_, a| publish(a, json!({"keys": stored_keys(a)}))),
    ("KEYS-21", "no keys", BadRequest, |_, a| publish(a, json!({"prev_seq": a.key_set().seq}))),
    ("KEYS-21", "keyset", BadRequest, |_, a| {
        publish(a, json!({"keys": stored_keys(a), "keyset": "", "prev_seq": a.key_set().seq}))
    }),
    ("KEYS-21", RESPELT, BadRequest, |_, a| publication(a, &padded_keys(a), a.key_set().seq)),
    ("KEYS-20.b", "a stranger", Unauthorized, |t, _| republication(&t.stranger())),
];

pub(super) fn checks() -> Vec<Check> {
    let register = |name: &str, faults, twin| {
        let check = table(&format!("registration/register/{name}"), faults, twin);
        check.costs(Bucket::Register, faults.len() as u64 + 1)
    };
    let push = |name: &str, faults| {
        let check = table(&format!("registration/push/{name}"), faults, Agent::push);
        check.costs(Bucket::KelPush, faults.len() as u64 + 1)
    };
    vec![
        register("invite-is-removed", INVITE, plain),
        register("refuses-unknown-members", UNKNOWN_MEMBERS, plain),
        register("needs-aid-and-history", REQUIRED_MEMBERS, plain),
        register("needs-own-signature", SIGNATURE, plain),
        register("needs-own-history", HISTORY, plain),
        register("key-set-members", KEY_SET_MEMBERS, |a| {
            with_keys(a, a.key_set(), a.key_set().seq)
        }),
        register("bounds-of-members", BOUNDS, at_the_bounds),
        register("decoding-comes-first", DECODING, with_nulls),
        push("refuses-faulty-requests", PUSHES),
        push("needs-members-and-held-history", EMPTY_PUSHES),
        table("registration/keys/refuses-faulty-requests", PUBLICATIONS, republication),
    ]
}

/// Every fault is refused, and then `twin` is accepted under the first fault's rule.
fn table(id: &str, faults: &'static [BadRegistration], twin: fn(&Agent) -> Request) -> Check {
    let story = move |t: Trial| async move {
        let alice = t.agent().await?;
        for (rule, case, reason, request) in faults {
            let rule = t.rule(rule).case(case);
            let rule = if *case == RESPELT { rule.detail() } else { rule };
            rule.refuses(request(&t, &alice), *reason).await?;
        }
        if let Some((rule, ..)) = faults.first() {
            t.rule(rule).case("without a fault").accepts(twin(&alice)).await?;
        }
        Ok(())
    };
    Check::new(id, story).proves_each(faults.iter().map(|fault| fault.0)).agents(1)
}

fn at_the_bounds(agent: &Agent) -> Request {
    let caps: Vec<_> = (0..MOST_CAPS).map(|number| format!("{number:c<LONGEST_CAP$}")).collect();
    agent.registration(json!({"caps": caps, "pow": proof_sized(32, LONGEST_NONCE)}))
}

fn with_nulls(agent: &Agent) -> Request {
    let optional = ["name", "caps", "summary", "enc_keys", "prev_seq", "pow", "check_only"];
    agent.registration(optional.into_iter().map(|member| (member, Value::Null)).collect())
}

fn with_proof(agent: &Agent, proof: Value) -> Request {
    agent.registration(json!({"pow": proof}))
}

fn with_card(agent: &Agent, card: &str) -> Request {
    let (aid, kel) = (agent.aid(), agent.kel_text());
    let body = format!(r#"{{"aid":"{aid}","kel":"{kel}","a2a_card":{card}}}"#);
    agent.signed(Route::Register).json_text(body)
}

fn push(body: Value) -> Request {
    Request::to(Route::KelPush).json(body)
}

fn publish(agent: &Agent, body: Value) -> Request {
    agent.signed(Route::PublishKeys).json(body)
}

fn republication(agent: &Agent) -> Request {
    agent.publication(agent.key_set())
}

fn stored_keys(agent: &Agent) -> String {
    agent.signed_keys(agent.key_set())
}

fn padded_keys(agent: &Agent) -> String {
    padded(&agent.key_set().sign(&agent.identity).encode())
}
