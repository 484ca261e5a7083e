//! What chains and steps can be grouped by: fields of the file, what is computed from text and scores, and filters.

mod derived;
mod names;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::edits::is_known_wrong;
use super::filter::{self, Filter, FilterError};
use super::{View, verdicts};
use crate::chain::{FirstError, Run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Descriptor {
    ChainLength,
    StepLength,
    StepPosition,
    FirstError,
    ProblemLength,
    FinalAnswer,
    EditKind,
    EditIntent,
    EditCheck,
    /// Whether the chain that was edited is known to be wrong.
    EditParent,
    /// The bin on one axis of the run's archive.
    Cell(usize),
    /// A measure of an archive that has no grid.
    Measure(usize),
    Field(String),
    Detection,
    /// What the verifier says of a step's arithmetic.
    Equation,
    StepLabel,
    StepAccepted,
    /// By this scorer, or else by the view's.
    StepScore(Option<Arc<str>>),
    /// Under the view's aggregation.
    ChainScore(Arc<str>),
    Verdict,
    Tags,
    /// In or out.
    Filter(Arc<FilterAxis>),
}

pub struct FilterAxis {
    name: String,
    query: String,
    filter: Filter,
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

impl Descriptor {
    pub const COMPUTED: [Self; 10] = [
        Self::ChainLength,
        Self::StepLength,
        Self::StepPosition,
        Self::FirstError,
        Self::ProblemLength,
        Self::FinalAnswer,
        Self::EditKind,
        Self::EditIntent,
        Self::EditCheck,
        Self::EditParent,
    ];

    /// Those that the file states: an archive's axes, then the fields of its records.
    pub fn stated(run: &Run) -> Vec<Self> {
        let mut found = Vec::new();
        if let Some(archive) = &run.archive {
            let measures = run.chains().iter().filter_map(|chain| Some(chain.elite.as_ref()?.measures.len()));
            match archive.axes.len() {
                0 => found.extend((0..measures.max().unwrap_or(0)).map(Self::Measure)),
                axes => found.extend((0..axes).map(Self::Cell)),
            }
        }
        found.extend(run.field_names().iter().map(|key| Self::Field(key.to_string())));
        found
    }

    /// Those that come from scores, labels, the verifier and the review.
    pub fn derived(run: &Run) -> Vec<Self> {
        let mut found =
            vec![Self::Detection, Self::Equation, Self::StepLabel, Self::StepAccepted, Self::StepScore(None)];
        for scorer in run.scorers() {
            found.extend([Self::StepScore(Some(Arc::clone(scorer))), Self::ChainScore(Arc::clone(scorer))]);
        }
        found.extend([Self::Verdict, Self::Tags]);
        found
    }

    /// Any filter as an axis. `saved=NAME` goes by that name.
    pub fn of_filter(run: &Run, query: &str) -> Result<Self, FilterError> {
        let (filter, query) = (Filter::parse(query, run)?, query.trim());
        let saved = query.strip_prefix("saved=").filter(|name| run.saved_filters.contains_key(*name));
        Ok(Self::Filter(Arc::new(FilterAxis {
            name: saved.unwrap_or(query).to_owned(),
            query: query.to_owned(),
            filter,
        })))
    }

    /// The saved filters that fit this run.
    fn saved(run: &Run) -> impl Iterator<Item = Self> {
        run.saved_filters.keys().filter_map(|name| Self::of_filter(run, &filter::term("saved", name)).ok())
    }

    /// All that can be an axis of this view.
    pub fn offered(view: &View) -> Vec<Self> {
        let applies = |descriptor: &Self| match descriptor {
            Self::StepScore(Some(scorer)) if *scorer == view.grading.scorer => false,
            Self::StepLabel => view.run.chains().iter().any(|chain| !chain.labels.is_empty()),
            Self::Verdict => view.verdicts.judged_chains().next().is_some(),
            Self::Tags => view.verdicts.judged_chains().any(|index| !view.verdicts.tags(index).is_empty()),
            _ => (0..view.run.chains().len()).any(|index| descriptor.read(view, index, Some(0)).is_some()),
        };
        let derived = Self::derived(&view.run).into_iter().filter(applies);
        Self::available(&view.run).into_iter().chain(derived).chain(Self::saved(&view.run)).collect()
    }

    /// Those of the file and its text that say something about this run, the archive's own axes first.
    /// None reads a score, so none gives a failure away.
    pub fn available(run: &Run) -> Vec<Self> {
        let (fields, mut found): (Vec<Self>, Vec<Self>) =
            Self::stated(run).into_iter().partition(|it| matches!(it, Self::Field(_)));
        let applies = |descriptor: &Self| {
            (0..run.chains().len()).any(|index| descriptor.of_text(run, index, Some(0)).is_some())
        };
        found.extend(Self::COMPUTED.into_iter().chain(fields).filter(applies));
        found
    }

    /// All that it can be, in the order to show, where that is a few words.
    pub fn vocabulary(&self) -> &'static [&'static str] {
        match self {
            Self::Detection => &derived::DETECTIONS,
            Self::Equation => &derived::EQUATIONS,
            Self::StepLabel => &["correct", "wrong", "unlabelled"],
            Self::StepAccepted => &["true", "false"],
            Self::Verdict => &verdicts::OUTCOMES,
            Self::Filter(_) => &["in", "out"],
            _ => &[],
        }
    }

    /// Whether its bins are made from the scorer's own scores or from the labels, and so predict failure for nothing.
    pub fn gives_verdicts_away(&self) -> bool {
        matches!(self, Self::Detection | Self::StepLabel | Self::StepAccepted | Self::StepScore(None))
    }

    /// Whether its bins can change with the scorer, the cut or the aggregation.
    pub fn follows_grading(&self) -> bool {
        matches!(
            self,
            Self::Detection
                | Self::StepAccepted
                | Self::StepScore(None)
                | Self::ChainScore(_)
                | Self::Filter(_)
        )
    }

    /// What a number is a count of.
    pub fn unit(&self) -> Option<&'static str> {
        match self {
            Self::ChainLength => Some("steps"),
            Self::StepLength | Self::ProblemLength => Some("chars"),
            _ => None,
        }
    }

    pub fn is_of_archive(&self) -> bool {
        matches!(self, Self::Cell(_) | Self::Measure(_))
    }

    pub fn is_of_edit(&self) -> bool {
        matches!(self, Self::EditKind | Self::EditIntent | Self::EditCheck | Self::EditParent)
    }

    pub fn varies_by_step(&self) -> bool {
        match self {
            Self::Filter(axis) => axis.filter.chooses_steps(),
            Self::StepLength | Self::StepPosition | Self::Equation => true,
            Self::StepLabel | Self::StepAccepted | Self::StepScore(_) => true,
            _ => false,
        }
    }

    /// Of `step` if one is given. A whole chain is described by its first wrong step, or else its mean step;
    /// for an equation or a filter, by any of its steps.
    pub fn read<'a>(&self, view: &'a View, index: usize, step: Option<usize>) -> Option<DescriptorValue<'a>> {
        let (chain, grading) = (view.chain(index), &view.grading);
        let own_step = || step.or_else(|| chain.first_wrong_step()).filter(|&step| step < chain.step_count());
        let score = |scorer: Option<&str>| chain.score(scorer.unwrap_or(&grading.scorer), own_step()?).ok();
        let word = match self {
            Self::StepScore(scorer) => return score(scorer.as_deref()).map(DescriptorValue::Number),
            Self::ChainScore(scorer) => {
                return chain.aggregate(scorer, grading.aggregation).ok().map(DescriptorValue::Number);
            }
            Self::Tags => {
                let tags = Vec::from_iter(view.verdicts.tags(index));
                return (!tags.is_empty()).then(|| DescriptorValue::Category(tags.join(", ").into()));
            }
            Self::Detection => derived::detection(chain, grading)?,
            Self::Equation => {
                derived::equation(step.map_or(Some(&chain.steps[..]), |step| chain.steps.get(step..=step))?)?
            }
            Self::StepLabel => match chain.label(own_step()?) {
                Some(true) => "correct",
                Some(false) => "wrong",
                None => "unlabelled",
            },
            Self::StepAccepted if grading.accepts(score(None)?) => "true",
            Self::StepAccepted => "false",
            Self::Verdict => view.verdicts.outcome(index),
            Self::Filter(axis) if axis.filter.keeps(view, index, step) => "in",
            Self::Filter(_) => "out",
            _ => return self.of_text(&view.run, index, step),
        };
        Some(DescriptorValue::Category(word.into()))
    }

    /// Those that need nothing but the run.
    fn of_text<'a>(&self, run: &'a Run, index: usize, step: Option<usize>) -> Option<DescriptorValue<'a>> {
        let chain = &run.chains()[index];
        let number = |count: usize| DescriptorValue::Number(count as f64);
        let category = |name: &'a str| DescriptorValue::Category(name.into());
        let step = || step.or_else(|| chain.first_wrong_step());
        match self {
            Self::ChainLength => Some(chain.step_count()).filter(|&steps| steps > 0).map(number),
            Self::StepLength => match step() {
                Some(step) => chain.length_of_step(step).map(|length| number(length as usize)),
                None => {
                    let total: usize = chain.step_lengths().map(|length| length as usize).sum();
                    total.checked_div(chain.step_count()).filter(|_| chain.had_text()).map(number)
                }
            },
            Self::StepPosition => {
                step().filter(|&step| step < chain.step_count()).map(|step| number(step + 1))
            }
            Self::FirstError => match chain.first_error()? {
                FirstError::At(step) => Some(number(step + 1)),
                FirstError::None => Some(category("no error")),
            },
            Self::ProblemLength => {
                Some(chain.problem.chars().count()).filter(|&length| length > 0).map(number)
            }
            Self::FinalAnswer => chain.correct.map(|right| category(if right { "right" } else { "wrong" })),
            Self::EditKind => Some(category(&chain.edit.as_ref()?.kind)),
            Self::EditIntent => Some(category(chain.edit.as_ref()?.intent?.name())),
            Self::EditCheck => Some(category(chain.edit.as_ref()?.check.name())),
            Self::EditParent => {
                Some(category(if is_known_wrong(run.parent(index)?) { "wrong" } else { "right" }))
            }
            Self::Cell(axis) => chain.cell()?.get(*axis).copied().map(number),
            Self::Measure(axis) => {
                chain.elite.as_ref()?.measures.get(*axis).copied().map(DescriptorValue::Number)
            }
            Self::Field(key) => field(chain.fields.get(key)?),
            _ => None,
        }
    }
}

fn field(value: &Value) -> Option<DescriptorValue<'_>> {
    match value {
        Value::Number(number) => number.as_f64().map(DescriptorValue::Number),
        Value::Bool(truth) => Some(DescriptorValue::Category(truth.to_string().into())),
        Value::String(text) if text != "NaN" => Some(DescriptorValue::Category(text.as_str().into())),
        _ => None,
    }
}
