//! `prmscope report`

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::console::{print, print_json, read_run, say, tell_of};
use super::flags::Shared;
use super::picture::Picture;
use crate::analysis::View;
use crate::analysis::axis::Axis;
use crate::analysis::compare::Rival;
use crate::analysis::figures::{Selection, ViewSpec};
use crate::analysis::filter::Filter;
use crate::analysis::grid::Grid;
use crate::analysis::rollouts::Training;
use crate::analysis::verdicts::Verdicts;
use crate::chain::Run;
use crate::control::Control;
use crate::jobs::load::{self, ReadOptions};
use crate::jobs::save::Output;
use crate::jobs::saved_filters;
use crate::report::gate::Gate;
use crate::report::{Settings, heatmap, json, pages, text};
use crate::text::numbers::counted;
use crate::workflow::against;
use crate::workflow::export::{self, ExportFormat};
use crate::workspace::Workspace;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Files, folders, URLs, or - for standard input. JSON and exports pool them; text gives each its own report
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Add 95% intervals from a bootstrap over problems
    #[arg(long, visible_alias = "bootstrap")]
    intervals: bool,
    /// Rank pairs of descriptors by how well they predict failure on held-out problems
    #[arg(long)]
    rank_grids: bool,
    /// Exit with 1 if a figure of the JSON report meets this, as in 'fpr>0.3'
    #[arg(long, value_name = "CONDITION")]
    fail_if: Vec<Gate>,
    /// Write a self-contained HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the heatmap as SVG, or as PNG if FILE ends in .png
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write the chains in view as CSV, or in brief to a .md or .tex file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write the grid's cells with their intervals: as Markdown if FILE ends in .md, LaTeX if in .tex, or else CSV
    #[arg(long, value_name = "FILE")]
    cells: Option<PathBuf>,
    /// Write a row for each step in view, in the same three ways
    #[arg(long, value_name = "FILE")]
    steps: Option<PathBuf>,
    /// Write all the tables of the report, in the same three ways
    #[arg(long, value_name = "FILE")]
    tables: Option<PathBuf>,
    /// Write the chains in view as a chain file
    #[arg(long, value_name = "FILE")]
    chains: Option<PathBuf>,
    /// Keep --filter under this name, for use as `saved=NAME` or as an axis in any run
    #[arg(long, value_name = "NAME")]
    save_filter: Option<String>,
    /// Forget the filter of this name
    #[arg(long, value_name = "NAME")]
    forget_filter: Option<String>,
    #[command(flatten)]
    picture: Picture,
}

/// One run, as the flags would have it seen.
struct Subject {
    view: View,
    spec: ViewSpec,
    verdicts: Arc<Verdicts>,
    settings: Settings,
    left_out: usize,
}

pub fn run(args: &Args, shared: &Shared, control: &Control) -> Result<()> {
    let wanted = [
        (ExportFormat::Html, &args.html),
        (ExportFormat::Svg, &args.svg),
        (ExportFormat::Csv, &args.csv),
        (ExportFormat::Cells, &args.cells),
        (ExportFormat::Steps, &args.steps),
        (ExportFormat::Tables, &args.tables),
        (ExportFormat::Chains, &args.chains),
    ];
    let inputs: Vec<PathBuf> =
        args.paths.iter().cloned().chain(args.picture.against.iter().map(PathBuf::from)).collect();
    let mut outputs = Vec::new();
    for (kind, path) in wanted {
        if let Some(path) = path {
            outputs.push((kind, Output::new(path, &inputs)?));
        }
    }
    let searches_text =
        shared.filter.as_deref().is_some_and(Filter::reads_step_text) || args.picture.names_descriptor();
    let needs_text = !outputs.is_empty() || searches_text || args.picture.against.is_some();
    let mut runs = read(&args.paths, needs_text, shared, control)?;
    if args.json || !outputs.is_empty() {
        runs = vec![Workspace::pool(runs)?];
    }
    let subjects =
        runs.into_iter().map(|run| subject(run, args, shared, control)).collect::<Result<Vec<Subject>>>()?;

    if let Some(subject) = subjects.first() {
        keep_filters(args, &subject.spec.query, &subject.view.run)?;
    }

    let mut tripped = Ok(());
    for (number, subject) in subjects.iter().enumerate() {
        let Subject { view, settings, spec, left_out, .. } = subject;
        if !subject.verdicts.is_empty() || *left_out > 0 {
            say(format!(
                "{}: counting {}, which leaves out {}; --count changes that",
                view.run.name,
                spec.counting.name(),
                counted(*left_out, "chain")
            ));
        }
        if let Some(caveat) = Verdicts::caveat(view) {
            say(caveat);
        }
        let make_grid =
            || Grid::new(view, spec.metric, Axis::new(view, spec.x.clone()), Axis::new(view, spec.y.clone()));
        let grid = LazyCell::new(make_grid);
        for (kind, output) in &outputs {
            export::write(
                *kind,
                view,
                &grid,
                &Settings { intervals: true, is_printed: false, ..settings.clone() },
                output,
            )?;
        }
        let only = shared.scorer.is_some();
        if args.json || !args.fail_if.is_empty() {
            let mut report = json::report(view, settings, only);
            if *left_out > 0 {
                report["left_out"] = (*left_out).into();
            }
            if let Some(caveat) = Verdicts::caveat(view) {
                report["counting_caveat"] = caveat.into();
            }
            if args.rank_grids {
                report["grids"] = json::telling_grids(view);
            }
            if tripped.is_ok() {
                tripped = args.fail_if.iter().try_for_each(|gate| gate.check(&report));
            }
            if args.json {
                // After the gates, which would take any cell's `fpr` for the run's.
                if args.picture.names_grid() {
                    report["cells"] = json::cells(view, &grid);
                    if let Some(sentence) = heatmap::reversal(&grid) {
                        report["reversal"] = sentence.into();
                    }
                }
                print_json(&report)?;
            }
        }
        if !args.json && outputs.is_empty() {
            let gap = if number == 0 { "" } else { "\n" };
            print(&format!(
                "{gap}{}",
                text::render_screenful(&pages::summary(view, settings, !only, make_grid))
            ))?;
            let mut page = pages::about(view);
            if let Some(training) = Training::of(view) {
                page.0.extend(pages::training(view, &training).0);
            }
            page.0.extend(pages::all(view, settings, !only).0);
            if args.rank_grids
                && let Some(grids) = pages::telling_grids(view)
            {
                page.0.extend(grids.0);
            }
            print(&text::render(&page))?;
        }
    }
    if let [before, after] = &subjects[..]
        && let Some(page) = pages::before_and_after(&before.view, &after.view, &before.settings)
    {
        print(&text::render(&page))?;
    }
    // Freeing a large run chain by chain takes longer than ending the process.
    std::mem::forget(subjects);
    tripped
}

