//! Comparing answers by what the API defines of them.

use hubcheck_client::Reply;
use hubcheck_wire::registry::{Field, Registry};
use serde_json::Value;

/// The body of a 200 without the members that the registry does not list for its route. A hub may
/// add members at any depth, and they may differ each time, as a request id does.
pub fn registered(reply: &Reply) -> Value {
    let mut json = reply.json().clone();
    let route = reply.request().route().filter(|_| reply.is_ok());
    let endpoint = route.and_then(|it| Registry::embedded().endpoint(it.method(), it.path()));
    if let Some(body) = endpoint.and_then(|endpoint| endpoint.response.as_ref()) {
        let forms = std::iter::once(body).chain(&body.alt);
        keep(&mut json, &forms.flat_map(|form| &form.fields).collect::<Vec<_>>());
    }
    json
}

/// A value whose members the registry does not describe, such as a card, stays whole.
fn keep(value: &mut Value, fields: &[&Field]) {
    match value {
        _ if fields.is_empty() => {}
        Value::Array(items) => items.iter_mut().for_each(|item| keep(item, fields)),
        Value::Object(members) => members.retain(|name, member| {
            let field = fields.iter().find(|field| field.name == *name);
            field.map(|field| keep(member, &field.fields.iter().collect::<Vec<_>>())).is_some()
        }),
        _ => {}
    }
}
