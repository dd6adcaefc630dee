//! Payments that move credit, once.

use hubcheck_wire::b64;
use hubcheck_wire::payment::RECEIPT_EXTENSION;
use hubcheck_wire::registry::constant;

use super::books::Books;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/settle/moves-the-signed-amount", moves)
            .proves(&["PAY-35", "PAY-01", "PAY-02", "PAY-04", "SUP-16", "PAY-29", "PAY-20"]),
        Check::new("payments/settle/repeat-moves-nothing", repeat)
            .proves(&["PAY-30.a", "PAY-36.a", "PAY-03"]),
        Check::new("payments/settle/spends-no-more-than-the-balance", whole_balance)
            .proves(&["PAY-34", "SUP-16", "PAY-36.a", "PAY-33.a", "PAY-36.b"]),
        Check::new("payments/settle/pays-a-task-once", once_a_task)
            .proves(&["PAY-33.a", "PAY-30.a", "PAY-33.b", "PAY-08.b"]),
        Check::new("payments/settle/no-payer-blocks-another", no_blocking)
            .proves(&["PAY-33.b", "PAY-36.a"]),
        Check::new("payments/settle/pays-oneself", oneself)
            .proves(&["PAY-36.a", "PAY-34", "PAY-37"]),
        Check::new("payments/settle/ignores-what-it-does-not-use", lenient)
            .proves(&["PAY-09", "PAY-36.a"]),
        Check::new("payments/settle/speaks-standard-base64", alphabet).proves(&["JSON-18.b"]),
    ]
    .map(funded)
    .into()
}

async fn moves(t: Trial) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-35"));
    let payment = for_task(&alice, bob.aid(), &unique_text(&t));
    for _ in 0..2 {
        is_valid(&rule, &payment).await?;
        is_valid(&rule, &alice.payment(bob.aid(), FUNDS)).await?;
    }
    has(&rule.case("the payer after verify"), &alice, FUNDS).await?;
    has(&rule.case("the payee after verify"), &bob, 0).await?;
    settles(&t, &rule.clone().and("PAY-01").and("PAY-02").and("PAY-04"), &payment).await?;
    let rule = rule.and("SUP-16");
    has(&rule.case("the payer"), &alice, FUNDS - PRICE).await?;
    has(&rule.case("the payee"), &bob, PRICE).await?;

    let (mut generous, rule) = (alice.payment(bob.aid(), PRICE), t.rule("PAY-29"));
    generous.requirements["amount"] = json!("1");
    settles(&t, &rule, &generous).await?;
    has(&rule, &alice, FUNDS - 2 * PRICE).await?;
    has(&rule, &bob, 2 * PRICE).await?;

    let all_day = altered(&bob, alice.aid(), |it| {
        it.not_after = it.issued_at + constant::AUTHORIZATION_WINDOW_MS.cast_signed()
    });
    settles(&t, &t.rule("PAY-20").case("the longest window"), &all_day).await?;
    settles(&t, &t.rule("PAY-04").case("1 credit"), &bob.payment(alice.aid(), 1)).await.map(drop)
}

async fn repeat(t: Trial) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-30.a"));
    let payment = alice.payment(bob.aid(), PRICE);
    let first = pay(&t, &payment).await?;
    repeats(&t, &rule, &payment, &first).await?;
    has(&rule, &alice, FUNDS - PRICE).await?;
    has(&rule, &bob, PRICE).await?;

    let mut sibling = payment.authorization.body.clone();
    sibling.amount = FUNDS - PRICE;
    let sibling = Payment::new(sibling, &alice.identity);
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let moving = t.rule("PAY-36.a").case("another payment with the same nonce");
    is_taken(&t.rule("PAY-03"), &books.follows(&moving, &sibling, sibling.settle()).await?)?;
    repeats(&t, &rule.case("after another payment"), &payment, &first).await
}

fn is_taken(rule: &Judge, reply: &Reply) -> Step {
    rule.on(reply).holds(is_granted(reply), "a success", json!(reply.payment_reason()))
}

async fn whole_balance(t: Trial) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-34"));
    for amount in [FUNDS + 1, (1 << 32) + 1, MOST_CREDITS] {
        let payment = alice.payment(bob.aid(), amount);
        // A refusal that is remembered as a settlement shows the second time.
        for _ in 0..2 {
            is_declined(&t, &rule.case(amount), &payment, INSUFFICIENT_FUNDS).await?;
        }
    }
    let (task, other_task) = (unique_text(&t), unique_text(&t));
    let [early, given_up] = [&task, &other_task].map(|task| for_task(&alice, bob.aid(), task));
    is_valid(&rule, &early).await?;
    settles(&t, &rule, &alice.payment(bob.aid(), FUNDS)).await?;
    for payment in [&early, &given_up] {
        is_declined(&t, &rule, payment, INSUFFICIENT_FUNDS).await?;
    }
    has(&t.rule("SUP-16"), &alice, 0).await?;
    has(&t.rule("SUP-16"), &bob, FUNDS).await?;

    grant(&t, &alice, 2 * PRICE).await?;
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let moving = t.rule("PAY-36.a").case("refused before, and funded since");
    is_taken(&t.rule("PAY-36.b"), &books.follows(&moving, &early, early.settle()).await?)?;
    let anew = for_task(&alice, bob.aid(), &other_task);
    settles(&t, &t.rule("PAY-33.a").case("a task that was never paid"), &anew).await.map(drop)
}

