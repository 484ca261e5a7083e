//! Chat turns within a record: the user's is the problem, and the assistant's are the chain.

use serde_json::{Value, json};

use super::cut::numbered_starts;
use super::ratings::step_number_in;
use super::tape::Json;
use super::unfold::{TurnsForm, at, at_mut, joined, put, take};
use crate::chat::messages::{self, ENVELOPES, Party, ROLE_KEYS, Said, TEXT_KEYS};
use crate::chat::{Steps, Transcript};
use crate::guess::names::Name;
use crate::{Fields, loose};

/// After the path of some turns, it names the field that gets the user's.
pub const REQUEST: &str = ".user_prompt";

/// As AgentBench, AgentGym and their kin script them.
const ASSENTS: [&str; 2] = ["OK", "OK. I'll follow your instructions and try my best to solve the task"];
const SHORTEST_RULES: usize = 200;
const ACTION: &str = "action";
const TOOL_KEYS: [&str; 3] = ["tool", "tool_name", ACTION];
const ARGUMENT_KEYS: [&str; 6] =
    ["args", "arguments", "tool_args", "tool_input", "action_input", "parameters"];

/// It names a tool and its arguments, or has an object for its action.
pub fn is_call(entry: Json<'_>) -> bool {
    let names_tool = TOOL_KEYS.iter().any(|key| entry.get(key).is_some_and(|name| name.text().is_some()));
    names_tool && ARGUMENT_KEYS.iter().any(|key| entry.get(key).is_some())
        || entry.get(ACTION).is_some_and(Json::is_object)
}

pub fn is_turn(turn: Json<'_>) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| turn.get(key).is_some());
    let kind = turn.get("type").and_then(Json::text);
    let has_role = has_any(&ROLE_KEYS) || messages::role(|key| turn.get(key)?.text()).is_some();
    has_role && (has_any(&TEXT_KEYS) || has_any(&["tool_calls"]))
        || kind.is_some() && ENVELOPES.iter().filter_map(|key| turn.get(key)).any(is_turn)
        || kind.is_some_and(|kind| messages::is_item(kind) && !has_any(&["text"]))
}

pub struct Conversation(Vec<Said>);

impl Conversation {
    pub fn of(turns: &Value) -> Self {
        Self(messages::read(turns.as_array().map_or(&[], Vec::as_slice)))
    }

    fn said_by(&self, party: Party) -> impl Iterator<Item = (usize, &str)> {
        self.0.iter().filter(move |said| said.party == party).map(|said| (said.place, said.text.as_str()))
    }

    /// With the number of each among all the turns.
    pub fn replies(&self) -> impl Iterator<Item = (usize, &str)> {
        self.said_by(Party::Agent)
    }

    /// The place of an "OK" between a harness's long rules and its task. It must say nothing else.
    pub fn assent(&self) -> Option<usize> {
        let mut spoken = self.0.iter().filter(|said| said.party != Party::System);
        let (rules, assent, task) = (spoken.next()?, spoken.next()?, spoken.next()?);
        ([rules.party, assent.party, task.party] == [Party::User, Party::Agent, Party::User]
            && rules.text.len() >= SHORTEST_RULES
            && ASSENTS
                .iter()
                .any(|known| known.eq_ignore_ascii_case(assent.text.trim().trim_end_matches('.'))))
        .then_some(assent.place)
    }

    pub fn ends_with_request(&self) -> bool {
        self.0.last().is_some_and(|said| said.party == Party::User)
    }

    /// The agent has called a tool, and the user has not had the last word.
    pub fn is_under_way(&self) -> bool {
        self.said_by(Party::Tool).next().is_some() && !self.ends_with_request()
    }

    pub fn opens_with_reply(&self) -> bool {
        self.0.first().is_some_and(|said| said.party == Party::Agent)
    }

    /// The user gives a step at a time, and the assistant answers each with + or -.
    pub fn is_rated(&self) -> bool {
        self.replies().next().is_some() && self.replies().all(|(_, text)| matches!(text.trim(), "+" | "-"))
    }
}

/// Puts the chain's text where the turns were. `keyed` are objects with a value for some turns, by their numbers.
pub fn read(mut fields: Fields, list: &str, form: TurnsForm, keyed: &[String]) -> Fields {
    let Some(Value::Array(turns)) =
        at_mut(&mut fields, list).filter(|turns| turns.is_array()).map(Value::take)
    else {
        return fields;
    };
    if form == TurnsForm::RatedSteps {
        return read_rated(fields, list, &Conversation::of(&turns.into()));
    }
    let steps = match form {
        TurnsForm::Prompt => Steps::RepliesAfter(turns.len()),
        TurnsForm::TurnPerStep => Steps::EveryTurn,
        _ => Steps::RepliesAfter(scripted_opening(&turns, &fields)),
    };
    let transcript = Transcript::of(&turns, &take_settings(&mut fields, list), steps);
    let places: Vec<usize> = transcript.steps.iter().map(|&(place, _)| place).collect();
    for (key, mut values) in transcript.measures(&turns) {
        let value =
            if form == TurnsForm::OneReply { values.pop().unwrap_or_default() } else { values.into() };
        fields.insert(format!("{list}.{key}"), value);
    }
    if form == TurnsForm::Prompt {
        put(&mut fields, list, transcript.problem.clone().into());
    } else {
        put(&mut fields, list, transcript.steps_field(form == TurnsForm::OneReply));
        fields.extend(transcript.problem.clone().map(|problem| (format!("{list}{REQUEST}"), problem.into())));
    }
    fields.extend([transcript.rest_field(list)]);
    for path in keyed {
        if let Some(values) = at_mut(&mut fields, path)
            && let Some(by_turn) = values.as_object()
        {
            let of_turn =
                |turn: usize| by_turn.iter().find(|(key, _)| step_number_in(key) == Some(turn as i64));
            *values = places.iter().map(|&place| of_turn(place).map(|(_, value)| value.clone())).collect();
        }
    }
    fields
}

