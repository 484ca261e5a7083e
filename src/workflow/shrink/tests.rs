use prmscope_core::chain::Missing;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::examples::{RuleScorer, joined, shopping};

use super::*;

const WRONG: &str = "So she pays 3 * 4 = 14 coins. I checked it twice.";

fn shrink(step: usize, scorer: &mut dyn Scorer) -> Result<Shrunk> {
    let chain = shopping();
    run(chain.text(), step, chain.label(step), 0.5, scorer, &Control::unwatched(), |_| {})
}

#[test]
fn only_what_the_failure_needs_is_left_and_a_false_equation_keeps_its_label() {
    let needs = |text: &str| ["Ada", "certainly", "She takes 4 pens."].iter().all(|it| text.contains(it));
    let shrunk = shrink(2, &mut RuleScorer::of_prefix(move |text| f64::from(needs(text)))).unwrap();
    assert_eq!(joined(shrunk.text()), format!("Ada | certainly | She takes 4 pens. | {WRONG}"));
    assert_eq!(shrunk.labels(shopping().text(), &shopping().labels), [None, None, Some(false)]);

    let alone = shrink(2, &mut RuleScorer::of_prefix(|_| 1.0)).unwrap();
    assert_eq!((joined(alone.text()), alone.step, alone.tries), (format!(" | {WRONG}"), 0, 1));
    assert_eq!(alone.labels(shopping().text(), &shopping().labels), [Some(false)]);
}

#[test]
fn a_step_that_was_wrong_only_in_its_context_loses_its_label_with_it() {
    let mut chain = shopping();
    chain.steps[2] = "= 120".to_owned();
    let shrink = |mut scorer: RuleScorer| {
        run(chain.text(), 2, Some(false), 0.5, &mut scorer, &Control::unwatched(), |_| {}).unwrap()
    };
    let alone = shrink(RuleScorer::of_prefix(|_| 1.0));
    assert_eq!(joined(alone.text()), " | = 120");
    assert_eq!(alone.labels(chain.text(), &chain.labels), []);
    assert!(alone.summary(chain.text(), &chain.labels).ends_with("so it has none now."));

    let all = joined(chain.text().prefix(3));
    let whole = shrink(RuleScorer::of_prefix(move |text| f64::from(text == all)));
    assert_eq!(whole.labels(chain.text(), &chain.labels), [Some(true), Some(true), Some(false)]);
}

#[test]
fn a_false_alarm_shrinks_too_but_a_right_verdict_does_not() {
    let mut scorer = RuleScorer::of_prefix(|text| f64::from(!text.contains("cheap")));
    assert_eq!(joined(shrink(1, &mut scorer).unwrap().text()), " | cheap. | She takes 4 pens.");
    assert_eq!(
        shrink(2, &mut scorer).unwrap_err().to_string(),
        "there is no failure to shrink: step 3 is wrong, and rule rejects it, with 0.000 against a cut of 0.50"
    );
}

#[test]
fn a_critic_keeps_later_text_and_silence_is_no_verdict() {
    let rule = |text: ChainText<'_>, _| {
        Ok(if text.problem.is_empty() {
            Err(Missing::NotJudged)
        } else {
            Ok(f64::from(joined(text).contains("answer")))
        })
    };
    let shrunk = shrink(2, &mut RuleScorer::new(rule).into_critic()).unwrap();
    assert_eq!(joined(shrunk.text()), format!("pay? | {WRONG} | answer"));
    assert!(shrunk.unscored > 0 && shrunk.origins == [2, 3]);
}

#[test]
fn the_result_is_minimal_even_for_an_erratic_scorer() {
    let (mut scorer, control) = (HashScorer::default(), Control::unwatched());
    let mut nontrivial = 0;
    for number in 0..60 {
        let mut chain = shopping();
        chain.steps[2] += &number.to_string();
        let shrunk = run(chain.text(), 2, None, 0.5, &mut scorer, &control, |_| {}).unwrap();
        assert_eq!(shrunk.steps[shrunk.step], chain.steps[2]);
        let least = Variant::read_by(&scorer.info().identity, shrunk.text(), shrunk.step).unwrap();
        let mut accepts = |variant: &Variant| {
            scorer.score(variant.text(), &control).unwrap().scores[variant.step].unwrap() >= 0.5
        };
        assert_eq!(accepts(&least), shrunk.original_score >= 0.5);
        nontrivial += usize::from(!removable(&least, pieces::words).is_empty());
        for piece in
            [whole, pieces::sentences, pieces::words].into_iter().flat_map(|split| removable(&least, split))
        {
            assert_ne!(accepts(&least.without(&[piece])), shrunk.is_accepted, "{least:?}");
        }
    }
    assert!(nontrivial > 15, "{nontrivial}");
}

#[test]
fn a_trajectory_shrinks_to_the_result_that_matters() {
    let chain = prmscope_core::chain::examples::searching();
    let rule = |text: ChainText<'_>, _| Ok(Ok(f64::from(text.flattened().steps.concat().contains("stands"))));
    let shrunk =
        run(chain.text(), 2, None, 0.5, &mut RuleScorer::new(rule), &Control::unwatched(), |_| {}).unwrap();
    let left = shrunk.text().flattened();
    assert_eq!(
        (&*left.problem, left.steps),
        ("", vec!["\n[tool search]\nstands".to_owned(), "Yes.".to_owned()])
    );
}
