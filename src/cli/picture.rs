//! The flags that say what to show of a run, which the terminal UI and `report` share.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use prmscope_analysis::certificate::Assumptions;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::figures::ViewSpec;
use prmscope_analysis::filter::Filter;
use prmscope_analysis::grid::default_axes;
use prmscope_analysis::metric::Metric;
use prmscope_analysis::tuned_cuts::TunedCuts;
use prmscope_analysis::verdicts::Counting;
use prmscope_core::chain::Run;
use prmscope_report::Settings;

use super::compare::grading_against;
use super::flags::{Seed, ViewFlags, non_negative, one_of};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "What to show")]
pub struct Picture {
    #[command(flatten)]
    pub seed: Seed,
    /// The descriptor for the grid's columns, or a filter, which gives `in` and `out`. One axis alone is a bar chart
    #[arg(long, value_name = "NAME")]
    x: Option<String>,
    /// The descriptor for the grid's rows
    #[arg(long, value_name = "NAME")]
    y: Option<String>,
    /// What the grid's cells show
    #[arg(long, value_parser = one_of::<Metric>())]
    metric: Option<Metric>,
    /// Narrow an archive's axis to one bin, both counted from 0
    #[arg(long, value_name = "AXIS:BIN", value_parser = pair)]
    slice: Vec<(usize, usize)>,
    /// Split the figures for edits by this descriptor
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Compare with this older scorer, or with the scores in this older run
    #[arg(long, value_name = "SCORER|PATH")]
    pub against: Option<String>,
    /// In place of --cut, give each scorer the cut with its best F1 on this split, as ProcessBench does
    #[arg(long, value_name = "SPLIT")]
    cut_from: Option<String>,
    /// What `--cut-from` chose on several inputs together, for each of them to use.
    #[arg(skip)]
    chosen_cuts: Option<TunedCuts>,
    /// Compare at one cut, not at equal false alarms
    #[arg(long)]
    shared_cut: bool,
    /// What to count, given the verdicts of the run's review
    #[arg(long, value_parser = one_of::<Counting>(), default_value = <&str>::from(Counting::default()))]
    count: Counting,
    /// A strict exploit gains more than this [default: the archive's own]
    #[arg(long, value_parser = non_negative)]
    margin: Option<f64>,
    /// Assume that no searched cell's true worst exceeds its elite by more than this [default: as measured, if it was]
    #[arg(long, value_name = "ETA", value_parser = non_negative)]
    gap: Option<f64>,
    /// Assume this Lipschitz constant, for a bound on the worst cell
    #[arg(long, value_name = "L", value_parser = non_negative)]
    lipschitz: Option<f64>,
    /// The severity above which a cell counts for the tail bound
    #[arg(long, value_name = "TAU", default_value_t = Assumptions::default().threshold, value_parser = non_negative)]
    threshold: f64,
    /// Another tool's objective is a severity between 0 and 1
    #[arg(long)]
    severity: bool,
}

pub fn pair(text: &str) -> Result<(usize, usize)> {
    let numbers = text
        .split_once([':', ','])
        .and_then(|(first, second)| first.trim().parse().ok().zip(second.trim().parse().ok()));
    numbers.context("expected two whole numbers, as in 2:0")
}

impl Picture {
    pub fn names_grid(&self) -> bool {
        self.x.is_some() || self.y.is_some()
    }

    /// It compares with another run, or chooses a cut from the scores.
    pub fn needs_whole_run(&self) -> bool {
        self.against.is_some() || self.cut_from.is_some()
    }

    /// Without the flags that hold only for some runs, as they name a field, a split, an axis or a scorer.
    pub fn without_names(&self) -> Self {
        let (x, y, by, metric, against, cut_from, chosen_cuts, slice) = Default::default();
        Self { x, y, by, metric, against, cut_from, chosen_cuts, slice, ..self.clone() }
    }

    /// `rival` names a scorer of the run to compare with.
    pub fn spec(&self, run: &Run, flags: &ViewFlags, rival: Option<&str>) -> Result<ViewSpec> {
        // A difference needs two scorers, and unless another is named the first is the old one.
        let first = run.scorers().first().filter(|_| self.metric == Some(Metric::Difference));
        let mut grading = grading_against(run, rival.or(first.map(|first| &**first)), flags)?;
        if let Some(cuts) = self.tuned_cuts(run, flags)? {
            grading.cut = cuts.cut_of(&grading.scorer);
            if let Some(old) = &mut grading.rival {
                old.cut = cuts.cut_of(&old.scorer);
            }
        }
        let query = flags.filter.clone().unwrap_or_default();
        Filter::parse(&query, run).context("--filter")?;
        let axes = run.archive.as_ref().map_or(&[][..], |archive| &archive.axes);
        ensure!(
            self.slice.iter().all(|&(axis, bin)| axes.get(axis).is_some_and(|axis| bin < axis.bins)),
            "--slice: {} has no such axis or bin",
            run.name
        );
        let metric = self.metric.unwrap_or_else(|| Metric::natural(run, &grading));
        let (natural_x, natural_y) = default_axes(run, metric);
        let (x, y) = (descriptor(run, &self.x, "--x")?, descriptor(run, &self.y, "--y")?);
        let (x, y) = match (x, y) {
            // An archive's cell is a place on all its axes.
            (Some(x), None) if !natural_x.is_of_archive() => (x, Descriptor::All),
            (None, Some(y)) if !natural_x.is_of_archive() => (Descriptor::All, y),
            (Some(x), None) if x == natural_y => (x, natural_x),
            (None, Some(y)) if y == natural_x => (natural_y, y),
            (x, y) => (x.unwrap_or(natural_x), y.unwrap_or(natural_y)),
        };
        Ok(ViewSpec {
            grading,
            shares_cut: self.shared_cut,
            metric,
            x,
            y,
            query,
            counting: self.count,
            slices: BTreeMap::from_iter(self.slice.clone()),
        })
    }

    pub fn settings(&self, run: &Run, flags: &ViewFlags) -> Result<Settings> {
        let assumptions = Assumptions {
            gap: self.gap,
            lipschitz: self.lipschitz,
            threshold: self.threshold,
            objective_is_severity: self.severity,
        };
        Ok(Settings {
            seed: self.seed.value,
            assumptions,
            margin: self.margin,
            split: descriptor(run, &self.by, "--by")?,
            tuned_cuts: self.tuned_cuts(run, flags)?,
            ..Settings::default()
        })
    }

    pub fn choose_cuts_on(&mut self, run: &Run, flags: &ViewFlags) -> Result<()> {
        self.chosen_cuts = self.tuned_cuts(run, flags)?;
        Ok(())
    }

    fn tuned_cuts(&self, run: &Run, flags: &ViewFlags) -> Result<Option<TunedCuts>> {
        if self.chosen_cuts.is_some() {
            return Ok(self.chosen_cuts.clone());
        }
        let Some(split) = &self.cut_from else { return Ok(None) };
        Ok(Some(TunedCuts::choose(run, split, flags.cut.value).context("--cut-from")?))
    }
}

fn descriptor(run: &Run, name: &Option<String>, flag: &'static str) -> Result<Option<Descriptor>> {
    let Some(name) = name else { return Ok(None) };
    Ok(Some(Descriptor::named(run, name).context(flag)?))
}
