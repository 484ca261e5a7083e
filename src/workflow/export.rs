//! Writing a view in the forms that people take away.

use anyhow::Result;

use crate::analysis::View;
use crate::analysis::grid::Grid;
use crate::analysis::verdicts::Verdicts;
use crate::chain::Run;
use crate::jobs::save::Output;
use crate::report::{Settings, html, svg, tables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Chains,
    Csv,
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
        ExportFormat::Csv => write_csv(&tables::chains(view), output),
        ExportFormat::Svg => output.write_text(&svg::heatmap(view, grid)),
        ExportFormat::Html => output.write_text(&html::report(view, grid, settings)),
    }
}

pub fn write_csv(records: &[tables::Record], output: &Output) -> Result<()> {
    let destination =
        if output.file().is_some() { tables::Destination::File } else { tables::Destination::Stream };
    output.write(|out| tables::write_csv(records, destination, out))
}

/// Returns how many chains the verdicts changed.
pub fn write_corrected(mut run: Run, verdicts: &Verdicts, output: &Output) -> Result<usize> {
    let changed = verdicts.correct(&mut run);
    run.provenance.insert("corrected_by_review".to_owned(), changed.into());
    output.write_run(&run)?;
    Ok(changed)
}
