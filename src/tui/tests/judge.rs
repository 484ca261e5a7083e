//! A critic as the live model.

use anyhow::Result;
use prmscope_core::chain::{ChainText, JudgeMode, Judging, ModelOrigin, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};

use super::harness::{Harness, chains};
use crate::jobs::Slot;

/// Rejects every step of a chain that says "oops" anywhere.
#[derive(Clone)]
struct Critic(ModelInfo);

fn is_sound(text: ChainText<'_>) -> bool {
    !text.steps.concat().contains("oops")
}

impl Scorer for Critic {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn score(&mut self, text: ChainText<'_>, _: &Control) -> Result<Pass> {
        Ok(Pass { scores: vec![Ok(is_sound(text).into()); text.steps.len()], ..Pass::default() })
    }

    fn critique(&self, text: ChainText<'_>) -> Option<String> {
        Some(if is_sound(text) { "All is well." } else { "It slipped." }.to_owned())
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

fn with_critic() -> Harness {
    let mut info = HashScorer::default().info().clone();
    let judging =
        Judging { mode: JudgeMode::Critic, prompt: String::new(), votes: 3, max_tokens: 9, seed: 0 };
    info.identity.judge = Some(judging.into());
    info.identity.origin = ModelOrigin::Server { url: "http://localhost".to_owned() };
    info.caches_prefix = false;
    let mut ui = Harness::new(vec![Run::new("run", chains(0..1))]);
    ui.use_model(Critic(info));
    ui.press(":chains enter");
    ui.finish_all();
    ui
}

#[test]
fn a_critic_waits_for_the_editor_to_close_and_an_edit_outdates_its_earlier_steps_too() {
    let mut ui = with_critic();
    let live = |ui: &Harness| ui.app.shell.live.of(ui.app.tab().texts().unwrap().0);
    ui.assert_shows("All is well.");
    ui.press("G e");
    ui.type_text(" oops");
    assert!(!ui.waiting().contains(&Slot::Live));
    assert_eq!(live(&ui), [None; 2]);
    assert!(!ui.draw(120, 40).contains("All is well."));
    ui.press("esc");
    ui.finish_all();
    assert_eq!(live(&ui), [Some(Ok(0.0)); 2]);
    ui.press("W");
    ui.assert_shows("It slipped.");
}

#[test]
fn scoring_states_its_requests_and_keeps_the_critiques() {
    let mut ui = with_critic();
    ui.press("!");
    ui.finish_all();
    ui.assert_shows("up to 3 requests");
    ui.press("enter");
    ui.finish_all();
    assert_eq!(ui.app.tab().run().chains()[0].critique(), Some("All is well."));
}
