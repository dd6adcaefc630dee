//! Proofs that a balance is part of an epoch's total.

use std::collections::BTreeSet;

use hubcheck_wire::liability::{Leaf, Sibling, Subtotal};
use hubcheck_wire::registry::constant;
use hubcheck_wire::supply::Record;
use hubcheck_wire::{Invalid, hex};
use serde::Deserialize;

use super::chain::{next_epoch, verified};
use super::steps::*;
use crate::checks::prelude::*;

/// The rules that [`proven`] cites.
const FOLDED: &[&str] = &["LIAB-06", "LIAB-01", "LIAB-02", "LIAB-05.a"];
const LEAST_DEPTH: u64 = constant::LEAST_LIABILITY_DEPTH;
const FEWEST_LEAVES: u64 = 1 << LEAST_DEPTH;
const RETENTION: u64 = constant::LEDGER_WINDOW_DAYS * DAY;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/proof/folds-to-the-signed-total", folds).proves(&[
            "SUP-14",
            "LIAB-07.a",
            "LIAB-03",
            "LIAB-05.b",
            "SUP-15",
        ]),
        Check::new("payments/proof/tree-is-padded-shuffled-and-salted", tree)
            .proves(&["LIAB-04", "LIAB-03"]),
        Check::new("payments/proof/is-kept-14-days", kept).proves(&["LIAB-08.a", "LIAB-08.b"]),
    ]
    .map(|check| timed(check).proves(FOLDED))
    .into()
}

#[derive(Deserialize)]
struct Proof {
    aid: String,
    from_day: u64,
    to_day: u64,
    balance: u64,
    salt: String,
    path: Vec<Link>,
    ledger_hw: u64,
    record: Value,
}

