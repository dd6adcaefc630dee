//! The hub as the payee's hub, with a peer that would settle anything, any number of times.

use hubcheck_client::PeerAnswer;

use super::{inbound, outbound, rotate_peer, settles_next, with_peer};
use crate::checks::payments::amounts::{SHORT, SUFFICIENT, WEALTH, priced};
use crate::checks::payments::books::Books;
use crate::checks::payments::draft::Draft;
use crate::checks::payments::faults::{BadPayment, OF_THE_PAYEE, OF_THE_PAYLOAD, OF_THE_TERMS};
use crate::checks::payments::privacy::{Secrets, searching};
use crate::checks::payments::repeats::Event;
use crate::checks::payments::steps::*;
use crate::checks::prelude::*;

/// The rules of the payload that need neither the payer's key nor its account.
const JUDGED_BY_ANY_HUB: [&str; 3] = ["PAY-17", "PAY-19", "PAY-21"];

pub(super) fn checks() -> Vec<Check> {
    vec![
        with_peer("unmet-terms-credit-nothing", unmet_terms)
            .proves(&["FSET-02.c", "FSET-25"])
            .agents(2),
        funded(with_peer("receipt-never-credits-again", after_each_event))
            .proves(&["FSET-20", "FSET-25"]),
        with_peer("receipt-never-credits-again-later", later).proves(&["FSET-20"]).frozen_clock(),
        with_peer("peers-credit-never-overflows", ceiling)
            .proves(&["PAY-51.a", "FSET-25"])
            .agents(2),
        funded(with_peer("amounts-cross-exactly", exact)).proves(&["FSET-25"]),
        searching(with_peer("public-routes-show-no-payment", privately)),
    ]
}

fn faults() -> impl Iterator<Item = &'static BadPayment> {
    let payload = OF_THE_PAYLOAD.iter().filter(|it| JUDGED_BY_ANY_HUB.contains(&it.rule));
    OF_THE_PAYEE.iter().chain(payload).chain(OF_THE_TERMS).filter(|it| it.is_harmful)
}

async fn unmet_terms(t: Trial) -> Step {
    let (payee, neighbour, peer) = (t.agent().await?, t.agent().await?, t.peer()?);
    let mut books = Books::open(&t, &[&payee, &neighbour]).await?;
    let mut valid = Draft::new(&t, &t.agent_at(peer), &payee, payee.aid(), PRICE);
    neighbour.aid().clone_into(&mut valid.rival);
    for round in ["before it is credited", "once it is credited"] {
        for fault in faults() {
            let draft = valid.with(fault);
            settles_next(&t, peer, &draft.payment);
            let rule = t.rule("FSET-02.c").case(format!("{}, {round}", fault.name));
            let reply = books.refuses(&rule, draft.request(Route::X402Settle)).await?;
            rule.declined(&reply, fault.reasons)?;
        }
        settles_next(&t, peer, &valid.payment);
        books.takes(&t.rule("FSET-25"), &valid.payment, Route::X402Settle).await?;
    }
    Ok(())
}

async fn after_each_event(t: Trial) -> Step {
    let (mut payee, peer) = (account(&t, 0).await?, t.peer()?);
    let (mut books, moving) = (Books::open(&t, &[&payee]).await?, t.rule("FSET-25"));
    let mut payer = t.agent_at(peer);
    let payment = payer.payment(payee.aid(), PRICE);
    let sibling = Authorization { amount: 1, ..payment.authorization.body.clone() };
    for payment in [&payment, &Payment::new(sibling, &payer.identity)] {
        settles_next(&t, peer, payment);
        books.takes(&moving, payment, Route::X402Settle).await?;
    }
    for event in Event::ALL {
        event.befall(&t, &mut payee, &mut books).await?;
        // The same authorization, with another signature.
        payer.identity.rotate(Some(peer.aid()), t.now());
        let again = Payment::new(payment.authorization.body.clone(), &payer.identity);
        settles_next(&t, peer, &again);
        let rule = t.rule("FSET-20").case(format!("a repeat after: {event:?}"));
        books.follows(&rule, &again, again.settle()).await?;
    }
    Ok(())
}

async fn later(t: Trial) -> Step {
    let (payee, rule) = (account(&t, 0).await?, t.rule("FSET-20"));
    let (mut books, payment) = (Books::open(&t, &[&payee]).await?, inbound(&t, &payee, PRICE)?);
    books.takes(&rule, &payment, Route::X402Settle).await?;
    let credited_at = t.now();
    rotate_peer(&t).await?;
    for wait in [HOUR, 2 * DAY, 7 * DAY, 8 * DAY, 40 * DAY] {
        t.advance_to(credited_at + wait).await?;
        books.takes(&rule, &inbound(&t, &payee, 1)?, Route::X402Settle).await?;
        // A hub may forget a payment once its receipt is too old to be credited (FSET-18).
        let anew = (wait < 7 * DAY).then_some(("a new receipt", t.now()));
        for (case, dated) in [("the first receipt", credited_at)].into_iter().chain(anew) {
            let settled = t.peer()?.settlement(&payment, payment.receipt_at(dated));
            t.peer()?.always(Route::FedSettle, PeerAnswer::ok(settled));
            let rule = rule.case(format!("{case}, {} h later", wait / HOUR));
            books.follows(&rule, &payment, payment.settle()).await?;
        }
    }
    Ok(())
}

async fn ceiling(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let most = inbound(&t, &alice, MOST_CREDITS - 1)?;
    books.takes(&t.rule("FSET-25"), &most, Route::X402Settle).await?;
    for (payee, amount) in [(&alice, 2), (&bob, 2), (&alice, MOST_CREDITS)] {
        let rule = t.rule("PAY-51.a").case(format!("{amount} more from a peer"));
        books.refuses(&rule, inbound(&t, payee, amount)?.settle()).await?;
    }
    Ok(())
}

async fn exact(t: Trial) -> Step {
    let (alice, peer) = (account(&t, WEALTH).await?, t.peer()?);
    let mut books = Books::open(&t, &[&alice]).await?;
    let sufficient = SUFFICIENT.map(|terms| (terms, true));
    for ((amount, price), suffices) in sufficient.into_iter().chain(SHORT.map(|it| (it, false))) {
        let rule = t.rule("FSET-25").case(format!("{amount} for a price of {price}"));
        let incoming = priced(inbound(&t, &alice, amount)?, price);
        let outgoing = priced(alice.payment(t.agent_at(peer).aid(), amount), price);
        for (payment, request) in
            [(&incoming, incoming.settle()), (&outgoing, outbound(&t, &outgoing)?)]
        {
            match suffices {
                true => books.follows(&rule, payment, request).await?,
                false => books.refuses(&rule, request).await?,
            };
        }
    }
    Ok(())
}

/// Two in each direction, so that no total is the amount of one.
async fn privately(t: Trial) -> Step {
    let (mut secrets, peer) = (Secrets::new(&t).await?, t.peer()?);
    for pay_to in [secrets.payee.aid(), secrets.payer.aid()].map(str::to_owned) {
        let abroad = t.agent_at(peer);
        let incoming = secrets.mark(&t, abroad.authorization(&pay_to, PRICE), Some(&abroad));
        settles_next(&t, peer, &incoming);
        pay(&t, &incoming).await?;
        let outgoing = secrets.mark(&t, secrets.payer.authorization(abroad.aid(), PRICE), None);
        granted(t.send(outbound(&t, &outgoing)?).await?)?;
    }
    secrets.are_kept(&t).await
}
