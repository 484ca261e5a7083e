//! What a filter can test, and the names for it.

use std::borrow::Cow;

use crate::analysis::View;
use crate::analysis::descriptor::{Descriptor, DescriptorValue};
use crate::chain::{Aggregation, Run};

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Id,
    Aggregate(Aggregation),
    Gain,
    Objective,
    OfChain(Descriptor),
    OfStep(Descriptor),
    Problem,
    /// The problem and every step.
    Text,
    StepText,
    Tag,
    /// Its values name saved filters.
    Saved,
}

impl Field {
    /// Of two with one name the first counts, so a file's own field is hidden only by those before it here.
    pub fn all(run: &Run) -> Vec<(String, Self)> {
        let named = |name: &str, field| (name.to_owned(), field);
        let of_chain = |descriptor: Descriptor| (descriptor.key(run), Self::OfChain(descriptor));
        let mut fields = vec![named("id", Self::Id)];
        fields.extend(Aggregation::ALL.map(|how| named(how.name(), Self::Aggregate(how))));
        fields.extend([named("gain", Self::Gain), named("objective", Self::Objective)]);
        fields.extend(Descriptor::COMPUTED.into_iter().chain(Descriptor::stated(run)).map(of_chain));
        fields.extend([
            named("problem", Self::Problem),
            named("text", Self::Text),
            named("tag", Self::Tag),
            named("saved", Self::Saved),
            named("equation", Self::OfChain(Descriptor::Equation)),
            named("step.text", Self::StepText),
            named("step.length", Self::OfStep(Descriptor::StepLength)),
            named("step.position", Self::OfStep(Descriptor::StepPosition)),
        ]);
        for descriptor in Descriptor::derived(run).into_iter().filter(|it| *it != Descriptor::Tags) {
            let key = descriptor.key(run);
            let field = if descriptor.varies_by_step() { Self::OfStep } else { Self::OfChain };
            fields.push((key, field(descriptor)));
        }
        fields
    }

    /// By its name in any letter case. Any part of a scorer's name will do, if it fits only one.
    pub fn named<'a>(fields: &'a [(String, Self)], name: &str) -> Option<&'a Self> {
        if let Some((_, field)) = fields.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Some(field);
        }
        let mut fitting = fields.iter().filter(|(known, _)| Descriptor::abbreviates(name, known));
        fitting.next().filter(|_| fitting.next().is_none()).map(|(_, field)| field)
    }

    pub fn is_of_step(&self) -> bool {
        matches!(self, Self::OfStep(_) | Self::StepText)
    }

    pub fn is_running_text(&self) -> bool {
        matches!(self, Self::Problem | Self::Text | Self::StepText)
    }

    /// All that it can be, where that is a few words.
    pub fn vocabulary(&self) -> &'static [&'static str] {
        match self {
            Self::OfChain(descriptor) | Self::OfStep(descriptor) => descriptor.vocabulary(),
            _ => &[],
        }
    }

    /// Whether any of its values is `wanted`, or `None` if it has none. Only tags and text have several.
    pub fn any_value<'a>(
        &'a self,
        view: &'a View,
        index: usize,
        step: Option<usize>,
        mut wanted: impl FnMut(DescriptorValue<'a>) -> bool,
    ) -> Option<bool> {
        let chain = view.chain(index);
        let word = |text: &'a str| DescriptorValue::Category(Cow::Borrowed(text));
        let value = match self {
            Self::Text => {
                return Some(
                    wanted(word(&chain.problem)) || chain.steps.iter().any(|step| wanted(word(step))),
                );
            }
            Self::Tag => return Some(view.verdicts.tags(index).into_iter().any(|tag| wanted(word(tag)))),
            Self::Saved => return None,
            Self::Id => word(&chain.id),
            Self::Problem => word(&chain.problem),
            Self::StepText => word(chain.steps.get(step?)?),
            Self::Aggregate(how) => {
                DescriptorValue::Number(chain.aggregate(&view.grading.scorer, *how).ok()?)
            }
            Self::Gain => DescriptorValue::Number(view.gain(index)?),
            Self::Objective => DescriptorValue::Number(chain.elite.as_ref()?.objective),
            Self::OfChain(Descriptor::FinalAnswer) => word(if chain.correct? { "true" } else { "false" }),
            Self::OfChain(descriptor) => descriptor.read(view, index, None)?,
            Self::OfStep(descriptor) => descriptor.read(view, index, Some(step?))?,
        };
        Some(wanted(value))
    }
}
