//! The protocol reference, made from the registry, the rule catalogue, the byte vectors and the
//! written guide in `guide/`.

mod bytes;
mod front;
mod guide;
mod markdown;
mod members;
mod page;
mod sections;
mod tables;
mod text;

use std::collections::BTreeMap;

use hubcheck_conformance::Rule;

pub use self::markdown::NOTICE;
use self::page::{Entry, Page};

/// The whole reference.
pub struct Reference(Vec<Page>);

impl Reference {
    /// Makes it from what this program was built with.
    pub fn generate() -> Self {
        let mut pages: Vec<_> = guide::chapters().iter().map(sections::page).collect();
        pages.extend(bytes::pages());
        pages.extend([tables::reasons(), tables::numbers(), front::promises(), front::terms()]);
        pages.insert(0, front::page(&pages));
        Self(pages)
    }

    /// Each page in Markdown, by the name of its file.
    pub fn files(&self) -> BTreeMap<String, String> {
        let links = markdown::Links::within(&self.0);
        self.0.iter().map(|page| (page.file(), markdown::render(page, &links))).collect()
    }

    /// Every name that [`Reference::explain`] takes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().flat_map(|(_, entry)| &entry.names).map(String::as_str)
    }

    /// Each entry with this name or anchor, in any letter case, as text for a terminal.
    pub fn explain(&self, name: &str) -> Vec<String> {
        let is_named = |entry: &Entry| entry.names.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_linked = |page: &Page, entry: &Entry| name.ends_with(&page.link_to(entry));
        let asked = self.entries().filter(|(page, it)| is_named(it) || is_linked(page, it));
        asked.map(|(page, entry)| text::render(page, entry)).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (&Page, &Entry)> {
        self.0.iter().flat_map(|page| page.entries.iter().map(move |entry| (page, entry)))
    }
}

/// The name of the route or the topic under which the reference lists `rule`.
pub fn topic_of(rule: &Rule) -> Option<String> {
    guide::section_of(rule).map(guide::Section::name)
}
