//! Cards, key sets and notices that a peer has forged.

use hubcheck_wire::b64;
use hubcheck_wire::notice::Notice;

use super::feed::{Streams, card_entry, card_of, is_listed, learn, listed};
use crate::checks::federation::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("only-a-valid-notice-is-kept"), notices)
            .proves(&["FSYNC-10.d", "FSYNC-10.b"]),
        Check::new(id("only-signed-cards-and-keys-are-kept"), forgeries)
            .proves(&["FSYNC-10.a", "FSYNC-10.d"]),
    ];
    checks.map(|check| check.peers(1).frozen_clock()).into()
}

/// Each forgery comes once for an unknown agent, and once for one whose true card is held.
async fn forgeries(t: Trial) -> Step {
    type Forge<'a> = &'a (dyn Fn(&Agent) -> Value + Sync);
    let (mut streams, page) = (Streams::open(&t, t.peer()?).await?, t.rule("FSYNC-10.a"));
    let (peer, thief) = (streams.peer, t.agent_at(streams.peer));
    let with =
        |agent: &Agent, member, value: Value| with_member(card_entry(agent, 2), member, value);
    let moved_on = |agent: &Agent| {
        let mut later = t.agent_at(peer);
        later.identity = agent.identity.clone();
        later.identity.rotate_urgently(Some(peer.aid()), t.now());
        later
    };
    let faults: [(&str, &str, Forge); 8] = [
        ("an altered card", "card", &|it| {
            with(it, "card", with_member(card_entry(it, 2)["card"].take(), "name", "Altered"))
        }),
        ("an unsigned card", "card", &|it| with(it, "card", it.card(2))),
        ("a thief's signature", "card", &|it| with(it, "card", thief.signed_card(it.card(2)))),
        ("a retired key's card", "card", &|it| with(it, "kel", moved_on(it).kel_text().into())),
        ("a forged rotation", "card", &|it| {
            let event = it.identity.next_rotation(Some(peer.aid()), t.now());
            let kel = extended(&it.identity, event, thief.identity.key());
            with_member(card_entry(&moved_on(it), 2), "kel", b64::encode(kel))
        }),
        ("keys signed by a thief", "keys", &|it| {
            with(it, "keys", thief.signed_keys(&it.next_key_set()).into())
        }),
        ("a thief's own keys", "keys", &|it| {
            with(it, "keys", thief.signed_keys(&thief.next_key_set()).into())
        }),
        ("a retired key's keys", "keys", &|it| {
            with_member(card_entry(&moved_on(it), 2), "keys", it.signed_keys(&it.next_key_set()))
        }),
    ];
    let (mut entries, mut forged) = (Vec::new(), Vec::new());
    for (name, member, forge) in faults {
        for is_held in [false, true] {
            let agent = t.agent_at(peer);
            let (held, entry) = (is_held.then(|| card_entry(&agent, 1)), forge(&agent));
            entries.extend(held.iter().chain([&entry]).cloned());
            forged.push((name, member, agent, held, entry));
        }
    }
    streams.offer_cards(&page, entries).await?;
    for (name, member, agent, held, entry) in forged {
        if member == "keys" {
            let is_served = is_listed(&t, entry["keys"].as_str().unwrap_or_default()).await?;
            t.rule("FSYNC-10.d").case(name).equal("the keys are listed", is_served, false)?;
        } else {
            let card = t.send(card_of(&agent)).await?;
            let shown = card.is_ok().then(|| card.json());
            // A true, longer history may delist the card that the old key has signed.
            let is_sound = shown.is_none() && (held.is_none() || entry["kel"] != agent.kel_text());
            let is_sound = is_sound || shown == held.as_ref().map(|it| &it["card"]);
            page.case(name).holds(is_sound, "the card as it was", card.json())?;
        }
    }
    Ok(())
}

async fn notices(t: Trial) -> Step {
    const MEMBER: &str = "key_state_notice";
    let peer = t.peer()?;
    let [subject, other, framed] = [(); 3].map(|()| t.agent_at(peer));
    let about = |agent: &Agent| Notice::issue(&peer.identity(), &agent.identity.kel(), t.now());
    let forged = Notice { attribution: about(&other).attribution, ..about(&framed) };
    let [notice, forged] = [about(&subject), forged].map(|it| b64::encode(it.encode()));
    let offers = [(&subject, &notice), (&other, &notice), (&framed, &forged)];
    let entries = offers.map(|(agent, it)| with_member(card_entry(agent, 1), MEMBER, &**it));
    learn(&t, entries.into(), &t.agent_at(peer)).await?;

    let (rule, listing) =
        (t.rule("FSYNC-10.b").detail(), t.call(Request::to(Route::Agents)).await?);
    rule.equal("a valid notice", listed(&listing, &subject, MEMBER), &notice)?;
    for (name, agent) in [("another agent's notice", &other), ("a forged notice", &framed)] {
        let shown = listed(&listing, agent, MEMBER);
        t.rule("FSYNC-10.d").case(name).equal(MEMBER, shown, ())?;
        rule.case(name).equal("listed", shown.is_some(), true)?;
    }
    Ok(())
}
