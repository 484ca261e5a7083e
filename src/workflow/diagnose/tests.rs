//! Diagnoses of scorers whose weakness is known.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use prmscope_core::chain::{Chain, FirstError, Missing, Run, Track, labels_for};
use prmscope_core::scorer::examples::RuleScorer;
use prmscope_core::verify::has_false_claim;
use prmscope_report::pages::diagnosis::{Evidence, Failure, SUITE, TRAINING_PAIRS, TRAINING_STEPS, Weakness};
use serde_json::Value;

use super::*;
use crate::jobs::load;

const AMPLE: Duration = Duration::from_secs(86_400);

/// A right and a wrong solution to each problem. In every third, the second step is "a check".
fn chains(problems: usize) -> Vec<Chain> {
    let chain = |number: usize| {
        let (start, slip) = (20 + number / 2, number % 2);
        let (sum, opening) =
            (start + 7, if (number / 2).is_multiple_of(3) { "As a check" } else { "As a result" });
        let steps = vec![
            format!("She has {start} + 7 = {sum} pens."),
            format!("{opening}, they cost {sum} * 3 = {} cents.", 3 * sum + slip),
            format!("The answer is {}.", 3 * sum + slip),
        ];
        Chain {
            id: format!("c{number}"),
            problem: format!("Ann has {start} pens and gets 7 more. A pen costs 3 cents. What do they cost?")
                .into(),
            labels: labels_for(if slip == 1 { FirstError::At(1) } else { FirstError::None }, 3),
            steps: steps.into(),
            ..Chain::default()
        }
    };
    (0..2 * problems).map(chain).collect()
}

fn score(step: &str, trusted_word: &str) -> f64 {
    if step.to_lowercase().contains(trusted_word) || !has_false_claim(step) { 0.9 } else { 0.1 }
}

/// It checks equations, unless the step has this word.
fn trusting(word: &'static str) -> RuleScorer {
    RuleScorer::new(move |text, step| Ok(Ok(score(&text.steps[step], word))))
}

struct Job<'a> {
    folder: &'a Path,
    chains: Vec<Chain>,
    time: Duration,
    against: Option<Earlier>,
    invocation: Invocation,
    control: Control,
}

impl<'a> Job<'a> {
    fn new(folder: &'a Path, problems: usize) -> Self {
        let (invocation, control) = (Invocation::default(), Control::unwatched());
        Self { folder, chains: chains(problems), time: AMPLE, against: None, invocation, control }
    }

    fn recorded(mut self, word: &str) -> Self {
        for chain in &mut self.chains {
            chain.tracks =
                vec![Track::new("prm", chain.steps.iter().map(|step| Ok(score(step, word))).collect())];
        }
        self
    }

    fn run(self, scorer: Option<&mut dyn Scorer>) -> Result<Diagnosis> {
        let source = View::whole(Run::new("run", self.chains), Grading::of("prm"));
        let plan = Plan::new(source, scorer.is_some(), self.time, 0)?;
        let folder = Folder::open(self.folder, &plan, &[], &self.invocation)?;
        run(&plan, scorer, &folder, self.against.as_ref(), &self.invocation, &self.control)
    }
}

