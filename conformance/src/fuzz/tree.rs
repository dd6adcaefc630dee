//! JSON that can be written wrongly: with repeated members, and any bytes in place of a value.

use serde_json::Value;

use super::chooser::Chooser;

/// A JSON value, or something that stands where one should.
#[derive(Clone, Debug)]
pub(super) enum Tree {
    /// Written as it is.
    Verbatim(Vec<u8>),
    Text(String),
    Array(Vec<Tree>),
    Object(Vec<Member>),
}

/// A name and a value.
pub(super) type Member = (Tree, Tree);

/// The liberties that JSON leaves to a writer.
#[derive(Default)]
pub(super) struct Style {
    /// Puts white space between tokens.
    pub spaces: Option<Chooser>,
    /// Escapes characters that need no escape.
    pub escapes: Option<Chooser>,
}

impl Tree {
    /// The value at a JSON pointer.
    pub fn at(&mut self, pointer: &str) -> Option<&mut Self> {
        let mut steps = pointer.split('/').skip(1);
        steps.try_fold(self, |tree, step| match tree {
            Self::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            Self::Object(members) => {
                let member = members.iter_mut().find(|(name, _)| name.is(step));
                member.map(|(_, value)| value)
            }
            _ => None,
        })
    }

    /// The members of the object at a pointer.
    pub fn members_at(&mut self, pointer: &str) -> Option<&mut Vec<Member>> {
        match self.at(pointer)? {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }

    /// The string at a pointer.
    pub fn text_at(&mut self, pointer: &str) -> Option<&mut String> {
        match self.at(pointer)? {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether this is the string `wanted`.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Text(text) if text == wanted)
    }

    /// Reorders the members of every object.
    pub fn shuffle(&mut self, chooser: &mut Chooser) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(|item| item.shuffle(chooser)),
            Self::Object(members) => {
                chooser.shuffle(members);
                members.iter_mut().for_each(|it| it.1.shuffle(chooser));
            }
            _ => {}
        }
    }

    /// A different value of the same type.
    pub fn another(&self) -> Self {
        match self {
            Self::Text(text) if text.is_empty() => Self::Text("AA".to_owned()),
            Self::Text(_) => Self::Text(String::new()),
            Self::Array(_) => Self::Array(Vec::new()),
            Self::Object(_) => Self::Object(Vec::new()),
            Self::Verbatim(literal) => Self::Verbatim(Vec::from(match &literal[..] {
                b"true" => "false",
                b"false" => "true",
                b"1" => "2",
                _ => "1",
            })),
        }
    }

    pub fn write(&self, style: &mut Style, out: &mut Vec<u8>) {
        match self {
            Self::Verbatim(bytes) => out.extend(bytes),
            Self::Text(text) => style.string(text, out),
            Self::Array(items) => style.list(*b"[]", items, out, Self::write),
            Self::Object(members) => style.list(*b"{}", members, out, |member, style, out| {
                member.0.write(style, out);
                style.gap(out);
                out.push(b':');
                style.gap(out);
                member.1.write(style, out);
            }),
        }
    }
}

impl From<&Value> for Tree {
    fn from(value: &Value) -> Self {
        let member = |(name, value): (&String, _)| (Self::Text(name.clone()), Self::from(value));
        match value {
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Value::Object(members) => Self::Object(members.iter().map(member).collect()),
            literal => Self::Verbatim(literal.to_string().into()),
        }
    }
}

/// Writes the inside of a string, with the escapes that JSON requires and those that are `wanted`.
pub(super) fn write_escaped(text: &str, out: &mut Vec<u8>, mut wanted: impl FnMut() -> bool) {
    for character in text.chars() {
        if character.is_control() || matches!(character, '"' | '\\') || wanted() {
            for unit in character.encode_utf16(&mut [0; 2]) {
                out.extend(format!("\\u{unit:04x}").bytes());
            }
        } else {
            out.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
    }
}

impl Style {
    /// One character in so many is escaped.
    const ESCAPE_ODDS: usize = 6;

    fn string(&mut self, text: &str, out: &mut Vec<u8>) {
        let wanted = |chooser: &mut Chooser| chooser.once_in(Self::ESCAPE_ODDS);
        out.push(b'"');
        write_escaped(text, out, || self.escapes.as_mut().is_some_and(wanted));
        out.push(b'"');
    }

    fn list<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: &[T],
        out: &mut Vec<u8>,
        write: impl Fn(&T, &mut Self, &mut Vec<u8>),
    ) {
        out.push(open);
        for (index, item) in items.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            self.gap(out);
            write(item, self, out);
            self.gap(out);
        }
        out.push(close);
    }

    fn gap(&mut self, out: &mut Vec<u8>) {
        if let Some(chooser) = &mut self.spaces {
            out.extend(chooser.pick([" ", "", "\t", "\n", "\r\n  "]).bytes());
        }
    }
}
