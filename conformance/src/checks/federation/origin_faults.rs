//! The hub as the origin: what the sender hears when the home refuses or fails.

use hubcheck_wire::access::{CapBody, Capability};
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, WIRE_VERSION};
use hubcheck_wire::time::{CLOCK_SKEW, HOUR};

use super::steps::*;
use crate::checks::prelude::*;

const HOMES_WAIT_SECONDS: u64 = 17;
const LONGEST_WAIT_SECONDS: u64 = 3_600;
const HOMES_SENTENCE: &str = "Words of the home that no sender should read";
const PASSED_ON: [Reason; 11] = [
    Reason::KidStale,
    Reason::BadEnvelope,
    Reason::Expired,
    Reason::BadExp,
    Reason::BadRequest,
    Reason::TooLarge,
    Reason::TooLargeForStranger,
    Reason::RateLimited,
    Reason::StrangersBusy,
    Reason::RedeliveryLimited,
    Reason::MailboxFull,
];

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/origin/passes-refusals-on", refusals)
            .proves(&["FWD-24", "FWD-22", "FWD-25", "FWD-28.b", "SEND-20"]),
        Check::new("federation/origin/reports-a-failing-home", failing)
            .proves(&["FWD-27.a", "FWD-27.b", "SEND-20"]),
        Check::new("federation/origin/says-when-to-retry", waits).proves(&["FWD-28.a", "FWD-28.b"]),
        Check::new("federation/origin/survives-a-lost-reply", lost_reply)
            .proves(&["FWD-26.a", "FWD-29"]),
        Check::new("federation/origin/gives-up-on-a-silent-home", silence)
            .proves(&["FWD-26.a", "FWD-26.b"])
            .sets(Limit::ForwardTimeoutMs, SHORT_WAIT_MS),
        Check::new("federation/origin/remembers-a-refused-capability", remembers)
            .proves(&["FWD-23.b"]),
        Check::new("federation/origin/remembers-a-refusal-until-expiry", remembers_to_the_end)
            .proves(&["FWD-23.b"])
            .frozen_clock(),
        with_bucket(
            Check::new("federation/origin/charges-for-a-refused-capability", charges)
                .proves(&["FWD-23.a"]),
            Bucket::RefusedCapability,
            1,
        ),
    ];
    let versions = Check::new("federation/origin/needs-the-same-wire-version", versions)
        .proves(&["PEER-19.a"]);
    let confined =
        Check::new("federation/origin/confines-a-refusal", confined).proves(&["FWD-23.c"]);
    checks
        .into_iter()
        .map(|check| check.peers(1))
        .chain([versions.peers(2), confined.peers(2)])
        .collect()
}

/// A sender at the hub and a recipient at a peer.
struct Pair<'a> {
    alice: Sender,
    bob: Agent,
    home: &'a PeerHub,
}

impl<'a> Pair<'a> {
    async fn new(t: &Trial, home: &'a PeerHub) -> Step<Self> {
        Ok(Self { alice: Sender::new(t).await?, bob: resident(t, home), home })
    }

    /// A pair whose first envelope has gone through.
    async fn proven(t: &Trial, home: &'a PeerHub) -> Step<Self> {
        let pair = Self::new(t, home).await?;
        t.call(pair.alice.write_to(&pair.bob)).await?;
        Ok(pair)
    }

    /// When the home gives `answer`, the sender has to hear `reason`.
    async fn hears(&self, rule: &Judge, answer: PeerAnswer, reason: Reason) -> Step<Reply> {
        self.home.always(Route::FedForward, answer);
        rule.refuses(self.alice.write_to(&self.bob).once(), reason).await
    }

    async fn hears_nothing(&self, rule: &Judge, answer: PeerAnswer) -> Step<Reply> {
        self.hears(rule, answer, Reason::HomeUnreachable).await
    }
}

async fn refusals(t: Trial) -> Step {
    let pair = Pair::proven(&t, t.peer()?).await?;
    for reason in PASSED_ON {
        let body = json!({"reason": reason.code(), "error": HOMES_SENTENCE});
        let answer = PeerAnswer::raw(reason.status(), body.to_string())
            .header("retry-after", HOMES_WAIT_SECONDS);
        let rule = t.rule("FWD-24").and("SEND-20").case(reason);
        let refusal = pair.hears(&rule, answer, reason).await?;
        let copied = refusal["error"].to_string().contains(HOMES_SENTENCE);
        rule.detail().holds(!copied, "a sentence of the origin's own", "the home's")?;
        let wait = reason.waits().then_some(HOMES_WAIT_SECONDS);
        t.rule("FWD-28.b").case(reason).equal("Retry-After", refusal.retry_after(), wait)?;
    }
    let proxy =
        PeerAnswer::raw(Reason::TooLarge.status(), "<html></html>").without_header(header::WIRE);
    pair.hears(&t.rule("FWD-25"), proxy, Reason::TooLarge).await?;
    let unknown = PeerAnswer::refusal(Reason::UnknownDestination);
    pair.hears(&t.rule("FWD-22").and("SEND-20"), unknown, Reason::RecipientUnknown).await.map(drop)
}

