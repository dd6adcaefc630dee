//! The hub as the home: the capability that a forward comes under.

use hubcheck_wire::access::{Cap, CapBody, Capability};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/home/checks-the-capability", capability)
            .proves(&["FWD-03.a", "FWD-03.b"]),
        Check::new("federation/home/takes-no-ended-capability", ended)
            .proves(&["FWD-03.a", "FWD-06.a", "FWD-10.c"])
            .frozen_clock(),
        Check::new("federation/home/checks-the-holder", holder).proves(&["FWD-05.a", "FWD-05.b"]),
    ];
    checks.map(|check| check.peers(1)).into()
}

/// Capabilities of `owner` that anyone with its key set can tell are faulty.
pub(super) fn faulty_capabilities(t: &Trial, owner: &Agent) -> Vec<(&'static str, Capability)> {
    let with = |change: &dyn Fn(CapBody) -> CapBody| {
        owner.grant_with(Class::Contact, |body| change(body).to_map().encode())
    };
    let genuine = owner.grant(Class::Contact);
    let cap = Cap::sign(genuine.cap.body.clone(), &genuine.holder);
    vec![
        ("malformed", owner.grant_with(Class::Contact, |body| body.to_map().without(0).encode())),
        ("another epoch", with(&|body| CapBody { epoch: body.epoch + 1, ..body })),
        ("badly signed", Capability { cap, ..genuine }),
        ("expired", with(&|body| CapBody { exp: t.now().saturating_sub(HOUR), ..body })),
    ]
}

/// A genuine capability of `owner`, in the hands of someone without the holder's key.
pub(super) fn stolen_capability(t: &Trial, owner: &Agent) -> Capability {
    Capability { holder: SigningKey::from_seed(t.entropy().array()), ..owner.grant(Class::Contact) }
}

/// Letters that misuse the `genuine` capability of `owner`, which a hub may have verified before.
pub(super) fn abuses(
    t: &Trial,
    owner: &Agent,
    genuine: &Capability,
) -> Vec<(&'static str, Parcel)> {
    let (thief, own) = (SigningKey::from_seed(t.entropy().array()), owner.grant(Class::Contact));
    let under = |cap, holder: &SigningKey, id| {
        Parcel::under(&Capability { cap, id, holder: holder.clone() }, &owner.envelope())
    };
    let same_id = owner.grant_with(Class::Contact, |body| {
        CapBody { id: genuine.id, holder: thief.public(), ..body }.to_map().encode()
    });
    let forged = Cap::sign(same_id.cap.body, &thief);
    let transplanted = Cap { sig: genuine.cap.sig, ..own.cap };
    let access = Parcel::under(genuine, &owner.envelope()).access;
    vec![
        ("its id under a thief's signature", under(forged, &thief, genuine.id)),
        ("its signature on another body", under(transplanted, &own.holder, own.id)),
        ("a thief's proof", under(genuine.cap.clone(), &thief, genuine.id)),
        ("the proof of another envelope", Parcel::new(owner.envelope().to_map(), access)),
    ]
}

async fn capability(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let under = |capability: &Capability| Parcel::under(capability, &bob.envelope());
    let [used, revoked, unused] = [(); 3].map(|()| bob.grant(Class::Contact));
    for capability in [&used, &revoked] {
        t.call(forward(&t, peer, &under(capability))).await?;
    }
    bob.collect().await?;
    t.call(bob.revocation(&[revoked.id, unused.id])).await?;

    let (effect, code) = (t.rule("FWD-03.a"), t.rule("FWD-03.b"));
    let disguised = forward(&t, peer, &greeting(&bob)).body(under(&revoked).body);
    effect.case("revoked, under a kind-0 header").answers(disguised, &[Answer::AnyRefusal]).await?;
    let ended = [("revoked", revoked), ("revoked before any use", unused)];
    let faulty = faulty_capabilities(&t, &bob).into_iter().chain(ended);
    let faulty: Vec<_> = faulty.map(|(name, it)| (name, under(&it))).collect();
    for (name, parcel) in faulty.into_iter().chain(abuses(&t, &bob, &used)) {
        let request = forward(&t, peer, &parcel);
        let refusal = effect.case(name).answers(request, &[Answer::AnyRefusal]).await?;
        code.case(name).answered(&refusal, &[Reason::AccessInvalid.into()])?;
    }
    delivers(&effect, &bob, &[]).await?;
    is_served(&t, &effect.case("after its forgeries"), forward(&t, peer, &under(&used))).await?;
    let unknown = forward(&t, peer, &letter(&t.stranger(), Class::Contact));
    code.case("an unknown owner").refuses(unknown, Reason::AccessInvalid).await.map(drop)
}

/// Each capability has served a forward before it ends.
async fn ended(t: Trial) -> Step {
    let (peer, mut bob) = (t.peer()?, t.newcomer().await?);
    let under = |capability: &Capability, bob: &Agent| {
        forward(&t, peer, &Parcel::under(capability, &bob.envelope()))
    };
    let proven = async |bob: &Agent, life| {
        let exp = t.now() + life;
        let capability =
            bob.grant_with(Class::Contact, |it| CapBody { exp, ..it }.to_map().encode());
        t.call(under(&capability, bob)).await?;
        bob.collect().await?;
        Ok::<_, Stop>(capability)
    };
    let is_void = async |case, capability: &Capability, bob: &Agent| {
        let rule = t.rule("FWD-03.a").case(case);
        rule.answers(under(capability, bob), &[Answer::AnyRefusal]).await?;
        delivers(&rule, bob, &[]).await
    };
    let brief = proven(&bob, MINUTE).await?;
    t.advance(HOUR).await?;
    is_void("expired", &brief, &bob).await?;
    let earlier = proven(&bob, HOUR).await?;
    bob.start_mailbox_epoch().await?;
    is_void("of the last epoch", &earlier, &bob).await?;

    let (last, rule) =
        (proven(&bob, HOUR).await?, t.rule("FWD-06.a").case("an agent that has left"));
    bob.leave().await?;
    rule.answers(under(&last, &bob), &[Answer::AnyRefusal]).await?;
    rule.refuses(forward(&t, peer, &greeting(&bob)), Reason::UnknownDestination).await?;
    t.advance(MINUTE).await?;
    let mut bob = t.vouch_for(bob).await?;
    bob.join().await?;
    delivers(&t.rule("FWD-10.c").case("after its return"), &bob, &[]).await
}

async fn holder(t: Trial) -> Step {
    let (peer, bob, carol) = (t.peer()?, t.newcomer().await?, t.newcomer().await?);
    let faults = [
        ("FWD-05.a", stolen_capability(&t, &bob), &bob),
        ("FWD-05.b", bob.grant(Class::Contact), &carol),
    ];
    for (rule, capability, recipient) in faults {
        let (rule, parcel) = (t.rule(rule), Parcel::under(&capability, &recipient.envelope()));
        rule.refuses(forward(&t, peer, &parcel), Reason::AccessInvalid).await?;
        delivers(&rule, &bob, &[]).await?;
        delivers(&rule, &carol, &[]).await?;
    }
    t.call(forward(&t, peer, &letter(&bob, Class::Contact))).await.map(drop)
}
