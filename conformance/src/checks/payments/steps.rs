//! Steps that several stories of this area share.

use hubcheck_client::operator::{Action, ActionKind};
pub use hubcheck_client::{Payment, Reply};
use hubcheck_wire::hex;
pub use hubcheck_wire::payment::{Authorization, MOST_CREDITS};
use hubcheck_wire::payment::{RECEIPT_EXTENSION, REPLAYED_EXTENSION};
use hubcheck_wire::registry::constant;
pub use hubcheck_wire::time::{DAY, HOUR, MINUTE};
use jiff::Timestamp;
pub use serde_json::Value;

use crate::checks::prelude::*;
pub(crate) use crate::trial::is_granted;

pub const MALFORMED: &str = "malformed_payment";
pub const BAD_REQUIREMENTS: &str = "invalid_payment_requirements";
pub const PAYEE_MISMATCH: &str = "payee_mismatch";
pub const PAYEE_NOT_LOCAL: &str = "payee_not_local";
pub const UNSUPPORTED_SCHEME: &str = "unsupported_scheme";
pub const NETWORK_MISMATCH: &str = "network_mismatch";
pub const INVALID_AMOUNT: &str = "invalid_amount";
pub const WINDOW_TOO_LONG: &str = "auth_window_too_long";
pub const UNKNOWN_PAYER: &str = "unknown_payer";
pub const INVALID_SIGNATURE: &str = "invalid_signature";
pub const EXPIRED: &str = "expired_payment";
pub const DUPLICATE_NONCE: &str = "duplicate_nonce";
pub const DUPLICATE_BINDING: &str = "duplicate_binding";
pub const INSUFFICIENT_FUNDS: &str = "insufficient_funds";

/// The member of a refusal's `extensions` that names the first payment for a task.
pub const ORIGINAL: &str = "anet.original_transaction";
/// The routes that judge a payment to an agent, verify first.
pub const FACILITATOR: [Route; 2] = [Route::X402Verify, Route::X402Settle];
/// How far outside its window an authorization still counts (PAY-31).
pub const FORGIVEN: u64 = constant::PAYMENT_SKEW_MS;
/// What a payer starts with.
pub const FUNDS: u64 = 100;
/// What a payment moves.
pub const PRICE: u64 = 25;

/// Declares that the story takes any number of [`account`]s.
pub fn funded(check: Check) -> Check {
    let check = check.newcomers().operates(ActionKind::Admit);
    check.operates(ActionKind::Grant)
}

/// Like [`funded`], on a hub of its own with a frozen clock.
pub fn timed(check: Check) -> Check {
    funded(check).frozen_clock()
}

/// A listed agent with so many credits. It has polled, so no sweep removes it (LEAVE-08).
pub async fn account(t: &Trial, credits: u64) -> Step<Agent> {
    let agent = t.newcomer().await?;
    agent.mail().await?;
    if credits > 0 {
        grant(t, &agent, credits).await?;
    }
    Ok(agent)
}

/// A payer with [`FUNDS`], and a payee with nothing.
pub async fn parties(t: &Trial) -> Step<(Agent, Agent)> {
    Ok((account(t, FUNDS).await?, account(t, 0).await?))
}

/// Has the operator issue credit.
pub async fn grant(t: &Trial, agent: &Agent, amount: u64) -> Step {
    let aid = agent.aid().to_owned();
    t.operate(Action::Grant { aid, amount }).await
}

/// Has the operator list the agent, with a grant that may be 0.
pub async fn admit(t: &Trial, agent: &Agent, grant: u64) -> Step {
    let aid = agent.aid().to_owned();
    t.operate(Action::Admit { aid, grant }).await
}

/// A payment of [`PRICE`] that is signed after `change`, with terms that match it.
pub fn altered(payer: &Agent, pay_to: &str, change: impl FnOnce(&mut Authorization)) -> Payment {
    let mut order = payer.authorization(pay_to, PRICE);
    change(&mut order);
    Payment::new(order, &payer.identity)
}

/// A payment of [`PRICE`] for a task.
pub fn for_task(payer: &Agent, pay_to: &str, task: &str) -> Payment {
    altered(payer, pay_to, |it| task.clone_into(&mut it.interaction_id))
}

