//! The columns of the table: what real clients, networks, neighbours and crashes do to an operation.

mod edges;
mod races;
mod repeats;
mod restarts;

use hubcheck_client::operator::ActionKind;

use self::Disturbance::*;
pub(super) use self::races::{RACERS, other_changes};
use super::operations::{Author, Fate, Operation};
use super::record::has_scarce_tokens;
use super::{Cell, HISTORY, LIMITS, OWNERSHIP, STAYS_DEPARTED};
use crate::checks::prelude::*;

/// The changes of a race against something else.
const FEW: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disturbance {
    /// In the same bytes, in other spellings, on other terms and by other routes.
    SentAgain,
    /// After the next change of its kind, and after what its owner may go through.
    SentAgainAfterOthers,
    SentAgainLater,
    /// Signed by another agent or peer, before and after its author sends it.
    SentByAnother,
    RacesItsCopies,
    RacesItsRivals,
    /// Against other requests that touch the same agent.
    RacesOtherChanges,
    RacesARotation,
    RacesADeparture,
    RacesAReader,
    /// One more of it than a page holds by default.
    PastAPage,
    PastTheLargestPage,
    WithLargeNumbers,
    /// The hub is killed as soon as it has answered.
    Restart,
    CrashInFlight,
}

impl Disturbance {
    pub const ALL: [Self; 15] = [
        SentAgain,
        SentAgainAfterOthers,
        SentAgainLater,
        SentByAnother,
        RacesItsCopies,
        RacesItsRivals,
        RacesOtherChanges,
        RacesARotation,
        RacesADeparture,
        RacesAReader,
        PastAPage,
        PastTheLargestPage,
        WithLargeNumbers,
        Restart,
        CrashInFlight,
    ];

    pub fn name(self) -> &'static str {
        match self {
            SentAgain => "sent-again",
            SentAgainAfterOthers => "sent-again-after-others",
            SentAgainLater => "sent-again-later",
            SentByAnother => "sent-by-another",
            RacesItsCopies => "races-its-copies",
            RacesItsRivals => "races-its-rivals",
            RacesOtherChanges => "races-other-changes",
            RacesARotation => "races-a-rotation",
            RacesADeparture => "races-a-departure",
            RacesAReader => "races-a-reader",
            PastAPage => "past-a-page",
            PastTheLargestPage => "past-the-largest-page",
            WithLargeNumbers => "with-large-numbers",
            Restart => "restart",
            CrashInFlight => "crash-in-flight",
        }
    }

    pub fn applies_to(self, operation: &Operation) -> bool {
        let is_plain = !operation.is_contest;
        let has_the_traits = match self {
            RacesItsRivals | Restart => true,
            // A copy could take a second place.
            RacesItsCopies => is_plain || operation.rule == LIMITS,
            SentAgain | SentAgainAfterOthers | SentAgainLater | CrashInFlight => is_plain,
            SentByAnother => is_plain && operation.author != Author::Anyone,
            RacesOtherChanges | RacesADeparture => is_plain && operation.has_owner,
            RacesARotation => is_plain && operation.after_rotation != Fate::Open,
            RacesAReader => operation.has_reader,
            PastAPage | PastTheLargestPage => operation.piles_up,
            WithLargeNumbers => operation.largest_number > 0,
        };
        has_the_traits && (operation.allows)(self)
    }

    /// Adds the rules that it cites for `operation`, and what it needs of the target.
    pub fn declare(self, check: Check, operation: &Operation) -> Check {
        let own = operation.rule;
        match self {
            SentAgainAfterOthers => check.proves(&[own]).operates(ActionKind::Admit),
            SentAgainLater => check.proves(&[own]).frozen_clock().operates(ActionKind::Admit),
            SentByAnother => check.proves(&[OWNERSHIP, own]),
            RacesARotation => check.proves_each([own, HISTORY]),
            RacesADeparture => {
                let own = (operation.after_departure != Fate::Open).then_some(own);
                check.proves_each(own).proves(&[STAYS_DEPARTED]).operates(ActionKind::Admit)
            }
            PastTheLargestPage => check.proves(&[own]).slow(),
            Restart => check.proves(&[restarts::SURVIVES, own]).restarts(),
            CrashInFlight => check.proves(&[restarts::WHOLE_OR_NOT_AT_ALL, own]).restarts(),
            _ => check.proves(&[own]),
        }
    }

    /// See [`Cell::size`].
    pub fn size(self) -> usize {
        match self {
            RacesItsCopies | RacesItsRivals | RacesAReader | CrashInFlight => RACERS,
            RacesARotation | RacesADeparture => FEW,
            PastAPage => edges::PAGE + 1,
            PastTheLargestPage => edges::LARGEST_PAGE + 1,
            _ => 1,
        }
    }

    /// How many steps a cell can choose one of; see [`Cell::step`].
    pub fn steps(self) -> usize {
        match self {
            SentAgainAfterOthers => repeats::EVENTS.len(),
            SentAgainLater => repeats::WAITS.len(),
            _ => 0,
        }
    }

    /// A race is a matter of chance, and one between two parties can go wrong in one order alone.
    pub fn rounds(self, t: &Trial) -> usize {
        let wanted = match self {
            CrashInFlight => return restarts::MOMENTS.len(),
            RacesARotation | RacesADeparture => races::KINDS_OF_ROUND * races::HEADWAYS.len(),
            RacesItsCopies | RacesItsRivals => 5,
            RacesOtherChanges | RacesAReader => races::KINDS_OF_ROUND,
            _ => 1,
        };
        match (has_scarce_tokens(t), t.hub().is_distant()) {
            (true, _) => 1,
            (_, true) => wanted.min(races::KINDS_OF_ROUND),
            _ => wanted,
        }
    }

    /// Whether a shared agent can go through it.
    pub fn leaves_the_owner_fit(self) -> bool {
        matches!(self, RacesItsCopies | RacesItsRivals | RacesAReader)
    }

    pub async fn play(self, cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
        match self {
            SentAgain => repeats::at_once(cell, t, owner).await,
            SentAgainAfterOthers => repeats::after_others(cell, t, owner).await,
            SentAgainLater => repeats::later(cell, t, owner).await,
            SentByAnother => repeats::by_another(cell, t, owner).await,
            RacesItsCopies => races::against_copies(cell, t, owner, round).await,
            RacesItsRivals => races::against_rivals(cell, t, owner, round).await,
            RacesOtherChanges => races::against_other_changes(cell, t, owner, round).await,
            RacesARotation => races::against_rotation(cell, t, owner, round).await,
            RacesADeparture => races::against_departure(cell, t, owner, round).await,
            RacesAReader => races::past_a_reader(cell, t, owner).await,
            PastAPage | PastTheLargestPage => edges::in_bulk(cell, t, owner).await,
            WithLargeNumbers => edges::with_large_numbers(cell, t, owner).await,
            Restart => restarts::after_the_answer(cell, t, owner).await,
            CrashInFlight => restarts::in_flight(cell, t, owner, round).await,
        }
    }
}
