//! One envelope sent more than once.

use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/send/duplicate-keeps-rid", keeps_rid)
            .proves(&["SEND-24"])
            .agents(1),
    ]
}

async fn keeps_rid(t: Trial) -> Step {
    let bob = t.agent().await?;
    let send = Parcel::under(&bob.grant(Class::Contact), &bob.envelope()).send();
    let first = t.call(send.clone()).await?;

    let rule = t.rule("SEND-24");
    let again = rule.accepts(send).await?;
    rule.equal("status", &again["status"], "duplicate")?;
    rule.equal("rid", &again["rid"], first.text("/rid")?)?;
    rule.equal("envelopes waiting", bob.mail().await?.len(), 1)
}
