//! Key histories, key sets, witness notices and directory entries.

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::cid;
use hubcheck_wire::directory::Entry;
use hubcheck_wire::kel::{self, EventKind, SignedEvent};
use hubcheck_wire::keyset::SignedKeySet;
use hubcheck_wire::notice::Notice;

use super::{Build, Cast, Change, Message, Refusal, Signature, Signer, never_shown};
use crate::generate::bytes::cast::{NOW, bytes};
use crate::generate::bytes::labels::{directory_box, directory_hash, kid};

pub(super) const KEY_HISTORY: Message = Message {
    name: "key-history",
    description: "The agent's inception, and a rotation that names the hub. Each change is to the \
        rotation.",
    signatures: &[Signature::new((SIGNED_EVENT, 2), EVENT, Signer::Agent)],
    constants: &["kel_bytes", "kel_events"],
    build: key_history,
    changes: history_changes,
    refusal: |_, _| Some(invalid_history("PUSH-05")),
};

pub(super) const KEY_SET: Message = Message {
    name: "key-set",
    description: "The agent's signed key set.",
    signatures: &[Signature::new(("SignedEncKeySet", 3), SET, Signer::Agent)],
    constants: &["key_set_keys", "key_lifetime_ms", "clock_skew_ms"],
    build: key_set,
    changes: key_set_changes,
    refusal: |_, _| Some(invalid_set("KEYS-01, KEYS-02")),
};

pub(super) const NOTICE: Message = Message {
    name: "notice",
    description: "The hub's witness notice for the agent's latest event.",
    signatures: &[Signature::attributed(NOTICE_BODY, Signer::Hub)],
    constants: &["notice_age_ms", "clock_skew_ms"],
    build: notice,
    changes: notice_changes,
    refusal: never_shown,
};

pub(super) const DIRECTORY_ENTRY: Message = Message {
    name: "directory-entry",
    description: "The agent's entry in the hub's directory, sealed in its box.",
    signatures: &[],
    constants: &[],
    build: directory_entry,
    changes: |cast| {
        vec![Change::set("DirEntry", "other-aid", 1, cast.provider.aid()).refused(None)]
    },
    refusal: never_shown,
};

const EVENT: &str = "KeyEvent";
const SIGNED_EVENT: &str = "SignedEvent";
const SET: &str = "EncKeySet";
const KEY: &str = "EncKey";
const NOTICE_BODY: &str = "NoticeBody";

fn key_history(build: &mut Build, cast: &Cast) {
    let (agent, events) = (&cast.agent, cast.agent.events());
    let inception = build.unchanged(EVENT, events[0].event.to_map()).encode();
    let aid = build.id_of("inception", &inception);
    let first = SignedEvent::sign_bytes(&build.step("inception", inception), &agent.key_at(0));
    let first = build.unchanged(SIGNED_EVENT, first);
    let rotation = events[1].event.to_map().with(1, &aid).with(3, &aid);
    let rotation = build.object(EVENT, rotation).encode();
    build.id_of(EVENT, &rotation);
    let second = build.object(SIGNED_EVENT, SignedEvent::sign_bytes(&rotation, agent.key()));
    build.output("kel", kel::encode([first, second]));
}

fn history_changes(cast: &Cast) -> Vec<Change> {
    let (inception, other) = (&cast.agent.events()[0], cid::of(b"other"));
    let ending = |map: Map| map.with(4, EventKind::Deactivation.name());
    let broken = |name, key, value: Item, rule| {
        Change::set(EVENT, name, key, value).refused(invalid_history(rule))
    };
    vec![
        Change::set(EVENT, "emergency", 12, true),
        Change::new(EVENT, "deactivation", move |it| ending(it).without(6).without(9).without(11)),
        Change::new(EVENT, "deactivation-with-next-key", move |it| {
            ending(it).without(9).without(11)
        })
        .refused(invalid_history("KEL-16")),
        broken("false-emergency", 12, false.into(), "KEL-04"),
        broken("other-kind", 4, "ixn".into(), "KEL-06"),
        broken("other-toad", 11, 0.into(), "KEL-08"),
        broken("other-aid", 1, (&other).into(), "KEL-10"),
        broken("skipped-seq", 2, 2.into(), "KEL-10"),
        broken("other-prev", 3, (&other).into(), "KEL-10"),
        broken("same-time", 8, inception.event.ts.into(), "KEL-11"),
        broken("own-witness", 9, Item::array([cast.agent.aid()]), "KEL-15"),
        Change::set(SIGNED_EVENT, "other-id", 3, other).refused(invalid_history("KEL-14")),
    ]
}

