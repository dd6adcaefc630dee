//! Reading a mailbox.

use futures_util::future::try_join_all;
use hubcheck_client::Mail;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::MINUTE;
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const USUAL_PAGE: usize = 100;
const LONGEST_PAGE: usize = 1_000;
const SENDS_AT_ONCE: u64 = 8;

pub(super) fn checks() -> Vec<Check> {
    let entry = Check::new("relay/poll/entry-is-dated-and-anonymous", entry)
        .proves(&["POLL-02.a", "POLL-02.b", "POLL-10"])
        .agents(2);
    let budget = Check::new("relay/poll/page-has-a-byte-budget", byte_budget)
        .proves(&["POLL-05", "POLL-03.c"])
        .doomed_agents(1)
        .sets(Limit::PollBytes, 20_000);
    vec![
        Check::new("relay/poll/takes-unsigned-integers", parameters)
            .proves(&["POLL-01.a", "POLL-01.c", "POLL-01.b"])
            .agents(1),
        exactly(&entry),
        entry,
        Check::new("relay/poll/shows-only-own-mail", own_mail)
            .proves(&["POLL-03.a", "POLL-09"])
            .agents(2),
        Check::new("relay/poll/pages-by-id", pages)
            .proves(&["POLL-03.a", "POLL-06", "POLL-03.b"])
            .agents(1),
        Check::new("relay/poll/ids-follow-acceptance", ids_grow)
            .proves(&["POLL-03.b", "POLL-07"])
            .agents(1),
        Check::new("relay/poll/limit-has-a-default-and-a-cap", page_length)
            .proves(&["POLL-04", "POLL-03.c"])
            .agents(1)
            .leaves_traces(),
        budget.at_full_size(),
        budget,
        Check::new("relay/poll/brings-the-witness-notice", notice)
            .proves(&["POLL-11.a", "POLL-11.b"])
            .agents(1),
    ]
}

/// The ids on the page that `body` asks for, and its `more`.
async fn page(rule: &Judge, owner: &Agent, body: Value) -> Step<(Vec<u64>, Value)> {
    let reply = rule.accepts(owner.poll(body)).await?;
    let ids = rule.completes(Mail::of(&reply))?.iter().map(|mail| mail.id).collect();
    Ok((ids, reply["more"].clone()))
}

async fn parameters(t: Trial) -> Step {
    let bob = t.agent().await?;
    let waiting = Waiting::in_mailbox_of(&t, &bob).await?;
    let rule = t.rule("POLL-01.a");
    let reply = rule.case("an empty body").accepts(bob.poll(json!({})).body("")).await?;
    rule.equal("the first id", &reply["messages"][0]["id"], waiting.id)?;

    let faults = [("POLL-01.a", json!(-1)), ("POLL-01.c", json!("1")), ("POLL-01.b", json!(1.5))];
    for (rule, value) in faults {
        let polls = ["limit", "after_id"].map(|name| (name, bob.poll(json!({name: value}))));
        refuses_each(&t.rule(rule), Reason::BadRequest, polls).await?;
    }
    Ok(())
}

async fn entry(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let rule = t.rule("POLL-02.b");
    rule.equal("ids and more", page(&rule, &bob, json!({})).await?, json!([[], false]))?;

    let (session, before) = (Session::proven(&t, &alice).await?, t.now());
    let sent = t.call(session.write_to(&bob)).await?;
    let (after, doubt) = (t.now(), clock_doubt(&t));
    if t.hub().clock().is_frozen() {
        t.advance(MINUTE).await?;
    }
    let rule = t.rule("POLL-02.a");
    let reply = rule.accepts(bob.poll(json!({}))).await?;
    rule.detail().equal("envelopes waiting", rule.completes(Mail::of(&reply))?.len(), 1)?;
    rule.detail().equal("more", &reply["more"], false)?;
    let entry = reply["messages"][0].to_string();
    rule.detail().holds(!entry.contains(sent.text("/rid")?), "an entry without the rid", &entry)?;
    rule.holds(!entry.contains(alice.aid()), "an entry without the sender", &entry)?;
    let accepted_at = rule.completes(reply.uint("/messages/0/accepted_at"))?;
    t.rule("POLL-10").within("accepted_at", accepted_at, before - doubt..=after + doubt)
}

