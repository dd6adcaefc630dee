//! The credit that an agent earns by sitting out its probation.

use hubcheck_client::Challenge;
use hubcheck_wire::registry::{Limit, constant};

use super::steps::*;
use crate::checks::prelude::*;

const PROBATION: u64 = constant::PROBATION_MS;
const TRIAL_CREDIT: u64 = constant::TRIAL_CREDITS;
/// A hundred proofs of the default size would take minutes.
const FEW_POW_BITS: u64 = 4;

/// A daily budget: its name, its size, and the address of each claimant. They are only header text.
type DailyBudget = (&'static str, u8, fn(u8) -> String);
const BUDGETS: [DailyBudget; 4] = [
    ("ipv4-24", 3, |turn| format!("198.18.1.{}", turn * 64 + 1)),
    ("ipv6-48", 3, |turn| format!("2001:db8:1:{:x}000::1", turn * 4)),
    ("ipv6-32", 10, |turn| format!("2001:db8:{turn:x}000::1")),
    ("hub", 100, |turn| format!("198.18.{turn}.1")),
];
/// Next door to the networks of [`BUDGETS`], in their order; the hub's budget has no outside.
const OUTSIDERS: [Option<&str>; 4] =
    [Some("198.18.0.1"), Some("2001:db8::1"), Some("3fff::1"), None];

pub(super) fn checks() -> Vec<Check> {
    let of_budget = |(budget, outsider): (DailyBudget, _)| {
        let id = format!("payments/trial/daily-budget-per-{}", budget.0);
        let check = Check::new(id, move |t| daily_budget(t, budget, outsider));
        check.proves(&["PAY-49.a"]).sets(Limit::PowBits, FEW_POW_BITS)
    };
    let others = [
        Check::new("payments/trial/is-earned-once-after-probation", earned).proves(&[
            "PAY-48.a",
            "REG-36.a",
            "LEDG-02.b",
            "PAY-48.b",
            "REG-36.b",
            "LEDG-02.c",
        ]),
        funded(Check::new("payments/trial/is-not-earned-again", not_again))
            .proves(&["PAY-48.a", "PAY-50.a"]),
        funded(Check::new("payments/trial/is-not-for-listed-agents", listed)).proves(&[
            "PAY-50.a",
            "LEDG-02.b",
            "PAY-50.b",
            "LEDG-02.c",
            "PAY-37",
        ]),
    ];
    let budgets = BUDGETS.into_iter().zip(OUTSIDERS).map(of_budget);
    let checks = budgets.chain(others);
    checks.map(|check| check.proves_work().frozen_clock()).collect()
}

async fn on_probation(t: &Trial) -> Step<Agent> {
    let mut agent = t.stranger();
    agent.join().await?;
    Ok(agent)
}

async fn shows(rule: &Judge, agent: &Agent, due: Value) -> Step {
    let reply = agent.call(agent.signed(Route::Balance)).await?;
    has_members(rule, reply.json(), due)
}

async fn earned(t: Trial) -> Step {
    let (mut alice, bob, carol) =
        (on_probation(&t).await?, on_probation(&t).await?, on_probation(&t).await?);
    let until = t.now() + PROBATION;
    let pending = json!({"probation_until": until, "trial": "pending"});
    shows(&t.rule("LEDG-02.b"), &alice, pending).await?;
    let rule = t.rule("PAY-48.a").and("REG-36.a");
    t.advance_to(until - 1).await?;
    alice.mail().await?;
    has(&rule.case("1 ms before probation ends"), &alice, 0).await?;

    t.advance(1).await?;
    let finer = t.rule("PAY-48.b");
    shows(&finer, &bob, json!({"credits": TRIAL_CREDIT, "trial": "granted"})).await?;
    has_entries(&finer, &bob, &[(TRIAL_CREDIT.cast_signed(), "trial credit")]).await?;

    t.advance(MINUTE).await?;
    let mut forger = carol.signer();
    forger.key = t.stranger().identity.key().clone();
    t.send(carol.signed(Route::Balance).signed_by(forger)).await?;
    let spends = t.send(carol.payment(bob.aid(), TRIAL_CREDIT).verify()).await?;
    rule.case("after a forged request").holds(!is_granted(&spends), "no credit", "credit")?;
    let reply = t.call(carol.registration(json!({}))).await?;
    t.rule("REG-36.b").equal("trial", &reply["trial"], "pending")?;
    // A payment is no signed request, so it shows whether the poll alone has earned the credit.
    alice.mail().await?;
    is_valid(&rule.case("after a poll"), &alice.payment(bob.aid(), TRIAL_CREDIT)).await?;
    t.advance(DAY).await?;
    alice.mail().await?;
    has(&rule.case("a day later"), &alice, TRIAL_CREDIT).await?;
    let reply = t.call(alice.registration(json!({}))).await?;
    rule.detail().equal("trial", &reply["trial"], "granted")?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(alice.push()).await?;
    t.advance(PROBATION + MINUTE).await?;
    alice.mail().await?;
    has(&rule.case("registered again, and rotated"), &alice, TRIAL_CREDIT).await?;
    let granted = json!({"probation_until": until, "trial": "granted"});
    shows(&t.rule("LEDG-02.c"), &alice, granted).await
}

async fn listed(t: Trial) -> Step {
    let (alice, bob) = (account(&t, 0).await?, on_probation(&t).await?);
    let neither = json!({"probation_until": null, "trial": null});
    shows(&t.rule("LEDG-02.b").and("PAY-50.a").detail(), &alice, neither.clone()).await?;
    grant(&t, &bob, PRICE).await?;
    let rule = t.rule("PAY-37").case("on probation");
    settles(&t, &rule, &bob.payment(alice.aid(), PRICE)).await?;
    admit(&t, &bob, 0).await?;
    shows(&t.rule("LEDG-02.c"), &bob, neither).await?;

    let (alices, bobs) = (alice.balance().await?, bob.balance().await?);
    t.advance(PROBATION + MINUTE).await?;
    for (rule, agent, credits) in [("PAY-50.a", &alice, alices), ("PAY-50.b", &bob, bobs)] {
        agent.mail().await?;
        has(&t.rule(rule), agent, credits).await?;
    }
    Ok(())
}

async fn not_again(t: Trial) -> Step {
    let (mut alice, mut bob) = (on_probation(&t).await?, on_probation(&t).await?);
    let rule = t.rule("PAY-48.a");
    grant(&t, &alice, PRICE).await?;
    alice.rotate().await?;
    has(&rule.case("funded and rotated on probation"), &alice, PRICE).await?;
    bob.leave().await?;
    admit(&t, &bob, 0).await?;
    bob.join().await?;

    t.advance(PROBATION + MINUTE).await?;
    alice.mail().await?;
    has(&rule.case("beside other credit"), &alice, PRICE + TRIAL_CREDIT).await?;
    redeem(&t, &alice, PRICE + TRIAL_CREDIT).await?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    alice.register(json!({})).await?;
    bob.mail().await?;
    // By then the ledger no longer shows the first one.
    t.advance(15 * DAY).await?;
    alice.mail().await?;
    has(&rule.case("spent, and 15 days later"), &alice, 0).await?;
    has(&t.rule("PAY-50.a").case("left on probation, and came back listed"), &bob, 0).await
}

/// An agent that registers and signs from one address.
struct Claimant {
    agent: Agent,
    address: String,
}

impl Claimant {
    async fn register(t: &Trial, challenge: &Challenge, address: String) -> Step<Self> {
        let mut agent = t.stranger();
        agent.prove(challenge).await;
        t.call(agent.registration(json!({})).header("x-real-ip", &address)).await?;
        Ok(Self { agent, address })
    }

    /// The first read claims the credit, and the second shows how that went.
    async fn claims(&self, rule: &Judge, trial: &str, credits: u64) -> Step {
        let read = self.agent.signed(Route::Balance).header("x-real-ip", &self.address);
        self.agent.call(read.clone()).await?;
        let reply = self.agent.call(read).await?;
        has_members(rule, reply.json(), json!({"trial": trial, "credits": credits}))
    }
}

async fn daily_budget(t: Trial, (_, size, address): DailyBudget, outsider: Option<&str>) -> Step {
    if !t.has_own_address() {
        return Err(Stop::skipped("the hub ignores X-Real-IP; reach it over loopback"));
    }
    let challenge = Challenge::of(&t.send(t.stranger().registration(json!({}))).await?)?;
    let mut lucky = Vec::new();
    for address in (0..size).map(address).chain(outsider.map(str::to_owned)) {
        lucky.push(Claimant::register(&t, &challenge, address).await?);
    }
    let late = Claimant::register(&t, &challenge, address(size)).await?;
    t.advance(PROBATION + MINUTE).await?;

    let rule = t.rule("PAY-49.a");
    for claimant in lucky {
        claimant.claims(&rule.case("within the budget"), "granted", TRIAL_CREDIT).await?;
        // Leaving gives no place back.
        claimant.agent.leave().await?;
    }
    t.advance_to((t.now() + 1).next_multiple_of(DAY) - 1).await?;
    late.claims(&rule.case("beyond the budget"), "pending", 0).await?;
    t.advance(1).await?;
    late.claims(&rule.case("the next day"), "granted", TRIAL_CREDIT).await
}
