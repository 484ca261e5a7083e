use std::path::Path;

use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use serde_json::json;

use super::*;
use crate::{JqFilter, ReadOptions, chain_file};

const SYSTEM: &str = "Answer with the help of search.";
const QUESTION: &str = "Where is mill 4?";
const FOUND: &str = "Mill 4 stands in Eastwick.";

fn read_with(record: &Value, options: &ReadOptions) -> Run {
    let run =
        crate::read_bytes(Path::new("run.json"), record.to_string().into(), options, &Control::unwatched());
    let run = run.unwrap();
    assert_eq!((run.skipped.len(), &run.reading.questions[..]), (0, &[][..]), "{:?}", run.skipped);
    run
}

fn read(record: &Value) -> Chain {
    read_with(record, &ReadOptions::default()).chains()[0].clone()
}

fn form(chain: &Chain) -> Value {
    let mut keys = chain_file::trajectory_keys(chain.text());
    keys.extend([("problem".to_owned(), json!(chain.problem)), ("steps".to_owned(), json!(chain.steps))]);
    keys.into()
}

fn tools() -> Value {
    json!([{ "name": "search", "description": "Looks a thing up in the register of mills." }])
}

fn openai_messages() -> Value {
    let call = json!({ "id": "c1", "type": "function", "function": { "name": "search", "arguments": "{\"query\":\"mill 4\"}" } });
    json!([
        { "role": "system", "content": SYSTEM },
        { "role": "user", "content": QUESTION },
        { "role": "assistant", "reasoning_content": "I must look.", "content": "One moment.", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "c1", "content": FOUND },
        { "role": "assistant", "content": "It is in Eastwick." },
        { "role": "user", "content": [{ "type": "text", "text": "Thanks." }] },
    ])
}

fn expected_form() -> Value {
    json!({
        "system": SYSTEM, "tools": tools(), "problem": QUESTION,
        "steps": ["<think>\nI must look.\n</think>\nOne moment.\nsearch({\"query\": \"mill 4\"})", "It is in Eastwick."],
        "observations": [[{ "role": "tool", "name": "search", "text": FOUND }], [{ "role": "user", "text": "Thanks." }]],
    })
}

