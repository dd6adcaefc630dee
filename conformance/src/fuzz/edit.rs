//! The steps that turn a valid body into the body of a case.
//!
//! An edit names places and never holds an agent's values, so it applies to any agent's request.

use hubcheck_wire::b64;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cbor::CborFault;
use super::chooser::Chooser;
use super::spelling::Misspelling;
use super::tampering::Tampering;
use super::tree::{Member, Style, Tree, write_escaped};

const PERCENT_ENCODED: &AsciiSet = &CONTROLS.add(b'%');

/// One step. `at` is a JSON pointer, and the empty one is the body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Edit {
    /// Reorders members, by this seed.
    Shuffle(u32),
    /// Puts white space between tokens, by this seed.
    Space(u32),
    /// Escapes characters, by this seed.
    Escape(u32),
    /// Gives an object those of these members that it lacks.
    Fill {
        at: String,
        members: Map<String, Value>,
    },
    /// Makes an array so many copies of its first item.
    Resize {
        at: String,
        items: u16,
    },
    Insert {
        at: String,
        name: Raw,
        value: Raw,
        place: Place,
    },
    /// Writes a member twice. The copy's name may be `escaped`, and its value `differs` or not.
    Repeat {
        at: String,
        escaped: bool,
        differs: bool,
        place: Place,
    },
    Rename {
        at: String,
        name: Raw,
    },
    Replace {
        at: String,
        value: Raw,
    },
    /// Puts bytes into a string, after so many characters; the count wraps around.
    Splice {
        at: String,
        after: usize,
        bytes: Raw,
    },
    Misspell {
        at: String,
        way: Misspelling,
    },
    /// Spoils the CBOR that is the body, or that a string holds in base64url.
    Cbor {
        at: String,
        entry: usize,
        fault: CborFault,
    },
    Surround {
        before: Raw,
        after: Raw,
    },
    /// Takes one byte and so many more off the end. The count wraps around, and one byte stays.
    Cut(usize),
    /// Appends spaces until the body is so many bytes over the route's cap.
    PadOverCap(u8),
    /// Takes place after signing.
    Tamper(Tampering),
}

/// Where in an object a new member goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Place {
    First,
    Last,
}

/// Bytes that are sent as they are, and saved percent-encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Raw(pub Vec<u8>);

/// A body under construction.
pub(super) struct Draft {
    tree: Tree,
    style: Style,
    cap: usize,
    limit: usize,
    /// What is to be done once the body is signed.
    pub tampering: Option<Tampering>,
}

impl Draft {
    /// Begins with a valid body for a route that takes up to `cap` bytes.
    pub fn new(tree: Tree, cap: usize) -> Self {
        Self { tree, style: Style::default(), cap, limit: cap, tampering: None }
    }

