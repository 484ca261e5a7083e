//! What is refused, so that no input can exhaust memory. Each is far above real use; `docs/your-data.md` states them.

use anyhow::{Result, ensure};
use prmscope_core::text::numbers;

pub const RECORD_BYTES: usize = 128 << 20;
/// Of a file that has to be held whole: a JSON array, CSV, Parquet, Arrow or zip.
pub const WHOLE_FILE_BYTES: u64 = 2 << 30;
/// Of any input once decompressed, and of the chains made of it.
pub const TOTAL_BYTES: u64 = 8 << 30;
/// Beyond its first [`RECORD_BYTES`], compressed data may grow this many times.
pub const EXPANSION: u64 = 1_000;
pub const RECORDS: usize = 10_000_000;
/// A file whose first records are this many bad ones is not what it seemed.
pub const HOPELESS_RECORDS: usize = 10_000;
pub const STEPS: usize = 100_000;
pub const AXES: usize = 64;

/// Whether `stored` bytes may decompress to `given`.
pub fn check_expansion(given: u64, stored: u64) -> Result<()> {
    ensure!(given <= TOTAL_BYTES, "it is over the limit of {}", numbers::bytes(TOTAL_BYTES));
    ensure!(
        given <= RECORD_BYTES as u64 + stored * EXPANSION,
        "it expands more than the limit of {EXPANSION} times; decompress it first if that is right"
    );
    Ok(())
}
