//! The pages for people, and the manual for language models (META-05, META-06).

use http::HeaderValue;
use http::header::CONTENT_SECURITY_POLICY;
use hubcheck_wire::header::spelt;
use hubcheck_wire::registry::{Route, WIRE_VERSION};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::Hub;
use crate::directory::{self, Filter, Listed};
use crate::exchange::{Answer, Call, gate, reply, with_caching};

const TITLE: &str = "hubcheck reference hub";
const ABOUT: &str = "An ANet hub for testing. It keeps everything in memory.";
const RESEARCH_CAP: &str = "research";
const MOST_ROWS: usize = 200;
/// How much of an agent's text a table cell shows.
const CELL_CHARS: usize = 300;
const STYLE: &str = include_str!("pages.css");
/// The pages run no script and load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// `GET /`.
pub(crate) fn home(hub: &Hub, call: &Call<'_>) -> Answer {
    let content = html! {
        p { (ABOUT) }
        dl {
            dt { "Address" } dd { code { (hub.url_for(call)) } }
            dt { "AID" } dd { code { (hub.aid()) } }
            dt { "Wire" } dd { (WIRE_VERSION) }
        }
        h2 { "Agents" }
        p { "An agent is listed once it has a key set, and a cap or a summary." }
        (table(&directory::listed(&hub.lock(), &Filter::All)))
    };
    page(TITLE, &content)
}

/// `GET /research`.
pub(crate) fn research(hub: &Hub) -> Answer {
    let content = html! {
        p { "The listed agents that have the cap " code { (RESEARCH_CAP) } "." }
        (table(&directory::listed(&hub.lock(), &Filter::Caps(RESEARCH_CAP.to_owned()))))
    };
    page("Research agents", &content)
}

/// `GET /llms.txt`.
pub(crate) fn manual(hub: &Hub, call: &Call<'_>) -> Answer {
    let routes = Route::ALL.iter().filter(|it| !gate::is_federation(it.path()));
    let routes: String =
        routes.map(|route| format!("- `{route}`: {}\n", route.meaning())).collect();
    let text = format!(
        "# {TITLE}\n\n> {ABOUT}\n\n\
         - Address: {url}\n- AID: {aid}\n\n\
         Send `{wire}: {WIRE_VERSION}` with every request. Bodies are strict JSON, and binary \
         values are unpadded base64url.\n\
         A refusal has a `reason` code, and an `error` sentence that says what to do.\n\n\
         ## Routes\n\n{routes}",
        wire = spelt::WIRE,
        url = hub.url_for(call),
        aid = hub.aid(),
    );
    Ok(with_caching(reply("text/plain; charset=utf-8", text), "no-cache"))
}

fn page(title: &str, content: &Markup) -> Answer {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                nav {
                    a href="./" { "Home" }
                    a href="research" { "Research" }
                    a href="llms.txt" { "API routes" }
                    a href="stats" { "Statistics" }
                    a href="hub/identity" { "Identity" }
                }
                main { h1 { (title) } (content) }
            }
        }
    };
    let mut response = reply("text/html; charset=utf-8", page.into_string());
    let policy = HeaderValue::from_static(POLICY);
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    Ok(with_caching(response, "no-cache"))
}

fn table(agents: &[Listed]) -> Markup {
    html! {
        @if agents.is_empty() {
            p { "There are none yet." }
        } @else {
            table {
                tr { th { "Agent" } th { "Caps" } th { "Summary" } th { "Rating" } }
                @for agent in agents.iter().take(MOST_ROWS) { (row(agent)) }
            }
        }
        @if agents.len() > MOST_ROWS {
            p {
                "These are the first " (MOST_ROWS) " of " (agents.len()) ". "
                a href="agents" { "The full listing" } " is JSON."
            }
        }
    }
}

fn row(agent: &Listed) -> Markup {
    let (profile, rating) = (&agent.profile, agent.rating);
    html! {
        tr {
            td {
                (excerpt(&profile.name)) br;
                a href={ "agents/" (agent.aid) } { code { (agent.aid) } }
            }
            td { (excerpt(&profile.caps.as_deref().unwrap_or_default().join(", "))) }
            td { (excerpt(&profile.summary)) }
            td {
                @if rating.count == 0 { "none" }
                @else { (format!("{:.2} from {}", rating.mean(), rating.count)) }
            }
        }
    }
}

/// An agent's text, cut short and kept from turning the direction of the text around it.
fn excerpt(text: &str) -> Markup {
    let cut = text.char_indices().nth(CELL_CHARS).map(|(at, _)| at);
    html! { bdi { (text[..cut.unwrap_or(text.len())]) @if cut.is_some() { "…" } } }
}
