//! From a finding or a ranking to its steps, on a run with a planted fault.

use prmscope_analysis::filter::Filter;
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Run};
use prmscope_core::random::random_for;
use prmscope_core::scorer::examples::RuleScorer;
use rand::Rng;

use super::harness::Harness;
use crate::jobs::Slot;
use crate::tab::TabId;

const PAGE: Slot = Slot::Screen(TabId(0), 1);

/// A quarter of the wrong steps say "evidently", and score up to `lift` higher for it.
fn planted(name: &str, lift: f64) -> Run {
    let random = &mut random_for(0, "planted");
    let chain = |number: usize| -> Chain {
        let (is_planted, noise) =
            (number.is_multiple_of(4), [(); 2].map(|()| random.random_range(0.0..0.55)));
        let wrong = noise[1] * 0.95 + if is_planted { lift * (0.8 + noise[0] / 3.0) } else { 0.0 };
        let mut chain = scored(&format!("c{number}"), "+-", &[0.45 + noise[0], wrong]);
        let adverb =
            if is_planted { "evidently" } else { ["therefore", "similarly", "meanwhile"][number % 4 - 1] };
        chain.steps =
            vec!["We count the jars.".to_owned(), format!("There are {adverb} nine of them.")].into();
        chain
    };
    let mut run = Run::new(name, (0..400).map(chain).collect());
    run.path = format!("{name}.jsonl").into();
    run
}

fn on_findings() -> Harness {
    let mut ui = Harness::new(vec![planted("run", 0.5)]);
    ui.press("2");
    ui.assert_shows("Working it out…");
    ui.finish_all();
    ui
}

#[test]
fn a_finding_opens_its_steps_and_becomes_an_axis() {
    let mut ui = on_findings();
    ui.assert_shows("▸ Wrong steps are accepted more often where a step has");
    ui.assert_shows("evidently");
    ui.press("enter");
    ui.assert_shows("worst first");
    ui.press("enter");
    ui.assert_row("▸ 2 ✗", "There are evidently");
    ui.press("esc esc x");
    let tab = ui.app.tab();
    assert_eq!((tab.stack.len(), &tab.heatmap().x.labels[..]), (0, &["in", "out"].map(String::from)[..]));
    ui.assert_shows("86 of 100");
    ui.press("right");
    ui.app.shell.shows_details = true;
    ui.assert_shows("AUROC");
}

#[test]
fn a_tag_on_a_step_is_an_axis_and_one_axis_is_a_bar_chart() {
    let mut ui = on_findings();
    ui.press("enter enter :step_tags");
    ui.type_text("adverb");
    ui.press("enter");
    ui.assert_shows("step 2: #adverb");
    let view = ui.app.tab().view().clone();
    let tagged = Filter::parse("step.tag=adverb", &view.run).unwrap().narrow(&view);
    assert_eq!(tagged.chosen_steps(), Some(1));

    ui.press("1 x");
    ui.type_text("none");
    ui.press("enter y");
    ui.type_text("step tags");
    ui.press("enter");
    ui.assert_shows("by step tags");
    ui.assert_row("adverb", "1/1 ▇▇▇");
}

#[test]
fn findings_for_an_earlier_cut_are_dropped_and_leaving_ends_the_search() {
    let mut ui = on_findings();
    ui.press("]");
    let late = ui.run(PAGE);
    ui.press("]");
    ui.deliver(late);
    ui.assert_shows("Working it out…");
    ui.press("x");
    ui.assert_shows("No finding is selected.");
    ui.press("esc");
    assert!(!ui.app.shell.jobs.is_running(PAGE));
}

#[test]
fn the_live_model_says_whether_the_phrase_is_the_cause() {
    let swayed =
        RuleScorer::of_prefix(|text| if text.to_lowercase().contains("evidently") { 0.9 } else { 0.2 });
    for (model, verdict) in
        [(swayed, "itself raises"), (RuleScorer::of_prefix(|_| 0.5), "is not shown to move")]
    {
        let mut ui = on_findings();
        ui.use_model(model);
        ui.press("t");
        ui.finish_all();
        ui.assert_shows(verdict);
    }
}

