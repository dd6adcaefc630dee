//! Paying, redeeming, settling across hubs and discharging debts.

use hubcheck_client::{Payment, PeerAnswer};
use hubcheck_wire::b64;
use hubcheck_wire::payment::Receipt;

use super::super::balances::{Holders, LUMP, Side, discharging, marked_amounts};
use super::super::disturbances::Disturbance::CrashInFlight;
use super::super::effects::Effects;
use super::super::{CREDIT, Change, Offer, Order, Trace};
use super::{Author, Fate, Operation, operation};
use crate::checks::payments::steps::{
    DUPLICATE_BINDING, account, for_task, funded, grant, granted, pay, payee_at, presented,
    unique_text,
};
use crate::checks::prelude::*;

const PLACES: u64 = 2;
/// Enough for every change to be charged several times, which is then seen.
const AMPLE_FUNDS: u64 = LUMP / 2;
/// A larger amount could not be granted several times over.
const LARGEST_AMOUNT: u64 = (1 << 53) + 1;

/// What stands between the payments of an offer.
#[derive(Clone, Copy, PartialEq)]
enum Rivalry {
    None,
    /// The same, but each is for a task of its own.
    NoneForTasks,
    ForFunds,
    ForOneTask,
}

pub(super) fn operations() -> Vec<Operation> {
    use Rivalry::*;
    use Route::{FedSettle, X402Redeem, X402Settle};
    let local = |it: Operation| it.with_fates(Fate::Stays, Fate::Stays).needing(funded);
    let federated = |it: Operation| local(it).needing(|check| funded(check).peers(2));
    let in_any_amount = |it: Operation| it.piling_up().numbered_up_to(LARGEST_AMOUNT);
    const MOSTLY_ABROAD: &[Route] = &[FedSettle, FedSettle, X402Settle];
    const EITHER: &[Route] = &[X402Settle, X402Redeem];
    let plain = [
        local(operation!(Payments, "payment", CREDIT, payments, &[X402Settle], None)),
        local(operation!(Payments, "redemption", CREDIT, payments, &[X402Redeem], None)),
        federated(operation!(Federation, "payment-abroad", CREDIT, payments, &[FedSettle], None))
            .signed_by(Author::Peer),
        federated(operation!(Federation, "income-from-abroad", CREDIT, incomes_from_abroad)),
        operation!(Federation, "discharge", CREDIT, discharges, None)
            .ownerless()
            .signed_by(Author::Peer)
            .needing(|check| check.peers(2)),
    ];
    let contests = [
        local(operation!(Payments, "last-funds", CREDIT, payments, &[X402Settle], ForFunds)),
        local(operation!(
            Payments,
            "last-funds-redeemed",
            CREDIT,
            payments,
            &[X402Redeem],
            ForFunds
        )),
        local(operation!(
            Payments,
            "last-funds-by-either-route",
            CREDIT,
            payments,
            EITHER,
            ForFunds
        )),
        local(operation!(Payments, "one-task", CREDIT, payments, &[X402Settle], ForOneTask)),
        local(operation!(
            Payments,
            "one-task-by-either-route",
            CREDIT,
            payments,
            EITHER,
            ForOneTask
        )),
        federated(operation!(
            Federation,
            "last-funds-abroad",
            CREDIT,
            payments,
            MOSTLY_ABROAD,
            ForFunds
        )),
        federated(operation!(
            Federation,
            "one-task-abroad",
            CREDIT,
            payments,
            MOSTLY_ABROAD,
            ForOneTask
        )),
        operation!(Federation, "last-debt", CREDIT, discharges, ForFunds).needing(|it| it.peers(1)),
    ];
    let income = local(operation!(Payments, "income", CREDIT, incomes));
    // Elsewhere the task would only hide a repeat that the hub does not know by its id.
    let for_a_task =
        operation!(Payments, "payment-for-a-task", CREDIT, payments, &[X402Settle], NoneForTasks);
    let for_a_task = local(for_a_task).only(|it| it == CrashInFlight);
    let plain = plain.map(in_any_amount).into_iter().chain([income, for_a_task]);
    plain.chain(contests.map(Operation::contest)).collect()
}

