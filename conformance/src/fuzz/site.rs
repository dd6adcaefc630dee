//! The places in a route's request that can be changed, as the registry describes them.

use hubcheck_wire::b64;
use hubcheck_wire::registry::{Basis, Body, Field, Kind, Presence, Reason};
use serde_json::{Map, Value, json};

use super::chooser::Chooser;
use super::edit::Edit;

/// The registry's name for the body of a send or a forward.
pub(super) const ENVELOPE: &str = "SealedEnvelope";
/// The longest list that a fault is hidden in.
const LONGEST_LIST: usize = 4;

/// The body, one of its members at any depth, or the first item of an array.
#[derive(Clone)]
pub(super) struct Site<'r> {
    pub pointer: String,
    /// `Any` for a body that is not JSON.
    pub kind: Kind,
    /// `None` for the body, and for an object in an array.
    pub field: Option<&'r Field>,
    /// The members that an object here may have.
    pub members: &'r [Field],
    /// The CBOR object that is held here.
    pub carries: Option<&'r str>,
    /// Brings the place into being, where it is optional.
    pub setup: Vec<Edit>,
    /// The nearest array around it, with its greatest length.
    list: Option<(String, usize)>,
}

impl<'r> Site<'r> {
    /// Every site of a body, those that need no setup first.
    pub fn all(body: &'r Body) -> Vec<Self> {
        let root = Self {
            pointer: String::new(),
            kind: if body.raw.is_some() { Kind::Any } else { Kind::Object },
            field: None,
            members: &body.fields,
            carries: body.carries.as_deref(),
            setup: Vec::new(),
            list: None,
        };
        let mut sites = Vec::new();
        root.collect(&mut sites);
        sites.sort_by_key(|site| site.setup.len());
        sites
    }

    /// How many containers lie around it.
    pub fn depth(&self) -> usize {
        self.pointer.matches('/').count()
    }

    /// Its name, if it is a member.
    pub fn name(&self) -> Option<&'r str> {
        Some(self.field?.name.as_str()).filter(|name| !name.is_empty())
    }

    /// The refusal of a misspelt or out-of-bounds value here.
    pub fn reason(&self) -> Reason {
        if self.carries == Some(ENVELOPE) {
            return Reason::BadEnvelope;
        }
        let own = self.field.and_then(|field| field.reason.as_deref());
        own.and_then(Reason::from_code).unwrap_or(Reason::BadRequest)
    }

    /// Whether every hub knows the member.
    pub fn is_documented(&self) -> bool {
        self.field.is_none_or(|field| field.basis != Some(Basis::Code))
    }

    /// Whether it takes any names or values, so that none is unknown.
    pub fn is_free_form(&self) -> bool {
        self.kind == Kind::Any || self.kind == Kind::Object && self.members.is_empty()
    }

    /// Perhaps moves to a later item of a longer list, which a decoder may judge less closely.
    pub fn move_to_any_item(&mut self, chooser: &mut Chooser) {
        if let Some((list, longest)) = &self.list
            && let index @ 1.. = chooser.below(LONGEST_LIST.min(*longest))
        {
            let item = |index| format!("{list}/{index}");
            self.pointer = self.pointer.replacen(&item(0), &item(index), 1);
            let items = u16::try_from(index + 1).unwrap_or(u16::MAX);
            self.setup.push(Edit::Resize { at: list.clone(), items });
        }
    }

    fn collect(self, sites: &mut Vec<Self>) {
        sites.push(self.clone());
        match self.field {
            Some(array) if self.kind == Kind::Array => self.first_item(array).collect(sites),
            _ => self.members.iter().for_each(|it| self.member(it).collect(sites)),
        }
    }

    fn first_item(&self, array: &'r Field) -> Self {
        let list = Some((self.pointer.clone(), array.max_items.unwrap_or(usize::MAX)));
        let item = match &array.items {
            Some(item) => self.child("0", item),
            None => Self { kind: Kind::Object, field: None, ..self.child("0", array) },
        };
        Self { list, ..item }
    }

    fn member(&self, field: &'r Field) -> Self {
        let mut site = self.child(&field.name, field);
        if field.req != Presence::Must {
            let pairs = |one: &Field, other: &Field| one.paired_with.as_ref() == Some(&other.name);
            let goes_with =
                |it: &&Field| it.name == field.name || pairs(it, field) || pairs(field, it);
            let members = samples(self.members.iter().filter(goes_with));
            site.setup.push(Edit::Fill { at: self.pointer.clone(), members });
        }
        site
    }

    fn child(&self, step: &str, field: &'r Field) -> Self {
        Self {
            pointer: format!("{}/{step}", self.pointer),
            kind: field.kind,
            field: Some(field),
            members: &field.fields,
            carries: field.carries.as_deref(),
            ..self.clone()
        }
    }
}

fn samples<'r>(fields: impl Iterator<Item = &'r Field>) -> Map<String, Value> {
    fields.map(|field| (field.name.clone(), sample(field))).collect()
}

/// A value of the member's type and size. Nothing says that a hub accepts it, so it is only ever
/// sent beside a fault.
fn sample(field: &Field) -> Value {
    let size = field.size.or(field.min_size);
    let object = || samples(field.fields.iter().filter(|it| it.req == Presence::Must)).into();
    match field.kind {
        Kind::String if field.name.is_empty() => json!("a".repeat(size.unwrap_or(1))),
        Kind::String | Kind::Base64 => json!("a".repeat(size.unwrap_or_default())),
        Kind::B64url => json!(b64::encode(vec![u8::MAX; size.unwrap_or(1)])),
        Kind::Hex => json!("ff".repeat(size.unwrap_or(1))),
        Kind::Enum => json!(field.values.first()),
        Kind::Uint | Kind::Int | Kind::Number | Kind::Time => json!(field.min.unwrap_or(1)),
        Kind::Bool => json!(false),
        Kind::Object | Kind::Any => object(),
        Kind::Array => json!([field.items.as_deref().map_or_else(object, sample)]),
    }
}
