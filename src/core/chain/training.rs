//! The step of reinforcement learning at which a chain was sampled, which is one of its ordinary fields.

/// What trainers call the step, in lower case and without separators, the surest first.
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
