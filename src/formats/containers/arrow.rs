//! Arrow IPC, as a file (which is also Feather 2) or as a stream.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;
use prmscope_core::contain;

use super::{Batch, Container, arrow_values};
use crate::{Location, Record, limits};

const FILE_MARK: &[u8] = b"ARROW1";
const MESSAGE_MARK: &[u8] = &[0xff; 4];
pub(super) const BATCH_ROWS: usize = 1_000;
const UNREADABLE: &str = "the Arrow file is damaged, cut short or of an unsupported kind";

pub(crate) fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(FILE_MARK) || bytes.starts_with(MESSAGE_MARK)
}

pub(super) type Tables = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

/// The reader panics on some damaged files, so every use of it is contained.
pub(crate) fn open(bytes: Vec<u8>) -> Result<Container> {
    let size = contain::panics(|| decompressed_size(&bytes)).context(UNREADABLE)?;
    limits::check_expansion(size, bytes.len() as u64)?;
    let tables = contain::panics(|| {
        Ok(match bytes.starts_with(FILE_MARK) {
            true => Box::new(FileReader::try_new(Cursor::new(bytes), None)?) as Tables,
            false => Box::new(StreamReader::try_new(Cursor::new(bytes), None)?),
        })
    });
    Ok(container_of("Arrow", tables.context(UNREADABLE)?, UNREADABLE))
}

/// `unreadable` is what to say of any fault in the tables.
pub(super) fn container_of(name: &str, tables: Tables, unreadable: &'static str) -> Container {
    let mut rows = Rows { tables, table: None, next_row: 0, given: 0 };
    let batches =
        std::iter::from_fn(move || contain::panics(|| rows.batch()).context(unreadable).transpose());
    Container { name: name.to_owned(), layout_name: None, batches: Box::new(batches) }
}

struct Rows {
    tables: Tables,
    table: Option<RecordBatch>,
    /// The number of the next row to read in `table`.
    next_row: usize,
    given: usize,
}

impl Rows {
    fn batch(&mut self) -> Result<Option<Batch>> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        while records.len() < BATCH_ROWS && bytes < limits::RECORD_BYTES {
            let Some(table) = self.table.as_ref().filter(|table| self.next_row < table.num_rows()) else {
                (self.table, self.next_row) = (self.tables.next().transpose()?, 0);
                if self.table.is_none() {
                    break;
                }
                continue;
            };
            self.given += 1;
            let place = Location::Row(self.given);
            let (fields, size) = arrow_values::row(table, self.next_row).context(place)?;
            records.push(Record { place, fields: Ok(fields) });
            (self.next_row, bytes) = (self.next_row + 1, bytes + size);
        }
        Ok((!records.is_empty()).then(|| Batch::new(records, Vec::new())))
    }
}

/// What the buffers say that they hold. The reader keeps them to that, but sets no limit on it.
fn decompressed_size(bytes: &[u8]) -> Result<u64> {
    let mut total = 0u64;
    if bytes.starts_with(FILE_MARK) {
        let rest = bytes.strip_suffix(FILE_MARK).and_then(<[u8]>::split_last_chunk);
        let (rest, length) = rest.context("it has no footer")?;
        let start =
            rest.len().checked_sub(u32::from_le_bytes(*length) as usize).context("it has no footer")?;
        let Ok(footer) = arrow_ipc::root_as_footer(&rest[start..]) else { bail!("its footer is invalid") };
        for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
            let message = bytes.get(block.offset() as usize..).context("a block is outside the file")?;
            let (size, after) = measure(message)?.context("a block is empty")?;
            let length = i64::from(block.metaDataLength()).saturating_add(block.bodyLength());
            ensure!(length == (message.len() - after.len()) as i64, "a block has the wrong length");
            total = total.saturating_add(size);
        }
    } else {
        let mut rest = bytes;
        while let Some((size, after)) = measure(rest)? {
            (total, rest) = (total.saturating_add(size), after);
        }
    }
    Ok(total)
}

/// The decompressed size of the message that `bytes` start with, and what follows it. `None` at the end.
fn measure(bytes: &[u8]) -> Result<Option<(u64, &[u8])>> {
    const ENDS_EARLY: &str = "it ends within a batch";
    if bytes.is_empty() {
        return Ok(None);
    }
    let (length, rest) =
        bytes.strip_prefix(MESSAGE_MARK).unwrap_or(bytes).split_first_chunk().context(ENDS_EARLY)?;
    let (metadata, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize).context(ENDS_EARLY)?;
    if metadata.is_empty() {
        return Ok(None);
    }
    let Ok(message) = arrow_ipc::root_as_message(metadata) else { bail!("a batch's description is invalid") };
    let (body, rest) = rest.split_at_checked(message.bodyLength() as usize).context(ENDS_EARLY)?;
    let table = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    let mut size = body.len() as u64;
    let compressed = table.filter(|table| table.compression().is_some());
    for buffer in compressed.and_then(|table| table.buffers()).into_iter().flatten() {
        if let Some(stated) = body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk)
            && buffer.length() > 0
        {
            size = size.saturating_add(i64::from_le_bytes(*stated).max(0) as u64);
        }
    }
    Ok(Some((size, rest)))
}
