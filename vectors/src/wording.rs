//! Sentences that quote the built-in registry, so that they change with it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hubcheck_wire::registry::{Registry, Route};
use hubcheck_wire::time::{DAY, HOUR, MINUTE, SECOND};

const UNITS: [(&str, u64); 8] = [
    ("ms", 1),
    ("s", SECOND),
    ("minutes", MINUTE),
    ("hours", HOUR),
    ("days", DAY),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
];

static NUMBERS: LazyLock<BTreeMap<String, u64>> = LazyLock::new(|| {
    let Registry { limits, constants, .. } = Registry::embedded();
    let figures = limits.iter().chain(constants).map(|it| (it.name.clone(), it.value));
    let cap = |route: &Route| Some((format!("cap.{}", route.id()), route.body_cap()? as u64));
    figures.chain(Route::ALL.iter().filter_map(cap)).collect()
});

static WORDS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let registry = Registry::embedded();
    let headers = (registry.hub_api.headers.iter())
        .filter_map(|it| Some((format!("header.{}", it.id.as_ref()?), it.name.clone())));
    let reasons = (registry.reasons.hub.iter())
        .map(|it| (it.code.clone(), format!("{} `{}`", it.http, it.code)));
    registry.figures().into_iter().chain(headers).chain(reasons).collect()
});

/// `text` with each of these filled in, and any other `${…}` left as it is:
///
/// | Written | Read |
/// |---|---|
/// | `${wire}`, `${L9}`, `${header.aid}` | the wire number, a label's text, a header's name |
/// | `${mailbox_full}` | a reason's status and code |
/// | `${kel_bytes}`, `${pow_bits}`, `${cap.reviews}` | a constant, a limit's default, a body cap |
/// | `${probation_ms in hours}` | the same number in a unit, which follows it |
pub fn with_figures(text: &str) -> String {
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |so_far, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((figure(name)?, rest))) {
            Some((figure, rest)) => so_far + &figure + rest,
            None => so_far + "${" + piece,
        }
    })
}

fn figure(reference: &str) -> Option<String> {
    let Some((name, unit)) = reference.split_once(" in ") else {
        return NUMBERS.get(reference).map(|&it| grouped(it)).or(WORDS.get(reference).cloned());
    };
    let (number, (_, size)) = (*NUMBERS.get(name)?, UNITS.iter().find(|(it, _)| *it == unit)?);
    Some(match number % size {
        0 => format!("{} {unit}", grouped(number / size)),
        _ => format!("{} {unit}", number as f64 / *size as f64),
    })
}

fn grouped(number: u64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1_000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_filled_in_and_other_names_stay() {
        assert_eq!(
            with_figures("${mailbox_full} ${header.aid} ${kel_bytes} ${kid_grace_ms in s} ${hub}"),
            "507 `mailbox_full` X-ANet-AID 65,536 3,600 s ${hub}"
        );
        assert_eq!(with_figures("${replay_window_ms in minutes}"), "0.5 minutes");
    }
}
