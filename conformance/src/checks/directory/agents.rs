//! `GET /agents` and `GET /agents/{aid}`.

use hubcheck_wire::header;
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        advertising("directory/listing/shows-a-registered-agent", 1, shows).proves(&[
            "LIST-13",
            "LIST-02.a",
            "LIST-03.a",
            "LIST-04.a",
            "LIST-07.a",
            "LIST-21.a",
            "CARD-01",
            "CARD-30.a",
            "JSON-24.b",
        ]),
        Check::new("directory/listing/refuses-empty-filters", empty_filters).proves(&[
            "LIST-08.a",
            "LIST-22.a",
            "META-08",
            "LIST-08.b",
            "LIST-22.b",
            "META-07",
        ]),
        Check::new("directory/agents/entry-shows-the-profile", profile)
            .proves(&["LIST-10.a", "PROF-03.a", "PROF-03.c", "LIST-10.b", "LIST-05"])
            .agents(1),
        Check::new("directory/agents/stranger-has-no-entry", stranger).proves(&[
            "LIST-12",
            "CARD-30.b",
            "CARD-31.b",
            "META-07",
        ]),
        Check::new("directory/agents/need-keys-and-something-to-show", listed)
            .proves(&["LIST-05", "LIST-04.b", "LIST-11"])
            .newcomers(),
        Check::new("directory/agents/filter-by-cap-or-text", filters)
            .proves(&["LIST-07.b", "LIST-09", "LIST-04.b"])
            .newcomers(),
    ]
}

/// One registration shows all that the API page says of both listings.
async fn shows(t: Trial, alice: Advertiser) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("LIST-13"));
    let card = alice.signed_card(card_about(&t, &alice, &word));
    let registration = alice.registration(json!({"caps": [word], "a2a_card": card}));
    t.rule("CARD-01").accepts(registration).await?;

    let plain = entry_in(&rule, agents(format!("cap={word}")), &alice).await?;
    let carded = entry_in(&rule, a2a_agents(format!("skill={word}")), &alice).await?;
    rule.equal("card", &carded["card"], &card)?;
    entry_in(&rule, a2a_agents(format!("tag={word}&limit=1")), &alice).await?;
    for filter in ["skill", "tag", "q"] {
        lists(&rule, a2a_agents(format!("{filter}={}", unique_word(&t))), &[]).await?;
    }
    let (by_cap, unused) = (t.rule("LIST-07.a"), unique_word(&t));
    lists(&by_cap, agents(format!("cap={unused}")), &[]).await?;
    lists(&by_cap, agents(format!("cap={word},{word}")), &[&alice]).await?;

    let is_url = carded["homeHub"].as_str().is_some_and(|it| it.starts_with("http"));
    t.rule("LIST-21.a").holds(is_url, "a URL as homeHub", &carded["homeHub"])?;
    let served = t.rule("CARD-30.a");
    served.equal("the card", served.accepts(card_of(&alice)).await?.json(), &card)?;
    [plain, carded].iter().try_for_each(|entry| is_discreet(&t, &alice, entry))
}

fn is_discreet(t: &Trial, agent: &Agent, entry: &Value) -> Step {
    let keys = agent.signed_keys(agent.key_set());
    let expected = json!({"kel": agent.kel_text(), "keys": keys, "pricing": null, "prices": null});
    has_members(&t.rule("LIST-04.a"), entry, expected)?;
    let quiet = &entry["quiet"];
    t.rule("LIST-03.a").holds(quiet.is_null() || quiet.is_boolean(), "quiet as a flag", quiet)?;
    let times =
        [("last_seen", HOUR), ("lastSeen", HOUR), ("registered_at", DAY), ("registeredAt", DAY)];
    for (name, unit) in times.into_iter().filter(|(name, _)| !entry[name].is_null()) {
        let (member, time) = (&entry[name], time_in(&entry[name]));
        let is_coarse = time.is_none_or(|time| time % unit == 0);
        t.rule("LIST-02.a").holds(is_coarse, format!("{name} cut short"), member)?;
        t.rule("JSON-24.b").holds(time.is_some(), format!("a time as {name}"), member)?;
    }
    Ok(())
}

async fn empty_filters(t: Trial) -> Step {
    let refused = [Answer::AnyRefusal];
    let reply = t.rule("LIST-08.a").answers(agents("cap="), &refused).await?;
    t.rule("LIST-08.b").answered(&reply, &[REFUSED])?;
    t.rule("META-07").answered(&reply, &[Reason::BadRequest.into()])?;
    t.rule("LIST-08.b").answers(agents("cap=%20%09"), &[REFUSED]).await?;
    for filter in ["skill", "tag"] {
        let reply = t.rule("LIST-22.a").answers(a2a_agents(format!("{filter}=")), &refused).await?;
        let rule = t.rule("LIST-22.b");
        rule.answered(&reply, &[Reason::BadRequest.into()])?;
        rule.refuses(a2a_agents(format!("{filter}=%20")), Reason::BadRequest).await?;
    }
    let word = unique_word(&t);
    for listing in [agents(format!("cap={word}")), a2a_agents(format!("tag={word}"))] {
        t.call(listing.clone()).await?;
        let either = [Answer::Ok, Reason::IdentityHeadersNotAllowed.into()];
        t.rule("META-08").answers(listing.header(header::AID, t.stranger().aid()), &either).await?;
    }
    Ok(())
}

