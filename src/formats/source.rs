//! Where bytes come from: a file, standard input or a URL, compressed or not.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use prmscope_core::control::Control;
use prmscope_core::net::{self, Client};
use prmscope_core::text::numbers;

use super::limits;
use super::replay::Replay;

const TIMEOUT: Duration = Duration::from_secs(60);

type Bytes = Box<dyn Read + Send>;

/// Decompressed bytes. Reading reports progress, and fails once cancelled or over a limit.
pub(super) struct Source {
    bytes: Bytes,
    pub compression: Option<&'static str>,
    stored: Arc<AtomicU64>,
    pub stored_size: u64,
    given: u64,
    control: Control,
}

struct Counted(Bytes, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read as u64, Ordering::Relaxed))
    }
}

/// Gives its bytes from the start as often as they are asked for.
pub(super) enum Rereadable {
    File(PathBuf),
    /// A pipe or a download, with its size, or 0 where that is unknown.
    Stream(Replay, u64),
    Bytes(Arc<[u8]>),
}

/// The pipes and downloads that have been opened, each with its size.
#[derive(Clone, Default)]
pub struct KeptStreams(Arc<Mutex<HashMap<PathBuf, (Replay, u64)>>>);

impl std::fmt::Debug for KeptStreams {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("KeptStreams")
    }
}

impl Rereadable {
    pub fn open(path: &Path, kept: Option<&KeptStreams>, control: &Control) -> Result<Self> {
        let kept = kept.cloned().unwrap_or_default();
        let mut kept = kept.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((replay, size)) = kept.get(path) {
            return Ok(Self::Stream(replay.clone(), *size));
        }
        let (stream, size): (Bytes, u64) = match path.to_str() {
            Some("-") => (Box::new(io::stdin()), 0),
            Some(url) if net::is_url(url) => Client::new(None, TIMEOUT).open(url, control)?,
            // `/dev/stdin` can be a file whose position is shared.
            _ if path.is_file() && !path.starts_with("/dev/fd") && path != Path::new("/dev/stdin") => {
                return Ok(Self::File(path.to_owned()));
            }
            _ => (Box::new(File::open(path)?), 0),
        };
        let replay = Replay::new(stream);
        kept.insert(path.to_owned(), (replay.clone(), size));
        Ok(Self::Stream(replay, size))
    }

    pub fn source(&self, control: &Control) -> Result<Source> {
        match self {
            Self::File(path) => Source::open(path, control),
            Self::Stream(replay, size) => Source::new(Box::new(replay.clone()), *size, control),
            Self::Bytes(bytes) => Source::new(Box::new(Cursor::new(Arc::clone(bytes))), 0, control),
        }
    }
}

impl Source {
    pub fn open(path: &Path, control: &Control) -> Result<Self> {
        Self::open_at(path, 0, control)
    }

    /// The rest of a file that is not compressed.
    pub fn open_at(path: &Path, start: u64, control: &Control) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let size = file.metadata()?.len().saturating_sub(start);
        Self::new(Box::new(file), size, control)
    }

    pub fn of_bytes(bytes: Vec<u8>, control: &Control) -> Result<Self> {
        Self::new(Box::new(Cursor::new(bytes)), 0, control)
    }

    fn new(bytes: Bytes, stored_size: u64, control: &Control) -> Result<Self> {
        let stored = Arc::<AtomicU64>::default();
        let (mut rest, mut magic) = (Counted(bytes, Arc::clone(&stored)), Vec::new());
        let read = (&mut rest).take(4).read_to_end(&mut magic);
        control.check()?;
        read?;
        let whole = Cursor::new(magic.clone()).chain(rest);
        let (bytes, compression): (Bytes, _) = match magic[..] {
            [0x1f, 0x8b, ..] => (Box::new(flate2::read::MultiGzDecoder::new(whole)), Some("gzip")),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                (Box::new(zstd::Decoder::new(whole)?), Some("zstd"))
            }
            _ => (Box::new(whole), None),
        };
        Ok(Self { bytes, compression, stored, stored_size, given: 0, control: control.clone() })
    }

    /// Appends up to `wanted` bytes, and returns whether the source has ended.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool> {
        self.control.check()?;
        buffer.reserve(wanted);
        let read = (&mut self.bytes).take(wanted as u64).read_to_end(buffer);
        // A download that is cancelled ends in a read error, which is no fault of the data.
        self.control.check()?;
        let read = match self.compression {
            Some(compression) => {
                read.with_context(|| format!("the {compression} data is damaged or cut short"))?
            }
            None => read?,
        };
        self.given += read as u64;
        let stored = self.stored.load(Ordering::Relaxed);
        limits::check_expansion(self.given, stored)?;
        self.control.bytes("reading", stored, self.stored_size);
        Ok(read < wanted)
    }

    /// `start`, and all that follows it.
    pub fn whole(&mut self, mut start: Vec<u8>) -> Result<Vec<u8>> {
        while !self.fill(&mut start, 4 << 20)? {
            let most = limits::WHOLE_FILE_BYTES;
            ensure!(
                (start.len() as u64).max(self.stored_size) <= most,
                "it is over the limit of {} for this kind of file; JSON Lines may be larger",
                numbers::bytes(most)
            );
        }
        Ok(start)
    }
}
