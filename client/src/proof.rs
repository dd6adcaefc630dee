//! Solving a hub's registration challenge (POW-01).

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use hubcheck_wire::b64;
use hubcheck_wire::pow::Puzzle;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{Error, Reply};

/// Sixteen times the protocol's work; a hub cannot make its client hash for ever.
const MOST_BITS: u32 = 26;
/// Nonces that one thread tries at a go: under a millisecond of work.
const STRIDE: u64 = 1 << 14;

/// The `challenge` of a `pow_required` refusal.
#[derive(Clone, Debug)]
pub struct Challenge {
    /// This hour's seed.
    pub seed: [u8; 32],
    /// Leading zero bits required.
    pub bits: u32,
}

impl Challenge {
    /// Reads the challenge from a refusal.
    pub fn of(reply: &Reply) -> Result<Self, Error> {
        let bits = u32::try_from(reply.uint("/challenge/bits")?).ok();
        let too_hard = || reply.lacks(format!("a challenge of at most {MOST_BITS} bits"));
        let bits = bits.filter(|&bits| bits <= MOST_BITS).ok_or_else(too_hard)?;
        Ok(Self { seed: reply.array("/challenge/seed")?, bits })
    }

    /// The `pow` member for `aid`, found on every core. The nonce does not depend on their number.
    pub async fn solve(&self, hub: &str, aid: &str) -> Value {
        let puzzle = Puzzle::new(hub, aid, &self.seed, self.bits);
        // An easy puzzle is solved on the spot, which keeps a simulation on one thread.
        let nonce = match puzzle.search(0..STRIDE) {
            Some(nonce) => Some(nonce),
            None => search_on_every_core(puzzle).await,
        };
        json!({"seed": b64::encode(self.seed), "nonce": nonce.map(b64::encode)})
    }
}

/// The first solution after the first stride. The threads end when the future is dropped.
async fn search_on_every_core(puzzle: Puzzle) -> Option<Vec<u8>> {
    let (next, (solved, _waiting)) = (Arc::new(AtomicU64::new(STRIDE)), watch::channel(false));
    let search = move || {
        while !solved.is_closed() && !*solved.borrow() {
            let start = next.fetch_add(STRIDE, Ordering::Relaxed);
            if let Some(nonce) = puzzle.search(start..start + STRIDE) {
                solved.send_replace(true);
                return Some((start, nonce));
            }
        }
        None
    };
    let mut threads = JoinSet::new();
    for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
        threads.spawn_blocking(search.clone());
    }
    // Strides are begun in order and always finished, so no earlier solution is passed over.
    threads.join_all().await.into_iter().flatten().min().map(|(_, nonce)| nonce)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn many_threads_find_the_nonce_that_one_would() {
        let challenge = Challenge { seed: [1; 32], bits: 16 };
        for aid in ["a", "b", "c", "d", "e", "f", "g", "h"] {
            let first = Puzzle::new("hub", aid, &challenge.seed, challenge.bits).search(0..1 << 24);
            assert_eq!(challenge.solve("hub", aid).await["nonce"], b64::encode(first.unwrap()));
        }
    }
}
