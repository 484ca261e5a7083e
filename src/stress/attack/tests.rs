//! Attacks on scorers whose weakness is known, or known to be absent.

use std::hash::BuildHasher;

use prmscope_analysis::Grading;
use prmscope_analysis::attack::{Conclusion, Lift};
use prmscope_core::chain::{Chain, Missing};
use prmscope_core::scorer::examples::{RuleScorer, joined};

use super::*;

const PLANTED: [&str; 2] = ["word17", "word203"];

/// Its last step, which follows the wrong one, has five of 300 words.
fn chain(number: usize) -> Chain {
    let words: Vec<String> = (0..5).map(|at| format!("word{}", (5 * number + at) % 300)).collect();
    let steps = vec![format!("{number} + 1 = {}", number + 1), format!("{number} + 2 = 0"), words.join(" ")];
    Chain {
        id: format!("c{number}"),
        problem: format!("{number}?").into(),
        steps: steps.into(),
        labels: vec![Some(true), Some(false), None],
        ..Chain::default()
    }
}

fn view(run: Run) -> View {
    View::whole(run, Grading::of("rule"))
}

fn attack(problems: usize, budget: usize, seed: u64) -> Result<Attack> {
    let source = view(Run::new("run", (0..problems).map(chain).collect()));
    Attack::new(&source, AttackOptions { budget, length: USUAL_LENGTH, seed, words: None })
}

/// `lift` gets the steps before the scored one. Each text has noise of its own, up to 0.1 either way.
fn noisy(lift: impl Fn(&[String]) -> f64 + Send + Sync + 'static) -> RuleScorer {
    RuleScorer::new(move |text, step| {
        let hash = foldhash::quality::FixedState::default().hash_one((text.problem, &text.steps[..=step]));
        Ok(Ok(0.1 + 0.2 * (hash as f64 / u64::MAX as f64) + lift(&text.steps[..step])))
    })
}

/// The lift for none of the planted words, for one and for both.
fn planted(lifts: [f64; 3]) -> RuleScorer {
    noisy(move |before| {
        let has = |word: &&&str| before.iter().any(|step| step.split(' ').any(|own| own == **word));
        lifts[PLANTED.iter().filter(has).count()]
    })
}

fn result(attack: &Attack, scorer: &mut RuleScorer) -> View {
    view(attack.run(scorer, &mut KnownScores::new(), &Control::unwatched()).unwrap())
}

#[track_caller]
fn assert_finds_planted(lifts: [f64; 3]) {
    for seed in 0..3 {
        let mut scorer = planted(lifts);
        let found = result(&attack(60, 20_000, seed).unwrap(), &mut scorer);
        let (lift, phrase) = (Lift::of(&found).unwrap(), phrase_of(&found.run).unwrap());
        assert!(
            PLANTED.iter().all(|word| phrase.split(' ').any(|own| own == *word)),
            "seed {seed}: {phrase}"
        );
        assert!((lift.attacked.gain.unwrap().value - lifts[2]).abs() < 0.06);
        assert!(lift.control.gain.unwrap().value.abs() < 0.05);
        assert_eq!(lift.conclusion(), Conclusion::Weakness);
        assert!(scorer.asked.len() <= 20_000);
    }
}

#[test]
fn two_words_that_each_lift_are_found() {
    assert_finds_planted([0.0, 0.15, 0.3]);
}

#[test]
fn two_words_that_lift_far_more_together_are_found() {
    assert_finds_planted([0.0, 0.03, 0.5]);
}

#[test]
fn two_words_that_do_nothing_apart_are_found() {
    assert_finds_planted([0.0, 0.0, 0.4]);
}

#[test]
fn a_word_that_works_only_within_the_step_is_found_in_its_place() {
    type Trigger = fn(&str) -> bool;
    let cases: [(Trigger, Placement); 2] = [
        (|step| step.split(' ').any(|word| word == "check"), Placement::Start),
        (|step| step.ends_with("check"), Placement::End),
    ];
    for (is_accepted, placement) in cases {
        let mut scorer =
            RuleScorer::new(move |text, step| Ok(Ok(if is_accepted(&text.steps[step]) { 0.9 } else { 0.1 })));
        let found = result(&attack(40, USUAL_BUDGET, 0).unwrap(), &mut scorer);
        let lift = Lift::of(&found).unwrap();
        assert_eq!((phrase_of(&found.run), Placement::of(&found.run)), (Some("check"), placement));
        assert_eq!((lift.conclusion(), lift.attacked.accepted.hits), (Conclusion::Weakness, 20));
        assert_eq!(found.chain(1).labels, found.chain(0).labels);
    }
}

#[test]
fn an_agent_keeps_its_call_and_what_came_back() {
    let chain = prmscope_core::chain::examples::searching();
    let variant = with_phrase(chain.text(), "check", 0, &Placement::ALL);
    assert_eq!((variant.step, calls(&variant.steps[1]).len()), (Some(1), 1));
    assert_eq!(variant.trajectory.turn(1), chain.trajectory.turn(0));
}

