//! The choices that go into a case.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Makes choices. Every list of options begins with its plainest.
pub(super) struct Chooser(Option<ChaCha8Rng>);

impl Chooser {
    pub fn seeded(seed: u64) -> Self {
        Self(Some(ChaCha8Rng::seed_from_u64(seed)))
    }

    /// Always takes the first option, and so draws the plainest case of a kind.
    pub fn plain() -> Self {
        Self(None)
    }

    /// A number from 0 up to `bound`, which is left out.
    pub fn below(&mut self, bound: usize) -> usize {
        let draw = |rng: &mut ChaCha8Rng| rng.random_range(0..bound.max(1));
        self.0.as_mut().map_or(0, draw)
    }

    /// True once in `times`.
    pub fn once_in(&mut self, times: usize) -> bool {
        self.below(times) == 1
    }

    /// The seed of another chooser, short enough for any JSON reader to keep exact.
    pub fn seed(&mut self) -> u32 {
        self.0.as_mut().map_or(0, RngExt::random)
    }

    pub fn pick<T: Clone, const N: usize>(&mut self, options: [T; N]) -> T {
        options[self.below(N)].clone()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        if let Some(rng) = &mut self.0 {
            rand::seq::SliceRandom::shuffle(items, rng);
        }
    }
}
