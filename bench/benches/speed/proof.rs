//! Solving proofs of work, beside SHA-256's compression function on every core.

use std::hint::black_box;
use std::thread;
use std::time::Instant;

use anyhow::Context;
use hubcheck_client::Challenge;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::{b64, cid};
use sha2::block_api::compress256;

use crate::hub::PASSES;
use crate::row::Quantity::PerSecond;
use crate::row::{Row, median};

const PROOFS_PER_PASS: usize = 8;
const COMPRESSIONS: u32 = 1 << 23;

pub async fn rates() -> anyhow::Result<Vec<Row>> {
    let cores = thread::available_parallelism()?.get();
    let (mut solving, mut compressing) = (Vec::new(), Vec::new());
    for pass in 0..PASSES {
        solving.push(solving_rate(pass).await? / cores as f64);
        let started = Instant::now();
        thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(compress))));
        compressing.push(f64::from(COMPRESSIONS) / started.elapsed().as_secs_f64());
    }
    let row = Row::new("proof of work, for each core", PerSecond(median(solving)));
    Ok(vec![row.beside(PerSecond(median(compressing)), "`compress256`").at_least(0.9)])
}

/// Counts only the tries up to each solution, which its nonce tells.
async fn solving_rate(pass: usize) -> anyhow::Result<f64> {
    let challenge = Challenge { seed: [1; 32], bits: Limit::PowBits.default_value().try_into()? };
    let (started, mut tries) = (Instant::now(), 0);
    for number in 0..PROOFS_PER_PASS {
        let aid = cid::of(format!("{pass} {number}").as_bytes());
        let proof = challenge.solve(&cid::of(b"hub"), &aid).await;
        let nonce = b64::decode(proof["nonce"].as_str().unwrap_or_default())?;
        tries += u64::from_be_bytes(*nonce.last_chunk().context("a nonce has no counter")?);
    }
    Ok(tries as f64 / started.elapsed().as_secs_f64())
}

fn compress() {
    let mut state = [0; 8];
    for _ in 0..COMPRESSIONS {
        compress256(&mut state, black_box(&[[0; 64]]));
    }
    black_box(state);
}
