//! Which checks get the scarce tokens and agents of a live hub, or the time of a far one.

use std::collections::BTreeSet;

use hubcheck_reports::Level;
use hubcheck_wire::registry::Limits;

use crate::{Check, Rule};

/// How many `should` rules one `must` rule is worth.
const MUST_WORTH: f64 = 4.0;
/// The same for a rule with a promise, which no number of other rules in one check outweighs.
const PROMISE_WORTH: f64 = 256.0;
/// What a ruined agent counts for, in minutes of refill: the token that registered it.
const AGENT_PRICE: f64 = 0.1;

/// Offers each of `queue` to `place`, which tells whether it will run: the free ones first, then
/// always the one that adds the most rules for its price. Among equals the order stands.
pub(super) fn offer(
    queue: Vec<(usize, &Check)>,
    price: impl Fn(&Check) -> f64,
    mut place: impl FnMut(usize, &Check) -> bool,
) {
    let mut proved = BTreeSet::new();
    let mut costly = Vec::new();
    for (index, check) in queue {
        let price = price(check);
        if price > 0.0 {
            costly.push((index, check, price));
        } else if place(index, check) {
            proved.extend(check.rules.iter().copied());
        }
    }
    loop {
        let returns = (costly.iter()).map(|(_, check, price)| gain(check, &proved) / price);
        let best = returns.enumerate().min_by(|a, b| b.1.total_cmp(&a.1));
        let Some((best, _)) = best.filter(|&(_, most)| most > 0.0) else {
            break;
        };
        let (index, check, _) = costly.remove(best);
        if place(index, check) {
            proved.extend(check.rules.iter().copied());
        }
    }
    // These add no rule, however many they are.
    for (index, check, _) in costly {
        place(index, check);
    }
}

/// The minutes in which the hub gives back what the check takes.
pub(super) fn price(check: &Check, limits: &Limits) -> f64 {
    let refills = (check.needs.costs.iter())
        .map(|(bucket, &tokens)| tokens as f64 / limits.get(bucket.per_minute()).max(1) as f64);
    refills.sum::<f64>() + AGENT_PRICE * f64::from(check.needs.doomed_agents)
}

fn gain(check: &Check, proved: &BTreeSet<&str>) -> f64 {
    let new = check.rules.iter().filter(|rule| !proved.contains(*rule));
    let worth = |rule: &Rule| match rule.level() {
        Level::Must if rule.promise.is_some() => PROMISE_WORTH,
        Level::Must => MUST_WORTH,
        Level::Should => 1.0,
    };
    new.filter_map(|id| Rule::find(id)).map(worth).fold(0.0, |sum, it| sum + it)
}

#[cfg(test)]
mod tests {
    use hubcheck_wire::registry::Bucket;

    use super::*;

    #[test]
    fn a_rule_that_is_proved_for_free_earns_no_token() {
        let check = |rule| Check::new("a", async |_| Ok(())).proves(&[rule]);
        let checks = [
            check("WIRE-01").costs(Bucket::Register, 1),
            check("WIRE-02").costs(Bucket::Register, 3),
            check("WIRE-01"),
        ];
        let mut order = Vec::new();
        let price = |check: &Check| price(check, &Limits::default());
        offer(checks.iter().enumerate().collect(), price, |index, _| {
            order.push(index);
            true
        });
        assert_eq!(order, [2, 1, 0]);
    }
}
