//! Every input of the hub, on disk: a line of JSON, and then the body.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::IpAddr;
use std::path::Path;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use hubcheck_common::Clock;
use hubcheck_common::operator::Action;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Input {
    /// A process has started, with the test clock at `now_ms`. Only the first seed is used.
    Start { seed: [u8; 32], now_ms: u64 },
    /// The head of a request, and the declared length of its body.
    Request { method: String, uri: String, headers: Headers, length: u64, client: IpAddr },
    /// An operator's action, or a look at the state.
    Control(Option<Action>),
    /// A request's body or a peer's response. Without a head, it did not arrive.
    Reply { question: u64, head: Option<(u16, Headers)> },
    /// It is time to pull from the peers.
    Sync,
    /// Time has passed.
    Tick,
    /// See [`Bug::TwoCommits`](crate::Bug::TwoCommits).
    SecondCommit,
}

/// Each byte of a value is one character.
#[derive(Default, Serialize, Deserialize)]
pub struct Headers(Vec<(String, String)>);

pub struct Entry {
    /// The machine's time.
    pub at_ms: u64,
    pub input: Input,
    pub body: Bytes,
}

/// It is never synced: what has been written outlives a SIGKILL, though not a power cut.
pub struct Journal {
    file: File,
    uncommitted: Vec<u8>,
}

impl Entry {
    pub fn now(input: Input) -> Self {
        Self { at_ms: Clock::system().now_ms(), input, body: Bytes::new() }
    }

    /// `None` at the end, and for an entry that a crash has torn.
    fn read(from: &mut impl BufRead) -> io::Result<Option<Self>> {
        let (mut line, mut body) = (Vec::new(), Vec::new());
        from.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Ok(None);
        }
        let (at_ms, input, length) = serde_json::from_slice(&line)?;
        let is_whole = from.take(length).read_to_end(&mut body)? as u64 == length;
        Ok(is_whole.then(|| Self { at_ms, input, body: body.into() }))
    }
}

impl Journal {
    /// Hands each whole entry to `redo`. It fails while another process has the folder.
    pub fn open(folder: &Path, mut redo: impl FnMut(Entry)) -> io::Result<Self> {
        let file =
            File::options().read(true).append(true).create(true).open(folder.join("journal"))?;
        file.try_lock()?;
        let (mut reader, mut whole) = (BufReader::new(&file), 0);
        while let Some(entry) = Entry::read(&mut reader)? {
            redo(entry);
            whole = reader.stream_position()?;
        }
        file.set_len(whole)?;
        Ok(Self { file, uncommitted: Vec::new() })
    }

    pub fn append(&mut self, Entry { at_ms, input, body }: &Entry) -> io::Result<()> {
        serde_json::to_writer(&mut self.uncommitted, &(at_ms, input, body.len()))?;
        self.uncommitted.push(b'\n');
        self.uncommitted.write_all(body)
    }

    pub fn commit(&mut self) -> io::Result<()> {
        self.file.write_all(&std::mem::take(&mut self.uncommitted))
    }
}

impl From<&HeaderMap> for Headers {
    fn from(map: &HeaderMap) -> Self {
        let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
        Self(map.iter().map(|(name, value)| (name.to_string(), text(value))).collect())
    }
}

impl Headers {
    pub fn to_map(&self) -> HeaderMap {
        let header = |(name, value): &(String, String)| {
            let bytes = Vec::from_iter(value.chars().map(|it| it as u8));
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(bytes).ok()?))
        };
        self.0.iter().filter_map(header).collect()
    }
}
