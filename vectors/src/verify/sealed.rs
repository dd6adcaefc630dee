//! SEALED-2A: a message under one layer, opened and authenticated, then sealed again to the byte.

use hubcheck_wire::access::Access;
use hubcheck_wire::cbor;
use hubcheck_wire::envelope;
use hubcheck_wire::hex;
use hubcheck_wire::hpke::{KemKey, SUITE};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::seal::{self, Address, Keyring, Layer, Message, Opened, Sealer};
use hubcheck_wire::sign::SigningKey;

use super::object::{Checked, Object};
use super::seeds::Seeds;
use super::{dack, kel};

const SEEDS: Seeds = Seeds("SEALED-2A");
const PAD_KEY: u64 = 21;

pub(super) fn verify(file: &Object) -> Checked {
    file.prose("seeds");
    let recipient = file.at("recipient")?;
    let role = recipient.get("enc_seed_role")?;
    let keys = [SEEDS.kem_key(role)];
    recipient.is_bytes("sk", SEEDS.kem_secret(role));
    recipient.is_bytes("pub", keys[0].public());
    recipient.is_bytes("kid", keys[0].kid());
    let keyring = Keyring::new(recipient.get("aid")?, &keys);
    file.each("negatives", |case| {
        let verdict = seal::open(&case.bytes("envelope")?, &keyring);
        let reason = verdict.err().map(|unopened| unopened.to_string());
        case.is_verdict("reason", reason, None);
        Ok(())
    })?;
    let opened = file.works("envelope", seal::open(&file.bytes("envelope")?, &keyring))?;
    file.is_bytes("ack_key", opened.ack_key.0);
    dack::compare_tokens(file, &opened.ack_key);
    compare_message(&file.at("inner")?, &opened.message)?;
    let key = authenticate(file, &opened)?;
    seal_again(file, &opened.message, &key, &keys[0])
}

fn compare_message(inner: &Object, message: &Message) -> Checked {
    inner.is("from", message.from.as_str());
    inner.is("key_state_seq", message.key_state_seq);
    inner.is("to", message.to.as_str());
    inner.is("type", message.kind.name());
    inner.is("ix", message.ix.as_str());
    inner.is_bytes("mid", message.mid);
    inner.is("ts", message.ts);
    inner.is("exp", message.exp);
    inner.is_bytes("body", &message.body);
    let credentials = inner.works("kel", message.credentials.as_ref().ok_or("was not sealed"))?;
    inner.is_bytes("kel", &credentials.kel);
    inner.is("notice", [hex::encode(&credentials.notice)]);
    inner.is_bytes("keys", &credentials.keys);
    let reply_key = inner.at("rk")?;
    reply_key.is("suite", SUITE);
    reply_key.is_bytes("pub", inner.works("rk", message.reply_key.ok_or("was not sealed"))?);
    Ok(())
}

/// Takes the message as it would be taken at its own time, and returns the sender's key.
fn authenticate(file: &Object, opened: &Opened) -> Checked<SigningKey> {
    let (entry, witness, inner) = (file.at("sender")?, file.at("witness")?, file.at("inner")?);
    let hub = kel::history(&witness)?;
    witness.is_bytes("pub", current_key(&hub));
    let sender = file.works("envelope", opened.authenticate(&hub, opened.message.ts))?;
    entry.is("aid", sender.history.aid());
    entry.is("key_state_seq", sender.history.tip().seq);
    entry.is_bytes("kel", sender.history.bytes());
    entry.is_bytes("pub", current_key(&sender.history));
    let grant = inner.works("grant", sender.grant.ok_or("was not sealed"))?;
    inner.is_bytes("grant", inner.works("grant", grant)?.to_map().encode());
    Ok(SEEDS.signing_key(entry.get("key_seed_role")?))
}

fn seal_again(file: &Object, message: &Message, key: &SigningKey, recipient: &KemKey) -> Checked {
    let (address, rng) = (Address::new(recipient.public()), &mut SEEDS.ephemeral("ikmE"));
    let mut sealer = file.works("enc", Sealer::new(&message.to, &address, rng))?;
    file.is_bytes("hpke_info", Layer::first_info(&message.to, &recipient.kid()));
    let preimage = sealer.binding().preimage(message.to_map(), &message.body);
    file.at("inner")?.is_bytes("sig", key.sign(&preimage));
    file.is_bytes("sig_preimage", preimage);
    let inner = sealer.sign(message.to_map(), &message.body, key).encode();
    let wrap = file.works("wrap", sealer.wrap(&inner))?.encode();
    let pad = cbor::parse(&wrap).and_then(|map| map.open_fields()?.required::<&[u8]>(PAD_KEY));
    file.is("pad_len", file.works("wrap", pad)?.len());
    file.is_bytes("inner_cbor", inner);
    file.is_bytes("wrap", wrap);

    let sealed = file.works("sealed", seal::seal(message, key, &address, rng))?;
    let outer = sealed.envelope.to_map();
    file.is_bytes("enc", sealed.envelope.enc);
    file.is_bytes("sealed", outer.encode());
    file.is_bytes("env_digest", envelope::digest(&outer));
    file.is_bytes("access", Access::Session.encode());
    file.is_bytes("envelope", sealed.envelope.encode(&Access::Session));
    file.is_bytes("ack_key", sealed.ack_key.0);
    Ok(())
}

fn current_key(history: &Kel) -> [u8; 32] {
    history.tip().key.map(|key| key.to_bytes()).unwrap_or_default()
}
