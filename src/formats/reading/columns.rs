//! What each field of a row is taken for, and the chain that is made of it.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use prmscope_core::chain::{CRITIQUE, Chain, Elite, Missing, Score, Track};
use prmscope_core::verify::answer::same_answer;
use serde_json::Value;

use super::cut::{Cut, without_repeats};
use super::ratings::{self, Coding, Rating};
use super::tape::{Json, Part};
use super::turns::{REQUEST, take_problem};
use super::unfold::{is_within, joined};
use crate::draft::{Draft, Mark, MarkField};
use crate::roles::Role;
use crate::{Fields, chain_file, chat, loose};

/// Up to so many fields are looked through one by one, and more are hashed.
const FEW_FIELDS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub role: Role,
    pub path: String,
    pub form: Form,
}

/// How a field's values are meant, where its role leaves that open.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Plain,
    /// One for each step, in order.
    Labels(LabelStyle),
    /// The numbers of steps, which can be placed only once the whole file has shown where they count from.
    Marks(Arc<MarkField>),
    /// Under this name: a list, or an object of lists that are each a scorer's.
    Scores(String),
    /// One number for the whole chain.
    ChainScore(String),
    /// A judge's labels, which are scores of 1 and 0.
    Verdicts(String, LabelStyle),
    /// True says that the final answer is wrong.
    Negated,
    /// The answers to choose among, which end the problem.
    Options,
    /// An answer, which is right if it is the one at the path `reference`. Texts that differ may mean the same,
    /// unless the answers `are_exact`.
    Answer {
        reference: String,
        are_exact: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LabelStyle {
    pub coding: Coding,
    /// True marks a wrong step.
    pub is_inverted: bool,
    /// The list may end at the first wrong step.
    pub stops_at_error: bool,
}

impl LabelStyle {
    fn is_neutral(self, value: Json<'_>) -> bool {
        Rating::of(value).is_some_and(|rating| rating.is_neutral(self.coding))
    }

    pub fn label(self, value: Json<'_>) -> Result<Option<bool>> {
        let unread = || format!("expected true or false, found {}", loose::describe(&value.value()));
        let rating = Rating::of(value).with_context(unread)?;
        Ok(rating.label(self.coding).map(|label| label != self.is_inverted))
    }
}

/// Several fields may have one role, where a file has records by several writers. The first that is there counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    pub fields: Vec<Field>,
    pub cut: Cut,
    /// Each row is one step of a chain.
    pub rows_are_steps: bool,
    /// The text that is cut into steps begins with the problem.
    pub steps_hold_problem: bool,
    /// Each step repeats all those before it.
    pub steps_are_prefixes: bool,
    /// Blank entries between the steps are none.
    pub drops_blank_steps: bool,
    /// The scorer whose number the outcome's field repeats in every record of the sample.
    pub reward_copied_as_outcome: Option<String>,
    /// A problem that is a whole chat in one text is taken apart. In our own files it stays as it is.
    pub may_decode_chats: bool,
    /// The user named its field, so no request in a chat takes its place.
    pub is_problem_stated: bool,
}

fn list<'a, T>(value: Json<'a>, mut read: impl FnMut(Json<'a>) -> Result<T>) -> Result<Vec<T>> {
    let Some(length) = value.length() else {
        return loose::list(|_| bail!("expected a list"))(value.value());
    };
    let mut list = Vec::with_capacity(length);
    for (index, item) in value.items().enumerate() {
        list.push(read(item).with_context(|| format!("entry {index}"))?);
    }
    Ok(list)
}

fn text(value: Json<'_>) -> Result<String> {
    value.text().map_or_else(|| loose::text(value.value()), |text| Ok(text.to_owned()))
}

fn score(value: Json<'_>) -> Result<Score> {
    let only = || value.items().next().filter(|_| value.length() == Some(1))?.number();
    match value.number().or_else(only).or_else(|| ratings::not_wrong(value)) {
        Some(number) => Ok(Missing::unless_finite(number)),
        None => loose::score(value.value()),
    }
}

