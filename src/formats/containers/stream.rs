//! JSON objects one after another, read in pieces that every core can parse, so that the file is never held whole.

use anyhow::{Result, ensure};
use memchr::memmem;
use prmscope_core::text::numbers;

use super::Batch;
use crate::limits;
use crate::source::Source;

const PIECE: usize = 128 << 10;
const PIECES_PER_BATCH: usize = 16;
/// What a file is, is decided by its first batch. That of a larger file stays as it is while the file grows.
pub const FIRST_BATCH: u64 = 2 * (PIECE * PIECES_PER_BATCH) as u64;

/// A place in the text, between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub byte: u64,
    pub line: usize,
}

impl Position {
    pub const START: Self = Self { byte: 0, line: 1 };

    fn after(self, bytes: &[u8]) -> Self {
        Self {
            byte: self.byte + bytes.len() as u64,
            line: self.line + memchr::memchr_iter(b'\n', bytes).count(),
        }
    }
}

/// Whole records.
pub struct Piece {
    pub bytes: Vec<u8>,
    pub start: Position,
}

/// Where the text ended, and so where more of it may be read once it has grown.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub last_record: Position,
    pub of_text: Position,
    pub is_at_line_break: bool,
}

pub(crate) struct Lines {
    source: Source,
    rest: Vec<u8>,
    next: Position,
    /// In the next batch.
    pieces: usize,
    has_ended: bool,
}

impl Lines {
    /// `head` was taken from `source` at `start`.
    pub fn new(source: Source, head: Vec<u8>, start: Position) -> Self {
        Self { source, rest: head, next: start, pieces: PIECES_PER_BATCH, has_ended: false }
    }

    /// The first batch is parsed the slow way, to see what the file is, and keeps its text.
    pub fn with_short_first_batch(self) -> Self {
        Self { pieces: 1, ..self }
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
                self.next.line,
                numbers::bytes(limits::RECORD_BYTES as u64)
            );
            searched = self.rest.len() - 1;
        };
        let rest = self.rest.split_off(end);
        let piece = Piece { bytes: std::mem::replace(&mut self.rest, rest), start: self.next };
        self.next = piece.start.after(&piece.bytes);
        Ok(piece)
    }
}

impl Iterator for Lines {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.has_ended).then(|| {
            let count = std::mem::replace(&mut self.pieces, PIECES_PER_BATCH);
            let pieces = std::iter::from_fn(|| (!self.has_ended).then(|| self.piece()));
            let pieces: Vec<Piece> = pieces.take(count).collect::<Result<_>>()?;
            let end = pieces.last().filter(|_| self.has_ended).map(|Piece { bytes, start }| End {
                last_record: start.after(&bytes[..memmem::rfind(bytes, b"\n{").map_or(0, |at| at + 1)]),
                of_text: self.next,
                is_at_line_break: bytes.ends_with(b"\n"),
            });
            Ok(Batch { pieces, end, ..Batch::default() })
        })
    }
}
