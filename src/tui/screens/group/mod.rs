//! One group: its candidates by rank, and two of them side by side. The steps of either are read and edited through
//! a [`ChainScreen`], so an edit made here is the one that the chain's own screen shows.

pub mod keys;
mod pair;
mod standing;
mod view;

use prmscope_analysis::Pick;
use prmscope_core::chain::{Aggregation, Chain, Run};
use prmscope_report::page::Tone;
use prmscope_review::Entry;
use prmscope_workflow::jobs::pins::OrderPin;

use super::Context;
use super::chain::ChainScreen;
use super::chain::draft::{Draft, Drafts};
use crate::command::{Command, Outcome, TabCommand};
use crate::keys::{ChainAction, Move, PageId};
use crate::live::{Live, Wanted};
use crate::tab::Tab;
use pair::Pair;
use standing::{Standing, edit_of, group_around, text_now};

pub const NO_GROUP: &str = "This problem has no other candidate.";
/// What the two that stand side by side are called.
const SIDES: [&str; 2] = ["A", "B"];

/// Its text, or without any the name of its group.
pub fn problem_of(chain: &Chain) -> &str {
    if chain.problem.is_empty() { chain.group_key() } else { &chain.problem }
}

pub struct GroupScreen {
    standing: Standing,
    /// The chains last chosen to stand side by side: at first the best wrong one and the best right one.
    chosen: [usize; 2],
    /// A chain, so that the selection stays on it when the ranks change.
    selected: usize,
    /// Of the selected candidate, while the keys go to its steps.
    steps: Option<ChainScreen>,
    /// A step that was clicked, until there is a context to go to it in.
    clicked: Option<Pick>,
    /// What takes the last pin back, until something else is done.
    unpin: Option<OrderPin>,
}

impl GroupScreen {
    /// With this chain selected.
    pub fn around(chain: usize, cx: &Context<'_>) -> Result<Self, String> {
        // The figures may have yet to follow a change of scorer.
        let view = &cx.figures.view.with_scorer(&cx.spec.grading.scorer);
        // The figures of a large run may not yet have an edit that was just saved.
        let chain = cx.workspace.run().parent_index(chain).unwrap_or(chain);
        let group = group_around(view, chain).ok_or(NO_GROUP)?;
        let all: Vec<usize> = group.chains().collect();
        let [top, second, ..] = all[..] else { return Err(NO_GROUP.to_owned()) };
        let chosen = match (group.best(false), group.best(true)) {
            (Some(wrong), Some(right)) => [wrong.chain, right.chain],
            _ => [top, second],
        };
        let selected = if all.contains(&chain) { chain } else { top };
        let standing = Standing::recorded(view, &group, cx.drafts);
        Ok(Self { standing, chosen, selected, steps: None, clicked: None, unpin: None })
    }

    /// Best first.
    pub fn chains(&self) -> impl Iterator<Item = usize> {
        self.standing.entries.iter().map(|entry| entry.chain)
    }

    /// Those that the screen cannot do without.
    pub fn held_chains(&self) -> [usize; 3] {
        [self.chosen[0], self.chosen[1], self.selected]
    }

    /// Going back leads from the steps to the candidates before it closes the screen.
    pub fn has_something_open(&self) -> bool {
        self.steps.is_some()
    }

