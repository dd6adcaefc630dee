//! Reviews that a peer has forged, or offers a second time.

use hubcheck_client::Task;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::review::{Attestation, Review, SignedReview};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::DAY;

use super::feed::{Streams, attestation_of, card_entry, entry_of};
use crate::checks::federation::pins::follow_rotation;
use crate::checks::federation::steps::*;
use crate::checks::prelude::*;
use crate::checks::reviews::steps::reputation_of;

const TRUE_RATING: u64 = 5;
const FORGED_RATING: u64 = 1;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let forged = |(name, provider)| {
        Check::new(id(name), move |t| forgeries(t, provider)).proves(&["FSYNC-14", "FSYNC-15"])
    };
    let checks = [
        forged(("only-valid-reviews-are-counted", Provider::Learned)),
        forged(("no-forged-review-of-an-unknown-agent-counts", Provider::Unknown)),
        forged(("no-forged-review-of-a-local-agent-counts", Provider::Local)),
        Check::new(id("a-review-counts-once"), once).proves(&["FSYNC-14"]),
        Check::new(id("no-retired-key-signs-a-review"), retired).proves(&["FSYNC-14", "PEER-15.c"]),
    ];
    checks.map(|check| check.peers(2).frozen_clock()).into()
}

/// How the hub knows the agent that is reviewed.
#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Unknown,
    Learned,
    Local,
}

/// The parts of an entry. After a change, what comes later in it is signed anew and holds.
#[derive(Clone)]
struct Draft {
    task: Task,
    review: SignedReview,
    attestation: Signed<Attestation>,
    provider_kel: Vec<u8>,
    attester: Identity,
}

impl Draft {
    fn new(t: &Trial, peer: &PeerHub, provider: &Identity) -> Self {
        let reviewer = t.agent_at(peer);
        let (task, attester) = (reviewer.task_done_by(provider), peer.identity());
        let review = task.review(TRUE_RATING).sign_with(&task.review_key);
        let attestation = attestation_of(&reviewer, &task, &review.body).sign(&attester);
        Self { task, review, attestation, provider_kel: provider.kel_bytes(), attester }
    }

    /// Signs a review of the present receipt, after `change`.
    fn reviewed(&mut self, change: impl FnOnce(&mut Review)) {
        let mut review = self.task.review(FORGED_RATING);
        change(&mut review);
        self.review = review.sign_with(&self.task.review_key);
        self.attested(|_| {});
    }

    /// Signs an attestation of the present review, after `change`.
    fn attested(&mut self, change: impl FnOnce(&mut Attestation)) {
        let mut attestation = Attestation {
            review_cid: self.review.body.id(),
            receipt_cid: self.review.body.receipt_cid.clone(),
            subject: self.review.body.subject.clone(),
            ..self.attestation.body.clone()
        };
        change(&mut attestation);
        self.attestation = attestation.sign(&self.attester);
    }

    fn entry(&self) -> Value {
        entry_of(&self.task.receipt, &self.review, &self.attestation, &self.provider_kel)
    }
}

/// Whom a forger can pose as, or harm.
struct Others {
    thief: Identity,
    peer: Identity,
    victim: String,
    /// A true review of another agent.
    review: Draft,
}

type Forge = fn(&mut Draft, &Others);

