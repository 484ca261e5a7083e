//! The models that have a short name.

use prmscope_core::chain::Family;
use prmscope_core::control::Control;

use super::options::{ModelOptions, STARTER};

pub struct Preset {
    pub name: &'static str,
    pub repo: &'static str,
    pub revision: &'static str,
    pub family: Family,
    pub separator: Option<&'static str>,
    /// What is not known of its separator.
    pub doubt: Option<&'static str>,
    /// Approximate, from the parameter count at two bytes each.
    pub bytes: u64,
    pub licence: &'static str,
    /// Our own `head.json`, where the repository holds only a language model.
    pub head: Option<&'static str>,
    /// What it is good for and what it costs.
    pub about: &'static str,
    /// Its size and what it cannot see, in whole sentences, where we have measured that.
    pub blind_spots: &'static str,
}

const fn preset(
    name: &'static str,
    repo: &'static str,
    family: Family,
    megabytes: u64,
    licence: &'static str,
) -> Preset {
    Preset {
        name,
        repo,
        revision: "main",
        family,
        separator: None,
        doubt: None,
        bytes: megabytes * 1_000_000,
        licence,
        head: None,
        about: "",
        blind_spots: "",
    }
}

const SEE_CARD: &str = "see its card";
const H4_DOUBT: &str = r"it gets two line feeds after each step, but its makers' scripts pass the four characters \n\n, and it may have been trained on those; --separator '\\n\\n' gives them";

const SMALL: Preset = Preset {
    revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    head: Some(include_str!("../../assets/starter/starter-2.json")),
    about: "fast; misses many slips",
    blind_spots: "The starter is a small 135M model that does no arithmetic. It often cannot see a wrong number in words, \
        an unwritten sum or faulty logic.",
    ..preset(STARTER, "HuggingFaceTB/SmolLM2-135M-Instruct", Family::Starter, 270, "Apache-2.0")
};

/// A numbered starter keeps its head for good, while `starter` may get a better one.
pub const PRESETS: [Preset; 13] = [
    SMALL,
    Preset {
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        head: Some(include_str!("../../assets/starter/starter-large.json")),
        about: "catches most slips; 12 times slower",
        blind_spots: "This starter is a 1.7B model that does no arithmetic. It often misses a wrong number in words, \
            a sum that is left unwritten, and faulty logic.",
        ..preset("starter-large", "HuggingFaceTB/SmolLM2-1.7B-Instruct", Family::Starter, 3_400, "Apache-2.0")
    },
    Preset {
        name: "starter-1",
        head: Some(include_str!("../../assets/starter/starter-1.json")),
        about: "the first starter; sees only numbers",
        ..SMALL
    },
    Preset { name: "starter-2", about: "today's starter, under a lasting name", ..SMALL },
    preset("qwen-7b", "Qwen/Qwen2.5-Math-PRM-7B", Family::Qwen, 15_300, "Qwen"),
    preset("skywork-1.5b", "Skywork/Skywork-o1-Open-PRM-Qwen-2.5-1.5B", Family::Skywork, 3_100, "Skywork"),
    preset("skywork-7b", "Skywork/Skywork-o1-Open-PRM-Qwen-2.5-7B", Family::Skywork, 15_200, "Skywork"),
    preset("math-shepherd", "peiyi9979/math-shepherd-mistral-7b-prm", Family::MathShepherd, 14_500, SEE_CARD),
    preset("rlhflow-deepseek", "RLHFlow/Llama3.1-8B-PRM-Deepseek-Data", Family::Rlhflow, 16_100, SEE_CARD),
    preset("rlhflow-mistral", "RLHFlow/Llama3.1-8B-PRM-Mistral-Data", Family::Rlhflow, 16_100, SEE_CARD),
    preset("trl-0.5b", "trl-lib/Qwen2-0.5B-Reward-Math-Sheperd", Family::Trl, 1_000, SEE_CARD),
    Preset {
        separator: Some("\n\n"),
        doubt: Some(H4_DOUBT),
        ..preset("h4-1.5b", "HuggingFaceH4/Qwen2.5-Math-1.5B-Instruct-PRM-0.2", Family::Trl, 3_100, SEE_CARD)
    },
    Preset {
        separator: Some("\n\n"),
        doubt: Some(H4_DOUBT),
        ..preset("h4-7b", "HuggingFaceH4/Qwen2.5-Math-7B-Instruct-PRM-0.2", Family::Trl, 14_200, SEE_CARD)
    },
];

impl Preset {
    /// By short name or hub id. A starter's backbone alone is no PRM, so its id does not count.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_repo = |preset: &Self| preset.head.is_none() && preset.repo.eq_ignore_ascii_case(name);
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name) || is_repo(preset))
    }

    /// One of the starters, by its exact name.
    pub fn with_head(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.head.is_some() && preset.name == name)
    }

    /// The preset that a track, folder or served model is named after.
    pub fn matching(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let name = plain(prmscope_core::net::model_name(name));
        PRESETS.iter().find(|preset| plain(preset.track_name()) == name || plain(preset.name) == name)
    }

    /// Unless the user has chosen a separator.
    pub(super) fn note_doubt(&self, options: &ModelOptions, control: &Control) {
        if let Some(doubt) = self.doubt.filter(|_| options.separator.is_none()) {
            control.note(format!("doubt: {}: {doubt}", self.track_name()));
        }
    }

    /// As public results name the model.
    pub fn track_name(&self) -> &'static str {
        if self.head.is_some() { self.name } else { self.repo.rsplit('/').next().unwrap_or(self.repo) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_scorer_finds_its_preset() {
        let found = |name| Preset::matching(name).map(|preset| preset.name);
        assert_eq!(found("Qwen2.5-Math-PRM-7B"), Some("qwen-7b"));
        assert_eq!(found("math_shepherd"), Some("math-shepherd"));
        assert_eq!(found("/models/Skywork-o1-Open-PRM-Qwen-2.5-7B/"), Some("skywork-7b"));
        assert_eq!(found("my-prm"), None);
    }
}
