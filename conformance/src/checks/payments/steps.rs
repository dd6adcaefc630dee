//! Steps that several stories of this area share.

use hubcheck_client::operator::{Action, ActionKind};
pub(super) use hubcheck_client::{Payment, Reply};
pub(super) use hubcheck_wire::payment::{Authorization, MOST_CREDITS};
use hubcheck_wire::payment::{RECEIPT_EXTENSION, REPLAYED_EXTENSION};
pub(super) use hubcheck_wire::time::{DAY, HOUR, MINUTE};
use jiff::Timestamp;
pub(super) use serde_json::Value;

use crate::checks::prelude::*;

pub(super) const MALFORMED: &str = "malformed_payment";
pub(super) const BAD_REQUIREMENTS: &str = "invalid_payment_requirements";
pub(super) const PAYEE_MISMATCH: &str = "payee_mismatch";
pub(super) const PAYEE_NOT_LOCAL: &str = "payee_not_local";
pub(super) const UNSUPPORTED_SCHEME: &str = "unsupported_scheme";
pub(super) const NETWORK_MISMATCH: &str = "network_mismatch";
pub(super) const INVALID_AMOUNT: &str = "invalid_amount";
pub(super) const WINDOW_TOO_LONG: &str = "auth_window_too_long";
pub(super) const UNKNOWN_PAYER: &str = "unknown_payer";
pub(super) const INVALID_SIGNATURE: &str = "invalid_signature";
pub(super) const EXPIRED: &str = "expired_payment";
pub(super) const DUPLICATE_NONCE: &str = "duplicate_nonce";
pub(super) const DUPLICATE_BINDING: &str = "duplicate_binding";
pub(super) const INSUFFICIENT_FUNDS: &str = "insufficient_funds";

/// The member of a refusal's `extensions` that names the first payment for a task.
pub(super) const ORIGINAL: &str = "anet.original_transaction";
/// The routes that judge a payment to an agent, verify first.
pub(super) const FACILITATOR: [Route; 2] = [Route::X402Verify, Route::X402Settle];
/// What a payer starts with.
pub(super) const FUNDS: u64 = 100;
/// What a payment moves.
pub(super) const PRICE: u64 = 25;

/// Declares that the story takes any number of [`account`]s.
pub(super) fn funded(check: Check) -> Check {
    let check = check.newcomers().operates(ActionKind::Admit);
    check.operates(ActionKind::Grant)
}

/// Like [`funded`], on a hub of its own with a frozen clock.
pub(super) fn timed(check: Check) -> Check {
    funded(check).frozen_clock()
}

/// A listed agent with so many credits. It has polled, so no sweep removes it (LEAVE-08).
pub(super) async fn account(t: &Trial, credits: u64) -> Step<Agent> {
    let agent = t.newcomer().await?;
    agent.mail().await?;
    if credits > 0 {
        grant(t, &agent, credits).await?;
    }
    Ok(agent)
}

/// A payer with [`FUNDS`], and a payee with nothing.
pub(super) async fn parties(t: &Trial) -> Step<(Agent, Agent)> {
    Ok((account(t, FUNDS).await?, account(t, 0).await?))
}

/// Has the operator issue credit.
pub(super) async fn grant(t: &Trial, agent: &Agent, amount: u64) -> Step {
    let aid = agent.aid().to_owned();
    t.operate(Action::Grant { aid, amount }).await
}

/// Has the operator list the agent, with a grant that may be 0.
pub(super) async fn admit(t: &Trial, agent: &Agent, grant: u64) -> Step {
    let aid = agent.aid().to_owned();
    t.operate(Action::Admit { aid, grant }).await
}

/// A payment of [`PRICE`] that is signed after `change`, with terms that match it.
pub(super) fn altered(
    payer: &Agent,
    pay_to: &str,
    change: impl FnOnce(&mut Authorization),
) -> Payment {
    let mut order = payer.authorization(pay_to, PRICE);
    change(&mut order);
    Payment::new(order, &payer.identity)
}

/// A payment of [`PRICE`] for a task.
pub(super) fn for_task(payer: &Agent, pay_to: &str, task: &str) -> Payment {
    altered(payer, pay_to, |it| task.clone_into(&mut it.interaction_id))
}

/// The end of a payment's window.
pub(super) fn not_after(payment: &Payment) -> u64 {
    payment.authorization.body.not_after.cast_unsigned()
}

/// The agent has exactly so many credits.
pub(super) async fn has(rule: &Judge, agent: &Agent, credits: u64) -> Step {
    let reply = agent.call(agent.signed(Route::Balance)).await?;
    if !reply["credits"].is_number() {
        return Err(reply.lacks("a number at /credits").into());
    }
    rule.equal("credits", &reply["credits"], credits)
}

