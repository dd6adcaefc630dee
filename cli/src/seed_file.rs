//! Private files that keep an identity's seed from one start to the next.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use hubcheck_client::Clock;
use hubcheck_targets::text_file;
use hubcheck_wire::b64;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

/// A secret, and when it was made.
pub struct Seed {
    pub bytes: [u8; 32],
    pub created_ms: u64,
}

/// Makes `file` with a new seed, unless it exists, and tells whether it did.
pub fn create_if_missing(file: &Path, format: &str) -> anyhow::Result<bool> {
    let missing = !file.exists();
    if missing {
        create(file, format).with_context(|| format!("cannot create {}", file.display()))?;
    }
    Ok(missing)
}

/// No error repeats a value, since any of them may be the seed.
pub fn read(file: &Path, format: &str) -> anyhow::Result<Seed> {
    let read = || {
        let stored: Value = serde_json::from_str(&text_file::read_json(file)?)?;
        ensure!(stored["format"] == format, "its format is not {format:?}");
        let bytes = stored["seed"].as_str();
        let bytes = bytes.and_then(|seed| b64::decode_array(seed).ok());
        let created_ms = stored["created_ms"].as_u64();
        Ok(Seed {
            bytes: bytes.context("its seed is not 32 bytes of base64url")?,
            created_ms: created_ms.context("its created_ms is not a time")?,
        })
    };
    read().with_context(|| format!("cannot use {} as an identity", file.display()))
}

fn create(file: &Path, format: &str) -> anyhow::Result<()> {
    let seed = b64::encode(rand::random::<[u8; 32]>());
    let stored = json!({"format": format, "seed": seed, "created_ms": Clock::system().now_ms()});
    let file = std::path::absolute(file)?;
    let folder = file.parent().filter(|folder| folder.is_dir());
    // A temporary file has mode 0600, and takes the name only once it is whole.
    let mut draft = NamedTempFile::new_in(folder.context("its folder does not exist")?)?;
    writeln!(draft, "{stored:#}")?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(())
}
