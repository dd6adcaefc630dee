//! Saving and loading reports.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Exploration, FORMAT, Report, Simulation, html, junit, markdown};

/// A form in which a report is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// All of it, to be read again.
    Json,
    /// JUnit XML, for a CI system.
    Junit,
    /// One page that loads nothing else.
    Html,
    /// A summary for a pull request.
    Markdown,
}

/// Why a report could not be saved or loaded.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file could not be written.
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    /// The file could not be read.
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    /// A command empties its outputs when it starts.
    #[error("{0} is empty: the command that was to write it did not finish")]
    Empty(PathBuf),
    /// The file is not JSON of a report's shape.
    #[error("{0} is not a hubcheck report: {1}")]
    Malformed(PathBuf, serde_json::Error),
    /// The file names another format or version.
    #[error("{0} has the format {1:?}; this hubcheck reads {FORMAT:?}")]
    OtherFormat(PathBuf, String),
}

/// The result of judging one hub.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Report")]
struct Saved<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// One entry for each separate fault, the gravest first. It follows from `checks`, and is
    /// derived anew when the report is read.
    #[serde(default)]
    causes: Vec<Cause<'a>>,
    /// What became of each operation under each disturbance. It follows from `checks` too.
    #[serde(default, skip_serializing_if = "Exploration::is_empty")]
    exploration: Exploration<'a>,
}

impl<'a> Saved<'a> {
    fn of(report: &'a Report) -> Self {
        Self { report, causes: report.causes(), exploration: report.exploration() }
    }
}

impl Report {
    /// The JSON Schema of a saved report.
    pub fn schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Saved).as_value())
    }

    /// The text of the report in `form`.
    pub fn render(&self, form: Form) -> io::Result<String> {
        Ok(match form {
            Form::Json => serde_json::to_string_pretty(&Saved::of(self))? + "\n",
            Form::Junit => junit::render(self).map_err(io::Error::other)?,
            Form::Html => html::render(self),
            Form::Markdown => markdown::render(self),
        })
    }

    /// Saves the report. A reader sees the old file or the whole new one, never a part.
    pub fn write(&self, form: Form, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        self.render(form)
            .and_then(|text| replace_file(path, &text))
            .map_err(|error| FileError::Write(path.into(), error))
    }

    /// Saves the report as [`Form::Json`].
    pub fn write_json(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        self.write(Form::Json, path)
    }

    /// Loads a report that [`Report::write_json`] saved.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: String,
        }

        let path = path.as_ref();
        let json = &read_text(path)?;
        if json.is_empty() {
            return Err(FileError::Empty(path.into()));
        }
        let malformed = |error| FileError::Malformed(path.into(), error);
        let Versioned { format } = serde_json::from_str(json).map_err(malformed)?;
        if format != FORMAT {
            return Err(FileError::OtherFormat(path.into(), format));
        }
        let mut report: Self = serde_json::from_str(json).map_err(malformed)?;
        // Serde takes any fault in a flattened `Option` for its absence.
        if report.simulation.is_none() {
            report.simulation = Simulation::within(json).map_err(malformed)?;
        }
        Ok(report)
    }
}

/// The text of a file, which is UTF-8 unless a byte-order mark says otherwise.
pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    fs::File::open(path)
        .and_then(|file| io::read_to_string(DecodeReaderBytes::new(file)))
        .map_err(|error| FileError::Read(path.into(), error))
}

/// Writes a file so that a reader sees the old one or the whole new one.
pub fn replace_file(path: &Path, content: &str) -> io::Result<()> {
    // Renaming over a link, pipe or device such as /dev/stdout would destroy it.
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, content);
    }
    // Unlike a plain temporary file, one made this way has the user's usual permissions.
    let mut draft = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(path), |at| fs::File::create_new(at))?;
    draft.write_all(content.as_bytes())?;
    draft.persist(path)?;
    Ok(())
}
