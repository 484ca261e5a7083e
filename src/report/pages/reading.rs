//! How a run was read: each part's field, a first chain, and all that is uncertain or was left out.

use serde_json::{Map, Value, json};

use super::about::{facts, skipped, warnings};
use crate::analysis::View;
use crate::chain::{Chain, FieldSummary, Run, Score};
use crate::report::cells::step_number;
use crate::report::page::{Cell, Page, Table, Tone};
use crate::text::numbers::counted;
use crate::text::{one_line, short_name};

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
    if let Some(&index) = view.chains.first() {
        first_chain(&mut page, view.chain(index), index);
    }
    skipped(&mut page, counted(more_skipped.len(), "more record"), more_skipped);
    page
}

fn first_chain(page: &mut Page, chain: &Chain, index: usize) {
    page.heading(format!("First chain: {}", one_line(&chain.id, 60)));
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

/// Of a file in which no chain was found.
pub fn refused(name: &str, fields: &[FieldSummary]) -> Page {
    let mut page = Page::default();
    page.heading(format!("{name} has these fields"));
    let mut table = Table::new().text("field").text("holds").text("for example");
    for field in fields {
        let example = one_line(&field.example, 70);
        table.row([Tone::Accent.of(&field.path), Tone::Dim.of(field.shape), example.into()], Vec::new());
    }
    page.table(table);
    page
}

pub fn reading_json(run: &Run) -> Value {
    let (mut roles, mut scorers) = (Map::new(), Map::new());
    for (part, field) in &run.reading.roles {
        let scorer = part.strip_prefix("scores.").or((part == "scores").then_some(field));
        if let Some(scorer) = scorer {
            scorers.entry(scorer).or_insert(json!(field));
        }
        roles.entry(if scorer.is_some() { "scores" } else { part }).or_insert(json!(field));
    }
    // A judge's verdicts are a scorer too, named after their field.
    for name in run.scorers() {
        if let Some((_, field)) = run.reading.roles.iter().find(|(_, field)| **field == **name) {
            scorers.entry(&**name).or_insert(json!(field));
        }
    }
    if let Some(first) = run.scorers().iter().find_map(|name| scorers.get(&**name)) {
        roles.insert("scores".to_owned(), first.clone());
    }
    let field = |it: &FieldSummary| json!({ "path": it.path, "shape": it.shape, "example": it.example });
    let skipped = run.skipped.iter().map(|it| json!({ "place": it.place, "cause": it.cause }));
    json!({
        "name": run.name,
        "format": run.format,
        "container": run.reading.container,
        "chains": run.chains().len(),
        "roles": roles,
        "scorers": scorers,
        "unread": run.reading.unread,
        "doubts": run.reading.doubts,
        "notes": run.notes,
        "skipped": skipped.collect::<Vec<_>>(),
        "fields": run.reading.fields.iter().map(field).collect::<Vec<_>>(),
        "first_chain": run.chains().iter().next().map(chain_json),
    })
}

fn chain_json(chain: &Chain) -> Value {
    let mut scores = Map::new();
    for track in &chain.tracks {
        let values: Vec<Option<f64>> = track.scores.iter().map(|score| score.ok()).collect();
        let value = if track.is_of_whole_chain { json!(values.first()) } else { json!(values) };
        scores.insert(track.scorer.to_string(), value);
    }
    json!({
        "id": chain.id,
        "problem": chain.problem,
        "steps": chain.steps,
        "labels": chain.labels,
        "scores": scores,
        "correct": chain.correct,
        "group": chain.group,
        "critique": chain.critique(),
    })
}
