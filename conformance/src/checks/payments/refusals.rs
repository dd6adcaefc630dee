//! Payments with one fault, or two, at verify and settle.

use super::draft::Draft;
use super::faults::*;
use super::steps::*;
use super::sweep;
use crate::checks::prelude::*;

const GROUPS: [(&str, &[BadPayment]); 4] = [
    ("payee", OF_THE_PAYEE),
    ("payload", OF_THE_PAYLOAD),
    ("terms", OF_THE_TERMS),
    ("time", OF_THE_TIME),
];
/// The first rule whose refusals name the payment (PAY-10).
const FIRST_NAMING_RULE: &str = "PAY-20";
/// Where this rule's faults are found depends on the route and on the hub's peers (PAY-15).
const FORWARDING_RULE: &str = "PAY-17";

pub(super) fn checks() -> Vec<Check> {
    let of_group = |(name, faults): (&str, &'static [BadPayment])| {
        let id = format!("payments/refusal/faulty-{name}-moves-nothing");
        funded(Check::new(id, move |t| with_funds(t, faults)))
            .proves_each(faults.iter().map(|fault| fault.rule))
            .proves_each(sweep::rules_of(faults))
            .proves(&["PAY-08.a"])
    };
    let others = [
        Check::new("payments/refusal/names-its-reason", without_funds)
            .proves_each(["PAY-34", "PAY-08.a", "PAY-08.b", "PAY-10"])
            .proves_each(every_fault().map(|fault| fault.rule))
            .agents(2),
        Check::new("payments/refusal/first-fault-answers", in_order)
            .proves(&["PAY-08.b", "PAY-13", "PAY-15.a"])
            .agents(2),
        Check::new("payments/refusal/amounts-have-one-spelling", spellings)
            .proves(&["PAY-05"])
            .agents(2),
        Check::new("payments/refusal/authorization-is-text", not_text)
            .proves(&["PAY-18"])
            .agents(2),
        Check::new("payments/refusal/no-redemption-without-funds", unfunded_redemption)
            .proves(&["PAY-34"])
            .agents(1),
        funded(Check::new("payments/refusal/departed-agents-take-no-part", departed))
            .proves(&["PAY-14", "PAY-22"]),
    ];
    GROUPS.map(of_group).into_iter().chain(others).collect()
}

fn every_fault() -> impl Iterator<Item = &'static BadPayment> {
    GROUPS.into_iter().flat_map(|(_, faults)| faults)
}

/// A payment whose one fault is that the payer cannot afford it, so nothing can move.
async fn unaffordable(t: &Trial, payer: &Agent, payee: &Agent) -> Step<Draft> {
    let amount = payer.balance().await?.min(MOST_CREDITS - 2 * PRICE) + PRICE;
    Ok(Draft::new(t, payer, payee, payee.aid(), amount))
}

async fn with_funds(t: Trial, faults: &'static [BadPayment]) -> Step {
    let explains = |fault: &BadPayment, reply: &Reply| {
        names_the_fault(&t, fault, reply)?;
        t.rule("PAY-08.a").case(fault.name).answered(reply, &[Answer::Ok])
    };
    sweep::move_nothing(&t, &FACILITATOR, faults, explains).await
}

fn names_the_fault(t: &Trial, fault: &BadPayment, reply: &Reply) -> Step {
    let rule = t.rule(fault.rule).case(fault.name);
    if fault.is_harmful { rule } else { rule.detail() }.declined(reply, fault.reasons)
}

/// A member of the wrong type may also be a 400 (PAY-11), so the status is left open.
async fn not_text(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let valid = unaffordable(&t, &alice, &bob).await?.body();
    in_any_order!(for value in [json!(1), json!(true), json!([]), json!({})] {
        let (rule, mut body) = (t.rule("PAY-18").case(&value), valid.clone());
        body["paymentPayload"]["payload"]["authorization"] = value;
        for route in FACILITATOR {
            rule.declined(&t.send(Request::to(route).json(body.clone())).await?, &[MALFORMED])?;
        }
    });
    Ok(())
}

async fn unfunded_redemption(t: Trial) -> Step {
    let alice = t.agent().await?;
    let amount = alice.balance().await?.min(MOST_CREDITS - PRICE) + PRICE;
    let reply = t.send(alice.payment(t.hub().aid(), amount).redeem("")).await?;
    Stop::excusing(&reply).map_or(Ok(()), Err)?;
    t.rule("PAY-34").holds(!is_granted(&reply), "a refusal", reply.summary())
}

