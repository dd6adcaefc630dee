//! SESSION-1: the delivery of a session key, and the MAC of a send.

use hubcheck_wire::Invalid;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::session::{self, Covered, SessionKey};

use super::object::{Checked, Object};
use super::seeds::Seeds;

const SEEDS: Seeds = Seeds("SESSION-1");
const ACCEPTED: &str = "accepted";

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", SEEDS.0);
    let one_time = SEEDS.kem_key("epk");
    deliver(&file.at("key_delivery")?, &one_time)?;
    file.each("key_delivery_refused", |case| refuse_delivery(case, &one_time))?;
    file.each("mac", |case| {
        let (key, body) = (session_key(case)?, case.bytes("body")?);
        let send = covered(case, &body)?;
        case.is_bytes("input", send.mac_input(&key.sid));
        case.is_bytes("mac", key.mac(send.ts, send.method, send.target, send.home, &body));
        case.works("mac", key.verify(&send, &case.array("mac")?))
    })?;
    file.each("mac_refused", |case| {
        let (key, body) = (session_key(case)?, case.bytes("body")?);
        let verdict = key.verify(&covered(case, &body)?, &case.array("mac")?);
        case.is_verdict("error", name(verdict, "mac"), ACCEPTED);
        Ok(())
    })
}

fn deliver(entry: &Object, one_time: &KemKey) -> Checked {
    let (hub, sid) = (entry.get("hub_aid")?, SEEDS.id("sid"));
    let key = SessionKey { sid, key: SEEDS.seed("k_sess") };
    entry.is_bytes("sid", sid);
    entry.is_bytes("ikmR", SEEDS.seed("epk"));
    entry.is_bytes("skR", SEEDS.kem_secret("epk"));
    entry.is_bytes("epk", one_time.public());
    entry.is_bytes("ikmE", SEEDS.seed("hpke-ephemeral"));
    entry.is_bytes("info", session::info(hub, &sid));
    let sealed = key.seal(hub, &one_time.public(), &mut SEEDS.ephemeral("hpke-ephemeral"));
    let sealed = entry.works("ct", sealed)?;
    entry.is_bytes("enc", sealed.enc);
    entry.is_bytes("ct", sealed.ct);
    let opened = SessionKey::open(hub, sid, one_time, &entry.array("enc")?, &entry.bytes("ct")?);
    entry.is_bytes("k_sess", entry.works("ct", opened)?.key);
    Ok(())
}

fn refuse_delivery(case: &Object, one_time: &KemKey) -> Checked {
    let (hub, enc, ct) = (case.get("hub_aid")?, case.array("enc")?, case.bytes("ct")?);
    // An id of another length is refused by the type that holds one.
    let error = case.bytes("sid")?.try_into().map_or("input", |sid| {
        name(SessionKey::open(hub, sid, one_time, &enc, &ct), "session-key")
    });
    case.is_verdict("error", error, ACCEPTED);
    Ok(())
}

fn session_key(case: &Object) -> Checked<SessionKey> {
    Ok(SessionKey { sid: case.array("sid")?, key: case.array("k_sess")? })
}

fn covered<'a>(case: &Object<'a>, body: &'a [u8]) -> Checked<Covered<'a>> {
    Ok(Covered {
        ts: case.get("ts")?,
        method: case.get("method")?,
        target: case.get("path_and_query")?,
        home: case.get("home")?,
        body,
    })
}

/// The file's name for a verdict; `mismatch` is its name for failed cryptography.
fn name<T>(verdict: Result<T, Invalid>, mismatch: &'static str) -> &'static str {
    match verdict {
        Ok(_) => ACCEPTED,
        Err(cause) if cause == Invalid::NUL => "nul",
        Err(_) => mismatch,
    }
}
