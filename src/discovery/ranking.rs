//! Any number of scorers at equal false alarms, and what each later one made worse.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::{Findings, Question, Tables};
use crate::analysis::compare::{self, Regression, Rival};
use crate::analysis::curves::Curves;
use crate::analysis::stats::{self, Rate};
use crate::analysis::{Grading, View};
use crate::control::Control;
use crate::text::numbers::{self, compact, counted};

const REPLICATES: u64 = 1_000;
/// Ties in a scorer's scores can keep its false alarms below the baseline's. Beyond this share of them it is said.
const NOTABLE_SHORTFALL: f64 = 0.1;

type Interval = Option<(f64, f64)>;

#[derive(Clone, Debug)]
pub struct Entry {
    /// The steps that all have scored, through this scorer at its cut. The baseline is the rival of the others.
    pub view: View,
    pub overcredit: Rate,
    pub interval: Interval,
    pub false_alarms: Rate,
    pub auroc: Option<f64>,
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.view.grading.scorer
    }
}

/// In the rate of wrong steps accepted: new minus old, where the new one was given later.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// Indexes of entries.
    pub old: usize,
    pub new: usize,
    pub value: f64,
    pub interval: Interval,
}

impl Difference {
    pub fn is_clear(&self) -> bool {
        self.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }
}

/// From the baseline to one later scorer.
#[derive(Clone, Debug)]
pub struct Changes {
    /// Its scorer is the new one and its rival the old, each at its cut.
    pub view: View,
    pub slices: Findings,
    /// Largest first.
    pub regressions: Vec<Regression>,
    /// Steps that the baseline judged wrongly and this one rightly.
    pub mended: usize,
}

#[derive(Clone, Debug)]
pub struct Ranking {
    /// As given. The first is the baseline, whose false alarms the others are held to.
    pub entries: Vec<Entry>,
    /// Indexes of entries, best first.
    pub order: Vec<usize>,
    /// For every pair.
    pub differences: Vec<Difference>,
    /// For every entry but the first.
    pub changes: Vec<Changes>,
    pub notes: Vec<String>,
}

impl Ranking {
    /// The first of `scorers` is the baseline, read at the view's cut.
    pub fn of(view: &View, scorers: &[Arc<str>], seed: u64, control: &Control) -> Result<Self> {
        ensure!(scorers.len() >= 2, "a ranking needs two scorers or more");
        let (view, unshared) = shared_steps(view, scorers)?;
        let curves: Vec<Curves> = scorers.par_iter().map(|it| Curves::of(&view.with_scorer(it))).collect();
        for (scores, label) in [(&curves[0].wrong, "wrong"), (&curves[0].correct, "correct")] {
            ensure!(
                !scores.is_empty(),
                "no step that all have scored is labelled {label}, and a ranking needs steps of both labels"
            );
        }
        let cuts = compare::equal_cuts(&curves, view.grading.cut);
        let replicates = replicates(&view, scorers, seed, control)?;
        let interval = |figure: &dyn Fn(&[f64]) -> f64| {
            let mut values: Vec<f64> = replicates.iter().map(|rates| figure(rates)).collect();
            values.sort_by(f64::total_cmp);
            stats::quantile(&values, 0.025).zip(stats::quantile(&values, 0.975))
        };

        let entry = |index: usize| {
            let (scorer, cut, curves) = (Arc::clone(&scorers[index]), cuts[index], &curves[index]);
            let rival = (index > 0).then(|| Rival { scorer: Arc::clone(&scorers[0]), cut: cuts[0] });
            Entry {
                view: View {
                    grading: Grading { scorer, cut, rival, ..view.grading.clone() },
                    ..view.clone()
                },
                overcredit: curves.overcredit(cut),
                interval: interval(&|rates| rates[index]),
                false_alarms: curves.false_alarms(cut),
                auroc: curves.auroc(),
            }
        };
        let entries: Vec<Entry> = (0..scorers.len()).map(entry).collect();
        let mut order: Vec<usize> = (0..entries.len()).collect();
        order.sort_by(|&a, &b| {
            let auroc = |index: usize| entries[index].auroc.unwrap_or(0.0);
            entries[a].overcredit.hits.cmp(&entries[b].overcredit.hits).then(auroc(b).total_cmp(&auroc(a)))
        });
        let rate = |index: usize| entries[index].overcredit.value().unwrap_or(0.0);
        let pairs = (0..entries.len()).flat_map(|old| (old + 1..entries.len()).map(move |new| (old, new)));
        let differences = pairs.map(|(old, new)| Difference {
            old,
            new,
            value: rate(new) - rate(old),
            interval: interval(&|rates| rates[new] - rates[old]),
        });

        let mut notes = caveats(&entries, &curves, unshared);
        if replicates.is_empty() {
            notes.push("The steps are all of one problem, so no difference has an interval.".to_owned());
        }
        let changes = changes(&entries[1..], &Tables::new(&view, seed, control)?, control)?;
        Ok(Self { differences: differences.collect(), order, changes, notes, entries })
    }

    /// Between two entries, whichever is the older.
    pub fn difference(&self, one: usize, other: usize) -> Option<&Difference> {
        self.differences.iter().find(|it| (it.old, it.new) == (one.min(other), one.max(other)))
    }
}

