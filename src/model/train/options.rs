//! How a head is to be fitted.

use std::path::PathBuf;

use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// Cross-entropy on single steps
    #[default]
    Ce,
    /// Overcredit-contrastive, on correct and wrong steps that share a prefix
    Oc,
    /// The same, with lookahead negatives and an easy-to-hard curriculum
    Prism,
}

/// Its JSON is part of what a checkpoint is known by, so a new field must be left out of that at its default.
#[derive(Clone, Debug, Serialize)]
pub struct TrainOptions {
    pub loss: Loss,
    pub balance: bool,
    pub seed: u64,
    /// The share of problems on which the cut is set.
    pub validation: f64,
    /// The share of correct steps that the cut accepts there, if it is not to be found by merit.
    pub accept: Option<f64>,
    /// Else the cut keeps within the mistakes that the starting head makes on unedited chains.
    pub keeps_mistakes: bool,
    /// How firmly a contrastive loss holds each pair's mean logit where the starting head had it.
    pub anchor: f64,
    /// To fit a network from nothing, and not only a last layer.
    pub network: Option<NetworkOptions>,
    #[serde(skip)]
    pub cache: Option<PathBuf>,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            loss: Loss::Ce,
            balance: false,
            seed: 0,
            validation: 0.25,
            accept: None,
            keeps_mistakes: false,
            anchor: 0.1,
            network: None,
            cache: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct NetworkOptions {
    pub width: usize,
    /// How many numbers a token's states are narrowed to.
    pub narrowed: usize,
    /// The share of the states that is hidden from each token in training.
    pub dropout: f64,
    pub epochs: usize,
    pub step_size: f64,
    /// The share of the wrong steps' weight that goes to those that came labelled so, and not to variants.
    pub natural: f64,
}

impl Default for NetworkOptions {
    fn default() -> Self {
        Self { width: 48, narrowed: 16, dropout: 0.3, epochs: 4, step_size: 3e-3, natural: 0.3 }
    }
}
