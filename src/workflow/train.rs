//! From runs to a head on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::analysis::View;
use crate::control::Control;
use crate::formats;
use crate::jobs::save::Output;
use crate::prm::LocalScorer;
use crate::prm::head::{self, Head};
use crate::train::{self, Augmentation, Data, Loss, TrainOptions};

#[derive(Clone, Debug)]
pub struct TrainPlan {
    pub options: TrainOptions,
    /// Wrong copies of each correct step.
    pub edits: Option<usize>,
    /// Stand-ins of every kind for each correct step.
    pub variants: Option<usize>,
}

impl TrainPlan {
    /// Fails, before any model is loaded, on data that cannot teach the loss.
    pub fn gather(&self, views: &[View]) -> Result<Data> {
        let data = examples(views, self);
        train::check(&data, self.options.loss)?;
        Ok(data)
    }

    /// The features are cached as they are computed, so an interrupted fit goes on from those.
    pub fn fit(
        &self,
        data: &Data,
        model: &mut LocalScorer,
        command: &str,
        control: &Control,
    ) -> Result<Head> {
        let mut head = train::train(data, model, &self.options, control)?;
        head.training["command"] = command.into();
        Ok(head)
    }
}

/// Unless `edits` says otherwise, wrong copies are made of GSM8K, which has only correct steps by design, and for
/// the contrastive losses of any run with both classes. Other one-class data is more likely a mistake.
/// A network gets variants in their place.
fn examples(views: &[View], plan: &TrainPlan) -> Data {
    let (loss, is_network) = (plan.options.loss, plan.options.network.is_some());
    let mut data = Data::default();
    let has_wrong_steps =
        views.iter().any(|view| view.iter().any(|chain| chain.first_wrong_step().is_some()));
    for view in views {
        let by_default =
            view.run.format == formats::GSM8K || (is_network || loss != Loss::Ce) && has_wrong_steps;
        let variants = plan.variants.unwrap_or((by_default && is_network).into());
        let edits = plan.edits.unwrap_or((by_default && variants == 0).into());
        let augmentation = Augmentation { edits, variants, lookahead: loss == Loss::Prism };
        data.runs.push(view.run.name.clone());
        // By the text of the problem, so that two files cannot put one problem on both sides of the split.
        for (index, chain) in view.indexed() {
            data.add(chain, &view.run.parent(index).unwrap_or(chain).problem, augmentation);
        }
    }
    data
}

pub fn head_output(folder: &Path, inputs: &[PathBuf]) -> Result<Output> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    // A head may lie among the runs that it was fitted on, and is then replaced by the next.
    let files: Vec<PathBuf> = inputs.iter().filter(|input| !input.is_dir()).cloned().collect();
    Output::new(&folder.join(head::FILE), &files)
}

pub fn save(head: &Head, output: &Output) -> Result<()> {
    output.write_text(&(serde_json::to_string_pretty(head)? + "\n"))
}
