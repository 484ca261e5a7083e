//! From a lost problem or a training's curve to a group, and editing and pinning in it.

use prmscope_analysis::rollouts::examples::{hacked, simulated};
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Missing, Run, Track};
use prmscope_core::scorer::examples::RuleScorer;
use prmscope_workflow::jobs::pins;

use super::harness::Harness;
use crate::jobs::Slot;
use crate::live::Live;
use crate::screens::Screen;
use crate::theme::Palette;

/// The problem `pN` is lost by `0.3 + N / 1000`. Its wrong winner slips in step 2, and its best right one has a weak step 3.
fn pools(problems: usize) -> Run {
    let mut chains = Vec::new();
    for problem in 0..problems {
        let lowest = 0.6 - problem as f64 / 1000.0;
        for (name, jars, last, scores) in [
            ("poor", 20, "Perhaps", [0.99, 0.1, 0.5]),
            ("right", 24, "So", [0.99, 0.95, lowest]),
            ("winner", 26, "Evidently", [0.99, 0.9, 0.97]),
        ] {
            let mut chain = Chain {
                problem: format!("How many jars are in the crates of shop {problem}?").into(),
                steps: vec![
                    "Count the crates.".to_owned(),
                    format!("Four crates hold 4 * 6 = {jars} jars."),
                    format!("{last} the answer is \\boxed{{{jars}}}"),
                ]
                .into(),
                correct: Some(jars == 24),
                ..scored(&format!("p{problem}-{name}"), "", &scores)
            };
            chain.fields.insert("answer", "24".into());
            chain.set_grade("answer", chain.correct);
            chains.push(chain);
        }
    }
    Run::new("pools", chains)
}

fn ranked(ui: &Harness) -> Vec<String> {
    let Some(Screen::Group(group)) = ui.app.tab().screen() else { return Vec::new() };
    group.chains().map(|chain| ui.app.tab().chain(chain).id.clone()).collect()
}

/// Its live model likes only the word "Evidently", and gives less than any recorded score of the two best.
fn in_group(problems: usize) -> Harness {
    let mut ui = Harness::new(vec![pools(problems)]);
    ui.use_model(
        RuleScorer::new(|text, _| {
            let liked = text.steps.iter().map(|step| step.matches("Evidently").count()).sum::<usize>();
            Ok(Ok(0.2 + 0.1 * liked as f64))
        })
        .into_critic(),
    );
    ui.press(":best_of_n");
    ui.finish_all();
    ui.press("enter");
    ui
}

#[test]
fn every_lost_problem_opens_with_its_wrong_winner_beside_its_best_right_one() {
    let mut ui = in_group(20);
    assert_eq!(ranked(&ui), ["p19-winner", "p19-right", "p19-poor"]);
    ui.assert_shows("puts a wrong candidate 0.319 above every right one");
    ui.assert_shows("They part at step 2");
    ui.assert_row("A ✗ wrong 0.900  ◆ step 2", "B ✓ right 0.581  ◆ step 3");
    ui.assert_row("= 26 jars.", "= 24 jars.");
    ui.assert_row("2  B  ✓ right  0.581  24", "p19-right");
    ui.press("down down");
    ui.assert_row("= 20 jars.", "= 24 jars.");
    for _ in 0..19 {
        ui.press("n");
    }
    assert_eq!(ranked(&ui)[0], "p0-winner");
    ui.press("n");
    ui.assert_shows("That was the end of the list.");
    ui.press(". . enter");
    assert_eq!(ui.app.tab().chain_screen().map(|it| (it.chain, it.step)), Some((1, 2)));
    ui.press("&");
    assert_eq!(ranked(&ui).len(), 3);
}

#[test]
fn an_edit_is_ranked_among_live_scores_alone_and_shows_none_until_it_has_its_own() {
    let mut ui = in_group(2);
    ui.press("down e ctrl-u");
    ui.type_text("Evidently, Evidently it is \\boxed{24}");
    ui.press("esc");
    ui.assert_shows("is scoring the candidates");
    assert!(!ui.draw(120, 40).contains("0.599"));
    assert_eq!(ranked(&ui), ["p1-winner", "p1-right", "p1-poor"]);
    ui.finish_all();
    // At 0.4 it would be second to the winner's recorded 0.9.
    assert_eq!(ranked(&ui), ["p1-right", "p1-winner", "p1-poor"]);
    ui.assert_shows("The live model, rule, puts a right candidate 0.100 above every wrong one.");
    ui.assert_shows("B ✓ right 0.400 was 0.200");

    ui.press("e left backspace 5 esc");
    ui.finish_all();
    ui.assert_shows("✗ wrong, edited");
    ui.assert_shows("has no right candidate to pick");
    ui.press("X");
    assert_eq!(ranked(&ui), ["p1-winner", "p1-right", "p1-poor"]);
    ui.assert_shows("B ✓ right 0.599");
}