    fn is_typing(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| steps.editor.is_some())
    }

    /// The selected candidate takes the side of the chosen one that has its outcome.
    fn side(&self) -> usize {
        if let Some(side) = self.chosen.iter().position(|&chain| chain == self.selected) {
            return side;
        }
        let outcome = |chain| self.standing.entry(chain).and_then(|entry| entry.correct);
        let [first, second] = self.chosen.map(|chain| outcome(chain) == outcome(self.selected));
        usize::from(second || !first)
    }

    /// The chains that stand side by side.
    fn shown(&self) -> [usize; 2] {
        let mut shown = self.chosen;
        shown[self.side()] = self.selected;
        shown
    }

    fn pair(&self, run: &Run, drafts: &Drafts) -> Pair {
        let chains = self.shown().map(|chain| &run.chains()[chain]);
        let count =
            |chain: &Chain| edit_of(chain, drafts).map_or(chain.step_count(), |it| it.now.steps.len());
        Pair::of(chains.map(|chain| text_now(chain, drafts)), chains.map(count))
    }

    /// Those that the live model is to score, the most wanted first. There are none until an edit is begun.
    fn to_score_live(&self, live: &Live) -> Vec<usize> {
        let entries = &self.standing.entries;
        if !self.is_typing() && !entries.iter().any(|entry| entry.is_edited) {
            return Vec::new();
        }
        let (shown, side) = (self.shown(), self.side());
        // Each request to a judge may be paid for.
        let is_dear = live.ready().is_some_and(|(info, _)| info.identity.served_judge().is_some());
        let rest = entries.iter().filter(|it| !shown.contains(&it.chain) && (it.is_edited || !is_dear));
        [shown[side], shown[1 - side]].into_iter().chain(rest.map(|entry| entry.chain)).collect()
    }

    pub fn wanted<'a>(&self, tab: &'a Tab, live: &Live) -> Option<Wanted<'a>> {
        let chains: Vec<&Chain> = self.to_score_live(live).into_iter().map(|it| tab.chain(it)).collect();
        let mut texts = chains.iter().map(|&chain| text_now(chain, &tab.drafts));
        let originals = chains.iter().filter(|chain| edit_of(chain, &tab.drafts).is_some());
        Some(Wanted {
            text: texts.next()?,
            earlier: None,
            others: texts.chain(originals.map(|&chain| chain.text())).collect(),
            typing_at: self.steps.as_ref().filter(|_| self.is_typing()).map(|steps| steps.step),
        })
    }

    fn rank_again(&mut self, cx: &Context<'_>) {
        let (view, live) = (&cx.figures.view, &cx.shell.live);
        let Some(group) = group_around(view, self.selected) else { return };
        let earlier = std::mem::replace(&mut self.standing, Standing::recorded(view, &group, cx.drafts));
        // The filter may have taken one of the two away.
        let is_gone = |chain: usize| self.standing.place_of(chain).is_none();
        if self.held_chains().into_iter().any(is_gone)
            && let Ok(anew) = Self::around(self.selected, cx)
        {
            *self = anew;
        }
        let asked = self.to_score_live(live);
        if !asked.is_empty() && live.ready().is_some() {
            self.standing.score_live(view, &group, cx.drafts, live, &asked);
            self.standing.keep_order_while_waiting(&earlier);
        }
    }

    /// To a step of one of the two that stand side by side.
    fn go_to(&mut self, pick: Pick, cx: &Context<'_>) {
        (self.chosen, self.selected) = (self.shown(), pick.chain);
        self.steps = Some(ChainScreen::new(pick, cx));
    }

    /// The selected step, or from the candidates the one that decided the score.
    fn pick(&self) -> Pick {
        let deciding = || self.standing.entry(self.selected)?.deciding_step;
        Pick { chain: self.selected, step: self.steps.as_ref().map(|steps| steps.step).or_else(deciding) }
    }

    fn go(&mut self, movement: Move, cx: &mut Context<'_>) -> Outcome {
        let (shown, side, pick) = (self.shown(), self.side(), self.pick());
        match (movement, &mut self.steps) {
            (Move::Back, _) => self.steps = None,
            (Move::Open, Some(_)) => cx.shell.then(TabCommand::OpenChain(pick)),
            (Move::Open, None) => self.go_to(pick, cx),
            (Move::Left | Move::Right, steps) => {
                let (to, from) = (usize::from(movement == Move::Right), steps.as_ref().map(|it| it.step));
                let pair = self.pair(cx.workspace.run(), cx.drafts);
                let row = from.and_then(|step| pair.row_of(side, step)).or(pair.parting).unwrap_or(0);
                self.go_to(Pick { chain: shown[to], step: Some(pair.step_near(to, row)) }, cx);
            }
            (_, Some(steps)) => steps.go(movement, cx)?,
            (_, None) => {
                let (at, entries) = (self.standing.place_of(self.selected), &self.standing.entries);
                let to = entries.get(cx.shell.viewport.moved(movement, at.unwrap_or(0), entries.len()));
                self.selected = to.map_or(self.selected, |entry| entry.chain);
            }
        }
        Ok(())
    }

    /// Round the step at which the two part, and those that decided their scores.
    fn go_to_next_key_step(&mut self, cx: &Context<'_>) -> Outcome {
        let (shown, pair) = (self.shown(), self.pair(cx.workspace.run(), cx.drafts));
        let deciding =
            |side: usize| Some((pair.row_of(side, self.standing.entry(shown[side])?.deciding_step?)?, side));
        let parting = pair.parting.map(|row| (row, usize::from(pair.rows[row][0].is_none())));
        let mut stops: Vec<(usize, usize)> =
            [parting, deciding(0), deciding(1)].into_iter().flatten().collect();
        stops.sort_unstable();
        let at =
            self.steps.as_ref().and_then(|steps| Some((pair.row_of(self.side(), steps.step)?, self.side())));
        let next = stops.iter().find(|&&stop| Some(stop) > at).or(stops.first());
        let &(row, side) = next.ok_or("No step stands out in these two.")?;
        self.go_to(Pick { chain: shown[side], step: pair.rows[row][side] }, cx);
        Ok(())
    }

    fn act(&mut self, action: ChainAction, cx: &mut Context<'_>) -> Outcome {
        let unpin = self.unpin.take();
        match action {
            ChainAction::NextChain => cx.shell.then(TabCommand::StepThroughGroups { forwards: true }),
            ChainAction::PreviousChain => cx.shell.then(TabCommand::StepThroughGroups { forwards: false }),
            ChainAction::Pin => self.pin(cx)?,
            ChainAction::Undo if let Some(pin) = unpin => cx.pins.set_order(pin),
            // A chain's own screen would go on to undo a verdict, which is not in sight here.
            ChainAction::Undo => {
                let draft =
                    cx.drafts.get_mut(&cx.workspace.run().chains()[self.selected].text().fingerprint());
                let step =
                    draft.and_then(Draft::undo).ok_or("There is nothing to undo in this candidate.")?;
                self.go_to(Pick { chain: self.selected, step: Some(step) }, cx);
            }
            ChainAction::SaveEdit => self.save_edit(cx)?,
            // Their results need the room of the chain's own screen.
            ChainAction::Explain | ChainAction::Operator => {
                cx.shell.then(TabCommand::OpenChain(self.pick()));
                cx.shell.then(Command::Act(action.into()));
            }
            _ => {
                self.go_to(self.pick(), cx);
                if let Some(steps) = &mut self.steps {
                    steps.act(action, cx)?;
                }
            }
        }
        Ok(())
    }

    /// A saved edit is in no group, so the draft stays to be ranked and pinned.
    fn save_edit(&self, cx: &mut Context<'_>) -> Outcome {
        let original = cx.workspace.run().chains()[self.selected].text().fingerprint();
        let draft = cx.drafts.get_mut(&original).filter(|draft| draft.is_changed());
        let draft = draft.ok_or("There is no change to save.")?;
        draft.kept.push(draft.now.text().fingerprint());
        let saved = draft.to_saved(&cx.shell.live);
        let child = cx.workspace.add_edit(self.selected, saved.clone());
        cx.shell.reviewer.store(cx.workspace.store(), Entry::Edit(saved.into()), &mut cx.shell.jobs);
        let (id, discard) =
            (&cx.workspace.run().chains()[child].id, cx.shell.keys.shown(ChainAction::Discard));
        cx.shell.say(
            Tone::Good,
            format!("Saved as {id}. It stays here until {discard} brings the original back."),
        );
        Ok(())
    }

    /// The side that must outrank the other: the one with the better outcome, or else the selected one.
    fn better_side(&self) -> usize {
        let merit = |chain| match self.standing.entry(chain).and_then(|entry| entry.correct) {
            Some(true) => 1,
            None => 0,
            Some(false) => -1,
        };
        let [first, second] = self.shown().map(merit);
        if first == second { self.side() } else { usize::from(second > first) }
    }

    fn pin(&mut self, cx: &mut Context<'_>) -> Outcome {
        let (shown, better) = (self.shown(), self.better_side());
        let [higher, lower] = [better, 1 - better].map(|side| {
            let chain = &cx.workspace.run().chains()[shown[side]];
            let text = text_now(chain, cx.drafts).owned();
            let id =
                if text.text() == chain.text() { chain.id.clone() } else { format!("{}, edited", chain.id) };
            Chain {
                id,
                problem: text.problem.into(),
                steps: text.steps.into(),
                trajectory: text.trajectory,
                ..Chain::default()
            }
        });
        if higher.steps.is_empty() || lower.steps.is_empty() {
            return Err("This file has no text for the two.".to_owned());
        }
        if higher.text() == lower.text() {
            return Err("The two have the same text, so neither can outrank the other.".to_owned());
        }
        let was_pinned = cx.pins.must_outrank(higher.text(), lower.text());
        let pin = OrderPin { higher, lower, is_pinned: !was_pinned };
        self.unpin = Some(OrderPin { is_pinned: was_pinned, ..pin.clone() });
        cx.pins.set_order(pin);
        let (keys, how) = (&cx.shell.keys, cx.figures.view.grading.aggregation);
        let (order, list) =
            (format!("{} must outrank {}", SIDES[better], SIDES[1 - better]), keys.shown(PageId::Tests));
        let words = match how {
            _ if was_pinned => "The pin is taken away.".to_owned(),
            Aggregation::Min => format!("Pinned: {order}. {list} lists the pins."),
            _ => format!("Pinned: {order}. Test it with --agg {}.", how.name()),
        };
        cx.shell.say(Tone::Accent, words);
        Ok(())
    }
}
