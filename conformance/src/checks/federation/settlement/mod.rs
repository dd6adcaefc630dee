//! Credit that crosses between hubs, with the hub under test on either side.

mod as_entry;
mod as_ledger;
mod crediting;
mod debts;
mod dues;
mod receipts;
mod retries;

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Payment, PeerAnswer, PeerHub, Reply};
use hubcheck_wire::identity::Identity;

use crate::Lease;
use crate::checks::payments::steps::{FUNDS, MINUTE, granted};
use crate::checks::prelude::*;

const PENDING: &str = "settlement_pending";
const FAILED: &str = "settlement_failed";
/// A hub reads each peer's key history at least this often (PEER-13).
const PIN_AGE: u64 = 11 * MINUTE;

pub(super) fn checks() -> Vec<Check> {
    [
        as_entry::checks(),
        receipts::checks(),
        crediting::checks(),
        retries::checks(),
        as_ledger::checks(),
        debts::checks(),
        dues::checks(),
    ]
    .concat()
}

/// A check with one peer and one local agent.
fn with_peer<F>(name: &str, story: impl Fn(Trial) -> F + Send + Sync + 'static) -> Check
where
    F: Future<Output = Step> + Send + 'static,
{
    Check::new(format!("federation/settle/{name}"), story).peers(1).agents(1)
}

fn funding(check: Check) -> Check {
    check.operates(ActionKind::Grant)
}

async fn funded_agent(t: &Trial) -> Step<Lease> {
    let agent = t.agent().await?;
    t.operate(Action::Grant { aid: agent.aid().to_owned(), amount: FUNDS }).await?;
    Ok(agent)
}

/// A request of `peer` with a JSON body.
fn from(t: &Trial, peer: &PeerHub, route: Route, body: serde_json::Value) -> Request {
    Request::to(route).json(body).signed_by(peer.signer(t.hub()))
}

/// A payment to `payee` by an agent of the peer, which the peer is ready to settle.
fn inbound(t: &Trial, payee: &Agent, amount: u64) -> Step<Payment> {
    let peer = t.peer()?;
    let payment = t.agent_at(peer).payment(payee.aid(), amount);
    settles_next(t, peer, &payment);
    Ok(payment)
}

/// Has `peer` answer with a receipt for `payment`, dated now.
fn settles_next(t: &Trial, peer: &PeerHub, payment: &Payment) {
    let settled = peer.settlement(payment, payment.receipt_at(t.now()));
    peer.always(Route::FedSettle, PeerAnswer::ok(settled));
}

/// Gives the first peer a new key in an emergency, and the hub time to learn of it. Returns the
/// identity with the retired key.
async fn rotate_peer(t: &Trial) -> Step<Identity> {
    let peer = t.peer()?;
    let (former, mut current) = (peer.identity(), peer.identity());
    current.rotate_urgently(None, t.now());
    peer.assume(current);
    t.advance(PIN_AGE).await.map(|()| former)
}

/// The peer asks the hub to settle `payment`.
fn outbound(t: &Trial, payment: &Payment) -> Step<Request> {
    Ok(from(t, t.peer()?, Route::FedSettle, payment.body()))
}

/// Sends a settlement that the story builds on.
async fn settle(t: &Trial, request: Request) -> Step<Reply> {
    granted(t.send(request).await?)
}

async fn succeeds(rule: &Judge, request: Request) -> Step<Reply> {
    let reply = rule.accepts(request).await?;
    rule.detail().equal("success", &reply["success"], true)?;
    Ok(reply)
}

async fn fails_with(rule: &Judge, request: Request, reason: &'static str) -> Step<Reply> {
    let reply = rule.accepts(request).await?;
    rule.declined(&reply, &[reason])?;
    Ok(reply)
}

/// The agent's latest ledger entry, as its amount and reason.
async fn latest_entry(agent: &Agent) -> Step<serde_json::Value> {
    let ledger = agent.call(agent.signed(Route::Ledger)).await?;
    let latest = ledger["entries"].as_array().and_then(|entries| entries.last());
    Ok(latest.map(|it| json!([it["delta"], it["reason"]])).into())
}
