//! Key sets that follow the stored one and break one other rule.

use hubcheck_wire::b64;
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::keyset::{
    EncKey, KeySet, LONGEST_VALIDITY, MOST_KEYS, Mailbox, SignedKeySet, kid,
};
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::identity::{loosely_encoded, unused_aid};
use crate::checks::prelude::*;

/// The rule broken, a name for the case, and the SignedEncKeySet.
type BadKeySet = (&'static str, &'static str, fn(&Draft) -> Map);

const TAG: u64 = 0;
const KEYS: u64 = 3;
const MAILBOX: u64 = 5;
const MAILBOX_KEY: u64 = 2;
const KEY_STATE: u64 = 2;
const SIG: u64 = 3;
const UNDEFINED: u64 = 9;

const SIGNATURE: &[BadKeySet] = &[
    ("KEYS-02.a", "signed by another key", |d| {
        d.valid().with(SIG, d.agent.mailbox_key().sign(&d.set.to_map().encode()))
    }),
    ("KEYS-02.a", "an earlier key state", |d| {
        d.valid().with(KEY_STATE, d.agent.identity.seq() - 1)
    }),
    ("KEYS-02.a", "signed by the inception's key", |d| {
        let signature = d.agent.identity.key_at(0).sign(&d.set.to_map().encode());
        d.valid().with(KEY_STATE, 0).with(SIG, signature)
    }),
    ("KEYS-02.a", "the signature of the stored set", |d| {
        d.valid().with(SIG, d.agent.key_set().sign(&d.agent.identity).sig)
    }),
    ("KEYS-02.a", "a later key state", |d| d.valid().with(KEY_STATE, d.agent.identity.seq() + 1)),
    ("KEYS-02.b", "another AID", |d| {
        d.signed(KeySet { aid: unused_aid(d.t), ..d.set.clone() }.to_map())
    }),
];

const ENCODING: &[BadKeySet] = &[
    ("KEYS-01.a", "an older type tag", |d| d.signed(d.set.to_map().with(TAG, "anet.enckeys/1"))),
    ("KEYS-01.a", "no mailbox key", |d| d.signed(d.set.to_map().without(MAILBOX))),
    ("KEYS-01.a", "an unknown key around the set", |d| d.valid().with(UNDEFINED, 1)),
    ("KEYS-01.a", "an unknown key in the set", |d| d.signed(d.set.to_map().with(UNDEFINED, 1))),
    ("KEYS-01.a", "an unknown key in a key", |d| {
        d.signed(d.set.to_map().with(KEYS, Item::array([d.key(0).to_map().with(UNDEFINED, 1)])))
    }),
    ("KEYS-01.a", "an unknown key in the mailbox", |d| {
        d.with_mailbox(d.set.mailbox.to_map().with(UNDEFINED, 1))
    }),
    ("CBOR-10.b", "unsorted keys in the set", |d| {
        SignedKeySet::sign_bytes(loosely_encoded(&d.set.to_map()), &d.agent.identity).to_map()
    }),
];

const ENCRYPTION_KEYS: &[BadKeySet] = &[
    ("KEYS-03.a", "no key", |d| d.with_keys([])),
    ("KEYS-03.a", "33 keys", |d| d.with_keys((0..=MOST_KEYS as u64).map(|later| d.key(later)))),
    ("KEYS-03.a", "descending order", |d| d.with_keys([d.key(1), d.key(0)])),
    ("KEYS-04.a", "another key's kid", |d| d.with_keys([EncKey { kid: d.key(0).kid, ..d.key(0) }])),
    ("KEYS-04.a", "31 bytes of X25519", |d| d.with_keys([d.key_of_suite(1, 31)])),
    ("KEYS-05.a", "two days and 1 ms", |d| {
        let key = d.key(0);
        d.with_keys([EncKey { not_after: key.not_before + LONGEST_VALIDITY + 1, ..key }])
    }),
    ("KEYS-05.a", "a second key of two days and 1 ms", |d| {
        let key = d.key(1);
        d.with_keys([d.key(0), EncKey { not_after: key.not_before + LONGEST_VALIDITY + 1, ..key }])
    }),
    ("KEYS-03.b", "one key twice", |d| {
        let key = d.key(0);
        d.with_keys([key.clone(), EncKey { not_before: key.not_before + 1, ..key }])
    }),
    ("KEYS-04.b", "suite 0", |d| d.with_keys([d.key(0), d.key_of_suite(0, 32)])),
    ("KEYS-04.b", "an empty key", |d| d.with_keys([d.key(0), d.key_of_suite(UNKNOWN_SUITE, 0)])),
    ("KEYS-05.b", "valid for no time", |d| {
        let key = d.key(1);
        d.with_keys([d.key(0), EncKey { not_after: key.not_before, ..key }])
    }),
    ("KEYS-06", "valid from tomorrow", |d| d.with_keys([d.key(DAY)])),
    ("KEYS-06", "valid for one more minute", |d| {
        d.with_keys([EncKey { not_after: d.t.now() + MINUTE, ..d.key(0) }])
    }),
];

