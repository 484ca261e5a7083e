//! The prompt of a judge, and the questions that it makes of a chain.

use std::fs;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{ChainText, JudgeMode};

use crate::options::JudgeOptions;

const PROBLEM: &str = "{problem}";
const STEPS: &str = "{steps}";
const STEP: &str = "{step}";
const EARLIER: &str = "{earlier_steps}";
/// ProcessBench's name, so that its prompt can be used as it is.
const TAGGED: &str = "{tagged_response}";

#[derive(Clone)]
pub struct Template {
    pub text: String,
    mode: JudgeMode,
}

impl Template {
    pub fn load(options: &JudgeOptions, mode: JudgeMode) -> Result<Self> {
        let Some(path) = &options.prompt else {
            return Self::new(
                match mode {
                    JudgeMode::YesNo => include_str!("../../../assets/judge/yes-no.txt"),
                    JudgeMode::Critic => include_str!("../../../assets/judge/critic.txt"),
                },
                mode,
            );
        };
        let read = || Self::new(&fs::read_to_string(path)?, mode);
        read().with_context(|| format!("the prompt {}", path.display()))
    }

    fn new(text: &str, mode: JudgeMode) -> Result<Self> {
        let has = |placeholder| text.contains(placeholder);
        match mode {
            JudgeMode::YesNo => {
                ensure!(has(STEPS) || has(TAGGED) || has(STEP), "it needs {STEPS}, {TAGGED} or {STEP}");
            }
            JudgeMode::Critic => {
                ensure!(has(STEPS) != has(TAGGED), "a critic needs either {STEPS} or {TAGGED}");
                ensure!(!has(STEP) && !has(EARLIER), "{STEP} and {EARLIER} are for --judge-mode yes-no");
            }
        }
        Ok(Self { text: text.trim_end().replace("\r\n", "\n"), mode })
    }

    /// The number by which the judge knows the first step.
    pub fn first_number(&self) -> usize {
        usize::from(!self.text.contains(TAGGED))
    }

    /// One for each step, or for a critic one in all.
    pub fn questions(&self, text: ChainText<'_>) -> Vec<String> {
        let all = text.steps.len();
        let shortest = if self.mode == JudgeMode::Critic { all.max(1) } else { 1 };
        (shortest..=all).map(|steps| self.fill(text.prefix(steps))).collect()
    }

    /// In one pass, so that a placeholder in the chain's own text stays text.
    fn fill(&self, text: ChainText<'_>) -> String {
        let Some((last, earlier)) = text.steps.split_last() else { return String::new() };
        let (mut filled, mut rest) = (String::new(), self.text.as_str());
        while let Some(brace) = rest.find('{') {
            filled += &rest[..brace];
            rest = &rest[brace..];
            let name =
                [PROBLEM, STEPS, STEP, EARLIER, TAGGED].into_iter().find(|name| rest.starts_with(name));
            filled += &match name {
                Some(PROBLEM) => text.problem.to_owned(),
                Some(STEPS) => numbered(text.steps),
                Some(STEP) => last.clone(),
                Some(EARLIER) => numbered(earlier),
                Some(TAGGED) => tagged(text.steps),
                _ => "{".to_owned(),
            };
            rest = &rest[name.map_or(1, str::len)..];
        }
        filled + rest
    }
}

fn numbered(steps: &[String]) -> String {
    let lines = steps.iter().zip(1..).map(|(step, number)| format!("Step {number}: {step}"));
    lines.collect::<Vec<_>>().join("\n")
}

fn tagged(steps: &[String]) -> String {
    let paragraph = |(index, step)| format!("<paragraph_{index}>\n{step}\n</paragraph_{index}>");
    steps.iter().enumerate().map(paragraph).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_templates_own_placeholders_are_filled() {
        let steps = ["a {problem}".to_owned(), "b".to_owned()];
        let questions = |template, mode| {
            Template::new(template, mode).unwrap().questions(ChainText::new("{steps}", &steps))
        };
        assert_eq!(
            questions("{problem}|{earlier_steps}|{step}|\\boxed{}\n", JudgeMode::YesNo),
            ["{steps}||a {problem}|\\boxed{}", "{steps}|Step 1: a {problem}|b|\\boxed{}"]
        );
        assert_eq!(
            questions("{tagged_response}", JudgeMode::Critic),
            ["<paragraph_0>\na {problem}\n</paragraph_0>\n\n<paragraph_1>\nb\n</paragraph_1>"]
        );
    }

    #[test]
    fn a_prompt_that_hides_the_steps_or_numbers_them_twice_is_refused() {
        assert!(Template::new("{problem}", JudgeMode::YesNo).is_err());
        for text in ["{problem}", "{steps} {tagged_response}", "{steps} {step}"] {
            assert!(Template::new(text, JudgeMode::Critic).is_err(), "{text}");
        }
    }
}