async fn without_funds(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let twin = unaffordable(&t, &alice, &bob).await?;
    for route in FACILITATOR {
        let reply = t.send(twin.request(route)).await?;
        t.rule("PAY-34").declined(&reply, &[INSUFFICIENT_FUNDS])?;
        describes(&t, &reply, Some(&twin.payment))?;
        in_any_order!(for fault in every_fault() {
            let draft = twin.with(fault);
            let reply = t.rule("PAY-08.a").case(fault.name).accepts(draft.request(route)).await?;
            // A hub that looks at the funds first has said nothing about the fault.
            if reply.payment_reason() != Some(INSUFFICIENT_FUNDS) {
                names_the_fault(&t, fault, &reply)?;
            }
            is_first(&t, fault, "no funds", &reply)?;
            if fault.rule != FORWARDING_RULE {
                let named = (fault.rule >= FIRST_NAMING_RULE).then_some(&draft.payment);
                describes(&t, &reply, named)?;
            }
        });
    }
    Ok(())
}

/// The refusal tells of `payment`, or of none.
fn describes(t: &Trial, reply: &Reply, payment: Option<&Payment>) -> Step {
    let order = payment.map(|it| &it.authorization.body);
    let mut due = json!({"payer": order.map(|it| &it.payer)});
    if reply.request().route() == Some(Route::X402Settle) {
        due["amount"] = json!(order.map(|it| it.amount.to_string()));
        due["transaction"] = json!(payment.map(Payment::id).unwrap_or_default());
        due["network"] = json!(hubcheck_wire::payment::network(t.hub().aid()));
    }
    let rule = t.rule("PAY-10").case(reply.payment_reason().unwrap_or_default());
    has_members(&rule.on(reply), reply.json(), due)
}

fn is_first(t: &Trial, fault: &BadPayment, beside: &str, reply: &Reply) -> Step {
    let rule = t.rule("PAY-08.b").case(format!("{}, and {beside}", fault.name));
    rule.declined(reply, fault.reasons.get(..1).unwrap_or_default())
}

async fn in_order(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let twin = unaffordable(&t, &alice, &bob).await?;
    let faults: Vec<_> = every_fault().filter(|it| it.rule != FORWARDING_RULE).collect();
    // Each fault meets the next one that has another reason.
    in_any_order!(for (at, first) in faults.iter().enumerate() {
        let mut later = faults.iter().skip(at);
        let Some(next) = later.find(|it| it.reasons.first() != first.reasons.first()) else {
            return Ok(());
        };
        for route in FACILITATOR {
            let reply = t.send(twin.with(next).with(first).request(route)).await?;
            is_first(&t, first, next.name, &reply)?;
        }
    });

    let to_the_hub = alice.payment(t.hub().aid(), twin.payment.authorization.body.amount);
    is_declined(&t, &t.rule("PAY-13"), &to_the_hub, PAYEE_MISMATCH).await?;

    let mut foreign = twin.payment;
    foreign.accepted["network"] = json!(ELSEWHERE);
    foreign.accepted["scheme"] = json!(OTHER_SCHEME);
    let reply = t.send(foreign.verify()).await?;
    t.rule("PAY-15.a").declined(&reply, &[NETWORK_MISMATCH])
}

async fn spellings(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let twin = unaffordable(&t, &alice, &bob).await?.payment;
    let amount = twin.authorization.body.amount;
    in_any_order!(for text in [
        format!("0{amount}"),
        format!("+{amount}"),
        format!("-{amount}"),
        format!(" {amount}"),
        format!("{amount}.0"),
        (MOST_CREDITS + 1).to_string(),
        String::new(),
    ] {
        let rule = t.rule("PAY-05").case(format!("`{text}`"));
        let (mut required, mut accepted) = (twin.clone(), twin.clone());
        required.requirements["amount"] = json!(text);
        accepted.accepted["amount"] = json!(text);
        is_declined(&t, &rule, &required, BAD_REQUIREMENTS).await?;
        is_declined(&t, &rule, &accepted, INVALID_AMOUNT).await?;
    });
    Ok(())
}

async fn departed(t: Trial) -> Step {
    let (alice, bob) = (account(&t, FUNDS).await?, account(&t, FUNDS).await?);
    pay(&t, &alice.payment(bob.aid(), PRICE)).await?;
    pay(&t, &bob.payment(alice.aid(), PRICE)).await?;
    bob.leave().await?;
    let (to_bob, from_bob) = (alice.payment(bob.aid(), PRICE), bob.payment(alice.aid(), PRICE));
    is_declined(&t, &t.rule("PAY-14"), &to_bob, PAYEE_NOT_LOCAL).await?;
    is_declined(&t, &t.rule("PAY-22"), &from_bob, UNKNOWN_PAYER).await?;
    has(&t.rule("PAY-14").and("PAY-22"), &alice, FUNDS).await
}
