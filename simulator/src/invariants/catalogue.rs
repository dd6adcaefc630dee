//! The invariants, each with its rules and its promise.

use hubcheck_reports::Promise::{
    Credentials, Credit, Durability, History, Limits, Mail, Stability,
};
use hubcheck_reports::{Level, Promise};

use self::Subject::{Answers, Directory, Mailboxes, Money, Signatures};
use super::{
    Docket, Facts, convergence, cursors, keeps_its_aid, keys, mail, money, never_fails, supply,
};

/// The place of the invariant under which a failure is filed if it needs a restart.
pub(crate) const DURABILITY: usize = 0;

/// One statement, and the function that holds a history to it.
pub(crate) struct Invariant {
    pub name: &'static str,
    pub rules: &'static [&'static str],
    pub level: Level,
    /// The promise that a violation breaks.
    pub promise: Option<Promise>,
    pub statement: &'static str,
    /// The rule that is broken instead if the violation needs a restart.
    pub restart_rule: &'static str,
    pub(super) subject: Subject,
    pub(super) judge: fn(&Facts, &mut Docket),
}

/// What an invariant is about. One fault may break all invariants of a subject, so within a step
/// the one that is listed first counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Mailboxes,
    Money,
    Directory,
    Signatures,
    Answers,
}

const fn must(
    name: &'static str,
    rules: &'static [&'static str],
    statement: &'static str,
    (subject, judge): (Subject, fn(&Facts, &mut Docket)),
) -> Invariant {
    let (level, restart_rule) = (Level::Must, "LIFE-01");
    Invariant { name, rules, level, promise: None, statement, restart_rule, subject, judge }
}

const fn should(invariant: Invariant) -> Invariant {
    Invariant { level: Level::Should, ..invariant }
}

impl Invariant {
    const fn keeps(self, promise: Promise) -> Self {
        Self { promise: Some(promise), ..self }
    }

    const fn across_restarts(self, restart_rule: &'static str) -> Self {
        Self { restart_rule, ..self }
    }
}

