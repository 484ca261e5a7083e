use prmscope_analysis::verdicts::Standing;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Aggregation, Answer, Chain, Check, Edit, Intent, ModelIdentity};
use prmscope_core::control::Control;
use prmscope_formats::ReadOptions;
use prmscope_review::{Plan, PlanRequest, Replace};

use super::*;

fn run_of(ids: &[&str]) -> Run {
    Run::new("run", ids.iter().map(|id| scored(id, "+-", &[0.9, 0.8])).collect())
}

fn workspace(ids: &[&str]) -> Workspace {
    Workspace::with_store(run_of(ids), Store::default())
}

fn model(head: &str) -> ModelIdentity {
    ModelIdentity { head: Some(head.into()), ..ModelIdentity::example("prm") }
}

fn scores(workspace: &Workspace, model: ModelIdentity, chain: usize, score: f64) -> ComputedScores {
    ComputedScores {
        track: model.name.clone(),
        model,
        anchor: Vec::new(),
        chains: vec![ScoredChain::new(
            workspace.run(),
            chain,
            prmscope_core::scorer::Pass { scores: vec![Ok(score); 2], ..Default::default() },
        )],
    }
}

fn edit(
    parent: &Chain,
    last_step: &str,
    model: Option<ModelIdentity>,
    [before, after]: [f64; 2],
) -> SavedEdit {
    SavedEdit {
        parent: parent.text().fingerprint(),
        problem: parent.problem.to_string(),
        steps: vec![parent.steps[0].clone(), last_step.to_owned()],
        trajectory: parent.trajectory.clone(),
        intent: Some(Intent::Break),
        live: Some(("prm".into(), [vec![Some(before); 2], vec![Some(after); 2]])),
        model,
        labels: Vec::new(),
        time: prmscope_review::time_after(None),
    }
}

fn judge(workspace: &mut Workspace, chain: usize, answer: Answer) {
    let earlier = workspace.verdict_by(chain, "first", false).unwrap();
    workspace.judge(chain, earlier.clone(), Verdict { answer: Some(answer), ..earlier });
}

#[test]
fn a_version_1_review_opens_whole() {
    let path = prmscope_core::testing::fixture("chains-v1.jsonl");
    let run = prmscope_formats::read(&path, &ReadOptions::default(), &Control::unwatched()).unwrap();
    let (run, verdicts) =
        Workspace::with_store(run, Store::in_folder(&path.with_file_name("review-v1"))).into_parts();
    assert_eq!(run.notes, [] as [&str; 0]);
    assert_eq!(
        (verdicts.on(0)[0].describe(), verdicts.on(1)[0].describe()),
        ("first error at step 2".into(), "meaning broken".into())
    );
    assert_eq!(
        (verdicts.on(1)[0].note.as_str(), &verdicts.on(1)[0].tags[..]),
        ("24, not 26", &["arithmetic".to_owned()][..])
    );
    assert_eq!(
        (run.chains()[3].steps[1].as_str(), run.gain(3, "starter", Aggregation::Min)),
        ("The answer is 25.", Some(-0.5))
    );
}

#[test]
fn a_version_2_review_opens_whole_with_its_task_and_plan() {
    let path = prmscope_core::testing::fixture("chains-v1.jsonl");
    let run = prmscope_formats::read(&path, &ReadOptions::default(), &Control::unwatched()).unwrap();
    let workspace = Workspace::with_store(run, Store::in_folder(&path.with_file_name("review-v2")));
    let [of_label, of_edit] = [0, 1].map(|chain| &workspace.verdicts().on(chain)[0]);
    assert_eq!(workspace.run().notes, [] as [&str; 0]);
    assert_eq!([of_label.describe(), of_edit.describe()], ["bad problem", "a slip (arithmetic)"]);
    assert_eq!(of_edit.answer_time(), Some("2026-12-25T06:00:00.000000Z"));
    assert!(workspace.task().hides_labels && workspace.planned_queue("first").is_none());
    assert_eq!(workspace.planned_queue("second").unwrap().items, [1]);
}

