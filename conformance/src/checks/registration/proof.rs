//! The proof of work that an open hub asks of strangers.

use hubcheck_client::operator::Admission;
use hubcheck_client::{Challenge, Reply};
use hubcheck_wire::b64;
use hubcheck_wire::pow::Puzzle;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::identity::unused_aid;
use crate::checks::prelude::*;

/// Easy, and not a whole number of bytes.
const ODD_BITS: u64 = 11;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/proof/is-asked-for", is_asked_for)
            .proves(&["REG-22.a", "REG-09.a", "POW-05", "POW-02.a", "POW-02.b"])
            .admission(Admission::Open)
            .costs(Bucket::Register, 1),
        // The one check that solves a proof at the hub's own difficulty.
        Check::new("registration/proof/opens-the-door", opens_the_door)
            .proves(&["POW-01"])
            .admission(Admission::Open)
            .newcomers(),
        Check::new("registration/proof/is-bound-to-agent-hub-and-seed", is_bound)
            .proves(&["POW-05", "POW-06"])
            .proves_work(),
        Check::new("registration/proof/counts-bits-exactly", counts_bits)
            .proves(&["POW-01", "POW-05"])
            .proves_work()
            .sets(Limit::PowBits, ODD_BITS)
            .prefers(Limit::PowBits, ODD_BITS),
        Check::new("registration/proof/seed-lasts-two-hours", seed_lasts)
            .proves(&["POW-04.a", "POW-03.a", "POW-02.b", "POW-04.b"])
            .proves_work()
            .frozen_clock(),
        Check::new("registration/proof/accepted-one-still-expires", still_expires)
            .proves(&["POW-04.a"])
            .proves_work()
            .frozen_clock(),
    ]
}

async fn is_asked_for(t: Trial) -> Step {
    let (mallory, before) = (t.stranger(), t.now());
    let reply = knock(&t, &mallory, plain(&mallory)).await?;
    let gate = t.rule("REG-22.a").and("REG-09.a").and("POW-05");
    gate.answered(&reply, &[Reason::PowRequired.into()])?;

    let rule = t.rule("POW-02.a");
    rule.completes(reply.array::<32>("/challenge/seed"))?;
    rule.equal("bits", &reply["challenge"]["bits"], t.limit(Limit::PowBits))?;
    let not_after = rule.completes(reply.uint("/challenge/not_after"))?;
    let due = [before - MINUTE, t.now() + MINUTE].map(end_of_next_hour);
    t.rule("POW-02.b").holds(
        due.contains(&not_after),
        format!("not_after in {due:?}"),
        not_after,
    )?;
    is_unknown(&gate, &mallory).await
}

async fn opens_the_door(t: Trial) -> Step {
    let alice = proven(&t, &challenge(&t).await?).await;
    let rule = t.rule("POW-01");
    let reply = rule.accepts(plain(&alice)).await?;
    rule.equal("status", &reply["status"], "registered")
}

async fn is_bound(t: Trial) -> Step {
    let (mut alice, challenge) = (t.stranger(), challenge(&t).await?);
    let puzzle = Puzzle::new(t.hub().aid(), alice.aid(), &challenge.seed, challenge.bits);
    for case in ["another AID's nonce", "another hub's nonce"] {
        // An easy proof may fit Alice too, by chance.
        let foreign = loop {
            let other = unused_aid(&t);
            let (hub, aid) = match case {
                "another AID's nonce" => (t.hub().aid(), &*other),
                _ => (&*other, alice.aid()),
            };
            let proof = challenge.solve(hub, aid).await;
            let nonce = b64::decode(proof["nonce"].as_str().unwrap_or_default());
            if !nonce.is_ok_and(|nonce| puzzle.accepts(&nonce)) {
                break proof;
            }
        };
        is_challenged(&t.rule("POW-05").case(case), alice.registration(json!({"pow": foreign})))
            .await?;
    }
    alice.prove(&Challenge { seed: t.entropy().array(), ..challenge }).await;
    is_challenged(&t.rule("POW-05").case("a seed of her own"), plain(&alice)).await?;

    alice.prove(&challenge).await;
    t.call(plain(&alice)).await?;
    alice.leave().await?;
    let unproven = alice.registration(json!({"pow": worthless_proof()}));
    is_challenged(&t.rule("POW-05").case("returning without a proof"), unproven).await?;
    t.rule("POW-06").accepts(plain(&alice)).await.map(drop)
}

