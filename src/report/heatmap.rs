//! What every picture of a grid shares: its colours, and the words in its cells.

use colorous::Color;

use crate::analysis::View;
use crate::analysis::discrimination::StepFigures;
use crate::analysis::grid::{Cell, Grid, THIN};
use crate::analysis::metric::{Metric, Summary};
use crate::analysis::stats::Rate;
use crate::chain::Objective;
use crate::text::numbers::{self, compact, count, percent, signed};
use crate::text::short_name;

/// On paper, where `shade` runs from 0 to 1. A signed metric gets two hues around a neutral zero.
pub fn colour(metric: Metric, shade: f64) -> Color {
    (if metric.is_signed() { colorous::PURPLE_ORANGE } else { colorous::VIRIDIS }).eval_continuous(shade)
}

/// Whether black reads better on it than white.
pub fn is_light(colour: Color) -> bool {
    let linear = |channel: u8| (f64::from(channel) / 255.0).powf(2.2);
    0.2126 * linear(colour.r) + 0.7152 * linear(colour.g) + 0.0722 * linear(colour.b) > 0.18
}

pub fn value_text(metric: Metric, value: f64) -> String {
    match (metric, metric.summary()) {
        (Metric::Difference, _) => signed(value * 100.0, 0) + "%",
        (Metric::Gain, _) => signed(value, 2),
        (_, Summary::Rate) => percent(value),
        (_, Summary::Count) => count(value as usize),
        _ if value.abs() < 10.0 => signed(value, 2).trim_start_matches('+').to_owned(),
        _ => compact(value),
    }
}

/// In brackets if it is thin, and starred if it is a real difference, so that neither needs colour.
pub fn cell_text(grid: &Grid, place: (usize, usize), cell: &Cell) -> Option<String> {
    let text = value_text(grid.metric, cell.value?) + if grid.differs(place) { "*" } else { "" };
    Some(if grid.is_thin(cell) { format!("({text})") } else { text })
}

/// The longest first. A count needs none.
pub fn count_texts(metric: Metric, cell: &Cell) -> Vec<String> {
    let total = cell.count();
    let mut texts = vec![format!("n={total}"), total.to_string(), format!("{}k", total / 1_000)];
    match metric.summary() {
        Summary::Rate => texts.insert(0, format!("{}/{total}", cell.failures.hits)),
        Summary::Count => texts.clear(),
        Summary::Mean | Summary::Max => {}
    }
    texts
}

pub fn title(view: &View, grid: &Grid) -> String {
    match (&view.grading.rival, grid.metric) {
        (Some(rival), Metric::Difference) => {
            format!(
                "Wrong accepted at {}, minus {} at {}",
                numbers::cut(rival.new_cut),
                short_name(&rival.scorer, 14),
                numbers::cut(rival.old_cut)
            )
        }
        (_, Metric::Objective) if view.run.search().is_some_and(|it| it.objective == Objective::Step) => {
            "Highest score of a step that is proved wrong".to_owned()
        }
        (_, Metric::Objective) if view.run.search().is_some() => {
            format!("Highest gain of a flip under {}", view.grading.aggregation.name())
        }
        _ => grid.metric.title().to_owned(),
    }
}

/// A sentence, if the steps on which the scorer looks weakest are not those on which it is.
pub fn reversal(grid: &Grid) -> Option<String> {
    let [(seeming, first), (real, second)] = &grid.reversal.as_ref()?.slices;
    let rates = |rate: fn(&StepFigures) -> Option<Rate>| {
        Some([percent(rate(first)?.value()?), percent(rate(second)?.value()?)])
    };
    let [raw, other_raw] = rates(|steps| Some(steps.overcredit))?;
    let [equal, other_equal] = rates(|steps| steps.at_equal_false_alarms)?;
    Some(format!(
        "Wrong steps pass more often at {seeming} than at {real} ({raw} of {} against {other_raw} of {}), \
         but at equal false alarms it is the reverse ({equal} against {other_equal}): the latter score lower, right or wrong.",
        count(first.overcredit.total),
        count(second.overcredit.total),
    ))
}

/// What the figures are of, for a picture or a table that travels alone.
pub fn caption(view: &View) -> String {
    let (grading, mut parts) = (&view.grading, vec![view.run.name.clone()]);
    if !grading.scorer.is_empty() {
        let cut = format!("cut {}", numbers::cut(grading.cut));
        parts.extend([grading.scorer.to_string(), cut, grading.aggregation.name().to_owned()]);
    }
    if !view.query.is_empty() {
        parts.push(format!("filter {}", view.query));
    }
    parts.join("  ·  ")
}

/// What a cell's value is in.
pub fn unit(metric: Metric) -> &'static str {
    match metric {
        Metric::Objective => "objective",
        Metric::WrongAccepted | Metric::FprAtEqualFnr => "% of wrong steps",
        Metric::FalseAlarms => "% of correct steps",
        Metric::Auroc => "AUROC (0.5 is chance)",
        Metric::FaultyAccepted => "% of faulty chains",
        Metric::Gain => "change in chain score",
        Metric::BreaksAccepted | Metric::VerdictFlips => "% of edits",
        Metric::Difference => "percentage points",
        Metric::MeanScore => "chain score",
        Metric::Chains => "chains",
    }
}

pub fn key(grid: &Grid) -> String {
    let thin = if matches!(grid.metric.summary(), Summary::Rate | Summary::Mean) {
        format!("( ) n<{THIN}  ")
    } else {
        String::new()
    };
    if grid.metric == Metric::Difference { format!("* differs  {thin}") } else { format!("{thin}· empty") }
}
