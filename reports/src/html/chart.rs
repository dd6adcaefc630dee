//! Figures over the steps of a run, as stepped lines.

use std::ops::RangeInclusive;

use maud::{Markup, html};

use super::text;
use crate::Series;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 170.0;
/// The plot within the drawing; the rest holds the axes' labels.
const ACROSS: RangeInclusive<f64> = 64.0..=510.0;
const UPWARD: RangeInclusive<f64> = 146.0..=10.0;
/// How many kinds of line the style sheet has.
const PENS: usize = 8;

/// The lines run on to `last_step`, which is above zero.
pub fn render(title: &str, series: &[Series], last_step: u64) -> Markup {
    let values = || series.iter().flat_map(|it| &it.points).map(|it| it.1);
    let Some((low, high)) = values().min().zip(values().max()) else {
        return html! { p.quiet { "Nothing was recorded." } };
    };
    let span = high.abs_diff(low).max(1);
    let x = |step: u64| place(step as f64 / last_step as f64, ACROSS);
    let y = |value: i64| place(value.abs_diff(low) as f64 / span as f64, UPWARD);
    let mut ticks = vec![low, low.midpoint(high), high];
    ticks.dedup();
    let line = |series: &Series| {
        let changes = series.points.iter();
        let changes = changes.map(|&(step, value)| format!("H{}V{}", x(step), y(value)));
        let &(step, value) = series.points.first()?;
        let changes = String::from_iter(changes);
        Some(format!("M{} {}{changes}H{}", x(step), y(value), x(last_step)))
    };
    let pens = || (0..PENS).cycle().map(|pen| format!("pen-{pen}")).zip(series);
    let label = format!("{title}, between {low} and {high} over {last_step} steps");
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(label) {
            @for tick in ticks {
                line.rule x1=(x(0)) x2=(x(last_step)) y1=(y(tick)) y2=(y(tick)) {}
                text.quiet x=(x(0)) y=(y(tick)) dx="-0.6em" dy="0.35em" { (tick) }
            }
            text.quiet x=(x(0)) y=(HEIGHT) dx="0.3em" dy="-0.6em" { "0" }
            text.quiet x=(x(last_step)) y=(HEIGHT) dy="-0.6em" { "step " (last_step) }
            @for (pen, it) in pens() {
                path.(pen) d=[line(it)] { title { (text(&it.name)) } }
            }
        }
        ul.legend { @for (pen, it) in pens() { li.pen.(pen) { (text(&it.name)) } } }
    }
}

/// The coordinate that lies `fraction` of the way along `axis`.
fn place(fraction: f64, axis: RangeInclusive<f64>) -> String {
    format!("{:.1}", axis.start() + fraction * (axis.end() - axis.start()))
}
