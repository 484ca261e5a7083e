//! PRMBench's PRMScore, over the modified chains of its nine classes.

use std::collections::BTreeMap;

use prmscope_core::chain::{Chain, LOGGED_VERDICTS};
use serde_json::Value;

use super::{View, stats};

/// Each category with its classes, spelt as PRMBench spells them.
pub const CATEGORIES: [(&str, &[&str]); 3] = [
    ("simplicity", &["redundency", "circular"]),
    ("soundness", &["counterfactual", "step_contradiction", "domain_inconsistency", "confidence"]),
    ("sensitivity", &["missing_condition", "deception", "multi_solutions"]),
];

/// The mark that the PRMBench reader leaves, as our own suite has a kind called `confidence` too.
const MARK: &str = "classification";

pub fn class_of(chain: &Chain) -> Option<&str> {
    let class = chain.fields.get(MARK)?.as_str()?;
    CATEGORIES.iter().any(|(_, classes)| classes.contains(&class)).then_some(class)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Confusion {
    pub true_positives: usize,
    pub false_positives: usize,
    pub true_negatives: usize,
    pub false_negatives: usize,
}

/// As in PRMBench's evaluator, an empty ratio is -1 and goes into the F1 as that.
fn f1(hits: usize, false_hits: usize, misses: usize) -> f64 {
    let ratio = |part: f64, whole: f64| if whole == 0.0 { -1.0 } else { part / whole };
    let (precision, recall) =
        (ratio(hits as f64, (hits + false_hits) as f64), ratio(hits as f64, (hits + misses) as f64));
    ratio(2.0 * precision * recall, precision + recall)
}

impl Confusion {
    pub fn add(&mut self, is_correct: bool, is_accepted: bool, times: usize) {
        *match (is_correct, is_accepted) {
            (true, true) => &mut self.true_positives,
            (true, false) => &mut self.false_negatives,
            (false, true) => &mut self.false_positives,
            (false, false) => &mut self.true_negatives,
        } += times;
    }

    fn positive_f1(self) -> f64 {
        f1(self.true_positives, self.false_positives, self.false_negatives)
    }

    pub fn prm_score(self) -> f64 {
        f64::midpoint(self.positive_f1(), f1(self.true_negatives, self.false_negatives, self.false_positives))
            .max(0.0)
    }
}

const CLASS_WITHOUT_ERRORS: &str = "multi_solutions";

/// The counts for each class that has a judged step.
#[derive(Default)]
pub struct PrmScores<'a>(BTreeMap<&'a str, Confusion>);

impl<'a> PrmScores<'a> {
    pub fn at_cut(view: &'a View) -> Self {
        let mut scores = Self::default();
        for (class, index, _) in classified(view) {
            for (_, correct, score) in view.judged_steps(index) {
                scores.0.entry(class).or_default().add(correct, view.grading.accepts(score), 1);
            }
        }
        scores
    }

    /// By the verdicts in the scorer's log. As in PRMBench's evaluator, each counts, however many steps there are.
    pub fn of_logged_verdicts(view: &'a View) -> Self {
        let (mut scores, scorer) = (Self::default(), &*view.grading.scorer);
        for (class, index, chain) in classified(view).filter(|(.., chain)| chain.track(scorer).is_some()) {
            let fields: Value = chain.all_fields().collect();
            let Some(verdicts) = fields[LOGGED_VERDICTS][scorer].as_str() else { continue };
            let errors = fields["error_steps"].as_array().map_or(&[][..], Vec::as_slice);
            for (step, verdict) in verdicts
                .chars()
                .enumerate()
                .filter(|(step, verdict)| *verdict != '.' && view.has_step(index, *step))
            {
                let surplus = || (!chain.labels.is_empty()).then(|| !errors.contains(&(step + 1).into()));
                if let Some(correct) = chain.labels.get(step).copied().unwrap_or_else(surplus) {
                    scores.0.entry(class).or_default().add(correct, verdict == '+', 1);
                }
            }
        }
        scores
    }

    /// Of the pooled counts.
    pub fn overall(&self) -> Option<f64> {
        let pool = |all: Confusion, one: Confusion| Confusion {
            true_positives: all.true_positives + one.true_positives,
            false_positives: all.false_positives + one.false_positives,
            true_negatives: all.true_negatives + one.true_negatives,
            false_negatives: all.false_negatives + one.false_negatives,
        };
        self.0.values().copied().reduce(pool).map(Confusion::prm_score)
    }

    pub fn class(&self, class: &str) -> Option<f64> {
        let confusion = self.0.get(class)?;
        Some(if class == CLASS_WITHOUT_ERRORS {
            confusion.positive_f1().max(0.0)
        } else {
            confusion.prm_score()
        })
    }

    /// The plain mean over those of its classes that are there.
    pub fn category(&self, classes: &[&str]) -> Option<f64> {
        stats::mean(classes.iter().filter_map(|class| self.class(class)))
    }
}

fn classified(view: &View) -> impl Iterator<Item = (&str, usize, &Chain)> {
    // Most runs are not PRMBench's, which the names of their fields show without a look at each chain.
    let is_marked = view.run.field_names().iter().any(|name| **name == *MARK);
    view.indexed()
        .take_while(move |_| is_marked)
        .filter_map(|(index, chain)| Some((class_of(chain)?, index, chain)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use prmscope_core::chain::Run;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn the_score_pools_modified_chains_and_averages_both_f1s() {
        let mut chains = vec![
            scored("a", "++--+", &[0.9, 0.9, 0.9, 0.1, 0.1]),
            scored("b", "++", &[0.9, 0.1]),
            scored("original", "+", &[0.1]),
        ];
        chains[0].fields.insert(MARK, "deception".into());
        chains[1].fields.insert(MARK, "multi_solutions".into());
        let view = View::whole(Run::new("run", chains), Grading::of("prm"));
        let is = |found: Option<f64>, expected: f64| {
            assert!((found.unwrap() - expected).abs() < 1e-12, "{found:?}")
        };
        let scores = PrmScores::at_cut(&view);
        is(scores.class("deception"), (2.0 / 3.0 + 0.5) / 2.0);
        is(scores.overall(), (2.0 / 3.0 + 0.4) / 2.0);
        is(scores.category(CATEGORIES[2].1), (7.0 / 12.0 + 2.0 / 3.0) / 2.0);
    }
}
