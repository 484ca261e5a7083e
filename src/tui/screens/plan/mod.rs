//! The form for a review's plan, beside which the plan that it would draw is shown.

pub mod keys;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::figures::Figures;
use prmscope_core::text::numbers::{compact, count};
use prmscope_report::page::Page;
use prmscope_report::pages;
use prmscope_review::items::is_proved;
use prmscope_review::{Plan, PlanRequest, Replace};
use prmscope_workflow::workspace::Workspace;

use super::pool::Pool;
use super::{Context, Freshness};
use crate::command::TabCommand;
use crate::dialog::{Dialog, Purpose, item};
use crate::event::{Reply, TabReply};
use crate::keys::{Move, PlanAction};

/// Lets a held key pass over values without a draw for each.
const PAUSE: Duration = Duration::from_millis(30);
const USUAL_SAMPLE: usize = 200;
const USUAL_OVERLAP: f64 = 0.2;
const SAMPLE_STEP: usize = 10;
const OVERLAP_STEP: f64 = 0.05;
const PROVED: [&str; 2] = ["left out", "included"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanRow {
    Annotators,
    Pool,
    Sample,
    Overlap,
    Stratify,
    Seed,
    Proved,
}

/// With the name of each, and what it is for.
pub const ROWS: [(PlanRow, &str, &str); 7] = [
    (PlanRow::Annotators, "annotators", "Who takes part. Each picks their name when they open the queue"),
    (PlanRow::Pool, "drawn from", "The chains that the estimate will speak for. The filter narrows them"),
    (PlanRow::Sample, "sample", "How many items are drawn at random"),
    (PlanRow::Overlap, "overlap", "The share of the sample that two people judge, to measure agreement"),
    (PlanRow::Stratify, "stratify by", "Each value gets its part of the sample, and an estimate of its own"),
    (PlanRow::Seed, "seed", "The same seed draws the same items"),
    (
        PlanRow::Proved,
        "proved edits",
        "A rule has shown that these are what they claim, so nobody need judge them",
    ),
];

/// One change to the form.
#[derive(Clone, Debug)]
pub enum PlanSetting {
    Annotators(Vec<String>),
    /// A place among the pools on offer.
    Pool(usize),
    IncludeProved(bool),
    Sample(usize),
    Overlap(f64),
    Stratify(Option<Descriptor>),
    Seed(u64),
}

/// The rows whose value is typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed {
    Annotators,
    Sample,
    Overlap,
    Seed,
}

impl Typed {
    pub fn parse(self, text: &str) -> Result<PlanSetting> {
        Ok(match self {
            Self::Annotators => {
                let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
                PlanSetting::Annotators(names.map(str::to_owned).collect())
            }
            Self::Sample => {
                let sample = text.replace(',', "").parse().ok().filter(|&sample| sample > 0);
                PlanSetting::Sample(sample.context("expected a whole number above 0")?)
            }
            Self::Overlap => {
                let number: f64 = text.trim_end_matches('%').trim().parse().unwrap_or(f64::NAN);
                ensure!((0.0..=100.0).contains(&number), "expected a percentage from 0 to 100");
                // As `--overlap` takes it.
                let is_share = number < 1.0 && !text.ends_with('%');
                PlanSetting::Overlap(if is_share { number } else { number / 100.0 })
            }
            Self::Seed => PlanSetting::Seed(text.parse().ok().context("expected a whole number")?),
        })
    }
}

pub struct PlanScreen {
    /// Never empty.
    pools: Vec<Pool>,
    pool: usize,
    /// What it can be stratified by, each with its name.
    strata: Vec<(String, Option<Descriptor>)>,
    request: PlanRequest,
    /// An `Err` says why nothing can be drawn.
    pub preview: Result<Page, String>,
    pub freshness: Freshness,
    pub selected: usize,
}

