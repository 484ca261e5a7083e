//! Any text, any keys and any window size: nothing panics, and nothing hidden reaches the screen.

use crossterm::event::{Event as Input, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use prmscope_core::chain::{CRITIQUE, FieldSummary, Run, Track};
use prmscope_core::control::Control;
use prmscope_core::random::{Random, random_for};
use prmscope_workflow::jobs::load;
use prmscope_workflow::jobs::origin::{self, Opened};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::harness::{Harness, chains};
use crate::dialog::{Dialog, Purpose};
use crate::event::Event;
use crate::jobs::Slot;
use crate::keys::{Binding, Scope, bindings};
use crate::tab::TabId;
use crate::theme::Palette;

fn any_text(random: &mut Random) -> String {
    let pieces = [
        "\x1b[2J",
        "\u{202E}",
        "\n",
        " ",
        "数学",
        "👩\u{200D}🔬",
        "e\u{301}",
        r"$\frac{1}{",
        "2 + 2 = 4",
        "\t",
        "\r",
        "averylongwordwithoutanybreaks",
        "\u{301}",
    ];
    (0..[0, 1, 5, 60][random.random_range(0..4)]).map(|_| *pieces.choose(random).unwrap()).collect()
}

pub fn click(column: u16, row: u16) -> Input {
    let kind = MouseEventKind::Down(MouseButton::Left);
    Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}

#[test]
fn a_click_that_comes_with_the_key_before_it_lands_on_what_that_key_opened() {
    for row in 0..24 {
        let [apart, together] = [true, false].map(|is_drawn_between| {
            let mut ui = Harness::new(vec![Run::new("run", chains(0..30))]);
            ui.press(":chains");
            ui.draw(80, 24);
            ui.press("enter");
            if is_drawn_between {
                ui.draw(80, 24);
            }
            ui.app.update(Event::Input(click(20, row)));
            ui.press("e");
            ui.draw(80, 24)
        });
        assert_eq!(apart, together, "row {row}");
    }
}

fn harness(random: &mut Random) -> Harness {
    let options = prmscope_formats::ReadOptions { limit: Some(30), ..Default::default() };
    let formats =
        ["chains-v1.jsonl", "formats/candidates.jsonl", "formats/pymap.dat", "formats/tuple-keys.json"]
            .map(prmscope_core::testing::fixture);
    let (mut runs, mut origins) = (Vec::new(), Vec::new());
    let paths = [load::sample_paths(), formats.to_vec()].concat();
    for opened in origin::open_all(&paths, &options, &Control::unwatched()).unwrap() {
        let Opened::Run(mut run, origin) = opened else { panic!("every fixture opens") };
        let field = FieldSummary { path: any_text(random), shape: "text", example: any_text(random) };
        run.reading.fields.push(field);
        run.reading.doubts.push(any_text(random));
        runs.push(*run);
        origins.push(origin);
    }
    runs[0].change(|chains| {
        for chain in chains {
            chain.steps.iter_mut().for_each(|text| *text = any_text(random));
            (chain.problem, chain.id) = (any_text(random).into(), any_text(random));
            chain.fields.insert("topic", any_text(random).into());
            chain.fields.insert(CRITIQUE, any_text(random).into());
            chain.tracks.push(Track::of_whole_chain("whole", Ok(0.5)));
        }
    });
    runs.push(Run::new("empty", Vec::new()));
    let mut ui = Harness::new(runs);
    for (tab, origin) in ui.app.tabs.iter_mut().zip(origins) {
        tab.reading.origin = origin;
        tab.offer_fields(&mut ui.app.shell);
    }
    ui.app.shell.theme.palette = *[Palette::Dark, Palette::Mono].choose(random).unwrap();
    ui.app.current = TabId(random.random_range(0..ui.app.tabs.len() + 3).saturating_sub(3));
    ui
}

#[test]
fn no_text_keys_or_window_size_breaks_the_screen() {
    let all: Vec<&Binding> = bindings(Scope::ALL).collect();
    for seed in 0..std::env::var("PRMSCOPE_FUZZ_ROUNDS").map_or(3_000, |rounds| rounds.parse().unwrap()) / 100
    {
        let mut random = random_for(seed, "screens");
        let mut ui = harness(&mut random);
        for _ in 0..150 {
            let (width, height) = (random.random_range(1..130), random.random_range(1..45));
            let input = match random.random_range(0..16) {
                0..=2 => Input::Key(KeyCode::Enter.into()),
                3 => Input::Paste(any_text(&mut random)),
                4 => click(width / 2, [height / 2, height % 4][random.random_range(0..2)]),
                5 => Input::Key(
                    (*[KeyCode::Esc, KeyCode::Backspace, KeyCode::Down].choose(&mut random).unwrap()).into(),
                ),
                6 => Input::Key(KeyCode::Char(*[' ', 'o'].choose(&mut random).unwrap()).into()),
                7 => Input::Resize(width, height),
                _ => {
                    let binding = all.choose(&mut random).unwrap();
                    match ui.app.shell.keys.keys(binding.action).first() {
                        Some(key) => Input::Key(crossterm::event::KeyEvent::new(key.code, key.modifiers)),
                        None => {
                            ui.type_text(&format!(":{}", binding.name));
                            Input::Key(KeyCode::Enter.into())
                        }
                    }
                }
            };
            ui.app.update(Event::Input(input));
            // Any answer to it would make a folder here.
            ui.app.shell.dialog.take_if(|dialog| {
                matches!(dialog, Dialog::Prompt(prompt) if matches!(prompt.purpose, Purpose::DiagnosisFolder(_)))
            });
            // What would touch files or load a model never answers; the rest answers in any order, or later.
            for _ in 0..random.random_range(0..4) {
                let is_safe =
                    |slot: &Slot| !matches!(slot, Slot::Model | Slot::Open | Slot::Export | Slot::Store);
                let waiting: Vec<Slot> = ui.waiting().into_iter().filter(is_safe).collect();
                if let Some(&slot) = waiting.choose(&mut random) {
                    ui.finish(slot);
                }
            }
            // Input that arrives in one read has no drawing between.
            if random.random_bool(0.2) {
                continue;
            }
            let screen = ui.draw(width, height);
            assert!(
                !screen.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202E}'),
                "seed {seed}"
            );
            assert_eq!(screen.lines().count(), usize::from(height), "seed {seed}");
        }
    }
}
