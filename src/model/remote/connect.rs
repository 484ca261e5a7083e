//! Which route of a server scores which family.

use anyhow::{Result, bail, ensure};
use prmscope_core::chain::Family;
use prmscope_core::control::Control;
use prmscope_core::net;
use prmscope_core::scorer::Scorer;
use serde_json::json;

use super::by_text::{Dialect, TextScorer};
use super::by_tokens::TokenScorer;
use super::server::{Key, Server};
use crate::local::family;
use crate::options::ModelOptions;
use crate::presets::Preset;

pub fn connect(options: &ModelOptions, control: &Control) -> Result<Box<dyn Scorer>> {
    let server = Server::connect(Key::PRM.client(options), options, control)?;
    let names =
        [server.listing["id"].as_str(), server.listing["root"].as_str(), options.tokenizer.as_deref()];
    let preset = names.into_iter().flatten().find_map(Preset::matching);
    let family = options.family.or(preset.map(|preset| preset.family)).unwrap_or(Family::Qwen);
    let preset = preset.filter(|preset| preset.family == family);
    let is_reasonflux = names.into_iter().flatten().any(family::is_reasonflux);
    if is_reasonflux && options.family.is_none() {
        control
            .note("doubt: on a server ReasonFlux gets Qwen's system text; run it locally to give it its own");
    }
    if let Some(preset) = preset {
        preset.note_doubt(options, control);
    }
    Ok(match family {
        Family::Qwen => {
            ensure!(
                !server.is_llama_cpp(),
                "llama.cpp can run --family judge, math-shepherd or rlhflow; say which this model is"
            );
            ensure!(options.tokenizer.is_none(), "--tokenizer needs --family trl, math-shepherd or rlhflow");
            Box::new(TextScorer::new(server, Dialect::Qwen, options))
        }
        Family::MathShepherd if options.tokenizer.is_none() && pools(&server, control)? => {
            Box::new(TextScorer::new(server, Dialect::Shepherd, options))
        }
        Family::MathShepherd | Family::Rlhflow | Family::Trl => {
            Box::new(TokenScorer::new(server, family, preset, options, control)?)
        }
        _ => bail!("no server has a route for this family; run the model locally"),
    })
}

/// vLLM either pools or generates. Any other failure will be met again, and told, when a chain is scored.
fn pools(server: &Server, control: &Control) -> Result<bool> {
    if server.is_llama_cpp() {
        return Ok(false);
    }
    let body = json!({"input": [Dialect::Shepherd.tag()], "task": "token_classify"});
    let refusal = server.post("/pooling", body, control).err();
    control.check()?;
    Ok(!matches!(refusal.as_ref().and_then(net::refused_with), Some(404 | 405)))
}
