//! Files of a Hugging Face repository, kept in the cache that Python's libraries use.

mod environment;
mod listing;
mod repo;

pub use listing::is_plain_name;
pub use repo::{NeedsDownload, Repo, id_of_snapshot};
