//! DIR-1: directory hashes and boxes, and the boxes that must not open.

use hubcheck_wire::directory::{self, Entry};

use super::object::{Checked, Object};

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", "DIR-1");
    file.each("cases", seal)?;
    file.each("refused", open)?;
    file.each("hash_refused", |case| {
        let aid = case.get("aid")?;
        let sealed = directory::seal(aid, [0; 12], b"any plaintext");
        let verdict = directory::unseal(aid, &sealed).map_or("aid", |_| "");
        case.is_verdict("error", verdict, "");
        Ok(())
    })
}

fn seal(case: &Object) -> Checked {
    let (aid, given) = (case.get("aid")?, case.at("entry")?);
    let optional = |name| given.has(name).then(|| given.bytes(name)).transpose();
    let entry = Entry {
        aid: given.get("aid")?,
        home: given.get("home")?,
        kel: given.bytes("kel")?,
        keys: given.bytes("keys")?,
        card: optional("card")?,
        notice: optional("notice")?,
    };
    case.is_bytes("h", directory::hash(aid));
    case.is_bytes("k", directory::box_key(aid));
    case.is_bytes("box", entry.seal(case.array("nonce")?));
    let opened = case.works("box", Entry::open(aid, &case.bytes("box")?))?;
    case.is_bytes("plaintext", opened.to_map().encode());
    Ok(())
}

fn open(case: &Object) -> Checked {
    let (aid, sealed) = (case.get("aid")?, case.bytes("box")?);
    let verdict = if case.array("h")? != directory::hash(aid) {
        "hash"
    } else if directory::unseal(aid, &sealed).is_err() {
        "open"
    } else {
        Entry::open(aid, &sealed).map_or("entry", |_| "")
    };
    case.is_verdict("error", verdict, "");
    Ok(())
}
