//! A list's keys and options.

use ratatui::layout::Rect;

use super::ListScreen;
use crate::command::Outcome;
use crate::event::{Reply, TabReply};
use crate::keys::{Action, Move, Scope, actions};
use crate::screens::help::concepts::{self, Concept};
use crate::screens::{Context, Controls, Freshness, Wording, is_small, not_here, select_row};
use crate::shell::Target;
use crate::tab::Tab;
use crate::view::Canvas;

actions! {
    List: ListAction {
        Sort "sort" "O" "Change the order".option("Order").direct().hint("order")
        TagAll "tag_all" "#" "Tag every chain of the list; -NAME takes a tag off".menu("Tag the whole list…")
        UndoInList "undo_in_list" "u ctrl-z" "Undo the last tagging or verdict".menu("Undo the last tagging")
    }
}

impl Controls for ListScreen {
    fn title(&self, _: &Tab) -> String {
        self.title.clone()
    }

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::List, Scope::Selection]
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        use concepts::*;
        &[CHAIN, SCORER, LABEL, CUT, ACCEPTED, FALSE_ALARM, AGGREGATION, GAIN]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        match action {
            Action::Moving(movement) => self.go(movement, cx),
            Action::List(action) => self.act(action, cx),
            other => not_here(other),
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.list(area, self);
    }

    fn select(&mut self, target: Target) -> bool {
        select_row(&mut self.selected, target)
    }

    fn wording(&self, action: Action) -> Option<Wording> {
        (action == Move::Open.into()).then_some(Wording { hint: "open", label: "Read this chain" })
    }

    fn why_not(&self, action: Action, _: &Tab) -> Option<&'static str> {
        let needs_rows = matches!(action, Action::Moving(Move::Open) | Action::List(ListAction::TagAll));
        (needs_rows && self.rows.is_empty()).then_some("No chain is listed.")
    }

    fn value(&self, action: Action, _: &Tab) -> Option<String> {
        (action == ListAction::Sort.into()).then(|| self.order_name().to_owned())
    }

    fn outdate(&mut self, freshness: Freshness) {
        self.freshness = self.freshness.max(freshness);
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if !cx.take_if_due(&mut self.freshness) {
            return;
        }
        let (source, order, figures, cursor) =
            (self.source.clone(), self.order, cx.figures.clone(), cx.cursor);
        let rows = move || source.rows(order, &figures, cursor);
        if is_small(cx.workspace.run()) {
            return self.set_rows(rows());
        }
        let (tab, depth, slot) = (cx.tab, cx.depth, cx.slot());
        cx.shell.jobs.start(slot, move |_| Ok(Reply::Tab(tab, TabReply::Rows { depth, rows: rows() })));
    }

    fn follow(&mut self, moved: &[Option<usize>]) {
        self.move_rows(moved);
    }
}
