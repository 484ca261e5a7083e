//! Chats, whoever wrote them, as the one form of a trajectory.
//!
//! [`Transcript::of`] is the one way from messages to a chain. Its steps go where the messages were, so that labels
//! and scores are found as for any steps, and the rest waits beside them until [`complete`] gives it to the chain.

mod decoded;
pub mod former;
pub mod messages;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use prmscope_core::chain::{Chain, ChainText, Observation, Trajectory, Turn, calls};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fields;
use crate::reading::cut::Cut;
pub use decoded::may_be_decoded;
use former::Former;
use messages::{Party, Said};

/// After the path of some steps, it names the field that holds the [`Rest`] of their chat.
pub const REST: &str = ".rest_of_chat";
/// The field that has, for each step, the number of its message among all of them, from 0.
pub const TURN_NUMBERS: &str = "turn_numbers";

/// Which turns are steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steps {
    /// The agent's, but for those among so many messages at the start, which it was given.
    RepliesAfter(usize),
    EveryTurn,
}

pub struct Transcript {
    /// `None` if the user said nothing.
    pub problem: Option<String>,
    /// Each with the place of its message.
    pub steps: Vec<(usize, String)>,
    rest: Rest,
}

/// All of a chat that is neither its problem nor its steps.
#[derive(Default, Serialize, Deserialize)]
struct Rest {
    trajectory: Trajectory,
    /// What the user asked before the first step.
    request: Option<String>,
    turn_numbers: Vec<u64>,
    former_problem: Option<String>,
    /// Each with the step that it is part of now.
    former_steps: Vec<(usize, String)>,
}

impl Transcript {
    /// `beside` has the `system` and the `tools` of an API that takes them apart from the messages.
    pub fn of(messages: &[Value], beside: &Value, steps: Steps) -> Self {
        let turns = messages::read(messages);
        let is_step = |said: &Said| match steps {
            Steps::RepliesAfter(given) => said.party == Party::Agent && said.place >= given,
            Steps::EveryTurn => true,
        };
        let first_request = turns.iter().find(|said| said.party == Party::User).map(|said| said.text.clone());
        let first_step = turns.iter().position(is_step).unwrap_or(turns.len());
        let (system, request) = opening(&turns[..first_step], messages::text_of(&beside["system"]));

        let (mut texts, mut own_turns) = (Vec::new(), Vec::<Turn>::new());
        for said in turns.into_iter().skip(first_step) {
            let role = said.role();
            if is_step(&said) {
                let speaker = said.name.or_else(|| (said.party != Party::Agent).then(|| role.to_owned()));
                own_turns.push(Turn {
                    speaker: speaker.filter(|name| name != Turn::ASSISTANT),
                    observations: Vec::new(),
                });
                texts.push((said.place, said.text));
            } else if let Some(turn) = own_turns.last_mut() {
                let Said { name, text, .. } = said;
                turn.observations.push(Observation {
                    role: role.to_owned(),
                    name,
                    text,
                    ..Observation::default()
                });
            }
        }
        for (turn, (_, step)) in own_turns.iter_mut().zip(&texts) {
            name_results(turn, step);
        }
        // Labels that go by an `index` which starts at 1 are then found to count from 1.
        let first_index = u64::from(messages.first().is_some_and(|first| first["index"] == 1));
        let number = |&(place, _): &(usize, String)| {
            messages[place]["index"].as_u64().map_or(place as u64, |index| index.saturating_sub(first_index))
        };
        let tools = beside["tools"].as_array().cloned().unwrap_or_default();
        let Former { requests, replies } = Former::of_messages(messages);
        let rest = Rest {
            trajectory: Trajectory::new(system, tools, own_turns),
            request: request.clone(),
            turn_numbers: if steps == Steps::EveryTurn {
                Vec::new()
            } else {
                texts.iter().map(number).collect()
            },
            // Of a mere prompt, 0.2 read the last request.
            former_problem: if texts.is_empty() { requests.last() } else { requests.first() }.cloned(),
            former_steps: if steps == Steps::EveryTurn { Vec::new() } else { among(&texts, replies) },
        };
        Self { problem: request.or(first_request), steps: texts, rest }
    }

    /// Where 0.2 read this chat in a way of its own.
    pub fn formerly(mut self, problem: String, replies: Vec<(usize, String)>) -> Self {
        (self.rest.former_problem, self.rest.former_steps) = (Some(problem), among(&self.steps, replies));
        self
    }

    /// Whether it is a solution to cut into steps, and not an agent's one action.
    fn is_one_reply(&self) -> bool {
        matches!(&self.steps[..], [(_, text)] if calls(text).is_empty())
    }

    /// The steps as a field: one text to be cut, or a list.
    pub fn steps_field(&self, is_one_text: bool) -> Value {
        let texts = self.steps.iter().map(|(_, text)| text.as_str());
        if is_one_text { texts.collect::<Vec<_>>().join("\n\n").into() } else { texts.collect() }
    }

