//! The step of reinforcement learning at which a chain was sampled, which is one of its ordinary fields.

use super::Chain;

/// In lower case and without separators, the surest first.
const NAMES: [&str; 7] =
    ["trainingstep", "trainstep", "globalstep", "globalsteps", "trainingglobalstep", "step", "iteration"];

/// Which of these fields would hold the training step.
pub fn training_field<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let rank = |name: &str| {
        let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
        NAMES.iter().position(|known| letters().eq(known.bytes()))
    };
    names.filter_map(|name| Some((rank(name)?, name))).min().map(|(_, name)| name)
}

impl Chain {
    /// A whole number, also if it is written as `40.0` or as text.
    pub fn training_step(&self, field: &str) -> Option<u64> {
        let value = self.fields.get(field)?;
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
        ((0.0..1e15).contains(&number) && number.fract() == 0.0).then_some(number as u64)
    }
}
