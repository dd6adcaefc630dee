//! Counts and numbers at which a page, a cache or an integer type ends.

use super::super::record::Record;
use super::super::{Cell, HISTORY, Order};
use crate::checks::prelude::*;

/// What a poll, a ledger and a stream give by default.
pub const PAGE: usize = 100;
/// The most that a poll gives.
pub const LARGEST_PAGE: usize = 1_000;
/// Rising, so that each is a step forward. A double cannot tell 2^53 from the next.
const NUMBERS: [u64; 7] =
    [(1 << 31) - 1, 1 << 31, (1 << 32) + 1, 1 << 53, (1 << 53) + 1, (1 << 63) - 2, (1 << 63) - 1];

/// The oldest change is the one that a bounded memory of repeats has lost.
pub async fn in_bulk(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut record = cell.open(t, owner, cell.size).await?;
    record.send(record.racer(0, 0)).await?;
    record.send_the_rest().await?;
    record.settle(owner, &format!("one of {}", cell.size)).await?;
    let ends = [0, cell.size - 1].map(|change| record.racer(change, 0).1);
    record
        .ignores(ends.into(), owner, &format!("the first and last of {}, sent again", cell.size))
        .await
}

pub async fn with_large_numbers(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut earlier = Vec::new();
    for number in NUMBERS.into_iter().filter(|&it| it <= cell.operation.largest_number) {
        t.tell(format!("the next change has the number {number}"));
        let order = Order { count: 1, number: Some(number) };
        let mut record = Record::open(t, cell.operation, owner, order).await?;
        // No promise obliges a hub to move such amounts.
        if cell.operation.rule != HISTORY {
            record.offer.fewest = 0;
        }
        record.settle(owner, &format!("with the number {number}")).await?;
        let taken = record.is_accepted(0).then(|| record.racer(0, 0).1);
        let repeats = std::mem::replace(&mut earlier, Vec::from_iter(taken.clone()));
        let repeats = repeats.into_iter().chain(taken).collect();
        record.ignores(repeats, owner, &format!("sent again after the number {number}")).await?;
    }
    Ok(())
}
