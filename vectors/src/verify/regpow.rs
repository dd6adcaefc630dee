//! REGPOW-1: an hour's seed, the first solutions of one puzzle, and inputs that are refused.

use hubcheck_wire::Invalid;
use hubcheck_wire::pow::{self, Puzzle};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::HOUR;

use super::object::{Checked, Object};

/// Bounds the search, whatever a file claims. The published counters are below 2^23.
const LAST_COUNTER: u64 = 1 << 24;
/// The difficulties at which the file judges each solution.
const DIFFICULTIES: [u32; 4] = [8, 21, 22, 23];

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", "REGPOW-1");
    let labels = file.at("labels")?;
    labels.is("hash", pow::HASH_LABEL);
    labels.is("seed", pow::SEED_LABEL);
    file.is("bits", Limit::PowBits.default_value());
    let (seed, bits) = (hourly_seed(&file.at("seed")?)?, file.get("bits")?);
    let (hub, aid) = (file.get("hub_aid")?, file.get("aid")?);
    let puzzle = |bits| Puzzle::new(hub, aid, &seed, bits);
    file.is_bytes("prefix", puzzle(bits).prefix());
    file.each("solutions", |solution| solve(solution, puzzle))?;
    file.each("negatives", |case| refuse(case, bits))
}

fn hourly_seed(entry: &Object) -> Checked<[u8; 32]> {
    let hour = entry.get::<u64>("ms")? / HOUR;
    let seed = pow::hourly_seed(&entry.bytes("pow_key")?, hour);
    entry.is("hour", hour);
    entry.is_bytes("message", pow::seed_message(hour));
    entry.is_bytes("seed", seed);
    entry.is("not_after", pow::not_after(hour));
    Ok(seed)
}

/// Each solution is the first with its number of zero bits, so our solver has to find it too.
fn solve(solution: &Object, puzzle_of: impl Fn(u32) -> Puzzle) -> Checked {
    let counter: u64 = solution.get("counter")?;
    let nonce = counter.to_be_bytes();
    let zero_bits = puzzle_of(0).zero_bits(&nonce);
    let puzzle = puzzle_of(zero_bits);
    solution.is_bytes("nonce", nonce);
    solution.is_bytes("preimage", [puzzle.prefix(), &nonce].concat());
    solution.is_bytes("hash", puzzle.hash(&nonce));
    solution.is("zero_bits", zero_bits);
    solution.is("counter", first_with_exactly(zero_bits, &puzzle));
    let verdicts = solution.at("check")?;
    for bits in DIFFICULTIES {
        verdicts.is_verdict(&bits.to_string(), puzzle_of(bits).accepts(&nonce), true);
    }
    Ok(())
}

fn first_with_exactly(zero_bits: u32, puzzle: &Puzzle) -> Option<u64> {
    let mut start = 0;
    loop {
        let nonce = puzzle.search(start..LAST_COUNTER)?;
        let counter = u64::from_be_bytes(*nonce.last_chunk()?);
        if puzzle.zero_bits(&nonce) == zero_bits {
            return Some(counter);
        }
        start = counter + 1;
    }
}

fn refuse(case: &Object, bits: u32) -> Checked {
    let puzzle = Puzzle::new(case.get("hub_aid")?, case.get("aid")?, &case.array("seed")?, bits);
    let nonce = case.bytes("nonce")?;
    let error = match puzzle.check(&nonce) {
        Ok(true) => "accepted",
        Ok(false) => {
            case.is_bytes("hash", puzzle.hash(&nonce));
            ""
        }
        Err(cause) if cause == Invalid::NUL => "nul",
        Err(_) => "nonce",
    };
    // The file's word for too little work is the empty one, so acceptance is checked apart.
    case.is("error", error);
    case.is_refused(!puzzle.accepts(&nonce));
    Ok(())
}
