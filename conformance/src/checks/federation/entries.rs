//! The hub as the origin: which of the peers' directory entries it believes.

use hubcheck_wire::directory::Entry;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::time::SECOND;

use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/lookup/verifies-each-entry", faulty_entries).proves(&["FWD-15.a"]),
        Check::new("federation/lookup/prefers-the-newest-entry", rivals).proves(&["FWD-15.b"]),
    ];
    checks.map(|check| check.peers(2)).into()
}

/// The entry of `agent` after a rotation at `ts` that takes it to `home`.
pub(super) fn moved(agent: &Agent, home: &PeerHub, ts: u64) -> Entry {
    let identity = rotated(&agent.identity, Some(home.aid()), ts);
    Entry {
        home: home.aid().to_owned(),
        kel: identity.kel_bytes(),
        keys: agent.next_key_set().sign(&identity).encode(),
        ..agent.directory_entry()
    }
}

async fn faulty_entries(t: Trial) -> Step {
    let ([home, other], alice) = (t.peers()?, Sender::new(&t).await?);
    let [valid, misfiled, foreign] = [(); 3].map(|()| t.agent_at(home));
    let spoilt = |name, spoil: &dyn Fn(&Agent, &mut Entry)| {
        let agent = t.agent_at(home);
        let mut entry = agent.directory_entry();
        spoil(&agent, &mut entry);
        (name, Listing::holding(&t, &entry), agent)
    };
    let notice_of = |agent: &Agent| {
        Some(Notice::issue(&home.identity(), &agent.identity.kel(), t.now()).encode())
    };
    let unopenable =
        Listing { sealed: Listing::of(&t, &foreign).sealed, ..Listing::of(&t, &misfiled) };
    let thief = &foreign.identity;
    let forgeries = [
        ("another agent's box", unopenable, misfiled),
        spoilt("another home", &|_, it| it.home = other.aid().to_owned()),
        spoilt("another agent's history", &|_, it| it.kel = thief.kel_bytes()),
        spoilt("another agent's history and keys", &|_, it| {
            (it.kel, it.keys) = (thief.kel_bytes(), foreign.directory_entry().keys);
        }),
        spoilt("a forged rotation", &|agent, it| {
            *it = moved(agent, home, t.now());
            let event = agent.identity.next_rotation(Some(home.aid()), t.now());
            it.kel = extended(&agent.identity, event, thief.key());
        }),
        spoilt("keys signed by another", &|agent, it| {
            it.keys = agent.key_set().sign(thief).encode()
        }),
        spoilt("keys with another set's signature", &|agent, it| {
            let mut keys = agent.key_set().sign(&agent.identity);
            keys.sig = agent.next_key_set().sign(&agent.identity).sig;
            it.keys = keys.encode();
        }),
        spoilt("keys signed by a retired key", &|agent, it| {
            it.kel = moved(agent, home, t.now()).kel
        }),
    ];
    // Routing gives no effect to a card or a notice.
    let blemishes = [
        spoilt("an unsigned card", &|agent, it| it.card = Some(agent.card(1).to_string().into())),
        spoilt("a malformed notice", &|_, it| it.notice = Some(vec![0])),
        spoilt("another agent's notice", &|_, it| it.notice = notice_of(&foreign)),
    ];
    let (_, complete, attested) = spoilt("", &|agent, it| {
        it.card = Some(agent.signed_card(agent.card(1)).to_string().into());
        it.notice = notice_of(agent);
    });
    let listings = forgeries.iter().chain(&blemishes).map(|(_, listing, _)| listing.clone());
    play_home(&t, home, listings.chain([Listing::of(&t, &valid), complete]).collect());
    play_home(&t, other, Vec::new());

    let (rule, detail) = (t.rule("FWD-15.a"), t.rule("FWD-15.a").detail());
    for (name, _, agent) in &forgeries {
        detail.case(name).refuses(alice.session.write_to(agent), Reason::RecipientUnknown).await?;
        t.send(letter(agent, Class::Contact).send()).await?;
        has_received(&rule.case(name), home, Route::FedForward, 0)?;
    }
    let sends = blemishes.map(|(name, _, agent)| (name, alice.session.write_to(&agent)));
    refuses_each(&detail, Reason::RecipientUnknown, sends).await?;
    goes_to(&detail.case("a card and a notice"), alice.session.write_to(&attested), home).await?;
    goes_to(&detail.case("a valid entry"), alice.session.write_to(&valid), home).await
}

async fn rivals(t: Trial) -> Step {
    let ([first, second], alice) = (t.peers()?, Sender::new(&t).await?);
    let at = |peer: &PeerHub, agent: &Agent, renewals| {
        let mut set = agent.key_set().clone();
        set.seq += renewals;
        let keys = set.sign(&agent.identity).encode();
        Entry { home: peer.aid().to_owned(), keys, ..agent.directory_entry() }
    };
    let (rule, mut entries, mut sends) = (t.rule("FWD-15.b"), Vec::new(), Vec::new());
    for (home, rival) in [(first, second), (second, first)] {
        let [longer, newer, framed] = [(); 3].map(|()| t.agent_at(home));
        entries.extend([moved(&longer, home, t.now()), at(rival, &longer, 2)]);
        entries.extend([at(home, &newer, 1), at(rival, &newer, 0)]);
        let event = framed.identity.next_rotation(Some(rival.aid()), t.now());
        let kel = extended(&framed.identity, event, rival.identity().key());
        entries.extend([at(home, &framed, 0), Entry { kel, ..moved(&framed, rival, t.now()) }]);
        let cases =
            [("a longer history", longer), ("newer keys", newer), ("a forged rival", framed)];
        sends.extend(cases.map(|(name, agent)| (rule.case(name), agent, home)));
    }
    // Between these, any one choice keeps the promise.
    let [equal, forked] = [(); 2].map(|()| t.agent_at(first));
    entries.extend([at(first, &equal, 0), at(second, &equal, 0)]);
    entries.extend([first, second].map(|peer| moved(&forked, peer, t.now() + SECOND)));
    sends.push((rule.detail().case("equal entries"), equal, first));
    for peer in [first, second] {
        let own = entries.iter().filter(|it| it.home == peer.aid());
        play_home(&t, peer, own.map(|it| Listing::holding(&t, it)).collect());
    }

    for (rule, agent, home) in sends {
        goes_to(&rule, alice.session.write_to(&agent), home).await?;
    }
    let rule = rule.detail().case("a fork");
    rule.refuses(alice.session.write_to(&forked), Reason::RecipientUnknown).await.map(drop)
}