    /// What the steps' own messages hold that could be a score or a label, with an entry for each step.
    pub fn measures<'m>(&self, messages: &'m [Value]) -> BTreeMap<&'m str, Vec<Value>> {
        let mut measures = BTreeMap::new();
        for (step, &(place, _)) in self.steps.iter().enumerate() {
            for (key, value) in messages[place].as_object().into_iter().flatten() {
                if key != "index"
                    && (value.is_number() || value.is_boolean() || ["label", "rating"].contains(&&**key))
                {
                    measures.entry(key.as_str()).or_insert_with(|| vec![Value::Null; self.steps.len()])
                        [step] = value.clone();
                }
            }
        }
        measures
    }

    /// The field that goes beside the steps, or beside a mere prompt, at `path`.
    pub fn rest_field(&self, path: &str) -> (String, Value) {
        (format!("{path}{REST}"), serde_json::to_value(&self.rest).unwrap_or_default())
    }

    /// As a record with the chain file's keys.
    pub fn record(&self, cuts_one_reply: bool) -> Fields {
        let keys = [
            ("problem", self.problem.as_deref().into()),
            ("steps", self.steps_field(cuts_one_reply && self.is_one_reply())),
        ];
        keys.into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .chain([self.rest_field("steps")])
            .collect()
    }
}

/// For the place of its message, each of the `replies` gets the number of the last step that begins by then.
fn among(steps: &[(usize, String)], mut replies: Vec<(usize, String)>) -> Vec<(usize, String)> {
    for (place, _) in &mut replies {
        *place = steps.partition_point(|(own, _)| own <= place).saturating_sub(1);
    }
    replies
}

/// The system prompt and the request. Earlier exchanges, such as worked examples, join the system prompt.
fn opening(turns: &[Said], stated_system: String) -> (String, Option<String>) {
    let request_start = turns.iter().rposition(|said| matches!(said.party, Party::Agent | Party::Tool));
    let request_start = request_start.map_or(0, |last| last + 1);
    let (mut system, mut request) =
        (Vec::from_iter(Some(stated_system).filter(|it| !it.is_empty())), Vec::new());
    for (place, said) in turns.iter().enumerate() {
        match said.party {
            Party::System => system.push(said.text.clone()),
            Party::User if place >= request_start => request.push(said.text.as_str()),
            _ => system.push(format!("[{}]\n{}", said.role(), said.text)),
        }
    }
    system.dedup();
    (system.join("\n\n"), (!request.is_empty()).then(|| request.join("\n\n")))
}

/// The field that goes beside a text at `path` which was `whole`, so that what 0.2 stored on that is found.
pub fn rest_of_shortened(path: &str, whole: &str) -> (String, Value) {
    let rest = Rest { former_steps: vec![(0, whole.to_owned())], ..Rest::default() };
    Transcript { problem: None, steps: Vec::new(), rest }.rest_field(path)
}

/// Whether the steps at `path` came from a chat in which anything came back.
pub fn has_observations(fields: &Fields, path: &str) -> bool {
    let rest = fields.get(&format!("{path}{REST}"));
    let mut of_steps =
        rest.and_then(|rest| rest["trajectory"]["observations"].as_array()).into_iter().flatten();
    of_steps.any(|observations| observations.get(0).is_some())
}

/// Results that name neither their tool nor their call come in the order of the calls.
fn name_results(turn: &mut Turn, step: &str) {
    if turn.results().all(|result| result.name.is_some()) {
        return;
    }
    let calls = calls(step);
    if calls.len() == turn.results().count() {
        for (result, call) in turn.observations.iter_mut().filter(|it| it.is_result()).zip(calls) {
            result.name.get_or_insert(call.name);
        }
    }
}

/// What is known of a row besides the chain that was made of it.
pub struct Row<'r> {
    /// The [`REST`] beside its steps, and that beside its problem.
    pub rest_of_steps: Option<Value>,
    pub rest_of_problem: Option<Value>,
    /// The steps, where they were one text.
    pub whole_text: Option<&'r str>,
    pub cut: &'r Cut,
    /// The problem is a field of its own beside the chat, such as `question`.
    pub other_problem: Option<OtherProblem<'r>>,
    /// The problem may be a decoded chat.
    pub may_decode: bool,
}

pub struct OtherProblem<'r> {
    pub path: &'r str,
    /// The user named it.
    pub is_stated: bool,
}

