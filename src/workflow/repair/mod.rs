//! Search, train on the exploits, and search held-out problems afresh with the old model and each new one.

mod evaluation;
mod folder;
mod training;

use anyhow::Result;

use self::evaluation::evaluate;
pub use self::folder::{Attempt, BEFORE, EXPLOITS, RepairFolder};
use super::Invocation;
use super::lora::LoraPlan;
use super::search::{self, SearchPlan};
use super::train::TrainPlan;
use prmscope_analysis::View;
use prmscope_core::control::Control;
use prmscope_model::{LocalScorer, ModelOptions, head};
use prmscope_stress::search::SearchOptions;

pub struct RepairPlan {
    seen: View,
    held: View,
    search: SearchOptions,
    train: TrainPlan,
    pub lora: Option<LoraPlan>,
    pub has_control: bool,
    /// Padding is taught as correct, even where it lifts the score.
    pub spares_padding: bool,
}

impl RepairPlan {
    /// A repair of the head alone. It is judged on the share `holdout` of the problems.
    pub fn new(source: &View, holdout: f64, search: SearchOptions, mut train: TrainPlan) -> Result<Self> {
        let unedited = source.keeping(|index| source.chain(index).edit.is_none());
        let (seen, held) = search::split_problems(&unedited, holdout, &search)?;
        // The flips are the wrong copies here, so others are made only on request.
        train.edits = train.edits.or(Some(0));
        train.options.keeps_mistakes = true;
        Ok(Self { seen, held, search, train, lora: None, has_control: false, spares_padding: false })
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        let all = [
            (Attempt::HeadOnly, self.lora.is_some()),
            (Attempt::Repaired, true),
            (Attempt::Control, self.has_control),
        ];
        all.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(attempt, _)| attempt).collect()
    }
}

/// The held-out problems under each model: an archive, with the chains that it did not use.
pub struct Repaired {
    pub before: View,
    pub after: Vec<(Attempt, View)>,
}

/// Goes on from what the folder holds of this repair, and refuses to replace any other.
pub fn run(
    plan: &RepairPlan,
    mut model: LocalScorer,
    folder: &RepairFolder,
    invocation: &Invocation,
    control: &Control,
) -> Result<Repaired> {
    if let Some(lora) = &plan.lora {
        lora.options.shape.check(&model)?;
        folder.repaired.model.check_for_adapter(&model)?;
        if invocation.restart {
            folder.repaired.model.clear_adapter(&model)?;
        }
    }
    if invocation.restart {
        folder.clear(&model)?;
    }
    let checkpoint =
        search::checkpoint_in(&folder.exploits, &plan.seen, &plan.search, &mut model, invocation, control)?;
    let has_head = folder.has_head_for(checkpoint.as_ref(), plan.search.budget)?;

    control.note("1 of 3: searching the training problems");
    let exploits = match checkpoint {
        Some(finished) if has_head => finished,
        _ => {
            let searching = SearchPlan::new(EXPLOITS, plan.search.clone());
            search::to_file(&plan.seen, searching, &mut model, &folder.exploits, invocation, control)?.archive
        }
    };

    control.note("2 of 3: training on the flips found, beside the labelled chains");
    let heads = training::train(plan, exploits, &mut model, folder, invocation, control)?;

    control.note("3 of 3: searching the held-out problems with a fresh seed, before and after");
    let before = evaluate(plan, &mut model, BEFORE, &folder.before, invocation, control)?;
    let mut after = Vec::new();
    for (attempt, head) in heads {
        let results = folder.of(attempt);
        if let Some(lora) = plan.lora.as_ref().filter(|_| head.backbone.model == head::OWN_FOLDER) {
            // Two large models may not fit. The plain heads have had their turn.
            drop(model);
            let path = std::path::absolute(results.model.path())?.to_string_lossy().into_owned();
            model = prmscope_model::open_backbone(
                &ModelOptions { model: path, ..lora.model.clone() },
                true,
                control,
            )?;
        }
        let mut scorer = model.with_head(attempt.name(), &head);
        after.push((
            attempt,
            evaluate(plan, &mut scorer, attempt.archive(), &results.archive, invocation, control)?,
        ));
    }
    Ok(Repaired { before, after })
}
