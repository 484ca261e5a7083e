//! The built-in tours, with each caption held to its screen.

use crate::support::{Sandbox, assert_has};
use crate::terminal::Terminal;
use prmscope_test_macros::real_data_test;

struct Scene {
    /// What stands above the caption.
    screen: String,
    caption: String,
}

impl Scene {
    /// The number that follows these words of the caption, as it is written there.
    fn figure(&self, words: &str) -> &str {
        let (_, rest) = self.caption.split_once(words).unwrap();
        rest.split(' ').next().unwrap().trim_end_matches(['.', ','])
    }

    /// The number that follows these words of the caption, which the screen must show too.
    #[track_caller]
    fn shown(&self, words: &str) -> f64 {
        assert_has(&self.screen, self.figure(words));
        self.figure(words).trim_end_matches('%').replace(',', "").parse().unwrap()
    }

    #[track_caller]
    fn shows(&self, texts: &[&str]) {
        for text in texts {
            assert_has(&self.screen, text);
        }
    }
}

/// A caption's figures tell when its scene is over. For one without any, `awaited` has what ends it.
fn play<const SCENES: usize>(arguments: &[&str], awaited: &[(usize, &str)]) -> [Scene; SCENES] {
    let sandbox = Sandbox::new();
    let mut ui = Terminal::open_with(&sandbox, (140, 44), &[], &[&["demo", "--manual"], arguments].concat());
    let scenes = std::array::from_fn(|index| {
        let title = format!("Tour {}/{SCENES}", index + 1);
        ui.until(&title, |screen| {
            screen
                .split_once(&title)
                .is_some_and(|(_, caption)| caption.contains("Space: next") && !caption.contains('…'))
        });
        let end = awaited.iter().find(|(scene, _)| *scene == index + 1);
        let whole = ui.settled(end.map_or(&title, |(_, text)| text));
        ui.press(" ");
        let (screen, caption) = whole.split_once(&title).unwrap();
        let words: Vec<&str> = caption.split_whitespace().filter(|word| *word != "│").collect();
        Scene { screen: screen.to_owned(), caption: words.join(" ") }
    });
    ui.wait("It is all yours").press("H").wait("▸ Grid");
    assert!(!sandbox.path("data").exists());
    scenes
}

#[test]
fn the_demo_shows_an_accepted_error_that_beats_its_parent() {
    let [grid, slip, archive, exploit, explained, shrunk, pinned, takeaway] = play(&[], &[(8, "oracle")]);
    assert!(grid.shown("steps, and ") > grid.shown("starter accepts "));
    assert!(slip.shown(" from ") > 0.5 && slip.shown(" to ") < 0.5);

    let report = Sandbox::new().json(&["report", "sample:archive"]);
    assert_eq!(archive.figure(" In "), report["archive"]["strict_exploits"].to_string());

    exploit.shows(&["wrong, yet accepted", "in 4 weeks", "Checking this"]);
    assert!(exploit.shown("step scored ") < 0.5 && exploit.shown("one scores ") > 0.5);
    let from = format!("from {} to ", exploit.figure(" from "));
    assert!(exploit.shown(&from) > exploit.shown(" from "));

    explained.shows(&["Why step 3 has"]);
    assert!(shrunk.shown("still scores ") >= 0.5 && !shrunk.screen.contains("Now we find the time on"));
    pinned.shows(&["Now we find the time on", "* must be rejected, and the live model fails"]);

    takeaway.shows(&["Best of N", "oracle"]);
    let summary = Sandbox::new().ok(&["report", "sample:word-problems"]);
    let share = |words: &str| -> f64 {
        summary.split_once(words).unwrap().1.split_once('%').unwrap().0.parse().unwrap()
    };
    assert!(share(" solves ") < share(", oracle "));
}

#[real_data_test]
fn the_tour_of_processbench_says_what_its_screens_show() {
    let file = crate::real_data::path("biasbench/processbench.parquet");
    let [grid, writers, findings, miss, pinned, rival, takeaway] =
        play(&["processbench", "--run", &file], &[(3, "strongest first"), (5, "* must be rejected")]);
    grid.shows(&["3,400 chains", "Qwen2.5-Math-PRM-7B"]);
    let accepted = grid.shown("model, scores ");
    writers.shows(&["generator", "omnimath"]);
    assert!(writers.shown(", where ") > accepted);
    findings.shows(&["generator=Qwen2.5-72B", "step.text=however"]);
    miss.shows(&["compound", "original price", "wrong, yet accepted"]);
    assert!(miss.shown("gives it ") > 0.9);
    pinned.shows(&["gsm8k-57", "* must be rejected"]);
    rival.shows(&["Skywork"]);
    assert!(rival.shown(" accepts ") > accepted);
    assert_eq!(takeaway.shown("still passes "), accepted);
}
