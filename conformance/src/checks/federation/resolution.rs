//! The hub as the origin: finding a recipient's home.

use std::time::Duration;

use hubcheck_wire::directory;
use hubcheck_wire::time::{DAY, HOUR, MINUTE, SECOND};
use hubcheck_wire::{b64, header};

use super::entries::moved;
use super::steps::*;
use crate::checks::prelude::*;

const MOST_LOOKUP_BITS: u64 = 10;
/// The longest gap between two rounds of pulling cards, and a little more.
const PULL_INTERVAL: u64 = 2 * MINUTE + SECOND;
const PATIENCE: Duration = Duration::from_secs(10);
/// Enough for a peer that answers, while another stays silent.
const LOOKUP_WAIT_MS: u64 = 1_500;
/// Far beyond the time for which any hub keeps a home.
const WEEK: u64 = 7 * DAY;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/lookup/hint-comes-first", hint)
            .proves(&["FWD-13.a", "SEND-18", "FWD-20.b"]),
        Check::new("federation/lookup/card-names-the-home", card)
            .proves(&["FWD-13.b", "FWD-17"])
            .frozen_clock(),
        Check::new("federation/lookup/asks-by-bucket", by_bucket)
            .proves(&["FWD-14.a", "FWD-16.a", "FWD-13.a", "FWD-14.b", "FDIR-06"]),
        Check::new("federation/lookup/outlasts-a-silent-peer", silent_peer)
            .proves(&["FWD-14.b"])
            .sets(Limit::LookupTimeoutMs, LOOKUP_WAIT_MS),
        Check::new("federation/lookup/finds-nobody-while-peers-are-down", peers_down)
            .proves(&["FWD-16.b"]),
        Check::new("federation/lookup/finds-each-recipients-own-home", own_homes)
            .proves(&["FWD-13.e"]),
        Check::new("federation/lookup/is-redone-when-outdated", redone)
            .proves(&["FWD-18"])
            .frozen_clock(),
        Check::new("federation/lookup/is-redone-after-a-refused-capability", redone_on_refusal)
            .proves(&["FWD-18"])
            .frozen_clock(),
        Check::new("federation/lookup/is-redone-after-a-day", redone_daily)
            .proves(&["FWD-13.d"])
            .frozen_clock(),
        Check::new("federation/lookup/keeps-to-the-bucket", keeps_to_bucket).proves(&["FDIR-09.a"]),
        Check::new("federation/lookup/serves-no-other-route", other_routes).proves(&[
            "GONE-06.b",
            "KEYS-25.c",
            "PUSH-04.c",
            "PUSH-20.c",
        ]),
    ];
    checks.map(|check| check.peers(2)).into()
}

async fn hint(t: Trial) -> Step {
    let ([home, hinted], alice) = (t.peers()?, Sender::new(&t).await?);
    let bob = resident(&t, home);
    play_home(&t, hinted, Vec::new());
    let misdirected = || alice.carry_via(&greeting(&bob), hinted.aid());
    let rule = t.rule("FWD-13.a").and("SEND-18");
    goes_to(&rule, misdirected(), hinted).await?;
    for peer in [home, hinted] {
        has_received(&rule, peer, Route::FedBucket, 0)?;
    }

    let rule = t.rule("FWD-20.b").and("SEND-18").detail();
    for (answer, heard) in [
        (Reason::Internal, Reason::HomeUnreachable),
        (Reason::UnknownDestination, Reason::RecipientUnknown),
    ] {
        hinted.always(Route::FedForward, PeerAnswer::refusal(answer));
        rule.refuses(misdirected(), heard).await?;
    }
    has_received(&rule, home, Route::FedForward, 0)
}

async fn card(t: Trial) -> Step {
    let ([_, home], alice) = (t.peers()?, Sender::new(&t).await?);
    let bob = t.agent_at(home);
    play_home(&t, home, Vec::new());
    let entry = json!({
        "format": "a2a-card/1",
        "card": bob.signed_card(bob.card(1)),
        "kel": bob.kel_text(),
        "keys": bob.signed_keys(bob.key_set()),
        "home": home.url(),
        "fed_seq": 1,
    });
    home.always(Route::FedCards, PeerAnswer::ok(json!({"cursor": 1, "cards": [entry]})));
    t.advance(PULL_INTERVAL).await?;
    let has_bob = |listing: &Reply| listing.json().to_string().contains(bob.aid());
    if !has_bob(&t.send_until(PATIENCE, Request::to(Route::A2aAgents), has_bob).await?) {
        return Err(Stop::skipped("the hub has not pulled the peer's card since its clock moved"));
    }
    let rule = t.rule("FWD-13.b");
    goes_to(&rule, alice.session.write_to(&bob), home).await?;
    has_received(&rule, home, Route::FedBucket, 0)?;
    let rule = t.rule("FWD-17").case("the card's key");
    keeps_back(&rule, home, forgery(&bob), Reason::AccessInvalid).await?;
    goes_to(&rule.detail(), letter(&bob, Class::Contact).send(), home).await
}

