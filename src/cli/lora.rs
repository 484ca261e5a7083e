//! The flags of `train` and `repair` for LoRA adapters.

use clap::value_parser;
use prmscope_model::ModelOptions;
use prmscope_model::train::lora::LoraOptions;
use prmscope_model::tuning::AdapterShape;
use prmscope_workflow::lora::LoraPlan;

use super::flags::{self};

const HEADING: &str = "LoRA adapters";

#[derive(clap::Args, Debug)]
pub struct Adapting {
    /// After the head, train adapters on the top layers too, and save them as peft does
    #[arg(long, help_heading = HEADING)]
    pub lora: bool,
    /// How many of the top layers get adapters
    #[arg(long, value_name = "N", requires = "lora", help_heading = HEADING)]
    #[arg(default_value_t = LoraOptions::default().shape.layers as u16, value_parser = value_parser!(u16).range(1..))]
    lora_layers: u16,
    /// The rank of each adapter
    #[arg(long, value_name = "N", requires = "lora", help_heading = HEADING)]
    #[arg(default_value_t = LoraOptions::default().shape.rank as u16, value_parser = value_parser!(u16).range(1..))]
    lora_rank: u16,
    /// Each adapter is scaled by this over the rank [default: twice the rank]
    #[arg(long, value_name = "N", requires = "lora", help_heading = HEADING, value_parser = value_parser!(u16).range(1..))]
    lora_alpha: Option<u16>,
    /// Passes over the training problems. The one that does best on validation is kept
    #[arg(long, value_name = "N", requires = "lora", help_heading = HEADING)]
    #[arg(default_value_t = LoraOptions::default().epochs as u16, value_parser = value_parser!(u16).range(1..))]
    lora_epochs: u16,
    /// The learning rate at its peak
    #[arg(long, value_name = "RATE", requires = "lora", help_heading = HEADING)]
    #[arg(default_value_t = LoraOptions::default().rate, value_parser = flags::share)]
    lora_rate: f64,
    /// Leave out steps that end later in their chain than this many tokens; memory grows with its square
    #[arg(long, value_name = "N", requires = "lora", help_heading = HEADING)]
    #[arg(default_value_t = LoraOptions::default().longest as u16, value_parser = value_parser!(u16).range(1..))]
    lora_tokens: u16,
}

impl Adapting {
    pub fn plan(&self, model: &ModelOptions) -> Option<LoraPlan> {
        let alpha = self.lora_alpha.map_or(2 * usize::from(self.lora_rank), usize::from);
        let options = LoraOptions {
            shape: AdapterShape { layers: self.lora_layers.into(), rank: self.lora_rank.into(), alpha },
            epochs: self.lora_epochs.into(),
            rate: self.lora_rate,
            longest: self.lora_tokens.into(),
        };
        self.lora.then(|| LoraPlan { options, model: model.clone() })
    }
}
