//! Text to tokens. Text never becomes a special token; the prompt places those itself, by id.

mod byte_level;
mod sentencepiece;

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail};
use prmscope_core::chain::Family;
use prmscope_core::contain;
use serde_json::Value;
use tokenizers::{AddedToken, Tokenizer};

use super::template::{ChatFrame, token_text};
use crate::checkpoint::files::TOKENIZER_FILES;
use crate::checkpoint::fingerprint::HashingReader;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// The token that the tokenizer, as opposed to the model's config, puts first.
    pub bos: Option<u32>,
    /// Read only for a family that relies on the chat template.
    pub chat: Option<ChatFrame>,
}

pub fn load(files: &mut HashingReader<'_>, family: Family) -> Result<Vocabulary> {
    let settings =
        if family == Family::Starter { Value::Null } else { optional_json(files, "tokenizer_config.json")? };
    let build = |json: &[u8]| contain::panics(|| Tokenizer::from_bytes(json).map_err(|error| anyhow!(error)));
    let mut default_bos = None;
    let mut tokenizer = match files.first_of(&TOKENIZER_FILES)? {
        Some(name @ "vocab.json") => {
            let merges = files.read("merges.txt", |bytes| Ok(String::from_utf8(bytes)?))?;
            let added = added_tokens(&settings, &optional_json(files, "added_tokens.json")?);
            files.read(name, |bytes| build(&byte_level::definition(&bytes, &merges, added, &settings)?))?
        }
        Some(name @ "tokenizer.model") => {
            let added = added_tokens(&settings, &optional_json(files, "added_tokens.json")?);
            default_bos = Some("<s>");
            files.read(name, |bytes| build(&sentencepiece::definition(&bytes, added)?))?
        }
        Some(name) => files.read(name, |bytes| build(&bytes))?,
        None => bail!("there is no tokenizer.json, vocab.json or tokenizer.model"),
    };
    tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
    tokenizer.set_encode_special_tokens(true);

    let mut stated = settings.get("bos_token").cloned();
    if stated.is_none() && family != Family::Starter {
        stated = optional_json(files, "special_tokens_map.json")?.get("bos_token").cloned();
    }
    let bos = stated.as_ref().map_or(default_bos, token_text);
    let mut vocabulary = Vocabulary { tokenizer, bos: None, chat: None };
    if matches!(family, Family::Reasonflux | Family::Judge) {
        vocabulary.chat = Some(ChatFrame::load(files, &settings)?);
    }
    if let Some(token) = bos {
        vocabulary.bos = Some(vocabulary.marker(token)?);
    }
    Ok(vocabulary)
}

fn optional_json(files: &mut HashingReader<'_>, name: &str) -> Result<Value> {
    match files.first_of(&[name])? {
        Some(name) => files.read(name, |bytes| Ok(serde_json::from_slice(&bytes)?)),
        None => Ok(Value::Null),
    }
}

/// The tokens that a slow tokenizer keeps outside its vocabulary file.
fn added_tokens(settings: &Value, listed: &Value) -> HashMap<String, u32> {
    let entries = |value: &Value| value.as_object().cloned().into_iter().flatten();
    let by_id = entries(&settings["added_tokens_decoder"])
        .filter_map(|(id, token)| Some((token["content"].as_str()?.to_owned(), id.parse().ok()?)));
    by_id
        .chain(entries(listed).filter_map(|(token, id)| Some((token, id.as_u64()?.try_into().ok()?))))
        .collect()
}

/// Writes a message as a chat's only turn, with the tokens that transformers would give it.
pub struct ChatEncoder {
    frame: ChatFrame,
    /// Unlike a [`Vocabulary`], this one reads markers.
    tokenizer: Tokenizer,
    markers: HashSet<u32>,
}