fn keep_filters(args: &Args, query: &str, run: &Run) -> Result<()> {
    let file = saved_filters::usual_file();
    if let Some(name) = &args.save_filter {
        ensure!(!query.trim().is_empty(), "--save-filter needs a --filter to save");
        saved_filters::save(file.as_deref(), name, query, run).context("--save-filter")?;
        say(format!("saved; use it as --filter saved={name}, or as --x saved={name}"));
    }
    if let Some(name) = &args.forget_filter {
        saved_filters::save(file.as_deref(), name, "", run).context("--forget-filter")?;
    }
    Ok(())
}

/// Most of a large file is the text of its steps, which the figures need only for edits and verdicts.
/// Whether it has any shows only once it is read, so it may have to be read again.
fn read(paths: &[PathBuf], needs_text: bool, shared: &Shared, control: &Control) -> Result<Vec<Workspace>> {
    const LARGE: u64 = 16 << 20;
    let is_large_file =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() > LARGE);
    let drops_step_text = !needs_text && paths.iter().all(is_large_file);
    let runs = load::load_all(paths, &ReadOptions { drops_step_text, ..shared.read_options() }, control)?;
    if drops_step_text
        && runs
            .iter()
            .any(|run| Workspace::has_verdicts(run) || run.chains().iter().any(|chain| chain.edit.is_some()))
    {
        drop(runs);
        return read(paths, true, shared, control);
    }
    for run in &runs {
        tell_of(run);
    }
    Ok(runs.into_iter().map(Workspace::open_for_figures).collect())
}

fn subject(workspace: Workspace, args: &Args, shared: &Shared, control: &Control) -> Result<Subject> {
    let (run, mut verdicts) = workspace.into_parts();
    let (run, rival) = with_rival(run, &args.picture, shared, control)?;
    if args.picture.against.is_some() {
        verdicts.attach(&run);
    }
    let mut spec = args.picture.spec(&run, shared, rival.as_deref())?;
    if spec.grading.rival.is_none() && shared.scorer.is_none() && !args.json {
        let other = run.scorers().iter().find(|other| **other != spec.grading.scorer);
        spec.grading.rival = other.map(|scorer| Rival { scorer: Arc::clone(scorer), cut: shared.cut });
    }
    let settings = Settings {
        intervals: args.intervals,
        is_printed: true,
        is_rival_implied: rival.is_none(),
        axes: Some((spec.x.clone(), spec.y.clone())),
        ..args.picture.settings(&run, shared)?
    };
    let verdicts = Arc::new(verdicts);
    let Selection { view, left_out, .. } = Selection::of(Arc::new(run), &spec, &verdicts, None);
    Ok(Subject { view, spec, verdicts, settings, left_out })
}

/// Where `--against` names another run, joins its scores to this one. Returns the scorer to compare with.
pub fn with_rival(
    run: Run,
    picture: &Picture,
    shared: &Shared,
    control: &Control,
) -> Result<(Run, Option<String>)> {
    let Some(path) = picture.against.as_ref().filter(|name| against::names_other_run(&run, name)) else {
        return Ok((run, picture.against.clone()));
    };
    let other = read_run(path.as_ref(), shared, control)?;
    let (joined, rival) =
        against::join(run, other, shared.scorer.as_deref(), shared.cut, shared.agg).context("--against")?;
    Ok((joined, Some(rival)))
}