async fn own_mail(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let rule = t.rule("POLL-03.a");
    let for_bob = fill(&rule, &bob, Class::Contact, 2).await?;
    let for_carol = fill(&rule, &carol, Class::Contact, 1).await?;
    // A cursor may be any number, and so one from another's mailbox.
    let before = bob.mail().await?.iter().map(|mail| mail.id).min().unwrap_or_default();
    let page = Mail::of(&t.call(carol.poll(json!({"after_id": before}))).await?)?;
    let leaked = page.iter().filter(|mail| for_bob.iter().any(|it| it.body == mail.envelope));
    rule.case("after another's id").equal("the other's envelopes", leaked.count(), 0)?;
    delivers(&rule, &carol, &for_carol).await?;
    keeps(&rule.case("an empty mailbox"), &carol, &[]).await?;

    let (rule, first) = (t.rule("POLL-09"), bob.mail().await?);
    let last = first.iter().map(|mail| mail.id).max();
    t.call(bob.poll(json!({"after_id": last.unwrap_or_default()}))).await?;
    delivers(&rule.case("after two polls"), &bob, &for_bob).await
}

async fn pages(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, more) = (t.rule("POLL-03.a"), t.rule("POLL-06"));
    fill(&rule, &bob, Class::Contact, 3).await?;
    let (mut all, _) = page(&rule, &bob, json!({})).await?;
    all.sort_unstable();
    rule.equal("envelopes waiting", all.len(), 3)?;

    for (skipped, &after_id) in [0].iter().chain(&all).enumerate() {
        let later = all.get(skipped..).unwrap_or_default();
        for limit in 1..=3 {
            let body = json!({"limit": limit, "after_id": after_id});
            let (ids, has_more) = page(&rule, &bob, body.clone()).await?;
            let (expected, found) = (format!("1 to {limit} of {later:?}"), format!("{ids:?}"));
            let count_fits = (later.len().min(1)..=limit).contains(&ids.len());
            let fits = count_fits && ids.iter().all(|id| later.contains(id));
            rule.detail().case(&body).holds(fits, expected, found)?;
            // One `more` too many hides nothing.
            let follows = later.len() > ids.len();
            let more = if follows { more.clone() } else { more.detail() };
            more.case(&body).equal("more", has_more, follows)?;
            t.rule("POLL-03.b").case(&body).equal("ids", ids, &later[..later.len().min(limit)])?;
        }
    }
    Ok(())
}

async fn ids_grow(t: Trial) -> Step {
    let bob = t.agent().await?;
    let mut sent = Vec::new();
    let rule = t.rule("POLL-03.b");
    for class in [Class::Stranger, Class::Contact, Class::Stranger, Class::Contact] {
        sent.extend(fill(&rule, &bob, class, 1).await?);
    }
    let mail = bob.collect().await?;
    let order = fingerprints(mail.iter().map(|mail| &mail.envelope));
    rule.equal("the order", order, fingerprints(sent.iter().map(|parcel| &parcel.body)))?;

    let (rule, next) = (t.rule("POLL-07"), Waiting::in_mailbox_of(&t, &bob).await?);
    let ids: Vec<_> = [0].into_iter().chain(mail.iter().map(|it| it.id)).chain([next.id]).collect();
    let is_new = mail.iter().all(|it| it.id < next.id);
    rule.holds(is_new, "an id above those of the emptied mailbox", format!("{ids:?}"))?;
    let rule = rule.detail();
    rule.holds(ids.is_sorted_by(|a, b| a < b), "positive, growing ids", format!("{ids:?}"))?;
    for (after_id, rest) in [(next.id.saturating_sub(1), vec![next.id]), (i64::MAX as u64, vec![])]
    {
        let (ids, _) = page(&rule, &bob, json!({"after_id": after_id})).await?;
        rule.case(format_args!("after {after_id}")).equal("ids", ids, rest)?;
    }
    Ok(())
}

