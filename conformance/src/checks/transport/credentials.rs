//! Every signed route against every kind of worthless signature, with the effect read back.

use hubcheck_client::Signer;
use hubcheck_wire::b64;
use hubcheck_wire::header::{AID, SEQ, SIG, TS};
use hubcheck_wire::time::{HOUR, MINUTE};

use super::routes::{self, check_of, sending, valid_request};
use super::signers::refusal_of_stranger;
use super::stake::{Stake, served};
use crate::checks::prelude::*;

/// A name for the case, the refusal, and the request that draws it.
type BadCredential = (&'static str, Reason, fn(&Forger) -> Request);

const UNAUTHORIZED: Reason = Reason::Unauthorized;

/// None has a good signature, so a hub that only does without a header is not caught here.
const INCOMPLETE: &[BadCredential] = &[
    ("an empty signature header", UNAUTHORIZED, |f| f.forged().header(SIG, "")),
    ("no signature header", UNAUTHORIZED, |f| f.forged().without_header(SIG)),
    ("an empty key state header", UNAUTHORIZED, |f| f.forged().header(SEQ, "")),
    ("no key state header", UNAUTHORIZED, |f| f.forged().without_header(SEQ)),
    ("an empty time header", UNAUTHORIZED, |f| f.forged().header(TS, "")),
    ("no time header", UNAUTHORIZED, |f| f.forged().without_header(TS)),
    ("an empty signer header", UNAUTHORIZED, |f| f.forged().header(AID, "")),
    ("no signer header", UNAUTHORIZED, |f| f.forged().without_header(AID)),
    ("the signer header alone", UNAUTHORIZED, |f| f.request.clone().header(AID, f.agent.aid())),
];

const FORGED: &[BadCredential] = &[
    ("a signature of zeros", UNAUTHORIZED, |f| f.forged().header(SIG, b64::encode([0; 64]))),
    ("a short signature", UNAUTHORIZED, |f| f.forged().header(SIG, b64::encode([1; 32]))),
    ("two forged signatures", UNAUTHORIZED, |f| {
        f.forged().another_header(SIG, b64::encode([1; 64]))
    }),
    ("a forgery under seq 0", UNAUTHORIZED, |f| f.forged().header(SEQ, 0)),
    ("the inception's key", Reason::KeyRetired, |f| f.key_of(0).sign(f.request.clone())),
    ("a key that is not revealed yet", UNAUTHORIZED, |f| {
        f.key_of(f.agent.identity.seq() + 1).sign(f.request.clone())
    }),
    ("a time an hour ahead", UNAUTHORIZED, |f| {
        f.agent.signer().sign_at(f.request.clone(), f.t.now() + HOUR)
    }),
    ("a time changed after signing", UNAUTHORIZED, |f| {
        let signer = f.agent.signer();
        signer.sign(f.request.clone()).header(TS, signer.next_ts())
    }),
    // A hub that notes this time before it verifies then shuts the agent out.
    ("a forgery dated ahead", UNAUTHORIZED, |f| f.forged().header(TS, f.t.now() + 3 * MINUTE)),
];

pub(super) fn checks() -> Vec<Check> {
    let table = |route, claim, faults: &'static [BadCredential]| {
        let check = check_of(route, "credential", claim, move |t, it| withstands(t, it, faults));
        sending(check.proves(&["AUTH-13.c"]), route, faults.len())
    };
    let of_route = |route| {
        [table(route, "needs-a-whole-one", INCOMPLETE), table(route, "needs-a-true-one", FORGED)]
    };
    let retiring = |way: &str, announce: fn(&Agent) -> Request| {
        let id = format!("transport/credential/key-retired-by-{way}-opens-nothing");
        Check::new(id, move |t| retired(t, announce)).proves(&["AUTH-15.b", "AUTH-13.c"]).agents(1)
    };
    let others = [
        retiring("push", Agent::push).newcomers(),
        retiring("registration", |agent| agent.registration(json!({}))).newcomers(),
        Check::new("transport/credential/old-signature-opens-nothing", expired)
            .proves(&["AUTH-14.a", "AUTH-13.c"])
            .agents(1)
            .newcomers()
            .frozen_clock(),
        Check::new("transport/credential/departed-key-opens-nothing", departed)
            .proves(&["LEAVE-05"])
            .newcomers(),
    ];
    routes::signed().flat_map(of_route).chain(others).collect()
}

