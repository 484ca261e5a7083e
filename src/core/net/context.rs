//! Noticing that a chat server cut a prompt to its context, which Ollama does without a word.
//!
//! Such a server counts only the tokens that it kept. So it is sent a longer prompt now and then, to see whether the
//! count still grows.

use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use anyhow::Result;

use crate::control::Control;

/// No server is started with less.
const SMALLEST_CONTEXT: usize = 128;
const POLL: Duration = Duration::from_millis(10);

/// The tokens of one exchange, as the server counted them.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub prompt: usize,
    pub reply: usize,
}

#[derive(Default)]
struct Known {
    /// The server has read so many tokens at once.
    holds: usize,
    /// It cuts whatever is longer than that.
    is_limit: bool,
}

#[derive(Default)]
pub(super) struct ContextSize(Mutex<Known>);

impl ContextSize {
    /// The size of the context, if the prompt and its reply did not fit. `count` sends the prompt again with so many
    /// more words and gives the server's count, or `None` if the server refuses it and so cuts nothing.
    pub fn exceeded_by(
        &self,
        usage: Usage,
        count: impl FnOnce(usize) -> Result<Option<usize>>,
        control: &Control,
    ) -> Result<Option<usize>> {
        let needed = usage.prompt.saturating_add(usage.reply.max(1));
        if usage.prompt == 0 || needed < SMALLEST_CONTEXT {
            return Ok(None);
        }
        // One request finds out for all, and those that wait for it can still be cancelled.
        let mut known = loop {
            match self.0.try_lock() {
                Ok(known) => break known,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => control.sleep(POLL)?,
            }
        };
        if needed > known.holds && !known.is_limit {
            // About twice what is needed, so that a whole run takes only a few such requests.
            known.holds = count(needed.saturating_add(usage.reply))?.unwrap_or(usize::MAX);
            known.is_limit = known.holds < needed;
            if known.is_limit {
                control.note(format!(
                    "the server keeps only {} tokens of a prompt and its reply, so longer ones are past its context; \
                     for Ollama, raise OLLAMA_CONTEXT_LENGTH",
                    known.holds
                ));
            }
        }
        Ok((needed > known.holds).then_some(known.holds))
    }
}