/// A list that was written as text.
fn parsed<T>(value: Json<'_>, read: impl FnOnce(Json<'_>) -> Result<T>) -> Result<T> {
    let Some(list) = value.text().and_then(loose::parse_literal).filter(Value::is_array) else {
        return read(value);
    };
    let wrapped = [(String::new(), list)].into_iter().collect();
    read(Part::of(&wrapped).json().get("").unwrap_or(value))
}

impl Columns {
    pub fn of_chain_file() -> Self {
        let mut fields = Vec::new();
        for role in chain_file::ROLES {
            let form = match role {
                Role::Labels => Form::Labels(LabelStyle::default()),
                Role::Scores => Form::Scores(chain_file::UNNAMED_SCORER.to_owned()),
                _ => Form::Plain,
            };
            fields.push(Field { role, path: role.name().to_owned(), form });
        }
        Self { fields, ..Self::default() }
    }

    pub fn path_of(&self, role: Role) -> Option<&str> {
        self.fields.iter().find(|field| field.role == role).map(|field| field.path.as_str())
    }

    pub fn draft(&self, row: Json<'_>) -> Result<Draft> {
        let (mut draft, mut filled) = (Draft::default(), 0u32);
        let is_elite = self.fields.iter().any(|it| {
            it.role == Role::Objective && row.select(&it.path).is_some_and(|it| !it.json().is_absent())
        });
        let is_wide = self.fields.len() > FEW_FIELDS;
        let by_key: foldhash::HashMap<&str, Json<'_>> = row.entries().take_while(|_| is_wide).collect();
        for field in &self.fields {
            let is_single =
                !matches!(field.role, Role::Scores | Role::Prediction) && field.form != Form::Options;
            if is_single && filled & 1 << field.role as u32 != 0 || !is_elite && is_of_elite(field.role) {
                continue;
            }
            let found = by_key.get(field.path.as_str()).map(|&value| Part::Whole(value));
            let Some(part) = found.or_else(|| row.select(&field.path)) else { continue };
            let is_there =
                if field.role.is_text() { !part.json().is_null() } else { !part.json().is_absent() };
            if is_there {
                filled |= 1 << field.role as u32;
            }
            if is_there || matches!(field.form, Form::Marks(_)) {
                self.fill(&mut draft, field, part.json(), row)
                    .with_context(|| format!("`{}`", field.path))?;
            }
        }
        if let Some(name) = &draft.pending.scorer
            && let [track] = &mut draft.chain.tracks[..]
        {
            track.scorer = Arc::from(&**name);
        }
        if draft.chain.labels.last() == Some(&None)
            && let Some(labels) = self.path_of(Role::Labels).and_then(|path| row.select(path))
            && labels.json().length().is_some()
        {
            drop_padding(&mut draft.chain, ratings::before_padding(labels.json()));
        }
        let mut rest = Vec::new();
        self.keep_the_rest(&mut draft.chain, row, "", is_elite, &mut rest)?;
        add_fields(&mut draft.chain, rest);
        self.complete_chat(&mut draft.chain, row)?;
        draft.chain.compact();
        Ok(draft)
    }

    fn complete_chat(&self, chain: &mut Chain, row: Json<'_>) -> Result<()> {
        let is_decoded = chat::may_be_decoded(&chain.problem)
            || chain.steps.first().is_some_and(|step| chat::may_be_decoded(step));
        if !is_decoded && !row.entries().any(|(key, _)| key.ends_with(chat::REST)) {
            return Ok(());
        }
        let rest_of = |role: Role| {
            let path = self.path_of(role)?;
            let (_, rest) = row.entries().find(|(key, _)| key.strip_suffix(chat::REST) == Some(path))?;
            Some(rest.value())
        };
        let steps = self.path_of(Role::Steps).and_then(|path| row.select(path));
        let (rest_of_steps, rest_of_problem) = (rest_of(Role::Steps), rest_of(Role::Problem));
        // A filter's `chat` gives the problem under the chain file's key.
        let is_of_chat =
            |path: &str| path.ends_with(REQUEST) || self.is_problem_stated && path == Role::Problem.name();
        let other_problem =
            self.path_of(Role::Problem).filter(|path| !is_of_chat(path) && rest_of_problem.is_none());
        let row = chat::Row {
            whole_text: steps.as_ref().and_then(|steps| steps.json().text()).filter(|_| !self.rows_are_steps),
            cut: &self.cut,
            other_problem: other_problem
                .map(|path| chat::OtherProblem { path, is_stated: self.is_problem_stated }),
            may_decode: self.may_decode_chats && !self.rows_are_steps,
            rest_of_steps,
            rest_of_problem,
        };
        chat::complete(chain, row)
    }

