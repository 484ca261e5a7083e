//! What chains and steps can be grouped and filtered by: the [`columns`] that any run has, and what one run adds.

pub mod columns;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use prmscope_core::chain::{FieldOrigin, Run, is_reason_field, step_term};
use prmscope_core::text::{fits_scorer, short_name};
use serde_json::Value;

use super::View;
use super::filter::{self, Field, Filter, FilterError};
use columns::{Column, Reader, Source, Values};

/// The room for a scorer's name within that of a descriptor.
const SCORER_WIDTH: usize = 24;
const ALL: &str = "all";
const PREVIOUS: &str = "step.previous.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Column(&'static Column),
    /// The bin on one axis of the run's archive.
    Cell(usize),
    /// A measure of an archive that has no grid.
    Measure(usize),
    Field(String),
    StepField(Arc<str>),
    /// What a descriptor of steps says of the step before. The first step has no value.
    Previous(Box<Descriptor>),
    /// One bin for everything: the second axis of a bar chart.
    All,
    /// By this scorer.
    StepScore(Arc<str>),
    /// By this scorer, under the view's aggregation.
    ChainScore(Arc<str>),
    /// In or out.
    Filter(Arc<FilterAxis>),
}

pub struct FilterAxis {
    name: String,
    query: String,
    filter: Filter,
    /// Those of its fields that may cover only a sample. What lacks one of them is neither in nor out.
    sampled: Vec<Field>,
}

impl FilterAxis {
    fn keeps(&self, view: &View, index: usize, step: Option<usize>) -> Option<bool> {
        let has_values = |step: Option<usize>| {
            self.sampled.iter().all(|field| field.any_value(view, index, step, |_| true).is_some())
        };
        if step.is_none() && self.sampled.iter().any(|field| field.is_of_step) {
            let covered = view.steps_of(index).filter(|&step| has_values(Some(step)));
            return covered.map(|step| self.filter.keeps(view, index, Some(step))).max();
        }
        has_values(step).then(|| self.filter.keeps(view, index, step))
    }
}

impl PartialEq for FilterAxis {
    fn eq(&self, other: &Self) -> bool {
        self.query == other.query
    }
}

impl Eq for FilterAxis {}

impl fmt::Debug for FilterAxis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.query)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum DescriptorValue<'a> {
    Number(f64),
    Category(Cow<'a, str>),
}

/// Finding the descriptors of a run.
impl Descriptor {
    /// An archive's axes or measures.
    pub fn of_archive(run: &Run) -> Vec<Self> {
        let Some(archive) = &run.archive else { return Vec::new() };
        let measures = run.chains().iter().filter_map(|chain| Some(chain.elite.as_ref()?.measures.len()));
        match archive.axes.len() {
            0 => (0..measures.max().unwrap_or(0)).map(Self::Measure).collect(),
            axes => (0..axes).map(Self::Cell).collect(),
        }
    }

    pub fn of_fields(run: &Run) -> impl Iterator<Item = Self> {
        run.field_names().iter().map(|key| Self::Field(key.to_string()))
    }

    /// Tags have a column, which reads the review too.
    pub fn of_step_fields(run: &Run) -> impl Iterator<Item = Self> {
        let names = run.step_field_names().iter().filter(|name| ***name != *columns::TAG_FIELD);
        names.map(|name| Self::StepField(Arc::clone(name)))
    }

    pub fn of_step_before(self) -> Self {
        Self::Previous(Box::new(self))
    }

    pub fn of_scorers(run: &Run) -> impl Iterator<Item = Self> {
        let both =
            |scorer: &Arc<str>| [Self::StepScore(Arc::clone(scorer)), Self::ChainScore(Arc::clone(scorer))];
        run.scorers().iter().flat_map(both)
    }

    /// Any filter as an axis. `saved=NAME` goes by that name.
    pub fn of_filter(run: &Run, query: &str) -> Result<Self, FilterError> {
        let (filter, query) = (Filter::parse(query, run)?, query.trim());
        let saved = query.strip_prefix("saved=").filter(|name| run.saved_filters.contains_key(*name));
        let is_sampled = |field: &Field| field.descriptor.leaves_out_absent(run);
        let sampled = filter.fields().into_iter().filter(|field| is_sampled(field)).cloned().collect();
        Ok(Self::Filter(Arc::new(FilterAxis {
            sampled,
            name: saved.unwrap_or(query).to_owned(),
            query: query.to_owned(),
            filter,
        })))
    }