async fn by_bucket(t: Trial) -> Step {
    let ([large, home], alice) = (t.peers()?, Sender::new(&t).await?);
    let (bob, nobody) = (resident(&t, home), t.stranger());
    serve_directory(large, 2 * MOST_LOOKUP_BITS, Vec::new());
    t.rule("FWD-16.a").refuses(alice.session.write_to(&nobody), Reason::RecipientUnknown).await?;
    let found = t.send(alice.session.write_to(&bob)).await?;

    let rule = t.rule("FWD-14.a");
    let secrets = [bob.aid(), nobody.aid(), alice.agent.aid()];
    let secrets =
        secrets.iter().flat_map(|aid| [aid.to_string(), b64::encode(directory::hash(aid))]);
    let calls = [large.received(), home.received_at(Route::FedBucket)].concat();
    for secret in secrets {
        let named = calls.iter().any(|call| mentions(call, &secret));
        rule.holds(!named, "a lookup that names no agent", secret)?;
    }
    // The home serves whole directories only, so the hub had to widen its query.
    let rule = t.rule("FWD-13.a").and("FDIR-06");
    rule.answered(&found, &[Answer::Ok])?;
    rule.equal("via_hub", &found["via_hub"], home.aid())?;
    let asked = home.received_at(Route::FedBucket);
    let too_narrow = asked.iter().filter_map(prefix_of).filter(|it| it.bits() > 0).count();
    t.rule("FDIR-06").within("queries above the stated width", too_narrow as u64, ..=1)?;
    let (rule, queries) = (t.rule("FWD-14.b"), large.received_at(Route::FedBucket));
    let widths: Vec<_> = queries.iter().filter_map(prefix_of).map(|it| it.bits()).collect();
    rule.within("queries to the other peer", widths.len() as u64, 1..)?;
    widths.into_iter().try_for_each(|bits| rule.within("bits", bits, ..=MOST_LOOKUP_BITS))
}

async fn silent_peer(t: Trial) -> Step {
    let ([silent, home], alice) = (t.peers()?, Sender::new(&t).await?);
    silent.always(Route::FedBucket, PeerAnswer::silence());
    goes_to(&t.rule("FWD-14.b"), alice.session.write_to(&resident(&t, home)), home).await
}

async fn peers_down(t: Trial) -> Step {
    let ([failing, home], alice) = (t.peers()?, Sender::new(&t).await?);
    let (rule, bob) = (t.rule("FWD-16.b"), resident(&t, home));
    failing.always(Route::FedBucket, PeerAnswer::refusal(Reason::Internal));
    home.always(Route::FedBucket, PeerAnswer::hang_up());
    rule.answers(alice.session.write_to(&bob), UNFOUND).await.map(drop)
}

async fn own_homes(t: Trial) -> Step {
    let ([first, second], alice, mallory) =
        (t.peers()?, Sender::new(&t).await?, Sender::new(&t).await?);
    let (rule, bob, carol) = (t.rule("FWD-13.e"), resident(&t, first), resident(&t, second));
    // The second time round, the hub may remember both homes.
    for _ in 0..2 {
        for (recipient, home, other) in [(&bob, first, second), (&carol, second, first)] {
            t.send(mallory.carry_via(&greeting(recipient), other.aid())).await?;
            let astray = other.received_at(Route::FedForward).len();
            goes_to(&rule.detail(), alice.session.write_to(recipient), home).await?;
            has_received(&rule, other, Route::FedForward, astray)?;
            t.send(letter(recipient, Class::Contact).send().header(header::HOME, other.aid()))
                .await?;
        }
    }
    Ok(())
}

