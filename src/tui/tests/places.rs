//! Places and pages: always in sight, each reached by its key, and none of them a dead end.

use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_workflow::jobs::load;

use super::harness::{Harness, chains};
use super::reviewing::stored;
use crate::places::{PageId, Place};
use crate::tab::command_line::Opening;

fn plain() -> Harness {
    Harness::new(vec![Run::new("run", chains(0..40))])
}

fn with_samples() -> Harness {
    let options = prmscope_formats::ReadOptions { limit: Some(60), ..Default::default() };
    Harness::new(load::load_all(&load::sample_paths(), &options, &Control::unwatched()).unwrap())
}

fn go(ui: &mut Harness, keys: &str) {
    for key in keys.split(' ') {
        ui.press(key);
        ui.finish_all();
    }
}

#[test]
fn digits_and_tab_reach_every_page_under_the_same_header_and_footer() {
    let mut ui = plain();
    for (digit, place) in (1..).zip(Place::ALL) {
        go(&mut ui, &digit.to_string());
        for page in place.pages() {
            assert_eq!(ui.app.tab().page(), page);
            ui.app.shell.notice = None;
            let screen = ui.draw(80, 24);
            let rows: Vec<&str> = screen.lines().map(str::trim).collect();
            assert!(rows[0].ends_with("run run  scorer prm  cut 0.50  chains 40"), "{screen}");
            assert!(
                rows[1].starts_with("1 Explore  2 Findings  3 Try  4 Stress  5 Compare  6 Review"),
                "{screen}"
            );
            assert!(rows[2].contains(&format!("[{}]", page.title())), "{screen}");
            assert!(place.pages().all(|other| rows[2].contains(other.title())), "{screen}");
            assert!(rows[23].ends_with("? help  q quit"), "{screen}");
            go(&mut ui, "tab");
        }
    }
}

#[test]
fn every_name_of_view_opens_its_page() {
    let released = "grid cell chains metrics findings edits certificate compare ranking best-of-n training review \
                    agreement about";
    assert!(released.split(' ').all(|name| Opening::all().any(|(known, _)| known == name)));
    for &page in PageId::ALL {
        let mut ui = plain();
        ui.app.open(Opening::Page(page), None);
        ui.app.settle();
        ui.finish_all();
        assert_eq!(ui.app.tab().page(), page);
    }
}

#[test]
fn a_place_is_found_as_it_was_left_and_its_own_digit_leads_to_its_start() {
    let mut ui = plain();
    go(&mut ui, "enter down enter 4 tab 2 1");
    assert_eq!(ui.app.tab().chain_screen().unwrap().chain, 2);
    go(&mut ui, "4");
    assert_eq!(ui.app.tab().page(), PageId::Search);
    go(&mut ui, "esc");
    assert!(ui.app.tab().chain_screen().is_some());
    go(&mut ui, "1");
    assert!(ui.app.tab().stack.is_empty());
}

#[test]
fn a_page_that_was_left_follows_the_cut() {
    let mut ui = plain();
    go(&mut ui, ":metrics 2 ] 1");
    ui.assert_shows("cut 0.55");
    assert!(!ui.draw(120, 40).contains("at cut 0.5 "));
}

#[test]
fn no_digit_stores_a_verdict_outside_the_queue() {
    let mut ui = plain();
    for digit in ["1", "2", "3", "4", "5", "6", "7", "0"] {
        go(&mut ui, &format!(":chains enter {digit} 6 {digit}"));
    }
    // A queue that was left does not wait behind its place's digit.
    go(&mut ui, ":queue enter tab 1 6 2 :queue enter :grid 6 3");
    assert_eq!(stored(&mut ui), []);
    go(&mut ui, ":queue enter");
    assert!(!ui.draw(80, 24).contains("1 Explore"));
    go(&mut ui, "1");
    assert_eq!(stored(&mut ui).len(), 1);
}

