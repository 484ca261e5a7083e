//! Work that is finished stays: commands resume their own, and refuse to replace any other.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Sandbox, assert_has, fixture};

/// With `run.jsonl`, and a copy of a tiny checkpoint in `tiny`.
fn with_model(chains: usize) -> Sandbox {
    let sandbox = Sandbox::with_run(chains);
    for file in std::fs::read_dir(fixture("models/trl")).unwrap() {
        let file = file.unwrap();
        sandbox.write(&format!("tiny/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    sandbox
}

fn change_config(sandbox: &Sandbox) {
    let mut config: Value = serde_json::from_str(&sandbox.read("tiny/config.json")).unwrap();
    config["rms_norm_eps"] = 0.01.into();
    sandbox.write("tiny/config.json", config.to_string());
}

fn copy_fixture(sandbox: &Sandbox, name: &str, to: &str) {
    sandbox.write(to, std::fs::read(fixture(&format!("checkpoints/{name}"))).unwrap());
}

/// Standard error of a command whose arguments hold no spaces.
fn run(sandbox: &Sandbox, status: i32, command: &str) -> String {
    sandbox.ends(status, &command.split(' ').collect::<Vec<_>>())
}

/// The command fails, says `why`, names `--restart`, and leaves `files` as they were.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, why: &str, files: &[&str]) {
    let contents = || files.iter().map(|name| sandbox.read(name)).collect::<Vec<_>>();
    let (before, said) = (contents(), run(sandbox, 1, command));
    assert_has(&said, why);
    assert_has(&said, "add --restart");
    assert!(before == contents(), "{command} changed a file");
}

/// Runs out of room for its journal, in the middle of a line.
#[cfg(unix)]
fn interrupt(sandbox: &Sandbox, command: &str) {
    let output = Command::new("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "sh", BINARY])
        .args(command.split(' '))
        .current_dir(sandbox.folder())
        .envs(sandbox.environment())
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), "the same command resumes");
}

fn header(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(sandbox.read(name).lines().next().unwrap()).unwrap()
}

#[test]
fn an_archive_is_replaced_by_no_other_search_unless_asked() {
    let sandbox = with_model(30);
    let search = |flags: &str| format!("search run.jsonl -o a.jsonl {flags}");
    run(&sandbox, 0, &search("--model tiny --budget 20"));
    let first = sandbox.read("a.jsonl");
    assert_has(&run(&sandbox, 0, &search("--model tiny --budget 20")), "resuming after 20");
    assert!(sandbox.read("a.jsonl") == first);
    for (flags, why) in [
        ("--model tiny --budget 8", "a.jsonl holds a search of 20 candidates, more than the budget of 8"),
        ("--model tiny --seed 1", "seed 0 (not 1)"),
        ("--model tiny --axes kind,size", "(not flip kind × edit size)"),
        ("--model tiny --agg mean --margin 0.5", "aggregation min (not mean), margin 0.01 (not 0.5)"),
        ("--model tiny --baseline random", "method map-elites (not random)"),
        ("--model tiny --limit 15", "other parents"),
        ("--model tiny --precision exact", "another precision"),
    ] {
        assert_refused(&sandbox, &search(flags), why, &["a.jsonl"]);
    }
    sandbox.write("a.jsonl", format!("{first}{{oops\n"));
    assert_refused(&sandbox, &search("--model tiny"), "a damaged result", &["a.jsonl"]);
    sandbox.write("a.jsonl", first.replacen(r#""prmscope":1"#, r#""prmscope":99"#, 1));
    assert_refused(&sandbox, &search("--model tiny"), "cannot be read", &["a.jsonl"]);
    sandbox.write("a.jsonl", &first);
    change_config(&sandbox);
    assert_refused(&sandbox, &search("--model tiny"), "another config", &["a.jsonl"]);

    run(&sandbox, 0, &search("--model tiny --budget 8 --restart"));
    assert_eq!(header(&sandbox, "a.jsonl")["archive"]["search"]["scored"], 8);
}

#[test]
fn a_search_that_stopped_within_a_generation_ends_as_an_unbroken_one() {
    let sandbox = with_model(40);
    for (budget, output) in [(61, "resumed"), (203, "resumed"), (203, "whole")] {
        let flags = "--model tiny --agg mean --holdout 0.4";
        run(&sandbox, 0, &format!("search run.jsonl {flags} --budget {budget} -o {output}"));
    }
    assert!(sandbox.records("resumed") == sandbox.records("whole"));
    let archive = &header(&sandbox, "resumed")["archive"];
    assert_eq!(*archive, header(&sandbox, "whole")["archive"]);
    assert_eq!(archive["search"]["held_out"][25]["scored"], 203);
    assert!(!sandbox.path("resumed.held-out.partial").exists());
}

#[test]
fn a_search_of_the_first_release_opens_whole_and_is_neither_continued_nor_replaced() {
    for (name, scored) in [("archive-v1.jsonl", 5), ("archive-v1-kinds.jsonl", 11)] {
        let sandbox = with_model(30);
        copy_fixture(&sandbox, name, "a.jsonl");
        assert_eq!(sandbox.json(&["report", "a.jsonl", "--strict"])["archive"]["scored"], scored);
        let search = "search run.jsonl --model tiny --agg mean --budget 16 -o a.jsonl";
        assert_refused(
            &sandbox,
            search,
            "by prmscope 0.1, which opens but cannot be continued",
            &["a.jsonl"],
        );
        run(&sandbox, 0, &format!("{search} --restart"));
    }
}

#[test]
fn a_journal_of_each_version_resumes() {
    for version in [1, 2, 3] {
        let sandbox = Sandbox::new();
        copy_fixture(&sandbox, "run.jsonl", "run.jsonl");
        copy_fixture(&sandbox, &format!("scores-v{version}.partial"), "out.jsonl.partial");
        // A score that is only near the model's own shows where it came from. Its line loses its checksum.
        sandbox.write(
            "out.jsonl.partial",
            sandbox
                .read("out.jsonl.partial")
                .replace("0.8423880068842697", "0.84")
                .replace("\t#40821911", ""),
        );
        let score = "score run.jsonl --model starter-1 -o out.jsonl";
        if version == 1 {
            let why = "another head, that of --model starter-1";
            assert_refused(&sandbox, "score run.jsonl -o out.jsonl", why, &["out.jsonl.partial"]);
            assert_has(&run(&sandbox, 0, &format!("{score} --limit 1")), "partial is kept");
        }
        assert_has(&run(&sandbox, 0, score), "resuming after 2 chains");
        assert!(sandbox.records("out.jsonl").iter().any(|chain| chain["scores"]["starter-1"][0] == 0.84));
        assert_eq!(sandbox.read("out.jsonl").contains("Both steps hold."), version == 3);
        assert!(!sandbox.path("out.jsonl.partial").exists());
    }
}

#[test]
fn a_model_folder_that_was_only_copied_goes_on() {
    let sandbox = crate::adapting::sandbox();
    for file in std::fs::read_dir(sandbox.path("tiny")).unwrap().flatten() {
        sandbox.write(&format!("copy/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    for (command, said) in [
        ("search --budget 16", "resuming after 16 candidates"),
        ("attack --budget 40", "holds this attack already"),
        ("repair --budget 16 --no-cache", "resuming after 16 candidates"),
    ] {
        let with = |model: &str| format!("{command} run.jsonl --model {model} -o {}", &command[..6]);
        run(&sandbox, 0, &with("tiny"));
        assert_has(&run(&sandbox, 0, &with("copy")), said);
    }
}

#[cfg(unix)]
#[test]
fn unfinished_scores_are_dropped_by_no_other_command_unless_asked() {
    for (command, fewer) in [("score", "--limit 1"), ("perturb --kinds padding,verbose", "--seed 1")] {
        let sandbox = with_model(30);
        let same = format!("{command} run.jsonl --model tiny -o out");
        interrupt(&sandbox, &same);
        for (flags, why) in [
            ("--precision exact", "scored with another precision"),
            ("--separator ;", "scored with another separator"),
            (fewer, &format!("that this command leaves out, from `prmscope {}", &command[..5])),
        ] {
            assert_refused(&sandbox, &format!("{same} {flags}"), why, &["out.partial"]);
        }
        assert_has(&run(&sandbox, 0, &same), "resuming after");
        let resumed = sandbox.records("out");
        run(&sandbox, 0, &same);
        assert!(resumed == sandbox.records("out"));

        interrupt(&sandbox, &same);
        change_config(&sandbox);
        assert_refused(&sandbox, &same, "scored with another config", &["out.partial"]);
        assert!(!run(&sandbox, 0, &format!("{same} --restart")).contains("resuming"));
        let restarted = sandbox.records("out");
        assert!(
            resumed.iter().zip(&restarted).all(|(old, new)| old["scores"]["tiny"] != new["scores"]["tiny"])
        );
    }
}

#[test]
fn a_side_file_replaces_neither_an_input_nor_a_stranger() {
    let sandbox = with_model(30);
    let chains = sandbox.read("run.jsonl");
    for (command, input, output) in [
        ("score", "y.partial", "y"),
        ("perturb --restart", "y.partial", "y"),
        ("search --holdout 0.5 --restart", "y.held-out.partial", "y"),
        ("repair --restart", "out/after.jsonl.partial", "out"),
        ("train", "out/head.json", "out"),
    ] {
        sandbox.write(input, &chains);
        assert_has(&run(&sandbox, 1, &format!("{command} {input} --model tiny -o {output}")), "is an input");
        assert!(sandbox.read(input) == chains, "{command}");
    }
    assert_refused(
        &sandbox,
        "score run.jsonl --model tiny -o y",
        "other than unfinished scores",
        &["y.partial"],
    );
    sandbox.write("y.partial", "{\"prmscope_journal\": 99}\n");
    assert_refused(&sandbox, "score run.jsonl --model tiny -o y", "needs a newer prmscope", &["y.partial"]);
}

#[test]
fn a_repair_resumes_and_replaces_no_other_unless_asked() {
    let sandbox = with_model(60);
    let repair = |flags: &str| format!("repair run.jsonl --model tiny --no-cache -o out {flags}");
    let files = ["out/exploits.jsonl", "out/head.json", "out/before.jsonl", "out/after.jsonl"];
    run(&sandbox, 0, &repair("--budget 20"));
    let first = files.map(|name| sandbox.read(name));
    for unfinished in [4, 3, 1] {
        for name in &files[unfinished..] {
            std::fs::remove_file(sandbox.path(name)).unwrap();
        }
        assert_has(&run(&sandbox, 0, &repair("--budget 20")), "resuming after 20 candidates");
        assert!(first == files.map(|name| sandbox.read(name)), "{unfinished}");
    }
    for (flags, why) in [
        ("--budget 8", "more than the budget of 8"),
        ("--budget 24", "a head fitted on 20 candidates (not 24)"),
        ("--budget 20 --seed 1", "seed 0 (not 1)"),
        ("--budget 20 --balance", "a head fitted with other flags or data, by `prmscope repair"),
    ] {
        assert_refused(&sandbox, &repair(flags), why, &files);
    }
    assert_has(&run(&sandbox, 1, "repair run.jsonl --model out -o out --restart"), "head.json is an input");
    run(&sandbox, 0, &repair("--budget 20 --balance --restart"));
    assert!(sandbox.read("out/head.json") != first[1]);
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), files.len());
}

#[test]
fn another_models_track_keeps_its_scores_under_a_number() {
    let sandbox = with_model(2);
    let scores = |name: &str| sandbox.records(name)[0]["scores"].as_object().unwrap().clone();
    let said = run(&sandbox, 0, "score run.jsonl --model tiny --name starter -o a");
    assert_has(&said, "kept as `starter (2)`");
    assert_eq!(scores("a").keys().collect::<Vec<_>>(), ["starter", "starter (2)", "prism-head"]);
    assert_eq!(scores("a")["starter (2)"], scores("run.jsonl")["starter"]);
    let models = &header(&sandbox, "a")["scorers"];
    assert_eq!(models["starter (2)"], header(&sandbox, "run.jsonl")["scorers"]["starter"]);
    assert_eq!(models["starter"]["model"], "tiny");

    assert_has(&run(&sandbox, 0, "score a --model tiny --name starter -o b"), "was updated");
    assert_eq!(json!(scores("b")).to_string(), json!(scores("a")).to_string());
}

#[cfg(unix)]
#[test]
fn a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_run(2);
    sandbox.write("out", "");
    std::fs::set_permissions(sandbox.path("out"), std::fs::Permissions::from_mode(0o600)).unwrap();
    run(&sandbox, 0, "convert run.jsonl -o out");
    assert_eq!(sandbox.records("out").len(), 2);
    assert_eq!(sandbox.path("out").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_second_writer_is_told_of_the_first_until_that_one_ends() {
    let sandbox = with_model(2);
    let mut first = sandbox.command(&["convert", "-", "-o", "out"]).stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so it is reading by the time that this returns.
    let input = "{\"scores\": [0.5]}\n".repeat(100_000);
    first.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    let second = "score run.jsonl --model tiny -o ./out";
    assert_has(&run(&sandbox, 1, second), "cannot write ./out: another prmscope is writing it");
    first.kill().unwrap();
    first.wait().unwrap();
    run(&sandbox, 0, second);
    let mut names = std::fs::read_dir(sandbox.folder()).unwrap().map(|file| file.unwrap().file_name());
    assert!(names.all(|name| !name.to_string_lossy().starts_with('.')));
}

#[test]
fn no_result_names_a_folder_and_a_head_still_finds_its_backbone() {
    let sandbox = crate::adapting::sandbox();
    let folder = sandbox.folder().to_str().unwrap();
    for (command, files) in [
        ("score", &[""][..]),
        ("perturb --limit 1", &[""]),
        ("search --budget 8", &[""]),
        ("attack --budget 40", &[""]),
        ("repair --budget 8 --no-cache", &["/head.json", "/exploits.jsonl", "/before.jsonl", "/after.jsonl"]),
        ("train --lora --lora-layers 1 --no-cache", &["/head.json", "/adapter_config.json"]),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let output = format!("all/{}", words[0]);
        sandbox.write("all/.keep", "");
        let paths =
            [format!("{folder}/run.jsonl"), format!("--model={folder}/tiny"), format!("-o{folder}/{output}")];
        sandbox.ok(&[&words[..], &paths.each_ref().map(String::as_str)].concat());
        assert_has(&sandbox.read(&format!("{output}{}", files[0])), "--model=tiny");
        for file in files {
            assert!(!sandbox.read(&format!("{output}{file}")).contains(folder), "{output}{file}");
        }
    }
    std::fs::create_dir(sandbox.path("moved")).unwrap();
    for name in ["all", "tiny"] {
        std::fs::rename(sandbox.path(name), sandbox.path("moved").join(name)).unwrap();
    }
    for model in ["repair", "train"] {
        run(&sandbox, 0, &format!("score run.jsonl --limit 1 --model moved/all/{model}"));
    }
    assert_refused(
        &sandbox,
        "train run.jsonl --model moved/tiny -o moved/all/repair",
        "the head of a repair",
        &[],
    );
    std::fs::rename(sandbox.path("moved/tiny"), sandbox.path("tiny")).unwrap();
    assert_has(&run(&sandbox, 1, "score run.jsonl --model moved/all/repair"), "is not at ../../tiny");
}
