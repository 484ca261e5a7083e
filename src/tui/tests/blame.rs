//! The tokens that a live model blames.

use anyhow::Result;
use prmscope_core::chain::{ChainText, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::{Blame, InputPiece, ModelInfo, Pass, Scorer};

use super::harness::{Harness, chains};

/// Blames the two halves of "oops", and rejects a step with it unless that says "sorry".
#[derive(Clone)]
struct Fussy(ModelInfo);

impl Scorer for Fussy {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn score(&mut self, text: ChainText<'_>, _: &Control) -> Result<Pass> {
        let score =
            |step: &String| Ok(if step.contains("oops") && !step.contains("sorry") { 0.2 } else { 0.6 });
        Ok(Pass { scores: text.steps.iter().map(score).collect(), ..Pass::default() })
    }

    fn blame(&mut self, text: ChainText<'_>, _: &Control) -> Result<Vec<Vec<Blame>>> {
        let halves = |at: usize| {
            vec![Blame { range: at..at + 3, amount: 0.5 }, Blame { range: at + 3..at + 5, amount: 0.3 }]
        };
        Ok(text.steps.iter().map(|step| step.find(" oops").map(halves).unwrap_or_default()).collect())
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

#[test]
fn blame_is_shown_for_a_rejected_step_and_never_for_text_that_has_changed() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..1))]);
    ui.use_model(Fussy(HashScorer::default().info().clone()));
    ui.press(":chains enter G e");
    ui.type_text(" oops");
    ui.finish_all();
    ui.assert_shows("rejected mostly for “oops”");
    ui.app.shell.shows_details = true;
    ui.assert_shows("“oops” (costs 0.80)");
    ui.type_text(" sorry");
    assert!(!ui.draw(120, 40).contains("mostly for"));
    ui.finish_all();
    assert!(!ui.draw(120, 40).contains("mostly for"));
}