impl PlanScreen {
    /// It starts from the stored plan, if there is one. It passes over the run.
    pub fn new(pools: Vec<Pool>, workspace: &Workspace, annotator: String, seed: u64) -> Self {
        let run = workspace.run();
        let request = match workspace.plan() {
            Some(plan) => PlanRequest {
                sample: plan.items.len(),
                annotators: plan.annotators.clone(),
                overlap: plan.overlap,
                stratify: plan.stratify.as_ref().and_then(|key| Descriptor::named(run, key).ok()),
                includes_proved: plan
                    .items
                    .iter()
                    .filter_map(|item| item.chain)
                    .any(|chain| is_proved(&run.chains()[chain])),
                seed: plan.seed,
            },
            None => PlanRequest {
                sample: USUAL_SAMPLE,
                annotators: vec![annotator],
                overlap: USUAL_OVERLAP,
                stratify: None,
                includes_proved: false,
                seed,
            },
        };
        let mut descriptors = Descriptor::available(run);
        descriptors.extend(request.stratify.clone().filter(|own| !descriptors.contains(own)));
        let mut strata = vec![("nothing".to_owned(), None)];
        strata.extend(descriptors.into_iter().map(|descriptor| (descriptor.name(run), Some(descriptor))));
        let (preview, freshness) = (Ok(Page::default()), Freshness::Obsolete);
        Self { pools, pool: 0, strata, request, preview, freshness, selected: 0 }
    }

    /// One person has nobody to overlap with.
    fn request(&self) -> PlanRequest {
        let overlap = if self.request.annotators.len() > 1 { self.request.overlap } else { 0.0 };
        PlanRequest { overlap, ..self.request.clone() }
    }

    fn stratum(&self) -> usize {
        self.strata.iter().position(|(_, descriptor)| *descriptor == self.request.stratify).unwrap_or(0)
    }

    pub fn value(&self, row: PlanRow) -> String {
        match row {
            PlanRow::Annotators => self.request.annotators.join(", "),
            PlanRow::Pool => self.pools[self.pool].name().to_owned(),
            PlanRow::Proved => PROVED[usize::from(self.request.includes_proved)].to_owned(),
            PlanRow::Sample => count(self.request.sample),
            PlanRow::Overlap => format!("{}%", compact(self.request.overlap * 100.0)),
            PlanRow::Stratify => self.strata[self.stratum()].0.clone(),
            PlanRow::Seed => self.request.seed.to_string(),
        }
    }

    pub fn set(&mut self, setting: PlanSetting) {
        match setting {
            PlanSetting::Annotators(names) => self.request.annotators = names,
            PlanSetting::Pool(pool) => self.pool = pool,
            PlanSetting::IncludeProved(includes) => self.request.includes_proved = includes,
            PlanSetting::Sample(sample) => self.request.sample = sample,
            PlanSetting::Overlap(overlap) => self.request.overlap = overlap,
            PlanSetting::Stratify(descriptor) => self.request.stratify = descriptor,
            PlanSetting::Seed(seed) => self.request.seed = seed,
        }
        self.freshness = Freshness::Obsolete;
    }

    pub fn go(&mut self, movement: Move, cx: &mut Context<'_>) {
        match movement {
            Move::Open => cx.shell.then(self.dialog()),
            Move::Left => self.nudge(-1),
            Move::Right => self.nudge(1),
            Move::Back | Move::Up | Move::Down | Move::PageUp | Move::PageDown | Move::Top | Move::Bottom => {
                self.selected = cx.shell.viewport.moved(movement, self.selected, ROWS.len());
            }
        }
    }

    fn dialog(&self) -> Dialog {
        let row = ROWS[self.selected].0;
        let prompt = |title, typed| Dialog::suggestion(title, &self.value(row), Purpose::Plan(typed));
        let choice = |name: &str, setting| item(name, "", TabCommand::SetPlan(setting));
        match row {
            PlanRow::Annotators => prompt("Annotators, separated by commas", Typed::Annotators),
            PlanRow::Sample => prompt("Items to draw", Typed::Sample),
            PlanRow::Overlap => prompt("Overlap", Typed::Overlap),
            PlanRow::Seed => prompt("Seed", Typed::Seed),
            PlanRow::Pool => {
                let pools = self.pools.iter().enumerate();
                let items = pools.map(|(place, pool)| choice(pool.name(), PlanSetting::Pool(place)));
                Dialog::picker("Draw from", items.collect(), self.pool)
            }
            PlanRow::Proved => {
                let items =
                    [false, true].map(|it| choice(PROVED[usize::from(it)], PlanSetting::IncludeProved(it)));
                Dialog::picker(
                    "Edits that a rule has proved",
                    items.into(),
                    self.request.includes_proved.into(),
                )
            }
            PlanRow::Stratify => {
                let items =
                    self.strata.iter().map(|(name, it)| choice(name, PlanSetting::Stratify(it.clone())));
                Dialog::picker("Stratify by", items.collect(), self.stratum())
            }
        }
    }

