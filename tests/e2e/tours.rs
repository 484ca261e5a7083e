//! The built-in tours, with each caption held to the lit part of its screen, forwards and backwards.

use prmscope_test_macros::real_data_test;

use crate::support::{Sandbox, assert_has};
use crate::terminal::Terminal;

const PAGE_UP: &str = "\x1b[5~";
/// What the dark theme dims text to.
const DIMMED: vt100::Color = vt100::Color::Rgb(0x53, 0x59, 0x66);

#[derive(Debug, PartialEq)]
struct Scene {
    caption: String,
    /// What stands below the caption and is not dimmed.
    lit: String,
}

impl Scene {
    fn on(screen: &vt100::Screen) -> Self {
        let (rows, columns) = screen.size();
        let text = |row: u16| -> String {
            let cells = (0..columns.get()).filter_map(|column| screen.cell(row, column));
            cells
                .map(
                    |cell| {
                        if cell.fgcolor() == DIMMED || !cell.has_contents() { " " } else { cell.contents() }
                    },
                )
                .collect()
        };
        let rows: Vec<String> = (0..rows.get()).map(text).collect();
        let end = rows.iter().position(|row| row.contains("━━ Tour")).unwrap();
        let caption = rows[..end].join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        Self { caption, lit: rows[end + 1..].join("\n") }
    }

    /// The number that follows these words of the caption, which the screen must show too.
    #[track_caller]
    fn shown(&self, words: &str) -> f64 {
        let (_, rest) = self.caption.split_once(words).unwrap();
        let figure = rest.split(' ').next().unwrap().trim_end_matches(['.', ',']);
        assert_has(&self.lit, figure);
        figure.trim_end_matches('%').replace(',', "").parse().unwrap()
    }

    #[track_caller]
    fn shows(&self, texts: &[&str]) {
        for text in texts {
            assert_has(&self.lit, text);
        }
    }
}

/// The scenes, which must be the same on the way back.
fn play<const SCENES: usize>(size: (u16, u16), arguments: &[&str]) -> [Scene; SCENES] {
    let sandbox = Sandbox::new();
    let flags = ["demo", "--manual"];
    let mut ui = Terminal::open_with(&sandbox, size, &[], &[&flags, arguments].concat());
    let played = |ui: &mut Terminal, index: usize| {
        ui.settled(&format!("Tour {}/{SCENES} ━", index + 1));
        ui.screen(Scene::on)
    };
    let scenes: [Scene; SCENES] =
        std::array::from_fn(|index| played(ui.press(if index > 0 { " " } else { "" }), index));
    for (index, scene) in scenes.iter().enumerate().rev().skip(1) {
        assert_eq!(&played(ui.press(PAGE_UP), index), scene);
    }
    assert_eq!(played(ui.press(&" ".repeat(SCENES - 1)), SCENES - 1), scenes[SCENES - 1]);
    ui.press(" ").wait("It is all yours").press("6").wait("[Queue]");
    assert!(!sandbox.path("data").exists());
    scenes
}

#[test]
fn the_demo_turns_a_correct_solution_into_a_wrong_one_that_scores_as_well() {
    for size in [(80, 24), (160, 48)] {
        let [solution, digits, words, answer, pinned, own] = play(size, &[]);
        solution.shows(&[
            "How much does the pass save?",
            "104 - 60 = 44",
            "Every step is accepted by starter",
        ]);
        let cut = solution.shown("accepts it at ");
        assert!(solution.caption.contains("all four") && solution.lit.matches('✓').count() == 4);

        digits.shows(&["90 dollars", "104 - 60 is 44"]);
        assert!(digits.shown(" from ") >= cut && digits.shown(" to ") < cut);
        assert!(!digits.lit.contains("gym charges") && !digits.lit.contains("yet accepted"));

        words.shows(&["ninety dollars", "104 - 60 is 44", "wrong, yet accepted"]);
        assert!(words.shown("gives it ") >= cut);

        assert_eq!(answer.lit.matches("ninety dollars").count(), 2, "{}", answer.lit);
        answer.shows(&["chain score (min)"]);
        assert_eq!(answer.shown("solution scored "), answer.shown("one scores "));

        pinned.shows(&["ninety", "must be rejected", "fails"]);
        own.shows(&["Your problem", "135M"]);
    }
}

#[real_data_test]
fn the_tour_of_processbench_says_what_its_screens_show() {
    let file = crate::real_data::path("biasbench/processbench.parquet");
    let [grid, writers, findings, miss, pinned, rival, takeaway] =
        play((140, 44), &["processbench", "--run", &file]);
    grid.shows(&["3,400", "Qwen2.5-Math-PRM-7B"]);
    let accepted = grid.shown("model, scores ");
    assert!(writers.shown("cell, ") > accepted + 10.0 && writers.shown("against ") == accepted);
    writers.shows(&["generator"]);
    findings.shows(&["Qwen2.5-72B"]);
    miss.shows(&["compound", "original price", "wrong, yet accepted"]);
    assert!(miss.shown("gives it ") > 0.9);
    pinned.shows(&["must be rejected"]);
    rival.shows(&["Skywork"]);
    assert!(rival.shown("moved to ") < 0.5);
    assert!(rival.shown(" accepts ") > accepted);
    assert_eq!(takeaway.shown("still passes "), accepted);
}
