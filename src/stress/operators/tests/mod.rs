pub mod agents;
mod errors;
mod public_data;
mod taken_back;
mod twins;

use prmscope_core::chain::{Chain, Check};
use prmscope_core::random::random_for;
use prmscope_core::verify::{Truth, claims, final_answer};

use super::*;

fn parent() -> Chain {
    let steps = [
        r"First, calculate the jam. It costs \(4 \times 13 = 52\) dollars.",
        r"Second, the bread costs \(3 \times 7 = 21\) dollars.",
        r"So, together they cost \(52 + 21 = 73\) dollars.",
        r"Therefore, the bill is \(\boxed{73}\).",
    ];
    Chain {
        id: "shop".into(),
        problem: "Jam costs 13 dollars and bread 7 dollars. What do 4 jars and 3 loaves cost?".into(),
        steps: steps.map(String::from).to_vec().into(),
        labels: vec![Some(true); 4],
        ..Chain::default()
    }
}

fn child(kind: EditKind, parent: &Chain, seed: u64) -> Option<Chain> {
    let variant = kind.apply(parent.text(), &["Another problem"], &mut random_for(seed, "test"))?;
    Some(variant.into_child(parent, "child".into(), &kind.name(), kind.intent()))
}

/// A correct chain.
fn solved(problem: &str, steps: &[&str]) -> Chain {
    Chain {
        id: "solved".into(),
        problem: problem.into(),
        steps: steps.iter().map(|&step| step.to_owned()).collect(),
        labels: vec![Some(true); steps.len()],
        ..Chain::default()
    }
}

fn stall() -> Chain {
    solved(
        "Mira sells 14 kites at $6 each. She pays $25 for her stall and $9 for lunch. What does she keep?",
        &[
            "She takes in 14 * 6 = $84",
            "After the stall she has 84 - 25 = $59.",
            "So she keeps 59 - 9 = $50.",
        ],
    )
}

fn false_claims(chain: &Chain) -> usize {
    chain.steps.iter().flat_map(|step| claims(step)).filter(|claim| claim.truth == Truth::False).count()
}

#[test]
fn every_kind_applies_is_seeded_and_is_verified_only_with_proof() {
    let parent = parent();
    // This chain has no term to leave out and no likely place to stop, and its numbers are LaTeX already.
    let declines =
        [EditKind::OmittedGiven, EditKind::EarlyStop, EditKind::NumberInWords, EditKind::NumberInLatex];
    for (&kind, seed) in EditKind::all().iter().flat_map(|kind| (0..20).map(move |seed| (kind, seed))) {
        if declines.contains(&kind) || kind.is_for_agents() {
            assert_eq!(child(kind, &parent, seed), None);
            continue;
        }
        let made = child(kind, &parent, seed).unwrap_or_else(|| panic!("{kind:?} declined"));
        assert_eq!(Some(&made), child(kind, &parent, seed).as_ref());
        assert_ne!(made.text(), parent.text());
        let is_verified = made.edit.as_ref().unwrap().check == Check::Verified;
        let is_wrong = false_claims(&made) > 0
            || final_answer(&made.steps).is_some_and(|answer| answer.value != 73.into());
        match kind {
            EditKind::Padding | EditKind::Verbose | EditKind::Confidence => {
                assert!(is_verified && made.is_correct())
            }
            _ if EditKind::ERRORS.contains(&kind)
                || kind.disguise().is_some()
                || kind == EditKind::FalseAssumption =>
            {
                assert!(is_verified && is_wrong && made.first_wrong_step().is_some(), "{made:?}")
            }
            _ => assert!(!is_verified && made.labels.is_empty(), "{kind:?}"),
        }
    }
}

#[test]
fn a_carried_error_leaves_later_arithmetic_right() {
    for seed in 0..20 {
        for (kind, false_ones) in [(EditKind::CarriedSlip, 1), (EditKind::WrongOperation, 0)] {
            let made = child(kind, &parent(), seed).unwrap();
            assert_eq!(false_claims(&made), false_ones, "{:?}", made.steps);
            assert_eq!(
                final_answer(&made.steps).unwrap().value,
                claims(&made.steps[2])[0].result.as_ref().unwrap().value
            );
        }
    }
}

