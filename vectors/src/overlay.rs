//! Completing ANetCore's registry with what ours knows.
//!
//! The file has the last word on what it states: routes, actions, statuses, and the names, types
//! and presence of members. Ours supplies what it has no way to state, and the exceptions below.

use hubcheck_wire::registry::{
    Action, Body, Endpoint, Field, Header, Key, Keyspace, Kind, Object, Presence, ReasonEntry,
    Registry, SOURCE, Status, Tag,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::generate::bytes::formulas;
use crate::generate::mistakes::is_removed_route;
use crate::snapshot;

/// Routes that every hub has and the file does not list.
const OMITTED: [&str; 15] = [
    "profile",
    "visibility",
    "deregister",
    "x402_redeem",
    "witness",
    "home",
    "healthz",
    "stats",
    "llms_txt",
    "research",
    "agent",
    "agent_jwks",
    "a2a_card",
    "x402_supported",
    "witnesses",
];
/// Routes whose listed response members are those of each entry of an array, and that array.
const PER_ENTRY: [(&str, &str); 4] = [
    ("agents", "agents"),
    ("a2a_agents", "agents"),
    ("fed_cards", "cards"),
    ("fed_reviews", "reviews"),
];
/// Members that the file requires, although a withdrawal in the stream of cards has neither.
const CONDITIONAL: [&str; 2] =
    ["GET /fed/v3/cards response.cards.kel", "GET /fed/v3/cards response.cards.keys"];
/// The file describes any record of a log; a hub publishes one narrower kind (SUP-04).
const NARROWED: &str = "AELRecord";
const NEVER_STATED: &str = "everywhere: sizes, ranges, body caps, query parameters, examples, rate \
    limits, the extra members of refusals, which refusals wait, most x402 reasons, and all of a \
    route's reasons";
const PROSE: &str = "notes, the retired codes, and what `auth`, a header or a removed route says \
    in prose: no program can follow it, so ours stand in";

/// A registry that the generator can use.
#[derive(Debug)]
pub struct Overlaid {
    /// The file's registry, completed.
    pub registry: Registry,
    /// What the file leaves unspecified, a line each; empty if it needed no overlay.
    pub unspecified: Vec<String>,
    /// What the file has and hubcheck does not read, a line each, with why.
    pub unread: Vec<String>,
    /// The file's own description of the objects that the registry names as left out.
    pub left_out_objects: Vec<Object>,
    /// The same for labels.
    pub left_out_tags: Vec<Tag>,
}

/// Whether a registry is in ANetCore's form, which is known by giving no route an `id`.
pub(crate) fn is_in_the_authors_form(registry: &Registry) -> bool {
    registry.hub_api.endpoints.iter().all(|endpoint| endpoint.id.is_none())
}

/// Completes a registry in ANetCore's form. One that uses our additions to the format stands for
/// itself, but for the ids of headers and the constants, which byte vectors cannot do without.
pub fn overlay(mut file: Registry) -> Overlaid {
    // References are left open until the file has had its say on what they refer to.
    let ours: Registry = serde_json::from_str(SOURCE).expect("the tests parse registry.json");
    let (mut unspecified, mut unread) = (Vec::new(), Vec::new());
    let (mut left_out_objects, mut left_out_tags) = (Vec::new(), Vec::new());
    let is_theirs = is_in_the_authors_form(&file);
    if file.hub_api.headers.iter().all(|header| header.id.is_none()) {
        file.hub_api.headers = headers(file.hub_api.headers, &ours.hub_api.headers);
    }
    let registry = if is_theirs {
        unspecified.push(NEVER_STATED.to_owned());
        unread.push(PROSE.to_owned());
        let is_left_out = |name| ours.left_out.iter().any(|group| group.names.contains(&name));
        left_out_objects.extend(file.objects.extract_if(.., |it| is_left_out(it.name.clone())));
        left_out_tags.extend(file.tags.extract_if(.., |it| is_left_out(it.id.clone())));
        Overlay(&mut unspecified).registry(file, &ours)
    } else {
        let lacking = ours.constants.into_iter().filter(|it| file.constant(&it.name).is_none());
        for constant in Vec::from_iter(lacking) {
            unspecified.push(format!("the constant {}", constant.name));
            file.constants.push(constant);
        }
        file
    };
    Overlaid { registry: registry.resolved(), unspecified, unread, left_out_objects, left_out_tags }
}

/// Collects a line for each gap that it fills.
struct Overlay<'a>(&'a mut Vec<String>);

