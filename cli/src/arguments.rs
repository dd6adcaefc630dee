//! Values from the command line and the environment, each refused early if it cannot work.

use std::fs::OpenOptions;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use tempfile::NamedTempFile;

/// A seed that is short enough to type, and for any JSON reader to keep exact.
pub fn random_seed() -> u64 {
    rand::random::<u32>().into()
}

/// `NAME=VALUE`.
pub fn assignment(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// `HOST:PORT` to listen on.
pub fn listen_address(text: &str) -> anyhow::Result<SocketAddr> {
    match text.to_socket_addrs() {
        Ok(mut addresses) => addresses.next().context("the host has no address"),
        Err(cause) => bail!("{cause}; expected HOST:PORT, such as 127.0.0.1:8088"),
    }
}

/// Where a result will be saved. A typing error shows now rather than after the run.
pub fn output_file(text: &str) -> anyhow::Result<PathBuf> {
    ensure!(text != "-", "it must be a file");
    let file = std::path::absolute(text)?;
    ensure!(!file.is_dir(), "it is a folder");
    let folder = file.parent().filter(|it| it.is_dir()).context("its folder does not exist")?;
    match file.symlink_metadata() {
        // A link or a device is written through, and anything else is made anew in its folder.
        Ok(existing) if !existing.is_file() => {
            if file.is_file() || !file.exists() {
                writable(OpenOptions::new().append(true).create(true).open(&file))?;
            }
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => writable::<()>(Err(error))?,
        _ => writable(NamedTempFile::new_in(folder))?,
    }
    Ok(file)
}

/// A folder that results will be saved in. It is made when there is one to save.
pub fn output_folder(text: &str) -> anyhow::Result<PathBuf> {
    let folder = std::path::absolute(text)?;
    let nearest = folder.ancestors().find(|path| path.exists());
    ensure!(nearest.is_none_or(|path| path.is_dir()), "a file is in its place");
    writable(nearest.map(NamedTempFile::new_in).transpose())?;
    Ok(folder)
}

fn writable<T>(attempt: io::Result<T>) -> anyhow::Result<()> {
    attempt.map(drop).map_err(|error| anyhow!("it cannot be written: {}", error.kind()))
}