    /// Whether reading the rest of the file would soon ask for the steps again.
    pub fn needs_step_text(&self) -> bool {
        let names_steps =
            |field: &Field| matches!(&field.form, Form::Marks(marks) if marks.steps_are_numbered);
        self.rows_are_steps || self.fields.iter().any(names_steps)
    }

    fn fill(&self, draft: &mut Draft, field: &Field, value: Json<'_>, row: Json<'_>) -> Result<()> {
        let chain = &mut draft.chain;
        match &field.form {
            Form::Plain => return self.fill_plain(draft, field.role, value),
            Form::Negated => {
                self.fill_plain(draft, field.role, value)?;
                draft.chain.correct = draft.chain.correct.map(|is_wrong| !is_wrong);
            }
            Form::Labels(style) => {
                chain.labels = self.per_step(value, |label| style.label(label))?;
                draft.pending.labels_may_stop = style.stops_at_error;
                if chain.labels.contains(&None) {
                    let is_neutral = |label: Json<'_>| Ok(style.is_neutral(label));
                    for (step, is_neutral) in self.per_step(value, is_neutral)?.into_iter().enumerate() {
                        if is_neutral {
                            chain.set_neutral(step);
                        }
                    }
                }
            }
            Form::Marks(marked) => draft.pending.marks.push((Arc::clone(marked), mark(value)?)),
            Form::Scores(_) if value.is_object() && !self.rows_are_steps => {
                for (name, scores) in value.entries().filter(|(_, scores)| !scores.is_null()) {
                    chain.set_track(match scores.number() {
                        Some(whole) if whole.is_finite() => Track::of_whole_chain(name, Ok(whole)),
                        Some(_) | None => Track::new(
                            name,
                            self.per_step(scores, score).with_context(|| format!("`{name}`"))?,
                        ),
                    });
                }
            }
            // To skip the row would take a step out of its chain.
            Form::Scores(name) if self.rows_are_steps => {
                chain.set_track(Track::new(name, vec![score(value).unwrap_or(Err(Missing::Failed))]))
            }
            Form::Scores(name) => chain.set_track(Track::new(name, self.per_step(value, score)?)),
            Form::ChainScore(name) => {
                // Of a value for each token, the last is that of the whole chain.
                let value = value.items().last().unwrap_or(value);
                let whole = match Rating::of(value).filter(|_| value.number().is_none()) {
                    Some(verdict) => verdict.label(Coding::default()).map(f64::from),
                    None => score(value)?.ok(),
                };
                if let Some(whole) = whole {
                    chain.set_track(Track::of_whole_chain(name, Ok(whole)));
                }
            }
            Form::Verdicts(name, style) => {
                let verdict = |label: Json<'_>| {
                    let score = Rating::of(label).unwrap_or(Rating::Unknown).score(style.coding);
                    Ok(score.map(|score| if style.is_inverted { 1.0 - score } else { score }))
                };
                chain.set_track(Track::new(name, self.per_step(value, verdict)?));
                draft.pending.verdict_tracks.push(chain.tracks.len() - 1);
            }
            Form::Options => {
                let options: Vec<&str> = value.leaves().into_iter().filter_map(Json::text).collect();
                if !options.iter().all(|option| chain.problem.contains(option)) {
                    chain.problem = format!("{}\n{}", chain.problem, options.join("\n")).into();
                }
            }
            Form::Answer { reference, are_exact } => {
                let reference = row.select(reference).filter(|it| !it.json().is_absent());
                chain.correct = reference.and_then(|it| answers_agree(value, it.json(), *are_exact));
            }
        }
        Ok(())
    }

    fn per_step<T>(&self, value: Json<'_>, read: impl Fn(Json<'_>) -> Result<T>) -> Result<Vec<T>> {
        if self.rows_are_steps { Ok(vec![read(value)?]) } else { parsed(value, |value| list(value, read)) }
    }

    fn fill_plain(&self, draft: &mut Draft, role: Role, value: Json<'_>) -> Result<()> {
        let chain = &mut draft.chain;
        match role {
            Role::Id => (chain.id, draft.pending.has_id) = (text(value)?, true),
            Role::Problem => {
                chain.problem = if let Some(text) = value.text() { text.into() } else { text(value)?.into() }
            }
            Role::Group => chain.group = Some(text(value)?),
            Role::Scorer => {
                draft.pending.scorer =
                    value.text().map(str::trim).filter(|name| !name.is_empty()).map(Box::from)
            }
            Role::StepIndex => draft.pending.step_index = Some(loose::integer(value.value())?),
            Role::Correct => {
                let value = value.items().next().filter(|_| value.length() == Some(1)).unwrap_or(value);
                // Inspect's grades.
                let graded =
                    value.text().and_then(|grade| ["I", "C"].iter().position(|known| *known == grade));
                chain.correct = match (graded, LabelStyle::default().label(value)) {
                    (Some(grade), _) => Some(grade == 1),
                    // A copy of a reward may be any number.
                    (None, Err(_)) if self.reward_copied_as_outcome.is_some() => None,
                    (None, outcome) => outcome?,
                };
            }
            Role::Steps => {
                chain.steps = self.steps(value)?.into();
                if self.drops_blank_steps {
                    chain.steps.retain(|step| !step.trim().is_empty());
                }
                if self.steps_are_prefixes {
                    without_repeats(&mut chain.steps);
                }
                if self.steps_hold_problem {
                    chain.problem = take_problem(&mut chain.steps).into();
                }
            }
            Role::Critique => {
                let parts: Vec<&str> = value.leaves().into_iter().filter_map(Json::text).collect();
                chain.fields.insert(CRITIQUE, parts.join("\n\n").into());
            }
            Role::Objective => elite(chain).objective = loose::finite(value.value())?,
            Role::Cell => elite(chain).cell = loose::list(loose::index)(value.value())?,
            Role::Measures => elite(chain).measures = loose::list(loose::finite)(value.value())?,
            Role::Scores
            | Role::Labels
            | Role::FirstError
            | Role::Wrong
            | Role::Prediction
            | Role::Records => {}
        }
        Ok(())
    }

    fn steps(&self, value: Json<'_>) -> Result<Vec<String>> {
        if self.rows_are_steps {
            return Ok(vec![text(value)?]);
        }
        parsed(value, |value| match value.text() {
            // A list that is cut short or damaged is reported as that, not taken for prose.
            Some(whole) if !whole.starts_with("['") && !whole.starts_with("[\"") => Ok(self.cut.apply(whole)),
            Some(_) | None => list(value, text),
        })
    }

    /// What has no role stays with the chain, as a descriptor if it is a plain value.
    fn keep_the_rest<'a>(
        &self,
        chain: &mut Chain,
        object: Json<'a>,
        outer: &str,
        is_elite: bool,
        rest: &mut Vec<(Cow<'a, str>, Value)>,
    ) -> Result<()> {
        let is_read = |field: &&Field| {
            !matches!(field.form, Form::Answer { .. })
                && (is_elite || !matches!(field.role, Role::Cell | Role::Measures))
        };
        let read = || self.fields.iter().filter(is_read);
        let is_wide = self.fields.len() > FEW_FIELDS;
        let paths: foldhash::HashSet<&str> =
            read().take_while(|_| is_wide).map(|it| it.path.as_str()).collect();
        for (key, value) in object.entries() {
            let path = if outer.is_empty() { key.into() } else { Cow::from(joined(outer, key)) };
            let has_role =
                if is_wide { paths.contains(&*path) } else { read().any(|field| field.path == path) };
            if has_role || key.ends_with(chat::REST) {
                continue;
            }
            let holds_more = value.is_object() || value.length().is_some();
            let inner: Vec<&Field> =
                read().take_while(|_| holds_more).filter(|it| is_within(&it.path, &path)).collect();
            if !inner.is_empty() && value.is_object() {
                self.keep_the_rest(chain, value, &path, is_elite, rest)?;
                continue;
            }
            let mut kept = value.value();
            if !inner.is_empty() && !without_parts(&mut kept, &inner, path.len() + 1) {
                continue;
            }
            if outer.is_empty() && chain_file::read_own_key(chain, key, &mut kept)? {
                continue;
            }
            // A field that happens to have one of our names must not pass for that part once converted.
            let is_taken = chain_file::KEYS.contains(&&*path)
                && (is_elite || key != "cell" && key != "measures")
                || path == CRITIQUE && self.path_of(Role::Critique).is_some();
            rest.push((if is_taken { format!("{path}_").into() } else { path }, kept));
        }
        Ok(())
    }
}

