//! What moved a step's score, by occlusion: each sentence is left out in turn, then each word of those that matter.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Result;
use prmscope_core::chain::{Chain, ChainText, Missing, ModelIdentity, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::{self, counted};
use prmscope_core::text::one_line;
use prmscope_core::text::pieces;
use prmscope_report::cells::{change, decimal};
use prmscope_report::page::{Page, Table, Tone};
use serde::Serialize;

use super::probe::{Piece, Probe, Variant, requests_from};
pub use super::probe::{Place, Within};

/// A sentence matters if it has this share of the largest effect. Scores near 0 or 1 move little, so no fixed size would do.
const MATTERING_SHARE: f64 = 0.2;
const MOST_SENTENCES: usize = 4;
const MOST_WORDS: usize = 160;
/// Smaller effects are rounding.
const LEAST_EFFECT: f64 = 1e-6;
const LISTED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grain {
    Sentence,
    Word,
}

impl Grain {
    fn name(self) -> &'static str {
        if self == Self::Sentence { "sentence" } else { "word" }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub place: Place,
    /// In bytes of that place.
    pub range: Range<usize>,
    pub grain: Grain,
    /// The score with it minus the score without, or why the text without it has no score.
    pub effect: Score,
}

impl Span {
    pub fn text<'a>(&self, chain: ChainText<'a>) -> Cow<'a, str> {
        match self.place.read(chain) {
            Cow::Borrowed(whole) => whole[self.range.clone()].into(),
            Cow::Owned(whole) => whole[self.range.clone()].to_owned().into(),
        }
    }

    fn strength(&self) -> f64 {
        self.effect.map_or(-1.0, f64::abs)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub score: f64,
    /// The sentences, then the words, each of which lies within a sentence.
    pub spans: Vec<Span>,
}

/// `partial` gets the explanation so far, each time that it has grown.
pub fn run(
    text: ChainText<'_>,
    step: usize,
    scorer: &mut dyn Scorer,
    control: &Control,
    mut partial: impl FnMut(&Explanation),
) -> Result<Explanation> {
    let original = Variant::read_by(&scorer.info().identity, text, step)?;
    let requests = most_requests(text, step, &scorer.info().identity);
    if requests > 0 {
        control.note(format!("this takes up to {} to the judge", counted(requests, "request")));
    }
    let mut probe = Probe::new(scorer, control);
    let mut explanation = Explanation { score: probe.original_score(&original)?, spans: Vec::new() };
    partial(&explanation);
    for grain in [Grain::Sentence, Grain::Word] {
        let mut waiting = match grain {
            Grain::Sentence => original.pieces(pieces::sentences),
            Grain::Word => words_that_may_matter(&explanation, &original),
        };
        // From the end backwards, each variant starts as the one before it did, and only its rest is computed.
        waiting.sort_by_key(|piece| std::cmp::Reverse((piece.place, piece.range.start)));
        let size = probe.batch();
        for (done, batch) in waiting.chunks(size).enumerate() {
            control.items(&format!("leaving out {}s", grain.name()), done * size, waiting.len());
            let variants: Vec<_> = batch.chunks(1).map(|piece| original.without(piece)).collect();
            for (Piece { place, range }, score) in batch.iter().cloned().zip(probe.scores(&variants)?) {
                let effect = score.map(|score| explanation.score - score);
                explanation.spans.push(Span { place, range, grain, effect });
            }
            partial(&explanation);
        }
    }
    Ok(explanation)
}

fn words_that_may_matter(sentences: &Explanation, original: &Variant) -> Vec<Piece> {
    let ranked = sentences.ranked();
    let least = ranked.first().map_or(0.0, |span| span.strength() * MATTERING_SHARE).max(LEAST_EFFECT);
    let is_own = |span: &&Span| span.place == Place::text_of(original.step + 1);
    // An empty step tells little about its only sentence, and a failed variant nothing.
    let is_alone = sentences.spans.iter().filter(is_own).count() == 1;
    let is_untold = |span: &&Span| is_own(span) && (is_alone || span.effect.is_err());
    let matters = |span: &&Span| span.strength() >= least && !is_untold(span) && !span.place.is_indivisible();
    let mattering = ranked.iter().copied().filter(matters).take(MOST_SENTENCES);

    let mut words = Vec::new();
    for sentence in sentences.spans.iter().filter(is_untold).chain(mattering) {
        let (start, text) = (sentence.range.start, sentence.text(original.text()));
        for term in pieces::terms(&text).into_iter().filter(|term| term.len() < text.len()) {
            words.push(Piece { place: sentence.place, range: start + term.start..start + term.end });
        }
    }
    words.truncate(MOST_WORDS);
    words
}