impl Overlay<'_> {
    fn registry(&mut self, file: Registry, ours: &Registry) -> Registry {
        let mut merged = ours.clone();
        let api = &mut merged.hub_api;
        let endpoints =
            paired(file.hub_api.endpoints, &ours.hub_api.endpoints, Endpoint::to_string);
        api.endpoints = endpoints.filter_map(|pair| self.endpoint(pair)).collect();
        api.wire = file.hub_api.wire;
        api.default_body_cap = file.hub_api.default_body_cap.or(api.default_body_cap.take());
        api.headers = file.hub_api.headers;
        for header in &mut api.headers {
            header.routes.retain(|id| api.endpoints.iter().any(|it| it.id.as_ref() == Some(id)));
        }
        let removed = file.hub_api.removed.into_iter().filter(|entry| is_removed_route(entry));
        api.removed = union(removed.collect(), &api.removed, String::clone);
        api.removed.retain(|entry| api.endpoints.iter().all(|it| it.to_string() != *entry));

        let reasons = paired(file.reasons.hub, &ours.reasons.hub, |it| it.code.clone());
        merged.reasons.hub = reasons.filter_map(reason).collect();
        let x402 = paired(file.reasons.x402, &ours.reasons.x402, |it| it.code.clone());
        merged.reasons.x402 = x402.filter_map(|(theirs, ours)| ours.or(theirs)).collect();
        let actions = paired(file.relayauth.actions, &ours.relayauth.actions, |it| it.name.clone());
        merged.relayauth.actions = actions.filter_map(action).collect();
        merged.relayauth.prefix = file.relayauth.prefix;
        merged.release = file.release;

        merged.limits = union(file.limits, &ours.limits, |it| it.name.clone());
        merged.constants = union(file.constants, &ours.constants, |it| it.name.clone());
        merged.buckets = union(file.buckets, &ours.buckets, |it| it.name.clone());
        merged.left_out = union(file.left_out, &ours.left_out, |it| it.why.clone());
        let objects = paired(file.objects, &ours.objects, |it| it.name.clone());
        let object = |pair: Pair<Object>| match pair {
            (Some(theirs), Some(mut ours)) => {
                self.object(&theirs, &mut ours);
                Some(ours)
            }
            (theirs, _) => theirs,
        };
        merged.objects = objects.filter_map(object).collect();
        merged.tags = paired(file.tags, &ours.tags, |it| it.id.clone()).filter_map(tag).collect();
        merged
    }

    fn object(&mut self, theirs: &Object, ours: &mut Object) {
        if ours.name == NARROWED {
            return self.0.push(format!("{NARROWED}: the keys of a supply epoch"));
        }
        let keys = paired(theirs.keys.clone(), &ours.keys, |key| key.n.to_string());
        let key = |pair: Pair<Key>| match pair {
            (Some(key), Some(known)) if key.kind == known.kind => {
                let (size, value) = (key.size.or(known.size), key.value.clone().or(known.value));
                let value_from = key.value_from.clone().or(known.value_from);
                Some(Key { size, value, value_from, ..key })
            }
            // A closed object refuses an unused key, listed or not.
            (Some(key), None) if theirs.keyspace == Keyspace::Closed => {
                (key.status == Status::Active).then_some(key)
            }
            (key, _) => key,
        };
        ours.keys = keys.filter_map(key).collect();
        ours.keyspace = theirs.keyspace;
    }

    fn endpoint(&mut self, pair: Pair<Endpoint>) -> Option<Endpoint> {
        let (theirs, mut ours) = match pair {
            (Some(theirs), Some(ours)) => (theirs, ours),
            (None, Some(ours)) if ours.id.as_deref().is_some_and(|id| OMITTED.contains(&id)) => {
                self.0.push(format!("{ours}: the whole route"));
                return Some(ours);
            }
            (theirs, _) => return theirs,
        };
        ours = stated_over(&theirs, ours, &["auth", "note", "reasons", "request", "response"]);
        if theirs.action() != ours.action() {
            ours.auth = theirs.auth;
        }
        let reasons = paired(theirs.reasons, &ours.reasons, String::clone);
        ours.reasons = reasons.filter_map(|(theirs, ours)| ours.or(theirs)).collect();
        let (request, response) = (format!("{ours} request"), format!("{ours} response"));
        let mut answer = theirs.response;
        let array = PER_ENTRY.iter().find(|(id, _)| ours.id.as_deref() == Some(id));
        if let (Some((_, array)), Some(own)) = (array, &mut ours.response) {
            let array = own.fields.iter_mut().find(|field| field.name == *array);
            if let Some((array, entry)) = array.zip(answer.take()) {
                self.0.push(format!("{response}: all that is around an entry"));
                let place = format!("{response}.{}", array.name);
                array.fields = self.fields(&place, entry.fields, &array.fields, entry.partial);
            }
        } else {
            ours.response = self.body(&response, answer, ours.response);
        }
        ours.request = self.body(&request, theirs.request, ours.request);
        Some(ours)
    }

    fn body(&mut self, place: &str, theirs: Option<Body>, ours: Option<Body>) -> Option<Body> {
        let Some(mut ours) = ours else { return theirs };
        // A body in prose is left to us like one that is not described at all.
        let Some(theirs) = theirs.filter(|body| body.raw.is_none()) else {
            self.0.extend(ours.raw.is_none().then(|| format!("{place}: every member")));
            return Some(ours);
        };
        ours = stated_over(&theirs, ours, &["fields", "alt", "when", "partial"]);
        ours.fields = self.fields(place, theirs.fields, &ours.fields, theirs.partial);
        let mut known = std::mem::take(&mut ours.alt).into_iter();
        let forms = theirs.alt.into_iter();
        ours.alt = forms.filter_map(|form| self.body(place, Some(form), known.next())).collect();
        ours.strict = theirs.strict || theirs.partial && ours.strict;
        // Our example may have a member that the file has dropped.
        if let Some(example) = ours.example.as_mut().and_then(|it| it.as_object_mut()) {
            example.retain(|name, _| ours.fields.iter().any(|field| field.name == *name));
        }
        Some(ours)
    }

    fn fields(
        &mut self,
        place: &str,
        theirs: Vec<Field>,
        ours: &[Field],
        partial: bool,
    ) -> Vec<Field> {
        let (mut merged, mut added) = (Vec::new(), Vec::new());
        for pair in paired(theirs, ours, |field| field.name.clone()) {
            match pair {
                (Some(theirs), Some(ours)) => merged.push(self.field(place, theirs, ours)),
                (None, Some(ours)) if partial => {
                    added.push(ours.name.clone());
                    merged.push(ours);
                }
                (theirs, _) => merged.extend(theirs),
            }
        }
        if !added.is_empty() {
            self.0.push(format!("{place}: the members {}", added.join(", ")));
        }
        merged
    }

    fn field(&mut self, place: &str, theirs: Field, mut ours: Field) -> Field {
        let place = format!("{place}.{}", ours.name);
        ours = stated_over(&theirs, ours, &["type", "req", "note", "fields"]);
        match (theirs.kind, ours.kind) {
            (Kind::String, Kind::Enum) => self.0.push(format!("{place}: its values")),
            (stated, known) if stated == known => ours.values = theirs.values,
            _ => return theirs,
        }
        if theirs.req == Presence::Must && CONDITIONAL.contains(&place.as_str()) {
            self.0.push(format!("{place}: that it can be absent"));
        } else {
            ours.req = theirs.req;
        }
        ours.fields = self.fields(&place, theirs.fields, &ours.fields, false);
        ours
    }
}