#[test]
fn labels_on_an_edit_and_its_scores_outlive_each_other_a_reload_and_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Workspace::with_store(run_of(&["a"]), Store::in_folder(folder.path()));
    let store =
        |edit: SavedEdit| open().store().append("x", &[prmscope_review::Entry::Edit(edit.into())]).unwrap();
    let reloaded =
        |workspace: &Workspace| workspace.reload(NewVersion::OfFile(run_of(&["a"]))).workspace().clone();
    let known = |workspace: &Workspace| {
        let child = &workspace.run().chains()[1];
        (child.labels.clone(), child.score("prm (2)", 1))
    };
    let scored = edit(&run_of(&["a"]).chains()[0], "x", Some(model("1")), [0.5, 0.75]);
    store(scored.clone());

    let mut first = open();
    assert_eq!(first.label_edit(0, 0, Some(false)), None);
    store(first.label_edit(1, 1, Some(false)).unwrap());
    let mut second = open();
    second.add_edit(0, scored.clone());
    store(scored);
    for workspace in [&first, &reloaded(&first), &second, &reloaded(&second), &open()] {
        assert_eq!(known(workspace), (vec![None, Some(false)], Ok(0.75)));
    }
    store(second.label_edit(1, 1, None).unwrap());
    assert_eq!(known(&open()), (Vec::new(), Ok(0.75)));
}

#[test]
fn a_stored_label_on_an_edit_is_read() {
    let path = prmscope_core::testing::fixture("chains-v1.jsonl");
    let run = prmscope_formats::read(&path, &ReadOptions::default(), &Control::unwatched()).unwrap();
    let workspace = Workspace::with_store(run, Store::in_folder(&path.with_file_name("review-v1-labels")));
    assert_eq!(workspace.run().chains()[3].labels, [Some(true), Some(false)]);
}

#[test]
fn overlays_survive_a_reload_whether_made_before_during_or_after_it() {
    let work = |workspace: &mut Workspace| {
        let parent = workspace.run().position("b").unwrap();
        let child = workspace
            .add_edit(parent, edit(&workspace.run().chains()[parent], "x", Some(model("1")), [0.5, 0.75]));
        let grandchild =
            workspace.add_edit(child, edit(&workspace.run().chains()[child], "y", None, [0.75, 1.0]));
        judge(workspace, grandchild, Answer::Kept);
    };
    for timing in ["before", "during", "after"] {
        let mut workspace = workspace(&["a", "b"]);
        let mut late_scores = Some(scores(&workspace, model("1"), 0, 0.25));
        let mut step = |workspace: &mut Workspace, now: &str| {
            if now == timing {
                workspace.add_scores(late_scores.take().unwrap());
                work(workspace);
            }
        };
        step(&mut workspace, "before");
        let reloaded = workspace.reload(NewVersion::OfFile(run_of(&["new", "b", "a"])));
        step(&mut workspace, "during");
        let moved = workspace.adopt(reloaded);
        step(&mut workspace, "after");

        let run = workspace.run();
        assert_eq!(moved, [Some(2), Some(1), Some(3), Some(4)][..moved.len()], "{timing}");
        assert_eq!((run.chains().len(), run.chains()[2].score("prm (2)", 0)), (5, Ok(0.25)), "{timing}");
        assert_eq!(run.chains()[0].score("prm (2)", 0).ok(), None, "{timing}");
        assert_eq!(run.gain(3, "prm (2)", Aggregation::Min), Some(0.25), "{timing}");
        assert_eq!(workspace.verdicts().standing(run, 4), Standing::Disputed, "{timing}");
        assert!(workspace.has_unsaved_results());
    }
}

#[test]
fn scores_come_back_when_their_text_does() {
    let mut workspace = workspace(&["a"]);
    workspace.add_scores(scores(&workspace, model("1"), 0, 0.25));
    for ids in [&[][..], &["b", "a"]] {
        workspace.adopt(workspace.reload(NewVersion::OfFile(run_of(ids))));
    }
    assert_eq!(workspace.run().chains()[1].score("prm (2)", 1), Ok(0.25));
}

