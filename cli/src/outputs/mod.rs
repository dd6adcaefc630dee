//! Where a command saves its report, and where it prints.

mod claim;
pub mod command_line;
mod destination;
pub mod origin;

use anyhow::ensure;
use hubcheck_reports::terminal::{self, Detail};
use hubcheck_reports::{Form, Report};

pub use self::claim::parse_and_claim;
pub use self::destination::{Destination, Printer};

#[derive(clap::Args)]
pub struct Outputs {
    /// Save the report as JSON, which `hubcheck report` reads; for any format, - is standard output
    #[arg(long, value_name = "FILE", value_parser = Destination::parse, help_heading = "Reports")]
    json: Option<Destination>,
    /// Save the report as JUnit XML, for a CI system
    #[arg(long, value_name = "FILE", value_parser = Destination::parse, help_heading = "Reports")]
    junit: Option<Destination>,
    /// Save the report as one HTML page
    #[arg(long, value_name = "FILE", value_parser = Destination::parse, help_heading = "Reports")]
    html: Option<Destination>,
    /// Save a summary as Markdown, for a pull request
    #[arg(long, value_name = "FILE", value_parser = Destination::parse, help_heading = "Reports")]
    markdown: Option<Destination>,
    /// Print every cause, with its whole exchange and all of its checks
    #[arg(long, help_heading = "Reports")]
    verbose: bool,
}

impl Outputs {
    /// The report as it is printed.
    pub fn text(&self, report: &Report) -> String {
        terminal::render_in(report, if self.verbose { Detail::Full } else { Detail::Brief })
    }

    /// Saves each format that was asked for, and then prints `text`. One that fails does not cost
    /// the others, and the files come first, since a stream may block.
    pub fn publish(&self, report: &Report, text: &str) -> anyhow::Result<()> {
        let mut wanted: Vec<_> = self.wanted().collect();
        wanted.sort_by_key(|(_, place)| **place == Destination::StandardOutput);
        let mut printer = Printer::beside(wanted.iter().map(|(_, place)| *place));
        let save = |(form, place): (Form, &Destination)| place.write(&report.render(form)?);
        let saved: Vec<_> = wanted.into_iter().map(save).collect();
        printer.print(text);
        all_of(saved.into_iter().chain([printer.finish()]))
    }

    /// Whether no format was asked for.
    pub fn is_empty(&self) -> bool {
        self.wanted().next().is_none()
    }

    fn wanted(&self) -> impl Iterator<Item = (Form, &Destination)> {
        let places = [
            (Form::Json, &self.json),
            (Form::Junit, &self.junit),
            (Form::Html, &self.html),
            (Form::Markdown, &self.markdown),
        ];
        places.into_iter().filter_map(|(form, place)| Some((form, place.as_ref()?)))
    }
}

/// Every error among `results`, as one.
pub fn all_of(results: impl IntoIterator<Item = anyhow::Result<()>>) -> anyhow::Result<()> {
    let errors = results.into_iter().filter_map(Result::err);
    let errors: Vec<_> = errors.map(|error| format!("{error:#}")).collect();
    ensure!(errors.is_empty(), errors.join("; "));
    Ok(())
}
