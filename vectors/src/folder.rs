//! Generated files on disk: writing them, and finding where they have drifted.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::index::{self, Index};
use crate::{Files, read_text, snapshot};

/// Lines shown of one file's difference.
const DIFF_LINES: usize = 40;
/// Unchanged lines shown around a change.
const CONTEXT_LINES: usize = 2;

/// A folder of vectors that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", .path.display())]
pub struct FolderError {
    path: PathBuf,
    cause: String,
}

/// Makes `folder` hold `files`, and returns how many were written or removed.
///
/// Everything is written aside first and then moved into place, so a failure to write leaves the
/// old vectors whole. Only files that the folder's own index lists are replaced or removed, and
/// the registry of another wire version stays.
pub fn write(folder: &Path, files: &Files) -> Result<usize, FolderError> {
    let ours = listed(folder)?;
    let mut changed = Vec::new();
    for (name, content) in files {
        let path = folder.join(name);
        match read(&path)? {
            Some(old) if old == *content => {}
            Some(_) if !ours.contains(name) && !snapshot::is_path(name) => {
                let cause = "is in the way, and was not generated; move it or choose another --out";
                return Err(FolderError::new(&path, cause));
            }
            _ => changed.push((name, content)),
        }
    }
    // The index goes last, so that an interrupted run still knows which old files to remove.
    changed.sort_by_key(|(name, _)| *name == index::FILE);

    fs::create_dir_all(folder).map_err(at(folder))?;
    let aside = tempfile::tempdir_in(folder).map_err(at(folder))?;
    let mut moves = Vec::new();
    for (number, (name, content)) in changed.into_iter().enumerate() {
        let (from, to) = (aside.path().join(number.to_string()), folder.join(name));
        fs::create_dir_all(to.parent().unwrap_or(folder)).map_err(at(&to))?;
        fs::write(&from, content).map_err(at(&to))?;
        moves.push((from, to));
    }
    let stale = stale(folder, &ours, files);
    for path in stale.iter().map(|name| folder.join(name)) {
        fs::remove_file(&path).map_err(at(&path))?;
    }
    for (from, to) in &moves {
        fs::rename(from, to).map_err(at(to))?;
    }
    Ok(moves.len() + stale.len())
}

/// For each file in which `folder` differs from `files`, the lines that say how.
pub fn drift(folder: &Path, files: &Files) -> Result<Vec<Vec<String>>, FolderError> {
    fs::read_dir(folder).map_err(at(folder))?;
    let mut differences = Vec::new();
    for (name, content) in files {
        match read(&folder.join(name))? {
            Some(found) if found == *content => {}
            Some(found) => differences.push(diff(name, &found, content)),
            None => differences.push(vec![format!("{name} is missing")]),
        }
    }
    let stale = stale(folder, &listed(folder)?, files).into_iter();
    differences.extend(stale.map(|name| vec![format!("{name} is no longer generated")]));
    Ok(differences)
}

impl FolderError {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// Turns a cause into an error about `path`.
pub(crate) fn at<E: Display>(path: &Path) -> impl Fn(E) -> FolderError {
    move |cause| FolderError::new(path, cause)
}

/// The text of a file that exists, without what an editor or a checkout may have added.
pub(crate) fn read(path: &Path) -> Result<Option<String>, FolderError> {
    match read_text(path) {
        Ok(text) => Ok(Some(text.replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(FolderError::new(path, error)),
    }
}

/// The files that an earlier generation left in `folder`.
fn listed(folder: &Path) -> Result<Vec<String>, FolderError> {
    let path = folder.join(index::FILE);
    let Some(text) = read(&path)? else {
        return Ok(Vec::new());
    };
    let mut names = Index::parse(&text).map_err(at(&path))?.files;
    names.push(index::FILE.to_owned());
    Ok(names)
}

fn stale(folder: &Path, listed: &[String], files: &Files) -> Vec<String> {
    let is_stale = |name: &&String| {
        !files.contains_key(*name) && !snapshot::is_path(name) && folder.join(name).is_file()
    };
    listed.iter().filter(is_stale).cloned().collect()
}

fn diff(name: &str, found: &str, generated: &str) -> Vec<String> {
    let text = TextDiff::from_lines(found, generated)
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .header(&format!("{name} (in the folder)"), &format!("{name} (generated)"))
        .to_string();
    let mut lines = text.lines().map(str::to_owned);
    let mut shown: Vec<_> = lines.by_ref().take(DIFF_LINES).collect();
    match lines.count() {
        0 => {}
        more => shown.push(format!("... and {more} more lines")),
    }
    shown
}
