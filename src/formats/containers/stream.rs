//! JSON objects one after another, read in pieces and parsed on every core, so that the file is never held whole.

use anyhow::{Result, ensure};
use memchr::memmem;
use rayon::prelude::*;

use super::{Batch, encoding, json};
use crate::formats::limits;
use crate::formats::source::Source;
use crate::text::figures;

const PIECE: usize = 128 << 10;
const PIECES_PER_BATCH: usize = 8;

/// Whole records, and the number of their first line.
type Piece = (Vec<u8>, usize);

pub(super) struct Lines {
    source: Source,
    rest: Vec<u8>,
    line: usize,
    has_ended: bool,
    ahead: Option<Result<Vec<Piece>>>,
}

impl Lines {
    pub fn new(source: Source, head: Vec<u8>) -> Self {
        Self { source, rest: head, line: 1, has_ended: false, ahead: None }
    }

    /// A piece ends where a line starts with a brace: that begins a record, on one line or pretty-printed.
    fn piece(&mut self) -> Result<Piece> {
        let end = loop {
            let searched = self.rest.len().saturating_sub(1);
            self.has_ended = self.source.fill(&mut self.rest, PIECE.max(searched / 2))?;
            match memmem::rfind(&self.rest[searched..], b"\n{") {
                _ if self.has_ended => break self.rest.len(),
                Some(at) => break searched + at + 1,
                None => ensure!(
                    self.rest.len() <= limits::RECORD_BYTES,
                    "line {}: the record is over the limit of {}",
                    self.line,
                    figures::bytes(limits::RECORD_BYTES as u64)
                ),
            }
        };
        let rest = self.rest.split_off(end);
        let (piece, line) = (std::mem::replace(&mut self.rest, rest), self.line);
        self.line += memchr::memchr_iter(b'\n', &piece).count();
        Ok((piece, line))
    }

    fn pieces(&mut self) -> Result<Vec<Piece>> {
        std::iter::from_fn(|| (!self.has_ended).then(|| self.piece())).take(PIECES_PER_BATCH).collect()
    }
}

fn parse((bytes, line): Piece) -> Result<Batch> {
    let mut notes = Vec::new();
    Ok(Batch { records: json::records(&encoding::decode(bytes, &mut notes)?, line), notes })
}

impl Iterator for Lines {
    type Item = Result<Batch>;

    /// The next batch is read while this one is parsed.
    fn next(&mut self) -> Option<Self::Item> {
        let pieces = match self.ahead.take().unwrap_or_else(|| self.pieces()) {
            Ok(pieces) => Some(pieces).filter(|pieces| !pieces.is_empty())?,
            Err(error) => return Some(Err(error)),
        };
        let (ahead, parsed) = rayon::join(
            || self.pieces(),
            || pieces.into_par_iter().map(parse).collect::<Result<Vec<Batch>>>(),
        );
        self.ahead = Some(ahead);
        let merge = |mut all: Batch, mut next: Batch| {
            all.records.append(&mut next.records);
            all.notes.append(&mut next.notes);
            all
        };
        Some(parsed.map(|batches| batches.into_iter().fold(Batch::default(), merge)))
    }
}
