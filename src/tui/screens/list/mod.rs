//! Lists of chains.

pub mod keys;
pub mod view;

use std::cmp::Reverse;
use std::sync::Arc;

use prmscope_analysis::discovery::Finding;
use prmscope_analysis::figures::Figures;
use prmscope_analysis::metric::{Metric, Observation};
use prmscope_analysis::{Grading, Pick, compare};
use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;
use prmscope_workflow::workspace::Revision;

use super::verdicts::VerdictStep;
use super::{Context, Freshness, Screen};
use crate::command::{Outcome, TabCommand};
use crate::dialog::{Dialog, Purpose};
use crate::keys::{ListAction, Move};
use crate::places::PageId;
use crate::shell::Shell;
use crate::tab::Tab;

/// The root of the page of chains.
pub fn open_all(tab: &mut Tab, shell: &mut Shell) {
    let (figures, cursor, is_small) = (tab.figures.clone(), tab.grid.cursor, super::is_small(tab.run()));
    tab.context(shell).answer(move || {
        let mut list = ListScreen::new("All chains".to_owned(), Source::Everything, &figures, cursor);
        // The figures may move on while a job makes it.
        if !is_small {
            list.freshness = Freshness::Behind;
        }
        Ok(TabCommand::ShowRoot(PageId::Chains, Screen::List(list).into()).into())
    });
}

/// Where a list's chains come from, so that it can follow a new cut or filter.
#[derive(Clone, Debug)]
pub enum Source {
    /// The cell under the grid's cursor.
    Cell,
    Everything,
    /// Those behind a figure.
    Fixed(Arc<[Pick]>),
    /// A row for each, so a chain may have several.
    Steps(Arc<Steps>),
}

#[derive(Clone, Debug)]
pub struct Steps {
    picks: Vec<Pick>,
    pub basis: Basis,
    /// The filter under which they were chosen. Only another one narrows them.
    query: String,
}

/// Why these steps are listed.
#[derive(Clone, Debug)]
pub enum Basis {
    /// Of each step, to the one that was asked about.
    Likeness(Vec<f64>),
    Finding(Box<Finding>),
    /// They fail under this grading, which need not be the tab's.
    Graded(Grading),
}

impl Steps {
    pub fn likeness(&self, pick: Pick) -> Option<f64> {
        let Basis::Likeness(all) = &self.basis else { return None };
        all.get(self.picks.iter().position(|own| *own == pick)?).copied()
    }

    fn follow(&mut self, moved: &[Option<usize>]) {
        if let Basis::Likeness(all) = &mut self.basis {
            let mut picks = self.picks.iter();
            all.retain(|_| picks.next().is_some_and(|pick| moved[pick.chain].is_some()));
        }
        self.picks = followed(&self.picks, moved);
    }
}

fn followed(picks: &[Pick], moved: &[Option<usize>]) -> Vec<Pick> {
    picks.iter().filter_map(|pick| Some(Pick { chain: moved[pick.chain]?, ..*pick })).collect()
}

impl Source {
    pub fn steps(picks: Vec<Pick>, basis: Basis, query: String) -> Self {
        Self::Steps(Arc::new(Steps { picks, basis, query }))
    }

    /// `moved` has each chain's place in the new version of the run.
    pub fn follow(&mut self, moved: &[Option<usize>]) {
        match self {
            Self::Fixed(picks) => *picks = followed(picks, moved).into(),
            Self::Steps(steps) => Arc::make_mut(steps).follow(moved),
            Self::Cell | Self::Everything => {}
        }
    }

    pub fn rows(&self, order: Order, figures: &Figures, cursor: (usize, usize)) -> Vec<Pick> {
        let picks = self.picks(figures, cursor);
        if matches!((self, order), (Self::Steps(_), Order::Worst)) {
            picks
        } else {
            order.arrange(picks, figures)
        }
    }

