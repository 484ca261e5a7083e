//! Reading the steps of one record again, from a file of JSON Lines in which they were left.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use prmscope_core::chain::StepFile;

use crate::input;
use crate::reading::{Reading, tape};

/// The file is not held open, as a training's folder may have more files than a process can hold.
pub fn open(path: &Path, reading: Reading) -> Result<StepFile> {
    let absolute = std::path::absolute(path)?;
    let read = move |place: Range<u64>| {
        let (mut file, mut line) = (File::open(&absolute).ok()?, vec![0; (place.end - place.start) as usize]);
        file.seek(SeekFrom::Start(place.start)).and_then(|_| file.read_exact(&mut line)).ok()?;
        let mut steps = None;
        tape::each_line(&line, |_, _, record| {
            steps = Some(std::mem::take(&mut *reading.draft(record).ok()?.chain.steps));
            Some(())
        })?;
        steps
    };
    Ok(StepFile::new(input::shown(path), Box::new(read)))
}
