//! DACK-1: the values derived from an `ack_key`, and the making and reading of dacks.

use hubcheck_wire::Invalid;
use hubcheck_wire::dack::{self, AckKey, Note, Outcome};

use super::object::{Checked, Object};

pub(super) fn verify(file: &Object) -> Checked {
    let keys: Vec<_> = file.list("keys")?.iter().map(derive).collect::<Checked<_>>()?;
    file.each("dacks", |case| make(case, &keys))?;
    file.each("verify", |case| read(case, &keys))?;
    file.each("make_refuses", |case| {
        let contents = contents(case)?;
        let made = contents.and_then(|(outcome, note)| keys[0].dack(outcome, &note, [0; 12]));
        case.is_refused(made.is_err());
        Ok(())
    })?;
    file.each("retry_bucket", round)
}

/// The members that each vector with an `ack_key` has.
pub(super) fn compare_tokens(owner: &Object, key: &AckKey) {
    owner.is_bytes("handle", key.handle());
    owner.is_bytes("tok1", key.token(Outcome::Processed));
    owner.is_bytes("tok2", key.token(Outcome::Refused));
}

fn derive(entry: &Object) -> Checked<AckKey> {
    let key = AckKey(entry.array("ack_key")?);
    entry.prose("from");
    compare_tokens(entry, &key);
    entry.is_bytes("note_key", key.note_key());
    Ok(key)
}

fn make(case: &Object, keys: &[AckKey]) -> Checked {
    let key = key_at(case, "key", keys, case.get("key")?)?;
    let (outcome, note) = case.works("dack", contents(case)?)?;
    if case.has("now_ms") {
        case.is("retry_after", dack::retry_next_day(case.get("now_ms")?));
    }
    let made = case.works("dack", key.dack(outcome, &note, case.array("nonce")?))?;
    case.is_bytes("pt", note.encode());
    case.is_bytes("note", &made[key.token(outcome).len()..]);
    case.is_bytes("dack", made);
    Ok(())
}

fn read(case: &Object, keys: &[AckKey]) -> Checked {
    let held = case.get::<Vec<usize>>("keys")?.into_iter();
    let held: Vec<_> =
        held.map(|index| key_at(case, "keys", keys, index)).collect::<Checked<_>>()?;
    let confirmation = dack::verify(&case.bytes("dack")?, &held);
    case.is_verdict("ok", confirmation.is_some(), true);
    if let Some(confirmation) = confirmation {
        case.is("index", confirmation.key_index);
        case.is("outcome", confirmation.outcome as u8);
        case.is_verdict("note_ok", confirmation.note.is_some(), true);
        let note = confirmation.note.unwrap_or_default();
        case.is("reason", note.reason());
        case.is("retry_after", note.retry_after());
    }
    Ok(())
}

fn round(case: &Object) -> Checked {
    let (seconds, now) = (case.get("seconds")?, case.get("now_ms")?);
    if case.get("day_window")? {
        case.is("want", dack::retry_next_day(now));
    } else {
        case.is("want", dack::retry_tier(seconds));
    }
    Ok(())
}

/// What a case wants a dack to say, or why no dack can.
fn contents(case: &Object) -> Checked<Result<(Outcome, Note), Invalid>> {
    let outcome = Outcome::from_number(case.get("outcome")?);
    let note = Note::new(case.get("reason")?, case.get("retry_after")?);
    Ok(outcome.and_then(|outcome| Ok((outcome, note?))))
}

fn key_at(case: &Object, member: &str, keys: &[AckKey], index: usize) -> Checked<AckKey> {
    case.works(member, keys.get(index).copied().ok_or("names no key of the file"))
}
