//! How a run was read: each part's field, a first chain, and all that is uncertain or was left out.

use prmscope_analysis::View;
use prmscope_core::chain::{Chain, FieldSummary, Run, Score, Track};
use prmscope_core::text::numbers::counted;
use prmscope_core::text::{one_line, short_name};
use serde::Serialize;

use super::about::{facts, skipped, warnings};
use crate::cells::step_number;
use crate::page::{Cell, Page, Table, Tone};
use crate::shapes::Keyed;

/// The rest come last, where they do not push the fields out of sight.
const SKIPPED_ON_TOP: usize = 5;
const STEPS_SHOWN: usize = 12;
/// More would leave no room for the steps' text.
const SCORERS_SHOWN: usize = 3;

pub fn reading(view: &View) -> Page {
    let run = &view.run;
    let mut page = facts(view);
    warnings(&mut page, run);
    let (first_skipped, more_skipped) = run.skipped.split_at(run.skipped.len().min(SKIPPED_ON_TOP));
    skipped(&mut page, counted(run.skipped.len(), "record"), first_skipped);
    if !run.reading.roles.is_empty() {
        page.heading("Fields");
        let has_shapes = !run.reading.fields.is_empty();
        let mut table =
            Table::new().text("part").text("read from").text(if has_shapes { "which holds" } else { "" });
        for (part, path) in &run.reading.roles {
            let field = run.reading.fields.iter().find(|field| field.path == *path);
            let shape = field.map_or("", |field| field.shape);
            table.row([Tone::Dim.of(part), Tone::Accent.of(path), Tone::Dim.of(shape)], Vec::new());
        }
        page.table(table);
    }
    for (matter, meaning) in &run.reading.meanings {
        page.text(Tone::Dim, format!("{matter}: {meaning}"));
    }
    if let Some(&index) = view.chains.first() {
        page.heading(format!("First chain: {}", one_line(&view.chain(index).id, 60)));
        first_chain(&mut page, view.chain(index), index);
    }
    skipped(&mut page, counted(more_skipped.len(), "more record"), more_skipped);
    page
}

fn first_chain(page: &mut Page, chain: &Chain, index: usize) {
    if chain.problem.is_empty() {
        page.text(Tone::Dim, "(no problem text)");
    } else {
        page.text(Tone::Plain, one_line(&chain.problem, 300));
    }
    let of_steps: Vec<_> = chain.tracks.iter().filter(|track| !track.is_of_whole_chain).collect();
    let shown = &of_steps[..of_steps.len().min(SCORERS_SHOWN)];
    let scorers = shown.iter().map(|track| short_name(&track.scorer, 14));
    let mut table = Table::new().number("step").text("label").numbers(scorers).prose("text");
    for step in 0..chain.step_count().min(STEPS_SHOWN) {
        let label = match chain.label(step) {
            Some(true) => Tone::Good.of("correct"),
            Some(false) => Tone::Bad.of("wrong"),
            None if chain.is_neutral(step) => Tone::Dim.of("neutral"),
            None => Tone::Dim.of("–"),
        };
        let mut cells = vec![step_number(step).in_tone(Tone::Dim), label];
        cells.extend(shown.iter().map(|track| score_cell(chain.score(&track.scorer, step))));
        cells.push(chain.steps.get(step).map_or(Tone::Dim.of("(no text)"), |it| one_line(it, 160).into()));
        table.row(cells, vec![index.into()]);
    }
    page.table(table);
    let mut rest = facts_of_chain(chain);
    for (all, shown, noun) in
        [(chain.step_count(), STEPS_SHOWN, "more step"), (of_steps.len(), SCORERS_SHOWN, "more scorer")]
    {
        if all > shown {
            rest.push(counted(all - shown, noun));
        }
    }
    if !rest.is_empty() {
        page.text(Tone::Dim, rest.join(" · "));
    }
}

fn score_cell(score: Score) -> Cell {
    score.map_or_else(
        |missing| Tone::Dim.of(missing.reason()),
        |score| Cell::from(format!("{score:.2}")).exactly(score),
    )
}

/// What was read of a chain besides its steps.
pub fn facts_of_chain(chain: &Chain) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(is_right) = chain.correct {
        facts.push(format!("final answer {}", if is_right { "right" } else { "wrong" }));
    }
    for track in chain.tracks.iter().filter(|track| track.is_of_whole_chain) {
        let score = score_cell(chain.aggregate(&track.scorer, Default::default()));
        facts.push(format!("{} {} for the whole chain", track.scorer, score.text));
    }
    if let Some(group) = &chain.group {
        facts.push(format!("group {}", one_line(group, 30)));
    }
    if let Some(elite) = &chain.elite {
        facts.push(format!("objective {:.3} in cell {:?}", elite.objective, elite.cell));
    }
    if let Some(critique) = chain.critique() {
        facts.push(format!("critique: {}", one_line(critique, 60)));
    }
    facts
}

