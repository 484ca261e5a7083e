//! Choosing the field for each part of a chain, while the first chain shows what comes of it.

pub mod keys;
mod view;

use std::time::Duration;

use prmscope_core::chain::{Chain, FieldChoice, FieldSummary, HowRead, Run, escaped};
use prmscope_core::text::{one_line, pad};
use prmscope_workflow::jobs::choices::choice_in;
use prmscope_workflow::jobs::load::{Mapping, Offered, Refusal, Role};
use prmscope_workflow::jobs::origin::Origin;

use super::Context;
use crate::command::{Command, Outcome, TabCommand};
use crate::dialog::{Dialog, Purpose, item};
use crate::event::{Reply, TabReply};
use crate::jobs::{Jobs, Slot};
use crate::keys::{FieldsAction, Move};
use crate::tab::TabId;

/// Lets a held key pass over fields without a reading for each.
const PAUSE: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldRow {
    Part(Role),
    LabelBase,
    Logits,
    Separator,
    Jq,
    Encoding,
}

/// With what each is for. The most needed come first.
const ROWS: [(FieldRow, &str); 22] = [
    (FieldRow::Encoding, "How the file's bytes stand for letters"),
    (FieldRow::Part(Role::Steps), "The steps: a list, or one text to cut"),
    (FieldRow::Part(Role::Problem), "The question that the steps answer"),
    (FieldRow::Part(Role::Scores), "A score for each step, or one for the chain"),
    (FieldRow::Part(Role::Labels), "The truth about each step"),
    (FieldRow::Part(Role::FirstError), "The number of the first wrong step"),
    (FieldRow::Part(Role::Wrong), "The numbers of all the wrong steps"),
    (FieldRow::Part(Role::Correct), "Whether the final answer is right"),
    (FieldRow::LabelBase, "The number that labels give to the first step"),
    (FieldRow::Logits, "Whether scores are logits, to turn into probabilities"),
    (FieldRow::Separator, "Where steps that come as one text are cut"),
    (FieldRow::Jq, "A jq filter that makes chains of each record, for any other shape"),
    (FieldRow::Part(Role::Id), "What names a chain, and joins it across files"),
    (FieldRow::Part(Role::Group), "What the candidates for one problem share"),
    (FieldRow::Part(Role::Prediction), "A judge's first wrong step"),
    (FieldRow::Part(Role::Critique), "What a judge wrote"),
    (FieldRow::Part(Role::Scorer), "The name of the scorer, record by record"),
    (FieldRow::Part(Role::Records), "A list or an object with a chain in each entry"),
    (FieldRow::Part(Role::StepIndex), "The step's number, where each row is one step"),
    (FieldRow::Part(Role::Objective), "An elite's objective"),
    (FieldRow::Part(Role::Cell), "An elite's cell: one field, or one for each axis"),
    (FieldRow::Part(Role::Measures), "An elite's measures"),
];
const SEPARATORS: [&str; 4] = ["\n\n", "\n", "ки", "<extra_0>"];
const ENCODINGS: [&str; 9] = [
    "gb18030",
    "big5",
    "shift_jis",
    "euc-kr",
    "windows-1250",
    "windows-1251",
    "windows-1252",
    "utf-16le",
    "utf-16be",
];

impl FieldRow {
    pub fn name(self) -> &'static str {
        match self {
            Self::Part(role) => role.name(),
            Self::LabelBase => "label base",
            Self::Logits => "logits",
            Self::Separator => "separator",
            Self::Jq => "jq filter",
            Self::Encoding => "encoding",
        }
    }
}

/// One change to the choice. `None` leaves the matter to the reader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldSetting {
    Field(Role, Option<String>),
    FurtherScorer(String),
    /// One more field of an elite's cell or measures.
    FurtherAxis(Role, String),
    LabelBase(Option<u8>),
    Logits(bool),
    Separator(Option<String>),
    Jq(Option<String>),
    Encoding(Option<String>),
}

/// What a reading of the file's start gave.
pub struct Preview {
    pub reading: HowRead,
    pub first: Option<Chain>,
    pub chains: usize,
    pub skipped: usize,
}

impl Preview {
    fn of(run: &Run) -> Self {
        let (first, chains) = (run.chains().iter().next().cloned(), run.chains().len());
        Self { reading: run.reading.clone(), first, chains, skipped: run.skipped.len() }
    }
}