/// A batch is padded to its longest chain: its labels from `padded_from` on, and its scores with them.
fn drop_padding(chain: &mut Chain, padded_from: usize) {
    let width = chain.labels.len();
    // Without text, steps that were scored but not labelled look like padding but for their scores.
    let last_scored = |track: &Track| {
        track.scores.iter().rposition(|score| score.is_ok_and(|it| it != 0.0 && it != ratings::PADDING))
    };
    let scored = chain.tracks.iter().filter_map(last_scored).max().map_or(0, |last| last + 1);
    let steps = if chain.has_text() { chain.step_count() } else { padded_from.max(scored) };
    if (padded_from.max(1)..width).contains(&steps) {
        chain.labels.truncate(steps);
        for track in chain.tracks.iter_mut().filter(|track| track.scores.len() == width) {
            track.scores.truncate(steps);
        }
    }
}

fn add_fields(chain: &mut Chain, fields: Vec<(Cow<'_, str>, Value)>) {
    if fields.len() > FEW_FIELDS {
        let added = fields.into_iter().map(|(key, value)| (key.into_owned(), value));
        chain.fields = chain.all_fields().chain(added).collect::<Fields>().into();
        return;
    }
    for (key, value) in fields {
        chain.fields.insert(&key, value);
    }
}

pub fn answers_agree(answer: Json<'_>, reference: Json<'_>, are_exact: bool) -> Option<bool> {
    if are_exact {
        return Some(answer.text()?.trim() == reference.text()?.trim());
    }
    same_answer(&text(answer).ok()?, &text(reference).ok()?).decided()
}

/// Takes the keys that were read out of a list's objects. Returns whether anything is left.
fn without_parts(list: &mut Value, read: &[&Field], start: usize) -> bool {
    let mut has_more = false;
    for entry in list.as_array_mut().into_iter().flatten() {
        if let Some(entry) = entry.as_object_mut() {
            entry.retain(|key, _| read.iter().all(|field| field.path[start..] != *key));
        }
        has_more |= entry.as_object().is_none_or(|entry| !entry.is_empty());
    }
    has_more
}

fn is_of_elite(role: Role) -> bool {
    matches!(role, Role::Objective | Role::Cell | Role::Measures)
}

fn elite(chain: &mut Chain) -> &mut Elite {
    chain.elite.get_or_insert_default()
}

fn mark(value: Json<'_>) -> Result<Mark> {
    let number =
        |value: Json<'_>| ratings::step_number(value).map_or_else(|| loose::integer(value.value()), Ok);
    if value.is_object() {
        let mut labels = Vec::new();
        for (key, label) in value.entries() {
            let step =
                ratings::step_number_in(key).with_context(|| format!("`{key}` is no step's number"))?;
            labels.push((step, Rating::of(label).with_context(|| format!("`{key}` holds no label"))?));
        }
        return Ok(Mark::Labels(labels));
    }
    parsed(value, |value| {
        Ok(match value.length() {
            _ if value.is_absent() => Mark::Absent,
            _ if ratings::says_no_error(value) => Mark::NoError,
            Some(_) => Mark::WrongSteps(list(value, number)?),
            None => Mark::FirstError(number(value)?),
        })
    })
}
