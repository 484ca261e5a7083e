//! A group: who wins and why in a sentence, the problem, and the candidates by rank above two of them side by side.

mod steps;

use prmscope_analysis::groups::LossKind;
use prmscope_core::chain::Graded;
use prmscope_core::text::clip;
use prmscope_core::text::numbers::{compact, count, counted, signed};
use prmscope_report::page::{Cell, Table, Tone};
use prmscope_report::sentence;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::standing::{Entry, Standing};
use super::{GroupScreen, SIDES, problem_of};
use crate::live::ModelState;
use crate::view::pane::{Focus, framed_height, inner_width, lower_edge, with_marker_column};
use crate::view::{Canvas, scrolled, short_name, take_top};

/// From this width one row holds the sentence.
const WIDE: u16 = 140;
/// From this height the problem has a pane of its own, and the candidates never give way to the steps that are read.
const TALL: u16 = 30;
const MOST_PROBLEM_ROWS: usize = 3;
const LONGEST_NAME: usize = 20;
/// So many decimals are usual, and so many the most that are shown to tell two scores apart.
const DECIMALS: std::ops::RangeInclusive<usize> = 3..=6;

/// Enough to tell the two apart.
fn decimals(two: [Option<f64>; 2]) -> usize {
    let [Some(one), Some(other)] = two else { return *DECIMALS.start() };
    let tells_apart = |&places: &usize| format!("{one:.places$}") != format!("{other:.places$}");
    DECIMALS.into_iter().find(tells_apart).unwrap_or(*DECIMALS.start())
}

fn score_cell(entry: &Entry, places: usize) -> Cell {
    match entry.score {
        Some(Ok(score)) => Tone::Strong.of(format!("{score:.places$}")),
        Some(Err(_)) if entry.is_edited => Tone::Dim.of("no score"),
        Some(Err(missing)) => Tone::Dim.of(missing.reason()),
        None => Tone::Dim.of("…"),
    }
}

fn outcome_cell(entry: &Entry) -> Cell {
    match entry.correct {
        Some(true) => Tone::Good.of("✓ right"),
        Some(false) => Tone::Bad.of("✗ wrong"),
        None => Tone::Dim.of("unknown"),
    }
}

