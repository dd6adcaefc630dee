//! The peers' entries in the bucket that a client gets.

use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry};
use hubcheck_wire::time::{DAY, MINUTE, SECOND};

use super::steps::*;
use crate::checks::prelude::*;

const MOST_PAGES: u8 = 64;
/// The pages come one after another, which on a busy machine outlasts the usual five seconds.
const TIME_FOR_ALL_PAGES: u64 = MINUTE / 2;
const LARGEST_BOX: usize = 196_608;
const BOX_BYTES: usize = 200;
/// Just over the time for which a hub may keep a peer's answer.
const CACHE_LIFE: u64 = 10 * MINUTE + SECOND;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/merge/holds-every-hubs-entries", merges)
            .proves(&["FDIR-05", "DIR-22"])
            .prefers(Limit::DirectoryPageBytes, 1),
        Check::new("federation/merge/is-partial-without-a-peer", partial).proves(&[
            "FDIR-08",
            "DIR-23",
            "FDIR-07.a",
        ]),
        Check::new("federation/merge/outlasts-a-silent-peer", silence)
            .proves(&["FDIR-08", "DIR-23", "FDIR-09.a"])
            .sets(Limit::LookupTimeoutMs, SHORT_WAIT_MS),
        Check::new("federation/merge/takes-garbage-for-no-answer", garbage).proves(&["FDIR-09.a"]),
        Check::new("federation/merge/drops-a-bad-entry", bad_entries).proves(&["FDIR-09.b"]),
        Check::new("federation/merge/follows-a-peers-pages", follows_pages)
            .proves(&["FDIR-06"])
            .prefers(Limit::LookupTimeoutMs, TIME_FOR_ALL_PAGES),
        Check::new("federation/merge/uses-no-old-answer", expiry)
            .proves(&["FDIR-07.a"])
            .frozen_clock(),
    ];
    checks.map(|check| check.peers(2)).into()
}

fn query() -> Request {
    whole_directory(Route::DirectoryBucket)
}

/// An entry that opens for nobody, whose hash repeats one byte.
fn opaque(byte: u8) -> Value {
    Listing { hash: [byte; 32], sealed: vec![byte; BOX_BYTES] }.to_json()
}

/// Reads the bucket, which has to be `partial` or else to lack that member.
async fn bucket(rule: &Judge, is_partial: bool) -> Step<Reply> {
    let reply = rule.accepts(query()).await?;
    rule.detail().equal("partial", &reply["partial"], is_partial.then_some(true))?;
    Ok(reply)
}

/// The entries of a bucket that is not `partial`.
async fn entries(rule: &Judge) -> Step<Value> {
    Ok(registered(&bucket(rule, false).await?)["entries"].clone())
}

async fn merges(t: Trial) -> Step {
    let ([first, second], bob) = (t.peers()?, t.newcomer().await?);
    let twin = Listing { hash: directory::hash(bob.aid()), sealed: t.entropy().bytes(BOX_BYTES) };
    let (lowest, highest) = (opaque(u8::MIN), opaque(u8::MAX));
    first.always(Route::FedBucket, PeerAnswer::ok(bucket_page([twin.to_json(), highest.clone()])));
    let rival = with_member(highest.clone(), "box", random_text(&t, BOX_BYTES));
    second.always(Route::FedBucket, PeerAnswer::ok(bucket_page([lowest.clone(), rival.clone()])));

    let rule = t.rule("FDIR-05").and("DIR-22");
    let pages = pages(&rule, query(), MOST_PAGES.into()).await?;
    let is_own = |entry: &Value| {
        let sealed = entry["box"].as_str().and_then(|text| b64::decode(text).ok());
        sealed.is_some_and(|sealed| Entry::open(bob.aid(), &sealed).is_ok())
    };
    let own = json!("the hub's own entry");
    let found: Vec<_> =
        pages.iter().flatten().map(|it| if is_own(it) { &own } else { it }).collect();
    rule.holds(found.contains(&&own), &own, "only a peer's entry of that hash, or none")?;
    let both = found.contains(&&highest) == found.contains(&&rival);
    rule.holds(both, "both peers' entries of one hash", "one of them")?;
    let rule = rule.detail();
    rule.equal("entries", found, [&lowest, &own, &twin.to_json(), &highest, &rival])?;
    let together =
        pages.iter().any(|page| page.iter().any(is_own) && page.contains(&twin.to_json()));
    rule.holds(together, "equal hashes on one page", "a page break between them")
}