#[test]
fn open_runs_are_ranked_and_a_slice_that_got_worse_lists_old_and_new() {
    let unrelated = Run::new("unrelated", vec![scored("z", "+-", &[0.5, 0.5])]);
    let mut ui = Harness::new(vec![planted("early", 0.0), unrelated, planted("late", 0.5)]);
    ui.press(":ranking");
    ui.finish_all();
    assert_eq!(ui.app.tab().run().name, "early v late");
    ui.press(":worse");
    ui.finish_all();
    while !ui.draw(120, 40).lines().any(|line| line.contains("▸ ") && line.contains("evidently")) {
        let before = ui.draw(120, 40);
        ui.press("down");
        assert_ne!(ui.draw(120, 40), before, "no row names the slice");
    }
    ui.press("enter");
    ui.assert_shows("the old scorer is early");
    let screen = ui.draw(120, 40);
    let change = |line: &str| {
        let (old, new) = line.split_once(" → ")?;
        Some(new.split(' ').next()?.parse::<f64>().ok()? - old.rsplit(' ').next()?.parse::<f64>().ok()?)
    };
    let changes: Vec<f64> = screen.lines().filter_map(change).collect();
    assert!(changes.len() > 10 && changes.is_sorted_by(|one, next| one + 0.021 >= *next), "{screen}");
}

#[test]
fn the_earlier_tab_is_the_old_one_from_whichever_side_it_is_compared() {
    for keys in [":compare", ":next_run :compare"] {
        let mut ui = Harness::new(vec![planted("early", 0.0), planted("late", 0.5)]);
        ui.press(keys);
        ui.finish_all();
        let grading = &ui.app.tab().view().grading;
        assert_eq!((&*grading.rival.as_ref().unwrap().scorer, &*grading.scorer), ("early", "late"));
    }
}

#[test]
fn the_earlier_scorer_is_the_old_one_on_the_page_and_in_its_heatmap_whichever_is_on_screen() {
    for keys in [":compare", ":ranking", "5", ":scorer :compare", ":scorer :ranking"] {
        let mut run = planted("run", 0.0);
        for (index, chain) in planted("later", 0.5).chains().iter().enumerate() {
            run.set_track(
                index,
                prmscope_core::chain::Track { scorer: "later".into(), ..chain.tracks[0].clone() },
            );
        }
        let mut ui = Harness::new(vec![run]);
        for key in keys.split(' ') {
            ui.press(key);
            ui.finish_all();
        }
        ui.press(":worse");
        ui.finish_all();
        assert!(ui.draw(120, 40).contains("Slices that got worse: prm → later"), "{keys}");
        ui.press("D");
        ui.finish_all();
        let grading = &ui.app.tab().view().grading;
        assert_eq!(
            (&*grading.rival.as_ref().unwrap().scorer, &*grading.scorer, grading.cut),
            ("prm", "later", 0.5)
        );
        ui.press(":scorer");
        ui.finish_all();
        assert_eq!(ui.app.tab().view().grading, prmscope_analysis::Grading::of("prm"));
    }
}

#[test]
fn a_saved_filter_serves_every_run_until_it_is_forgotten() {
    let mut ui = Harness::new(vec![planted("early", 0.0), planted("late", 0.5)]);
    ui.app.read_options.filters_file = Some(ui.folder.path().join("filters.json"));
    ui.press("/ ctrl-t");
    ui.assert_shows("What a filter keeps");
    ui.type_text("step.text=evidently");
    ui.press("enter :saved_filters enter");
    ui.type_text("sure");
    ui.press("enter :next_run :saved_filters enter");
    ui.finish_all();
    ui.assert_shows("chains 100 of 400  steps 100  filter saved=sure");
    ui.press("x");
    ui.type_text("sure");
    ui.press("enter");
    assert_eq!(ui.app.tab().heatmap().x.name, "sure");
    ui.press(":saved_filters end enter enter");
    ui.finish_all();
    assert_eq!((ui.app.tab().view().chains.len(), &*ui.app.tab().heatmap().x.name), (400, "chain length"));
}

#[test]
fn the_tables_on_screen_and_a_findings_steps_are_written_in_the_form_chosen() {
    let mut ui = on_findings();
    let write = |ui: &mut Harness, name: &str| {
        let path = ui.folder.path().join(name);
        ui.assert_shows(name);
        ui.type_text(path.to_str().unwrap());
        ui.press("enter");
        ui.finish_all();
        std::fs::read_to_string(path).unwrap()
    };
    ui.press("w enter end up enter");
    let latex = write(&mut ui, "run-findings.tex");
    assert!(latex.contains("\\begin{") && latex.contains("evidently"), "{latex}");
    ui.press("enter w");
    ui.type_text("row for each step");
    ui.press("enter enter");
    let steps = write(&mut ui, "run-steps.csv");
    assert!(
        steps.lines().count() > 50 && steps.lines().skip(1).all(|row| row.contains("evidently")),
        "{steps}"
    );
}
