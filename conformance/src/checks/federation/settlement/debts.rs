//! What hubs owe each other, and its discharge.

use hubcheck_client::PeerAnswer;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, Receipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::HOUR;
use serde_json::Value;

use super::{from, funded_agent, funding, inbound, outbound, settle, with_peer};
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
        funding(with_peer("debts-are-not-netted", not_netted)).proves(&["FCLR-04.a"]),
        funding(with_peer("operator-clears-what-is-due", clears_due))
            .proves(&["FSET-21.a", "FCLR-05", "FCLR-06"])
            .operates(ActionKind::ClearDebt),
    ]
}

async fn discharges(t: Trial) -> Step {
    let payee = t.agent().await?;
    settle(&t, inbound(&t, &payee, OWED)?.settle()).await?;

    let rule = t.rule("FCLR-04.a");
    let first = rule.accepts(clear(&t, "first", 5)?).await?;
    rule.equal("peer", &first["peer"], t.peer()?.aid())?;
    rule.and("FSET-22.a").equal("owed", &first["owed"], OWED - 5)?;
    owes(&t.rule("FCLR-02.a"), clear(&t, "first", 5)?, OWED - 5).await?;
    t.rule("FCLR-03.a").refuses(clear(&t, "rest", OWED - 4)?, Reason::BadRequest).await?;
    owes(&t.rule("FSET-24"), clear(&t, "second", 1)?, OWED - 6).await?;

    owes(&t.rule("FCLR-02.b"), clear(&t, "first", 9)?, OWED - 6).await?;
    owes(&t.rule("FCLR-03.b"), clear(&t, "rest", OWED - 6)?, 0).await?;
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
    let mut forged = statement("d").sign(&peer.identity());
    forged.body.amount += 1;
    let forged = altered("d", "receipt", b64::encode(forged.encode()).into());
    t.rule("FCLR-01.b").case("a bad signature").refuses(forged, Reason::BadRequest).await?;
    owes(&t.rule("FSET-24"), clear(&t, "valid", 1)?, OWED - 1).await?;

    let stating = |receipt| from(&t, peer, Route::FedClear, peer.discharge(receipt));
    let other = other.aid().to_owned();
    let ahead = (t.now() + HOUR).cast_signed();
    let odd = Receipt { network: payment::network(&other), settled_at: ahead, ..statement("i") };
    owes(&t.rule("FCLR-01.b").case("another network and time"), stating(odd), OWED - 2).await?;
    let invalid = [
        ("no receipt", altered("e", "receipt", "AA".into())),
        ("an amount of 0", stating(Receipt { amount: 0, ..statement("f") })),
        ("another payer", stating(Receipt { payer: other.clone(), ..statement("g") })),
        ("another payee", stating(Receipt { pay_to: other, ..statement("h") })),
    ];
    for (name, request) in invalid {
        t.rule("FCLR-01.b").case(name).refuses(request, Reason::BadRequest).await?;
    }
    Ok(())
}

async fn not_netted(t: Trial) -> Step {
    let agent = funded_agent(&t).await?;
    settle(&t, inbound(&t, &agent, OWED)?.settle()).await?;
    settle(&t, outbound(&t, &agent.payment(t.stranger().aid(), 30))?).await?;
    owes(&t.rule("FCLR-04.a"), clear(&t, "first", 1)?, OWED - 1).await
}

async fn clears_due(t: Trial) -> Step {
    const DUE: u64 = 30;
    let (payer, peer) = (funded_agent(&t).await?, t.peer()?);
    settle(&t, outbound(&t, &payer.payment(t.stranger().aid(), DUE))?).await?;
    let cleared = async |amount| {
        t.operate(Action::ClearDebt { peer: peer.aid().to_owned(), amount }).await.is_ok()
    };
    let sent = || peer.received_at(Route::FedClear);

    let rule = t.rule("FCLR-05");
    rule.equal("clearing more than is due", (cleared(DUE + 1).await, sent().len()), (false, 0))?;
    peer.always(Route::FedClear, PeerAnswer::hang_up());
    t.rule("FCLR-06").equal("clearing without an answer", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, PeerAnswer::ok(json!({"peer": peer.aid(), "owed": 0})));
    rule.equal("clearing answered for another debtor", cleared(DUE).await, false)?;
    let accepted = PeerAnswer::ok(json!({"peer": t.hub().aid(), "owed": 0}));
    peer.always(Route::FedClear, accepted.clone().status(202));
    rule.equal("clearing answered with 202", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, accepted);
    t.rule("FSET-21.a").equal("clearing all that is due", cleared(DUE).await, true)?;
    rule.equal("clearing once nothing is due", cleared(1).await, false)?;

    let statements: Vec<_> = sent().iter().filter_map(statement_in).collect();
    let [first, .., last] = &statements[..] else {
        return rule.holds(false, "a readable statement for each attempt", statements.len());
    };
    let Receipt { payer, pay_to, amount, .. } = &last.body;
    rule.equal("payer, payee, amount", (payer, pay_to, amount), (t.hub().aid(), peer.aid(), DUE))?;
    rule.equal("network", &last.body.network, payment::network(t.hub().aid()))?;
    rule.verifies("a statement signed by the hub", last.verify(&t.hub_kel()?, t.now()).map(drop))?;
    t.rule("FCLR-06").holds(first.body.auth_id != last.body.auth_id, "a new id", "the earlier one")
}

fn clear(t: &Trial, id: &str, amount: u64) -> Step<Request> {
    let peer = t.peer()?;
    Ok(from(t, peer, Route::FedClear, peer.discharge(peer.statement(t.hub(), id, amount))))
}

async fn owes(rule: &Judge, discharge: Request, left: u64) -> Step {
    rule.equal("owed", &rule.accepts(discharge).await?["owed"], left)
}

fn statement_in(request: &Request) -> Option<Signed<Receipt>> {
    let body: Value = serde_json::from_slice(&request.body).ok()?;
    Signed::decode(&b64::decode(body["receipt"].as_str()?).ok()?).ok()
}
