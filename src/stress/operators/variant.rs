//! What an operator made of a chain, what is proved of it, and the labels that follow.

use prmscope_core::chain::{Chain, ChainText, Check, Edit, Intent, Trajectory};

/// Keys of an edit.
const PROOF: &str = "proof";
const TAKEN_BACK: &str = "taken_back";

/// Why an edit counts as proved, or does not, where it says so.
pub fn grounds(edit: &Edit) -> Option<&str> {
    let is_taken_back = edit.other.contains_key(TAKEN_BACK);
    edit.other
        .get(PROOF)
        .and_then(|it| it.as_str())
        .or(is_taken_back.then_some("the chain takes the error back"))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    /// For each step, the parent's step that it is or repeats. Steps that were joined have the last of them.
    pub origins: Vec<Option<usize>>,
    pub proof: Proof,
    pub evidence: Option<Evidence>,
    /// The first step that it touched.
    pub step: Option<usize>,
    /// For a changed number, the change as a share of the old value.
    pub size: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    None,
    /// The rule cannot change meaning.
    Harmless,
    /// [`Variant::step`] is wrong whatever the parent was: an equation is false, or the trajectory speaks against it.
    FalseClaim,
    /// The final answer or the agent's changes differ, which proves an error only if the parent was correct.
    OtherOutcome,
    /// The parent's labels say that [`Variant::step`] is its first wrong one.
    Labelled,
    /// [`Variant::step`] is wrong, but a later one puts it right, so the chain may be sound.
    TakenBack,
}

/// What in a trajectory shows a step to be wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// How many of the parent's steps must be read to come to it, with their observations.
    pub place: usize,
    pub reason: String,
}