    /// The body; `None` if it has passed the cap by accident, which would be a second fault.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        Some(self.written()).filter(|body| body.len() <= self.limit)
    }

    /// `None` if the body has no such place.
    pub fn apply(&mut self, edit: &Edit) -> Option<()> {
        let chooser = |seed: &u32| Chooser::seeded((*seed).into());
        let tree = &mut self.tree;
        match edit {
            Edit::Shuffle(seed) => tree.shuffle(&mut chooser(seed)),
            Edit::Space(seed) => self.style.spaces = Some(chooser(seed)),
            Edit::Escape(seed) => self.style.escapes = Some(chooser(seed)),
            Edit::Fill { at, members } => fill(tree.members_at(at)?, members),
            Edit::Resize { at, items } => resize(tree.at(at)?, (*items).into(), self.cap)?,
            Edit::Insert { at, name, value, place } => {
                place.put((name.tree(), value.tree()), tree.members_at(at)?);
            }
            Edit::Repeat { at, escaped, differs, place } => {
                let (parent, name) = at.rsplit_once('/')?;
                let value = tree.at(at)?;
                let value = if *differs { value.another() } else { value.clone() };
                let mut written = vec![b'"'];
                write_escaped(name, &mut written, || *escaped);
                written.push(b'"');
                place.put((Tree::Verbatim(written), value), tree.members_at(parent)?);
            }
            Edit::Rename { at, name } => {
                let (parent, old) = at.rsplit_once('/')?;
                tree.members_at(parent)?.iter_mut().find(|it| it.0.is(old))?.0 = name.tree();
            }
            Edit::Replace { at, value } => *tree.at(at)? = value.tree(),
            Edit::Splice { at, after, bytes } => {
                *tree.at(at)? = spliced(tree.text_at(at)?, *after, bytes);
            }
            Edit::Misspell { at, way } => *tree.text_at(at)? = way.of(tree.text_at(at)?),
            Edit::Cbor { at, entry, fault } => match tree.at(at)? {
                Tree::Verbatim(object) => *object = fault.apply(object, *entry)?,
                Tree::Text(text) => {
                    *text = b64::encode(fault.apply(&b64::decode(text).ok()?, *entry)?)
                }
                _ => return None,
            },
            Edit::Surround { before, after } => {
                self.tree = Tree::Verbatim([&before.0[..], &self.written(), &after.0].concat());
            }
            Edit::Cut(more) => {
                let mut body = self.written();
                let longest = body.len().checked_sub(1)?;
                body.truncate(longest - more.checked_rem(longest)?);
                self.tree = Tree::Verbatim(body);
            }
            Edit::PadOverCap(excess) => {
                let mut body = self.written();
                self.limit = self.cap.saturating_add((*excess).into());
                body.resize(self.limit.max(body.len()), b' ');
                self.tree = Tree::Verbatim(body);
            }
            Edit::Tamper(tampering) => self.tampering = Some(*tampering),
        }
        Some(())
    }

    fn written(&mut self) -> Vec<u8> {
        let mut body = Vec::new();
        self.tree.write(&mut self.style, &mut body);
        body
    }
}

impl Place {
    fn put(self, member: Member, members: &mut Vec<Member>) {
        match self {
            Self::First => members.insert(0, member),
            Self::Last => members.push(member),
        }
    }
}

impl Raw {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().to_vec())
    }

    /// `text` between quotation marks, with no escapes added.
    pub fn quoted(text: &str) -> Self {
        Self(format!("\"{text}\"").into())
    }

    fn tree(&self) -> Tree {
        Tree::Verbatim(self.0.clone())
    }
}

impl From<String> for Raw {
    fn from(encoded: String) -> Self {
        Self(percent_decode_str(&encoded).collect())
    }
}

impl From<Raw> for String {
    fn from(raw: Raw) -> Self {
        percent_encode(&raw.0, PERCENT_ENCODED).to_string()
    }
}

fn fill(present: &mut Vec<Member>, members: &Map<String, Value>) {
    for (name, value) in members {
        if !present.iter().any(|it| it.0.is(name)) {
            present.push((Tree::Text(name.clone()), value.into()));
        }
    }
}

/// Gives up before it copies, if the copies cannot fit in `cap` bytes.
fn resize(array: &mut Tree, length: usize, cap: usize) -> Option<()> {
    let Tree::Array(items) = array else {
        return None;
    };
    let (first, mut written) = (items.first()?.clone(), Vec::new());
    first.write(&mut Style::default(), &mut written);
    (written.len().checked_mul(length)? <= cap).then(|| *items = vec![first; length])
}

fn spliced(text: &str, after: usize, bytes: &Raw) -> Tree {
    let split = text.char_indices().nth(after % (text.chars().count() + 1));
    let (head, tail) = text.split_at(split.map_or(text.len(), |(index, _)| index));
    let mut written = vec![b'"'];
    write_escaped(head, &mut written, || false);
    written.extend(&bytes.0);
    write_escaped(tail, &mut written, || false);
    written.push(b'"');
    Tree::Verbatim(written)
}
