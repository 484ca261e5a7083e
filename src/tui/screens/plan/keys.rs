//! The keys of the plan's form.

use ratatui::layout::Rect;

use super::PlanScreen;
use crate::command::Outcome;
use crate::keys::{Action, Move, Scope, actions};
use crate::screens::help::concepts::{self, Concept};
use crate::screens::{Context, Controls, Freshness, Wording, not_here, select_row};
use crate::shell::Target;
use crate::tab::Tab;
use crate::view::Canvas;

actions! {
    Plan: PlanAction {
        Save "save_plan" "ctrl-s" "Save the plan in the review folder".menu("Save the plan").hint("save the plan")
    }
}

impl Controls for PlanScreen {
    fn title(&self, _: &Tab) -> String {
        "Plan".to_owned()
    }

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Plan]
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        use concepts::*;
        &[PLAN, OVERLAP, STRATA, VERDICT, AGREEMENT]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        match action {
            Action::Moving(movement) => self.go(movement, cx),
            Action::Plan(action) => self.act(action, cx),
            other => return not_here(other),
        }
        Ok(())
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.plan(area, self);
    }

    fn select(&mut self, target: Target) -> bool {
        select_row(&mut self.selected, target)
    }

    fn wording(&self, action: Action) -> Option<Wording> {
        (action == Move::Open.into()).then_some(Wording { hint: "change", label: "Change this value…" })
    }

    fn outdate(&mut self, freshness: Freshness) {
        self.freshness = self.freshness.max(freshness);
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if cx.take_if_due(&mut self.freshness) {
            self.draw_preview(cx);
        }
    }

    fn follow(&mut self, moved: &[Option<usize>]) {
        self.move_pools(moved);
    }
}
