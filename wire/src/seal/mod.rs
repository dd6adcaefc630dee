//! Sealing and opening messages from end to end (SEAL-01 to SEAL-16). A hub needs none of this.
//!
//! ```
//! use hubcheck_wire::seal::{self, Address, Credentials, Keyring, Message};
//! use hubcheck_wire::{access::Access, dack, hpke::KemKey, identity::Identity, notice::Notice};
//! # use hubcheck_wire::keyset::{EncKey, KeySet, Mailbox};
//! # use rand::SeedableRng;
//! # let (rng, now) = (&mut rand_chacha::ChaCha8Rng::seed_from_u64(1), 1_767_225_600_000);
//! # let (hub, mut alice) = (Identity::hub([1; 32], now), Identity::agent([2; 32], now));
//! # alice.rotate(Some(hub.aid()), now);
//! # let notice = Notice::issue(&hub, &alice.kel(), now);
//! # let key_set = KeySet {
//! #     aid: alice.aid().into(),
//! #     seq: 1,
//! #     keys: vec![EncKey::x25519(KemKey::generate(rng).public(), now, now + 3_600_000)],
//! #     issued_at: now,
//! #     mailbox: Mailbox { epoch: 1, public: alice.key_at(9).public() },
//! # };
//! # let (bob, bobs_key) = (Identity::agent([3; 32], now), KemKey::generate(rng));
//! // Alice seals to a key that Bob has published, and sends the envelope under some credential.
//! let credentials = Credentials::new(&alice, &notice, &key_set);
//! let message = Message::new(&alice, credentials, bob.aid(), b"hello", now, rng);
//! let sealed = seal::seal(&message, alice.key(), &Address::new(bobs_key.public()), rng)?;
//! let body = sealed.envelope.encode(&Access::Session);
//!
//! // Bob opens what he polled, makes sure of its sender, and confirms.
//! let opened = seal::open(&body, &Keyring::new(bob.aid(), &[bobs_key]))?;
//! opened.authenticate(&hub.kel(), now)?;
//! assert_eq!(opened.message.body, b"hello");
//! let (handle, confirmation) = (opened.ack_key.handle(), opened.ack_key.processed(rng));
//!
//! // Alice asks the hub for the same handle, and reads the answer.
//! assert_eq!(sealed.ack_key.handle(), handle);
//! let outcome = dack::verify(&confirmation, &[sealed.ack_key]).map(|it| it.outcome);
//! assert_eq!(outcome, Some(dack::Outcome::Processed));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binding;
mod fault;
mod grant;
mod message;
mod opening;
mod sealing;
#[cfg(test)]
mod tests;
mod wrap;

pub use binding::{Binding, Layer};
pub use fault::{MessageFault, Unopened};
pub use grant::{Grant, GrantFault};
pub use message::{Credentials, Kind, LONGEST_LIFE, Message};
pub use opening::{Interaction, Keyring, Opened, Sender, open};
pub use sealing::{Address, Sealed, Sealer, seal};
pub use wrap::{Wrap, padme};
