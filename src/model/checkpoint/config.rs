//! `config.json`, in the dialects of transformers 4 and 5.

use std::f64::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

/// No decoder has a dimension near this; it keeps a damaged config from asking for all memory.
const MAX_DIMENSION: usize = 1 << 22;

#[derive(Clone, Debug)]
pub struct Config {
    pub architecture: String,
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub heads: Heads,
    pub norm_epsilon: f32,
    /// Each head's query and key are normalised before they are rotated.
    pub norms_heads: bool,
    /// The most tokens that the model can read.
    pub context: usize,
    /// One entry per layer: how many positions it attends to, if that is limited.
    pub windows: Vec<Option<usize>>,
    /// Radians per position, for each pair of a head's dimensions.
    pub frequencies: Vec<f32>,
    pub ties_embeddings: bool,
    /// For how many of the vocabulary's first tokens the decoder can give logits. Only a head sets it.
    pub predicted_tokens: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub query: usize,
    pub key_value: usize,
    pub size: usize,
}

#[derive(Deserialize)]
struct Stated {
    architectures: Option<Vec<String>>,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    rms_norm_eps: f32,
    max_position_embeddings: usize,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    max_window_layers: Option<usize>,
    layer_types: Option<Vec<String>>,
    tie_word_embeddings: Option<bool>,
}

impl Config {
    pub fn parse(json: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(json)?;
        let model_type = value["model_type"].as_str().context("`model_type` is missing")?;
        ensure!(
            ["llama", "mistral", "qwen2", "qwen3"].contains(&model_type),
            "the architecture `{model_type}` is not supported; llama, mistral, qwen2 and qwen3 are"
        );
        ensure!(value["quantization_config"].is_null(), "quantised checkpoints are not supported");
        let stated = Stated::deserialize(&value)?;
        let activation = stated.hidden_act.as_deref().unwrap_or("silu");
        ensure!(activation == "silu", "the activation `{activation}` is not supported");

        let query = stated.num_attention_heads;
        let usual_size =
            if model_type == "qwen3" { Some(128) } else { stated.hidden_size.checked_div(query) };
        let size = stated.head_dim.or(usual_size).unwrap_or(0);
        let heads = Heads { query, key_value: stated.num_key_value_heads.unwrap_or(query), size };
        let layers = stated.num_hidden_layers;
        let sizes = [
            stated.vocab_size,
            stated.hidden_size,
            stated.intermediate_size,
            layers,
            query,
            heads.key_value,
            size,
        ];
        ensure!(
            sizes.iter().all(|size| (1..=MAX_DIMENSION).contains(size)),
            "a dimension is zero or absurdly large"
        );
        ensure!(
            query.is_multiple_of(heads.key_value) && size.is_multiple_of(2),
            "the attention heads do not divide evenly"
        );

        let slides = |layer: usize| match (model_type, &stated.layer_types) {
            ("qwen2" | "qwen3", _) if stated.use_sliding_window != Some(true) => false,
            ("qwen2" | "qwen3", Some(types)) => {
                types.get(layer).is_some_and(|kind| kind == "sliding_attention")
            }
            ("qwen2" | "qwen3", None) => layer >= stated.max_window_layers.unwrap_or(layers),
            _ => model_type == "mistral",
        };
        Ok(Self {
            windows: (0..layers)
                .map(|layer| stated.sliding_window.filter(|&window| window > 0 && slides(layer)))
                .collect(),
            architecture: stated.architectures.into_iter().flatten().next().unwrap_or_default(),
            vocabulary: stated.vocab_size,
            predicted_tokens: 0,
            hidden: stated.hidden_size,
            intermediate: stated.intermediate_size,
            heads,
            norm_epsilon: stated.rms_norm_eps,
            norms_heads: model_type == "qwen3",
            context: stated.max_position_embeddings,
            frequencies: frequencies(&value, size)?,
            ties_embeddings: stated.tie_word_embeddings.unwrap_or(false),
        })
    }
}

fn frequencies(config: &Value, head_size: usize) -> Result<Vec<f32>> {
    let rope =
        Some(&config["rope_parameters"]).filter(|rope| rope.is_object()).unwrap_or(&config["rope_scaling"]);
    let theta = rope["rope_theta"].as_f64().or(config["rope_theta"].as_f64()).filter(|&theta| theta > 0.0);
    let theta = theta
        .context("`rope_theta` is missing; add it to the file (10000 for models older than that key)")?;
    let number = |key: &str| rope[key].as_f64().with_context(|| format!("the RoPE scaling lacks `{key}`"));
    let scale = |frequency: f64| -> Result<f64> {
        Ok(match rope["rope_type"].as_str().or(rope["type"].as_str()).unwrap_or("default") {
            "default" => frequency,
            "linear" => frequency / number("factor")?,
            "llama3" => {
                let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
                let turns = number("original_max_position_embeddings")? * frequency / TAU;
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / number("factor")?)
            }
            other => bail!("the RoPE scaling `{other}` is not supported"),
        })
    };
    (0..head_size / 2)
        .map(|pair| Ok(scale(theta.powf(-2.0 * pair as f64 / head_size as f64))? as f32))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(rest: &str) -> Result<Config> {
        Config::parse(&format!(
            r#"{{"model_type": "qwen2", "vocab_size": 9, "hidden_size": 8, "intermediate_size": 8, "rms_norm_eps": 1e-6,
                "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 64 {rest}}}"#
        ))
    }

    #[test]
    fn both_dialects_give_the_same_theta_and_neither_is_an_error() {
        let old = parse(r#", "rope_theta": 100, "rope_scaling": null"#).unwrap();
        let new = parse(r#", "rope_parameters": {"rope_theta": 100, "rope_type": "default"}"#).unwrap();
        assert_eq!([old.frequencies, new.frequencies], [[1.0, 0.1]; 2]);
        assert!(parse("").unwrap_err().to_string().contains("`rope_theta` is missing"));
    }

    #[test]
    fn a_window_applies_only_where_it_is_switched_on() {
        let windows = |on| {
            let rest = format!(
                r#", "rope_theta": 1, "sliding_window": 4, "max_window_layers": 1, "use_sliding_window": {on}"#
            );
            parse(&rest).unwrap().windows
        };
        assert_eq!([windows(false), windows(true)], [[None, None], [None, Some(4)]]);
    }
}