struct Forger<'a> {
    t: &'a Trial,
    agent: &'a Agent,
    request: &'a Request,
}

impl Forger<'_> {
    /// The request in the agent's name, signed by a stranger's key.
    fn forged(&self) -> Request {
        let mut signer = self.agent.signer();
        signer.key = self.t.stranger().signer().key;
        signer.sign(self.request.clone())
    }

    fn key_of(&self, seq: u64) -> Signer {
        let mut signer = self.agent.signer();
        (signer.key, signer.seq) = (self.agent.identity.key_at(seq), seq);
        signer
    }
}

async fn withstands(t: Trial, route: Route, faults: &[BadCredential]) -> Step {
    let (mut alice, rule) = (t.agent().await?, t.rule("AUTH-13.c"));
    let stake = Stake::of(&t, route, &alice).await?;
    let forger = Forger { t: &t, agent: &alice, request: &stake.request };
    let attempts =
        faults.iter().map(|(case, reason, forge)| (rule.case(case), forge(&forger), *reason));
    let attempts = attempts.collect();
    stake.withstands(&t, &mut alice, &rule, attempts).await
}

/// The old key has signed on each route before, so a hub that caches keys has it at hand.
async fn retired(t: Trial, announce: fn(&Agent) -> Request) -> Step {
    let mut alice = t.agent().await?;
    let old = alice.signer();
    let harmless = |route: &Route| ![Route::Deregister, Route::Reviews].contains(route);
    for route in served(&t).into_iter().filter(harmless) {
        t.send(valid_request(route, &alice).signed_by(old.clone())).await?;
    }
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(announce(&alice)).await?;
    alice.renew_keys().await?;
    let mut renumbered = old.clone();
    renumbered.seq = alice.identity.seq();

    for route in served(&t) {
        let (stake, rule) = (Stake::of(&t, route, &alice).await?, t.rule("AUTH-15.b").case(route));
        let attempts =
            [(&old, Reason::KeyRetired), (&renumbered, UNAUTHORIZED)].map(|(key, reason)| {
                (rule.clone(), stake.request.clone().signed_by(key.clone()), reason)
            });
        stake.withstands(&t, &mut alice, &t.rule("AUTH-13.c").case(route), attempts.into()).await?;
    }
    Ok(())
}

/// The agent has been silent for longer still, so only the clock speaks against the time.
async fn expired(t: Trial) -> Step {
    let alice = t.agent().await?;
    for route in served(&t) {
        let stake = Stake::of(&t, route, &alice).await?;
        t.advance(HOUR + MINUTE).await?;
        let old = alice.signer().sign_at(stake.request.clone(), t.now().saturating_sub(HOUR));
        t.rule("AUTH-14.a").case(route).answers(old, &[Answer::AnyRefusal]).await?;
        stake.stays_intact(&t, &alice, &t.rule("AUTH-13.c").case(route)).await?;
    }
    Ok(())
}

async fn departed(t: Trial) -> Step {
    for (case, deactivates) in [("left", false), ("deactivated", true)] {
        let (mut alice, mut requests) = (t.newcomer().await?, Vec::new());
        for route in served(&t).into_iter().filter(|&route| route != Route::Register) {
            let request = Stake::of(&t, route, &alice).await?.request;
            requests.push((route, request.signed_by(alice.signer())));
        }
        if deactivates {
            alice.identity.deactivate(t.now());
        }
        t.call(if deactivates { alice.push() } else { alice.departure() }).await?;
        for (route, request) in requests {
            let rule = t.rule("LEAVE-05").case(format!("{case}, {route}"));
            rule.answers(request, &refusal_of_stranger(route).1).await?;
        }
    }
    Ok(())
}
