//! Side tables: an `id`, perhaps a `step`, and further columns, which become fields of chains or of steps.
//!
//! Beside a column `NAME`, the columns `NAME.model`, `NAME.question` and `NAME.answers` say that a model labelled it,
//! and `NAME.text_hash` which text a step's value is about.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use prmscope_core::chain::{Chain, FieldOrigin, Run, StepValue, is_reason_field, reason_field, step_term};
use prmscope_core::control::Control;
use prmscope_core::text::from_spreadsheet_cell;
use prmscope_core::text::numbers::{count, counted};
use serde_json::Value;

use super::guess::names::{self, Name};
use super::source::Rereadable;
use super::{Fields, Location, ReadOptions, Record, Role, detect, input, loose, own_csv};

const ID: &str = "id";
const STEP: &str = "step";
const MODEL: &str = "model";
const QUESTION: &str = "question";
const ANSWERS: &str = "answers";
const TEXT_HASH: &str = "text_hash";
/// What R, Excel, pandas and databases write for no value.
const NO_VALUE: [&str; 10] =
    ["NA", "N/A", "#N/A", "<NA>", "NULL", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"];
/// After `step`, in the name of a column that numbers steps from 0 or from 1.
const NUMBERING: [&str; 7] = ["index", "idx", "id", "i", "number", "num", "no"];
/// A float holds a whole number of so many digits exactly.
const EXACT_DIGITS: usize = 15;
/// So many rows show whether a table is a side table.
const SAMPLE: usize = 200;
/// In bytes. A longer text may be a chain's own.
const LONGEST_VALUE: usize = 200;

pub struct SideTable {
    /// Its path, for messages.
    pub shown: String,
    /// Those of its columns that become fields, in order.
    columns: Vec<String>,
    origins: HashMap<String, FieldOrigin>,
    has_steps: bool,
    rows: Vec<Row>,
    /// How many more have no value at all.
    empty_rows: usize,
}

struct Row {
    place: Location,
    id: String,
    step: Option<usize>,
    values: Fields,
    /// Of the text that the values were given for.
    hashes: Vec<String>,
}

/// `None` for any other input, and for one that cannot be opened, which reading it as a run will explain.
pub fn read(path: &Path, options: &ReadOptions, control: &Control) -> Result<Option<SideTable>> {
    let telling = &input::without_secrets(path);
    // A mapping for every input is meant for the run.
    let is_mapped = options.map.iter().any(|it| it.input.is_some() && it.applies_to(telling));
    if path.is_dir() || is_mapped {
        return Ok(None);
    }
    read_from(path, || Rereadable::open(path, options.streams.as_ref(), control), options, control)
}

/// `path` only names the table.
pub fn read_bytes(path: &Path, bytes: &[u8], control: &Control) -> Result<Option<SideTable>> {
    read_from(path, || Ok(Rereadable::Bytes(bytes.into())), &ReadOptions::default(), control)
}

fn read_from(
    path: &Path,
    open: impl Fn() -> Result<Rereadable>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Option<SideTable>> {
    let telling = &input::without_secrets(path);
    let plain = ReadOptions { encoding: options.encoding, ..ReadOptions::default() };
    let start = || -> Result<_> {
        let source = open()?.source(control)?;
        let mut batches = detect::open(telling, source, &plain, control)?.batches;
        Ok((batches.next().transpose()?.unwrap_or_default().parsed()?.records, batches))
    };
    let Ok((mut records, rest)) = start() else {
        control.check()?;
        return Ok(None);
    };
    let shown = input::shown(path);
    let rows: Vec<&Fields> = records.iter().filter_map(|it| it.fields.as_ref().ok()).take(SAMPLE).collect();
    if let Some(column) = misnamed_step(&rows).filter(|_| options.map.is_empty() && options.jq.is_none()) {
        bail!("{shown}: for a side table, name the column `{column}` `{STEP}`, and count its steps from 0");
    }
    if !is_side_table(&rows, STEP) {
        return Ok(None);
    }
    let read_rest = || {
        for batch in rest {
            records.extend(batch?.parsed()?.records);
        }
        SideTable::of(shown.clone(), records)
    };
    read_rest().map(Some).context(shown.clone())
}

fn is_key(column: &str, key: &str) -> bool {
    column.trim().eq_ignore_ascii_case(key)
}

/// The column that this one tells the origin of, and what it tells.
fn origin_part<'a>(column: &'a str, row: &Fields) -> Option<(&'a str, &'a str)> {
    let (name, part) = column.rsplit_once('.')?;
    ([MODEL, QUESTION, ANSWERS, TEXT_HASH].contains(&part) && row.contains_key(name)).then_some((name, part))
}

/// The column that numbers the steps, in a table that has no text and would be a side table if it were `step`.
fn misnamed_step<'a>(rows: &[&'a Fields]) -> Option<&'a str> {
    let is_numbering = |column: &str| {
        let plain = column.to_lowercase().replace(['_', '-', '.', ' '], "");
        plain.strip_prefix(STEP).is_some_and(|rest| NUMBERING.contains(&rest))
    };
    let first: &'a Fields = rows.first().copied()?;
    let column = first.keys().find(|column| is_numbering(column))?;
    let is_text =
        |value: &Value| value.as_str().is_some_and(|text| text.trim().contains(char::is_whitespace));
    let is_other_table = first.keys().any(|column| is_key(column, STEP))
        || rows.iter().flat_map(|row| row.values()).any(is_text);
    (!is_other_table && is_side_table(rows, column)).then_some(column.as_str())
}

