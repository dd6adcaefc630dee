//! How narrow a bucket may be, kept up to date as entries come and go (DIR-20).

use std::collections::{BTreeMap, BTreeSet};

/// The fewest entries among which a reader's interest has to hide.
const CROWD: u32 = 32;
/// Enough for 2^21 entries, which is all that the tables hold.
const DEEPEST: usize = 16;

#[derive(Default)]
pub(super) struct Census {
    counted: BTreeSet<[u8; 32]>,
    /// The buckets of 1 bit, then those of 2, and so on.
    levels: [Level; DEEPEST],
}

#[derive(Default)]
struct Level {
    sizes: BTreeMap<u16, u32>,
    crowded_buckets: usize,
}

impl Census {
    pub(super) fn set(&mut self, hash: [u8; 32], is_counted: bool) {
        let changed =
            if is_counted { self.counted.insert(hash) } else { self.counted.remove(&hash) };
        if !changed {
            return;
        }
        let leading = u16::from_be_bytes([hash[0], hash[1]]);
        for (level, bits) in self.levels.iter_mut().zip(1..) {
            let size = level.sizes.entry(leading >> (DEEPEST - bits)).or_default();
            level.crowded_buckets -= usize::from(*size >= CROWD);
            *size = if is_counted { *size + 1 } else { *size - 1 };
            level.crowded_buckets += usize::from(*size >= CROWD);
        }
    }

    pub(super) fn max_bits(&self) -> u64 {
        let levels = self.levels.iter().zip(1..);
        let crowded = levels.take_while(|(level, bits)| level.crowded_buckets == 1 << bits);
        crowded.last().map_or(0, |(_, bits)| bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(quarter: u8, member: u8) -> [u8; 32] {
        let mut hash = [member; 32];
        hash[0] = quarter << 6;
        hash
    }

    #[test]
    fn the_emptiest_bucket_decides() {
        let mut census = Census::default();
        let mut widths = Vec::new();
        for quarter in 0..4 {
            (0..32).for_each(|member| census.set(hash(quarter, member), true));
            widths.push(census.max_bits());
        }
        assert_eq!(widths, [0, 0, 1, 2]);
        census.set(hash(1, 7), true);
        census.set(hash(1, 7), false);
        assert_eq!(census.max_bits(), 1);
        census.set(hash(1, 7), false);
        census.set(hash(1, 7), true);
        assert_eq!(census.max_bits(), 2);
    }
}