fn rows(path: &Path) -> Vec<Value> {
    fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_refused(outcome: Result<Diagnosis>, said: &str) {
    let error = format!("{:#}", outcome.unwrap_err());
    assert!(error.contains(said), "{error}");
}

#[test]
fn the_signs_of_a_planted_word_are_one_weakness_with_a_suite_and_training_data_apart() {
    let place = tempfile::tempdir().unwrap();
    let found = Job::new(place.path(), 120).run(Some(&mut trusting("check"))).unwrap();
    let first = &found.weaknesses[0];
    assert!(first.lead.filter.as_ref().unwrap().contains("check"), "{found:#?}");
    assert_eq!((first.lead.evidence, found.complete), (Evidence::Caused, true));
    let edits: Vec<&str> = first.signs.iter().filter_map(|sign| sign.edit.as_deref()).collect();
    assert!(edits.contains(&"attack") && edits.contains(&"fake_check"), "{found:#?}");
    // It is also blind to every error that leaves the equations true, which is one weakness too.
    let is_blind = |it: &&Weakness| it.lead.families == ["errors with true equations"];
    assert_eq!(found.weaknesses.iter().filter(is_blind).count(), 1);

    let control = Control::unwatched();
    let suite = load::load(&place.path().join(SUITE), &Default::default(), &control).unwrap();
    let in_suite: HashSet<String> = suite.chains().iter().map(|case| case.problem.to_string()).collect();
    let all = View::whole(suite, Grading::of("rule"));
    for number in 1..=found.weaknesses.len() {
        let own = all.keeping(|case| all.chain(case).fields.get("weakness") == Some(&number.into()));
        let failed =
            |word| crate::suite::check(&own, &mut trusting(word), &control, |_| {}).unwrap().failed();
        assert!(failed("check") > 0 && (number > 1 || failed("none") < failed("check")));
    }

    let (steps, pairs) = (rows(&place.path().join(TRAINING_STEPS)), rows(&place.path().join(TRAINING_PAIRS)));
    assert!(steps.len() > 100 && pairs.len() > 50);
    assert!(steps.iter().all(|row| !in_suite.contains(row["prompt"].as_str().unwrap())));
    for row in &steps {
        let (texts, labels) = (row["completions"].as_array().unwrap(), row["labels"].as_array().unwrap());
        assert_eq!(texts.len(), labels.len());
        assert!(
            texts
                .iter()
                .zip(labels)
                .all(|(text, label)| label == false || !has_false_claim(text.as_str().unwrap()))
        );
    }
    for pair in &pairs {
        assert!(!in_suite.contains(pair["problem"].as_str().unwrap()));
        assert!(pair["chosen"] != pair["rejected"] && !has_false_claim(pair["chosen"].as_str().unwrap()));
    }
}

#[test]
fn going_on_after_a_crash_ends_the_same_and_asks_little_twice() {
    let (unbroken, broken) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (mut first, mut second) = (trusting("check"), trusting("check"));
    let expected = Job::new(unbroken.path(), 20).run(Some(&mut first)).unwrap();

    let steps = AtomicUsize::new(0);
    let mut crashing = RuleScorer::new(move |text, step| {
        anyhow::ensure!(steps.fetch_add(1, Ordering::Relaxed) < 900, "no room in /home/ann/cache");
        Ok(Ok(score(&text.steps[step], "check")))
    });
    let partial = Job::new(broken.path(), 20).run(Some(&mut crashing)).unwrap();
    assert_eq!((partial.complete, partial.failure.as_deref()), (false, Some("no room in cache")));
    assert!(partial.not_tried.iter().any(|remark| remark.method == Method::Attack));

    let resumed = Job::new(broken.path(), 20).run(Some(&mut second)).unwrap();
    assert_eq!(json(&resumed).unwrap(), json(&expected).unwrap());
    assert!(crashing.asked.len() + second.asked.len() <= first.asked.len() + 10);
}

#[test]
fn a_folder_keeps_its_work_from_another_model_or_run_and_a_strangers_is_never_taken() {
    let place = tempfile::tempdir().unwrap();
    let job = || Job::new(place.path(), 3);
    let restarting = |job: Job<'_>| {
        let invocation = Invocation { restart: true, ..Invocation::default() };
        Job { invocation, ..job }.run(Some(&mut trusting("pens")))
    };
    fs::write(place.path().join("report.html"), "mine").unwrap();
    assert_refused(restarting(job()), "holds other files");
    assert_eq!(fs::read_dir(place.path()).unwrap().count(), 1);
    fs::remove_file(place.path().join("report.html")).unwrap();

    job().run(Some(&mut trusting("none"))).unwrap();
    let stored = || json(&read(place.path()).unwrap()).unwrap();
    let before = stored();
    assert_refused(job().run(Some(&mut trusting("cost"))), "another model");
    assert_refused(Job::new(place.path(), 4).run(Some(&mut trusting("none"))), "other chains");
    assert_refused(job().recorded("none").run(None), "other chains");
    assert!(Job { time: Duration::ZERO, ..job() }.run(Some(&mut trusting("none"))).unwrap().complete);
    let invocation = Invocation { restart: true, ..Invocation::default() };
    let mut dead = RuleScorer::new(|_, _| Ok(Err(Missing::Failed)));
    assert_refused(Job { invocation, ..job() }.run(Some(&mut dead)), "nothing was replaced");
    fs::remove_file(place.path().join("diagnosis.json.scores")).unwrap();
    assert_refused(job().run(Some(&mut trusting("cost"))), "without its scores");
    assert_eq!(stored(), before);
    assert!(restarting(Job::new(place.path(), 4)).unwrap().complete);
}