pub(crate) const INVARIANTS: &[Invariant] = &[
    must(
        "restart-loses-nothing",
        &["LIFE-01", "LIFE-02", "LIFE-03", "LIFE-04"],
        "The hub's AID and every other invariant survive a stop or a crash.",
        (Directory, keeps_its_aid),
    )
    .keeps(Durability),
    must(
        "mail-reaches-its-recipient-alone",
        &["ENV-17", "POLL-03"],
        "A mailbox holds only what was sent to it, byte for byte.",
        (Mailboxes, mail::is_intact),
    )
    .keeps(Mail),
    must(
        "revoked-capability-admits-nothing",
        &["REVK-06", "FWD-03"],
        "Nothing is accepted under a revoked capability, from any hub.",
        (Mailboxes, mail::honours_revocation),
    )
    .keeps(Credentials),
    must(
        "accepted-mail-waits",
        &["POLL-09", "BOX-07", "FWD-10"],
        "Accepted mail waits until it is acknowledged or expires.",
        (Mailboxes, mail::waits),
    )
    .keeps(Mail),
    must(
        "finished-mail-leaves",
        &["ACK-05", "BOX-14"],
        "Acknowledged or expired mail is gone.",
        (Mailboxes, mail::leaves),
    )
    .keeps(Mail),
    must(
        "no-second-copy-waits",
        &["SEND-24", "FWD-07"],
        "One envelope never waits twice.",
        (Mailboxes, mail::is_single),
    )
    .keeps(Mail)
    .across_restarts("LIFE-04"),
    must(
        "mailbox-ids-only-grow",
        &["POLL-07"],
        "A new letter's id is above every earlier one of its mailbox.",
        (Mailboxes, cursors::ids_grow),
    )
    .keeps(Mail)
    .across_restarts("LIFE-03"),
    must(
        "reader-misses-nothing",
        &["POLL-03", "POLL-06"],
        "A reader who follows `after_id` and `more` gets each waiting letter once.",
        (Mailboxes, cursors::pages_are_whole),
    )
    .keeps(Mail),
    must(
        "no-limit-is-exceeded",
        &["BOX-01", "BOX-15"],
        "No mailbox or stranger lane holds more than its limits.",
        (Mailboxes, mail::keeps_limits),
    )
    .keeps(Limits),
    must(
        "no-refusal-below-a-limit",
        &["BOX-06", "BOX-14", "BOX-15"],
        "Mail is refused for lack of room only when there is none.",
        (Mailboxes, mail::uses_room),
    )
    .keeps(Limits),
    must(
        "confirmation-is-the-recipients",
        &["DACK-11", "STAT-08"],
        "`done` carries the confirmation that the recipient made.",
        (Mailboxes, mail::confirms_truly),
    ),
    must(
        "status-is-never-falsely-unknown",
        &["STAT-07", "STAT-13", "FSTAT-06"],
        "Waiting or confirmed mail is never `unknown`, even if its hub is out of reach.",
        (Mailboxes, mail::is_known),
    ),
    must(
        "no-balance-is-negative",
        &["SUP-16", "PAY-34"],
        "No balance is ever negative.",
        (Money, money::is_never_negative),
    )
    .keeps(Credit),
    must(
        "authorization-moves-credit-at-most-once",
        &["PAY-35", "PAY-36", "FSET-20"],
        "Each balance is its grants and its settled payments, each counted once.",
        (Money, money::moves_once),
    )
    .keeps(Credit)
    .across_restarts("LIFE-04"),
    must(
        "credit-is-conserved",
        &["FSET-25"],
        "Over all hubs, balances add up to grants less redemptions and stranded payments.",
        (Money, money::is_conserved),
    )
    .keeps(Credit)
    .across_restarts("LIFE-04"),
    must(
        "books-balance",
        &["FSET-23", "FSET-24"],
        "Each hub's totals match its balances, and both sides agree on each debt.",
        (Money, money::books_balance),
    )
    .keeps(Credit),
    must(
        "pending-settlements-complete",
        &["FSET-20", "PAY-39"],
        "Once the network has healed, a retry settles or declines each pending payment.",
        (Money, money::completes),
    ),
    must(
        "epochs-and-proofs-add-up",
        &["SUP-13", "SUP-14", "LIAB-06"],
        "The supply chain links, and each balance is proved to be in its total.",
        (Money, supply::adds_up),
    ),
    must(
        "exactly-one-rival-wins",
        &["KEL-21", "KEYS-10", "KEYS-12"],
        "Of rival rotations or key sets exactly one is accepted, and that one is served.",
        (Directory, keys::one_rival_wins),
    )
    .keeps(History),
    must(
        "keys-never-go-back",
        &["KEL-22", "KEYS-11", "REG-13"],
        "A key history or key set stays until a later one comes, and no outdated one is taken.",
        (Directory, keys::never_go_back),
    )
    .keeps(History),
    must(
        "signed-request-passes-once",
        &["AUTH-19"],
        "A signed request that was accepted is refused when it comes again.",
        (Signatures, keys::sign_once),
    )
    .keeps(Credentials)
    .across_restarts("LIFE-02"),
    must(
        "incomplete-bucket-says-partial",
        &["DIR-23", "FDIR-08"],
        "A bucket that lacks a reachable agent says `partial`.",
        (Directory, convergence::buckets_are_honest),
    ),
    must(
        "mail-flows-once-healed",
        &["FWD-21", "SEND-33"],
        "Once the network has healed, a first contact gets through.",
        (Directory, convergence::mail_flows),
    ),
    should(must(
        "cards-converge",
        &["FSYNC-08", "FSYNC-12"],
        "Every peer ends up serving each agent's latest card.",
        (Directory, convergence::cards_converge),
    )),
    should(must(
        "reviews-converge",
        &["FSYNC-14", "FSYNC-15"],
        "Every peer ends up counting each review of a federated agent once.",
        (Directory, convergence::reviews_converge),
    )),
    must(
        "no-request-crashes-a-hub",
        &["ERR-01", "STAB-01"],
        "No valid request draws a 5xx other than `home_unreachable` or `mailbox_full`.",
        (Answers, never_fails),
    )
    .keeps(Stability),
];
