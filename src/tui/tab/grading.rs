//! The scorer, the cut, the aggregation and what is counted, and every other change to what a tab shows.

use std::sync::Arc;

use prmscope_analysis::compare::{Matched, Rival};
use prmscope_analysis::curves::Curves;
use prmscope_analysis::descriptor::{Descriptor, columns};
use prmscope_analysis::filter::Filter;
use prmscope_analysis::metric::Metric;
use prmscope_analysis::verdicts::Counting;
use prmscope_core::chain::{Aggregation, SavedFilters};
use prmscope_core::text::numbers;
use prmscope_report::cells::share;
use prmscope_report::page::Tone;

use super::Tab;
use crate::command::{Assumption, TabCommand, ViewChange};
use crate::dialog::{Dialog, item};
use crate::keys::GlobalAction;
use crate::shell::Shell;

const CUT_STEPS: f64 = 20.0;

/// What a cut is to achieve.
#[derive(Clone, Copy)]
pub enum Aim {
    Precision(f64),
    FalseAlarms(f64),
}

impl Tab {
    pub(super) fn change(&mut self, change: ViewChange, shell: &mut Shell) {
        let spec = &mut self.spec;
        match change {
            ViewChange::Columns(descriptor) => {
                spec.slices.retain(|axis, _| Descriptor::Cell(*axis) != descriptor);
                set_axis(&mut spec.x, &mut spec.y, descriptor);
            }
            ViewChange::Rows(descriptor) => {
                spec.slices.retain(|axis, _| Descriptor::Cell(*axis) != descriptor);
                set_axis(&mut spec.y, &mut spec.x, descriptor);
            }
            ViewChange::Axes { x, y } => (spec.x, spec.y) = (x, y),
            ViewChange::Metric(metric) => spec.metric = metric,
            ViewChange::Slice { axis, bin: Some(bin) } => _ = spec.slices.insert(axis, bin),
            ViewChange::Slice { axis, bin: None } => _ = spec.slices.remove(&axis),
            ViewChange::Query(query) => spec.query = query,
            ViewChange::Cut { cut, remark } => {
                self.set_cut(cut);
                shell.notice = remark.or(shell.notice.take());
            }
            ViewChange::Scorer { scorer, cut, remark } => {
                let old = std::mem::replace(&mut spec.grading.scorer, scorer);
                // Going back to the old scorer ends the comparison, and never makes that the new one.
                let has_ended =
                    spec.grading.rival.take_if(|rival| rival.scorer == spec.grading.scorer).is_some();
                if has_ended && spec.metric == Metric::Difference {
                    spec.metric = Metric::WrongAccepted;
                }
                self.cuts.insert(old, std::mem::replace(&mut spec.grading.cut, cut));
                shell.notice = remark.or(shell.notice.take());
            }
            ViewChange::Split(split) => self.settings.split = split,
            ViewChange::Assume(Assumption::Lipschitz, value) => self.settings.assumptions.lipschitz = value,
            ViewChange::Assume(Assumption::Gap, value) => self.settings.assumptions.gap = value,
            ViewChange::Assume(Assumption::Threshold, value) => {
                self.settings.assumptions.threshold = value.unwrap_or(0.0)
            }
        }
    }

    /// A filter or an axis that names one takes its new meaning, or gives way if it has none.
    pub fn set_saved_filters(&mut self, filters: SavedFilters) {
        self.workspace.set_saved_filters(filters);
        let (run, spec) = (self.workspace.run(), &mut self.spec);
        if Filter::parse(&spec.query, run).is_err() {
            spec.query.clear();
        }
        for axis in [&mut spec.x, &mut spec.y] {
            if matches!(axis, Descriptor::Filter(_)) {
                *axis = Descriptor::of_filter(run, &axis.key(run))
                    .unwrap_or(Descriptor::Column(&columns::CHAIN_LENGTH));
            }
        }
    }

    /// The other scorers' cuts were matched to the old one.
    fn set_cut(&mut self, cut: f64) {
        self.cuts.clear();
        self.spec.grading.cut = cut;
        if let Some(rival) = &mut self.spec.grading.rival {
            rival.cut = cut;
        }
    }

    /// Makes the grid one of new minus old, as `--against` does. The first of `compared` is the old scorer, and the
    /// new one is that on screen, or else the second.
    pub(super) fn show_difference(&mut self, compared: &[Arc<str>]) {
        let ([old, later @ ..], grading) = (compared, &mut self.spec.grading) else { return };
        if grading.rival.as_ref().is_none_or(|rival| rival.scorer != *old) {
            if grading.scorer != *old {
                grading.cut = self.cuts.get(old).copied().unwrap_or(grading.cut);
            }
            self.cuts.clear();
            grading.rival = Some(Rival::new(Arc::clone(old), grading.cut));
        }
        if let Some(second) = later.first().filter(|_| !later.contains(&grading.scorer)) {
            grading.scorer = Arc::clone(second);
        }
        self.spec.metric = Metric::Difference;
    }

