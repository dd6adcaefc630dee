//! ACCESS-1: a capability, its proof, and the step at which each faulty one fails.

use hubcheck_wire::access::{Access, Cap, CapBody, Capability, Class, proof_message};
use hubcheck_wire::cbor;
use hubcheck_wire::envelope::{self, Envelope, Parsed};
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::time::DAY;

use super::object::{Checked, Object};
use super::seeds::Seeds;

const SEEDS: Seeds = Seeds("ACCESS-1");
const LIFE: u64 = 30 * DAY;

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", SEEDS.0);
    file.each("cases", judge)?;
    let capability = issue(file)?;
    // The ciphertext is never opened, so any will do.
    let sealed = file.bytes("sealed")?;
    let ct = cbor::parse(&sealed).and_then(|map| map.open_fields()?.required(6));
    let envelope = Envelope {
        to: file.get("owner")?,
        kid: SEEDS.id("kid"),
        enc: SEEDS.seed("enc"),
        ct: file.works("sealed", ct)?,
        exp: None,
    };
    file.is_bytes("sealed", envelope.to_map().encode());
    let digest = envelope::digest(&envelope.to_map());
    file.is_bytes("env_digest", digest);
    let message = proof_message(&capability.id, &digest);
    file.is_bytes("proof", capability.holder.sign(&message));
    file.is_bytes("proof_input", message);
    let access = capability.access(&digest);
    file.is_bytes("access", access.encode());
    file.is_bytes("envelope", envelope.encode(&access));
    Ok(())
}

fn issue(file: &Object) -> Checked<Capability> {
    let (mailbox, holder) = (file.at("mbox")?, file.at("holder")?);
    let mailbox_key = SEEDS.signing_key(mailbox.get("seed_role")?);
    let holder_key = SEEDS.signing_key(holder.get("seed_role")?);
    mailbox.is_bytes("pub", mailbox_key.public());
    holder.is_bytes("pub", holder_key.public());
    let body = CapBody {
        owner: file.get("owner")?,
        epoch: mailbox.get("epoch")?,
        id: SEEDS.id("cap-id"),
        class: Class::Contact,
        exp: file.get::<u64>("now")?.saturating_add(LIFE),
        holder: holder_key.public(),
    };
    let cap = Cap::sign(body.to_map().encode(), &mailbox_key);
    let tag = cbor::parse(&cap.body).and_then(|map| map.open_fields()?.required::<&str>(0));
    let written = file.at("cap_body")?;
    written.is("t", written.works("t", tag)?);
    written.is("owner", body.owner);
    written.is("epoch", body.epoch);
    written.is_bytes("cap_id", body.id);
    written.is("class", body.class as u64);
    written.is("cap_exp", body.exp);
    written.is_bytes("holder", body.holder);
    file.is_bytes("cap_body_cbor", &cap.body);
    file.is_bytes("cap_sig", cap.sig);
    file.is_bytes("cap", cap.to_map().encode());
    Ok(Capability { cap, id: body.id, holder: holder_key })
}

fn judge(case: &Object) -> Checked {
    let bytes = case.bytes("envelope")?;
    let envelope = case.works("envelope", Parsed::decode(&bytes))?;
    let Ok(Access::Capability { cap, proof }) = Access::decode(envelope.access) else {
        return Err(case.about("envelope", "carries no capability"));
    };
    let mailbox = Mailbox { epoch: case.get("mbox_epoch")?, public: case.array("mbox_pub")? };
    let verdict = cap.verify(&proof, &envelope.digest, envelope.to, &mailbox, case.get("now")?);
    let step = verdict.err().map(|fault| fault.to_string());
    case.is_verdict("step", step.as_deref().unwrap_or_default(), "");
    Ok(())
}
