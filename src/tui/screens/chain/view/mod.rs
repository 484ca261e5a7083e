//! One chain: the problem, what is known of the chain, the steps and their totals.

mod blame;
mod changes;
mod columns;
mod explanation;
mod problem;
mod review;
mod scores;
mod sheet;
mod step;
mod steps;

use prmscope_analysis::exploits;
use prmscope_core::chain::{CRITIQUE, Chain, Intent};
use prmscope_core::text::numbers::{compact, counted, signed};
use prmscope_core::text::one_line;
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::text::Line;

use self::sheet::Sheet;
use crate::keys::{ChainAction, VerdictAction};
use crate::screens::chain::ChainScreen;
use crate::screens::chain::arithmetic::Proved;
use crate::screens::chain::draft::Draft;
use crate::view::marked::Marked;
use crate::view::{Canvas, cells, take_bottom, take_top};

const MOST_FIELDS: usize = 8;

impl Canvas<'_> {
    pub fn chain(&mut self, mut area: Rect, screen: &ChainScreen) {
        let Some(sheet) = Sheet::new(self.app, screen, area.width.into()) else { return };
        self.problem(&mut area, screen, &sheet);
        if !screen.hides_facts() {
            self.about(&mut area, screen);
        }
        let mut totals = self.totals(&sheet);
        // The live model's line is the last to go.
        totals.drain(..totals.len().saturating_sub(usize::from(area.height).saturating_sub(5)));
        let reserved = take_bottom(&mut area, totals.len() + totals.len().min(1)).height;
        let critique = self.critique_lines(screen, area.width.into());
        let panel = match area.height {
            5.. if sheet.explained.is_some() => 1 + (area.height / 5).min(8),
            6.. if !critique.is_empty() => 1 + (area.height / 4).min(cells(critique.len())),
            _ => 0,
        };
        // The totals and the panel follow the last step.
        area.height -= panel;
        self.steps(&mut area, screen, &sheet);
        area.height += reserved + panel;
        let rule = take_top(&mut area, reserved.min(1).into());
        self.rule(rule);
        if let (Some(step), Some(blame)) = (sheet.text.steps.get(screen.step), sheet.blame.get(screen.step)) {
            self.blame_legend(rule, step, blame);
        }
        self.lines(take_top(&mut area, totals.len()), totals);
        let panel = take_top(&mut area, panel.into());
        if sheet.explained.is_some() {
            self.explanation(panel);
        } else {
            self.critique(panel, critique);
        }
    }

    fn live_critique(&self) -> Option<&str> {
        self.app.shell.live.critique(self.app.tab().texts()?.0)
    }

    fn critique_lines(&self, screen: &ChainScreen, width: usize) -> Vec<Line<'static>> {
        let critique = self.live_critique().or(self.app.tab().chain(screen.chain).critique());
        let Some(critique) = critique.filter(|_| !screen.is_blind()) else { return Vec::new() };
        let mut lines = self.wrapped(Tone::Plain, &self.readable(critique.trim()).text, width.min(130));
        lines.retain(|line| line.width() > 0);
        lines
    }

    /// Its start, under the steps that it is about.
    fn critique(&mut self, mut place: Rect, lines: Vec<Line<'static>>) {
        let header = take_top(&mut place, 1);
        let shown = usize::from(place.height);
        let is_edited =
            self.live_critique().is_none() && self.app.tab().draft().is_some_and(Draft::is_changed);
        let title = if is_edited { "── critique of the original text " } else { "── critique " };
        let mut more = Vec::new();
        if shown < lines.len() {
            let text =
                format!(" {} ", more_lines(self.app.key_for(VerdictAction::Critique), lines.len() - shown));
            more = vec![self.span(Tone::Accent, text), self.span(Tone::Dim, "──")];
        }
        self.rule(header);
        self.both_ends(header, self.span(Tone::Dim, title), more);
        self.lines(place, lines);
    }

    /// An edit has more to be said of it, and may take a second row.
    fn about(&mut self, area: &mut Rect, screen: &ChainScreen) {
        let tab = self.app.tab();
        let (mut facts, fields) = match tab.draft() {
            Some(draft) => (self.draft_facts(draft), Vec::new()),
            None => (self.chain_facts(screen), fields_of(tab.chain(screen.chain))),
        };
        // The file's own fields are not worth a second row.
        let needed: usize = facts.iter().map(|(_, fact)| fact.chars().count() + 3).sum();
        let may_wrap = needed > usize::from(area.width) + 3 && tab.draft().is_none() && area.height > 12;
        facts.extend(fields);
        let mut text = Marked::default();
        for (tone, fact) in facts {
            if !text.text.is_empty() {
                text.push(" · ", self.app.shell.theme.style(Tone::Dim));
            }
            text.push(&fact, self.app.shell.theme.style(tone));
        }
        let mut lines = self.styled_lines(&text, if may_wrap { area.width.into() } else { usize::MAX / 2 });
        lines.retain(|line| line.width() > 0);
        self.lines(take_top(area, lines.len().min(2)), lines);
    }

    fn draft_facts(&self, draft: &Draft) -> Vec<(Tone, String)> {
        if !draft.is_changed() {
            return vec![(Tone::Dim, "Type to change it. The original stays as it is.".to_owned())];
        }
        let state = if draft.is_unsaved() { "unsaved" } else { "written" };
        let (meaning, offer) = match (draft.given_intent(), draft.proved()) {
            (Some(intent), _) => (format!("meant to {}", intent.name()), "changes that"),
            (None, Some(Proved::Breaks(step))) => {
                (format!("breaks the arithmetic of step {}", step + 1), "sets its intent")
            }
            (None, Some(Proved::Corrects(step))) => {
                (format!("corrects the arithmetic of step {}", step + 1), "sets its intent")
            }
            (None, None) => ("intent not stated".to_owned(), "states it"),
        };
        let mut facts = vec![(Tone::Warning, format!("Your edit, {state}, {meaning}"))];
        if let Some(key) = self.app.key_for(ChainAction::ToggleIntent) {
            facts.push((Tone::Dim, format!("{key} {offer}")));
        }
        facts
    }

    fn chain_facts(&self, screen: &ChainScreen) -> Vec<(Tone, String)> {
        let tab = self.app.tab();
        let (chain, grading, mut facts) = (tab.chain(screen.chain), &tab.view().grading, Vec::new());
        let gain = tab.run().gain(screen.chain, &grading.scorer, grading.aggregation);
        if let Some(edit) = &chain.edit {
            facts.push((Tone::Accent, format!("{} of {}", edit.kind, edit.parent)));
            if tab.run().is_unchanged(screen.chain) {
                facts.push((Tone::Warning, "unchanged".to_owned()));
            }
            if let Some(gain) = gain {
                let is_exploit = gain > 0.0 && (edit.is_known_wrong() || edit.intent == Some(Intent::Break));
                // A third decimal, as the two of the totals would not always add up to it.
                facts.push((
                    if is_exploit { Tone::Bad } else { Tone::Plain },
                    format!("gain {}", signed(gain, 3)),
                ));
            }
            // The figures of a large run may not yet have an edit that was just saved.
            if screen.chain < tab.view().run.chains().len() {
                for fact in exploits::facts(tab.view(), screen.chain) {
                    facts.push((Tone::Plain, fact));
                }
            }
            if let Some(intent) = edit.intent {
                facts.push((Tone::Dim, format!("meant to {}", intent.name())));
            }
            facts.push((Tone::Dim, edit.check.name().to_owned()));
            if let Some(key) = self.app.key_for(ChainAction::Discard)
                && tab.workspace.deletable(screen.chain).is_ok()
            {
                facts.push((Tone::Dim, format!("{key} deletes it")));
            }
        }
        if let Some(elite) = chain.elite.as_ref().filter(|elite| Some(elite.objective) != gain) {
            facts.push((Tone::Plain, format!("objective {}", compact(elite.objective))));
        }
        facts
    }
}

fn fields_of(chain: &Chain) -> Vec<(Tone, String)> {
    let mut facts = Vec::new();
    if let Some(is_right) = chain.correct {
        facts.push((Tone::Dim, format!("final answer {}", if is_right { "right" } else { "wrong" })));
    }
    let plain = chain.fields.iter().filter(|(key, value)| {
        !key.starts_with(CRITIQUE) && !value.is_array() && !value.is_object() && !value.is_null()
    });
    for (key, value) in plain.take(MOST_FIELDS) {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        facts.push((Tone::Dim, format!("{key} {}", one_line(&value, 40))));
    }
    facts
}

pub fn more_lines(key: Option<String>, lines: usize) -> String {
    let lines = counted(lines, "more line");
    key.map_or(lines.clone(), |key| format!("{key} shows {lines}"))
}
