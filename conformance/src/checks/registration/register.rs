//! What `/register` demands of the history and the signature.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::{HOUR, MINUTE};

use super::steps::*;
use crate::checks::identity::{dated_stranger, deactivated, holds_history, push_of, unused_aid};
use crate::checks::prelude::*;

const REGISTER_CAP: usize = Route::Register.body_cap().unwrap();

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/register/needs-this-witness", needs_this_witness)
            .proves(&["REG-15", "KEL-28.a", "KEL-28.b", "KEL-28.c", "KEL-15"])
            .newcomers(),
        Check::new("registration/register/deactivated", refuses_deactivated)
            .proves(&["REG-11.a", "KEL-28.b", "REG-11.b", "REG-13.b", "KEL-16.b"])
            .newcomers(),
        Check::new("registration/register/retired-key-and-replay", retired_key_and_replay)
            .proves(&["REG-12.b", "REG-12.c"])
            .newcomers(),
        Check::new("registration/register/check-only-judges", check_only_judges)
            .proves(&["REG-26.b"])
            .newcomers(),
        Check::new("registration/register/check-only-writes-nothing", check_only_writes_nothing)
            .proves(&["REG-26.a", "REG-26.b"])
            .newcomers(),
        Check::new("registration/register/body-cap", body_cap)
            .proves(&["REG-02"])
            .agents(1)
            .costs(Bucket::Register, 2),
    ]
}

async fn needs_this_witness(t: Trial) -> Step {
    let applicant =
        |identity| t.vouch_for(Agent::with_identity(t.hub(), identity, t.entropy().fork()));
    let mut alice = applicant(Identity::agent(t.entropy().array(), t.now())).await?;
    let rule = t.rule("REG-15").and("KEL-28.a");
    rule.case("check_only").accepts(enquiry(&alice)).await?;
    let bare = rule.case("a bare icp").and("KEL-28.b");
    bare.refuses(plain(&alice), Reason::WitnessNotThisHub).await?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    alice.identity.rotate(Some(&unused_aid(&t)), t.now());
    rule.case("moved on to another hub").refuses(plain(&alice), Reason::WitnessNotThisHub).await?;
    is_unknown(&rule, &alice).await?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    rule.case("moved back").accepts(plain(&alice)).await?;

    let mut hub = applicant(Identity::hub(t.entropy().array(), t.now())).await?;
    hub.identity.rotate(None, t.now());
    t.rule("KEL-28.c").refuses(plain(&hub), Reason::WitnessNotThisHub).await?;
    hub.identity.rotate(Some(t.hub().aid()), t.now());
    let rule = t.rule("KEL-15").case("a hub's rot with a witness");
    rule.refuses(plain(&hub), Reason::KelInvalid).await.map(drop)
}

async fn refuses_deactivated(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let living = alice.identity.clone();
    let ended = deactivated(&alice, t.now());
    let last_key = alice.signer();
    alice.identity = ended.clone();
    let rule = t.rule("REG-11.b");
    rule.refuses(plain(&alice).signed_by(impostor(&alice)), Reason::AidDeactivated).await?;
    holds_history(&rule, &living, true).await?;

    t.call(push_of(alice.aid(), &ended.kel_bytes())).await?;
    let mut alice = t.vouch_for(alice).await?;
    let rule = t.rule("REG-11.a").and("KEL-28.b");
    rule.refuses(plain(&alice).signed_by(last_key), Reason::AidDeactivated).await?;
    alice.identity = living;
    t.rule("REG-13.b").refuses(plain(&alice), Reason::KelRollback).await?;

    let mut brief = Identity::agent(t.entropy().array(), t.now());
    brief.deactivate(t.now());
    let bob = t.vouch_for(Agent::with_identity(t.hub(), brief, t.entropy().fork())).await?;
    let rule = t.rule("KEL-16.b").case("a dip after the icp");
    rule.refuses(plain(&bob), Reason::AidDeactivated).await.map(drop)
}

async fn retired_key_and_replay(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let (older, retired) = (alice.identity.clone(), alice.signer());
    alice.rotate().await?;
    let rule = t.rule("REG-12.b");
    rule.refuses(plain(&alice).signed_by(retired), Reason::KeyRetired).await?;
    let accepted = t.call(plain(&alice)).await?;
    rule.refuses(accepted.request().clone(), Reason::Replayed).await?;
    let stale = alice.signer().sign_at(plain(&alice), t.now() - 2 * MINUTE);
    rule.refuses(stale, Reason::TsStale).await?;

    alice.identity = older;
    let refused = t.send(plain(&alice)).await?;
    t.rule("REG-12.c").refuses(refused.request().clone(), Reason::Replayed).await.map(drop)
}

async fn check_only_judges(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let rule = t.rule("REG-26.b");
    let forged = enquiry(&alice).signed_by(impostor(&alice));
    rule.case("another key").refuses(forged, Reason::Unauthorized).await?;
    let rule = rule.detail();
    let late = t.vouch_for(dated_stranger(&t, t.now() - 2 * HOUR, t.now() - HOUR)).await?;
    rule.case("an old rot").refuses(enquiry(&late), Reason::KelTsOutOfWindow).await?;

    let (held, behind) = (alice.identity.clone(), alice.signed_keys(&alice.next_key_set()));
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    let members = json!({"check_only": true, "enc_keys": behind, "prev_seq": 0});
    let reply =
        rule.case("a key set that does not follow").accepts(alice.registration(members)).await?;
    rule.equal("the answer", registered(&reply), json!({"status": "admitted"}))?;
    holds_history(&rule, &held, true).await?;

    t.call(alice.push()).await?;
    alice.identity = held;
    rule.case("a prefix").refuses(enquiry(&alice), Reason::KelRollback).await.map(drop)
}

async fn check_only_writes_nothing(t: Trial) -> Step {
    let (alice, held) = victim(&t).await?;
    let members = json!({
        "check_only": true, "summary": "Overwritten", "a2a_card": null,
        "enc_keys": alice.signed_keys(&alice.next_key_set()), "prev_seq": alice.key_set().seq,
    });
    let (enquiry, rule) = (alice.registration(members), t.rule("REG-26.b"));
    let forged = impostor(&alice).sign_at(enquiry.clone(), t.now() + 3 * MINUTE);
    rule.case("a forgery dated ahead").refuses(forged, Reason::Unauthorized).await?;
    held.untouched(&t, &alice, &rule).await?;
    t.call(enquiry).await?;
    held.untouched(&t, &alice, &t.rule("REG-26.a")).await
}

async fn body_cap(t: Trial) -> Step {
    let alice = t.agent().await?;
    has_body_cap(&t, &t.rule("REG-02"), plain(&alice), REGISTER_CAP).await
}