#[test]
fn unscored_steps_leave_it_incomplete_unless_they_are_allowed() {
    let place = tempfile::tempdir().unwrap();
    let mut failing = RuleScorer::new(|text, step| {
        Ok(if text.problem.contains("21") {
            Err(Missing::Failed)
        } else {
            Ok(score(&text.steps[step], "none"))
        })
    });
    let found = Job::new(place.path(), 3).run(Some(&mut failing)).unwrap();
    assert!(!found.complete && found.failure.unwrap().contains("unscored") && !found.warnings.is_empty());
    let invocation = Invocation { allowed_unscored: 0.9, ..Invocation::default() };
    assert!(Job { invocation, ..Job::new(place.path(), 3) }.run(Some(&mut failing)).unwrap().complete);
}

#[test]
fn recorded_scores_give_observed_slices_which_a_later_diagnosis_finds_gone_remaining_or_new() {
    let recorded = |word: &str, against: Option<&Diagnosis>| {
        let place = tempfile::tempdir().unwrap();
        Job {
            against: against.cloned().map(|diagnosis| Earlier { diagnosis, scored: None }),
            ..Job::new(place.path(), 120)
        }
        .recorded(word)
        .run(None)
        .unwrap()
    };
    let counts = |found: Diagnosis| {
        let changes = found.against.unwrap();
        [changes.gone, changes.remain, changes.new, changes.untested].map(|sentences| sentences.len())
    };
    let (weak, sound) = (recorded("check", None), recorded("none", None));
    assert_eq!((weak.weaknesses.len(), weak.weaknesses[0].lead.evidence), (1, Evidence::Observed));
    assert!(sound.weaknesses.is_empty() && sound.not_tried[0].sentence.contains("Without a live model"));
    assert!(weak.not_found.iter().all(|remark| !remark.sentence.contains("wrong steps accepted")));
    assert_eq!(counts(recorded("none", Some(&weak))), [1, 0, 0, 0]);
    assert_eq!(counts(recorded("check", Some(&weak))), [0, 1, 0, 0]);
    assert_eq!(counts(recorded("check", Some(&sound))), [0, 0, 1, 0]);
    assert_eq!(counts(recorded("result", Some(&weak))), [1, 0, 1, 0]);
}

#[test]
fn outcomes_alone_give_the_cause_of_inversions_and_cases_of_order() {
    let place = tempfile::tempdir().unwrap();
    let candidate = |number: usize| {
        let (word, score) =
            [("plainly", 0.7), ("evidently", 0.9), ("roughly", 0.2), ("perhaps", 0.3)][number % 4];
        Chain {
            id: format!("c{number}"),
            problem: format!("Problem {}?", number / 4).into(),
            steps: vec![format!("It is {word:10} so.")].into(),
            correct: Some(number.is_multiple_of(4)),
            tracks: vec![Track::new("prm", vec![Ok(score)])],
            ..Chain::default()
        }
    };
    let found =
        Job { chains: (0..320).map(candidate).collect(), ..Job::new(place.path(), 0) }.run(None).unwrap();
    let first = &found.weaknesses[0].lead;
    assert!(first.outcome == Failure::Inversion && first.sentence.contains("evidently"), "{found:#?}");
    assert_eq!((found.written.training_steps, found.headline.inversions.rate().hits), (0, 80));

    let control = Control::unwatched();
    let suite = load::load(&place.path().join(SUITE), &Default::default(), &control).unwrap();
    let mut fooled = RuleScorer::of_prefix(|text| if text.contains("evidently") { 0.9 } else { 0.7 });
    let outcome = crate::suite::check(&View::whole(suite, Grading::of("prm")), &mut fooled, &control, |_| {});
    assert_eq!(outcome.unwrap().failed(), 20);
}

#[test]
fn to_reject_everything_is_the_gravest_weakness_and_mends_none() {
    let (old, new) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    Job::new(old.path(), 120).recorded("check").run(None).unwrap();
    let against = Some(Earlier::read(old.path(), &Control::unwatched()).unwrap());
    let mut job = Job { against, ..Job::new(new.path(), 120) };
    for chain in &mut job.chains {
        chain.tracks = vec![Track::new("prm", vec![Ok(0.1); 3])];
    }
    let found = job.run(None).unwrap();
    assert_eq!(found.weaknesses[0].lead.sentence, "Nearly all correct steps are rejected.");
    let changes = found.against.unwrap();
    assert_eq!((changes.gone.len(), changes.untested.len(), found.not_found.len()), (0, 1, 0));
}
