use prmscope_core::chain::{Chain, Missing, Run};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::examples::{Step, add_scores, chains, failing, view};
use super::ranking::Ranking;
use super::*;
use crate::Grading;
use crate::compare::{CutRule, Rival};
use crate::filter::Filter;
use crate::steps::StepMetrics;

fn found(view: &View, seed: u64) -> Findings {
    find(view, seed, &Control::unwatched()).unwrap()
}

fn filters(findings: &Findings) -> Vec<&str> {
    findings.list.iter().map(|finding| finding.filter.as_str()).collect()
}

fn usual(step: &Step<'_>) -> f64 {
    if step.is_correct { 0.05 } else { 0.2 }
}

#[track_caller]
fn assert_found_alone(extra: &str, is_planted: fn(&Step<'_>) -> bool, outcome: Outcome, filter: &str) {
    for seed in 0..3 {
        let chance = |step: &Step<'_>| {
            if is_planted(step) && step.is_correct == (outcome == Outcome::FalseAlarm) {
                0.75
            } else {
                usual(step)
            }
        };
        let findings = found(&view(chains(seed, 500, 2, extra), seed, chance), seed);
        assert_eq!(filters(&findings), [filter], "seed {seed}");
        assert_eq!(findings.list[0].outcome, outcome);
    }
}

#[test]
fn a_planted_word_is_the_only_finding() {
    assert_found_alone("Clearly", |step| step.has("Clearly"), Outcome::Overcredit, "step.text=clearly");
    assert_found_alone("wait", |step| step.has("wait"), Outcome::FalseAlarm, "step.text=wait");
}

#[test]
fn a_planted_phrase_of_ordinary_words_is_the_only_finding() {
    assert_found_alone("wab wac", |step| step.has("wab wac"), Outcome::Overcredit, "step.text=\"wab wac\"");
}

#[test]
fn planted_values_of_a_field_are_the_only_finding() {
    assert_found_alone("x", |step| step.is("topic", "t2"), Outcome::Overcredit, "topic=t2");
    let is_planted = |step: &Step<'_>| step.is("writer", "m1") || step.is("writer", "m3");
    assert_found_alone("x", is_planted, Outcome::Overcredit, "writer=m1,m3");
}

#[test]
fn a_planted_conjunction_is_the_only_finding() {
    let is_planted = |step: &Step<'_>| step.is("topic", "t0") && step.has("so");
    assert_found_alone("so", is_planted, Outcome::FalseAlarm, "topic=t0 step.text=so");
}

#[test]
fn a_word_of_the_step_before_is_not_blamed_on_the_step() {
    let follows_it =
        |step: &Step<'_>| step.position > 0 && step.chain.steps[step.position - 1].contains("\\frac");
    assert_found_alone("\\frac", follows_it, Outcome::FalseAlarm, "step.previous.text=\\frac");
}

#[test]
fn a_word_of_the_problem_is_found_there_though_steps_repeat_it() {
    let mut chains = chains(0, 800, 1, "x");
    for (index, chain) in chains.iter_mut().enumerate().step_by(5) {
        chain.problem = format!("{} 20%", chain.problem).into();
        chain.problem = chain.problem.replace("20", &index.to_string()).into();
        if index % 2 == 0 {
            chain.steps[2] += " %";
        }
    }
    let chance = |step: &Step<'_>| {
        if !step.is_correct && step.chain.problem.contains('%') { 0.8 } else { usual(step) }
    };
    let view = view(chains, 0, chance);
    let findings = found(&view, 0);
    assert_eq!(filters(&findings), ["problem=\"%\""]);
    let Finding { sentence, place, picks, examples, .. } = &findings.list[0];
    assert_eq!(sentence, "Wrong steps are accepted more often where the problem has “%”.");
    assert_eq!((*place, examples[0]), (Place::Problem, picks[picks.len() / 2]));
}

