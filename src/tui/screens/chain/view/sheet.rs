//! What is shown of a chain, gathered once for each frame: its text, labels and scores, and the room for each.

use std::ops::Range;

use prmscope_core::chain::{ChainText, Score, thoughts};
use prmscope_core::scorer::Blame;
use prmscope_core::text::align::Fate;

use super::blame::blamed;
use super::columns::{Column, ROOMY, columns};
use super::explanation::explained;
use super::scores::Soundness;
use crate::live::Explained;
use crate::screens::chain::ChainScreen;
use crate::screens::chain::arithmetic::Arithmetic;
use crate::screens::chain::changes::{Comparison, Layout};
use crate::screens::chain::draft::Draft;
use crate::view::AppView;

/// The least and the most room for the text.
const ONE_TEXT: (usize, usize) = (30, 100);
const TWO_TEXTS: (usize, usize) = (52, 180);
/// The marks of selection and filter before a step's number, and its label after it.
const AROUND_NUMBER: usize = 5;
/// Fewer steps than this are not worth a fold.
const SHORTEST_FOLD: usize = 2;
pub const COLUMN_GAP: usize = 2;

/// Everything that is shown of a chain, whether it is an original, a stored edit or a draft.
pub struct Sheet<'a> {
    pub text: ChainText<'a>,
    pub draft: Option<&'a Draft>,
    pub comparison: Option<Comparison<'a>>,
    /// Only the result while the text is typed in or explained, and for a chain that is no edit.
    pub layout: Layout,
    /// The runs of unchanged steps that a fold may hide.
    pub foldable: Vec<Range<usize>>,
    pub explained: Option<&'a Explained>,
    /// By step. An explanation takes its place.
    pub blame: Vec<Vec<Blame>>,
    pub columns: Vec<Column>,
    /// Those that are a detail, or for which the window has no room.
    pub hidden_columns: Vec<Column>,
    /// The scorers that gave one score to the whole chain, which have no column.
    pub of_whole_chain: Vec<(&'a str, Score)>,
    pub labels: Vec<Option<bool>>,
    /// By step, the bytes that are a reasoning model's thought.
    pub thoughts: Vec<Range<usize>>,
    /// The text that the user looks for, if any.
    pub sought: String,
    /// Each step has one row.
    pub is_outline: bool,
    pub count: usize,
    is_in_queue: bool,
    /// Labels and recorded scores hold for this many steps; a draft's first change ends them.
    pub untouched: usize,
    /// The width of the whole.
    pub window: usize,
    /// The width of a step's number and label.
    pub gutter: usize,
    /// The scores stand between the gutter and here, so that they are near the text however wide the window is.
    pub text_start: usize,
    pub text_width: usize,
}

