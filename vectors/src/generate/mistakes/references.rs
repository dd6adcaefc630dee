//! Names that lead nowhere, and figures that are stated twice and disagree.

use std::collections::BTreeMap;

use hubcheck_wire::registry::{BodyCap, Endpoint, Field, Key, Object, Registry, Status};

use super::{Mistake, distinct, one_of, require};
use crate::generate::{SIGNATURE_HEADERS, id_of};

/// How an `auth` may start that names no action. The last two are the authors'.
const UNSIGNED: [&str; 4] = ["none", "kind 0", "as before", "-"];
const SCALARS: [&str; 9] =
    ["uint", "int", "bool", "tstr", "bstr", "any", "map", "float", "bstr|null"];
const VARIABLES: [&str; 6] = ["hub", "alice", "alice_kel", "alice_keys", "alice_keys_seq", "peer"];
/// Members and labels that repeat a figure, whether or not they say so.
const REPEATS: [(&str, &str); 4] =
    [("wire", "wire"), ("required_wire", "wire"), ("required_anet", "release"), ("L22", "prefix")];
/// Keeps a span of milliseconds from reaching back before 1970 in a byte vector.
const LARGEST_CONSTANT: u64 = 1 << 40;

/// A registry, and the names in it that other places can refer to.
pub(super) struct Names<'a> {
    pub(super) registry: &'a Registry,
    figures: BTreeMap<String, String>,
}

impl<'a> Names<'a> {
    pub(super) fn of(registry: &'a Registry) -> Self {
        Self { registry, figures: registry.figures() }
    }

    /// Everything but the routes and reasons.
    pub(super) fn sections(&self) -> Result<(), Mistake> {
        self.actions()?;
        self.headers()?;
        self.numbers()?;
        self.registry.objects.iter().try_for_each(|object| self.object(object))?;
        for tag in &self.registry.tags {
            let place = &format!("label {}", tag.id);
            self.figure(place, &tag.id, &tag.value_from, tag.values.first())?;
            require(!tag.values.is_empty(), place, "it has no text in `values`")?;
        }
        for retired in &self.registry.reasons.retired {
            let place = &format!("retired reason {}", retired.code);
            require(self.registry.reason(&retired.code).is_none(), place, "it is still in use")?;
            retired.replaced_by.iter().try_for_each(|code| self.reason(place, code))?;
        }
        Ok(())
    }

    pub(super) fn route(&self, place: &str, endpoint: &Endpoint) -> Result<(), Mistake> {
        let actions = self.registry.relayauth.actions.iter();
        let active = actions.filter(|it| it.status == Status::Active).map(|it| &it.name);
        match endpoint.action() {
            Some(name) => one_of(place, name, "active in relayauth.actions", active)?,
            None if UNSIGNED.iter().any(|start| endpoint.auth.starts_with(start)) => {}
            None => {
                let forms = active.map(|name| format!("relayauth {name}"));
                one_of(place, &endpoint.auth, "a form of `auth`", forms.chain(["none".into()]))?;
            }
        }
        endpoint.reasons.iter().try_for_each(|code| self.reason(place, code))?;
        if let Some(name) = &endpoint.bucket {
            one_of(place, name, "a bucket", self.registry.buckets.iter().map(|it| &it.name))?;
        }
        self.body_cap(place, &endpoint.body_cap)
    }

    pub(super) fn member(&self, place: &str, field: &Field) -> Result<(), Mistake> {
        field.reason.iter().try_for_each(|code| self.reason(place, code))?;
        field.carries.iter().try_for_each(|name| self.carried(place, name))?;
        if let Some(name) = &field.variable {
            one_of(place, name, "a variable of the set-up", VARIABLES)?;
        }
        let max_size = field.max_size.map(|size| size.to_string());
        self.figure(place, "", &field.max_size_from, max_size.as_ref())?;
        require(max_size.is_some() || field.max_size_from.is_none(), place, "a size is a number")?;
        self.figure(place, &field.name, &field.value_from, field.value.as_ref())
    }

    /// `name` is an object, or an array of them in brackets.
    pub(super) fn carried(&self, place: &str, name: &str) -> Result<(), Mistake> {
        let described = self.registry.objects.iter().map(|object| &object.name);
        let left_out = self.registry.left_out.iter().flat_map(|group| &group.names);
        one_of(place, name.trim_matches(['[', ']']), "an object", described.chain(left_out))
    }

    fn actions(&self) -> Result<(), Mistake> {
        let (actions, endpoints) =
            (&self.registry.relayauth.actions, &self.registry.hub_api.endpoints);
        distinct("relayauth.actions", actions.iter().map(|it| it.name.clone()))?;
        for action in actions.iter().filter(|it| it.status == Status::Active) {
            let place = &format!("action {}", action.name);
            let signed = endpoints.iter().filter(|it| it.action() == Some(&action.name));
            one_of(place, &action.route, "a route signed for it", signed.map(Endpoint::to_string))?;
            let kind = if action.signer.starts_with("agent") { "agent" } else { &action.signer };
            one_of(place, kind, "a signer", ["agent", "peer hub"])?;
        }
        Ok(())
    }

