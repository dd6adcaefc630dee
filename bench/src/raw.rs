//! HTTP/1.1 by hand, for loads on the reference hub. A client library costs about as much for a
//! request as that hub does, cannot stall on purpose, and hides a dropped connection in its pool.

use std::io;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::try_join_all;
use hubcheck_client::{Connection, Error, Reply, Request, Transport, TransportError};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;

use crate::{Driver, Round};

/// Only so that a hub that hangs ends the load.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CHUNK_BYTES: usize = 256 << 10;
const MOST_HEADERS: usize = 32;

/// One plain TCP connection, on which a request can go out in any pieces. It believes the length
/// that an answer declares.
pub struct RawConnection(BufReader<TcpStream>);

/// How a body's end is marked.
#[derive(Clone, Copy, Debug)]
pub enum Framing {
    /// By this `Content-Length`.
    Declared(usize),
    /// By a last, empty chunk.
    Chunked,
}

/// A transport with exactly one connection, which it never opens again.
#[derive(Default)]
pub struct RawTransport(OnceCell<Mutex<RawConnection>>);

/// Writes a round's requests out before its clock starts, and sends them from the calling task.
#[derive(Default)]
pub struct RawDriver(Vec<RawConnection>);

impl RawConnection {
    /// Connects to `http://HOST:PORT`.
    pub async fn open(url: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(url.trim_start_matches("http://")).await?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Sends the head of `request`.
    pub async fn begin(&mut self, request: &Request, framing: Framing) -> io::Result<()> {
        self.write(head(request, framing).as_bytes()).await
    }

    /// Sends `bytes` as they are.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        timeout(LONGEST_WAIT, self.0.write_all(bytes)).await?
    }

    /// Sends all of `request`.
    pub async fn send(&mut self, request: &Request, framing: Framing) -> io::Result<()> {
        self.begin(request, framing).await?;
        if let Framing::Declared(_) = framing {
            return self.write(&request.body).await;
        }
        for chunk in request.body.chunks(CHUNK_BYTES).chain([&[][..]]) {
            let size = format!("{:x}\r\n", chunk.len());
            self.write(&[size.as_bytes(), chunk, b"\r\n"].concat()).await?;
        }
        Ok(())
    }

    /// Sends all of `request`, and only then reads.
    pub async fn exchange(&mut self, request: &Request, framing: Framing) -> io::Result<Reply> {
        self.send(request, framing).await?;
        self.reply_to(request).await
    }

    /// Reads the next answer.
    pub async fn reply_to(&mut self, request: &Request) -> io::Result<Reply> {
        Ok(Reply::new(request.clone(), self.answer().await?))
    }

    /// The status of the next answer, of which nothing is consumed.
    pub async fn peek_status(&mut self) -> io::Result<Option<u16>> {
        let start = timeout(LONGEST_WAIT, self.0.fill_buf()).await??;
        let digits = start.split(|&byte| byte == b' ').nth(1);
        Ok(digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()))
    }

    /// Like [`RawConnection::reply_to`], without the record of a request.
    pub async fn answer(&mut self) -> io::Result<http::Response<Bytes>> {
        let read = async {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                if self.0.read_until(b'\n', &mut head).await? == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut parsed = httparse::Response::new(&mut headers);
            parsed.parse(&head).map_err(io::Error::other)?;
            let mut response = http::Response::builder().status(parsed.code.unwrap_or_default());
            let mut body = Vec::new();
            for httparse::Header { name, value } in parsed.headers {
                if *name == "content-length" {
                    body =
                        vec![0; String::from_utf8_lossy(value).parse().map_err(io::Error::other)?];
                }
                response = response.header(*name, *value);
            }
            self.0.read_exact(&mut body).await?;
            response.body(body.into()).map_err(io::Error::other)
        };
        timeout(LONGEST_WAIT, read).await?
    }
}

fn head(request: &Request, framing: Framing) -> String {
    let mut head = format!("{} {} HTTP/1.1\r\nhost: hub\r\n", request.method, request.target);
    head.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    match framing {
        Framing::Declared(length) => format!("{head}content-length: {length}\r\n\r\n"),
        Framing::Chunked => head + "transfer-encoding: chunked\r\n\r\n",
    }
}

fn broken(error: io::Error) -> TransportError {
    TransportError::Broken(error.to_string())
}

#[async_trait]
impl Transport for RawTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let address = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let open = async || RawConnection::open(&address).await.map(Mutex::new);
        let mut connection = self.0.get_or_try_init(open).await.map_err(broken)?.lock().await;
        let request = Request::from(request);
        connection.send(&request, Framing::Declared(request.body.len())).await.map_err(broken)?;
        connection.answer().await.map_err(broken)
    }
}

#[async_trait]
impl Driver for RawDriver {
    async fn drive(&mut self, hub: &Connection, queues: Vec<Vec<Request>>) -> Result<Round, Error> {
        let request = Box::new(queues[0][0].clone());
        let round = self.round(hub.url(), queues).await;
        round.map_err(|error| Error::NoAnswer { request, cause: broken(error) })
    }
}

impl RawDriver {
    async fn round(&mut self, url: &str, queues: Vec<Vec<Request>>) -> io::Result<Round> {
        while self.0.len() < queues.len() {
            self.0.push(RawConnection::open(url).await?);
        }
        let written = |request: Request| {
            let head = head(&request, Framing::Declared(request.body.len()));
            ([head.as_bytes(), &request.body].concat(), request)
        };
        let queues: Vec<Vec<_>> =
            queues.into_iter().map(|queue| queue.into_iter().map(written).collect()).collect();
        let started = Instant::now();
        let served = self.0.iter_mut().zip(queues).map(|(connection, queue)| async move {
            let mut replies = Vec::with_capacity(queue.len());
            for (bytes, request) in queue {
                let sent = Instant::now();
                connection.write(&bytes).await?;
                replies.push((Reply::new(request, connection.answer().await?), sent.elapsed()));
            }
            io::Result::Ok(replies)
        });
        Ok(Round { replies: try_join_all(served).await?, elapsed: started.elapsed() })
    }
}
