//! The byte vectors name the answers that the hub gives, and so those that the checks expect.

use hubcheck_client::{Agent, Entropy, Parcel, Payment, Reply, Request};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Registry, Route};
use hubcheck_wire::signed::Signed;
use hubcheck_wire::time::DAY;
use hubcheck_wire::{b64, hex};
use serde_json::{Value, json};

use crate::support::{config, in_memory};

fn raw(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

/// The vectors' agent, on a fresh hub at their time, with their provider registered beside it.
async fn stage(cast: &Value) -> Agent {
    let now = cast["now"].as_u64().unwrap();
    let seed = |name: &str| sha256(&[b"hubcheck-bytes/", name.as_bytes()]);
    let mut config = config(1);
    config.identity = Some(Identity::hub(seed("hub"), now - 5 * DAY));
    config.clock.set(now - 4 * DAY, true);
    let hub = in_memory(&Hub::new(config));
    let [mut agent, mut provider] = ["agent", "provider"].map(|name| {
        let mut identity = Identity::agent(seed(name), now - 5 * DAY);
        identity.rotate(Some(hub.aid()), now - 4 * DAY);
        assert_eq!(identity.kel_bytes(), raw(&cast[name]["kel"]));
        Agent::with_identity(&hub, identity, Entropy::derived_from(&[name.as_bytes()]))
    });
    agent.register(json!({})).await.unwrap();
    provider.register(json!({})).await.unwrap();
    hub.clock().set(now, true);
    agent
}

async fn show(cast: &Value, file: &Value, result: &Value) -> Reply {
    let agent = stage(cast).await;
    let text = |bytes: &Value| b64::encode(raw(bytes));
    let publication = |keys: &Value| {
        let body = json!({ "keys": text(keys), "prev_seq": 0 });
        agent.signed(Route::PublishKeys).json(body)
    };
    let request = match file["message"].as_str().unwrap() {
        "envelope" => {
            agent.call(publication(&cast["key_set"])).await.unwrap();
            let (access, body) = (raw(&result["access"]), raw(&result["envelope"]).into());
            Parcel { access, body }.posted_to(Route::RelaySend)
        }
        "key-history" => Request::to(Route::KelPush)
            .json(json!({ "aid": agent.aid(), "kel": text(&result["kel"]) })),
        "key-set" => publication(&result["keys"]),
        "review" => agent.signed(Route::Reviews).json(json!({
            "receipt": text(&result["receipt"]),
            "review": text(&result["review"]),
            "rsalt": text(&file["inputs"]["rsalt"]),
        })),
        "payment-authorization" => {
            let valid = raw(&file["positives"][0]["result"]["authorization"]);
            let order = Signed::decode(&valid).unwrap().body;
            let mut body = Payment::new(order, &agent.identity).body();
            let authorization = b64::encode_standard(raw(&result["authorization"]));
            body["paymentPayload"]["payload"]["authorization"] = authorization.into();
            Request::to(Route::X402Verify).json(body)
        }
        "head-attestation" => {
            Request::to(Route::Witness).json(json!({ "attestation": text(&result["attestation"]) }))
        }
        other => panic!("no route takes {other}"),
    };
    agent.hub().send(request).await.unwrap()
}

fn code_of(reply: &Reply) -> Option<&'static str> {
    reply.payment_reason().or(reply.reason().map(|it| it.code()))
}

#[tokio::test]
async fn the_hub_takes_each_valid_message_and_refuses_each_negative_as_stated() {
    let files = hubcheck_vectors::generate(Registry::embedded()).unwrap();
    let read = |text: &String| serde_json::from_str::<Value>(text).unwrap();
    let cast = &read(&files["bytes/index.json"])["cast"];
    let mut shown = 0;
    for (name, text) in files.iter().filter(|(name, _)| name.starts_with("bytes/")) {
        let file = read(text);
        let negatives = file["negatives"].as_array().into_iter().flatten();
        let refused: Vec<_> = negatives.filter(|it| !it["refusal"].is_null()).collect();
        if refused.is_empty() {
            continue;
        }
        let valid = show(cast, &file, &file["positives"][0]["result"]).await;
        // The payer has no credit, which a hub finds after all else.
        let is_taken = matches!(code_of(&valid), None | Some("insufficient_funds"));
        assert!(valid.is_ok() && is_taken, "{name}: {}", valid.summary());
        for vector in refused {
            let reply = show(cast, &file, &vector["result"]).await;
            let refusal = &vector["refusal"];
            assert_eq!(
                json!([reply.request().summary(), reply.status(), code_of(&reply)]),
                json!([refusal["route"], refusal["status"], refusal["reason"]]),
                "{}",
                vector["id"]
            );
        }
        shown += 1;
    }
    assert_eq!(shown, 6);
}
