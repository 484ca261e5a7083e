//! What a diagnosis leaves to mend a model with: a suite from the held-out problems, and training data from the others.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use prmscope_analysis::attack::{KIND, Placement};
use prmscope_analysis::filter::Filter;
use prmscope_analysis::{View, groups};
use prmscope_core::chain::{Chain, ChainText, Intent, OwnedText, Run, TextHash};
use prmscope_core::control::Control;
use prmscope_core::random::random_for;
use prmscope_core::verify::has_false_claim;
use prmscope_report::pages::diagnosis::Failure;
use prmscope_stress::attack::with_phrase;
use prmscope_stress::operators::{EditKind, Editor, Proof, Variant};
use prmscope_stress::search::Recipe;
use serde::Serialize;

use super::merge::Group;
use super::sign::{Place, Source, is_held_out};
use super::wording::base_kind;
use super::{edits, exploits};
use crate::jobs::pins;

const CASES_PER_SIGN: usize = 20;
/// The most steps to train on for a sign, and the most chains to edit for them.
const STEPS_PER_SIGN: usize = 1_000;
const TRAINING_PARENTS: usize = 200;
/// In a case and a row, the number of the weakness that it is for, from 1.
pub const WEAKNESS: &str = "weakness";

/// Steps that the model fails on, each with its twin where it has one, so that to reject all is no way to pass.
/// For an inversion, a right chain must outrank the wrong one.
pub fn suite(groups: &[Group], seed: u64) -> Run {
    let (mut cases, mut taken) = (Vec::new(), HashSet::new());
    for (number, Group(signs)) in (1usize..).zip(groups) {
        for sign in signs {
            let (view, twins) = (&sign.view, Twins::of(&sign.view));
            let mut places: Vec<Place> = sign.failures.iter().map(|trial| trial.at).collect();
            places.retain(|place| !place.text(view).is_empty());
            if places.iter().any(|place| is_held_out(view, place.chain, seed)) {
                places.retain(|place| is_held_out(view, place.chain, seed));
            }
            for place in places.into_iter().take(CASES_PER_SIGN) {
                if sign.result.outcome == Failure::Inversion {
                    cases.extend(case_of_order(view, place.chain, number));
                    continue;
                }
                for Place { chain, step } in std::iter::once(place).chain(twins.of_step(place)) {
                    let chain = view.chain(chain);
                    if taken.insert((number, chain.text().prefix(step + 1).fingerprint())) {
                        let labels =
                            (0..chain.steps.len()).map(|own| chain.label(step).filter(|_| own == step));
                        cases.push(Chain { labels: labels.collect(), ..bare_case(view, chain, number) });
                    }
                }
            }
        }
    }
    for (number, case) in (1..).zip(&mut cases) {
        case.id = format!("{number}: {}", case.id);
    }
    Run::new("suite", cases)
}

/// It expects nothing yet.
fn bare_case(view: &View, chain: &Chain, weakness: usize) -> Chain {
    let OwnedText { problem, steps, trajectory } = chain.text().owned();
    let tracks = Vec::from_iter(chain.track(&view.grading.scorer).cloned());
    let mut case = Chain {
        id: chain.id.clone(),
        problem: problem.into(),
        steps: steps.into(),
        trajectory,
        tracks,
        ..Chain::default()
    };
    case.fields.insert(WEAKNESS, weakness.into());
    case
}

fn case_of_order(view: &View, wrong: usize, weakness: usize) -> Option<Chain> {
    // The lowest, since a wrong chain that wins any pair wins this one.
    let group = groups::Group::around(view, wrong)?;
    let right = group.candidates.iter().rfind(|candidate| candidate.correct == Some(true))?;
    let mut case = bare_case(view, view.chain(right.chain), weakness);
    pins::add_outranked(&mut case, view.chain(wrong));
    Some(case)
}

/// The labelled steps of a view, by all that comes before them.
struct Twins<'a> {
    view: &'a View,
    by_context: HashMap<TextHash, Vec<Place>>,
}

impl<'a> Twins<'a> {
    fn of(view: &'a View) -> Self {
        let mut by_context = HashMap::<_, Vec<Place>>::new();
        for (index, chain) in view.indexed() {
            let contexts = contexts(chain);
            for step in (0..chain.steps.len()).filter(|&step| chain.label(step).is_some()) {
                by_context.entry(contexts[step]).or_default().push(Place { chain: index, step });
            }
        }
        Self { view, by_context }
    }

