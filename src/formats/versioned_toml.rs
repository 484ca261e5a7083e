//! The TOML files that people write: the config, tours and a review's task.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const VERSION: u32 = 1;

/// The version is checked first, as a later one may hold what this program does not know.
pub fn parse_versioned<T: DeserializeOwned>(text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    let located = |error: toml::de::Error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1);
        anyhow!("line {line}: {}", error.message())
    };
    let version = toml::from_str::<Versioned>(text).map_err(located)?.version.unwrap_or(VERSION);
    ensure!(version == VERSION, "version {version} is unknown to this prmscope; upgrade it");
    toml::from_str(text).map_err(located)
}
