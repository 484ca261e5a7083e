//! What is shown of a chain, gathered once for each frame: its text, labels and tracks, and the room for each.

use super::blame::blamed;
use super::explanation::explained;
use crate::chain::{Chain, ChainText, Score};
use crate::prm::Blame;
use crate::text::diff;
use crate::tui::app::App;
use crate::tui::live::{Explained, ModelState};
use crate::tui::screens::chain::ChainScreen;
use crate::tui::screens::chain::draft::Draft;

const NARROWEST_TEXT: usize = 30;
const WIDEST_TEXT: usize = 110;

/// One scorer's scores. `None` is a score that is not there yet.
pub(super) struct Column {
    pub name: String,
    pub after: Vec<Option<Score>>,
    /// By the steps of the earlier text, where there is one.
    pub before: Option<Vec<Option<Score>>>,
    /// Recorded for text that has since been edited.
    pub is_stale: bool,
    /// What stands for a score that is not there yet.
    pub waiting: &'static str,
    pub cut: f64,
    pub width: usize,
}

/// Everything that is shown of a chain, whether it is an original, a stored edit or a draft.
pub(super) struct Sheet<'a> {
    pub text: ChainText<'a>,
    /// The text that it is an edit of, while the changes are shown.
    pub compared: Option<ChainText<'a>>,
    pub explained: Option<&'a Explained>,
    /// By step. An explanation takes its place.
    pub blame: Vec<Vec<Blame>>,
    pub columns: Vec<Column>,
    /// The scorers that gave one score to the whole chain, which have no column.
    pub of_whole_chain: Vec<(&'a str, Score)>,
    pub labels: Vec<Option<bool>>,
    pub count: usize,
    pub origins: Vec<Option<usize>>,
    /// Labels and recorded scores hold for this many steps; a draft's first change ends them.
    pub untouched: usize,
    pub gutter: usize,
    pub text_width: usize,
    pub hidden_tracks: usize,
}

impl<'a> Sheet<'a> {
    pub fn new(app: &'a App, screen: &ChainScreen, width: usize) -> Option<Self> {
        let (tab, (text, earlier)) = (app.tab(), app.tab().texts()?);
        let (chain, draft, grading) = (tab.chain(screen.chain), tab.draft(), &tab.view().grading);
        let parent = tab.run().parent(screen.chain).filter(|_| draft.is_none());
        let count = draft.map_or(chain.step_count(), |draft| draft.now.steps.len());
        let untouched = draft.map_or(count, Draft::untouched);
        let is_roomy = width >= 110;
        let column_width = |compares: bool| {
            if is_roomy { 13 + 7 * usize::from(compares) } else { 8 + 2 * usize::from(compares) }
        };

        let recorded = |chain: &Chain, scorer: &str| {
            chain.track(scorer).map(|track| track.scores.iter().map(|&score| Some(score)).collect::<Vec<_>>())
        };
        let mut scorers: Vec<&str> = tab
            .run()
            .scorers()
            .iter()
            .map(|scorer| &**scorer)
            .filter(|scorer| chain.track(scorer).is_some() || **scorer == *grading.scorer)
            .collect();
        scorers.sort_by_key(|scorer| **scorer != *grading.scorer);
        if screen.is_blind() {
            scorers.clear();
        }
        let is_whole = |scorer: &mut &str| chain.track(scorer).is_some_and(|track| track.is_of_whole_chain);
        let whole = scorers.extract_if(.., is_whole);
        let of_whole_chain =
            whole.map(|scorer| (scorer, chain.aggregate(scorer, grading.aggregation))).collect();
        let column = |scorer: &str| {
            let before = parent
                .and_then(|parent| recorded(parent, scorer).filter(|_| parent.step_scores(scorer).is_ok()));
            let after = chain.step_scores(scorer).map_or_else(
                |missing| vec![Some(Err(missing)); count],
                |_| recorded(chain, scorer).unwrap_or_default(),
            );
            let cut = if *scorer == *grading.scorer {
                grading.cut
            } else {
                tab.cuts.get(scorer).copied().unwrap_or(f64::MIN)
            };
            Column {
                name: scorer.to_owned(),
                width: column_width(before.is_some()),
                is_stale: draft.is_some_and(|draft| draft.is_changed()),
                waiting: "",
                after,
                before,
                cut,
            }
        };
        let mut columns: Vec<Column> = scorers.into_iter().map(column).collect();
        let live = (screen.queue.is_none() && !text.steps.is_empty()).then(|| Column {
            name: "live".to_owned(),
            after: app.shell.live.of(text),
            before: earlier.map(|earlier| app.shell.live.of(earlier)),
            is_stale: false,
            waiting: match app.shell.live.model {
                _ if app.shell.live.has_failed => "failed",
                ModelState::Ready(..) => "scoring…",
                ModelState::Loading => "loading…",
                ModelState::Untried | ModelState::Absent | ModelState::Failed => "",
            },
            cut: app.shell.live.cut(grading),
            // As wide with or without an edit, so that typing never reflows the text.
            width: column_width(true),
        });
        let gutter = count.to_string().len() + 5;
        let room = |columns: &[Column]| {
            width.saturating_sub(
                gutter + 1 + columns.iter().chain(&live).map(|column| column.width + 1).sum::<usize>(),
            )
        };
        let tracks = columns.len();
        while room(&columns) < NARROWEST_TEXT && columns.pop().is_some() {}
        let (text_width, hidden_tracks) = (room(&columns).clamp(8, WIDEST_TEXT), tracks - columns.len());
        columns.extend(live);
        let origins = match (draft, earlier) {
            (Some(draft), _) => draft.now.origins.clone(),
            (None, Some(earlier)) if !text.steps.is_empty() => diff::origins(earlier.steps, text.steps),
            _ => (0..count).map(Some).collect(),
        };
        let labels = match draft {
            _ if screen.hides_labels(tab.run()) => Vec::new(),
            Some(draft) => draft.labels(),
            None => (0..count).map(|step| chain.label(step)).collect(),
        };
        let explained = explained(app);
        Some(Self {
            text,
            compared: earlier.filter(|_| screen.shows_changes && explained.is_none()),
            explained,
            blame: if screen.queue.is_none() && explained.is_none() { blamed(app, text) } else { Vec::new() },
            columns,
            of_whole_chain,
            labels,
            count,
            origins,
            untouched,
            gutter,
            text_width,
            hidden_tracks,
        })
    }

    /// The earlier text's steps that are gone, and that stood just before this one.
    pub fn removed_before(&self, step: usize) -> Vec<&str> {
        let Some(earlier) = self.compared else { return Vec::new() };
        let end = if step == self.count { Some(earlier.steps.len()) } else { self.origins[step] };
        let gone = (0..end.unwrap_or(0).min(earlier.steps.len()))
            .rev()
            .take_while(|&old| !self.origins.contains(&Some(old)));
        gone.collect::<Vec<_>>().into_iter().rev().map(|old| earlier.steps[old].as_str()).collect()
    }
}
