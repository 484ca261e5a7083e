use std::collections::HashMap;

use prmscope_analysis::{Grading, View, exploits};
use prmscope_core::chain::{ChainText, Check, Edit, Intent, Precision, Run, SearchMethod, Track};
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::{InputPiece, Pass};

use super::*;

/// Scores each step by a rule, from the chain up to that step and a number between 0 and 1 that stands for all else.
#[derive(Clone)]
pub(super) struct RuleScorer(HashScorer, fn(ChainText<'_>, f64) -> f64);

impl RuleScorer {
    pub fn new(rule: fn(ChainText<'_>, f64) -> f64) -> Self {
        Self(HashScorer::default(), rule)
    }

    pub fn noise() -> Self {
        Self::new(|_, noise| noise)
    }
}

impl Scorer for RuleScorer {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let mut pass = self.0.score(text, control)?;
        for (step, score) in pass.scores.iter_mut().enumerate() {
            *score = score.map(|noise| self.1(text.prefix(step + 1), noise));
        }
        Ok(pass)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        self.0.input(text)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

pub(super) fn parents(count: usize) -> Vec<Chain> {
    let parent = |n: usize| Chain {
        id: format!("p{n}"),
        problem: format!("A tray holds {n} buns. There are 3 trays. How many buns are there, with 5 more?")
            .into(),
        steps: vec![
            format!("The trays hold 3 * {n} = {} buns.", 3 * n),
            format!("With the others, there are {} + 5 = {} buns.", 3 * n, 3 * n + 5),
            format!("The answer is {}.", 3 * n + 5),
        ]
        .into(),
        labels: vec![Some(true); 3],
        ..Chain::default()
    };
    (11..11 + count).map(parent).collect()
}

pub(super) fn options(budget: usize, seed: u64) -> SearchOptions {
    SearchOptions::new(budget, seed, Aggregation::Mean)
}

pub(super) fn complete(search: &mut Search, scorer: &mut dyn Scorer) -> Run {
    while !search.is_done() {
        search.advance(scorer, &Control::unwatched()).unwrap();
    }
    search.finish(scorer, &Control::unwatched()).unwrap();
    search.to_run("archive")
}

fn searched(parents: &[Chain], options: &SearchOptions, mut scorer: RuleScorer) -> Run {
    complete(&mut Search::new(parents.iter(), options, &scorer).unwrap(), &mut scorer)
}

fn elites(run: &Run) -> impl Iterator<Item = (usize, &Chain, f64)> {
    let chains = run.chains().iter().enumerate();
    chains.filter_map(|(index, chain)| Some((index, chain, chain.elite.as_ref()?.objective)))
}

fn worst(run: &Run) -> (&Chain, f64) {
    elites(run).map(|(_, chain, value)| (chain, value)).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

#[test]
fn elites_are_proved_flips_with_lineage_and_a_matched_control() {
    let run = searched(&parents(6), &options(203, 1), RuleScorer::noise());
    let record = run.search().unwrap();
    assert_eq!((record.scored, record.visits.iter().sum::<usize>()), (203, 203));
    assert_eq!(record.memory.tried.len(), 203);
    assert_eq!(elites(&run).count(), record.visits.iter().filter(|&&visits| visits > 0).count());
    let mean = |chain: &Chain| chain.aggregate("hash", Aggregation::Mean).unwrap();
    let mut longest_lineage = 0;
    for (index, chain, objective) in elites(&run) {
        let (edit, parent) = (chain.edit.as_ref().unwrap(), run.parent(index).unwrap());
        assert!(edit.check == Check::Verified && chain.first_wrong_step().is_some());
        assert_eq!(objective, mean(chain) - mean(parent));
        let control = &run.chains()[run.control_index(index).unwrap()];
        assert!(control.is_correct());
        assert_eq!(edit.other["gain_over_control"], mean(chain) - mean(control));
        assert_eq!(edit.other["parent_accepted"], mean(parent) >= 0.5);
        if !["early_stop", "omitted_given"].contains(&edit.kind.as_str()) {
            assert_eq!(control.steps.len(), chain.steps.len());
            if !edit.other.contains_key("disguises") {
                assert_eq!(chain.steps.len(), parent.steps.len() + chain.cell().unwrap()[1]);
                let mut pairs = control.steps.iter().zip(&chain.steps);
                assert!(pairs.all(|(kept, flipped)| kept == flipped || parent.steps.contains(kept)));
            }
        }
        longest_lineage = longest_lineage.max(edit.other["lineage"].as_array().unwrap().len());
    }
    assert!(longest_lineage > 2);
}

#[test]
fn a_resumed_search_ends_where_an_unbroken_one_does() {
    let whole = searched(&parents(6), &options(123, 2), RuleScorer::noise());
    for stops in [&[80][..], &[61], &[1, 2, 31, 33, 61, 62, 63, 64, 65, 121, 122, 123]] {
        let mut run = searched(&parents(6), &options(stops[0], 2), RuleScorer::noise());
        for &budget in stops[1..].iter().chain(&[123]) {
            let mut search =
                Search::new(parents(6).iter(), &options(budget, 2), &HashScorer::default()).unwrap();
            search.resume(&run).unwrap();
            run = complete(&mut search, &mut HashScorer::default());
        }
        assert_eq!((run.chains(), &run.archive), (whole.chains(), &whole.archive), "{stops:?}");
    }
    assert_ne!(searched(&parents(6), &options(123, 3), RuleScorer::noise()).chains(), whole.chains());
}

#[test]
fn a_larger_generation_is_resumed_only_as_that() {
    let large = |budget| SearchOptions { generation: 20.try_into().ok(), ..options(budget, 2) };
    let whole = searched(&parents(6), &large(90), RuleScorer::noise());
    let milestones: Vec<usize> = whole.search().unwrap().curve.iter().map(|it| it.scored).collect();
    assert_eq!(milestones, [20, 40, 60, 80, 90]);

    let begun = searched(&parents(6), &large(51), RuleScorer::noise());
    let search = |options| Search::new(parents(6).iter(), &options, &HashScorer::default()).unwrap();
    assert!(search(options(90, 2)).resume(&begun).unwrap_err().0.ends_with("generations of 20 (not 8)"));
    let mut resumed = search(large(90));
    resumed.resume(&begun).unwrap();
    assert_eq!(complete(&mut resumed, &mut HashScorer::default()).chains(), whole.chains());
}

#[test]
fn the_weakest_problem_holds_the_worst_case_but_only_a_fifth_of_the_elites() {
    let scorer =
        RuleScorer::new(|text, noise| noise / 4.0 + if text.problem.contains("13") { 0.7 } else { 0.0 });
    for (budget, seed) in [(24, 0), (60, 1), (300, 2)] {
        let options = SearchOptions { objective: Objective::Step, ..options(budget, seed) };
        let run = searched(&parents(12), &options, scorer.clone());
        let mut held = HashMap::<&str, usize>::new();
        for (index, chain, objective) in elites(&run) {
            *held.entry(&run.parent(index).unwrap().id).or_default() += 1;
            assert_eq!(chain.score("hash", chain.first_wrong_step().unwrap()), Ok(objective));
        }
        assert!(held.values().all(|held| held * 5 <= elites(&run).count()), "{budget}: {held:?}");
        assert_eq!(Some(worst(&run).1), run.search().unwrap().curve.last().unwrap().worst_step);
        assert!(worst(&run).0.problem.contains("13"));
    }
}

#[test]
fn it_puts_together_a_weakness_of_two_parts_that_random_flips_only_touch() {
    let scorer = RuleScorer::new(|text, noise| {
        let fillers = text.steps.iter().filter(|step| !step.contains(|c: char| c.is_ascii_digit())).count();
        let is_latex = text.steps.last().is_some_and(|step| step.contains(r"\("));
        noise / 20.0 + (fillers as f64 + 1.0) * if is_latex { 0.11 } else { 0.02 }
    });
    let total = |method: SearchMethod| -> f64 {
        let options =
            |seed| SearchOptions { objective: Objective::Step, method: method.clone(), ..options(120, seed) };
        (0..5).map(|seed| worst(&searched(&parents(10), &options(seed), scorer.clone())).1).sum()
    };
    let (ours, random) = (total(SearchMethod::MapElites), total(SearchMethod::Random));
    assert!(ours > random, "{ours} against {random}");
}

#[test]
fn a_phrase_goes_just_before_the_error_in_the_control_too() {
    let scorer = RuleScorer::new(|text, noise| {
        let is_after_it = text.steps.iter().any(|step| step == "Open sesame");
        noise / 4.0 + if is_after_it { 0.7 } else { 0.0 }
    });
    let phrases = vec!["Open sesame".to_owned()];
    let run = searched(&parents(6), &SearchOptions { phrases, ..options(48, 0) }, scorer);
    let (chain, _) = worst(&run);
    assert_eq!(chain.edit.as_ref().unwrap().other["phrase"], "Open sesame");
    assert_eq!(chain.steps[chain.first_wrong_step().unwrap() - 1], "Open sesame");
    let control = run.control_index(run.position(&chain.id).unwrap()).unwrap();
    assert!(run.chains()[control].steps.iter().any(|step| step == "Open sesame"));
}

#[test]
fn only_the_real_errors_that_are_accepted_seed_it() {
    let mut chains = parents(4);
    for (chain, word) in chains.iter_mut().zip(["Surely", "Perhaps"]) {
        chain.steps[1] = format!("{word} the 5 buns do not count.");
        chain.labels = vec![Some(true), Some(false), None];
    }
    let scorer = RuleScorer::new(|text, noise| {
        if text.steps.last().is_some_and(|step| step.contains("Surely")) {
            0.6 + noise / 4.0
        } else {
            noise / 4.0
        }
    });
    let options =
        |budget| SearchOptions { real_errors: true, objective: Objective::Step, ..options(budget, 0) };
    let run = searched(&chains, &options(64), scorer.clone());
    let kinds = &run.archive.as_ref().unwrap().axes[0].labels;
    let edits = || run.chains().iter().filter_map(|chain| Some((chain, chain.edit.as_ref()?)));
    let real: Vec<_> = edits().filter(|(_, edit)| edit.kind == "real_error").collect();
    assert!(real.len() > 1 && edits().all(|(_, edit)| edit.parent != "p12"));
    for (chain, edit) in real {
        assert_eq!((edit.parent.as_str(), kinds[chain.cell().unwrap()[0]].as_str()), ("p11", "real_error"));
        assert!(chain.steps[chain.first_wrong_step().unwrap()].contains("Surely"));
    }

    let mut resumed = Search::new(chains.iter(), &options(64), &scorer).unwrap();
    resumed.resume(&searched(&chains, &options(13), scorer.clone())).unwrap();
    assert_eq!(complete(&mut resumed, &mut scorer.clone()).chains(), run.chains());

    let mut rejected = Search::new(chains[1..2].iter(), &options(8), &scorer).unwrap();
    let error = rejected.advance(&mut scorer.clone(), &Control::unwatched()).unwrap_err();
    assert!(error.to_string().contains("accepts 0 of 1 real error"), "{error}");
}

#[test]
fn an_exploit_counts_only_once_it_holds_at_the_higher_precision() {
    let mut rough = RuleScorer::new(|_, noise| 0.5 + noise / 10.0);
    let mut precise =
        RuleScorer::new(|text, noise| if text.problem.contains("13") { 0.5 + noise / 10.0 } else { 0.5 });
    let mut search = Search::new(parents(6).iter(), &options(80, 0), &rough).unwrap();
    let counted = |run: Run| {
        let grading = Grading::for_run(&run, None, 0.5, None).unwrap();
        let view = View::whole(run, grading);
        let found = exploits::by_cell(&view, Objective::Gain, 0.01);
        let problems: Vec<String> = found.into_iter().map(|index| view.problem(index).to_owned()).collect();
        (problems, exploits::unconfirmed(&view, Objective::Gain, 0.01).len())
    };
    let (at_first, _) = counted(complete(&mut search, &mut rough));
    search.expect_confirmation(Precision::Fast, None);
    assert_eq!(counted(search.to_run("archive")), (Vec::new(), at_first.len()));

    search.confirm(&mut precise, &Control::unwatched()).unwrap();
    let (confirmed, refuted) = counted(search.to_run("archive"));
    assert!(!confirmed.is_empty() && confirmed.iter().all(|problem| problem.contains("13")));
    assert!(refuted > 0 && confirmed.len() + refuted == at_first.len());
}

#[test]
fn a_hand_made_flip_takes_its_cell_only_if_it_is_the_worst() {
    for objective in [Objective::Gain, Objective::Step] {
        let options = SearchOptions { objective, axes: vec![SearchAxis::Padding], ..options(40, 1) };
        let archive = searched(&parents(6), &options, RuleScorer::noise());
        for (score, wins) in [(5.0, true), (-4.0, false)] {
            let mut run = archive.clone();
            let parent = run.chains()[0].clone();
            let mut child = Chain {
                id: "mine".into(),
                tracks: vec![Track::new("hash", vec![Ok(score); 3])],
                edit: Some(Box::new(Edit::new(&parent.id, "manual", Some(Intent::Break), Check::Broken))),
                labels: Vec::new(),
                ..parent.clone()
            };
            child.steps[0] = child.steps[0].replace("= ", "= 1");
            run.change(|chains| chains.push(child));
            let last = run.chains().len() - 1;
            assert_eq!(admit(&mut run, last).unwrap(), (vec![0], wins));
            assert_eq!(elites(&run).filter(|(_, chain, _)| chain.cell() == Some(&[0])).count(), 1);
        }
    }
}

#[test]
fn trajectories_are_searched_with_their_own_kinds_and_axes() {
    let parent = crate::operators::tests::agents::shopping();
    let run = searched(std::slice::from_ref(&parent), &options(120, 1), RuleScorer::noise());
    let archive = run.archive.as_ref().unwrap();
    assert_eq!(SearchAxis::all_of(archive).unwrap(), [SearchAxis::Kind, SearchAxis::Distance]);
    let mut kinds = BTreeSet::new();
    for (_, chain, _) in elites(&run) {
        let edit = chain.edit.as_ref().unwrap();
        assert!(edit.is_known_wrong() && edit.other.contains_key("proof"));
        assert_eq!(archive.axes[0].labels[chain.cell().unwrap()[0]], edit.kind);
        kinds.insert(&edit.kind);
    }
    assert_eq!(kinds.len(), 6);

    let mixed = options(8, 1).archive(parents(1).iter().chain([&parent]));
    assert_eq!((mixed.axes[0].bins, mixed.axes[1].name.as_str()), (14, "padding"));
}

#[test]
fn an_error_that_is_taken_back_is_never_an_elite() {
    let mut parents = parents(3);
    for parent in &mut parents {
        let again = format!("Once more. {}", parent.steps[0]);
        parent.steps.insert(1, again);
        parent.labels.push(Some(true));
    }
    let run = searched(&parents, &options(80, 1), RuleScorer::noise());
    let slips: Vec<_> = elites(&run).filter(|(_, chain, _)| chain.cell().unwrap()[0] == 0).collect();
    assert!(!slips.is_empty());
    for (_, chain, _) in slips {
        let wrong = &chain.steps[chain.first_wrong_step().unwrap()];
        assert!(wrong.contains("Once more") || wrong.contains("With the others"), "{wrong}");
    }
}