pub struct FieldsScreen {
    pub origin: Origin,
    /// Why the user is here.
    pub reason: &'static str,
    /// Whether it is about the run of the tab that it is open in, and not about a file still to be opened.
    pub is_of_own_tab: bool,
    /// As the file first showed them. A reading may show others, once `records` is chosen.
    pub first_fields: Vec<FieldSummary>,
    pub choice: FieldChoice,
    /// While there are any, the user is asked to take one, and the rows are these and one for choosing fields.
    pub readings: Vec<Offered>,
    /// The file is not known to be UTF-8.
    needs_encoding: bool,
    /// An `Err` says why the choice gives no chain.
    pub preview: Result<Preview, String>,
    /// The choice has changed, and no job has taken that up.
    is_due: bool,
    pub selected: usize,
}

impl FieldsScreen {
    pub fn of_run(run: &Run, origin: Origin) -> Self {
        Self {
            origin,
            reason: match (run.reading.fields.is_empty(), run.reading.doubts.is_empty()) {
                (true, _) => "This kind of file has fixed fields.",
                (false, true) => "Choose the field for each part of a chain.",
                (false, false) => "There is a doubt about how it was read. Is this right?",
            },
            is_of_own_tab: true,
            first_fields: run.reading.fields.clone(),
            choice: run.choice.clone(),
            readings: Vec::new(),
            needs_encoding: run.choice.encoding.is_some(),
            preview: Ok(Preview::of(run)),
            is_due: false,
            selected: 0,
        }
    }

    /// It starts with the readings on offer, if there are any.
    pub fn of_refused(refusal: &Refusal, origin: Origin, is_of_own_tab: bool) -> Self {
        let is_undecoded = refusal.fields.is_empty() && refusal.readings.is_empty();
        Self {
            choice: choice_in(&origin.options),
            readings: refusal.readings.clone(),
            needs_encoding: is_undecoded || origin.options.encoding.is_some(),
            origin,
            reason: match refusal.readings.len() {
                0 if is_undecoded => "Its text cannot be read. Choose its encoding.",
                0 => "No chain was found in it. Choose its fields.",
                1 => "Is this how it is to be read?",
                _ => "It can be read in several ways. Which is right?",
            },
            is_of_own_tab,
            first_fields: refusal.fields.clone(),
            preview: Err(refusal.cause.clone()),
            is_due: false,
            selected: 0,
        }
    }

    /// Takes the selected reading, or goes on to choose fields, starting from the likeliest reading.
    fn answer(&mut self, cx: &mut Context<'_>) {
        if let Some(reading) = self.readings.get(self.selected) {
            self.choice = reading.choice.clone();
            return cx.shell.then(Command::AcceptFields);
        }
        if let Some(likeliest) = std::mem::take(&mut self.readings).into_iter().next() {
            self.choice = likeliest.choice;
        }
        (self.selected, self.is_due, self.reason) = (0, true, "Choose the field for each part of a chain.");
    }

    pub fn fields(&self) -> Vec<&FieldSummary> {
        let mut fields: Vec<&FieldSummary> = self.first_fields.iter().collect();
        if let Ok(preview) = &self.preview {
            let is_new = |field: &&FieldSummary| self.first_fields.iter().all(|it| it.path != field.path);
            fields.extend(preview.reading.fields.iter().filter(is_new));
        }
        fields
    }

    /// A layout with fixed fields leaves only the settings.
    pub fn rows(&self) -> Vec<(FieldRow, &'static str)> {
        let applies = |row: FieldRow| match row {
            FieldRow::Part(_) => !self.first_fields.is_empty(),
            FieldRow::Encoding => self.needs_encoding,
            FieldRow::LabelBase | FieldRow::Logits | FieldRow::Separator | FieldRow::Jq => true,
        };
        ROWS.into_iter().filter(|(row, _)| applies(*row)).collect()
    }

    fn row(&self) -> FieldRow {
        self.rows()[self.selected].0
    }

    pub fn chosen_fields(&self, role: Role) -> Vec<String> {
        let mappings = self.choice.map.iter().filter_map(|mapping| mapping.parse::<Mapping>().ok());
        mappings.filter(|it| self.is_for(role, it)).map(|it| it.path).collect()
    }

    fn is_for(&self, role: Role, mapping: &Mapping) -> bool {
        mapping.role == role && mapping.applies_to(&self.origin.path)
    }

    /// Those that the last reading took for the role.
    pub fn read_fields(&self, role: Role) -> Vec<String> {
        let Ok(preview) = &self.preview else { return Vec::new() };
        let roles = preview.reading.roles.iter();
        roles.filter(|(part, _)| part.split('.').next() == Some(role.name())).map(|it| it.1.clone()).collect()
    }

