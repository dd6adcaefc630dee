//! The hubs on a ring, with a line between each pair of peers.

use std::f64::consts::TAU;

use maud::{Markup, html};

use super::text;
use crate::Exhibit;
use crate::digest::{clipped, counted};

const MOST_HUBS: usize = 100;
/// Past so many, names no longer fit inside the hubs and stand around the ring.
const FEW_HUBS: usize = 10;
const LONGEST_NAME: usize = 8;
/// The side of the square drawing, whose origin is at its centre.
const SIDE: f64 = 520.0;
const RING: f64 = 200.0;
/// Lines bend inward to this ring; straight ones between neighbours would hide behind the hubs.
const BEND: f64 = 120.0;
const LARGE_HUB: f64 = 38.0;
const SMALL_HUB: f64 = 5.0;
const LABEL_RING: f64 = 234.0;

pub fn render(exhibit: &Exhibit) -> Markup {
    let hubs = exhibit.hubs.get(..MOST_HUBS).unwrap_or(&exhibit.hubs);
    let angle = |index: usize| TAU * (index as f64 / hubs.len() as f64 - 0.25);
    let at = |index, radius: f64| {
        let (sine, cosine) = angle(index).sin_cos();
        format!("{:.1} {:.1}", radius * cosine, radius * sine)
    };
    let link = |&(one, other): &(usize, usize)| {
        let (start, end) = (at(one, RING), at(other, RING));
        format!("M{start}C{} {} {end}", at(one, BEND), at(other, BEND))
    };
    let drawn = |&&(one, other): &&(usize, usize)| one.max(other) < hubs.len();
    let links: String = exhibit.peerings.iter().filter(drawn).map(link).collect();
    let few = hubs.len() <= FEW_HUBS;
    let caption = format!(
        "{} and {}",
        counted(exhibit.hubs.len(), "hub"),
        counted(exhibit.peerings.len(), "peering")
    );
    let view = format!("{0} {0} {SIDE} {SIDE}", -SIDE / 2.0);
    html! {
        svg.topology.crowded[!few] viewBox=(view) role="img" aria-label=(caption) {
            path d=(links) {}
            @for (index, hub) in hubs.iter().enumerate() {
                @let name = clipped(&hub.name, LONGEST_NAME);
                @let agents = counted(hub.agents, "agent");
                g.live[hub.url.is_some()] transform={ "translate(" (at(index, RING)) ")" } {
                    title {
                        (text(&hub.name)) ", " (agents)
                        @if let Some(url) = &hub.url { ", " (text(url)) }
                    }
                    circle r=(if few { LARGE_HUB } else { SMALL_HUB }) {}
                    @if few { text dy="-0.1em" { (name) } text.quiet dy="1.2em" { (agents) } }
                }
                @if !few {
                    @let turn = upright(angle(index).to_degrees());
                    @let place = format!("translate({}) rotate({turn:.1})", at(index, LABEL_RING));
                    text transform=(place) dy="0.35em" { (name) }
                }
            }
        }
        p.quiet {
            (caption) "."
            @if hubs.len() < exhibit.hubs.len() { " The first " (MOST_HUBS) " hubs are drawn." }
            @if hubs.iter().any(|hub| hub.url.is_some()) { " Live hubs are filled." }
        }
    }
}

/// The turn of a label along its spoke, never upside down.
fn upright(degrees: f64) -> f64 {
    if degrees > 90.0 { degrees - 180.0 } else { degrees }
}