/// A payment of [`PRICE`] with the longest window, from `start`.
pub fn lasting(payer: &Agent, pay_to: &str, start: u64) -> Payment {
    let window = (start.cast_signed(), (start + DAY).cast_signed());
    altered(payer, pay_to, |it| (it.issued_at, it.not_after) = window)
}

/// A task or a reference that no other story has.
pub fn unique_text(t: &Trial) -> String {
    hex::encode(t.entropy().array::<16>())
}

/// Whom a payment at `route` pays: the hub, an agent of a peer, or else `local`.
pub fn payee_at(t: &Trial, route: Route, local: &Agent) -> String {
    match route {
        Route::X402Redeem => t.hub().aid().to_owned(),
        Route::FedSettle => t.stranger().aid().to_owned(),
        _ => local.aid().to_owned(),
    }
}

/// The request that brings a payment to `route`; the first peer signs the one between hubs.
pub fn presented(t: &Trial, route: Route, body: Value) -> Step<Request> {
    let request = Request::to(route).json(body);
    let is_peers = route == Route::FedSettle;
    Ok(if is_peers { request.signed_by(t.peer()?.signer(t.hub())) } else { request })
}

/// The answer to a valid payment that the story builds on.
pub fn granted(reply: Reply) -> Step<Reply> {
    let reply = reply.ok()?;
    if is_granted(&reply) { Ok(reply) } else { Err(reply.lacks("taking a valid payment").into()) }
}

/// The end of a payment's window.
pub fn not_after(payment: &Payment) -> u64 {
    payment.authorization.body.not_after.cast_unsigned()
}

/// The agent has exactly so many credits.
pub async fn has(rule: &Judge, agent: &Agent, credits: u64) -> Step {
    let reply = agent.call(agent.signed(Route::Balance)).await?;
    if !reply["credits"].is_number() {
        return Err(reply.lacks("a number at /credits").into());
    }
    rule.equal("credits", &reply["credits"], credits)
}

/// Verify finds the payment good.
pub async fn is_valid(rule: &Judge, payment: &Payment) -> Step {
    let rule = rule.detail();
    let reply = rule.accepts(payment.verify()).await?;
    let verdict = (&reply["isValid"], &reply["invalidReason"]);
    rule.equal("isValid and invalidReason", verdict, (true, ()))?;
    rule.equal("payer", &reply["payer"], &payment.authorization.body.payer)
}

/// The payment settles, for the first time, with a receipt that is right. No promise rests on
/// the answer alone, so read the balances too.
pub async fn settles(t: &Trial, rule: &Judge, payment: &Payment) -> Step<Reply> {
    let (began, rule) = (t.now(), &rule.detail());
    let reply = succeeds(rule, payment).await?;
    let replayed = &reply["extensions"][REPLAYED_EXTENSION];
    rule.holds(replayed != true, "no `anet.replayed`", replayed)?;
    has_receipt(t, rule, &reply, payment, began)?;
    Ok(reply)
}

/// Settles a payment that only sets the scene.
pub async fn pay(t: &Trial, payment: &Payment) -> Step<Reply> {
    granted(t.send(payment.settle()).await?)
}

/// Redeems credit to set the scene.
pub async fn redeem(t: &Trial, agent: &Agent, amount: u64) -> Step<Reply> {
    let payment = agent.payment(t.hub().aid(), amount);
    t.call(payment.redeem("")).await
}

/// The payment is known as the one that settled with the answer `first`.
pub async fn repeats(t: &Trial, rule: &Judge, payment: &Payment, first: &Reply) -> Step {
    rule.declined(&t.send(payment.verify()).await?, &[DUPLICATE_NONCE])?;
    let rule = &rule.detail();
    let again = succeeds(rule, payment).await?;
    let (extensions, before) = (&again["extensions"], &first["extensions"]);
    rule.equal(REPLAYED_EXTENSION, &extensions[REPLAYED_EXTENSION], true)?;
    let receipt = &extensions[RECEIPT_EXTENSION];
    rule.equal("the receipt", receipt, &before[RECEIPT_EXTENSION])
}

