//! What the UI was started with. It is passed on whole, so that a new flag needs no line here.

use std::sync::Arc;

use anyhow::Result;
use prmscope_analysis::Grading;
use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_core::chain::{Aggregation, Run};
use prmscope_core::net::without_credentials;
use prmscope_core::text::shell_word;
use prmscope_model::plugin_command;
use prmscope_report::Settings;
use prmscope_workflow::workspace::Workspace;

use super::tab::figures_of;

/// Flags by their long names, in order. A switch has no value.
#[derive(Clone, Debug, Default)]
pub struct Flags(Vec<(String, Option<String>)>);

impl Flags {
    pub fn add(&mut self, name: &str, value: Option<String>) {
        self.0.push((name.to_owned(), value));
    }

    pub fn remove_if(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| !is_unwanted(name));
    }

    /// In place of whatever was given under this name.
    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = impl ToString>) {
        self.remove_if(|given| given == name);
        for value in values {
            self.add(name, Some(value.to_string()));
        }
    }

    pub fn switch(&mut self, name: &str, is_on: bool) {
        self.remove_if(|given| given == name);
        if is_on {
            self.add(name, None);
        }
    }

    pub fn shell_words(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| match value {
            Some(value) => format!("--{name}={}", shell_word(value)),
            None => format!("--{name}"),
        })
    }
}

/// Whether a flag is among those that `Live::switch` leaves behind with the model that they were given for.
pub fn describes_one_model(flag: &str) -> bool {
    ["family", "separator", "served-model", "tokenizer"].contains(&flag) || flag.starts_with("judge-")
}

/// A model as a copied command names it. Any variable that is set for a plug-in may be a key, and so may a flag
/// with such a name. Its other arguments stay, as its scores may depend on them.
pub fn without_secrets(model: &str) -> String {
    let Some(mut words) = plugin_command(model).and_then(shlex::split) else {
        return without_credentials(model);
    };
    let names_secret = |name: &str| {
        let mut parts = name.split(['-', '_']).map(str::to_lowercase);
        parts.any(|part| ["key", "apikey", "token", "secret", "password", "auth"].contains(&part.as_str()))
    };
    let is_variable = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let mut is_secret_next = false;
    for word in &mut words {
        if std::mem::take(&mut is_secret_next) {
            *word = "…".to_owned();
        } else if let Some((name, _)) = word.split_once('=')
            && (is_variable(name) || names_secret(name))
        {
            *word = format!("{name}=…");
        } else {
            is_secret_next = word.starts_with('-') && !word.contains('=') && names_secret(word);
        }
    }
    // Unless something had to go, it stays as it was typed.
    if !words.iter().any(|word| word.ends_with('…')) {
        return without_credentials(model);
    }
    let words: Vec<_> = words.iter().map(|word| shell_word(&without_credentials(word))).collect();
    format!("exec:{}", words.join(" "))
}

/// A run, as a new tab first shows it.
pub struct FirstView {
    pub workspace: Workspace,
    pub figures: Figures,
    pub settings: Settings,
}

impl FirstView {
    /// On the grid that tells most about the run.
    pub fn natural(
        workspace: Workspace,
        cut: f64,
        aggregation: Option<Aggregation>,
        seed: u64,
    ) -> Result<Self> {
        let grading = Grading::for_run(workspace.run(), None, cut, aggregation)?;
        let figures = figures_of(&workspace, ViewSpec::natural(workspace.run(), grading)).on_telling_axes();
        Ok(Self { workspace, figures, settings: Settings { seed, ..Settings::default() } })
    }
}

/// Shows a run that is opened later as it would be shown had the command named it.
pub type Opener = Arc<dyn Fn(Run) -> Result<FirstView> + Send + Sync>;

pub fn opener_without_flags() -> Opener {
    Arc::new(|run| FirstView::natural(Workspace::open(run), 0.5, None, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_plug_in_keeps_its_settings_and_loses_its_keys() {
        let copied =
            without_secrets("exec:env MY_KEY=s1 HF=s4 python prm.py --api-key s2 --token=s3 --max-tokens 9");
        assert_eq!(
            shlex::split(plugin_command(&copied).unwrap()).unwrap().join(" "),
            "env MY_KEY=… HF=… python prm.py --api-key … --token=… --max-tokens 9"
        );
    }
}
