//! Making requests arrive together, so that a race is a real one.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::sync::watch;

/// A racer that never connects holds up the others no longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// A hub may read signed requests that arrive in one instant last first, and then refuses all the
/// others as stale. This much keeps their order, and is too short for the runtime's timer.
const SIGNED_HEADWAY: Duration = Duration::from_micros(100);

/// A request extension. Each request of a race is sent on a connection of its own but for its last
/// byte, and then those bytes follow in the order of the places.
#[derive(Clone, Debug)]
pub struct StartingPlace {
    /// Counts each racer once when it is ready, and again when it starts.
    progress: Arc<watch::Sender<usize>>,
    starts_at: usize,
    headway: Duration,
}

impl StartingPlace {
    /// The places of a race of so many requests, each of which needs a body.
    pub fn for_racers(racers: usize) -> impl Iterator<Item = Self> {
        let progress = Arc::new(watch::Sender::new(0));
        let headway = Duration::ZERO;
        (racers..2 * racers).map(move |starts_at| Self {
            progress: progress.clone(),
            starts_at,
            headway,
        })
    }

    /// Starts so long after the racer before it. The wait holds a thread, so keep it below 1 ms.
    pub fn with_headway(self, headway: Duration) -> Self {
        Self { headway, ..self }
    }

    pub(crate) fn holding_back(self, mut body: Bytes, is_signed: bool) -> reqwest::Body {
        let last = body.split_off(body.len().saturating_sub(1));
        let finish = async move {
            // The connection writes what it has once the body makes it wait.
            tokio::task::yield_now().await;
            self.progress.send_modify(|count| *count += 1);
            let mut progress = self.progress.subscribe();
            let turn = progress.wait_for(|&count| count >= self.starts_at);
            let _in_time = tokio::time::timeout(LONGEST_WAIT, turn).await.is_ok();
            let least = if is_signed { SIGNED_HEADWAY } else { Duration::ZERO };
            std::thread::sleep(self.headway.max(least));
            self.progress.send_modify(|count| *count += 1);
            last
        };
        let parts = stream::iter([body]).chain(stream::once(finish));
        reqwest::Body::wrap(StreamBody::new(parts.map(|it| Ok::<_, Infallible>(Frame::data(it)))))
    }
}