async fn failing(t: Trial) -> Step {
    let pair = Pair::proven(&t, t.peer()?).await?;
    let senseless = [
        ("500", PeerAnswer::refusal(Reason::Internal)),
        ("a 200 that is not JSON", PeerAnswer::raw(200, "queued")),
        ("an empty object", PeerAnswer::ok(json!({}))),
    ];
    for (name, answer) in senseless {
        pair.hears_nothing(&t.rule("FWD-27.a").case(name), answer).await?;
    }
    let with = |member, value: Value| PeerAnswer::ok(with_member(queued(&t), member, value));
    let reasons = [
        Reason::NotPeer,
        Reason::Unauthorized,
        Reason::KeyRetired,
        Reason::SourceRate,
        Reason::AccessInvalid,
    ];
    let odd = [
        ("202", PeerAnswer::ok(queued(&t)).status(202)),
        ("an unknown member", with("id", json!(1))),
        ("an unknown status", with("status", json!("delivered"))),
        ("a rid of 15 bytes", with("rid", json!(random_text(&t, 15)))),
    ];
    let rule = t.rule("FWD-27.b").and("SEND-20");
    let refusals = reasons.map(|it| (it.code(), PeerAnswer::refusal(it))).into_iter().chain([
        ("kid_stale with another status", PeerAnswer::refusal(Reason::KidStale).status(418)),
        ("a receipt with status 500", PeerAnswer::ok(queued(&t)).status(500)),
        ("a status that says no", with("status", json!("refused"))),
    ]);
    for (name, answer) in refusals {
        pair.hears_nothing(&rule.case(name), answer).await?;
    }
    // A home that answers like this may well have the envelope.
    for (name, answer) in odd {
        pair.hears_nothing(&rule.detail().case(name), answer).await?;
    }
    Ok(())
}

async fn waits(t: Trial) -> Step {
    let pair = Pair::new(&t, t.peer()?).await?;
    let failure = || PeerAnswer::refusal(Reason::Internal).status(503);
    let waiting = |seconds: u64| failure().header("retry-after", seconds);
    let exactly = |seconds| seconds..=seconds;
    let dated = failure().header("retry-after", "Fri, 31 Dec 2100 23:59:59 GMT");
    let cases = [
        ("FWD-28.a", "the home gives none", failure(), exactly(USUAL_WAIT_SECONDS)),
        ("FWD-28.a", "it gives one", waiting(HOMES_WAIT_SECONDS), exactly(HOMES_WAIT_SECONDS)),
        (
            "FWD-28.a",
            "it gives an hour",
            waiting(LONGEST_WAIT_SECONDS),
            exactly(LONGEST_WAIT_SECONDS),
        ),
        ("FWD-28.a", "it gives more", waiting(LONGEST_WAIT_SECONDS + 1), 1..=LONGEST_WAIT_SECONDS),
        ("FWD-28.a", "it gives 0", waiting(0), 1..=LONGEST_WAIT_SECONDS),
        ("FWD-28.b", "it gives a date", dated, exactly(USUAL_WAIT_SECONDS)),
    ];
    for (rule, name, answer, seconds) in cases {
        let rule = t.rule(rule).case(name);
        let refusal = pair.hears_nothing(&rule, answer).await?;
        rule.within("Retry-After", refusal.retry_after().unwrap_or_default(), seconds)?;
    }
    let (rule, full) = (t.rule("FWD-28.b"), Reason::MailboxFull);
    let refusal = pair.hears(&rule, PeerAnswer::refusal(full), full).await?;
    rule.equal("Retry-After", refusal.retry_after(), USUAL_WAIT_SECONDS)
}

async fn lost_reply(t: Trial) -> Step {
    let Pair { alice, bob, home } = Pair::new(&t, t.peer()?).await?;
    let request = alice.write_to(&bob);
    home.always(Route::FedForward, PeerAnswer::hang_up());
    t.rule("FWD-26.a").refuses(request.clone(), Reason::HomeUnreachable).await?;

    let forwards = || home.received_at(Route::FedForward).len();
    // Once the home has said that it has the envelope, a hub loses nothing by answering itself.
    for (rule, status) in [(t.rule("FWD-29"), "duplicate"), (t.rule("FWD-29").detail(), "queued")] {
        home.always(Route::FedForward, PeerAnswer::ok(with_member(queued(&t), "status", status)));
        let (before, reply) = (forwards(), rule.accepts(request.clone()).await?);
        rule.holds(!reply.is_ok() || forwards() > before, "a forward of the retry", "none")?;
        rule.detail().equal("status", &reply["status"], status)?;
    }
    Ok(())
}

