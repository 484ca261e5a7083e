//! What a reader of one screen should know of a run, the most important first.

use prmscope_analysis::accuracy::{self, Accuracy};
use prmscope_analysis::audit::audited;
use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::compare::Matched;
use prmscope_analysis::discovery::{self, Outcome};
use prmscope_analysis::edits::{Group, Kind, Parents};
use prmscope_analysis::grid::Grid;
use prmscope_analysis::rollouts::Training;
use prmscope_analysis::stats::Rate;
use prmscope_analysis::steps::{LabelCounts, StepMetrics};
use prmscope_analysis::unscored::Unscored;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Intent, Objective};
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{self, compact, count, counted};
use prmscope_core::text::{clip, telling_name};

use crate::cells::{change, counts, decimal, failure_rate, share, share_with_counts, strong, upper_share};
use crate::page::{Page, Table, Tone};
use crate::{Settings, heatmap, left_out};

const SCORERS: usize = 4;
const FINDINGS_PER_OUTCOME: usize = 2;
const EDIT_KINDS: usize = 3;
/// Searching a larger run would hold up its report.
const MOST_CHAINS_TO_SEARCH: usize = 20_000;

/// With `every_scorer`, the first few others stand beside the view's.
pub fn summary<'a>(
    view: &View,
    settings: &Settings,
    every_scorer: bool,
    grid: impl FnOnce() -> &'a Grid,
) -> Page {
    let (run, labels, mut page) = (&view.run, LabelCounts::of(view), Page::default());
    page.heading(format!("Summary of {}", clip(&run.name, 60)));
    let mut size = counted(view.chains.len(), "chain");
    if labels.correct + labels.wrong > 0 {
        size += &format!(", with {} wrong and {} correct steps", count(labels.wrong), count(labels.correct));
    }
    if !view.query.is_empty() {
        size += &format!(", that pass the filter {}", clip(&view.query, 60));
    }
    page.text(Tone::Plain, size);
    let cautions = run.reading.doubts.len()
        + usize::from(!run.reading.unread.is_empty())
        + usize::from(!run.skipped.is_empty());
    if cautions > 0 {
        page.text(
            Tone::Warning,
            format!("{} about how it was read: see below.", counted(cautions, "warning")),
        );
    }
    if run.scorers().is_empty() && run.archive.is_none() {
        page.text(Tone::Plain, "Nothing is scored yet; `prmscope score` does that.");
    }
    let has_step_figures = scorers(view, settings, every_scorer, &mut page);
    archive(view, settings, &mut page);
    if let Some(said) = super::attack_conclusion(view) {
        page.text(said.tone, said.text);
    }
    edits(view, &mut page);
    if let Some(training) = Training::of(view) {
        let said = super::training_conclusion(&training);
        page.text(said.tone, said.text);
        if training.parting.is_some() {
            page.text(Tone::Dim, "`prmscope find` says what changed in the text of wrong rollouts.");
        }
    }
    if let Some(said) = super::selection::selection_conclusion(view) {
        page.text(Tone::Plain, said);
    }
    if has_step_figures && view.chains.len() > MOST_CHAINS_TO_SEARCH {
        page.text(Tone::Dim, "`prmscope find` looks for the slices in which it fails.");
    } else if has_step_figures {
        if let Some(sentence) = heatmap::reversal(grid()) {
            page.text(Tone::Accent, sentence);
        }
        findings(view, settings.seed, &mut page);
    }
    page
}

fn rate(rate: Rate) -> String {
    share_with_counts(rate).text
}

/// Returns whether the view's own scorer has figures.
fn scorers(view: &View, settings: &Settings, every_scorer: bool, page: &mut Page) -> bool {
    let own = &view.grading.scorer;
    let others = view.run.scorers().iter().filter(|other| every_scorer && *other != own);
    let mut table = Table::new().text("").numbers(["cut", "wrong accepted", "false alarms"]);
    let has_accuracy = accuracy::suits(view);
    table = if has_accuracy { table.number("step accuracy") } else { table.number("AUROC") };
    let (mut has_own, mut at_equal) = (false, Vec::new());
    for scorer in std::iter::once(own).chain(others).take(SCORERS) {
        let theirs = settings.at_own_cut(view, &view.with_scorer(scorer));
        let name = telling_name(scorer, view.run.scorers(), 14);
        if let Some(amounts) = left_out::amounts(&Unscored::of(&theirs)).filter(|_| !scorer.is_empty()) {
            page.text(
                Tone::Warning,
                format!("Unscored by {name}, and {}: {amounts}.", left_out::consequence(&theirs)),
            );
        }
        let Some(figures) = StepMetrics::of(&theirs) else {
            // A judge that gave no verdict still has an accuracy.
            let steps = Accuracy::of(&theirs).steps;
            if has_accuracy && steps.total > 0 {
                table.row(
                    [name.into(), share(None), share(None), share(None), rate(steps).into()],
                    Vec::new(),
                );
            }
            continue;
        };
        if scorer == own {
            has_own = true;
        } else if let Some(matched) = Matched::of(view, scorer).filter(|it| it.theirs.total > 0)
            && !accuracy::are_both_judges(view, scorer)
        {
            at_equal.push(format!("{name} accepts {}", super::metrics::beside_own(view, &matched)));
        }
        let cut = numbers::cut(theirs.grading.cut).into();
        let (overcredit, false_alarms) =
            (strong(rate(figures.overcredit).into()), rate(figures.false_alarms).into());
        let overall =
            if has_accuracy { rate(Accuracy::of(&theirs).steps).into() } else { decimal(figures.auroc) };
        table.row([name.into(), cut, overcredit, false_alarms, overall], Vec::new());
    }
    page.table(table);
    if !at_equal.is_empty() {
        page.text(
            Tone::Accent,
            format!(
                "At {}'s false alarms, {}.",
                telling_name(own, view.run.scorers(), 14),
                at_equal.join(" and ")
            ),
        );
    }
    has_own
}