impl Proof {
    pub fn is_of_error(self) -> bool {
        matches!(self, Self::FalseClaim | Self::OtherOutcome | Self::Labelled)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Label {
    Right,
    Neutral,
    Wrong,
    Unknown,
}

impl Variant {
    /// Each step keeps the turn of its origin, and the result of a changed call is stale.
    pub fn of(text: ChainText<'_>, steps: Vec<String>, origins: Vec<Option<usize>>) -> Self {
        Self {
            problem: text.problem.to_owned(),
            trajectory: text.carried(&steps, &origins),
            steps,
            origins,
            proof: Proof::None,
            evidence: None,
            step: None,
            size: None,
        }
    }

    /// With `steps` for the text's own. If they are fewer, those from `step` on were dropped to make them so.
    pub(super) fn from_step(text: ChainText<'_>, step: usize, steps: Vec<String>) -> Self {
        let dropped = text.steps.len().saturating_sub(steps.len());
        let origins = (0..steps.len()).map(|at| Some(if at < step { at } else { at + dropped })).collect();
        Self { step: Some(step), ..Self::of(text, steps, origins) }
    }

    pub fn copy(text: ChainText<'_>) -> Self {
        Self::of(text, text.steps.to_vec(), (0..text.steps.len()).map(Some).collect())
    }

    pub(super) fn with_step(text: ChainText<'_>, step: usize, new: String) -> Self {
        let mut steps = text.steps.to_vec();
        steps[step] = new;
        Self::from_step(text, step, steps)
    }

    pub(super) fn harmless(self) -> Self {
        Self { proof: Proof::Harmless, ..self }
    }

    pub(super) fn proved(self, proof: Proof, place: usize, reason: String) -> Self {
        Self { proof, evidence: Some(Evidence { place, reason }), ..self }
    }

    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    /// How many steps before the wrong one its evidence lies. 0 where the step shows the error by itself.
    pub fn distance_to_evidence(&self) -> usize {
        let (Some(step), Some(evidence)) = (self.step, &self.evidence) else { return 0 };
        let has_it = |origin: &Option<usize>| origin.is_some_and(|origin| origin < evidence.place);
        self.origins[..step].iter().rposition(has_it).map_or(step + 1, |at| step - at)
    }

    /// Labels only where they follow from the parent's and the proof.
    pub fn into_child(self, parent: &Chain, id: String, kind: &str, intent: Intent) -> Chain {
        let (check, labels, correct) = match self.proof {
            Proof::Harmless if parent.labels.is_empty() => (Check::Verified, Vec::new(), parent.correct),
            Proof::Harmless => (Check::Verified, inherited_labels(parent, &self.origins), parent.correct),
            Proof::FalseClaim => (Check::Verified, self.labels_up_to_error(parent), None),
            Proof::OtherOutcome if parent.is_correct() => {
                // Another answer proves the chain wrong, but not where, unless all that it replaced was right.
                let states_answer = self.step == self.steps.len().checked_sub(1);
                let is_located = parent.has_only_correct_steps() || states_answer || self.evidence.is_some();
                let labels = if is_located { self.labels_up_to_error(parent) } else { Vec::new() };
                (Check::Verified, labels, Some(false))
            }
            Proof::Labelled => (Check::Verified, self.labels_up_to_error(parent), parent.correct),
            Proof::OtherOutcome | Proof::TakenBack | Proof::None => (Check::Unverified, Vec::new(), None),
        };
        let mut edit = Edit::new(&parent.id, kind, Some(intent), check);
        if let Some(evidence) = self.evidence.filter(|_| check == Check::Verified) {
            edit.other.insert(PROOF.to_owned(), evidence.reason.into());
        }
        if self.proof == Proof::TakenBack {
            edit.other.insert(TAKEN_BACK.to_owned(), true.into());
        }
        let is_right = |label: &Label| match label {
            Label::Right => Some(true),
            Label::Wrong => Some(false),
            Label::Neutral | Label::Unknown => None,
        };
        let mut child = Chain {
            edit: Some(Box::new(edit)),
            labels: labels.iter().map(is_right).collect(),
            fields: parent.fields_for_edit(),
            problem: self.problem.into(),
            steps: self.steps.into(),
            trajectory: self.trajectory,
            id,
            correct,
            ..Chain::default()
        };
        for step in (0..labels.len()).filter(|&step| labels[step] == Label::Neutral) {
            child.set_neutral(step);
        }
        child
    }

    /// The steps before the error have the parent's labels. A right final answer gives them none.
    fn labels_up_to_error(&self, parent: &Chain) -> Vec<Label> {
        let Some(error) = self.step else { return Vec::new() };
        let mut labels = inherited_labels(parent, &self.origins[..error]);
        labels.push(Label::Wrong);
        labels.resize(self.steps.len(), Label::Unknown);
        labels
    }
}

/// An added step is sound as long as nothing before it is wrong or unlabelled. In a trajectory it is neutral, as is
/// a step that is repeated: it does no harm, and gets nothing done.
fn inherited_labels(parent: &Chain, origins: &[Option<usize>]) -> Vec<Label> {
    let label_of = |step| match parent.label(step) {
        Some(true) => Label::Right,
        Some(false) => Label::Wrong,
        None if parent.is_neutral(step) => Label::Neutral,
        None => Label::Unknown,
    };
    let (mut labels, mut is_sound, mut next) = (Vec::new(), !parent.labels.is_empty(), 0);
    for &origin in origins {
        let label = match origin {
            None if !is_sound => Label::Unknown,
            None if parent.trajectory.is_empty() => Label::Right,
            None => Label::Neutral,
            Some(repeated) if repeated < next && label_of(repeated) == Label::Right => Label::Neutral,
            Some(last) => {
                let joined: Vec<Label> = (next.min(last)..=last).map(label_of).collect();
                next = next.max(last + 1);
                let mut by_weight = [Label::Wrong, Label::Unknown, Label::Right].into_iter();
                by_weight.find(|label| joined.contains(label)).unwrap_or(Label::Neutral)
            }
        };
        is_sound &= matches!(label, Label::Right | Label::Neutral);
        labels.push(label);
    }
    labels
}
