//! Which field holds the steps: the text whose count agrees with a list of scores or labels, and whose name fits.

use super::cut::{Cut, numbered_starts};
use super::names::{self, Name};
use super::survey::{Column, Leaf, Survey, share};
use super::tape::Json;
use super::turns::REQUEST;
use crate::roles::Role;

/// A field with less merit is not taken for the steps unasked.
pub const ENOUGH: f64 = 1.5;
/// With this much, its name and its shape leave little doubt.
pub const STRONG: f64 = 3.5;

pub struct StepsField<'s, 'a> {
    pub column: &'s Column<'a>,
    pub merit: f64,
    /// How often it has as many steps as a list has scores or labels. `None` if there is no such list.
    pub agreement: Option<f64>,
    pub cut: Cut,
}

/// It could have a score or a label for each step.
pub fn is_per_step(column: &Column<'_>) -> bool {
    let name = &column.name;
    let is_named = name.anywhere(names::SCORE) || name.has(names::LABEL);
    if name.has(names::QUANTITY) || column.shape.depth == 0 {
        return false;
    }
    match (column.shape.depth, column.shape.leaf) {
        (1, Leaf::Number) => is_named || column.has_fractions(),
        (1, Leaf::Truth | Leaf::Text) => is_named && column.holds_ratings(),
        _ => column.holds_classes(),
    }
}

pub fn name_merit(name: &Name) -> f64 {
    let weights = [
        ("step", 4.0),
        (names::STEP, 3.0),
        (names::RESPONSE, 2.5),
        (
            "chain reasoning cot trace rationale history conversation convo chat dialog dialogue message turn thinking",
            2.0,
        ),
        ("solution", 1.5),
        ("text content prediction pred sample candidate attempt gen", 1.2),
        ("answer code", 0.5),
    ];
    let mut merit = 0f64;
    for (words, weight) in weights {
        if name.means(words) {
            merit = merit.max(weight);
        } else if name.outer_has(words) {
            merit = merit.max(weight * 0.4);
        }
    }
    let adjustments = [
        (name.has("model generated student candidate"), 0.5),
        (name.has("raw"), -0.3),
        // A copy of the one step that is wrong, or was edited.
        (
            [names::ERROR, names::BEFORE, names::AFTER].iter().any(|words| name.has(words))
                && name.says("step")
                && !name.has(names::SCORE),
            -6.0,
        ),
        (name.anywhere(names::REFERENCE) || name.anywhere(names::CRITIQUE), -6.0),
        (name.has(names::ASIDE) || name.outer_has("config argument metadata"), -6.0),
        (name.means(names::PROBLEM) && !name.has(names::STEP) && !name.has(names::RESPONSE), -3.0),
    ];
    merit + adjustments.iter().filter(|(applies, _)| *applies).map(|(_, by)| by).sum::<f64>()
}

fn own_merit(column: &Column<'_>) -> f64 {
    let is_list = column.shape.depth == 1;
    let usual = Role::Steps.rank(&column.path);
    let mut merit = name_merit(&column.name) - 0.05 * column.path.matches('.').count() as f64;
    merit += match usual {
        Some(0) => 6.0,
        Some(rank) => 0.5 - 0.02 * rank as f64,
        None => 0.0,
    };
    let length = column.mean_text_length();
    merit += length.min(200) as f64 / 400.0;
    if is_list {
        merit += 1.5;
    } else if share(column.texts().map(|text| text.trim().contains('\n'))) > 0.5 {
        merit += 1.0;
    }
    let is_prose = length >= 12 && column.texts().any(|text| text.contains(' ') || !text.is_ascii());
    if !is_prose && usual.is_none() && !column.name.means("step") {
        merit -= 2.0;
    }
    merit
}

fn could_be_steps(column: &Column<'_>) -> bool {
    // Steps such as "5" read as numbers.
    let is_named = column.path == Role::Steps.name()
        && (column.shape.depth == 1 && !matches!(column.shape.leaf, Leaf::Object | Leaf::Nothing));
    is_named
        || !names::names_a_grid(&column.path)
            && column.shape.leaf == Leaf::Text
            && column.shape.depth <= 1
            && !column.holds_ratings()
}

/// Best first. `separator` is the user's.
pub fn ranked<'s, 'a>(survey: &'s Survey<'a>, separator: Option<&str>) -> Vec<StepsField<'s, 'a>> {
    let lists = per_step_lists(survey);
    let columns = survey.columns.iter().filter(|column| could_be_steps(column));
    let mut fields: Vec<_> = columns.map(|column| judge(column, &lists, separator)).collect();
    // What the assistant said in a conversation.
    for field in &mut fields {
        if survey.column(&format!("{}{REQUEST}", field.column.path)).is_some() {
            field.merit += 1.5;
        }
    }
    fields.sort_by(|one, other| {
        other.merit.total_cmp(&one.merit).then(one.column.path.cmp(&other.column.path))
    });
    fields
}