const MAILBOX_KEYS: &[BadKeySet] = &[
    ("KEYS-08.a", "a new key in the same epoch", |d| d.with_mailbox(d.new_mailbox(0).to_map())),
    ("KEYS-07.a", "a key of 31 bytes", |d| {
        d.with_mailbox(d.new_mailbox(1).to_map().with(MAILBOX_KEY, [1; 31]))
    }),
    ("KEYS-08.b", "an earlier epoch", |d| d.with_mailbox(d.new_mailbox(-1).to_map())),
    ("KEYS-08.b", "the same key in a new epoch", |d| {
        d.with_mailbox(Mailbox { epoch: d.set.mailbox.epoch + 1, ..d.set.mailbox }.to_map())
    }),
];

/// Faults under a rule with a promise that a hub could let pass without breaking it.
const HARMLESS: [&str; 3] = ["no key", "descending order", "the same key in a new epoch"];

pub(super) fn checks() -> Vec<Check> {
    let on_register = |name: &str, faults: &'static [BadKeySet]| {
        Check::new(format!("registration/register/{name}"), move |t| stores_none(t, faults))
            .proves_each(faults.iter().map(|fault| fault.0))
            .newcomers()
    };
    let table = |name: &str, faults: &'static [BadKeySet]| {
        Check::new(format!("registration/keys/{name}"), move |t| refuses_each(t, faults))
            .proves_each(faults.iter().map(|fault| fault.0).chain(["KEYS-12.a"]))
            .agents(1)
    };
    vec![
        table("signature-is-checked", SIGNATURE),
        table("encoding-is-checked", ENCODING),
        table("encryption-keys-are-checked", ENCRYPTION_KEYS),
        table("mailbox-key-is-checked", MAILBOX_KEYS),
        on_register("key-set-signature-is-checked", SIGNATURE),
        on_register("encryption-keys-are-checked", ENCRYPTION_KEYS),
        on_register("mailbox-key-is-checked", MAILBOX_KEYS),
        Check::new("registration/keys/epoch-starts-at-one", epoch_starts_at_one)
            .proves(&["KEYS-07.a"])
            .newcomers(),
        Check::new("registration/keys/retired-key-has-no-grace", no_grace)
            .proves(&["KEL-33.a", "KEYS-02.a"])
            .agents(1)
            .costs(Bucket::KelPush, 1),
        Check::new("registration/register/retired-key-signs-no-key-set", no_grace_on_register)
            .proves(&["KEL-33.a"])
            .newcomers(),
    ]
}

/// The agent's next key set, to be broken in one place.
struct Draft<'a> {
    t: &'a Trial,
    agent: &'a Agent,
    set: KeySet,
}

impl Draft<'_> {
    fn valid(&self) -> Map {
        self.signed(self.set.to_map())
    }

    fn signed(&self, set: Map) -> Map {
        SignedKeySet::sign_bytes(set.encode(), &self.agent.identity).to_map()
    }

    fn with_keys(&self, keys: impl IntoIterator<Item = EncKey>) -> Map {
        self.signed(KeySet { keys: keys.into_iter().collect(), ..self.set.clone() }.to_map())
    }

    fn with_mailbox(&self, mailbox: Map) -> Map {
        self.signed(self.set.to_map().with(MAILBOX, mailbox))
    }

    /// A new key that is good for a day, starting `later` ms after an hour ago.
    fn key(&self, later: u64) -> EncKey {
        let not_before = self.set.issued_at - HOUR + later;
        EncKey::x25519(self.t.entropy().array(), not_before, not_before + DAY)
    }

    fn key_of_suite(&self, suite: u8, bytes: usize) -> EncKey {
        let public = self.t.entropy().bytes(bytes);
        EncKey { kid: kid(suite, &public), suite: suite.into(), public, ..self.key(1) }
    }

    /// Another mailbox key, `epochs` after the stored one.
    fn new_mailbox(&self, epochs: i64) -> Mailbox {
        let epoch = self.set.mailbox.epoch.saturating_add_signed(epochs);
        Mailbox { epoch, public: self.agent.identity.key().public() }
    }
}

