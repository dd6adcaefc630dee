//! Envelopes that carry an expiry time (key 8).

use std::time::Duration;

use hubcheck_client::Mail;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

const YEAR: u64 = 366 * DAY;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/send/exp-lies-ahead-and-near", bounds)
            .proves(&["SEND-21.a", "ENV-21", "SEND-22.a", "SEND-22.b", "SEND-22.c", "SEND-22.d"])
            .proves(&["SEND-23"])
            .agents(1),
        Check::new("relay/poll/expired-mail-hides-no-other", hides_no_other)
            .proves(&["POLL-03.c"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/poll/hides-expired-mail", hidden_in_real_time)
            .proves(&["POLL-08.a"])
            .agents(1)
            .slow(),
        Check::new("relay/poll/hides-mail-from-its-exp-on", hidden_at_exp)
            .proves(&["POLL-08.a", "POLL-08.b", "SEND-21.b", "BOX-09"])
            .agents(1)
            .costs(Bucket::Status, 1)
            .frozen_clock(),
    ]
}

/// An `exp` that has long passed and one that is too far ahead, each with its refusal.
pub(in crate::checks) fn out_of_bounds(t: &Trial) -> [(u64, Reason); 2] {
    [(t.now().saturating_sub(HOUR), Reason::Expired), (t.now() + YEAR, Reason::BadExp)]
}

/// Sends `parcel` by `request`, which `page` wants refused with `reason`. A hub that queues it
/// instead, as upstream's code does, still may not deliver expired mail.
pub(in crate::checks) async fn refuses_or_queues(
    t: &Trial,
    page: &Judge,
    reason: Reason,
    (owner, parcel, request): (&Agent, Parcel, Request),
) -> Step {
    let rule = t.rule("SEND-23").case(reason);
    let reply = rule.answers(request, &[reason.into(), Answer::Ok]).await?;
    page.answered(&reply, &[reason.into()])?;
    let is_due = reply.is_ok() && reason != Reason::Expired;
    delivers(&rule, owner, is_due.then_some(parcel).as_slice()).await
}

async fn bounds(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let until = |exp| letter_until(&bob, exp).send();

    for ((exp, reason), rule) in out_of_bounds(&t).into_iter().zip(["SEND-21.a", "SEND-22.c"]) {
        let letter = letter_until(&bob, exp);
        let greeting = Parcel::first_contact(&Envelope { exp: Some(exp), ..bob.envelope() });
        for (case, request, parcel) in [
            ("under a capability", letter.send(), letter),
            ("in a session", session.carry(&greeting), greeting),
        ] {
            let page = t.rule(rule).and("ENV-21").case(case);
            refuses_or_queues(&t, &page, reason, (&bob, parcel, request)).await?;
        }
    }
    let either = [Reason::BadExp.into(), Reason::BadEnvelope.into()];
    for exp in [1 << 63, u64::MAX] {
        t.rule("SEND-23").detail().case(exp).answers(until(exp), &either).await?;
    }
    delivers(&t.rule("SEND-23"), &bob, &[]).await?;

    queues(&t.rule("SEND-22.a"), until(t.now() + MINUTE - clock_doubt(&t))).await?;
    queues(&t.rule("SEND-22.b"), until(t.now() + 10 * MINUTE - clock_doubt(&t))).await?;
    let either = [Answer::Ok, Reason::BadExp.into()];
    t.rule("SEND-22.d").answers(until(t.now() + DAY), &either).await.map(drop)
}

async fn hidden_in_real_time(t: Trial) -> Step {
    let bob = t.agent().await?;
    let lifetime = clock_doubt(&t);
    Waiting::holding(&t, &bob, letter_until(&bob, t.now() + lifetime)).await?;
    let patience = Duration::from_millis(2 * lifetime);
    let gone = |page: &hubcheck_client::Reply| page["messages"] == json!([]);
    let page = t.send_until(patience, bob.poll(json!({})), gone).await?;
    t.rule("POLL-08.a").equal("envelopes returned", Mail::of(&page)?.len(), 0)
}

async fn hides_no_other(t: Trial) -> Step {
    let bob = t.agent().await?;
    let mut lasting = Vec::new();
    for _ in 0..2 {
        t.call(letter_until(&bob, t.now() + MINUTE).send()).await?;
        lasting.push(Waiting::in_mailbox_of(&t, &bob).await?.parcel);
    }
    t.advance(HOUR).await?;
    pages_through(&t.rule("POLL-03.c"), &bob, json!({"limit": 1}), &lasting).await.map(drop)
}

async fn hidden_at_exp(t: Trial) -> Step {
    let bob = t.agent().await?;
    let lasting = Waiting::in_mailbox_of(&t, &bob).await?;
    let fleeting = Waiting::holding(&t, &bob, letter_until(&bob, t.now() + MINUTE)).await?;
    let either = [Answer::Ok, Reason::Expired.into()];
    t.rule("SEND-21.b").answers(letter_until(&bob, t.now()).send(), &either).await?;
    let ids = async || Step::Ok(bob.mail().await?.iter().map(|it| it.id).collect::<Vec<_>>());

    let rule = t.rule("POLL-08.b");
    t.advance(MINUTE - 1).await?;
    rule.case("1 ms before exp").equal("ids", ids().await?, [lasting.id, fleeting.id])?;
    t.advance(1).await?;
    let rule = rule.detail();
    rule.case("at exp").equal("ids", ids().await?, [lasting.id])?;
    rule.equal("more", &t.call(bob.poll(json!({"limit": 1}))).await?["more"], false)?;
    t.advance(1).await?;
    t.rule("POLL-08.a").equal("ids", ids().await?, [lasting.id])?;

    let rule = t.rule("BOX-09");
    let status = t.call(status_query(json!([fleeting.query()]))).await?;
    let state = status.text("/items/0/state")?;
    rule.holds(matches!(state, "queued" | "unknown"), "queued or unknown", state)?;
    rule.within(
        "acked",
        rule.accepts(bob.ack(json!([fleeting.bare()]))).await?.uint("/acked")?,
        ..=1,
    )
}