#[derive(Deserialize)]
struct Link {
    h: String,
    sum: u64,
    side: Side,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Side {
    L,
    R,
}

impl Proof {
    fn fold(&self) -> Result<Subtotal, Invalid> {
        let sibling = |link: &Link| -> Result<_, Invalid> {
            let node = Subtotal { hash: hex::decode_array(&link.h)?, sum: link.sum };
            Ok(Sibling { node, on_left: link.side == Side::L })
        };
        let leaf = Leaf {
            aid: self.aid.clone(),
            to_day: self.to_day,
            balance: self.balance,
            salt: hex::decode_array(&self.salt)?,
        };
        leaf.fold(&self.path.iter().map(sibling).collect::<Result<Vec<_>, _>>()?)
    }
}

fn for_day(agent: &Agent, to_day: u64) -> Request {
    agent.signed(Route::LiabilityProof).query(format!("to_day={to_day}"))
}

/// The reply proves that the agent had `balance` in the epoch of `record`.
fn proven(t: &Trial, reply: &Reply, agent: &Agent, record: &Record, balance: u64) -> Step<Proof> {
    let (rule, epoch) = (t.rule("LIAB-05.a").on(reply), &record.epoch);
    rule.answered(reply, &[Answer::Ok])?;
    let proof = rule.verifies("the members of a proof", Proof::deserialize(reply.json()))?;
    rule.equal("the record's id", verified(t, &rule, &proof.record)?.id(), record.id())?;
    rule.equal("aid", &proof.aid, agent.aid())?;
    rule.equal("the days", (proof.from_day, proof.to_day), (epoch.from_day, epoch.to_day))?;
    rule.equal("balance", proof.balance, balance)?;

    let rule = t.rule("LIAB-06").and("LIAB-01").and("LIAB-02").on(reply);
    rule.equal("steps", proof.path.len(), epoch.depth)?;
    let root = rule.verifies("a path that folds", proof.fold())?;
    rule.equal("the folded root", hex::encode(root.hash), hex::encode(epoch.root))?;
    rule.equal("the folded sum", root.sum, epoch.outstanding)?;
    Ok(proof)
}

async fn latest(t: &Trial, agent: &Agent, record: &Record, balance: u64) -> Step<Proof> {
    let reply = t.send(agent.signed(Route::LiabilityProof)).await?;
    proven(t, &reply, agent, record, balance)
}

async fn folds(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let (departed, penniless) = (account(&t, 1).await?, account(&t, 0).await?);
    departed.leave().await?;
    pay(&t, &alice.payment(bob.aid(), PRICE)).await?;
    let bobs_ledger = t.call(bob.signed(Route::Ledger)).await?;
    let first = next_epoch(&t).await?;
    let rule = t.rule("SUP-14").case("with a departed agent's credit");
    rule.equal("outstanding", first.epoch.outstanding, FUNDS + 1)?;

    let late = account(&t, FUNDS).await?;
    pay(&t, &late.payment(alice.aid(), 1)).await?;
    redeem(&t, &alice, PRICE).await?;
    let proof = latest(&t, &alice, &first, FUNDS - PRICE).await?;
    latest(&t, &bob, &first, PRICE).await?;
    t.rule("LIAB-05.b").equal("ledger_hw", proof.ledger_hw, &bobs_ledger["entries"][0]["seq"])?;
    let ledger = t.call(alice.signed(Route::Ledger)).await?;
    let is_later = |entry: &&Value| entry["seq"].as_u64() > Some(proof.ledger_hw);
    let later = ledger.list("/entries")?.iter().filter(is_later);
    let deltas = later.filter_map(|entry| entry["delta"].as_i64());
    let rolled = deltas.fold(proof.balance, u64::saturating_add_signed);
    has(&t.rule("SUP-15"), &alice, rolled).await?;
    let reply = t.rule("LIAB-03").accepts(penniless.signed(Route::LiabilityProof)).await?;
    if reply.is_ok() {
        proven(&t, &reply, &penniless, &first, 0)?;
    }

    let rule = t.rule("LIAB-07.a").detail();
    for (case, request) in [
        ("joined since", late.signed(Route::LiabilityProof)),
        ("the day before", for_day(&alice, first.epoch.to_day.saturating_sub(1))),
        ("the day after", for_day(&alice, first.epoch.to_day.saturating_add(1))),
    ] {
        rule.case(case).refuses(request, Reason::ProofUnavailable).await?;
    }

    let second = next_epoch(&t).await?;
    latest(&t, &late, &second, FUNDS - 1).await?;
    latest(&t, &alice, &second, FUNDS - 2 * PRICE + 1).await?;
    if t.now() < first.published_at.saturating_add(RETENTION - DAY) {
        let earlier = t.send(for_day(&alice, first.epoch.to_day)).await?;
        proven(&t, &earlier, &alice, &first, FUNDS - PRICE)?;
    }
    Ok(())
}

/// Waits for an epoch, and proves every agent's one credit in it.
async fn census(t: &Trial, agents: &[Agent]) -> Step<(u64, Vec<Proof>)> {
    let (record, mut proofs) = (next_epoch(t).await?, Vec::new());
    for agent in agents {
        proofs.push(latest(t, agent, &record, 1).await?);
    }
    Ok((record.epoch.depth, proofs))
}

async fn tree(t: Trial) -> Step {
    let (mut agents, rule) = (Vec::new(), t.rule("LIAB-04"));
    for _ in 1..FEWEST_LEAVES {
        agents.push(account(&t, 1).await?);
    }
    let ((depth, first), (_, second)) = (census(&t, &agents).await?, census(&t, &agents).await?);
    rule.case("15 accounts").equal("depth", depth, LEAST_DEPTH)?;
    let salts: BTreeSet<_> = first.iter().chain(&second).map(|proof| &proof.salt).collect();
    rule.equal("different salts in two epochs", salts.len(), 2 * agents.len())?;
    let places = |proofs: &[Proof]| -> Vec<Side> {
        proofs.iter().flat_map(|proof| &proof.path).map(|link| link.side).collect()
    };
    let shuffled = places(&first) != places(&second);
    rule.holds(shuffled, "another order of leaves in each epoch", "the same order")?;

    account(&t, 0).await?.leave().await?;
    let spender = account(&t, 1).await?;
    redeem(&t, &spender, 1).await?;
    spender.leave().await?;
    for (rule, case, depth) in [
        ("LIAB-03", "16 accounts, and one that left and never had credit", LEAST_DEPTH),
        ("LIAB-03", "17 accounts, of which one spent its credit and left", LEAST_DEPTH + 1),
        ("LIAB-04", "17 accounts with credit", LEAST_DEPTH + 1),
    ] {
        let (actual, _) = census(&t, &agents).await?;
        t.rule(rule).case(case).equal("depth", actual, depth)?;
        agents.push(account(&t, 1).await?);
    }
    Ok(())
}

async fn kept(t: Trial) -> Step {
    let alice = account(&t, FUNDS).await?;
    let record = next_epoch(&t).await?;
    let request = for_day(&alice, record.epoch.to_day);
    let first = t.send(request.clone()).await?;
    proven(&t, &first, &alice, &record, FUNDS)?;

    // The page does not say from which moment the days count, so `must` leaves two days each way.
    let end = record.published_at.min(t.now()) + RETENTION;
    t.advance_to(end - 2 * DAY).await?;
    let reply = t.rule("LIAB-08.a").accepts(request.clone()).await?;
    proven(&t, &reply, &alice, &record, FUNDS)?;
    t.advance_to(end - 1).await?;
    let rule = t.rule("LIAB-08.b");
    rule.equal("the proof", registered(&rule.accepts(request.clone()).await?), registered(&first))?;
    for (rule, moment) in [("LIAB-08.b", end), ("LIAB-08.a", end + 2 * DAY)] {
        t.advance_to(moment).await?;
        t.rule(rule).refuses(request.clone(), Reason::ProofUnavailable).await?;
    }
    Ok(())
}