async fn partial(t: Trial) -> Step {
    let ([down, up], bob) = (t.peers()?, t.newcomer().await?);
    let carol = resident(&t, up);
    down.always(Route::FedBucket, PeerAnswer::hang_up());
    let rule = t.rule("FDIR-08").and("DIR-23");
    let reply = bucket(&rule, true).await?;
    rule.equal("entries of the hub's own agent", boxes_for(&reply, bob.aid()).len(), 1)?;
    let rule = t.rule("FDIR-07.a").detail();
    rule.equal("entries from the other peer", boxes_for(&reply, carol.aid()).len(), 1)?;

    let dave = resident(&t, down);
    let reply = bucket(&rule, false).await?;
    rule.equal("entries from the peer that is back", boxes_for(&reply, dave.aid()).len(), 1)?;
    t.rule("FDIR-08").holds(reply["partial"] != false, "no partial: false", &reply["partial"])
}

async fn silence(t: Trial) -> Step {
    t.peer()?.always(Route::FedBucket, PeerAnswer::silence());
    let started = t.now();
    bucket(&t.rule("FDIR-08").and("DIR-23"), true).await?;
    gave_up_in_time(&t, &t.rule("FDIR-09.a"), Limit::LookupTimeoutMs, started)
}

async fn garbage(t: Trial) -> Step {
    let (peer, valid) = (t.peer()?, bucket_page([opaque(1), opaque(2)]));
    let with = |member, value: Value| PeerAnswer::ok(with_member(valid.clone(), member, value));
    let faults = [
        ("500", PeerAnswer::refusal(Reason::Internal)),
        ("not_peer", PeerAnswer::refusal(Reason::NotPeer)),
        ("202", PeerAnswer::ok(valid.clone()).status(202)),
        ("not JSON", PeerAnswer::raw(200, "{")),
        ("an unknown member", with("total", json!(2))),
        ("entries out of order", with("entries", json!([opaque(2), opaque(1)]))),
        ("next before the last entry", with("next", opaque(1)["h"].clone())),
        (
            "next not advancing",
            PeerAnswer::ok(with_member(bucket_page([]), "next", opaque(1)["h"].clone())),
        ),
    ];
    let rule = t.rule("FDIR-09.a");
    for (name, answer) in faults {
        peer.always(Route::FedBucket, answer);
        rule.case(name).equal(
            "entries",
            &bucket(&rule.case(name), true).await?["entries"],
            json!([]),
        )?;
    }
    peer.always(Route::FedBucket, PeerAnswer::ok(valid.clone()));
    rule.equal("entries", entries(&rule).await?, &valid["entries"])
}

async fn bad_entries(t: Trial) -> Step {
    let with_box = |byte, bytes| with_member(opaque(byte), "box", b64::encode(vec![byte; bytes]));
    let largest = with_box(5, LARGEST_BOX);
    let entries = [
        opaque(1),
        with_member(opaque(2), "h", b64::encode([2; 31])),
        with_member(opaque(3), "box", "!"),
        with_box(4, LARGEST_BOX + 1),
        largest.clone(),
    ];
    t.peer()?.always(Route::FedBucket, PeerAnswer::ok(bucket_page(entries)));
    let rule = t.rule("FDIR-09.b");
    let reply = bucket(&rule, false).await?;
    let hashes: Vec<_> = reply.list("/entries")?.iter().map(|entry| &entry["h"]).collect();
    rule.equal("hashes", hashes, [&opaque(1)["h"], &largest["h"]])
}

async fn follows_pages(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FDIR-06"));
    let serve_pages = |last: u8| {
        peer.on(Route::FedBucket, move |request| {
            let cursor = body_of(request)["cursor"].as_str().and_then(|it| b64::decode(it).ok());
            let number =
                cursor.and_then(|it| it.first().copied()).unwrap_or_default().saturating_add(1);
            let page = bucket_page([opaque(number)]);
            PeerAnswer::ok(if number < last {
                with_member(page, "next", opaque(number)["h"].clone())
            } else {
                page
            })
        });
    };
    serve_pages(MOST_PAGES + 1);
    bucket(&rule.case("a page too many"), true).await?;
    serve_pages(MOST_PAGES);
    let expected: Vec<_> = (1..=MOST_PAGES).map(opaque).collect();
    rule.equal("entries", entries(&rule).await?, expected)
}

async fn expiry(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FDIR-07.a"));
    let detail = rule.detail();
    for byte in [1, 2] {
        peer.always(Route::FedBucket, PeerAnswer::ok(bucket_page([opaque(byte)])));
        detail.equal("entries", entries(&detail).await?, [opaque(byte)])?;
        t.advance(CACHE_LIFE).await?;
    }
    peer.always(Route::FedBucket, PeerAnswer::hang_up());
    detail.equal("entries", &bucket(&detail, true).await?["entries"], json!([]))?;

    peer.always(Route::FedBucket, PeerAnswer::ok(bucket_page([opaque(3)])));
    t.advance(DAY).await?;
    rule.case("a day later").equal("entries", entries(&detail).await?, [opaque(3)])
}