#[test]
fn fields_that_restate_scores_or_labels_are_left_out_whatever_their_names() {
    let mut run = view(chains(0, 600, 1, "x"), 0, usual).into_run();
    run.change(|chains| {
        for chain in chains {
            let scores: Vec<f64> = chain.tracks[0].scores.iter().map(|score| score.unwrap()).collect();
            let first = scores.iter().position(|&score| score < 0.5);
            chain.fields.insert("match", (scores[2] < 0.5).into());
            chain.fields.insert("fine", (first == Some(2)).into());
            chain.fields.insert("where", first.map_or(-1, |step| step as i64).into());
            chain.fields.insert("lowest", scores.into_iter().fold(1.0, f64::min).into());
        }
    });
    let findings = found(&View::whole(run, Grading::of("prm")), 0);
    assert_eq!(filters(&findings), [] as [&str; 0]);
    assert!(findings.notes.concat().contains("`match`, `fine`, `where`, `lowest`"), "{:?}", findings.notes);
}

#[test]
fn a_field_of_a_sample_is_set_against_that_sample_alone() {
    let found_with = |value: fn(usize, bool) -> Option<&'static str>| {
        let mut run = view(chains(0, 900, 1, "x"), 0, usual).into_run();
        for index in 0..900 {
            let fails = run.chains()[index].score("prm", 2).unwrap() >= 0.5;
            run.set_step_field(index, "kind", 2, value(index, fails).into());
        }
        // These scores are among the one in twenty for which the search of words makes a false report.
        let mut findings = found(&View::whole(run, Grading::of("prm")), 0);
        findings.list.retain(|finding| !finding.filter.starts_with("step.previous.text"));
        findings
    };
    // Mostly failures were read, which says nothing of either value.
    let unrelated = found_with(|index, fails| (fails || index % 5 == 0).then_some(["a", "b"][index % 2]));
    assert_eq!(filters(&unrelated), [] as [&str; 0]);
    assert!(
        unrelated.notes.concat().contains("wrong steps with a value: `step.kind`"),
        "{:?}",
        unrelated.notes
    );

    let telling =
        found_with(|index, fails| (index < 400).then_some(if fails && index % 3 > 0 { "a" } else { "b" }));
    assert_eq!(filters(&telling), ["step.kind=a"]);
    assert_eq!(telling.list[0].rate.total + telling.list[0].rest.total, 400);
}

#[test]
fn a_word_that_only_goes_with_the_cause_adds_nothing() {
    let mut chains = chains(0, 600, 1, "x");
    for (index, chain) in chains.iter_mut().enumerate() {
        let is_cause = chain.fields.get("writer").is_some_and(|writer| writer == "m0");
        if index % 10 < if is_cause { 8 } else { 1 } {
            chain.steps[2] += " hence";
        }
    }
    let chance =
        |step: &Step<'_>| if !step.is_correct && step.is("writer", "m0") { 0.8 } else { usual(step) };
    assert_eq!(filters(&found(&view(chains, 0, chance), 0)), ["writer=m0"]);
}

#[test]
fn a_steady_rise_with_length_is_one_finding() {
    let chance =
        |step: &Step<'_>| if step.is_correct { 0.05 } else { (step.text.len() as f64 - 14.0) / 22.0 };
    let findings = found(&view(chains(0, 2_000, 1, "x"), 0, chance), 0);
    assert_eq!(filters(&findings).iter().filter(|filter| filter.starts_with("step.length>")).count(), 1);
}

#[test]
fn noise_is_seldom_reported_however_many_chains_share_a_problem() {
    const RUNS: u64 = 40;
    for (problems, samples) in [(300, 1), (40, 16)] {
        let reports = |seed: &u64| {
            let chance = |step: &Step<'_>| if step.difficulty > 0.7 { 4.5 } else { 0.2 } * usual(step);
            !found(&view(chains(*seed, problems, samples, "x"), *seed, chance), *seed).list.is_empty()
        };
        let reported = (0..RUNS).filter(reports).count();
        assert!(reported <= 2, "{reported} of {RUNS} runs with {samples} chains to a problem");
    }
}