/// It has ids, and no column that may hold a part of a chain: such a table is joined as labels or scores are.
fn is_side_table(rows: &[&Fields], step: &str) -> bool {
    let has = |key: &str| rows.iter().any(|row| row.keys().any(|column| is_key(column, key)));
    let has_steps = has(step);
    let is_plain = |row: &&Fields| {
        let is_labelled = |column: &str| row.contains_key(&format!("{column}.{MODEL}"));
        row.iter().all(|(column, value)| {
            is_key(column, ID)
                || is_key(column, step)
                || is_labelled(column)
                || is_reason_field(column)
                || origin_part(column, row).is_some()
                || !may_be_part_of_chain(column, value, has_steps)
        })
    };
    has(ID) && rows.iter().all(is_plain)
}

fn may_be_part_of_chain(column: &str, value: &Value, has_steps: bool) -> bool {
    let name = Name::new("", column);
    match (Role::of(column), value) {
        (Some(Role::Group | Role::Id), _) => !has_steps,
        (Some(_), _) | (None, Value::Array(_) | Value::Object(_)) => true,
        (None, Value::Null) => false,
        (None, Value::Number(_) | Value::Bool(_)) if has_steps => name.ends_as_a_score(),
        (None, Value::Number(_) | Value::Bool(_)) => {
            let judging = [names::LABEL, names::OUTCOME, names::ERROR, names::PREDICTED];
            name.is_of_scores() || judging.iter().any(|words| name.has(words))
        }
        (None, Value::String(_)) if has_steps => false,
        (None, Value::String(text)) => {
            let is_aside = name.has(names::ASIDE) || name.has("note");
            let holding_steps = [names::RESPONSE, names::CHAIN, names::PLAIN_TEXT];
            !is_aside && (text.len() > LONGEST_VALUE || holding_steps.iter().any(|words| name.has(words)))
        }
    }
}

