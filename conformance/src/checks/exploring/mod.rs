//! Every operation that changes state, crossed with every way to disturb it.
//!
//! An [operation](operations) sets up some changes and says how their [effects](effects) are read.
//! A [disturbance](disturbances) sends them again, late or at once. One [record](record) judges
//! all cells, and allows each order that overlapping requests could have had. So a new route gets
//! every disturbance by adding one row.

mod disturbances;
mod effects;
mod operations;
mod record;
mod spelling;

use futures_util::future::BoxFuture;
use hubcheck_client::Reply;

use self::disturbances::Disturbance;
use self::effects::Effects;
use crate::Area;
use crate::checks::prelude::*;

const MAIL: &str = "RACE-01";
const CREDIT: &str = "RACE-02";
const HISTORY: &str = "RACE-03";
const LIMITS: &str = "RACE-04";
const CREDENTIALS: &str = "RACE-05";

/// Sets up so many changes to what an agent, the owner, holds.
type SetUp = for<'a> fn(&'a Trial, &'a Agent, usize) -> BoxFuture<'a, Step<Offer>>;

/// A row of the table.
#[derive(Clone, Copy)]
struct Operation {
    area: Area,
    name: &'static str,
    /// The rule of the promise that is at stake.
    rule: &'static str,
    offer: SetUp,
    needs: fn(Check) -> Check,
    disturbances: &'static [Disturbance],
    /// What becomes of the effects when the agent rotates its key, and when it leaves.
    after_rotation: Fate,
    after_departure: Fate,
    /// Whether its races harm nothing, and so run on a live hub too.
    is_harmless: bool,
    /// Whether its limit belongs to the hub or the address. Then a race cannot be run again, and
    /// no owner is registered, who would take a place.
    is_one_off: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Ends,
    /// No promise says.
    Open,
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
}

pub(super) fn checks() -> Vec<Check> {
    let cells = |operation: Operation| {
        operation.disturbances.iter().map(move |disturbance| disturbance.check(operation))
    };
    operations::all().into_iter().flat_map(cells).collect()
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
}

/// Whether the hub says that the change is made. Some routes refuse inside a 200.
fn is_acceptance(reply: &Reply) -> bool {
    let is_stored = |member| {
        reply[member].as_str().is_none_or(|status| !["invalid", "conflict"].contains(&status))
    };
    reply.is_ok()
        && reply["success"] != false
        && is_stored("keys_status")
        && is_stored("card_status")
}