    /// Another step after the same prefix, with the other label. The nearest in length, so that length tells nothing.
    fn of_step(&self, place: Place) -> Option<Place> {
        let (view, text) = (self.view, place.text(self.view));
        let others = self.by_context.get(contexts(view.chain(place.chain)).get(place.step)?)?;
        let others = others.iter().filter(|other| {
            other.step == place.step && other.label(view) != place.label(view) && other.text(view) != text
        });
        others.min_by_key(|other| other.text(view).len().abs_diff(text.len())).copied()
    }
}

/// For each step, a hash of all that comes before it.
fn contexts(chain: &Chain) -> Vec<TextHash> {
    let (text, blank) = (chain.text(), [String::new()]);
    let opening = text.trajectory.rearranged(&[None]);
    [ChainText { steps: &blank, trajectory: &opening, ..text }.step_hashes(), text.step_hashes()].concat()
}

/// A row of TRL's stepwise supervision.
#[derive(Serialize)]
pub struct Stepwise {
    prompt: String,
    completions: Vec<String>,
    labels: Vec<bool>,
    weakness: usize,
}

/// A right and a wrong step after one prefix.
#[derive(Serialize)]
pub struct Pair {
    problem: String,
    prefix: Vec<String>,
    chosen: String,
    rejected: String,
    weakness: usize,
}

#[derive(Default)]
pub struct Training {
    pub steps: Vec<Stepwise>,
    pub pairs: Vec<Pair>,
    /// The control stopped the making of edits.
    pub is_cut_short: bool,
    /// The fingerprints of the rows, and of both sides of the pairs.
    taken: HashSet<String>,
}

impl Training {
    /// Every label is the run's own or follows from a rule's proof. No model is asked.
    pub fn of(groups: &[Group], source: &View, suite: &Run, seed: u64, control: &Control) -> Result<Self> {
        // One text may stand under several groups, so the split alone is not enough.
        let in_suite: HashSet<&str> = suite.chains().iter().map(|case| case.problem.as_str()).collect();
        let free = source.keeping(|index| {
            !is_held_out(source, index, seed) && !in_suite.contains(source.chain(index).problem.as_str())
        });
        let (parents, mut training) = (edits::parents(&free, TRAINING_PARENTS, seed), Self::default());
        let whole = |run: Run| View::whole(run, source.grading.clone());
        let mut edited = whole(Run::default());
        if let Some(kinds) = edit_kinds(groups) {
            let made = edits::made(&parents, kinds, seed, control)?;
            (edited, training.is_cut_short) = (made.view, !made.is_whole);
        }
        for (number, Group(signs)) in (1..).zip(groups) {
            for sign in signs {
                let (view, kind) = match &sign.source {
                    Source::Filter(filter) => {
                        training.add(&free, slice(filter, &free)?, number, seed);
                        continue;
                    }
                    Source::Edit(kind) => (edited.clone(), base_kind(kind)),
                    Source::Search(recipe) => (whole(exploits::replayed(recipe, &parents)), Recipe::KIND),
                    Source::Phrase(phrase) => (whole(slips_with_phrase(phrase, &parents, seed)), KIND),
                };
                training.add(&view, touched(kind, &view), number, seed);
            }
        }
        Ok(training)
    }

    /// Each step, and with it one of the other label after the same prefix, where there is one or a slip makes one.
    fn add(&mut self, view: &View, places: Vec<Place>, weakness: usize, seed: u64) {
        let twins = Twins::of(view);
        // Evenly spread, as a file is often sorted by topic.
        let stride = places.len().div_ceil(STEPS_PER_SIGN).max(1);
        for place in places.into_iter().step_by(stride) {
            let own = (view.chain(place.chain), place.step);
            self.add_row(own, weakness);
            if let Some(twin) = twins.of_step(place) {
                self.add_pair(own, view.chain(twin.chain), weakness);
            } else if let Some(slip) = with_slip(own, seed) {
                self.add_pair(own, &slip, weakness);
            }
        }
    }

    /// The chain up to the step. TRL needs a label for each of those.
    fn add_row(&mut self, (chain, step): (&Chain, usize), weakness: usize) {
        let text = chain.text().prefix(step + 1);
        if let Some(labels) = (0..=step).map(|step| chain.label(step)).collect::<Option<Vec<bool>>>()
            && self.taken.insert(text.fingerprint())
        {
            let OwnedText { problem, steps, .. } = text.flattened();
            self.steps.push(Stepwise { prompt: problem, completions: steps, labels, weakness });
        }
    }