/// To a judge on a server, if no reply is cached. 0 for any other model.
pub fn most_requests(text: ChainText<'_>, step: usize, model: &ModelIdentity) -> usize {
    let Ok(original) = Variant::read_by(model, text, step) else { return 0 };
    let cost = |part: usize| requests_from(model, original.steps.len(), part);
    let sentences = original.pieces(pieces::sentences);
    // The earliest words cost the most.
    let words = original.pieces(pieces::terms).into_iter().take(MOST_WORDS);
    cost(0) + sentences.into_iter().chain(words).map(|piece| cost(piece.place.part)).sum::<usize>()
}

impl Explanation {
    /// The largest effect first, in either direction; of equal ones the shortest span, which says the most.
    pub fn ranked(&self) -> Vec<&Span> {
        let mut spans: Vec<&Span> = self.spans.iter().collect();
        spans.sort_by(|one, other| {
            other.strength().total_cmp(&one.strength()).then(one.range.len().cmp(&other.range.len()))
        });
        spans
    }

    pub fn page(&self, text: ChainText<'_>, step: usize, cut: f64) -> Page {
        let mut page = Page::default();
        let verdict = if self.score >= cut { "accepted" } else { "rejected" };
        page.heading(format!(
            "Step {} scores {:.3}: {verdict} at {}",
            step + 1,
            self.score,
            numbers::cut(cut)
        ));
        page.text(Tone::Plain, one_line(&text.steps[step], 400));
        let mut moving = self.ranked();
        moving.retain(|span| span.strength() >= LEAST_EFFECT);
        for (grain, title) in [(Grain::Sentence, "Sentences"), (Grain::Word, "Words and numbers")] {
            let mut table = Table::new().numbers(["effect", "without it"]).text("in").prose("text");
            for span in moving.iter().filter(|span| span.grain == grain).take(LISTED) {
                let Ok(effect) = span.effect else { continue };
                let without = self.score - effect;
                let tone = if (without >= cut) == (self.score >= cut) { Tone::Plain } else { Tone::Strong };
                let place = span.place.name(text);
                let cells =
                    [change(Some(effect)), decimal(Some(without)), place.into(), shown(span, text).into()];
                table.row(cells.map(|cell| cell.in_tone(tone)), Vec::new());
            }
            if !table.rows.is_empty() {
                page.heading(title);
                page.table(table);
            }
        }
        let unscored: Vec<_> = self.spans.iter().filter_map(|span| span.effect.err()).collect();
        let tried = counted(self.spans.len(), "span");
        page.heading("Method");
        page.text(
            Tone::Dim,
            match moving.len() {
                0 => format!("Of {tried} left out one at a time, none moved the score."),
                count => format!(
                    "Of {tried} left out one at a time, {count} moved the score. An effect is the score with the span minus the score without."
                ),
            },
        );
        if let Some(first) = unscored.first() {
            let spans = counted(unscored.len(), "span");
            page.text(
                Tone::Warning,
                format!(
                    "No effect is known for {spans}, without which the step has no score ({}).",
                    first.reason()
                ),
            );
        }
        page
    }

    pub fn json<'a>(&self, chain: &'a Chain, step: usize, model: &'a str) -> ExplanationResult<'a> {
        let spans = self.ranked().into_iter().map(|span| SpanResult {
            part: span.place.part,
            r#in: span.place.kind(),
            text: span.text(chain.text()),
            effect: span.effect.ok(),
            unscored: span.effect.err(),
            grain: span.grain,
            bytes: [span.range.start, span.range.end],
        });
        ExplanationResult {
            score: self.score,
            spans: spans.collect(),
            chain: &chain.id,
            step: step + 1,
            model,
        }
    }
}

#[derive(Serialize)]
pub struct ExplanationResult<'a> {
    score: f64,
    spans: Vec<SpanResult<'a>>,
    chain: &'a str,
    /// From 1.
    step: usize,
    model: &'a str,
}

#[derive(Serialize)]
struct SpanResult<'a> {
    part: usize,
    r#in: &'static str,
    text: Cow<'a, str>,
    effect: Option<f64>,
    unscored: Option<Missing>,
    grain: Grain,
    bytes: [usize; 2],
}

/// A word comes with its neighbours, since the same one may stand in several places.
fn shown(span: &Span, text: ChainText<'_>) -> String {
    const AROUND: usize = 20;
    if span.grain == Grain::Sentence {
        return one_line(&span.text(text), 90);
    }
    let part = span.place.read(text);
    let before = &part[part.floor_char_boundary(span.range.start.saturating_sub(AROUND))..span.range.start];
    let after = &part[span.range.end..part.floor_char_boundary(span.range.end + AROUND)];
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    let (start, end) =
        (dots(before.len() < span.range.start), dots(span.range.end + after.len() < part.len()));
    one_line(&format!("{start}{before}«{}»{after}{end}", span.text(text)), 90)
}

#[cfg(test)]
mod tests;