    pub fn set(&mut self, setting: FieldSetting) {
        match setting {
            FieldSetting::Field(role, path) => self.set_fields(role, path.as_slice()),
            FieldSetting::FurtherScorer(path) => {
                let mut paths = self.chosen_fields(Role::Scores);
                if paths.is_empty() {
                    paths = self.read_fields(Role::Scores);
                }
                paths.retain(|own| *own != path && own != Mapping::NONE);
                paths.push(path);
                self.set_fields(Role::Scores, &paths);
            }
            FieldSetting::FurtherAxis(role, path) => {
                let mut now = self.chosen_fields(role).into_iter().chain(self.read_fields(role));
                let now = now.next().unwrap_or_default();
                let mut axes: Vec<&str> = now.split(',').collect();
                axes.retain(|axis| !["", Mapping::NONE, &path].contains(axis));
                axes.push(&path);
                self.set_fields(role, &[axes.join(",")]);
            }
            FieldSetting::LabelBase(base) => self.choice.label_base = base,
            FieldSetting::Logits(logits) => self.choice.logits = logits,
            FieldSetting::Separator(separator) => self.choice.step_separator = separator,
            // The fields that were chosen are those of other records.
            FieldSetting::Jq(filter) => (self.choice.jq, self.choice.map) = (filter, Vec::new()),
            FieldSetting::Encoding(encoding) => self.choice.encoding = encoding,
        }
        self.is_due = true;
    }

    fn set_fields(&mut self, role: Role, paths: &[String]) {
        let mut map = std::mem::take(&mut self.choice.map);
        map.retain(|mapping| !mapping.parse().is_ok_and(|mapping| self.is_for(role, &mapping)));
        map.extend(paths.iter().map(|path| Mapping::new(role, path).to_string()));
        self.choice.map = map;
    }

    /// All that the selected row can be set to, with a name for each, and the place of what it is now.
    fn settings(&self) -> (Vec<(String, FieldSetting)>, usize) {
        const OPEN: &str = "automatic";
        let named = |name: &str, setting| (name.to_owned(), setting);
        let (settings, now) = match self.row() {
            FieldRow::Part(role) => {
                let field = |path: &str| named(path, FieldSetting::Field(role, Some(path.to_owned())));
                let mut settings = vec![named(OPEN, FieldSetting::Field(role, None)), field(Mapping::NONE)];
                settings.extend(self.fields().iter().map(|it| field(&it.path)));
                (settings, FieldSetting::Field(role, self.chosen_fields(role).into_iter().next()))
            }
            FieldRow::LabelBase => {
                let bases = [(OPEN, None), ("0", Some(0)), ("1", Some(1))];
                let settings = bases.map(|(name, base)| named(name, FieldSetting::LabelBase(base)));
                (settings.into(), FieldSetting::LabelBase(self.choice.label_base))
            }
            FieldRow::Logits => (
                vec![named(OPEN, FieldSetting::Logits(false)), named("yes", FieldSetting::Logits(true))],
                FieldSetting::Logits(self.choice.logits),
            ),
            FieldRow::Separator => {
                let mut settings = vec![named(OPEN, FieldSetting::Separator(None))];
                settings
                    .extend(SEPARATORS.map(|it| (escaped(it), FieldSetting::Separator(Some(it.to_owned())))));
                (settings, FieldSetting::Separator(self.choice.step_separator.clone()))
            }
            FieldRow::Jq => (vec![named("none", FieldSetting::Jq(None))], FieldSetting::Jq(None)),
            FieldRow::Encoding => {
                let mut settings = vec![named("utf-8", FieldSetting::Encoding(None))];
                settings
                    .extend(ENCODINGS.map(|name| named(name, FieldSetting::Encoding(Some(name.to_owned())))));
                (settings, FieldSetting::Encoding(self.choice.encoding.clone()))
            }
        };
        let place = settings.iter().position(|(_, setting)| *setting == now).unwrap_or(0);
        (settings, place)
    }

    fn picker(&self, title: &str, settings: Vec<(String, FieldSetting)>, selected: usize) -> Dialog {
        let (fields, mut items) = (self.fields(), Vec::new());
        let widest = fields.iter().map(|field| field.shape.len()).max().unwrap_or(0);
        for (name, setting) in settings {
            let detail = match fields.iter().find(|field| field.path == name) {
                Some(it) => format!("{}  {}", pad(it.shape, widest), pad(&one_line(&it.example, 26), 26)),
                None => String::new(),
            };
            items.push(item(name, detail, TabCommand::SetReading(setting)));
        }
        Dialog::picker(title, items, selected)
    }

