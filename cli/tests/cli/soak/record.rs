//! What the hub accepted, and what it delivered.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hubcheck_client::{Agent, Observer, Reply};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;

use super::plan::MIB;

/// The table entries that one accepted request leaves behind, at most. A registration counts with
/// the size of its record.
const ENTRIES: [(Route, usize); 4] = [
    (Route::Register, 16),
    (Route::RelaySession, 2),
    (Route::RelaySend, 1),
    (Route::X402Settle, 4),
];

#[derive(Default)]
pub struct Record(Mutex<Tallies>);

#[derive(Default)]
struct Tallies {
    /// Each envelope by a hash of its recipient and all its bytes.
    accepted: BTreeSet<[u8; 32]>,
    delivered: BTreeSet<[u8; 32]>,
    accepted_bytes: usize,
    acknowledged_bytes: usize,
    most_waiting_bytes: usize,
    net_income: BTreeMap<String, i64>,
    answers: BTreeMap<(Route, String), usize>,
    events: BTreeMap<&'static str, usize>,
}

impl Record {
    /// `answer` has to say that `envelope` is queued.
    pub fn accept(&self, recipient: &Agent, envelope: &[u8], answer: &Reply) {
        assert_eq!(answer["status"], "queued", "{}", answer.summary());
        let mark = sha256(&[recipient.aid().as_bytes(), envelope]);
        let tallies = &mut *self.0.lock();
        assert!(tallies.accepted.insert(mark));
        tallies.accepted_bytes += envelope.len();
        let waiting = tallies.accepted_bytes.saturating_sub(tallies.acknowledged_bytes);
        tallies.most_waiting_bytes = tallies.most_waiting_bytes.max(waiting);
    }

    /// Call it once the envelope is acknowledged.
    pub fn deliver(&self, recipient: &Agent, envelope: &[u8]) {
        let mark = sha256(&[recipient.aid().as_bytes(), envelope]);
        let tallies = &mut *self.0.lock();
        assert!(tallies.delivered.insert(mark), "an envelope came again after its ack");
        tallies.acknowledged_bytes += envelope.len();
    }

    pub fn pay(&self, payer: &Agent, payee: &Agent, amount: u64) {
        let net_income = &mut self.0.lock().net_income;
        *net_income.entry(payer.aid().into()).or_default() -= amount.cast_signed();
        *net_income.entry(payee.aid().into()).or_default() += amount.cast_signed();
    }

    /// Counts something for the printed figures.
    pub fn note(&self, event: &'static str) {
        *self.0.lock().events.entry(event).or_default() += 1;
    }

    pub fn net_income(&self, agent: &Agent) -> i64 {
        self.0.lock().net_income.get(agent.aid()).copied().unwrap_or_default()
    }

    pub fn most_waiting_bytes(&self) -> usize {
        self.0.lock().most_waiting_bytes
    }

    pub fn table_entries(&self) -> usize {
        ENTRIES.iter().map(|&(route, entries)| entries * self.successes(route)).sum()
    }

    pub fn assert_all_mail_arrived(&self) {
        let Tallies { accepted, delivered, .. } = &*self.0.lock();
        let lost = accepted.difference(delivered).count();
        let never_accepted = delivered.difference(accepted).count();
        assert_eq!((lost, never_accepted), (0, 0));
    }

    /// Every kind of request has to have succeeded, or the load was not the one described.
    fn successes(&self, route: Route) -> usize {
        let count = self.0.lock().answers.get(&(route, "200".into())).copied();
        count.unwrap_or_else(|| panic!("{route} never succeeded"))
    }
}

impl Observer for Record {
    fn observe(&self, reply: &Reply) {
        let kind = (reply.request().route().unwrap(), reply.summary());
        *self.0.lock().answers.entry(kind).or_default() += 1;
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tallies = self.0.lock();
        for ((route, answer), count) in &tallies.answers {
            writeln!(out, "{count:>8}  {route}: {answer}")?;
        }
        for (event, count) in &tallies.events {
            writeln!(out, "{count:>8}  {event}")?;
        }
        write!(
            out,
            "envelopes: {} accepted, {} delivered, {} MiB in all, at most {} MiB waiting",
            tallies.accepted.len(),
            tallies.delivered.len(),
            tallies.accepted_bytes / MIB,
            tallies.most_waiting_bytes / MIB,
        )
    }
}
