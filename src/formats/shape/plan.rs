//! From a sample of records to a plan for reading all of them, and from each record to its chains.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use prmscope_core::chain::{Chain, Check, Edit};

use super::assign::Assignment;
use super::columns::{Columns, Field, Form};
use super::cut::Cut;
use super::nesting::Nesting;
use super::sample::Sample;
use super::steps;
use super::survey::{Leaf, Survey};
use super::tape::{Json, Part};
use super::unfold::{Unfold, UnfoldedRecord, at};
use crate::draft::Draft;
use crate::marks::LabelBases;
use crate::refusal::Refusal;
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{Fields, ReadOptions, Remarks, chain_file};

/// No real file nests its chains in more ways at once.
const MOST_UNFOLDS: usize = 10;
/// The first of these that a pair has names the kind of its edit.
const KIND_FIELDS: [&str; 8] =
    ["edit_type", "edit_kind", "perturbation", "perturbation_type", "variant", "pair_type", "attack", "kind"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    unfolds: Vec<Unfold>,
    columns: Columns,
}

fn survey_of<T>(rows: &[&Fields], map: &[Mapping], then: impl FnOnce(&Survey<'_>) -> T) -> T {
    let laid_out: Vec<Part<'_>> = rows.iter().map(|row| Part::of(row)).collect();
    then(&Survey::of(&laid_out, &map.iter().map(|mapping| mapping.path.as_str()).collect::<Vec<_>>()))
}

fn assign(
    survey: &Survey<'_>,
    map: &[Mapping],
    inherited: &[String],
    options: &ReadOptions,
    remarks: &mut Remarks,
) -> Result<Columns> {
    remarks.fields = survey.columns.iter().map(|column| column.summary()).collect();
    let is_missing = |mapping: &&Mapping| {
        mapping.role != Role::Records
            && mapping.path != Mapping::NONE
            && survey.column(&mapping.path).is_none()
    };
    if let Some(mapping) = map.iter().find(is_missing) {
        bail!("--map {mapping}: no record has that field; they have {}", listed(survey));
    }
    let mut assignment = Assignment::new(survey, map, options, remarks);
    assignment.assign_steps();
    assignment.assign_identity();
    assignment.assign_elite();
    assignment.inherited = inherited;
    for mapping in map {
        let Some(column) = survey.column(&mapping.path) else { continue };
        let form = match mapping.role {
            Role::Scores => assignment.score_form(column, mapping.track.as_deref()),
            Role::Labels | Role::FirstError | Role::Wrong | Role::Prediction => {
                assignment.label_form(mapping.role, column)
            }
            _ => continue,
        };
        assignment.take(mapping.role, column, form);
    }
    assignment.assign_outcome();
    assignment.assign_labels();
    assignment.assign_scores();
    assignment.columns.reward_copied_as_outcome = assignment.reward_copied_as_outcome();
    assignment.assign_scorer_details();
    assignment.list_unread();
    Ok(assignment.columns)
}

/// Whether the rows of each record that has several all have the record's own value there.
fn is_inherited(path: &str, records: &[&Fields], families: &[Vec<UnfoldedRecord>]) -> bool {
    let several = records.iter().zip(families).filter(|(_, rows)| rows.len() > 1);
    let mut given = several.filter_map(|(record, rows)| Some((at(record, path)?, rows))).peekable();
    given.peek().is_some()
        && given.all(|(value, rows)| rows.iter().all(|row| at(&row.fields, path) == Some(value)))
}

fn listed(survey: &Survey<'_>) -> String {
    let top = survey.columns.iter().filter(|column| column.shape.leaf != Leaf::Object);
    top.map(|column| column.path.as_str()).take(12).collect::<Vec<_>>().join(", ")
}

impl Plan {
    pub fn of_chain_file() -> Self {
        Self { unfolds: Vec::new(), columns: Columns::of_chain_file() }
    }

    pub fn infer(
        path: &Path,
        sample: &[&Fields],
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (mut plan, mut map, mut unfolded) = (Self::default(), options.map.clone(), None::<Sample>);
        let mut collections: Vec<String> =
            map.iter().filter(|it| it.role == Role::Records).map(|it| it.path.clone()).collect();
        let mut inherited = Vec::new();
        let is_told = !collections.is_empty();
        while plan.unfolds.len() < MOST_UNFOLDS {
            let rows = unfolded.as_ref().map_or_else(|| sample.to_vec(), Sample::records);
            let mut doubts = Vec::new();
            let mut paths = Vec::new();
            let next = survey_of(&rows, &map, |survey| {
                paths = survey.columns.iter().map(|column| column.path.clone()).collect();
                let steps =
                    map.iter().filter(|it| it.role == Role::Steps).find_map(|it| survey.column(&it.path));
                let steps =
                    steps.filter(|column| column.shape.leaf != Leaf::Object && column.shape.depth <= 1);
                let nesting =
                    Nesting { rows: &rows, survey, steps, done: &plan.unfolds, inherited: &inherited };
                if let Some((place, unfold)) = collections
                    .iter()
                    .enumerate()
                    .find_map(|(place, path)| Some((place, nesting.collection(path)?)))
                {
                    collections.remove(place);
                    return Some(unfold);
                }
                let is_forbidden = |unfold: &Unfold| {
                    unfold.collection().is_some() && collections.iter().any(|path| path == Mapping::NONE)
                };
                nesting.next(&mut doubts).filter(|unfold| !is_forbidden(unfold))
            });
            if !is_told {
                remarks.doubts.extend(doubts);
            }
            let Some(unfold) = next else { break };
            let apply = |&fields: &&Fields| {
                unfold.apply(UnfoldedRecord { fields: fields.clone(), is_edit: false }).unwrap_or_default()
            };
            let families: Vec<Vec<UnfoldedRecord>> = rows.iter().map(apply).collect();
            if unfold.collection().is_some() || matches!(unfold, Unfold::Siblings(_)) {
                inherited.extend(paths.into_iter().filter(|path| is_inherited(path, &rows, &families)));
            }
            let sample = Sample::of(families.into_iter().flatten().map(|row| row.fields));
            // The objects of a list lend their fields to the row, so a path through the list loses its start.
            for mapping in map.iter_mut().filter(|_| !matches!(unfold, Unfold::Tree { .. })) {
                if let Some(rest) =
                    unfold.collection().and_then(|list| mapping.path.strip_prefix(list)?.strip_prefix('.'))
                {
                    mapping.path = rest.to_owned();
                }
            }
            unfolded = Some(sample);
            remarks.notes.extend(unfold.describe().map(|note| Topic::Interpretation.saying(note)));
            plan.unfolds.push(unfold);
        }
        if let Some(missing) = collections.iter().find(|path| *path != Mapping::NONE) {
            bail!("--map records={missing}: there is no such list or object");
        }

        let rows = unfolded.as_ref().map_or_else(|| sample.to_vec(), Sample::records);
        plan.columns = survey_of(&rows, &map, |survey| {
            let columns = assign(survey, &map, &inherited, options, remarks)?;
            let has = |role: Role| columns.path_of(role).is_some();
            let has_part =
                [Role::Labels, Role::FirstError, Role::Wrong, Role::Correct, Role::Prediction, Role::Problem]
                    .into_iter()
                    .any(has);
            if [Role::Steps, Role::Scores, Role::Objective].into_iter().any(has) {
                return Ok(columns);
            }
            let refusal = refusal(path, survey, &columns);
            // A file that has no chain by itself may still be joined to one that has.
            if has_part && (has(Role::Id) || has(Role::Group)) {
                remarks.refusal = Some(refusal);
                return Ok(columns);
            }
            Err(anyhow::Error::from(refusal))
        })?;
        if plan.columns.cut == Cut::at("\n\n") && plan.is_search_and_learn() {
            plan.columns.cut = Cut::Paragraphs;
        }
        remarks.roles = plan.roles();
        Ok(plan)
    }

    /// It scores the empty paragraphs too.
    pub fn is_search_and_learn(&self) -> bool {
        let is_scores = |field: &Field| matches!(field.form, Form::Scores(_));
        self.unfolds.iter().any(|it| it.collection() == Some("completions"))
            && self.columns.fields.iter().any(is_scores)
    }

    fn roles(&self) -> Vec<(String, String)> {
        let mut roles = Vec::new();
        for collection in self.unfolds.iter().filter_map(Unfold::collection).filter(|path| !path.is_empty()) {
            roles.push((Role::Records.name().to_owned(), collection.to_owned()));
        }
        roles.dedup();
        for field in &self.columns.fields {
            let part = match &field.form {
                Form::Scores(name) | Form::ChainScore(name) | Form::Verdicts(name, _)
                    if field.role == Role::Scores =>
                {
                    format!("scores.{name}")
                }
                _ => field.role.name().to_owned(),
            };
            roles.push((part, field.path.clone()));
        }
        roles
    }

    /// Each record is simply one chain, or one step.
    pub fn is_flat(&self) -> bool {
        self.unfolds.is_empty()
    }

    pub fn rows_are_steps(&self) -> bool {
        self.columns.rows_are_steps
    }

    pub fn reward_copied_as_outcome(&self) -> Option<&str> {
        self.columns.reward_copied_as_outcome.as_deref()
    }

    /// The one chain of a record, where the plan unfolds nothing.
    pub fn draft(&self, record: Json<'_>, drops_step_text: bool) -> Result<Draft> {
        self.columns.draft(record, drops_step_text)
    }

    /// A chain that cannot be read costs only itself. `name` is for those that have no id; with none, they are counted.
    pub fn drafts(&self, fields: Fields, name: Option<usize>, drops_step_text: bool) -> Vec<Result<Draft>> {
        let mut rows = vec![Ok(UnfoldedRecord { fields, is_edit: false })];
        for unfold in &self.unfolds {
            let mut next = Vec::new();
            for row in rows {
                match row.and_then(|row| unfold.apply(row)) {
                    Ok(inner) => next.extend(inner.into_iter().map(Ok)),
                    Err(error) => next.push(Err(error)),
                }
            }
            rows = next;
        }
        let (count, mut drafts) = (rows.len(), Vec::with_capacity(rows.len()));
        for (number, row) in (1..).zip(rows) {
            let draft = row.and_then(|row| {
                let mut draft = self.columns.draft(Part::of(&row.fields).json(), drops_step_text)?;
                if row.is_edit {
                    let kind =
                        KIND_FIELDS.iter().find_map(|key| row.fields.get(*key)?.as_str()).unwrap_or("edit");
                    draft.chain.edit = Some(Box::new(Edit::new("", kind, None, Check::Unverified)));
                }
                Ok(draft)
            });
            drafts.push(if count > 1 {
                draft.map_err(|error| error.context(format!("chain {number}")))
            } else {
                draft
            });
        }
        give_ids(&mut drafts, name, !self.rows_are_steps());
        drafts
    }
}

/// Chains that have their record's id are numbered within it, and are one group if they share its problem.
fn give_ids(drafts: &mut [Result<Draft>], name: Option<usize>, separates: bool) {
    let is_edit = |draft: &Draft| draft.chain.edit.as_ref().is_some_and(|edit| edit.parent.is_empty());
    let mut uses = HashMap::<String, (usize, usize, Option<String>)>::new();
    for draft in drafts.iter().flatten().filter(|draft| !is_edit(draft)) {
        let (count, _, problem) =
            uses.entry(draft.chain.id.clone()).or_insert((0, 0, Some(draft.chain.problem.clone())));
        *count += 1;
        problem.take_if(|problem| *problem != draft.chain.problem);
    }
    let mut parent = None::<(String, Option<String>)>;
    for draft in drafts {
        let Ok(draft) = draft else {
            parent = None;
            continue;
        };
        let (is_edit, chain) = (is_edit(draft), &mut draft.chain);
        if is_edit
            && let Some((parent, group)) = &parent
            && let Some(edit) = &mut chain.edit
        {
            (chain.id, chain.group) = (format!("{parent}~{}", edit.kind), group.clone());
            edit.parent.clone_from(parent);
            continue;
        }
        let Some((count, next, problem)) = uses.get_mut(&chain.id) else { continue };
        let stem =
            if draft.pending.has_id { Some(chain.id.clone()) } else { name.map(|name| name.to_string()) };
        match stem {
            Some(stem) if *count == 1 || draft.pending.has_id && !separates => chain.id = stem,
            Some(stem) => {
                if chain.group.is_none()
                    && problem.as_ref().is_some_and(|problem| draft.pending.has_id || problem.is_empty())
                {
                    chain.group = Some(stem.clone());
                }
                chain.id = format!("{stem}-{next}");
            }
            None => chain.id = next.to_string(),
        }
        *next += 1;
        parent = Some((chain.id.clone(), chain.group.clone()));
    }
}

fn refusal(path: &Path, survey: &Survey<'_>, columns: &Columns) -> Refusal {
    let mut texts = steps::ranked(survey, None);
    texts.retain(|field| columns.fields.iter().all(|taken| taken.path != field.column.path));
    // A word such as the name of a source is no chain.
    texts.retain(|field| {
        field.column.shape.depth > 0
            || field.column.texts().any(|text| text.trim().contains(char::is_whitespace) || !text.is_ascii())
    });
    let longest =
        texts.iter().max_by_key(|field| field.column.mean_text_length() + field.column.longest_list());
    let advice = match longest {
        Some(field) => format!("--map steps={} reads that field as the steps", field.column.path),
        None => "--map steps=NAME names another field".to_owned(),
    };
    Refusal {
        path: path.to_owned(),
        cause: format!(
            "a record needs `steps`, `scores` or `objective` (found {}; {advice})",
            listed(survey)
        ),
        fields: survey.columns.iter().map(|column| column.summary()).collect(),
        suggestion: longest.iter().map(|field| Mapping::new(Role::Steps, &field.column.path)).collect(),
    }
}

/// For a layout whose records each hold one ordinary chain beside fields of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Flat {
    columns: Columns,
    bases: LabelBases,
}

impl Flat {
    pub fn recognise(sample: &[&Fields], options: &ReadOptions, remarks: &mut Remarks) -> Result<Self> {
        let columns =
            survey_of(sample, &options.map, |survey| assign(survey, &options.map, &[], options, remarks))?;
        let drafts: Vec<Draft> =
            sample.iter().filter_map(|row| columns.draft(Part::of(row).json(), true).ok()).collect();
        let bases = LabelBases::infer(drafts.iter().map(Draft::marked), options);
        remarks.doubts.extend(bases.doubts(drafts.iter().map(Draft::marked)));
        remarks.roles = Plan { unfolds: Vec::new(), columns: columns.clone() }.roles();
        Ok(Self { columns, bases })
    }

    pub fn chain(&self, fields: Fields, index: usize) -> Result<Chain> {
        let mut draft = self.columns.draft(Part::of(&fields).json(), false)?;
        if !draft.pending.has_id {
            draft.chain.id = index.to_string();
        }
        self.bases.place_marks(&mut draft)?;
        chain_file::checked(draft.chain, None)
    }
}
