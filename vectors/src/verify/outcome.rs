//! What a verification found.

use std::fmt;

/// The result for a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    /// Each file that we know, present or not.
    pub files: Vec<FileOutcome>,
    /// The other entries of the folder.
    pub uncovered_files: Vec<String>,
}

/// The result for one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileOutcome {
    /// The file's name.
    pub name: String,
    /// How many values came out as the file has them.
    pub reproduced: usize,
    /// How many negative cases were refused as the file says.
    pub refused: usize,
    /// How many values were only read, to compute others.
    pub inputs: usize,
    /// Each disagreement, with the member that it concerns.
    pub failures: Vec<String>,
    /// The members that were neither read nor compared, prose aside.
    pub uncovered: Vec<String>,
}

impl Verification {
    /// Whether every known file is there and agrees with us.
    pub fn is_sound(&self) -> bool {
        !self.files.is_empty() && self.files.iter().all(FileOutcome::is_sound)
    }

    fn total(&self, count: impl Fn(&FileOutcome) -> usize) -> usize {
        self.files.iter().map(count).sum()
    }
}

impl FileOutcome {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Whether something was checked, and nothing failed.
    pub fn is_sound(&self) -> bool {
        self.failures.is_empty() && self.reproduced + self.refused > 0
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.files.iter().map(|file| file.name.len()).max().unwrap_or_default();
        for file in &self.files {
            let FileOutcome { name, reproduced, refused, inputs, .. } = file;
            let mark = if file.is_sound() { "ok" } else { "FAILED" };
            write!(f, "{mark:6}  {name:width$}  {reproduced:3} reproduced  ")?;
            writeln!(f, "{refused:3} refused  {inputs:3} inputs")?;
            for failure in &file.failures {
                writeln!(f, "        {failure}")?;
            }
            for member in &file.uncovered {
                writeln!(f, "        not covered: {member}")?;
            }
        }
        for name in &self.uncovered_files {
            writeln!(f, "not covered: {}", name.escape_debug())?;
        }
        writeln!(
            f,
            "{}: {} reproduced, {} refused, {} failed; not covered: {} files, {} members",
            if self.is_sound() { "sound" } else { "NOT SOUND" },
            self.total(|file| file.reproduced),
            self.total(|file| file.refused),
            self.total(|file| file.failures.len()),
            self.uncovered_files.len(),
            self.total(|file| file.uncovered.len()),
        )
    }
}
