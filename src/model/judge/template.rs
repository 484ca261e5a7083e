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
    /// Takes its place where there are tools or turns. A user's own prompt serves every chain.
    for_agents: Option<&'static str>,
    mode: JudgeMode,
}

impl Template {
    pub fn load(options: &JudgeOptions, mode: JudgeMode) -> Result<Self> {
        let Some(path) = &options.prompt else {
            let (ordinary, for_agents) = match mode {
                JudgeMode::YesNo => (
                    include_str!("../../../assets/judge/yes-no.txt"),
                    include_str!("../../../assets/judge/agent-yes-no.txt"),
                ),
                JudgeMode::Critic => (
                    include_str!("../../../assets/judge/critic.txt"),
                    include_str!("../../../assets/judge/agent-critic.txt"),
                ),
            };
            return Ok(Self { for_agents: Some(for_agents.trim_end()), ..Self::new(ordinary, mode)? });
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
        Ok(Self { text: text.trim_end().replace("\r\n", "\n"), for_agents: None, mode })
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
        // By these steps alone, as a step's score may depend on nothing later.
        let is_agents = !text.trajectory.tools().is_empty()
            || (0..text.steps.len()).any(|step| !text.trajectory.turn(step).is_empty());
        let text = text.flattened();
        let Some((last, earlier)) = text.steps.split_last() else { return String::new() };
        let (mut filled, mut rest) =
            (String::new(), self.for_agents.filter(|_| is_agents).unwrap_or(&self.text));
        while let Some(brace) = rest.find('{') {
            filled += &rest[..brace];
            rest = &rest[brace..];
            let name =
                [PROBLEM, STEPS, STEP, EARLIER, TAGGED].into_iter().find(|name| rest.starts_with(name));
            filled += &match name {
                Some(PROBLEM) => text.problem.clone(),
                Some(STEPS) => numbered(&text.steps),
                Some(STEP) => last.clone(),
                Some(EARLIER) => numbered(earlier),
                Some(TAGGED) => tagged(&text.steps),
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

    #[test]
    fn an_agent_is_judged_by_its_own_prompt_with_all_that_it_saw_so_far() {
        let chain = prmscope_core::chain::examples::searching();
        let template = Template::load(&JudgeOptions::default(), JudgeMode::YesNo).unwrap();
        let first = template.questions(chain.text()).remove(0);
        for wanted in ["an agent's task", "Answer with the help of search.", "[tool search]\nMill 4 stands"] {
            assert!(first.contains(wanted), "{wanted}");
        }
        assert!(!first.contains("Are you sure?"));
        assert!(template.questions(chain.text().bare())[0].starts_with("Here are a problem"));
    }
}