#[test]
fn every_api_gives_the_same_trajectory() {
    let said = |role: &str, text: &str| json!({ "type": "message", "role": role, "content": [{ "type": "output_text", "text": text }] });
    let items = json!([
        { "type": "reasoning", "summary": [{ "type": "summary_text", "text": "I must look." }] },
        said("assistant", "One moment."),
        { "type": "function_call", "call_id": "c1", "name": "search", "arguments": "{\"query\": \"mill 4\"}" },
        { "type": "function_call_output", "call_id": "c1", "output": FOUND },
        said("assistant", "It is in Eastwick."),
        said("user", "Thanks."),
    ]);
    let blocks = json!([
        { "role": "user", "content": QUESTION },
        { "role": "assistant", "content": [
            { "type": "thinking", "thinking": "I must look.", "signature": "x" },
            { "type": "text", "text": "One moment." },
            { "type": "tool_use", "id": "c1", "name": "search", "input": { "query": "mill 4" } }] },
        { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c1", "content": [{ "type": "text", "text": FOUND }] }] },
        { "role": "assistant", "content": [{ "type": "text", "text": "It is in Eastwick." }] },
        { "role": "user", "content": "Thanks." },
    ]);
    let inspect = json!([
        { "role": "system", "content": SYSTEM },
        { "role": "user", "content": QUESTION },
        { "role": "assistant", "content": [{ "type": "reasoning", "reasoning": "I must look." }, { "type": "text", "text": "One moment." }],
          "tool_calls": [{ "id": "c1", "function": "search", "arguments": { "query": "mill 4" } }] },
        { "role": "tool", "function": "search", "content": "attachment://found" },
        { "role": "assistant", "content": "It is in Eastwick." },
        { "role": "user", "content": "Thanks." },
    ]);
    let sample = json!({
        "id": 1, "input": QUESTION, "messages": inspect, "attachments": { "found": FOUND },
        "events": [{ "event": "model", "tools": tools() }],
    });
    for record in [
        json!({ "messages": openai_messages(), "tools": tools() }),
        json!({ "system": [{ "type": "text", "text": SYSTEM }], "messages": blocks, "tools": tools().to_string() }),
        json!({ "instructions": SYSTEM, "input": [said("user", QUESTION)], "output": items, "tools": tools() }),
        json!({ "responses_create_params": { "instructions": SYSTEM, "input": QUESTION, "tools": tools() }, "response": { "output": items } }),
        json!({ "eval": { "task_id": "t" }, "samples": [sample] }),
    ] {
        assert_eq!(form(&read(&record)), expected_form(), "{record}");
    }
    let jq = JqFilter::new("{messages: .log, tools: .kit} | chat").ok();
    let run = read_with(
        &json!({ "log": openai_messages(), "kit": tools() }),
        &ReadOptions { jq, ..ReadOptions::default() },
    );
    assert_eq!(form(&run.chains()[0]), expected_form());
}

#[test]
fn a_decoded_chat_is_taken_apart_and_remembers_its_former_text() {
    let input = format!("system\n{SYSTEM}\nuser\n{QUESTION}\nassistant\n");
    let output = format!(
        "<think>\nI must look.\n</think>\nOne moment.\n<tool_call>\n{{\"name\": \"search\", \"arguments\": {{\"query\": \"mill 4\"}}}}\n</tool_call>user\n<tool_response>\n{FOUND}\n</tool_response>\nassistant\nIt is in Eastwick.\nuser\nThanks."
    );
    let chain = read(&json!({ "input": input, "output": output, "score": 0.5, "step": 1 }));
    let mut expected = expected_form();
    expected.as_object_mut().unwrap().remove("tools");
    assert_eq!(form(&chain), expected);
    let pieces = ["Hm.", "I must look.", "user\nFound.", "assistant\nIt is in Eastwick."].map(str::to_owned);
    assert_eq!(former::replies_of_pieces(&pieces, chain.steps.len()), [0, 0, 0, 1]);

    let plain =
        read(&json!({ "input": input, "output": "Look.\n\nuser\nIn Eastwick.", "score": 0.5, "step": 1 }));
    assert_eq!((plain.trajectory.system(), &*plain.problem, plain.steps.len()), (SYSTEM, QUESTION, 2));
    assert_eq!(plain.former_fingerprint(), Some(&*ChainText::new(&input, &plain.steps).fingerprint()));
}

#[test]
fn a_prompt_that_was_decoded_with_its_reply_is_no_step() {
    let echo = format!("system\n{SYSTEM}\nuser\n{QUESTION}\nThink first.\nassistant\n");
    for reply in ["Look.\n\nIn Eastwick.", "Look.\nIn Eastwick."] {
        let chain = read(&json!({ "problem": QUESTION, "response": format!("{echo}{reply}") }));
        assert_eq!((chain.trajectory.system(), &*chain.problem), (SYSTEM, QUESTION));
        assert_eq!(chain.steps, ["Look.", "In Eastwick."]);
        assert!(chain.former_fingerprint().is_some());
    }
    let alone = read(&json!({ "response": format!("{echo}Look.") }));
    assert_eq!((&*alone.problem, alone.steps.len()), (&*format!("{QUESTION}\nThink first."), 1));
}

#[test]
fn a_role_within_a_result_is_the_tools_text() {
    let messages =
        decoded::rollout("", "f\nuser\n<tool_response>\na\nassistant\nb\n</tool_response>\nassistant\ng")
            .unwrap();
    assert_eq!(
        messages.iter().map(|it| it["content"].clone()).collect::<Value>(),
        json!(["f", "a\nassistant\nb", "g"])
    );
}

#[test]
fn one_reply_is_cut_and_keeps_its_system_prompt() {
    let chat = json!([
        { "role": "system", "content": SYSTEM },
        { "role": "user", "content": [{ "type": "image_url", "image_url": { "url": "data:…" } }, { "type": "text", "text": QUESTION }] },
        { "role": "assistant", "content": "Look.\n\nIn Eastwick." },
    ]);
    let chain = read(&json!({ "messages": chat }));
    assert_eq!((chain.trajectory.system(), chain.steps.len()), (SYSTEM, 2));
    assert_eq!(*chain.problem, format!("[image]\n\n{QUESTION}"));
}

#[test]
fn the_whole_request_is_an_agents_problem_unless_the_user_names_another() {
    let record = json!({ "question": "Mill 4?", "messages": openai_messages() });
    let chain = read(&record);
    assert_eq!((&*chain.problem, chain.fields.get("question")), (QUESTION, Some(&json!("Mill 4?"))));
    let named = ReadOptions { map: vec!["problem=question".parse().unwrap()], ..ReadOptions::default() };
    assert_eq!(read_with(&record, &named).chains()[0].problem, "Mill 4?");
}

#[test]
fn several_agents_are_named() {
    let turn = |name: &str, text: &str| json!({ "role": "assistant", "name": name, "content": text });
    let chat = json!([{ "role": "user", "content": QUESTION }, turn("Planner", "Search for it."), turn("Searcher", FOUND)]);
    assert_eq!(form(&read(&json!({ "messages": chat })))["speakers"], json!(["Planner", "Searcher"]));
}

#[test]
fn a_label_may_be_neutral_or_fall_on_a_turn_that_is_no_step() {
    let record = json!({ "messages": openai_messages(), "step_labels": { "2": 0, "4": -1, "5": -1 } });
    let run = read_with(&record, &ReadOptions::default());
    let chain = &run.chains()[0];
    assert_eq!(chain_file::labels(chain), json!(["neutral", false]));
    assert_eq!(chain.trajectory.turn(1).observations[0].label, Some(false));
    assert!(run.notes.concat().contains("marks 1 turn that the assistant did not write"), "{:?}", run.notes);
}

#[test]
fn a_call_with_broken_arguments_stays_as_it_was_written() {
    assert_eq!(messages::written_call("search", &json!("{\"query\": mill")), "search({\"query\": mill)");
}

#[test]
fn a_result_that_is_flagged_as_a_failure_says_so_once() {
    for (content, is_error, text) in [
        ("quota exceeded", true, "Error: quota exceeded"),
        ("Error: quota exceeded", true, "Error: quota exceeded"),
        ("quota raised", false, "quota raised"),
    ] {
        let result = json!({ "type": "tool_result", "content": content, "is_error": is_error });
        assert_eq!(messages::read(&[json!({ "role": "user", "content": [result] })])[0].text, text);
    }
}

#[test]
fn labels_that_go_by_an_index_from_one_count_from_one() {
    let mut messages = openai_messages();
    for place in 0..6 {
        messages[place]["index"] = json!(place + 1);
    }
    let record = json!({ "messages": messages, "step_labels": { "3": 1, "5": -1 } });
    for label_base in [None, Some(1)] {
        let run = read_with(&record, &ReadOptions { label_base, ..ReadOptions::default() });
        assert_eq!(run.chains()[0].labels, [Some(true), Some(false)]);
        assert!(run.notes.concat().contains("counts all turns from 1"), "{:?}", run.notes);
    }
}

#[test]
fn an_agents_earlier_turns_in_its_input_are_steps() {
    let asked = json!({ "role": "user", "content": QUESTION });
    let call = json!({ "type": "function_call", "call_id": "c1", "name": "search", "arguments": "{}" });
    let result = json!({ "type": "function_call_output", "call_id": "c1", "output": FOUND });
    let answer = json!({ "type": "message", "role": "assistant", "content": "In Eastwick." });
    let expected = json!({
        "system": SYSTEM, "problem": QUESTION, "steps": ["search({})", "In Eastwick."],
        "observations": [[{ "role": "tool", "name": "search", "text": FOUND }], []],
    });
    let request = json!({ "instructions": SYSTEM, "input": [asked, call, result] });
    for record in [
        json!({ "instructions": SYSTEM, "input": [asked, call, result], "output": [answer] }),
        json!({ "instructions": SYSTEM, "input": [asked, call, result], "output_text": "In Eastwick." }),
        json!({ "instructions": SYSTEM, "input": [asked, call, result, answer] }),
        json!({ "request": request, "response": { "output": [answer] } }),
    ] {
        assert_eq!(form(&read(&record)), expected, "{record}");
    }
}

#[test]
fn calls_that_are_written_as_json_text_are_calls() {
    let expected = form(&read(&json!({ "messages": openai_messages() })));
    let written = |write: fn(&Value) -> Value| {
        let mut messages = openai_messages();
        messages[2]["tool_calls"] = write(&messages[2]["tool_calls"]);
        read(&json!({ "messages": messages }))
    };
    assert_eq!(form(&written(|calls| json!([calls[0].to_string()]))), expected);
    assert_eq!(form(&written(|calls| calls.to_string().into())), expected);
    assert!(written(|_| json!(["search mill 4"])).steps[0].ends_with("search mill 4"));
}

#[test]
fn gemini_langchain_autogen_and_smolagents_give_the_same_trajectory() {
    let (arguments, answer) = (json!({ "query": "mill 4" }), "It is in Eastwick.");
    let gemini = json!([
        { "role": "user", "parts": [{ "text": QUESTION }] },
        { "role": "model", "parts": [{ "functionCall": { "name": "search", "args": arguments } }] },
        { "role": "user", "parts": [{ "functionResponse": { "name": "search", "response": FOUND } }] },
        { "role": "model", "parts": [{ "text": answer }] },
    ]);
    let langchain = json!([
        { "type": "human", "content": QUESTION },
        { "type": "ai", "content": "", "tool_calls": [{ "name": "search", "args": arguments, "id": "c1" }] },
        { "type": "tool", "content": FOUND, "tool_call_id": "c1" },
        { "type": "ai", "content": answer },
    ]);
    let stored =
        langchain.as_array().unwrap().iter().map(|it| json!({ "type": it["type"], "data": it })).collect();
    let autogen = json!([
        { "type": "TextMessage", "source": "user", "content": QUESTION },
        { "type": "ToolCallRequestEvent", "source": "assistant", "content": [{ "id": "c1", "name": "search", "arguments": arguments.to_string() }] },
        { "type": "ToolCallExecutionEvent", "source": "assistant", "content": [{ "call_id": "c1", "content": FOUND }] },
        { "type": "ToolCallSummaryMessage", "source": "assistant", "content": FOUND },
        { "type": "TextMessage", "source": "assistant", "content": answer },
    ]);
    let smolagents = json!([
        { "role": "user", "content": QUESTION },
        { "role": "assistant", "content": "" },
        { "role": "tool-call", "content": r#"search({"query": "mill 4"})"# },
        { "role": "tool-response", "content": FOUND },
        { "role": "assistant", "content": answer },
    ]);
    let expected = json!({
        "observations": [[{ "role": "tool", "name": "search", "text": FOUND }], []],
        "problem": QUESTION,
        "steps": [r#"search({"query": "mill 4"})"#, answer],
    });
    for messages in [gemini, langchain, stored, autogen, smolagents] {
        assert_eq!(form(&read(&json!({ "messages": messages }))), expected, "{messages}");
        assert_eq!(form(&read(&messages)), expected, "{messages}");
    }
}

#[test]
fn a_reply_that_is_json_stays_text() {
    let reply = r#"{"files": ["the first of them", "and the second"]}"#;
    let messages =
        json!([{ "role": "user", "content": QUESTION }, { "role": "assistant", "content": reply }]);
    assert_eq!(read(&json!({ "messages": messages })).steps, [reply]);
}

#[test]
fn a_problem_that_every_text_repeats_is_no_step_unless_it_is_scored() {
    let record =
        |own: &str| json!({ "question": QUESTION, "solution": format!("{own}Look.\n\nIn Eastwick.") });
    let mut echoing = record(&format!("{QUESTION}\n\n"));
    let chain = read(&echoing);
    assert_eq!(
        (&chain.steps[..], chain.former_steps()),
        (&["Look.", "In Eastwick."].map(str::to_owned)[..], &[0, 0, 1][..])
    );
    // There the model wrote it.
    assert_eq!(read(&json!([echoing, record(""), record("So. ")])).steps.len(), 3);
    echoing["step_scores"] = json!([0.9, 0.8, 0.1]);
    assert_eq!(read(&echoing).steps.len(), 3);
    echoing["step_scores"] = json!([0.8, 0.1]);
    assert_eq!(read(&echoing).steps, chain.steps);
}

#[test]
fn the_assent_that_a_harness_puts_after_its_rules_is_no_step_unless_it_is_judged() {
    let rules = SYSTEM.repeat(8);
    let chat = |rules: &str, first: &str| {
        let said = [rules, first, QUESTION, "search mill 4", FOUND, "OK, it is in Eastwick."];
        let turn =
            |(place, text)| json!({ "from": if place % 2 == 0 { "human" } else { "gpt" }, "value": text });
        json!({ "conversations": said.iter().enumerate().map(turn).collect::<Vec<_>>() })
    };
    for real in
        [chat(&rules, "OK, the answer is 12."), chat(&rules, "OK. Action: go north"), chat("Wait.", "OK.")]
    {
        assert_eq!(read(&real).steps.len(), 3, "{real}");
    }
    let record = chat(&rules, "Ok.");
    let chain = read(&record);
    assert_eq!((&*chain.problem, chain.steps.len(), chain.former_steps()), (QUESTION, 2, &[0, 0, 1][..]));
    assert!(chain.trajectory.system().contains(SYSTEM));

    let (mut in_list, mut in_turns) = (record.clone(), record);
    in_list["step_scores"] = json!([0.9, 0.8, 0.1]);
    for place in [1, 3, 5] {
        in_turns["conversations"][place]["score"] = json!(0.1 * place as f64);
    }
    assert_eq!([in_list, in_turns].map(|record| read(&record).tracks[0].scores.len()), [3, 3]);
}

#[test]
fn a_first_error_that_falls_on_the_users_turns_as_often_as_not_counts_the_replies() {
    let chat = |first_error: i64| {
        let turn = |place| json!({ "role": if place % 2 == 0 { "user" } else { "assistant" }, "content": format!("Say {place}.") });
        json!({ "messages": (0..8).map(turn).collect::<Vec<_>>(), "first_error": first_error })
    };
    let run = read_with(&[0, 1, 2, 3, -1].map(chat).into_iter().collect(), &ReadOptions::default());
    let third = &run.chains()[2];
    assert_eq!((third.steps.len(), &*third.steps[third.first_wrong_step().unwrap()]), (4, "Say 5."));
}
