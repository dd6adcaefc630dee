//! A load that takes less of its core than the fastest answer takes of the server's.
//!
//! An HTTP client library costs more for each request than a bare hyper route does, and would be
//! what is measured. So requests are written out beforehand, and answers are parsed afterwards.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_bench::{Driver, Round};
use hubcheck_client::{Connection, Error, Reply, Request, TransportError};

const MOST_HEADERS: usize = 16;
const READ_BYTES: usize = 64 << 10;

/// One blocking connection for each lane, served in turn by the calling thread.
#[derive(Default)]
pub struct Sockets(Vec<TcpStream>);

/// An answer's bytes, and its latency.
type Heard = (Vec<u8>, Duration);

#[async_trait]
impl Driver for Sockets {
    async fn drive(&mut self, hub: &Connection, lanes: Vec<Vec<Request>>) -> Result<Round, Error> {
        let request = Box::new(lanes[0][0].clone());
        let broken = |cause: anyhow::Error| TransportError::Broken(cause.to_string());
        self.round(hub.url(), lanes).map_err(|it| Error::NoAnswer { request, cause: broken(it) })
    }
}

impl Sockets {
    /// The lanes are equally long.
    pub fn round(&mut self, url: &str, lanes: Vec<Vec<Request>>) -> anyhow::Result<Round> {
        while self.0.len() < lanes.len() {
            self.0
                .push_mut(TcpStream::connect(url.trim_start_matches("http://"))?)
                .set_nodelay(true)?;
        }
        let written: Vec<Vec<_>> =
            lanes.iter().map(|it| it.iter().map(written).collect()).collect();
        let started = Instant::now();
        let heard = self.exchange(&written)?;
        let elapsed = started.elapsed();
        let record = |(request, (bytes, latency)): (Request, Heard)| {
            Ok((Reply::new(request, parsed(bytes.into())?), latency))
        };
        let lanes = lanes.into_iter().zip(heard);
        let lanes =
            lanes.map(|(requests, heard)| requests.into_iter().zip(heard).map(record).collect());
        Ok(Round { lanes: lanes.collect::<anyhow::Result<_>>()?, elapsed })
    }

    fn exchange(&mut self, lanes: &[Vec<Vec<u8>>]) -> anyhow::Result<Vec<Vec<Heard>>> {
        let (mut heard, mut buffer) = (vec![Vec::new(); lanes.len()], vec![0; READ_BYTES]);
        let mut sent = vec![Instant::now(); lanes.len()];
        for turn in 0..=lanes[0].len() {
            for (lane, (socket, requests)) in self.0.iter_mut().zip(lanes).enumerate() {
                if turn > 0 {
                    heard[lane].push((read_answer(socket, &mut buffer)?, sent[lane].elapsed()));
                }
                if let Some(request) = requests.get(turn) {
                    sent[lane] = Instant::now();
                    socket.write_all(request)?;
                }
            }
        }
        Ok(heard)
    }
}

fn written(Request { method, target, headers, body, .. }: &Request) -> Vec<u8> {
    let lines: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = format!("content-length: {}", body.len());
    let head = format!("{method} {target} HTTP/1.1\r\nhost: localhost\r\n{length}\r\n{lines}\r\n");
    [head.as_bytes(), body].concat()
}

fn read_answer(socket: &mut TcpStream, buffer: &mut [u8]) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while whole_length(&bytes)?.is_none_or(|length| bytes.len() < length) {
        let count = socket.read(buffer)?;
        ensure!(count > 0, "the server closed the connection");
        bytes.extend_from_slice(&buffer[..count]);
    }
    Ok(bytes)
}

/// Of the answer that begins with `bytes`, once its head is complete.
fn whole_length(bytes: &[u8]) -> anyhow::Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let httparse::Status::Complete(head) = httparse::Response::new(&mut headers).parse(bytes)?
    else {
        return Ok(None);
    };
    let length = headers.iter().find(|header| header.name == "content-length");
    let length = str::from_utf8(length.context("an answer has no length")?.value)?;
    Ok(Some(head + length.parse::<usize>()?))
}

fn parsed(bytes: Bytes) -> anyhow::Result<http::Response<Bytes>> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut head = httparse::Response::new(&mut headers);
    let body = bytes.slice(head.parse(&bytes)?.unwrap()..);
    Ok(http::Response::builder().status(head.code.unwrap_or_default()).body(body)?)
}
