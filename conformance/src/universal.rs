//! The rules that every exchange of every check must pass.

use hubcheck_client::Reply;
use hubcheck_wire::header;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::WIRE_VERSION;

/// What one universal rule made of one reply.
pub(crate) struct Ruling {
    pub rule: &'static str,
    /// What was expected and what came instead, if the rule is broken.
    pub fault: Option<(String, String)>,
}

/// Applies each universal rule that concerns `reply`. `_hub` is the hub's own key history.
pub(crate) fn judge(reply: &Reply, _hub: Option<&Kel>) -> Vec<Ruling> {
    let lines: Vec<_> = reply.headers().get_all(header::WIRE).iter().collect();
    let single = matches!(lines[..], [value] if *value == WIRE_VERSION.to_string());
    let fault = (!single).then(|| {
        (
            "exactly one X-ANet-Wire: 3".to_owned(),
            format!("{lines:?}"),
        )
    });
    vec![Ruling {
        rule: "WIRE-01",
        fault,
    }]
}

/// Whether a proxy answered in the hub's place: its own size limit, or a hub it cannot reach.
pub(crate) fn is_from_proxy(reply: &Reply) -> bool {
    matches!(reply.status(), 413 | 502..=504)
        && reply.header(header::WIRE).is_none()
        && reply["reason"].is_null()
}
