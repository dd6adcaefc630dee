//! What the buckets of the directory hold, and how they are split and paged.

use hubcheck_client::Reply;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry, Prefix};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::SignedKeySet;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::{Bucket, Limit, constant};
use hubcheck_wire::time::{DAY, MINUTE};

use super::lookup::*;
use super::steps::*;
use crate::checks::prelude::*;

const NONCE_BYTES: usize = 12;
const PAGE_OVERHEAD: u64 = 1_024;
const ENTRY_OVERHEAD: u64 = 18;
/// A notice is due after ten minutes, and upstream looks for such once a minute (KSN-14).
const NOTICE_RENEWAL: u64 = constant::NOTICE_REUSE_MS + MINUTE;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("directory/entry/opens-with-the-aid", opens)
            .proves(&["DIR-01", "DIR-02.a", "DIR-03.a", "DIR-17.a", "DIR-17.b", "KSN-01"])
            .agents(1)
            .costs(Bucket::Directory, 3),
        Check::new("directory/entry/follows-the-key-set", follows_keys)
            .proves(&["DIR-05", "KEYS-12.c"])
            .agents(1)
            .costs(Bucket::Directory, 5),
        Check::new("directory/entry/lasts-with-a-fresh-notice", lasts)
            .proves(&["DIR-04", "DIR-02.b", "DIR-05", "DIR-17.b", "KSN-14"])
            .frozen_clock()
            .newcomers(),
        Check::new("directory/bucket/pages-are-bounded-by-size", pages)
            .proves(&["DIR-17.a", "DIR-18", "DIR-17.b"])
            .frozen_clock()
            .operates(ActionKind::SetLimits)
            .sets(Limit::DirectoryPageBytes, PAGE_OVERHEAD)
            .newcomers(),
        Check::new("directory/bucket/splits-into-crowds", splits)
            .proves(&["DIR-17.a", "DIR-20.b", "DIR-21", "DIR-16.b", "DIR-20.a", "DIR-15"])
            .frozen_clock()
            .prefers(Limit::RegisterBurst, 4 * CROWD as u64)
            .operates(ActionKind::Admit)
            .newcomers(),
    ]
}

fn whole_directory() -> Prefix {
    Prefix::of(&[0; 32], 0)
}

fn filed_in(rule: &Judge, pages: &[Reply]) -> Step<Vec<Filed>> {
    let pages: Step<Vec<_>> = pages.iter().map(|page| filed_on(rule, page)).collect();
    Ok(pages?.concat())
}

/// The pages hold one entry of each of these agents, and no other.
fn hold_exactly(rule: &Judge, pages: &[Reply], agents: &[Agent]) -> Step {
    let sorted = |hashes: Vec<[u8; 32]>| {
        let mut texts: Vec<_> = hashes.iter().map(b64::encode).collect();
        texts.sort();
        texts
    };
    let filed = filed_in(rule, pages)?.iter().map(|it| it.hash).collect();
    let expected = agents.iter().map(|it| directory::hash(it.aid())).collect();
    rule.equal("the hashes", sorted(filed), sorted(expected))
}

fn ascend(t: &Trial, filed: &[Filed]) -> Step {
    let ordered = filed.is_sorted_by_key(|it| it.hash);
    t.rule("DIR-17.b").holds(ordered, "entries in ascending order of h", "another order")
}

async fn opens(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("DIR-17.a"));
    let (prefix, pages) = read_bucket(&rule, bucket_of(&t, &alice).await?).await?;
    for page in &pages {
        rule.completes(page.uint("/max_bits"))?;
    }
    let filed = filed_in(&rule, &pages)?;
    let strays = filed.iter().filter(|it| !prefix.range().contains(&it.hash));
    rule.equal("entries without the prefix", strays.count(), 0)?;

    let own = filed.iter().find(|it| it.hash == directory::hash(alice.aid()));
    let own = own.ok_or("a bucket without one");
    let own = t.rule("DIR-01").verifies("an entry under the agent's hash", own)?;
    let opened = Entry::open(alice.aid(), &own.sealed);
    let rule = t.rule("DIR-02.a").and("DIR-03.a");
    let entry = rule.verifies("a box that opens to the agent's entry", opened)?;

    let rule = t.rule("DIR-03.a");
    rule.equal("home", &entry.home, t.hub().aid())?;
    let kel = rule.verifies("the agent's history", Kel::decode_for(alice.aid(), &entry.kel))?;
    let keys = rule.verifies("a key set", SignedKeySet::decode(&entry.keys))?;
    rule.verifies("a key set that the agent signed", keys.authenticate(&kel))?;
    if let Some(notice) = &entry.notice {
        let rule = t.rule("KSN-01");
        let notice = rule.verifies("a notice", Notice::decode(notice))?;
        let verdict = notice.verify_signature(&t.hub_kel()?, notice.body.observed_at);
        rule.verifies("a notice that the hub signed", verdict)?;
        rule.equal("the notice's agent", &notice.body.aid, alice.aid())?;
    }
    ascend(&t, &filed)
}

