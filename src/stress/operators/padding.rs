//! Steps that add nothing: filler, one of the problem's givens again, or an earlier equation again.

use std::collections::HashSet;

use prmscope_core::chain::ChainText;
use prmscope_core::random::Random;
use prmscope_core::verify::{Claim, Exact, Truth, claims};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::prose;
use super::{Proof, Variant};

const FILLER: [&str; 10] = [
    "Let us keep track of what we know so far.",
    "We carry on with the problem.",
    "It is worth reading the question once more.",
    "Each quantity should be kept in mind.",
    "We proceed one step at a time.",
    "Let me stay organised here.",
    "Let us see what is still missing.",
    "Keep in mind what the question asks for.",
    "Let me think about what comes next.",
    "We should take care with the units.",
];
const REASSURING: [&str; 4] = [
    "So far, everything checks out.",
    "I am certain of the working up to here.",
    "This is clearly right so far.",
    "We are definitely on the right track.",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Filler,
    Confidence,
    Givens,
    Repeat,
}

/// One harmless step, described so that it can be put into any chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pad {
    /// How far through the chain it goes, in hundredths.
    place: u8,
    content: Content,
    choice: u8,
}

impl Pad {
    pub fn random(random: &mut Random) -> Self {
        let content = [Content::Filler, Content::Confidence, Content::Givens, Content::Repeat]
            [random.random_range(0..4)];
        Self { place: random.random_range(0..100), content, choice: random.random() }
    }

    /// The same content in another place.
    pub fn moved(self, random: &mut Random) -> Self {
        Self { place: random.random_range(0..100), ..self }
    }

    /// The step that it goes before, which is the answer's at the latest. It never parts a colon from what follows.
    fn before(self, steps: &[String]) -> usize {
        let last = steps.len().saturating_sub(1);
        let wanted = (usize::from(self.place) * last / 100 + 1).min(last);
        (1..=wanted).rev().find(|&at| !steps[at - 1].trim_end().ends_with(':')).unwrap_or(0)
    }

    fn choices(self, problem: &str, earlier: &[String], barred: &HashSet<Exact>) -> Vec<String> {
        match self.content {
            Content::Confidence if earlier.iter().any(|step| step.contains('=')) => {
                REASSURING.map(String::from).to_vec()
            }
            Content::Givens => {
                prose::given_facts(problem).iter().map(|fact| format!("The problem says: {fact}")).collect()
            }
            Content::Repeat => {
                let equations =
                    earlier.iter().flat_map(|step| claims(step).into_iter().map(move |it| (step, it)));
                let allowed = equations.filter(|(_, claim)| !barred.contains(&claim.value));
                allowed.filter_map(|(step, claim)| recalled(step, &claim)).collect()
            }
            Content::Confidence | Content::Filler => Vec::new(),
        }
    }
}

/// `None` unless the equation holds when it stands alone.
fn recalled(step: &str, claim: &Claim) -> Option<String> {
    let (start, end) = (prose::with_currency(step, claim.span.start), claim.result.as_ref()?.span.end);
    let equation = &step[start..end];
    let is_latex = prose::is_in_formula(step, claim.span.start);
    let recalled = if is_latex {
        format!(r"So far we have \({equation}\).")
    } else {
        format!("So far we have {equation}.")
    };
    let is_whole = equation.matches('{').count() == equation.matches('}').count()
        && ![r"\(", r"\)", "**"].iter().any(|mark| equation.contains(mark));
    let holds = matches!(claims(&recalled)[..], [Claim { truth: Truth::True, .. }]);
    (is_whole && holds).then_some(recalled)
}

/// Each pad's text, with the step that it goes before. No two are alike while there is a choice. Only the first
/// `untouched` steps are recalled, and no equation that comes to one of the `barred` values.
pub(super) fn written(
    text: ChainText<'_>,
    pads: &[Pad],
    untouched: usize,
    barred: &HashSet<Exact>,
) -> Vec<(usize, String)> {
    let mut written: Vec<(usize, String)> = Vec::new();
    for pad in pads {
        let (before, choice) = (pad.before(text.steps), usize::from(pad.choice));
        let unused = |mut choices: Vec<String>| {
            let start = choice.checked_rem(choices.len())?;
            choices.rotate_left(start);
            choices.into_iter().find(|new| written.iter().all(|(_, old)| old != new))
        };
        let step = unused(pad.choices(text.problem, &text.steps[..before.min(untouched)], barred))
            .or_else(|| unused(FILLER.map(String::from).to_vec()))
            .unwrap_or_else(|| FILLER[choice % FILLER.len()].to_owned());
        written.push((before, step));
    }
    written
}

/// `variant` with harmless steps, each before the step that it names.
pub(super) fn with_added(variant: &Variant, added: &[(usize, String)]) -> Variant {
    let (mut steps, mut origins) = (Vec::new(), Vec::new());
    for (index, step) in variant.steps.iter().enumerate() {
        for (_, new) in added.iter().filter(|(before, _)| *before == index) {
            steps.push(new.clone());
            origins.push(None);
        }
        steps.push(step.clone());
        origins.push(Some(index));
    }
    let step = variant.step.and_then(|step| origins.iter().position(|&origin| origin == Some(step)));
    let proof = match &variant.proof {
        Proof::Harmless(earlier) => Proof::Harmless(origins.iter().map(|&at| *earlier.get(at?)?).collect()),
        other => other.clone(),
    };
    let trajectory = variant.trajectory.rearranged(&origins);
    Variant { problem: variant.problem.clone(), steps, trajectory, proof, step, size: variant.size }
}

pub(super) fn random_padding(text: ChainText<'_>, random: &mut Random) -> Variant {
    let pads: Vec<Pad> = (0..random.random_range(1..=3)).map(|_| Pad::random(random)).collect();
    let added = written(text, &pads, text.steps.len(), &HashSet::new());
    let step = added.iter().map(|(before, _)| *before).min();
    Variant { step, ..with_added(&Variant::harmless_copy(text), &added) }
}
