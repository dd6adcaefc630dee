//! Strings that are almost an AID.

use hubcheck_wire::registry::Bucket;

use super::push_of;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/aid/has-one-spelling", one_spelling)
            .proves(&["CID-04", "CID-02", "CID-05"])
            .agents(1)
            .costs(Bucket::KelPush, 7),
    ]
}

async fn one_spelling(t: Trial) -> Step {
    let alice = t.agent().await?;
    let aid = alice.aid();
    let mut short = aid.to_owned();
    let last = short.pop().unwrap_or_default();
    // The last character has two spare bits, so its successor decodes to the same bytes.
    let with_spare_bit = format!("{short}{}", char::from(last as u8 + 1));
    for (rule, case, spelling) in [
        ("CID-04", "upper case", aid.to_uppercase()),
        ("CID-04", "a spare bit set", with_spare_bit),
        ("CID-04", "58 characters", short),
        ("CID-04", "60 characters", format!("{aid}a")),
        ("CID-04", "a DID", format!("did:anet:{aid}")),
        ("CID-02", "the raw codec", aid.replacen("bafyrei", "bafkrei", 1)),
    ] {
        let push = push_of(&spelling, &alice.identity.kel_bytes());
        t.rule(rule).case(case).refuses(push, Reason::BadRequest).await?;

        let rule = t.rule("CID-05").case(case);
        rule.refuses(Request::about(Route::AgentKel, &spelling), Reason::UnknownAid).await?;
        let mut signer = alice.signer();
        signer.aid = spelling;
        rule.refuses(alice.poll(json!({})).signed_by(signer), Reason::Unauthorized).await?;
    }
    t.call(alice.push()).await.map(drop)
}
