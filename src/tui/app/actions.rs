//! Which part of the UI carries out each action.

use prmscope_core::text::numbers;
use prmscope_report::page::Tone;
use strum::VariantArray;

use super::App;
use crate::command::{Command, Outcome, TabCommand};
use crate::dialog::{self, Dialog, Purpose, item};
use crate::jobs::Effect;
use crate::keys::{self, AboutAction, Action, GlobalAction, Move, Scope, ViewAction};
use crate::screens::list::Source;
use crate::screens::page::{self, PageKind};
use crate::screens::{Screen, help};
use crate::tab::TabId;
use crate::tab::command_line::{Opening, flag_value};
use crate::tab::grading::Aim;
use crate::theme::Palette;
use crate::{background, live};

impl App {
    pub(super) fn act(&mut self, action: Action) -> Outcome {
        let (tab, shell) = self.front();
        match action {
            Action::Moving(movement) if shell.dialog.is_some() => {
                self.tell_dialog(dialog::Input::Move(movement))
            }
            Action::Field(action) => self.tell_dialog(dialog::Input::Field(action)),
            Action::Moving(movement) => tab.go(movement, shell)?,
            Action::Grid(action) => tab.act_on_grid(action, shell)?,
            Action::List(action) => tab.in_list(shell, |list, cx| list.act(action, cx))?,
            Action::Chain(action) => tab.in_chain(shell, |chain, cx| chain.act(action, cx))?,
            Action::Editor(action) => tab.in_chain(shell, |chain, cx| chain.act_in_editor(action, cx))?,
            Action::Changes(action) => tab.in_chain(shell, |chain, cx| chain.act_on_changes(action, cx))?,
            Action::Verdict(action) => tab.in_chain(shell, |chain, cx| chain.judge(action, cx))?,
            Action::Review(action) => tab.in_chain(shell, |chain, cx| chain.act_in_queue(action, cx))?,
            Action::Plan(action) => tab.in_plan(shell, |plan, cx| plan.act(action, cx)),
            Action::Findings(action) => tab.act_on_finding(action, shell)?,
            Action::Edits(action) => page::act_on_edits(action, &mut tab.context(shell)),
            Action::Certificate(action) => page::act_on_certificate(action, &mut tab.context(shell)),
            Action::Compare(action) => page::act_on_comparison(action, &mut tab.context(shell)),
            Action::About(AboutAction::ChooseFields) => tab.choose_fields(shell)?,
            Action::Fields(action) => tab.in_fields(shell, |fields, cx| fields.act(action, cx))?,
            Action::Tour(action) => self.act_in_tour(action)?,
            Action::Views(action) => self.open_view(action)?,
            Action::Global(action) => self.act_anywhere(action)?,
        }
        Ok(())
    }

    /// What `--view` and `--chain` ask for.
    pub fn open(&mut self, view: Opening, chain: Option<usize>) {
        let (tab, shell) = self.front();
        let mut act = |action: ViewAction| shell.then(Command::Act(action.into()));
        match view {
            Opening::Grid => {}
            Opening::Chains => act(ViewAction::AllChains),
            Opening::Metrics => act(ViewAction::Metrics),
            Opening::Findings => act(ViewAction::Findings),
            Opening::Edits => act(ViewAction::EditKinds),
            Opening::Certificate => act(ViewAction::Certificate),
            Opening::Ranking => act(ViewAction::Ranking),
            Opening::BestOfN => act(ViewAction::BestOfN),
            Opening::Training => act(ViewAction::Training),
            Opening::Agreement => act(ViewAction::Agreement),
            Opening::About => act(ViewAction::About),
            Opening::Compare => match &tab.spec.grading.rival {
                Some(old) => {
                    shell
                        .then(TabCommand::Compare(vec![old.scorer.clone(), tab.spec.grading.scorer.clone()]));
                }
                None => act(ViewAction::Compare),
            },
            Opening::Cell => shell.then(Command::Act(Move::Open.into())),
            Opening::Review => {
                let outcome = tab.start_review(shell);
                shell.explain(outcome);
            }
        }
        self.chain_to_open = chain;
    }

