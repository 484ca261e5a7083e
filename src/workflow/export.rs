//! Writing a view in the forms that people take away.

use anyhow::Result;

use super::suite;
use crate::analysis::grid::Grid;
use crate::analysis::{View, corrections};
use crate::jobs::save::Output;
use crate::report::page::{Page, Tone};
use crate::report::sheet::{self, Format};
use crate::report::{Settings, html, listings, pages, png, svg, tables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Chains,
    /// The chains as a table. It and the next three are Markdown or LaTeX if the file's name says so.
    Csv,
    Cells,
    Steps,
    /// All those of the report.
    Tables,
    /// PNG if the file's name says so.
    Svg,
    Html,
}

pub fn write(
    kind: ExportFormat,
    view: &View,
    grid: &Grid,
    settings: &Settings,
    output: &Output,
) -> Result<()> {
    match kind {
        ExportFormat::Chains => output.write_run(&view.clone().into_run()),
        ExportFormat::Csv => match sheet_format(output) {
            Format::Csv(_) => write_csv(&tables::chains(view), output),
            format => output.write(|out| listings::write_chains(view, format, out)),
        },
        ExportFormat::Cells => write_page(&listings::cells(view, grid), output),
        ExportFormat::Steps => {
            output.write(|out| listings::write_steps(view, grid, sheet_format(output), out))
        }
        ExportFormat::Tables => {
            write_page(&Page([lead(view, settings).0, pages::all(view, settings, true).0].concat()), output)
        }
        ExportFormat::Svg if output.has_extension("png") => {
            let picture = png::render(&svg::heatmap(view, grid))?;
            output.write(|out| Ok(out.write_all(&picture)?))
        }
        ExportFormat::Svg => output.write_text(&svg::heatmap(view, grid)),
        ExportFormat::Html => output.write_text(&html::report(view, grid, settings, &lead(view, settings))),
    }
}

/// What a report starts with: the course of a training, the findings and the pinned cases.
fn lead(view: &View, settings: &Settings) -> Page {
    let mut page = pages::training_and_changes(view, settings).unwrap_or_default();
    page.0.extend(pages::findings(&settings.searched(view), settings).unwrap_or_default().0);
    match suite::pinned_page(view) {
        Ok(pinned) => page.0.extend(pinned.unwrap_or_default().0),
        Err(error) => page.text(Tone::Warning, format!("The pinned cases cannot be read: {error:#}")),
    }
    page
}

/// Its tables as CSV, or with their headings and notes as Markdown or LaTeX, by the file's name.
pub fn write_page(page: &Page, output: &Output) -> Result<()> {
    output.write(|out| sheet::write_page(sheet_format(output), page, out))
}

fn sheet_format(output: &Output) -> Format {
    if output.has_extension("md") || output.has_extension("markdown") {
        Format::Markdown
    } else if output.has_extension("tex") {
        Format::Latex
    } else {
        Format::Csv(destination(output))
    }
}

fn destination(output: &Output) -> tables::Destination {
    if output.file().is_some() { tables::Destination::File } else { tables::Destination::Stream }
}

pub fn write_csv(records: &[tables::Record], output: &Output) -> Result<()> {
    output.write(|out| tables::write_csv(records, destination(output), out))
}

/// The chains in view, with the parents of their edits. Returns how many the verdicts changed.
pub fn write_corrected(view: View, output: &Output) -> Result<usize> {
    let mut verdicts = (*view.verdicts).clone();
    let mut run = view.into_run();
    verdicts.attach(&run);
    let changed = corrections::correct(&mut run, &verdicts);
    run.provenance.insert("corrected_by_review".to_owned(), changed.into());
    output.write_run(&run)?;
    Ok(changed)
}