/// `None` for an empty cell.
fn cell_value(value: Value) -> Option<Value> {
    match value {
        _ if loose::is_absent(&value) => None,
        Value::String(text) => Some(from_spreadsheet_cell(&text).into()),
        Value::Array(_) | Value::Object(_) => Some(value.to_string().into()),
        Value::Null | Value::Bool(_) | Value::Number(_) => Some(value),
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn says_no_value(value: &Value) -> bool {
    value.as_str().is_some_and(|text| NO_VALUE.iter().any(|none| none.eq_ignore_ascii_case(text.trim())))
}

/// pandas saves the id `1` as `1.0` once its column has had a gap.
fn without_zero_fraction(id: &str) -> &str {
    let is_whole = |digits: &&str| digits.len() <= EXACT_DIGITS && digits.parse::<i64>().is_ok();
    id.strip_suffix(".0").filter(is_whole).unwrap_or(id)
}

/// Of the step and all before it, which is what a reader sees. The letter keeps a spreadsheet from making it a number.
fn text_hash(chain: &Chain, step: usize) -> Option<String> {
    let hash = *chain.text().step_hashes().get(step)?;
    Some(format!("h{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])))
}

impl SideTable {
    fn of(shown: String, records: Vec<Record>) -> Result<Self> {
        let (columns, origins, rows) = Default::default();
        let mut table = Self { shown, columns, origins, has_steps: false, rows, empty_rows: 0 };
        // First the origins, since `NA` is a value where it is one of a question's answers.
        for Record { place, fields } in &records {
            if let Ok(fields) = fields {
                table.add_origins(fields).context(*place)?;
            }
        }
        for Record { place, fields } in records {
            fields.and_then(|fields| table.add_row(place, fields)).context(place)?;
        }
        ensure!(!table.columns.is_empty(), "it has ids, but no further column with a value");
        table.has_steps = table.rows.iter().any(|row| row.step.is_some());
        let mut seen: HashMap<(&str, Option<usize>), &Row> = HashMap::default();
        for row in &table.rows {
            ensure!(row.step.is_some() == table.has_steps, "{}: `{STEP}` is missing", row.place);
            if let Some(earlier) = seen.insert((&row.id, row.step), row) {
                let (place, subject) = (row.place, row.subject());
                ensure!(
                    earlier.values == row.values,
                    "{place}: {subject} has other values in {}",
                    earlier.place
                );
            }
        }
        Ok(table)
    }

    fn add_row(&mut self, place: Location, fields: Fields) -> Result<()> {
        let (mut id, mut step, mut values, mut hashes) = (None, None, Fields::new(), Vec::new());
        for (column, value) in &fields {
            let Some(value) = cell_value(value.clone()) else { continue };
            if is_key(column, ID) {
                id = Some(loose::text(value).context("`id`")?);
            } else if says_no_value(&value) && !self.is_answer(column, &value) {
                continue;
            } else if is_key(column, STEP) {
                step = Some(loose::index(value).context("`step`")?);
            } else if let Some((_, part)) = origin_part(column, &fields) {
                hashes.extend((part == TEXT_HASH).then(|| as_text(&value)));
            } else {
                if !self.columns.contains(column) {
                    self.columns.push(column.clone());
                }
                let trimmed = value.as_str().map(|text| Value::from(text.trim()));
                values.insert(column.clone(), trimmed.unwrap_or(value));
            }
        }
        if values.is_empty() {
            self.empty_rows += 1;
        } else {
            self.rows.push(Row { place, id: id.context("`id` is missing")?, step, values, hashes });
        }
        Ok(())
    }

    fn is_answer(&self, column: &str, value: &Value) -> bool {
        self.origins.get(column).is_some_and(|origin| origin.answers.contains(&as_text(value)))
    }

    fn add_origins(&mut self, fields: &Fields) -> Result<()> {
        for (column, value) in fields {
            if let Some((name, part)) = origin_part(column, fields).filter(|(_, part)| *part != TEXT_HASH)
                && let Some(value) = cell_value(value.clone()).filter(|value| !says_no_value(value))
            {
                self.add_origin(name, part, as_text(&value))?;
            }
        }
        Ok(())
    }

    fn add_origin(&mut self, name: &str, part: &str, text: String) -> Result<()> {
        let origin = self.origins.entry(name.to_owned()).or_default();
        let known = match part {
            MODEL => &mut origin.model,
            QUESTION => &mut origin.question,
            _ => {
                origin.answers = text.split(',').map(|answer| answer.trim().to_owned()).collect();
                return Ok(());
            }
        };
        ensure!(
            known.is_empty() || *known == text,
            "`{name}.{part}` differs from the rows above; give each {part}'s answers a column of their own"
        );
        *known = text;
        Ok(())
    }

    /// The names of the fields that it adds.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Its fields are of steps, and not of whole chains.
    pub fn has_steps(&self) -> bool {
        self.has_steps
    }

    /// Its rows as answers about `run`, to be written again. The error names what that would lose.
    pub fn answers(&self, run: &Run, name: &str, origin: &FieldOrigin) -> Result<Vec<StepValue>> {
        let reason = reason_field(name);
        if let Some(column) = self.columns.iter().find(|column| **column != name && **column != reason) {
            bail!("the column `{column}`");
        }
        let is_same = |own: &FieldOrigin| {
            own.model == origin.model
                && (own.question.is_empty() || own.question.trim() == origin.question.trim())
        };
        ensure!(
            self.origin(name).is_some_and(is_same),
            "the answers of another model, or to another question"
        );
        let emptied = self.empty_rows + self.rows.iter().filter(|row| !row.values.contains_key(name)).count();
        ensure!(emptied == 0, "{} whose answer was taken out", counted(emptied, "row"));
        // A table's `TRUE` or `1.0` is read as a truth or a number, and an answer is text.
        let spelt = |value: &Value| {
            let text = as_text(value);
            let is_it = |answer: &&String| {
                answer.eq_ignore_ascii_case(&text)
                    || value.is_number() && answer.parse::<f64>().ok() == value.as_f64()
            };
            origin.answers.iter().find(is_it).cloned().unwrap_or(text)
        };
        let answer = |(row, index): (&Row, usize)| {
            let chain = &run.chains()[index];
            let step = row.step.filter(|&step| step < chain.step_count() && !row.is_stale(chain))?;
            let why = row.values.get(&reason).map(as_text);
            Some(StepValue::new(run, index, step, spelt(row.values.get(name)?).into(), why))
        };
        let answers: Vec<StepValue> = self.matches_in(run).into_iter().filter_map(answer).collect();
        let foreign = self.rows.len() - answers.len();
        ensure!(foreign == 0, "{} about text that {} does not have", counted(foreign, "answer"), run.name);
        Ok(answers)
    }

    /// It could not be read as a run of its own: a model labelled it, or it has only a word for each step.
    pub fn needs_a_run(&self) -> bool {
        let is_word = |value: &Value| value.as_str().is_some_and(|text| !text.contains(char::is_whitespace));
        self.columns.iter().any(|column| self.origin(column).is_some())
            || self.has_steps && self.rows.iter().flat_map(|row| row.values.values()).all(is_word)
    }

    fn term(&self, column: &str) -> String {
        if self.has_steps { step_term(column) } else { column.to_owned() }
    }

    fn origin(&self, column: &str) -> Option<&FieldOrigin> {
        self.origins.get(column).filter(|origin| !origin.model.is_empty())
    }

    /// Adds its fields to every chain of `runs` that has one of its ids. Errors name the table.
    pub fn lay_on(&self, runs: &mut [Run], options: &ReadOptions) -> Result<()> {
        self.lay_on_all(runs, options).with_context(|| self.shown.clone())
    }

    fn lay_on_all(&self, runs: &mut [Run], options: &ReadOptions) -> Result<()> {
        let mut matches: Vec<Vec<(&Row, usize)>> = runs.iter().map(|run| self.matches_in(run)).collect();
        let named: HashSet<&str> = matches.iter().flatten().map(|&(row, _)| row.id.as_str()).collect();
        for (run, matches) in runs.iter_mut().zip(&mut matches) {
            let all = matches.len();
            matches.retain(|&(row, chain)| !row.is_stale(&run.chains()[chain]));
            if matches.len() < all {
                let (stale, all) = (count(all - matches.len()), counted(all, "answer"));
                run.notes
                    .push(format!("left out of {}, as given for other text: {stale} of {all}", self.name()));
            }
        }
        let mut texts = HashMap::default();
        for (run, matches) in runs.iter().zip(&matches) {
            for &(row, chain) in matches {
                let text = run.chains()[chain].text();
                if let Some((other, its_text)) = texts.insert(row.id.as_str(), (&run.name, text)) {
                    ensure!(
                        its_text.problem == text.problem && (!self.has_steps || its_text == text),
                        "{}: the id `{}` names one chain in {other} and another in {}; name one of them at a time",
                        row.place,
                        row.id,
                        run.name
                    );
                }
            }
        }
        let unmatched: Vec<&Row> = self.rows.iter().filter(|row| !named.contains(row.id.as_str())).collect();
        let mut left_out = None;
        // Under a limit, most ids are of chains that were not read.
        if let Some(Row { place, id, .. }) = unmatched.first().filter(|_| options.limit.is_none()) {
            if unmatched.len() == self.rows.len() {
                let example = runs.iter().find_map(|run| Some((&run.name, &run.chains().get(0)?.id)));
                let theirs = example.map(|(run, id)| format!(", and those of {run} are like `{id}`"));
                bail!("none of its ids names a chain; {place} has `{id}`{}", theirs.unwrap_or_default());
            }
            ensure!(!options.strict, "{place}: the id `{id}` names no chain");
            let (some, all) = (count(unmatched.len()), counted(self.rows.len(), "row"));
            left_out =
                Some(format!("; left out for naming no chain: {some} of its {all}, as `{id}` in {place}"));
        }
        for (run, matches) in runs.iter_mut().zip(&matches).filter(|(_, matches)| !matches.is_empty()) {
            self.check_fit(run, matches)?;
            self.add_to(run, matches);
            run.notes.push(self.summary(matches) + &left_out.take().unwrap_or_default());
            run.reading.container += &format!(", with the side table {}", self.name());
        }
        Ok(())
    }

    fn name(&self) -> &str {
        let name = self.shown.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
        if name == "-" { "standard input" } else { name }
    }

    /// Each row whose id the run has, with its chain.
    fn matches_in(&self, run: &Run) -> Vec<(&Row, usize)> {
        let chains: HashMap<&str, usize> =
            run.chains().iter().map(|chain| chain.id.as_str()).zip(0..).collect();
        let chain_of = |id: &str| {
            let as_float = || chains.get(format!("{id}.0").as_str()).filter(|_| id.parse::<i64>().is_ok());
            chains.get(id).or_else(|| chains.get(without_zero_fraction(id))).or_else(as_float).copied()
        };
        self.rows.iter().filter_map(|row| Some((row, chain_of(&row.id)?))).collect()
    }

    /// Every step is there, and no value or origin would be replaced.
    fn check_fit(&self, run: &Run, matches: &[(&Row, usize)]) -> Result<()> {
        for column in &self.columns {
            if let Some((ours, theirs)) = self.origin(column).zip(run.field_origin(&self.term(column))) {
                ensure!(
                    *ours == theirs,
                    "{} has `{}` already, from another model or question; rename the column",
                    run.name,
                    self.term(column)
                );
            }
        }
        for &(row, index) in matches {
            let (chain, place) = (&run.chains()[index], row.place);
            if let Some(step) = row.step.filter(|&step| step >= chain.step_count()) {
                let steps = counted(chain.step_count(), "step");
                bail!(
                    "{place}: there is no step {step} in `{}`, which has {steps}; `step` counts from 0",
                    row.id
                );
            }
            for (column, value) in &row.values {
                let known = match row.step {
                    Some(step) => chain.step_field(column, step),
                    None => chain.fields.get(column),
                };
                if let Some(known) =
                    known.filter(|known| !known.is_null() && as_text(known) != as_text(value))
                {
                    let (subject, known) = (row.subject(), loose::describe(known));
                    bail!(
                        "{place}: the name `{column}` is taken, as {subject} has {known} there; rename the column"
                    );
                }
            }
        }
        Ok(())
    }

    fn add_to(&self, run: &mut Run, matches: &[(&Row, usize)]) {
        for column in self.columns.iter().filter(|column| !is_reason_field(column)) {
            let is_its_own = !self.has_steps && run.field_names().iter().any(|name| **name == **column);
            if !is_its_own {
                run.record_added_field(&self.term(column), self.origin(column));
            }
        }
        run.change(|chains| {
            for &(row, index) in matches {
                for (column, value) in &row.values {
                    match row.step {
                        Some(step) => chains[index].set_step_field(column, step, value.clone()),
                        None => chains[index].fields.insert(column, value.clone()),
                    }
                }
            }
        });
    }

    fn summary(&self, matches: &[(&Row, usize)]) -> String {
        let described = |column: &String| match self.origin(column) {
            Some(origin) => format!("`{}` ({})", self.term(column), origin.describe()),
            None => format!("`{}`", self.term(column)),
        };
        let fields: Vec<String> =
            self.columns.iter().filter(|it| !is_reason_field(it)).map(described).collect();
        let places: HashSet<_> = matches.iter().map(|(row, chain)| (*chain, row.step)).collect();
        let covered = counted(places.len(), if self.has_steps { "step" } else { "chain" });
        format!("{} adds {} to {covered}", self.name(), fields.join(", "))
    }
}

impl Row {
    /// A chain that came without its text cannot tell.
    fn is_stale(&self, chain: &Chain) -> bool {
        let Some(step) = self.step.filter(|_| !chain.steps.is_empty()) else { return false };
        self.hashes.iter().any(|hash| text_hash(chain, step).as_ref() != Some(hash))
    }

    fn subject(&self) -> String {
        match self.step {
            Some(step) => format!("step {step} of `{}`", self.id),
            None => format!("`{}`", self.id),
        }
    }
}

/// The header and the rows of one field of steps, with its reasons and its origin. The question is long, so only the
/// first row has it.
fn table_of(run: &Run, name: &str) -> (Vec<String>, Vec<Vec<Value>>) {
    let (origin, reason) = (run.field_origin(&step_term(name)), reason_field(name));
    let has_reasons = run.step_field_names().iter().any(|known| **known == *reason);
    let mut header = vec![ID.to_owned(), STEP.to_owned(), name.to_owned()];
    header.extend(has_reasons.then(|| reason.clone()));
    if origin.is_some() {
        header.extend([MODEL, QUESTION, ANSWERS, TEXT_HASH].map(|part| format!("{name}.{part}")));
    }
    let mut rows = Vec::new();
    let mut asked = origin.as_ref().map(|origin| [origin.question.clone(), origin.answers.join(",")]);
    for chain in run.chains().iter() {
        for step in chain.steps_with_fields() {
            let Some(value) = chain.step_field(name, step) else { continue };
            let mut row: Vec<Value> = vec![chain.id.as_str().into(), step.into(), value.clone()];
            row.extend(has_reasons.then(|| chain.step_field(&reason, step).cloned().unwrap_or_default()));
            if let Some(origin) = &origin {
                row.push(origin.model.as_str().into());
                row.extend(asked.take().unwrap_or_default().map(Value::from));
                row.push(text_hash(chain, step).unwrap_or_default().into());
            }
            rows.push(row);
        }
    }
    (header, rows)
}

/// As CSV.
pub fn write(run: &Run, name: &str, out: &mut dyn Write) -> Result<()> {
    let (header, rows) = table_of(run, name);
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(header.into_iter().map(|title| own_csv::cell(&title.into())))?;
    for row in rows {
        writer.write_record(row.iter().map(own_csv::cell))?;
    }
    Ok(writer.flush()?)
}

pub fn write_parquet(run: &Run, name: &str, out: &mut dyn Write) -> Result<()> {
    let (header, rows) = table_of(run, name);
    let record = |row: Vec<Value>| header.iter().cloned().zip(row).filter(|(_, cell)| cell != "").collect();
    let records: Vec<Fields> = rows.into_iter().map(record).collect();
    super::own_parquet::write_table(header, &records, out)
}

#[cfg(test)]
mod tests {
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{FieldValues, StepValue};
    use serde_json::json;

    use super::*;

    fn run() -> Run {
        let mut chains = ["a", "b"].map(|id| scored(id, "+-", &[0.5; 2]));
        chains[0].fields.insert("split", "math".into());
        Run::new("run", chains.into())
    }

    fn table(text: &str) -> Result<Option<SideTable>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("side");
        std::fs::write(&path, text).unwrap();
        read(&path, &ReadOptions::default(), &Control::unwatched())
    }

    fn laid(text: &str) -> Result<Run> {
        let mut runs = [run()];
        table(text)?.context("no side table")?.lay_on(&mut runs, &ReadOptions::default())?;
        let [run] = runs;
        Ok(run)
    }

    #[test]
    fn columns_become_fields_of_steps_or_of_chains_in_any_format() {
        for text in [
            "id,step,kind\nb,1,slip\na,0,\n",
            "\u{FEFF}ID;Step;kind\r\nb;1;slip\r\nb;1;slip\r\n",
            "{\"id\": \"b\", \"step\": 1.0, \"kind\": \"slip\"}\n",
        ] {
            let run = laid(text).unwrap();
            assert_eq!(run.chains()[1].step_field("kind", 1), Some(&json!("slip")), "{text}");
            assert!(!run.chains()[0].has_step_fields());
            assert_eq!(run.notes, ["side adds `step.kind` to 1 step"]);
        }
        let run = laid("id,topic,split\na,sums,math\nz,sums,math\n").unwrap();
        assert_eq!(run.chains()[0].fields.get("topic"), Some(&json!("sums")));
        assert!(run.is_added_field("topic") && !run.is_added_field("split"));
        assert!(
            run.notes[0].ends_with("naming no chain: 1 of its 2 rows, as `z` in line 3"),
            "{:?}",
            run.notes
        );
    }

    #[test]
    fn labels_scores_and_runs_are_no_side_tables() {
        for text in [
            "id,label\na,1\n",
            "id,step,score\na,0,0.5\n",
            "id,qwen_score\na,0.5\n",
            "id,q,model_output\na,Why?,Because.\n",
            "name,topic\na,sums\n",
        ] {
            assert!(table(text).unwrap().is_none(), "{text}");
        }
    }

    #[test]
    fn a_table_that_does_not_fit_says_where_and_why() {
        for (text, expected) in [
            (
                "id,step,kind\nx,0,slip\n",
                "none of its ids names a chain; line 2 has `x`, and those of run are like `a`",
            ),
            (
                "id,step,kind\na,2,slip\n",
                "line 2: there is no step 2 in `a`, which has 2 steps; `step` counts from 0",
            ),
            ("id,step,kind\na,1,slip\na,1,guess\n", "line 3: step 1 of `a` has other values in line 2"),
            ("id,step,kind\na,1,slip\nb,,guess\n", "line 3: `step` is missing"),
            ("id,step,kind\na,-1,slip\n", "line 2: `step`: expected 0 or more"),
            ("id,split\na,gsm8k\n", "line 2: the name `split` is taken"),
            ("id,step,k,k.model\na,0,x,one\na,1,x,two\n", "line 3: `k.model` differs"),
        ] {
            let error = format!("{:#}", laid(text).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_written_table_gives_back_values_reasons_and_origin() {
        let answers = vec!["yes".to_owned(), "no".to_owned()];
        let origin =
            FieldOrigin { model: "reader".to_owned(), question: "Is it, \"so\"?\nSay.".to_owned(), answers };
        let mut asked = run();
        let value = |chain, reason: Option<&str>| {
            StepValue::new(&asked, chain, 1, "yes".into(), reason.map(Into::into))
        };
        let values = vec![value(0, Some("=1+1, it says")), value(1, None)];
        asked.add_field(&FieldValues { name: "wrong".to_owned(), origin: Some(origin.clone()), values });
        let mut written = Vec::new();
        write(&asked, "wrong", &mut written).unwrap();
        let again = laid(&String::from_utf8(written).unwrap()).unwrap();
        assert_eq!(again.chains(), asked.chains());
        assert_eq!(again.field_origin("step.wrong"), Some(origin));
    }
}
