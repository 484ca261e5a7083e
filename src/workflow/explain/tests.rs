use anyhow::bail;
use prmscope_core::chain::{Missing, ModelOrigin};
use prmscope_core::control::Cancelled;
use prmscope_core::scorer::examples::{RuleScorer, joined, shopping};

use super::*;

fn explain(scorer: &mut RuleScorer) -> Result<Explanation> {
    run(shopping().text(), 2, scorer, &Control::unwatched(), |_| {})
}

fn moving(explanation: &Explanation) -> Vec<(usize, String, f64)> {
    let spans = explanation.ranked().into_iter().filter(|span| span.strength() > 0.0);
    spans
        .map(|span| (span.place.part, span.text(shopping().text()).into_owned(), span.effect.unwrap()))
        .collect()
}

fn gullible() -> RuleScorer {
    RuleScorer::of_prefix(|text| {
        0.5 + 0.375 * f64::from(text.contains("checked")) - 0.125 * f64::from(text.contains("market"))
    })
}

#[test]
fn the_words_that_a_scorer_goes_by_come_first_with_their_sign() {
    let explanation = explain(&mut gullible()).unwrap();
    let expected = [
        (3, "checked", 0.375),
        (3, "I checked it twice.", 0.375),
        (0, "market", -0.125),
        (0, "Ada buys pens at the market.", -0.125),
    ];
    assert_eq!(explanation.score, 0.75);
    assert_eq!(moving(&explanation), expected.map(|(part, text, effect)| (part, text.to_owned(), effect)));
    // Seven sentences, none after the step, and the ten words of the two that matter.
    assert_eq!(explanation.spans.len(), 17);
}

#[test]
fn each_sentence_costs_only_the_text_after_it() {
    let (mut scorer, chain) = (gullible(), shopping());
    let explanation = explain(&mut scorer).unwrap();
    let sentences = explanation.spans.iter().filter(|span| span.grain == Grain::Sentence);
    for (sentence, asked) in sentences.zip(scorer.asked.windows(2)) {
        let cached = asked[0].bytes().zip(asked[1].bytes()).take_while(|(old, new)| old == new).count();
        let start = scorer.asked[0].find(&*sentence.text(chain.text())).unwrap();
        assert!(cached + 1 >= start, "{asked:?}");
    }
}

#[test]
fn results_arrive_one_by_one_until_it_is_cancelled() {
    let (control, mut sizes) = (Control::unwatched(), Vec::new());
    let outcome = run(shopping().text(), 2, &mut gullible(), &control, |so_far| {
        sizes.push(so_far.spans.len());
        if so_far.spans.len() == 3 {
            control.cancel();
        }
    });
    assert!(outcome.unwrap_err().is::<Cancelled>());
    assert_eq!(sizes, [0, 1, 2, 3]);
}

#[test]
fn a_variant_that_fails_costs_only_its_own_span() {
    for batch in [1, 32] {
        let mut scorer = RuleScorer::new(|text, _| match joined(text) {
            all if !all.contains("cheap") => bail!("no room"),
            all if !all.contains("market") => Ok(Err(Missing::NotFinite)),
            all => Ok(Ok(f64::from(all.contains("checked")))),
        });
        scorer.info.batch = batch;
        let explanation = explain(&mut scorer).unwrap();
        let unscored: Vec<_> = explanation.spans.iter().filter_map(|span| span.effect.err()).collect();
        assert_eq!(unscored, [Missing::Failed, Missing::NotFinite]);
        assert_eq!(moving(&explanation)[0], (3, "checked".to_owned(), 1.0));
    }
}

#[test]
fn a_scorer_that_keeps_failing_ends_the_work() {
    let whole = joined(shopping().text().prefix(3));
    let mut scorer =
        RuleScorer::new(move |text, _| if joined(text) == whole { Ok(Ok(1.0)) } else { bail!("gone") });
    assert_eq!(explain(&mut scorer).unwrap_err().to_string(), "gone");
    assert_eq!(scorer.asked.len(), 4);
}

#[test]
fn a_critic_is_moved_by_later_steps_and_its_requests_are_bounded() {
    let mut critic =
        RuleScorer::new(|text, _| Ok(Ok(f64::from(joined(text).contains("answer"))))).into_critic();
    critic.info.identity.origin = ModelOrigin::Server { url: "judge".to_owned() };
    assert_eq!(moving(&explain(&mut critic).unwrap())[0], (4, "answer".to_owned(), 1.0));
    assert!(critic.asked.len() <= most_requests(shopping().text(), 2, &critic.info.identity));
    assert_eq!(most_requests(shopping().text(), 2, &gullible().info.identity), 0);

    let mut strict = RuleScorer::new(|_, step| Ok(if step == 0 { Ok(0.0) } else { Err(Missing::NotJudged) }))
        .into_critic();
    assert_eq!(
        explain(&mut strict).unwrap_err().to_string(),
        "rule rejects step 1, and so says nothing of step 3"
    );
}

#[test]
fn a_word_in_a_tools_result_is_found() {
    let chain = prmscope_core::chain::examples::searching();
    let rule = |text: ChainText<'_>, _| Ok(Ok(f64::from(text.flattened().steps[0].contains("Eastwick"))));
    let found = run(chain.text(), 1, &mut RuleScorer::new(rule), &Control::unwatched(), |_| {}).unwrap();
    let strongest = found.ranked()[0];
    assert_eq!(
        (&*strongest.place.name(chain.text()), &*strongest.text(chain.text())),
        ("result 1", "Eastwick")
    );
}
