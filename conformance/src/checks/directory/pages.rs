//! Health, statistics, the graph, the manual and the web pages.

use http::Method;
use hubcheck_client::Reply;
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;
use crate::header_values::has_header;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("directory/info/health-names-the-build", health).proves(&["META-01"]),
        Check::new("directory/info/stats-are-counts", stats).proves(&[
            "META-02.a",
            "META-03.a",
            "META-02.b",
            "META-03.b",
        ]),
        Check::new("directory/info/graph-has-no-edges", graph).proves(&["META-04.a", "META-04.b"]),
        Check::new("directory/info/manual-is-text", manual).proves(&["META-05.a", "META-05.b"]),
        Check::new("directory/info/pages-are-html", pages).proves(&["META-06.a", "META-06.b"]),
        Check::new("directory/info/head-is-like-get", head).proves(&["META-09"]),
    ]
}

fn are(rule: &Judge, object: &Value, names: &[&str], kind: &str, fits: fn(&Value) -> bool) -> Step {
    names.iter().try_for_each(|name| {
        rule.holds(fits(&object[name]), format!("{kind} as {name}"), &object[name])
    })
}

fn is_uncached_text(rule: &Judge, reply: &Reply, media_type: &str) -> Step {
    has_header(rule, reply, "Content-Type", &format!("{media_type}; charset=utf-8"))?;
    has_header(rule, reply, "Cache-Control", "no-cache")
}

async fn health(t: Trial) -> Step {
    let rule = t.rule("META-01");
    let reply = rule.accepts(Request::new(Method::GET, "/healthz")).await?;
    rule.equal("status", &reply["status"], "ok")?;
    are(&rule, reply.json(), &["version", "commit", "built_at"], "a string", Value::is_string)
}

async fn stats(t: Trial) -> Step {
    let rule = t.rule("META-02.a");
    let reply = rule.accepts(Request::to(Route::Stats)).await?;
    let stats = reply.json();
    let counts = ["agents", "federated_agents", "tasks_completed", "reviews"];
    are(&rule, stats, &counts, "a count", Value::is_u64)?;
    are(&rule, stats, &["avg_rating"], "a number", Value::is_number)?;
    let are_names =
        |it: &Value| it.as_array().map_or(it.is_null(), |it| it.iter().all(Value::is_string));
    are(&rule, stats, &["modules"], "strings", are_names)?;
    let rule = t.rule("META-03.a");
    are(&rule, stats, &["online_nodes"], "a count", |it| it.is_null() || it.is_u64())?;
    are(&rule, stats, &["version"], "a string", |it| it.is_null() || it.is_string())?;
    are(&t.rule("META-02.b"), stats, &["modules"], "an array", Value::is_array)?;
    are(&t.rule("META-03.b"), stats, &["online_nodes", "version"], "a value", |it| !it.is_null())
}

async fn graph(t: Trial) -> Step {
    let rule = t.rule("META-04.a");
    let graph = rule.accepts(Request::to(Route::Graph)).await?;
    rule.equal("edges", graph["edges"].as_array().map_or(0, Vec::len), 0)?;
    let rule = t.rule("META-04.b");
    has_members(&rule, graph.json(), json!({"edges": null}))?;
    rule.completes(graph.list("/nodes"))?.iter().try_for_each(|node| {
        are(&rule, node, &["aid", "name"], "a string", Value::is_string)?;
        are(&rule, node, &["reviewCount"], "a count", Value::is_u64)
    })
}

async fn manual(t: Trial) -> Step {
    let rule = t.rule("META-05.a");
    let reply = rule.accepts(Request::to(Route::LlmsTxt)).await?;
    let text = rule.verifies("text", str::from_utf8(reply.body()))?;
    rule.holds(!text.trim().is_empty(), "a manual", "an empty body")?;
    is_uncached_text(&t.rule("META-05.b"), &reply, "text/plain")
}

async fn pages(t: Trial) -> Step {
    let (rule, details) = (t.rule("META-06.a"), t.rule("META-06.b"));
    let get = |path| Request::new(Method::GET, path);
    for route in [Route::Home, Route::Research] {
        let page = rule.accepts(Request::to(route)).await?;
        let is_page = !page.body().is_empty() && page.json().is_null();
        rule.holds(is_page, "a web page", "an empty body, or JSON")?;
        is_uncached_text(&details, &page, "text/html")?;
    }
    rule.refuses(get("/guest/start"), Reason::NotFound).await?;
    is_uncached_text(&details, &details.accepts(get("/index.html")).await?, "text/html")
}

async fn head(t: Trial) -> Step {
    for route in [Route::Stats, Route::Graph, Route::LlmsTxt, Route::Home, Route::Research] {
        let (rule, full) = (t.rule("META-09").case(route), t.call(Request::to(route)).await?);
        let head = rule.accepts(Request::new(Method::HEAD, route.path())).await?;
        match full.header("content-type") {
            Some(media_type) => has_header(&rule, &head, "Content-Type", media_type)?,
            None => rule.equal("Content-Type", head.header("content-type"), ())?,
        }
    }
    Ok(())
}
