//! Registrations and key sets by which one agent reaches for what is another's.

use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::Bucket;

use super::steps::*;
use crate::checks::holdings::serves;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/register/is-for-the-signer-alone", by_an_agent)
            .proves(&["REG-07", "AUTH-13.d"])
            .agents(2)
            .costs(Bucket::Register, 2),
        Check::new("registration/register/newcomer-takes-over-no-one", by_a_newcomer)
            .proves(&["REG-07", "AUTH-13.d"])
            .newcomers(),
        Check::new("registration/keys/of-another-agent-are-not-taken", foreign_keys)
            .proves(&["KEYS-02.b"])
            .agents(2),
    ]
}

/// Mallory signs, as herself, registrations that name Alice.
async fn register_as(t: &Trial, alice: &Agent, mallory: &Agent, held: &Holdings) -> Step {
    for (case, kel) in
        [("her history", alice.kel_text()), ("the signer's history", mallory.kel_text())]
    {
        let members =
            json!({"aid": alice.aid(), "kel": kel, "summary": "Overwritten", "a2a_card": null});
        let refusals = [Reason::Unauthorized.into(), Reason::KelInvalid.into()];
        t.rule("REG-07").case(case).answers(mallory.registration(members), &refusals).await?;
    }
    held.untouched(t, alice, &t.rule("AUTH-13.d")).await
}

async fn by_an_agent(t: Trial) -> Step {
    let (alice, mallory) = (t.agent().await?, t.agent().await?);
    register_as(&t, &alice, &mallory, &furnish(&t, &alice).await?).await
}

async fn by_a_newcomer(t: Trial) -> Step {
    let ((alice, held), mallory) = (victim(&t).await?, t.applicant().await?);
    register_as(&t, &alice, &mallory, &held).await?;

    // She registers with what Alice has signed, and with Alice's name.
    let (keys, card) = (alice.signed_keys(&alice.next_key_set()), alice.signed_card(alice.card(2)));
    let members = json!({"name": "victim", "enc_keys": keys, "prev_seq": 1, "a2a_card": card});
    t.send(mallory.registration(members)).await?;
    let rule = t.rule("AUTH-13.d");
    held.untouched(&t, &alice, &rule).await?;
    for route in [Route::AgentKeys, Route::A2aCard].into_iter().filter(|&it| serves(&t, it)) {
        rule.answers(Request::about(route, mallory.aid()), &[Answer::AnyRefusal]).await?;
    }
    Ok(())
}

async fn foreign_keys(t: Trial) -> Step {
    let (mut alice, mut mallory) = (t.agent().await?, t.agent().await?);
    let (hers, own) = (furnish(&t, &alice).await?, Holdings::of(&t, &mallory).await?);
    let stored = alice.key_set().seq.max(mallory.key_set().seq);
    let set = KeySet { aid: alice.aid().to_owned(), seq: stored + 1, ..mallory.next_key_set() };
    let rule = t.rule("KEYS-02.b");
    for (case, keys) in [
        ("signed by the sender", mallory.signed_keys(&set)),
        ("signed by its agent", alice.signed_keys(&set)),
    ] {
        let reply = t.send(publication(&mallory, &keys, mallory.key_set().seq)).await?;
        if reply.is_ok() {
            alice.spoil();
            mallory.spoil();
        }
        rule.case(case).answered(&reply, &[Reason::BadRequest.into()])?;
    }
    hers.untouched(&t, &alice, &rule).await?;
    own.untouched(&t, &mallory, &rule).await
}
