//! The rules that make a list of events a history (KEL-05 to KEL-17).

use super::{EventKind, KeyEvent, SignedEvent};
use crate::cbor::Node;
use crate::cid;
use crate::error::{Invalid, ensure};
use crate::hash::sha256;
use crate::sign::VerifyingKey;

/// Decodes the event that follows `earlier`, and returns it with its key if it may.
pub(super) fn next_event(
    earlier: &[SignedEvent],
    node: Node,
) -> Result<(SignedEvent, VerifyingKey), Invalid> {
    let fields = node.fields(&[1, 2, 3])?;
    let written: Node = fields.required(1)?;
    let signed =
        SignedEvent { event: written.get()?, sig: fields.required(2)?, id: fields.required(3)? };
    match (earlier.first(), earlier.last()) {
        (Some(first), Some(previous)) => follows(&signed.event, first, previous)?,
        _ => incepts(&signed.event)?,
    }
    ensure(signed.id == cid::of(written.raw()), "its id is not its CID")?;
    let key = VerifyingKey::from_bytes(&signed.event.key)?;
    ensure(key.verify(written.raw(), &signed.sig), "it is not signed by its own key")?;
    Ok((signed, key))
}

fn incepts(event: &KeyEvent) -> Result<(), Invalid> {
    ensure(event.kind == EventKind::Inception && event.seq == 0, "it is not an inception at 0")?;
    ensure(event.aid.is_none() && event.prev.is_none(), "an inception has `aid` or `prev`")?;
    ensure(event.witness.is_none() && !event.emergency, "an inception has rotation members")?;
    ensure(event.next.is_some(), "it commits to no next key")?;
    ensure(matches!(event.toad, Some(0 | 1)), "`toad` is not 0 or 1")?;
    ensure(event.ts > 0, "its time is 0")
}

fn follows(event: &KeyEvent, first: &SignedEvent, previous: &SignedEvent) -> Result<(), Invalid> {
    let before = &previous.event;
    ensure(event.aid.as_ref() == Some(&first.id), "it names another AID")?;
    ensure(event.seq == before.seq + 1, "its seq does not follow")?;
    ensure(event.prev.as_ref() == Some(&previous.id), "`prev` is not the previous event")?;
    ensure(event.ts > before.ts, "its time is not later")?;
    // A deactivation commits to nothing, so this also ends the history there.
    ensure(before.next == Some(sha256(&[&event.key])), "its key is not the one committed to")?;
    match event.kind {
        EventKind::Inception => Err(Invalid::new("it is a second inception")),
        EventKind::Rotation => {
            ensure(event.next.is_some(), "it commits to no next key")?;
            ensure(event.toad == first.event.toad, "`toad` differs from the inception's")?;
            let witnessed = match &event.witness {
                Some(hub) => event.toad == Some(1) && cid::is_aid(hub) && *hub != first.id,
                None => event.toad == Some(0),
            };
            ensure(witnessed, "an agent's rotation names one other AID as witness, a hub's none")
        }
        EventKind::Deactivation => {
            let bare = event.next.is_none() && event.witness.is_none() && event.toad.is_none();
            ensure(bare && !event.emergency, "a deactivation has rotation members")
        }
    }
}
