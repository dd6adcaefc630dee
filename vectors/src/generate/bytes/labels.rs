//! The formula of each label, worked from the primitives and the registry's text of the label.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use hkdf::Hkdf;
use hubcheck_wire::hash::{hmac_sha256, sha256, truncated};
use hubcheck_wire::hpke::{KemKey, SUITE, Sender};
use hubcheck_wire::registry::{Registry, Tag};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::HOUR;
use hubcheck_wire::{b64, hex};
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::{Value, json};
use sha2::Sha256;

use super::cast::{Cast, NOW, bytes};
use super::messages::{envelope, leaf};
use super::{Refusal, formulas};

/// Far below a hub's difficulty, so that generating takes no time.
const PROOF_BITS: u32 = 12;
const SEND: &str = "POST /relay/send";
const INTERACTION: &str = "interaction-1";

/// Gives `inputs`, `intermediate` and `result` for a label's text.
type Formula = fn(&str, &Cast) -> Value;

/// The id of each label, and how a hub refuses a result that was made under another text.
const FORMULAS: &[(&str, Formula, Option<Refusal>)] = &[
    ("L4", digest, Some(Refusal::new(SEND, "access_invalid", "CAP-20"))),
    ("L5", proof, Some(Refusal::new(SEND, "access_invalid", "CAP-20"))),
    ("L7", session_key, None),
    ("L8", session_mac, Some(Refusal::new(SEND, "session_invalid", "SEND-07"))),
    ("L9", entry_hash, None),
    ("L10", entry_box, None),
    ("L15", key_id, Some(Refusal::new("POST /agents/{aid}/keys", "bad_request", "KEYS-04"))),
    ("L22", request, Some(Refusal::new("POST /relay/poll", "unauthorized", "AUTH-08"))),
    ("L23", work, Some(Refusal::new("POST /register", "pow_required", "POW-05"))),
    ("L24", hourly_seed, None),
    ("L25", tree_leaf, None),
    ("L26", tree_node, None),
    ("L27", interaction, None),
    ("L28", requester, Some(Refusal::new("POST /reviews", "requester_commit_mismatch", "REV-10"))),
    ("L31", reviewer_tag, None),
    ("L33", settle_guard, None),
];

pub(super) fn covers(tag: &Tag) -> bool {
    formulas::is_implemented(tag) && FORMULAS.iter().any(|(id, ..)| *id == tag.id)
}

pub(super) fn vectors(registry: &Registry, cast: &Cast) -> Vec<Value> {
    let vector = |tag: &Tag| {
        let (id, formula, refusal) = FORMULAS.iter().find(|(id, ..)| *id == tag.id)?;
        let label = tag.values.first()?;
        let (valid, other) = (formula(label, cast), formula(&format!("x{label}"), cast));
        Some(json!({
            "id": format!("label/{id}"),
            "label": label,
            "formula": tag.build,
            "inputs": valid["inputs"],
            "intermediate": valid["intermediate"],
            "result": valid["result"],
            "negatives": [{
                "id": format!("label/{id}/other-label"),
                "change": "made from the same inputs, with x in front of the label",
                "result": other["result"],
                "refusal": refusal.map(|it| it.to_json(registry)),
            }],
        }))
    };
    registry.tags.iter().filter(|tag| covers(tag)).filter_map(vector).collect()
}

/// The label and the parts, with a zero byte between each two.
pub(super) fn joined(label: &str, parts: &[&[u8]]) -> Vec<u8> {
    [&[label.as_bytes()], parts].concat().join(&0)
}

/// A preimage and its hash.
type Hashed<const N: usize = 32> = (Vec<u8>, [u8; N]);

pub(super) fn kid(label: &str, public: &[u8]) -> Hashed<16> {
    let (preimage, hash) = hashed([label.as_bytes(), &[SUITE as u8], public].concat());
    (preimage, truncated(hash))
}

pub(super) fn directory_hash(label: &str, aid: &str) -> Hashed {
    hashed(joined(label, &[aid.as_bytes()]))
}

pub(super) fn requester_commitment(label: &str, aid: &str, salt: &[u8; 32]) -> Hashed {
    hashed(joined(label, &[aid.as_bytes(), salt]))
}

