//! A page of the reference, before it becomes Markdown or text.
//!
//! Its sentences have code between backticks, and an entry's name between square brackets.

use std::fmt::Display;

use hubcheck_conformance::Rule;

pub struct Page {
    /// The file's name without `.md`.
    pub name: String,
    pub title: String,
    /// What the list of pages says of it.
    pub subject: String,
    pub opening: Vec<Block>,
    pub entries: Vec<Entry>,
    /// If set, the entries are the rows of one table with this head, and each block is a cell.
    pub columns: &'static [&'static str],
    pub closing: Vec<Block>,
}

/// What `hubcheck explain` shows for one name.
pub struct Entry {
    pub heading: String,
    /// The first gives the anchor.
    pub names: Vec<String>,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Text(String),
    Caption(String),
    Code(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
    Rules(Vec<&'static Rule>),
}

impl Page {
    pub fn new(name: &str, title: &str, subject: &str, entries: Vec<Entry>) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            subject: subject.to_owned(),
            opening: Vec::new(),
            entries,
            columns: &[],
            closing: Vec::new(),
        }
    }

    pub fn file(&self) -> String {
        format!("{}.md", self.name)
    }

    pub fn link_to(&self, entry: &Entry) -> String {
        format!("{}#{}", self.file(), entry.anchor())
    }
}

impl Entry {
    /// An entry whose heading is its one name, as code.
    pub fn coded(name: impl Display, blocks: Vec<Block>) -> Self {
        Self { heading: code(&name), names: vec![name.to_string()], blocks }
    }

    /// An entry whose heading is its one name.
    pub fn titled(name: &str, blocks: Vec<Block>) -> Self {
        Self { heading: name.to_owned(), names: vec![name.to_owned()], blocks }
    }

    pub fn anchor(&self) -> String {
        let words = self.names[0].split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
    }
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn caption(text: impl Into<String>) -> Self {
        Self::Caption(text.into())
    }
}

pub fn code(text: impl Display) -> String {
    format!("`{text}`")
}

/// Each as code, with commas between.
pub fn codes(texts: impl IntoIterator<Item = impl Display>) -> String {
    texts.into_iter().map(code).collect::<Vec<_>>().join(", ")
}

/// As in `1,048,576`.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// A span of code, a name in brackets, a word or one other character.
fn first_token(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let closed_by = |mark| text[1..].find(mark).map(|at| at + 2);
    let end = match first {
        '`' => closed_by('`'),
        '[' => closed_by(']'),
        _ if first.is_ascii_alphanumeric() => {
            let is_inside = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '.');
            let word = text.split(|it| !is_inside(it)).next()?;
            Some(word.trim_end_matches('.').len())
        }
        _ => None,
    };
    Some(&text[..end.unwrap_or(first.len_utf8())])
}

/// The pieces of a sentence, each as [`first_token`] cuts it.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token = first_token(text)?;
        text = &text[token.len()..];
        Some(token)
    })
}