    pub fn lower_cut(&mut self) {
        self.step_cut_to((self.spec.grading.cut * CUT_STEPS - 1e-9).ceil() - 1.0);
    }

    pub fn raise_cut(&mut self) {
        self.step_cut_to((self.spec.grading.cut * CUT_STEPS + 1e-9).floor() + 1.0);
    }

    fn step_cut_to(&mut self, steps: f64) {
        let cut = self.spec.grading.cut;
        self.set_cut((steps / CUT_STEPS).clamp(cut.min(0.0), cut.max(1.0)));
    }

    pub fn next_aggregation(&mut self) {
        let aggregation = &mut self.spec.grading.aggregation;
        *aggregation = Aggregation::ALL[(*aggregation as usize + 1) % Aggregation::ALL.len()];
    }

    pub fn next_counting(&mut self) {
        self.spec.counting = match self.spec.counting {
            Counting::All => Counting::Undisputed,
            Counting::Undisputed => Counting::Confirmed,
            Counting::Confirmed => Counting::All,
        };
    }

    pub fn cut_for(&mut self, aim: Aim, shell: &mut Shell) {
        let view = self.view().with_scorer(&self.spec.grading.scorer);
        self.context(shell).answer(move || {
            let curves = Curves::of(&view);
            let cut = match aim {
                Aim::Precision(precision) => curves.cut_for_precision(precision),
                Aim::FalseAlarms(rate) => curves.cut_for_false_alarms(rate),
            };
            let cut = cut.ok_or("No cut reaches that on the labelled steps in view.")?;
            let rates = [
                curves.at(cut).map(|at| at.1),
                curves.false_alarms(cut).value(),
                curves.overcredit(cut).value(),
            ];
            let ([precision, alarms, accepted], shown) =
                (rates.map(|rate| share(rate).text), numbers::cut(cut));
            let remark = format!(
                "Cut {shown}: precision {precision}, false alarms {alarms}, wrong steps accepted {accepted}."
            );
            Ok(ViewChange::Cut { cut, remark: Some(Tone::Plain.of(remark)) }.into())
        });
    }

    fn place_of_scorer(&self) -> Option<usize> {
        self.run().scorers().iter().position(|scorer| *scorer == self.spec.grading.scorer)
    }

    pub fn offer_scorers(&self, shell: &mut Shell) {
        let items =
            self.run().scorers().iter().map(|it| item(&**it, "", TabCommand::SwitchScorer(Arc::clone(it))));
        shell.then(Dialog::picker("Scorer", items.collect(), self.place_of_scorer().unwrap_or(0)));
    }

    pub fn next_scorer(&mut self, shell: &mut Shell) {
        let (scorers, after) = (self.run().scorers(), self.place_of_scorer().map_or(0, |at| at + 1));
        if let Some(next) = scorers.get(after).or(scorers.first()) {
            self.switch_scorer(Arc::clone(next), shell);
        }
    }

    /// One cut for two scorers flatters the one that rejects more, so the cut moves with the scorer.
    /// Beside a rival it stays, as it is then the old scorer's.
    pub(super) fn switch_scorer(&mut self, scorer: Arc<str>, shell: &mut Shell) {
        let old = self.spec.grading.clone();
        if scorer == old.scorer {
            return;
        }
        if let Some(cut) = old.rival.as_ref().map(|rival| rival.cut).or(self.cuts.get(&scorer).copied()) {
            return shell.then(ViewChange::Scorer { scorer, cut, remark: None });
        }
        let mut view = self.view().with_scorer(&old.scorer).with_cut(old.cut);
        view.run = Arc::clone(self.run());
        let key = shell.keys.shown(GlobalAction::SetCut);
        self.context(shell).answer(move || {
            let Some(Matched { their_cut: cut, .. }) = Matched::of(&view, &scorer) else {
                return Ok(ViewChange::Scorer { scorer, cut: old.cut, remark: None }.into());
            };
            let remark =
                format!("Cut moved to {} for equal false alarms. {key} sets another.", numbers::cut(cut));
            Ok(ViewChange::Scorer { scorer, cut, remark: Some(Tone::Accent.of(remark)) }.into())
        });
    }
}

/// Choosing what the other axis shows swaps the two.
fn set_axis(own: &mut Descriptor, other: &mut Descriptor, descriptor: Descriptor) {
    let old = std::mem::replace(own, descriptor);
    if other == own {
        *other = old;
    }
}
