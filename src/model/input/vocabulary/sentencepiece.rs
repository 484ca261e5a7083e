//! A SentencePiece `tokenizer.model` of the Llama and Mistral kind, restated as a `tokenizer.json`.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use prost::Message;
use serde_json::json;

const BPE: i32 = 2;
const NORMAL_PIECE: i32 = 1;
const UNKNOWN_PIECE: i32 = 2;

#[derive(Message)]
struct ModelProto {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<Normalizer>,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3")]
    kind: Option<i32>,
}

#[derive(Message)]
struct Trainer {
    #[prost(int32, tag = "3")]
    algorithm: i32,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
}

#[derive(Message)]
struct Normalizer {
    #[prost(bytes, tag = "2")]
    character_map: Vec<u8>,
    #[prost(bool, optional, tag = "3")]
    adds_leading_space: Option<bool>,
    #[prost(bool, optional, tag = "4")]
    squeezes_spaces: Option<bool>,
}

pub fn definition(bytes: &[u8], added: HashMap<String, u32>) -> Result<Vec<u8>> {
    let model = ModelProto::decode(bytes).context("not a SentencePiece model")?;
    let (trainer, normalizer) = (model.trainer.unwrap_or_default(), model.normalizer.unwrap_or_default());
    ensure!(
        trainer.algorithm == BPE
            && normalizer.character_map.is_empty()
            && normalizer.squeezes_spaces == Some(false),
        "only SentencePiece BPE without normalisation can be read; save the tokenizer as tokenizer.json"
    );
    let normal = || model.pieces.iter().filter(|piece| piece.kind.unwrap_or(NORMAL_PIECE) == NORMAL_PIECE);
    let ranks: HashMap<&str, usize> = normal().map(|piece| piece.text.as_str()).zip(0..).collect();

    // SentencePiece joins whichever neighbours make the best-scoring piece, so every split of a piece is a merge.
    let mut merges = Vec::new();
    for piece in normal() {
        let splits = piece.text.char_indices().skip(1).map(|(at, _)| piece.text.split_at(at));
        let mut known: Vec<_> =
            splits.filter(|(left, right)| ranks.contains_key(left) && ranks.contains_key(right)).collect();
        known.sort_by_key(|(left, right)| (ranks[left], ranks[right]));
        merges.extend(known.into_iter().map(|pair| (piece.score, pair)));
    }
    let length = |(left, right): (&str, &str)| (left.chars().count(), right.chars().count());
    merges.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| length(b.1).cmp(&length(a.1))));

    let mut vocab: HashMap<String, u32> =
        model.pieces.iter().map(|piece| piece.text.clone()).zip(0..).collect();
    vocab.extend(added);
    let mut normalizers = vec![json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"})];
    if normalizer.adds_leading_space != Some(false) {
        normalizers.insert(0, json!({"type": "Prepend", "prepend": "▁"}));
    }
    Ok(serde_json::to_vec(&json!({
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "decoder": {"type": "ByteFallback"},
        "model": {
            "type": "BPE",
            "vocab": vocab,
            "merges": merges.into_iter().map(|(_, pair)| pair).collect::<Vec<_>>(),
            "unk_token": model.pieces.iter().find(|piece| piece.kind == Some(UNKNOWN_PIECE)).map(|piece| &piece.text),
            "fuse_unk": true,
            "byte_fallback": trainer.byte_fallback,
        },
    }))?)
}
