//! Tests that span several formats, and what the tests of each format share.

mod check_values;
mod money;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub(crate) const NOW: u64 = 1_760_000_000_000;

/// One change to some bytes, which never leaves them as they were.
#[derive(Clone, Debug)]
pub(crate) enum Damage {
    Flip(Index, u8),
    Insert(Index, u8),
    Remove(Index),
    Truncate(Index),
}

pub(crate) fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

/// The same cases in every run.
pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub(crate) fn damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        5 => (any::<Index>(), 1..=u8::MAX).prop_map(|(at, bits)| Damage::Flip(at, bits)),
        1 => any::<(Index, u8)>().prop_map(|(at, byte)| Damage::Insert(at, byte)),
        1 => any::<Index>().prop_map(Damage::Remove),
        1 => any::<Index>().prop_map(Damage::Truncate),
    ]
}

impl Damage {
    pub(crate) fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut damaged, length) = (bytes.to_vec(), bytes.len());
        match self {
            Self::Flip(at, bits) => *at.get_mut(&mut damaged) ^= bits,
            Self::Insert(at, byte) => damaged.insert(at.index(length + 1), *byte),
            Self::Remove(at) => _ = damaged.remove(at.index(length)),
            Self::Truncate(at) => damaged.truncate(at.index(length)),
        }
        damaged
    }
}