async fn once_a_task(t: Trial) -> Step {
    let ((alice, bob), carol) = (parties(&t).await?, account(&t, FUNDS).await?);
    let task = unique_text(&t);
    let (paid, rule) = (for_task(&alice, bob.aid(), &task), t.rule("PAY-33.a"));
    let first = pay(&t, &paid).await?;
    let again = |pay_to, amount| {
        altered(&alice, pay_to, |it| (it.interaction_id, it.amount) = (task.clone(), amount))
    };
    for (case, second) in [
        ("another nonce", again(bob.aid(), PRICE)),
        ("another amount", again(bob.aid(), 1)),
        ("another payee", again(carol.aid(), PRICE)),
    ] {
        let reply = is_declined(&t, &rule.case(case), &second, DUPLICATE_BINDING).await?;
        rule.detail().case(case).equal(ORIGINAL, &reply["extensions"][ORIGINAL], paid.id())?;
    }
    repeats(&t, &t.rule("PAY-30.a"), &paid, &first).await?;
    has(&rule, &alice, FUNDS - PRICE).await?;
    settles(&t, &rule.case("another task"), &for_task(&alice, bob.aid(), &format!("{task}2")))
        .await?;

    let rule = t.rule("PAY-08.b").case("paid before, and no funds");
    is_declined(&t, &rule, &again(bob.aid(), FUNDS), DUPLICATE_BINDING).await?;
    let rule = t.rule("PAY-33.b").detail();
    let with_nul = for_task(&carol, bob.aid(), &format!("{}\0", unique_text(&t)));
    is_declined(&t, &rule.case("U+0000"), &with_nul, MALFORMED).await?;
    for _ in 0..2 {
        settles(&t, &rule.case("no task"), &carol.payment(bob.aid(), PRICE)).await?;
    }
    Ok(())
}

/// Mallory gets in first, with Alice's task and nonce.
async fn no_blocking(t: Trial) -> Step {
    let ((alice, bob), mallory) = (parties(&t).await?, account(&t, FUNDS).await?);
    let mut books = Books::open(&t, &[&alice, &bob, &mallory]).await?;
    let (alices, moving) = (for_task(&alice, bob.aid(), &unique_text(&t)), t.rule("PAY-36.a"));
    let copy =
        Authorization { payer: mallory.aid().to_owned(), ..alices.authorization.body.clone() };
    books.takes(&moving, &Payment::new(copy, &mallory.identity), Route::X402Settle).await?;
    for request in [alices.verify(), alices.settle()] {
        is_taken(&t.rule("PAY-33.b"), &books.follows(&moving, &alices, request).await?)?;
    }
    Ok(())
}

async fn oneself(t: Trial) -> Step {
    let (alice, rule) = (account(&t, FUNDS).await?, t.rule("PAY-37"));
    let too_much = alice.payment(alice.aid(), FUNDS + 1);
    let books = Books::open(&t, &[&alice]).await?;
    books.refuses(&t.rule("PAY-34").case("to oneself"), too_much.settle()).await?;
    is_declined(&t, &rule, &too_much, INSUFFICIENT_FUNDS).await?;
    settles(&t, &rule, &alice.payment(alice.aid(), PRICE)).await?;
    has(&t.rule("PAY-36.a"), &alice, FUNDS).await?;
    let ledger = t.call(alice.signed(Route::Ledger)).await?;
    let due = json!([FUNDS, -PRICE.cast_signed(), PRICE]);
    rule.equal("each delta", column(&ledger["entries"], "delta"), due)
}

async fn lenient(t: Trial) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-09"));
    let mut payment = alice.payment(bob.aid(), PRICE);
    for (terms, number) in [(&mut payment.accepted, 1), (&mut payment.requirements, 2)] {
        terms["asset"] = json!(format!("asset-{number}"));
        terms["maxTimeoutSeconds"] = json!(number);
        terms["extra"] = json!({"note": number});
        terms["unheard_of"] = json!([number]);
    }
    let mut body = payment.body();
    body["x402Version"] = json!(1);
    body["unheard_of"] = json!(true);
    body["paymentPayload"]["x402Version"] = json!(0);
    body["paymentPayload"]["resource"] = json!({"url": "urn:example:echo"});
    body["paymentPayload"]["payload"]["unheard_of"] = json!({});
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    for route in FACILITATOR {
        let request = Request::to(route).json(body.clone());
        is_taken(&rule, &books.follows(&t.rule("PAY-36.a"), &payment, request).await?)?;
    }
    Ok(())
}

/// Amounts of one, two and three bytes give a receipt each length of padding.
async fn alphabet(t: Trial) -> Step {
    let amounts = [1, u8::MAX.into(), u16::MAX.into()];
    let (alice, bob) = (account(&t, amounts.iter().sum()).await?, account(&t, 0).await?);
    let rule = t.rule("JSON-18.b");
    for amount in amounts {
        let reply = rule.accepts(alice.payment(bob.aid(), amount).settle()).await?;
        let receipt = format!("/extensions/{RECEIPT_EXTENSION}");
        let text = rule.completes(reply.text(&receipt))?;
        rule.verifies("padded standard base64", b64::decode_standard(text))?;
    }
    Ok(())
}
