//! The files in which a command saves its report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::bail;
use hubcheck_reports::{Form, Report};

use crate::arguments::output_file;

#[derive(clap::Args)]
pub struct Outputs {
    /// Save the report as JSON, which `hubcheck report` reads
    #[arg(long, value_name = "FILE", value_parser = output_file, help_heading = "Reports")]
    json: Option<PathBuf>,
    /// Save the report as JUnit XML, for a CI system
    #[arg(long, value_name = "FILE", value_parser = output_file, help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Save the report as one HTML page
    #[arg(long, value_name = "FILE", value_parser = output_file, help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Save a summary as Markdown, for a pull request
    #[arg(long, value_name = "FILE", value_parser = output_file, help_heading = "Reports")]
    markdown: Option<PathBuf>,
}

impl Outputs {
    /// Writes each file that was asked for, atomically. One that fails does not cost the others.
    pub fn save(&self, report: &Report) -> anyhow::Result<()> {
        let (mut named, mut errors) = (BTreeSet::new(), Vec::new());
        for (form, file) in self.files() {
            if !named.insert(file) {
                errors.push(format!("{} is named twice, and holds one format", file.display()));
            } else if let Err(error) = report.write(form, file) {
                errors.push(error.to_string());
            }
        }
        if !errors.is_empty() {
            bail!(errors.join("; "));
        }
        Ok(())
    }

    /// The files that were asked for.
    pub fn files(&self) -> impl Iterator<Item = (Form, &PathBuf)> {
        let files = [
            (Form::Json, &self.json),
            (Form::Junit, &self.junit),
            (Form::Html, &self.html),
            (Form::Markdown, &self.markdown),
        ];
        files.into_iter().filter_map(|(form, file)| Some((form, file.as_ref()?)))
    }
}