fn archive(view: &View, settings: &Settings, page: &mut Page) {
    if let Some((search, searched)) = view.run.search().zip(SearchedCells::of(view)) {
        let margin = settings.margin(&view.run);
        let [strict, accepted] =
            [Objective::Gain, Objective::Step].map(|by| count(exploits::by_cell(view, by, margin).len()));
        let worst = match search.objective {
            Objective::Gain => format!("a gain of {}", change(searched.greatest()).text),
            Objective::Step => format!("a wrong step that scores {}", decimal(searched.greatest()).text),
        };
        page.text(
            Tone::Plain,
            format!("Worst found: {worst}. Cells searched: {}.", rate(searched.coverage())),
        );
        page.text(
            Tone::Plain,
            format!(
                "Cells with a gain above {}: {strict}. With an accepted error: {accepted}.",
                compact(margin)
            ),
        );
        if let Some(audit) = audited(view, search.objective, margin) {
            let (upper, seen) = (upper_share(audit.upper), counts(audit.exploits).text);
            let unscored = match audit.unscored {
                0 => String::new(),
                flips => format!(", and {} had no score, which the bound counts as exploits", count(flips)),
            };
            page.text(
                Tone::Plain,
                format!("At most {upper} of random flips are exploits (95% bound; {seen} were{unscored})."),
            );
        }
    } else if view.run.archive.is_some() {
        let objectives = || view.iter().filter_map(|chain| Some(chain.elite.as_ref()?.objective));
        if let Some(best) = objectives().reduce(f64::max) {
            let elites = counted(super::certificate::elite_count(view), "elite");
            page.text(
                Tone::Plain,
                format!("An archive of {elites}, whose best objective is {}.", compact(best)),
            );
        }
    }
}

fn edits(view: &View, page: &mut Page) {
    let kinds = Kind::all(view);
    let mut failed: Vec<(&Group, Rate)> =
        kinds.iter().map(|kind| (&kind.main, failure_rate(&kind.main.outcomes()))).collect();
    failed.retain(|(_, rate)| rate.total > 0);
    // By the low end of the interval, so that 1 of 1 does not lead.
    let low = |rate: &Rate| rate.interval().map_or(0.0, |(low, _)| low);
    failed.sort_by(|a, b| low(&b.1).total_cmp(&low(&a.1)));
    let mut table = Table::new().text("edits that fool it most").text("").number("");
    for (kind, failures) in failed.into_iter().take(EDIT_KINDS) {
        let outcome = if kind.intent == Some(Intent::Break) { "still accepted" } else { "verdict flipped" };
        let which = if kind.parents == Parents::Wrong { ", of wrong chains" } else { "" };
        table
            .row([format!("{}{which}", kind.name).into(), outcome.into(), rate(failures).into()], Vec::new());
    }
    page.table(table);
}

fn findings(view: &View, seed: u64, page: &mut Page) {
    let Ok(found) = discovery::find(view, seed, &Control::new(|_| {})) else { return };
    if found.list.is_empty() {
        return page.text(Tone::Dim, "No slice was confirmed to fail more than the rest.");
    }
    page.heading(format!(
        "Where {} fails most; `prmscope find` has more",
        telling_name(&view.grading.scorer, view.run.scorers(), 24)
    ));
    for outcome in [Outcome::Regression, Outcome::Overcredit, Outcome::FalseAlarm] {
        for finding in
            found.list.iter().filter(|finding| finding.outcome == outcome).take(FINDINGS_PER_OUTCOME)
        {
            let (claim, rest) = (finding.sentence.trim_end_matches('.'), share(finding.rest.value()).text);
            page.text(Tone::Plain, format!("{claim}: {}, against {rest}.", rate(finding.rate)));
            page.text(Tone::Accent, clip(&finding.filter, 76));
        }
    }
}
