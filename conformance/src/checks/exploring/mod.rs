//! Every operation that changes state, crossed with every way to disturb it.
//!
//! An [operation](operations) sets up some changes and says how their [effects](effects) are read.
//! A [disturbance](disturbances) sends them again, at once, in bulk or into a crash. One
//! [record](record) judges every [cell](cell), and allows each order that overlapping requests
//! could have had. A new row gets each disturbance that its traits allow.

mod balances;
mod cell;
mod disturbances;
mod effects;
mod feeds;
mod operations;
mod record;
mod saved;
mod spelling;
mod traces;

use hubcheck_client::Reply;

pub(crate) use self::cell::Cell;
use self::effects::Effects;
pub use self::saved::{SavedCell, SavedCells};
use self::traces::Trace;
use crate::checks::prelude::*;
use crate::trial::is_granted;

const MAIL: &str = "RACE-01";
const CREDIT: &str = "RACE-02";
const HISTORY: &str = "RACE-03";
const LIMITS: &str = "RACE-04";
const CREDENTIALS: &str = "RACE-05";
const OWNERSHIP: &str = "RACE-06";
const CARD_FEEDS: &str = "RACE-07";
const REVIEW_FEED: &str = "RACE-08";
const STAYS_DEPARTED: &str = "LEAVE-09";

/// What a disturbance asks an operation to set up.
#[derive(Clone, Copy)]
struct Order {
    /// How many changes.
    count: usize,
    /// The `seq` or the amount of the first, if that is not the operation's choice.
    number: Option<u64>,
}

/// Changes that are each valid on their own.
struct Offer {
    changes: Vec<Change>,
    /// How many of them the hub has room for.
    places: usize,
    /// How many it has to take, in whatever order they come.
    fewest: usize,
    effects: Effects,
}

/// One change, however it is asked for.
#[derive(Clone, Default)]
struct Change {
    /// Valid requests for it, by each route or credential.
    ways: Vec<Request>,
    /// The same on other terms, which a hub may refuse.
    variants: Vec<Request>,
    /// Requests that use what it changes, and may get any answer while they race with it.
    users: Vec<Request>,
    traces: Vec<Trace>,
}

pub(super) fn checks() -> Vec<Check> {
    Cell::all().map(Cell::check).collect()
}

impl Order {
    fn of(count: usize) -> Self {
        Self { count, number: None }
    }
}

impl Offer {
    /// Changes that do not stand in each other's way.
    fn of(changes: Vec<Change>, effects: Effects) -> Self {
        Self { places: changes.len(), fewest: changes.len(), changes, effects }
    }

    fn with_places(self, places: usize) -> Self {
        let places = places.min(self.changes.len());
        Self { places, fewest: places, ..self }
    }
}

impl Change {
    fn by(ways: impl IntoIterator<Item = Request>) -> Self {
        Self { ways: ways.into_iter().collect(), ..Self::default() }
    }

    fn leaving(mut self, trace: Trace) -> Self {
        self.traces.push(trace);
        self
    }
}

/// Whether the hub says that the change is made. A registration may refuse a part of itself.
fn is_acceptance(reply: &Reply) -> bool {
    let is_stored = |member| {
        reply[member].as_str().is_none_or(|status| !["invalid", "conflict"].contains(&status))
    };
    is_granted(reply) && is_stored("keys_status") && is_stored("card_status")
}
