//! The directory that the hub serves to its peers.

use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry};
use hubcheck_wire::registry::Bucket;

use super::steps::*;
use crate::checks::prelude::*;

const AGENTS: usize = 3;

pub(super) fn checks() -> Vec<Check> {
    let paged = Check::new("federation/bucket/is-paged-without-an-address-limit", paged)
        .proves(&["FDIR-01.b"])
        .peers(1)
        .sets(Limit::DirectoryPageBytes, 1);
    vec![
        Check::new("federation/bucket/holds-the-hubs-own-agents", own_agents)
            .proves(&["FDIR-01.a", "FDIR-03", "FDIR-04"])
            .peers(2),
        Check::new("federation/bucket/query-is-checked", malformed)
            .proves(&["FDIR-02", "FDIR-01.b"])
            .peers(1),
        with_bucket(paged, Bucket::Directory, 1),
    ]
}

async fn own_agents(t: Trial) -> Step {
    let [asking, third] = t.peers()?;
    let (bob, carol, dave) = (federated_agent(&t).await?, t.newcomer().await?, resident(&t, third));
    carol.set_visibility("public").await?;
    let query = from_peer(&t, asking, whole_directory(Route::FedBucket));
    let rule = t.rule("FDIR-01.a");
    let bucket = rule.accepts(query.clone()).await?;
    rule.completes(bucket.uint("/max_bits"))?;
    for agent in [&bob, &carol] {
        let boxes = boxes_for(&bucket, agent.aid());
        t.rule("FDIR-04").equal("entries of a federating agent", boxes.len(), 1)?;
        for sealed in boxes {
            let entry = rule.verifies("a box that opens", Entry::open(agent.aid(), &sealed))?;
            let expected = agent.directory_entry();
            rule.equal("home", &entry.home, &expected.home)?;
            rule.equal(
                "kel and keys",
                fingerprints([entry.kel, entry.keys]),
                fingerprints([expected.kel, expected.keys]),
            )?;
        }
    }
    has_received(&t.rule("FDIR-03"), third, Route::FedBucket, 0)?;

    // A client's query may leave the third hub's entries in a cache.
    t.call(whole_directory(Route::DirectoryBucket)).await?;
    third.always(Route::FedBucket, PeerAnswer::hang_up());
    let bucket = rule.accepts(query).await?;
    t.rule("FDIR-03").equal(
        "entries of another hub's agent",
        boxes_for(&bucket, dave.aid()).len(),
        0,
    )?;
    rule.equal("has partial", bucket.json().get("partial").is_some(), false)
}

async fn malformed(t: Trial) -> Step {
    let peer = t.peer()?;
    let query = |body| from_peer(&t, peer, Request::to(Route::FedBucket).json(body));
    let valid = json!({"prefix": "", "bits": 0});
    let max_bits = t.call(query(valid.clone())).await?.uint("/max_bits")?;
    let rule = t.rule("FDIR-02");
    rule.refuses(query(with_member(valid.clone(), "aid", peer.aid())), Reason::BadRequest).await?;
    let narrow = directory::Prefix::of(&t.entropy().array(), max_bits.saturating_add(1));
    let narrow = json!({"prefix": b64::encode(narrow.bytes()), "bits": narrow.bits()});
    let refusal = rule.refuses(query(narrow), Reason::BucketTooNarrow).await?;
    rule.equal("max_bits", &refusal["max_bits"], max_bits)?;

    let faults = [
        ("no bits", json!({"prefix": ""})),
        ("a prefix too long", json!({"prefix": "AA", "bits": 0})),
        ("spare bits set", json!({"prefix": "_w", "bits": 1})),
        ("a malformed cursor", with_member(valid, "cursor", "!")),
    ];
    refuses_each(
        &t.rule("FDIR-01.b"),
        Reason::BadRequest,
        faults.map(|(name, it)| (name, query(it))),
    )
    .await
}

async fn paged(t: Trial) -> Step {
    let mut hashes = Vec::new();
    for _ in 0..AGENTS {
        hashes.push(directory::hash(federated_agent(&t).await?.aid()));
    }
    hashes.sort_unstable();
    let query = from_peer(&t, t.peer()?, whole_directory(Route::FedBucket)).once();
    let rule = t.rule("FDIR-01.b");
    let pages = pages(&rule, query, AGENTS + 1).await?;
    let found: Vec<Vec<_>> =
        pages.iter().map(|page| page.iter().map(|it| &it["h"]).collect()).collect();
    let expected: Vec<_> = hashes.iter().map(|hash| [b64::encode(hash)]).collect();
    rule.equal("the hashes of each page", found, expected)
}
