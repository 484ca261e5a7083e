//! A file that opens only once the user has chosen a reading, its fields or its encoding.

use std::fmt;
use std::path::{Path, PathBuf};

use prmscope_core::chain::{Chain, FieldChoice, FieldSummary};
use prmscope_core::text::encoding::Undecodable;

/// It travels inside an `anyhow::Error`, so that a front end can offer a way on.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The file, which may be one of a folder or of several inputs.
    pub path: PathBuf,
    pub cause: String,
    /// Empty if not even the text could be read.
    pub fields: Vec<FieldSummary>,
    /// Flags that are worth trying.
    pub offers: Vec<FieldChoice>,
    /// What came of trying them, the likeliest first.
    pub readings: Vec<Offered>,
}

/// A reading that was run on the whole file, and leaves no question open.
#[derive(Clone, Debug)]
pub struct Offered {
    /// The flags to add to those that were given.
    pub added: FieldChoice,
    /// All that it was read by.
    pub choice: FieldChoice,
    /// Its fields and its counts, in a sentence.
    pub summary: String,
    /// The first with a wrong step, or else the first of all.
    pub chain: Chain,
}

impl Refusal {
    pub fn new(path: &Path, cause: String, fields: Vec<FieldSummary>) -> Self {
        Self { path: path.to_owned(), cause, fields, offers: Vec::new(), readings: Vec::new() }
    }

    pub(super) fn for_encoding(path: &Path, undecodable: &Undecodable) -> Self {
        let cause = format!(
            "{undecodable}; unless the file is damaged, name its encoding, as in --encoding gb18030 or --encoding windows-1252"
        );
        Self::new(path, cause, Vec::new())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}
