//! The rows above every screen: what is in view, the places, and the pages of this place.

use prmscope_analysis::verdicts::Counting;
use prmscope_core::chain::Aggregation;
use prmscope_core::text::clip;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, short_name, take_left, take_top};
use crate::jobs::Slot;
use crate::keys::{Action, GlobalAction};
use crate::live::ModelState;
use crate::places::{PageId, Place};
use crate::screens::{Life, Screen, is_small};
use crate::shell::Target;

/// Names are cut to each of these in turn until the values fit on one row.
const NAME_WIDTHS: [usize; 4] = [60, 32, 22, 16];
const LONGEST_CRUMB: usize = 40;
const SHORTEST_FOR_TWO_ROWS: u16 = 14;
const GAP: usize = 2;

/// A label, its value, and what a click on them does.
struct Value {
    label: &'static str,
    text: String,
    tone: Tone,
    action: GlobalAction,
}

impl Value {
    fn width(&self) -> usize {
        self.label.len() + 1 + self.text.width() + GAP
    }
}

impl Canvas<'_> {
    pub(super) fn header(&mut self, body: &mut Rect) {
        let tab = self.app.tab();
        let queue = tab.chain_screen().and_then(|screen| Some((screen, screen.queue.as_ref()?)));
        let has_values = !self.hides_facts() && !matches!(tab.screen(), Some(Screen::Fields(_)));
        let first_row = if has_values { Rect::default() } else { take_top(body, 1) };
        if has_values {
            self.values(body);
        }
        self.places(take_top(body, 1));
        self.pages(take_top(body, 1));
        match (tab.screen(), queue) {
            (Some(Screen::Fields(screen)), _) => {
                let name = if screen.is_of_own_tab { tab.run().name.clone() } else { screen.origin.name() };
                self.line(first_row, vec![self.span(Tone::Dim, "file "), self.span(Tone::Plain, name)]);
                self.line(take_top(body, 1), self.span(Tone::Strong, screen.reason));
            }
            (_, Some((screen, queue))) => {
                let row = if has_values { take_top(body, 1) } else { first_row };
                self.queue_progress(row, screen, queue);
            }
            _ if !has_values && tab.front().life() != Life::Overlay => {
                let warning = "A chain that you see here is no longer blind in the queue.";
                self.line(first_row, self.span(Tone::Dim, warning));
            }
            _ => {}
        }
        if has_values {
            self.doubt(body);
        }
    }

    /// It has a row of its own until the user has looked at how the file was read.
    fn doubt(&mut self, body: &mut Rect) {
        let tab = self.app.tab();
        if tab.reading.is_partial || tab.reading.is_outdated {
            return self.unfinished_reading(take_top(body, 1));
        }
        let text = match (&tab.reading.refusal, &tab.unseen_doubts()[..]) {
            (Some(refusal), _) => format!("Not read: {refusal}"),
            (None, []) => return,
            (None, [doubt]) => format!("Doubt: {doubt}"),
            (None, [first, rest @ ..]) => format!("{} doubts: {first}", rest.len() + 1),
        };
        let row = take_top(body, 1);
        self.button_at(row, GlobalAction::About);
        self.both_ends(
            row,
            self.span(Tone::Warning, text),
            self.last_hint(GlobalAction::About, "tells more"),
        );
    }

    fn unfinished_reading(&mut self, row: Rect) {
        let (tab, jobs) = (self.app.tab(), &self.app.shell.jobs);
        let state = match tab.reading.is_partial {
            true => format!("Partial: only the first {}.", counted(tab.run().chains().len(), "chain")),
            false => "Outdated: the file has changed.".to_owned(),
        };
        if [Slot::Reread(tab.id), Slot::Reload(tab.id)].into_iter().any(|slot| jobs.is_running(slot)) {
            self.line(row, self.span(Tone::Warning, format!("{state} The file is being read.")));
        } else {
            self.button_at(row, GlobalAction::Reload);
            self.line(row, self.span(Tone::Warning, format!("{state} :reload reads the file.")));
        }
    }

    /// A queue keeps them from the user, also while another screen lies over it.
    fn hides_facts(&self) -> bool {
        self.app
            .tab()
            .stack
            .iter()
            .any(|screen| matches!(screen, Screen::Chain(screen) if screen.hides_facts()))
    }

    /// While text is typed a click stays with it.
    fn button_at(&mut self, area: Rect, action: impl Into<Action>) {
        if !self.app.whole.is_typing() {
            self.target(area, Target::Action(action.into()));
        }
    }

    /// The filter comes last, as it may be of any length. Those at their usual setting are left to the options menu.
    fn values_within(&self, name_width: usize) -> Vec<Value> {
        let (app, tab) = (self.app.whole, self.app.tab());
        let (figures, grading) = (&tab.figures, &tab.view().grading);
        let mut values = Vec::new();
        let mut add = |label, text, tone, action| values.push(Value { label, text, tone, action });

        let among = if app.tabs.len() > 1 {
            format!(" {}/{}", app.current.0 + 1, app.tabs.len())
        } else {
            String::new()
        };
        add("run", format!("{}{among}", clip(&tab.run().name, name_width)), Tone::Strong, GlobalAction::Runs);
        if grading.scorer.is_empty() {
            add("scorer", "none".to_owned(), Tone::Plain, GlobalAction::PickScorer);
        } else {
            add("scorer", short_name(&grading.scorer, name_width), Tone::Plain, GlobalAction::PickScorer);
            add("cut", numbers::cut(grading.cut), Tone::Plain, GlobalAction::SetCut);
        }
        let (shown, all) = (tab.view().chains.len(), tab.view().run.chains().len());
        let chains = if shown < all { format!("{} of {}", count(shown), count(all)) } else { count(all) };
        add("chains", chains, Tone::Plain, GlobalAction::Filter);
        if let Some(steps) = figures.chosen_steps {
            add("steps", count(steps), Tone::Accent, GlobalAction::Filter);
        }
        if figures.left_out > 0 || figures.spec.counting != Counting::default() {
            let left_out =
                if figures.left_out > 0 { format!(" (-{})", count(figures.left_out)) } else { String::new() };
            add(
                "counted",
                format!("{}{left_out}", figures.spec.counting.name()),
                Tone::Accent,
                GlobalAction::NextCounting,
            );
        }
        if !grading.scorer.is_empty() && (app.shell.shows_details || grading.aggregation != Aggregation::Min)
        {
            add(
                "aggregation",
                grading.aggregation.name().to_owned(),
                Tone::Plain,
                GlobalAction::NextAggregation,
            );
        }
        if !figures.spec.query.is_empty() {
            add("filter", figures.spec.query.clone(), Tone::Accent, GlobalAction::Filter);
        }
        values
    }

    /// Each value changes every figure, so what finds no room goes on a second row.
    fn values(&mut self, body: &mut Rect) {
        let room = usize::from(body.width) + GAP;
        let width = |values: &[Value]| values.iter().map(Value::width).sum::<usize>();
        let mut candidates = NAME_WIDTHS.map(|name_width| self.values_within(name_width)).into_iter();
        let shortest = candidates.next_back().unwrap_or_default();
        let values = candidates.find(|values| width(values) <= room).unwrap_or(shortest);
        let (mut row, mut has_spare_row) = (take_top(body, 1), body.height >= SHORTEST_FOR_TWO_ROWS);
        let name = self.span(Tone::Accent, "prmscope  ").patch_style(Style::new().bold());
        if width(&values) + name.width() <= room {
            self.line(take_left(&mut row, name.width()), name);
        }
        for value in values {
            if value.width() - GAP > row.width.into() && std::mem::take(&mut has_spare_row) {
                row = take_top(body, 1);
            }
            let place = take_left(&mut row, value.width() - GAP);
            take_left(&mut row, GAP);
            self.button_at(place, value.action);
            let label = self.span(Tone::Dim, format!("{} ", value.label));
            self.line(place, vec![label, self.span(value.tone, value.text)]);
        }
    }

    /// A place's digit is shown only while it leads there, which in the queue it does not.
    fn places(&mut self, mut row: Rect) {
        let (theme, current) = (self.app.shell.theme, self.app.tab().shown_page().place());
        let scopes = self.app.whole.screen_scopes();
        let full_width: usize = Place::ALL.iter().map(|place| place.title().len() + 4).sum();
        let has_room_for_titles = full_width <= usize::from(row.width);
        for &place in Place::ALL {
            let key = self.app.shell.keys.working(place.into(), &scopes).into_iter().next();
            let key = key.filter(|_| self.app.whole.why_not(place.into()).is_none());
            let title = if has_room_for_titles || place == current { place.title() } else { "" };
            let key = key.unwrap_or_else(|| {
                if title.is_empty() { place.title()[..1].to_owned() } else { " ".to_owned() }
            });
            let title = if title.is_empty() { " ".to_owned() } else { format!(" {title} ") };
            let line = Line::from(if place == current {
                vec![Span::styled(format!(" {key}{title}"), theme.badge(Tone::Accent))]
            } else {
                vec![self.span(Tone::Accent, format!(" {key}")), self.span(Tone::Plain, title)]
            });
            let area = take_left(&mut row, line.width());
            self.button_at(area, place);
            self.line(area, line);
        }
        let room = usize::from(row.width).saturating_sub(1);
        if let Some(status) = self.statuses().into_iter().find(|status| status.width() <= room) {
            take_left(&mut row, room + 1 - status.width());
            self.line(row, status);
        }
    }

    /// Of the annotator in a queue, and else of the live model: the fullest first.
    fn statuses(&self) -> Vec<Line<'static>> {
        let (shell, tab) = (self.app.shell, self.app.tab());
        let labelled = |label: &str, name: &str, state: &Span<'static>| {
            Line::from(vec![self.span(Tone::Dim, label), self.span(Tone::Plain, name), state.clone()])
        };
        let none = Span::raw("");
        if tab.is_in_queue() {
            let name = &shell.reviewer.name;
            return vec![
                labelled("annotator ", &clip(name, 40), &none),
                labelled("as ", &clip(name, 13), &none),
            ];
        }
        let state = match &shell.live.model {
            ModelState::Untried | ModelState::Absent => self.span(Tone::Dim, " (not loaded)"),
            ModelState::Loading => self.span(Tone::Warning, " loading…"),
            ModelState::Failed => self.span(Tone::Bad, " unavailable"),
            ModelState::Ready(..) if shell.jobs.is_running(Slot::Live) => {
                self.span(Tone::Warning, " scoring…")
            }
            ModelState::Ready(..) if shell.live.has_failed => self.span(Tone::Bad, " failed"),
            ModelState::Ready(..) => match shell.live.last_pass.filter(|_| tab.chain_screen().is_some()) {
                // A plug-in does not tell.
                Some((0, time)) => self.span(Tone::Dim, format!(" {} ms", time.as_millis())),
                Some((tokens, time)) => {
                    self.span(Tone::Dim, format!(" {} {} ms", counted(tokens, "token"), time.as_millis()))
                }
                None => none.clone(),
            },
        };
        let (name, is_news) =
            (shell.live.name(), state.style != shell.theme.style(Tone::Dim) && state != none);
        let shortest = if is_news {
            labelled("live", "", &state)
        } else {
            labelled("live ", &short_name(&name, 11), &none)
        };
        vec![labelled("live model ", &short_name(&name, 24), &state), shortest]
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

    /// The tabs stand on the rule under the header, and the screens that are open above the page follow them.
    fn pages(&mut self, mut row: Rect) {
        let current = self.app.tab().shown_page();
        let mut pages: Vec<PageId> = current.place().pages().collect();
        if pages.iter().map(|page| page.title().len() + 3).sum::<usize>() > usize::from(row.width) {
            pages = vec![current];
        }
        for page in pages {
            let title = if page == current {
                let title = self.span(Tone::Accent, format!("[{}]", page.title()));
                title.patch_style(Style::new().bold())
            } else {
                self.span(Tone::Plain, format!(" {} ", page.title()))
            };
            let area = take_left(&mut row, title.width());
            self.button_at(area, page);
            self.line(area, title);
        }
        take_left(&mut row, 1);
        let state = Line::from(self.work_under_way());
        let trail = self.trail(usize::from(row.width).saturating_sub(state.width()));
        self.line(take_left(&mut row, trail.width()), trail);
        let rest = usize::from(row.width).saturating_sub(state.width());
        self.rule(take_left(&mut row, rest));
        self.line(row, state);
    }

    fn work_under_way(&self) -> Vec<Span<'static>> {
        let (tab, mut spans) = (self.app.tab(), Vec::new());
        let updates = [Slot::Answer, Slot::Figures(tab.id), Slot::Screen(tab.id, tab.stack.len())];
        if !is_small(tab.run()) && updates.into_iter().any(|slot| self.app.shell.jobs.is_running(slot)) {
            spans.push(self.span(Tone::Warning, " updating…"));
        }
        // In a queue the row of progress says it.
        if let Some(saving) = self.saving().filter(|_| tab.chain_screen().is_none_or(|it| it.queue.is_none()))
        {
            spans.push(Span::styled(format!(" {}", saving.content.trim_end()), saving.style));
        }
        spans
    }

    fn trail(&self, room: usize) -> Line<'static> {
        let tab = self.app.tab();
        // The way to a queue names the cell, and so the kind of edit.
        let is_queue = |screen: &Screen| matches!(screen, Screen::Chain(chain) if chain.queue.is_some());
        let first = tab.stack.iter().rposition(is_queue).unwrap_or(usize::from(tab.page() != PageId::Grid));
        let mut crumbs: Vec<String> = tab.stack[first..].iter().map(|it| it.controls().title(tab)).collect();
        let Some(last) = crumbs.pop() else { return Line::default() };
        let mut spans = vec![
            self.span(Tone::Dim, "▸ "),
            self.span(Tone::Strong, clip(&last, room.saturating_sub(3))),
            " ".into(),
        ];
        for crumb in crumbs.iter().rev() {
            let span = self.span(Tone::Dim, format!("▸ {} ", clip(crumb, LONGEST_CRUMB)));
            if span.width() + spans.iter().map(Span::width).sum::<usize>() > room {
                break;
            }
            spans.insert(0, span);
        }
        spans.into()
    }
}
