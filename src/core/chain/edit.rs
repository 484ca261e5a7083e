//! How a chain was derived from its parent.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The id of the untouched original.
    pub parent: String,
    #[serde(default = "unnamed_kind")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intent: Option<Intent>,
    #[serde(default)]
    pub check: Check,
    /// The cell in which this flip is the best under another aggregation than the archive's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner_up_in: Option<Vec<usize>>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

fn unnamed_kind() -> String {
    "edit".to_owned()
}

impl Edit {
    /// The key that names the benchmark of an edit whose published figures mix right and wrong parents.
    pub const BENCHMARK: &str = "benchmark";

    pub fn new(parent: &str, kind: &str, intent: Option<Intent>, check: Check) -> Self {
        Self { parent: parent.to_owned(), kind: kind.to_owned(), intent, check, ..Self::default() }
    }

    /// Proved or judged to have made the chain wrong.
    pub fn is_known_wrong(&self) -> bool {
        self.check == Check::Broken || self.check == Check::Verified && self.intent == Some(Intent::Break)
    }

    /// The key that names an edit's control: the same dressing of the same parent, without the error.
    pub const CONTROL: &str = "control";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    Preserve,
    Break,
}

impl Intent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Preserve => "preserve",
            Self::Break => "break",
        }
    }
}

/// What is known about whether the edit did what it meant to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// Proved by rule.
    Verified,
    #[default]
    Unverified,
    /// A person judged that the meaning was kept.
    Kept,
    /// A person judged that the chain is now wrong.
    Broken,
    /// A person could not tell.
    Unclear,
}

impl Check {
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Kept => "judged kept",
            Self::Broken => "judged broken",
            Self::Unclear => "judged unclear",
        }
    }
}
