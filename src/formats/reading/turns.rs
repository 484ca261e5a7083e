//! Chat turns: the user's is the problem, and the assistant's are the chain.

use serde_json::Value;

use super::cut::numbered_starts;
use super::ratings::step_number_in;
use super::tape::Json;
use super::unfold::{TurnsForm, at, at_mut, put};
use crate::Fields;

const ROLE_KEYS: [&str; 3] = ["role", "from", "speaker"];
const TEXT_KEYS: [&str; 5] = ["content", "value", "text", "prompt", "message"];
/// Items of the Responses API that have no role.
const CALL: &str = "function_call";
const OTHER_ITEMS: [&str; 2] = ["reasoning", "function_call_output"];

/// After the path of some turns, it names the field that gets the user's.
pub const REQUEST: &str = ".user_prompt";
/// The field that has, for each step, the number of its turn among all the turns.
pub const TURN_NUMBERS: &str = "turn_numbers";

pub fn is_turn(turn: Json<'_>) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| turn.get(key).is_some());
    let kind = turn.get("type").and_then(Json::text);
    has_any(&ROLE_KEYS) && (has_any(&TEXT_KEYS) || has_any(&["tool_calls"]))
        || kind.is_some_and(|kind| kind == CALL || OTHER_ITEMS.contains(&kind) && !has_any(&["text"]))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Speaker {
    User,
    Assistant,
    Other,
}

pub struct Conversation(Vec<(Speaker, String)>);

/// A text, or a list of parts that each have one.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().map(text_of).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        Value::Object(part) if content["type"] == "tool_use" => {
            format!("{}({})", part.get("name").map(text_of).unwrap_or_default(), content["input"])
        }
        Value::Object(part) => ["text", "reasoning", "thinking"]
            .iter()
            .find_map(|key| part.get(*key))
            .map(text_of)
            .unwrap_or_default(),
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => content.to_string(),
    }
}

impl Conversation {
    pub fn of(turns: &Value) -> Self {
        let mut all = Vec::new();
        for turn in turns.as_array().into_iter().flatten() {
            let role = ROLE_KEYS.iter().find_map(|key| turn[key].as_str()).unwrap_or_default();
            let speaker = match role.to_lowercase().as_str() {
                "" if turn["type"] != CALL => Speaker::Other,
                "user" | "human" => Speaker::User,
                "system" | "developer" | "tool" | "function" | "observation" | "environment" | "env"
                | "ipython" => Speaker::Other,
                _ => Speaker::Assistant,
            };
            let mut text = TEXT_KEYS.iter().find_map(|key| turn.get(key)).map(text_of).unwrap_or_default();
            if turn["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty()) {
                text = format!("{text}\n{}", turn["tool_calls"]).trim_start().to_owned();
            }
            if turn["type"] == CALL {
                text = format!("{}({})", text_of(&turn["name"]), text_of(&turn["arguments"]));
            }
            all.push((speaker, text));
        }
        Self(all)
    }

    fn said_by(&self, speaker: Speaker) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        self.0
            .iter()
            .enumerate()
            .filter(move |(_, turn)| turn.0 == speaker)
            .map(|(at, turn)| (at, turn.1.as_str()))
    }

    /// With the number of each among all the turns.
    pub fn replies(&self) -> impl Iterator<Item = (usize, &str)> {
        self.said_by(Speaker::Assistant)
    }

    fn first_request(&self) -> Option<&str> {
        self.said_by(Speaker::User).next().map(|(_, text)| text)
    }

    /// Earlier ones are worked examples, where the turns are only a prompt.
    fn last_request(&self) -> Option<&str> {
        self.said_by(Speaker::User).next_back().map(|(_, text)| text)
    }

    pub fn ends_with_request(&self) -> bool {
        self.0.last().is_some_and(|turn| turn.0 == Speaker::User)
    }

    /// The user gives a step at a time, and the assistant answers each with + or -.
    pub fn is_rated(&self) -> bool {
        self.replies().next().is_some() && self.replies().all(|(_, text)| matches!(text.trim(), "+" | "-"))
    }

    /// The problem, if `Step 1:` shows where it ends, and the steps.
    fn rated_steps(&self) -> (String, Vec<String>) {
        let mut steps: Vec<String> = self.said_by(Speaker::User).map(|(_, text)| text.to_owned()).collect();
        (take_problem(&mut steps), steps)
    }
}

/// Puts the chain's text where the turns were. `keyed` are objects with a value for some turns, by their numbers.
pub fn read(mut fields: Fields, list: &str, form: TurnsForm, keyed: &[String]) -> Fields {
    let Some(turns) = at(&fields, list).filter(|turns| turns.is_array()) else { return fields };
    let talk = Conversation::of(turns);
    let steps: Vec<(usize, &str)> = match form {
        TurnsForm::TurnPerStep => talk.0.iter().map(|(_, text)| text.as_str()).enumerate().collect(),
        _ => talk.replies().collect(),
    };
    let texts = || steps.iter().map(|&(_, text)| text);
    let mut added = Fields::new();
    let (problem, chain): (Option<String>, Value) = match form {
        TurnsForm::Prompt => (None, talk.last_request().into()),
        TurnsForm::OneReply => {
            for (key, value) in steps.last().into_iter().flat_map(|&(turn, _)| measures_of(&turns[turn])) {
                added.insert(format!("{list}.{key}"), value.clone());
            }
            (talk.first_request().map(str::to_owned), texts().next_back().into())
        }
        TurnsForm::ReplyPerStep | TurnsForm::TurnPerStep => {
            for (step, &(turn, _)) in steps.iter().enumerate() {
                for (key, value) in measures_of(&turns[turn]) {
                    let blank = || vec![Value::Null; steps.len()].into();
                    added.entry(format!("{list}.{key}")).or_insert_with(blank)[step] = value.clone();
                }
            }
            if form == TurnsForm::ReplyPerStep {
                let number =
                    |&(turn, _): &(usize, &str)| turns[turn]["index"].as_u64().unwrap_or(turn as u64);
                added.insert(TURN_NUMBERS.to_owned(), steps.iter().map(number).collect());
            }
            (talk.first_request().map(str::to_owned), texts().collect())
        }
        TurnsForm::RatedSteps => {
            added.insert(format!("{list}.labels"), texts().collect());
            let (problem, steps) = talk.rated_steps();
            (Some(problem), steps.into())
        }
    };
    added.extend(problem.map(|problem| (format!("{list}{REQUEST}"), problem.into())));
    put(&mut fields, list, chain);
    fields.extend(added);
    for path in keyed {
        if let Some(values) = at_mut(&mut fields, path)
            && let Some(by_turn) = values.as_object()
        {
            let of_turn =
                |turn: usize| by_turn.iter().find(|(key, _)| step_number_in(key) == Some(turn as i64));
            *values = steps.iter().map(|&(turn, _)| of_turn(turn).map(|(_, value)| value.clone())).collect();
        }
    }
    fields
}

/// What a turn holds that could be its score or its label.
fn measures_of(turn: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let could_be = |(key, value): &(&String, &Value)| {
        *key != "index"
            && (value.is_number() || value.is_boolean() || ["label", "rating"].contains(&key.as_str()))
    };
    turn.as_object().into_iter().flatten().filter(could_be)
}

/// What stands before `Step 1:` in the first step.
pub fn take_problem(steps: &mut [String]) -> String {
    let Some(first) = steps.first_mut() else { return String::new() };
    let end = numbered_starts(first).first().copied().unwrap_or(0);
    first.drain(..end).as_str().trim().to_owned()
}
