//! The hub's signed statements of an agent's last key event.

use hubcheck_client::Reply;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::{Bucket, constant};

use crate::checks::prelude::*;

const NOTICE: &str = "key_state_notice";
const ERROR: &str = "key_state_notice_error";
const REUSED_FOR: u64 = constant::NOTICE_REUSE_MS;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/notice/follows-the-history", follows_the_history)
            .proves(&["KSN-01", "KEL-30", "KSN-10.a", "KSN-11.a", "KSN-09", "KSN-10.b", "KSN-13"])
            .agents(1)
            .costs(Bucket::KelPush, 1),
        Check::new("identity/notice/comes-with-registration", comes_with_registration)
            .proves(&["REG-38.a", "KSN-09"])
            .agents(1)
            .costs(Bucket::Register, 1),
        Check::new("identity/notice/is-reused-for-ten-minutes", is_reused)
            .proves(&["KSN-12", "REG-38.b", "KSN-13"])
            .frozen_clock()
            .newcomers(),
    ]
}

/// The notice of an answer, if it has one, verified for the agent's present history.
pub(in crate::checks) fn notice_in(
    t: &Trial,
    rule: &Judge,
    reply: &Reply,
    agent: &Agent,
) -> Step<Option<Notice>> {
    if reply[ERROR] == "quarantine" {
        return Err(Stop::skipped("the hub withholds notices after a restore; run again later"));
    }
    if reply[NOTICE].is_null() {
        return Ok(None);
    }
    let rule = rule.on(reply);
    let bytes = rule.completes(reply.binary(&format!("/{NOTICE}")))?;
    let notice = rule.verifies("a notice that decodes", Notice::decode(&bytes))?;
    let verdict = notice.verify(&agent.identity.kel(), &t.hub_kel()?, t.now());
    rule.verifies("the hub's notice for the agent's last key event", verdict)?;
    Ok(Some(notice))
}

async fn follows_the_history(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let rule = t.rule("KSN-01").and("KEL-30");
    let reply = t.call(alice.poll(json!({}))).await?;
    let error = reply[ERROR].as_str();
    let known = matches!(error, None | Some("not_witness" | "not_admitted" | "quarantine"));
    t.rule("KSN-11.a").holds(known, format!("a known {ERROR}"), &reply[ERROR])?;
    let textual = [NOTICE, ERROR].iter().all(|it| reply[it].is_null() || reply[it].is_string());
    t.rule("KSN-10.a").holds(textual, "a notice or its error as a string", reply.json())?;
    let notice = notice_in(&t, &rule, &reply, &alice)?;
    is_issued(&t, notice.as_ref())?;
    let members = [NOTICE, ERROR].iter().filter(|it| reply.json().get(it).is_some()).count();
    t.rule("KSN-10.b").equal("notice members", members, 1)?;

    alice.rotate().await?;
    let reply = t.call(alice.poll(json!({}))).await?;
    let rule = t.rule("KSN-13");
    let renewed = notice_in(&t, &rule, &reply, &alice)?;
    rule.detail().holds(renewed.is_some(), "a notice for the new key event", "none")
}

async fn comes_with_registration(t: Trial) -> Step {
    let alice = t.agent().await?;
    let reply = t.call(alice.registration(json!({}))).await?;
    is_issued(&t, notice_in(&t, &t.rule("REG-38.a"), &reply, &alice)?.as_ref())
}

async fn is_reused(t: Trial) -> Step {
    let mut alice = t.applicant().await?;
    let observed_at = |rule: &Judge, reply: &Reply, alice: &Agent| {
        Step::Ok(notice_in(&t, rule, reply, alice)?.map(|notice| notice.body.observed_at))
    };
    let rule = t.rule("KSN-12").and("REG-38.b");
    let first = alice.join().await?;
    rule.equal("observed_at", observed_at(&rule, &first, &alice)?, t.now())?;

    t.advance(REUSED_FOR).await?;
    for request in [alice.poll(json!({})), alice.registration(json!({}))] {
        let reply = t.call(request).await?;
        rule.case("ten minutes on").equal(NOTICE, &reply[NOTICE], &first[NOTICE])?;
    }
    t.advance(1).await?;
    let renewed = t.call(alice.poll(json!({}))).await?;
    rule.case("1 ms later").equal("observed_at", observed_at(&rule, &renewed, &alice)?, t.now())?;
    t.advance(1).await?;
    let reply = t.call(alice.poll(json!({}))).await?;
    rule.case("once renewed").equal(NOTICE, &reply[NOTICE], &renewed[NOTICE])?;

    alice.leave().await?;
    let returned = alice.join().await?;
    let rule = t.rule("KSN-13").detail().case("after leaving and returning");
    rule.equal("observed_at", observed_at(&rule, &returned, &alice)?, t.now())
}

fn is_issued(t: &Trial, notice: Option<&Notice>) -> Step {
    t.rule("KSN-09").holds(notice.is_some(), NOTICE, "an answer without one")
}
