//! From runs to a head.

use anyhow::Result;
use prmscope_analysis::View;
use prmscope_core::control::Control;
use prmscope_model::LocalScorer;
use prmscope_model::head::Head;
use prmscope_model::train::{self, Augmentation, Data, Loss, TrainOptions};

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
            view.run.format == prmscope_formats::GSM8K || (is_network || loss != Loss::Ce) && has_wrong_steps;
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
