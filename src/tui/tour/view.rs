//! A scene's caption above the screen, and the dimming of all that it does not speak of.

use prmscope_report::page::Tone;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::playing::Course;
use super::{Playing, Subject, figures};
use crate::app::App;
use crate::jobs::Slot;
use crate::keys::TourAction;
use crate::shell::Target;
use crate::view::{Canvas, cells, take_top};

/// A caption takes no more than one row in so many.
const CAPTION_PARTS: u16 = 3;
const WIDEST_CAPTION: usize = 120;

impl Canvas<'_> {
    /// It takes its rows off the top of `body`.
    pub fn caption(&mut self, app: &App, body: &mut Rect) {
        let Some(tour) = &app.tour else { return };
        let (scene, scenes) = (tour.number(), tour.tour.scenes.len());
        let advice = match (tour.is_paused, scene == scenes) {
            (true, true) => "It is all yours".to_owned(),
            (true, false) => format!("Paused: {} goes on", app.shell.keys.shown(TourAction::NextScene)),
            (false, _) => "Space: next · PgUp: back · other keys: take over".to_owned(),
        };
        let more = if tour.is_paused || app.is_scene_played() { "" } else { " …" };
        if !tour.is_paused {
            let (lines, rows) = self.caption_lines(app, tour, usize::from(body.width).min(WIDEST_CAPTION));
            self.lines(take_top(body, rows.min((body.height / CAPTION_PARTS).into())), lines);
        }
        let rule = take_top(body, 1);
        self.line(rule, self.span(Tone::Accent, "━".repeat(rule.width.into())));
        self.both_ends(
            rule,
            self.span(Tone::Accent, format!("━━ Tour {scene}/{scenes}{more} ")),
            vec![self.span(Tone::Dim, format!(" {advice} ")), self.span(Tone::Accent, "━━")],
        );
        self.viewport.below_caption = Rect { x: self.buffer.area.x, width: self.buffer.area.width, ..*body };
    }

    /// With the rows to keep for them, which are those of the longest caption, so that the screen does not jump.
    fn caption_lines(&self, app: &App, tour: &Playing, width: usize) -> (Vec<Line<'static>>, usize) {
        let is_played =
            !tour.is_hurried() && tour.pending.is_empty() && !app.shell.jobs.is_running(Slot::Probe);
        let caption = figures::filled(&tour.scene().caption, is_played.then_some(app));
        let lines = self.wrapped(Tone::Strong, &caption, width);
        let usual_rows = |caption: &str| {
            self.wrapped(Tone::Strong, &figures::filled(caption, None).replace('…', "0.00"), width).len()
        };
        let rows =
            tour.tour.scenes.iter().map(|scene| usual_rows(&scene.caption)).fold(lines.len(), usize::max);
        (lines, rows)
    }

    /// Once the screen is drawn.
    pub fn dim_for_caption(&mut self, app: &App) {
        let Some(tour) = app.tour.as_ref().filter(|tour| !tour.is_paused) else { return };
        let screen = self.viewport.below_caption;
        if tour.course != Course::StraightOn {
            self.cursor = None;
            Clear.render(screen, self.buffer);
            return self.line(screen, self.span(Tone::Dim, " Playing the earlier scenes again…"));
        }
        let lit: Vec<Rect> =
            tour.scene().subjects.iter().flat_map(|subject| self.places_of(app, subject)).collect();
        if !lit.is_empty() {
            self.fade(screen.positions().filter(|&it| !lit.iter().any(|area| area.contains(it))));
        }
    }

    fn places_of(&self, app: &App, subject: &Subject) -> Vec<Rect> {
        let targets = |wanted: Target| {
            self.viewport
                .targets
                .iter()
                .filter(|(_, target)| *target == wanted)
                .map(|(area, _)| *area)
                .collect()
        };
        match subject {
            Subject::Sentence => self.viewport.lead.into_iter().collect(),
            Subject::Cell => targets(Target::Cell(app.tab().grid.cursor.0, app.tab().grid.cursor.1)),
            Subject::Step(step) => targets(Target::Row(*step)),
            Subject::Pane(start) => {
                let start = figures::filled(start, Some(app));
                let panes = self.viewport.panes.iter().filter(|(_, title)| title.starts_with(start.as_str()));
                panes.map(|(area, _)| *area).collect()
            }
            Subject::Text(words) => {
                let mut places = self.places_of_words(&figures::filled(words, Some(app)));
                for start in Vec::from_iter(places.iter().map(|place| place.as_position())) {
                    let mut rows =
                        self.viewport.targets.iter().filter(|(_, target)| matches!(target, Target::Row(_)));
                    places.extend(rows.find(|(area, _)| area.contains(start)).map(|(area, _)| *area));
                }
                places
            }
        }
    }

    fn places_of_words(&self, words: &str) -> Vec<Rect> {
        let (screen, mut places) = (self.viewport.below_caption, Vec::new());
        for y in screen.top()..screen.bottom() {
            let (mut text, mut starts) = (String::new(), Vec::new());
            for x in screen.left()..screen.right() {
                starts.push(text.len());
                text += self.buffer[Position::new(x, y)].symbol();
            }
            let column = |offset: usize| cells(starts.partition_point(|&start| start < offset));
            for (offset, _) in text.match_indices(words) {
                places.push(Rect::new(
                    screen.x + column(offset),
                    y,
                    column(offset + words.len()) - column(offset),
                    1,
                ));
            }
        }
        places
    }
}
