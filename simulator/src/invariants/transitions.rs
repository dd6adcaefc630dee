//! Each mailbox from one audit to the next.

use std::collections::BTreeMap;

use crate::history::{Account, Answer, Event, History, LetterId, Room, Row};

/// What one step did to one mailbox. The audits on both sides are exact; what lies between raced.
pub(super) struct Transition<'h> {
    pub step: usize,
    pub mailbox: Account,
    pub before: &'h [Row],
    pub after: &'h [Row],
    /// The hub's time at the later audit.
    pub now: u64,
    pub room: Room,
    pub during: During,
}

#[derive(Default)]
pub(super) struct During {
    pub sent: Vec<(LetterId, Answer)>,
    pub polled: Vec<Row>,
    pub acked: Vec<(Row, Answer)>,
}

pub(super) fn of(history: &History) -> Vec<Transition<'_>> {
    let mut transitions = Vec::new();
    let mut latest = BTreeMap::<Account, &[Row]>::new();
    let mut open = BTreeMap::<Account, During>::new();
    for (step, event) in history.events() {
        match *event {
            Event::Sent { letter, answer, .. } => {
                open.entry(history.letters[letter].to).or_default().sent.push((letter, answer));
            }
            Event::Polled { mailbox, ref rows } => {
                open.entry(mailbox).or_default().polled.extend(rows)
            }
            Event::Acked { mailbox, ref rows, answer } => {
                open.entry(mailbox)
                    .or_default()
                    .acked
                    .extend(rows.iter().map(|&row| (row, answer)));
            }
            Event::Audited { mailbox, ref rows, now, room } => {
                let before = latest.insert(mailbox, rows).unwrap_or_default();
                let during = open.remove(&mailbox).unwrap_or_default();
                transitions.push(Transition {
                    step,
                    mailbox,
                    before,
                    after: rows,
                    now,
                    room,
                    during,
                });
            }
            _ => {}
        }
    }
    transitions
}

impl Transition<'_> {
    /// Every row that waited at some time of the step, by id: one that left was polled first.
    pub fn ever_waiting(&self) -> BTreeMap<u64, Row> {
        let rows = self.before.iter().chain(self.after).chain(&self.during.polled);
        rows.map(|&row| (row.id, row)).collect()
    }

    pub fn still_waits(&self, row: &Row) -> bool {
        self.after.iter().any(|it| it.id == row.id)
    }

    /// When a hub may first drop the row for its age.
    pub fn expiry(&self, row: &Row) -> u64 {
        row.accepted_at.saturating_add(self.room.ttl_ms)
    }
}
