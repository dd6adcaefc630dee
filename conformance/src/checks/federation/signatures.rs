//! Each peer route under each bad credential, with an agent that has something to lose.

use hubcheck_client::Signer;
use hubcheck_wire::header;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::inbound::{DEBT, acceptable, check_id, of_size, peer_routes, well_formed};
use super::pins::follow_rotation;
use super::steps::*;
use crate::checks::prelude::*;

/// Within the skew that upstream allows, and beyond its replay window.
const MINUTES: u64 = 4 * MINUTE;

pub(super) fn checks() -> Vec<Check> {
    let both = |route| {
        [
            Check::new(check_id(route, "needs-a-fresh-signature"), move |t| forged(t, route))
                .proves(&["PEER-11.a", "PEER-04.a", "PEER-05.a", "PEER-06.a", "PEER-12.a"])
                .proves(&["PEER-05.b", "PEER-08"])
                .peers(2),
            Check::new(check_id(route, "takes-no-spent-signature"), move |t| spent(t, route))
                .proves(&["PEER-12.a", "PEER-06.a", "PEER-11.b", "PEER-15.c"])
                .peers(1)
                .frozen_clock(),
        ]
    };
    peer_routes().flat_map(both).collect()
}

/// An unsigned request that would write to `bob`, spend his credit or lower the peer's debt.
struct Attempt<'a> {
    t: &'a Trial,
    peer: &'a PeerHub,
    request: Request,
    bob: Agent,
    held: Holdings,
    /// What the peer owes, if the request is a discharge.
    debt: Option<u64>,
}

impl<'a> Attempt<'a> {
    async fn new(t: &'a Trial, route: Route) -> Step<Self> {
        let (peer, (bob, _)) = (t.peer()?, victim(t).await?);
        let request = acceptable(t, route, peer, &bob).await?;
        let (held, debt) =
            (Holdings::of(t, &bob).await?, (route == Route::FedClear).then_some(DEBT));
        Ok(Self { t, peer, request, bob, held, debt })
    }

    fn signer(&self) -> Signer {
        self.peer.signer(self.t.hub())
    }

    fn signed(&self) -> Request {
        self.signer().sign(self.request.clone())
    }

    fn signed_with(&self, change: impl FnOnce(&mut Signer)) -> Request {
        let mut faulty = self.signer();
        change(&mut faulty);
        faulty.sign(self.request.clone())
    }

    /// Takes what a rightful request has left as the new state of things, with the mail collected.
    async fn has_succeeded(&mut self) -> Step {
        self.bob.collect().await?;
        self.held = Holdings::of(self.t, &self.bob).await?;
        self.debt = None;
        Ok(())
    }

    async fn had_no_effect(&mut self, rule: &Judge) -> Step {
        self.held.untouched(self.t, &self.bob, rule).await?;
        if let Some(debt) = &mut self.debt {
            // Only the answer to another discharge shows a debt.
            *debt = debt.saturating_sub(1);
            let other = well_formed(self.t, Route::FedClear, &self.peer.identity(), &self.bob);
            let reply = self.t.call(from_peer(self.t, self.peer, other)).await?;
            rule.equal("owed, after a true discharge of 1", &reply["owed"], debt)?;
        }
        Ok(())
    }

    async fn is_refused(
        &mut self,
        rule: &Judge,
        reason: Reason,
        cases: Vec<(&str, Request)>,
    ) -> Step {
        refuses_each(rule, reason, cases).await?;
        self.had_no_effect(rule).await
    }
}

async fn forged(t: Trial, route: Route) -> Step {
    let ([peer, other], mut attempt) = (t.peers()?, Attempt::new(&t, route).await?);
    let request = attempt.request.clone();
    let stranger = Identity::hub(t.entropy().array(), t.now().saturating_sub(DAY));
    let outsiders = vec![
        ("an unlisted hub", Signer::new(&stranger, t.hub()).sign(request.clone())),
        ("a local agent", attempt.bob.signer().sign(request.clone())),
    ];
    attempt.is_refused(&t.rule("PEER-04.a"), Reason::NotPeer, outsiders).await?;
    let unsigned = vec![("unsigned", request.clone())];
    attempt.is_refused(&t.rule("PEER-05.a"), Reason::Unauthorized, unsigned).await?;
    let first = forgeries(&attempt, other)?;
    attempt.is_refused(&t.rule("PEER-11.a"), Reason::Unauthorized, first).await?;
    let unproven =
        [("the next key state", 1), ("the last key state", u64::MAX)].map(|(name, seq)| {
            (name, attempt.signed_with(|it| (it.key, it.seq) = (stranger.key().clone(), seq)))
        });
    attempt.is_refused(&t.rule("PEER-08"), Reason::Unauthorized, unproven.into()).await?;
    let rule = t.rule("PEER-06.a");
    for ts in [0, t.now().saturating_sub(HOUR), t.now() + HOUR, i64::MAX.unsigned_abs(), u64::MAX] {
        rule.case(ts).answers(attempt.signer().sign_at(request.clone(), ts), UNTIMELY).await?;
    }
    attempt.had_no_effect(&rule).await?;
    misspelt(&t.rule("PEER-05.b"), || attempt.signed_with(|it| it.key = stranger.key().clone()))
        .await?;
    attempt.had_no_effect(&t.rule("PEER-05.b")).await?;

    let valid = peer.signer(t.hub()).sign(request);
    t.rule("PEER-11.a").case("the true signature").accepts(valid.clone()).await?;
    attempt.has_succeeded().await?;
    attempt.is_refused(&t.rule("PEER-12.a"), Reason::Replayed, vec![("at once", valid)]).await?;
    let later = forgeries(&attempt, other)?;
    attempt.is_refused(&t.rule("PEER-11.a"), Reason::Unauthorized, later).await?;
    // A hub that reads a true signature leniently harms nobody.
    misspelt(&t.rule("PEER-05.b").detail(), || attempt.signed()).await
}