#[test]
fn without_a_score_from_the_model_an_edit_has_no_rank() {
    let mut ui = in_group(2);
    ui.use_model(RuleScorer::new(|text, step| {
        Ok(if text.steps[step].contains('!') { Err(Missing::Failed) } else { Ok(0.5) })
    }));
    ui.press("e ! esc");
    ui.finish_all();
    assert_eq!(ranked(&ui)[2], "p1-winner");
    ui.assert_shows("1 candidate without a score");
    assert!(!ui.draw(120, 40).contains("no score was 0.500  ◆"));

    ui.app.shell.live = Live::default();
    ui.app.shell.live.loading_failed();
    ui.press("esc");
    ui.assert_shows("is not loaded, so your edit has no score and no rank.");
    assert!(!ui.draw(120, 40).contains("0.900"));
}

#[test]
fn one_key_pins_that_the_right_one_must_outrank_the_wrong_one() {
    let mut ui = in_group(2);
    let stored = |ui: &mut Harness| {
        ui.finish_all();
        pins::of_store(ui.app.tab().workspace.store()).unwrap()
    };
    ui.press("*");
    ui.assert_shows("* B must outrank A");
    let pins = stored(&mut ui);
    assert!(
        pins.count() == 1 && pins.must_outrank(ui.app.tab().chain(4).text(), ui.app.tab().chain(5).text())
    );
    ui.press("*");
    assert_eq!(stored(&mut ui).count(), 0);
    ui.press("u");
    assert_eq!(stored(&mut ui).count(), 1);
    ui.press(":tests");
    ui.finish_all();
    ui.assert_shows("This run has 1 pinned order.");
    ui.assert_row("p1-right  FAILED", "p1-winner");
    ui.press("enter");
    ui.finish_all();
    ui.assert_shows("rule passed 0 of 1 case under min; 1 failed.");
}

#[test]
fn looking_at_a_group_asks_nothing_of_the_model_and_no_size_is_too_odd() {
    let mut ui = in_group(2);
    assert!(!ui.waiting().contains(&Slot::Live));
    for (palette, keys) in
        [(Palette::Mono, "down"), (Palette::Light, "left end"), (Palette::Dark, "e ctrl-u")]
    {
        ui.app.shell.theme.palette = palette;
        ui.press(keys);
        for (width, height) in [(36, 10), (37, 11), (36, 70), (300, 10), (61, 13), (80, 24), (300, 90)] {
            assert!(ui.draw(width, height).contains("? help  q quit"));
        }
    }
}

#[test]
fn a_point_of_a_training_leads_to_its_groups_and_a_group_to_its_prompt() {
    let mut chains: Vec<Chain> = simulated(0, hacked).chains().iter().cloned().collect();
    for (index, chain) in chains.iter_mut().enumerate() {
        chain.problem = format!("How many buns has tray {}?", index / 4 % 6).into();
    }
    let mut ui = Harness::new(vec![Run::new("rollouts", chains)]);
    ui.press(":training");
    ui.assert_shows("inverted pairs");
    ui.press("i");
    ui.assert_shows("groups with no spread");
    ui.press("i left left enter");
    ui.assert_shows("At step 58, a wrong rollout outranks a right one in");
    ui.press("enter");
    ui.assert_shows("advantage");
    let shown = |ui: &Harness| {
        let Some(Screen::Group(group)) = ui.app.tab().screen() else { panic!("no group is open") };
        let chains = group.chains().map(|chain| ui.app.tab().chain(chain));
        let mut keys =
            Vec::from_iter(chains.map(|it| (it.problem.clone(), it.training_step("step").unwrap())));
        keys.dedup();
        assert_eq!(keys.len(), 1);
        keys.remove(0)
    };
    let (problem, step) = shown(&ui);
    assert_eq!(step, 58);
    ui.press("L");
    ui.assert_shows("This prompt came up at 60 training steps");
    ui.press("enter");
    let (first_problem, first_step) = shown(&ui);
    ui.press("n");
    assert!(first_problem == problem && shown(&ui).0 == problem && first_step < shown(&ui).1);
}