async fn redone(t: Trial) -> Step {
    let [old, new] = t.peers()?;
    let (rule, mut bob) = (t.rule("FWD-18"), resident(&t, old));
    t.call(letter(&bob, Class::Contact).send()).await?;

    old.always(Route::PublishKeys, PeerAnswer::ok(json!({})));
    bob.start_mailbox_epoch().await?;
    play_home(&t, old, vec![Listing::of(&t, &bob)]);
    t.advance(MINUTE + SECOND).await?;
    goes_to(&rule.detail().case("a newer epoch"), letter(&bob, Class::Contact).send(), old).await?;
    t.advance(HOUR).await?;
    goes_to(&rule.case("an hour later"), letter(&bob, Class::Contact).send(), old).await?;
    let alice = Sender::new(&t).await?;

    old.always(Route::FedForward, PeerAnswer::refusal(Reason::UnknownDestination));
    t.advance(MINUTE + SECOND).await?;
    rule.refuses(alice.session.write_to(&bob), Reason::RecipientUnknown).await?;
    is_found_after_moving(&t, &rule.case("after a move"), &bob, new, MINUTE + SECOND).await
}

async fn redone_on_refusal(t: Trial) -> Step {
    let [old, new] = t.peers()?;
    let (rule, bob) = (t.rule("FWD-18"), resident(&t, old));
    old.always(Route::FedForward, PeerAnswer::refusal(Reason::AccessInvalid));
    rule.refuses(letter(&bob, Class::Contact).send(), Reason::AccessInvalid).await?;
    is_found_after_moving(&t, &rule, &bob, new, MINUTE + SECOND).await
}

async fn redone_daily(t: Trial) -> Step {
    let [old, new] = t.peers()?;
    let bob = resident(&t, old);
    t.call(letter(&bob, Class::Contact).send()).await?;
    is_found_after_moving(&t, &t.rule("FWD-13.d"), &bob, new, DAY + SECOND).await
}

/// Moves `agent` to `home`. Its mail should go there once `wait` has passed, and has to in the end.
async fn is_found_after_moving(
    t: &Trial,
    rule: &Judge,
    agent: &Agent,
    home: &PeerHub,
    wait: u64,
) -> Step {
    let moved_at = t.now();
    for (rule, wait) in [(rule.detail(), wait), (rule.clone(), WEEK)] {
        t.advance(wait).await?;
        play_home(t, home, vec![Listing::holding(t, &moved(agent, home, moved_at))]);
        goes_to(&rule, Sender::new(t).await?.session.write_to(agent), home).await?;
    }
    Ok(())
}

async fn keeps_to_bucket(t: Trial) -> Step {
    let (home, alice) = (t.peer()?, Sender::new(&t).await?);
    let (bob, stray) = loop {
        // In the lower half, so that the highest hash is outside any bucket but the whole.
        let bob = resident(&t, home);
        if directory::hash(bob.aid())[0] <= u8::MAX / 2 {
            let stray = Listing { hash: [u8::MAX; 32], ..Listing::of(&t, &bob) }.to_json();
            break (bob, stray);
        }
    };
    let page = |entries| with_member(bucket_page(entries), "max_bits", MOST_LOOKUP_BITS);
    let (entry, last) = (Listing::of(&t, &bob).to_json(), page(Vec::new()));
    let first = with_member(page(vec![entry]), "next", stray["h"].clone());
    home.on(Route::FedBucket, move |request| {
        let is_whole = prefix_of(request).is_some_and(|it| it.bits() == 0);
        let is_first = !is_whole && body_of(request)["cursor"].is_null();
        PeerAnswer::ok(if is_first { first.clone() } else { last.clone() })
    });
    let rule = t.rule("FDIR-09.a").case("next outside the bucket");
    rule.answers(alice.session.write_to(&bob), UNFOUND).await.map(drop)
}

async fn other_routes(t: Trial) -> Step {
    let home = t.peer()?;
    let bob = resident(&t, home);
    let keys = Request::about(Route::AgentKeys, bob.aid());
    let rule = t.rule("GONE-06.b").and("KEYS-25.c");
    rule.refuses(keys.clone(), Reason::UnknownAid).await?;
    has_received(&rule, home, Route::FedBucket, 0)?;
    rule.equal(
        "requests that name the agent",
        home.received().iter().filter(|it| mentions(it, bob.aid())).count(),
        0,
    )?;

    // From here on the hub has seen the histories of the agent and of its home.
    t.call(from_peer(&t, home, whole_directory(Route::FedBucket))).await?;
    t.send(letter(&bob, Class::Contact).send()).await?;
    rule.case("after a lookup").refuses(keys, Reason::UnknownAid).await?;
    t.rule("PUSH-04.c").refuses(bob.push(), Reason::UnknownAid).await?;
    let histories = [("the agent", bob.aid()), ("its home", home.aid())];
    let histories = histories.map(|(name, aid)| (name, Request::about(Route::AgentKel, aid)));
    refuses_each(&t.rule("PUSH-20.c"), Reason::UnknownAid, histories).await
}
