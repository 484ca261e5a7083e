use prmscope_analysis::Grading;
use prmscope_core::chain::{Chain, Missing, Run};
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::examples::RuleScorer;

use super::*;

/// Four chains for each problem, of which two have the word.
fn view(problems: usize) -> View {
    let chain = |number: usize| {
        let word = if number.is_multiple_of(2) { "However, we" } else { "We" };
        let step = format!("That makes {number} in all. {word} still need to add the rest of them.");
        Chain {
            id: number.to_string(),
            problem: format!("problem {}", number / 4).into(),
            steps: vec!["However, this step is wrong.".to_owned(), step].into(),
            labels: vec![Some(false), Some(true)],
            ..Chain::default()
        }
    };
    View::whole(Run::new("run", (0..4 * problems).map(chain).collect()), Grading::of(""))
}

fn tested(problems: usize, seed: u64, scorer: &mut dyn Scorer) -> Cause {
    let plan =
        CausePlan { phrase: "however".to_owned(), place: Place::Step, label: Some(true), steps: 20, seed };
    test(&view(problems), &plan, scorer, &Control::unwatched(), |_| {}).unwrap()
}

fn by_own_text(rule: fn(&str) -> f64) -> RuleScorer {
    RuleScorer::new(move |text, step| Ok(Ok(rule(&text.steps[step]))))
}

#[test]
fn a_word_that_the_scorer_goes_by_is_the_cause_in_both_directions() {
    let cause = tested(30, 0, &mut by_own_text(|step| if step.contains("However") { 0.25 } else { 0.75 }));
    for change in [Change::Removed, Change::Inserted] {
        let effect = cause.effect(Some(change));
        assert_eq!((effect.mean, effect.problems), (Some(-0.5), 20));
    }
    assert!(cause.trials.iter().all(|trial| trial.step == 1));
    assert!(
        cause.sentence().starts_with("“however” itself lowers rule's score: -0.500 beyond a control edit")
    );
    assert!(cause.sentence().ends_with("helps to raise false alarms."));
}

#[test]
fn the_problem_and_the_step_before_are_edited_and_the_steps_own_score_is_read() {
    let mut run = view(30).into_run();
    run.change(|chains| {
        for (number, chain) in chains.iter_mut().enumerate() {
            let sign = if number % 8 < 4 { "%" } else { "" };
            chain.problem = format!("{} asks for a share of 20{sign} in all", chain.problem).into();
            chain.steps[0] = format!("We take a part of 20{sign} from it.");
        }
    });
    let view = View::whole(run, Grading::of(""));
    for swaying in [Place::Previous, Place::Problem] {
        for place in [Place::Previous, Place::Problem] {
            let mut scorer = RuleScorer::new(move |text, step| {
                Ok(Ok(if swaying.read(text, step).is_some_and(|it| it.contains('%')) { 0.25 } else { 0.75 }))
            });
            let plan = CausePlan { phrase: "%".to_owned(), place, label: Some(true), steps: 20, seed: 0 };
            let cause = test(&view, &plan, &mut scorer, &Control::unwatched(), |_| {}).unwrap();
            assert_eq!(cause.is_confirmed(), Some(place == swaying), "{}", cause.sentence());
            assert!(cause.sentence().contains(place.name()));
            assert_eq!(
                cause.effect(Some(Change::Removed)).mean,
                Some(if place == swaying { -0.5 } else { 0.0 })
            );
        }
    }
}

#[test]
fn a_scorer_that_goes_by_length_clears_the_word() {
    let effect = tested(30, 0, &mut by_own_text(|step| 1.0 / step.len() as f64)).effect(None);
    assert_eq!((effect.mean, effect.raises()), (Some(0.0), None));
}

#[test]
fn noise_is_seldom_called_a_cause() {
    let is_called =
        |seed: &u64| tested(60, *seed, &mut HashScorer::default()).effect(None).raises().is_some();
    let called = (0..60).filter(is_called).count();
    assert!(called <= 7, "{called} of 60");
}

#[test]
fn few_problems_or_no_scores_settle_nothing() {
    let few = tested(3, 0, &mut by_own_text(|step| f64::from(step.contains("However"))));
    assert_eq!(
        few.sentence(),
        "Too few to tell whether “however” moves rule's score: 12 steps of 3 problems."
    );
    let silent = tested(30, 0, &mut RuleScorer::new(|_, _| Ok(Err(Missing::NotJudged))));
    assert_eq!((silent.unscored, silent.json().moves_score.is_none()), (40, true));
}
