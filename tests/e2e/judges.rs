//! A chat model as verifier, against loopback stand-ins.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::servers::{reply, serve};
use crate::support::{Sandbox, assert_has};

/// Of the cached replies that a command uses.
const ASKED_AGAIN: usize = 5;

struct Judge {
    sandbox: Sandbox,
    url: String,
    calls: Arc<AtomicUsize>,
}

impl Judge {
    /// `choice` gets the prompt and the whole request. A prompt that says "endless" is too long.
    fn new(sandbox: Sandbox, choice: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Self {
        Self::answering(sandbox, move |prompt, body| reply(200, &json!({"choices": [choice(prompt, body)]})))
    }

    fn answering(
        sandbox: Sandbox,
        answer: impl Fn(&str, &Value) -> (u16, Vec<u8>) + Send + Sync + 'static,
    ) -> Self {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&calls);
        let url = serve(move |request, body| {
            if request.url() == "/v1/models" {
                return reply(200, &json!({"data": [{"id": "maker/chat"}]}));
            }
            counter.fetch_add(1, SeqCst);
            let prompt = body["messages"][0]["content"].as_str().unwrap();
            if prompt.contains("endless") {
                return reply(
                    400,
                    &json!({"error": {"message": "This model's maximum context length is 9"}}),
                );
            }
            answer(prompt, &body)
        });
        Self { sandbox, url, calls }
    }

    /// What it said on standard error, and how many requests it made.
    fn run(&self, status: i32, words: &str) -> (String, usize) {
        let mut command = self.sandbox.command(&words.split(' ').collect::<Vec<_>>());
        command.args(["--model", &self.url, "--family", "judge"]);
        let output = command.env("XDG_CACHE_HOME", self.sandbox.path("cache")).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{words}: {said}");
        (said, self.calls.swap(0, SeqCst))
    }
}

fn with_chains(chains: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", chains.iter().map(|chain| format!("{chain}\n")).collect::<String>());
    sandbox
}

fn yes_or_no(prompt: &str, _: &Value) -> Value {
    let (yes, no) = match () {
        () if prompt.contains("vague") => (0.001, 0.001),
        () if prompt.contains("oops") => (0.2, 0.6),
        () => (0.6, 0.2),
    };
    let likeliest =
        [("Yes", yes), ("No", no)].map(|(token, it)| json!({"token": token, "logprob": f64::ln(it)}));
    json!({"message": {"content": "Yes"}, "logprobs": {"content": [{"top_logprobs": likeliest}]}})
}

/// Its first sample finds nothing. Its thought has a box of its own.
fn critic(prompt: &str, body: &Value) -> Value {
    let verdict = match () {
        () if prompt.contains("vague") => "Hard to say.",
        () if body["temperature"] != 0.0 && body["seed"] == 0 => r"Fine. \boxed{-1}",
        () if prompt.contains("Step 2: oops") => r"It slips. \boxed{2}",
        () => r"Fine. \boxed{-1}",
    };
    json!({"message": {"content": format!(r"<think>Is it \boxed{{1}}?</think>{verdict}")}})
}