async fn page_length(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, count) = (t.rule("POLL-04"), LONGEST_PAGE as u64 + 1);
    if t.limit(Limit::MailboxEnvelopes) < count {
        return Err(Stop::skipped(format!("needs a mailbox that holds {count} envelopes")));
    }
    // One after another, a thousand sends to a distant hub would outlast the check's deadline.
    let share = |lane| (count + lane) / SENDS_AT_ONCE;
    let fills = (0..SENDS_AT_ONCE).map(|lane| fill(&rule, &bob, Class::Contact, share(lane)));
    let sent = try_join_all(fills).await?.concat();
    for body in [json!({}), json!({"limit": count})] {
        pages_through(&t.rule("POLL-03.c").case(&body), &bob, body, &sent).await?;
    }
    let lengths = [
        (json!({}), USUAL_PAGE),
        (json!({"limit": 0}), USUAL_PAGE),
        (json!({"limit": LONGEST_PAGE}), LONGEST_PAGE),
        (json!({"limit": count}), LONGEST_PAGE),
    ];
    for (body, length) in lengths {
        let rule = rule.case(&body);
        let (ids, more) = page(&rule, &bob, body).await?;
        rule.equal("length and more", (ids.len(), more), (length, true))?;
    }
    Ok(())
}

async fn byte_budget(t: Trial) -> Step {
    let bob = t.doomed_agent().await?;
    let (rule, budget) =
        (if_declared(&t, "POLL-05", &[Limit::PollBytes]), t.limit(Limit::PollBytes));
    if budget >= t.limit(Limit::EnvelopeBytes) {
        return Err(Stop::skipped("needs an envelope limit above the poll budget"));
    }
    let (small, rest) = (budget / 8, budget - budget / 8);
    let pages = [vec![small, rest], vec![small], vec![rest + 1], vec![budget + 1], vec![small]];
    for &bytes in pages.iter().flatten() {
        t.call(letter_of_size(&bob, Class::Contact, bytes)?.send()).await?;
    }
    let (mut after_id, room) = (0, usize::try_from(2 * budget).unwrap_or(usize::MAX));
    let (sent, mut found) = (pages.concat(), Vec::new());
    for _ in 0..=sent.len() {
        let reply = t.call(bob.poll(json!({"after_id": after_id})).answer_up_to(room)).await?;
        let mail = Mail::of(&reply)?;
        let sizes: Vec<_> = mail.iter().map(|it| it.envelope.len() as u64).collect();
        if sizes.len() > 1 {
            rule.within("the bytes of a page", sizes.iter().sum(), ..=budget)?;
        }
        found.push(sizes);
        after_id = mail.iter().fold(after_id, |last, mail| last.max(mail.id));
        if reply["more"] != true {
            break;
        }
    }
    let [mut read, mut sent] = [found.concat(), sent];
    read.sort_unstable();
    sent.sort_unstable();
    t.rule("POLL-03.c").equal("the sizes on all pages", read, sent)?;
    rule.detail().equal("the sizes on each page", found, pages)
}

async fn notice(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, reply) = (t.rule("POLL-11.a"), t.call(bob.poll(json!({}))).await?);
    let error = &reply["key_state_notice_error"];
    let known = matches!(error.as_str(), Some("quarantine" | "not_admitted" | "not_witness"));
    rule.holds(known || error.is_null(), "a registered key_state_notice_error", error)?;
    let given = !reply["key_state_notice"].is_null();
    if given {
        let bytes = rule.completes(reply.binary("/key_state_notice"))?;
        let notice = rule.verifies("a well-formed notice", Notice::decode(&bytes))?;
        rule.verifies(
            "a valid notice",
            notice.verify(&bob.identity.kel(), &t.hub_kel()?, t.now()),
        )?;
    }
    t.rule("POLL-11.b").holds(given, "key_state_notice", format_args!("none, and {error}"))
}
