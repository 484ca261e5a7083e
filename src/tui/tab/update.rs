//! Handing keys, commands and replies to the screen that they are for, and opening and closing screens.

use prmscope_analysis::Pick;
use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;

use super::Tab;
use crate::command::{Outcome, TabCommand, ViewChange};
use crate::event::TabReply;
use crate::keys::{Action, GlobalAction, GridAction, Move};
use crate::places::{PageId, Place};
use crate::screens::chain::ChainScreen;
use crate::screens::chain::judging::Subject;
use crate::screens::group::GroupScreen;
use crate::screens::list::ListScreen;
use crate::screens::page::{PageKind, PageScreen};
use crate::screens::{Context, Controls, Freshness, Screen, Text, about, is_small};
use crate::shell::{Shell, Target};

impl Tab {
    pub fn context<'a>(&'a mut self, shell: &'a mut Shell) -> Context<'a> {
        self.split(shell).2
    }

    /// Hands `update` the chain on screen.
    pub fn in_chain(
        &mut self,
        shell: &mut Shell,
        update: impl FnOnce(&mut ChainScreen, &mut Context<'_>) -> Outcome,
    ) -> Outcome {
        let (_, stack, mut cx) = self.split(shell);
        let Some(Screen::Chain(screen)) = stack.last_mut() else {
            return Err("Open a chain first.".to_owned());
        };
        update(screen, &mut cx)
    }

    pub fn act_on_grid(&mut self, action: GridAction, shell: &mut Shell) -> Outcome {
        let (grid, _, mut cx) = self.split(shell);
        grid.act(action, &mut cx)
    }

    /// Hands `update` the list on screen.
    fn in_list(
        &mut self,
        shell: &mut Shell,
        update: impl FnOnce(&mut ListScreen, &mut Context<'_>) -> Outcome,
    ) -> Outcome {
        let (_, stack, mut cx) = self.split(shell);
        let Some(Screen::List(list)) = stack.last_mut() else { return Err("Open a list first.".to_owned()) };
        update(list, &mut cx)
    }

    /// Hands the action to the screen in front.
    pub fn act(&mut self, action: Action, shell: &mut Shell) -> Outcome {
        let has_something_open = match self.screen() {
            Some(Screen::Chain(chain)) => chain.has_something_open(),
            Some(Screen::Group(group)) => group.has_something_open(),
            Some(_) | None => false,
        };
        if action == Move::Back.into() && !has_something_open {
            let is_reading = self.chain_screen().is_some_and(|screen| screen.queue.is_none());
            if is_reading && self.texts().is_some_and(|(text, _)| shell.live.explained(text).is_some()) {
                shell.live.end_probe(&mut shell.jobs);
                return Ok(());
            }
            if self.go_back(shell) {
                return Ok(());
            }
        }
        let (grid, stack, mut cx) = self.split(shell);
        stack.last_mut().map_or(grid as &mut dyn Controls, Screen::controls_mut).update(action, &mut cx)
    }

    pub fn take_text(&mut self, text: Text, shell: &mut Shell) {
        let (_, stack, mut cx) = self.split(shell);
        let outcome =
            stack.last_mut().map_or(Ok(()), |screen| screen.controls_mut().take_text(text, &mut cx));
        shell.explain(outcome);
    }

    /// Returns whether it was selected already.
    pub fn select(&mut self, target: Target) -> bool {
        self.stack.last_mut().map_or(&mut self.grid as &mut dyn Controls, Screen::controls_mut).select(target)
    }

    pub fn carry_out(&mut self, command: TabCommand, shell: &mut Shell) -> Outcome {
        match command {
            TabCommand::Change(change) => self.change(change, shell),
            TabCommand::OpenList { title, source } => {
                let (figures, cursor) = (self.figures.clone(), self.grid.cursor);
                self.context(shell).answer(move || {
                    Ok(TabCommand::ShowList(ListScreen::new(title, source, &figures, cursor)).into())
                });
            }
            TabCommand::ShowList(mut list) => {
                // The figures may have moved on while a job made it.
                if !is_small(self.run()) {
                    list.freshness = Freshness::Behind;
                }
                self.push(Screen::List(list), shell);
            }
            TabCommand::OpenChain(pick) => self.open_chain(pick, shell),
            TabCommand::StepThroughList { forwards } => {
                let [.., Screen::List(list), Screen::Chain(screen)] = &mut self.stack[..] else {
                    return Err("This chain was not opened from a list.".to_owned());
                };
                let pick = list.step_from(screen.chain, forwards).ok_or("That was the end of the list.")?;
                self.stack.pop();
                self.open_chain(pick, shell);
            }
            TabCommand::OpenGroup(chain) => self.open_group(chain, shell)?,
            TabCommand::StepThroughGroups { forwards } => {
                let [.., Screen::Page(page), Screen::Group(_)] = &mut self.stack[..] else {
                    return Err("This group was not opened from a list of groups.".to_owned());
                };
                let chain = page.step_to_group(self.workspace.run(), forwards)?;
                self.stack.pop();
                self.open_group(chain, shell)?;
            }
            TabCommand::OpenTopic(kind, topic) => {
                self.push(Screen::Page(PageScreen { topic, ..PageScreen::new(kind) }.into()), shell)
            }
            TabCommand::OpenPage(page) => self.open_page(page, shell),
            TabCommand::ShowRoot(page, screen) => self.enter(page, vec![*screen], shell),
            TabCommand::Probe(kind) => self.context(shell).probe(kind),
            TabCommand::StartReview => self.start_review(TabCommand::OpenQueue, shell)?,
            TabCommand::StartReviewAtOnce => self.start_review_at_once(shell)?,
            TabCommand::PickName(name) => self.pick_name(name, shell),
            TabCommand::Merge(source) => self.merge(source, shell)?,
            TabCommand::OfferQueues => self.offer_queues(shell),
            TabCommand::OpenQueue(queue) => self.open_queue(queue, None, shell)?,
            TabCommand::OpenQueueWithGuidelines(queue) => self.open_queue(queue, Some(0), shell)?,
            TabCommand::OpenShare => self.open_share(shell)?,
            TabCommand::StartTask => self.start_task(shell),
            TabCommand::ShowPlan(screen) => self.enter(PageId::Plan, vec![Screen::Plan(screen)], shell),
            TabCommand::SetPlan(setting) => self.in_plan(shell, |plan, _| plan.set(setting)),
            TabCommand::SavePlan(replace) => {
                let cursor = self.grid.cursor;
                self.in_plan(shell, |plan, cx| plan.save(replace, cursor, cx));
            }
            TabCommand::TakePlan(plan, path) => self.take_plan(*plan, &path, shell),
            TabCommand::Compare(compared) => self.compare(compared, shell),
            TabCommand::ShowDifference(scorers) => {
                self.open_page(PageId::Grid, shell);
                self.show_difference(&scorers);
            }
            TabCommand::SwitchScorer(scorer) => self.switch_scorer(scorer, shell),
            TabCommand::SplitGrid { descriptor, metric, query } => {
                self.open_page(PageId::Grid, shell);
                self.change(ViewChange::Columns(descriptor), shell);
                (self.spec.metric, self.spec.query) = (metric.unwrap_or(self.spec.metric), query);
            }
            TabCommand::Revise { version, step, intent } => {
                self.in_chain(shell, |chain, cx| chain.apply_operator(version, step, intent, cx))?;
            }
            TabCommand::GoTo(destination) => {
                self.in_chain(shell, |chain, cx| chain.go_to(destination, cx))?
            }
            TabCommand::DeleteEdit => self.in_chain(shell, ChainScreen::delete_edit)?,
            TabCommand::SetReading(setting) => {
                if let Some(Screen::Fields(fields)) = self.stack.last_mut() {
                    fields.set(setting);
                }
            }
            TabCommand::ShowText(kind, page) => self.show_once(PageScreen::given(kind, page), shell),
            TabCommand::SetNote(subject, note) => {
                self.in_chain(shell, |chain, cx| chain.amend(subject, |it| it.note = note, cx))?
            }
            TabCommand::SetTags(subject, tags) => {
                self.in_chain(shell, |chain, cx| chain.amend(subject, |it| it.tags = tags, cx))?
            }
            TabCommand::SetStepTags(step, tags) => self.in_chain(shell, |chain, cx| {
                chain.amend(Subject::OnScreen, |it| it.set_step_tags(step, tags), cx)
            })?,
            TabCommand::TagList(tags) => self.in_list(shell, |list, cx| list.tag(tags, cx))?,
            TabCommand::TakeVerdicts(step) => self.context(shell).take_step(*step),
            TabCommand::GiveReason(reason) => {
                self.in_chain(shell, |chain, cx| chain.give_reason(reason, cx))?
            }
            TabCommand::Ask(asking) => self.ask(asking, shell)?,
            TabCommand::Check(checking) => self.check(checking, shell)?,
            TabCommand::AskForPath(export) => shell.then(self.path_prompt(export)),
        }
        Ok(())
    }

    fn open_chain(&mut self, pick: Pick, shell: &mut Shell) {
        let screen = ChainScreen::new(pick, &self.context(shell));
        self.push(Screen::Chain(screen.into()), shell);
    }

    fn open_group(&mut self, chain: usize, shell: &mut Shell) -> Outcome {
        let screen = GroupScreen::around(chain, &self.context(shell))?;
        self.push(Screen::Group(screen.into()), shell);
        Ok(())
    }

    pub fn open_about(&mut self, shell: &mut Shell) {
        self.see_doubts();
        self.show_once(PageScreen::new(&about::PAGE), shell);
    }

    /// Above the screen in front, or in its place if that is of the same kind.
    fn show_once(&mut self, screen: PageScreen, shell: &mut Shell) {
        self.stack.pop_if(|open| matches!(open, Screen::Page(open) if open.kind.is(screen.kind)));
        self.push(Screen::Page(screen.into()), shell);
    }

    /// Whether a page of this kind is among the open screens.
    pub fn shows(&self, kind: &PageKind) -> bool {
        self.stack.iter().any(|screen| matches!(screen, Screen::Page(page) if page.kind.is(kind)))
    }

    pub fn receive(&mut self, reply: TabReply, shell: &mut Shell) {
        let write = shell.keys.shown(GlobalAction::Export);
        match reply {
            TabReply::Figures(figures) => self.show(*figures),
            TabReply::Rows { depth, rows } => {
                if let Some(Screen::List(list)) = self.stack.get_mut(depth - 1) {
                    list.set_rows(rows);
                }
            }
            TabReply::Page { depth, contents } => {
                if let Some(Screen::Page(screen)) = self.stack.get_mut(depth - 1) {
                    screen.set_contents(*contents);
                }
            }
            TabReply::Preview { depth, preview } => {
                if let Some(Screen::Fields(screen)) = self.stack.get_mut(depth - 1) {
                    screen.preview = *preview;
                }
            }
            TabReply::PlanPreview { depth, preview } => {
                if let Some(Screen::Plan(screen)) = self.stack.get_mut(depth - 1) {
                    screen.preview = preview;
                }
            }
            TabReply::Headline(found) => self.headline.found = Some(found),
            TabReply::Pins { pins, written } => {
                self.pins.receive(*pins, written);
                self.renew_offers();
            }
            TabReply::Reread(reread) => {
                match reread.warning() {
                    Some(warning) => shell.say(Tone::Warning, warning),
                    None => shell.say(Tone::Good, "Read as you chose. It will open this way the next time."),
                }
                self.receive_reread(*reread, &mut shell.jobs);
            }
            TabReply::Scores(scores) => self.workspace.add_scores(*scores),
            TabReply::ScoringEnded { track, chains, failure } => {
                let chains = counted(chains, "chain");
                let switch = match *self.spec.grading.scorer == *track {
                    true => String::new(),
                    false => format!("{} switches to it; ", shell.keys.shown(GlobalAction::PickScorer)),
                };
                shell.say(Tone::Good, format!("Scored {chains} as {track}. {switch}{write} writes it."));
                shell.error = failure.or(shell.error.take());
            }
            TabReply::SearchEnded { candidates, failure } => {
                let stress = match self.page().place() {
                    Place::Stress => String::new(),
                    _ => format!("{} shows what was found; ", shell.keys.shown(Place::Stress)),
                };
                let scored = counted(candidates, "candidate");
                shell.say(Tone::Good, format!("Scored {scored}. {stress}{write} writes the archive."));
                shell.error = failure.or(shell.error.take());
            }
            TabReply::Archive(version) => self.receive_version(*version),
            TabReply::ReadAgain { version, remark } => {
                self.receive_version(*version);
                shell.say(Tone::Good, remark);
            }
            TabReply::Refused(refusal) => self.receive_refusal(*refusal, shell),
            TabReply::Asking(reply) => self.take_answers(reply, shell),
            TabReply::Merged(merged) => self.take_merged(&merged, shell),
            TabReply::Followed { stamp, version } => {
                if let Some(version) = version {
                    self.receive_followed(version, shell);
                }
                self.look_at_file(stamp, &mut shell.jobs);
            }
            TabReply::Reloaded(reloaded) => self.receive_reloaded(reloaded),
            TabReply::Written { path, export } => {
                self.note_written(&export, shell);
                shell.say(Tone::Good, format!("Wrote {}", path.display()));
            }
        }
    }
}