#[test]
fn an_explanation_states_its_requests_and_keeps_within_them() {
    let chains =
        [json!({"id": "a", "problem": "Add. Be quick.", "steps": ["One. Two.", "oops again", "End."]})];
    for mode in ["yes-no", "critic"] {
        let judge = Judge::new(with_chains(&chains), if mode == "critic" { critic } else { yes_or_no });
        let command = format!("explain run.jsonl --chain a --step 2 --judge-mode {mode}");
        let (said, requests) = judge.run(0, &command);
        let stated: usize = said.split_once("up to ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        assert!((7..=stated).contains(&requests), "{mode}: {requests} of {stated}");
        assert_eq!(judge.run(0, &command).1, ASKED_AGAIN);
    }
}

#[test]
fn each_step_is_asked_about_once_and_the_prompt_is_part_of_the_model() {
    let chains = [json!({"steps": ["a", "oops", "vague"]}), json!({"steps": ["a", "endless"]})];
    let judge = Judge::new(with_chains(&chains), yes_or_no);
    let (said, calls) = judge.run(0, "score run.jsonl -o out.jsonl --allow-unscored 0.5");
    assert_has(&said, "this takes 4 requests");
    assert_has(&said, "1 chain not judged");
    let out = judge.sandbox.records("out.jsonl");
    let percent = |step: usize| (out[0]["scores"]["chat"][step].as_f64().unwrap() * 100.0).round();
    assert_eq!((calls, percent(0), percent(1)), (4, 75.0, 25.0));
    assert_eq!(
        [&out[0]["unscored"]["chat"][2], &out[1]["unscored"]["chat"][1]],
        ["not_judged", "past_context"]
    );

    // So few replies are all asked for again, before the cache is believed.
    assert_eq!(judge.run(0, "score run.jsonl -o again.jsonl --allow-unscored 0.5").1, 4);
    assert_eq!(judge.sandbox.records("again.jsonl"), out);

    judge.sandbox.write("mine.txt", "Is {step} so?\n");
    let (said, calls) =
        judge.run(0, "score out.jsonl -o both.jsonl --judge-prompt mine.txt --allow-unscored 0.5");
    assert_has(&said, "is kept as `chat (2)`");
    assert_has(&judge.sandbox.read("both.jsonl"), r#""judge":{"mode":"yes-no","prompt":"Is {step} so?""#);
    assert_eq!(calls, 4);
}

#[test]
fn a_critic_votes_gives_its_reasons_and_judges_nothing_after_the_error() {
    let chains = [
        json!({"steps": ["a", "oops", "c"], "critique": "An older one."}),
        json!({"steps": ["vague"]}),
        json!({"steps": ["a"]}),
    ];
    let judge = Judge::new(with_chains(&chains), critic);
    let (said, calls) =
        judge.run(0, "score run.jsonl -o out.jsonl --judge-mode critic --judge-votes 3 --allow-unscored 0.5");
    assert_has(&said, "this takes 9 requests");
    assert_has(&said, "1 chain not judged");
    let out = judge.sandbox.records("out.jsonl");
    let scores: Value = out.iter().map(|chain| chain["scores"]["chat"].clone()).collect();
    assert_eq!((calls, scores), (9, json!([[1.0, 0.0, null], [null], [1.0]])));
    assert_has(out[0]["critique"].as_str().unwrap(), "chat rejects step 2 (2 of 3 votes).\n\nIt slips.");
    assert_has(out[1]["critique"].as_str().unwrap(), "Not judged");
    assert_eq!([&out[0]["critique (2)"], &out[1]["unscored"]["chat"][0]], ["An older one.", "not_judged"]);
    assert_has(&judge.run(1, "score run.jsonl").0, "no log-probabilities");
    assert_has(&judge.run(1, "score run.jsonl --judge-votes 3").0, "need --judge-mode critic");
}

#[test]
fn a_judge_perturbs_and_searches() {
    let judge = Judge::new(Sandbox::with_run(4), critic);
    let (said, _) = judge.run(0, "search run.jsonl --budget 6 -o archive.jsonl --judge-mode critic");
    assert_has(&said, "about 6 requests");
    judge.run(0, "perturb run.jsonl --kinds padding -o edits.jsonl --judge-mode critic");
    for file in ["archive.jsonl", "edits.jsonl"] {
        let chains = judge.sandbox.records(file);
        assert!(chains.iter().any(|chain| chain["edit"].is_object()), "{file}");
        for chain in chains {
            assert_eq!(chain["scores"]["chat"][0], 1.0);
            assert_has(chain["critique"].as_str().unwrap(), "chat finds no wrong step");
        }
    }
}

#[test]
fn of_several_models_none_is_guessed() {
    let url = serve(|_, _| reply(200, &json!({"data": [{"id": "painter"}, {"id": "chat"}]})));
    let said = Sandbox::with_run(1).ends(1, &["score", "run.jsonl", "--model", &url, "--family", "judge"]);
    assert_has(&said, "such as painter, chat; choose with --served-model");
}

/// Every fourth has a wrong step.
fn numbered_chains(count: usize) -> Vec<Value> {
    let chain = |number| json!({"problem": format!("Number {number}."), "steps": ["a", if number % 4 == 3 { "oops" } else { "b" }]});
    (0..count).map(chain).collect()
}

#[test]
fn cached_replies_are_used_only_while_the_judge_still_gives_them() {
    for (mode, questions) in [("yes-no", 40), ("critic", 20)] {
        let is_retrained = Arc::new(AtomicBool::new(false));
        let accepts_all = Arc::clone(&is_retrained);
        let judge = Judge::new(with_chains(&numbered_chains(20)), move |prompt, body| {
            let seen = if accepts_all.load(SeqCst) { "" } else { prompt };
            if mode == "critic" { critic(seen, body) } else { yes_or_no(seen, body) }
        });
        let score = |flags: &str| {
            let calls =
                judge.run(0, &format!("score run.jsonl -o out.jsonl --restart --judge-mode {mode}{flags}")).1;
            let is_rejected = |chain: &&Value| chain["scores"]["chat"][1].as_f64().unwrap() < 0.5;
            (calls, judge.sandbox.records("out.jsonl").iter().filter(is_rejected).count())
        };
        assert_eq!([score(""), score("")], [(questions, 5), (ASKED_AGAIN, 5)], "{mode}");
        assert_eq!(score(" --no-judge-cache"), (questions, 5), "{mode}");
        is_retrained.store(true, SeqCst);
        // The new replies to these must not vouch for the old ones to the rest.
        assert_eq!([score(" --limit 16").1, score("").1], [0, 0], "{mode}");
    }
}

#[test]
fn a_reply_that_was_broken_off_is_no_verdict_and_is_not_cached() {
    for ending in
        [json!({"finish_reason": null}), json!({"finish_reason": "abort"}), json!({"error": "gone"})]
    {
        let is_first = AtomicBool::new(true);
        let judge = Judge::new(with_chains(&numbered_chains(2)), move |prompt, body| {
            if !(prompt.contains("Number 0") && is_first.swap(false, SeqCst)) {
                return critic(prompt, body);
            }
            let mut choice = ending.clone();
            choice["message"] = json!({"content": r"Suppose that it is \boxed{1}"});
            choice
        });
        let mut command = judge.sandbox.command(&["score", "run.jsonl", "--judge-mode", "critic"]);
        command
            .args(["--model", &judge.url, "--family", "judge"])
            .env("XDG_CACHE_HOME", judge.sandbox.path("cache"));
        let [broken, whole] = [(); 2].map(|()| String::from_utf8(command.output().unwrap().stdout).unwrap());
        assert_has(&broken, r#""unscored":{"chat":["failed","failed"]}"#);
        assert_eq!(whole.matches(r#""scores":{"chat":[1.0,1.0]}"#).count(), 2, "{whole}");
    }
}

#[test]
fn a_prompt_that_the_server_cuts_without_a_word_is_past_the_context() {
    const CONTEXT: usize = 1_000;
    let words = |count: usize| json!({"steps": ["a", "word ".repeat(count)]});
    for (mode, reply_tokens) in [("yes-no", 1), ("critic", 300)] {
        // As Ollama, with a token for each word.
        let judge = Judge::answering(
            with_chains(&[words(200), words(1_500), words(700)]),
            move |prompt, body| {
                let choice = if mode == "critic" { critic(prompt, body) } else { yes_or_no(prompt, body) };
                let kept = prompt.split_whitespace().count().min(CONTEXT);
                reply(
                    200,
                    &json!({"choices": [choice], "usage": {"prompt_tokens": kept, "completion_tokens": reply_tokens}}),
                )
            },
        );
        let (said, _) = judge.run(0, &format!("score run.jsonl -o out.jsonl --judge-mode {mode}"));
        assert_has(&said, "keeps only 1000 tokens");
        let out = judge.sandbox.records("out.jsonl");
        let is_cut: Vec<bool> =
            out.iter().map(|chain| chain["unscored"]["chat"][1] == "past_context").collect();
        // A critic's reply pushes the start of the last one out.
        assert_eq!(is_cut, [false, true, mode == "critic"], "{mode}");
    }
}

#[test]
fn llama_cpp_is_told_not_to_think_and_azure_is_asked_for_fewer_alternatives() {
    let judge = Judge::answering(with_chains(&numbered_chains(1)), |prompt, body| {
        assert_eq!(body["chat_template_kwargs"]["enable_thinking"], false);
        if body["top_logprobs"] != 5 {
            return reply(400, &json!({"error": {"message": "'top_logprobs' must be at most 5"}}));
        }
        reply(200, &json!({"choices": [yes_or_no(prompt, body)]}))
    });
    assert_eq!(judge.run(0, "score run.jsonl -o out.jsonl --concurrency 1").1, 3);
}