    pub fn go(&mut self, movement: Move, cx: &mut Context<'_>) -> Outcome {
        if !self.readings.is_empty() {
            match movement {
                Move::Open => self.answer(cx),
                _ => {
                    self.selected = cx.shell.viewport.moved(movement, self.selected, self.readings.len() + 1)
                }
            }
            return Ok(());
        }
        let (mut settings, now) = self.settings();
        match movement {
            Move::Open if self.row() == FieldRow::Separator => {
                let now = escaped(self.choice.step_separator.as_deref().unwrap_or_default());
                cx.shell.then(Dialog::suggestion(
                    r"Separator, with \n for a line feed",
                    &now,
                    Purpose::Separator,
                ));
            }
            // There is nothing to step through, and a stray arrow must not drop what was typed.
            Move::Open | Move::Left | Move::Right if self.row() == FieldRow::Jq => {
                let now = self.choice.jq.as_deref().unwrap_or_default();
                if now.contains('\n') {
                    return Err("This filter has several lines. Change it in its file.".to_owned());
                }
                cx.shell.then(Dialog::prompt(
                    "A jq filter, as in {problem: .q, steps: .lines}",
                    now,
                    Purpose::Jq,
                ));
            }
            Move::Open => cx.shell.then(self.picker(self.rows()[self.selected].1, settings, now)),
            Move::Left => self.set(settings.swap_remove((now + settings.len() - 1) % settings.len()).1),
            Move::Right => self.set(settings.swap_remove((now + 1) % settings.len()).1),
            Move::Back | Move::Up | Move::Down | Move::PageUp | Move::PageDown | Move::Top | Move::Bottom => {
                self.selected = cx.shell.viewport.moved(movement, self.selected, self.rows().len());
            }
        }
        Ok(())
    }

    pub fn act(&mut self, action: FieldsAction, cx: &mut Context<'_>) -> Outcome {
        match action {
            FieldsAction::Accept if !self.readings.is_empty() => self.answer(cx),
            FieldsAction::Accept => {
                // A reading that is still under way may yet succeed.
                let is_settled = !self.is_due && !cx.shell.jobs.is_running(Slot::Screen(cx.tab, cx.depth));
                if is_settled && self.preview.is_err() {
                    return Err("These fields give no chain. Choose the steps or the scores.".to_owned());
                }
                cx.shell.then(Command::AcceptFields);
            }
            FieldsAction::NoField => match self.row() {
                FieldRow::Part(role) => self.set(FieldSetting::Field(role, Some(Mapping::NONE.to_owned()))),
                FieldRow::LabelBase
                | FieldRow::Logits
                | FieldRow::Separator
                | FieldRow::Jq
                | FieldRow::Encoding => self.set(self.settings().0.swap_remove(0).1),
            },
            FieldsAction::AddScorer => {
                if let FieldRow::Part(role @ (Role::Cell | Role::Measures)) = self.row() {
                    let further = |it: &&FieldSummary| {
                        (it.path.clone(), FieldSetting::FurtherAxis(role, it.path.clone()))
                    };
                    cx.shell.then(self.picker(
                        "One more axis",
                        self.fields().iter().map(further).collect(),
                        0,
                    ));
                    return Ok(());
                }
                let further =
                    |it: &&FieldSummary| (it.path.clone(), FieldSetting::FurtherScorer(it.path.clone()));
                cx.shell.then(self.picker("One more scorer", self.fields().iter().map(further).collect(), 0));
            }
            FieldsAction::Reset => (self.choice, self.is_due) = (FieldChoice::default(), true),
        }
        Ok(())
    }

    /// Reads the start of the file again if the choice has changed.
    pub fn refresh(&mut self, tab: TabId, depth: usize, jobs: &mut Jobs) {
        if !std::mem::take(&mut self.is_due) {
            return;
        }
        let origin = self.origin.choosing(&self.choice);
        jobs.start_after(Slot::Screen(tab, depth), PAUSE, move |task| {
            let preview = match origin.preview(&task.control) {
                Ok(run) => Ok(Preview::of(&run)),
                Err(error) => Err(error.root_cause().to_string()),
            };
            Ok(Reply::Tab(tab, TabReply::Preview { depth, preview: preview.into() }))
        });
    }
}