    /// The axes from the file and its text that say something about this run, the archive's own first.
    /// None reads a score, so none gives a failure away.
    pub fn available(run: &Run) -> Vec<Self> {
        let (mut found, chains) = (Self::of_archive(run), || 0..run.chains().len());
        found.extend(axis_columns().filter(|column| column.is_in(run)).map(Self::Column));
        for key in run.field_names().iter().filter(|key| !is_reason_field(key)) {
            if chains().any(|index| field(run, index, key).is_some()) {
                found.push(Self::Field(key.to_string()));
            }
        }
        found.extend(Self::of_step_fields(run).filter(|it| !is_reason_field(&it.key(run))));
        found
    }

    /// The other axes: from scores, labels and the verifier, from the review, and the saved filters that fit the run.
    fn derived(run: &Run) -> Vec<Self> {
        let columns = axis_columns().filter(|column| !matches!(column.read, Reader::Run(_)));
        let mut found: Vec<Self> = columns.map(Self::Column).chain(Self::of_scorers(run)).collect();
        found.sort_by_key(|descriptor| descriptor.source() == Source::Review);
        let saved = run.saved_filters.keys().map(|name| filter::term("saved", name));
        found.extend(saved.filter_map(|query| Self::of_filter(run, &query).ok()));
        found
    }

    /// All that can be an axis of this view.
    pub fn offered(view: &View) -> Vec<Self> {
        let applies = |descriptor: &Self| {
            let (source, has_value) =
                (descriptor.source(), |index: usize| descriptor.read(view, index, Some(0)).is_some());
            if source == Source::Label {
                view.run.chains().iter().any(|chain| !chain.labels.is_empty())
            } else if descriptor.is(&columns::STEP_TAGS) {
                descriptor.has_tags(view)
            } else if source == Source::Review {
                view.verdicts.judged_chains().any(has_value)
            } else {
                source == Source::Filter || (0..view.run.chains().len()).any(has_value)
            }
        };
        let repeats_step_score = Self::StepScore(Arc::clone(&view.grading.scorer));
        let derived =
            Self::derived(&view.run).into_iter().filter(|it| *it != repeats_step_score && applies(it));
        Self::available(&view.run).into_iter().chain(derived).collect()
    }

    /// An axis by its name or a key, in any letter case; or a filter, saved or written out.
    pub fn named(run: &Run, name: &str) -> anyhow::Result<Self> {
        if let Some(own) = of_own_step(name).filter(|_| !Filter::is_unmistakable(name)) {
            return Ok(Self::named(run, &own)?.of_step_before());
        }
        let known = [Self::available(run), Self::derived(run), vec![Self::All]].concat();
        let is_observation = name.eq_ignore_ascii_case(columns::STEP_OBSERVATION.keys[0]);
        let name = if is_observation { columns::OBSERVATION_KIND.keys[0] } else { name };
        let is_called = |own: &str| own.eq_ignore_ascii_case(name);
        let is_it = |it: &&Self| is_called(&it.key(run)) || is_called(&it.name(run));
        let has_other_key =
            |it: &&Self| it.column().is_some_and(|it| it.keys.iter().any(|key| is_called(key)));
        let mut by_scorer = known.iter().filter(|it| abbreviates(name, &it.key(run)));
        let by_scorer = by_scorer.next().filter(|_| by_scorer.next().is_none());
        if let Some(found) =
            known.iter().find(is_it).or_else(|| known.iter().find(has_other_key)).or(by_scorer)
        {
            return Ok(found.clone());
        }
        if Filter::is_unmistakable(name) {
            return Ok(Self::of_filter(run, name)?);
        }
        let keys: Vec<String> = known.iter().map(|it| it.key(run)).collect();
        anyhow::bail!("{} has no descriptor `{name}`; it has {}", run.name, keys.join(", "))
    }
}

