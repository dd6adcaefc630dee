//! The operator raises what one recipient takes from strangers.

use std::time::Duration;

use hubcheck_client::Reply;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::MINUTE;

use super::expected_bucket::ExpectedBucket;
use super::steps::*;
use crate::checks::prelude::*;

const FIRST_CONTACTS: u64 = 1;
const ENVELOPES: u64 = 3;
const BYTES: u64 = 10_000;
/// How many times the usual figures a raised quota is.
const RAISE: u64 = 3;
const MAILBOX_ENVELOPES: u64 = RAISE * ENVELOPES + 1;
const LARGEST_QUOTA: u64 = i32::MAX as u64;
const APPLIED_WITHIN: Duration = Duration::from_secs(60);

pub(super) fn checks() -> Vec<Check> {
    let tight = |check: Check| {
        check
            .operates(ActionKind::SetQuota)
            .frozen_clock()
            .sets(Limit::FirstContactsPerMinute, FIRST_CONTACTS)
            .sets(Limit::StrangerEnvelopes, ENVELOPES)
            .sets(Limit::StrangerBytes, BYTES)
            .sets(Limit::MailboxEnvelopes, MAILBOX_ENVELOPES)
    };
    vec![
        tight(Check::new("relay/quota/raises-one-recipient", raises))
            .proves(&["BOX-10.a", "BOX-10.c"])
            .agents(2),
        tight(Check::new("relay/quota/outlasts-departure-not-removal", outlasts_departure))
            .proves(&["BOX-11"])
            .agents(1)
            .operates(ActionKind::RevokeAdmission)
            .operates(ActionKind::Admit),
        Check::new("relay/quota/has-bounds", bounds)
            .proves(&["BOX-10.b"])
            .newcomers()
            .operates(ActionKind::SetQuota),
    ]
}

pub(super) fn quota(agent: &Agent, figures: [u64; 3]) -> Action {
    let [first_contacts_per_minute, stranger_envelopes, stranger_bytes] = figures;
    let aid = agent.aid().to_owned();
    Action::SetQuota { aid, first_contacts_per_minute, stranger_envelopes, stranger_bytes }
}

/// A stranger's envelope that only a raised quota has room for.
fn large(owner: &Agent) -> Step<Request> {
    Ok(letter_of_size(owner, Class::Stranger, 2 * BYTES)?.send())
}

/// Raises the quota, and returns the first answer to [`large`] that shows it, or the last one.
async fn raise(t: &Trial, owner: &Agent) -> Step<Reply> {
    t.operate(quota(owner, [FIRST_CONTACTS, ENVELOPES, BYTES].map(|usual| RAISE * usual))).await?;
    t.advance(MINUTE).await?;
    t.send_until(APPLIED_WITHIN, large(owner)?, Reply::is_ok).await
}

async fn raises(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let rule = t.rule("BOX-10.a");
    rule.case("more bytes").answered(&raise(&t, &bob).await?, &[Answer::Ok])?;
    rule.case("another recipient").refuses(large(&carol)?, Reason::TooLargeForStranger).await?;
    fill(&rule, &bob, Class::Stranger, RAISE * ENVELOPES - 1).await?;
    let surplus = letter(&bob, Class::Stranger).send().once();
    rule.case("past the new count").refuses(surplus, Reason::StrangersBusy).await?;

    let unmoved = t.rule("BOX-10.c");
    fill(&unmoved, &bob, Class::Contact, 1).await?;
    unmoved.refuses(letter(&bob, Class::Contact).send(), Reason::MailboxFull).await?;
    bob.collect().await?;

    let (session, rate) = (Session::open(&t, &carol).await?, RAISE * FIRST_CONTACTS);
    for _ in 0..2 * rate {
        queues(&rule.case("at the new pace"), session.write_to(&bob).once()).await?;
        t.advance(MINUTE / rate).await?;
    }
    bob.collect().await?;
    t.advance(2 * MINUTE).await?;
    let expected = ExpectedBucket::first_contacts_at(&t, rate);
    expected.has_tokens(&unmoved.detail(), expected.size, || session.write_to(&bob)).await
}

async fn outlasts_departure(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (rule, aid) = (t.rule("BOX-11"), bob.aid().to_owned());
    raise(&t, &bob).await?.ok()?;
    bob.leave().await?;
    bob.join().await?;
    t.advance(MINUTE).await?;
    queues(&rule.case("it left and came back"), large(&bob)?).await?;

    t.operate(Action::RevokeAdmission { aid: aid.clone() }).await?;
    t.operate(Action::Admit { aid, grant: 0 }).await?;
    bob.join().await?;
    t.advance(MINUTE).await?;
    rule.case("it was removed").refuses(large(&bob)?, Reason::TooLargeForStranger).await.map(drop)
}

async fn bounds(t: Trial) -> Step {
    let bob = t.newcomer().await?;
    let usual = [Limit::FirstContactsPerMinute, Limit::StrangerEnvelopes, Limit::StrangerBytes];
    let quota_with = |odd: Option<(Limit, u64)>| {
        let figure = |limit| odd.filter(|odd| odd.0 == limit).map_or(t.limit(limit), |odd| odd.1);
        quota(&bob, usual.map(figure))
    };
    t.operate(quota_with(None)).await?;
    // Operators give bytes in MiB, so only the two counts have an upper edge to test.
    let too_low = usual.map(|limit| (limit, t.limit(limit) / 2));
    let too_high = usual.iter().take(2).map(|&limit| (limit, LARGEST_QUOTA + 1));
    let just_low = usual.iter().take(2).map(|&limit| (limit, t.limit(limit).saturating_sub(1)));
    for (limit, value) in too_low.into_iter().chain(just_low).chain(too_high) {
        let refused = t.operate(quota_with(Some((limit, value)))).await.is_err();
        t.rule("BOX-10.b").holds(refused, format_args!("{limit} = {value} refused"), "accepted")?;
    }
    t.operate(quota_with(Some((Limit::FirstContactsPerMinute, LARGEST_QUOTA)))).await?;
    t.operate(quota_with(Some((Limit::StrangerEnvelopes, LARGEST_QUOTA)))).await
}
