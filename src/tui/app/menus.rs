//! The menus, the list of commands and the list of runs, and why an action cannot be done now.

use prmscope_core::text::numbers::{self, counted};

use super::App;
use crate::command::Command;
use crate::dialog::{Dialog, Item, Menu, MenuItem, item};
use crate::jobs::Slot;
use crate::keys::{
    self, AboutAction, Action, Binding, CertificateAction, CompareAction, EditsAction, GlobalAction,
    GridAction, MenuKind, Move, Scope, SelectionAction, WorkAction,
};
use crate::places::Place;
use crate::screens::reader::NOTHING_TO_CHECK;
use crate::screens::review::NO_DISAGREEMENT;
use crate::screens::{Screen, Wording, help};

/// The options menu lists them on every screen.
const AXES: [GridAction; 3] = [GridAction::PickX, GridAction::PickY, GridAction::PickMetric];

/// What it makes is kept, so it must not be made of a part that nobody chose.
fn needs_the_whole_run(action: Action) -> bool {
    use GlobalAction::{Attack, Compare, Diagnose, Export, Perturb, Rank, Search};
    match action {
        Action::Selection(_) => true,
        Action::Places(place) => place == Place::Review,
        Action::Pages(page) => page.place() == Place::Review,
        Action::Global(action) => {
            matches!(action, Export | Diagnose | Perturb | Search | Attack | Compare | Rank)
        }
        _ => false,
    }
}

