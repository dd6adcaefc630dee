//! One TCP connection to the hub, on which a request can go out in any pieces.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::{Reply, Request, Transport, TransportError};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;

/// Only so that a hub that hangs ends the test.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CHUNK_BYTES: usize = 256 << 10;

pub struct Line(BufReader<TcpStream>);

/// How a body's end is marked.
#[derive(Clone, Copy, Debug)]
pub enum Framing {
    Declared(usize),
    Chunked,
}

/// A transport with exactly one connection, which it never opens again: a pool would hide a drop.
#[derive(Default)]
pub struct OneLine(OnceCell<Mutex<Line>>);

impl Line {
    pub async fn open(url: &str) -> Self {
        let stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// Sends the head of `request`.
    pub async fn begin(&mut self, request: &Request, framing: Framing) {
        let mut head = format!("{} {} HTTP/1.1\r\nhost: hub\r\n", request.method, request.target);
        head.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        head += &match framing {
            Framing::Declared(length) => format!("content-length: {length}\r\n\r\n"),
            Framing::Chunked => "transfer-encoding: chunked\r\n\r\n".to_owned(),
        };
        self.write(head.as_bytes()).await;
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        timeout(LONGEST_WAIT, self.0.write_all(bytes)).await.unwrap().unwrap();
    }

    /// Sends all of `request`, and only then reads.
    pub async fn exchange(&mut self, request: &Request, framing: Framing) -> Reply {
        self.begin(request, framing).await;
        if let Framing::Chunked = framing {
            for chunk in request.body.chunks(CHUNK_BYTES).chain([&[][..]]) {
                let size = format!("{:x}\r\n", chunk.len());
                self.write(&[size.as_bytes(), chunk, b"\r\n"].concat()).await;
            }
        } else {
            self.write(&request.body).await;
        }
        self.reply_to(request).await
    }

    pub async fn reply_to(&mut self, request: &Request) -> Reply {
        Reply::new(request.clone(), self.answer().await.unwrap())
    }

    /// The status of the next answer, of which nothing is consumed.
    pub async fn peek_status(&mut self) -> u16 {
        status_in(timeout(LONGEST_WAIT, self.0.fill_buf()).await.unwrap().unwrap())
    }

    pub async fn answer(&mut self) -> io::Result<http::Response<Bytes>> {
        timeout(LONGEST_WAIT, self.read_answer()).await.unwrap()
    }

    async fn read_answer(&mut self) -> io::Result<http::Response<Bytes>> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut response = http::Response::builder().status(status_in(head.as_bytes()));
        let mut body = Vec::new();
        for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
            if name == "content-length" {
                body = vec![0; value.parse().unwrap()];
            }
            response = response.header(name, value);
        }
        self.0.read_exact(&mut body).await?;
        Ok(response.body(body.into()).unwrap())
    }
}

#[async_trait]
impl Transport for OneLine {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let address = request.uri().authority().unwrap().clone();
        let open = async || Mutex::new(Line::open(address.as_str()).await);
        let mut line = self.0.get_or_init(open).await.lock().await;
        let request = Request::from(request);
        line.begin(&request, Framing::Declared(request.body.len())).await;
        line.write(&request.body).await;
        line.answer().await.map_err(|error| TransportError::Broken(error.to_string()))
    }
}

fn status_in(head: &[u8]) -> u16 {
    let digits = head.split(|&byte| byte == b' ').nth(1).unwrap();
    str::from_utf8(digits).unwrap().parse().unwrap()
}