    /// To the selected row's next value, up or down.
    fn nudge(&mut self, by: isize) {
        let cycled = |place: usize, among: usize| (place + among).saturating_add_signed(by) % among;
        let PlanRequest { sample, overlap, seed, .. } = self.request;
        self.set(match ROWS[self.selected].0 {
            PlanRow::Annotators => return,
            PlanRow::Pool => PlanSetting::Pool(cycled(self.pool, self.pools.len())),
            PlanRow::Proved => PlanSetting::IncludeProved(!self.request.includes_proved),
            PlanRow::Sample => PlanSetting::Sample(
                (sample / SAMPLE_STEP).saturating_add_signed(by).max(1).saturating_mul(SAMPLE_STEP),
            ),
            PlanRow::Overlap => {
                let steps = (overlap / OVERLAP_STEP).round() + by as f64;
                PlanSetting::Overlap(((steps * OVERLAP_STEP * 100.0).round() / 100.0).clamp(0.0, 1.0))
            }
            PlanRow::Stratify => {
                PlanSetting::Stratify(self.strata[cycled(self.stratum(), self.strata.len())].1.clone())
            }
            PlanRow::Seed => PlanSetting::Seed(seed.saturating_add_signed(by as i64)),
        });
    }

    /// For a job: the plan as the form has it now.
    fn drawing(&self, figures: &Figures, cursor: (usize, usize)) -> impl FnOnce() -> Result<Plan> + use<> {
        let (pool, request, figures) = (self.pools[self.pool].clone(), self.request(), figures.clone());
        move || {
            let uncounted = figures.uncounted();
            let chains = pool.chains(&uncounted, cursor);
            Plan::draw(&uncounted.view.keeping(|chain| chains.binary_search(&chain).is_ok()), &request)
        }
    }

    fn draw_preview(&self, cx: &mut Context<'_>) {
        let (draw, verdicts) = (self.drawing(cx.figures, cx.cursor), Arc::clone(&cx.figures.view.verdicts));
        let (tab, depth, slot) = (cx.tab, cx.depth, cx.slot());
        cx.shell.jobs.start_after(slot, PAUSE, move |_| {
            let preview =
                draw().map(|plan| pages::plan(&plan, &verdicts)).map_err(|error| format!("{error:#}"));
            Ok(Reply::Tab(tab, TabReply::PlanPreview { depth, preview }))
        });
    }

    /// `moved` has each chain's place in the new version of the run.
    fn move_pools(&mut self, moved: &[Option<usize>]) {
        for pool in &mut self.pools {
            if let Pool::Listed(source) = pool {
                source.follow(moved);
            }
        }
    }

    pub fn act(&self, action: PlanAction, cx: &mut Context<'_>) {
        match action {
            PlanAction::Save if cx.workspace.plan().is_none() && cx.workspace.plan_problem().is_none() => {
                cx.shell.then(TabCommand::SavePlan(Replace::No));
            }
            PlanAction::Save => {
                let text = "This review has a plan. A new one changes everybody's share and what the estimate \
                            speaks for. The verdicts stay, and so does a copy of the old plan.";
                let replace = item("replace it", "", TabCommand::SavePlan(Replace::Yes));
                cx.shell.then(Dialog::question(text.to_owned(), vec![('y', replace)]));
            }
        }
    }

    /// It is drawn once more, as the preview may be of an earlier state of the form.
    pub fn save(&self, replace: Replace, cursor: (usize, usize), cx: &mut Context<'_>) {
        let (draw, store) = (self.drawing(cx.figures, cursor), cx.workspace.store().clone());
        cx.answer_from_disk(move || {
            let saved = || -> Result<(Plan, PathBuf)> {
                let plan = draw()?;
                let path = store.write_plan(&plan, replace)?;
                Ok((plan, path))
            };
            let (plan, path) = saved().map_err(|error| format!("The plan is not saved: {error:#}."))?;
            Ok(TabCommand::TakePlan(plan.into(), path).into())
        });
    }
}