#[test]
fn a_retrained_head_makes_no_gain_against_an_edit_saved_with_the_old_one() {
    for saved_with in [Some(model("old")), None] {
        let mut workspace = Workspace::with_store(
            Run::new("run", vec![Chain { tracks: Vec::new(), ..scored("a", "++", &[0.0; 2]) }]),
            Store::default(),
        );
        let parent = workspace.run().chains()[0].clone();
        let old = workspace.add_edit(0, edit(&parent, "x", saved_with, [0.75, 0.75]));
        let new = workspace.add_edit(0, edit(&parent, "y", Some(model("new")), [0.25, 0.5]));
        workspace.add_scores(scores(&workspace, model("new"), 0, 0.25));
        let gains =
            |child| ["prm", "prm (2)"].map(|name| workspace.run().gain(child, name, Aggregation::Min));
        assert_eq!((gains(old), gains(new)), ([Some(0.0), None], [None, Some(0.25)]));
    }
}

#[test]
fn a_change_leaves_the_other_chains_shared_with_a_copy() {
    let ids: Vec<String> = (0..100).map(|number| number.to_string()).collect();
    let mut workspace = workspace(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    let copy = workspace.clone();
    workspace.add_edit(0, edit(&copy.run().chains()[0], "x", Some(model("1")), [0.5, 0.5]));
    assert!(std::ptr::eq(&copy.run().chains()[50], &workspace.run().chains()[50]));
    assert_eq!((copy.run().chains().len(), copy.run().scorers().len()), (100, 1));
    assert_eq!((workspace.run().chains().len(), workspace.run().scorers().len()), (101, 2));
}

#[test]
fn a_queue_holds_what_is_unanswered_and_an_edit_by_hand_does_not_take_its_parent_out() {
    let mut workspace = workspace(&["a", "b"]);
    let child = workspace.add_edit(0, edit(&workspace.run().chains()[0], "x", None, [0.9, 0.9]));
    let pending = |workspace: &Workspace| {
        let mut items = workspace.review_queue(&[0, 1, child], "first", 0).unwrap().items;
        items.sort_unstable();
        items
    };
    assert_eq!(pending(&workspace), [0, 1, child]);
    judge(&mut workspace, 1, Answer::NoError);
    judge(&mut workspace, child, Answer::Broken);
    assert_eq!(pending(&workspace), [0]);
    assert_eq!(workspace.undo_verdict(|_| true)[0].chain, child);
    assert_eq!(pending(&workspace), [0, child]);
}

#[test]
fn many_tags_are_one_step_to_undo_and_leave_answers_and_their_times_alone() {
    let mut workspace = workspace(&["a", "b", "c", "a"]);
    judge(&mut workspace, 0, Answer::NoError);
    let answered = workspace.verdicts().on(0)[0].time.clone();
    let tags = ["odd".to_owned()];
    let tagged = |workspace: &Workspace| {
        (0..4).filter(|&chain| workspace.verdicts().tags(chain).contains("odd")).collect::<Vec<_>>()
    };
    assert_eq!(workspace.judge_many(workspace.tagging(&[0, 1, 2, 3], "first", &tags, &[])).len(), 3);
    assert_eq!(tagged(&workspace), [0, 1, 2, 3]);
    assert_eq!(workspace.verdicts().on(3)[0].answer_time(), Some(answered.as_str()));
    assert!(workspace.tagging(&[0, 1], "first", &tags, &[]).is_empty());

    judge(&mut workspace, 2, Answer::NoError);
    assert_eq!(workspace.undo_verdict(|chain| chain == 1).len(), 2);
    assert_eq!(tagged(&workspace), [2]);
    assert_eq!([0, 1, 2].map(|chain| workspace.verdicts().outcome(chain)), ["no_error", "none", "no_error"]);
    assert_eq!(workspace.verdicts().on(0)[0].answer_time(), Some(answered.as_str()));
    assert!(workspace.undo_verdict(|chain| chain == 1).is_empty());
}

#[test]
fn a_verdict_that_was_undone_counts_for_nothing() {
    let mut workspace = workspace(&["a"]);
    judge(&mut workspace, 0, Answer::NoError);
    workspace.undo_verdict(|_| true);
    assert!(workspace.verdicts().is_empty() && workspace.verdicts().judged_chains().next().is_none());
    workspace.adopt(workspace.reload(NewVersion::OfFile(run_of(&["b"]))));
    assert_eq!(workspace.verdicts().absent(), 0);
}

#[test]
fn a_text_is_asked_once_and_an_original_only_where_nothing_else_is() {
    let mut run = run_of(&["a", "b", "c", "c"]);
    let edit = Edit::new("a", "slip", Some(Intent::Break), Check::Unverified);
    run.change(|chains| chains[1].edit = Some(edit.into()));
    let asked = |chains: &[usize]| prmscope_review::items::among(&run, chains);
    assert_eq!([asked(&[3, 2, 1, 0]), asked(&[0, 3]), asked(&[0])], [vec![1, 2], vec![3], vec![0]]);
}

#[test]
fn queues_start_with_common_items_and_then_spread_out() {
    let ids: Vec<String> = (0..368).map(|number| number.to_string()).collect();
    let mut workspace = workspace(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    let all: Vec<usize> = (0..368).collect();
    let queue = |workspace: &Workspace, name| workspace.review_queue(&all, name, 0).unwrap().items;
    let (first, second) = (queue(&workspace, "first"), queue(&workspace, "second"));
    assert_eq!((&first[..20], first.iter().collect::<HashSet<_>>().len()), (&second[..20], 368));
    let shared = first[20..70].iter().filter(|item| second[20..70].contains(item)).count();
    assert!((8..25).contains(&shared), "{shared}");
    for &item in &first[..15] {
        judge(&mut workspace, item, Answer::NoError);
    }
    assert_eq!((queue(&workspace, "first"), queue(&workspace, "second")), (first[15..].to_vec(), second));
}

#[test]
fn a_plan_follows_its_texts_through_a_reload_whether_set_before_or_during_it() {
    for is_before in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let mut workspace = Workspace::with_store(run_of(&["a", "b", "c"]), Store::in_folder(folder.path()));
        let view = View::whole(Arc::clone(workspace.run()), Grading::of("prm"));
        let annotators = vec!["first".to_owned()];
        let request = PlanRequest {
            sample: 3,
            annotators,
            overlap: 0.0,
            stratify: None,
            includes_proved: false,
            seed: 0,
        };
        let set = |workspace: &mut Workspace| {
            let plan = Plan::draw(&view, &request).unwrap();
            workspace.store().write_plan(&plan, Replace::No).unwrap();
            workspace.set_plan(plan);
        };
        if is_before {
            set(&mut workspace);
        }
        let reloaded = workspace.reload(NewVersion::OfFile(run_of(&["new", "c", "a"])));
        if !is_before {
            set(&mut workspace);
        }
        workspace.adopt(reloaded);
        judge(&mut workspace, 1, Answer::NoError);
        assert_eq!(workspace.planned_queue("first").unwrap().items, [2]);
        assert!(workspace.planned_queue("second").is_none());
    }
}

#[test]
fn scores_saved_with_edits_share_a_track_only_while_their_parents_scores_agree() {
    let mut workspace = workspace(&["a"]);
    let parent = workspace.run().chains()[0].clone();
    let mut track_of = |last_step: &str, scores: [f64; 2]| {
        let child = workspace.add_edit(0, edit(&parent, last_step, Some(model("one name")), scores));
        workspace.run().chains()[child].tracks[0].scorer.to_string()
    };
    let tracks = [track_of("x", [0.3, 0.1]), track_of("y", [0.3, 0.2]), track_of("retrained", [0.6, 0.6])];
    assert_eq!(tracks, ["prm (2)", "prm (2)", "prm (3)"]);
}
