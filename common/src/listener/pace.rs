//! The least speed at which a client has to send a body or read an answer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Sleep, sleep};

/// Once the listener has to wait for a client, that has this long to finish or to move a `STRIDE`.
const PATIENCE: Duration = Duration::from_secs(30);
const STRIDE: usize = 64 << 10;

/// It has no timer while the client keeps up.
#[derive(Default)]
pub(super) struct Pace {
    deadline: Option<Pin<Box<Sleep>>>,
    moved: usize,
}

impl Pace {
    pub(super) fn advance(&mut self, bytes: usize) {
        self.moved += bytes;
        if self.moved >= STRIDE {
            *self = Self::default();
        }
    }

    /// Call it while the client is awaited. It is ready once the client has been too slow.
    pub(super) fn poll_overdue(&mut self, context: &mut Context<'_>) -> Poll<io::Error> {
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(PATIENCE)));
        deadline.as_mut().poll(context).map(|()| io::ErrorKind::TimedOut.into())
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_stride_buys_time_and_a_drip_does_not() {
        let mut pace = Pace::default();
        for (bytes, is_overdue) in [(0, false), (STRIDE, false), (STRIDE - 1, true)] {
            pace.advance(bytes);
            let wait = timeout(PATIENCE * 2 / 3, poll_fn(|context| pace.poll_overdue(context)));
            assert_eq!(wait.await.is_ok(), is_overdue);
        }
    }
}
