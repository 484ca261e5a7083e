//! JSON objects one after another, read in pieces that every core can parse, so that the file is never held whole.

use anyhow::{Result, ensure};
use memchr::memmem;
use prmscope_core::text::numbers;

use super::Batch;
use crate::limits;
use crate::source::Source;

const PIECE: usize = 128 << 10;
const PIECES_PER_BATCH: usize = 16;

/// Whole records, and the number of their first line.
pub type Piece = (Vec<u8>, usize);

pub(crate) struct Lines {
    source: Source,
    rest: Vec<u8>,
    line: usize,
    has_ended: bool,
}

impl Lines {
    pub fn new(source: Source, head: Vec<u8>) -> Self {
        Self { source, rest: head, line: 1, has_ended: false }
    }

    /// A piece ends where a line starts with a brace: that begins a record, on one line or pretty-printed.
    fn piece(&mut self) -> Result<Piece> {
        // The longest record, its line break, and the brace that starts the next.
        let most = limits::RECORD_BYTES + "\r\n{".len();
        let mut searched = 0;
        let end = loop {
            let wanted = PIECE.max(self.rest.len() / 2).min(most - self.rest.len());
            self.has_ended = self.source.fill(&mut self.rest, wanted)?;
            if self.has_ended {
                break self.rest.len();
            }
            if let Some(at) = memmem::rfind(&self.rest[searched..], b"\n{") {
                break searched + at + 1;
            }
            ensure!(
                self.rest.len() < most,
                "line {}: the record is over the limit of {}",
                self.line,
                numbers::bytes(limits::RECORD_BYTES as u64)
            );
            searched = self.rest.len() - 1;
        };
        let rest = self.rest.split_off(end);
        let (piece, line) = (std::mem::replace(&mut self.rest, rest), self.line);
        self.line += memchr::memchr_iter(b'\n', &piece).count();
        Ok((piece, line))
    }
}

impl Iterator for Lines {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.has_ended).then(|| {
            let pieces = std::iter::from_fn(|| (!self.has_ended).then(|| self.piece()));
            Ok(Batch { pieces: pieces.take(PIECES_PER_BATCH).collect::<Result<_>>()?, ..Batch::default() })
        })
    }
}
