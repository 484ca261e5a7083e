//! From runs to a head on disk.

use std::path::Path;

use anyhow::{Context, Result};

use super::save::Output;
use crate::analysis::View;
use crate::formats;
use crate::prm::head::{self, Head};
use crate::train::{Augmentation, Data, Loss};

/// Unless `edits` says otherwise, wrong copies are made of GSM8K, which has only correct steps by design, and for
/// the contrastive losses of any run with both classes. Other one-class data is more likely a mistake.
pub fn gather(views: &[View], loss: Loss, edits: Option<usize>) -> Data {
    let mut data = Data::default();
    let has_wrong_steps =
        views.iter().any(|view| view.iter().any(|chain| chain.first_wrong_step().is_some()));
    for view in views {
        let by_default = view.run.format == formats::GSM8K || loss != Loss::Ce && has_wrong_steps;
        let augmentation =
            Augmentation { edits: edits.unwrap_or(by_default.into()), lookahead: loss == Loss::Prism };
        // By the text of the problem, so that two files cannot put one problem on both sides of the split.
        for (index, chain) in view.indexed() {
            data.add(chain, &view.run.parent(index).unwrap_or(chain).problem, augmentation);
        }
    }
    data
}

pub fn head_output(folder: &Path) -> Result<Output> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    Output::new(&folder.join(head::FILE), &[])
}

pub fn save(head: &Head, output: &Output) -> Result<()> {
    output.write_text(&(serde_json::to_string_pretty(head)? + "\n"))
}
