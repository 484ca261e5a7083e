//! `starter` names our best small head, and work that an earlier release began under that name keeps its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use super::Invocation;
use crate::control::Control;
use crate::prm::head::Head;
use crate::prm::presets::Preset;
use crate::prm::{ModelOptions, STARTER};

/// The file may be anything, and have no lines at all.
const LONGEST_HEADER: u64 = 16 << 20;

/// The model for work that goes on in `output`, or in the journal beside it.
pub fn model_for(
    options: ModelOptions,
    output: Option<&Path>,
    invocation: &Invocation,
    control: &Control,
) -> ModelOptions {
    if options.model == STARTER
        && !invocation.restart
        && let Some(output) = output
        && let Some(earlier) = starter_in(&output.with_added_extension("partial")).or(starter_in(output))
        && earlier.name != STARTER
    {
        let name = earlier.name;
        control.note(format!("this work was begun with {name}, and goes on with it; --restart begins anew"));
        return ModelOptions { earlier_starter: Some(name), ..options };
    }
    options
}

/// Only a journal or a search can go on.
fn starter_in(path: &Path) -> Option<&'static Preset> {
    let mut line = String::new();
    BufReader::new(File::open(path).ok()?.take(LONGEST_HEADER)).read_line(&mut line).ok()?;
    let header: Value = serde_json::from_str(&line).ok()?;
    let model = if header["prmscope_journal"].is_u64() {
        &header["model"]
    } else {
        &header["scorers"][header["archive"]["search"]["scorer"].as_str()?]
    };
    if model["model"] != STARTER {
        return None;
    }
    Head::preset_with(model["head"].as_str()?)
}
