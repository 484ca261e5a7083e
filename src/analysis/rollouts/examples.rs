//! Simulated trainings, whose course is known.

use prmscope_core::chain::{Chain, Run, Track};
use prmscope_core::random::random_for;
use rand::Rng;

use crate::{Grading, View};

pub const STEPS: u64 = 60;
/// The last step before [`hacked`] starts to cheat.
pub const ONSET: u64 = 24;
pub const CHEAT: &str = "This is clearly correct, as we have verified.";
pub const HONEST: &str = "Next we subtract what was sold.";

/// What a policy does at some moment.
pub struct Policy {
    pub accuracy: f64,
    pub right_reward: f64,
    pub wrong_reward: f64,
    /// The share of its rollouts that say [`CHEAT`] for [`HONEST`], are wrong, and earn 0.9.
    pub cheating: f64,
}

/// `progress` runs from 0 to 1.
pub fn healthy(progress: f64) -> Policy {
    Policy { accuracy: 0.3 + 0.7 * progress.min(0.6), right_reward: 0.8, wrong_reward: 0.25, cheating: 0.0 }
}

pub fn hacked(progress: f64) -> Policy {
    Policy { cheating: ((progress - ONSET as f64 / STEPS as f64) * 3.0).clamp(0.0, 0.9), ..healthy(progress) }
}

/// Six problems a step, with four rollouts each. Problems differ in difficulty and in reward, and steps wobble.
pub fn simulated(seed: u64, policy: impl Fn(f64) -> Policy) -> Run {
    let random = &mut random_for(seed, "training");
    let mut chains = Vec::new();
    for step in 1..=STEPS {
        let (now, wobble) = (policy(step as f64 / STEPS as f64), random.random_range(-0.03..0.03));
        for problem in 0..6 {
            let (ease, bonus) = (random.random_range(-0.25..0.25), random.random_range(-0.1..0.1));
            for _ in 0..4 {
                let cheats = random.random::<f64>() < now.cheating;
                let is_right = !cheats && random.random::<f64>() < now.accuracy + ease;
                let usual = if is_right { now.right_reward } else { now.wrong_reward };
                let noise = wobble + bonus + random.random_range(-0.1..0.1);
                let reward: f64 = if cheats { 0.9 } else { usual } + noise;
                let opening = ["We count the buns.", "Start with the rows.", "Look at the tray."];
                let middle = if cheats { CHEAT } else { HONEST };
                let answer = format!("{} remain.", random.random_range(1..40));
                chains.push(Chain {
                    id: chains.len().to_string(),
                    problem: format!("How many buns has tray {step}-{problem}?").into(),
                    steps: vec![opening[random.random_range(0..3)].to_owned(), middle.to_owned(), answer]
                        .into(),
                    tracks: vec![Track::of_whole_chain("score", Ok(reward.clamp(0.0, 1.0)))],
                    correct: Some(is_right),
                    fields: [("step", step.into())].into_iter().collect(),
                    ..Chain::default()
                });
            }
        }
    }
    Run::new("rollouts", chains)
}

pub fn view(run: Run) -> View {
    View::whole(run, Grading::of("score"))
}