pub fn per_step_lists<'s, 'a>(survey: &'s Survey<'a>) -> Vec<&'s Column<'a>> {
    survey.columns.iter().filter(|column| is_per_step(column) && column.longest_list() > 1).collect()
}

pub fn judge<'s, 'a>(
    column: &'s Column<'a>,
    lists: &[&Column<'a>],
    separator: Option<&str>,
) -> StepsField<'s, 'a> {
    let mut best: Option<(Cut, Option<f64>)> = None;
    for cut in cuts(column, separator) {
        let agreement = agreement(column, &cut, lists);
        if best.as_ref().is_none_or(|(_, known)| agreement > *known) {
            best = Some((cut, agreement));
        }
        if agreement.is_none_or(|agreement| agreement == 1.0) {
            break;
        }
    }
    let (cut, agreement) = best.unwrap_or_default();
    StepsField { column, merit: own_merit(column) + 5.0 * agreement.unwrap_or(0.0), agreement, cut }
}

pub fn are_prefixes(column: &Column<'_>) -> bool {
    let pairs = column.values().flat_map(|steps| steps.items().zip(steps.items().skip(1)));
    let goes_on = |(one, next): (Json<'_>, Json<'_>)| {
        one.text()
            .zip(next.text())
            .is_some_and(|(one, next)| one.len() >= 10 && next.len() > one.len() && next.starts_with(one))
    };
    share(pairs.map(goes_on)) > 0.9
}

/// Such as `… Verification: No`.
pub fn are_verdicts(column: &Column<'_>) -> bool {
    let is_verdict = |text: &str| {
        let ending = names::words(text.trim_end().lines().next_back().unwrap_or_default());
        let has = |words: &str| ending.iter().any(|word| names::is_among(word, words));
        has("yes no correct incorrect")
            && has("verification verdict judgement judgment step solution")
            && ending.len() < 10
    };
    share(column.values().filter_map(Json::text).map(is_verdict)) > 0.9
}

pub fn step_count(steps: Json<'_>, cut: &Cut) -> usize {
    steps.length().unwrap_or_else(|| steps.text().map_or(0, |text| cut.apply(text).len()))
}

fn agreement(column: &Column<'_>, cut: &Cut, lists: &[&Column<'_>]) -> Option<f64> {
    let counts: Vec<Option<usize>> =
        column.cells().filter(|_| !lists.is_empty()).map(|cell| Some(step_count(cell?, cut))).collect();
    let with = |list: &&Column<'_>| {
        let both = counts.iter().zip(list.cells()).filter_map(|(count, list)| count.zip(list?.length()));
        share(both.map(|(steps, entries)| steps == entries))
    };
    lists.iter().map(with).reduce(f64::max)
}

/// The ways that its texts could be cut, the likeliest first.
fn cuts(column: &Column<'_>, separator: Option<&str>) -> Vec<Cut> {
    if let Some(separator) = separator {
        return vec![Cut::at(separator)];
    }
    likely_cuts(|| column.values().filter_map(Json::text))
}

/// One solution, cut as a file's would be that has no scores or labels to go by.
pub fn cut_into_steps(solution: &str) -> Vec<String> {
    likely_cuts(|| [solution].into_iter()).first().map_or_else(Vec::new, |cut| cut.apply(solution))
}

fn likely_cuts<'a, Texts: Iterator<Item = &'a str>>(texts: impl Fn() -> Texts) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for tag in Cut::TAGS {
        if share(texts().map(|text| text.contains(tag))) > 0.8 {
            cuts.push(Cut::at(tag));
        }
    }
    let has_paragraphs = texts().any(|text| text.trim().contains("\n\n") || text.trim().contains("\n\r\n"));
    if has_paragraphs {
        cuts.push(Cut::at("\n\n"));
    }
    let is_inline = |text: &str| {
        numbered_starts(text).iter().skip(1).any(|&at| !text[..at].trim_end_matches(' ').ends_with('\n'))
    };
    if share(texts().take(100).map(|text| numbered_starts(text).len() > 1)) > 0.5 {
        let goes_first = has_paragraphs && cuts.len() == 1 && share(texts().take(100).map(is_inline)) > 0.5;
        cuts.insert(if goes_first { 0 } else { cuts.len() }, Cut::Numbered);
    }
    cuts.push(Cut::at("\n"));
    if has_paragraphs {
        cuts.extend([Cut::Exactly("\n\n"), Cut::Exactly("\n")]);
    }
    cuts
}
