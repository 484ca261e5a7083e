//! Working out what a page shows.

use std::sync::Arc;

use anyhow::Result;
use prmscope_analysis::compare::{CutRule, Matched};
use prmscope_analysis::discovery::ranking::Ranking;
use prmscope_analysis::discovery::{self, Findings};
use prmscope_analysis::figures::Figures;
use prmscope_analysis::rollouts::Training;
use prmscope_analysis::{Grading, View};
use prmscope_core::control::Control;
use prmscope_report::page::{Block, Page, Tone};
use prmscope_report::{Settings, pages};
use prmscope_review::{Plan, Study};

use super::kind::PageKind;
use crate::screens::empty;
use crate::screens::training::TrainingCurves;

#[derive(Default)]
pub struct Contents {
    /// Empty while it is being worked out.
    pub page: Arc<Page>,
    /// They take the place of the page's rows, which are still what is exported.
    pub findings: Option<Findings>,
    /// It takes the place of the page's rows, which are still what is exported.
    pub course: Option<TrainingCurves>,
    /// For each row of a ranking, whose scores its steps are listed with.
    pub(super) gradings: Vec<Option<Grading>>,
}

impl From<Page> for Contents {
    fn from(page: Page) -> Self {
        Self { page: page.into(), ..Self::default() }
    }
}

impl Contents {
    pub(super) fn row_count(&self) -> usize {
        match (&self.findings, &self.course) {
            (Some(findings), _) if !findings.list.is_empty() => findings.list.len(),
            (_, Some(course)) => course.rows(None).len(),
            (_, None) => self.page.rows().count(),
        }
    }
}

/// All that a page is made from.
pub struct PageInputs {
    pub kind: PageKind,
    pub view: View,
    /// The later archive, for [`PageKind::BeforeAndAfter`].
    pub other: Option<View>,
    pub ranked: Vec<Arc<str>>,
    pub review: ReviewInputs,
    pub settings: Settings,
}

/// What the page of a review needs besides.
pub struct ReviewInputs {
    pub figures: Figures,
    pub plan: Option<Arc<Plan>>,
    pub annotator: String,
    /// Why the team's task or plan cannot be read.
    pub problem: Option<String>,
}

impl ReviewInputs {
    fn page(&self, settings: &Settings) -> Page {
        let view = self.figures.uncounted().view;
        let mut page = pages::review(&Study {
            margin: settings.margin(&view.run),
            view,
            plan: self.plan.clone(),
            reader: Some(self.annotator.clone()),
            seed: settings.seed,
            split: settings.split.clone(),
        });
        if let Some(problem) = &self.problem {
            page.0.insert(1, Block::Text(Tone::Bad.of(problem)));
        }
        page
    }
}

impl PageInputs {
    /// It fails only if it is cancelled.
    pub fn search(&self, control: &Control) -> Result<Contents> {
        match self.kind {
            PageKind::Findings => {
                let findings = discovery::find(&self.view, self.settings.seed, control)?;
                let page = match Training::of(&self.view) {
                    Some(training) => {
                        let changes =
                            discovery::text_changes(&self.view, &training, self.settings.seed, control)?;
                        pages::training_findings(&self.view, &training, changes.as_ref(), &findings)
                    }
                    None => pages::findings_page(&self.view, &findings),
                };
                Ok(Contents { findings: Some(findings), ..page.into() })
            }
            PageKind::Compare => self.ranking(control).or_else(|error| {
                control.check()?;
                Ok(empty::page(&format!("No comparison: {error:#}."), &self.view).into())
            }),
            _ => {
                let mut contents = self.at_once();
                if let Some(TrainingCurves { training, changes }) = &mut contents.course {
                    *changes = discovery::text_changes(&self.view, training, self.settings.seed, control)?;
                }
                Ok(contents)
            }
        }
    }

    /// All that needs no search.
    pub fn at_once(&self) -> Contents {
        if self.kind == PageKind::Training
            && let Some(training) = Training::of(&self.view)
        {
            let page = pages::training(&self.view, &training);
            return Contents {
                course: Some(TrainingCurves { training: training.into(), changes: None }),
                ..page.into()
            };
        }
        self.build().into()
    }

    fn ranking(&self, control: &Control) -> Result<Contents> {
        let (grading, rule) =
            (&self.view.grading, CutRule::unless_shared(self.review.figures.spec.shares_cut));
        let old = self.ranked.first().unwrap_or(&grading.scorer);
        let old_cut = match &grading.rival {
            Some(rival) if rival.scorer == *old => rival.cut,
            _ if grading.scorer == *old || rule == CutRule::Shared => grading.cut,
            // The cut on screen is a later scorer's, and its false alarms are kept.
            _ => Matched::of(&self.view, old).map_or(grading.cut, |matched| matched.their_cut),
        };
        let ranking =
            Ranking::of(&self.view.with_cut(old_cut), &self.ranked, rule, self.settings.seed, control)?;
        let views = pages::ranking_views(&ranking).into_iter();
        let gradings = views.map(|view| Some(view?.grading.clone())).collect();
        Ok(Contents { gradings, ..pages::ranking(&ranking).into() })
    }

    fn build(&self) -> Page {
        let Self { view, settings, review, .. } = self;
        let page = match self.kind {
            PageKind::Metrics => pages::metrics(view, settings).ok_or(empty::no_steps(view)),
            PageKind::Edits => pages::edits(view, settings).ok_or(empty::NO_EDITS),
            PageKind::Certificate => pages::certificate(view, settings).ok_or(empty::NO_ARCHIVE),
            PageKind::BeforeAndAfter(_) => self
                .other
                .as_ref()
                .and_then(|after| pages::before_and_after(view, after, settings))
                .ok_or(empty::NO_ARCHIVE),
            PageKind::BestOfN => pages::best_of_n(view).ok_or(empty::no_candidates(view)),
            PageKind::Agreement => Ok(review.page(settings)),
            PageKind::Training => Err(empty::NO_TRAINING),
            PageKind::About => Ok(pages::reading(view)),
            PageKind::Findings
            | PageKind::Compare
            | PageKind::Help
            | PageKind::Critique
            | PageKind::Notes
            | PageKind::Cause
            | PageKind::Suite => Ok(Page::default()),
        };
        page.unwrap_or_else(|why| empty::page(why, view))
    }
}
