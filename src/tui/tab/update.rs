//! Handing keys, commands and replies to the screen that they are for, and opening and closing screens.

use prmscope_analysis::{Pick, rollouts};
use prmscope_core::text::numbers::counted;
use prmscope_report::page::{Page, Tone};

use super::Tab;
use crate::command::{Outcome, TabCommand, ViewChange};
use crate::event::TabReply;
use crate::jobs::Slot;
use crate::keys::{FindingsAction, GlobalAction, GridAction, Move, ViewAction};
use crate::screens::chain::ChainScreen;
use crate::screens::list::ListScreen;
use crate::screens::page::{PageKind, PageScreen};
use crate::screens::{Context, Freshness, Screen, findings, is_small};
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

    pub fn act_on_finding(&mut self, action: FindingsAction, shell: &mut Shell) -> Outcome {
        let (_, stack, mut cx) = self.split(shell);
        let finding = if let Some(Screen::Page(page)) = stack.last() { page.finding() } else { None };
        findings::act(action, finding.ok_or("No finding is selected.")?, &mut cx)
    }

    /// Hands `update` the list on screen.
    pub fn in_list(
        &mut self,
        shell: &mut Shell,
        update: impl FnOnce(&mut ListScreen, &mut Context<'_>) -> Outcome,
    ) -> Outcome {
        let (_, stack, mut cx) = self.split(shell);
        let Some(Screen::List(list)) = stack.last_mut() else { return Err("Open a list first.".to_owned()) };
        update(list, &mut cx)
    }

    pub fn go(&mut self, movement: Move, shell: &mut Shell) -> Outcome {
        let stays = self.chain_screen().is_some_and(ChainScreen::has_something_open);
        let is_reading = self.chain_screen().is_some_and(|screen| screen.queue.is_none());
        let is_explained =
            is_reading && self.texts().is_some_and(|(text, _)| shell.live.explained(text).is_some());
        if movement == Move::Back && !stays && is_explained {
            shell.live.end_probe(&mut shell.jobs);
            return Ok(());
        }
        if movement == Move::Back && !stays && self.stack.pop().is_some() {
            return Ok(());
        }
        let (grid, stack, mut cx) = self.split(shell);
        match stack.last_mut() {
            None => grid.go(movement, &mut cx),
            Some(Screen::List(list)) => list.go(movement, &mut cx),
            Some(Screen::Chain(chain)) => chain.go(movement, &mut cx),
            Some(Screen::Page(page)) => page.go(movement, &mut cx),
            Some(Screen::Fields(fields)) => fields.go(movement, &mut cx),
            Some(Screen::Plan(plan)) => {
                plan.go(movement, &mut cx);
                Ok(())
            }
            Some(Screen::Tokens(tokens)) => {
                tokens.go(movement, &mut cx.shell.viewport);
                Ok(())
            }
        }
    }

    /// Returns whether it was selected already.
    pub fn select(&mut self, target: Target) -> bool {
        let (selected, row) = match (target, self.stack.last_mut()) {
            (Target::Cell(x, y), None) => return std::mem::replace(&mut self.grid.cursor, (x, y)) == (x, y),
            (Target::Cell(step, _), Some(Screen::Page(page))) => return page.point_to(step as u64),
            (Target::Row(row), Some(Screen::List(list))) => (&mut list.selected, row),
            (Target::Row(row), Some(Screen::Page(page))) => (&mut page.selected, row),
            (Target::Row(row), Some(Screen::Fields(fields))) => (&mut fields.selected, row),
            (Target::Row(row), Some(Screen::Plan(plan))) => (&mut plan.selected, row),
            (Target::Row(row), Some(Screen::Chain(chain))) => (&mut chain.step, row),
            (Target::Cell(..) | Target::Row(_) | Target::Action(_) | Target::Reason(_), _) => return false,
        };
        std::mem::replace(selected, row) == row
    }

    pub fn push(&mut self, screen: Screen, shell: &mut Shell) {
        self.stack.push(screen);
        shell.jobs.abandon(Slot::Screen(self.id, self.stack.len()));
        shell.viewport.scroll.remove(&self.stack.len());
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
            TabCommand::OpenPage(kind) => self.open_page(kind, shell),
            TabCommand::OpenQueue(queue) => self.open_queue(queue, shell)?,
            TabCommand::OpenShare => self.open_share(shell)?,
            TabCommand::StartTask => self.start_task(shell),
            TabCommand::ShowPlan(screen) => self.push(Screen::Plan(screen), shell),
            TabCommand::SetPlan(setting) => self.in_plan(shell, |plan, _| plan.set(setting)),
            TabCommand::SavePlan(replace) => {
                let cursor = self.grid.cursor;
                self.in_plan(shell, |plan, cx| plan.save(replace, cursor, cx));
            }
            TabCommand::TakePlan(plan, path) => self.take_plan(*plan, &path, shell),
            TabCommand::Compare(scorers) => {
                self.open_page(PageKind::Compare, shell);
                if let Some(Screen::Page(page)) = self.stack.last_mut() {
                    page.ranked = scorers;
                }
            }
            TabCommand::ShowDifference => {
                if let Some(Screen::Page(page)) = std::mem::take(&mut self.stack).last() {
                    self.show_difference(&page.ranked);
                }
            }
            TabCommand::SplitGrid { descriptor, metric, query } => {
                self.stack.clear();
                self.change(ViewChange::Columns(descriptor), shell);
                (self.spec.metric, self.spec.query) = (metric.unwrap_or(self.spec.metric), query);
            }
            TabCommand::Revise { version, step, intent } => {
                self.in_chain(shell, |chain, cx| chain.apply_operator(version, step, intent, cx))?;
            }
            TabCommand::DeleteEdit => self.in_chain(shell, ChainScreen::delete_edit)?,
            TabCommand::SetReading(setting) => {
                if let Some(Screen::Fields(fields)) = self.stack.last_mut() {
                    fields.set(setting);
                }
            }
            TabCommand::ShowText(kind, page) => {
                self.push(Screen::Page(PageScreen::reference(kind, page).into()), shell)
            }
            TabCommand::SetNote(subject, note) => {
                self.in_chain(shell, |chain, cx| chain.amend(subject, |it| it.note = note, cx))?
            }
            TabCommand::SetTags(subject, tags) => {
                self.in_chain(shell, |chain, cx| chain.amend(subject, |it| it.tags = tags, cx))?
            }
            TabCommand::TagList(tags) => self.in_list(shell, |list, cx| list.tag(tags, cx))?,
            TabCommand::Retag(revisions) => self.context(shell).retag(revisions),
            TabCommand::GiveReason(reason) => {
                self.in_chain(shell, |chain, cx| chain.give_reason(reason, cx))?
            }
            TabCommand::AskForPath(export) => shell.then(self.path_prompt(export)),
        }
        Ok(())
    }

    /// A training says most on its plot, so it opens there, unless the user is somewhere already.
    pub fn open_if_training(&mut self) {
        if self.stack.is_empty() && rollouts::is_training(self.run()) {
            self.stack.push(Screen::Page(PageScreen::new(PageKind::Training).into()));
        }
    }

    fn open_chain(&mut self, pick: Pick, shell: &mut Shell) {
        let screen = ChainScreen::new(pick, &self.context(shell));
        self.push(Screen::Chain(screen.into()), shell);
    }

    fn open_page(&mut self, kind: PageKind, shell: &mut Shell) {
        if kind == PageKind::About {
            self.see_doubts();
        }
        // One page takes the place of another; a chain being read stays below.
        self.stack.pop_if(|screen| matches!(screen, Screen::Page(_)));
        self.push(Screen::Page(PageScreen::new(kind).into()), shell);
    }

    pub fn toggle_help(&mut self, help: Page, shell: &mut Shell) {
        if self
            .stack
            .pop_if(|screen| matches!(screen, Screen::Page(page) if page.kind == PageKind::Help))
            .is_none()
        {
            self.push(Screen::Page(PageScreen::reference(PageKind::Help, help).into()), shell);
        }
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
                    screen.set_contents(contents);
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
            TabReply::Pins { pins, written } => self.pins.receive(*pins, written),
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
                let switch = shell.keys.shown(GlobalAction::NextScorer);
                shell.say(
                    Tone::Good,
                    format!("Scored {chains} as {track}. {switch} switches to it; {write} writes it."),
                );
                shell.error = failure.or(shell.error.take());
            }
            TabReply::SearchEnded { candidates, failure } => {
                let (scored, key) =
                    (counted(candidates, "candidate"), shell.keys.shown(ViewAction::Certificate));
                shell.say(
                    Tone::Good,
                    format!("Scored {scored}. {key} shows the certificate; {write} writes the archive."),
                );
                shell.error = failure.or(shell.error.take());
            }
            TabReply::Archive(version) => self.receive_version(*version),
            TabReply::ReadAgain(version) => {
                self.receive_version(*version);
                shell.say(Tone::Good, "Read again, with its review.");
            }
            TabReply::Followed { stamp, version } => {
                match version {
                    Some(Ok(version)) => self.receive_version(*version),
                    Some(Err(error)) => {
                        shell.say(Tone::Warning, format!("Still showing the last good reading: {error:#}"))
                    }
                    None => {}
                }
                self.look_at_file(stamp, &mut shell.jobs);
            }
            TabReply::Reloaded(reloaded) => self.receive_reloaded(reloaded),
            TabReply::Written { path, export } => {
                self.note_written(&export);
                shell.say(Tone::Good, format!("Wrote {}", path.display()));
            }
        }
    }
}