/// The view through the first scorer, with only the steps that all have scored; and how many labelled ones go.
fn shared_steps(view: &View, scorers: &[Arc<str>]) -> Result<(View, usize)> {
    ensure!(!view.chains.is_empty(), "no chain is in view");
    for scorer in scorers {
        if !view.iter().any(|chain| chain.step_scores(scorer).is_ok_and(|all| all.iter().any(Result::is_ok)))
        {
            bail!("{scorer} has no score for any single step, so it cannot be ranked on steps");
        }
    }
    let (mut steps, mut unshared) = (vec![Box::default(); view.run.chains().len()], 0);
    for (index, chain) in view.indexed() {
        let is_kept = |step: usize| {
            let is_shared = scorers.iter().all(|scorer| chain.score(scorer, step).is_ok());
            let is_in_view = view.has_step(index, step);
            unshared += usize::from(is_in_view && !is_shared && chain.label(step).is_some());
            is_in_view && is_shared
        };
        steps[index] = (0..chain.step_count()).map(is_kept).collect();
    }
    let view = view.with_scorer(&scorers[0]);
    Ok((if unshared == 0 { view } else { View { steps: Some(steps.into()), ..view } }, unshared))
}

fn caveats(entries: &[Entry], curves: &[Curves], unshared: usize) -> Vec<String> {
    let mut notes = Vec::new();
    if unshared > 0 {
        notes.push(format!("Left out: {} that not all have scored.", counted(unshared, "labelled step")));
    }
    let (baseline, target) = (entries[0].name(), entries[0].false_alarms);
    if target.hits == 0 || target.hits + 1 >= target.total {
        let (how_many, cut) = (if target.hits == 0 { "no" } else { "every" }, entries[0].view.grading.cut);
        notes.push(format!(
            "At {}, {baseline} rejects {how_many} correct step, which is an extreme point to compare at; --cut moves it.",
            numbers::cut(cut)
        ));
    }
    for (entry, curves) in entries.iter().zip(curves) {
        let (name, (low, high)) = (entry.name(), curves.range());
        if (low, high) != (0.0, 1.0) {
            let (low, high) = (compact(low), compact(high));
            notes.push(format!(
                "{name} scores on another scale, {low} to {high}; the ranking reads only their order."
            ));
        }
        if (entry.false_alarms.hits as f64) < (1.0 - NOTABLE_SHORTFALL) * target.hits as f64 {
            notes.push(format!(
                "{name} has too many equal scores to match the false alarms of {baseline}, and is held to fewer."
            ));
        }
    }
    notes
}

fn changes(later: &[Entry], tables: &Tables, control: &Control) -> Result<Vec<Changes>> {
    let of_entry = |Entry { view, .. }: &Entry| {
        Ok(Changes {
            slices: tables.answer(&Question::regressions(view), later.len(), control)?,
            regressions: compare::regressions(view),
            mended: compare::paired_steps(view).filter(|step| step.old_fails && !step.new_fails).count(),
            view: view.clone(),
        })
    };
    later.par_iter().map(of_entry).collect()
}

/// One scorer's steps of one label as `(score, problem)`, in ascending order.
type Ascending = Vec<(f64, usize)>;

/// Each scorer's rate of wrong steps accepted, in draws of whole problems. The cuts are chosen anew in each.
fn replicates(view: &View, scorers: &[Arc<str>], seed: u64, control: &Control) -> Result<Vec<Vec<f64>>> {
    let mut problems = foldhash::HashMap::default();
    let mut steps: Vec<[Ascending; 2]> = Vec::new();
    for scorer in scorers {
        let (view, mut by_label) = (view.with_scorer(scorer), [Vec::new(), Vec::new()]);
        for &chain in view.chains.iter() {
            for (_, is_correct, score) in view.judged_steps(chain) {
                let next = problems.len();
                let problem = *problems.entry(view.run.problem_number(chain)).or_insert(next);
                by_label[usize::from(is_correct)].push((score, problem));
            }
        }
        for steps in &mut by_label {
            steps.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        }
        steps.push(by_label);
    }
    if problems.len() < 2 {
        return Ok(Vec::new());
    }
    let replicate = |number| {
        control.check().ok()?;
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(number);
        let mut copies = vec![0; problems.len()];
        for _ in 0..problems.len() {
            copies[random.random_range(0..problems.len())] += 1;
        }
        rates(&steps, &copies, view.grading.cut)
    };
    let replicates = (0..REPLICATES).into_par_iter().filter_map(replicate).collect();
    control.check()?;
    Ok(replicates)
}

/// As by [`compare::equal_cuts`], with each problem counted `copies` times. `None` if no wrong step was drawn.
fn rates(steps: &[[Ascending; 2]], copies: &[usize], cut: f64) -> Option<Vec<f64>> {
    let below = |steps: &Ascending, cut: f64| -> usize {
        steps.iter().take_while(|(score, _)| *score < cut).map(|&(_, problem)| copies[problem]).sum()
    };
    let (wrong_steps, allowed) = (below(&steps[0][0], f64::INFINITY), below(&steps[0][1], cut));
    let is_shared = steps.iter().all(|[_, correct]| below(correct, cut) == allowed);
    let rate = |[wrong, correct]: &[Ascending; 2]| {
        let mut rejected = 0;
        let first_accepted = correct.iter().find(|&&(_, problem)| {
            rejected += copies[problem];
            rejected > allowed
        });
        let own_cut = first_accepted.or(correct.last()).filter(|_| !is_shared).map_or(cut, |step| step.0);
        1.0 - below(wrong, own_cut) as f64 / wrong_steps as f64
    };
    (wrong_steps > 0).then(|| steps.iter().map(rate).collect())
}