/// Of a file that does not open as it stands. Each of the `readings` on offer is its summary and a chain.
pub fn refused<'r>(
    name: &str,
    fields: &[FieldSummary],
    readings: impl Iterator<Item = (&'r str, &'r Chain)>,
) -> Page {
    let mut page = Page::default();
    for (number, (summary, chain)) in (1..).zip(readings) {
        page.heading(format!("Reading {number}"));
        page.text(Tone::Accent, summary);
        first_chain(&mut page, chain, 0);
    }
    if fields.is_empty() {
        return page;
    }
    page.heading(format!("{name} has these fields"));
    let mut table = Table::new().text("field").text("holds").text("for example");
    for field in fields {
        let example = one_line(&field.example, 70);
        table.row([Tone::Accent.of(&field.path), Tone::Dim.of(field.shape), example.into()], Vec::new());
    }
    page.table(table);
    page
}

/// `inspect --json`.
#[derive(Serialize)]
pub struct Reading {
    name: String,
    format: &'static str,
    container: String,
    chains: usize,
    /// The field that each part was read from.
    roles: Keyed<String>,
    scorers: Keyed<String>,
    /// How labels are coded, where steps count from, each scorer's scale, and where text is cut.
    meanings: Keyed<String>,
    unread: Vec<String>,
    doubts: Vec<String>,
    notes: Vec<String>,
    skipped: Vec<SkippedRecord>,
    fields: Vec<FieldSummary>,
    first_chain: Option<ChainAsRead>,
}

#[derive(Serialize)]
struct SkippedRecord {
    place: String,
    cause: String,
}

#[derive(Serialize)]
struct ChainAsRead {
    id: String,
    problem: String,
    steps: Vec<String>,
    labels: Vec<Option<bool>>,
    scores: Keyed<Scores>,
    correct: Option<bool>,
    group: Option<String>,
    critique: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Scores {
    OfWholeChain(Option<f64>),
    OfSteps(Vec<Option<f64>>),
}

impl Reading {
    pub fn of(run: &Run) -> Self {
        let (mut roles, mut scorers) = (Keyed(Vec::new()), Keyed(Vec::new()));
        let add_if_new = |fields: &mut Keyed<String>, key: &str, field: &str| {
            if fields.get(key).is_none() {
                fields.0.push((key.to_owned(), field.to_owned()));
            }
        };
        for (part, field) in &run.reading.roles {
            let scorer = part.strip_prefix("scores.").or((part == "scores").then_some(field));
            if let Some(scorer) = scorer {
                add_if_new(&mut scorers, scorer, field);
            }
            add_if_new(&mut roles, if scorer.is_some() { "scores" } else { part }, field);
        }
        // A judge's verdicts are a scorer too, named after their field.
        for name in run.scorers() {
            if run.reading.roles.iter().any(|(_, field)| **field == **name) {
                add_if_new(&mut scorers, name, name);
            }
        }
        if let Some(first) = run.scorers().iter().find_map(|name| scorers.get(name)) {
            roles.0.retain(|(part, _)| part != "scores");
            add_if_new(&mut roles, "scores", first);
        }
        Self {
            name: run.name.clone(),
            format: run.format,
            container: run.reading.container.clone(),
            chains: run.chains().len(),
            roles,
            scorers,
            meanings: Keyed(run.reading.meanings.clone()),
            unread: run.reading.unread.clone(),
            doubts: run.reading.doubts.clone(),
            notes: run.notes.clone(),
            skipped: run
                .skipped
                .iter()
                .map(|it| SkippedRecord { place: it.place.clone(), cause: it.cause.clone() })
                .collect(),
            fields: run.reading.fields.clone(),
            first_chain: run.chains().iter().next().map(ChainAsRead::of),
        }
    }
}

impl ChainAsRead {
    fn of(chain: &Chain) -> Self {
        let scores = |track: &Track| match &track.scores[..] {
            [score] if track.is_of_whole_chain => Scores::OfWholeChain(score.ok()),
            scores => Scores::OfSteps(scores.iter().map(|score| score.ok()).collect()),
        };
        Self {
            id: chain.id.clone(),
            problem: chain.problem.to_string(),
            steps: chain.steps.to_vec(),
            labels: chain.labels.clone(),
            scores: chain.tracks.iter().map(|track| (&track.scorer, scores(track))).collect(),
            correct: chain.correct,
            group: chain.group.clone(),
            critique: chain.critique().map(String::from),
        }
    }
}
