//! The ranked slices as pairs of bars, and for the selected one its figures in words and some of its steps.

use prmscope_analysis::Pick;
use prmscope_analysis::discovery::{self, Cause, Finding, Findings};
use prmscope_analysis::stats::Rate;
use prmscope_core::text::bars;
use prmscope_core::text::numbers::{count, counted, percent};
use prmscope_report::cells::{counts, p_value};
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::screens::page::PageScreen;
use crate::view::{Canvas, scrolled, take_bottom, take_left, take_top};

/// From this width on, the selected finding stands beside the list and not under it.
const SIDE_BY_SIDE: usize = 140;
const ROWS_PER_EXAMPLE: usize = 3;

/// A finding's two bars: its own rate, and what that is set against.
fn sides(finding: &Finding) -> [(&'static str, Rate); 2] {
    match finding.change {
        Some(change) => [("new", change.new), ("old", change.old)],
        None => [("here", finding.rate), ("rest", finding.rest)],
    }
}

/// What all the bars share, so that they can be compared.
struct Ruler {
    highest: f64,
    bar_width: usize,
    count_width: usize,
}

impl Canvas<'_> {
    pub fn findings(&mut self, mut area: Rect, screen: &PageScreen, findings: &Findings) {
        let Some(selected) = findings.list.get(screen.selected) else { return };
        self.rule(take_top(&mut area, 1));
        self.unscored(&mut area);
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let mut detail = area;
        if width >= SIDE_BY_SIDE {
            area = take_left(&mut detail, width * 11 / 20);
            take_left(&mut detail, 1);
            self.lines(take_left(&mut detail, 2), vec![self.span(Tone::Dim, "│").into(); height]);
            self.method(&mut area, findings, height / 4);
        } else {
            let wanted = 1 + 2 * findings.list.len() + usize::from(!findings.notes.is_empty());
            detail = take_bottom(&mut area, height.saturating_sub(wanted).max(height * 9 / 20));
            self.rule(take_top(&mut detail, 1));
            let spare = usize::from(area.height).saturating_sub(1 + 2 * findings.list.len());
            self.method(&mut area, findings, spare);
        }
        self.ranked_slices(area, screen.selected, &findings.list);
        self.finding(detail, selected, screen.is_of_old_version);
    }

    fn method(&mut self, area: &mut Rect, findings: &Findings, most_rows: usize) {
        let mut lines = Vec::new();
        for text in findings.notes.iter().map(String::as_str).chain([discovery::METHOD]) {
            lines.extend(self.wrapped(Tone::Dim, text, area.width.into()));
        }
        self.lines(take_bottom(area, lines.len().min(most_rows)), lines);
    }

    fn ranked_slices(&mut self, mut area: Rect, selected: usize, list: &[Finding]) {
        let heading = vec![
            self.span(Tone::Strong, counted(list.len(), "finding")),
            self.span(Tone::Dim, "  strongest first, confirmed on held-out problems"),
        ];
        let position = self.span(Tone::Dim, format!("{} of {}", selected + 1, list.len()));
        self.both_ends(take_top(&mut area, 1), heading, position);
        let rates = || list.iter().flat_map(sides).map(|(_, rate)| rate);
        let ruler = Ruler {
            highest: rates().filter_map(Rate::value).fold(0.01, f64::max),
            bar_width: usize::from(area.width) / 6,
            count_width: rates().map(|rate| counts(rate).text.len()).max().unwrap_or(0),
        };
        let gap = usize::from(usize::from(area.height) >= 3 * list.len().min(8));
        let visible = (usize::from(area.height) / (2 + gap)).max(1);
        let first = scrolled(self.scroll().0, selected, visible, list.len());
        (self.scroll().0, self.viewport.page_rows) = (first, visible);
        self.scrollbar(area, first, visible, list.len());
        for (index, finding) in list.iter().enumerate().skip(first).take(visible) {
            take_top(&mut area, gap);
            let mut place = self.selectable(take_top(&mut area, 2), index, index == selected);
            self.line(take_left(&mut place, 3), self.span(Tone::Dim, (index + 1).to_string()));
            let [own, other] = sides(finding);
            let figures = [self.rate_bar(own, Tone::Bad, &ruler), self.rate_bar(other, Tone::Dim, &ruler)];
            let cause = if finding.cause == Cause::LostDiscrimination { Tone::Warning } else { Tone::Dim };
            let names = vec![
                self.span(Tone::Strong, &finding.filter).into(),
                Line::from(vec![
                    self.span(Tone::Accent, finding.outcome.title()),
                    self.span(Tone::Dim, " · "),
                    self.span(cause, finding.cause.name()),
                ]),
            ];
            let room = usize::from(place.width).saturating_sub(figures[0].width() + 1).max(12);
            self.lines(take_left(&mut place, room), names);
            take_left(&mut place, 1);
            self.lines(place, figures.into());
        }
    }

    fn rate_bar(&self, (name, rate): (&str, Rate), tone: Tone, ruler: &Ruler) -> Line<'static> {
        let value = rate.value();
        Line::from(vec![
            self.span(Tone::Dim, format!("{name:>4} ")),
            self.span(tone, bars::bar(value.unwrap_or(0.0) / ruler.highest, ruler.bar_width)),
            self.span(
                if tone == Tone::Dim { Tone::Plain } else { Tone::Strong },
                format!("{:>5}", value.map_or("–".to_owned(), percent)),
            ),
            self.span(Tone::Dim, format!("  {:1$}", counts(rate).text, ruler.count_width)),
        ])
    }

    /// Where room is short, the example stays and the sentences go, as the bars say much of what they do.
    fn finding(&mut self, mut area: Rect, finding: &Finding, is_of_old_version: bool) {
        let (width, is_tall) = (usize::from(area.width), area.height >= 16);
        let mut sentences = finding.sentences();
        if let Some(confirmation) = sentences.get_mut(1) {
            *confirmation += &format!(" q {}.", p_value(finding.q).text);
        }
        let mut lines = Vec::new();
        if is_tall || finding.filter.len() > width / 3 {
            lines.extend(self.wrapped(Tone::Strong, &finding.filter, width));
        }
        for sentence in &sentences[usize::from(!is_tall)..] {
            lines.extend(is_tall.then(Line::default));
            lines.extend(self.wrapped(Tone::Plain, sentence, width));
        }
        lines.truncate(usize::from(area.height).saturating_sub(ROWS_PER_EXAMPLE).max(1));
        self.lines(take_top(&mut area, lines.len()), lines);
        if is_of_old_version {
            return;
        }
        for &pick in &finding.picks {
            take_top(&mut area, usize::from(is_tall));
            if area.height < 2 {
                break;
            }
            let rows = (usize::from(area.height) - 1).min(ROWS_PER_EXAMPLE);
            self.viewport.revealed.push(pick.chain);
            let lines = self.example(finding, pick, width, rows);
            self.lines(take_top(&mut area, lines.len()), lines);
        }
    }

    fn example(&self, finding: &Finding, pick: Pick, width: usize, rows: usize) -> Vec<Line<'static>> {
        let view = self.app.tab().view();
        let (chain, step) = (view.chain(pick.chain), pick.step.unwrap_or(0));
        let score =
            |scorer: &str| chain.score(scorer, step).map_or("–".to_owned(), |score| format!("{score:.2}"));
        let old = view.grading.rival.as_ref().filter(|_| finding.change.is_some());
        let old = old.map(|old| score(&old.scorer) + " → ").unwrap_or_default();
        let label = if finding.is_correct { "correct" } else { "wrong" };
        let mut lines = vec![Line::from(vec![
            self.span(Tone::Dim, format!("{}, step {}: {label}, scored {old}", chain.id, count(step + 1))),
            self.span(Tone::Bad, score(&view.grading.scorer)),
        ])];
        if let Some(text) = chain.steps.get(step) {
            let room = width.saturating_sub(2).max(1);
            let excerpt = self.step_excerpt(
                text,
                Some(finding),
                (room * rows).saturating_sub(8 * (rows - 1)),
                Style::new(),
            );
            for mut line in self.styled_lines(&excerpt, room).into_iter().take(rows) {
                line.spans.insert(0, Span::raw("  "));
                lines.push(line);
            }
        }
        lines
    }
}
