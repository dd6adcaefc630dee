//! What a peer owes the hub, and its discharge.

use hubcheck_client::PeerHub;
use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, Receipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::Value;

use super::{
    from, funded_agent, funding, inbound, outbound, rotate_peer, settle, settles_next, with_peer,
};
use crate::checks::prelude::*;

const OWED: u64 = 40;

pub(super) fn checks() -> Vec<Check> {
    vec![
        with_peer("discharge-lowers-the-debt-once", discharges).proves(&[
            "FCLR-04.a",
            "FSET-22.a",
            "FCLR-02.a",
            "FCLR-03.a",
            "FSET-24",
            "FCLR-02.b",
            "FCLR-03.b",
            "FCLR-04.b",
        ]),
        with_peer("faulty-discharges-lower-nothing", faulty_discharges).proves(&[
            "FCLR-01.a",
            "FSET-24",
            "FCLR-01.b",
        ]),
        with_peer("each-peer-discharges-its-own-debt", own_debt)
            .proves(&["FSET-24", "FSET-22.a", "FCLR-01.b", "FCLR-03.a"])
            .peers(2),
        with_peer("discharge-never-applies-again", never_again)
            .proves(&["FCLR-02.a", "FCLR-01.b", "FSET-24"])
            .frozen_clock(),
        with_peer("discharge-revives-no-payment", revives_nothing).proves(&[
            "FSET-20",
            "FSET-24",
            "FCLR-02.a",
        ]),
        funding(with_peer("debts-are-not-netted", not_netted)).proves(&["FCLR-04.a"]),
    ]
}

async fn discharges(t: Trial) -> Step {
    let payee = t.agent().await?;
    let payment = inbound(&t, &payee, OWED)?;
    // Neither a repeat nor a refusal adds to the debt.
    for _ in 0..2 {
        settle(&t, payment.settle()).await?;
    }
    t.send(t.agent_at(t.peer()?).payment(payee.aid(), 1).settle()).await?;

    let rule = t.rule("FCLR-04.a");
    let first = rule.accepts(clear(&t, "first", 5)?).await?;
    rule.equal("peer", &first["peer"], t.peer()?.aid())?;
    rule.and("FSET-22.a").equal("owed", &first["owed"], OWED - 5)?;
    owes(&t.rule("FCLR-02.a"), clear(&t, "first", 5)?, OWED - 5).await?;
    t.rule("FCLR-03.a").refuses(clear(&t, "rest", OWED - 4)?, Reason::BadRequest).await?;
    owes(&t.rule("FSET-24"), clear(&t, "second", 1)?, OWED - 6).await?;

    // A 200 that lowers nothing would make the debtor write off what it still owes.
    let rule = t.rule("FCLR-03.b");
    let reply = rule.accepts(clear(&t, "rest", OWED - 6)?).await?;
    if reply.is_ok() {
        rule.equal("owed", &reply["owed"], 0)?;
        owes(&t.rule("FCLR-02.b"), clear(&t, "first", 9)?, 0).await?;
    }
    t.rule("FCLR-04.b").equal("the payee's credits", payee.balance().await?, OWED)
}

async fn faulty_discharges(t: Trial) -> Step {
    let (payee, peer, other) = (t.agent().await?, t.peer()?, t.stranger());
    settle(&t, inbound(&t, &payee, OWED)?.settle()).await?;
    let statement = |id| peer.statement(t.hub(), id, 1);
    let altered = |id, member: &str, value: Value| {
        let mut body = peer.discharge(statement(id));
        body[member] = value;
        from(&t, peer, Route::FedClear, body)
    };
    let padded = b64::encode(statement("c").sign(&peer.identity()).encode()) + "=";
    let malformed = [
        ("an unknown member", altered("a", "payee", "x".into())),
        ("another peer_aid", altered("b", "peer_aid", other.aid().into())),
        ("padding", altered("c", "receipt", padded.into())),
    ];
    for (name, request) in malformed {
        t.rule("FCLR-01.a").case(name).refuses(request, Reason::BadRequest).await?;
    }
    let (mut raised, mut forged) =
        (statement("d").sign(&peer.identity()), statement("d").sign(&other.identity));
    raised.body.amount += 1;
    let signed =
        |receipt: &Signed<Receipt>| altered("d", "receipt", b64::encode(receipt.encode()).into());
    let by_another = signed(&forged);
    forged.attribution.signer = peer.aid().to_owned();
    forged.attribution.key_state_seq = peer.identity().seq();
    let stating = |receipt| from(&t, peer, Route::FedClear, peer.discharge(receipt));
    let other = other.aid().to_owned();
    for (name, request) in [
        ("an altered amount", signed(&raised)),
        ("another signer", by_another),
        ("another key", signed(&forged)),
        ("no receipt", altered("e", "receipt", "AA".into())),
        ("an amount of 2^64-1", stating(Receipt { amount: u64::MAX, ..statement("f") })),
        ("another payer", stating(Receipt { payer: other.clone(), ..statement("g") })),
        ("another payee", stating(Receipt { pay_to: other.clone(), ..statement("h") })),
    ] {
        t.rule("FCLR-01.b").case(name).refuses(request, Reason::BadRequest).await?;
    }
    owes(&t.rule("FSET-24").case("a forgery's id"), clear(&t, "d", 1)?, OWED - 1).await?;

    let rule = t.rule("FCLR-01.b").detail();
    let nothing = stating(Receipt { amount: 0, ..statement("j") });
    rule.case("an amount of 0").refuses(nothing, Reason::BadRequest).await?;
    let ahead = (t.now() + HOUR).cast_signed();
    let odd = Receipt { network: payment::network(&other), settled_at: ahead, ..statement("i") };
    owes(&rule.case("another network and time"), stating(odd), OWED - 2).await
}

