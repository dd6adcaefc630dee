//! The Merkle sum tree that proves each balance to be part of a hub's total (LIAB-01 to LIAB-06).

use std::ops::RangeInclusive;

use rand::CryptoRng;

use crate::cbor::Map;
use crate::error::{Invalid, ensure};
use crate::hash::sha256;
use crate::payment::MOST_CREDITS;
use crate::registry::{constant, label};

/// The depths that a tree may have.
pub const DEPTHS: RangeInclusive<u64> = constant::LEAST_LIABILITY_DEPTH..=32;

/// One account, or padding with an empty AID.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The account.
    pub aid: String,
    /// The last day of the epoch.
    pub to_day: u64,
    /// Its credits.
    pub balance: u64,
    /// Hides the leaf from holders of other proofs.
    pub salt: [u8; 32],
}

/// A node of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtotal {
    /// Its hash.
    pub hash: [u8; 32],
    /// The credits below it.
    pub sum: u64,
}

/// One step of a path from a leaf to the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sibling {
    /// The other child of the next node.
    pub node: Subtotal,
    /// Whether that child is the left one: side `L`.
    pub on_left: bool,
}

/// Why a proof does not hold (LIAB-06).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofFault {
    /// The leaf is padding, or the path has the wrong length.
    #[error("it names no account, or its path is not as long as the tree is deep")]
    Malformed,
    /// LIAB-02.
    #[error("a sum on its path is above 2^63 - 1")]
    Overflow,
    /// The hashes do not match.
    #[error("it leads to another root")]
    OtherRoot,
    /// The hashes match, but the total does not.
    #[error("it adds up to another total")]
    OtherTotal,
}

/// A whole tree.
#[derive(Clone, Debug)]
pub struct Tree {
    leaves: Vec<Leaf>,
    /// From the leaves up, without the root.
    levels: Vec<Vec<Subtotal>>,
    root: Subtotal,
}

impl Leaf {
    /// The CBOR content that is hashed.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, &self.aid).with(2, self.to_day).with(3, self.balance)
    }

    /// The leaf as a node.
    pub fn subtotal(&self) -> Subtotal {
        let hash = sha256(&[label::L25.as_bytes(), &[0], &self.salt, &self.to_map().encode()]);
        Subtotal { hash, sum: self.balance }
    }

    /// Holds a proof against a published root. The caller checks `aid` and `to_day`.
    pub fn verify(&self, path: &[Sibling], root: Subtotal, depth: u64) -> Result<(), ProofFault> {
        if self.aid.is_empty() || path.len() as u64 != depth {
            return Err(ProofFault::Malformed);
        }
        match self.fold(path).map_err(|_| ProofFault::Overflow)? {
            reached if reached.hash != root.hash => Err(ProofFault::OtherRoot),
            reached if reached.sum != root.sum => Err(ProofFault::OtherTotal),
            _ => Ok(()),
        }
    }

    /// The root that a path leads to. The caller compares it, and the path's length, with a record.
    pub fn fold(&self, path: &[Sibling]) -> Result<Subtotal, Invalid> {
        path.iter().try_fold(self.subtotal(), |current, sibling| {
            if sibling.on_left { sibling.node.join(current) } else { current.join(sibling.node) }
        })
    }
}

impl Subtotal {
    /// The parent of this node and its right sibling.
    pub fn join(self, right: Self) -> Result<Self, Invalid> {
        let sum = self.sum.saturating_add(right.sum);
        ensure(sum <= MOST_CREDITS, "a sum is above 2^63 - 1")?;
        let (left_sum, right_sum) = (self.sum.to_be_bytes(), right.sum.to_be_bytes());
        let hash =
            sha256(&[label::L26.as_bytes(), &[0], &self.hash, &left_sum, &right.hash, &right_sum]);
        Ok(Self { hash, sum })
    }
}

impl Tree {
    /// Pads, shuffles and salts the accounts, drawing from `rng` in the order of LIAB-04.
    pub fn build(
        mut accounts: Vec<(String, u64)>,
        to_day: u64,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, Invalid> {
        let width = accounts.len().next_power_of_two().max(1 << DEPTHS.start());
        accounts.resize(width, Default::default());
        for last in (1..width).rev() {
            accounts.swap(last, uniform_below(last as u64 + 1, rng) as usize);
        }
        let salted = |(aid, balance)| Leaf { aid, to_day, balance, salt: random_bytes(rng) };
        let leaves: Vec<_> = accounts.into_iter().map(salted).collect();
        let (mut levels, mut level) =
            (Vec::new(), leaves.iter().map(Leaf::subtotal).collect::<Vec<_>>());
        while level.len() > 1 {
            let pairs = level.as_chunks().0.iter();
            let parents = pairs.map(|&[left, right]| left.join(right)).collect::<Result<_, _>>()?;
            levels.push(std::mem::replace(&mut level, parents));
        }
        Ok(Self { leaves, levels, root: level[0] })
    }

    /// The root, whose sum is the total.
    pub fn root(&self) -> Subtotal {
        self.root
    }

    /// The length of every path.
    pub fn depth(&self) -> u64 {
        self.levels.len() as u64
    }

    /// The leaves in their shuffled order.
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// The path from the leaf at `position`; empty if there is none.
    pub fn path(&self, position: usize) -> Vec<Sibling> {
        let step = |(height, level): (usize, &Vec<Subtotal>)| {
            let index = position >> height;
            Some(Sibling { node: *level.get(index ^ 1)?, on_left: index % 2 == 1 })
        };
        self.levels.iter().enumerate().map_while(step).collect()
    }
}

fn random_bytes<const N: usize>(rng: &mut impl CryptoRng) -> [u8; N] {
    let mut bytes = [0; N];
    rng.fill_bytes(&mut bytes);
    bytes
}

/// Redraws the top values that would make some results likelier.
fn uniform_below(bound: u64, rng: &mut impl CryptoRng) -> u64 {
    let surplus = bound.wrapping_neg() % bound;
    loop {
        let drawn = u64::from_be_bytes(random_bytes(rng));
        if drawn <= u64::MAX - surplus {
            return drawn % bound;
        }
    }
}