async fn counts_bits(t: Trial) -> Step {
    let challenge = challenge(&t).await?;
    t.rule("POW-01").equal("bits", challenge.bits, ODD_BITS)?;
    let with_zero_bits = |agent: &Agent, bits: u32| {
        let puzzle = Puzzle::new(t.hub().aid(), agent.aid(), &challenge.seed, bits);
        let mut nonces = (0..u32::MAX).map(u32::to_be_bytes);
        let nonce = nonces.find(|nonce| puzzle.zero_bits(nonce) == bits).map(b64::encode);
        agent.registration(json!({"pow": {"seed": b64::encode(challenge.seed), "nonce": nonce}}))
    };
    let alice = t.stranger();
    let weak = with_zero_bits(&alice, challenge.bits - 1);
    is_challenged(&t.rule("POW-05").case("one bit short"), weak).await?;
    let exact = with_zero_bits(&alice, challenge.bits);
    t.rule("POW-01").case("no bit to spare").accepts(exact).await.map(drop)
}

async fn seed_lasts(t: Trial) -> Step {
    let seed_now = async || {
        let reply = is_challenged(&t.rule("POW-02.b"), plain(&t.stranger())).await?;
        let not_after = &reply["challenge"]["not_after"];
        t.rule("POW-02.b").equal("not_after", not_after, end_of_next_hour(t.now()))?;
        Step::Ok(Challenge::of(&reply)?)
    };
    t.advance(HOUR - t.now() % HOUR).await?;
    let first = seed_now().await?;
    t.advance(HOUR - 1).await?;
    let rule = t.rule("POW-03.a");
    rule.holds(seed_now().await?.seed == first.seed, "one seed within the hour", "another")?;
    t.advance(1).await?;
    rule.holds(seed_now().await?.seed != first.seed, "a new seed in the next hour", "the same")?;

    let old_proof = async || plain(&proven(&t, &first).await);
    let (rule, edge) = (t.rule("POW-04.a"), t.rule("POW-04.b"));
    rule.case("the previous hour's seed").accepts(old_proof().await).await?;
    t.advance(HOUR - 1).await?;
    edge.case("1 ms before not_after").accepts(old_proof().await).await?;
    t.advance(1).await?;
    edge.case("at not_after").refuses(old_proof().await, Reason::PowRequired).await?;
    t.advance(MINUTE).await?;
    is_challenged(&rule.case("a seed of two hours ago"), old_proof().await).await.map(drop)
}

async fn still_expires(t: Trial) -> Step {
    let (alice, began) = (proven(&t, &challenge(&t).await?).await, t.now());
    t.call(plain(&alice)).await?;
    alice.leave().await?;
    for (case, wait) in [("2 hours", 2 * HOUR + MINUTE), ("a day", DAY)] {
        t.advance_to(began + wait).await?;
        let rule = t.rule("POW-04.a").case(format!("a return with the same proof, {case} later"));
        is_challenged(&rule, plain(&alice)).await?;
    }
    Ok(())
}

/// The request is refused with a challenge that can be read.
async fn is_challenged(rule: &Judge, request: Request) -> Step<Reply> {
    let reply = rule.refuses(request, Reason::PowRequired).await?;
    rule.completes(Challenge::of(&reply))?;
    Ok(reply)
}

fn end_of_next_hour(now: u64) -> u64 {
    (now / HOUR + 2) * HOUR
}
