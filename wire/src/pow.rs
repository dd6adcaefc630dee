//! The proof of work of open registration (POW-01 to POW-03).

use std::ops::{Range, RangeInclusive};

use sha2::block_api::compress256;

use crate::error::{Invalid, ensure, without_nul};
use crate::hash::{hmac_sha256, sha256};
use crate::registry::{bound, label};
use crate::time::HOUR;

/// What the input of the hash starts with.
pub const HASH_LABEL: &str = label::L23;
/// What the input of an hour's seed starts with.
pub const SEED_LABEL: &str = label::L24;
/// The lengths that a nonce may have.
pub const NONCE_BYTES: RangeInclusive<usize> = 1..=bound::REGISTER_POW_NONCE_MAX_SIZE;

const BLOCK: usize = 64;
/// The last offset at which an 8-byte counter, the end mark and the length share one block.
const LAST_COUNTER_OFFSET: usize = BLOCK - 8 - 1 - 8;
/// Counters are written this many tries ahead: reading a block just written stalls the processor.
const BATCH: usize = 64;
const SHA256_START: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// One AID's challenge at one hub.
#[derive(Clone, Debug)]
pub struct Puzzle {
    prefix: Vec<u8>,
    bits: u32,
    /// Whether the two AIDs can be told apart in the prefix.
    unambiguous: Result<(), Invalid>,
}

/// The seed that a hub with the secret `key` hands out during `hour`.
pub fn hourly_seed(key: &[u8], hour: u64) -> [u8; 32] {
    hmac_sha256(key, &[&seed_message(hour)])
}

/// What that seed is the HMAC of.
pub fn seed_message(hour: u64) -> Vec<u8> {
    [SEED_LABEL.as_bytes(), &hour.to_be_bytes()].concat()
}

/// When the seed of `hour` stops being accepted: at the end of the next hour (POW-04).
pub fn not_after(hour: u64) -> u64 {
    hour.saturating_add(2).saturating_mul(HOUR)
}

impl Puzzle {
    /// The puzzle whose hash needs `bits` leading zero bits.
    pub fn new(hub: &str, aid: &str, seed: &[u8; 32], bits: u32) -> Self {
        let parts: [&[u8]; 4] = [HASH_LABEL.as_bytes(), hub.as_bytes(), aid.as_bytes(), seed];
        Self { prefix: parts.join(&0), bits, unambiguous: without_nul(&[hub, aid]) }
    }

    /// What is hashed in front of a nonce.
    pub fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    /// The hash of a nonce.
    pub fn hash(&self, nonce: &[u8]) -> [u8; 32] {
        sha256(&[&self.prefix, nonce])
    }

    /// The leading zero bits of a nonce's hash.
    pub fn zero_bits(&self, nonce: &[u8]) -> u32 {
        let hash = self.hash(nonce);
        let zero_bytes = hash.iter().take_while(|&&byte| byte == 0).count();
        8 * zero_bytes as u32 + hash.get(zero_bytes).map_or(0, |byte| byte.leading_zeros())
    }

    /// Whether a nonce solves the puzzle.
    pub fn accepts(&self, nonce: &[u8]) -> bool {
        self.check(nonce) == Ok(true)
    }

    /// Like [`Puzzle::accepts`], but tells a malformed input from too little work.
    pub fn check(&self, nonce: &[u8]) -> Result<bool, Invalid> {
        self.unambiguous.clone()?;
        ensure(NONCE_BYTES.contains(&nonce.len()), "a nonce has 1 to 32 bytes")?;
        Ok(self.zero_bits(nonce) >= self.bits)
    }

    /// The first solution among these counters, at one compression a try.
    pub fn search(&self, counters: Range<u64>) -> Option<Vec<u8>> {
        // Zeros in front of the counter move it into a block with room for SHA-256's padding.
        let offset = self.prefix.len() % BLOCK;
        let filler = vec![0; if offset > LAST_COUNTER_OFFSET { BLOCK - offset } else { 0 }];
        let fixed = [&self.prefix[..], &filler].concat();
        let (whole_blocks, rest) = fixed.as_chunks::<BLOCK>();
        let mut midstate = SHA256_START;
        compress256(&mut midstate, whole_blocks);

        let (mut last, at) = ([0; BLOCK], rest.len());
        last[..at].copy_from_slice(rest);
        last[at + 8] = 0x80;
        last[BLOCK - 8..].copy_from_slice(&((fixed.len() as u64 + 8) * 8).to_be_bytes());
        let (mut batch, end) = ([last; BATCH], counters.end);
        counters.step_by(BATCH).find_map(|first| {
            for (block, counter) in batch.iter_mut().zip(first..end) {
                block[at..at + 8].copy_from_slice(&counter.to_be_bytes());
            }
            let promising = batch.iter().zip(first..end).filter(|(block, _)| {
                let mut state = midstate;
                compress256(&mut state, std::slice::from_ref(block));
                state[0].leading_zeros() >= self.bits.min(u32::BITS)
            });
            let nonce = |(_, counter): (_, u64)| [&filler[..], &counter.to_be_bytes()].concat();
            promising.map(nonce).find(|nonce| self.accepts(nonce))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected value comes from Python's `hmac` module.
    #[test]
    fn the_seed_is_an_hmac_of_the_hour() {
        let expected = "9154cde895982d7203e18e2a6b0fac1da11964854f2e3a8cf27ea7cb0b49ef2e";
        assert_eq!(crate::hex::encode(hourly_seed(b"key", 488_888)), expected);
    }

    #[test]
    fn the_search_agrees_with_the_plain_hash_for_every_length_of_prefix() {
        for length in 0..BLOCK {
            let puzzle = Puzzle::new("hub", &"a".repeat(length), &[1; 32], 6);
            let nonce = puzzle.search(0..10_000).unwrap();
            let (filler, counter) = nonce.split_last_chunk().unwrap();
            let solves = |counter: &u64| puzzle.accepts(&[filler, &counter.to_be_bytes()].concat());
            assert_eq!((0..10_000).find(solves), Some(u64::from_be_bytes(*counter)));
        }
    }

    #[test]
    fn malformed_inputs_solve_nothing() {
        let accepts = |aid, bytes| Puzzle::new("hub", aid, &[1; 32], 0).accepts(&vec![0; bytes]);
        assert_eq!([0, 1, 32, 33].map(|it| accepts("a", it)), [false, true, true, false]);
        assert!(!accepts("a\0", 1));
    }
}