/// The key and the box.
pub(super) fn directory_box(
    label: &str,
    aid: &str,
    aad: &[u8],
    nonce: [u8; 12],
    msg: &[u8],
) -> ([u8; 32], Vec<u8>) {
    let mut key = [0; 32];
    let derived = Hkdf::<Sha256>::new(None, aid.as_bytes()).expand(label.as_bytes(), &mut key);
    derived.expect("one hash length is within HKDF's reach");
    let sealed = ChaCha20Poly1305::new(&key.into()).encrypt(&nonce.into(), Payload { msg, aad });
    (key, [&nonce[..], &sealed.expect("the plaintext is short")].concat())
}

fn hashed(preimage: Vec<u8>) -> Hashed {
    let hash = sha256(&[&preimage]);
    (preimage, hash)
}

fn worked(inputs: Value, (preimage, result): (Vec<u8>, impl AsRef<[u8]>)) -> Value {
    json!({
        "inputs": inputs,
        "intermediate": { "preimage": hex::encode(preimage) },
        "result": hex::encode(result),
    })
}

fn authenticated(key: [u8; 32], preimage: Vec<u8>) -> Hashed {
    let mac = hmac_sha256(&key, &[&preimage]);
    (preimage, mac)
}

fn signed(key: &SigningKey, preimage: Vec<u8>) -> Hashed<64> {
    let signature = key.sign(&preimage);
    (preimage, signature)
}

fn digest(label: &str, cast: &Cast) -> Value {
    let outer = envelope(cast).to_map().encode();
    worked(json!({ "outer_map": hex::encode(&outer) }), hashed(joined(label, &[&outer])))
}

fn proof(label: &str, _: &Cast) -> Value {
    let (seed, id, digest) = (bytes("holder"), bytes::<16>("capability"), bytes::<32>("digest"));
    let inputs = json!({
        "holder_seed": hex::encode(seed),
        "cap_id": hex::encode(id),
        "digest": hex::encode(digest),
    });
    let preimage = joined(label, &[&[&id[..], &digest].concat()]);
    worked(inputs, signed(&SigningKey::from_seed(seed), preimage))
}

fn session_key(label: &str, cast: &Cast) -> Value {
    let (secret, sid, key) = (bytes("one-time"), bytes::<16>("sid"), bytes::<32>("session"));
    let (hub, epk) = (cast.hub.aid(), KemKey::from_secret(secret).public());
    let info = joined(label, &[hub.as_bytes(), &sid]);
    let sender = Sender::new(&epk, &info, &mut ChaCha20Rng::from_seed(bytes("ephemeral")));
    let sealed = sender.and_then(|mut sender| Ok([sender.enc.into(), sender.seal(&key)?].concat()));
    json!({
        "inputs": {
            "hub_aid": hub,
            "sid": hex::encode(sid),
            "epk_secret": hex::encode(secret),
            "session_key": hex::encode(key),
        },
        "intermediate": { "epk": hex::encode(epk), "info": hex::encode(info) },
        "result": hex::encode(sealed.expect("a key that has a secret is not of low order")),
    })
}

fn session_mac(label: &str, cast: &Cast) -> Value {
    let (key, sid, body) = (bytes("session"), bytes::<16>("sid"), bytes::<32>("body"));
    let (method, target, home) = ("POST", "/relay/send", cast.hub.aid());
    let inputs = json!({
        "session_key": hex::encode(key),
        "sid": hex::encode(sid),
        "ts": NOW,
        "method": method,
        "target": target,
        "home_aid": home,
        "body": hex::encode(body),
    });
    let texts = format!("{NOW}\0{method}\0{target}\0{home}");
    let preimage = joined(label, &[&sid, texts.as_bytes(), &sha256(&[&body])]);
    worked(inputs, authenticated(key, preimage))
}

fn entry_hash(label: &str, cast: &Cast) -> Value {
    worked(json!({ "aid": cast.agent.aid() }), directory_hash(label, cast.agent.aid()))
}

fn entry_box(label: &str, cast: &Cast) -> Value {
    let (aid, nonce, plaintext) = (cast.agent.aid(), bytes("nonce"), bytes::<32>("entry"));
    let hash = hubcheck_wire::directory::hash(aid);
    let (key, sealed) = directory_box(label, aid, &hash, nonce, &plaintext);
    json!({
        "inputs": {
            "aid": aid,
            "hash": hex::encode(hash),
            "nonce": hex::encode(nonce),
            "plaintext": hex::encode(plaintext),
        },
        "intermediate": { "key": hex::encode(key) },
        "result": hex::encode(sealed),
    })
}

