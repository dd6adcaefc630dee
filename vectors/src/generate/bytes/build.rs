//! One building of a message. A change takes effect where its object is made, so every signature,
//! id and box around it is made afterwards and is right.

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::hex;
use hubcheck_wire::registry::{Object, Registry, Tag};
use serde_json::Value;

use super::cast::Cast;
use super::messages::Message;
use super::{Refusal, formulas, keys};

/// Named values in the order of their making. Bytes are in hex.
pub(super) type Values = serde_json::Map<String, Value>;

/// A difference from the valid message, in one object.
pub(super) struct Change {
    pub(super) object: String,
    /// The end of the vector's id.
    pub(super) name: String,
    pub(super) note: String,
    /// None if the message stays valid.
    pub(super) flaw: Option<Flaw>,
    pub(super) apply: Box<dyn Fn(Map) -> Map>,
}

/// What is wrong with a negative.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    Missing,
    Unknown,
    WrongType,
    WrongSize,
    WrongValue,
    BadSignature,
    /// The object has the right shape and breaks a rule, for which a hub has this refusal.
    Rule(Option<Refusal>),
}

pub(super) struct Build<'a> {
    pub(super) registry: &'a Registry,
    pub(super) cast: &'a Cast,
    change: Option<&'a Change>,
    /// Why the message is not what the registry describes, if it is not.
    pub(super) obstacle: Option<String>,
    /// The labels that went into a hash or key.
    pub(super) labels: Vec<&'a Tag>,
    pub(super) objects: Vec<(&'a Object, Map)>,
    pub(super) inputs: Values,
    pub(super) intermediate: Values,
    pub(super) result: Values,
}

impl Change {
    /// Sets one key. The note is the name, in words.
    pub(super) fn set(object: &str, name: &str, key: u64, value: impl Into<Item>) -> Self {
        let value = value.into();
        Self::new(object, name, move |map| map.with(key, value.clone()))
    }

    pub(super) fn new(object: &str, name: &str, apply: impl Fn(Map) -> Map + 'static) -> Self {
        Self {
            object: object.to_owned(),
            name: name.to_owned(),
            note: name.replace('-', " "),
            flaw: None,
            apply: Box::new(apply),
        }
    }

    /// Marks the change as one that breaks a rule.
    pub(super) fn refused(self, refusal: impl Into<Option<Refusal>>) -> Self {
        Self { flaw: Some(Flaw::Rule(refusal.into())), ..self }
    }
}

impl<'a> Build<'a> {
    pub(super) fn run(
        registry: &'a Registry,
        cast: &'a Cast,
        message: &Message,
        change: Option<&'a Change>,
    ) -> Self {
        let mut build = Self {
            registry,
            cast,
            change,
            obstacle: None,
            labels: Vec::new(),
            objects: Vec::new(),
            inputs: Values::new(),
            intermediate: Values::new(),
            result: Values::new(),
        };
        (message.build)(&mut build, cast);
        build
    }

    /// The object as it goes into the message, recorded as an intermediate value.
    pub(super) fn object(&mut self, name: &str, map: Map) -> Map {
        let map = self.draft(name, map);
        self.objects.extend(self.table(name).map(|object| (object, map.clone())));
        self.step(name, map.encode());
        map
    }

    /// Like [`Build::object`] but unrecorded, for an object that holds a signature of itself.
    pub(super) fn draft(&mut self, name: &str, map: Map) -> Map {
        let map = self.unchanged(name, map);
        match self.change {
            Some(change) if change.object == name => (change.apply)(map),
            _ => map,
        }
    }

    /// The map, brought into line with the registry's table of its keys.
    pub(super) fn unchanged(&mut self, name: &str, map: Map) -> Map {
        let Some(object) = self.table(name) else {
            self.obstacle = Some(format!("the registry lacks {name}"));
            return map;
        };
        if let Some(tag) = self.type_tags(object).find(|tag| !formulas::is_implemented(tag)) {
            self.obstacle = Some(format!("the formula of {} is not implemented", tag.id));
        }
        keys::conform(object, &map).unwrap_or_else(|| {
            self.obstacle = Some(format!("{name} requires a key that cannot be made up"));
            map
        })
    }

    /// The labels that are the only value of one of the object's keys.
    pub(super) fn type_tags(&self, object: &'a Object) -> impl Iterator<Item = &'a Tag> + use<'a> {
        self.registry.tags.iter().filter(|tag| {
            let mut fixed = object.keys.iter().filter_map(|key| key.value.as_ref());
            fixed.any(|value| tag.values.contains(value))
        })
    }

    /// The text of the label with this id.
    pub(super) fn label(&mut self, id: &str) -> &'a str {
        let mut tags = self.registry.tags.iter();
        let Some(tag) = tags.find(|tag| tag.id == id && formulas::is_implemented(tag)) else {
            self.obstacle = Some(format!("the formula of {id} is not implemented"));
            return "";
        };
        self.labels.push(tag);
        tag.values.first().map_or("", String::as_str)
    }

    pub(super) fn input<T: AsRef<[u8]>>(&mut self, name: &str, bytes: T) -> T {
        record(&mut self.inputs, name, bytes)
    }

    pub(super) fn step<T: AsRef<[u8]>>(&mut self, name: &str, bytes: T) -> T {
        record(&mut self.intermediate, name, bytes)
    }

    pub(super) fn output(&mut self, name: &str, bytes: impl AsRef<[u8]>) {
        record(&mut self.result, name, bytes);
    }

    fn table(&self, name: &str) -> Option<&'a Object> {
        self.registry.objects.iter().find(|object| object.name == name)
    }
}

fn record<T: AsRef<[u8]>>(values: &mut Values, name: &str, bytes: T) -> T {
    values.insert(name.to_owned(), hex::encode(&bytes).into());
    bytes
}