    /// Worst first, and each chain once, at its worst step.
    pub fn picks(&self, figures: &Figures, cursor: (usize, usize)) -> Vec<Pick> {
        let mut picks: Vec<Pick> = Vec::new();
        match self {
            Self::Steps(steps) => {
                picks.extend(&steps.picks);
                if steps.query != figures.spec.query {
                    picks.retain(|&pick| figures.view.has_pick(pick));
                }
                return picks;
            }
            Self::Cell => {
                if let Some(cell) = figures.grid.cell(cursor) {
                    picks.extend(cell.observations.iter().map(Observation::pick));
                }
            }
            Self::Everything => {
                picks.extend(figures.grid.whole.observations.iter().map(Observation::pick));
                picks.extend(figures.view.chains.iter().copied().map(Pick::from));
            }
            Self::Fixed(fixed) => {
                picks.extend(fixed.iter());
                if let Some(matches) = &figures.relevance {
                    let has_step =
                        |pick: &Pick| pick.step.is_none_or(|step| figures.view.has_step(pick.chain, step));
                    picks.retain(|pick| matches.contains_key(&pick.chain) && has_step(pick));
                }
            }
        }
        // An edit that was saved a moment ago is not yet in the figures of a large run.
        let mut is_listed = vec![false; figures.view.run.chains().len()];
        picks.retain(|pick| {
            is_listed.get_mut(pick.chain).is_some_and(|listed| !std::mem::replace(listed, true))
        });
        for pick in &mut picks {
            pick.step = figures.view.step_to_show(*pick);
        }
        picks
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Worst,
    Best,
    Id,
    Length,
    Score,
}

impl Order {
    fn name(self) -> &'static str {
        match self {
            Self::Worst => "worst first",
            Self::Best => "best first",
            Self::Id => "by id",
            Self::Length => "shortest first",
            Self::Score => "by chain score",
        }
    }

    fn next(self) -> Self {
        match self {
            Self::Worst => Self::Best,
            Self::Best => Self::Id,
            Self::Id => Self::Length,
            Self::Length => Self::Score,
            Self::Score => Self::Worst,
        }
    }

    /// `rows` come worst first.
    fn arrange(self, mut rows: Vec<Pick>, figures: &Figures) -> Vec<Pick> {
        let view = &figures.view;
        match self {
            Self::Worst => {
                if figures.spec.metric == Metric::Difference {
                    rows.sort_by_cached_key(|&pick| {
                        let step = compare::paired_step(view, pick);
                        Reverse(
                            step.map(|step| (step.got_worse(), ((step.new - step.old).abs() * 1e9) as u64)),
                        )
                    });
                }
                if let Some(relevance) = &figures.relevance {
                    rows.sort_by_cached_key(|pick| Reverse(relevance.get(&pick.chain)));
                }
            }
            Self::Best => rows.reverse(),
            // Length first, so that a-9 comes before a-10.
            Self::Id => rows.sort_by_cached_key(|pick| {
                let id = &view.chain(pick.chain).id;
                (id.trim_end_matches(|c: char| c.is_ascii_digit()), id.len(), id)
            }),
            Self::Length => rows.sort_by_cached_key(|pick| view.chain(pick.chain).step_count()),
            Self::Score => rows.sort_by_cached_key(|pick| {
                view.grading.aggregate(view.chain(pick.chain)).map_or(i64::MAX, |score| (-score * 1e9) as i64)
            }),
        }
        rows
    }
}

pub struct ListScreen {
    pub title: String,
    pub source: Source,
    pub order: Order,
    pub rows: Arc<Vec<Pick>>,
    pub selected: usize,
    pub freshness: Freshness,
}

impl ListScreen {
    pub fn new(title: String, source: Source, figures: &Figures, cursor: (usize, usize)) -> Self {
        let order = Order::default();
        let rows = source.rows(order, figures, cursor).into();
        Self { title, source, order, rows, selected: 0, freshness: Freshness::Current }
    }

    pub fn steps(&self) -> Option<&Steps> {
        if let Source::Steps(steps) = &self.source { Some(steps) } else { None }
    }

    pub fn finding(&self) -> Option<&Finding> {
        if let Basis::Finding(finding) = &self.steps()?.basis { Some(finding) } else { None }
    }

    pub fn own_grading(&self) -> Option<&Grading> {
        if let Basis::Graded(grading) = &self.steps()?.basis { Some(grading) } else { None }
    }

