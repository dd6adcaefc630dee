//! Every byte vector is held to the decoders and formulas of `wire`, which the generator avoids.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::LazyLock;

use hubcheck_wire::access::{Access, proof_message};
use hubcheck_wire::envelope::{self, Parsed};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::{self, SignedKeySet};
use hubcheck_wire::liability::{Leaf, Subtotal};
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::SOURCE;
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::review::{self, Attestation, SignedReview, TaskReceipt};
use hubcheck_wire::session::SessionKey;
use hubcheck_wire::sign::{SigningKey, VerifyingKey};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::supply::{HeadAttestation, Record};
use hubcheck_wire::{cbor, directory, hex, payment, pow, time};
use rstest::rstest;

use super::*;

type Verdict<T = ()> = Result<T, Box<dyn Error>>;

static CAST: LazyLock<Cast> = LazyLock::new(|| Cast::new(Registry::embedded()));
static FILES: LazyLock<Files> = LazyLock::new(|| files(Registry::embedded()).unwrap());

fn file(files: &Files, name: &str) -> Value {
    serde_json::from_str(&files[&format!("bytes/{name}")]).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn raw(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn sized<const N: usize>(value: &Value) -> [u8; N] {
    raw(value).try_into().unwrap()
}

fn holds(condition: bool) -> Verdict {
    condition.then_some(()).ok_or("a rule is broken".into())
}

fn statement<T: Statement>(bytes: &[u8], signer: &Kel) -> Verdict<T> {
    let signed = Signed::<T>::decode(bytes)?;
    signed.verify(signer, NOW)?;
    Ok(signed.body)
}

/// Decodes and verifies a result as its receiver does.
fn receive(file: &Value, result: &Value) -> Verdict {
    let [hub, agent, provider] = [&CAST.hub, &CAST.agent, &CAST.provider].map(|it| it.kel());
    let part = |name: &str| raw(&result[name]);
    match file["message"].as_str().unwrap() {
        "envelope" => {
            let bytes = part("envelope");
            let parsed = Parsed::decode(&bytes)?;
            assert_eq!(parsed.access, part("access"));
            if let Access::Capability { cap, proof } = Access::decode(parsed.access)? {
                cap.verify(&proof, &parsed.digest, parsed.to, &CAST.key_set.mailbox, NOW)?;
            }
        }
        "key-history" => _ = Kel::decode_for(agent.aid(), &part("kel"))?,
        "key-set" => _ = SignedKeySet::decode(&part("keys"))?.verify(&agent, NOW)?,
        "notice" => Notice::decode(&part("notice"))?.verify(&agent, &hub, NOW)?,
        "directory-entry" => _ = directory::Entry::open(agent.aid(), &part("box"))?,
        "review" => {
            let receipt: TaskReceipt = statement(&part("receipt"), &provider)?;
            let review = SignedReview::decode(&part("review"))?;
            review.body.validate()?;
            review.verify(&receipt)?;
            let salt = sized(&file["inputs"]["rsalt"]);
            holds(receipt.requester_commit == review::requester_commitment(agent.aid(), &salt))?;
        }
        "review-attestation" => _ = statement::<Attestation>(&part("attestation"), &hub)?,
        "payment-authorization" => {
            let order: payment::Authorization = statement(&part("authorization"), &agent)?;
            holds(order.amount > 0 && order.network == payment::network(hub.aid()))?;
            holds(order.not_after.abs_diff(order.issued_at) <= time::DAY)?;
        }
        "payment-receipt" => _ = statement::<payment::Receipt>(&part("receipt"), &hub)?,
        "supply-record" => Record::decode(&part("record"))?.verify(&hub)?,
        "head-attestation" => {
            let head: HeadAttestation = statement(&part("attestation"), &provider)?;
            holds(head.chain == hub.aid())?;
        }
        "liability-leaf" => holds(part("content") == messages::leaf(&CAST).to_map().encode())?,
        other => panic!("nothing receives {other}"),
    }
    Ok(())
}

/// Whether `result` is right for the inputs of a label's vector.
fn is_result_of(vector: &Value, result: &[u8]) -> bool {
    let inputs = &vector["inputs"];
    let text = |name: &str| inputs[name].as_str().unwrap();
    let number = |name: &str| inputs[name].as_u64().unwrap();
    let bytes = |name: &str| raw(&inputs[name]);
    let (key, id) = (|name: &str| sized::<32>(&inputs[name]), |name: &str| sized(&inputs[name]));
    let sign = |seed, message: &[u8]| SigningKey::from_seed(key(seed)).sign(message);
    match vector["id"].as_str().unwrap().trim_start_matches("label/") {
        "L4" => result == envelope::digest(&cbor::Map::parse(&bytes("outer_map")).unwrap()),
        "L5" => result == sign("holder_seed", &proof_message(&id("cap_id"), &key("digest"))),
        "L7" => {
            let (enc, ct) = result.split_first_chunk().unwrap();
            let one_time = KemKey::from_secret(key("epk_secret"));
            let opened = SessionKey::open(text("hub_aid"), id("sid"), &one_time, enc, ct);
            opened.is_ok_and(|session| session.key == key("session_key"))
        }
        "L8" => {
            let session = SessionKey { sid: id("sid"), key: key("session_key") };
            let [method, target, home] = ["method", "target", "home_aid"].map(text);
            result == session.mac(number("ts"), method, target, home, &bytes("body"))
        }
        "L9" => result == directory::hash(text("aid")),
        "L10" => {
            result == directory::seal(text("aid"), sized(&inputs["nonce"]), &bytes("plaintext"))
        }
        "L15" => result == keyset::kid(number("suite") as u8, &bytes("public_key")),
        "L22" => {
            let request = SignedRequest {
                action: text("action"),
                signer: text("aid"),
                hub: text("hub_aid"),
                ts: number("ts"),
                method: text("method"),
                target: text("target"),
                body: &bytes("body"),
            };
            result == sign("signing_seed", request.preimage().as_bytes())
        }
        "L23" => {
            pow::Puzzle::new(text("hub_aid"), text("aid"), &key("seed"), number("bits") as u32)
                .accepts(result)
        }
        "L24" => result == pow::hourly_seed(&bytes("secret"), number("hour")),
        "L25" => result == Leaf { salt: key("salt"), ..messages::leaf(&CAST) }.subtotal().hash,
        "L26" => {
            let [left, right] = [&inputs["left"], &inputs["right"]].map(|child| Subtotal {
                hash: sized(&child["hash"]),
                sum: child["sum"].as_u64().unwrap(),
            });
            result == left.join(right).unwrap().hash
        }
        "L27" => {
            result == review::interaction_commitment(text("interaction_id"), text("nonce_text"))
        }
        "L28" => result == review::requester_commitment(text("aid"), &key("rsalt")),
        "L31" => result == review::reviewer_tag(&key("secret"), text("aid"), text("subject_aid")),
        "L33" => result == payment::settle_guard(text("aid"), text("interaction_id")),
        other => panic!("no formula for {other}"),
    }
}

/// Our registry, after an edit to its JSON.
fn edited(edit: impl FnOnce(&mut Value)) -> Registry {
    let mut registry = serde_json::from_str(SOURCE).unwrap();
    edit(&mut registry);
    Registry::parse(&registry.to_string()).unwrap()
}

/// Our registry with one more key in `Mbox`.
fn with_key(key: Value) -> Registry {
    edited(|registry| {
        let mut objects = registry["objects"].as_array_mut().unwrap().iter_mut();
        let mailbox = objects.find(|object| object["name"] == "Mbox").unwrap();
        mailbox["keys"].as_array_mut().unwrap().push(key);
    })
}

fn ids(vectors: &Value) -> BTreeSet<&str> {
    list(vectors).iter().map(|vector| vector["id"].as_str().unwrap()).collect()
}

#[test]
fn each_positive_is_accepted_and_each_negative_refused() {
    for message in messages::ALL {
        let file = file(&FILES, &message.file());
        for (kind, is_valid) in [("positives", true), ("negatives", false)] {
            assert_eq!(ids(&file[kind]).len(), list(&file[kind]).len(), "an id is repeated");
            for vector in list(&file[kind]) {
                let verdict = receive(&file, &vector["result"]);
                assert_eq!(verdict.is_ok(), is_valid, "{}: {verdict:?}", vector["id"]);
            }
        }
    }
}

#[test]
fn a_changed_body_is_signed_again() {
    let key = CAST.agent.kel().tip().key.copied().unwrap();
    for vector in list(&file(&FILES, "key-set.json")["negatives"]) {
        if !vector["id"].as_str().unwrap().contains("/SignedEncKeySet/") {
            let signed = SignedKeySet::decode(&raw(&vector["result"]["keys"])).unwrap();
            assert!(key.verify(&signed.set, &signed.sig), "{}", vector["id"]);
        }
    }
}

#[test]
fn each_label_gives_what_wire_computes() {
    for vector in list(&file(&FILES, LABELS)["labels"]) {
        let negative = &vector["negatives"][0];
        assert!(is_result_of(vector, &raw(&vector["result"])), "{}", vector["id"]);
        assert!(!is_result_of(vector, &raw(&negative["result"])), "{}", negative["id"]);
    }
}

#[test]
fn what_nothing_builds_is_reported() {
    let ours = uncovered(Registry::embedded());
    let left_out = Registry::embedded().left_out.iter().flat_map(|group| &group.names);
    assert_eq!(BTreeSet::from_iter(ours.keys()), left_out.collect());
    let registry = edited(|registry| {
        let object = json!({ "name": "New", "keyspace": "closed", "desc": "", "keys": [] });
        registry["objects"].as_array_mut().unwrap().push(object);
        let tag = json!({ "id": "L99", "values": ["anet-new/v1"], "build": "" });
        registry["tags"].as_array_mut().unwrap().push(tag);
    });
    let index = file(&files(&registry).unwrap(), INDEX);
    let added = list(&index["uncovered"]).iter().filter_map(Value::as_str);
    assert_eq!(Vec::from_iter(added.filter(|it| !ours.contains_key(*it))), ["L99", "New"]);
    let nested = with_key(json!({ "n": 3, "type": "<Cap>", "req": "must", "status": "active" }));
    assert!(uncovered(&nested)["Mbox"].contains("Mbox requires a key that cannot be made up"));
}

#[test]
fn a_changed_formula_takes_the_vectors_that_rest_on_it_away() {
    let changed = SOURCE.replace("An entry's hash is SHA-256", "An entry's hash is SHA-512");
    let registry = Registry::parse(&changed).unwrap();
    let after = files(&registry).unwrap();
    assert!(!after.contains_key("bytes/directory-entry.json"));
    assert!(!ids(&file(&after, LABELS)["labels"]).contains("label/L9"));
    assert!(uncovered(&registry)["L9"].contains("is not the one that hubcheck implements"));
}

#[test]
fn a_file_says_what_is_signed_and_by_which_key() {
    let mut verified = 0;
    for message in messages::ALL {
        let file = file(&FILES, &message.file());
        let steps = &file["positives"][0]["intermediate"];
        for stated in list(&file["signatures"]) {
            let step = |member: &str| raw(&steps[stated[member].as_str().unwrap()]);
            let holder = step("object");
            let fields = cbor::parse(&holder).unwrap().open_fields().unwrap();
            let signature = fields.required(stated["key"].as_u64().unwrap()).unwrap();
            let key = VerifyingKey::from_bytes(&sized(&stated["public_key"])).unwrap();
            assert!(key.verify(&step("over"), &signature), "{stated}");
            verified += 1;
        }
        for (name, value) in file["constants"].as_object().unwrap() {
            assert_eq!(value.as_u64(), Registry::embedded().constant(name));
        }
    }
    assert_eq!(verified, 12);
}

#[test]
fn a_changed_constant_moves_the_boundary() {
    let changed = SOURCE.replace(r#""value": 280"#, r#""value": 20"#);
    let review = file(&files(&Registry::parse(&changed).unwrap()).unwrap(), "review.json");
    let mut positives = list(&review["positives"]).iter();
    let longest = positives.find(|it| it["id"] == "review/ReviewBody/longest-comment").unwrap();
    let decoded = SignedReview::decode(&raw(&longest["result"]["review"])).unwrap();
    assert_eq!(decoded.body.comment.chars().count(), 20);
    assert_eq!(review["constants"]["review_comment_chars"], 20);
}

#[test]
fn a_new_key_changes_the_valid_form_and_brings_its_negatives() {
    let key = json!({ "n": 3, "type": "bstr", "size": 4, "req": "must", "status": "active" });
    let after = file(&files(&with_key(key)).unwrap(), "key-set.json");
    let before = file(&FILES, "key-set.json");
    let mailbox = raw(&after["positives"][0]["intermediate"]["Mbox"]);
    let fields = cbor::parse(&mailbox).unwrap().fields(&[1, 2, 3]).unwrap();
    assert_eq!(fields.required::<&[u8]>(3).unwrap().len(), 4);
    let added = &ids(&after["negatives"]) - &ids(&before["negatives"]);
    let expected = ["3/missing", "3/too-long", "3/too-short", "3/wrong-type", "4/unknown"];
    assert_eq!(Vec::from_iter(added), expected.map(|end| format!("key-set/Mbox/{end}")));
}

#[test]
fn a_new_label_text_changes_the_messages_that_use_it() {
    let registry = Registry::parse(&SOURCE.replace("anet-env/v2", "anet-env/v3")).unwrap();
    let after = files(&registry).unwrap();
    let changed = after.keys().filter(|&name| after[name] != FILES[name]);
    assert_eq!(Vec::from_iter(changed), ["bytes/envelope.json", "bytes/labels.json"]);
}

#[rstest]
#[case(json!({ "n": 2, "status": "retired" }), "object Mbox: `2` is listed twice")]
#[case(json!({ "n": 3, "status": "active" }), "object Mbox, key 3: an active key has no `type`")]
#[case(json!({ "n": 3, "status": "active", "type": "uint", "value": "x" }), "`value` is not")]
#[case(json!({ "n": 3, "status": "active", "type": "bstr", "size": 4097 }), "`size` is above")]
fn a_faulty_key_is_named(#[case] key: Value, #[case] expected: &str) {
    let fault = files(&with_key(key)).unwrap_err().to_string();
    assert!(fault.contains(expected), "{fault}");
}
