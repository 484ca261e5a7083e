//! What the name of a local model stands for: a preset, a hub id, a checkpoint's folder or a head's.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::checkpoint::hub;
use crate::options::ModelOptions;
use crate::presets::Preset;
use crate::readout::head::{self, Backbone, Head};

pub struct Target {
    pub name: String,
    pub backbone: Backbone,
    /// A head that `train` fitted, in place of the checkpoint's own.
    pub head: Option<Head>,
    /// Its head is a network, which needs the states of every token.
    pub reads_tokens: bool,
}

fn preset_backbone(preset: &Preset) -> Backbone {
    Backbone {
        model: preset.repo.to_owned(),
        revision: Some(preset.revision.to_owned()),
        family: Some(preset.family),
        separator: preset.separator.map(str::to_owned),
    }
}

fn short_name(id: &str) -> String {
    id.rsplit('/').next().unwrap_or(id).to_owned()
}

pub fn resolve(options: &ModelOptions) -> Result<Target> {
    let with_head = |name: &str, head: Head| Target {
        name: name.to_owned(),
        backbone: head.backbone.clone(),
        reads_tokens: head.network.is_some(),
        head: Some(head),
    };
    let model = options.model.as_str();
    let built_in = Preset::with_head(model).and_then(|preset| preset.head);
    let (name, mut backbone) = if let Some(json) = built_in {
        return Ok(with_head(model, Head::parse(json).context("the built-in head")?));
    } else if Path::new(model).is_dir() {
        let folder = std::path::absolute(model)?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if folder.join(head::FILE).is_file() {
            let mut head = Head::read(&folder.join(head::FILE))?;
            if head.backbone.model == head::OWN_FOLDER {
                head.backbone.model = folder.to_string_lossy().into_owned();
            } else if ["./", "../"].iter().any(|start| head.backbone.model.starts_with(start)) {
                let way = &head.backbone.model;
                let backbone = std::fs::canonicalize(folder.join(way)).with_context(|| {
                    format!(
                        "its backbone is not at {way} from its folder; correct `backbone.model` in head.json"
                    )
                })?;
                head.backbone.model = backbone.to_string_lossy().into_owned();
            }
            return Ok(with_head(&name, head));
        }
        // A snapshot's own name is only a commit.
        let name = hub::id_of_snapshot(&folder).map_or(name, |id| short_name(&id));
        let separator = Preset::matching(&name).and_then(|preset| preset.separator).map(str::to_owned);
        (name, Backbone { model: folder.to_string_lossy().into_owned(), separator, ..Backbone::default() })
    } else {
        ensure!(!Path::new(model).is_file(), "this is a file; name the folder that holds it");
        let (id, revision) =
            model.split_once('@').map_or((model, None), |(id, revision)| (id, Some(revision)));
        let plain = || Backbone { model: id.to_owned(), ..Backbone::default() };
        let mut backbone = Preset::named(id).map_or_else(plain, preset_backbone);
        backbone.revision = revision.map(str::to_owned).or(backbone.revision);
        (short_name(&backbone.model), backbone)
    };
    backbone.family = options.family.or(backbone.family);
    backbone.separator = options.separator.clone().or(backbone.separator);
    Ok(Target { name, backbone, head: None, reads_tokens: false })
}
