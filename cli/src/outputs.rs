//! The files in which a command saves its report.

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
    /// Save a summary as Markdown, for a pull request
    #[arg(long, value_name = "FILE", value_parser = output_file, help_heading = "Reports")]
    markdown: Option<PathBuf>,
}

impl Outputs {
    /// Writes each file that was asked for, atomically. One that fails does not cost the others.
    pub fn save(&self, report: &Report) -> anyhow::Result<()> {
        let errors: Vec<_> = self
            .files()
            .filter_map(|(form, file)| report.write(form, file).err())
            .map(|error| error.to_string())
            .collect();
        if !errors.is_empty() {
            bail!(errors.join("; "));
        }
        Ok(())
    }

    fn files(&self) -> impl Iterator<Item = (Form, &PathBuf)> {
        let files = [
            (Form::Json, &self.json),
            (Form::Junit, &self.junit),
            (Form::Markdown, &self.markdown),
        ];
        files
            .into_iter()
            .filter_map(|(form, file)| Some((form, file.as_ref()?)))
    }
}
