//! How anything is kept on the disk. Modules above say what they store; this one knows how not to lose it.

mod log;
mod version;

use std::fs::File;
use std::path::Path;

pub use log::Log;
pub use version::Format;

/// A new file is safe only once the folders that name it are. Not every system can sync a folder.
pub fn sync_folder(folder: &Path) {
    for folder in folder.ancestors().take(2) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}
