//! Filters under a name, which every open run then knows.

use std::sync::Arc;

use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::filter::{self, Filter};
use prmscope_core::chain::SavedFilters;
use prmscope_core::text::one_line;
use prmscope_report::page::Tone;
use prmscope_workflow::jobs::saved_filters;

use super::App;
use crate::command::{Command, Outcome, TabCommand, ViewChange};
use crate::dialog::{Dialog, Purpose, item};
use crate::event::Reply;
use crate::jobs::Slot;
use crate::keys::{GlobalAction, GridAction};

const SHOWN_QUERY: usize = 40;

impl App {
    pub(super) fn offer_filters(&mut self) -> Outcome {
        let (run, query) = (self.tab().run(), &self.tab().spec.query);
        let mut items = Vec::new();
        if !query.trim().is_empty() {
            let ask = Dialog::prompt("Save the filter as", "", Purpose::FilterName { query: query.clone() });
            items.push(item("save this filter under a name…", one_line(query, SHOWN_QUERY), ask));
            if let Ok(descriptor) = Descriptor::of_filter(run, query) {
                let split = TabCommand::SplitGrid { descriptor, metric: None, query: String::new() };
                items.push(item("make this filter the grid's columns", "in and out", split));
            }
        }
        let mut forgettable = Vec::new();
        for (name, saved) in run.saved_filters.iter() {
            let (term, shown) = (filter::term("saved", name), one_line(saved, SHOWN_QUERY));
            if Filter::parse(&term, run).is_ok() {
                items.push(item(name, &shown, ViewChange::Query(term)));
            }
            forgettable.push(item(
                name,
                shown,
                Command::SaveFilter { name: name.clone(), query: String::new() },
            ));
        }
        if !forgettable.is_empty() {
            items.push(item("forget one…", "", Dialog::picker("Forget", forgettable, 0)));
        }
        if items.is_empty() {
            let key = self.shell.keys.shown(GlobalAction::Filter);
            return Err(format!("No filter is saved. Type one after {key}, and then name it here."));
        }
        self.shell.then(Dialog::picker("Filters", items, 0));
        Ok(())
    }

    /// An empty `query` forgets the name. A tour's filters go with its scratch folder.
    pub(super) fn save_filter(&mut self, name: String, query: String) {
        let of_tour = self.scratch.as_ref().map(|folder| folder.join("filters.json"));
        let (file, run) = (of_tour.or(self.read_options.filters_file.clone()), Arc::clone(self.tab().run()));
        self.shell.jobs.start(Slot::Answer, move |_| {
            Ok(Reply::FiltersSaved { all: saved_filters::save(file.as_deref(), &name, &query, &run)?, name })
        });
    }

    pub(super) fn take_saved_filters(&mut self, all: &SavedFilters, name: &str) {
        for tab in &mut self.tabs {
            tab.set_saved_filters(Arc::clone(all));
        }
        let [columns, rows] = [GridAction::PickX, GridAction::PickY].map(|it| self.shell.keys.shown(it));
        if all.contains_key(name) {
            let text = format!(
                "Saved. On any run, saved={name} applies it, and {columns} or {rows} makes it an axis."
            );
            self.shell.say(Tone::Good, text);
        } else {
            self.shell.say(Tone::Plain, format!("Forgot {name}."));
        }
    }
}
