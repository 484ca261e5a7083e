//! `vocab.json` with `merges.txt`, restated as a `tokenizer.json`.

use std::collections::HashMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};

/// How Qwen2's tokenizer cuts text before merging; the two files do not say.
const QWEN_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// Added tokens join the plain vocabulary: they get their ids, and no merge leads to them.
pub fn definition(
    vocab: &[u8],
    merges: &str,
    added: HashMap<String, u32>,
    settings: &Value,
) -> Result<Vec<u8>> {
    let mut vocab: HashMap<String, u32> = serde_json::from_slice(vocab)?;
    vocab.extend(added);
    let merges: Vec<_> = merges
        .lines()
        .filter(|line| !line.starts_with("#version"))
        .filter_map(|line| line.split_once(' '))
        .collect();
    let bytes = |use_regex| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": use_regex});
    let (normalizer, pre_tokenizer) = match settings["tokenizer_class"].as_str().unwrap_or("Qwen2") {
        class if class.starts_with("Qwen2") => {
            let words = json!({"type": "Split", "pattern": {"Regex": QWEN_WORDS}, "behavior": "Isolated", "invert": false});
            (json!({"type": "NFC"}), json!({"type": "Sequence", "pretokenizers": [words, bytes(false)]}))
        }
        class if class.starts_with("GPT2") => (Value::Null, bytes(true)),
        class => bail!("the tokenizer class `{class}` needs a tokenizer.json"),
    };
    Ok(serde_json::to_vec(&json!({
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "decoder": bytes(false),
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }))?)
}
