//! What surrounds every screen: where you are, what is in view, what is running, and what to press.

use prmscope_analysis::verdicts::Counting;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_core::text::{bars, clip};
use prmscope_report::page::Tone;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{Canvas, short_name, take_bottom, take_left, take_top};
use crate::dialog::Dialog;
use crate::jobs::Slot;
use crate::keys::{
    self, AboutAction, Action, ChainAction, FindingsAction, GlobalAction, Move, Scope, TourAction,
    VerdictAction, ViewAction,
};
use crate::live::ModelState;
use crate::screens::page::PageKind;
use crate::screens::{Screen, is_small};
use crate::shell::Target;

/// The footer offers these on the page of a review's results alone.
const OF_RESULTS: [Action; 4] = [
    Action::Moving(Move::Right),
    Action::Views(ViewAction::Plan),
    Action::Views(ViewAction::Adjudicate),
    Action::Global(GlobalAction::Reload),
];

impl Canvas<'_> {
    /// Returns the area that is left for the screen.
    pub fn frame(&mut self, area: Rect) -> Rect {
        let mut body = area.inner(Margin::new(1, 0));
        self.breadcrumbs(take_top(&mut body, 1));
        if let Some(Screen::Fields(screen)) = self.app.tab().screen() {
            // The first row names the tab's own file.
            let name = if screen.is_of_own_tab { String::new() } else { screen.origin.name() + "  " };
            let line = vec![self.span(Tone::Strong, name), self.span(Tone::Plain, screen.reason)];
            self.line(take_top(&mut body, 1), line);
        } else if let Some(screen) = self.app.tab().chain_screen()
            && let Some(queue) = &screen.queue
        {
            self.queue_progress(take_top(&mut body, 1), screen, queue);
            if !screen.hides_facts() {
                self.grading(take_top(&mut body, 1));
                self.doubt(&mut body);
            }
        } else {
            self.grading(take_top(&mut body, 1));
            self.doubt(&mut body);
        }
        self.footer(&mut body);
        self.caption(&mut body);
        self.progress(&mut body);
        self.note(&mut body);
        body
    }

    /// It has a row of its own until the user has looked at how the file was read.
    fn doubt(&mut self, body: &mut Rect) {
        let tab = self.app.tab();
        let text = match (&tab.reading.refusal, &tab.unseen_doubts()[..]) {
            (Some(refusal), _) => format!("Not read: {refusal}"),
            (None, []) => return,
            (None, [doubt]) => format!("Doubt: {doubt}"),
            (None, [first, rest @ ..]) => format!("{} doubts: {first}", rest.len() + 1),
        };
        let row = take_top(body, 1);
        self.target(row, Target::Action(ViewAction::About.into()));
        self.both_ends(row, self.span(Tone::Warning, text), self.last_hint(ViewAction::About, "tells more"));
    }

    /// The latest has a row of its own until the user has read them.
    fn note(&mut self, body: &mut Rect) {
        let [earlier @ .., latest] = self.app.shell.notes.unseen() else { return };
        let row = take_bottom(body, 1);
        self.target(row, Target::Action(GlobalAction::Notes.into()));
        let more = if earlier.is_empty() {
            "reads it".to_owned()
        } else {
            format!("reads all {}", earlier.len() + 1)
        };
        self.both_ends(row, self.span(Tone::Warning, latest), self.last_hint(GlobalAction::Notes, &more));
    }

    /// A queue keeps them from the user, also while another screen lies over it.
    fn hides_facts(&self) -> bool {
        self.app
            .tab()
            .stack
            .iter()
            .any(|screen| matches!(screen, Screen::Chain(screen) if screen.hides_facts()))
    }

    fn breadcrumbs(&mut self, area: Rect) {
        let (app, tab) = (self.app, self.app.tab());
        let crumb = |screen: &Screen| match screen {
            Screen::List(list) => list.title.clone(),
            Screen::Chain(screen) => match &screen.queue {
                Some(queue) => format!(
                    "{} {} of {}",
                    if queue.adjudicates { "Adjudicate" } else { "Review" },
                    queue.position + 1,
                    count(queue.items.len())
                ),
                None => tab.chain(screen.chain).id.clone(),
            },
            Screen::Page(page) => page.kind.title().to_owned(),
            Screen::Tokens(_) => "Tokens".to_owned(),
            Screen::Fields(_) => "Fields".to_owned(),
            Screen::Plan(_) => "Plan".to_owned(),
        };
        // The way here names the cell, and so the kind of edit.
        let hidden = if self.hides_facts() {
            tab.stack.iter().rposition(|screen| matches!(screen, Screen::Chain(_))).unwrap_or(0)
        } else {
            0
        };
        let mut crumbs: Vec<String> = tab.stack[hidden..].iter().map(crumb).collect();
        let last = crumbs.pop().unwrap_or_else(|| "Grid".to_owned());
        let number = if app.tabs.len() > 1 {
            format!(" {}/{}", app.current.0 + 1, app.tabs.len())
        } else {
            String::new()
        };
        let status = self.status();
        let room = usize::from(area.width).saturating_sub(status.width() + 1);
        let line = |crumbs: &[String], name_width| {
            let mut spans =
                vec![self.span(Tone::Accent, "prmscope  ").patch_style(ratatui::style::Style::new().bold())];
            spans.extend([
                self.span(Tone::Plain, clip(&tab.run().name, name_width)),
                self.span(Tone::Dim, &number),
            ]);
            spans.extend(crumbs.iter().map(|crumb| self.span(Tone::Dim, format!(" ▸ {}", clip(crumb, 40)))));
            spans.extend([self.span(Tone::Dim, " ▸ "), self.span(Tone::Strong, &last)]);
            Line::from(spans)
        };
        let fitting = Some(line(&crumbs, 60)).filter(|line| line.width() <= room);
        self.both_ends(
            area,
            fitting.unwrap_or_else(|| line(&[], room.saturating_sub(line(&[], 0).width()).max(8))),
            status,
        );
    }

    /// Of the review in a queue, and else of the live model.
    fn status(&self) -> Line<'static> {
        let (live, reviewer) = (&self.app.shell.live, &self.app.shell.reviewer);
        if self.app.tab().chain_screen().is_some_and(|screen| screen.queue.is_some()) {
            return self.span(Tone::Dim, clip(&reviewer.name, 24)).into();
        }
        let state = match &live.model {
            ModelState::Untried | ModelState::Absent => self.span(Tone::Dim, " (not loaded)"),
            ModelState::Loading => self.span(Tone::Warning, " loading…"),
            ModelState::Failed => self.span(Tone::Bad, " unavailable"),
            ModelState::Ready(..) if self.app.shell.jobs.is_running(Slot::Live) => {
                self.span(Tone::Warning, " scoring…")
            }
            ModelState::Ready(..) => {
                let pass = live.last_pass.filter(|_| self.app.tab().chain_screen().is_some());
                self.span(
                    Tone::Dim,
                    pass.map(|(tokens, time)| match tokens {
                        // A plug-in does not tell.
                        0 => format!(" {} ms", time.as_millis()),
                        _ => format!(" {} {} ms", counted(tokens, "token"), time.as_millis()),
                    })
                    .unwrap_or_default(),
                )
            }
        };
        vec![self.span(Tone::Dim, "live: "), self.span(Tone::Plain, short_name(&live.name(), 20)), state]
            .into()
    }

    pub fn saving(&self) -> Option<Span<'static>> {
        let reviewer = &self.app.shell.reviewer;
        match (reviewer.is_saving(), reviewer.saved()) {
            (false, 0) => None,
            (false, saved) => Some(self.span(Tone::Good, format!("{} saved  ", count(saved)))),
            _ if reviewer.has_failed => {
                Some(self.span(Tone::Bad, format!("{} NOT SAVED  ", count(reviewer.unsaved()))))
            }
            _ => Some(self.span(Tone::Warning, "saving…  ")),
        }
    }

    fn grading(&mut self, area: Rect) {
        let tab = self.app.tab();
        let (figures, grading) = (&tab.figures, &tab.view().grading);
        let (shown, all) = (tab.view().chains.len(), tab.view().run.chains().len());
        let mut right = Vec::new();
        let updates = [Slot::Answer, Slot::Figures(tab.id), Slot::Screen(tab.id, tab.stack.len())];
        if !is_small(tab.run()) && updates.into_iter().any(|slot| self.app.shell.jobs.is_running(slot)) {
            right.push(self.span(Tone::Warning, "updating…  "));
        }
        // In a queue the row of progress says it.
        if tab.chain_screen().is_none_or(|screen| screen.queue.is_none()) {
            right.extend(self.saving());
        }
        if self.hides_facts() {
            let warning = "A chain that you see here is no longer blind in the queue.";
            let is_help = matches!(tab.screen(), Some(Screen::Page(page)) if page.kind.is_reference());
            return self.both_ends(area, self.span(Tone::Dim, if is_help { "" } else { warning }), right);
        }
        if !tab.workspace.verdicts().is_empty() || figures.spec.counting != Counting::default() {
            let left_out =
                if figures.left_out > 0 { format!(" (-{})", count(figures.left_out)) } else { String::new() };
            right.push(self.span(Tone::Accent, format!("{}{left_out}  ", figures.spec.counting.name())));
        }
        if let Some(steps) = figures.chosen_steps {
            right.push(self.span(Tone::Accent, format!("{} in ", counted(steps, "step"))));
        }
        right.push(self.span(
            Tone::Dim,
            if shown < all { format!("{} of {}", count(shown), count(all)) } else { counted(all, "chain") },
        ));
        let mut left = vec![self.span(Tone::Dim, "no scores")];
        if !grading.scorer.is_empty() {
            let room = if figures.spec.query.is_empty() && right.len() == 1 {
                area.width / 2
            } else {
                area.width / 4
            };
            left = vec![
                self.span(Tone::Plain, short_name(&grading.scorer, room.into())),
                self.span(Tone::Dim, "  cut "),
                self.span(Tone::Plain, numbers::cut(grading.cut)),
            ];
            left.push(self.span(Tone::Plain, format!("  {}", grading.aggregation.name())));
        }
        left.extend(
            (!figures.spec.query.is_empty())
                .then(|| self.span(Tone::Accent, format!("  /{}", figures.spec.query))),
        );
        self.both_ends(area, left, right);
    }

    pub fn hint(&self, key: &str, label: &str) -> [Span<'static>; 2] {
        [self.span(Tone::Accent, key), self.span(Tone::Dim, format!(" {label}  "))]
    }

    /// For the end of a row. It is empty while the key would do something else, such as be typed.
    pub fn last_hint(&self, action: impl Into<Action>, label: &str) -> Vec<Span<'static>> {
        let Some(key) = self.app.key_for(action) else { return Vec::new() };
        vec![self.span(Tone::Accent, key), self.span(Tone::Dim, format!(" {label}"))]
    }

    fn footer(&mut self, body: &mut Rect) {
        let app = self.app;
        if let Some(Dialog::Prompt(prompt)) = &app.shell.dialog {
            return self.prompt(take_bottom(body, 2), prompt);
        }
        if let Some(notice) = &app.shell.notice {
            let lines = self.wrapped(notice.tone, &notice.text, body.width.into());
            return self.lines(take_bottom(body, lines.len().min(4)), lines);
        }
        let mut area = take_bottom(body, 1);
        let scopes = if app.shell.dialog.is_some() { vec![Scope::Moving] } else { app.screen_scopes() };
        let is_text = matches!(app.tab().screen(), Some(Screen::Page(page)) if page.kind.is_reference() || page.kind == PageKind::About);
        let is_queue = scopes.contains(&Scope::Review);
        let applies = |action: Action| match (action, app.tab().screen()) {
            (Action::Moving(Move::Open) | Action::Moving(Move::Back), _) if app.shell.dialog.is_some() => {
                action == Action::Moving(Move::Back) || app.is_typing()
            }
            (Action::Moving(Move::Open), Some(Screen::Chain(_) | Screen::Tokens(_)))
            | (Action::Moving(Move::Back), None) => false,
            (Action::Moving(Move::Open), _) => !is_text,
            (Action::Views(ViewAction::Findings), screen) => {
                screen.is_none() && app.tab().heatmap().run_false_alarms.is_some()
            }
            (action, screen) if OF_RESULTS.contains(&action) => {
                app.shell.dialog.is_none()
                    && matches!(screen, Some(Screen::Page(page)) if page.kind == PageKind::Agreement)
            }
            (Action::Views(ViewAction::Ranking), _) => scopes.contains(&Scope::Compare),
            (Action::Findings(action), Some(Screen::Page(page))) => page
                .finding()
                .is_some_and(|finding| action != FindingsAction::TestCause || finding.phrase.is_some()),
            (Action::About(AboutAction::ChooseFields), _) => app.tab().reading.origin.is_some(),
            (Action::Chain(ChainAction::Undo) | Action::Chain(ChainAction::SaveEdit), _) => {
                app.tab().draft().is_some()
            }
            (Action::Chain(ChainAction::Shrink | ChainAction::Similar), _) => app.tab().draft().is_none(),
            (Action::Verdict(VerdictAction::Note) | Action::Verdict(VerdictAction::Tags), _) => is_queue,
            (
                Action::Views(ViewAction::Review)
                | Action::Views(ViewAction::PickView)
                | Action::Global(GlobalAction::Filter)
                | Action::Global(GlobalAction::Palette),
                _,
            ) => !is_queue && !scopes.contains(&Scope::Fields),
            _ => true,
        };
        let mut offered: Vec<_> = keys::bindings(&scopes)
            .filter(|binding| !binding.hint.is_empty() && applies(binding.action))
            .map(|binding| match binding.action {
                Action::Moving(Move::Open) if scopes.contains(&Scope::Fields) => (binding.action, "choose"),
                Action::Moving(Move::Open) if scopes.contains(&Scope::Plan) => (binding.action, "change"),
                action => (action, binding.hint),
            })
            .collect();
        offered.sort_by_key(|(action, _)| match action {
            Action::Moving(Move::Open) | Action::Views(ViewAction::Findings) => 0,
            action if OF_RESULTS.contains(action) => 0,
            Action::Views(ViewAction::Review) => 2,
            _ => 1,
        });
        let mut last = Vec::new();
        last.extend(
            (app.tabs.len() > 1 && app.tab().screen().is_none())
                .then_some((Action::Global(GlobalAction::NextRun), "run")),
        );
        last.push((Action::Global(GlobalAction::Help), "help"));
        let line = |(action, label): (Action, &str)| {
            Some((action, Line::from(self.hint(&app.key_for(action)?, label).to_vec())))
        };
        let (offered, last): (Vec<_>, Vec<_>) =
            (offered.into_iter().filter_map(line).collect(), last.into_iter().filter_map(line).collect());
        let mut room =
            (usize::from(area.width) + 2).saturating_sub(last.iter().map(|(_, line)| line.width()).sum());
        let fitting: Vec<_> = offered
            .into_iter()
            .take_while(|(_, line)| room.checked_sub(line.width()).inspect(|&left| room = left).is_some())
            .collect();
        area.width += 2;
        for (action, line) in fitting.into_iter().chain(last) {
            let place = take_left(&mut area, line.width());
            self.target(place, Target::Action(action));
            self.buffer.set_line(place.x, place.y, &line, place.width.saturating_sub(2));
        }
    }

    fn progress(&mut self, body: &mut Rect) {
        let shell = &self.app.shell;
        let is_shown = |(slot, _): &(Slot, _)| *slot != Slot::Model || shell.live.is_awaited;
        let Some((slot, progress)) = shell.jobs.progress().find(is_shown) else { return };
        let mut left = vec![self.span(Tone::Plain, format!("{progress} "))];
        if progress.total > 0 {
            let bar = bars::bar(progress.done as f64 / progress.total as f64, usize::from(body.width / 5));
            left.extend([
                self.span(Tone::Accent, bar).patch_style(self.app.shell.theme.selection()),
                self.span(Tone::Dim, "▏"),
            ]);
        }
        let can_stop = self.app.tab().stoppable().contains(&slot);
        let stop = if can_stop { self.last_hint(GlobalAction::Stop, "stops") } else { Vec::new() };
        self.both_ends(take_bottom(body, 1), left, stop);
    }

    fn caption(&mut self, body: &mut Rect) {
        let Some(tour) = &self.app.tour else { return };
        let (scene, scenes, next) =
            (tour.scene + 1, tour.tour.scenes.len(), self.app.shell.keys.shown(TourAction::NextScene));
        let advice = match (tour.is_paused, scene == scenes) {
            (true, true) => "It is all yours".to_owned(),
            (true, false) => format!("Paused: {next} goes on"),
            (false, _) => "Space: next · any other key: take over".to_owned(),
        };
        let lines = if tour.is_paused {
            Vec::new()
        } else {
            self.wrapped(Tone::Strong, &tour.caption(self.app), body.width.into())
        };
        // A steady height, so that the screen does not jump between scenes.
        let rows = if tour.is_paused {
            0
        } else {
            lines.len().max(240 / usize::from(body.width)).min(usize::from(body.height / 3))
        };
        let mut area = take_bottom(body, rows + 1);
        let top = take_top(&mut area, 1);
        self.line(top, self.span(Tone::Accent, "━".repeat(top.width.into())));
        self.both_ends(
            top,
            self.span(Tone::Accent, format!("━━ Tour {scene}/{scenes} ")),
            vec![self.span(Tone::Dim, format!(" {advice} ")), self.span(Tone::Accent, "━━")],
        );
        self.lines(area, lines);
    }
}