    pub fn order_name(&self) -> &'static str {
        match (self.steps().map(|steps| &steps.basis), self.order) {
            (Some(Basis::Likeness(_)), Order::Worst) => "most alike first",
            (Some(Basis::Likeness(_)), Order::Best) => "least alike first",
            (_, order) => order.name(),
        }
    }

    /// The selection stays on its chain, unless it was at the top.
    pub fn set_rows(&mut self, rows: Vec<Pick>) {
        if let Some(selected) = self.rows.get(self.selected).filter(|_| self.selected > 0) {
            let same_step = rows.iter().position(|pick| pick == selected);
            let same_chain = same_step.or_else(|| rows.iter().position(|pick| pick.chain == selected.chain));
            self.selected = same_chain.unwrap_or(self.selected.min(rows.len().saturating_sub(1)));
        }
        self.rows = rows.into();
    }

    pub fn go(&mut self, movement: Move, cx: &mut Context<'_>) -> Outcome {
        if movement == Move::Open {
            cx.shell.then(TabCommand::OpenChain(*self.rows.get(self.selected).ok_or("No chain is listed.")?));
        }
        self.selected = cx.shell.viewport.moved(movement, self.selected, self.rows.len());
        Ok(())
    }

    pub fn act(&mut self, action: ListAction, cx: &mut Context<'_>) -> Outcome {
        match action {
            ListAction::Sort => {
                (self.order, self.selected, self.freshness) = (self.order.next(), 0, Freshness::Obsolete);
            }
            ListAction::TagAll => {
                let whom = match self.steps() {
                    Some(_) => format!("the chains of {}", counted(self.rows.len(), "step")),
                    None => counted(self.rows.len(), "chain"),
                };
                let title = format!("Tags for {whom} (-NAME removes)");
                cx.shell.then(Dialog::tags(&title, "", Purpose::TagsOfList, cx.workspace.verdicts()));
            }
            // What is undone may have taken its chains off the list.
            ListAction::UndoInList => {
                let (workspace, seen) = (cx.workspace.clone(), cx.shell.reviewer.seen.clone());
                cx.answer(move || {
                    Ok(TabCommand::TakeVerdicts(VerdictStep::undoing(workspace, &seen, |_| true)?.into())
                        .into())
                });
            }
        }
        Ok(())
    }

    /// Adds the tags to every chain of the list, and takes off those that start with a minus.
    pub fn tag(&self, tags: Vec<String>, cx: &mut Context<'_>) -> Outcome {
        if tags.is_empty() {
            return Ok(());
        }
        let (rows, mut workspace) = (Arc::clone(&self.rows), cx.workspace.clone());
        let undo = cx.shell.keys.shown(ListAction::UndoInList);
        let (annotator, seen) = (cx.shell.reviewer.name.clone(), cx.shell.reviewer.seen.clone());
        cx.answer(move || {
            let (mut add, mut remove) = (Vec::new(), Vec::new());
            for tag in tags {
                match tag.strip_prefix('-') {
                    Some(tag) => remove.push(tag.trim_start_matches('#').to_owned()),
                    None => add.push(tag),
                }
            }
            let chains: Vec<usize> = rows.iter().map(|pick| pick.chain).collect();
            let mut revisions = workspace.tagging(&chains, &annotator, &add, &remove);
            if revisions.is_empty() {
                return Err("That changes none of your tags.".to_owned());
            }
            // To tag a chain far down the list is not to have seen it.
            for Revision { chain, earlier, verdict } in &mut revisions {
                if earlier.answer.is_none() {
                    earlier.blind = (earlier.blind || earlier.time.is_empty())
                        && !crate::reviewer::is_among(&seen, workspace.run(), *chain);
                    verdict.blind = earlier.blind;
                }
            }
            let notice =
                format!("Changed your tags on {}. {undo} undoes it.", counted(revisions.len(), "chain"));
            let recorded = workspace.judge_many(revisions);
            Ok(TabCommand::TakeVerdicts(VerdictStep::new(workspace, recorded, (Tone::Good, notice)).into())
                .into())
        });
        Ok(())
    }

    /// Selects the neighbour of the chain that is open above the list.
    pub fn step_from(&mut self, chain: usize, forwards: bool) -> Option<Pick> {
        // A verdict may have taken this chain off the list, which leaves the next one selected.
        let is_listed = self.rows.get(self.selected).is_some_and(|pick| pick.chain == chain);
        let next =
            if forwards { self.selected + usize::from(is_listed) } else { self.selected.checked_sub(1)? };
        let pick = *self.rows.get(next)?;
        self.selected = next;
        Some(pick)
    }

    /// `moved` has each chain's place in the new version of the run.
    fn move_rows(&mut self, moved: &[Option<usize>]) {
        let above = self.rows.iter().take(self.selected).filter(|pick| moved[pick.chain].is_some()).count();
        self.rows = followed(&self.rows, moved).into();
        self.selected = above.min(self.rows.len().saturating_sub(1));
        self.source.follow(moved);
    }
}
