//! The page from which others' copies of the review are taken in.

use std::collections::BTreeMap;
use std::path::PathBuf;

use prmscope_core::text::numbers::{count, counted};
use prmscope_report::page::{Page, Table, Tone};
use prmscope_workflow::merge::{self, Merge};

use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use crate::command::Outcome;
use crate::event::{Reply, TabReply};
use crate::jobs::Slot;
use crate::keys::{Action, GlobalAction};
use crate::places::PageId;
use crate::shell::Shell;
use crate::tab::Tab;

const TAKE_IN: &str = "Take in a file or a folder…";

pub static PAGE: PageKind = PageKind::new("Merge", Making::AtOnce(contents), &[VERDICT, PLAN, PIN])
    .with_work(Action::Global(GlobalAction::Merge), "merge", TAKE_IN);

fn contents(inputs: &PageInputs) -> Contents {
    let workspace = &inputs.workspace;
    let planned = workspace.plan().into_iter().flat_map(|plan| &plan.annotators);
    let mut answers: BTreeMap<&String, usize> = planned.map(|name| (name, 0)).collect();
    for verdict in workspace.verdicts().by_text().flatten().filter(|verdict| verdict.answer.is_some()) {
        *answers.entry(&verdict.annotator).or_default() += 1;
    }
    let mut rest = Page::default();
    if !answers.is_empty() {
        let mut table = Table::new().text("annotator").number("verdicts");
        for (name, given) in &answers {
            table.row([name.as_str().into(), count(*given).into()], Vec::new());
        }
        rest.heading("In this review");
        rest.table(table);
    }
    rest.heading("How it works");
    rest.text(
        Tone::Plain,
        "An annotator who works on a copy sends you their NAME.jsonl or their whole review folder. Merging only adds, \
         so files of any age may come in any order. Never copy one into the folder yourself.",
    );
    if let Some(folder) = workspace.store().folders().first() {
        rest.text(Tone::Dim, format!("This run's review is kept in {}", folder.display()));
    }
    let sentence = match answers.values().sum() {
        0 => "This review has no verdicts yet. Merging takes in those of other copies.".to_owned(),
        all => {
            format!("This review has {}. Merging takes in those of other copies.", counted(all, "verdict"))
        }
    };
    Offering::new(inputs, sentence)
        .action(TAKE_IN, "verdicts, saved edits and pins", GlobalAction::Merge)
        .action("See the results", "progress, the estimate and agreement", PageId::Progress)
        .above(rest)
}

impl Tab {
    /// It is a writing like any other, which quitting waits for.
    pub fn merge(&self, source: PathBuf, shell: &mut Shell) -> Outcome {
        if shell.jobs.is_running(Slot::Export) {
            return Err("Another file is still being written.".to_owned());
        }
        let (tab, store) = (self.id, self.workspace.store().clone());
        shell.jobs.start(Slot::Export, move |task| {
            task.control.items("merging", 0, 0);
            Ok(Reply::Tab(tab, TabReply::Merged(merge::merge(&store, &[source])?)))
        });
        Ok(())
    }

    pub fn take_merged(&mut self, merged: &Merge, shell: &mut Shell) {
        for line in &merged.left_out {
            shell.notes.add(format!("Left out of the merge: {line}"));
        }
        self.pins.read_again();
        if self.reload(merged.sentence(), &mut shell.jobs).is_err() {
            shell.say(Tone::Good, format!("{} They show when the run is next opened.", merged.sentence()));
        }
    }
}
