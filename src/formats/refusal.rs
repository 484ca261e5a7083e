//! A file that may open once the user has chosen its fields or its encoding.

use std::fmt;
use std::path::{Path, PathBuf};

use prmscope_core::chain::FieldSummary;
use prmscope_core::text::encoding::Undecodable;

use super::roles::Mapping;

/// It travels inside an `anyhow::Error`, so that a front end can offer a way on.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The file, which may be one of a folder or of several inputs.
    pub path: PathBuf,
    pub cause: String,
    /// Empty if not even the text could be read.
    pub fields: Vec<FieldSummary>,
    /// With these as well, the file opens. Empty if no field could be the steps.
    pub suggestion: Vec<Mapping>,
}

impl Refusal {
    pub(super) fn for_encoding(path: &Path, undecodable: &Undecodable) -> Self {
        let cause = format!(
            "{undecodable}; unless the file is damaged, name its encoding, as in --encoding gb18030 or --encoding windows-1252"
        );
        Self { path: path.to_owned(), cause, fields: Vec::new(), suggestion: Vec::new() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}
