//! From a judge's replies to scores. A reply that cannot be understood judges nothing.

use std::cmp::Ordering;

use prmscope_core::chain::{FirstError, Missing, Score};
use prmscope_core::net::chat::ChatReply;

/// With less probability than this on Yes and No together, the model was about to say something else.
const LEAST_ANSWER: f64 = 0.1;

/// The share of Yes in Yes and No, however they are spelt.
pub fn yes_share(alternatives: &[(String, f64)]) -> Score {
    let probability = |word: &str| {
        let spellings = alternatives.iter().filter(|(token, _)| token.trim().eq_ignore_ascii_case(word));
        spellings.fold(0.0, |sum, (_, logprob)| sum + logprob.exp())
    };
    let (yes, no) = (probability("yes"), probability("no"));
    if yes + no < LEAST_ANSWER { Err(Missing::NotJudged) } else { Missing::unless_finite(yes / (yes + no)) }
}

/// The outcome of a critic's votes on one chain.
pub struct Poll<'a> {
    steps: usize,
    first_number: usize,
    replies: &'a [ChatReply],
    /// With the first reply that says so, and how many do.
    winner: Option<(FirstError, &'a ChatReply, usize)>,
}

impl<'a> Poll<'a> {
    /// The commonest answer wins, and of equally common ones the first given.
    pub fn new(replies: &'a [ChatReply], steps: usize, first_number: usize) -> Self {
        let answers: Vec<_> = replies.iter().map(|reply| first_error(reply, steps, first_number)).collect();
        let mut winner = None;
        for (answer, reply) in answers.iter().zip(replies) {
            let votes = answers.iter().filter(|other| *other == answer).count();
            if let Some(answer) = *answer
                && winner.is_none_or(|(_, _, most)| votes > most)
            {
                winner = Some((answer, reply, votes));
            }
        }
        Self { steps, first_number, replies, winner }
    }

    /// A critic says nothing of the steps after the one that it rejects.
    pub fn scores(&self) -> Vec<Score> {
        let score = |step: usize| match self.winner {
            None => Err(Missing::NotJudged),
            Some((FirstError::None, ..)) => Ok(1.0),
            Some((FirstError::At(wrong), ..)) => match step.cmp(&wrong) {
                Ordering::Less => Ok(1.0),
                Ordering::Equal => Ok(0.0),
                Ordering::Greater => Err(Missing::NotJudged),
            },
        };
        (0..self.steps).map(score).collect()
    }

    /// The verdict in a line, then the reasoning of one reply that gave it.
    pub fn critique(&self, judge: &str) -> Option<String> {
        let reply = self.winner.map(|(_, reply, _)| reply).or(self.replies.first())?;
        let mut verdict = match self.winner {
            Some((FirstError::None, ..)) => format!("{judge} finds no wrong step"),
            Some((FirstError::At(step), ..)) => format!("{judge} rejects step {}", step + 1),
            None if reply.is_cut_short => format!("Not judged: {judge} ran out of tokens"),
            None => format!("Not judged: {judge} named none of the steps in a \\boxed{{}}"),
        };
        if let Some((.., votes)) = self.winner
            && self.replies.len() > 1
        {
            verdict += &format!(" ({votes} of {} votes)", self.replies.len());
        }
        verdict += if self.first_number == 0 { ". It counts the steps from 0." } else { "." };
        let thought = if reply.thought.is_empty() { "" } else { "Its thoughts before that:" };
        let parts = [&verdict, &reply.text, thought, &reply.thought];
        Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }
}

/// Whether no word follows the last box, as a critic is asked to end.
pub fn ends_with_box(text: &str) -> bool {
    let after_box = text.rsplit_once("\\boxed{").and_then(|(_, rest)| rest.split_once('}'));
    after_box.is_some_and(|(_, after)| !after.contains(char::is_alphanumeric))
}

/// From the last box. One in a reply that was cut short may be any figure of the working.
pub fn first_error(reply: &ChatReply, steps: usize, first_number: usize) -> Option<FirstError> {
    if reply.is_cut_short {
        return None;
    }
    let (_, rest) = reply.text.rsplit_once("\\boxed{")?;
    let boxed = rest.split_once('}')?.0.trim().to_lowercase();
    match boxed.trim_start_matches("\\text{").trim_start_matches("step").trim() {
        "-1" | "−1" => Some(FirstError::None),
        number => {
            let step = number.parse::<usize>().ok()?.checked_sub(first_number)?;
            (step < steps).then_some(FirstError::At(step))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SILENT: Score = Err(Missing::NotJudged);

    fn reply(text: &str) -> ChatReply {
        ChatReply { text: text.to_owned(), ..ChatReply::default() }
    }

    #[test]
    fn only_a_last_box_with_the_number_of_a_step_is_a_verdict() {
        let scores = |reply, first_number| Poll::new(&[reply], 3, first_number).scores();
        assert_eq!(scores(reply(r"\boxed{3}, no: \boxed{ 2 }"), 1), [Ok(1.0), Ok(0.0), SILENT]);
        assert_eq!(scores(reply(r"\boxed{\text{Step 1}}"), 1), [Ok(0.0), SILENT, SILENT]);
        assert_eq!(scores(reply(r"\boxed{2}"), 0), [Ok(1.0), Ok(1.0), Ok(0.0)]);
        assert_eq!(scores(reply(r"\boxed{-1}"), 1), [Ok(1.0); 3]);
        for text in ["", "step 2", r"\boxed{0}", r"\boxed{4}", r"\boxed{1.5}", r"\boxed{2", r"\boxed{-2}"] {
            assert_eq!(scores(reply(text), 1), [SILENT; 3], "{text}");
        }
        assert_eq!(scores(ChatReply { is_cut_short: true, ..reply(r"\boxed{2}") }, 1), [SILENT; 3]);
    }

    #[test]
    fn a_model_that_only_repeats_our_prompt_has_judged_nothing() {
        let echo = reply(include_str!("../../../assets/judge/critic.txt"));
        assert_eq!(Poll::new(&[echo], 1, 1).scores(), [SILENT]);
    }

    #[test]
    fn replies_without_a_verdict_do_not_vote() {
        let replies = ["?", r"\boxed{-1}", "?", r"First \boxed{2}", "?", r"Second \boxed{2}"].map(reply);
        let poll = Poll::new(&replies, 2, 1);
        assert_eq!(poll.scores(), [Ok(1.0), Ok(0.0)]);
        assert_eq!(poll.critique("j").unwrap(), "j rejects step 2 (2 of 6 votes).\n\nFirst \\boxed{2}");
        assert_eq!(Poll::new(&replies[..4], 2, 1).scores(), [Ok(1.0); 2]);
    }

    #[test]
    fn yes_is_weighed_against_no_unless_the_model_means_neither() {
        let share = |tokens: &[(&str, f64)]| {
            yes_share(
                &tokens.iter().map(|&(token, share)| (token.to_owned(), share.ln())).collect::<Vec<_>>(),
            )
        };
        assert!(
            (share(&[("Yes", 0.5), ("The", 0.2), ("No", 0.2), (" yes", 0.1)]).unwrap() - 0.75).abs() < 1e-9
        );
        assert_eq!(share(&[("<think>", 0.99), ("Yes", 0.001)]), SILENT);
    }
}