impl ChatEncoder {
    pub fn new(vocabulary: &mut Vocabulary) -> Result<Self> {
        let frame = vocabulary.chat.clone().context("there is no chat template")?;
        let mut markers = HashSet::new();
        for (id, added) in vocabulary.tokenizer.get_added_tokens_decoder() {
            let is_in_frame = frame.before.contains(&added.content) || frame.after.contains(&added.content);
            // Some tokenizers add runs of whitespace, which are text.
            if added.special || is_in_frame && !added.content.trim().is_empty() {
                vocabulary.marker(&added.content)?;
                markers.insert(id);
            }
        }
        let mut tokenizer = vocabulary.tokenizer.clone();
        tokenizer.set_encode_special_tokens(false);
        Ok(Self { frame, tokenizer, markers })
    }

    pub fn encode(&self, vocabulary: &Vocabulary, message: &str) -> Result<Vec<u32>> {
        let ChatFrame { before, after, trims } = &self.frame;
        let text = [before.as_str(), if *trims { message.trim() } else { message }, after].concat();
        let encoding = self.tokenizer.encode(text.as_str(), false).map_err(|error| anyhow!(error))?;
        let (ids, spans) = (encoding.get_ids(), encoding.get_offsets());

        // The tokens and the bytes between the frame's two markers that are nearest to the message.
        let (mut tokens, mut bytes) = (0..ids.len(), 0..text.len());
        let mut spells_a_marker = false;
        for (index, &(start, end)) in spans.iter().enumerate() {
            if !self.markers.contains(&ids[index]) {
                continue;
            } else if end <= before.len() {
                (tokens.start, bytes.start) = (index + 1, end);
            } else if start >= text.len() - after.len() {
                (tokens.end, bytes.end) = (index, start);
                break;
            } else {
                let own = text.get(start.max(before.len())..end.min(text.len() - after.len()));
                // A marker of the frame may only have swallowed the message's whitespace.
                spells_a_marker |= own.is_none_or(|own| !own.trim().is_empty());
            }
        }
        if !spells_a_marker {
            return Ok(ids.to_vec());
        }
        let as_text = vocabulary.encode(text.get(bytes).context("the tokenizer's offsets are wrong")?)?;
        Ok([&ids[..tokens.start], &as_text, &ids[tokens.end..]].concat())
    }
}

impl Vocabulary {
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(|error| anyhow!(error))?.get_ids().to_vec())
    }

    /// Each token with the byte offset at which it ends.
    pub fn encode_with_ends(&self, text: &str) -> Result<Vec<(u32, usize)>> {
        let encoding = self.tokenizer.encode(text, false).map_err(|error| anyhow!(error))?;
        Ok(encoding.get_ids().iter().copied().zip(encoding.get_offsets().iter().map(|span| span.1)).collect())
    }

    pub fn id(&self, token: &str) -> Result<u32> {
        self.tokenizer
            .token_to_id(token)
            .with_context(|| format!("`{token}` is not one token in this tokenizer"))
    }

    /// Every token as it is stored, with its id.
    pub fn entries(&self) -> impl Iterator<Item = (String, u32)> {
        self.tokenizer.get_vocab(false).into_iter()
    }

    /// The id of one of the model's own markers, which from now on no text can spell.
    pub fn marker(&mut self, token: &str) -> Result<u32> {
        let id = self.id(token)?;
        if self.tokenizer.get_added_tokens_decoder().get(&id).is_some_and(|added| !added.special) {
            self.tokenizer
                .add_special_tokens([AddedToken::from(token, true)])
                .map_err(|error| anyhow!(error))?;
        }
        Ok(id)
    }

    /// The token as text, for people.
    pub fn spell(&self, id: u32) -> String {
        let stored = self.tokenizer.id_to_token(id).unwrap_or_default();
        let decoded = self.tokenizer.decode(&[id], false).ok();
        let is_faithful =
            |text: &String| !text.is_empty() && !text.contains('\u{FFFD}') && !stored.contains('▁');
        decoded.filter(is_faithful).unwrap_or_else(|| stored.replace('▁', " "))
    }
}
