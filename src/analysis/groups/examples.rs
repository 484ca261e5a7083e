//! Made-up groups for tests.

use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Run};

use crate::{Grading, View};

/// It is right if its answer is 1. Without one it never answers.
pub fn candidate(problem: &str, answer: &str, scores: &[f64]) -> Chain {
    let mut chain = scored("", "", scores);
    if let Some(last) = chain.steps.last_mut() {
        *last = if answer.is_empty() { "Hmm".to_owned() } else { format!("So it is \\boxed{{{answer}}}.") };
    }
    Chain { problem: problem.to_owned().into(), correct: Some(answer == "1"), ..chain }
}

pub fn view(mut chains: Vec<Chain>) -> View {
    for (number, chain) in chains.iter_mut().enumerate() {
        chain.id = number.to_string();
    }
    View::whole(Run::new("run", chains), Grading::of("prm"))
}
