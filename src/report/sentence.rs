//! A cell's figure, and a finding, each as one sentence that needs no other knowledge.

use prmscope_analysis::View;
use prmscope_analysis::discovery::{Finding, Outcome};
use prmscope_analysis::grid::Cell;
use prmscope_analysis::metric::{Definition, Metric, Summary};
use prmscope_analysis::stats::Rate;
use prmscope_core::chain::Objective;
use prmscope_core::text::clip;
use prmscope_core::text::numbers::{count, counted, percent, signed};

use super::heatmap::value_text;

/// A term that lists many values would crowd out the figures.
const LONGEST_TERM: usize = 24;

/// The figure that opens the sentence, and the rest of it. `None` for a cell without a value.
pub fn of_cell(view: &View, metric: Metric, cell: &Cell) -> Option<(String, String)> {
    let (value, Rate { hits, total }) = (cell.value?, cell.failures);
    let shown = value_text(metric, value);
    let Definition { noun, sentence, summary, .. } = metric.definition();
    let verb = |number: usize| if number == 1 { "is" } else { "are" };
    let with_count = |count: String| format!(" {}", sentence.replace("{count}", &count));
    if let Some(search) = view.run.search().filter(|_| metric == Metric::Objective) {
        return Some(of_exploit(search.objective, value, shown));
    }
    Some(match summary {
        Summary::Rate | Summary::RateAtEqualCut => (
            format!("{} of {} ({shown})", count(hits), counted(total, noun)),
            format!(" {} {sentence}", verb(hits)),
        ),
        Summary::Auroc => {
            let (wrong, correct) = (cell.steps.overcredit.total, cell.steps.false_alarms.total);
            (shown, with_count(format!("{} correct, {} wrong", count(correct), count(wrong))))
        }
        Summary::MeanScore | Summary::MeanChange | Summary::Max => (shown, with_count(counted(total, noun))),
        Summary::PairedDifference => {
            let ours = cell.observations.iter().filter(|seen| seen.value > 0.0).count();
            let (all, ours, theirs) = (counted(total, noun), count(ours), count(hits - ours));
            (
                shown,
                format!(": of {all} here, {ours} {sentence} this scorer alone and {theirs} the other alone."),
            )
        }
        Summary::Count => (counted(total, noun), format!(" {} {sentence}", verb(total))),
    })
}

/// In an archive of our own, whose objective is known.
fn of_exploit(objective: Objective, value: f64, shown: String) -> (String, String) {
    let (figure, rest) = match objective {
        Objective::Gain => (
            signed(value, 2),
            " is the most that a wrong chain here scored above its correct parent. It should score below.",
        ),
        Objective::Step => {
            (shown, " is the highest score that a wrong step got here. It should be below the cut.")
        }
    };
    (figure, rest.to_owned())
}

pub fn of_finding(finding: &Finding) -> String {
    let is_only_phrase = finding.filter.strip_prefix("step.text=").map(|text| text.trim_matches('"'));
    let slice = match finding.phrase.as_deref().filter(|&phrase| Some(phrase) == is_only_phrase) {
        Some(phrase) => format!("a step has “{phrase}”"),
        None => Vec::from_iter(finding.filter.split(' ').map(|term| clip(term, LONGEST_TERM))).join(" "),
    };
    let label = if finding.is_correct { "correct" } else { "wrong" };
    let outcome = match finding.outcome {
        Outcome::Overcredit => "are accepted",
        Outcome::FalseAlarm => "are rejected",
        Outcome::Regression => "got worse",
    };
    let share = |rate: Rate| percent(rate.value().unwrap_or(0.0));
    let (own, rest) = (finding.rate, finding.rest);
    format!(
        "Where {slice}, {} of {} {label} steps ({}) {outcome}; elsewhere {} of {} ({}).",
        count(own.hits),
        count(own.total),
        share(own),
        count(rest.hits),
        count(rest.total),
        share(rest)
    )
}