fn key_id(label: &str, cast: &Cast) -> Value {
    let public = &cast.key_set.keys[0].public;
    worked(json!({ "suite": SUITE, "public_key": hex::encode(public) }), kid(label, public))
}

fn request(label: &str, cast: &Cast) -> Value {
    let (aid, hub, key) = (cast.agent.aid(), cast.hub.aid(), cast.agent.key());
    let (action, method, target, body) = ("poll", "POST", "/relay/poll", r#"{"limit":10}"#);
    let inputs = json!({
        "signing_seed": hex::encode(key.seed()),
        "action": action,
        "aid": aid,
        "hub_aid": hub,
        "ts": NOW,
        "method": method,
        "target": target,
        "body": hex::encode(body),
    });
    let digest = b64::encode(sha256(&[[method, target, body].join("\0").as_bytes()]));
    worked(inputs, signed(key, format!("{label}{action}/{aid}/{hub}/{NOW}/{digest}").into()))
}

fn work(label: &str, cast: &Cast) -> Value {
    let (hub, aid, seed) = (cast.hub.aid(), cast.agent.aid(), bytes::<32>("seed"));
    let prefix = joined(label, &[hub.as_bytes(), aid.as_bytes(), &seed]);
    let hash = |nonce: &[u8; 8]| sha256(&[&prefix, nonce]);
    let solves =
        |nonce: &_| u128::from_be_bytes(truncated(hash(nonce))).leading_zeros() >= PROOF_BITS;
    let nonce = (0..u64::MAX).map(u64::to_be_bytes).find(solves).unwrap_or_default();
    json!({
        "inputs": { "hub_aid": hub, "aid": aid, "seed": hex::encode(seed), "bits": PROOF_BITS },
        "intermediate": { "prefix": hex::encode(&prefix), "hash": hex::encode(hash(&nonce)) },
        "result": hex::encode(nonce),
    })
}

fn hourly_seed(label: &str, _: &Cast) -> Value {
    let (secret, hour) = (bytes("secret"), NOW / HOUR);
    let preimage = [label.as_bytes(), &hour.to_be_bytes()].concat();
    worked(json!({ "secret": hex::encode(secret), "hour": hour }), authenticated(secret, preimage))
}

fn tree_leaf(label: &str, cast: &Cast) -> Value {
    let leaf = leaf(cast);
    let content = leaf.to_map().encode();
    let inputs = json!({ "salt": hex::encode(leaf.salt), "content": hex::encode(&content) });
    worked(inputs, hashed(joined(label, &[&[&leaf.salt[..], &content].concat()])))
}

fn tree_node(label: &str, _: &Cast) -> Value {
    let children = [(bytes::<32>("left"), 25_u64), (bytes("right"), 1000)];
    let [left, right] =
        children.map(|(hash, sum)| json!({ "hash": hex::encode(hash), "sum": sum }));
    let written = children.map(|(hash, sum)| [&hash[..], &sum.to_be_bytes()].concat());
    worked(json!({ "left": left, "right": right }), hashed(joined(label, &[&written.concat()])))
}

fn interaction(label: &str, _: &Cast) -> Value {
    let nonce = "nonce-1";
    let preimage = joined(label, &[INTERACTION.as_bytes(), nonce.as_bytes()]);
    worked(json!({ "interaction_id": INTERACTION, "nonce_text": nonce }), hashed(preimage))
}

fn requester(label: &str, cast: &Cast) -> Value {
    let (aid, salt) = (cast.agent.aid(), bytes("salt"));
    worked(
        json!({ "aid": aid, "rsalt": hex::encode(salt) }),
        requester_commitment(label, aid, &salt),
    )
}

fn reviewer_tag(label: &str, cast: &Cast) -> Value {
    let (secret, reviewer, subject) = (bytes("secret"), cast.agent.aid(), cast.provider.aid());
    let inputs = json!({ "secret": hex::encode(secret), "aid": reviewer, "subject_aid": subject });
    let preimage = joined(label, &[reviewer.as_bytes(), subject.as_bytes()]);
    let (preimage, mac) = authenticated(secret, preimage);
    worked(inputs, (preimage, truncated(mac)))
}

fn settle_guard(label: &str, cast: &Cast) -> Value {
    let payer = cast.agent.aid();
    let preimage = joined(label, &[payer.as_bytes(), INTERACTION.as_bytes()]);
    worked(json!({ "aid": payer, "interaction_id": INTERACTION }), hashed(preimage))
}
