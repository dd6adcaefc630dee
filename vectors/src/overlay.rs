//! Completing ANetCore's registry with what ours knows.
//!
//! The file has the last word on what it states: routes, actions, statuses, and the names, types
//! and presence of members. Ours supplies what it has no way to state, and the exceptions below.

use hubcheck_wire::registry::{
    Body, Endpoint, Field, Key, Keyspace, Kind, Object, Presence, ReasonEntry, Registry, Status,
};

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
    route's reasons; the removed routes are prose";

/// A registry that the generator can use.
#[derive(Debug)]
pub struct Overlaid {
    /// The file's registry, completed.
    pub registry: Registry,
    /// What the file leaves unspecified, a line each; empty if it needed no overlay.
    pub unspecified: Vec<String>,
}

/// Completes a registry in ANetCore's form, which is known by giving no route an `id`. One that
/// uses our additions to the format stands for itself.
pub fn overlay(file: Registry) -> Overlaid {
    let mut unspecified = Vec::new();
    let mut endpoints = file.hub_api.endpoints.iter();
    let registry = if endpoints.any(|endpoint| endpoint.id.is_some()) {
        file
    } else {
        unspecified.push(NEVER_STATED.to_owned());
        Overlay(&mut unspecified).registry(file, Registry::embedded())
    };
    Overlaid { registry, unspecified }
}

/// Collects a line for each gap that it fills.
struct Overlay<'a>(&'a mut Vec<String>);

impl Overlay<'_> {
    fn registry(&mut self, file: Registry, ours: &Registry) -> Registry {
        let mut merged = ours.clone();
        let endpoints =
            paired(file.hub_api.endpoints, &ours.hub_api.endpoints, Endpoint::to_string);
        let endpoints = endpoints.filter_map(|pair| self.endpoint(pair));
        merged.hub_api.endpoints = endpoints.collect();
        let reasons = paired(file.reasons.hub, &ours.reasons.hub, |it| it.code.clone());
        merged.reasons.hub = reasons.filter_map(reason).collect();
        let x402 = paired(file.reasons.x402, &ours.reasons.x402, |it| it.code.clone());
        merged.reasons.x402 = x402.filter_map(|(theirs, ours)| ours.or(theirs)).collect();
        // The file also has objects and labels that no hub sees, which ours leaves out.
        for object in &mut merged.objects {
            if let Some(theirs) = file.objects.iter().find(|it| it.name == object.name) {
                self.object(theirs, object);
            }
        }
        for tag in &mut merged.tags {
            if let Some(theirs) = file.tags.iter().find(|it| it.id == tag.id) {
                tag.values.clone_from(&theirs.values);
            }
        }
        merged.release = file.release;
        merged.relayauth = file.relayauth;
        merged.hub_api.wire = file.hub_api.wire;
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
                Some(Key { size, value, ..key })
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
        (Some(ReasonEntry { http, class, .. }), Some(ours)) => {
            Some(ReasonEntry { http, class, ..ours })
        }
        (theirs, _) => theirs,
    }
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
