//! What the user has said about how to read a file, by flags or in the UI.

use serde::{Deserialize, Serialize};

use crate::text::shell_word;

/// Whatever it leaves open is inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldChoice {
    /// The text of the filter, even where a file gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jq: Option<String>,
    /// Each as `--map` takes it.
    pub map: Vec<String>,
    pub label_base: Option<u8>,
    /// Of 0 and -1, the label that marks a wrong step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_label: Option<i8>,
    pub logits: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub raw_scores: bool,
    /// Each as `--scale` takes it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scales: Vec<String>,
    pub step_separator: Option<String>,
    /// As `--encoding` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
}

impl FieldChoice {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each as `--map` takes it.
    pub fn mapping(map: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { map: map.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// This choice, and what `earlier` says of the matters that it leaves open.
    pub fn over(&self, earlier: &Self) -> Self {
        let part = |mapping: &str| mapping.split('=').next().map(str::to_owned);
        let is_open = |mapping: &&String| self.map.iter().all(|own| part(own) != part(mapping));
        let states_scale = self.logits || self.raw_scores;
        Self {
            jq: self.jq.clone().or(earlier.jq.clone()),
            scales: earlier.scales.iter().filter(|_| !states_scale).chain(&self.scales).cloned().collect(),
            map: earlier.map.iter().filter(is_open).chain(&self.map).cloned().collect(),
            label_base: self.label_base.or(earlier.label_base),
            wrong_label: self.wrong_label.or(earlier.wrong_label),
            logits: if states_scale { self.logits } else { earlier.logits },
            raw_scores: if states_scale { self.raw_scores } else { earlier.raw_scores },
            step_separator: self.step_separator.clone().or(earlier.step_separator.clone()),
            encoding: self.encoding.clone().or(earlier.encoding.clone()),
        }
    }

    /// The flags that say the same, each with its value if it takes one.
    fn named_flags(&self) -> Vec<(&'static str, Option<String>)> {
        let mut flags: Vec<_> = self.jq.iter().map(|filter| ("--jq", Some(filter.clone()))).collect();
        flags.extend(self.map.iter().map(|mapping| ("--map", Some(mapping.clone()))));
        flags.extend(self.label_base.map(|base| ("--label-base", Some(base.to_string()))));
        flags.extend(self.wrong_label.map(|label| ("--wrong-label", Some(label.to_string()))));
        flags.extend(self.logits.then_some(("--logits", None)));
        flags.extend(self.raw_scores.then_some(("--raw-scores", None)));
        flags.extend(self.scales.iter().map(|scale| ("--scale", Some(scale.clone()))));
        flags.extend(self.step_separator.as_deref().map(|it| ("--step-separator", Some(escaped(it)))));
        flags.extend(self.encoding.clone().map(|name| ("--encoding", Some(name))));
        flags
    }

    /// The flags as a program's arguments.
    pub fn words(&self) -> Vec<String> {
        let words = |(flag, value): (&str, Option<String>)| std::iter::once(flag.to_owned()).chain(value);
        self.named_flags().into_iter().flat_map(words).collect()
    }

    /// The flags as shell words.
    pub fn flags(&self) -> Vec<String> {
        let word = |(flag, value): (&str, Option<String>)| match value {
            Some(value) => format!("{flag}={}", shell_word(&value)),
            None => flag.to_owned(),
        };
        self.named_flags().into_iter().map(word).collect()
    }
}

/// A separator as it is typed.
pub fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('\n', r"\n").replace('\t', r"\t")
}

/// A separator that was typed, with `\n`, `\t` and `\\` read as in most languages.
pub fn unescaped(text: &str) -> String {
    let parts = text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\t", "\t"));
    parts.collect::<Vec<_>>().join(r"\")
}