    fn headers(&self) -> Result<(), Mistake> {
        let api = &self.registry.hub_api;
        distinct("hub_api.headers", api.headers.iter().map(|it| it.name.to_lowercase()))?;
        let ids = api.headers.iter().filter_map(|it| it.id.clone());
        distinct("hub_api.headers", ids.clone())?;
        for id in SIGNATURE_HEADERS.iter().chain(&["wire", "retry_after"]) {
            let cause = format_args!("no header has the id `{id}`");
            require(self.registry.header(id).is_some(), "hub_api.headers", cause)?;
        }
        for header in &api.headers {
            let place = &format!("header {}", header.name);
            let is_plain = header.name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
            require(is_plain && !header.name.is_empty(), place, "a name has only A-Z, 0-9 and -")?;
            let directions = ["request", "response", "request and response"];
            one_of(place, &header.dir, "a value of `dir`", directions)?;
            for id in &header.routes {
                one_of(place, id, "the id of a route", api.endpoints.iter().map(id_of))?;
            }
        }
        Ok(())
    }

    fn numbers(&self) -> Result<(), Mistake> {
        let Registry { limits, constants, buckets, hub_api, .. } = self.registry;
        let figures = limits.iter().chain(constants).map(|it| it.name.clone());
        distinct("limits and constants", figures)?;
        distinct("buckets", buckets.iter().map(|it| it.name.clone()))?;
        for constant in constants {
            let (place, cause) = (format!("constant {}", constant.name), "it is above 2^40");
            require(constant.value <= LARGEST_CONSTANT, &place, cause)?;
        }
        for bucket in buckets {
            let place = &format!("bucket {}", bucket.name);
            let keys = ["address", "agent", "capability", "peer"];
            one_of(place, &bucket.key, "a value of `key`", keys)?;
            self.limit(place, &bucket.per_minute)?;
            self.limit(place, &bucket.burst)?;
        }
        self.body_cap("default_body_cap", &hub_api.default_body_cap)
    }

    fn object(&self, object: &Object) -> Result<(), Mistake> {
        let mut keys = object.keys.iter();
        keys.try_for_each(|key| self.key(&format!("object {}, key {}", object.name, key.n), key))
    }

    fn key(&self, place: &str, key: &Key) -> Result<(), Mistake> {
        self.figure(place, "", &key.value_from, key.value.as_ref())?;
        if let (0, Some(text)) = (key.n, &key.value) {
            let labels = self.registry.tags.iter().flat_map(|tag| &tag.values);
            one_of(place, text, "the text of a label", labels)?;
        }
        let Some(kind) = key.kind.as_ref().map(|kind| kind.trim_matches(['[', ']'])) else {
            return Ok(());
        };
        let nested = kind.strip_prefix("bstr").unwrap_or(kind).strip_prefix('<');
        match nested.and_then(|rest| rest.strip_suffix('>')) {
            Some(name) => self.carried(place, name),
            None if kind.starts_with("tuple(") => Ok(()),
            None => one_of(place, kind, "a type", SCALARS),
        }
    }

    fn body_cap(&self, place: &str, cap: &Option<BodyCap>) -> Result<(), Mistake> {
        let Some(cap) = cap else { return Ok(()) };
        let cause = "a body cap has either `bytes` or `limit`";
        require(cap.bytes.is_some() != cap.limit.is_some(), place, cause)?;
        cap.limit.iter().try_for_each(|name| self.limit(place, name))
    }

    /// Holds the `value` of what is `called` so to the figure that it refers to or repeats.
    fn figure(
        &self,
        place: &str,
        called: &str,
        source: &Option<String>,
        value: Option<&String>,
    ) -> Result<(), Mistake> {
        let repeated = REPEATS.iter().find(|(name, _)| *name == called).map(|(_, figure)| *figure);
        let Some(name) = source.as_deref().or(repeated) else { return Ok(()) };
        one_of(place, name, "a figure", self.figures.keys())?;
        match (value, &self.figures[name]) {
            (Some(value), figure) if value != figure => {
                Err(Mistake::new(place, format_args!("it says {value}, but `{name}` is {figure}")))
            }
            _ => Ok(()),
        }
    }

    fn limit(&self, place: &str, name: &str) -> Result<(), Mistake> {
        one_of(place, name, "a limit", self.registry.limits.iter().map(|it| &it.name))
    }

    fn reason(&self, place: &str, code: &str) -> Result<(), Mistake> {
        one_of(place, code, "in reasons.hub", self.registry.reasons.hub.iter().map(|it| &it.code))
    }
}