const FORGERIES: &[(&str, Forge)] = &[
    ("a receipt with a thief's signature", |it, others| {
        it.task.receipt.attribution.sig =
            it.task.receipt.body.clone().sign(&others.thief).attribution.sig;
    }),
    ("a thief's receipt and history", |it, others| {
        it.task.receipt = it.task.receipt.body.clone().sign(&others.thief);
        it.provider_kel = others.thief.kel_bytes();
    }),
    ("a receipt with another review key put in", |it, others| {
        it.task.review_key = others.thief.key().clone();
        it.task.receipt.body.review_key = it.task.review_key.public();
        it.reviewed(|_| {});
    }),
    ("a review under another key", |it, others| {
        it.task.review_key = others.thief.key().clone();
        it.reviewed(|_| {});
    }),
    ("an altered rating", |it, _| {
        it.review.body.rating += 1;
        it.attested(|_| {});
    }),
    ("a review of another receipt", |it, others| {
        it.reviewed(|review| review.receipt_cid = others.review.task.receipt.body.id());
    }),
    ("a review of another agent", |it, others| {
        it.reviewed(|review| review.subject.clone_from(&others.victim));
    }),
    ("a rating of 0", |it, _| it.reviewed(|review| review.rating = 0)),
    ("a rating of 6", |it, _| it.reviewed(|review| review.rating = 6)),
    ("the largest rating", |it, _| it.reviewed(|review| review.rating = u64::MAX)),
    ("an attestation with a thief's signature", |it, others| {
        it.attestation.attribution.sig =
            it.attestation.body.clone().sign(&others.thief).attribution.sig;
    }),
    ("another peer's attestation", |it, others| {
        it.attester = others.peer.clone();
        it.attested(|attestation| others.peer.aid().clone_into(&mut attestation.hub));
    }),
    ("an attestation of another review", |it, others| {
        it.attested(|attestation| attestation.review_cid = others.review.review.body.id());
    }),
    ("an attestation of another receipt", |it, others| {
        it.attested(|attestation| attestation.receipt_cid = others.review.task.receipt.body.id());
    }),
    ("an attestation of another agent", |it, others| {
        it.attested(|attestation| attestation.subject.clone_from(&others.victim));
    }),
];

/// The number and the mean of all reviews of `agent`.
async fn standing(t: &Trial, agent: &Agent) -> Step<[f64; 2]> {
    let reply = t.call(reputation_of(agent)).await?;
    Ok(["reviews", "avg"].map(|member| reply["combined"][member].as_f64().unwrap_or_default()))
}

/// Each forgery is followed by the true review of its task, which it must not shut out either.
async fn forgeries(t: Trial, kind: Provider) -> Step {
    let ([peer, other], rule) = (t.peers()?, t.rule("FSYNC-14"));
    let (mut streams, (bob, held)) = (Streams::open(&t, peer).await?, victim(&t).await?);
    let provider =
        async || if kind == Provider::Local { t.newcomer().await } else { Ok(t.agent_at(peer)) };
    let (control, posed) = (provider().await?, provider().await?);
    let others = Others {
        thief: t.stranger().identity,
        peer: other.identity(),
        victim: bob.aid().to_owned(),
        review: Draft::new(&t, peer, &control.identity),
    };
    let mut posing = Draft::new(&t, peer, &posed.identity);
    posing.attested(|attestation| other.aid().clone_into(&mut attestation.hub));
    let (mut reviews, mut providers) = (vec![others.review.entry(), posing.entry()], Vec::new());
    for (name, forge) in FORGERIES {
        let provider = provider().await?;
        let genuine = Draft::new(&t, peer, &provider.identity);
        let mut forged = genuine.clone();
        forged.reviewed(|_| {});
        forge(&mut forged, &others);
        reviews.extend([forged.entry(), genuine.entry()]);
        providers.push((name, provider));
    }
    if kind == Provider::Learned {
        let all = providers.iter().map(|(_, it)| it).chain([&control, &posed]);
        streams.offer_cards(&rule, all.map(|it| card_entry(it, 1)).collect()).await?;
    }
    streams.offer_reviews(&rule, reviews).await?;

    // A hub may count no review at all of such an agent.
    let due = standing(&t, &control).await?;
    for (name, provider) in &providers {
        rule.case(name).equal("reviews, avg", standing(&t, provider).await?, due)?;
    }
    rule.equal(
        "reviews of the agent that the forgeries name",
        standing(&t, &bob).await?,
        [0.0; 2],
    )?;
    held.untouched(&t, &bob, &rule).await?;

    let (sources, reply) = (t.rule("FSYNC-15"), t.call(reputation_of(&control)).await?);
    sources.equal("local reviews", &reply["local"]["reviews"], 0)?;
    let figures = ["hub", "reviews", "avg", "reviewers"].map(|member| &reply["peers"][0][member]);
    sources.detail().equal(
        "hub, reviews, avg, reviewers",
        figures,
        (peer.aid(), 1, TRUE_RATING, 1),
    )?;
    let hubs = t.call(reputation_of(&posed)).await?["peers"].to_string();
    sources.holds(!hubs.contains(other.aid()), "no review in the name of another peer", hubs)
}

