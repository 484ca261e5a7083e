//! A cell's figure, and a finding, each as one sentence that needs no other knowledge.

use super::heatmap::value_text;
use crate::analysis::View;
use crate::analysis::grid::Cell;
use crate::analysis::metric::Metric;
use crate::analysis::stats::Rate;
use crate::discovery::{Finding, Outcome};
use crate::text::clip;
use crate::text::numbers::{count, counted, percent, signed};

const LONGEST_FILTER: usize = 44;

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
                " is what {} did to a chain's score here, on average. Only an edit that breaks it should lower it.",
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
        Metric::Objective if view.run.search().is_some() => {
            let rest = format!(
                " is the most that a chain's score gained from being made wrong, best of {} scored here. It should fall.",
                count(cell.count())
            );
            (signed(value, 2), rest)
        }
        Metric::Objective => (
            shown,
            format!(
                " is the highest objective that the search reached here, best of {}.",
                count(cell.count())
            ),
        ),
    })
}

pub fn of_finding(finding: &Finding) -> String {
    let is_only_phrase = finding.filter.strip_prefix("step.text=").map(|text| text.trim_matches('"'));
    let slice = match finding.phrase.as_deref().filter(|&phrase| Some(phrase) == is_only_phrase) {
        Some(phrase) => format!("a step has “{phrase}”"),
        None => clip(&finding.filter, LONGEST_FILTER),
    };
    let label = if finding.is_correct { "correct" } else { "wrong" };
    let outcome = match finding.outcome {
        Outcome::Overcredit => "are accepted",
        Outcome::FalseAlarm => "are rejected",
        Outcome::Regression => "got worse",
    };
    let rate = |rate: Rate| {
        format!("{} ({} of {})", percent(rate.value().unwrap_or(0.0)), count(rate.hits), count(rate.total))
    };
    format!(
        "Where {slice}, {} of {label} steps {outcome}; elsewhere {}.",
        rate(finding.rate),
        rate(finding.rest)
    )
}