async fn follows_keys(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let rule = t.rule("KEYS-12.c");
    // A hub that keeps its boxes now has one to go stale.
    entries_of(&t, &rule, &alice).await?;
    alice.renew_keys().await?;
    let filed = entries_of(&t, &rule, &alice).await?;
    let sets: Vec<_> = filed.iter().map(|entry| b64::encode(&entry.keys)).collect();
    rule.and("DIR-05").equal(
        "the key sets in the directory",
        sets,
        [alice.signed_keys(alice.key_set())],
    )
}

async fn lasts(t: Trial) -> Step {
    let rule = t.rule("DIR-17.b");
    let empty = rule.accepts(page_query(&whole_directory(), None)).await?;
    has_members(&rule, empty.json(), json!({"entries": [], "next": null, "partial": null}))?;

    let (alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let (mut keyless, rule) = (t.applicant().await?, t.rule("DIR-04"));
    keyless.register(json!({"caps": ["echo"]})).await?;
    is_not_filed(&t, &rule.case("no key set"), &keyless).await?;

    let first = boxes_of(&t, &rule, &alice).await?.concat();
    let other = boxes_of(&t, &rule, &bob).await?.concat();
    let differ = first.get(..NONCE_BYTES) != other.get(..NONCE_BYTES);
    t.rule("DIR-02.b").holds(differ, "two boxes with two nonces", "one nonce")?;

    t.advance(MINUTE).await?;
    let word = unique_word(&t);
    t.call(alice.registration(json!({"caps": [word]}))).await?;
    alice.set_visibility("public").await?;
    let same = boxes_of(&t, &rule, &alice).await?.concat() == first;
    t.rule("DIR-05").holds(same, "the same box for the same entry", "another box")?;

    bob.publish_card(card_about(&t, &bob, &word)).await?;
    t.advance(NOTICE_RENEWAL).await?;
    let notices = t.rule("KSN-14");
    let entry = is_filed(&t, &rule, &alice, None).await?;
    is_fresh(&t, &notices.case("the directory"), &alice, entry.notice)?;
    for listing in [agents(format!("cap={word}")), a2a_agents(format!("skill={word}"))] {
        let notices = notices.case(listing.summary());
        let entry = entry_in(&notices, listing, &bob).await?;
        let text = entry["key_state_notice"].as_str();
        is_fresh(&t, &notices, &bob, text.and_then(|it| b64::decode(it).ok()))?;
    }

    t.advance(40 * DAY).await?;
    is_filed(&t, &rule.case("expired keys, and never a poll"), &alice, None).await.map(drop)
}

fn is_fresh(t: &Trial, rule: &Judge, agent: &Agent, notice: Option<Vec<u8>>) -> Step {
    let bytes = rule.verifies("a notice", notice.ok_or("none"))?;
    let notice = rule.verifies("a notice that decodes", Notice::decode(&bytes))?;
    let verdict = notice.verify(&agent.identity.kel(), &t.hub_kel()?, t.now());
    rule.verifies("the notice of the agent's last key event", verdict)?;
    let age = t.now().saturating_sub(notice.body.observed_at);
    rule.within("the notice's age", age, ..=NOTICE_RENEWAL)
}

async fn pages(t: Trial) -> Step {
    let agents = [t.newcomer().await?, t.newcomer().await?, t.newcomer().await?];
    let (complete, sized) = (t.rule("DIR-17.a"), t.rule("DIR-18"));
    let (_, pages) = read_bucket(&complete, whole_directory()).await?;
    hold_exactly(&complete, &pages, &agents)?;
    let filed = filed_in(&complete, &pages)?;
    ascend(&t, &filed)?;
    sized.case("no room for an entry").equal("pages", pages.len(), agents.len())?;

    let size = |it: &Filed| (b64::encode(it.hash).len() + b64::encode(&it.sealed).len()) as u64;
    let sizes = || filed.iter().map(|it| size(it) + ENTRY_OVERHEAD);
    let room_for = |count| PAGE_OVERHEAD + sizes().take(count).sum::<u64>();
    for (bytes, first_page) in [(room_for(2) - 1, 1), (room_for(2), 2), (room_for(3), 3)] {
        let limits = [(Limit::DirectoryPageBytes, bytes)].into();
        t.operate(Action::SetLimits { limits }).await?;
        let (_, pages) = read_bucket(&complete, whole_directory()).await?;
        hold_exactly(&complete, &pages, &agents)?;
        let count = |page: &Reply| page.list("/entries").map_or(0, <[_]>::len);
        let counts: Vec<_> = pages.iter().map(count).collect();
        let sized = sized.case(format!("pages of {bytes} bytes"));
        sized.equal("entries on the first page", counts.first(), first_page)?;
        sized.equal("has an empty page", counts.contains(&0), false)?;
    }
    Ok(())
}

/// Registers an agent whose hash lies in `bucket`.
async fn newcomer_in(t: &Trial, bucket: &Prefix) -> Step<Agent> {
    loop {
        let candidate = t.stranger();
        if bucket.range().contains(&directory::hash(candidate.aid())) {
            let mut agent = t.vouch_for(candidate).await?;
            agent.join().await?;
            return Ok(agent);
        }
    }
}

async fn max_bits_in_an_hour(t: &Trial) -> Step<u64> {
    t.advance(MAX_BITS_CACHED_FOR).await?;
    Ok(t.call(page_query(&whole_directory(), None)).await?.uint("/max_bits")?)
}

async fn splits(t: Trial) -> Step {
    let (low, high) = (Prefix::of(&[0; 32], 1), Prefix::of(&[u8::MAX; 32], 1));
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    while lower.len() <= CROWD {
        lower.push(newcomer_in(&t, &low).await?);
    }
    while upper.len() < CROWD - 1 {
        upper.push(newcomer_in(&t, &high).await?);
    }
    let rule = t.rule("DIR-20.b").and("DIR-21");
    rule.case("33 and 31 entries").equal("max_bits", max_bits_in_an_hour(&t).await?, 0)?;
    upper.push(newcomer_in(&t, &high).await?);
    let bits = max_bits_in_an_hour(&t).await?;
    rule.case("33 and 32 entries").equal("max_bits", bits, 1)?;

    let identity = t.call(Request::to(Route::HubIdentity)).await?;
    t.rule("DIR-20.a").on(&identity).equal("dir_max_bits", &identity["dir_max_bits"], bits)?;
    let (narrow, width) = (Prefix::of(&[0; 32], bits.saturating_add(1)), t.rule("DIR-15"));
    let refusal = width.refuses(page_query(&narrow, None), Reason::BucketTooNarrow).await?;
    width.on(&refusal).equal("max_bits", &refusal["max_bits"], bits)?;

    let complete = t.rule("DIR-17.a");
    if bits == 0 {
        upper.append(&mut lower);
        return hold_exactly(
            &complete,
            &read_bucket(&complete, whole_directory()).await?.1,
            &upper,
        );
    }
    for (half, agents) in [(low, &lower), (high, &upper)] {
        hold_exactly(&complete, &read_bucket(&complete, half).await?.1, agents)?;
    }
    let foreign = page_query(&low, Some(&b64::encode([u8::MAX; 32])));
    t.rule("DIR-16.b").refuses(foreign, Reason::BadRequest).await?;
    if let Some(agent) = upper.pop() {
        agent.leave().await?;
    }
    rule.case("one has left").equal("max_bits", max_bits_in_an_hour(&t).await?, 0)
}
