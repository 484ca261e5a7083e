//! Writing a view in the forms that people take away.

use std::path::Path;

use anyhow::{Result, bail};
use prmscope_analysis::View;
use prmscope_analysis::corrections::{self, Corrections};
use prmscope_analysis::grid::Grid;
use prmscope_core::chain::Run;
use prmscope_formats::own_parquet;
use prmscope_report::page::{Page, Tone};
use prmscope_report::sheet::{self, Format};
use prmscope_report::{Settings, Subject, html, left_out, listings, pages, png, provenance, svg, tables};

use super::suite;
use crate::jobs::load;
use crate::jobs::output_kind::{OutputKind, names_parquet};
use crate::jobs::save::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Chains,
    /// The chains as a table. It and the next three are Parquet, Markdown or LaTeX if the file's name says so.
    Csv,
    Cells,
    Steps,
    /// All those of the report.
    Tables,
    /// PNG if the file's name says so.
    Svg,
    Html,
}

impl ExportFormat {
    /// Of the file that it makes at `path`.
    pub fn kind(self, path: &Path) -> OutputKind {
        match self {
            Self::Csv if names_parquet(path) => OutputKind::Chains,
            Self::Chains => OutputKind::Chains,
            Self::Csv | Self::Cells | Self::Steps | Self::Tables => OutputKind::Table,
            Self::Svg => OutputKind::Picture,
            Self::Html => OutputKind::WebPage,
        }
    }
}

pub fn write(
    kind: ExportFormat,
    view: &View,
    grid: &Grid,
    settings: &Settings,
    output: &Output,
) -> Result<()> {
    write_inputs(kind, None, &[Subject { view, grid, settings }], output)
}

/// Each input has figures of its own, after those of all `together` if they may be pooled. A chain or a step is listed once.
pub fn write_inputs(
    kind: ExportFormat,
    together: Option<Subject<'_>>,
    inputs: &[Subject<'_>],
    output: &Output,
) -> Result<()> {
    let output = &inputs.iter().fold(output.clone(), |output, input| output.about(&input.view.run));
    let listed = if together.is_some() { together.as_slice() } else { inputs };
    let measured: Vec<Subject<'_>> = together.into_iter().chain(inputs.iter().copied()).collect();
    let format = sheet_format(output);
    let write_pages = |page_of: fn(&Subject<'_>) -> Page| {
        let pages: Vec<Page> = measured.iter().map(page_of).collect();
        let names = measured.iter().map(|subject| subject.view.run.name.as_str());
        output.write(|out| sheet::write_pages(format, &Vec::from_iter(names.zip(&pages)), out))
    };
    match kind {
        ExportFormat::Chains => output.write_run(&concatenated(listed)?.into_run()),
        ExportFormat::Csv => {
            let view = concatenated(listed)?;
            match format {
                Format::Csv(_) => write_csv(&tables::chains(&view), output),
                Format::Parquet => output.write_run(&view.into_run()),
                format => output.write(|out| listings::write_chains(&view, format, out)),
            }
        }
        ExportFormat::Steps => output.write(|out| listings::write_steps(listed, format, out)),
        ExportFormat::Cells => write_pages(|subject| listings::cells(subject.view, subject.grid)),
        ExportFormat::Tables => write_pages(|subject| {
            Page([lead(subject).0, pages::all(subject.view, subject.settings, true).0].concat())
        }),
        ExportFormat::Svg if output.has_extension("png") => {
            let picture = png::render(&svg::heatmaps(&measured))?;
            output.write(|out| Ok(out.write_all(&picture)?))
        }
        ExportFormat::Svg => output.write_text(&svg::heatmaps(&measured)),
        ExportFormat::Html => {
            let parts: Vec<_> = measured.iter().map(|subject| (*subject, lead(subject))).collect();
            output.write_text(&html::report(&parts))
        }
    }
}

/// The chains in view of every input as one view, to be listed and not measured.
fn concatenated(inputs: &[Subject<'_>]) -> Result<View> {
    let [first, others @ ..] = inputs else { bail!("no input was given") };
    let tagged = |view: &View| {
        let mut run = Run::clone(&view.run);
        corrections::add_step_tags(&mut run, &view.verdicts);
        run
    };
    if others.is_empty() {
        return Ok(View { run: tagged(first.view).into(), ..first.view.clone() });
    }
    let (mut runs, mut chains, mut offset) = (Vec::new(), Vec::new(), 0);
    for Subject { view, .. } in inputs {
        chains.extend(view.chains.iter().map(|index| index + offset));
        offset += view.run.chains().len();
        runs.push(tagged(view));
    }
    Ok(View { chains: chains.into(), ..View::whole(load::join(runs)?, first.view.grading.clone()) })
}

/// What a report starts with: what it left out, the course of a training, the findings and the pinned cases.
fn lead(&Subject { view, settings, .. }: &Subject<'_>) -> Page {
    let mut page = Page::default();
    for sentence in left_out::sentences(view) {
        page.text(Tone::Warning, sentence);
    }
    page.0.extend(pages::training_and_changes(view, settings).unwrap_or_default().0);
    page.0.extend(pages::findings(view, settings).unwrap_or_default().0);
    page.0.extend(listings::disputes(view).0);
    match suite::pinned_page(view) {
        Ok(pinned) => page.0.extend(pinned.unwrap_or_default().0),
        Err(error) => {
            page.heading("Pinned cases");
            let cause = provenance::message(&format!("{error:#}"), &view.run);
            page.text(Tone::Warning, format!("The pinned cases cannot be read: {cause}"));
        }
    }
    page
}

/// Its tables as CSV or Parquet, or with their headings and notes as Markdown or LaTeX, by the file's name.
pub fn write_page(page: &Page, output: &Output) -> Result<()> {
    output.write(|out| sheet::write_pages(sheet_format(output), &[("", page)], out))
}

pub fn sheet_format(output: &Output) -> Format {
    if output.has_extension("md") || output.has_extension("markdown") {
        Format::Markdown
    } else if output.has_extension("tex") {
        Format::Latex
    } else if output.is_parquet() {
        Format::Parquet
    } else {
        Format::Csv(destination(output))
    }
}

fn destination(output: &Output) -> tables::Destination {
    if output.file().is_some() { tables::Destination::File } else { tables::Destination::Stream }
}

/// Or Parquet, if the file's name says so.
pub fn write_csv(records: &[tables::Record], output: &Output) -> Result<()> {
    if output.is_parquet() {
        return output.write(|out| own_parquet::write_table(vec!["id".to_owned()], records, out));
    }
    output.write(|out| tables::write_csv(records, destination(output), out))
}

/// The chains in view, with the parents of their edits. Returns how they differ from those of `before`.
pub fn write_corrected(view: View, before: &Run, output: &Output) -> Result<Corrections> {
    let mut verdicts = (*view.verdicts).clone();
    let mut run = view.into_run();
    verdicts.attach(&run);
    corrections::correct(&mut run, &verdicts);
    let changed = Corrections::between(before, &run, &verdicts);
    run.provenance.insert("corrected_by_review".to_owned(), changed.total().into());
    output.write_run(&run)?;
    Ok(changed)
}
