//! The queries that `POST /directory:bucket` takes.

use http::Method;
use hubcheck_wire::directory::Prefix;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, header};
use serde_json::Value;

use super::lookup::*;
use crate::checks::prelude::*;
use crate::checks::registration::rate::Limited;

const HASH_BITS: u64 = 256;
const BODY_CAP: usize = Route::DirectoryBucket.body_cap().unwrap();
/// `max_bits` may change between two requests, but not again and again.
const READINGS: u64 = 3;

pub(super) fn checks() -> Vec<Check> {
    let limited = Limited {
        topic: "directory/query",
        bucket: Bucket::Directory,
        valid: |_| everything(),
        rules: ["DIR-10.a", "DIR-10.b"],
    };
    let mut checks = vec![
        Check::new("directory/bucket/refuses-malformed-queries", malformed)
            .proves(&["DIR-13.a", "DIR-14.a", "DIR-16.a", "DIR-11.a"])
            .costs(Bucket::Directory, 10),
        Check::new("directory/bucket/reads-queries-exactly", finer_faults)
            .proves(&["DIR-14.b", "DIR-13.b", "DIR-16.b", "DIR-12", "DIR-11.b"])
            .costs(Bucket::Directory, 13),
        Check::new("directory/bucket/is-no-narrower-than-max-bits", too_narrow)
            .proves(&["DIR-15", "DIR-20.a"])
            .costs(Bucket::Directory, READINGS + 2),
        Check::new("directory/bucket/replaces-lookups-by-aid", lookups).proves(&["DIR-24"]),
    ];
    checks.extend(limited.checks());
    checks
}

fn everything() -> Request {
    query(json!({"prefix": "", "bits": 0}))
}

fn lowest_bucket(bits: u64) -> Prefix {
    Prefix::of(&[0; 32], bits)
}

async fn are_bad(rule: Judge, bodies: &[Value]) -> Step {
    for body in bodies {
        rule.case(body).refuses(query(body.clone()), Reason::BadRequest).await?;
    }
    Ok(())
}

async fn malformed(t: Trial) -> Step {
    let misshapen = [
        json!({"prefix": "", "bits": 0, "aid": t.hub().aid()}),
        json!({"prefix": ""}),
        json!({"bits": 0}),
        json!({"prefix": "gA==", "bits": 1}),
    ];
    are_bad(t.rule("DIR-13.a"), &misshapen).await?;
    let spare = [json!({"prefix": "wA", "bits": 1}), json!({"prefix": "AAE", "bits": 15})];
    are_bad(t.rule("DIR-14.a"), &spare).await?;
    let invented = json!({"prefix": "", "bits": 0, "cursor": "AA"});
    are_bad(t.rule("DIR-16.a"), &[invented]).await?;
    let named = everything().header(header::AID, t.stranger().aid());
    t.rule("DIR-11.a").refuses(named, Reason::IdentityHeadersNotAllowed).await?;
    t.call(everything()).await.map(drop)
}

async fn finer_faults(t: Trial) -> Step {
    let lengths = [
        json!({"prefix": "AA", "bits": 0}),
        json!({"prefix": "", "bits": 1}),
        json!({"prefix": "AAA", "bits": 8}),
        json!({"prefix": "AA", "bits": 9}),
        json!({"prefix": b64::encode([0; 32]), "bits": HASH_BITS + 1}),
        json!({"prefix": b64::encode([0; 33]), "bits": HASH_BITS + 1}),
    ];
    are_bad(t.rule("DIR-14.b"), &lengths).await?;
    let numbers = [json!({"prefix": "", "bits": -1}), json!({"prefix": "", "bits": 0.5})];
    are_bad(t.rule("DIR-13.b"), &numbers).await?;

    let rule = t.rule("DIR-16.b");
    rule.case("an empty cursor").accepts(page_query(&lowest_bucket(0), Some(""))).await?;
    let narrow = page_query(&lowest_bucket(HASH_BITS), Some("AA"));
    rule.refuses(narrow, Reason::BucketTooNarrow).await?;

    let filled_to = |bytes| {
        let mut body = everything().body.to_vec();
        body.resize(bytes, b' ');
        everything().body(body)
    };
    let rule = t.rule("DIR-12");
    rule.accepts(filled_to(BODY_CAP)).await?;
    let oversized = filled_to(BODY_CAP + 1);
    rule.answered(&t.send_oversized(oversized.clone()).await?, &[Reason::TooLarge.into()])?;
    let named = t.send_oversized(oversized.header(header::SEQ, 1)).await?;
    t.rule("DIR-11.b").answered(&named, &[Reason::IdentityHeadersNotAllowed.into()])
}

async fn too_narrow(t: Trial) -> Step {
    let (rule, announcement) = (t.rule("DIR-15"), t.rule("DIR-20.a"));
    let (mut most, mut announced) = (0, 0);
    for _ in 0..READINGS {
        let one_hash = page_query(&lowest_bucket(HASH_BITS), None);
        let refusal = rule.refuses(one_hash, Reason::BucketTooNarrow).await?;
        most = rule.completes(refusal.uint("/max_bits"))?;
        let identity = t.call(Request::to(Route::HubIdentity)).await?;
        announced = announcement.completes(identity.uint("/dir_max_bits"))?;
        if announced == most {
            break;
        }
    }
    announcement.equal("dir_max_bits", announced, most)?;

    // Each answer is held to its own `max_bits`, since others may join or leave meanwhile.
    for bits in [most, most.saturating_add(1)] {
        let (rule, prefix) = (rule.case(format!("{bits} bits")), lowest_bucket(bits));
        let either = [Answer::Ok, Reason::BucketTooNarrow.into()];
        let reply = rule.answers(page_query(&prefix, None), &either).await?;
        let most = rule.completes(reply.uint("/max_bits"))?;
        rule.equal(&format!("answered with max_bits {most}"), reply.is_ok(), bits <= most)?;
    }
    Ok(())
}

async fn lookups(t: Trial) -> Step {
    let (rule, aid) = (t.rule("DIR-24"), t.hub().aid());
    let post = |path: &str| Request::new(Method::POST, path).json(json!({"aid": aid}));
    let get = |path: &str| Request::new(Method::GET, path);
    for request in [
        post("/agents/keys:lookup"),
        post("/agents/kel:lookup"),
        post("/a2a/v1/agents/card:lookup"),
        post(&format!("/agents/{aid}/p2p")),
        get("/p2p/peers"),
        get(&format!("/agents/{aid}/p2p")),
        get(&format!("/agents/{aid}/card")),
    ] {
        rule.case(request.summary()).refuses(request, Reason::NotFound).await?;
    }
    Ok(())
}
