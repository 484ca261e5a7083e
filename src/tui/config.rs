//! The user's config file.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use prmscope_core::storage::Format;
use serde::Deserialize;

use super::keys::Keymap;
use super::theme::{Depth, Palette};

const FORMAT: Format = Format { name: "config", key: "version", version: 1 };

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Storage checks it; a config without one has version 1.
    version: Option<u32>,
    pub theme: Option<Palette>,
    pub colours: Option<Depth>,
    pub mouse: Option<bool>,
    pub annotator: Option<String>,
    keys: BTreeMap<String, Keys>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Several(Vec<String>),
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        FORMAT.parse_toml(text).and_then(|config: Self| config.keymap().map(|_| config))
    }

    pub fn keymap(&self) -> Result<Keymap> {
        let listed = |keys: &Keys| match keys {
            Keys::One(key) => vec![key.clone()],
            Keys::Several(keys) => keys.clone(),
        };
        Keymap::new(&self.keys.iter().map(|(name, keys)| (name.clone(), listed(keys))).collect())
            .context("[keys]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::{ChainAction, GlobalAction};

    #[test]
    fn a_version_1_config_is_read_whole() {
        let config = Config::parse(include_str!("../../tests/fixtures/config-v1.toml")).unwrap();
        assert_eq!(
            (config.version, config.theme, config.colours),
            (Some(1), Some(Palette::ColourBlind), Some(Depth::Indexed))
        );
        assert_eq!((config.mouse, config.annotator.as_deref()), (Some(false), Some("first-pass")));
        let keys = config.keymap().unwrap();
        assert_eq!(
            (keys.shown(ChainAction::EditStep), keys.keys(GlobalAction::Quit).len()),
            ("F2".to_owned(), 2)
        );
    }

    #[test]
    fn mistakes_are_located() {
        let error = |text| format!("{:#}", Config::parse(text).unwrap_err());
        assert!(error("mouse = true\nthem = 'dark'").starts_with("line 2: unknown field `them`"));
        assert!(error("version = 2\nnew = 1").starts_with("config version 2 is unknown"));
    }
}
