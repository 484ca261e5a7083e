//! Exactly what the live model gets, and where its output is read.

use prmscope_core::text::numbers::counted;
use prmscope_core::text::visible;
use prmscope_core::text::wrap::wrap;
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::keys::Move;
use crate::screens::tokens::TokensScreen;
use crate::view::Canvas;
use crate::view::pane::{Focus, lower_edge};

impl Canvas<'_> {
    pub fn tokens(&mut self, mut area: Rect, tokens: &TokensScreen) {
        let theme = self.app.shell.theme;
        let is_local = tokens.pieces.iter().all(|piece| piece.id.is_some());
        let size = if is_local {
            counted(tokens.pieces.len(), "token")
        } else {
            "text, which it tokenises itself".to_owned()
        };
        let switch = format!(
            "{} shows {}",
            self.app.shell.keys.shown(Move::Open),
            if tokens.shows_ids { "text" } else { "ids" }
        );
        self.lead(
            &mut area,
            format!("{} gets {size}, and its scores are read at the marks.", tokens.model).into(),
        );
        let (pane, title) = (area, "The model's input");
        let area = self.pane(pane, title, Focus::On);
        if area.width < 2 {
            return;
        }
        self.beside_title(pane, title, self.span(Tone::Dim, if is_local { &switch } else { "" }));
        let read = theme.style(Tone::Accent).reversed();
        let mut key = vec![
            Span::styled("read", read),
            self.span(Tone::Dim, " for the step in ‹›   · space   ↵ line feed"),
        ];
        key.extend(
            tokens
                .pieces
                .iter()
                .any(|piece| piece.is_past_context)
                .then(|| self.span(Tone::Bad, "   past the context")),
        );
        self.on_edge(lower_edge(pane), key, Line::default());

        let width = usize::from(area.width);
        let mut lines = vec![Line::default()];
        let mut put = |span: Span<'static>, ends_line: bool| {
            lines.extend(
                lines.last().is_some_and(|line| line.width() + span.width() > width).then(Line::default),
            );
            lines.last_mut().into_iter().for_each(|line| line.push_span(span.clone()));
            lines.extend(ends_line.then(Line::default));
        };
        let mut last_reads = std::collections::HashMap::new();
        last_reads.extend(
            tokens.pieces.iter().enumerate().filter_map(|(index, piece)| Some((piece.read_for?, index))),
        );
        for (index, piece) in tokens.pieces.iter().enumerate() {
            let text = piece.id.filter(|_| tokens.shows_ids).map_or_else(
                || visible(&piece.text.replace('\n', "↵")).replace(' ', "·"),
                |id| id.to_string(),
            );
            let style = match piece.read_for {
                Some(_) => read,
                None => theme.style(if piece.is_past_context { Tone::Bad } else { Tone::Plain }),
            };
            wrap(&text, width - 1).iter().for_each(|row| put(Span::styled(row.text(), style), false));
            let step = piece.read_for.filter(|step| last_reads.get(step) == Some(&index));
            put(
                self.span(Tone::Accent, step.map(|step| format!("‹{}›", step + 1)).unwrap_or_default()),
                false,
            );
            put(Span::raw(" "), piece.text.ends_with('\n'));
        }
        let height = usize::from(area.height);
        let first = tokens.scroll.min(lines.len().saturating_sub(height));
        (self.viewport.overflow, self.viewport.page_rows) =
            (lines.len().saturating_sub(first + height), height);
        self.pane_scrollbar(area, first, height, lines.len());
        self.lines(area, lines.into_iter().skip(first).take(height).collect());
    }
}
