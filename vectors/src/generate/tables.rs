//! The registry as one page of tables.

use hubcheck_wire::registry::{Endpoint, Figure, Object, ReasonEntry, Registry};
use serde::Serialize;

use super::{Files, Mistake};
use crate::snapshot;

pub(super) fn files(registry: &Registry) -> Result<Files, Mistake> {
    let Registry { hub_api: api, reasons, relayauth, .. } = registry;
    let mut page = format!(
        "# The hub API, wire {}\n\n\
         Generated from the registry of release {} by `hubcheck vectors generate`; do not edit. \
         Any route can also refuse with a reason of the class `wire` or `auth`. What has the \
         basis `code` is known from ANet's code alone.\n",
        api.wire,
        code(&registry.release),
    );
    page += &table(
        "Routes",
        ["Route", "Authentication", "Largest body", "Own reasons", "What it does"],
        api.endpoints.iter().map(|it| route_row(registry, it)),
    );
    page += &table("Removed routes", ["Route"], api.removed.iter().map(|it| [code(it)]));
    page += &table(
        "Reasons",
        ["Code", "Status", "Class", "Comes with", "Meaning"],
        reasons.hub.iter().map(reason_row),
    );
    page += &table(
        "x402 reasons",
        ["Value of `errorReason` or `invalidReason`", "Meaning"],
        reasons.x402.iter().map(|it| [code(&it.code), prose(it.note.as_deref())]),
    );
    page += &table(
        "Retired reasons",
        ["Code", "Replaced by"],
        reasons.retired.iter().map(|it| [code(&it.code), codes(it.replaced_by.iter())]),
    );
    page += &table(
        "Headers",
        ["Name", "Id", "In", "Where", "Value"],
        api.headers.iter().map(|it| {
            let [dir, used_on, value] = [&it.dir, &it.used_on, &it.value].map(|it| prose(Some(it)));
            [code(&it.name), codes(it.id.iter()), dir, used_on, value]
        }),
    );
    page += &table(
        "Actions",
        ["Signed text starts with", "Route", "Signer", "Status"],
        relayauth.actions.iter().map(|it| {
            let start = code(&format!("{}{}/", relayauth.prefix, it.name));
            [start, code(&it.route), prose(Some(&it.signer)), word(&it.status)]
        }),
    );
    page += &figures("Limits", "Default", &registry.limits);
    page += &table(
        "Rate buckets",
        ["Name", "One for each", "Refill a minute", "Size"],
        (registry.buckets.iter())
            .map(|it| [&it.name, &it.key, &it.per_minute, &it.burst].map(|it| code(it))),
    );
    page += &figures("Constants", "Value", &registry.constants);
    page += &table(
        "Labels",
        ["Id", "Text", "Use"],
        (registry.tags.iter())
            .map(|it| [code(&it.id), codes(it.values.iter()), prose(Some(&it.build))]),
    );
    page += &table(
        "CBOR objects",
        ["Name", "Keyspace", "Keys"],
        registry.objects.iter().map(object_row),
    );
    Ok([("api.md".to_owned(), page)].into())
}

fn figures(title: &str, number: &str, figures: &[Figure]) -> String {
    let cells = |it: &Figure| {
        [code(&it.name), it.value.to_string(), word(&it.basis), prose(Some(&it.note))]
    };
    table(title, ["Name", number, "Basis", "Meaning"], figures.iter().map(cells))
}

fn object_row(object: &Object) -> [String; 3] {
    let keys = object.keys.iter().map(|key| {
        let parts = [
            Some(key.to.map_or(key.n.to_string(), |last| format!("{} to {last}", key.n))),
            key.name.as_deref().map(code),
            key.kind.as_deref().map(code),
            key.size.map(|size| format!("of {size} bytes")),
            key.value.as_ref().map(|value| format!("= {}", code(value))),
            key.req.as_ref().map(word),
            Some(word(&key.status)).filter(|status| status != "active"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    [code(&object.name), word(&object.keyspace), keys.collect::<Vec<_>>().join("; ")]
}

fn route_row(registry: &Registry, endpoint: &Endpoint) -> [String; 5] {
    let cap = (endpoint.body_cap.as_ref()).or(registry.hub_api.default_body_cap.as_ref());
    let cap = cap.filter(|_| endpoint.request.is_some()).and_then(|cap| {
        let bytes = cap.bytes.map(|bytes| format!("{bytes} bytes"));
        bytes.or(cap.limit.as_deref().map(code))
    });
    let signed = endpoint.action().map(|action| format!("signed for {}", code(action)));
    [
        code(&endpoint.to_string()) + if endpoint.deprecated { " (deprecated)" } else { "" },
        signed.unwrap_or_else(|| prose(Some(&endpoint.auth))),
        cap.unwrap_or_default(),
        codes(endpoint.reasons.iter()),
        prose(endpoint.note.as_deref()),
    ]
}

fn reason_row(entry: &ReasonEntry) -> [String; 5] {
    let members = entry.fields.iter().map(|field| field.name.as_str());
    [
        code(&entry.code),
        entry.http.to_string(),
        prose(Some(&entry.class)),
        codes(members.chain(entry.waits.then_some("Retry-After"))),
        prose(entry.note.as_deref()),
    ]
}

fn table<const N: usize>(
    title: &str,
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let (heads, rule) = (row(heads.map(str::to_owned)), "|---".repeat(N));
    format!("\n## {title}\n\n{heads}{rule}|\n{}", rows.map(row).collect::<String>())
}

/// A variant of an enum, as a registry spells it.
fn word(variant: &impl Serialize) -> String {
    snapshot::tree(variant).as_str().unwrap_or_default().to_owned()
}

fn row<const N: usize>(cells: [String; N]) -> String {
    let cells = cells.map(|cell| cell.replace('|', "\\|").replace(char::is_control, " "));
    format!("| {} |\n", cells.join(" | "))
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', ""))
}

fn codes(names: impl Iterator<Item: AsRef<str>>) -> String {
    names.map(|name| code(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Text that cannot become a tag, a link or an image.
pub(crate) fn prose(text: Option<&str>) -> String {
    let text = text.unwrap_or_default().replace('\\', "\\\\");
    text.replace('<', "&lt;").replace('[', "\\[")
}
