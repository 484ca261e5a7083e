//! Bytes as batches of located records. The container is told by content, whatever the file is called.

mod delimited;
pub mod encoding;
pub(super) mod json;
mod parquet;
mod stream;
mod wrapped;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::source::Source;
use super::{ReadOptions, Record, archives};

/// Enough of the start to tell the container.
const HEAD: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Batch {
    pub records: Vec<Record>,
    pub notes: Vec<String>,
    /// JSON that is still to be made into records.
    pub pieces: Vec<stream::Piece>,
}

impl Batch {
    pub fn new(records: Vec<Record>, notes: Vec<String>) -> Self {
        Self { records, notes, pieces: Vec::new() }
    }

    pub fn parsed(mut self) -> Result<Self> {
        let parse = |(bytes, line): stream::Piece| {
            let mut notes = Vec::new();
            Ok((json::records(&encoding::decode(bytes, &mut notes)?, line), notes))
        };
        for (records, notes) in self.pieces.par_drain(..).map(parse).collect::<Result<Vec<_>>>()? {
            self.records.extend(records);
            self.notes.extend(notes);
        }
        Ok(self)
    }
}

pub(super) struct Container {
    pub name: String,
    /// Where the container has already said what its records are.
    pub layout_name: Option<&'static str>,
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + Send>,
}

impl Container {
    pub fn of(name: &str, layout_name: Option<&'static str>, batch: Batch) -> Self {
        Self { name: name.to_owned(), layout_name, batches: Box::new(std::iter::once(Ok(batch))) }
    }
}

pub(super) fn open(path: &Path, mut source: Source, options: &ReadOptions) -> Result<Container> {
    let (mut head, compression) = (Vec::new(), source.compression);
    source.fill(&mut head, HEAD)?;
    let other_kinds: [(&[u8], &str); 6] = [
        (b"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"),
        (b"\x93NUMPY", "a NumPy array; name the folder of a QDax repertoire"),
        (b"\x80\x04", "a Python pickle; save the data as JSON, CSV or Parquet"),
        (b"\x80\x05", "a Python pickle; save the data as JSON, CSV or Parquet"),
        (b"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"),
        (b"<!DOCTYPE", "a web page; give the address of the raw file"),
    ];
    if let Some((_, kind)) = other_kinds.iter().find(|(magic, _)| head.starts_with(magic)) {
        bail!("this is {kind}");
    }
    let mut container = match head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&head).trim_ascii_start() {
        [b'P', b'A', b'R', b'1', ..] => parquet::open(source.whole(head)?)?,
        [b'{', 1..=255, ..] => Container {
            name: "JSON".to_owned(),
            layout_name: None,
            batches: Box::new(stream::Lines::new(source, head)),
        },
        _ => whole_text(path, source.whole(encoding::check_is_text(head)?)?, options)?,
    };
    if container.name == "JSON" {
        container = wrapped::unwrap(container, options)?;
    }
    container.name.extend(compression.map(|compression| format!(", {compression}")));
    Ok(container)
}

fn whole_text(path: &Path, bytes: Vec<u8>, options: &ReadOptions) -> Result<Container> {
    let mut notes = Vec::new();
    let text = encoding::decode(bytes, &mut notes)?;
    ensure!(!text.trim().is_empty() || options.is_growing, "the file is empty");
    if json::looks_like(&text) || text.trim().is_empty() {
        return Ok(Container::of("JSON", None, Batch::new(json::records(&text, 1), notes)));
    }
    if archives::pymap::looks_like(&text) {
        return archives::pymap::read(path, &text, options);
    }
    Ok(Container::of("CSV", None, Batch::new(delimited::records(&text, options, &mut notes)?, notes)))
}
