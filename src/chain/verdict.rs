//! What a person decided about an edit or a label.

use serde::{Deserialize, Serialize};

use super::{ChainText, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// Is the meaning kept?
    Edit,
    /// Is the first error where the label says?
    Label,
}

impl Question {
    /// `None` for a chain that has no text, or is neither an edit nor labelled.
    pub fn about(run: &Run, index: usize) -> Option<Self> {
        let chain = Some(&run.chains()[index]).filter(|chain| !chain.steps.is_empty())?;
        run.parent(index).map(|_| Self::Edit).or(chain
            .labels
            .iter()
            .any(Option::is_some)
            .then_some(Self::Label))
    }

    pub fn name(self) -> &'static str {
        if self == Self::Edit { "edit" } else { "label" }
    }
}

/// Names the text that was judged, and nothing else, so that a verdict outlives ids, order and scores.
pub fn verdict_key(parent: Option<ChainText<'_>>, chain: ChainText<'_>) -> String {
    parent.map(|parent| parent.fingerprint() + ">").unwrap_or_default() + &chain.fingerprint()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Kept,
    Broken,
    Unclear,
    LabelRight,
    OtherStep,
    NoError,
}

impl Answer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Broken => "broken",
            Self::Unclear => "unclear",
            Self::LabelRight => "label_right",
            Self::OtherStep => "other_step",
            Self::NoError => "no_error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub key: String,
    /// The chain's id at the time; only for people to read.
    pub id: String,
    pub question: Question,
    /// Absent when the answer was undone, or there is only a note so far.
    pub answer: Option<Answer>,
    /// For a label: the first wrong step as judged, counted from 0. Absent if there is none.
    pub first_error: Option<usize>,
    pub annotator: String,
    /// RFC 3339, in UTC. An annotator's latest verdict on a text stands.
    pub time: String,
    #[serde(default)]
    pub blind: bool,
    /// It settles a disagreement, and overrules other verdicts.
    #[serde(default)]
    pub adjudication: bool,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub tags: Vec<String>,
}

impl Verdict {
    /// Equal for two verdicts that agree.
    pub fn finding(&self) -> Option<(Option<Answer>, Option<usize>)> {
        self.answer.map(|answer| {
            if self.question == Question::Edit { (Some(answer), None) } else { (None, self.first_error) }
        })
    }

    pub fn describe(&self) -> String {
        match (self.answer, self.first_error) {
            (None, _) => "no answer".to_owned(),
            (Some(Answer::OtherStep), Some(step)) => format!("first error at step {}", step + 1),
            (Some(answer @ (Answer::Kept | Answer::Broken)), _) => format!("meaning {}", answer.name()),
            (Some(answer), _) => answer.name().replace('_', " "),
        }
    }
}