async fn own_debt(t: Trial) -> Step {
    const SMALL: u64 = 3;
    let (payee, [first, second]) = (t.agent().await?, t.peers()?);
    let by = |peer: &PeerHub, id, amount| {
        from(&t, peer, Route::FedClear, peer.discharge(peer.statement(t.hub(), id, amount)))
    };
    settle(&t, inbound(&t, &payee, OWED)?.settle()).await?;
    let rule = t.rule("FCLR-03.a");
    rule.case("a peer that owes nothing").refuses(by(second, "a", 1), Reason::BadRequest).await?;
    let payment = t.agent_at(second).payment(payee.aid(), SMALL);
    settles_next(&t, second, &payment);
    settle(&t, payment.settle()).await?;
    let too_much = by(second, "b", SMALL + 1);
    rule.case("more than its own debt").refuses(too_much, Reason::BadRequest).await?;

    let firsts = first.statement(t.hub(), "c", 1);
    let (relayed, mut relabelled) =
        (first.discharge(firsts.clone()), first.discharge(firsts.clone()));
    relabelled["peer_aid"] = second.aid().into();
    for (case, body) in [
        ("another peer's discharge", relayed),
        ("another peer's statement", relabelled),
        ("a statement in another peer's name", second.discharge(firsts)),
    ] {
        let request = from(&t, second, Route::FedClear, body);
        t.rule("FCLR-01.b").case(case).refuses(request, Reason::BadRequest).await?;
    }
    let rule = t.rule("FSET-24").and("FSET-22.a");
    owes(&rule.case("the second peer"), by(second, "d", 1), SMALL - 1).await?;
    owes(&rule.case("the first peer"), by(first, "c", 1), OWED - 1).await
}

async fn never_again(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    settle(&t, inbound(&t, &payee, OWED)?.settle()).await?;
    let (statement, mut left) = (peer.statement(t.hub(), "first", 5), OWED - 5);
    let stating = |receipt| from(&t, peer, Route::FedClear, peer.discharge(receipt));
    let first = stating(statement.clone());
    owes(&t.rule("FSET-24"), first.clone(), left).await?;
    for days in [1, 7, 32] {
        t.advance(days * DAY).await?;
        left -= 1;
        owes(&t.rule("FSET-24"), clear(&t, &format!("after {days}"), 1)?, left).await?;
        still_owes(&t.rule("FCLR-02.a").case(format!("{days} more days")), first.clone(), left)
            .await?;
    }
    owes(&t.rule("FSET-24"), clear(&t, "rest", left)?, 0).await?;
    settle(&t, inbound(&t, &payee, OWED)?.settle()).await?;
    still_owes(&t.rule("FCLR-02.a").case("on a new debt"), first, OWED).await?;

    let former = rotate_peer(&t).await?;
    still_owes(&t.rule("FCLR-02.a").case("signed with a new key"), stating(statement), OWED)
        .await?;
    let stale = b64::encode(peer.statement(t.hub(), "stale", 1).sign(&former).encode());
    let stale = from(&t, peer, Route::FedClear, json!({"peer_aid": peer.aid(), "receipt": stale}));
    t.rule("FCLR-01.b").case("a retired key").refuses(stale, Reason::BadRequest).await?;
    owes(&t.rule("FSET-24"), clear(&t, "last", 1)?, OWED - 1).await
}

async fn revives_nothing(t: Trial) -> Step {
    let payee = t.agent().await?;
    let payment = inbound(&t, &payee, OWED)?;
    settle(&t, payment.settle()).await?;
    for (part, amount, left) in [("a part", 1, OWED - 1), ("the rest", OWED - 1, 0)] {
        let discharge = clear(&t, part, amount)?;
        owes(&t.rule("FSET-24"), discharge.clone(), left).await?;
        let (again, rule) = (t.send(discharge).await?, t.rule("FCLR-02.a").case(part));
        Stop::excusing(&again).map_or(Ok(()), Err)?;
        rule.holds(again.is_ok(), "200 for a discharge that is sent again", again.summary())?;
        t.send(payment.settle()).await?;
        let rule = t.rule("FSET-20").case(format!("sent again once {part} is discharged"));
        rule.equal("the payee's credits", payee.balance().await?, OWED)?;
    }
    Ok(())
}

async fn not_netted(t: Trial) -> Step {
    let agent = funded_agent(&t).await?;
    settle(&t, inbound(&t, &agent, OWED)?.settle()).await?;
    settle(&t, outbound(&t, &agent.payment(t.stranger().aid(), 30))?).await?;
    owes(&t.rule("FCLR-04.a"), clear(&t, "first", 1)?, OWED - 1).await
}

fn clear(t: &Trial, id: &str, amount: u64) -> Step<Request> {
    let peer = t.peer()?;
    Ok(from(t, peer, Route::FedClear, peer.discharge(peer.statement(t.hub(), id, amount))))
}

async fn owes(rule: &Judge, discharge: Request, left: u64) -> Step {
    rule.equal("owed", &rule.accepts(discharge).await?["owed"], left)
}

/// A hub may refuse a statement for its age; the next discharge then shows the debt.
async fn still_owes(rule: &Judge, repeat: Request, left: u64) -> Step {
    let reply = rule.answers(repeat, &[Answer::Ok, Answer::AnyRefusal]).await?;
    if reply.is_ok() { rule.equal("owed", &reply["owed"], left) } else { Ok(()) }
}
