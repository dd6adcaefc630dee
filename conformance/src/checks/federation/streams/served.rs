//! What the hub serves to a peer that pulls.

use hubcheck_client::Reply;
use hubcheck_client::operator::ActionKind;
use hubcheck_targets::AMPLE;
use hubcheck_wire::b64;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Limit;
use serde_json::Value;

use crate::checks::prelude::*;

const PAGE: usize = 100;
const PAGE_BYTES: u64 = 4 << 20;
/// How far from that a page may end: a few of the largest entries.
const PAGE_SLACK: u64 = 256 << 10;
const PADDING_BYTES: usize = 63_000;
/// With that padding, more than a page and its slack.
const LARGE_CARDS: usize = 72;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("cursor-is-a-number"), cursors).proves(&[
            "FSYNC-01.a",
            "FSYNC-02.a",
            "FSYNC-01.b",
        ]),
        Check::new(id("cards-follow-visibility"), cards)
            .proves(&[
                "FSYNC-04.a",
                "FSYNC-02.a",
                "FSYNC-05.a",
                "FSYNC-03",
                "FSYNC-04.b",
                "FSYNC-05.b",
                "PROF-12",
            ])
            .agents(2),
        Check::new(id("cards-are-withdrawn-with-a-reason"), withdrawals)
            .proves(&["FSYNC-05.b", "FSYNC-05.a"])
            .agents(4),
        Check::new(id("reviews-travel-whole"), reviews)
            .proves(&["FSYNC-06", "FSYNC-07", "FSYNC-06.b"])
            .agents(2)
            .operates(ActionKind::Admit),
        Check::new(id("pages-end-near-four-mebibytes"), large_pages)
            .proves(&["FSYNC-02.c", "FSYNC-02.a"])
            .sets(Limit::RegisterBurst, AMPLE),
        Check::new(id("pages-hold-a-hundred"), pages)
            .proves(&["FSYNC-02.a", "FSYNC-02.b"])
            .agents(1)
            .operates(ActionKind::Admit),
    ];
    checks.map(|check| check.peers(1)).into()
}

async fn cursors(t: Trial) -> Step {
    for route in [Route::FedCards, Route::FedReviews] {
        let rule = t.rule("FSYNC-01.a").case(route);
        let empty = rule.accepts(pull(&t, route)?).await?;
        t.rule("FSYNC-02.a").equal("the cursor of an empty stream", &empty["cursor"], 0)?;
        rule.refuses(pull(&t, route)?.query("cursor=-1"), Reason::BadRequest).await?;
        let beyond = rule.accepts(pull(&t, route)?.query("cursor=7")).await?;
        t.rule("FSYNC-02.a").equal("the cursor of an empty page", &beyond["cursor"], 7)?;

        let rule = t.rule("FSYNC-01.b");
        rule.accepts(pull(&t, route)?.query("cursor=0&other=1")).await?;
        for query in ["cursor=", "cursor=01", "cursor=1&cursor=1", "cursor=x"] {
            rule.case(query).refuses(pull(&t, route)?.query(query), Reason::BadRequest).await?;
        }
        for cursor in [i64::MAX.unsigned_abs(), 1 << 63, u64::MAX] {
            let request = pull(&t, route)?.query(format!("cursor={cursor}"));
            rule.case(cursor).answers(request, &[Answer::Ok, Answer::AnyRefusal]).await?;
        }
    }
    Ok(())
}