#[test]
fn a_shifted_cut_is_told_from_lost_discrimination() {
    let cause = |score: fn(&Step<'_>, f64) -> f64| {
        let mut chains = chains(0, 4_800, 1, "x");
        add_scores(&mut chains, "prm", 0, |step, draw| {
            let usual = failing(0.2, step, draw);
            if step.is("topic", "t1") { score(step, usual) } else { usual }
        });
        let findings = found(&View::whole(Run::new("run", chains), Grading::of("prm")), 0);
        (findings.list[0].outcome, findings.list[0].cause)
    };
    assert_eq!(cause(|_, score| score + 0.25), (Outcome::Overcredit, Cause::ShiftedCut));
    assert_eq!(cause(|_, score| score - 0.25), (Outcome::FalseAlarm, Cause::ShiftedCut));
    let blind = |step: &Step<'_>, score| if step.is_correct { score } else { score + 0.25 };
    assert_eq!(cause(blind), (Outcome::Overcredit, Cause::LostDiscrimination));
    let harsh = |step: &Step<'_>, score| if step.is_correct { score - 0.25 } else { score };
    assert_eq!(cause(harsh), (Outcome::FalseAlarm, Cause::LostDiscrimination));
}

#[test]
fn every_term_and_every_finding_is_a_filter_for_exactly_its_steps() {
    let pieces = [
        "a", "B", "İ", "ΟΣ", "é", "数", "7", "0.5", " ", "\n", "\"", "'", ",", "(", ")", "=", "~", "-", "/",
        "\\", "OR", "\\to", "\u{202E}", "\u{1b}", "\u{A0}",
    ];
    let mut checked = 0;
    for seed in 0..12 {
        let mut random = prmscope_core::random::random_for(seed, "odd");
        let mut odd =
            || (0..random.random_range(1..4)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let [extra, key, first, second, third]: [String; 5] = [(); 5].map(|()| odd());
        let values =
            [first.into(), second.into(), third.into(), 7.into(), 0.25.into(), serde_json::Value::Null];
        let mut chains = chains(seed, 240, 1, &extra);
        for (index, chain) in chains.iter_mut().enumerate() {
            chain.fields.insert(&key, values[index % values.len()].clone());
            chain.fields.insert("min", (index % 11 / 4).into());
            chain.correct = Some(index % 7 < 3);
        }
        let is_planted = |step: &Step<'_>| {
            step.has(&extra) || step.chain.fields.get(&key).is_some_and(|own| values[..2].contains(own))
        };
        let view = view(chains, seed, |step| if is_planted(step) { 0.9 } else { 0.05 });
        let narrow = |filter: &str| Filter::parse(filter, &view.run).unwrap().narrow(&view);

        let table =
            StepTable::new(&view, Candidates::of(&view).for_label(true).cloned().collect(), true, seed);
        let written = table.terms.iter().map(|term| (term, term.criterion.to_string()));
        for (term, filter) in written.filter(|(_, filter)| !filter.contains(".text=w")) {
            let chosen = narrow(&filter);
            let rows = (0..).zip(&table.rows).filter(|(_, row)| chosen.has_pick(row.pick()));
            assert!(rows.map(|(number, _)| number).eq(term.rows.iter().copied()), "{filter:?}");
        }
        for finding in found(&view, seed).list {
            let StepMetrics { overcredit, false_alarms, .. } =
                StepMetrics::of(&narrow(&finding.filter)).unwrap();
            assert_eq!(finding.rate, if finding.is_correct { false_alarms } else { overcredit });
            assert_eq!(finding.picks.len(), finding.rate.hits);
            checked += 1;
        }
    }
    assert!(checked >= 24, "{checked}");
}