impl Rivalry {
    fn amounts(self, Order { count, number }: Order) -> Vec<u64> {
        let lump = if self == Self::ForFunds { LUMP } else { 0 };
        let marked = marked_amounts(count).into_iter().map(|mark| lump + mark);
        number.into_iter().chain(marked).take(count).collect()
    }

    fn funds(self, order: Order) -> u64 {
        let places = if self == Self::ForFunds { PLACES * LUMP } else { 0 };
        AMPLE_FUNDS + places + 2 * order.number.unwrap_or_default()
    }

    fn limiting(self, offer: Offer) -> Offer {
        match self {
            Self::None | Self::NoneForTasks => offer,
            Self::ForFunds => offer.with_places(PLACES as usize),
            Self::ForOneTask => offer.with_places(1),
        }
    }
}

/// The owner pays, by each of `routes` in turn.
async fn payments(
    t: &Trial,
    owner: &Agent,
    order: Order,
    routes: &[Route],
    rivalry: Rivalry,
) -> Step<Offer> {
    grant(t, owner, rivalry.funds(order)).await?;
    let (payee, amounts, task) = (account(t, 0).await?, rivalry.amounts(order), unique_text(t));
    let mut changes = Vec::new();
    for (&amount, &route) in amounts.iter().zip(routes.iter().cycle()) {
        let mut terms = owner.authorization(&payee_at(t, route, &payee), amount);
        match rivalry {
            Rivalry::ForOneTask => terms.interaction_id.clone_from(&task),
            Rivalry::NoneForTasks => terms.interaction_id = unique_text(t),
            Rivalry::None | Rivalry::ForFunds => {}
        }
        let payment = Payment::new(terms.clone(), &owner.identity);
        let mut change = presenting(t, &payment, route)?.leaving(ledger_entry(owner, &payment));
        if route == Route::X402Redeem {
            let list = owner.signed(Route::Redemptions);
            change = change.leaving(Trace::shown("its redemptions", list, payment.id()));
        } else if rivalry == Rivalry::NoneForTasks {
            let second = for_task(owner, payee.aid(), &terms.interaction_id).settle();
            change =
                change.leaving(Trace::shown("refusals of a second", second, DUPLICATE_BINDING));
        }
        changes.push(change);
    }
    let mut sides = vec![Side::losing(t, owner, Holders::Owner).await?];
    if routes == [Route::X402Settle] {
        sides.push(Side::gaining(t, owner, Holders::Others(vec![payee])).await?);
    }
    Ok(rivalry.limiting(Offer::of(changes, Effects::Credit { amounts, sides })))
}

fn ledger_entry(agent: &Agent, payment: &Payment) -> Trace {
    Trace::shown("its entries in the ledger", agent.signed(Route::Ledger), payment.id())
}

/// The payment at `route`, and as variants on other terms and at the other routes.
fn presenting(t: &Trial, payment: &Payment, route: Route) -> Step<Change> {
    let at = |route, payment: &Payment| match route {
        Route::X402Redeem => Ok(payment.redeem(&unique_text(t))),
        _ => presented(t, route, payment.body()),
    };
    let way = at(route, payment)?;
    let mut retermed = payment.clone();
    for terms in [&mut retermed.accepted, &mut retermed.requirements] {
        (terms["maxTimeoutSeconds"], terms["extra"]) = (json!(77), json!({"attempt": 2}));
    }
    let mut variants = vec![at(route, &retermed)?];
    let body = String::from_utf8_lossy(&way.body).into_owned();
    let (bytes, padded) = (payment.authorization.encode(), b64::encode_standard);
    for text in [b64::encode(&bytes), padded(&bytes).replacen("", "\\n", 1)] {
        variants.push(way.clone().body(body.replace(&padded(&bytes), &text)));
    }
    let elsewhere = [Route::X402Settle, Route::X402Redeem].into_iter().filter(|it| *it != route);
    variants.extend(elsewhere.map(|route| at(route, payment)).collect::<Step<Vec<_>>>()?);
    Ok(Change { variants, users: vec![payment.verify()], ..Change::by([way]) })
}