    fn open_view(&mut self, action: ViewAction) -> Outcome {
        let (tab, shell) = self.front();
        let mut open = |kind| shell.then(TabCommand::OpenPage(kind));
        match action {
            ViewAction::Metrics => open(PageKind::Metrics),
            ViewAction::Findings => open(PageKind::Findings),
            ViewAction::EditKinds => open(PageKind::Edits),
            ViewAction::Certificate => open(PageKind::Certificate),
            ViewAction::BestOfN => open(PageKind::BestOfN),
            ViewAction::Training => open(PageKind::Training),
            ViewAction::Agreement => open(PageKind::Agreement),
            ViewAction::About => open(PageKind::About),
            ViewAction::PickView => self.offer_actions("Views", &[Scope::Views]),
            ViewAction::Home => tab.stack.clear(),
            ViewAction::AllChains => {
                tab.stack.clear();
                shell.then(TabCommand::OpenList {
                    title: "All chains".to_owned(),
                    source: Source::Everything,
                });
            }
            ViewAction::Review => tab.offer_review(shell)?,
            ViewAction::Plan => tab.offer_plan(shell),
            ViewAction::Adjudicate => {
                let queue = tab.workspace.adjudication_queue(&shell.reviewer.name, tab.settings.seed);
                shell.then(TabCommand::OpenQueue(queue.ok_or(
                    "No disagreement is open. There is one when two annotators judge an item differently.",
                )?));
            }
            ViewAction::Ranking => self.offer_rankings(),
            ViewAction::Suite => tab.offer_suites(shell)?,
            ViewAction::Compare => self.offer_rivals()?,
        }
        Ok(())
    }

    fn act_anywhere(&mut self, action: GlobalAction) -> Outcome {
        let tabs = self.tabs.len();
        let (tab, shell) = self.front();
        match action {
            GlobalAction::Filter => shell.then(Dialog::filter(&tab.spec.query, tab.view())),
            GlobalAction::SavedFilters => self.offer_filters()?,
            GlobalAction::Palette => self.offer_actions("Commands", &self.screen_scopes()),
            GlobalAction::Help => {
                let help = help::help(
                    &help::concepts::on_screen(self.tab()),
                    &self.shell.keys,
                    &self.screen_scopes(),
                    self.tab().answers(),
                );
                let (tab, shell) = self.front();
                tab.toggle_help(help, shell);
            }
            GlobalAction::Notes => {
                let notes = shell.notes.read().ok_or("There are no notes.")?;
                tab.stack
                    .pop_if(|screen| matches!(screen, Screen::Page(page) if page.kind == PageKind::Notes));
                shell.then(TabCommand::ShowText(PageKind::Notes, notes));
            }
            GlobalAction::NextRun => self.move_among_tabs(1)?,
            GlobalAction::PreviousRun => self.move_among_tabs(tabs - 1)?,
            GlobalAction::NextScorer => tab.next_scorer(shell)?,
            GlobalAction::NextAggregation => tab.next_aggregation(),
            GlobalAction::NextCounting => tab.next_counting(),
            GlobalAction::LowerCut => tab.lower_cut(),
            GlobalAction::RaiseCut => tab.raise_cut(),
            GlobalAction::SetCut => {
                shell.then(Dialog::suggestion("Cut", &numbers::cut(tab.spec.grading.cut), Purpose::Cut))
            }
            GlobalAction::CutForPrecision => tab.cut_for(Aim::Precision(0.95), shell),
            GlobalAction::CutForFalseAlarms => tab.cut_for(Aim::FalseAlarms(0.03), shell),
            GlobalAction::PickModel => {
                let (recorded, current) = (tab.spec.grading.scorer.clone(), shell.live.options.model.clone());
                let head = tab.run().model_of(&recorded).and_then(|model| model.head);
                tab.context(shell).answer_from_disk(move || {
                    Ok(live::model_picker(&recorded, head.as_deref(), &current).into())
                });
            }
            GlobalAction::ScoreInView => background::offer_scoring(tab, shell)?,
            GlobalAction::Search => background::offer_search(tab, shell)?,
            GlobalAction::Attack => self.offer_attack()?,
            GlobalAction::Stop => {
                let slot = tab.stoppable().into_iter().find(|&it| shell.jobs.is_running(it));
                shell.jobs.stop(slot.ok_or("Nothing is running.")?);
            }
            GlobalAction::Export => tab.offer_exports(shell),
            GlobalAction::CopyCommand => self.copy_command()?,
            GlobalAction::OpenRun => shell.then(Dialog::prompt("Open", "", Purpose::RunToOpen)),
            GlobalAction::Reload => tab.reload(&mut shell.jobs)?,
            GlobalAction::ToggleRaw => {
                shell.shows_raw ^= true;
                let readable = "LaTeX made readable. The model always gets the text as typed.";
                shell.say(Tone::Plain, if shell.shows_raw { "Text as typed." } else { readable });
            }
            GlobalAction::PickTheme => {
                let items =
                    Palette::VARIANTS.iter().map(|&it| item(flag_value(it), "", Command::SetTheme(it)));
                shell.then(Dialog::picker("Theme", items.collect(), shell.theme.palette as usize));
            }
            GlobalAction::ToggleMouse => {
                shell.has_mouse ^= true;
                shell.jobs.effects.push(Effect::CaptureMouse(shell.has_mouse));
                let text =
                    if shell.has_mouse { "The mouse clicks and scrolls." } else { "The mouse selects text." };
                shell.say(Tone::Plain, text);
            }
            GlobalAction::Suspend => shell.jobs.effects.push(Effect::Suspend),
            GlobalAction::Quit => self.ask_to_quit(),
        }
        Ok(())
    }

