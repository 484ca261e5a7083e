//! Bytes as batches of located records.

pub(super) mod arrow;
mod arrow_values;
pub(super) mod chats;
pub(super) mod delimited;
pub(super) mod header_row;
pub(super) mod inspect_log;
pub(super) mod json;
pub mod own_csv;
pub mod own_parquet;
pub(super) mod parquet;
pub(super) mod saved_dataset;
pub(super) mod stream;
pub(super) mod zipped;

use anyhow::Result;
use prmscope_core::text::encoding::{self, Undecodable};
use rayon::prelude::*;

use super::Record;
use crate::remarks::Warning;

#[derive(Default)]
pub(super) struct Batch {
    pub records: Vec<Record>,
    pub notes: Vec<Warning>,
    /// What may have been read wrongly, each with the way to settle it.
    pub doubts: Vec<Warning>,
    /// JSON that is still to be made into records.
    pub pieces: Vec<stream::Piece>,
    /// How many records a jq filter made these of.
    pub inputs: usize,
    /// Of the last batch of such pieces.
    pub end: Option<stream::End>,
}

impl Batch {
    pub fn new(records: Vec<Record>, notes: Vec<Warning>) -> Self {
        Self { records, notes, ..Self::default() }
    }

    pub fn parsed(mut self) -> Result<Self> {
        let parse = |stream::Piece { bytes, start }| -> Result<Vec<Record>, Undecodable> {
            let text = encoding::decode(without_cut_character(&bytes))
                .map_err(|error| Undecodable { line: start.line + error.line - 1, ..error })?;
            Ok(json::records(&with_line_feeds(text), start.line))
        };
        let pieces: Vec<_> = self.pieces.par_drain(..).map(parse).collect();
        for records in pieces {
            self.records.extend(records?);
        }
        Ok(self)
    }
}

/// JSON Lines that are still being written may end within a character. Their last record is then cut short, and no more.
fn without_cut_character(bytes: &[u8]) -> &[u8] {
    match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        Ok(_) | Err(_) => bytes,
    }
}

/// Excel for the Mac can end lines with a lone carriage return.
pub(super) fn with_line_feeds(text: String) -> String {
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}

pub(super) struct Container {
    pub name: String,
    /// Where the container has already said what its records are.
    pub layout_name: Option<&'static str>,
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + Send>,
}

impl Container {
    /// The name of one whose pieces, if it has any, lie in the file as they are.
    pub const JSON: &str = "JSON";

    pub fn of_lines(lines: stream::Lines) -> Self {
        Self { name: Self::JSON.to_owned(), layout_name: None, batches: Box::new(lines) }
    }

    pub fn of(name: &str, layout_name: Option<&'static str>, batch: Batch) -> Self {
        Self { name: name.to_owned(), layout_name, batches: Box::new(std::iter::once(Ok(batch))) }
    }
}
