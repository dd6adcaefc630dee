//! Figures that a registry states once, and that other places in it refer to.

use std::collections::BTreeMap;

use super::{Body, Field, Registry};

type Figures = BTreeMap<String, String>;

impl Registry {
    /// What a `value_from` can name, each with its value as text: `wire`, `release`, `prefix`,
    /// each constant, and each label by its id.
    pub fn figures(&self) -> BTreeMap<String, String> {
        let own = [
            ("wire", self.hub_api.wire.to_string()),
            ("release", self.release.clone()),
            ("prefix", self.relayauth.prefix.clone()),
        ];
        let own = own.map(|(name, value)| (name.to_owned(), value));
        let constants = self.constants.iter().map(|it| (it.name.clone(), it.value.to_string()));
        let labels =
            self.tags.iter().filter_map(|tag| Some((tag.id.clone(), tag.values.first()?.clone())));
        constants.chain(labels).chain(own).collect()
    }

    /// The registry with each value filled in that is only referred to. A reference to nothing
    /// fills in nothing.
    pub fn resolved(mut self) -> Self {
        let figures = self.figures();
        for tag in self.tags.iter_mut().filter(|tag| tag.values.is_empty()) {
            tag.values.extend(look_up(&figures, &tag.value_from));
        }
        let figures = self.figures();
        for key in self.objects.iter_mut().flat_map(|object| &mut object.keys) {
            key.value = key.value.take().or_else(|| look_up(&figures, &key.value_from));
        }
        let extras = self.reasons.hub.iter_mut().flat_map(|entry| &mut entry.fields);
        extras.for_each(|field| resolve_member(&figures, field));
        for endpoint in &mut self.hub_api.endpoints {
            endpoint.query.iter_mut().for_each(|field| resolve_member(&figures, field));
            let bodies = [&mut endpoint.request, &mut endpoint.response, &mut endpoint.refusal];
            bodies.into_iter().flatten().for_each(|body| resolve_body(&figures, body));
        }
        self
    }
}

fn resolve_body(figures: &Figures, body: &mut Body) {
    body.fields.iter_mut().for_each(|field| resolve_member(figures, field));
    body.alt.iter_mut().for_each(|form| resolve_body(figures, form));
}

fn resolve_member(figures: &Figures, field: &mut Field) {
    field.value = field.value.take().or_else(|| look_up(figures, &field.value_from));
    field.max_size =
        field.max_size.or_else(|| look_up(figures, &field.max_size_from)?.parse().ok());
    let inner = field.fields.iter_mut().chain(field.items.as_deref_mut());
    inner.for_each(|field| resolve_member(figures, field));
}

fn look_up(figures: &Figures, name: &Option<String>) -> Option<String> {
    figures.get(name.as_ref()?).cloned()
}
