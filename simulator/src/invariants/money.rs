//! What must hold of credit.
//!
//! A payment without an answer may have moved credit or not, so balances are held to a range. The
//! calm phase settles what it can, which closes the range to a point.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hubcheck_wire::time::{DAY, HOUR};

use super::{Docket, Facts};
use crate::history::{Account, Event, History, NO_HUB, Order, OrderId, Origin, Settlement};
use crate::schedule::HubId;

/// Safely within the 7 days for which hubs remember a settlement (PAY-38, FSET-18).
pub(crate) const SETTLEMENT_MEMORY: u64 = 7 * DAY - HOUR;

/// Whether an order has moved its credit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    #[default]
    Unmoved,
    Open,
    Moved,
}

/// The fate of each order, and each audited balance beside the range that it had to be in.
#[derive(Default)]
pub(super) struct Movements {
    fates: Vec<Fate>,
    readings: Vec<(Origin, Account, i128, RangeInclusive<i128>)>,
    pub balances: BTreeMap<Account, i128>,
    granted: i128,
    calmed: Option<Origin>,
}

impl Movements {
    pub fn of(history: &History) -> Self {
        let mut movements =
            Self { fates: vec![Fate::Unmoved; history.orders.len()], ..Self::default() };
        let mut ranges = BTreeMap::<Account, (i128, i128)>::new();
        let mut shift = |account, low: i128, high: i128| {
            let range = ranges.entry(account).or_default();
            *range = (range.0 + low, range.1 + high);
            range.0..=range.1
        };
        for events in history.steps.iter().map(|step| &step.events) {
            for (order, fate) in fates_after(events) {
                let Order { payer, payee, amount } = history.orders[order];
                let before = movements.fates[order];
                let after = if before == Fate::Moved { before } else { fate };
                let gained = |least| {
                    i128::from(amount) * (i128::from(after >= least) - i128::from(before >= least))
                };
                let (surely, possibly) = (gained(Fate::Moved), gained(Fate::Open));
                shift(payer, -possibly, -surely);
                payee.map(|payee| shift(payee, surely, possibly));
                movements.fates[order] = after;
            }
            for &(origin, ref event) in events {
                match *event {
                    Event::Granted { account, amount } => {
                        movements.granted += i128::from(amount);
                        shift(account, amount.into(), amount.into());
                    }
                    Event::Balance { account, credits } => {
                        movements.readings.push((
                            origin,
                            account,
                            credits.into(),
                            shift(account, 0, 0),
                        ));
                        movements.balances.insert(account, credits.into());
                    }
                    Event::Calmed => movements.calmed = Some(origin),
                    _ => {}
                }
            }
        }
        movements
    }

    /// The sum of the orders with this fate that `counts` picks.
    fn total(&self, history: &History, fate: Fate, counts: impl Fn(&Order) -> bool) -> i128 {
        let orders = history
            .orders
            .iter()
            .zip(&self.fates)
            .filter(|&(order, it)| *it == fate && counts(order));
        orders.map(|(order, _)| i128::from(order.amount)).sum()
    }
}

/// What one step showed of each order. Its presentations raced, so the furthest-reaching counts.
fn fates_after(events: &[(Origin, Event)]) -> BTreeMap<OrderId, Fate> {
    let mut fates = BTreeMap::<_, Fate>::new();
    for (_, event) in events {
        let Event::Presented { order, outcome, age_ms } = event else {
            continue;
        };
        let fate = match outcome {
            Settlement::Settled { .. } => Fate::Moved,
            Settlement::Unknown => Fate::Open,
            Settlement::Declined if *age_ms <= SETTLEMENT_MEMORY => Fate::Unmoved,
            Settlement::Declined | Settlement::TurnedAway => continue,
        };
        fates.entry(*order).and_modify(|so_far| *so_far = fate.max(*so_far)).or_insert(fate);
    }
    fates
}

pub(super) fn is_never_negative(facts: &Facts, docket: &mut Docket) {
    for &(origin, account, credits, _) in &facts.movements.readings {
        docket.require(origin, credits >= 0, || format!("{account} has {credits} credits"));
    }
}

pub(super) fn moves_once(facts: &Facts, docket: &mut Docket) {
    for &(origin, account, credits, ref range) in &facts.movements.readings {
        docket.require(origin, range.contains(&credits), || {
            format!("{account} has {credits} credits, and its payments allow {}", spelt(range))
        });
    }
}

