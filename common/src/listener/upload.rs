//! A request body that gives up on a slow client.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use tokio::time::timeout;

use super::pace::Pace;

/// Well over the default envelope cap, so that an envelope just past it gets its answer.
const MOST_DISCARDED_BYTES: usize = 256 << 20;
const LONGEST_DISCARD: Duration = Duration::from_secs(30);

/// The body of a request as it arrives. It ends in an error if the client is too slow.
pub struct Upload {
    body: Incoming,
    pace: Pace,
    ended: bool,
}

impl Upload {
    pub(super) fn new(body: Incoming) -> Self {
        Self { ended: body.is_end_stream(), body, pace: Pace::default() }
    }

    /// Reads on beside an early answer. Closing with bytes unread resets the connection, and a
    /// client that is still writing would then lose the answer (SEND-13).
    pub(super) fn discard_rest(self) {
        if self.ended {
            return;
        }
        let mut rest = Limited::new(self.body, MOST_DISCARDED_BYTES);
        tokio::spawn(timeout(LONGEST_DISCARD, async move {
            while let Some(Ok(_)) = rest.frame().await {}
        }));
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = match Pin::new(&mut self.body).poll_frame(context) {
            Poll::Ready(frame) => frame.map(|frame| frame.map_err(io::Error::other)),
            Poll::Pending => Some(Err(ready!(self.pace.poll_overdue(context)))),
        };
        if let Some(Ok(frame)) = &frame {
            self.pace.advance(frame.data_ref().map_or(0, Bytes::len));
        }
        self.ended = !matches!(frame, Some(Ok(_)));
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
