//! The private side of a key history.

use crate::hash::sha256;
use crate::kel::{self, EventKind, Kel, KeyEvent, SignedEvent};
use crate::sign::{Attribution, SigningKey};

/// An agent's or a hub's history with its keys, all of which derive from one seed.
#[derive(Clone)]
pub struct Identity {
    seed: [u8; 32],
    key: SigningKey,
    /// Never empty.
    events: Vec<SignedEvent>,
}

impl Identity {
    /// An agent's inception. It needs a rotation that names a hub before it can register.
    pub fn agent(seed: [u8; 32], ts: u64) -> Self {
        Self::incept(seed, ts, 1)
    }

    /// A hub's inception, which is a complete history.
    pub fn hub(seed: [u8; 32], ts: u64) -> Self {
        Self::incept(seed, ts, 0)
    }

    /// This identity where an earlier use of its seed left it; `None` for another's history.
    pub fn resumed(&self, kel: &Kel) -> Option<Self> {
        let events = kel.events().to_vec();
        let key = self.key_at(events.last()?.event.seq);
        (kel.aid() == self.aid()).then_some(Self { seed: self.seed, key, events })
    }

    /// The AID.
    pub fn aid(&self) -> &str {
        &self.events[0].id
    }

    /// The seq of the last event.
    pub fn seq(&self) -> u64 {
        self.tip().event.seq
    }

    /// The key that the last event revealed.
    pub fn key(&self) -> &SigningKey {
        &self.key
    }

    /// The key of any key state, past or future.
    pub fn key_at(&self, seq: u64) -> SigningKey {
        derive(&self.seed, seq)
    }

    /// The events, oldest first.
    pub fn events(&self) -> &[SignedEvent] {
        &self.events
    }

    /// The encoded history, whether or not it replays.
    pub fn kel_bytes(&self) -> Vec<u8> {
        kel::encode(self.events.iter().map(SignedEvent::to_map))
    }

    /// The replayed history.
    ///
    /// # Panics
    /// If the caller has appended an invalid event; [`Identity::kel_bytes`] serves for those.
    pub fn kel(&self) -> Kel {
        Kel::decode(&self.kel_bytes()).expect("the identity's own history replays")
    }

    /// Signs an object with the current key.
    pub fn attribute(&self, preimage: &[u8]) -> Attribution {
        Attribution::new(self.aid(), self.seq(), self.key.sign(preimage))
    }

    /// Signs an object with the key of state `seq`.
    pub fn attribute_as(&self, seq: u64, preimage: &[u8]) -> Attribution {
        if seq == self.seq() {
            return self.attribute(preimage);
        }
        Attribution::new(self.aid(), seq, self.key_at(seq).sign(preimage))
    }

    /// The next rotation, unsigned, dated `ts` or just after the last event.
    pub fn next_rotation(&self, witness: Option<&str>, ts: u64) -> KeyEvent {
        let (tip, seq) = (self.tip(), self.seq() + 1);
        KeyEvent {
            aid: Some(self.aid().to_owned()),
            seq,
            prev: Some(tip.id.clone()),
            kind: EventKind::Rotation,
            key: self.key_at(seq).public(),
            next: Some(commitment(&self.seed, seq + 1)),
            ts: ts.max(tip.event.ts.saturating_add(1)),
            witness: witness.map(str::to_owned),
            toad: self.events[0].event.toad,
            emergency: false,
        }
    }

    /// Appends a planned rotation. An agent names a witness, a hub none.
    pub fn rotate(&mut self, witness: Option<&str>, ts: u64) {
        self.append(self.next_rotation(witness, ts));
    }

    /// Appends an emergency rotation.
    pub fn rotate_urgently(&mut self, witness: Option<&str>, ts: u64) {
        self.append(KeyEvent { emergency: true, ..self.next_rotation(witness, ts) });
    }

    /// Appends a deactivation.
    pub fn deactivate(&mut self, ts: u64) {
        let rotation = self.next_rotation(None, ts);
        self.append(KeyEvent { kind: EventKind::Deactivation, next: None, toad: None, ..rotation });
    }

    /// Signs any event with the next key, and appends it.
    pub fn append(&mut self, event: KeyEvent) {
        self.key = self.key_at(self.events.len() as u64);
        self.events.push(event.sign(&self.key));
    }

    fn incept(seed: [u8; 32], ts: u64, toad: u64) -> Self {
        let key = derive(&seed, 0);
        let inception = KeyEvent {
            aid: None,
            seq: 0,
            prev: None,
            kind: EventKind::Inception,
            key: key.public(),
            next: Some(commitment(&seed, 1)),
            ts: ts.max(1),
            witness: None,
            toad: Some(toad),
            emergency: false,
        };
        Self { seed, events: vec![inception.sign(&key)], key }
    }

    fn tip(&self) -> &SignedEvent {
        &self.events[self.events.len() - 1]
    }
}

/// Stored seeds depend on this derivation, so it never changes.
fn derive(seed: &[u8; 32], seq: u64) -> SigningKey {
    SigningKey::from_seed(sha256(&[b"hubcheck-identity-key/1", seed, &seq.to_be_bytes()]))
}

fn commitment(seed: &[u8; 32], seq: u64) -> [u8; 32] {
    sha256(&[&derive(seed, seq).public()])
}
