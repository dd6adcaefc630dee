//! What a peer can learn about a sender.

use hubcheck_wire::{b64, directory, header, hex};

use super::steps::*;
use crate::checks::prelude::*;

/// What a sender's software may add to a request.
const TELLTALE: &str = "sender-software/1.0";
/// What a proxy may say of a sender, from a range kept for documentation.
const ADDRESS: &str = "203.0.113.77";

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/privacy/no-call-shows-the-sender", calls),
        Check::new("federation/privacy/forwards-of-two-senders-look-alike", alike),
    ];
    checks.map(|check| check.proves(&["FWD-20.c"]).peers(1)).into()
}

/// `request` with headers that would give its sender away.
pub(super) fn telltale(request: Request) -> Request {
    request
        .header("user-agent", TELLTALE)
        .header("x-sender-note", TELLTALE)
        .header("x-real-ip", ADDRESS)
}

/// The texts that identify `sender`, whose request got `reply`.
fn traces(sender: &Sender, reply: &Reply) -> Vec<(&'static str, String)> {
    let aid = sender.agent.aid();
    let mut traces = vec![("AID", aid.to_owned()), ("own headers", TELLTALE.to_owned())];
    for (what, bytes) in [
        ("session", sender.session.key.sid.to_vec()),
        ("directory hash", directory::hash(aid).to_vec()),
        ("key", sender.agent.identity.key().public().to_vec()),
        ("encoded AID", aid.as_bytes().to_vec()),
    ] {
        traces.extend([(what, b64::encode(&bytes)), (what, hex::encode(&bytes))]);
    }
    for (what, name) in [("address", "x-real-ip"), ("MAC", header::MAC)] {
        traces.extend(reply.request().header_value(name).map(|it| (what, it.to_owned())));
    }
    traces
}

/// A `call` to a peer holds no trace of the `sender` whose request got `reply`.
pub(super) fn hides_sender(rule: &Judge, call: &Request, sender: &Sender, reply: &Reply) -> Step {
    traces(sender, reply).into_iter().try_for_each(|(what, text)| {
        let expected = format!("nothing of the sender in {} {}", call.method, call.path());
        rule.holds(!mentions(call, &text), expected, format_args!("its {what}"))
    })
}

async fn calls(t: Trial) -> Step {
    let (home, alice, rule) = (t.peer()?, Sender::new(&t).await?, t.rule("FWD-20.c"));
    let bob = resident(&t, home);
    home.always(Route::FedStatus, PeerAnswer::ok(json!({"items": [{"state": "queued"}]})));
    for request in [
        alice.session.write_to(&bob),
        letter(&bob, Class::Contact).send(),
        status_query(json!([with_member(idle_query(&t), "via_hub", home.aid())])),
        whole_directory(Route::DirectoryBucket),
    ] {
        let reply = rule.accepts(telltale(request)).await?;
        home.received().iter().try_for_each(|call| hides_sender(&rule, call, &alice, &reply))?;
    }

    let sent = t.call(telltale(alice.session.write_to(&t.newcomer().await?))).await?;
    let query = peer_status_query(json!([with_member(idle_query(&t), "rid", sent.text("/rid")?)]));
    let status = rule.accepts(from_peer(&t, home, query)).await?;
    let told = format!("{:?} {}", status.headers(), status.json());
    traces(&alice, &sent).into_iter().try_for_each(|(what, text)| {
        rule.holds(
            !told.contains(&text),
            "nothing of the sender in a status",
            format_args!("its {what}"),
        )
    })
}

/// A pseudonym would stay the same for one sender and differ between two; a request id never does.
async fn alike(t: Trial) -> Step {
    let (home, rule) = (t.peer()?, t.rule("FWD-20.c"));
    let (bob, alice, carol) = (resident(&t, home), Sender::new(&t).await?, Sender::new(&t).await?);
    for sender in [&alice, &carol, &alice, &carol] {
        rule.accepts(sender.write_to(&bob)).await?;
    }
    let forwards = home.received_at(Route::FedForward);
    let [first, second, third, fourth] = forwards.as_slice() else {
        return rule.detail().equal("forwards", forwards.len(), 4);
    };
    let tells_apart = |part: &dyn Fn(&Request) -> Option<String>| {
        part(first) == part(third) && part(second) == part(fourth) && part(first) != part(second)
    };
    let names = first.headers.iter().map(|(name, _)| name.as_str());
    let marks = names.filter(|name| tells_apart(&|it| it.header_value(name).map(str::to_owned)));
    let target = tells_apart(&|it| Some(it.target.clone())).then_some("the target");
    rule.equal("what tells the senders apart", marks.chain(target).collect::<Vec<_>>(), json!([]))
}
