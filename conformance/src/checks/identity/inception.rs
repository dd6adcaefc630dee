//! First registrations whose inception event breaks one rule. Each fault makes another AID.

use hubcheck_client::Reply;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::{self, SignedEvent};
use hubcheck_wire::{b64, cid};

use super::forgery::event::*;
use super::forgery::signed;
use crate::checks::prelude::*;

/// The rule broken, a name for the case, and the change to the inception event.
type BadInception = (&'static str, &'static str, fn(Map) -> Map);

/// The curve's neutral element. With it as R, and 0 as S, a signature fits every message.
const NEUTRAL_POINT: [u8; 32] = {
    let mut point = [0; 32];
    point[0] = 1;
    point
};

const FAULTS: &[BadInception] = &[
    ("KEL-05", "an older type tag", |icp| icp.with(TAG, "anet.kel/1")),
    ("KEL-06", "a rot in first place", |icp| icp.with(KIND, "rot")),
    ("KEL-06", "seq 1", |icp| icp.with(SEQ, 1)),
    ("KEL-06", "an aid", |icp| icp.with(AID, cid::of(&[]))),
    ("KEL-06", "a prev", |icp| icp.with(PREV, cid::of(&[]))),
    ("KEL-07", "kt 0", |icp| icp.with(KT, 0)),
    ("KEL-07", "ts 0", |icp| icp.with(TS, 0)),
    ("KEL-09", "a witness", |icp| icp.with(WITNESSES, Item::array([cid::of(&[])]))),
    ("KEL-09", "emergency", |icp| icp.with(EMERGENCY, true)),
    ("KEL-04.b", "an empty aid", |icp| icp.with(AID, "")),
    ("KEL-04.b", "no seq", |icp| icp.without(SEQ)),
];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/replay/inception-is-checked", inception_is_checked)
            .proves_each(FAULTS.iter().map(|fault| fault.0))
            .proves(&["KEL-08", "KEL-17"])
            .operates(ActionKind::Admit)
            .newcomers(),
    ]
}

async fn inception_is_checked(t: Trial) -> Step {
    let invalid = [Reason::KelInvalid.into()];
    for (rule, case, change) in FAULTS {
        let reply = Forgery::new(&t).changing(*change).register(&t).await?;
        t.rule(rule).case(case).answered(&reply, &invalid)?;
    }

    let mut forgery = Forgery::new(&t).changing(|icp| icp.with(TOAD, 2));
    forgery.rotation = forgery.rotation.with(TOAD, 2);
    t.rule("KEL-08").case("toad 2").answered(&forgery.register(&t).await?, &invalid)?;

    // No rotation could follow such an inception, so it comes alone.
    type Spoiler = fn(Map) -> Map;
    let unusable: [(_, Spoiler); 2] = [
        ("no next", |icp| icp.without(NEXT)),
        ("a next of 31 bytes", |icp| icp.with(NEXT, [1; 31])),
    ];
    for (case, change) in unusable {
        let reply = Forgery::new(&t).changing(change).enquire(&t).await?;
        t.rule("KEL-08").case(case).answered(&reply, &invalid)?;
    }

    let mut forgery = Forgery::new(&t).changing(|icp| icp.with(KEYS, Item::array([NEUTRAL_POINT])));
    forgery.signature = Some([NEUTRAL_POINT, [0; 32]].concat());
    t.rule("KEL-17").answered(&forgery.register(&t).await?, &invalid)?;

    Forgery::new(&t).register(&t).await?.ok()?;
    Ok(())
}

/// The two events of a first registration, before they are linked and signed.
struct Forgery {
    identity: Identity,
    inception: Map,
    rotation: Map,
    /// Replaces the inception's signature.
    signature: Option<Vec<u8>>,
}

impl Forgery {
    fn new(t: &Trial) -> Self {
        let identity = t.stranger().identity;
        let mut events = identity.events().iter().map(|signed| signed.event.to_map());
        let (inception, rotation) = (events.next(), events.next());
        let (inception, rotation) = (inception.unwrap_or_default(), rotation.unwrap_or_default());
        Self { identity, inception, rotation, signature: None }
    }

    fn changing(self, change: fn(Map) -> Map) -> Self {
        Self { inception: change(self.inception), ..self }
    }

    /// Admits the AID that the inception makes, and sends that event alone with `check_only`.
    async fn enquire(self, t: &Trial) -> Step<Reply> {
        let (inception, key) = (self.inception.encode(), self.identity.key_at(0));
        let kel = kel::encode([SignedEvent::sign_bytes(&inception, &key)]);
        let mut signer = hubcheck_client::Signer::new(&self.identity, t.hub());
        (signer.aid, signer.key, signer.seq) = (cid::of(&inception), key, 0);
        let body = json!({"aid": signer.aid, "kel": b64::encode(kel), "check_only": true});
        t.operate(Action::Admit { aid: signer.aid.clone(), grant: 0 }).await?;
        t.send(Request::to(Route::Register).json(body).signed_by(signer)).await
    }

    /// Admits the AID that the inception makes, and asks to register it.
    async fn register(self, t: &Trial) -> Step<Reply> {
        let inception = self.inception.encode();
        let aid = cid::of(&inception);
        let rotation = self.rotation.with(AID, &aid).with(PREV, &aid).encode();
        let kel = kel::encode([
            SignedEvent::sign_bytes(&inception, &self.identity.key_at(0))
                .with_optional(signed::SIG, self.signature),
            SignedEvent::sign_bytes(&rotation, self.identity.key()),
        ]);
        let mut signer = hubcheck_client::Signer::new(&self.identity, t.hub());
        signer.aid.clone_from(&aid);
        let body = json!({"aid": aid, "kel": b64::encode(kel)});
        t.operate(Action::Admit { aid, grant: 0 }).await?;
        t.send(Request::to(Route::Register).json(body).signed_by(signer)).await
    }
}