#[test]
fn a_run_that_cannot_be_searched_says_why() {
    let note = |view: View| {
        let findings = found(&view, 0);
        assert!(findings.list.is_empty());
        findings.notes.join(" ")
    };
    let changed = |change: fn(&mut Chain)| {
        let mut run = view(chains(0, 40, 1, "x"), 0, usual).into_run();
        run.change(|chains| chains.iter_mut().for_each(change));
        View::whole(run, Grading::of("prm"))
    };
    let cases = [
        (changed(|chain| chain.labels.clear()), "No step has a label"),
        (changed(|chain| chain.tracks.clear()), "The run has no scores"),
        (changed(|chain| chain.labels[2] = None), "wrong steps accepted: no wrong step is scored"),
        (view(chains(0, 1, 200, "x"), 0, usual), "200 wrong steps from 1 problem, and it takes 16"),
        (view(chains(0, 40, 1, "x"), 0, |_| 0.0), "0 of 40 wrong steps are accepted"),
        (view(chains(0, 40, 1, "x"), 0, |_| 1.0), "all 80 correct steps are rejected"),
        (view(chains(0, 40, 1, "x"), 0, |_| 0.3), "No slice stands out from the rest, as far as 40 problems"),
        (view(Vec::new(), 0, usual), "No chain is in view"),
    ];
    for (view, expected) in cases {
        let note = note(view);
        assert!(note.contains(expected), "{note}");
    }
}

/// `new` is better overall, but goes from 41% to 86% accepted on wrong steps about divisibility.
fn checkpoints(seed: u64) -> Vec<Chain> {
    let mut chains = chains(seed, 1_500, 1, "divisible");
    let scorer = |elsewhere: f64, divisible: f64| {
        move |step: &Step<'_>, draw| match (step.is_correct, step.has("divisible")) {
            (true, _) => failing(0.05, step, draw),
            (false, is_divisible) => failing(if is_divisible { divisible } else { elsewhere }, step, draw),
        }
    };
    add_scores(&mut chains, "old", seed, scorer(0.41, 0.41));
    add_scores(&mut chains, "new", seed, scorer(0.2, 0.86));
    add_scores(&mut chains, "logits", seed, |step, draw| 20.0 * scorer(0.41, 0.41)(step, draw) - 12.0);
    chains
}

fn ranking(chains: Vec<Chain>, scorers: &[&str]) -> Result<Ranking> {
    let scorers: Vec<_> = scorers.iter().map(|&name| name.into()).collect();
    let view = View::whole(Run::new("run", chains), Grading::of("old"));
    Ranking::of(&view, &scorers, CutRule::EqualFalseAlarms, 0, &Control::unwatched())
}

