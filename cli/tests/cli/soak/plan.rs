//! The two sizes of the load, and the memory that each may take.

use std::time::Duration;
use std::{env, thread};

use hubcheck_wire::registry::Limit;

use super::record::Record;

pub const MIB: usize = 1 << 20;
/// More large envelopes at once than the hub has room for.
pub const PARALLEL_UPLOADS: usize = 8;

const VARIABLE: &str = "HUBCHECK_SOAK";

// The terms of the bound in `docs/reference-hub.md`.
const BASE_BYTES: usize = 32 * MIB;
const CONNECTION_BYTES: usize = 320 << 10;
const ROOM_IN_ENVELOPES: usize = 6;
/// What a worker thread holds while it encodes the answer to a poll.
const WORKING_ENVELOPES: usize = 4;
const ENTRY_BYTES: usize = 1 << 10;

#[derive(Clone, Copy)]
pub struct Plan {
    pub duration: Duration,
    /// Agents that keep a connection each.
    pub members: usize,
    /// Between two turns of a member.
    pub pause: Duration,
    /// There are as many senders that stall.
    pub slow_senders: usize,
    pub envelope_bytes: usize,
    /// From one round of large envelopes, or of oversized ones, to the next.
    pub round: Duration,
}

impl Plan {
    pub fn chosen() -> Self {
        match env::var(VARIABLE).unwrap_or_default().as_str() {
            "" => Self {
                duration: Duration::from_secs(3),
                members: 16,
                pause: Duration::from_millis(100),
                slow_senders: 4,
                envelope_bytes: 2 * MIB,
                round: Duration::from_secs(3),
            },
            "full" => Self {
                duration: Duration::from_secs(600),
                members: 1000,
                pause: Duration::from_secs(2),
                slow_senders: 50,
                envelope_bytes: Limit::EnvelopeBytes.default_value().try_into().unwrap(),
                round: Duration::from_secs(60),
            },
            other => panic!("{VARIABLE} is {other:?}; set it to \"full\" or leave it out"),
        }
    }

    /// The documented bound, for what this run had the hub hold.
    pub fn memory_bound(&self, connections: usize, record: &Record) -> usize {
        let threads = thread::available_parallelism().unwrap().get();
        BASE_BYTES
            + threads.min(PARALLEL_UPLOADS) * WORKING_ENVELOPES * self.envelope_bytes
            + connections * CONNECTION_BYTES
            + 2 * ROOM_IN_ENVELOPES * self.envelope_bytes
            + record.most_waiting_bytes()
            + record.table_entries() * ENTRY_BYTES
    }
}
