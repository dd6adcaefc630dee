//! The file of `--identity`, which keeps a hub's AID from one start to the next.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::read_json_text;

const FORMAT: &str = "hubcheck-hub-identity/1";

/// The identity in `file`, which is made first, dated `now`, if it does not exist.
pub fn read_or_create(file: &Path, now: u64) -> anyhow::Result<Identity> {
    if !file.exists() {
        create(file, now).with_context(|| format!("cannot create {}", file.display()))?;
    }
    read(file).with_context(|| format!("cannot use {} as an identity", file.display()))
}

fn create(file: &Path, now: u64) -> anyhow::Result<()> {
    let seed = b64::encode(rand::random::<[u8; 32]>());
    let stored = json!({"format": FORMAT, "seed": seed, "created_ms": now});
    let file = std::path::absolute(file)?;
    let folder = file.parent().filter(|folder| folder.is_dir());
    // A temporary file has mode 0600, and takes the name only once it is whole.
    let mut draft = NamedTempFile::new_in(folder.context("its folder does not exist")?)?;
    writeln!(draft, "{stored:#}")?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(())
}

/// No error repeats a value, since any of them may be the seed.
fn read(file: &Path) -> anyhow::Result<Identity> {
    let stored: Value = serde_json::from_str(&read_json_text(file)?)?;
    ensure!(stored["format"] == FORMAT, "its format is not {FORMAT:?}");
    let seed = stored["seed"]
        .as_str()
        .and_then(|seed| b64::decode_array(seed).ok());
    Ok(Identity::hub(
        seed.context("its seed is not 32 bytes of base64url")?,
        stored["created_ms"]
            .as_u64()
            .context("its created_ms is not a time")?,
    ))
}