async fn once(t: Trial) -> Step {
    let ([peer, other], rule) = (t.peers()?, t.rule("FSYNC-14"));
    let (mut first, mut second) = (Streams::open(&t, peer).await?, Streams::open(&t, other).await?);
    let (provider, reviewer) = (t.newcomer().await?, t.newcomer().await?);
    let counts_once = async |case, count: f64| {
        let [reviews, _] = standing(&t, &provider).await?;
        rule.case(case).holds(reviews <= count, format!("at most {count} reviews"), reviews)?;
        rule.detail().case(case).equal("reviews", reviews, count)
    };
    let mut draft = Draft::new(&t, peer, &provider.identity);
    first.offer_reviews(&rule, vec![draft.entry(), draft.entry()]).await?;
    counts_once("twice on a page", 1.0).await?;
    first.offer_reviews(&rule, vec![draft.entry()]).await?;
    counts_once("on a later page", 1.0).await?;
    draft.reviewed(|_| {});
    first.offer_reviews(&rule, vec![draft.entry()]).await?;
    counts_once("with another rating", 1.0).await?;
    draft.task.receipt.body.result_cid.push('x');
    draft.task.receipt = draft.task.receipt.body.clone().sign(&provider.identity);
    draft.reviewed(|_| {});
    first.offer_reviews(&rule, vec![draft.entry()]).await?;
    counts_once("under another receipt", 1.0).await?;
    draft.attester = other.identity();
    draft.attested(|attestation| other.aid().clone_into(&mut attestation.hub));
    second.offer_reviews(&rule, vec![draft.entry()]).await?;
    counts_once("from another peer", 1.0).await?;

    draft.task = reviewer.task_done_by(&provider.identity);
    // A newcomer that the operator cannot admit is on probation.
    if t.send(reviewer.review(&draft.task, TRUE_RATING)).await?.is_ok() {
        draft.reviewed(|_| {});
        second.offer_reviews(&rule, vec![draft.entry()]).await?;
        counts_once("after an upload here", 2.0).await?;
    }
    let [reviews, mean] = standing(&t, &provider).await?;
    rule.holds(reviews == 0.0 || mean == TRUE_RATING as f64, "the first ratings alone", mean)
}

async fn retired(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FSYNC-14"));
    let mut streams = Streams::open(&t, peer).await?;
    let (mut local, mut learned, mut unknown) =
        (t.newcomer().await?, t.agent_at(peer), t.agent_at(peer));
    let old = [&local, &learned, &unknown].map(|agent| agent.identity.clone());
    local.rotate().await?;
    for agent in [&mut learned, &mut unknown] {
        agent.identity.rotate(Some(peer.aid()), t.now());
    }
    streams.offer_cards(&rule, vec![card_entry(&learned, 1)]).await?;
    let (old_peer, attested) = (peer.identity(), t.agent_at(peer));
    follow_rotation(&t, peer).await?;
    // A key counts for the whole day on which it was retired (REV-09).
    t.advance(2 * DAY).await?;

    let [mut of_local, of_learned, mut of_unknown] = old.map(|it| Draft::new(&t, peer, &it));
    of_unknown.provider_kel = unknown.identity.kel_bytes();
    let mut by_old_peer = Draft::new(&t, peer, &attested.identity);
    by_old_peer.attester = old_peer;
    by_old_peer.attested(|_| {});
    let mut reviews: Vec<_> =
        [&of_local, &of_learned, &of_unknown, &by_old_peer].map(Draft::entry).into();
    of_local.provider_kel = local.identity.kel_bytes();
    reviews.push(of_local.entry());
    streams.offer_reviews(&rule, reviews).await?;
    for (name, provider) in [
        ("a local provider's", &local),
        ("a learned provider's", &learned),
        ("an unknown provider's", &unknown),
        ("the peer's", &attested),
    ] {
        rule.case(name).equal("reviews, avg", standing(&t, provider).await?, [0.0; 2])?;
    }
    Ok(())
}
