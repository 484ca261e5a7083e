//! The version that every stored format carries.

use std::fmt;

/// A kind of stored file. Versions count from 1, and each release reads all those up to its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// For messages, as in "plan version 3".
    pub name: &'static str,
    /// Under which a file states its version.
    pub key: &'static str,
    /// The one that this release writes.
    pub version: u64,
}

#[derive(Debug)]
pub struct UnknownVersion {
    format: Format,
    found: u64,
}

impl fmt::Display for UnknownVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} version {} is unknown here, and needs a newer prmscope", self.format.name, self.found)
    }
}

impl std::error::Error for UnknownVersion {}

impl Format {
    pub fn check(self, found: u64) -> Result<(), UnknownVersion> {
        if (1..=self.version).contains(&found) { Ok(()) } else { Err(UnknownVersion { format: self, found }) }
    }
}
