//! The two readings of what a card's signature covers (CARD-01, CARD-02).

use serde_json::Value;

use super::fault::CardFault;

/// Each in the form of RFC 8785, without the card's signatures.
pub(super) struct Payloads {
    pub(super) without_defaults: Vec<u8>,
    pub(super) as_written: Vec<u8>,
}

/// One kind of object of the A2A schema. Members that it does not name are left as they are.
struct Message {
    /// Removed when `null`, `""`, `false`, `[]` or `{}`.
    plain: &'static [&'static str],
    /// Removed only when `null`.
    optional: &'static [&'static str],
    /// The members that hold another message, or a list of them.
    nested: &'static [(&'static str, Message)],
}

const CARD: Message = Message {
    plain: &["securitySchemes", "securityRequirements"],
    optional: &["provider", "iconUrl", "documentationUrl"],
    nested: &[
        ("supportedInterfaces", INTERFACE),
        ("capabilities", CAPABILITIES),
        ("skills", SKILL),
    ],
};
const INTERFACE: Message = Message { plain: &["tenant"], optional: &[], nested: &[] };
const CAPABILITIES: Message = Message {
    plain: &["extensions"],
    optional: &["streaming", "pushNotifications", "extendedAgentCard"],
    nested: &[("extensions", EXTENSION)],
};
const EXTENSION: Message =
    Message { plain: &["uri", "description", "required"], optional: &["params"], nested: &[] };
const SKILL: Message = Message {
    plain: &["examples", "inputModes", "outputModes", "securityRequirements"],
    optional: &[],
    nested: &[],
};

/// The card without its signatures.
pub(super) fn unsigned(card: &Value) -> Value {
    let mut card = card.clone();
    if let Some(members) = card.as_object_mut() {
        members.remove("signatures");
    }
    card
}

impl Payloads {
    pub(super) fn of(card: &Value) -> Result<Self, CardFault> {
        let mut card = unsigned(card);
        let as_written = serde_json_canonicalizer::to_vec(&card)?;
        CARD.remove_defaults(&mut card);
        Ok(Self { without_defaults: serde_json_canonicalizer::to_vec(&card)?, as_written })
    }
}

impl Message {
    fn remove_defaults(&self, value: &mut Value) {
        let Some(members) = value.as_object_mut() else {
            return;
        };
        members.retain(|name, value| {
            let is_in = |names: &[&str]| names.contains(&name.as_str());
            !(is_in(self.plain) && is_default(value) || is_in(self.optional) && value.is_null())
        });
        for (name, message) in self.nested {
            match members.get_mut(*name) {
                Some(Value::Array(items)) => {
                    for item in items {
                        message.remove_defaults(item);
                    }
                }
                Some(single) => message.remove_defaults(single),
                None => {}
            }
        }
    }
}

fn is_default(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
