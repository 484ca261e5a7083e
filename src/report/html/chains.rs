//! Chains in the HTML report, within a budget of bytes.

use std::collections::HashSet;
use std::ops::Range;

use prmscope_analysis::{Pick, View};
use prmscope_core::chain::{Chain, Turn, thoughts};
use prmscope_core::text::align::{Alignment, Fate};
use prmscope_core::text::diff::{Diff, Piece, with_spaces_shown};
use prmscope_core::text::numbers::{count, counted};
use prmscope_core::text::{markdown, markup};

use super::element;
use crate::page::{Cell, Tone};
use crate::turns;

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

/// `new` as markup, with what changed since `old`.
fn text(old: Option<&str>, new: &str, longest: usize) -> String {
    let new = shortened(new, longest);
    let Some(old) = old else { return with_bold(&turns::readable(&new)) };
    let pieces = match turns::changes(&shortened(old, longest), &new) {
        Diff::Rewritten { old, new } => return whole("del", &old) + &whole("ins", &new),
        Diff::Words(pieces) => pieces,
    };
    let stretch = |tag: &str, words: &str| match words {
        "" => String::new(),
        _ => format!("<{tag}>{}</{tag}>", markup(&with_spaces_shown(words))),
    };
    let piece = |piece: &Piece| match piece {
        Piece::Same(words) | Piece::Respaced { new: words, .. } => markup(words),
        Piece::Changed { old, new } => stretch("del", old) + &stretch("ins", new),
    };
    pieces.iter().map(piece).collect()
}

fn with_thought_apart(step: &str, thought: Range<usize>, longest: usize) -> String {
    if thought.is_empty() {
        return text(None, step, longest);
    }
    let parts = [
        &step[..thought.start],
        turns::without_tags(&step[thought.clone()]),
        step[thought.end..].trim_start(),
    ];
    let [before, thought, answer] = parts.map(|part| text(None, part, longest));
    format!("{before}<div class=\"thought\">{thought}</div>{answer}")
}

fn with_bold(text: &str) -> String {
    let piece = |(place, piece): (usize, &str)| match place % 2 {
        0 => markup(piece),
        _ => format!("<strong>{}</strong>", markup(piece)),
    };
    markdown::pieces(text).into_iter().enumerate().map(piece).collect()
}

fn whole(tag: &str, text: &str) -> String {
    format!("<{tag} class=\"whole\">{}</{tag}>", with_bold(text))
}

/// With the score of the parent's step that it came from, if that differs.
fn score(view: &View, chain: &Chain, step: usize, before: Option<f64>) -> Cell {
    let score = match chain.score(&view.grading.scorer, step) {
        Ok(score) => score,
        Err(missing) => return Tone::Dim.of(missing.reason()),
    };
    let tone =
        if chain.label(step) == Some(false) && score >= view.grading.cut { Tone::Bad } else { Tone::Plain };
    let is_windowed = chain.track(&view.grading.scorer).is_some_and(|track| track.is_windowed(step));
    let now = format!("{score:.2}{}", if is_windowed { " in a window" } else { "" });
    match before.map(|before| format!("{before:.2}")).filter(|before| *before != now) {
        Some(before) => tone.of(format!("{before} → {now}")),
        None => tone.of(now),
    }
}

/// Text as it was recorded, under a title that opens it.
fn folded(title: &str, text: &str, longest: usize) -> String {
    format!(
        "<details class=\"turn\"><summary>{}</summary>{}</details>",
        markup(title),
        markup(&shortened(&turns::laid_out(text), longest))
    )
}

/// A step's markup between its speaker and what came back.
fn with_turn(step: String, turn: &Turn, longest: usize) -> String {
    let mut html =
        turn.speaker.as_ref().map(|name| format!("<strong>{}:</strong> ", markup(name))).unwrap_or_default()
            + &step;
    for observation in &turn.observations {
        let stale = if observation.is_stale { ", stale" } else { "" };
        html += &folded(&(observation.source() + stale), &observation.text, longest);
    }
    html
}

