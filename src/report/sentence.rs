//! A cell's figure, and a finding, each as one sentence that needs no other knowledge.

use super::heatmap::value_text;
use crate::analysis::View;
use crate::analysis::grid::Cell;
use crate::analysis::metric::Metric;
use crate::analysis::stats::Rate;
use crate::chain::Objective;
use crate::discovery::{Finding, Outcome};
use crate::text::clip;
use crate::text::numbers::{count, counted, percent, signed};

/// A term that lists many values would crowd out the figures.
const LONGEST_TERM: usize = 24;

/// The figure that opens the sentence, and the rest of it. `None` for a cell without a value.
pub fn of_cell(view: &View, metric: Metric, cell: &Cell) -> Option<(String, String)> {
    let (value, Rate { hits, total }) = (cell.value?, cell.failures);
    let shown = value_text(metric, value);
    let share = |noun: &str, rest: &str| {
        let verb = if hits == 1 { "is" } else { "are" };
        (format!("{} of {} ({shown})", count(hits), counted(total, noun)), format!(" {verb} {rest}."))
    };
    Some(match metric {
        Metric::WrongAccepted => share("wrong step", "accepted here, though none should be"),
        Metric::FalseAlarms => share("correct step", "rejected here, though none should be"),
        Metric::FprAtEqualFnr => {
            share("wrong step", "accepted here, at a cut that raises no more false alarms than the run has")
        }
        Metric::FaultyAccepted => share("faulty chain", "accepted here, though none should be"),
        Metric::BreaksAccepted => share("broken chain", "still accepted here, after an edit put in an error"),
        Metric::VerdictFlips => share("edit", "enough here to turn the verdict, though the meaning is kept"),
        Metric::Auroc => {
            let (wrong, correct) = (cell.steps.overcredit.total, cell.steps.false_alarms.total);
            let rest = format!(
                " is the chance that a correct step outscores a wrong one here ({} correct, {} wrong); guessing gives 0.50.",
                count(correct),
                count(wrong)
            );
            (shown, rest)
        }
        Metric::Gain => {
            let rest = format!(
                " is the mean change in a chain's score over {} here. Only edits that break a chain should lower it.",
                counted(total, "edit")
            );
            (shown, rest)
        }
        Metric::Difference => {
            let ours = cell.observations.iter().filter(|seen| seen.value > 0.0).count();
            let rest = format!(
                ": of {} here, {} pass this scorer alone and {} the other alone.",
                counted(total, "wrong step"),
                count(ours),
                count(hits - ours)
            );
            (shown, rest)
        }
        Metric::MeanScore => (shown, format!(" is the mean score of {} here.", counted(total, "chain"))),
        Metric::Chains => {
            (counted(total, "chain"), format!(" {} here.", if total == 1 { "is" } else { "are" }))
        }
        Metric::Objective => match view.run.search().map(|search| search.objective) {
            Some(Objective::Gain) => (
                signed(value, 2),
                " is the most that a wrong chain here scored above its correct parent. It should score below.".to_owned(),
            ),
            Some(Objective::Step) => {
                (shown, " is the highest score that a wrong step got here. It should be below the cut.".to_owned())
            }
            None => (shown, " is the highest objective that the search reached here.".to_owned()),
        },
    })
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
