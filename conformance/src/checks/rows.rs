//! Sending the rows of a table side by side, which saves a distant hub's round trips.

use futures_util::StreamExt;
use futures_util::future::BoxFuture;

use crate::Step;

const ROWS_AT_ONCE: usize = 8;

/// A `for` loop whose turns run side by side. It is for refusals that do not depend on each other,
/// and whose requests are signed as they are sent, if validly at all (AUTH-23).
macro_rules! in_any_order {
    (for $row:pat in $($rows_and_body:tt)+) => {
        $crate::checks::rows::in_any_order!(@split $row, [], $($rows_and_body)+)
    };
    (@split $row:pat, [$($rows:tt)+], $body:block) => {{
        let mut turns: Vec<futures_util::future::BoxFuture<'_, $crate::Step>> = Vec::new();
        for row in $($rows)+ {
            let row = $crate::checks::rows::Owned(row);
            turns.push(Box::pin(async {
                let $row = row.into_inner();
                $body
                Ok(())
            }));
        }
        $crate::checks::rows::finish(turns).await?
    }};
    (@split $row:pat, [$($rows:tt)*], $next:tt $($rest:tt)+) => {
        $crate::checks::rows::in_any_order!(@split $row, [$($rows)* $next], $($rest)+)
    };
}
pub(crate) use in_any_order;

/// Is never `Copy`, so a turn takes its row along and borrows everything else.
pub struct Owned<T>(pub T);

impl<T> Owned<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// Every turn ends, since a request that is dropped in flight leaves its agent in an unknown state.
pub async fn finish(turns: Vec<BoxFuture<'_, Step>>) -> Step {
    let (mut waiting, mut ending) = (turns.into_iter(), Ok(()));
    let mut running: futures_util::stream::FuturesUnordered<_> =
        waiting.by_ref().take(ROWS_AT_ONCE).collect();
    while let Some(step) = running.next().await {
        ending = ending.and(step);
        running.extend(waiting.next().filter(|_| ending.is_ok()));
    }
    ending
}