async fn cards(t: Trial) -> Step {
    let (mut shown, mut hidden) = (t.agent().await?, t.agent().await?);
    let card = shown.card(1);
    shown.publish_card(card.clone()).await?;
    hidden.publish_card(hidden.card(1)).await?;
    t.rule("FSYNC-04.b").detail().equal(
        "cards by default",
        &cards_after(&t, 0).await?["cards"],
        json!([]),
    )?;
    hidden.set_visibility("hub-local").await?;
    shown.set_visibility("federated").await?;

    let page = cards_after(&t, 0).await?;
    let rule = t.rule("FSYNC-04.a");
    rule.equal("served cards", published(&page), [shown.signed_card(card)])?;
    let entry = page.list("/cards")?.last().unwrap_or(&Value::Null);
    t.rule("FSYNC-02.a").equal("cursor", &page["cursor"], &entry["fed_seq"])?;
    let cursor = page.uint("/cursor")?;
    t.rule("FSYNC-02.a").equal(
        "later cards",
        &cards_after(&t, cursor).await?["cards"],
        json!([]),
    )?;
    let members = [&entry["format"], &entry["kel"], &entry["keys"]];
    let expected = ["a2a-card/1".to_owned(), shown.kel_text(), shown.signed_keys(shown.key_set())];
    t.rule("FSYNC-03").on(&page).equal("format, kel, keys", members, expected)?;

    if let Some(text) = entry["key_state_notice"].as_str() {
        let (kel, hub) = (shown.identity.kel(), t.hub_kel()?);
        let notice = b64::decode(text).and_then(|bytes| Notice::decode(&bytes));
        let verifies = notice.is_ok_and(|it| it.verify(&kel, &hub, t.now()).is_ok());
        t.rule("FSYNC-03").holds(verifies, "a notice that verifies", text)?;
    }

    let card = shown.card(2);
    shown.publish_card(card.clone()).await?;
    let replaced = cards_after(&t, cursor).await?;
    t.rule("FSYNC-04.b").equal("a new card", each(&replaced, "card"), [shown.signed_card(card)])?;

    shown.renew_keys().await?;
    let renewed = cards_after(&t, replaced.uint("/cursor")?).await?;
    let keys = [shown.signed_keys(shown.key_set())];
    t.rule("FSYNC-04.b").equal("keys after a renewal", each(&renewed, "keys"), keys)?;

    shown.set_visibility("hub-local").await?;
    let narrowed = cards_after(&t, renewed.uint("/cursor")?).await?;
    let withdrawn = each(&narrowed, "card").into_iter().any(|card| card["skills"].is_null());
    t.rule("FSYNC-05.a").holds(withdrawn, "a withdrawal", &narrowed["cards"])?;

    for agent in [&mut shown, &mut hidden] {
        agent.publish_card(agent.card(3)).await?;
        agent.renew_keys().await?;
    }
    let page = cards_after(&t, 0).await?;
    rule.case("after new cards and keys").equal("served cards", published(&page), json!([]))?;

    shown.set_visibility("public").await?;
    let widened = cards_after(&t, narrowed.uint("/cursor")?).await?;
    t.rule("FSYNC-04.b").equal("cards after opting in again", published(&widened).len(), 1)?;
    let formats = cards_after(&t, 0).await?;
    t.rule("FSYNC-05.b").and("PROF-12").detail().equal(
        "formats",
        each(&formats, "format"),
        ["a2a-card/1"],
    )
}

async fn withdrawals(t: Trial) -> Step {
    let mut agents = [t.agent().await?, t.agent().await?, t.agent().await?, t.agent().await?];
    for agent in &agents {
        agent.publish_card(agent.card(1)).await?;
        agent.set_visibility("federated").await?;
    }
    let cursor = cards_after(&t, 0).await?.uint("/cursor")?;
    let [leaver, narrower, rotor, retractor] = &mut agents;
    t.call(retractor.registration(json!({"a2a_card": null}))).await?;
    leaver.leave().await?;
    narrower.set_visibility("hub-local").await?;
    rotor.rotate().await?;

    let (rule, page) = (t.rule("FSYNC-05.a"), cards_after(&t, cursor).await?);
    rule.equal("cards still served", published(&cards_after(&t, 0).await?), json!([]))?;
    for agent in &agents {
        let is_told = page.json().to_string().contains(agent.aid());
        rule.holds(is_told, "a withdrawal after the cursor for each agent", &page["cards"])?;
    }
    let told = |entry: &Value| {
        json!([
            entry["format"],
            entry["card"]["action"],
            entry["card"]["agent_id"],
            entry["card"]["reason"]
        ])
    };
    let reasons = ["deregistered", "visibility-narrowed", "card-no-longer-verifies"];
    let expected = agents
        .iter()
        .zip(reasons)
        .map(|(agent, why)| ["withdrawal/1", "withdraw", agent.aid(), why]);
    // The reason for a card that its agent has withdrawn is not known.
    let [.., retractor] = &agents;
    let entries =
        page.list("/cards")?.iter().filter(|it| it["card"]["agent_id"] != retractor.aid());
    let actual: Vec<_> = entries.map(told).collect();
    for card in each(&page, "card") {
        let is_dated = card["at"].as_str().is_some_and(|at| at.contains('T'));
        t.rule("FSYNC-05.b").holds(is_dated, "a date and time as `at`", &card["at"])?;
    }
    t.rule("FSYNC-05.b").equal("withdrawals", actual, expected.collect::<Vec<_>>())
}

