//! The columns of scores before a chain's steps: which there are, what they hold and how wide they are.

use prmscope_core::chain::{Chain, Score};

use crate::live::ModelState;
use crate::screens::chain::ChainScreen;
use crate::view::AppView;
use crate::view::short_name;

/// From this width the bars are longer, and every scorer has its column unasked.
pub const ROOMY: usize = 96;

/// One model scores a text this much alike on any two processors.
const AGREEMENT: f64 = 0.02;

/// One scorer's scores. `None` is a score that is not there yet.
pub struct Column {
    pub name: String,
    pub after: Vec<Option<Score>>,
    /// By the steps of the earlier text, where there is one.
    pub before: Option<Vec<Option<Score>>>,
    /// By step, whether its score was given in a window. It may be shorter than the steps.
    pub windowed: Vec<bool>,
    /// Recorded for text that has since been edited.
    pub is_stale: bool,
    pub is_live: bool,
    /// Of the scorer that the figures are about.
    pub is_graded: bool,
    /// What stands for a score that is not there yet.
    pub waiting: &'static str,
    /// `None` for a scorer that was never given one.
    pub cut: Option<f64>,
}

/// As in `0.95`.
const FIGURE: usize = 4;
/// As in `was 0.95`.
const EARLIER_FIGURE: usize = 8;
const LONGEST_TITLE: usize = 10;

/// How a column uses its room.
#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    /// Zero for none.
    pub bar: usize,
}

impl Column {
    /// The name of the live model's column, unless the run has scores of the same model.
    pub const LIVE: &str = "live";

    /// The live column is as wide with or without an edit, so that typing never reflows the text.
    pub fn shape(&self, window: usize) -> Shape {
        let bar = if window >= ROOMY { 7 } else { 5 };
        if self.is_graded {
            return Shape { width: bar + 1 + FIGURE, bar };
        }
        let has_words = self.is_stale || self.after.iter().any(|score| !matches!(score, Some(Ok(_))));
        let least = if self.is_live || self.before.is_some() || has_words { EARLIER_FIGURE } else { FIGURE };
        let title = if self.is_live { 0 } else { short_name(&self.name, LONGEST_TITLE).chars().count() };
        Shape { width: least.max(title), bar: 0 }
    }

    pub fn score(&self, step: usize) -> Option<f64> {
        (*self.after.get(step)?)?.ok()
    }
}

/// The graded scorer first, then the other recorded ones, then the live model. `untouched` steps are as they were recorded.
pub fn columns(app: AppView<'_>, screen: &ChainScreen, count: usize, untouched: usize) -> Vec<Column> {
    let tab = app.tab();
    if screen.is_blind() {
        return Vec::new();
    }
    let (chain, grading, live) = (tab.chain(screen.chain), &tab.view().grading, &app.shell.live);
    let draft = screen.draft(&tab.drafts);
    let parent = tab.run().parent(screen.chain).filter(|_| draft.is_none());
    let recorded = |chain: &Chain, scorer: &str| {
        chain.step_scores(scorer).map(|scores| scores.iter().copied().map(Some).collect::<Vec<_>>())
    };
    let mut columns = Vec::new();
    for scorer in tab.run().scorers() {
        let is_graded = *scorer == grading.scorer;
        if chain.track(scorer).map_or(is_graded, |track| !track.is_of_whole_chain) {
            columns.push(Column {
                name: scorer.to_string(),
                after: recorded(chain, scorer).unwrap_or_else(|missing| vec![Some(Err(missing)); count]),
                windowed: (0..untouched)
                    .map(|step| chain.track(scorer).is_some_and(|it| it.is_windowed(step)))
                    .collect(),
                before: parent.and_then(|parent| recorded(parent, scorer).ok()),
                is_stale: draft.is_some_and(|draft| draft.is_changed()),
                is_live: false,
                is_graded,
                waiting: "",
                cut: if is_graded { Some(grading.cut) } else { tab.cuts.get(scorer).copied() },
            });
        }
    }
    columns.sort_by_key(|column| !column.is_graded);
    // The live model scores only a chain that is open, and none that is looked at from a list.
    let Some((text, earlier)) =
        tab.texts().filter(|(text, _)| screen.queue.is_none() && !text.steps.is_empty())
    else {
        return columns;
    };

    let mut own = Column {
        name: Column::LIVE.to_owned(),
        after: live.of(text),
        windowed: live.windowed(text),
        before: earlier.map(|earlier| live.of(earlier)),
        is_stale: false,
        is_live: true,
        is_graded: columns.iter().all(|column| !column.is_graded),
        waiting: match live.model {
            _ if live.has_failed => "failed",
            ModelState::Ready(..) => "scoring…",
            ModelState::Loading => "loading…",
            ModelState::Untried | ModelState::Absent | ModelState::Failed => "",
        },
        cut: Some(live.cut(grading)),
    };
    if let Some(twin) = columns.iter().position(|column| is_of_live_model(app, column, &own, untouched)) {
        let twin = columns.remove(twin);
        own = if live.ready().is_some() {
            merged(own, twin, tab.draft().is_some(), untouched)
        } else {
            Column { is_live: true, ..twin }
        };
    }
    columns.push(own);
    columns.sort_by_key(|column| !column.is_graded);
    columns
}

/// Until the model is loaded it has no scores, and its name must do.
fn is_of_live_model(app: AppView<'_>, recorded: &Column, live: &Column, untouched: usize) -> bool {
    let Some((info, _)) = app.shell.live.ready() else { return recorded.name == app.shell.live.name() };
    let agrees = |step: usize| match (recorded.score(step), live.score(step)) {
        (Some(one), Some(other)) => (one - other).abs() < AGREEMENT,
        _ => true,
    };
    // An edit of the first step leaves none untouched, and then only its original can show a retrained model.
    let earlier = if app.tab().draft().is_some() { Some(&recorded.after) } else { recorded.before.as_ref() };
    let mut originals = earlier.into_iter().flatten().zip(live.before.iter().flatten());
    let has_changed = originals.any(|pair| match pair {
        (Some(Ok(one)), Some(Ok(other))) => (one - other).abs() >= AGREEMENT,
        _ => false,
    });
    let model = app.tab().run().model_of(&recorded.name);
    model.is_some_and(|model| model.is_same_model(&info.identity))
        && (0..untouched).all(agrees)
        && !has_changed
}

/// One model's scores: those on record for the text that they are of, and live ones for the rest.
fn merged(mut live: Column, recorded: Column, is_draft: bool, untouched: usize) -> Column {
    let overlay = |scores: &mut [Option<Score>], recorded: &[Option<Score>]| {
        for (score, recorded) in scores.iter_mut().zip(recorded) {
            if matches!(recorded, Some(Ok(_))) {
                *score = *recorded;
            }
        }
    };
    overlay(&mut live.after, &recorded.after[..untouched.min(recorded.after.len())]);
    live.windowed.resize(live.after.len(), false);
    for (step, is_windowed) in live.windowed.iter_mut().enumerate().take(untouched) {
        if recorded.score(step).is_some() {
            *is_windowed = recorded.windowed[step];
        }
    }
    let earlier = if is_draft { Some(&recorded.after) } else { recorded.before.as_ref() };
    if let (Some(before), Some(earlier)) = (&mut live.before, earlier) {
        overlay(before, earlier);
    }
    Column {
        name: recorded.name,
        is_graded: recorded.is_graded || live.is_graded,
        cut: recorded.cut.or(live.cut),
        ..live
    }
}
