//! Holds our formats against the vector files that the protocol's authors publish.
//!
//! Each file has a module that walks it with an [`object::Object`]. Whatever that walk does not
//! touch is reported as not covered, so a file that grows cannot pass for more than was checked.

mod access;
mod card;
mod dack;
mod directory;
mod kel;
mod liab;
mod object;
mod outcome;
mod regpow;
mod review;
mod sealed;
mod seeds;
mod session;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::object::{Checked, Object};
pub use self::outcome::{FileOutcome, Verification};
use crate::text;

/// The largest published file has 41 kB.
const MOST_BYTES: u64 = 4 << 20;

type Walk = fn(&Object) -> Checked;

const FILES: &[(&str, Walk)] = &[
    ("vec-access-1.json", access::verify),
    ("vec-dack-1.json", dack::verify),
    ("vec-dir-1.json", directory::verify),
    ("vec-kel-2b.json", kel::verify),
    ("vec-liab-1.json", liab::verify),
    ("vec-regpow-1.json", regpow::verify),
    ("vec-review-2.json", review::verify),
    ("vec-sealed-2a.json", sealed::verify),
    ("vec-session-1.json", session::verify),
    ("golden-card.json", card::verify_card),
    ("golden-jwks.json", card::verify_jwks),
];

/// Why a folder cannot be verified at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The folder is missing or cannot be listed.
    #[error("cannot read the folder {}", .0.display())]
    Folder(PathBuf, #[source] io::Error),
    /// It holds none of the files.
    #[error("{} holds no known vector file, such as {}", .0.display(), FILES[0].0)]
    NoVectors(PathBuf),
}

/// Reproduces each positive value and refuses each negative one in the vector files of `dir`.
/// A known file that is absent counts as failed.
pub fn verify(dir: &Path) -> Result<Verification, Error> {
    let mut names = list(dir).map_err(|cause| Error::Folder(dir.to_owned(), cause))?;
    if !FILES.iter().any(|(name, _)| names.contains(*name)) {
        return Err(Error::NoVectors(dir.to_owned()));
    }
    let files = FILES.iter().map(|&(name, walk)| {
        names.remove(name);
        match read(&dir.join(name)) {
            Ok(document) => object::walk(name, &document, walk),
            Err(cause) => FileOutcome {
                failures: vec![format!("cannot be read: {cause}")],
                ..FileOutcome::new(name)
            },
        }
    });
    Ok(Verification { files: files.collect(), uncovered_files: names.into_iter().collect() })
}

fn list(dir: &Path) -> io::Result<BTreeSet<String>> {
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    fs::read_dir(dir)?.map(|entry| entry.map(name)).collect()
}

fn read(path: &Path) -> io::Result<Value> {
    let mut bytes = Vec::new();
    let length = File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if length as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it has over {MOST_BYTES} bytes")));
    }
    Ok(serde_json::from_str(&text::decode(&*bytes)?)?)
}