/// Verify finds the payment good.
pub(super) async fn is_valid(rule: &Judge, payment: &Payment) -> Step {
    let reply = rule.accepts(payment.verify()).await?;
    let verdict = (&reply["isValid"], &reply["invalidReason"]);
    rule.equal("isValid and invalidReason", verdict, (true, ()))?;
    rule.equal("payer", &reply["payer"], &payment.authorization.body.payer)
}

/// The payment settles, for the first time, with a receipt that is right.
pub(super) async fn settles(t: &Trial, rule: &Judge, payment: &Payment) -> Step<Reply> {
    let began = t.now();
    let reply = succeeds(rule, payment).await?;
    let replayed = &reply["extensions"][REPLAYED_EXTENSION];
    rule.holds(replayed != true, "no `anet.replayed`", replayed)?;
    has_receipt(t, rule, &reply, payment, began)?;
    Ok(reply)
}

/// Settles a payment that only sets the scene.
pub(super) async fn pay(t: &Trial, payment: &Payment) -> Step<Reply> {
    let reply = t.call(payment.settle()).await?;
    if reply["success"] != true {
        return Err(reply.lacks("the settlement of a valid payment").into());
    }
    Ok(reply)
}

/// Redeems credit to set the scene.
pub(super) async fn redeem(t: &Trial, agent: &Agent, amount: u64) -> Step<Reply> {
    let payment = agent.payment(t.hub().aid(), amount);
    t.call(payment.redeem("")).await
}

/// The payment is known as the one that settled with the answer `first`.
pub(super) async fn repeats(t: &Trial, rule: &Judge, payment: &Payment, first: &Reply) -> Step {
    rule.declined(&t.send(payment.verify()).await?, &[DUPLICATE_NONCE])?;
    let again = succeeds(rule, payment).await?;
    let (extensions, before) = (&again["extensions"], &first["extensions"]);
    rule.equal(REPLAYED_EXTENSION, &extensions[REPLAYED_EXTENSION], true)?;
    let receipt = &extensions[RECEIPT_EXTENSION];
    rule.equal("the receipt", receipt, &before[RECEIPT_EXTENSION])
}

/// Verify and settle both refuse the payment for `reason`. Returns settle's answer.
pub(super) async fn is_declined(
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
pub(super) fn has_receipt(
    t: &Trial,
    rule: &Judge,
    reply: &Reply,
    payment: &Payment,
    began: u64,
) -> Step {
    let rule = rule.on(reply);
    let receipt = rule.completes(Payment::receipt_in(reply))?;
    let at = receipt.body.settled_at.cast_unsigned();
    let signed = receipt.verify(&t.hub_kel()?, at).map(drop);
    rule.verifies("a receipt that the hub has signed", signed)?;
    let (actual, due) = (receipt.body, payment.receipt_at(at));
    rule.holds(actual == due, format!("{due:?}"), format!("{actual:?}"))?;
    is_recent(t, &rule, "the receipt's time", at, began)
}

/// `at` is UTC text with nine fraction digits, for a moment from `began` to now.
pub(super) fn is_stamp(t: &Trial, rule: &Judge, at: &Value, began: u64) -> Step {
    let text = at.as_str().unwrap_or_default();
    let moment = rule.verifies("`at` as RFC 3339 text", text.parse::<Timestamp>())?;
    rule.equal("at", at, format!("{moment:.9}"))?;
    let ms = moment.as_millisecond().cast_unsigned();
    is_recent(t, rule, "at", ms, began)
}

/// One member of each row of a list.
pub(super) fn column(rows: &Value, member: &str) -> Vec<Value> {
    let rows = rows.as_array().into_iter().flatten();
    rows.map(|row| row[member].clone()).collect()
}

/// The agent's ledger has exactly these changes, each with its reason, oldest first.
pub(super) async fn has_entries(rule: &Judge, agent: &Agent, due: &[(i64, &str)]) -> Step<Reply> {
    let ledger = rule.accepts(agent.signed(Route::Ledger)).await?;
    let (deltas, reasons) =
        (column(&ledger["entries"], "delta"), column(&ledger["entries"], "reason"));
    let entries: Vec<_> = deltas.into_iter().zip(reasons).collect();
    rule.equal("each delta and reason", entries, due)?;
    Ok(ledger)
}

/// Each named member of `object` has its value; null stands for a member that is absent.
pub(super) fn has_members(rule: &Judge, object: &Value, due: Value) -> Step {
    let mut members = due.as_object().into_iter().flatten();
    members.try_for_each(|(name, value)| rule.equal(name, &object[name], value))
}

/// The member is text that is not empty.
pub(super) fn has_prose(rule: &Judge, reply: &Reply, member: &str) -> Step {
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
