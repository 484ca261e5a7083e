use anyhow::{Result, ensure};
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{Aggregation, Chain, ChainText, ModelIdentity, Run, Track};
use prmscope_core::control::Control;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, RECHECKED, Scorer};
use prmscope_stress::search::SearchOptions;

use super::Invocation;
use super::journal::Journal;
use super::score::{add_track, score_chains};
use super::search::{self, SearchPlan};
use crate::jobs::save::Output;

/// Counts the chains that it scores, and fails after `limit` of them.
struct Failing {
    model: HashScorer,
    scored: usize,
    limit: usize,
}

fn failing_after(limit: usize) -> Failing {
    Failing { model: HashScorer::default(), scored: 0, limit }
}

impl Scorer for Failing {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        ensure!(self.scored < self.limit, "the model is gone");
        self.scored += 1;
        self.model.score(text, control)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        self.model.input(text)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        self.model.fork()
    }
}

fn parents() -> View {
    let parent = |n: usize| Chain {
        id: format!("p{n}"),
        problem: format!("What is 3 times {n}, plus 5?").into(),
        steps: (vec![format!("3 * {n} = {}.", 3 * n), format!("{} + 5 = {}.", 3 * n, 3 * n + 5)]).into(),
        labels: vec![Some(true); 2],
        ..Chain::default()
    };
    View::whole(Run::new("run", (11..31).map(parent).collect()), Grading::of(""))
}

fn plan(budget: usize) -> SearchPlan {
    SearchPlan::new("archive", SearchOptions::new(budget, 7, Aggregation::Mean))
}

#[test]
fn journalled_chains_come_first_and_are_only_checked() {
    let (folder, run) = (tempfile::tempdir().unwrap(), parents().run);
    let output = Output::new(&folder.path().join("out"), &[]).unwrap();
    let order = |chains: &[usize], limit: usize| {
        let (mut scorer, mut order) = (failing_after(limit), Vec::new());
        let (texts, control) = (run.chains().iter().map(Chain::text), Control::unwatched());
        let mut journal =
            Journal::open(&output, "partial", texts, &mut scorer, &Invocation::default(), &control).unwrap();
        score_chains(&run, chains, &mut scorer, journal.as_mut(), &control, |index, _| order.push(index))
            .unwrap();
        order
    };
    assert_eq!(order(&[9], 1), [9]);
    // One more, to check the journal.
    assert_eq!(order(&[5, 3, 9], 3), [9, 3, 5]);
}

#[test]
fn a_model_whose_track_had_a_number_trades_names_with_the_other() {
    let mut run =
        search::run(&parents(), &plan(8), &mut HashScorer::default(), &Control::unwatched(), |_| Ok(()))
            .unwrap()
            .archive;
    let (ours, theirs) = (
        run.model_of("hash").unwrap(),
        ModelIdentity { separator: Some(";".to_owned()), ..ModelIdentity::example("other") },
    );
    run.record_scorer("hash", &theirs);
    run.record_scorer("hash (2)", &ours);
    run.change(|chains| {
        for chain in chains {
            let own = Track::new("hash (2)", chain.tracks[0].scores.clone());
            chain.tracks = vec![Track::new("hash", vec![Ok(-1.0)]), own];
        }
    });
    add_track(&mut run, "hash", &mut HashScorer::default(), None, &Control::unwatched()).unwrap();

    let chain = &run.chains()[0];
    let scores = HashScorer::default().score(chain.text(), &Control::unwatched()).unwrap().scores;
    assert_eq!(chain.tracks, [Track::new("hash", scores), Track::new("hash (2)", vec![Ok(-1.0)])]);
    assert_eq!([run.model_of("hash"), run.model_of("hash (2)")], [Some(ours), Some(theirs)]);
    // The elites' gains are still the other model's.
    assert_eq!(run.search().unwrap().scorer, "hash (2)");
}

#[test]
fn a_search_that_fails_gives_a_last_snapshot_with_provenance_to_go_on_from() {
    let (control, mut last) = (Control::unwatched(), None);
    let failed = search::run(&parents(), &plan(100), &mut failing_after(80), &control, |archive| {
        last = Some(archive);
        Ok(())
    });
    let last = last.unwrap();
    assert!(failed.is_err() && (1..100).contains(&last.search().unwrap().scored));
    assert_eq!(last.model_of("hash").as_ref(), Some(&HashScorer::default().info().identity));
    assert_eq!(last.provenance["seed"], 7);

    let [resumed, whole] = [Some(last), None].map(|checkpoint| {
        let plan = SearchPlan { checkpoint, ..plan(100) };
        search::run(&parents(), &plan, &mut HashScorer::default(), &control, |_| Ok(())).unwrap().archive
    });
    assert_eq!((resumed.chains(), &resumed.archive), (whole.chains(), &whole.archive));
}

#[test]
fn an_interrupted_held_out_search_scores_again_only_to_check() {
    let folder = tempfile::tempdir().unwrap();
    let search = |name: &str, scorer: &mut Failing| {
        let output = Output::new(&folder.path().join(name), &[]).unwrap();
        let plan = SearchPlan { holdout: Some(0.5), ..plan(60) };
        search::to_file(&parents(), plan, scorer, &output, &Invocation::default(), &Control::unwatched())
    };
    let mut counter = failing_after(usize::MAX);
    let whole = search("whole", &mut counter).unwrap().archive;
    assert!(search("resumed", &mut failing_after(counter.scored - 30)).is_err());
    let resumed = search("resumed", &mut failing_after(30 + 2 * RECHECKED)).unwrap().archive;
    assert_eq!((resumed.chains(), &resumed.archive), (whole.chains(), &whole.archive));
}