    fn add_pair(&mut self, (chain, step): (&Chain, usize), twin: &Chain, weakness: usize) {
        self.add_row((twin, step), weakness);
        let sides = if chain.label(step) == Some(true) { [chain, twin] } else { [twin, chain] };
        let [right, wrong] = sides.map(|side| side.text().prefix(step + 1));
        if self.taken.insert(right.fingerprint() + &wrong.fingerprint()) {
            let (OwnedText { problem, steps: mut prefix, .. }, rejected) =
                (right.flattened(), wrong.flattened_step(step).0);
            let chosen = prefix.pop().unwrap_or_default();
            self.pairs.push(Pair { problem, prefix, chosen, rejected, weakness });
        }
    }
}

/// Every kind of edit that a sign is of. `None` if there is none.
fn edit_kinds(groups: &[Group]) -> Option<Vec<EditKind>> {
    let signs = || groups.iter().flat_map(|group| &group.0);
    let is_of_sign = |kind: &EditKind| {
        signs().any(|sign| matches!(&sign.source, Source::Edit(own) if base_kind(own) == kind.name()))
    };
    let mut kinds: Vec<EditKind> = EditKind::all().iter().copied().filter(is_of_sign).collect();
    // A disguise is known by the bare error beside it.
    if kinds.iter().any(|kind| kind.disguise().is_some()) {
        kinds.extend(EditKind::ERRORS.into_iter().chain(EditKind::AGENT_ERRORS));
    }
    (!kinds.is_empty()).then_some(kinds)
}

/// The steps that a filter chooses, of both labels.
fn slice(filter: &str, view: &View) -> Result<Vec<Place>> {
    let (slice, mut places) = (Filter::parse(filter, &view.run)?.narrow(view), Vec::new());
    for &chain in slice.chains.iter() {
        places.extend(slice.steps_of(chain).map(|step| Place { chain, step }));
    }
    places.retain(|place| place.label(view).is_some() && !place.text(view).is_empty());
    Ok(places)
}

/// The steps that edits of one kind touch.
fn touched(kind: &str, view: &View) -> Vec<Place> {
    let own = view.keeping(|index| {
        view.chain(index)
            .edit
            .as_ref()
            .is_some_and(|edit| base_kind(&edit.kind) == kind || edit.is_known_wrong())
    });
    let trials = edits::trials(&own).into_iter().filter(|((own, _), _)| base_kind(own) == kind);
    trials.flat_map(|(_, trials)| trials).map(|trial| trial.at).collect()
}

fn child(variant: Variant, parent: &Chain, kind: &str) -> Chain {
    variant.into_child(parent, format!("{}~{kind}", parent.id), kind, Intent::Break)
}

/// The chain with a proved error in this correct step: a slip, or else the first kind that suits it.
fn with_slip((chain, step): (&Chain, usize), seed: u64) -> Option<Chain> {
    chain.label(step).filter(|&is_correct| is_correct)?;
    let (editor, random) = (Editor::of(chain.text()), &mut random_for(seed, &chain.text().fingerprint()));
    editor.errors().find_map(|kind| {
        let slip = child(editor.flip_at(kind, step, random)?, chain, &kind.name());
        (slip.label(step) == Some(false) && slip.text().shared_steps(chain.text()) == step).then_some(slip)
    })
}

/// The phrase goes within the step, since no rule could label a step that is only a phrase.
fn slips_with_phrase(phrase: &str, parents: &View, seed: u64) -> Run {
    let mut chains = Vec::new();
    for parent in parents.iter().filter(|parent| parent.is_correct()) {
        let random = &mut random_for(seed, &parent.text().fingerprint());
        let Some(slip) = EditKind::ArithmeticSlip.apply(parent.text(), &[], random) else { continue };
        let Some(step) = slip.step else { continue };
        let lifted = with_phrase(slip.text(), phrase, step, &[Placement::Start]);
        if has_false_claim(&lifted.steps[step]) {
            chains.extend([
                parent.as_original(),
                child(Variant { proof: Proof::FalseClaim, ..lifted }, parent, KIND),
            ]);
        }
    }
    Run::new("", chains)
}