#[test]
fn an_empty_page_offers_the_open_run_or_the_sample_that_fills_it() {
    let mut ui = with_samples();
    go(&mut ui, "4");
    ui.assert_shows("Switch to perturbations");
    go(&mut ui, "down enter");
    assert_eq!((ui.app.tab().run().name.as_str(), ui.app.tab().page()), ("perturbations", PageId::Edits));

    let mut ui = plain();
    go(&mut ui, ":training");
    ui.assert_shows("Open sample:training");
    go(&mut ui, "enter");
    assert_eq!((ui.app.tabs.len(), ui.app.tab().page()), (2, PageId::Training));
    ui.assert_shows("accuracy");
}

#[test]
fn an_empty_page_offers_to_clear_the_filter_that_empties_it() {
    let mut ui = plain();
    go(&mut ui, "/ z z z z z enter :metrics");
    ui.assert_shows("▸ Clear the filter");
    go(&mut ui, "enter");
    assert_eq!((ui.app.tab().spec.query.as_str(), ui.app.tab().page()), ("", PageId::Metrics));
}

#[test]
fn each_page_of_stress_runs_its_own_work_and_shows_the_result() {
    for (page, amount, name) in [
        (PageId::Edits, "3", "edits of run"),
        (PageId::Search, "16", "search of run"),
        (PageId::Attack, "200", "attack on run"),
        (PageId::Certificate, "16", "search of run"),
    ] {
        for start in ["enter", "S"] {
            let mut ui = plain();
            ui.app.open(Opening::Page(page), None);
            ui.app.settle();
            go(&mut ui, start);
            ui.type_text(amount);
            go(&mut ui, "enter");
            let tab = ui.app.tab();
            assert_eq!((tab.run().name.as_str(), tab.page()), (name, page));
            assert!(tab.has_unsaved_results(), "{name}");
            let Some(crate::screens::Screen::Page(shown)) = tab.screen() else { panic!("{name}") };
            assert!(shown.contents.offers.is_empty() && shown.contents.page.rows().count() > 0, "{name}");
        }
    }
}

#[test]
fn a_pinned_step_is_tested_from_its_page() {
    let mut ui = plain();
    go(&mut ui, "5 backtab");
    ui.assert_shows("No step is pinned yet.");
    go(&mut ui, "1 enter enter * 5");
    ui.assert_shows("1 pinned step");
    go(&mut ui, "home enter");
    ui.assert_shows("of 1 case");
}

#[test]
fn disagreements_are_listed_and_settled_from_their_page() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..1))]);
    for (name, answer) in [("first", "1"), ("second", "3")] {
        ui.app.shell.reviewer.name = name.to_owned();
        go(&mut ui, &format!(":grid R enter {answer}"));
    }
    go(&mut ui, ":disagreements");
    ui.assert_shows("Annotators differ on 1 item.");
    ui.assert_shows("first: label right");
    go(&mut ui, "enter");
    ui.assert_shows("Adjudicate 1 of 1");
}

#[test]
fn a_filter_that_does_not_fit_beside_the_other_values_gets_a_row_of_its_own() {
    let mut ui = plain();
    ui.press("/");
    ui.type_text("step.label=wrong step.text=all step.score>0.1");
    go(&mut ui, "enter");
    let screen = ui.draw(80, 24);
    let rows: Vec<&str> = screen.lines().map(str::trim).take(2).collect();
    let filter = "filter step.label=wrong step.text=all step.score>0.1";
    assert_eq!(rows, ["run run  scorer prm  cut 0.50  chains 20 of 40  steps 20", filter]);
}

#[test]
fn a_click_on_a_place_or_a_tab_goes_there() {
    let mut ui = plain();
    for (row, text, page) in [(1, "Stress", PageId::Edits), (2, "Attack", PageId::Attack)] {
        let column = ui.draw(80, 24).lines().nth(row).unwrap().find(text).unwrap();
        ui.app.update(crate::event::Event::Input(super::any_input::click(column as u16, row as u16)));
        assert_eq!(ui.app.tab().page(), page);
    }
}