fn forgeries(attempt: &Attempt, other: &PeerHub) -> Step<Vec<(&'static str, Request)>> {
    let Attempt { t, request, bob, .. } = attempt;
    let mut forgeries = vec![
        ("another action", attempt.signed_with(|it| it.action = Some("poll".to_owned()))),
        ("another hub", attempt.signed_with(|it| it.hub = other.aid().to_owned())),
        ("another peer's key", attempt.signed_with(|it| it.key = other.identity().key().clone())),
        ("another target", attempt.signed().query("cursor=0")),
        ("another time", attempt.signed().header(header::TS, attempt.signer().next_ts())),
        ("another peer's name", attempt.signed().header(header::AID, other.aid())),
        ("random bytes", attempt.signed().header(header::SIG, random_text(t, 64))),
    ];
    if !request.body.is_empty() {
        let other_body = of_size(request, bob, request.body.len() as u64 + 1)?;
        let headers = attempt.signer().sign(other_body).body(request.body.clone());
        let access = request.header_value(header::ACCESS);
        forgeries.push((
            "another body",
            access.into_iter().fold(headers, |it, access| it.header(header::ACCESS, access)),
        ));
    }
    Ok(forgeries)
}

/// Spoils each signature header of a `signed` request in turn.
async fn misspelt(rule: &Judge, signed: impl Fn() -> Request) -> Step {
    for name in [header::AID, header::TS, header::SEQ, header::SIG] {
        let request = signed();
        let value = request.header_value(name).unwrap_or_default().to_owned();
        let faults = [
            (format!("no {name}"), request.clone().without_header(name)),
            (format!("{name} empty"), request.clone().header(name, "")),
            (format!("{name} twice"), request.clone().another_header(name, &value)),
        ];
        let garbled = match value.parse::<u64>() {
            Ok(number) => Some(format!("0{number}")),
            Err(_) => (name == header::SIG).then(|| "!".to_owned()),
        };
        let garbled = garbled.map(|it| (format!("{name} as {it}"), request.header(name, it)));
        refuses_each(rule, Reason::Unauthorized, faults.into_iter().chain(garbled)).await?;
    }
    Ok(())
}

async fn spent(t: Trial, route: Route) -> Step {
    // So that the hub's start is not what refuses the old time.
    t.advance(2 * HOUR).await?;
    let mut attempt = Attempt::new(&t, route).await?;
    let (peer, signer, rule) = (attempt.peer, attempt.signer(), t.rule("PEER-06.a"));
    let old = signer.sign_at(attempt.request.clone(), t.now().saturating_sub(HOUR));
    rule.answers(old, UNTIMELY).await?;
    attempt.had_no_effect(&rule).await?;

    let (rule, used) = (t.rule("PEER-12.a"), attempt.signed());
    t.call(used.clone()).await?;
    attempt.has_succeeded().await?;
    let another = || from_peer(&t, peer, whole_directory(Route::FedBucket));
    let replay =
        async |case, request| rule.case(case).answers(request, &[Answer::AnyRefusal]).await;
    t.call(another()).await?;
    replay("after another request", used.clone()).await?;
    t.advance(MINUTES).await?;
    replay("minutes later", used.clone()).await?;
    t.call(another()).await?;
    replay("behind a much later request", used).await?;
    attempt.had_no_effect(&rule).await?;

    let ahead = signer.sign_at(attempt.request.clone(), t.now() + MINUTES);
    if t.send(ahead.clone()).await?.is_ok() {
        attempt.has_succeeded().await?;
        t.advance(2 * MINUTES).await?;
        replay("dated ahead, and still timely", ahead).await?;
        attempt.had_no_effect(&rule).await?;
    }

    follow_rotation(&t, peer).await?;
    attempt.request = well_formed(&t, route, &peer.identity(), &attempt.bob);
    let (rule, retired) = (t.rule("PEER-11.b"), signer.sign(attempt.request.clone()));
    let relabelled = attempt.signed_with(|it| it.key = signer.key.clone());
    rule.case("under the new key's seq").answers(relabelled, &[Answer::AnyRefusal]).await?;
    attempt.is_refused(&rule, Reason::KeyRetired, vec![("under its own seq", retired)]).await
}
