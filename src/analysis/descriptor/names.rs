//! What descriptors are called: by people, by flags and by filters.

use super::Descriptor;
use crate::analysis::filter::Filter;
use crate::chain::Run;
use crate::text::short_name;

impl Descriptor {
    /// By its name or its key, in any letter case; or a filter, saved or written out.
    pub fn named(run: &Run, name: &str) -> anyhow::Result<Self> {
        let known: Vec<Self> =
            Self::available(run).into_iter().chain(Self::derived(run)).chain(Self::saved(run)).collect();
        let is_called = |own: String| own.eq_ignore_ascii_case(name);
        let is_it = |it: &&Self| is_called(it.key(run)) || is_called(it.name(run));
        let has_alias = |it: &&Self| {
            is_called(it.term_key(run)) || **it == Self::Equation && is_called("equation".into())
        };
        let mut by_scorer = known.iter().filter(|it| Self::abbreviates(name, &it.key(run)));
        let by_scorer = by_scorer.next().filter(|_| by_scorer.next().is_none());
        if let Some(found) = known.iter().find(is_it).or_else(|| known.iter().find(has_alias)).or(by_scorer) {
            return Ok(found.clone());
        }
        if Filter::is_unmistakable(name) {
            return Ok(Self::of_filter(run, name)?);
        }
        let keys: Vec<String> = known.iter().map(|it| it.key(run)).collect();
        anyhow::bail!("{} has no descriptor `{name}`; it has {}", run.name, keys.join(", "))
    }

    /// Whether `typed` is the key of a scorer's scores with only a part of the scorer's name.
    pub fn abbreviates(typed: &str, key: &str) -> bool {
        ["score.", "step.score."].iter().any(|prefix| {
            let parts = typed.strip_prefix(prefix).zip(key.strip_prefix(prefix));
            parts.is_some_and(|(part, scorer)| {
                !part.is_empty() && scorer.to_lowercase().contains(&part.to_lowercase())
            })
        })
    }

    /// What a filter calls it, to choose what its axis would put in a bin.
    pub fn term_key(&self, run: &Run) -> String {
        match self {
            Self::StepLength | Self::StepPosition => self.name(run).replace(' ', "."),
            _ => self.key(run),
        }
    }

    /// What filters and flags call it.
    pub fn key(&self, run: &Run) -> String {
        match self {
            Self::ChainLength => "steps".to_owned(),
            Self::FinalAnswer => "correct".to_owned(),
            Self::Field(key) => key.clone(),
            Self::Equation | Self::StepLabel | Self::StepAccepted | Self::StepScore(None) => {
                self.name(run).replace(' ', ".")
            }
            Self::StepScore(Some(scorer)) => format!("step.score.{scorer}"),
            Self::ChainScore(scorer) => format!("score.{scorer}"),
            Self::Tags => "tag".to_owned(),
            // A word alone would be taken for the name of a descriptor.
            Self::Filter(axis) if !Filter::is_unmistakable(&axis.query) => format!("{0} OR {0}", axis.query),
            Self::Filter(axis) => axis.query.clone(),
            Self::EditKind | Self::EditIntent | Self::EditCheck => self.name(run).replace("edit ", ""),
            _ => self.name(run).replace(' ', "_"),
        }
    }

    pub fn name(&self, run: &Run) -> String {
        match self {
            Self::ChainLength => "chain length",
            Self::StepLength => "step length",
            Self::StepPosition => "step position",
            Self::FirstError => "first error",
            Self::ProblemLength => "problem length",
            Self::FinalAnswer => "final answer",
            Self::EditKind => "edit kind",
            Self::EditIntent => "edit intent",
            Self::EditCheck => "edit check",
            Self::EditParent => "edited chain",
            Self::Cell(axis) => {
                run.archive.as_ref().and_then(|grid| grid.axes.get(*axis)).map_or("", |axis| &axis.name)
            }
            Self::Measure(axis) => return format!("measures_{axis}"),
            Self::Field(key) => key,
            Self::Detection => "detection",
            Self::Equation => "step equation",
            Self::StepLabel => "step label",
            Self::StepAccepted => "step accepted",
            Self::StepScore(None) => "step score",
            Self::StepScore(Some(scorer)) => return format!("step score by {}", short_name(scorer, 24)),
            Self::ChainScore(scorer) => return format!("chain score by {}", short_name(scorer, 24)),
            Self::Verdict => "verdict",
            Self::Tags => "tags",
            Self::Filter(axis) => &axis.name,
        }
        .to_owned()
    }

    /// Where it comes from, in a few words.
    pub fn origin(&self) -> &'static str {
        match self {
            Self::Cell(_) | Self::Measure(_) | Self::Field(_) => "in the file",
            Self::Detection | Self::StepAccepted | Self::StepScore(_) | Self::ChainScore(_) => "from scores",
            Self::Equation => "by the verifier",
            Self::Verdict | Self::Tags => "from the review",
            Self::Filter(_) => "a filter",
            _ => "computed",
        }
    }
}