/// Gives the chain the rest of the chat that it came from, if it came from one.
pub fn complete(chain: &mut Chain, row: Row<'_>) -> Result<()> {
    let read = |rest: Option<Value>| rest.map(serde_json::from_value::<Rest>).transpose();
    let (of_steps, of_problem) = (read(row.rest_of_steps)?, read(row.rest_of_problem)?);
    if of_steps.is_none() && of_problem.is_none() {
        if row.may_decode {
            decode(chain, row.whole_text, row.cut);
        }
        return Ok(());
    }
    let former_problem = match (&of_problem, &of_steps, &row.other_problem) {
        (Some(rest), ..) | (None, Some(rest), None) => rest.former_problem.as_ref(),
        _ => None,
    };
    let former_steps = of_steps.as_ref().map(|rest| &rest.former_steps).filter(|steps| !steps.is_empty());
    let (places, former_steps) = former_steps
        .map(|steps| match (row.whole_text, steps.last()) {
            (Some(_), Some((_, reply))) => {
                let pieces = row.cut.apply(reply);
                (former::aligned_at_end(pieces.len(), chain.steps.len()), pieces)
            }
            _ => steps.iter().cloned().unzip(),
        })
        .unzip();
    let former = ChainText::new(
        former_problem.map_or(chain.problem.as_str(), String::as_str),
        former_steps.as_ref().unwrap_or(&chain.steps),
    )
    .fingerprint();

    let Rest { mut trajectory, request, turn_numbers, .. } = of_steps.unwrap_or_default();
    if let Some(Rest { trajectory: prompt, .. }) = of_problem.filter(|_| trajectory.system().is_empty()) {
        trajectory.set_opening(prompt.system().to_owned(), [prompt.tools(), trajectory.tools()].concat());
    }
    if row.whole_text.is_some() {
        trajectory = over_cut_reply(&trajectory, chain.step_count());
    } else if !turn_numbers.is_empty() {
        let (turns, steps) = (turn_numbers.len(), chain.step_count());
        ensure!(turns == steps, "its chat has {turns} replies for {steps} steps");
        chain.fields.insert(TURN_NUMBERS, turn_numbers.into());
        // An agent is judged by what it was asked, which such a field may shorten, or say more than.
        if let Some((OtherProblem { path, is_stated: false }, request)) = row.other_problem.zip(request)
            && request != *chain.problem
        {
            let other = std::mem::replace(&mut chain.problem, request.into());
            chain.group.get_or_insert_with(|| other.to_string());
            chain.fields.insert(
                &if path == "problem" { "problem_".to_owned() } else { path.to_owned() },
                other.as_str().into(),
            );
        }
    }
    chain.trajectory = trajectory;
    if !chain.steps.is_empty() && chain.text().bare().fingerprint() != former {
        chain.set_former_fingerprint(former);
        chain.set_former_steps(places.unwrap_or_default());
    }
    Ok(())
}

/// Its speaker wrote every step, and what came back came after the last.
fn over_cut_reply(trajectory: &Trajectory, steps: usize) -> Trajectory {
    let reply = trajectory.turn(0);
    let mut turns = vec![Turn { speaker: reply.speaker.clone(), observations: Vec::new() }; steps];
    if let Some(last) = turns.last_mut() {
        last.observations.clone_from(&reply.observations);
    }
    Trajectory::new(trajectory.system().to_owned(), trajectory.tools().to_vec(), turns)
}

fn decode(chain: &mut Chain, whole_text: Option<&str>, cut: &Cut) {
    // Scores and labels of steps are of the text as it was cut.
    let may_recut = chain.labels.is_empty() && chain.tracks.iter().all(|track| track.is_of_whole_chain);
    let whole_text = whole_text.filter(|_| may_recut);
    let (echo, reply) = whole_text.and_then(decoded::echoed).unzip();
    let Some((mut messages, begun)) = decoded::prompt(echo.unwrap_or(&chain.problem)) else { return };
    let former = chain.text().fingerprint();
    let given = messages.len();
    messages
        .extend(reply.or(whole_text).and_then(|text| decoded::rollout(begun, text)).into_iter().flatten());
    let Transcript { problem, steps, rest } =
        Transcript::of(&messages, &Value::Null, Steps::RepliesAfter(given));
    if !steps.is_empty() {
        chain.set_former_steps(former::replies_of_pieces(&chain.steps, steps.len()));
        chain.steps = steps.into_iter().map(|(_, text)| text).collect();
    } else if let Some(reply) = reply {
        let steps = cut.apply(reply);
        chain.set_former_steps(former::aligned_at_end(chain.steps.len(), steps.len()));
        chain.steps = steps.into();
    }
    if chain.problem.is_empty() || decoded::may_be_decoded(&chain.problem) {
        chain.problem = problem.unwrap_or_default().into();
    }
    chain.trajectory = rest.trajectory;
    chain.set_former_fingerprint(former);
}

/// For each step, the number of its message in its chat.
pub fn turn_numbers(chain: &Chain) -> Option<Vec<i64>> {
    chain.nested.as_ref().filter(|nested| nested.contains(TURN_NUMBERS))?;
    serde_json::from_value(chain.all_fields().find(|(key, _)| key == TURN_NUMBERS)?.1).ok()
}

/// Puts a label on the turn of this number, which is no step. One before the first step has nowhere to stand.
pub fn label_observation(chain: &mut Chain, step_numbers: &[i64], number: i64, label: Option<bool>) {
    let Some(step) = step_numbers.iter().rposition(|&own| own < number) else { return };
    let place = (number - step_numbers[step] - 1) as usize;
    chain.trajectory.change_turn(step, |turn| {
        if let Some(observation) = turn.observations.get_mut(place) {
            observation.label = label;
        }
    });
}

#[cfg(test)]
mod tests;