impl App {
    /// In few enough words for a row of a menu. [`Self::act`] refuses with the same words.
    pub fn why_not(&self, action: Action) -> Option<&'static str> {
        let (tab, jobs) = (self.tab(), &self.shell.jobs);
        if let (Action::Work(WorkAction::Start), Some(Screen::Page(page))) = (action, tab.screen()) {
            return self.why_not(page.kind.work.as_ref()?.action);
        }
        if (tab.reading.is_partial || tab.reading.is_outdated) && needs_the_whole_run(action) {
            return Some("The file is not yet read to its end.");
        }
        let busy = jobs.is_running(Slot::Background).then_some("The model is still at other work.");
        let why_not = match action {
            // A tour could type any server's address, which would get the user's key and their chains.
            Action::Selection(SelectionAction::Ask) if self.tour.is_some() => Some("A tour asks no server."),
            Action::Selection(SelectionAction::Score | SelectionAction::Ask) => busy,
            Action::About(AboutAction::ChooseFields) => {
                tab.reading.origin.is_none().then_some("Only a file can be read again; use --map.")
            }
            Action::Global(action) => match action {
                GlobalAction::Diagnose
                | GlobalAction::Perturb
                | GlobalAction::Search
                | GlobalAction::Attack => busy,
                GlobalAction::PickScorer | GlobalAction::NextScorer => {
                    (tab.run().scorers().len() < 2).then_some("This run has no other scorer.")
                }
                GlobalAction::NextRun | GlobalAction::PreviousRun => {
                    (self.tabs.len() == 1).then_some("Only one run is open.")
                }
                GlobalAction::NextPage | GlobalAction::PreviousPage => {
                    (tab.shown_page().turned(1) == tab.shown_page()).then_some("This place has one page.")
                }
                GlobalAction::Adjudicate => {
                    let verdicts = tab.workspace.verdicts();
                    (!verdicts.judged_chains().any(|chain| verdicts.is_contested(chain)))
                        .then_some(NO_DISAGREEMENT)
                }
                GlobalAction::CheckReader => {
                    tab.workspace.checkable_fields().is_empty().then_some(NOTHING_TO_CHECK)
                }
                GlobalAction::Reload => {
                    tab.reading.origin.is_none().then_some("Only a file can be read again.")
                }
                _ => None,
            },
            _ => None,
        };
        tab.front().why_not(action, tab).or(why_not)
    }

    /// What the screen in front calls it, or else the table.
    pub fn wording(&self, binding: &Binding) -> Wording {
        let label = binding.menu.map_or("", |(_, label)| label);
        self.tab().front().wording(binding.action).unwrap_or(Wording { hint: binding.hint, label })
    }

    fn menu_item(&self, binding: &Binding) -> MenuItem {
        let action = binding.action;
        let is_elsewhere = action.scope() == Scope::Grid && self.tab().screen().is_some();
        MenuItem {
            action,
            key: self.shell.keys.keys(action).first().copied(),
            label: self.wording(binding).label,
            value: self.value(action),
            why_not: if is_elsewhere { Some("This is an option of the grid.") } else { self.why_not(action) },
        }
    }

    /// Of an option.
    fn value(&self, action: Action) -> Option<String> {
        let tab = self.tab();
        let (grading, assumed) = (&tab.spec.grading, tab.settings.assumptions);
        let assumption = |value: Option<f64>| value.map_or("not assumed".to_owned(), numbers::compact);
        Some(match action {
            Action::Global(GlobalAction::PickScorer) => grading.scorer.to_string(),
            Action::Global(GlobalAction::SetCut) => numbers::cut(grading.cut),
            Action::Global(GlobalAction::NextAggregation) => grading.aggregation.name().to_owned(),
            Action::Global(GlobalAction::NextCounting) => tab.spec.counting.name().to_owned(),
            Action::Global(GlobalAction::PickModel) => self.shell.live.name(),
            Action::Global(GlobalAction::Details) => {
                if self.shell.shows_details { "shown" } else { "hidden" }.to_owned()
            }
            Action::Compare(CompareAction::ToggleEqual) => {
                if tab.spec.shares_cut { "one shared cut" } else { "equal false alarms" }.to_owned()
            }
            Action::Edits(EditsAction::SplitBy) => {
                tab.settings.split.as_ref().map_or("nothing".to_owned(), |split| split.name(tab.run()))
            }
            Action::Certificate(CertificateAction::SetLipschitz) => assumption(assumed.lipschitz),
            Action::Certificate(CertificateAction::SetGap) => assumption(assumed.gap),
            Action::Certificate(CertificateAction::SetThreshold) => assumption(Some(assumed.threshold)),
            other => return tab.front().value(other, tab),
        })
    }

    pub(super) fn open_menu(&mut self) {
        let scopes = self.screen_scopes();
        let others = keys::bindings(&scopes).filter(|binding| binding.action != Move::Open.into());
        let items = [Action::from(Move::Open).binding()]
            .into_iter()
            .chain(others)
            .filter(|binding| !matches!(binding.menu, Some((MenuKind::Options, _))))
            .map(|binding| self.menu_item(binding))
            .filter(|item| !item.label.is_empty());
        let menu = Menu::new(self.tab().front().selection(self.tab()), items.collect());
        self.shell.then(Dialog::Menu(menu));
    }

    pub(super) fn open_options(&mut self) {
        let scopes = self.screen_scopes();
        let is_option = |binding: &&Binding| matches!(binding.menu, Some((MenuKind::Options, _)));
        let axes = AXES.map(Action::from);
        let (global, own): (Vec<_>, Vec<_>) = keys::bindings(&scopes)
            .filter(|binding| is_option(binding) && !axes.contains(&binding.action))
            .partition(|binding| binding.action.scope() == Scope::Global);
        let bindings = axes.map(Action::binding).into_iter().chain(global).chain(own);
        let menu = Menu::new("Options".to_owned(), bindings.map(|binding| self.menu_item(binding)).collect());
        self.shell.then(Dialog::Menu(menu));
    }

    /// Found by its description or its name.
    fn command_item(&self, binding: &Binding, scopes: &[Scope]) -> Option<Item> {
        let description = help::description(binding, self.tab().answers())?;
        let (keys, action) = (&self.shell.keys, binding.action);
        let key = match keys.has_own_key(action) {
            true => keys.working(action, scopes).into_iter().next().unwrap_or_default(),
            false => keys.shown(action),
        };
        Some(Item { name: binding.name, ..item(description, key, Command::Act(action)) })
    }

    pub(super) fn offer_commands(&mut self) {
        let scopes = self.screen_scopes();
        let is_offered = |binding: &&Binding| {
            !matches!(
                binding.action,
                Action::Moving(_) | Action::Global(GlobalAction::Palette | GlobalAction::NothingToUndo)
            )
        };
        let items =
            keys::bindings(&scopes).filter(is_offered).filter_map(|it| self.command_item(it, &scopes));
        self.shell.then(Dialog::picker("Commands", items.collect(), 0));
    }

    pub(super) fn offer_pages(&mut self) {
        let others =
            [GlobalAction::Compare, GlobalAction::Test, GlobalAction::Adjudicate, GlobalAction::About];
        let others = others.map(Action::from).into_iter().chain([SelectionAction::Review.into()]);
        let bindings = Scope::Pages.bindings().iter().chain(others.map(Action::binding));
        let items = bindings.filter_map(|binding| self.command_item(binding, Scope::ALL));
        self.shell.then(Dialog::picker("Pages", items.collect(), 0));
    }

    /// The other run opens on the same page.
    pub(super) fn offer_runs(&mut self) {
        let (page, mut items) = (self.tab().shown_page(), Vec::new());
        for tab in &self.tabs {
            items.push(item(
                &tab.run().name,
                counted(tab.run().chains().len(), "chain"),
                Command::ShowRun(tab.id, page),
            ));
        }
        for (label, action) in
            [("open another…", GlobalAction::OpenRun), ("about this run", GlobalAction::About)]
        {
            items.push(item(label, self.shell.keys.shown(action), Command::Act(action.into())));
        }
        self.shell.then(Dialog::picker("Runs", items, self.current.0));
    }
}
