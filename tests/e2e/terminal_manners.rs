//! Handing the terminal back, colours, the mouse, pastes, the clipboard and `$EDITOR`.

use vt100::Color;

use crate::support::{Sandbox, assert_has, fixture};
use crate::terminal::{ENTER, Terminal};

#[test]
fn the_terminal_is_restored_after_quit_signals_an_error_and_a_panic() {
    let sandbox = Sandbox::new();
    for (signal, status) in [("", 0), ("TERM", 143), ("HUP", 129), ("INT", 130)] {
        let mut ui = Terminal::open(&sandbox, &[]);
        assert!(!ui.wait("Wrong steps").is_restored());
        let ended = if signal.is_empty() { ui.press("q") } else { ui.signal(signal) }.end();
        assert_eq!((ended, ui.is_restored()), (status, true), "{signal}");
    }
    let mut ui = Terminal::open(&sandbox, &["absent.jsonl"]);
    assert_eq!((ui.end(), ui.is_restored()), (1, true));
    assert_has(&ui.text(), "absent.jsonl: No such file");
    if cfg!(debug_assertions) {
        let mut ui = Terminal::open_with(
            &sandbox,
            (80, 24),
            &[("PRMSCOPE_TEST_PANIC", "Grid"), ("RUST_BACKTRACE", "0")],
            &[],
        );
        assert_eq!((ui.end(), ui.is_restored()), (101, true));
        assert_has(&ui.text(), "a test asked for this panic");
    }
}

/// An unsaved edit, scores and a search, and then whatever `end` does. Returns its exit status.
fn rescues_everything(variables: &[(&str, &str)], end: impl FnOnce(Terminal) -> u32) -> u32 {
    let sandbox = Sandbox::new();
    let chain = r#"{"id": "a", "problem": "p", "steps": ["2 + 3 = 5", "5 + 4 = 9"], "labels": [true, true]}"#;
    sandbox.write("run.jsonl", chain);
    let arguments = ["run.jsonl", "--chain", "a", "--model", &fixture("models/trl")];
    let mut ui = Terminal::open_with(&sandbox, (100, 30), variables, &arguments);
    ui.wait("5 + 4").press("e or so").wait("or so").escape_to("change 1 of 1");
    ui.press("!").wait("Score with").press(ENTER).wait("Scored 1 chain");
    ui.press(":search\r").wait("Candidates").press("8").press(ENTER).wait("Scored 8 candidates");
    let status = end(ui);

    assert_has(&sandbox.read("run.jsonl.review/tester.jsonl"), "or so");
    let recovered = std::fs::read_dir(sandbox.path("data/prmscope/recovered")).unwrap();
    let kept: Vec<String> =
        recovered.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert_eq!((kept.len(), kept.iter().filter(|run| run.contains("\"archive\"")).count()), (2, 1));
    assert!(kept.iter().all(|run| run.contains("\"trl\":[")), "{kept:?}");
    status
}

