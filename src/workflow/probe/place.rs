//! The stretches of text that a chain is made of, for an agent as for any other.

use std::borrow::Cow;

use prmscope_core::chain::ChainText;

/// One text of a chain. They are ordered as a model reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// 0 for what comes before the first step, else the step's number.
    pub part: usize,
    pub within: Within,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Within {
    System,
    /// The description of one of the tools.
    Tool(usize),
    Speaker,
    /// The problem, or the step itself.
    Text,
    Observation(usize),
}

impl Place {
    pub fn text_of(part: usize) -> Self {
        Self { part, within: Within::Text }
    }

    pub fn all(text: ChainText<'_>) -> Vec<Self> {
        let system = (!text.trajectory.system().is_empty()).then_some(Within::System);
        let tools = (0..text.trajectory.tools().len()).map(Within::Tool);
        let opening = system.into_iter().chain(tools).chain([Within::Text]);
        let mut places: Vec<Self> = opening.map(|within| Self { part: 0, within }).collect();
        for step in 0..text.steps.len() {
            let turn = text.trajectory.turn(step);
            let own = turn.speaker.iter().map(|_| Within::Speaker).chain([Within::Text]);
            let observations = (0..turn.observations.len()).map(Within::Observation);
            places.extend(own.chain(observations).map(|within| Self { part: step + 1, within }));
        }
        places
    }

    /// It is left out whole or not at all.
    pub fn is_indivisible(self) -> bool {
        matches!(self.within, Within::Tool(_) | Within::Speaker)
    }

    pub fn read(self, text: ChainText<'_>) -> Cow<'_, str> {
        let turn = || text.trajectory.turn(self.part - 1);
        match self.within {
            Within::System => text.trajectory.system().into(),
            Within::Tool(tool) => text.trajectory.tools()[tool].to_string().into(),
            Within::Speaker => turn().speaker_name().into(),
            Within::Text => self.part.checked_sub(1).map_or(text.problem, |step| &text.steps[step]).into(),
            Within::Observation(number) => turn().observations[number].text.as_str().into(),
        }
    }

    /// What kind of text it is, for scripts.
    pub fn kind(self) -> &'static str {
        match self.within {
            Within::System => "system",
            Within::Tool(_) => "tools",
            Within::Speaker => "speaker",
            Within::Text if self.part == 0 => "problem",
            Within::Text => "step",
            Within::Observation(_) => "observation",
        }
    }

    /// For people, as in `step 2` or `result 2`.
    pub fn name(self, text: ChainText<'_>) -> String {
        let kind = match self.within {
            _ if self.part == 0 => return self.kind().to_owned(),
            Within::Observation(number)
                if text.trajectory.turn(self.part - 1).observations[number].is_result() =>
            {
                "result"
            }
            Within::Observation(_) => "reply",
            _ => self.kind(),
        };
        format!("{kind} {}", self.part)
    }
}
