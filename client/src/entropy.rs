//! Seeded randomness that actors share.

use std::sync::Arc;

use hubcheck_wire::hash::sha256;
use parking_lot::Mutex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;

/// A repeatable stream of random bytes. Clones draw from one stream.
#[derive(Clone)]
pub struct Entropy(Arc<Mutex<ChaCha20Rng>>);

impl Entropy {
    /// The stream that `parts`, joined, stand for.
    pub fn derived_from(parts: &[&[u8]]) -> Self {
        Self(Arc::new(Mutex::new(ChaCha20Rng::from_seed(sha256(parts)))))
    }

    /// A stream of its own, so that draws from it do not depend on draws from this one.
    pub fn fork(&self) -> Self {
        Self::derived_from(&[&self.array::<32>()])
    }

    /// `N` random bytes.
    pub fn array<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.0.lock().fill_bytes(&mut bytes);
        bytes
    }

    /// `len` random bytes.
    pub fn bytes(&self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.lock().fill_bytes(&mut bytes);
        bytes
    }

    /// Lends the generator to code that takes one.
    pub fn with<T>(&self, draw: impl FnOnce(&mut ChaCha20Rng) -> T) -> T {
        draw(&mut self.0.lock())
    }
}