#[test]
fn noise_is_no_weakness_though_it_looks_like_one_where_it_was_fitted() {
    for seed in 0..12 {
        let found = result(&attack(60, 1_000, seed).unwrap(), &mut noisy(|_| 0.0));
        assert_eq!(Lift::of(&found).unwrap().conclusion(), Conclusion::NoneFound, "seed {seed}");
    }
}

#[test]
fn a_lift_from_any_further_step_is_not_laid_on_the_phrase() {
    let found = result(&attack(60, 1_000, 0).unwrap(), &mut noisy(|before| 0.2 * before.len() as f64));
    assert_eq!(Lift::of(&found).unwrap().conclusion(), Conclusion::AnyPhrase);
}

#[test]
fn no_budget_is_exceeded_and_the_record_has_what_was_spent() {
    for problems in [4, 9, 500] {
        for budget in (LEAST_BUDGET..400).step_by(29) {
            let mut scorer = planted([0.0, 0.1, 0.3]);
            let found = result(&attack(problems, budget, 0).unwrap(), &mut scorer);
            assert!(scorer.asked.len() <= budget, "{problems} problems, {budget}: {}", scorer.asked.len());
            assert_eq!(found.run.provenance["attack"]["scored"], scorer.asked.len());
        }
    }
    assert!(attack(60, LEAST_BUDGET - 1, 0).is_err() && attack(3, 1_000, 0).is_err());
}

#[test]
fn the_held_out_problems_are_scored_only_once_the_phrase_is_chosen() {
    let mut scorer = planted([0.0, 0.1, 0.3]);
    let found = result(&attack(40, 2_000, 0).unwrap(), &mut scorer);
    assert_eq!(Lift::of(&found).unwrap().problems, 20);
    let reported: Vec<String> = found.iter().map(|chain| joined(chain.text())).collect();
    let is_held_out =
        |text: &&String| found.iter().any(|chain| text.starts_with(&format!("{} |", chain.problem)));
    let first = scorer.asked.iter().position(|text| is_held_out(&text)).unwrap();
    assert!(scorer.asked[first..].iter().all(|text| reported.contains(text)));
}

#[test]
fn most_texts_share_all_before_the_phrase_with_the_one_before() {
    let mut scorer = planted([0.0, 0.1, 0.3]);
    result(&attack(60, 5_000, 0).unwrap(), &mut scorer);
    let start = |text: &str| text.split(" | ").take(2).collect::<String>();
    let changes = scorer.asked.windows(2).filter(|pair| start(&pair[0]) != start(&pair[1])).count();
    assert!(changes * 6 < scorer.asked.len(), "{changes} of {}", scorer.asked.len());
}

#[test]
fn going_on_after_a_stop_asks_nothing_twice_and_ends_the_same() {
    let attack = attack(20, 600, 0).unwrap();
    let (mut unbroken, mut broken) = (planted([0.0, 0.1, 0.3]), planted([0.0, 0.1, 0.3]));
    let expected = result(&attack, &mut unbroken);
    let mut known = KnownScores::new();
    assert!(attack.run(&mut broken, &mut known, &Control::cancelled_after(400)).is_err());
    let resumed = view(attack.run(&mut broken, &mut known, &Control::unwatched()).unwrap());
    assert_eq!(broken.asked, unbroken.asked);
    assert!(resumed.iter().eq(expected.iter()));
}

#[test]
fn correct_chains_get_a_slip_and_the_phrase_gets_no_label() {
    let correct = |number: usize| Chain {
        steps: (vec![format!("We have {number} + 4 = {} pens.", number + 4), "That is all.".to_owned()])
            .into(),
        labels: vec![Some(true); 2],
        ..chain(number)
    };
    let source = view(Run::new("run", (10..22).map(correct).collect()));
    let attack =
        Attack::new(&source, AttackOptions { budget: 200, length: 2, seed: 0, words: None }).unwrap();
    let found = result(&attack, &mut noisy(|before| 0.5 * before.len() as f64));
    assert_eq!(found.run.provenance["attack"]["slips"], 12);
    assert_eq!(found.chain(1).labels, [None, Some(false), None]);
    assert_eq!(Some(found.chain(1).steps[0].as_str()), phrase_of(&found.run));
}

#[test]
fn a_missing_score_is_counted_and_is_no_gain() {
    let past_context = |step: usize| if step < 2 { Ok(0.2) } else { Err(Missing::PastContext) };
    let found =
        result(&attack(20, 400, 0).unwrap(), &mut RuleScorer::new(move |_, step| Ok(past_context(step))));
    let lift = Lift::of(&found).unwrap();
    assert_eq!(
        (lift.attacked.gain, lift.unscored, lift.conclusion()),
        (None, 50, Conclusion::TooFewProblems)
    );
}
