//! Fitting a scoring head on a frozen backbone.

mod curriculum;
mod cut;
mod data;
mod features;
mod fit;
pub mod lora;
mod network;
mod options;
#[cfg(test)]
mod tests;
mod validation;
mod variants;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::LocalScorer;
use crate::head::{Head, Logistic};
use cut::Mistakes;
pub use data::{Augmentation, Data};
use data::{Example, Origin};
use features::Features;
pub use options::{Loss, NetworkOptions, TrainOptions};
use prmscope_core::chain::TextHash;
use prmscope_core::control::Control;
use validation::validation_problems;

/// Fails before any model time is spent on data that cannot teach this loss.
pub fn check(data: &Data, loss: Loss) -> Result<()> {
    let taught: Vec<&Example> =
        data.examples.iter().filter(|example| example.origin != Origin::Lookahead).collect();
    let has = |class| taught.iter().any(|example| example.is_correct == class);
    ensure!(!taught.is_empty(), "no step has both text and a label");
    ensure!(has(true), "the data has only one class: every labelled step is wrong");
    ensure!(
        has(false),
        "the data has only one class: every labelled step is correct; `--edits 1` makes wrong steps by changing numbers"
    );
    ensure!(
        data.problems.len() > 1,
        "the data has one problem, and at least one more is needed for validation"
    );
    ensure!(
        loss == Loss::Ce || !data::pairs(&data.examples.iter().collect::<Vec<_>>()).is_empty(),
        "no correct and wrong step share a prefix, which this loss needs; `--edits 1` makes such pairs by changing numbers"
    );
    Ok(())
}

/// Fits a network if the options ask for one, and else starts from the head that `model` has.
/// A score of 0.5 from the result is the cut set on validation.
pub fn train(
    data: &Data,
    model: &mut LocalScorer,
    options: &TrainOptions,
    control: &Control,
) -> Result<Head> {
    check(data, options.loss)?;
    let (is_held, cache) = (validation_problems(data, options), options.cache.as_deref());
    let (mut network, mut head) = (model.network().cloned(), model.logistic().clone());
    let is_untrained = head.weights.iter().all(|&weight| weight == 0.0);
    // A last layer cannot learn what a repair teaches without forgetting how to score plain chains.
    let fits_network = options.network.is_some() || (options.keeps_mistakes && network.is_some());
    let tokens =
        if fits_network { Some(features::gather_tokens(data, model, cache, control)?) } else { None };
    let mut features = match (&tokens, &network) {
        (None, _) => features::gather(data, model, cache, control)?,
        (Some(tokens), Some(old)) if options.keeps_mistakes => tokens.through(old, control)?,
        (Some(_), _) => Features::new(),
    };
    let at_start = |hash: &TextHash| Some(head.logit(features.get(hash)?));
    let start = options.keeps_mistakes.then(|| Mistakes::of(data, &is_held, at_start));

    if let Some(tokens) = tokens {
        let examples =
            without_lookahead(&training_part(data, &is_held, |hash| tokens.steps.contains_key(hash))?);
        let (fitted, last) = match (options.network, &network) {
            (None, Some(old)) => network::refit(&examples, &tokens, old, &head, options, control)?,
            (settings, _) => {
                network::fit(&examples, &tokens, &settings.unwrap_or_default(), options.seed, control)?
            }
        };
        (features, head) = (tokens.through(network.insert(fitted), control)?, last);
    }
    let training = training_part(data, &is_held, |hash| features.contains_key(hash))?;
    // A contrastive loss refines a trained head, so one is made first where there is none.
    if !fits_network && (is_untrained || options.loss == Loss::Ce) {
        let by_steps = TrainOptions { loss: Loss::Ce, ..options.clone() };
        head = refit(&without_lookahead(&training), &features, &head, &by_steps, control)?;
    }
    if options.loss != Loss::Ce {
        head = refit(&training, &features, &head, options, control)?;
    }

    let (cut, figures) =
        cut::settle(data, &is_held, options, start, |hash| Some(head.logit(features.get(hash)?)));
    head.bias -= cut as f32;
    ensure!(
        head.weights.iter().chain([&head.bias]).all(|weight| weight.is_finite()),
        "the fit has diverged, so there is no head"
    );
    let count = |origin, class| {
        training.iter().filter(|example| (example.origin, example.is_correct) == (origin, class)).count()
    };
    let mut summary = json!({
        "loss": options.loss,
        "balance": options.balance,
        "seed": options.seed,
        "problems": {"training": is_held.iter().filter(|held| !**held).count(), "validation": is_held.iter().filter(|held| **held).count()},
        "steps": {
            "correct": count(Origin::Labelled, true),
            "wrong": count(Origin::Labelled, false),
            "edited": count(Origin::Edited, false),
            "lookahead": count(Origin::Lookahead, false),
            "pairs": data::pairs(&training).len(),
        },
        "validation": figures,
    });
    let variants = training.iter().filter(|example| matches!(example.origin, Origin::Variant(_))).count();
    if variants > 0 {
        summary["steps"]["variants"] = variants.into();
    }
    if let Some(settings) = &options.network {
        summary["network"] = json!(settings);
    }
    Ok(Head::new(model.backbone().clone(), model.feature_name(), head, summary).with_network(network))
}

fn without_lookahead<'a>(examples: &[&'a Example]) -> Vec<&'a Example> {
    examples.iter().copied().filter(|example| example.origin != Origin::Lookahead).collect()
}

/// The examples to fit on, provided that they and the rest have both classes.
fn training_part<'a>(
    data: &'a Data,
    is_held: &[bool],
    has_features: impl Fn(&TextHash) -> bool,
) -> Result<Vec<&'a Example>> {
    let usable = data.examples.iter().filter(|example| has_features(&example.hash));
    let (validation, training): (Vec<&Example>, Vec<&Example>) =
        usable.partition(|example| is_held[example.problem]);
    for (part, name) in [(&training, "training"), (&validation, "validation")] {
        let has = |class| without_lookahead(part).iter().any(|example| example.is_correct == class);
        ensure!(
            has(true) && has(false),
            "the {name} part has only one class; give more problems, or another --seed"
        );
    }
    Ok(training)
}

fn refit(
    examples: &[&Example],
    features: &Features,
    start: &Logistic,
    options: &TrainOptions,
    control: &Control,
) -> Result<Logistic> {
    let set = fit::TrainingSet {
        rows: examples.iter().map(|example| &features[&example.hash][..]).collect(),
        is_correct: examples.iter().map(|example| example.is_correct).collect(),
        pairs: data::pairs(examples),
    };
    ensure!(
        options.loss == Loss::Ce || !set.pairs.is_empty(),
        "the training part has no pairs; give more problems, or another --seed"
    );
    fit::fit(&set, start, options, control)
}