/// Each change has a payer of its own, so no lock on a payer covers the owner's balance.
async fn incomes(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    let (amounts, mut payers, mut changes) = (Rivalry::None.amounts(order), Vec::new(), Vec::new());
    grant(t, owner, 1).await?;
    for &amount in &amounts {
        let payer = payers.push_mut(account(t, AMPLE_FUNDS).await?);
        let payment = payer.payment(owner.aid(), amount);
        changes.push(Change::by([payment.settle()]).leaving(ledger_entry(owner, &payment)));
    }
    let sides = vec![
        Side::gaining(t, owner, Holders::Owner).await?,
        Side::losing(t, owner, Holders::Others(payers)).await?,
    ];
    Ok(Offer::of(changes, Effects::Credit { amounts, sides }))
}

/// Payments by agents of the played peer, which settles each whenever it is asked.
fn settled_abroad(t: &Trial, payee: &Agent, amounts: &[u64]) -> Step<Vec<Payment>> {
    let peer = t.peer()?;
    let payment = |&amount| t.agent_at(peer).payment(payee.aid(), amount);
    let payments: Vec<_> = amounts.iter().map(payment).collect();
    let answer = |it: &Payment| (it.id(), peer.settlement(it, it.receipt_at(t.now())));
    peer.settles(payments.iter().map(answer).map(|(id, body)| (id, PeerAnswer::ok(body))));
    Ok(payments)
}

/// Lets the peer owe so much more.
async fn run_up_debt(t: &Trial, payee: &Agent, amount: u64) -> Step {
    for payment in settled_abroad(t, payee, &[amount])? {
        pay(t, &payment).await?;
    }
    Ok(())
}

async fn incomes_from_abroad(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    run_up_debt(t, owner, AMPLE_FUNDS).await?;
    let amounts = Rivalry::None.amounts(order);
    let payments = settled_abroad(t, owner, &amounts)?;
    let changes = payments
        .iter()
        .map(|it| Ok(presenting(t, it, Route::X402Settle)?.leaving(ledger_entry(owner, it))));
    let changes = changes.collect::<Step<_>>()?;
    let sides = vec![
        Side::gaining(t, owner, Holders::Owner).await?,
        Side::gaining(t, owner, Holders::PeersDebt(0)).await?,
    ];
    Ok(Offer::of(changes, Effects::Credit { amounts, sides }))
}

async fn discharges(t: &Trial, owner: &Agent, order: Order, rivalry: Rivalry) -> Step<Offer> {
    let peer = t.peer()?;
    let statement = |amount| peer.statement(t.hub(), &unique_text(t), amount);
    let discharge = |amount| discharging(t, statement(amount));
    // An earlier round has left a debt, which would make room for more.
    run_up_debt(t, owner, AMPLE_FUNDS).await?;
    let owed = granted(t.send(discharge(1)?).await?)?.uint("/owed")?;
    t.call(discharge(owed.saturating_sub(1).max(1))?).await?;
    run_up_debt(t, owner, rivalry.funds(order)).await?;

    let amounts = rivalry.amounts(order);
    let change = |&amount| {
        let first = statement(amount);
        let redated = Receipt { settled_at: first.settled_at + 1, ..first.clone() };
        Ok(Change {
            variants: vec![discharging(t, redated)?],
            ..Change::by([discharging(t, first)?])
        })
    };
    let changes = amounts.iter().map(change).collect::<Step<_>>()?;
    let sides = vec![Side::losing(t, owner, Holders::PeersDebt(0)).await?];
    Ok(rivalry.limiting(Offer::of(changes, Effects::Credit { amounts, sides })))
}
