//! Ways to rewrite a record, one after another, until each row that is left is one chain.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::prefix::NextStep;
use crate::{Fields, limits};

/// A sibling of the chains with more values than this is a table of its own, which no chain inherits.
const LARGEST_INHERITED: usize = 500;
/// Where the rows of a keyed collection hold their key.
pub const KEY: &str = "key";

#[derive(Clone, Debug, Default)]
pub struct UnfoldedRecord {
    pub fields: Fields,
    /// It is an edit of the row before it.
    pub is_edit: bool,
}

/// The fields of one of a few chains in a record, each with the name that it has in that chain's row.
pub type Side = Vec<(String, String)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unfold {
    /// Lists or objects that were written as text.
    Parse(Vec<String>),
    /// Every field is an object with the same keys, one for each row.
    Transpose,
    /// `data` has a list for each row, with a value for each of `columns`.
    UnderHeader,
    /// The turns that a model was `given` and those that it `added` are one `chat`.
    Exchange { given: String, added: Option<String>, chat: String },
    /// An object of nodes, whose keys give their places, becomes a tree.
    Nest(String),
    /// A list of nodes that name their parents becomes a tree. So does one with a list of `edges` beside it.
    Link { nodes: String, id: String, parent: Option<String> },
    /// Objects with the same keys are parallel lists.
    Maps(Vec<String>),
    /// The objects of `list` are sections of one chain, each with some of its steps under `inner`.
    Sections { list: String, inner: String },
    /// The text in `rest` goes on from `prefix`.
    Continue { prefix: String, rest: String, next_step: Option<NextStep> },
    /// The `text` repeats the `problem` before its first step.
    Echo { text: String, problem: String },
    /// A row for each of these objects.
    Siblings(Vec<String>),
    /// `step_1`, `step_2` and so on, in the object at `within`, are a list.
    Numbered { within: String, stem: String },
    /// Each step is a list of parts.
    Merge(String),
    /// A row for each entry of a list, with the entries at the same place in parallel lists.
    Split { list: String, parallel: Vec<String> },
    /// A row for each value of an object, or for each entry of the lists that are its values.
    Keyed(String),
    /// A row for each path from the root to a leaf.
    Tree { root: String, children: String, text: Option<String> },
    /// Two rows: from the fields that are named as before an edit, and as after it.
    /// Shared fields that are `of_edit` go to the second alone.
    Pair { before: Side, after: Side, of_edit: Vec<String> },
    /// A row for each side, with its name in the field `descriptor`, and its entry of the lists that are `parallel`.
    Rivals { descriptor: &'static str, sides: Vec<(String, Side)>, parallel: Vec<String> },
    /// Each entry of the list is a list of unlike values, which get these keys.
    Tuples { list: String, keys: Vec<String> },
    /// A field with the name of a training step counts the turns of `chat`, and gets this `name`.
    TurnCounter { counter: String, chat: String, name: &'static str },
    /// Each entry of `list` is a call, with what came of it under the key `result`, and becomes turns.
    Calls { list: String, result: Option<String> },
    /// `keyed` are objects with a value for some turns, by their numbers.
    Turns { list: String, form: TurnsForm, keyed: Vec<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnsForm {
    Prompt,
    OneReply,
    ReplyPerStep,
    /// Whoever spoke it.
    TurnPerStep,
    RatedSteps,
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

pub fn joined(outer: &str, key: &str) -> String {
    if outer.is_empty() { key.to_owned() } else { format!("{outer}.{key}") }
}

/// Through objects alone.
pub fn at<'f>(fields: &'f Fields, path: &str) -> Option<&'f Value> {
    fields.get(path).or_else(|| {
        path.match_indices('.')
            .find_map(|(dot, _)| at(fields.get(&path[..dot])?.as_object()?, &path[dot + 1..]))
    })
}

pub fn at_mut<'f>(fields: &'f mut Fields, path: &str) -> Option<&'f mut Value> {
    if fields.contains_key(path) {
        return fields.get_mut(path);
    }
    let leads_there = |&dot: &usize| {
        fields
            .get(&path[..dot])
            .and_then(Value::as_object)
            .is_some_and(|inner| at(inner, &path[dot + 1..]).is_some())
    };
    let dot = path.match_indices('.').map(|(dot, _)| dot).find(leads_there)?;
    at_mut(fields.get_mut(&path[..dot])?.as_object_mut()?, &path[dot + 1..])
}

/// The empty path is the record itself.
pub fn take(fields: &mut Fields, path: &str) -> Value {
    if path.is_empty() {
        std::mem::take(fields).into()
    } else {
        at_mut(fields, path).map(Value::take).unwrap_or_default()
    }
}

pub fn put(fields: &mut Fields, path: &str, value: Value) {
    match at_mut(fields, path) {
        Some(place) => *place = value,
        None => _ = fields.insert(path.to_owned(), value),
    }
}

/// The number of values in it, and their bytes.
pub fn size(value: &Value) -> (usize, usize) {
    let add = |sum: (usize, usize), inner: &Value| {
        let inner = size(inner);
        (sum.0 + inner.0, sum.1 + inner.1)
    };
    match value {
        Value::Array(items) => items.iter().fold((1, size_of::<Value>()), add),
        Value::Object(fields) => fields.values().fold((1, size_of::<Value>()), add),
        other => (1, size_of::<Value>() + other.as_str().map_or(0, str::len)),
    }
}

pub fn check_copies(bytes: usize) -> Result<()> {
    ensure!(bytes <= 8 * limits::RECORD_BYTES, "its chains would take more than the limit for one record");
    Ok(())
}

/// What each of `rows` rows gets from the record that held them.
pub fn inheritance(mut fields: Fields, rows: usize) -> Result<Fields> {
    fields.retain(|_, value| size(value).0 <= LARGEST_INHERITED);
    check_copies(fields.values().map(|value| size(value).1).sum::<usize>().saturating_mul(rows))?;
    Ok(fields)
}

impl Unfold {
    /// The field whose entries become rows.
    pub fn collection(&self) -> Option<&str> {
        match self {
            Self::Split { list: path, .. } | Self::Keyed(path) | Self::Tree { root: path, .. } => Some(path),
            Self::Exchange { .. } | Self::Calls { .. } | Self::Echo { .. } => None,
            Self::Parse(_) | Self::Transpose | Self::Numbered { .. } | Self::Merge(_) => None,
            Self::UnderHeader | Self::Nest(_) | Self::Continue { .. } | Self::Siblings(_) => None,
            Self::Link { .. } | Self::Tuples { .. } | Self::Maps(_) | Self::Sections { .. } => None,
            Self::Pair { .. } | Self::Rivals { .. } | Self::Turns { .. } | Self::TurnCounter { .. } => None,
        }
    }

    /// For the notes. `None` where no chain depends on it.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Parse(_) | Self::Nest(_) | Self::Link { .. } | Self::UnderHeader => return None,
            Self::Maps(_) | Self::Tuples { .. } => return None,
            Self::Exchange { given, added: None, chat } => format!("`{given}` was read as the chat `{chat}`"),
            Self::Exchange { given, added: Some(added), chat } => {
                format!("`{given}` and `{added}` were read as one chat, `{chat}`")
            }
            Self::Calls { list, .. } => format!("each entry of `{list}` was read as a call of a tool"),
            Self::Sections { list, .. } => {
                format!("the entries of `{list}` were read as sections of one chain")
            }
            Self::Turns { form: TurnsForm::Prompt, .. } => return None,
            Self::Continue { prefix, rest, .. } => format!("each chain is `{prefix}` followed by `{rest}`"),
            Self::Echo { text, problem } => format!("`{text}` begins with `{problem}`, which is no step"),
            Self::Siblings(keys) => format!("each of `{}` is a chain of its own", keys.join("`, `")),
            Self::TurnCounter { counter, chat, name } => {
                format!(
                    "`{counter}` grows with the turns in `{chat}`, so it is no step of training, and was named `{name}`"
                )
            }
            Self::Transpose => "the records were taken from its columns".to_owned(),
            Self::Numbered { within, stem } if within.is_empty() && stem.is_empty() => {
                "each record's numbered entries are its steps, in the order of their keys".to_owned()
            }
            Self::Numbered { within, stem } if stem.is_empty() => {
                format!("`{within}` was read as a list, in the order of its keys")
            }
            Self::Numbered { stem, .. } => format!("the numbered fields `{stem}…` were read as one list"),
            Self::Merge(path) => format!("each list in `{path}` was read as the parts of one step"),
            Self::Split { list, .. } => format!(
                "each entry of `{list}` is a chain of its own; --map records=FIELD names another list"
            ),
            Self::Keyed(path) if path.is_empty() => "the records were taken from its values".to_owned(),
            Self::Keyed(path) => format!("the records were taken from the values of `{path}`"),
            Self::Tree { children, .. } => {
                format!("each path along `{children}`, from the root to a leaf, is a chain")
            }
            Self::Pair { before, after, .. } => format!(
                "each record is a parent and its edit, as in `{}` and `{}`",
                before.first()?.0,
                after.first()?.0
            ),
            Self::Rivals { descriptor, sides, .. } => format!(
                "each record holds the chains `{}`; which is which is the descriptor `{descriptor}`, and no label",
                sides.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("`, `")
            ),
            Self::Turns { list, form: TurnsForm::TurnPerStep, .. } => {
                format!("every turn in `{list}` is a step")
            }
            Self::Turns { list, form: TurnsForm::RatedSteps, .. } => {
                format!("the user's turns in `{list}` are the steps, and the replies their labels")
            }
            Self::Turns { list, .. } => format!("the assistant's turns in `{list}` are the chain"),
        })
    }
}