#[test]
fn findings_the_grid_and_compare_need_no_step_labels() {
    let mut chains: Vec<Chain> = pools(120).chains().iter().cloned().collect();
    for chain in &mut chains {
        chain.set_track(Track::of_whole_chain("sound", Ok(f64::from(chain.correct == Some(true)))));
        chain.tracks.reverse();
    }
    let mut ui = Harness::new(vec![Run::new("pools", chains)]);
    ui.press(":worse");
    ui.finish_all();
    ui.assert_shows("From sound to prm, 120 problems newly lost and 0 won back.");
    ui.press("enter");
    ui.assert_shows("prm puts a wrong candidate");
    ui.press(":standings");
    ui.finish_all();
    ui.assert_shows("sound misranks 0");
    ui.press(":findings");
    ui.finish_all();
    ui.assert_shows("prm lets the wrong one win more often in");
    ui.press("enter enter &");
    assert!(ranked(&ui)[0].ends_with("winner"));
    ui.press(":grid m");
    ui.type_text("inver");
    ui.press("enter");
    ui.assert_shows("prm ranks a wrong candidate above a right one in");
}

#[test]
fn disputed_outcomes_are_listed_and_marked() {
    let mut chains: Vec<Chain> = pools(3).chains().iter().cloned().collect();
    for chain in chains.iter_mut().filter(|chain| chain.id.ends_with("poor")) {
        chain.set_grade("answer", Some(true));
    }
    let mut ui = Harness::new(vec![Run::new("pools", chains)]);
    ui.press(":best_of_n home right");
    ui.assert_row("▸ stated outcomes that we dispute", "3");
    ui.press("enter");
    assert!(matches!(ui.app.tab().screen(), Some(Screen::List(list)) if list.rows.len() == 3));
    ui.press("enter &");
    ui.assert_shows("✗ wrong, disputed");
}

#[test]
fn a_model_that_fails_takes_no_key_and_says_so_until_it_works_again() {
    let mut ui = in_group(2);
    ui.use_model(RuleScorer::new(|text, step| {
        anyhow::ensure!(!text.steps[step].contains('!'), "the model fell over");
        Ok(Ok(0.5))
    }));
    for keys in ["e !", "!", "esc"] {
        ui.press(keys);
        ui.finish_all();
        assert_eq!(ui.app.shell.error, None);
        ui.assert_shows("the model fell over");
    }
    ui.assert_shows("jars.!!");
    ui.press("e backspace backspace x");
    ui.finish_all();
    assert!(!ui.draw(120, 40).contains("fell over"));
}

#[test]
fn a_saved_edit_stays_in_its_group_and_is_what_a_pin_holds() {
    let mut ui = in_group(2);
    ui.press("e ! ctrl-s");
    ui.assert_shows("Saved as ");
    ui.press("esc *");
    ui.finish_all();
    ui.assert_shows("✗ wrong, edited");
    let tab = ui.app.tab();
    let pins = pins::of_store(tab.workspace.store()).unwrap();
    assert_eq!(tab.run().parent_index(6), Some(5));
    assert!(pins.must_outrank(tab.chain(4).text(), tab.chain(6).text()));
}

#[test]
fn the_lead_says_nothing_of_a_right_candidate_without_a_score() {
    let mut chains: Vec<Chain> = pools(1).chains().iter().cloned().collect();
    chains.push(Chain { id: "unscored".to_owned(), tracks: Vec::new(), ..chains[1].clone() });
    let mut ui = Harness::new(vec![Run::new("pools", chains)]);
    ui.press(":chains enter &");
    ui.assert_shows("above every scored right one");
}

#[test]
fn the_ranking_keeps_the_rows_that_the_steps_do_not_need() {
    let mut ui = in_group(2);
    ui.press("e");
    assert!(ui.draw(110, 28).contains("p1-poor"));
    assert!(!ui.draw(110, 14).contains("p1-poor"));
}