/// How many messages there are up to the assent that a harness put after its rules. One that somebody has scored or
/// labelled is a step.
fn scripted_opening(turns: &[Value], fields: &Fields) -> usize {
    let Some(assent) = Conversation(messages::read(&turns[..turns.len().min(4)])).assent() else { return 0 };
    let replies = Conversation(messages::read(turns)).replies().count();
    let mut own = turns[assent].as_object().into_iter().flatten();
    let is_judged = own.any(|(key, value)| Name::new("", key).is_of_judgement() && !value.is_null())
        || fields.iter().any(|(key, list)| {
            Name::new("", key).is_of_judgement() && list.as_array().is_some_and(|it| it.len() == replies)
        });
    if is_judged { 0 } else { assent + 1 }
}

/// Puts the turns that a model was given, and those that it added, into one list at `chat`.
pub fn join_exchange(mut fields: Fields, given: &str, added: Option<&str>, chat: &str) -> Fields {
    let mut turns = Vec::new();
    for (path, role) in [(Some(given), "user"), (added, "assistant")] {
        let Some(path) = path else { continue };
        match fields.shift_remove(path).unwrap_or_else(|| take(&mut fields, path)) {
            Value::Array(own) => turns.extend(own),
            Value::Null => {}
            content => turns.push(json!({ "role": role, "content": content })),
        }
    }
    put(&mut fields, chat, turns.into());
    fields
}

/// Spells each entry of `list` as the agent's turn, followed by the tool's if it has a result.
pub fn of_calls(mut fields: Fields, list: &str, result: Option<&str>) -> Fields {
    let Some(Value::Array(entries)) = at_mut(&mut fields, list) else { return fields };
    for entry in std::mem::take(entries) {
        let Value::Object(mut turn) = entry else {
            entries.push(json!({ "role": "assistant", "content": entry }));
            continue;
        };
        let take = |from: &mut Fields, keys: &[&str]| keys.iter().find_map(|key| from.shift_remove(*key));
        let (name, arguments) = match turn.get_mut(ACTION).and_then(Value::as_object_mut) {
            Some(action) => (
                take(action, &TOOL_KEYS).or(Some(ACTION.into())),
                take(action, &ARGUMENT_KEYS).or_else(|| Some(std::mem::take(action).into())),
            ),
            None => (take(&mut turn, &TOOL_KEYS), take(&mut turn, &ARGUMENT_KEYS)),
        };
        if name.as_ref().is_some_and(Value::is_string) {
            turn.insert("tool_calls".to_owned(), json!([{ "name": name, "arguments": arguments }]));
        }
        let answer = result.and_then(|key| turn.shift_remove(key)).filter(|answer| !answer.is_null());
        turn.insert("role".to_owned(), "assistant".into());
        entries.push(turn.into());
        if let Some(answer) = answer {
            let text = answer.as_str().map_or_else(|| answer.to_string(), str::to_owned);
            entries.push(json!({ "role": "tool", "name": name, "content": text }));
        }
    }
    fields
}

/// The problem is there if `Step 1:` shows where it ends.
fn read_rated(mut fields: Fields, list: &str, talk: &Conversation) -> Fields {
    let mut steps: Vec<String> = talk.said_by(Party::User).map(|(_, text)| text.to_owned()).collect();
    fields.insert(format!("{list}.labels"), talk.replies().map(|(_, text)| text).collect());
    fields.insert(format!("{list}{REQUEST}"), take_problem(&mut steps).into());
    put(&mut fields, list, steps.into());
    fields
}

/// Takes out the system prompt and the tools that stand beside the turns, or at the top of the record.
fn take_settings(fields: &mut Fields, list: &str) -> Value {
    let outer = list.rsplit_once('.').map_or("", |(outer, _)| outer);
    let mut take = |keys: &[&str], read: fn(&Value) -> Option<Value>| {
        let mut paths = keys.iter().flat_map(|key| [joined(outer, key), (*key).to_owned()]);
        let (path, value) = paths.find_map(|path| Some((path.clone(), read(at(fields, &path)?)?)))?;
        if fields.shift_remove(&path).is_none() {
            put(fields, &path, Value::Null);
        }
        Some(value)
    };
    // A `system` of one word is the name of a model.
    let system = take(&["system", "system_prompt", "instructions"], |system| {
        let is_prompt = system.is_array() || system.as_str().is_some_and(|text| text.trim().contains(' '));
        is_prompt.then(|| system.clone())
    });
    let tools = take(&["tools", "functions"], |tools| {
        Some(tools.as_str().and_then(loose::parse_literal).unwrap_or_else(|| tools.clone()))
            .filter(Value::is_array)
    });
    json!({ "system": system, "tools": tools })
}

/// What stands before `Step 1:` in the first step.
pub fn take_problem(steps: &mut [String]) -> String {
    let Some(first) = steps.first_mut() else { return String::new() };
    let end = numbered_starts(first).first().copied().unwrap_or(0);
    first.drain(..end).as_str().trim().to_owned()
}
