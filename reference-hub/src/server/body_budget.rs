//! The bound on large bodies that are on their way in or out. The hub's core knows nothing of it.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body::{Body, Frame, SizeHint};
use hubcheck_common::{Responder, Upload};
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::SECOND;

use crate::Hub;
use crate::exchange::{Refusal, gate};

/// A body up to this size is not counted, so large transfers cannot keep it out. The listener's
/// bound on connections is the bound on these.
const SMALL_BYTES: usize = 64 << 10;
/// The room in each direction, in envelopes of the largest size.
const ROOM_IN_ENVELOPES: u64 = 6;
const LEAST_ROOM: u64 = 8 << 20;

/// A hub, with the bytes that its large bodies hold. Each direction has its own room, so that
/// clients that do not read cannot stop uploads.
pub(super) struct BodyBudget {
    hub: Hub,
    uploads: Arc<AtomicUsize>,
    answers: Arc<AtomicUsize>,
}

/// The bytes that one body adds to its direction's total, until this is dropped.
struct Reservation {
    total: Arc<AtomicUsize>,
    room: usize,
    bytes: usize,
}

/// An upload that reserves its bytes as they arrive, so a stalled one holds only what it has sent.
struct CountedUpload<'a> {
    body: &'a mut Upload,
    arrived: usize,
    reservation: Reservation,
    is_refused: bool,
}

/// An answer that keeps its reservation until the connection has written it, or has ended.
struct CountedAnswer {
    body: Bytes,
    _reservation: Reservation,
}

impl BodyBudget {
    pub(super) fn around(hub: Hub) -> Self {
        Self { hub, uploads: Arc::default(), answers: Arc::default() }
    }
}

impl Responder for BodyBudget {
    /// The hub's answer, unless there is no room for it or for the request.
    async fn respond(
        &self,
        request: Request<&mut Upload>,
        client: IpAddr,
    ) -> Option<Response<Bytes>> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let room = self.hub.current().limit(Limit::EnvelopeBytes).saturating_mul(ROOM_IN_ENVELOPES);
        let room = room.max(LEAST_ROOM).try_into().unwrap_or(usize::MAX);
        let reserve = |total: &Arc<_>| Reservation { total: Arc::clone(total), room, bytes: 0 };
        let (head, body) = request.into_parts();
        let only_reads = only_reads(&head.method, head.uri.path());
        let reservation = reserve(&self.uploads);
        let mut upload = CountedUpload { body, arrived: 0, reservation, is_refused: false };
        let response = self.hub.handle(Request::from_parts(head, &mut upload), client).await?;

        // What has taken effect cannot be refused. Its answer is large only where it repeats the
        // request, so it takes over the request's reservation.
        let mut reservation = if only_reads { reserve(&self.answers) } else { upload.reservation };
        let fits = !only_reads || reservation.grow_to(response.body().len());
        let counted = |body| Bytes::from_owner(CountedAnswer { body, _reservation: reservation });
        let is_served = fits && !upload.is_refused;
        Some(if is_served { response.map(counted) } else { busy(&method, uri.path()) })
    }
}

fn only_reads(method: &Method, path: &str) -> bool {
    let queries = [Route::RelayPoll, Route::DirectoryBucket, Route::FedBucket];
    method.is_safe() || queries.iter().any(|route| route.path() == path)
}

fn busy(method: &Method, path: &str) -> Response<Bytes> {
    let reason = if gate::is_federation(path) { Reason::SourceRate } else { Reason::RateLimited };
    let sentence = "This hub is moving all the large bodies it can; wait for Retry-After.";
    let response = Refusal::new(reason, sentence).retry_in(SECOND).into_response();
    gate::finish(method, gate::allow_browsers(path, response))
}

impl Reservation {
    /// The direction's `total` with this body at `bytes`, if that fits. A body that is larger than
    /// the room fits when it is alone, or it never would.
    fn total_with(&self, bytes: usize, total: usize) -> Option<usize> {
        (total - self.bytes).checked_add(bytes).filter(|&total| total <= self.room.max(bytes))
    }

    fn could_grow_to(&self, bytes: usize) -> bool {
        bytes <= SMALL_BYTES || self.total_with(bytes, self.total.load(Relaxed)).is_some()
    }

    fn grow_to(&mut self, bytes: usize) -> bool {
        if bytes <= SMALL_BYTES {
            return true;
        }
        let grown = self.total.try_update(Relaxed, Relaxed, |total| self.total_with(bytes, total));
        grown.map(|_| self.bytes = bytes).is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl Body for CountedUpload<'_> {
    type Data = Bytes;
    type Error = ();

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, ()>>> {
        let Self { body, arrived, reservation, is_refused } = self.get_mut();
        // A declared length that does not fit is refused unread.
        let declared = body.size_hint().lower().try_into().unwrap_or(usize::MAX);
        *is_refused = *arrived == 0 && !reservation.could_grow_to(declared);
        if *is_refused {
            return Poll::Ready(Some(Err(())));
        }
        Poll::Ready(ready!(Pin::new(body).poll_frame(context)).map(|frame| {
            let frame = frame.map_err(drop)?;
            *arrived += frame.data_ref().map_or(0, Bytes::len);
            *is_refused = !reservation.grow_to(*arrived);
            if *is_refused { Err(()) } else { Ok(frame) }
        }))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl AsRef<[u8]> for CountedAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