/// Verify and settle both refuse the payment for `reason`. Returns settle's answer.
pub async fn is_declined(
    t: &Trial,
    rule: &Judge,
    payment: &Payment,
    reason: &'static str,
) -> Step<Reply> {
    rule.declined(&t.send(payment.verify()).await?, &[reason])?;
    let reply = t.send(payment.settle()).await?;
    rule.declined(&reply, &[reason])?;
    Ok(reply)
}

/// The reply holds the hub's signed receipt for `payment`, dated from `began` to now.
pub fn has_receipt(t: &Trial, rule: &Judge, reply: &Reply, payment: &Payment, began: u64) -> Step {
    let rule = rule.on(reply);
    let Ok(receipt) = Payment::receipt_in(reply) else {
        return rule.holds(false, "a receipt in padded standard base64", "an answer without one");
    };
    let at = receipt.body.settled_at.cast_unsigned();
    let fault = receipt.verify(&t.hub_kel()?, at).err().map(|fault| fault.to_string());
    rule.holds(fault.is_none(), "a receipt that the hub has signed", fault.unwrap_or_default())?;
    let (actual, due) = (receipt.body, payment.receipt_at(at));
    rule.holds(actual == due, format!("{due:?}"), format!("{actual:?}"))?;
    is_recent(t, &rule, "the receipt's time", at, began)
}

/// `at` is UTC text with nine fraction digits, for a moment from `began` to now.
pub fn is_stamp(t: &Trial, rule: &Judge, at: &Value, began: u64) -> Step {
    let text = at.as_str().unwrap_or_default();
    let Ok(moment) = text.parse::<Timestamp>() else {
        return rule.holds(false, "`at` as RFC 3339 text", at);
    };
    rule.equal("at", at, format!("{moment:.9}"))?;
    let ms = moment.as_millisecond().cast_unsigned();
    is_recent(t, rule, "at", ms, began)
}

/// One member of each row of a list.
pub fn column(rows: &Value, member: &str) -> Vec<Value> {
    let rows = rows.as_array().into_iter().flatten();
    rows.map(|row| row[member].clone()).collect()
}

/// The agent's ledger has exactly these changes, each with its reason, oldest first.
pub async fn has_entries(rule: &Judge, agent: &Agent, due: &[(i64, &str)]) -> Step<Reply> {
    let ledger = rule.accepts(agent.signed(Route::Ledger)).await?;
    let (deltas, reasons) =
        (column(&ledger["entries"], "delta"), column(&ledger["entries"], "reason"));
    let entries: Vec<_> = deltas.into_iter().zip(reasons).collect();
    rule.equal("each delta and reason", entries, due)?;
    Ok(ledger)
}

/// Each named member of `object` has its value; null stands for a member that is absent.
pub fn has_members(rule: &Judge, object: &Value, due: Value) -> Step {
    let mut members = due.as_object().into_iter().flatten();
    members.try_for_each(|(name, value)| rule.equal(name, &object[name], value))
}

/// The member is text that is not empty.
pub fn has_prose(rule: &Judge, reply: &Reply, member: &str) -> Step {
    let is_prose = reply[member].as_str().is_some_and(|text| !text.is_empty());
    let expected = format!("prose in `{member}`");
    rule.on(reply).holds(is_prose, expected, &reply[member])
}

async fn succeeds(rule: &Judge, payment: &Payment) -> Step<Reply> {
    let reply = rule.accepts(payment.settle()).await?;
    let order = &payment.authorization.body;
    let verdict = (&reply["success"], &reply["errorReason"]);
    rule.equal("success and errorReason", verdict, (true, ()))?;
    let due = json!({
        "payer": order.payer,
        "transaction": payment.id(),
        "network": order.network,
        "amount": order.amount.to_string(),
    });
    has_members(rule, reply.json(), due)?;
    Ok(reply)
}

fn is_recent(t: &Trial, rule: &Judge, what: &str, at: u64, began: u64) -> Step {
    let frozen = t.hub().clock().is_frozen();
    let leeway = if frozen { 0 } else { MINUTE };
    rule.within(what, at, began.saturating_sub(leeway)..=t.now() + leeway)
}
