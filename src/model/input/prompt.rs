//! How each family writes a chain as tokens. Positions are recorded while building, never searched for.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{ChainText, Family, OwnedText};

use super::vocabulary::{ChatEncoder, Vocabulary};

pub const QWEN_SYSTEM: &str = r"Please reason step by step, and put your final answer within \boxed{}.";
pub const QWEN_TAG: &str = "<extra_0>";
pub const SHEPHERD_TAG: &str = " ки";
const VERSA_TAG: &str = " \n\n\n\n";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub tokens: Vec<u32>,
    /// The tokens of each step. Its score is read at the last of them.
    pub steps: Vec<Range<usize>>,
}

impl Input {
    fn push_step(&mut self, tokens: impl IntoIterator<Item = u32>) {
        let start = self.tokens.len();
        self.tokens.extend(tokens);
        self.steps.push(start..self.tokens.len());
    }
}

pub enum Prompt {
    /// The problem between two fixed texts, then each step encoded alone and followed by the separator.
    Separated {
        bos: Option<u32>,
        around: [&'static str; 2],
        separator: Vec<u32>,
        trims_steps: bool,
    },
    Qwen {
        system: Option<String>,
        start: u32,
        end: u32,
        tag: u32,
    },
    Shepherd {
        bos: u32,
        tag: u32,
    },
    Rlhflow {
        bos: u32,
        user: Vec<u32>,
        assistant: Vec<u32>,
        end: u32,
        good: u32,
    },
    /// Each step as a user's turn, up to where the answer to it would begin.
    Chat(Box<ChatEncoder>),
}

impl Prompt {
    pub fn new(family: Family, separator: Option<&str>, vocabulary: &mut Vocabulary) -> Result<Self> {
        let separator = vocabulary.encode(separator.unwrap_or("\n"))?;
        ensure!(!separator.is_empty(), "the step separator has no tokens");
        let stated_bos = vocabulary.bos;
        Ok(match family {
            Family::Starter => Self::Separated {
                bos: None,
                around: ["Question: ", "\nAnswer:\n"],
                separator,
                trims_steps: false,
            },
            Family::Trl => {
                Self::Separated { bos: stated_bos, around: ["", ""], separator, trims_steps: false }
            }
            Family::Skywork => {
                let bos = match stated_bos {
                    Some(bos) => bos,
                    None => vocabulary.marker("<|endoftext|>")?,
                };
                Self::Separated { bos: Some(bos), around: ["", "\n"], separator, trims_steps: false }
            }
            Family::Versaprm => {
                let separator = vocabulary.encode(VERSA_TAG)?;
                ensure!(separator.len() == 1, "{VERSA_TAG:?} is not one token in this tokenizer");
                Self::Separated { bos: stated_bos, around: ["", " \n\n"], separator, trims_steps: true }
            }
            Family::Qwen | Family::Reasonflux => Self::Qwen {
                system: match &vocabulary.chat {
                    Some(frame) => frame.system_text()?.map(str::to_owned),
                    None => Some(QWEN_SYSTEM.to_owned()),
                },
                start: vocabulary.marker("<|im_start|>")?,
                end: vocabulary.marker("<|im_end|>")?,
                tag: vocabulary.marker(QWEN_TAG)?,
            },
            Family::MathShepherd => {
                Self::Shepherd { bos: vocabulary.marker("<s>")?, tag: vocabulary.id("▁ки")? }
            }
            Family::Rlhflow => {
                let (open, close) =
                    (vocabulary.marker("<|start_header_id|>")?, vocabulary.marker("<|end_header_id|>")?);
                let (bos, end) = (vocabulary.marker("<|begin_of_text|>")?, vocabulary.marker("<|eot_id|>")?);
                let header =
                    |role| vocabulary.encode(role).map(|role| [&[open][..], &role, &[close]].concat());
                let assistant = [header("assistant")?, vocabulary.encode("\n\n")?].concat();
                Self::Rlhflow { bos, user: header("user")?, assistant, end, good: vocabulary.id("+")? }
            }
            Family::Judge => Self::Chat(ChatEncoder::new(vocabulary)?.into()),
        })
    }

