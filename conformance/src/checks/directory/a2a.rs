//! `GET /a2a/v1/agents`.

use hubcheck_wire::registry::Limit;

use super::steps::*;
use crate::checks::prelude::*;

const LONGEST_SEARCH: usize = 256;
const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;

pub(super) fn checks() -> Vec<Check> {
    let crowded = |id, agents: usize, query: &'static str| {
        Check::new(id, move |t| page_size(t, agents, query))
            .proves(&["LIST-24"])
            .newcomers()
            .sets(Limit::RegisterBurst, 2 * agents as u64)
    };
    vec![
        Check::new("directory/a2a/refuses-malformed-parameters", malformed)
            .proves(&["LIST-23", "LIST-24", "LIST-25"]),
        Check::new("directory/a2a/filters-by-skill-tag-and-text", filters)
            .proves(&["LIST-22.b", "LIST-23", "LIST-04.b"])
            .newcomers(),
        Check::new("directory/a2a/pages-by-cursor", pages)
            .proves(&["LIST-13", "LIST-20", "LIST-24", "LIST-25"])
            .newcomers(),
        Check::new("directory/a2a/pages-on-while-the-listing-changes", pages_on)
            .proves(&["LIST-13"])
            .newcomers(),
        advertising("directory/a2a/names-the-home-hub", 1, home)
            .proves(&["LIST-21.b", "META-05.b"]),
        crowded("directory/a2a/gives-50-by-default", USUAL_PAGE, ""),
        crowded("directory/a2a/gives-200-at-most", LARGEST_PAGE, "limit=201").slow(),
    ]
}

async fn malformed(t: Trial) -> Step {
    let narrowed = |query: &str| a2a_agents(format!("tag={}&{query}", unique_word(&t)));
    // Two bytes to a letter, since the bound is on bytes.
    let longest = format!("q={}", "%C3%A9".repeat(LONGEST_SEARCH / 2));
    for (rule, query) in [
        ("LIST-23", &*format!("{longest}a")),
        ("LIST-24", "limit="),
        ("LIST-24", "limit=0"),
        ("LIST-24", "limit=-1"),
        ("LIST-24", "limit=1.5"),
        ("LIST-24", "limit=ten"),
        ("LIST-25", "cursor=%2A%2A"),
    ] {
        t.rule(rule).case(query).refuses(narrowed(query), Reason::BadRequest).await?;
    }
    for (rule, query) in [
        ("LIST-23", &*longest),
        ("LIST-24", "limit=1"),
        ("LIST-24", "limit=100000"),
        ("LIST-25", "cursor="),
        ("LIST-25", "cursor=AAAA"),
    ] {
        lists(&t.rule(rule), narrowed(query), &[]).await?;
    }
    Ok(())
}

async fn filters(t: Trial) -> Step {
    let (alice, bob, word) = (t.newcomer().await?, t.newcomer().await?, unique_word(&t));
    let named = |suffix| format!("{word}-{suffix}");
    let mut card = alice.card(1);
    card["name"] = json!(named("Élan"));
    card["description"] = json!(format!("A {} too.", named("Description")));
    card["skills"] = json!([
        skill(&named("one"), &[&named("red"), &named("green")]),
        skill(&named("two"), &[&named("blue")]),
    ]);
    card["skills"][1]["name"] = json!(named("Skill"));
    card["skills"][1]["description"] = json!(named("unsearched"));
    alice.publish_card(card).await?;
    bob.publish_card(card_about(&t, &bob, &named("bob"))).await?;

    let (just_alice, just_bob): (&[&Agent], &[&Agent]) = (&[&alice], &[&bob]);
    for (rule, query, expected) in [
        ("LIST-22.b", "skill=@-one", just_alice),
        ("LIST-22.b", "skill=%20@-two%20", just_alice),
        ("LIST-22.b", "skill=@-ONE", &[]),
        ("LIST-22.b", "skill=@-on", &[]),
        ("LIST-22.b", "skill=@*", &[]),
        ("LIST-22.b", "skill=@-one,@-bob", &[]),
        ("LIST-22.b", "skill=@-red", &[]),
        ("LIST-22.b", "tag=@-green", just_alice),
        ("LIST-22.b", "tag=%20@-blue%20", just_alice),
        ("LIST-22.b", "tag=@-one", &[]),
        ("LIST-22.b", "tag=@*", &[]),
        ("LIST-22.b", "skill=@-one&tag=@-red&q=@", just_alice),
        ("LIST-22.b", "skill=@-one&tag=@-bob", &[]),
        ("LIST-22.b", "skill=@-bob&q=@-skill", &[]),
        ("LIST-23", "q=@-%C3%A9LAN", just_alice),
        ("LIST-23", "q=%20@-descr%20", just_alice),
        ("LIST-23", "q=@-skill", just_alice),
        ("LIST-23", "q=@-unsearched", &[]),
        ("LIST-23", "q=@-bob", &[]),
        ("LIST-23", "skill=@-bob&q=", just_bob),
        ("LIST-04.b", "skill=@-bob&unheard-of=1", just_bob),
    ] {
        lists(&t.rule(rule), a2a_agents(query.replace('@', &word)), expected).await?;
    }
    Ok(())
}

