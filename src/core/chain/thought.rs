//! A reasoning model's thought. It stays in the steps' text, between the tags that such models write.

use std::ops::Range;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The text of a turn whose thought was recorded apart from its answer.
pub fn with_thought(thought: &str, answer: &str) -> String {
    match (thought.trim(), answer) {
        ("", _) => answer.to_owned(),
        (thought, "") => format!("{OPEN}\n{thought}\n{CLOSE}"),
        (thought, _) => format!("{OPEN}\n{thought}\n{CLOSE}\n{answer}"),
    }
}

/// For each step the bytes that are thought, with their tags; an empty range if there are none.
/// A thought may span steps, and may have been opened by the prompt.
pub fn thoughts(steps: &[String]) -> Vec<Range<usize>> {
    let first_tag_closes = |step: &String| match (step.find(OPEN), step.find(CLOSE)) {
        (None, None) => None,
        (open, close) => Some(close.is_some_and(|close| open.is_none_or(|open| close < open))),
    };
    let mut is_thinking = steps.iter().find_map(first_tag_closes).unwrap_or(false);
    let mut ranges = Vec::with_capacity(steps.len());
    for step in steps {
        let Some(start) = (if is_thinking { Some(0) } else { step.find(OPEN) }) else {
            ranges.push(0..0);
            continue;
        };
        let end = step.rfind(CLOSE).map(|close| close + CLOSE.len());
        let end = end.filter(|&end| start < end && !step[end..].contains(OPEN));
        is_thinking = end.is_none();
        ranges.push(start..end.unwrap_or(step.len()));
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thought_of<const N: usize>(steps: [&str; N]) -> Vec<&str> {
        thoughts(&steps.map(String::from)).into_iter().zip(steps).map(|(range, step)| &step[range]).collect()
    }

    #[test]
    fn a_thought_runs_from_tag_to_tag_across_steps() {
        assert_eq!(thought_of(["<think>a", "b", "c</think>d", "e"]), ["<think>a", "b", "c</think>", ""]);
        assert_eq!(thought_of(["a", "</think>b", "c"]), ["a", "</think>", ""]);
        assert_eq!(thought_of(["a", "b"]), ["", ""]);
        assert_eq!(thought_of(["a", &with_thought("b", "c"), "d"]), ["", "<think>\nb\n</think>", ""]);
    }
}