impl Canvas<'_> {
    pub fn group(&mut self, mut area: Rect, screen: &GroupScreen) {
        let (standing, is_tall) = (&screen.standing, area.height >= TALL);
        let [Some(first), Some(second)] = screen.shown().map(|chain| standing.entry(chain)) else { return };
        self.viewport.revealed.extend(screen.chains());
        let lead_rows = if area.width >= WIDE { 1 } else { 2 };
        self.lead_in(&mut area, self.group_lead(standing), lead_rows);

        let problem = problem_of(self.app.tab().chain(screen.selected));
        let mut title = format!("{} by rank", counted(standing.entries.len(), "candidate"));
        if is_tall && !problem.is_empty() {
            self.group_problem(&mut area, problem);
        } else if !problem.is_empty() {
            title = self.preview(problem, inner_width(area.width).saturating_sub(2));
        }

        let places = decimals([first.value(), second.value()]);
        let mut most = usize::from(area.height) / if is_tall { 4 } else { 3 };
        let gives_way = !is_tall && screen.steps.is_some();
        if gives_way {
            let taken = self.height_of_two(area.width, screen, [first, second]) + framed_height(1);
            most = most.min(usize::from(area.height).saturating_sub(taken));
        }
        let (is_brief, most) = (gives_way && most <= SIDES.len(), most.max(SIDES.len()));
        let is_listed = |&place: &usize| !is_brief || screen.shown().contains(&standing.entries[place].chain);
        let listed: Vec<usize> = (0..standing.entries.len()).filter(is_listed).collect();
        let pane = take_top(&mut area, framed_height(1 + listed.len().min(most)));
        self.candidates(pane, &title, screen, &listed, places);
        self.two_candidates(area, screen, [first, second], places);
    }

    fn group_lead(&self, standing: &Standing) -> Cell {
        let live = &self.app.shell.live;
        let (name, is_edited) =
            (short_name(&live.name(), LONGEST_NAME), standing.entries.iter().any(|it| it.is_edited));
        if standing.live_model.is_none() && is_edited {
            let state =
                if matches!(live.model, ModelState::Loading) { "is loading" } else { "is not loaded" };
            return Tone::Warning
                .of(format!("The live model, {name}, {state}, so your edit has no score and no rank."));
        }
        if standing.is_waiting() {
            return Tone::Plain.of(format!("The live model, {name}, is scoring the candidates…"));
        }
        let who = match standing.live_model {
            Some(_) => format!("The live model, {name},"),
            None => short_name(&sentence::scorer_of(self.app.tab().view()), LONGEST_NAME),
        };
        let unranked = standing.entries.iter().filter(|entry| entry.rank.is_none()).count();
        let rest = if unranked > 0 {
            format!("; {} without a score", counted(unranked, "candidate"))
        } else {
            String::new()
        };
        let Some(margin) = standing.margin else {
            let words = match [true, false].map(|is_right| standing.best(is_right).is_some()) {
                [true, true] => "has no score to set a right candidate against a wrong one",
                [true, false] => "has no wrong candidate to be misled by",
                [false, true] => "has no right candidate to pick",
                [false, false] => "ranks candidates whose outcomes are unknown",
            };
            return Tone::Plain.of(format!("{who} {words}{rest}."));
        };
        let by = format!("{:.*}", decimals([Some(0.0), Some(margin.abs())]), margin.abs());
        let every = |is_right: bool| {
            let is_unscored = |entry: &Entry| entry.rank.is_none() && entry.correct == Some(is_right);
            if standing.entries.iter().any(is_unscored) { "every scored" } else { "every" }
        };
        if margin < 0.0 {
            let every = every(false);
            return Tone::Good
                .of(format!("{who} puts a right candidate {by} above {every} wrong one{rest}."));
        }
        if margin == 0.0 {
            return Tone::Warning.of(format!("{who} ties the best right candidate with a wrong one{rest}."));
        }
        let mut words = format!("{who} puts a wrong candidate {by} above {} right one", every(true));
        if let Some(loss) = &standing.loss {
            let has_step_scores =
                standing.entry(loss.winner.chain).is_some_and(|it| it.deciding_step.is_some());
            words += match loss.kind {
                LossKind::NearTie => ": a near tie",
                _ if !has_step_scores => "",
                LossKind::OneRejectedStep => ": it rejects just one step of the best right one",
                LossKind::AcceptedThroughout => ": it accepts every step of the wrong one",
                LossKind::Other => ": it rejects steps of both",
            };
            if !loss.won_back_by.is_empty() {
                let others = Vec::from_iter(loss.won_back_by.iter().map(|how| how.name()));
                words += &format!("; {} would win it back", others.join(" or "));
            }
        }
        Tone::Bad.of(format!("{words}{rest}."))
    }

    fn group_problem(&mut self, area: &mut Rect, problem: &str) {
        let mut lines = self.styled_lines(&self.rendered(&self.readable(problem)), inner_width(area.width));
        lines.retain(|line| line.width() > 0);
        let hidden = lines.len().saturating_sub(MOST_PROBLEM_ROWS);
        let pane = take_top(area, framed_height(lines.len() - hidden));
        let inner = self.pane(pane, "Problem", Focus::Off);
        self.lines(inner, lines);
        if hidden > 0 {
            self.on_edge(
                lower_edge(pane),
                Line::default(),
                self.span(Tone::Dim, counted(hidden, "more line")),
            );
        }
    }

    fn candidates(&mut self, pane: Rect, title: &str, screen: &GroupScreen, listed: &[usize], places: usize) {
        let standing = &screen.standing;
        let mut area = with_marker_column(self.pane(pane, title, Focus::when(screen.steps.is_none())));
        let table = self.candidate_table(screen, places, pane.width >= WIDE);
        let (header, rows) = table.layout_at(self.level(), usize::from(area.width).saturating_sub(2));
        let header = header.unwrap_or_default();
        self.line(take_top(&mut area, 1), self.line_of(&[vec!["  ".into()], header.clone()].concat()));

        let visible = usize::from(area.height);
        let at =
            listed.iter().position(|&place| standing.entries[place].chain == screen.selected).unwrap_or(0);
        let first = scrolled(self.scroll().1, at, visible, listed.len());
        (self.scroll().1, self.viewport.page_rows) = (first, visible);
        self.pane_scrollbar(area, first, visible, listed.len());
        for (number, &place) in listed.iter().enumerate().skip(first).take(visible) {
            let rest = self.selectable(take_top(&mut area, 1), place, number == at);
            self.line(rest, self.line_of(&rows[place]));
        }

        let has_column = |name: &str| header.iter().any(|cell| cell.text.trim() == name);
        let mut facts = Vec::new();
        if let Some(selected) = standing.entry(screen.selected) {
            let left_out = selected.rewards.iter().filter(|(name, _)| !has_column(name));
            facts.extend(left_out.map(|(name, reward)| format!("{name} {}", compact(*reward))));
        }
        if let Some(reference) = self.app.tab().chain(screen.selected).reference_answer() {
            facts.push(format!("reference answer {}", self.answer(&reference, LONGEST_NAME * 2)));
        }
        if standing.hidden > 0 {
            facts.push(format!("the filter hides {} more", count(standing.hidden)));
        }
        let unseen = standing.entries.len().saturating_sub(visible);
        let more = if unseen > 0 { format!("{} more", count(unseen)) } else { String::new() };
        self.on_edge(lower_edge(pane), self.span(Tone::Dim, facts.join(" · ")), self.span(Tone::Dim, more));
    }

    /// An answer is mathematics, though nothing around it says so.
    fn answer(&self, answer: &str, width: usize) -> String {
        let is_bare = !self.app.shell.shows_raw && answer.contains('\\') && !answer.contains('$');
        self.preview(&if is_bare { format!("\\({answer}\\)") } else { answer.to_owned() }, width)
    }

    fn candidate_table(&self, screen: &GroupScreen, places: usize, is_wide: bool) -> Table {
        let (tab, standing) = (self.app.tab(), &screen.standing);
        let (entries, is_live) = (&standing.entries, standing.live_model.is_some());
        let is_disputed =
            |entry: &Entry| !entry.is_edited && tab.chain(entry.chain).graded() == Some(Graded::Disputed);
        let has_advantage = entries.iter().any(|entry| entry.advantage.is_some());
        let mut parts: Vec<&str> = Vec::new();
        for (name, _) in entries.iter().flat_map(|entry| &entry.rewards) {
            if !parts.contains(&name.as_str()) {
                parts.push(name);
            }
        }

        let mut table = Table::new().number("rank").text("").text("outcome");
        table = table.number(if is_live { "live" } else { "score" }).text("answer").number("length");
        table = table.numbers(is_live.then_some("recorded")).numbers(has_advantage.then_some("advantage"));
        table = table.numbers(&parts).number("steps").text("chain");
        let figure = |text: Option<String>| text.map_or(Tone::Dim.of("–"), Cell::from);
        for entry in entries {
            let side =
                screen.shown().iter().position(|&chain| chain == entry.chain).map_or("", |it| SIDES[it]);
            let mut outcome = outcome_cell(entry);
            if entry.is_edited {
                outcome.text += ", edited";
            } else if is_disputed(entry) {
                outcome = Tone::Warning.of(outcome.text + ", disputed");
            }
            let answer = entry.answer.as_ref().map(|it| self.answer(it, if is_wide { 36 } else { 14 }));
            let mut cells = vec![
                figure(entry.rank.map(|rank| count(rank + 1))),
                Tone::Accent.of(side),
                outcome,
                score_cell(entry, places),
                figure(answer),
                figure(entry.length.map(count)),
            ];
            if is_live {
                cells
                    .push(figure(entry.recorded.map(|score| format!("{score:.places$}"))).in_tone(Tone::Dim));
            }
            if has_advantage {
                cells.push(figure(entry.advantage.map(|advantage| signed(advantage, 2))));
            }
            let reward =
                |part: &&str| entry.rewards.iter().find(|(name, _)| name == part).map(|it| compact(it.1));
            cells.extend(parts.iter().map(reward).map(figure));
            cells.push(count(entry.step_scores.len()).into());
            cells.push(Tone::Dim.of(clip(&tab.chain(entry.chain).id, LONGEST_NAME * 2)));
            table.row(cells, Vec::new());
        }
        table
    }
}