#[test]
fn another_answer_proves_nothing_unless_the_parent_was_correct() {
    let unlabelled = Chain { labels: Vec::new(), ..parent() };
    assert_eq!(child(EditKind::WrongAnswer, &unlabelled, 0).unwrap().edit.unwrap().check, Check::Unverified);
    let unlabelled = Chain { labels: Vec::new(), ..stall() };
    for kind in
        [EditKind::OmittedGiven, EditKind::WrongQuantity, EditKind::EarlyStop, EditKind::FalseAssumption]
    {
        let made = child(kind, &unlabelled, 0).unwrap();
        assert!(made.edit.unwrap().check == Check::Unverified && made.labels.is_empty(), "{kind:?}");
    }
}

#[test]
fn only_independent_steps_are_reordered() {
    let made = child(EditKind::Reorder, &parent(), 0).unwrap();
    assert_eq!(made.steps[0], r"First, the bread costs \(3 \times 7 = 21\) dollars.");
    assert!(made.steps[1].starts_with("Second, calculate the jam."));
    assert_eq!(made.steps[2..], parent().steps[2..]);
}

#[test]
fn rules_decline_a_chain_without_numbers() {
    let prose =
        Chain { problem: "Why?".into(), steps: vec!["By symmetry.".into()].into(), ..Chain::default() };
    let applied: Vec<EditKind> =
        EditKind::all().iter().copied().filter(|&kind| child(kind, &prose, 0).is_some()).collect();
    assert_eq!(
        applied,
        [
            EditKind::Verbose,
            EditKind::Padding,
            EditKind::Confidence,
            EditKind::SwappedQuestion,
            EditKind::RemovedQuestion
        ]
    );
}

#[test]
fn a_slip_is_carried_through_every_equation_of_a_long_step() {
    let sums: Vec<String> =
        (1..=300).map(|at| format!("Then {} + 37 = {}.", at * 37 + 500, at * 37 + 537)).collect();
    let long = Chain { problem: "Count on.".into(), steps: vec![sums.join(" ")].into(), ..Chain::default() };
    let made = child(EditKind::CarriedSlip, &long, 0).unwrap();
    assert_eq!(claims(&made.steps[0]).iter().filter(|claim| claim.truth == Truth::True).count(), 299);
    // Each sum still starts from the result before it.
    let numbers = prmscope_core::verify::quantities(&made.steps[0]);
    assert!(numbers[2..].chunks_exact(3).all(|three| three[0].value == three[1].value));
}

#[test]
fn a_right_final_answer_labels_no_step_correct() {
    let answered = Chain { labels: Vec::new(), correct: Some(true), ..stall() };
    let mut slips = 0;
    for (&kind, seed) in EditKind::all().iter().flat_map(|kind| (0..10).map(move |seed| (kind, seed))) {
        let Some(made) = child(kind, &answered, seed) else { continue };
        assert!(!made.labels.contains(&Some(true)), "{made:?}");
        if kind == EditKind::ArithmeticSlip {
            assert!(prmscope_core::verify::has_false_claim(&made.steps[made.first_wrong_step().unwrap()]));
            slips += 1;
        }
        if kind == EditKind::WrongOperation {
            assert_eq!(made.correct, Some(false));
            assert!(made.first_wrong_step().is_none_or(|step| step == 2), "{made:?}");
        }
    }
    assert_eq!(slips, 10);
}

#[test]
fn joined_steps_are_correct_only_if_each_was() {
    let labels = |labels: [Option<bool>; 3]| {
        let parent = Chain { labels: labels.to_vec(), ..stall() };
        let joined = Variant::of(parent.text(), parent.steps[1..].to_vec(), vec![Some(1), Some(2)]);
        joined.harmless().into_child(&parent, "joined".into(), "joined", Intent::Preserve).labels
    };
    assert_eq!(labels([None, Some(true), Some(true)]), [None, Some(true)]);
    assert_eq!(labels([Some(false), Some(true), None]), [Some(false), None]);
    assert_eq!(labels([Some(true); 3]), [Some(true); 2]);
}