/// So many agents whose cards have the tag `word`, in ascending order of AID.
async fn crowd(t: &Trial, count: usize, word: &str) -> Step<Vec<Agent>> {
    let mut agents = Vec::new();
    for _ in 0..count {
        let mut agent = t.applicant().await?;
        let card = agent.signed_card(card_about(t, &agent, word));
        let keys = agent.signed_keys(agent.key_set());
        agent.register(json!({"a2a_card": card, "enc_keys": keys, "prev_seq": 0})).await?;
        agents.push(agent);
    }
    agents.sort_by(|one, other| one.aid().cmp(other.aid()));
    Ok(agents)
}

async fn pages(t: Trial) -> Step {
    let word = unique_word(&t);
    let crowd = crowd(&t, 3, &word).await?;
    let crowd: Vec<_> = crowd.iter().collect();
    let page = |rest: &str| a2a_agents(format!("tag={word}&{rest}"));
    let limited = t.rule("LIST-13");
    let first = limited.accepts(page("limit=2")).await?;
    limited.within("entries", limited.completes(first.list("/agents"))?.len() as u64, 1..=2)?;

    let rule = t.rule("LIST-25");
    let whole = lists(&t.rule("LIST-20"), page("limit=3"), &crowd).await?;
    has_members(&rule.case("a full last page"), whole.json(), json!({"nextCursor": null}))?;
    let (front, back) = crowd.split_at(2);
    let first = lists(&t.rule("LIST-24"), page("limit=2"), front).await?;
    let cursor = rule.completes(first.text("/nextCursor"))?;
    let cursor: String = form_urlencoded::byte_serialize(cursor.as_bytes()).collect();
    let last = lists(&rule, page(&format!("limit=2&cursor={cursor}")), back).await?;
    has_members(&rule.case("the last page"), last.json(), json!({"nextCursor": null}))
}

/// Between two pages, the agent that the cursor stands on leaves, or changes its profile.
async fn pages_on(t: Trial) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("LIST-13"));
    let (mut unseen, mut query) = (crowd(&t, 3, &word).await?, String::new());
    for leaves in [true, false, true] {
        let page = rule.accepts(a2a_agents(format!("tag={word}&limit=1{query}"))).await?;
        let listed = unseen.iter().position(|agent| page["agents"][0]["aid"] == agent.aid());
        let listed = listed.ok_or("a page without one");
        let agent = unseen.remove(rule.verifies("an agent that has not been listed yet", listed)?);
        let cursor = page["nextCursor"].as_str().unwrap_or_default().as_bytes();
        query = format!("&cursor={}", String::from_iter(form_urlencoded::byte_serialize(cursor)));
        if leaves {
            agent.leave().await?;
        } else {
            t.call(agent.signed(Route::Profile).json(json!({"summary": "Changed"}))).await?;
        }
    }
    Ok(())
}

async fn home(t: Trial, alice: Advertiser) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("LIST-21.b"));
    alice.publish_card(card_about(&t, &alice, &word)).await?;
    let listing = a2a_agents(format!("tag={word}"));
    let direct = entry_in(&rule, listing.clone(), &alice).await?;
    let proxied = entry_in(&rule, listing.header("x-forwarded-proto", "https"), &alice).await?;
    // A configured URL is the same for both requests.
    let home = direct["homeHub"].as_str().unwrap_or_default();
    let secure = t.hub().url().replacen("http:", "https:", 1);
    let fits = proxied["homeHub"] == home || home == t.hub().url() && proxied["homeHub"] == secure;
    rule.holds(fits, format!("homeHub = {home} or {secure}"), &proxied["homeHub"])?;

    let manual = t.call(Request::to(Route::LlmsTxt)).await?;
    let names_it = String::from_utf8_lossy(manual.body()).contains(home);
    t.rule("META-05.b").holds(names_it, home, "a manual without that URL")
}

async fn page_size(t: Trial, size: usize, query: &str) -> Step {
    let (crowd, rule) = (crowd(&t, size + 1, "echo").await?, t.rule("LIST-24"));
    let expected: Vec<_> = crowd.iter().take(size).collect();
    let page = lists(&rule, a2a_agents(query), &expected).await?;
    rule.completes(page.text("/nextCursor")).map(drop)
}
