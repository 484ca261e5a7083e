//! A pasted solution, cut into steps as a file's would be.

use prmscope_workflow::jobs::load::cut_into_steps;

use super::is_blank;
use crate::screens::chain::draft::{Part, Version};

/// The version with the pasted steps in it, and the last of them. `None` if the text is only more words for `part`.
pub(super) fn with_solution(version: &Version, part: Part, pasted: &str) -> Option<(Version, usize)> {
    let mut version = version.clone();
    let (first, steps) = match part {
        Part::Problem if is_blank(&version.problem) && version.steps.is_empty() => {
            let (problem, solution) = problem_and_solution(pasted.trim())?;
            version.set_part(part, problem.trim().to_owned());
            (0, cut_into_steps(solution))
        }
        Part::Problem | Part::Observation(..) => return None,
        Part::Step(step) => {
            let steps = Some(cut_into_steps(pasted)).filter(|steps| steps.len() > 1)?;
            let takes_its_place = is_blank(&version.steps[step]);
            if takes_its_place {
                version.remove(step);
            }
            (step + usize::from(!takes_its_place), steps)
        }
    };
    let last = first + steps.len().checked_sub(1)?;
    for (at, step) in (first..).zip(steps) {
        version.insert(at, step);
    }
    Some((version, last))
}

/// The problem ends with the line that asks its question, or else where a first step would.
fn problem_and_solution(text: &str) -> Option<(&str, &str)> {
    let question = text.find('?').filter(|&at| {
        let is_in_the_working = text[..at].lines().skip(1).any(|line| line.contains('='));
        !is_in_the_working && text.contains('\n')
    });
    let end = match question {
        Some(at) => at + text[at..].find('\n')?,
        None => {
            let first = cut_into_steps(text).into_iter().next()?;
            text.find(&first)? + first.len()
        }
    };
    Some(text.split_at(end))
}

#[cfg(test)]
mod tests {
    use prmscope_core::chain::Chain;

    use super::*;

    fn pasted(problem: &str, steps: &[&str], part: Part, text: &str) -> Option<String> {
        let steps = steps.iter().map(|&step| step.to_owned()).collect();
        let chain = Chain { problem: problem.to_owned().into(), steps, ..Chain::default() };
        let (version, _) = with_solution(&Version::of(chain.text()), part, text)?;
        Some(format!("{} | {}", version.problem, version.steps.join(" | ")))
    }

    #[test]
    fn a_problem_with_its_solution_is_parted_after_its_question() {
        for (text, expected) in [
            ("How many?\n1 + 1 = 2\nSo 2.\n", Some("How many? | 1 + 1 = 2 | So 2.")),
            (
                "A has 1.\nHow many?\n\nFirst:\n1 + 1 = 2\n\nSo 2.",
                Some("A has 1.\nHow many? | First:\n1 + 1 = 2 | So 2."),
            ),
            ("Find x.\n\n2x = 4\n\nIs it 2?\n\nYes.", Some("Find x. | 2x = 4 | Is it 2? | Yes.")),
            ("How many? Step 1: add. Step 2: 2.", Some("How many? | Step 1: add. | Step 2: 2.")),
            ("A has 1.\nHow many?\n", None),
            ("Find x.", None),
        ] {
            assert_eq!(pasted("", &[], Part::Problem, text).as_deref(), expected, "{text}");
        }
        assert_eq!(pasted("Why", &[], Part::Problem, "is it?\nSay."), None);
    }

    #[test]
    fn steps_take_the_place_of_an_empty_line_and_follow_any_other() {
        assert_eq!(pasted("p", &["a", ""], Part::Step(1), "b\nc").unwrap(), "p | a | b | c");
        assert_eq!(pasted("p", &["a", "d"], Part::Step(0), "b\n\nc").unwrap(), "p | a | b | c | d");
        assert_eq!(pasted("p", &["a"], Part::Step(0), " and b\n"), None);
    }
}
