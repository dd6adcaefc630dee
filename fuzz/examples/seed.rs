//! Writes valid inputs for each fuzz target into `corpus/`.

use std::path::Path;
use std::{fs, io};

use hubcheck_wire::access::{Access, Cap, CapBody, Class};
use hubcheck_wire::envelope::{ACCESS_KEY, Envelope, FIRST_EXTENSION_KEY};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::{json, registry};
use serde_json::{Value, json};

const LISTS: [&str; 11] = [
    "/relayauth/actions",
    "/hub_api/headers",
    "/hub_api/endpoints",
    "/reasons/hub",
    "/reasons/x402",
    "/reasons/retired",
    "/limits",
    "/buckets",
    "/constants",
    "/objects",
    "/tags",
];
const REGISTRIES: usize = 24;

fn main() -> io::Result<()> {
    write("cbor", &[histories(), envelopes()].concat())?;
    write("envelope", &envelopes())?;
    write("json", &bodies())?;
    write("kel", &histories())?;
    write("registry", &Vec::from_iter((0..REGISTRIES).map(small_registry)))
}

fn write(target: &str, inputs: &[Vec<u8>]) -> io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    let mut numbered = inputs.iter().enumerate();
    numbered.try_for_each(|(index, input)| fs::write(folder.join(format!("seed-{index}")), input))
}

fn histories() -> Vec<Vec<u8>> {
    let hub = Identity::hub([0; 32], 1);
    let witness = hub.aid().to_owned();
    let lives = [(hub, None), (Identity::agent([0; 32], 1), Some(&*witness))];
    let mut histories = Vec::new();
    for (mut identity, witness) in lives {
        histories.push(identity.kel_bytes());
        identity.rotate(witness, 2);
        histories.push(identity.kel_bytes());
        identity.rotate_urgently(witness, 3);
        histories.push(identity.kel_bytes());
        identity.deactivate(4);
        histories.push(identity.kel_bytes());
    }
    histories
}

fn envelopes() -> Vec<Vec<u8>> {
    let envelope =
        Envelope { to: "owner".into(), kid: [1; 16], enc: [2; 32], ct: vec![3], exp: Some(4) };
    let body = CapBody {
        owner: "owner".into(),
        epoch: 1,
        id: [5; 16],
        class: Class::Contact,
        exp: 6,
        holder: [7; 32],
    };
    let cap = Cap { body: body.to_map().encode(), sig: [8; 64] };
    let extended = envelope.to_map().with(FIRST_EXTENSION_KEY, "more");
    vec![
        envelope.encode(&Access::Capability { cap, proof: [9; 64] }),
        extended.with(ACCESS_KEY, Access::Session.to_map()).encode(),
    ]
}

fn bodies() -> Vec<Vec<u8>> {
    let deepest = (1..json::MAX_DEPTH).fold(json!(0), |inner, _| json!([inner]));
    vec![
        json!({ "card": deepest }).to_string().into(),
        br#"{"limit":18446744073709551615,"offset":-1,"flag":true,"inner":{"name":null}}"#.into(),
        br#" {"n\u0061me":"\ud83d\ude00\n\u0001\"","card":{"a":[1.5e3,false,{}],"b":""}} "#.into(),
    ]
}

/// Our registry with one entry of each list, since the whole file would slow every run.
fn small_registry(index: usize) -> Vec<u8> {
    let mut registry: Value = serde_json::from_str(registry::SOURCE).unwrap();
    for pointer in LISTS {
        let list = registry.pointer_mut(pointer).unwrap();
        *list = json!([list[index % list.as_array().unwrap().len()]]);
    }
    format!("{registry}\n").into()
}
