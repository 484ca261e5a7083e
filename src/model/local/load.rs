//! From a model's files to a scorer, and to the identity of its scores.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Family, ModelIdentity, ModelOrigin};
use prmscope_core::control::Control;
use prmscope_core::scorer::ModelInfo;

use super::family;
use super::passes::CHUNK;
use super::scorer::{LocalModel, LocalScorer};
use super::target::{Target, resolve};
use crate::checkpoint::files::Files;
use crate::checkpoint::fingerprint::{self, HashingReader};
use crate::checkpoint::model::Model;
use crate::decoder;
use crate::input::prompt::{Prompt, trained_context};
use crate::input::vocabulary;
use crate::options::{ModelOptions, plugin_command};
use crate::presets::Preset;
use crate::readout::features::Features;
use crate::readout::logistic::Logistic;
use crate::readout::tokens::PREDICTED_TOKENS;

/// The chains that are asked for at a time, and the tokens in a pass. Eight short edits fill a CPU's pass.
const ON_A_CPU: (usize, usize) = (8, CHUNK);
const ON_A_GPU: (usize, usize) = (32, 1024);

pub fn open_local(options: &ModelOptions, control: &Control) -> Result<LocalScorer> {
    let target = resolve(options)?;
    ensure!(
        target.head.is_some() || target.backbone.family != Some(Family::Starter),
        "a plain language model has no head; fit one with `prmscope train` and name its folder"
    );
    load(target, options, control)
}

/// A model to fit a head on. A starter comes without its head unless `keep_head` is set.
pub fn open_backbone(options: &ModelOptions, keep_head: bool, control: &Control) -> Result<LocalScorer> {
    let prepare = |target: &mut Target| {
        if !keep_head && Preset::with_head(&options.model).is_some() {
            target.head = None;
            target.reads_tokens = false;
        }
        Ok(())
    };
    open_for_fitting(options, prepare, control)
}

/// A plain language model without any head, which gives what a network reads.
pub fn open_for_network(options: &ModelOptions, control: &Control) -> Result<LocalScorer> {
    let prepare = |target: &mut Target| {
        ensure!(
            target.backbone.family == Some(Family::Starter),
            "a network is fitted only on a plain language model: a starter, or another with --family starter"
        );
        target.head = None;
        target.reads_tokens = true;
        Ok(())
    };
    open_for_fitting(options, prepare, control)
}

fn open_for_fitting(
    options: &ModelOptions,
    prepare: impl Fn(&mut Target) -> Result<()>,
    control: &Control,
) -> Result<LocalScorer> {
    ensure!(
        !prmscope_core::net::is_url(&options.model),
        "a server gives only scores, so no head can be fitted on it"
    );
    ensure!(
        plugin_command(&options.model).is_none(),
        "a plug-in gives only scores, so no head can be fitted on it"
    );
    let open = || {
        ensure!(options.family != Some(Family::Judge), "no head can be fitted on a judge");
        let mut target = resolve(options)?;
        prepare(&mut target)?;
        load(target, options, control)
    };
    open().with_context(|| format!("cannot load {}", options.model))
}

fn load(target: Target, options: &ModelOptions, control: &Control) -> Result<LocalScorer> {
    let Target { name, mut backbone, head, reads_tokens } = target;
    let device = decoder::device(options)?;
    let files = Files::of(&backbone.model, backbone.revision.as_deref())?;
    let model = Model::open(&files, options.download_limit, control)?;
    let mut tokenizer_files = HashingReader::new(model.tokenizer_files(&files, control)?, control);
    let (checkpoint, mut config) = (&model.checkpoint, model.config.clone());
    let family = match backbone.family {
        Some(family) => family,
        None => family::recognise(checkpoint, &name)?,
    };
    ensure!(
        options.separator.is_none() || family == Family::Trl,
        "--separator applies only to token classifiers"
    );
    if let Some(preset) = Preset::matching(&name).filter(|_| head.is_none()) {
        preset.note_doubt(options, control);
    }
    backbone.family = Some(family);
    backbone.separator = match family {
        Family::Trl => Some(backbone.separator.unwrap_or_else(|| "\n".to_owned())),
        _ => None,
    };
    backbone.revision = if let Files::Hub(repo) = &files { Some(repo.commit()) } else { None };
    config.context = config.context.min(trained_context(family));
    if reads_tokens && family == Family::Starter {
        config.predicted_tokens = PREDICTED_TOKENS.min(config.vocabulary);
    } else if family == Family::Judge {
        config.predicted_tokens = config.vocabulary;
    }

    control.items("loading the tokenizer", 0, 0);
    let mut vocabulary = vocabulary::load(&mut tokenizer_files, family)?;
    let prompt = Prompt::new(family, backbone.separator.as_deref(), &mut vocabulary)?;
    let features = Features::load(family, checkpoint, &config, &vocabulary)?;
    let logistic = match &head {
        Some(head) => head.logistic_for(&features)?,
        None => Logistic::load(family, checkpoint, &config, &vocabulary, &features)?,
    };

    let origin = match &files {
        Files::Hub(repo) => ModelOrigin::Hub { id: repo.id.clone(), revision: repo.commit() },
        Files::Folder(_) => ModelOrigin::folder(&backbone.model),
    };
    let network = head.as_ref().and_then(|head| head.network.clone());
    let identity = ModelIdentity {
        name,
        origin,
        family: Some(family),
        weights: model.weights_hash.clone(),
        config: Some(model.config_hash.clone()),
        tokenizer: Some(tokenizer_files.hash()),
        head: head.map(|head| head.fingerprint()),
        separator: backbone.separator.clone(),
        precision: Some(options.precision),
        device: options.device,
        judge: None,
    };
    let weights = (&identity.origin, &identity.weights, &identity.config, identity.precision);
    let key = fingerprint::of_parts(&[format!("{weights:?}")]);
    let (batch, pass_tokens) = if device.is_cpu() { ON_A_CPU } else { ON_A_GPU };
    let decoder = decoder::load(checkpoint, &config, &key, device, options, control)?;
    let info = ModelInfo { caches_prefix: true, ..ModelInfo::new(identity, batch) };
    Ok(LocalScorer::new(
        LocalModel { backbone, config, vocabulary, prompt, decoder, features, pass_tokens }.into(),
        info,
        network,
        logistic,
    ))
}
