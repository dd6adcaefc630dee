//! Credit that crosses between hubs, with the hub under test on either side.

mod as_entry;
mod as_ledger;
mod debts;

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Payment, PeerAnswer, PeerHub, Reply};

use crate::Lease;
use crate::checks::prelude::*;

const FUNDS: u64 = 100;

pub(super) fn checks() -> Vec<Check> {
    [as_entry::checks(), as_ledger::checks(), debts::checks()].concat()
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
    let settled = peer.settlement(&payment, payment.receipt_at(t.now()));
    peer.always(Route::FedSettle, PeerAnswer::ok(settled));
    Ok(payment)
}

/// The peer asks the hub to settle `payment`.
fn outbound(t: &Trial, payment: &Payment) -> Step<Request> {
    Ok(from(t, t.peer()?, Route::FedSettle, payment.body()))
}

/// Sends a settlement that the story builds on.
async fn settle(t: &Trial, request: Request) -> Step<Reply> {
    let reply = t.call(request).await?;
    if reply["success"] == true { Ok(reply) } else { Err(reply.lacks("`success: true`").into()) }
}

async fn succeeds(rule: &Judge, request: Request) -> Step<Reply> {
    let reply = rule.accepts(request).await?;
    rule.equal("success", &reply["success"], true)?;
    Ok(reply)
}

async fn fails_with(rule: &Judge, request: Request, reason: &str) -> Step<Reply> {
    let reply = rule.accepts(request).await?;
    rule.equal(
        "[success, errorReason]",
        [&reply["success"], &reply["errorReason"]],
        (false, reason),
    )?;
    Ok(reply)
}

/// The agent's latest ledger entry, as its amount and reason.
async fn latest_entry(agent: &Agent) -> Step<serde_json::Value> {
    let ledger = agent.call(agent.signed(Route::Ledger)).await?;
    Ok(ledger.list("/entries")?.last().map(|it| json!([it["delta"], it["reason"]])).into())
}
