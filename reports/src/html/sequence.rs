//! A story as a sequence diagram: a band for each step, an arrow for each call.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{scrolling, text};
use crate::digest::{clipped, counted};
use crate::{Call, Scene};

const NARROWEST: usize = 1080;
const NARROWEST_LANE: usize = 270;
const HEAD: usize = 36;
const BAND: usize = 28;
const CALL: usize = 44;
/// The width of one character of the drawing's monospaced text, rounded up.
const CHARACTER: usize = 8;
const ARROWHEAD: &str = "M0 0L8 4L0 8z";

/// Where each party's lifeline stands.
struct Lanes<'a> {
    order: BTreeMap<&'a str, usize>,
    width: usize,
}

pub fn render(story: &[Scene]) -> Markup {
    let lanes = Lanes::of(story);
    let width = NARROWEST.max(lanes.width * lanes.order.len());
    let (mut rows, mut y) = (Vec::new(), HEAD);
    let mut add = |height, row: Markup| {
        rows.push(html! { g transform={ "translate(0 " (y) ")" } { (row) } });
        y += height;
    };
    for (number, scene) in (1..).zip(story) {
        add(BAND + 2, band(&format!("{number}. {}", scene.text), width));
        let (shown, hidden) = scene.shown_calls();
        for call in shown {
            add(CALL, lanes.arrow(call));
        }
        if hidden > 0 {
            let rest = counted(hidden, "more call");
            add(BAND, html! { text.quiet x="50%" dy="1em" { "and " (rest) } });
        }
    }
    let diagram = html! {
        svg.sequence width=(width) height=(y) {
            marker #arrowhead markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto" {
                path d=(ARROWHEAD) {}
            }
            @for &name in lanes.order.keys() {
                @let x = lanes.x(name);
                text.party x=(x) dy="1.4em" { (label(name, lanes.width)) }
                line.rule x1=(x) x2=(x) y1=(BAND) y2=(y) {}
            }
            @for row in rows { (row) }
        }
    };
    scrolling("Sequence diagram", diagram)
}

impl<'a> Lanes<'a> {
    fn of(story: &'a [Scene]) -> Self {
        let mut order = BTreeMap::new();
        for call in story.iter().flat_map(|scene| scene.shown_calls().0) {
            for party in [&call.from, &call.to] {
                let next = order.len();
                order.entry(party.as_str()).or_insert(next);
            }
        }
        let width = NARROWEST_LANE.max(NARROWEST / order.len().max(1));
        Self { order, width }
    }

    fn x(&self, party: &str) -> usize {
        self.order.get(party).copied().unwrap_or_default() * self.width + self.width / 2
    }

    fn arrow(&self, call: &Call) -> Markup {
        let (from, to) = (self.x(&call.from), self.x(&call.to));
        let (middle, room) = (from.midpoint(to), from.abs_diff(to).max(self.width));
        let y = CALL / 2;
        html! {
            @if call.exchange.is_some() { rect.culprit.failed width="100%" height=(CALL) rx="6" {} }
            line.call x1=(from) x2=(to) y1=(y) y2=(y) marker-end="url(#arrowhead)" {}
            text x=(middle) y=(y) dy="-0.45em" { (label(&call.request, room)) }
            text.quiet x=(middle) y=(y) dy="1.15em" { (label(&call.answer, room)) }
        }
    }
}

fn band(step: &str, width: usize) -> Markup {
    html! {
        rect width=(width) height=(BAND) rx="6" {}
        text.step x=(CHARACTER) y=(BAND / 2) dy="0.35em" { (label(step, width)) }
    }
}

/// As much of `words` as fits in `room`, and all of them on hover.
fn label(words: &str, room: usize) -> Markup {
    html! { (clipped(words, room / CHARACTER)) title { (text(words)) } }
}