async fn reviews(t: Trial) -> Step {
    let (shown, hidden) = (t.agent().await?, t.agent().await?);
    shown.publish_card(shown.card(1)).await?;
    shown.set_visibility("federated").await?;
    let task = hidden.task_done_by(&shown.identity);
    let stored = t.call(hidden.review(&task, 4)).await?;
    hidden.set_visibility("hub-local").await?;
    let private = shown.task_done_by(&hidden.identity);
    t.call(shown.review(&private, 2)).await?;

    let page = t.call(pull(&t, Route::FedReviews)?).await?;
    let rule = t.rule("FSYNC-06");
    let entries = entries_of(&page);
    let receipt = b64::encode(task.receipt.encode());
    let entry = entries.iter().find(|entry| entry["receipt"] == receipt);
    let entry = rule.verifies("the review of a federated agent", entry.ok_or("no such entry"))?;
    rule.equal("format", &entry["format"], "review/2")?;
    rule.equal("review", &entry["review"], &task.upload(task.review(4))["review"])?;
    rule.equal("attestation", &entry["attestation"], &stored["attestation"])?;
    rule.equal("provider_kel", &entry["provider_kel"], shown.kel_text())?;
    rule.holds(entry["fed_seq"].is_u64(), "a fed_seq", &entry["fed_seq"])?;

    let text = page.json().to_string();
    let rule = t.rule("FSYNC-07");
    let has_private = text.contains(&b64::encode(private.receipt.encode()));
    rule.holds(!has_private, "no review of a hub-local agent", "one")?;
    rule.detail().equal("reviews served", page["reviews"].as_array().map(Vec::len), 1)?;
    for (what, trace) in [("AID", hidden.aid()), ("salt", &b64::encode(task.salt))] {
        t.rule("FSYNC-06.b").holds(
            !text.contains(trace),
            "nothing of the reviewer",
            format_args!("its {what}"),
        )?;
    }
    Ok(())
}

async fn pages(t: Trial) -> Step {
    let agent = t.agent().await?;
    agent.publish_card(agent.card(1)).await?;
    agent.set_visibility("federated").await?;
    for _ in 0..=PAGE {
        t.call(agent.review(&agent.task_done_by(&agent.identity), 5)).await?;
    }
    let pages = whole_stream(&t, Route::FedReviews, PAGE + 1).await?;
    let rule = t.rule("FSYNC-02.b");
    let seqs: Vec<_> = pages.iter().flat_map(entries_of).map(|it| it["fed_seq"].as_u64()).collect();
    rule.holds(seqs.is_sorted_by(|a, b| a < b), "ascending fed_seq", format!("{seqs:?}"))?;
    let lengths: Vec<_> = pages.iter().map(|it| it["reviews"].as_array().map(Vec::len)).collect();
    rule.equal("page lengths", lengths, [PAGE, 1])
}

/// The pages of a stream, which have to hold `count` entries between them.
async fn whole_stream(t: &Trial, route: Route, count: usize) -> Step<Vec<Reply>> {
    let (rule, mut pages, mut cursor) = (t.rule("FSYNC-02.a"), Vec::new(), 0);
    while pages.len() <= count {
        let page = t.call(pull(t, route)?.query(format!("cursor={cursor}"))).await?;
        let Some(last) = entries_of(&page).last().copied() else { break };
        rule.equal("cursor", &page["cursor"], &last["fed_seq"])?;
        cursor = page.uint("/cursor")?;
        pages.push(page);
    }
    rule.equal("entries on all pages", pages.iter().flat_map(entries_of).count(), count)?;
    Ok(pages)
}

async fn large_pages(t: Trial) -> Step {
    for _ in 0..LARGE_CARDS {
        let agent = t.newcomer().await?;
        let mut card = agent.card(1);
        card["version"] = "1".repeat(PADDING_BYTES).into();
        agent.publish_card(card).await?;
        agent.set_visibility("federated").await?;
    }
    let (rule, pages) =
        (t.rule("FSYNC-02.c"), whole_stream(&t, Route::FedCards, LARGE_CARDS).await?);
    let about = PAGE_BYTES - PAGE_SLACK..=PAGE_BYTES + PAGE_SLACK;
    let bytes = pages.first().map_or(0, |page| page.body().len());
    rule.within("bytes of the first page", bytes as u64, about)?;
    rule.equal("pages", pages.len(), 2)
}

fn pull(t: &Trial, route: Route) -> Step<Request> {
    Ok(Request::to(route).signed_by(t.peer()?.signer(t.hub())))
}

async fn cards_after(t: &Trial, cursor: u64) -> Step<Reply> {
    t.call(pull(t, Route::FedCards)?.query(format!("cursor={cursor}"))).await
}

/// One member of each entry of a page of cards.
fn each<'a>(page: &'a Reply, member: &str) -> Vec<&'a Value> {
    page["cards"].as_array().into_iter().flatten().map(|entry| &entry[member]).collect()
}

/// The cards of a page, without its withdrawals.
fn published(page: &Reply) -> Vec<&Value> {
    each(page, "card").into_iter().filter(|card| !card["skills"].is_null()).collect()
}

/// The entries of a page. The name of the list of reviews is known from upstream's code alone.
fn entries_of(page: &Reply) -> Vec<&Value> {
    let lists = page.json().as_object().into_iter().flat_map(|members| members.values());
    let entries = lists.filter_map(Value::as_array).flatten();
    entries.filter(|entry| entry.get("fed_seq").is_some()).collect()
}
