//! `head.json`: a fitted head, and the frozen backbone that it belongs on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::features::Features;
pub use super::logistic::Logistic;
use super::network::Network;
use crate::presets::{PRESETS, Preset};
use prmscope_core::chain::Family;
use prmscope_core::storage::Format;

pub const FILE: &str = "head.json";
/// As the backbone, the adapter that lies beside the head.
pub const OWN_FOLDER: &str = ".";
/// Version 2 adds a network.
const FORMAT: Format = Format { name: "head", key: "prmscope_head", version: 2 };

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backbone {
    /// A hub id or a folder.
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<Family>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub separator: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    prmscope_head: u64,
    pub backbone: Backbone,
    /// The name of the features that the weights apply to.
    pub features: String,
    #[serde(flatten)]
    pub logistic: Logistic,
    /// How it was fitted; for people to read.
    #[serde(default)]
    pub training: Value,
    /// Makes the features that the weights apply to, of those that are named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<Network>,
}

impl Head {
    pub fn new(backbone: Backbone, features: &str, logistic: Logistic, training: Value) -> Self {
        Self {
            prmscope_head: FORMAT.version,
            backbone,
            features: features.to_owned(),
            logistic,
            training,
            network: None,
        }
    }

    pub fn with_network(self, network: Option<Network>) -> Self {
        Self { network, ..self }
    }

    /// The preset that has the head with this fingerprint.
    pub fn preset_with(fingerprint: &str) -> Option<&'static Preset> {
        let has_it = |json| Self::parse(json).is_ok_and(|head| head.fingerprint() == fingerprint);
        PRESETS.iter().find(|preset| preset.head.is_some_and(has_it))
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| path.display().to_string())
    }

    pub(crate) fn parse(json: &str) -> Result<Self> {
        FORMAT.parse_json(json)
    }

    pub(crate) fn logistic_for(&self, features: &Features) -> Result<Logistic> {
        let (given, mut needed) = (self.logistic.weights.len(), features.count());
        if let Some(network) = &self.network {
            let reader =
                features.token_reader().context("a network needs a backbone of the family `starter`")?;
            network.check(reader.state_width())?;
            needed = network.feature_count();
        }
        ensure!(
            self.features == features.name() && given == needed,
            "the head has {given} weights for `{}` features, but its backbone gives {needed} `{}` features",
            self.features,
            features.name()
        );
        Ok(self.logistic.clone())
    }

    /// Tells two heads of the same name apart.
    pub(crate) fn fingerprint(&self) -> String {
        let mut numbers = [&self.logistic.weights[..], &[self.logistic.bias]].concat();
        for layer in self.network.iter().flat_map(Network::layers) {
            numbers.extend(layer.values().unwrap_or_default());
        }
        let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        format!("{:.12x}", Sha256::digest(bytes))
    }
}
