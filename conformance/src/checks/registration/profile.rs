//! Setting an agent's profile and visibility.

use hubcheck_client::Reply;
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const REFUSED: Answer = Answer::Status(Reason::BadRequest.status());
const MISSING: Answer = Answer::Status(Reason::NotFound.status());

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/profile/is-updated", is_updated)
            .proves(&["PROF-03.a", "PROF-01.a", "PROF-03.b", "PROF-01.b"])
            .agents(1),
        Check::new("registration/profile/is-the-agents-own", own_profile)
            .proves(&["PROF-02"])
            .agents(2),
        Check::new("registration/profile/name-and-caps", name_and_caps)
            .proves(&["PROF-04.a", "PROF-04.b"])
            .agents(1),
        Check::new("registration/profile/name-and-caps-change-when-sent", change_when_sent)
            .proves(&["PROF-04.b"])
            .newcomers(),
        Check::new("registration/visibility/takes-three-values", three_values)
            .proves(&["PROF-11.a", "PROF-13.a", "PROF-11.b", "PROF-13.b"])
            .agents(1),
        Check::new("registration/visibility/is-the-agents-own", own_visibility)
            .proves(&["PROF-10", "PROF-13.b"])
            .agents(2),
    ]
}

async fn is_updated(t: Trial) -> Step {
    let alice = t.agent().await?;
    let update = profile(&alice, json!({"summary": "A conformance test", "readme": "Gone soon."}));
    let reply = t.rule("PROF-03.a").accepts(update.clone()).await?;
    let rule = t.rule("PROF-01.a");
    rule.case("unsigned").refuses(unsigned(&update), Reason::Unauthorized).await?;
    let misdirected = update.clone().signed_by(for_polling(&alice));
    rule.case("another action").refuses(misdirected, Reason::Unauthorized).await?;
    rule.detail().refuses(profile(&alice, json!({"pricing": "free"})), Reason::BadRequest).await?;

    let rule = t.rule("PROF-03.b").on(&reply);
    rule.equal("aid", &reply["aid"], alice.aid())?;
    rule.equal("status", &reply["status"], "profile_updated")?;
    let rule = t.rule("PROF-01.b");
    rule.case("no body").refuses(update.body(""), Reason::BadRequest).await?;
    for body in [json!({"aid": alice.aid()}), json!({"aid": ""}), json!({})] {
        rule.case(&body).accepts(profile(&alice, body)).await?;
    }
    Ok(())
}

async fn own_profile(t: Trial) -> Step {
    let (alice, mallory) = (t.agent().await?, t.agent().await?);
    let (held, rule) = (furnish(&t, &alice).await?, t.rule("PROF-02"));
    let naming = |aid: &str| profile(&mallory, json!({"aid": aid, "summary": "Overwritten"}));
    // A hub that ignores `aid` and changes the signer's own profile harms nobody.
    rule.detail().refuses(naming(alice.aid()), Reason::Unauthorized).await?;
    held.untouched(&t, &alice, &rule).await?;
    rule.detail().refuses(naming(t.stranger().aid()), Reason::Unauthorized).await.map(drop)
}

async fn name_and_caps(t: Trial) -> Step {
    let alice = t.agent().await?;
    let update = profile(&alice, json!({"name": "hubcheck", "caps": []}));
    let either = [Answer::Ok, Reason::BadRequest.into()];
    let reply = t.rule("PROF-04.a").answers(update, &either).await?;
    t.rule("PROF-04.b").answered(&reply, &[Answer::Ok])
}

async fn change_when_sent(t: Trial) -> Step {
    let alice = t.newcomer().await?;
    for (body, name, cap) in [
        (json!({"name": "first", "caps": ["one"]}), "first", "one"),
        (json!({"name": "second"}), "second", "one"),
        (json!({"caps": ["two"]}), "second", "two"),
    ] {
        let rule = t.rule("PROF-04.b").case(&body);
        if !rule.accepts(profile(&alice, body)).await?.is_ok() {
            break;
        }
        let page = t.call(Request::about(Route::Agent, alice.aid())).await?;
        rule.equal("name", &page["agent"]["name"], name)?;
        rule.equal("caps", &page["agent"]["caps"], [cap])?;
    }
    Ok(())
}

async fn three_values(t: Trial) -> Step {
    let alice = t.agent().await?;
    // Ends on the default. The agent has no card or review that could reach a peer meanwhile.
    for value in ["public", "federated", "hub-local"] {
        let set = visibility(&alice, json!({"visibility": value}));
        let reply = t.rule("PROF-11.a").case(value).accepts(set).await?;
        let rule = t.rule("PROF-11.b");
        rule.equal("aid", &reply["aid"], alice.aid())?;
        rule.equal("visibility", &reply["visibility"], value)?;
    }
    let extra = visibility(&alice, json!({"visibility": "hub-local", "absent": 1}));
    is_bad_request(&t, &t.rule("PROF-13.a").answers(extra, &[Answer::Ok, REFUSED]).await?)?;
    for body in [json!({"visibility": "private"}), json!({"visibility": "Hub-Local"}), json!({})] {
        let rule = t.rule("PROF-11.b").case(&body);
        is_bad_request(&t, &rule.answers(visibility(&alice, body), &[REFUSED]).await?)?;
    }
    Ok(())
}

async fn own_visibility(t: Trial) -> Step {
    let (alice, mallory) = (t.agent().await?, t.agent().await?);
    let body = json!({"visibility": "hub-local"});
    let (set, rule) = (visibility(&alice, body.clone()), t.rule("PROF-10"));
    for (case, request) in not_signed_by(&alice, &mallory, &set) {
        rule.case(case).refuses(request, Reason::Unauthorized).await?;
    }
    t.call(set).await?;

    let nobody = unsigned(&visibility(&t.stranger(), body));
    let reply = rule.detail().answers(nobody, &[MISSING]).await?;
    t.rule("PROF-13.b").answered(&reply, &[Reason::NotFound.into(), Reason::UnknownAid.into()])
}

fn profile(agent: &Agent, body: Value) -> Request {
    agent.signed(Route::Profile).json(body)
}

fn visibility(agent: &Agent, body: Value) -> Request {
    agent.signed(Route::Visibility).json(body)
}

fn is_bad_request(t: &Trial, reply: &Reply) -> Step {
    t.rule("PROF-13.b").answered(reply, &[Reason::BadRequest.into()])
}
