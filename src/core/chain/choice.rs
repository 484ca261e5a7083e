//! What the user has said about how to read a file, by flags or in the UI.

use serde::{Deserialize, Serialize};

use crate::text::shell_word;

/// Whatever it leaves open is inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldChoice {
    /// Each as `--map` takes it.
    pub map: Vec<String>,
    pub label_base: Option<u8>,
    pub logits: bool,
    pub step_separator: Option<String>,
    /// As `--encoding` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
}

impl FieldChoice {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The flags that say the same, as shell words.
    pub fn flags(&self) -> Vec<String> {
        let mut flags: Vec<String> =
            self.map.iter().map(|mapping| format!("--map={}", shell_word(mapping))).collect();
        if let Some(base) = self.label_base {
            flags.push(format!("--label-base={base}"));
        }
        if self.logits {
            flags.push("--logits".to_owned());
        }
        if let Some(separator) = &self.step_separator {
            flags.push(format!("--step-separator={}", shell_word(&escaped(separator))));
        }
        if let Some(encoding) = &self.encoding {
            flags.push(format!("--encoding={}", shell_word(encoding)));
        }
        flags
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