    fn move_among_tabs(&mut self, places: usize) -> Outcome {
        if self.tabs.len() == 1 {
            let key = self.shell.keys.shown(GlobalAction::OpenRun);
            return Err(format!("Only one run is open; {key} opens another."));
        }
        self.show_tab(TabId((self.current.0 + places) % self.tabs.len()));
        Ok(())
    }

    fn offer_actions(&mut self, title: &str, scopes: &[Scope]) {
        let mut items = Vec::new();
        for binding in keys::bindings(scopes) {
            if !matches!(
                binding.action,
                Action::Moving(_)
                    | Action::Global(GlobalAction::Palette)
                    | Action::Views(ViewAction::PickView)
            ) && let Some(description) = help::description(binding, self.tab().answers())
            {
                let keys = self.shell.keys.working(binding.action, scopes).join(" ");
                items.push(item(description, keys, Command::Act(binding.action)));
            }
        }
        self.shell.then(Dialog::picker(title, items, 0));
    }

    fn copy_command(&mut self) -> Outcome {
        let mut other = None;
        if let Some(PageKind::BeforeAndAfter(tab)) = self.tab().page_kind() {
            other = self.tabs[tab.0].workspace.source();
        }
        let (mut flags, model) = (self.flags.clone(), &self.shell.live.options.model);
        flags.set(
            "model",
            (model != prmscope_model::STARTER).then(|| prmscope_report::provenance::runnable_model(model)),
        );
        // The first cut may have decided this, and the cut has moved since.
        flags.switch("raw-scores", self.read_options.raw_scores && !self.tab().run().choice.logits);
        let words = self.tab().arguments(other, flags);
        let words = words.ok_or("No file holds this run yet, so no command opens it.")?;
        let command = format!("prmscope {}", words.join(" "));
        let advice = if command.contains('…') { ", with … for what may be a secret" } else { "" };
        self.shell.say(Tone::Plain, format!("Copied{advice}: {command}"));
        self.shell.jobs.effects.push(Effect::Copy(command));
        Ok(())
    }
}