#[test]
fn closing_the_terminal_loses_no_edit_score_or_search() {
    assert_ne!(rescues_everything(&[], Terminal::close), 101);
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_loses_no_edit_score_or_search() {
    let variables = [("PRMSCOPE_TEST_PANIC", "Theme"), ("RUST_BACKTRACE", "0")];
    assert_eq!(rescues_everything(&variables, |mut ui| ui.press(":theme\r").end()), 101);
}

#[test]
fn suspending_hands_the_terminal_back_and_takes_it_again() {
    let sandbox = Sandbox::new();
    let mut ui = Terminal::open(&sandbox, &[]);
    ui.wait("Wrong steps").press("\x1a").wait("nothing to undo").press(":suspend\r");
    while !ui.output().contains("\x1b[?1049l") {
        std::thread::yield_now();
    }
    ui.signal("CONT").wait("Wrong steps").resize(100, 30).press(ENTER).wait("step  score");
}

#[test]
fn colours_follow_what_the_terminal_can_do() {
    let colours = |variables: &[(&str, &str)]| {
        let sandbox = Sandbox::new();
        let mut ui = Terminal::open_with(&sandbox, (80, 24), variables, &[]);
        ui.settled("Wrong steps");
        let cells = ui.screen(|screen| {
            (0..24 * 80)
                .map(|at| screen.cell(at / 80, at % 80).map(|cell| [cell.fgcolor(), cell.bgcolor()]).unwrap())
                .collect::<Vec<_>>()
        });
        [|colour: &Color| matches!(colour, Color::Rgb(..)), |colour: &Color| matches!(colour, Color::Idx(_))]
            .map(|is| cells.iter().flatten().any(is))
    };
    assert_eq!(
        [colours(&[]), colours(&[("COLORTERM", "")]), colours(&[("NO_COLOR", "1")])],
        [[true, false], [false, true], [false, false]]
    );
}

#[test]
fn a_paste_is_text_in_the_editor_and_nothing_outside_it() {
    let sandbox = Sandbox::new();
    sandbox.write("editor", "#!/bin/sh\nsed -i.old 's/$/ from outside/' \"$1\"\n");
    let variables = [("VISUAL", "sh editor")];
    let mut ui = Terminal::open_with(
        &sandbox,
        (120, 30),
        &variables,
        &["--chain", "tiles-2", "--model", &fixture("models/trl")],
    );
    ui.wait("tiles")
        .press("\x1b[200~qq\x1b[201~e\x1b[200~ pasted\rline\x1b[201~")
        .wait("32. pasted")
        .press("\x07")
        .wait("line from outside");
    assert_has(&ui.press(":copy_step\r").settled("clipboard"), "pasted from outside");
    assert_has(&ui.output(), "\x1b]52;c;");
}

#[test]
fn a_click_selects_and_a_second_opens_and_the_copied_command_leads_back() {
    let sandbox = Sandbox::new();
    let mut ui =
        Terminal::open_with(&sandbox, (160, 48), &[], &["--filter", "style!=terse", "--cell", "0,0"]);
    let row = ui.settled("Wrong steps").lines().position(|line| line.starts_with(" │    7–8")).unwrap() + 1;
    let click = &format!("\x1b[<0;38;{row}M\x1b[<0;38;{row}m");
    let list = ui
        .press(click)
        .wait("7–8 steps × ")
        .press(click)
        .wait("step  score")
        .press("oa\x1b[<65;20;20M")
        .settled("2 of");
    let copied = ui.press(":copy_command\r").settled("Copied: prmscope");
    let above_the_footer = copied.trim_end().rsplit_once('\n').unwrap().0;
    let command =
        above_the_footer.split_once("Copied: prmscope ").unwrap().1.replace('\n', " ").replace('\'', "");
    let mut again =
        Terminal::open_with(&sandbox, (160, 48), &[], &command.split_whitespace().collect::<Vec<_>>());
    let below_the_header =
        |screen: &str| screen.split_once('\n').unwrap().1.split_inclusive('\n').take(44).collect::<String>();
    assert_eq!(
        below_the_header(&again.wait("step  score").press("j").settled("2 of")),
        below_the_header(&list)
    );
}

#[test]
fn the_copied_command_and_a_run_opened_later_keep_every_flag_that_still_holds() {
    let sandbox = Sandbox::new();
    sandbox.write("one.jsonl", r#"{"steps": ["a"], "labels": [false], "scores": [0.6], "level": "easy"}"#);
    sandbox.write("two.jsonl", r#"{"steps": ["b"], "labels": [false], "scores": [0.6]}"#);
    let general = ["--seed=7", "--cut=0.7", "--agg=mean", "--count=all", "--margin=0.2", "--precision=exact"];
    let (of_the_run, of_the_model) = (["--filter=level=easy"], ["--family=trl", "--separator=X"]);
    let model = ["--model", &fixture("models/trl")];
    let arguments = [&["one.jsonl"], &general[..], &of_the_run, &of_the_model, &model].concat();
    let mut ui = Terminal::open_with(&sandbox, (160, 48), &[("HF_HUB_OFFLINE", "1")], &arguments);
    let mut copies = 0;
    let mut assert_copies = |ui: &mut Terminal, kept: &[&[&str]], dropped: &[&str]| {
        const COPY: &str = "\x1b]52;c;";
        copies += 1;
        ui.press(":copy_command\r").wait("Copied");
        // The screen wraps the command wherever the checkout's path makes it, and the clipboard does not.
        let output = ui.output();
        let sent = output.split(COPY).nth(copies).unwrap().split('\x1b').next().unwrap();
        let words = shlex::split(&from_base64(sent)).unwrap();
        let has = |flag: &&str| words.iter().any(|word| word == flag);
        assert!(kept.concat().iter().all(has) && !dropped.iter().any(has), "{words:?}");
    };
    assert_copies(ui.wait("[Grid]"), &[&general, &of_the_run, &of_the_model], &["--theme=dark"]);
    ui.press("\x0ftwo.jsonl\r")
        .until("the next run", |screen| screen.contains("2/2") && !screen.contains("Copied"));
    assert_copies(&mut ui, &[&general, &of_the_model], &of_the_run);
    ui.press("oM")
        .wait("Live model")
        .press("another\r")
        .wait("Model")
        .press("\x15./absent\r")
        .wait("Any key");
    assert_copies(ui.press(" "), &[&general], &of_the_model);
}

#[test]
fn the_copied_command_of_a_comparison_with_another_file_opens_whichever_scorer_is_in_front() {
    let sandbox = Sandbox::new();
    for (file, score) in [("new.jsonl", 0.6), ("old.jsonl", 0.4)] {
        sandbox.write(
            file,
            format!(r#"{{"steps": ["a", "b"], "labels": [true, false], "scores": [0.9, {score}]}}"#),
        );
    }
    for keys in [":copy_command\r", ":scorer\r:copy_command\r"] {
        let mut ui = Terminal::open(&sandbox, &["new.jsonl", "--against", "old.jsonl"]);
        let output = ui.wait("[Grid]").press(keys).wait("Copied").output();
        let sent = output.split("\x1b]52;c;").nth(1).unwrap().split('\x1b').next().unwrap();
        let words = shlex::split(&from_base64(sent)).unwrap();
        let arguments: Vec<&str> = words[1..].iter().map(String::as_str).collect();
        assert!(arguments.contains(&"--against=old.jsonl"), "{arguments:?}");
        Terminal::open(&sandbox, &arguments).wait("[Grid]");
    }
}

fn from_base64(text: &str) -> String {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bits: String =
        text.chars().filter_map(|digit| DIGITS.find(digit)).map(|six| format!("{six:06b}")).collect();
    let bytes = (0..bits.len() / 8).map(|byte| u8::from_str_radix(&bits[8 * byte..][..8], 2).unwrap());
    String::from_utf8(bytes.collect()).unwrap()
}

#[test]
fn a_config_remaps_keys_everywhere_and_a_growing_file_keeps_the_selection() {
    let sandbox = Sandbox::new();
    sandbox.write("config/prmscope/config.toml", "[keys]\nsort = 'f2'\n");
    let line =
        |id: &str, score: f64| format!("{{\"id\": \"{id}\", \"labels\": [false], \"scores\": [{score}]}}\n");
    sandbox.write("run.jsonl", line("first", 0.9) + &line("second", 0.8));
    let mut ui = Terminal::open(&sandbox, &["run.jsonl", "--follow", "--view", "chains"]);
    ui.wait("F2 order").press("j").wait("▸ second");
    sandbox.write("run.jsonl", sandbox.read("run.jsonl") + &line("third", 1.0) + "{\"id\": \"half");
    let screen = ui.settled("3 of 3");
    assert!(screen.contains("▸ second") && !screen.contains("skipped"));
}

#[test]
fn text_from_a_file_is_never_obeyed() {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", r#"{"id": "\u001b]0;x\u0007", "problem": "\u202e数学 $\\frac{1}{2}$", "steps": ["a\u001b[2Jb\u200b"], "labels": [false], "scores": {"\u009b": [1]}}"#);
    let mut ui = Terminal::open(&sandbox, &["run.jsonl", "--model", &fixture("models/trl")]);
    let screen = ui.wait("Wrong steps").press("\r\r").settled("a‹ESC›[2Jb‹U+200B›");
    assert_has(&screen, "‹U+202E›数学 1/2");
    ui.press(":raw\r").wait(r"$\frac{1}{2}$");
    for said in [
        ui.output(),
        sandbox.ok(&["report", "run.jsonl"]),
        sandbox.ok(&["report", "run.jsonl", "--json"]),
        sandbox.ok(&["convert", "run.jsonl"]),
    ] {
        assert!(!said.contains(['\u{202e}', '\u{9b}', '\u{200b}', '\x07']));
    }
}

#[test]
fn a_run_that_is_opened_later_is_followed_and_compared_as_the_first_was() {
    let sandbox = Sandbox::new();
    let line = |id: &str, score: f64| {
        format!(
            r#"{{"id": "{id}", "steps": ["{id}", "b"], "labels": [true, false], "scores": [0.9, {score}]}}"#
        ) + "\n"
    };
    sandbox.write("old.jsonl", line("a", 0.4) + &line("b", 0.4));
    sandbox.write("new.jsonl", line("a", 0.6));
    sandbox.write("later.jsonl", line("a", 0.7));
    sandbox.write("other.jsonl", line("z", 0.7));
    let arguments = ["new.jsonl", "--against", "old.jsonl", "--follow"];
    let mut ui = Terminal::open_with(&sandbox, (160, 48), &[("HF_HUB_OFFLINE", "1")], &arguments);
    ui.wait("[Grid]").press("\x0flater.jsonl\r").wait(" 2/2").wait("chains 1");
    sandbox.write("later.jsonl", line("a", 0.7) + &line("b", 0.7));
    ui.wait("chains 2").press("5").wait("(old)");
    let command = ui.press(":copy_command\r").settled("Copied");
    assert!(command.contains("--against=old.jsonl") && command.contains("--follow"), "{command}");
    ui.press("\x0fother.jsonl\r").wait("not compared with old.jsonl");
    ui.press("\x0fsample:archive\r").wait(" 4/4");
    assert!(!ui.press(":copy_command\r").settled("Copied").contains("--follow"));
}