impl<'a> Sheet<'a> {
    pub fn new(app: AppView<'a>, screen: &ChainScreen, width: usize) -> Self {
        let tab = app.tab();
        let (chain, draft) = (tab.chain(screen.chain), screen.draft(&tab.drafts));
        let text = draft.map_or(chain.text(), |draft| draft.now.text());
        let count = draft.map_or(chain.step_count(), |draft| draft.now.steps.len());
        let untouched = draft.map_or(count, Draft::untouched);
        let (comparison, explained) = (screen.comparison(tab.run(), &tab.drafts), explained(app));
        let compares =
            comparison.as_ref().is_some_and(|it| !it.earlier.steps.is_empty() && !text.steps.is_empty());
        let is_outline = screen.reading.is_outline && screen.editor.is_none();
        let layout = if compares && !is_outline && explained.is_none() && screen.editor.is_none() {
            screen.layout(app.shell.changes)
        } else {
            Layout::ResultOnly
        };

        let gutter = count.to_string().len() + AROUND_NUMBER;
        let (narrowest, widest) = if layout == Layout::SideBySide { TWO_TEXTS } else { ONE_TEXT };
        let text_start = |columns: &[Column]| {
            gutter + columns.iter().map(|column| column.shape(width).width + COLUMN_GAP).sum::<usize>()
        };
        let room = |columns: &[Column]| width.saturating_sub(text_start(columns));
        let rival = tab.view().grading.rival.as_ref();
        let is_wanted = |column: &Column| {
            let is_compared = rival.is_some_and(|rival| *rival.scorer == column.name);
            column.is_graded || column.is_live || is_compared || app.shell.shows_details || width >= ROOMY
        };
        let (mut columns, mut hidden_columns): (Vec<_>, Vec<_>) =
            columns(app, screen, count, untouched).into_iter().partition(is_wanted);
        while room(&columns) < narrowest
            && columns.len() > 1
            && let Some(least) = columns.iter().rposition(|column| !column.is_live)
        {
            hidden_columns.insert(0, columns.remove(least));
        }
        let (text_start, text_width) = (text_start(&columns), room(&columns).clamp(8, widest));

        let whole = chain.tracks.iter().filter(|track| track.is_of_whole_chain && !screen.is_blind());
        let aggregation = tab.view().grading.aggregation;
        let labels = match draft {
            _ if screen.hides_labels(tab.run()) => Vec::new(),
            Some(draft) => draft.labels(),
            None => (0..count).map(|step| chain.label(step)).collect(),
        };
        let foldable = match &comparison {
            Some(comparison) if layout != Layout::ResultOnly => foldable(comparison, &labels, count),
            _ => Vec::new(),
        };
        Self {
            text,
            draft,
            text_start,
            thoughts: thoughts(text.steps),
            sought: screen.reading.sought.clone(),
            is_outline,
            is_in_queue: screen.queue.is_some(),
            comparison,
            layout,
            foldable,
            explained,
            blame: if screen.queue.is_none() && explained.is_none() { blamed(app, text) } else { Vec::new() },
            columns,
            window: width,
            hidden_columns,
            of_whole_chain: whole
                .map(|track| (&*track.scorer, chain.aggregate(&track.scorer, aggregation)))
                .collect(),
            labels,
            count,
            untouched,
            gutter,
            text_width,
        }
    }

    /// In the queue, the judgement is the person's.
    pub fn arithmetic(&self, step: usize) -> Option<Arithmetic> {
        self.text.steps.get(step).filter(|_| !self.is_in_queue).map(|text| Arithmetic::of(text))
    }

    /// A label outweighs the verifier.
    pub fn soundness(&self, step: usize) -> Soundness {
        let failed_before = || self.earlier_text(step).is_some_and(|old| Arithmetic::of(&old).fails());
        match (self.labels.get(step).copied().flatten(), self.arithmetic(step)) {
            (Some(true), _) => Soundness::Correct,
            (Some(false), _) | (None, Some(Arithmetic::Fails { .. })) => Soundness::Wrong,
            (None, Some(Arithmetic::Holds)) if failed_before() => Soundness::Corrected,
            (None, _) => Soundness::Unknown,
        }
    }

    /// Of the step that this one came from.
    pub fn score_before(&self, column: &Column, step: usize) -> Option<f64> {
        (*column.before.as_ref()?.get(self.origin(step)?)?)?.ok()
    }

    /// The step of the earlier text that this one came from.
    pub fn origin(&self, step: usize) -> Option<usize> {
        *self.comparison.as_ref()?.alignment.origins.get(step)?
    }

    pub fn earlier_text(&self, step: usize) -> Option<String> {
        let comparison = self.comparison.as_ref()?;
        comparison.alignment.earlier_text(step, comparison.earlier.steps)
    }

    pub fn earlier_observation(&self, step: usize, number: usize) -> Option<&'a str> {
        let earlier = self.comparison.as_ref()?.earlier.trajectory;
        Some(&earlier.turn(self.origin(step)?).observations.get(number)?.text)
    }

    pub fn fate(&self, step: usize) -> Fate {
        self.comparison.as_ref().and_then(|it| it.alignment.fates.get(step).copied()).unwrap_or(Fate::Kept)
    }
}

/// A change keeps its neighbours in sight, and so that no error is overlooked, a wrong step stays too.
fn foldable(comparison: &Comparison<'_>, labels: &[Option<bool>], count: usize) -> Vec<Range<usize>> {
    let places = comparison.places();
    if places.is_empty() {
        return Vec::new();
    }
    let mut stays: Vec<bool> = (0..count).map(|step| labels.get(step) == Some(&Some(false))).collect();
    for place in places {
        stays[place.saturating_sub(1)..count.min(place + 2)].fill(true);
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in stays.chunk_by(|one, next| one == next) {
        if !run[0] && run.len() >= SHORTEST_FOLD {
            runs.push(start..start + run.len());
        }
        start += run.len();
    }
    runs
}