fn invalid_history(rule: &'static str) -> Refusal {
    Refusal::new("POST /agents/kel:push", "kel_invalid", rule)
}

fn key_set(build: &mut Build, cast: &Cast) {
    let (set, key) = (&cast.key_set, &cast.key_set.keys[0]);
    build.input("encryption_secret", bytes::<32>("encryption"));
    let key = key.to_map().with(1, kid(build.label("L15"), &key.public).1);
    let keys = Item::array([build.object(KEY, key)]);
    let mailbox = build.object("Mbox", set.mailbox.to_map());
    let set = build.object(SET, set.to_map().with(3, keys).with(5, mailbox));
    let signed = SignedKeySet::sign_bytes(set.encode(), &cast.agent);
    let signed = build.object("SignedEncKeySet", signed.to_map());
    build.output("keys", signed.encode());
}

fn key_set_changes(cast: &Cast) -> Vec<Change> {
    let longest = cast.key_set.keys[0].not_before + cast.constant("key_lifetime_ms");
    vec![
        Change::set(SET, "other-aid", 1, cast.provider.aid()).refused(invalid_set("KEYS-02")),
        Change::set("SignedEncKeySet", "retired-key-state", 2, 0).refused(invalid_set("KEYS-02")),
        Change::set(SET, "no-keys", 3, Item::array([0; 0])).refused(invalid_set("KEYS-03")),
        Change::set(KEY, "other-kid", 1, bytes::<16>("other")).refused(invalid_set("KEYS-04")),
        Change::set(KEY, "longest-validity", 5, longest),
        Change::set(KEY, "valid-too-long", 5, longest + 1).refused(invalid_set("KEYS-05")),
        Change::set(KEY, "expired", 5, NOW - 1).refused(invalid_set("KEYS-06")),
        Change::set("Mbox", "epoch-zero", 1, 0).refused(invalid_set("KEYS-07")),
    ]
}

fn invalid_set(rule: &'static str) -> Refusal {
    Refusal::new("POST /agents/{aid}/keys", "bad_request", rule)
}

fn notice(build: &mut Build, cast: &Cast) {
    let body = Notice::issue(&cast.hub, &cast.agent.kel(), NOW).body.to_map();
    let (wire, _) = build.attributed([NOTICE_BODY, "NoticeWire"], body, true, &cast.hub);
    build.output("notice", wire);
}

fn notice_changes(cast: &Cast) -> Vec<Change> {
    let (oldest, latest) =
        (NOW - cast.constant("notice_age_ms"), NOW + cast.constant("clock_skew_ms"));
    vec![
        Change::set(NOTICE_BODY, "earlier-head", 3, cast.agent.aid()).refused(None),
        Change::set(NOTICE_BODY, "other-witness", 5, cast.provider.aid()).refused(None),
        Change::set(NOTICE_BODY, "oldest", 4, oldest),
        Change::set(NOTICE_BODY, "stale", 4, oldest - 1).refused(None),
        Change::set(NOTICE_BODY, "latest", 4, latest),
        Change::set(NOTICE_BODY, "from-the-future", 4, latest + 1).refused(None),
    ]
}

fn directory_entry(build: &mut Build, cast: &Cast) {
    let aid = cast.agent.aid();
    let entry = Entry {
        aid: aid.to_owned(),
        home: cast.hub.aid().to_owned(),
        kel: cast.agent.kel_bytes(),
        keys: cast.key_set.sign(&cast.agent).encode(),
        card: None,
        notice: Some(Notice::issue(&cast.hub, &cast.agent.kel(), NOW).encode()),
    };
    let plaintext = build.object("DirEntry", entry.to_map()).encode();
    let (_, hash) = directory_hash(build.label("L9"), aid);
    let (nonce, hash) = (build.input("nonce", bytes("nonce")), build.step("hash", hash));
    let (key, sealed) = directory_box(build.label("L10"), aid, &hash, nonce, &plaintext);
    build.step("key", key);
    build.output("box", sealed);
}
