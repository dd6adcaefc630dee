//! The sum of an operation's rounds.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::Round;

const SIGNIFICANT_DIGITS: u8 = 3;

/// What was measured of one operation. Latencies are in microseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    /// How many requests were timed and verified.
    pub requests: u64,
    /// Requests a second.
    pub rate: f64,
    /// The median latency.
    pub p50_us: u64,
    /// The 90th percentile.
    pub p90_us: u64,
    /// The 99th percentile.
    pub p99_us: u64,
    /// The longest latency.
    pub max_us: u64,
    /// The mean size of an answer's body.
    pub answer_bytes: u64,
}

pub(crate) struct Totals {
    latencies: Histogram<u64>,
    elapsed: Duration,
    answer_bytes: u64,
}

impl Totals {
    pub fn new() -> Self {
        let latencies = Histogram::new(SIGNIFICANT_DIGITS).expect("up to five digits are allowed");
        Self { latencies, elapsed: Duration::ZERO, answer_bytes: 0 }
    }

    pub fn add(&mut self, round: &Round) {
        self.elapsed += round.elapsed;
        for (reply, latency) in round.replies.iter().flatten() {
            let micros = u32::try_from(latency.as_micros()).unwrap_or(u32::MAX);
            self.latencies += u64::from(micros);
            self.answer_bytes += reply.body().len() as u64;
        }
    }

    pub fn figures(&self) -> Figures {
        let (requests, at) = (self.latencies.len(), |it| self.latencies.value_at_percentile(it));
        Figures {
            requests,
            rate: requests as f64 / self.elapsed.as_secs_f64(),
            p50_us: at(50.0),
            p90_us: at(90.0),
            p99_us: at(99.0),
            max_us: self.latencies.max(),
            answer_bytes: self.answer_bytes / requests.max(1),
        }
    }
}
