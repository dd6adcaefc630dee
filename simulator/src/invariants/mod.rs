//! Named statements about a whole history.

mod convergence;
mod mail;
mod money;
mod supply;
mod transitions;

use hubcheck_reports::Promise::{Credentials, Credit, Limits, Mail, Stability};
use hubcheck_reports::{Level, Promise};

use self::money::Movements;
pub(crate) use self::money::SETTLEMENT_MEMORY;
use self::transitions::Transition;
use crate::history::{Event, History};

/// One statement, and the function that holds a history to it.
pub(crate) struct Invariant {
    pub name: &'static str,
    pub rules: &'static [&'static str],
    pub level: Level,
    /// The promise that a violation breaks.
    pub promise: Option<Promise>,
    pub statement: &'static str,
    judge: fn(&Facts, &mut Ruling),
}

/// What one invariant made of one history.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ruling {
    pub judgments: u64,
    /// The first thing that broke it.
    pub violation: Option<String>,
}

/// A history, with what several invariants derive from it.
struct Facts<'h> {
    history: &'h History,
    transitions: Vec<Transition<'h>>,
    movements: Movements,
}

const fn must(
    name: &'static str,
    rules: &'static [&'static str],
    statement: &'static str,
    judge: fn(&Facts, &mut Ruling),
) -> Invariant {
    Invariant { name, rules, level: Level::Must, promise: None, statement, judge }
}

const fn should(invariant: Invariant) -> Invariant {
    Invariant { level: Level::Should, ..invariant }
}

impl Invariant {
    const fn keeps(self, promise: Promise) -> Self {
        Self { promise: Some(promise), ..self }
    }
}

pub(crate) const INVARIANTS: &[Invariant] = &[
    must(
        "mail-reaches-its-recipient-alone",
        &["ENV-17", "POLL-03"],
        "A mailbox holds only what was sent to it, byte for byte.",
        mail::is_intact,
    )
    .keeps(Mail),
    must(
        "accepted-mail-waits",
        &["POLL-09", "BOX-07", "FWD-10"],
        "Accepted mail waits until it is acknowledged or expires.",
        mail::waits,
    )
    .keeps(Mail),
    must(
        "finished-mail-leaves",
        &["ACK-05", "BOX-14"],
        "Acknowledged or expired mail is gone.",
        mail::leaves,
    )
    .keeps(Mail),
    must(
        "no-second-copy-waits",
        &["SEND-24", "FWD-07"],
        "One envelope never waits twice.",
        mail::is_single,
    )
    .keeps(Mail),
    must(
        "no-limit-is-exceeded",
        &["BOX-01", "BOX-15"],
        "No mailbox or stranger lane holds more than its limits.",
        mail::keeps_limits,
    )
    .keeps(Limits),
    must(
        "no-refusal-below-a-limit",
        &["BOX-06", "BOX-14", "BOX-15"],
        "Mail is refused for lack of room only when there is none.",
        mail::uses_room,
    )
    .keeps(Limits),
    must(
        "revoked-capability-admits-nothing",
        &["REVK-06", "FWD-03"],
        "Nothing is accepted under a revoked capability, from any hub.",
        mail::honours_revocation,
    )
    .keeps(Credentials),
    must(
        "confirmation-is-the-recipients",
        &["DACK-11", "STAT-08"],
        "`done` carries the confirmation that the recipient made.",
        mail::confirms_truly,
    ),
    must(
        "status-is-never-falsely-unknown",
        &["STAT-07", "STAT-13", "FSTAT-06"],
        "Waiting or confirmed mail is never `unknown`, even if its hub is out of reach.",
        mail::is_known,
    ),
    must(
        "no-balance-is-negative",
        &["SUP-16", "PAY-34"],
        "No balance is ever negative.",
        money::is_never_negative,
    )
    .keeps(Credit),
    must(
        "authorization-moves-credit-at-most-once",
        &["PAY-35", "PAY-36", "FSET-20"],
        "Each balance is its grants and its settled payments, each counted once.",
        money::moves_once,
    )
    .keeps(Credit),
    must(
        "credit-is-conserved",
        &["FSET-25"],
        "Over all hubs, balances add up to grants less redemptions and stranded payments.",
        money::is_conserved,
    )
    .keeps(Credit),
    must(
        "books-balance",
        &["FSET-23", "FSET-24"],
        "Each hub's totals match its balances, and both sides agree on each debt.",
        money::books_balance,
    )
    .keeps(Credit),
    must(
        "pending-settlements-complete",
        &["FSET-20", "PAY-39"],
        "Once the network has healed, a retry settles or declines each pending payment.",
        money::completes,
    ),
    must(
        "epochs-and-proofs-add-up",
        &["SUP-13", "SUP-14", "LIAB-06"],
        "The supply chain links, and each balance is proved to be in its total.",
        supply::adds_up,
    ),
    must(
        "incomplete-bucket-says-partial",
        &["DIR-23", "FDIR-08"],
        "A bucket that lacks a reachable agent says `partial`.",
        convergence::buckets_are_honest,
    ),
    must(
        "mail-flows-once-healed",
        &["FWD-21", "SEND-33"],
        "Once the network has healed, a first contact gets through.",
        convergence::mail_flows,
    ),
    should(must(
        "cards-converge",
        &["FSYNC-08", "FSYNC-12"],
        "Every peer ends up serving each agent's latest card.",
        convergence::cards_converge,
    )),
    should(must(
        "reviews-converge",
        &["FSYNC-14", "FSYNC-15"],
        "Every peer ends up counting each review of a federated agent once.",
        convergence::reviews_converge,
    )),
    must(
        "no-request-crashes-a-hub",
        &["ERR-01", "STAB-01"],
        "No valid request draws a 5xx other than `home_unreachable` or `mailbox_full`.",
        never_crashes,
    )
    .keeps(Stability),
];

/// One ruling for each of [`INVARIANTS`].
pub(crate) fn judge(history: &History) -> Vec<Ruling> {
    let facts =
        Facts { history, transitions: transitions::of(history), movements: Movements::of(history) };
    let rule = |invariant: &Invariant| {
        let mut ruling = Ruling::default();
        (invariant.judge)(&facts, &mut ruling);
        ruling
    };
    INVARIANTS.iter().map(rule).collect()
}

impl Ruling {
    fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        self.judgments += 1;
        if !holds && self.violation.is_none() {
            self.violation = Some(otherwise());
        }
    }
}

fn never_crashes(facts: &Facts, ruling: &mut Ruling) {
    for (_, event) in facts.history.events() {
        match event {
            Event::Crashed { exchange } => ruling.require(false, || exchange.clone()),
            Event::Sent { .. } | Event::Presented { .. } => ruling.judgments += 1,
            _ => {}
        }
    }
}