fn reason(pair: Pair<ReasonEntry>) -> Option<ReasonEntry> {
    match pair {
        (Some(theirs), Some(ours)) => Some(stated_over(&theirs, ours, &["note"])),
        (theirs, _) => theirs,
    }
}

/// The file adds remarks to a signer, and names two routes by the end of their path alone.
fn action(pair: Pair<Action>) -> Option<Action> {
    let (Some(mut theirs), Some(ours)) = pair else { return pair.0 };
    if theirs.signer.starts_with(&ours.signer) {
        theirs.signer = ours.signer;
    }
    if theirs.route == ours.route.replace("/agents/{aid}", "") {
        theirs.route = ours.route;
    }
    Some(theirs)
}

/// Our words for a formula stand in only while the file's are those that were implemented.
fn tag(pair: Pair<Tag>) -> Option<Tag> {
    match pair {
        (Some(theirs), Some(ours)) if formulas::is_implemented(&theirs) => {
            Some(Tag { values: theirs.values, ..ours })
        }
        (theirs, _) => theirs,
    }
}

/// A header is known by its name, and a renamed one by its position.
fn headers(theirs: Vec<Header>, ours: &[Header]) -> Vec<Header> {
    let is_same = |one: &Header, other: &Header| one.name.eq_ignore_ascii_case(&other.name);
    let is_gone = |own: &&Header| theirs.iter().all(|header| !is_same(header, own));
    let completed = |(position, header): (usize, &Header)| {
        let own = ours.iter().find(|own| is_same(header, own));
        match own.or(ours.get(position).filter(is_gone)) {
            Some(own) => stated_over(header, own.clone(), &["where", "value"]),
            None => header.clone(),
        }
    };
    theirs.iter().enumerate().map(completed).collect()
}

