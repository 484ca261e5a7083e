//! What a scorer remembers of earlier chains never changes a score.

use prmscope_core::control::Cancelled;
use rand::Rng;

use super::*;

fn check_cached_equals_fresh(mut model: LocalScorer, edits: usize) {
    let (mut problem, mut steps) = chains().remove(1);
    let mut random = prmscope_core::random::random_for(5, "edits");
    for _ in 0..edits {
        let (at, other) = (random.random_range(0..steps.len()), random.random_range(0..steps.len()));
        match random.random_range(0..7) {
            0 if steps.len() > 2 => drop(steps.remove(at)),
            1 if steps.len() < 5 => steps.insert(at, steps[other].clone()),
            2 => steps.swap(at, other),
            3 => problem.push('?'),
            4 => drop(steps[at].pop()),
            _ => steps[at] += [" 7", "0", ".", "\n"][other % 4],
        }
        let fresh: Vec<f64> = scores(model.fork().as_mut(), &problem, &steps).into_iter().flatten().collect();
        assert!(largest_difference(&scores(&mut model, &problem, &steps), &fresh) < 1e-4);
    }
}

#[test]
fn cached_scores_equal_fresh_ones_over_random_edits() {
    for folder in ["qwen", "skywork", "shepherd", "llama", "trl", "qwen3"] {
        for precision in [Precision::Exact, Precision::Fast, Precision::Int8] {
            check_cached_equals_fresh(load(&options(&fixtures().join(folder), precision)), 25);
        }
    }
    check_cached_equals_fresh(load(&ModelOptions::default()), 12);
}

/// Cancels a pass over another text after `checks` looks at the control, one of which precedes each layer.
/// The layers that ran have overwritten what they held of the first text. Returns whether it was cancelled.
fn check_cancelled_pass_leaves_no_trace(model: &mut LocalScorer, checks: usize) -> bool {
    let steps = ["2 + 3 = 5", "5 * 4 = 20", "20 - 1 = 19"].map(String::from);
    let other = [steps[0].clone(), "Something else, and rather longer: 7 / 7 = 1".to_owned()];
    scores(model, "p", &steps[..2]);
    let outcome = model.score(ChainText::new("p", &other), &Control::cancelled_after(checks));
    // The third step is new, so it has to attend to what the cancelled pass left of the second.
    let fresh: Vec<f64> = scores(model.fork().as_mut(), "p", &steps).into_iter().flatten().collect();
    let difference = largest_difference(&scores(model, "p", &steps), &fresh);
    assert!(difference < 1e-4, "after {checks} checks: {difference}");
    model.score(ChainText::new("Forget it all.", &other), &Control::unwatched()).unwrap();
    outcome.is_err_and(|error| error.is::<Cancelled>())
}

#[test]
fn a_pass_cancelled_half_way_leaves_scores_equal_to_fresh_ones() {
    for precision in [Precision::Exact, Precision::Fast, Precision::Int8] {
        for folder in ["qwen", "skywork", "shepherd", "llama", "trl", "qwen3"] {
            let mut model = load(&options(&fixtures().join(folder), precision));
            let cancelled = [0, 1, 2].map(|checks| check_cancelled_pass_leaves_no_trace(&mut model, checks));
            // Before the first of the two layers, between them, and too late.
            assert_eq!(cancelled, [true, true, false], "{folder}");
        }
    }
    assert!(check_cancelled_pass_leaves_no_trace(&mut load(&ModelOptions::default()), 15));
}

#[test]
fn chains_read_together_get_the_scores_that_they_get_alone() {
    let mut chains = chains();
    chains.insert(1, ("No steps.".to_owned(), Vec::new()));
    chains.push(("Too long.".to_owned(), vec!["short".to_owned(), "7 ".repeat(600)]));
    let (problem, steps) = chains[2].clone();
    for step in (0..steps.len()).rev() {
        let mut edited = steps.clone();
        edited[step] += " 7";
        chains.extend([(problem.clone(), edited), (problem.clone(), steps[..step].to_vec())]);
    }
    chains.extend(chains.clone());
    let texts: Vec<_> = chains.iter().map(|(problem, steps)| ChainText::new(problem, steps)).collect();
    for precision in [Precision::Exact, Precision::Fast, Precision::Int8] {
        for folder in ["qwen", "shepherd", "trl", "qwen3"] {
            let mut model = load(&options(&fixtures().join(folder), precision));
            let together = model.score_many(&texts, &Control::unwatched()).unwrap();
            assert_eq!(together.len(), texts.len());
            for (text, together) in texts.iter().zip(together) {
                let alone = scores(model.fork().as_mut(), text.problem, text.steps);
                assert_eq!(alone.len(), together.scores.len());
                for (alone, together) in alone.into_iter().zip(together.scores) {
                    assert_eq!(alone.err(), together.err());
                    assert!((alone.unwrap_or(0.0) - together.unwrap_or(0.0)).abs() < 1e-4, "{folder}");
                }
            }
        }
    }
}

#[test]
fn passes_on_many_threads_at_once_do_not_disturb_each_other() {
    let (problem, steps) = chains().remove(1);
    let mut model = load(&options(&fixtures().join("qwen"), Precision::Fast));
    let alone = scores(&mut model, &problem, &steps);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let (model, alone, problem, steps) = (model.fork(), &alone, &problem, &steps);
            scope.spawn(move || {
                for _ in 0..10 {
                    assert_eq!(scores(model.fork().as_mut(), problem, steps), *alone);
                }
            });
        }
    });
}
