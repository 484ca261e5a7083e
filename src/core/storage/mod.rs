//! How anything is kept on the disk. Modules above say what they store; this one knows how not to lose it.
//!
//! There are three ways: a file with a version that is read and written whole ([`Format`], [`VersionedFile`]), a
//! [`Log`] that only grows, and a [`Cache`] of what can be made again.

mod atomic;
mod cache;
pub mod checksum;
mod lock;
mod log;
mod versioned;

pub use atomic::AtomicFile;
pub use cache::Cache;
pub use lock::Lock;
pub use log::{Appender, Log};
pub use versioned::{Format, VersionedFile};