async fn silence(t: Trial) -> Step {
    let pair = Pair::new(&t, t.peer()?).await?;
    let started = t.now();
    pair.hears_nothing(&t.rule("FWD-26.a"), PeerAnswer::silence()).await?;
    gave_up_in_time(&t, &t.rule("FWD-26.b"), Limit::ForwardTimeoutMs, started)
}

/// Each fault has a peer of its own, which a hub may shun afterwards (PEER-19.b).
async fn versions(t: Trial) -> Step {
    let ([newer, unmarked], taken) = (t.peers()?, PeerAnswer::ok(queued(&t)));
    let faults = [
        ("another version", newer, taken.clone().header(header::WIRE, WIRE_VERSION + 1)),
        ("no version", unmarked, taken.without_header(header::WIRE)),
    ];
    for (name, home, answer) in faults {
        let pair = Pair::proven(&t, home).await?;
        pair.hears_nothing(&t.rule("PEER-19.a").case(name), answer).await?;
    }
    Ok(())
}

async fn remembers(t: Trial) -> Step {
    let home = t.peer()?;
    let (rule, bob) = (t.rule("FWD-23.b"), resident(&t, home));
    let revoked = bob.grant(Class::Contact);
    for answer in [PeerAnswer::refusal(Reason::AccessInvalid), PeerAnswer::ok(queued(&t))] {
        home.always(Route::FedForward, answer);
        rule.refuses(write_under(&revoked, &bob), Reason::AccessInvalid).await?;
    }
    has_received(&rule, home, Route::FedForward, 1)?;
    goes_to(&rule.case("another capability"), letter(&bob, Class::Contact).send(), home).await
}

async fn confined(t: Trial) -> Step {
    let [home, meddler] = t.peers()?;
    let (rule, bob, mallory) = (t.rule("FWD-23.c"), t.agent_at(home), t.agent_at(home));
    play_home(&t, home, vec![Listing::of(&t, &bob), Listing::of(&t, &mallory)]);
    let capability = bob.grant(Class::Contact);
    let send = || write_under(&capability, &bob);
    t.call(send()).await?;

    let refusal = PeerAnswer::refusal(Reason::AccessInvalid);
    meddler.always(Route::FedForward, refusal.clone());
    t.send(send().header(header::HOME, meddler.aid())).await?;
    is_served(&t, &rule.case("refused by another peer"), send()).await?;

    let id = capability.id;
    let twin = mallory.grant_with(Class::Contact, |body| CapBody { id, ..body }.to_map().encode());
    for (name, refused) in [
        ("another owner's with the same id", write_under(&Capability { id, ..twin }, &mallory)),
        ("another of the same owner", letter(&bob, Class::Contact).send()),
        (
            "a thief's proof",
            write_under(
                &Capability {
                    holder: mallory.mailbox_key().clone(),
                    cap: capability.cap.clone(),
                    id,
                },
                &bob,
            ),
        ),
    ] {
        home.always(Route::FedForward, refusal.clone());
        t.send(refused).await?;
        home.always(Route::FedForward, PeerAnswer::ok(queued(&t)));
        is_served(&t, &rule.case(name), send()).await?;
    }
    Ok(())
}

async fn remembers_to_the_end(t: Trial) -> Step {
    let (home, exp) = (t.peer()?, t.now() + HOUR);
    let (rule, bob) = (t.rule("FWD-23.b"), resident(&t, home));
    let revoked = bob.grant_with(Class::Contact, |body| CapBody { exp, ..body }.to_map().encode());
    home.always(Route::FedForward, PeerAnswer::refusal(Reason::AccessInvalid));
    for wait in [HOUR, CLOCK_SKEW] {
        rule.refuses(write_under(&revoked, &bob), Reason::AccessInvalid).await?;
        t.advance(wait).await?;
    }
    rule.refuses(write_under(&revoked, &bob), Reason::AccessInvalid).await?;
    has_received(&rule, home, Route::FedForward, 1)
}

async fn charges(t: Trial) -> Step {
    let home = t.peer()?;
    let (rule, bob) = (t.rule("FWD-23.a"), resident(&t, home));
    let send = || letter(&bob, Class::Contact).send().once();
    t.call(send()).await?;
    home.always(Route::FedForward, PeerAnswer::refusal(Reason::AccessInvalid));
    rule.refuses(send(), Reason::AccessInvalid).await?;
    rule.detail()
        .case("with the address's last token spent")
        .refuses(send(), Reason::RateLimited)
        .await
        .map(drop)
}
