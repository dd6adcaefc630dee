//! The route and reason tables of the documentation.

use hubcheck_wire::registry::{Endpoint, ReasonEntry, Registry};

use super::{Fault, Files};

pub(super) fn files(registry: &Registry) -> Result<Files, Fault> {
    let routes = registry.hub_api.endpoints.iter();
    let routes: String = routes.map(|it| route_row(registry, it)).collect();
    let reasons: String = registry.reasons.hub.iter().map(reason_row).collect();
    let x402: String = (registry.reasons.x402.iter())
        .map(|it| row([code(&it.code), prose(it.note.as_deref())]))
        .collect();
    let wire = registry.hub_api.wire;
    let page = format!(
        "# Routes and reasons of the hub API, wire {wire}\n\n\
         Generated from the registry by `hubcheck vectors generate`; do not edit.\n\n\
         ## Routes\n\n\
         Any route can also refuse with a reason of the class `wire` or `auth`.\n\n\
         | Route | Authentication | Largest body | Own reasons | What it does |\n\
         |---|---|---|---|---|\n{routes}\n\
         ## Reasons\n\n\
         | Code | Status | Class | Comes with | Meaning |\n\
         |---|---|---|---|---|\n{reasons}\n\
         ## x402 reasons\n\n\
         These are the values of `errorReason` and `invalidReason`.\n\n\
         | Code | Meaning |\n\
         |---|---|\n{x402}"
    );
    Ok([("api.md".to_owned(), page)].into())
}

fn route_row(registry: &Registry, endpoint: &Endpoint) -> String {
    let cap = (endpoint.body_cap.as_ref()).or(registry.hub_api.default_body_cap.as_ref());
    let cap = cap.filter(|_| endpoint.request.is_some()).and_then(|cap| {
        let bytes = cap.bytes.map(|bytes| format!("{bytes} bytes"));
        bytes.or(cap.limit.as_deref().map(code))
    });
    let signed = endpoint.action().map(|action| format!("signed for {}", code(action)));
    row([
        code(&endpoint.to_string()),
        signed.unwrap_or_else(|| prose(Some(&endpoint.auth))),
        cap.unwrap_or_default(),
        codes(endpoint.reasons.iter().map(String::as_str)),
        prose(endpoint.note.as_deref()),
    ])
}

fn reason_row(entry: &ReasonEntry) -> String {
    let members = entry.fields.iter().map(|field| field.name.as_str());
    row([
        code(&entry.code),
        entry.http.to_string(),
        prose(Some(&entry.class)),
        codes(members.chain(entry.waits.then_some("Retry-After"))),
        prose(entry.note.as_deref()),
    ])
}

fn row<const N: usize>(cells: [String; N]) -> String {
    let cells = cells.map(|cell| cell.replace('|', "\\|").replace(char::is_control, " "));
    format!("| {} |\n", cells.join(" | "))
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', ""))
}

fn codes<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(code).collect::<Vec<_>>().join(", ")
}

/// Text that cannot become a tag, a link or an image.
fn prose(text: Option<&str>) -> String {
    let text = text.unwrap_or_default().replace('\\', "\\\\");
    text.replace('<', "&lt;").replace('[', "\\[")
}