/// What a descriptor is called, what it is like, and its values.
impl Descriptor {
    fn column(&self) -> Option<&'static Column> {
        if let Self::Column(column) = self { Some(column) } else { None }
    }

    /// Itself, unless it is about the step before.
    pub fn of_own_step(&self) -> &Self {
        if let Self::Previous(own) = self { own } else { self }
    }

    pub fn is(&self, column: &Column) -> bool {
        self.column() == Some(column)
    }

    /// What flags call it.
    pub fn key(&self, run: &Run) -> String {
        match self {
            Self::Column(column) => column.keys[0].to_owned(),
            Self::Cell(_) | Self::Measure(_) => self.name(run).replace(' ', "_"),
            Self::Field(key) => key.clone(),
            Self::StepField(name) => step_term(name),
            Self::Previous(own) => of_step_before(&own.term_key(run)),
            Self::All => "none".to_owned(),
            Self::StepScore(scorer) => format!("step.score.{scorer}"),
            Self::ChainScore(scorer) => format!("score.{scorer}"),
            // A word alone would be taken for the name of a descriptor.
            Self::Filter(axis) if !Filter::is_unmistakable(&axis.query) => format!("{0} OR {0}", axis.query),
            Self::Filter(axis) => axis.query.clone(),
        }
    }

    /// What a filter calls it, to choose what its axis would put in a bin.
    pub fn term_key(&self, run: &Run) -> String {
        self.column().and_then(Column::step_key).map_or_else(|| self.key(run), str::to_owned)
    }

    /// What people call it.
    pub fn name(&self, run: &Run) -> String {
        match self {
            Self::Column(column) => column.title.unwrap_or(column.keys[0]).to_owned(),
            Self::Cell(axis) => {
                let axis = run.archive.as_ref().and_then(|archive| archive.axes.get(*axis));
                axis.map(|axis| axis.name.clone()).unwrap_or_default()
            }
            Self::Measure(axis) => format!("measures_{axis}"),
            Self::Field(key) => key.clone(),
            Self::StepField(name) => name.to_string(),
            Self::Previous(own) => format!("previous {}", own.name(run)),
            Self::All => "none".to_owned(),
            Self::StepScore(scorer) => format!("step score by {}", short_name(scorer, SCORER_WIDTH)),
            Self::ChainScore(scorer) => format!("chain score by {}", short_name(scorer, SCORER_WIDTH)),
            Self::Filter(axis) => axis.name.clone(),
        }
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Column(column) => column.source,
            Self::Cell(_) | Self::Measure(_) => Source::Archive,
            Self::Field(_) | Self::StepField(_) => Source::File,
            Self::Previous(own) => own.source(),
            Self::All => Source::Chain,
            Self::StepScore(_) | Self::ChainScore(_) => Source::NamedScores,
            Self::Filter(_) => Source::Filter,
        }
    }

    pub fn values(&self) -> Values {
        match self {
            Self::Column(column) => column.values,
            Self::Cell(_) | Self::Measure(_) | Self::Field(_) | Self::StepField(_) => Values::Any,
            Self::Previous(own) => own.values(),
            Self::All => Values::Words(&[ALL]),
            Self::StepScore(_) | Self::ChainScore(_) => Values::Score,
            Self::Filter(_) => Values::Words(&["in", "out"]),
        }
    }

    pub fn varies_by_step(&self) -> bool {
        match self {
            Self::Column(column) => column.step_key().is_some(),
            Self::Cell(_) | Self::Measure(_) | Self::Field(_) | Self::ChainScore(_) | Self::All => false,
            Self::StepScore(_) | Self::StepField(_) | Self::Previous(_) => true,
            Self::Filter(axis) => axis.filter.chooses_steps(),
        }
    }

    /// It was laid on the run, by a side table, a model or people, and may cover only a sample. What has no value
    /// then counts in none of its rates.
    pub fn may_be_of_sample(&self, run: &Run) -> bool {
        match self.of_own_step() {
            Self::StepField(_) => true,
            Self::Field(key) => run.is_added_field(key),
            Self::Filter(axis) => !axis.sampled.is_empty(),
            other => other.is(&columns::STEP_TAGS) || other.is(&columns::TAGS),
        }
    }

    /// As an axis. Tags of chains keep their bin for the rest, which shows what is left to tag.
    pub fn leaves_out_absent(&self, run: &Run) -> bool {
        self.may_be_of_sample(run) && !self.is(&columns::TAGS)
    }

    /// For a filter, the fields that a step must have to be in or out.
    pub fn sampled_fields(&self) -> &[Field] {
        if let Self::Filter(axis) = self { &axis.sampled } else { &[] }
    }

    /// It is a column of tags, and the run has some.
    pub fn has_tags(&self, view: &View) -> bool {
        let mut verdicts = view.verdicts.judged_chains().flat_map(|index| view.verdicts.on(index));
        if self.is(&columns::STEP_TAGS) {
            let are_in_file = view.run.step_field_names().iter().any(|name| **name == *columns::TAG_FIELD);
            return are_in_file || verdicts.any(|verdict| !verdict.step_tags.is_empty());
        }
        self.is(&columns::TAGS) && verdicts.any(|verdict| !verdict.tags.is_empty())
    }

    /// The model that labelled it, if one did.
    pub fn labeller(&self, run: &Run) -> Option<FieldOrigin> {
        let of_terms = self.sampled_fields().iter().find_map(|field| field.descriptor.labeller(run));
        of_terms.or_else(|| run.field_origin(&self.of_own_step().key(run)))
    }

    /// Where it comes from, in a few words.
    pub fn origin(&self) -> &'static str {
        match self.source() {
            Source::Archive | Source::File => "in the file",
            Source::Chain | Source::StepText | Source::Edit | Source::Label => "computed",
            Source::Verifier => "by the verifier",
            Source::Scores | Source::NamedScores => "from scores",
            Source::Review => "from the review",
            Source::Filter => "a filter",
        }
    }

    /// All that it can be, in the order to show, where that is a few words.
    pub fn vocabulary(&self) -> &'static [&'static str] {
        if let Values::Words(words) = self.values() { words } else { &[] }
    }

    /// What a number is a count of.
    pub fn unit(&self) -> Option<&'static str> {
        if let Values::Length { unit, .. } = self.values() { Some(unit) } else { None }
    }

    /// Whether its bins are made from the scorer's own scores or from the labels, and so predict failure for nothing.
    pub fn gives_verdicts_away(&self) -> bool {
        matches!(self.source(), Source::Label | Source::Scores)
    }

    /// Whether its bins can change with the scorer, the cut or the aggregation.
    pub fn follows_grading(&self) -> bool {
        matches!(self.source(), Source::Scores | Source::NamedScores | Source::Filter)
    }

    pub fn is_of_archive(&self) -> bool {
        self.source() == Source::Archive
    }

    pub fn is_of_edit(&self) -> bool {
        self.source() == Source::Edit
    }

    /// Of `step` if one is given. A whole chain is described by its first wrong step, or else its mean step;
    /// for an equation or a filter, by any of its steps.
    pub fn read<'a>(&self, view: &'a View, index: usize, step: Option<usize>) -> Option<DescriptorValue<'a>> {
        use DescriptorValue::{Category, Number};
        let chain = view.chain(index);
        match self {
            Self::Column(column) => match column.read {
                Reader::Run(read) => read(&view.run, index, step),
                Reader::View(read) => read(view, index, step),
                Reader::Several(read) => {
                    let all = read(view, index);
                    (!all.is_empty()).then(|| Category(all.join(", ").into()))
                }
            },
            Self::Cell(axis) => Some(Number(*chain.cell()?.get(*axis)? as f64)),
            Self::Measure(axis) => chain.elite.as_ref()?.measures.get(*axis).copied().map(Number),
            Self::Field(key) => field(&view.run, index, key),
            Self::StepField(name) => value_of(chain.step_field(name, columns::step_meant(chain, step)?)?),
            Self::Previous(own) => {
                own.read(view, index, Some(columns::step_meant(chain, step)?.checked_sub(1)?))
            }
            Self::All => Some(Category(ALL.into())),
            Self::StepScore(scorer) => columns::step_score(chain, scorer, step).map(Number),
            Self::ChainScore(scorer) => chain.aggregate(scorer, view.grading.aggregation).ok().map(Number),
            Self::Filter(axis) => {
                Some(Category(if axis.keeps(view, index, step)? { "in" } else { "out" }.into()))
            }
        }
    }

    /// One of its values as a filter writes it.
    pub fn in_filter<'a>(&self, value: DescriptorValue<'a>) -> DescriptorValue<'a> {
        if let (Values::Truth([yes, _]), DescriptorValue::Category(word)) = (self.values(), &value) {
            return DescriptorValue::Category(if word == yes { "true" } else { "false" }.into());
        }
        value
    }

    /// For a filter: whether any of its values is `wanted`, or `None` if it has none.
    pub fn any_value<'a>(
        &self,
        view: &'a View,
        index: usize,
        step: Option<usize>,
        mut wanted: impl FnMut(DescriptorValue<'a>) -> bool,
    ) -> Option<bool> {
        if let Some(Column { read: Reader::Several(read), .. }) = self.column() {
            return Some(
                read(view, index).into_iter().any(|text| wanted(DescriptorValue::Category(text.into()))),
            );
        }
        let value = self.in_filter(self.read(view, index, step)?);
        Some(self.parts_of(&value).into_iter().any(&mut wanted) || wanted(value))
    }

    /// Each name in a value that joins several. None for any other value.
    pub fn parts_of(&self, value: &DescriptorValue<'_>) -> Vec<DescriptorValue<'static>> {
        match value {
            DescriptorValue::Category(names)
                if self.values() == Values::Names && names.contains(columns::AND) =>
            {
                names
                    .split(columns::AND)
                    .map(|name| DescriptorValue::Category(name.to_owned().into()))
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}

fn axis_columns() -> impl Iterator<Item = &'static Column> {
    columns::ALL.iter().copied().filter(|column| column.title.is_some())
}

/// `step.previous.text` for `step.text`.
pub fn of_step_before(term: &str) -> String {
    format!("{PREVIOUS}{}", term.strip_prefix("step.").unwrap_or(term))
}

/// `step.text` for `step.previous.text`, and `None` for a term that is not about the step before.
pub fn of_own_step(term: &str) -> Option<String> {
    let (start, rest) = term.split_at_checked(PREVIOUS.len())?;
    start.eq_ignore_ascii_case(PREVIOUS).then(|| step_term(rest))
}

/// Fails for a name under which no filter could reach a field of steps.
pub fn check_step_field_name(name: &str) -> anyhow::Result<()> {
    let term = step_term(&name.to_lowercase());
    let is_ours = columns::ALL.iter().any(|column| column.keys.contains(&term.as_str()))
        || [PREVIOUS, "step.score."].iter().any(|start| term.starts_with(start))
        || is_reason_field(name);
    let is_taken = is_ours && name != columns::TAG_FIELD;
    anyhow::ensure!(
        !is_taken,
        "the name `{name}` is taken, as prmscope has its own `{term}`; choose another"
    );
    anyhow::ensure!(
        !name.trim().is_empty() && filter::can_be_quoted(name),
        "no filter could name a field `{name}`"
    );
    Ok(())
}

/// Likewise for a field of chains.
pub fn check_field_name(name: &str) -> anyhow::Result<()> {
    let term = name.to_lowercase();
    let is_taken =
        columns::ALL.iter().any(|column| column.is_reserved && column.keys.contains(&term.as_str()));
    anyhow::ensure!(
        !is_taken,
        "the name `{name}` is taken, as prmscope has its own `{term}`; choose another"
    );
    Ok(())
}

/// Whether `typed` is the key of a scorer's scores with the scorer's name in part, or as it is printed.
pub fn abbreviates(typed: &str, key: &str) -> bool {
    ["score.", "step.score.", "step.previous.score."].iter().any(|prefix| {
        let parts = typed.strip_prefix(prefix).zip(key.strip_prefix(prefix));
        parts.is_some_and(|(part, scorer)| !part.is_empty() && fits_scorer(part, scorer))
    })
}

fn field<'a>(run: &'a Run, index: usize, key: &str) -> Option<DescriptorValue<'a>> {
    value_of(run.chains()[index].fields.get(key)?)
}

fn value_of(value: &Value) -> Option<DescriptorValue<'_>> {
    match value {
        Value::Number(number) => number.as_f64().map(DescriptorValue::Number),
        Value::Bool(truth) => Some(DescriptorValue::Category(truth.to_string().into())),
        Value::String(text) if text != "NaN" => Some(DescriptorValue::Category(text.as_str().into())),
        Value::String(_) | Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
