//! Chains in the HTML report, within a budget of bytes.

use std::collections::HashSet;

use super::{element, table_rows};
use crate::analysis::{Pick, View};
use crate::report::page::{Table, Tone};
use crate::text::numbers::{count, counted};
use crate::text::{diff, latex, markup};

const MOST_CHAINS: usize = 20;
/// Of a problem or a step, in characters: usually, and where the chain does not fit otherwise.
const LONGEST_TEXT: usize = 4_000;
const LONGEST_IN_BRIEF: usize = 300;

/// The first chains of `picks`, each once and at its first pick. One is shown whatever the budget.
pub fn list(view: &View, picks: impl Iterator<Item = Pick>, budget: usize) -> String {
    let mut seen = HashSet::new();
    let picks: Vec<Pick> = picks.filter(|pick| seen.insert(pick.chain)).collect();
    let (mut html, mut shown) = (String::new(), 0);
    for &pick in picks.iter().take(MOST_CHAINS) {
        let fits = |chain: &String| html.len() + chain.len() <= budget;
        let whole = Some(chain(view, pick, shown == 0, false)).filter(fits);
        let brief = || Some(chain(view, pick, shown == 0, true)).filter(|brief| shown == 0 || fits(brief));
        let Some(chain) = whole.or_else(brief) else { break };
        html += &chain;
        shown += 1;
    }
    let said = if shown < picks.len() {
        format!("The first {} of {}, worst first.", count(shown), counted(picks.len(), "chain"))
    } else {
        format!("{}, worst first.", counted(shown, "chain"))
    };
    element("p", "", &Tone::Dim.of(said)) + &html
}

pub fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{} […]", &text[..end]),
        None => text.to_owned(),
    }
}

/// In brief it has one step alone.
fn chain(view: &View, pick: Pick, is_open: bool, is_brief: bool) -> String {
    let (chain, parent, picked) =
        (view.chain(pick.chain), view.run.parent(pick.chain), view.step_to_show(pick));
    let longest = if is_brief { LONGEST_IN_BRIEF } else { LONGEST_TEXT };
    let shown = |old: Option<&str>, new: &str| {
        let new = shortened(new, longest);
        old.map_or_else(
            || latex::readable(&new).into_owned(),
            |old| diff::readable_words(&shortened(old, longest), &new).text,
        )
    };
    let origins = parent.map(|parent| diff::origins(&parent.steps, &chain.steps)).unwrap_or_default();
    let listed: Vec<usize> =
        (0..chain.step_count()).filter(|&step| !is_brief || step == picked.unwrap_or(0)).collect();
    let mut steps = Table::new([">", "", ">label", ">score"]);
    for &step in &listed {
        let text = chain.steps.get(step).map(|text| {
            shown(parent.map(|parent| origins[step].map_or("", |origin| &parent.steps[origin])), text)
        });
        let label = chain.label(step).map_or(Tone::Dim.of("·"), |correct| {
            if correct { Tone::Good.of("✓") } else { Tone::Bad.of("✗ wrong") }
        });
        let score = chain
            .score(&view.grading.scorer, step)
            .map_or_else(|missing| Tone::Dim.of(missing.reason()), |score| format!("{score:.2}").into());
        steps.row(
            [Tone::Dim.of((step + 1).to_string()), text.unwrap_or_default().into(), label, score],
            Vec::new(),
        );
    }
    let mut facts = vec![counted(chain.step_count(), "step")];
    if let Some(step) = picked {
        let score = chain.score(&view.grading.scorer, step).map(|score| format!(" scores {score:.2}"));
        facts[0] = format!("step {} of {}{}", step + 1, chain.step_count(), score.unwrap_or_default());
    }
    if let Some(gain) = view.gain(pick.chain) {
        facts.push(format!("gain {gain:+.2}"));
    } else if let Some(elite) = &chain.elite {
        facts.push(format!("objective {:.3}", elite.objective));
    }
    format!(
        "<details class=\"chain\"{}><summary><b>{}</b> {}</summary><p>{}</p>\n{}</details>\n",
        if is_open { " open" } else { "" },
        markup(&shortened(&chain.id, LONGEST_IN_BRIEF)),
        element("span", "", &Tone::Dim.of(facts.join(", "))),
        markup(&shown(parent.map(|parent| parent.problem.as_str()), &chain.problem)),
        if listed.is_empty() {
            String::new()
        } else {
            table_rows(&steps, |row| Some(listed[row]) == picked, |_| None)
        },
    )
}