async fn refuses_each(t: Trial, faults: &[BadKeySet]) -> Step {
    let mut alice = t.agent().await?;
    // From epoch 2 on, an earlier epoch is not also an impossible one.
    t.rule("KEYS-12.a").case("a new mailbox epoch").completes(alice.start_mailbox_epoch().await)?;
    for (rule, case, forge) in faults {
        let set = alice.next_key_set();
        let forged = forge(&Draft { t: &t, agent: &alice, set: set.clone() });
        let reply =
            t.send(publication(&alice, &b64::encode(forged.encode()), alice.key_set().seq)).await?;
        if reply.is_ok() {
            // A set past whatever the hub now holds leaves the agent fit for other checks.
            let mailbox = Mailbox { epoch: set.mailbox.epoch + 1, ..set.mailbox };
            alice.adopt(KeySet { mailbox, ..set });
            if alice.start_mailbox_epoch().await.is_err() {
                alice.spoil();
            }
        }
        judge(&t, rule, case).answered(&reply, &[Reason::BadRequest.into()])?;
    }
    serves_keys(&t.rule("KEYS-12.a"), &alice).await?;
    Ok(alice.renew_keys().await.map(drop)?)
}

/// `/register` reports such a set inside a 200 (REG-30), so only the stored set tells.
async fn stores_none(t: Trial, faults: &[BadKeySet]) -> Step {
    for (rule, case, forge) in faults {
        let mut alice = t.newcomer().await?;
        alice.start_mailbox_epoch().await?;
        let forged = forge(&Draft { t: &t, agent: &alice, set: alice.next_key_set() });
        let members =
            json!({"enc_keys": b64::encode(forged.encode()), "prev_seq": alice.key_set().seq});
        let (reply, rule) = (t.send(alice.registration(members)).await?, judge(&t, rule, case));
        // Reading a malformed set back would break the rule that every served set verifies.
        let is_taken = reply["keys_status"] == "ok";
        rule.holds(!is_taken, "a key set that is not stored", "keys_status ok")?;
        if !is_taken {
            serves_keys(&rule, &alice).await?;
        }
    }
    Ok(())
}

fn judge(t: &Trial, rule: &'static str, case: &str) -> Judge {
    let rule = t.rule(rule).case(case);
    if HARMLESS.contains(&case) { rule.detail() } else { rule }
}

async fn epoch_starts_at_one(t: Trial) -> Step {
    let alice = t.applicant().await?;
    t.call(plain(&alice)).await?;
    let first = alice.key_set();
    let set = KeySet { mailbox: Mailbox { epoch: 0, ..first.mailbox }, ..first.clone() };
    let rule = t.rule("KEYS-07.a");
    rule.refuses(publication(&alice, &alice.signed_keys(&set), 0), Reason::BadRequest).await?;
    rule.accepts(publication(&alice, &alice.signed_keys(first), 0)).await.map(drop)
}

async fn no_grace(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let before = alice.identity.clone();
    alice.rotate().await?;
    let set = alice.next_key_set();
    let keys = b64::encode(set.sign(&before).encode());
    let reply = t.send(publication(&alice, &keys, alice.key_set().seq)).await?;
    if reply.is_ok() {
        alice.adopt(set);
    }
    alice.renew_keys().await?;
    t.rule("KEL-33.a").and("KEYS-02.a").answered(&reply, &[Reason::BadRequest.into()])
}

/// The key set is signed by the key that the same request retires.
async fn no_grace_on_register(t: Trial) -> Step {
    let (mut alice, rule) = (t.newcomer().await?, t.rule("KEL-33.a"));
    let keys = alice.signed_keys(&alice.next_key_set());
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    let members = json!({"enc_keys": keys, "prev_seq": alice.key_set().seq});
    let reply = t.send(alice.registration(members)).await?;
    rule.holds(reply["keys_status"] != "ok", "a key set that is not stored", "keys_status ok")?;
    let served = t.send(keys_of(alice.aid())).await?;
    rule.holds(served["keys"] != keys, "no key set of the retired key", "that set")?;

    t.call(alice.push()).await?;
    alice.renew_keys().await?;
    serves_keys(&rule.case("under the new key"), &alice).await.map(drop)
}
