//! The simulator and the default run, as whole commands.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hubcheck_reports::Report;

use crate::process::{hubcheck, peak_bytes, timed};
use crate::row::Quantity::{Bytes, PerSecond, Seconds};
use crate::row::{Row, median};

const RUNS: u32 = 5;
const MEMORY_WATCH: Duration = Duration::from_millis(10);

pub fn sim() -> anyhow::Result<Vec<Row>> {
    let cores = thread::available_parallelism()?.get();
    let alone = PerSecond(sim_rate(&["--seeds=40", "--jobs=1"])?);
    let together = sim_rate(&[&format!("--seeds={}", 40 * cores)])? / cores as f64;
    let large = sim_rate(&["--seeds=1", "--hubs=100", "--agents=10000", "--steps=2000"])?;
    Ok(vec![
        Row::new("simulator, one core", alone).at_least(5_000.0),
        Row::new("simulator, for each of all cores", PerSecond(together)).beside(alone, "one core"),
        Row::new("simulator, 100 hubs and 10,000 agents", PerSecond(large)).at_least(5_000.0),
    ])
}

pub fn run() -> anyhow::Result<Vec<Row>> {
    let (mut times, mut peak) = (Vec::new(), 0f64);
    for seed in 0..RUNS {
        let started = Instant::now();
        let mut run =
            hubcheck(&["run", &format!("--seed={seed}")])?.stdout(Stdio::null()).spawn()?;
        while run.try_wait()?.is_none() {
            peak = peak.max(peak_bytes(&run).unwrap_or_default());
            thread::sleep(MEMORY_WATCH);
        }
        ensure!(run.wait()?.success(), "`hubcheck run --seed {seed}` failed");
        times.push(started.elapsed().as_secs_f64());
    }
    Ok(vec![
        Row::new("embedded `run`, time", Seconds(median(times))).at_most(10.0),
        Row::new("embedded `run`, memory", Bytes(peak)).at_most(f64::from(300 << 20)),
    ])
}

fn sim_rate(arguments: &[&str]) -> anyhow::Result<f64> {
    let saved = tempfile::NamedTempFile::new()?.into_temp_path();
    let (seconds, _) =
        timed(hubcheck(&["sim", "--seed=0", "--json"])?.arg(&saved).args(arguments))?;
    let simulation = Report::read(&saved)?.simulation.context("the report is no simulation's")?;
    Ok(simulation.operations as f64 / seconds)
}
