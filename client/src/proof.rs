//! Solving a hub's registration challenge (POW-01).

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use hubcheck_wire::b64;
use hubcheck_wire::pow::Puzzle;
use serde_json::{Value, json};

use crate::{Error, Reply};

/// Sixteen times the protocol's work; a hub cannot make its client hash for ever.
const MOST_BITS: u32 = 26;
/// Nonces that one thread tries at a go: a few milliseconds of work.
const STRIDE: u64 = 1 << 17;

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
        let puzzle = Arc::new(Puzzle::new(hub, aid, &self.seed, self.bits));
        // An easy puzzle is solved on the spot, which keeps a simulation on one thread.
        let mut nonce = puzzle.search(0..STRIDE);
        let mut start = STRIDE;
        while nonce.is_none() {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            let mut searches = Vec::new();
            for _ in 0..cores {
                let (puzzle, range) = (puzzle.clone(), start..start + STRIDE);
                start = range.end;
                searches.push(tokio::task::spawn_blocking(move || puzzle.search(range)));
            }
            for search in searches {
                nonce = nonce.or(search.await.ok().flatten());
            }
        }
        json!({"seed": b64::encode(self.seed), "nonce": nonce.map(b64::encode)})
    }
}
