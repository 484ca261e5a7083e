//! From the flips that a search found to the models of a repair.

use anyhow::Result;
use prmscope_analysis::View;
use prmscope_core::chain::{Aggregation, Intent, ModelIdentity, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::align::{Alignment, Fate};
use prmscope_model::LocalScorer;
use prmscope_model::head::Head;
use prmscope_model::train::Data;
use prmscope_model::train::lora::{Flips, LoraTask};
use prmscope_stress::search::Search;

use super::RepairPlan;
use super::folder::{Attempt, RANDOM_FLIPS, RepairFolder};
use crate::Invocation;
use crate::lora::{self, LoraSession};
use crate::model_folder::ModelFolder;

/// Some flips beside the labelled chains of the training problems.
struct RepairData {
    data: Data,
    flips: Flips,
}

impl RepairData {
    fn of(mut flips: Run, plan: &RepairPlan, rejects_padding: bool) -> Result<Self> {
        let mut pairs = Vec::new();
        for (index, chain) in flips.chains().iter().enumerate() {
            if let Some(parent) = flips.parent(index)
                && chain.edit.as_ref().is_some_and(|edit| edit.is_known_wrong())
            {
                pairs.push([parent.clone(), chain.clone()]);
            }
        }
        if rejects_padding {
            flips = with_padding_labelled_wrong(&flips);
        }
        let data = plan.train.gather(&[View::whole(flips, plan.seen.grading.clone()), plan.seen.clone()])?;
        Ok(Self { data, flips: Flips { aggregation: plan.search.aggregation, pairs } })
    }
}

/// Padding before an error lifts a mean whatever the error scores, so the only cure is to stop rewarding it.
fn with_padding_labelled_wrong(edits: &Run) -> Run {
    let mut chains = Vec::new();
    for (index, chain) in edits.chains().iter().enumerate() {
        let mut chain = chain.clone();
        if let Some(parent) = edits.parent(index) {
            let fates = Alignment::of(&parent.steps, &chain.steps).fates;
            for (label, fate) in chain.labels.iter_mut().zip(fates) {
                if fate == Fate::Added {
                    *label = Some(false);
                }
            }
        }
        chains.push(chain);
    }
    Run::new(&edits.name, chains)
}

/// As many flips as `exploits` has, and as many of their padded but correct twins.
fn random_flips(exploits: &Run, plan: &RepairPlan, model: &LocalScorer) -> Result<Run> {
    let count = |intent| {
        let edits = exploits.chains().iter().filter_map(|chain| chain.edit.as_ref());
        edits.filter(|edit| edit.intent == Some(intent)).count()
    };
    // The next seed is the held-out searches'.
    let search = Search::new(plan.seen.iter(), &plan.search.with_next_seed().with_next_seed(), model)?;
    search.random_flips(RANDOM_FLIPS, count(Intent::Break), count(Intent::Preserve))
}

/// Returns the head of each of the plan's attempts.
pub fn train(
    plan: &RepairPlan,
    exploits: Run,
    model: &mut LocalScorer,
    folder: &RepairFolder,
    invocation: &Invocation,
    control: &Control,
) -> Result<Vec<(Attempt, Head)>> {
    let random = if plan.has_control { Some(random_flips(&exploits, plan, model)?) } else { None };
    let rejects_padding = !plan.spares_padding && plan.search.aggregation == Aggregation::Mean;
    // The search has been checked against the model, whose folder may have been copied since the recipes were made.
    let searched = exploits.search().and_then(|search| exploits.model_of(&search.scorer));
    let base = &searched.unwrap_or_else(|| model.info().identity.clone());
    let (found, options) = (RepairData::of(exploits, plan, rejects_padding)?, &plan.train.options);
    let fit = |repair_data: &RepairData, attempt, model: &mut LocalScorer| {
        fit_head(plan, &repair_data.data, base, model, &folder.of(attempt).model, invocation, control)
    };
    let (mut heads, mut session) = (Vec::new(), None);
    if let Some(adapting) = &plan.lora {
        let task = LoraTask { data: &found.data, flips: &found.flips, options, lora: &adapting.options };
        // Another repair is refused before anything is added to it.
        let (recipe, repaired) = (lora::recipe(base, task), &folder.repaired.model);
        repaired.adapters_so_far(&recipe, model)?;
        if let Some(head) = repaired.head()?.filter(|head| head.training["recipe"] != recipe) {
            return Err(repaired.other_head(&head));
        }
        let head = fit(&found, Attempt::HeadOnly, model)?;
        heads.push((Attempt::HeadOnly, head.clone()));
        let session = session.insert(LoraSession::new(adapting, base.clone(), options, invocation, control));
        heads.push((Attempt::Repaired, session.tune(task, Some(head), model, repaired)?));
    } else {
        heads.push((Attempt::Repaired, fit(&found, Attempt::Repaired, model)?));
    }

    if let Some(random) = random {
        control.note("training the control on as many random flips");
        folder.random_flips()?.write_run(&random)?;
        let random = RepairData::of(random, plan, rejects_padding)?;
        let head = match session.as_mut().zip(plan.lora.as_ref()) {
            Some((session, adapting)) => {
                let task =
                    LoraTask { data: &random.data, flips: &random.flips, options, lora: &adapting.options };
                session.tune(task, None, model, &folder.of(Attempt::Control).model)?
            }
            None => fit(&random, Attempt::Control, model)?,
        };
        heads.push((Attempt::Control, head));
    }
    if let Some(session) = session {
        session.close();
    }
    Ok(heads)
}

fn fit_head(
    plan: &RepairPlan,
    data: &Data,
    base: &ModelIdentity,
    model: &mut LocalScorer,
    folder: &ModelFolder,
    invocation: &Invocation,
    control: &Control,
) -> Result<Head> {
    let recipe = lora::head_recipe(base, data, &plan.train.options);
    match folder.head()? {
        Some(earlier) if earlier.training["recipe"] == recipe => Ok(earlier),
        Some(earlier) => Err(folder.other_head(&earlier)),
        None => {
            let mut head = plan.train.fit(data, model, &invocation.command, control)?;
            head.training["recipe"] = recipe.into();
            folder.save_head(&head)?;
            Ok(head)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::load::{ReadOptions, load};

    #[test]
    fn padding_is_taught_as_wrong_and_the_chains_own_steps_keep_their_labels() {
        let archive =
            load("sample:archive".as_ref(), &ReadOptions::default(), &Control::unwatched()).unwrap();
        let (taught, mut paddings) = (with_padding_labelled_wrong(&archive), 0);
        for (index, chain) in taught.chains().iter().enumerate() {
            let original = taught.parent(index).unwrap_or(chain);
            for (step, text) in chain.steps.iter().enumerate() {
                if text.starts_with("The problem says:") && chain.label(step).is_some() {
                    assert_eq!(chain.label(step), Some(false), "{}: {text}", chain.id);
                    paddings += 1;
                } else if original.steps.contains(text) {
                    assert_eq!(
                        chain.label(step),
                        archive.chains()[index].label(step),
                        "{}: {text}",
                        chain.id
                    );
                }
            }
        }
        assert!(paddings > 20);
    }
}