#[test]
fn a_checkpoint_that_is_better_overall_shows_the_slice_that_got_worse() {
    let ranking = ranking(checkpoints(0), &["old", "logits", "new"]).unwrap();
    assert_eq!(ranking.entries[ranking.order[0]].name(), "new");
    let (better, same) = (ranking.difference(0, 2).unwrap(), ranking.difference(0, 1).unwrap());
    assert!(better.value < -0.08 && better.is_clear(), "{better:?}");
    assert_eq!((same.value, same.interval), (0.0, Some((0.0, 0.0))));
    assert!(ranking.changes[0].regressions.is_empty() && ranking.notes[0].contains("another scale"));

    let changes = &ranking.changes[1];
    assert_eq!(filters(&changes.slices), ["step.text=divisible"]);
    let change = changes.slices.list[0].change.unwrap();
    let (low, high) = change.interval.unwrap();
    assert!(low < 0.86 - 0.41 && 0.86 - 0.41 < high && high - low < 0.2, "{change:?}");
    let sizes: Vec<f64> = changes.regressions.iter().map(|step| (step.new - step.old).abs()).collect();
    assert!(sizes.len() > 50 && sizes.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_slice_that_is_only_unsteady_is_no_regression() {
    let mut chains = chains(0, 1_500, 1, "hard");
    for (scorer, seed) in [("old", 1), ("new", 2)] {
        add_scores(&mut chains, scorer, seed, |step, draw| {
            failing(if step.has("hard") { 0.5 } else { 0.03 }, step, draw)
        });
    }
    let grading = Grading { rival: Some(Rival::new("old".into(), 0.5)), ..Grading::of("new") };
    let findings = found(&View::whole(Run::new("run", chains), grading), 0);
    assert_eq!(filters(&findings), ["step.text=hard"; 2]);
    assert!(findings.list.iter().all(|finding| finding.outcome != Outcome::Regression));
}

#[test]
fn copies_of_a_problem_do_not_narrow_the_interval_of_a_difference() {
    let interval = |copies: usize| {
        let chains = checkpoints(0).into_iter().take(100).flat_map(|chain| vec![chain; copies]);
        ranking(chains.collect(), &["old", "new"]).unwrap().differences[0].interval.unwrap()
    };
    let (once, often) = (interval(1), interval(8));
    assert!((once.0 - often.0).abs() < 1e-9 && (once.1 - often.1).abs() < 1e-9, "{once:?} {often:?}");
}

#[test]
fn a_ranking_counts_only_the_steps_that_all_have_scored() {
    let mut chains = checkpoints(0);
    chains.truncate(50);
    chains[0].tracks[1].scores[2] = Err(Missing::PastContext);
    let ranked = ranking(chains.clone(), &["old", "new"]).unwrap();
    assert!(ranked.entries.iter().all(|entry| entry.overcredit.total == 49));
    assert_eq!(ranked.notes, ["Left out: 1 labelled step that not all have scored."]);
    assert!(ranking(chains, &["old", "absent"]).unwrap_err().to_string().starts_with("absent has no score"));
}

/// One problem for each pair of scores, old and new, of its wrong step.
fn paired(wrong: impl IntoIterator<Item = [f64; 2]>) -> Ranking {
    let chain = |(number, [old, new]): (usize, [f64; 2])| {
        let mut chain = prmscope_core::chain::examples::scored(&number.to_string(), "+-", &[0.9, old]);
        chain.tracks[0].scorer = "old".into();
        chain.tracks.push(prmscope_core::chain::Track::new("new", vec![Ok(0.9), Ok(new)]));
        chain
    };
    ranking(wrong.into_iter().enumerate().map(chain).collect(), &["old", "new"]).unwrap()
}

#[test]
fn none_of_twenty_and_all_of_twenty_are_not_certain() {
    let neither = paired((0..20).map(|number| [0.01 * f64::from(number), 0.3 - 0.01 * f64::from(number)]));
    let (low, high) = neither.differences[0].interval.unwrap();
    assert!((-0.2..-0.1).contains(&low) && (0.1..0.2).contains(&high), "{low} {high}");

    let only_new = paired([[0.1, 0.95]; 20]);
    let intervals = [0, 1].map(|entry| only_new.entries[entry].interval);
    assert_eq!(intervals, [0, 20].map(|hits| crate::stats::Rate { hits, total: 20 }.interval()));
    let (low, high) = only_new.differences[0].interval.unwrap();
    assert!((0.55..0.8).contains(&low) && high == 1.0, "{low} {high}");
}

#[test]
fn the_p_value_agrees_with_the_interval_and_needs_more_than_a_few_problems() {
    for worse in 0..12 {
        let ranking = paired((0..40).map(|number| [0.1, if number < worse { 0.95 } else { 0.1 }]));
        let difference = ranking.differences[0];
        assert_eq!(difference.p_value.unwrap() < 0.05, difference.is_clear(), "{difference:?}");
        assert!(worse > 3 || !difference.is_clear(), "{difference:?}");
        assert!(worse < 7 || difference.is_clear(), "{difference:?}");
    }
}
