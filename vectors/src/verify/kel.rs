//! KEL-2B: an agent's history, built again from its keys, and the states that it replays to.

use hubcheck_wire::hash::sha256;
use hubcheck_wire::kel::{self, EventKind, Kel, KeyEvent, SignedEvent};
use hubcheck_wire::sign::SigningKey;

use super::object::{Checked, Object};
use super::seeds::Seeds;

const SEEDS: Seeds = Seeds("KEL-2B");

/// A key with the name that the file gives it.
type Named<'a> = (&'a str, SigningKey);

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", SEEDS.0);
    let keys: Vec<_> = file.list("keys")?.iter().map(derive).collect::<Checked<_>>()?;
    let hubs: Vec<_> = file.list("witnesses")?.iter().map(witness).collect::<Checked<_>>()?;
    let replayed = history(file)?;
    let (written, states) = (file.list("events")?, file.list("states")?);
    if [written.len(), states.len(), keys.len()] != [replayed.events().len(); 3] {
        return Err(file.about("kel", "does not have one event for each entry, state and key"));
    }
    let events = rebuild(&replayed, &keys, &hubs);
    file.is_bytes("kel", kel::encode(events.iter().map(SignedEvent::to_map)));
    for ((entry, signed), (signer, _)) in written.iter().zip(&events).zip(&keys) {
        entry.is("seq", signed.event.seq);
        entry.is("t", signed.event.kind.name());
        entry.is("signer", *signer);
        entry.is_bytes("preimage", signed.event.to_map().encode());
        entry.is("event_id", signed.id.as_str());
        entry.is_bytes("sig", signed.sig);
    }
    (0..).zip(&states).try_for_each(|(seq, entry)| compare_state(entry, &replayed, seq, &keys))
}

/// Replays the member `kel`, and compares the member `aid`.
pub(super) fn history(owner: &Object) -> Checked<Kel> {
    let replayed = owner.works("kel", Kel::decode(&owner.bytes("kel")?))?;
    owner.is_bytes("kel", kel::encode(replayed.events().iter().map(SignedEvent::to_map)));
    owner.is("aid", replayed.aid());
    Ok(replayed)
}

fn derive<'a>(entry: &Object<'a>) -> Checked<Named<'a>> {
    let name = entry.get("name")?;
    let key = SEEDS.signing_key(name);
    entry.is("label", SEEDS.label(name));
    entry.is_bytes("pub", key.public());
    Ok((name, key))
}

/// A hub's history. Where the file names its first two keys, the inception has to be theirs.
pub(super) fn witness(entry: &Object) -> Checked<Kel> {
    let hub = history(entry)?;
    let labels: Vec<&str> = entry.get("labels")?;
    let keys = labels.iter().map(|label| SigningKey::from_seed(sha256(&[label.as_bytes()])));
    let inception = &hub.events()[0].event;
    let fits = match &keys.collect::<Vec<_>>()[..] {
        [] => true,
        [first, next] => {
            (inception.key, inception.next) == (first.public(), Some(commitment(next)))
        }
        _ => false,
    };
    if fits && hub.is_hub() {
        Ok(hub)
    } else {
        Err(entry.about("kel", "is not the history of a hub with the keys of `labels`"))
    }
}

/// Takes only the kind and the time of each event from the file. Each rotation names the next hub.
fn rebuild(replayed: &Kel, keys: &[Named], hubs: &[Kel]) -> Vec<SignedEvent> {
    let mut events: Vec<SignedEvent> = Vec::new();
    let mut hubs = hubs.iter().map(|hub| hub.aid().to_owned());
    for (seq, (given, (_, key))) in replayed.events().iter().zip(keys).enumerate() {
        let kind = given.event.kind;
        let event = KeyEvent {
            aid: events.first().map(|inception| inception.id.clone()),
            seq: seq as u64,
            prev: events.last().map(|previous| previous.id.clone()),
            kind,
            key: key.public(),
            next: keys.get(seq + 1).map(|(_, next)| commitment(next)),
            ts: given.event.ts,
            witness: (kind == EventKind::Rotation).then(|| hubs.next()).flatten(),
            toad: (kind != EventKind::Deactivation).then_some(1),
            emergency: false,
        };
        events.push(event.sign(key));
    }
    events
}

fn compare_state(entry: &Object, replayed: &Kel, seq: u64, keys: &[Named]) -> Checked {
    let state = entry.works("seq", replayed.state(seq).ok_or("is past the tip"))?;
    let status = match (state.key, state.superseded_at) {
        (None, _) => "deactivated",
        (Some(_), Some(_)) => "rotated",
        (Some(_), None) => "active",
    };
    let public = state.key.map(|key| key.to_bytes());
    let named = keys.iter().find(|(_, key)| Some(key.public()) == public);
    entry.is("seq", state.seq);
    entry.is("status", status);
    entry.is("key", named.map_or("", |(name, _)| name));
    entry.is("toad", u8::from(!replayed.is_hub()));
    entry.is("witness", state.witness.unwrap_or_default());
    entry.is("superseded_at", state.superseded_at.unwrap_or_default());
    entry.is("retired_urgently", state.retired_urgently);
    Ok(())
}

fn commitment(key: &SigningKey) -> [u8; 32] {
    sha256(&[&key.public()])
}
