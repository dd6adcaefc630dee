//! What the HTML page draws of one run.

use std::collections::BTreeMap;

use hubcheck_reports::{Exhibit, HubSketch, Series};

use crate::Schedule;
use crate::history::{Account, Event};
use crate::network::hub_name;
use crate::world::Recording;

/// Lines of a chart that can still be told apart.
const CHARTED: usize = 6;

/// The topology and charts of one run.
pub(crate) fn of(schedule: &Schedule, recording: &Recording) -> Exhibit {
    let mut agents = vec![0; schedule.hubs];
    schedule.homes.values().for_each(|&home| agents[home] += 1);
    let sketch = |hub| HubSketch {
        name: hub_name(hub),
        agents: agents[hub],
        url: recording.live.get(hub).map(|live| live.url.clone()),
    };
    Exhibit {
        seed: schedule.seed,
        hubs: (0..schedule.hubs).map(sketch).collect(),
        peerings: schedule.peerings.clone(),
        mailboxes: busiest(recording, |event| match event {
            Event::Audited { mailbox, rows, .. } => {
                Some((*mailbox, i64::try_from(rows.len()).ok()?))
            }
            _ => None,
        }),
        balances: busiest(recording, |event| match *event {
            Event::Balance { account, credits } => Some((account, credits)),
            Event::Granted { account, amount } => Some((account, i64::try_from(amount).ok()?)),
            _ => None,
        }),
        story: Vec::new(),
        moral: None,
    }
}

/// The series of the accounts whose figure changed most often.
fn busiest(
    recording: &Recording,
    figure: impl Fn(&Event) -> Option<(Account, i64)>,
) -> Vec<Series> {
    let mut points = BTreeMap::<Account, Vec<(u64, i64)>>::new();
    for (step, (account, value)) in
        recording.history.events().filter_map(|(origin, it)| Some((origin.step, figure(it)?)))
    {
        let line = points.entry(account).or_default();
        if line.last().is_none_or(|&(_, latest)| latest != value) {
            line.push((step as u64, value));
        }
    }
    let mut lines: Vec<_> = points.into_iter().collect();
    lines.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    lines
        .into_iter()
        .take(CHARTED)
        .map(|(account, points)| Series { name: account.to_string(), points })
        .collect()
}
