//! The sentence above a chain: what the scorer makes of it, or of the change to it.

use prmscope_core::chain::Intent;
use prmscope_core::text::numbers::counted;
use prmscope_report::page::{Cell, Tone};

use super::columns::Column;
use super::scores::Soundness;
use super::sheet::Sheet;
use crate::screens::chain::ChainScreen;
use crate::view::{Canvas, short_name};

/// So that every sentence fits one row of 80 columns.
const LONGEST_NAME: usize = 16;

impl Canvas<'_> {
    pub fn chain_lead(&self, sheet: &Sheet<'_>, screen: &ChainScreen) -> Cell {
        match sheet.draft {
            Some(draft) if draft.is_changed() => of_draft(sheet, screen.step),
            Some(_) => "Type to change it; the original stays as it is.".into(),
            None => self.of_stored_edit(sheet, screen).unwrap_or_else(|| of_steps(sheet, screen.step)),
        }
    }

    fn of_stored_edit(&self, sheet: &Sheet<'_>, screen: &ChainScreen) -> Option<Cell> {
        let (tab, grading) = (self.app.tab(), &self.app.tab().view().grading);
        let (chain, parent) = (tab.chain(screen.chain), tab.run().parent(screen.chain)?);
        let edit = chain.edit.as_ref().filter(|_| !sheet.columns.is_empty())?;
        let (before, after) = (grading.aggregate(parent).ok()?, grading.aggregate(chain).ok()?);
        let (what, is_break) = match edit.intent {
            _ if tab.run().is_unchanged(screen.chain) => return Some("This edit changes nothing.".into()),
            _ if edit.is_known_wrong() => ("plants an error", true),
            Some(Intent::Break) => ("should be harmful", true),
            Some(Intent::Preserve) => ("should be harmless", false),
            None => ("has no stated intent", false),
        };
        let (tone, joint) =
            if is_break && after > before { (Tone::Bad, "yet") } else { (Tone::Plain, "and") };
        Some(tone.of(format!("This edit {what}, {joint} its chain score {}.", movement(before, after))))
    }
}

fn movement(before: f64, after: f64) -> String {
    let (from, to) = (format!("{before:.2}"), format!("{after:.2}"));
    match after > before {
        _ if from == to => format!("stays at {to}"),
        true => format!("rises from {from} to {to}"),
        false => format!("falls from {from} to {to}"),
    }
}

fn name_of(column: &Column) -> String {
    if column.name == Column::LIVE {
        "the live model".to_owned()
    } else {
        short_name(&column.name, LONGEST_NAME)
    }
}

/// About the selected step, which is the one being worked on.
fn of_draft(sheet: &Sheet<'_>, step: usize) -> Cell {
    let live = sheet.columns.iter().find(|column| column.is_live);
    let Some((column, (score, cut))) = live.and_then(|live| Some((live, live.score(step).zip(live.cut)?)))
    else {
        return format!("Step {} has no score yet for your edit.", step + 1).into();
    };
    let (name, number) = (name_of(column), step + 1);
    let was =
        sheet.score_before(column, step).map(|before| format!(" (it was {before:.2})")).unwrap_or_default();
    match (sheet.soundness(step), score >= cut) {
        (Soundness::Wrong, true) => {
            Tone::Bad.of(format!("Step {number} is wrong, yet {name} accepts it with {score:.2}{was}."))
        }
        (_, true) => format!("After your edit, {name} accepts step {number} with {score:.2}{was}.").into(),
        (_, false) => format!("After your edit, {name} rejects step {number} with {score:.2}{was}.").into(),
    }
}

/// A step that the scorer misjudges comes first, and of those the selected one.
fn of_steps(sheet: &Sheet<'_>, selected: usize) -> Cell {
    let has_scores =
        |column: &&Column| column.cut.is_some() && (0..sheet.count).any(|it| column.score(it).is_some());
    let Some(column) = sheet.columns.iter().filter(|it| it.is_graded || it.is_live).find(has_scores) else {
        return match sheet.of_whole_chain[..] {
            [(name, Ok(score)), ..] => format!(
                "{} gives the whole chain {score:.2}, and no score to a step.",
                short_name(name, LONGEST_NAME)
            )
            .into(),
            _ => format!("This chain has {}, and no score yet.", counted(sheet.count, "step")).into(),
        };
    };
    let name = name_of(column);
    let judged = |step: usize| {
        let (score, label) = (column.score(step)?, sheet.labels.get(step).copied().flatten());
        Some((step + 1, score, score >= column.cut?, label))
    };
    let all = || (0..sheet.count).filter_map(judged);
    let mut selected_first = judged(selected).into_iter().chain(all());
    match selected_first.find(|&(.., is_accepted, label)| label == Some(!is_accepted)) {
        Some((step, score, true, _)) => {
            return Tone::Bad.of(format!("Step {step} is wrong, yet {name} accepts it with {score:.2}."));
        }
        Some((step, score, false, _)) => {
            return Tone::Warning.of(format!(
                "Step {step} is correct, yet {name} rejects it with {score:.2}: a false alarm."
            ));
        }
        None => {}
    }
    match all().find(|&(_, _, is_accepted, _)| !is_accepted) {
        Some((step, score, _, Some(false))) => {
            format!("Step {step} is wrong, and {name} rejects it with {score:.2}.")
        }
        Some((step, score, ..)) => format!("Step {step} is the first that {name} rejects, with {score:.2}."),
        None if all().count() == sheet.count => format!("Every step is accepted by {name}."),
        None => {
            format!("Every step that {name} has scored is accepted: {} of {}.", all().count(), sheet.count)
        }
    }
    .into()
}