    pub fn build(&self, vocabulary: &Vocabulary, text: ChainText<'_>) -> Result<Input> {
        let OwnedText { problem, steps, .. } = &text.flattened();
        let encode = |text: &str| vocabulary.encode(text);
        let mut input = Input::default();
        match self {
            Self::Separated { bos, around: [before, after], separator, trims_steps } => {
                input.tokens.extend(bos.iter().copied().chain(encode(&format!("{before}{problem}{after}"))?));
                for step in steps {
                    let step = if *trims_steps { step.trim() } else { step };
                    input.push_step([encode(step)?, separator.clone()].concat());
                }
            }
            Self::Qwen { system, start, end, tag } => {
                let system = system.iter().map(|text| format!("system\n{text}"));
                for turn in system.chain([format!("user\n{problem}")]) {
                    input.tokens.extend([vec![*start], encode(&turn)?, vec![*end], encode("\n")?].concat());
                }
                input.tokens.push(*start);
                for (index, step) in steps.iter().enumerate() {
                    // Whitespace that opens the first step fuses with the line feed before it.
                    let opening = if index == 0 { "assistant\n" } else { "" };
                    input.push_step(encode(&format!("{opening}{step}"))?.into_iter().chain([*tag]));
                }
            }
            Self::Shepherd { bos, tag } => {
                // One string: SentencePiece would open each separate piece with a space.
                let (whole, tag_ends) = shepherd_text(text);
                let mut rest = &vocabulary.encode_with_ends(&whole)?[..];
                input.tokens.push(*bos);
                for (index, tag_end) in tag_ends.into_iter().enumerate() {
                    let last = rest.iter().position(|&token| token == (*tag, tag_end));
                    let last = last.with_context(|| {
                        format!("the tag after step {} did not become one token", index + 1)
                    })?;
                    input.push_step(rest[..=last].iter().map(|(id, _)| *id));
                    rest = &rest[last + 1..];
                }
            }
            Self::Rlhflow { bos, user, assistant, end, good } => {
                for (index, step) in steps.iter().enumerate() {
                    let (before, content) = match index {
                        0 => (vec![*bos], format!("{problem} {}", step.trim())),
                        _ => (vec![*good, *end], step.clone()),
                    };
                    let content = encode(&format!("\n\n{}", content.trim()))?;
                    input.push_step([&before[..], user, &content, &[*end], assistant].concat());
                }
            }
            Self::Chat(chat) => {
                for step in steps {
                    input.push_step(chat.encode(vocabulary, step)?);
                }
            }
        }
        Ok(input)
    }
}

/// The longest input that a family was trained on; its configs inherit larger figures from their bases.
pub fn trained_context(family: Family) -> usize {
    match family {
        Family::MathShepherd => 4096,
        Family::Rlhflow => 8192,
        _ => usize::MAX,
    }
}

/// Math-Shepherd's input, and the byte offset at which each step's tag ends.
pub fn shepherd_text(text: ChainText<'_>) -> (String, Vec<usize>) {
    let text = text.flattened();
    let mut whole = text.problem;
    let mut tag_ends = Vec::new();
    for (index, step) in text.steps.iter().enumerate() {
        let after_word = step.strip_prefix("Step").or(step.strip_prefix("step")).unwrap_or_default();
        let has_label = after_word.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let labelled = if has_label { step.clone() } else { format!("Step {}: {step}", index + 1) };
        // A space of the step's own would fuse with the one that belongs to the tag.
        whole.extend([if index == 0 { " " } else { "\n" }, labelled.trim_end_matches(' '), SHEPHERD_TAG]);
        tag_ends.push(whole.len());
    }
    (whole, tag_ends)
}
