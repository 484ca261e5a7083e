//! The live model, and the scores that it has given.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::overlay::Deed;
use crate::chain::{ChainText, Score, TextHash};
use crate::prm::{ModelInfo, ModelOptions, Scorer};

/// Only jobs lock it, so no key ever waits for the model.
#[derive(Clone)]
pub struct SharedScorer(Arc<Mutex<Box<dyn Scorer>>>);

impl SharedScorer {
    pub fn new(scorer: Box<dyn Scorer>) -> Self {
        Self(Arc::new(Mutex::new(scorer)))
    }

    /// After a panic in a pass the scorer starts again with an empty cache.
    pub fn lock(&self) -> MutexGuard<'_, Box<dyn Scorer>> {
        self.0.lock().unwrap_or_else(|poisoned| {
            let mut scorer = PoisonError::into_inner(poisoned);
            *scorer = scorer.fork();
            self.0.clear_poison();
            scorer
        })
    }
}

#[derive(Default)]
pub enum Model {
    #[default]
    Untried,
    /// Quietly, and only if it is on the disk, unless the user has asked for it meanwhile.
    Loading,
    /// A quiet attempt found that it cannot be had without asking.
    Absent,
    Failed,
    Ready(ModelInfo, SharedScorer),
}

#[derive(Default)]
pub struct Live {
    pub options: ModelOptions,
    pub model: Model,
    /// What the user asked for that needs the model.
    pub waiting: Option<Deed>,
    /// A score is filed under the hash of all the text that it depends on, so it can never be shown for other text.
    pub scores: HashMap<TextHash, Score>,
    /// The last hashes of the texts that the latest pass was asked for.
    pub requested: Vec<TextHash>,
    pub has_failed: bool,
    /// The tokens computed, and the time taken, up to the selected step's score.
    pub last_pass: Option<(usize, Duration)>,
}

impl Live {
    pub fn ready(&self) -> Option<(&ModelInfo, &SharedScorer)> {
        if let Model::Ready(info, scorer) = &self.model { Some((info, scorer)) } else { None }
    }

    pub fn name(&self) -> String {
        let given = || {
            crate::net::without_credentials(&self.options.model)
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        self.ready().map_or_else(given, |(info, _)| info.name.clone())
    }

    /// `None` for a step that has not been scored yet.
    pub fn of(&self, text: ChainText<'_>) -> Vec<Option<Score>> {
        text.step_hashes().iter().map(|hash| self.scores.get(hash).copied()).collect()
    }

    pub fn all_of(&self, text: ChainText<'_>) -> Option<Vec<Score>> {
        self.of(text).into_iter().collect()
    }
}