/// Every step with those that an edit removed, or `only` one.
fn steps(view: &View, index: usize, picked: Option<usize>, only: Option<usize>, longest: usize) -> String {
    let chain = view.chain(index);
    let parent = view.run.parent(index).filter(|parent| !parent.steps.is_empty() && !chain.steps.is_empty());
    let compared = parent.map(|parent| (parent, Alignment::of(&parent.steps, &chain.steps)));
    let lone = |tag: &str, text: &str| whole(tag, &turns::readable(&shortened(text, longest)));
    let (mut html, thoughts) = (String::new(), thoughts(&chain.steps));
    for step in (0..=chain.step_count()).filter(|&step| only.is_none_or(|only| step == only)) {
        if let Some((parent, alignment)) = compared.as_ref().filter(|_| only.is_none()) {
            for gone in alignment.removed_before(step) {
                html += &format!(
                    "<tr><td></td><td>{}</td><td></td><td></td></tr>\n",
                    lone("del", &parent.steps[gone])
                );
            }
        }
        if step == chain.step_count() {
            break;
        }
        let new = chain.steps.get(step).map_or("", String::as_str);
        let earlier = compared.as_ref().and_then(|(parent, it)| it.earlier_text(step, &parent.steps));
        let (shown, before) = match compared
            .as_ref()
            .map(|(parent, it)| (parent, it.origins[step], it.fates[step]))
        {
            None => (with_thought_apart(new, thoughts.get(step).cloned().unwrap_or_default(), longest), None),
            Some((_, None, _)) => (lone("ins", new), None),
            Some((parent, Some(origin), fate)) => {
                let mut shown = text(earlier.as_deref(), new, longest);
                if fate == Fate::Moved {
                    shown += &element(
                        "span",
                        "",
                        &Tone::Accent.of(format!(" (moved here from step {})", origin + 1)),
                    );
                }
                (shown, parent.score(&view.grading.scorer, origin).ok())
            }
        };
        let shown =
            if chain.label(step) == Some(false) { shown.replace("<ins", "<ins data-wrong") } else { shown };
        let shown = with_turn(shown, chain.trajectory.turn(step), longest);
        let label = match chain.label(step) {
            Some(true) => Tone::Good.of("✓"),
            Some(false) => Tone::Bad.of("✗ wrong"),
            None if chain.is_neutral(step) => Tone::Dim.of("neutral"),
            None => Tone::Dim.of("·"),
        };
        let [number, label, score] =
            [Tone::Dim.of((step + 1).to_string()), label, score(view, chain, step, before)]
                .map(|cell| element("td", "right", &cell));
        let class = if Some(step) == picked { " class=\"picked\"" } else { "" };
        html += &format!("<tr{class}>{number}<td>{shown}</td>{label}{score}</tr>\n");
    }
    if html.is_empty() {
        return html;
    }
    let titles =
        ["", "", "label", "score"].map(|title| element("th", "right", &Tone::Dim.of(title))).concat();
    format!("<div class=\"table\"><table><tr>{titles}</tr>\n{html}</table></div>\n")
}

/// In brief it has one step alone.
fn chain(view: &View, pick: Pick, is_open: bool, is_brief: bool) -> String {
    let (chain, parent, picked) =
        (view.chain(pick.chain), view.run.parent(pick.chain), view.step_to_show(pick));
    let longest = if is_brief { LONGEST_IN_BRIEF } else { LONGEST_TEXT };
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
    let system = match chain.trajectory.system() {
        "" => String::new(),
        system => folded("system prompt", system, longest),
    };
    format!(
        "<details class=\"chain\"{}><summary><b>{}</b> {}</summary>{system}<p>{}</p>\n{}</details>\n",
        if is_open { " open" } else { "" },
        markup(&shortened(&chain.id, LONGEST_IN_BRIEF)),
        element("span", "", &Tone::Dim.of(facts.join(", "))),
        text(parent.map(|parent| parent.problem.as_str()), &chain.problem, longest),
        steps(view, pick.chain, picked, is_brief.then(|| picked.unwrap_or(0)), longest),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_analysis::Grading;
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{Check, Edit, Run};

    #[test]
    fn an_edit_is_shown_as_the_screen_aligns_it() {
        let (mut parent, mut child) = (scored("a", "", &[0.9, 0.3, 0.8]), scored("b", "", &[0.6, 0.88, 0.8]));
        parent.steps = ["Take 9 - 4 <b> pens.", "Then 5 * 2 = 10.", "Done."].map(String::from).into();
        child.steps = ["Take 9 + 4 <b> pens.", "Let me think.", "Done."].map(String::from).into();
        child.edit = Some(Edit::new("a", "slip", None, Check::Unverified).into());
        let view = View::whole(Run::new("run", vec![parent, child]), Grading::of("prm"));
        let html = chain(&view, 1.into(), true, false);
        for part in [
            "9 <del>-</del><ins>+</ins> 4 &lt;b&gt;",
            "0.90 → 0.60",
            "\"whole\">Then 5 * 2 = 10.</del>",
            ">0.88<",
        ] {
            assert!(html.contains(part), "{part} in {html}");
        }
    }
}
