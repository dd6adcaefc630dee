//! A figure beside its baseline and its target.

use std::fmt;

use indicatif::HumanCount;

pub const HEAD: &str =
    "| Path | Figure | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|";

pub struct Row {
    pub path: String,
    pub figure: Quantity,
    pub baseline: Option<(Quantity, &'static str)>,
    /// Of the ratio, or of the figure where there is no baseline.
    pub target: Option<Bound>,
}

#[derive(Clone, Copy)]
pub enum Quantity {
    PerSecond(f64),
    Seconds(f64),
    Bytes(f64),
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Row {
    pub fn new(path: impl Into<String>, figure: Quantity) -> Self {
        Self { path: path.into(), figure, baseline: None, target: None }
    }

    pub fn beside(self, baseline: Quantity, name: &'static str) -> Self {
        Self { baseline: Some((baseline, name)), ..self }
    }

    pub fn at_least(self, least: f64) -> Self {
        Self { target: Some(Bound::AtLeast(least)), ..self }
    }

    pub fn at_most(self, most: f64) -> Self {
        Self { target: Some(Bound::AtMost(most)), ..self }
    }
}

impl Quantity {
    fn value(self) -> f64 {
        let (Self::PerSecond(value) | Self::Seconds(value) | Self::Bytes(value)) = self;
        value
    }

    fn with(self, value: f64) -> Self {
        match self {
            Self::PerSecond(_) => Self::PerSecond(value),
            Self::Seconds(_) => Self::Seconds(value),
            Self::Bytes(_) => Self::Bytes(value),
        }
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, figure, baseline, target } = self;
        write!(f, "| {path} | {figure} |")?;
        let ratio = baseline.map(|(baseline, _)| figure.value() / baseline.value());
        match baseline.zip(ratio) {
            Some(((baseline, name), ratio)) => write!(f, " {baseline}, {name} | {ratio:.2} |")?,
            None => write!(f, " | |")?,
        }
        let judged = ratio.unwrap_or(figure.value());
        let (sign, bound, is_met) = match *target {
            Some(Bound::AtLeast(least)) => ("≥", least, judged >= least),
            Some(Bound::AtMost(most)) => ("≤", most, judged <= most),
            None => return write!(f, " | |"),
        };
        let bound =
            if ratio.is_some() { bound.to_string() } else { figure.with(bound).to_string() };
        write!(f, " {sign} {bound} | {} |", if is_met { "yes" } else { "**no**" })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::PerSecond(rate) if rate >= 1e6 => write!(f, "{:.1} M/s", rate / 1e6),
            Self::PerSecond(rate) => write!(f, "{}/s", HumanCount(rate.round() as u64)),
            Self::Seconds(time) if time < 1e-3 => write!(f, "{:.1} µs", time * 1e6),
            Self::Seconds(time) if time < 1.0 => write!(f, "{:.0} ms", time * 1e3),
            Self::Seconds(time) => write!(f, "{time:.1} s"),
            Self::Bytes(size) => write!(f, "{:.1} MiB", size / f64::from(1 << 20)),
        }
    }
}