async fn profile(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("LIST-10.a"));
    let update = |body| t.call(alice.signed(Route::Profile).json(body));
    for text in ["A conformance test", "<b>Gone</b> & \"soon\" ✓"] {
        update(json!({"summary": text, "readme": format!("# {text}")})).await?;
        let page = rule.accepts(page_of(&alice)).await?;
        let keys = alice.signed_keys(alice.key_set());
        let expected = json!({"aid": alice.aid(), "kel": alice.kel_text(), "keys": keys});
        has_members(&rule, &page["agent"], expected)?;
        t.rule("LIST-10.b").equal("reviews", &page["reviews"], json!([]))?;
        // The API page does not name these members, so a hub need not show them.
        for (name, sent) in [("summary", text.to_owned()), ("readme", format!("# {text}"))] {
            let shown = &page["agent"][name];
            let rule = t.rule(if shown.is_null() { "PROF-03.c" } else { "PROF-03.a" });
            rule.equal(name, shown, sent)?;
        }
    }
    for (sent, summary, readme) in [
        (json!({"readme": "r"}), None, Some("r")),
        (json!({"summary": "s"}), Some("s"), None),
        (json!({}), None, None),
    ] {
        update(sent.clone()).await?;
        let page = t.call(page_of(&alice)).await?;
        let expected = json!({"summary": summary, "readme": readme});
        has_members(&t.rule("PROF-03.c").case(&sent), &page["agent"], expected)?;
        if summary.or(readme).is_some() {
            t.rule("LIST-05").case(&sent).equal("listed", &page["agent"]["listed"], true)?;
        }
    }
    Ok(())
}

async fn stranger(t: Trial) -> Step {
    let nobody = t.stranger();
    for (rule, request) in [
        ("LIST-12", page_of(&nobody)),
        ("CARD-30.b", card_of(&nobody)),
        ("CARD-31.b", Request::about(Route::AgentJwks, nobody.aid())),
        ("CARD-31.b", Request::about(Route::AgentJwks, t.hub().aid())),
    ] {
        let reply = t.rule(rule).answers(request, &[MISSING]).await?;
        let either = [Reason::UnknownAid.into(), Reason::NotFound.into()];
        t.rule("META-07").answered(&reply, &either)?;
    }
    Ok(())
}

async fn listed(t: Trial) -> Step {
    let (mut alice, rule) = (t.applicant().await?, t.rule("LIST-05"));
    let search = agents(format!("q={}", alice.aid()));
    alice.register(json!({"name": "Alice", "caps": ["echo"]})).await?;
    lists(&t.rule("LIST-04.b").case("no key set"), search.clone(), &[]).await?;
    let page = t.rule("LIST-11").accepts(page_of(&alice)).await?;
    let expected = json!({"name": "Alice", "listed": true, "kel": alice.kel_text(), "keys": null});
    has_members(&t.rule("LIST-11"), &page["agent"], expected)?;

    alice.join().await?;
    t.call(alice.registration(json!({"name": "Alice"}))).await?;
    lists(&rule.case("a name alone"), search.clone(), &[]).await?;
    let page = t.rule("LIST-11").accepts(page_of(&alice)).await?;
    has_members(&rule, &page["agent"], json!({"listed": false, "registered": true}))?;
    let caps = page["agent"].get("caps");
    rule.holds(caps == Some(&Value::Null), "caps = null", json!(caps))?;

    for shown in [json!({"caps": ["echo"]}), json!({"summary": "s"}), json!({"readme": "r"})] {
        t.call(alice.registration(shown.clone())).await?;
        let rule = rule.case(&shown);
        let entry = entry_in(&rule, search.clone(), &alice).await?;
        has_members(&rule, &entry, shown)?;
        let usual = json!({
            "name": "", "listed": true, "registered": true, "avg_rating": 0, "review_count": 0,
            "departed": null, "home_hub": null,
        });
        has_members(&rule, &entry, usual)?;
    }
    Ok(())
}

async fn filters(t: Trial) -> Step {
    let (alice, bob, word) = (t.newcomer().await?, t.newcomer().await?, unique_word(&t));
    let caps = json!([format!("{word}.read"), format!(" {word}.Write ")]);
    let described = json!({
        "name": format!("The {word}-Name"), "caps": caps,
        "summary": format!("A {word}-Summary."), "readme": format!("A {word}-Readme."),
    });
    t.call(alice.registration(described)).await?;
    t.call(bob.registration(json!({"caps": [format!("{word}-bob")]}))).await?;
    bob.set_visibility("public").await?;

    let (just_alice, just_bob): (&[&Agent], &[&Agent]) = (&[&alice], &[&bob]);
    for (rule, query, expected) in [
        ("LIST-07.b", "cap=@.read", just_alice),
        ("LIST-07.b", "cap=@.Write", just_alice),
        ("LIST-07.b", "cap=@.write", &[]),
        ("LIST-07.b", "cap=@", &[]),
        ("LIST-07.b", "cap=@.*", just_alice),
        ("LIST-07.b", "cap=@.read*", just_alice),
        ("LIST-07.b", "cap=@*read", &[]),
        ("LIST-07.b", "cap=@-none,,%20@-bob%20", just_bob),
        ("LIST-07.b", "cap=,", &[]),
        ("LIST-09", "q=@-nAME", just_alice),
        ("LIST-09", "q=@-summary", just_alice),
        ("LIST-09", "q=@-README", just_alice),
        ("LIST-09", "q=@-bo", just_bob),
        ("LIST-09", "q=@-none", &[]),
        ("LIST-09", "cap=@-bob&q=@-name", just_bob),
        ("LIST-04.b", "cap=@-bob&unheard-of=1", just_bob),
    ] {
        lists(&t.rule(rule), agents(query.replace('@', &word)), expected).await?;
    }
    let rule = t.rule("LIST-07.b");
    let both = agents(format!("cap={word}.read,{word}-bob"));
    entry_in(&rule, both.clone(), &bob).await?;
    rule.equal("caps", &entry_in(&rule, both, &alice).await?["caps"], caps)
}