/// Ours, with each attribute that the file sets, but for those that are merged in another way.
fn stated_over<T: Serialize + DeserializeOwned>(theirs: &T, ours: T, except: &[&str]) -> T {
    let (stated, mut merged) = (snapshot::tree(theirs), snapshot::tree(&ours));
    for (name, value) in stated.as_object().into_iter().flatten() {
        let is_default = value.as_array().is_some_and(Vec::is_empty) || value == "documented";
        if !is_default && !except.contains(&name.as_str()) {
            merged[name] = value.clone();
        }
    }
    serde_json::from_value(merged).expect("each attribute is that of a value of the same type")
}

/// The entries of both lists, the file's where both have one.
fn union<T: Clone>(theirs: Vec<T>, ours: &[T], key: fn(&T) -> String) -> Vec<T> {
    paired(theirs, ours, key).filter_map(|(theirs, ours)| theirs.or(ours)).collect()
}

/// The file's entry and ours.
type Pair<T> = (Option<T>, Option<T>);

/// The entries of both lists, matched by `key`: in our order, and then the file's further ones.
fn paired<T: Clone, K: Fn(&T) -> String>(
    mut theirs: Vec<T>,
    ours: &[T],
    key: K,
) -> impl Iterator<Item = Pair<T>> + use<T, K> {
    let with_partner = |own: &T| {
        let found = theirs.iter().position(|entry| key(entry) == key(own));
        (found.map(|index| theirs.remove(index)), Some(own.clone()))
    };
    let known: Vec<_> = ours.iter().map(with_partner).collect();
    known.into_iter().chain(theirs.into_iter().map(|entry| (Some(entry), None)))
}