pub(super) fn is_conserved(facts: &Facts, docket: &mut Docket) {
    let (movements, history) = (&facts.movements, facts.history);
    if let Some(calmed) = movements.calmed {
        // It speaks for a hub only if credit has moved there. The judged hubs are the lowest.
        let orders = history.orders.iter().zip(&movements.fates);
        let moved = orders.filter(|(_, fate)| **fate == Fate::Moved);
        let hubs = moved.flat_map(|(order, _)| order.payee.into_iter().chain([order.payer]));
        let origin = calmed.about(hubs.map(|account| account.hub).min().unwrap_or(NO_HUB));
        let leaves_its_hub =
            |order: &Order| order.payee.is_none_or(|payee| payee.hub != order.payer.hub);
        let most = movements.granted
            - movements.total(history, Fate::Moved, |order| order.payee.is_none());
        let range = most - movements.total(history, Fate::Open, leaves_its_hub)..=most;
        let held: i128 = movements.balances.values().sum();
        docket.require(origin, range.contains(&held), || {
            format!("all accounts hold {held} credits instead of {}", spelt(&range))
        });
    }
}

pub(super) fn books_balance(facts: &Facts, docket: &mut Docket) {
    let (mut books, mut debts) = (BTreeMap::new(), BTreeMap::<(HubId, HubId), Debt>::new());
    for (order, fate) in facts.history.orders.iter().zip(&facts.movements.fates) {
        let Some(payee) = order.payee else { continue };
        let debt = debts.entry((order.payer.hub, payee.hub)).or_default();
        match fate {
            Fate::Moved => debt.sure += i128::from(order.amount),
            Fate::Open => debt.open += i128::from(order.amount),
            Fate::Unmoved => {}
        }
    }
    for (origin, event) in facts.history.events() {
        match *event {
            Event::Cleared { debtor, creditor, amount, confirmed } => {
                let debt = debts.entry((debtor, creditor)).or_default();
                if confirmed {
                    debt.sure -= i128::from(amount)
                } else {
                    debt.unconfirmed += i128::from(amount)
                }
            }
            Event::Books { hub, books: ref of_hub } => drop(books.insert(hub, (origin, of_hub))),
            _ => {}
        }
    }
    for (&hub, &(origin, own)) in &books {
        let outstanding = own.issued.checked_sub(own.redeemed).map(u128::from);
        docket.require(origin, outstanding == Some(own.balances), || {
            format!("the books of hub {hub} do not add up: {own:?}")
        });
        let due = own.due.iter().map(|(&peer, &amount)| ((hub, peer), amount, true));
        for (pair, amount, is_debtor) in
            due.chain(own.owed.iter().map(|(&peer, &amount)| ((peer, hub), amount, false)))
        {
            let Debt { sure, open, unconfirmed } = debts.get(&pair).copied().unwrap_or_default();
            let range = sure - if is_debtor { 0 } else { unconfirmed }..=sure + open;
            // Of a peer, these books say something only if there has been a debt.
            let peer = if is_debtor { pair.1 } else { pair.0 };
            let origin = Origin { hubs: [hub, if sure > 0 { peer } else { hub }], ..origin };
            docket.require(origin, range.contains(&amount.into()), || {
                format!(
                    "hub {hub} books {amount} as the debt of hub {} to hub {}, not {}",
                    pair.0,
                    pair.1,
                    spelt(&range)
                )
            });
        }
    }
}

pub(super) fn completes(facts: &Facts, docket: &mut Docket) {
    let mut stuck = BTreeMap::new();
    for (origin, event) in facts.history.events() {
        if let Event::Presented { order, ref outcome, age_ms } = *event {
            let pending = *outcome == Settlement::Unknown && age_ms <= SETTLEMENT_MEMORY;
            if pending || stuck.contains_key(&order) {
                stuck.insert(order, (origin, pending));
            }
        }
    }
    for (order, (origin, pending)) in stuck.into_iter().filter(|_| facts.movements.calmed.is_some())
    {
        let Order { payer, amount, .. } = facts.history.orders[order];
        docket.require(origin, !pending, || {
            format!("a payment of {amount} by {payer} stays pending on a healthy network")
        });
    }
}

/// What one hub should owe another.
#[derive(Clone, Copy, Default)]
struct Debt {
    sure: i128,
    /// Payments that may have been charged.
    open: i128,
    /// Discharges that may have reached the creditor.
    unconfirmed: i128,
}

fn spelt(range: &RangeInclusive<i128>) -> String {
    if range.start() == range.end() {
        range.start().to_string()
    } else {
        format!("{} to {}", range.start(), range.end())
    }
}
