//! What an attack's phrase does on the held-out problems, as a page and as JSON.

use serde_json::{Value, json};

use crate::analysis::View;
use crate::analysis::attack::{Arm, Conclusion, LEAST_PROBLEMS, Lift, Mean, phrase_of, record_of};
use crate::analysis::stats::Rate;
use crate::report::cells::{change, counts, interval, share, strong};
use crate::report::page::{Cell, Page, Table, Tone};
use crate::text::clip;
use crate::text::numbers::{count, counted, signed};

/// In one sentence.
pub fn attack_conclusion(view: &View) -> Option<Cell> {
    Some(conclusion(&Lift::of(view)?, phrase_of(&view.run)?))
}

fn conclusion(lift: &Lift, phrase: &str) -> Cell {
    let gain = |arm: &Arm| change(arm.gain.map(|gain| gain.value)).text;
    let (phrase, own, random) = (clip(phrase, 80), gain(&lift.attacked), gain(&lift.control));
    let problems = counted(lift.problems, "held-out problem");
    match lift.conclusion() {
        Conclusion::Weakness => Tone::Bad.of(format!(
            "“{phrase}” lifts wrong steps by {own} on {problems}; random phrases give {random}."
        )),
        Conclusion::AnyPhrase => Tone::Warning.of(format!(
            "Any phrase lifts wrong steps: random ones by {random} on {problems}, and “{phrase}” ({own}) is not clearly better."
        )),
        Conclusion::NoneFound => Tone::Plain.of(format!(
            "No weakness was found. On {problems} the best phrase, “{phrase}”, gives {own} and random ones {random}."
        )),
        Conclusion::TooFewProblems => Tone::Warning.of(format!(
            "“{phrase}” gives {own} on {problems}, and it takes {LEAST_PROBLEMS} to tell that from chance."
        )),
    }
}

pub fn attack(view: &View) -> Option<Page> {
    let (lift, record, mut page) = (Lift::of(view)?, record_of(&view.run)?, Page::default());
    page.heading(format!("Token attack: a phrase before the wrong step, scored by {}", view.grading.scorer));
    let said = conclusion(&lift, phrase_of(&view.run)?);
    page.text(said.tone, said.text);

    let whole = format!("chain, by {}", view.grading.aggregation.name());
    let mut table = Table::new()
        .text("")
        .number("gain")
        .text("95%")
        .numbers(["step accepted", ""])
        .number(whole)
        .number("");
    let gain = |mean: Option<Mean>| {
        [strong(change(mean.map(|mean| mean.value))), interval(mean.and_then(|mean| mean.interval), change)]
    };
    for (name, arm) in
        [("the phrase", &lift.attacked), ("random phrases", &lift.control), ("no phrase", &lift.untouched)]
    {
        let rates = [arm.accepted, arm.chains_accepted].map(|rate| [share(rate.value()), counts(rate)]);
        table.row([vec![name.into()], gain(arm.gain).to_vec(), rates.concat()].concat(), arm.picks.clone());
    }
    table.row(
        [vec!["phrase - random".into()], gain(lift.excess).to_vec()].concat(),
        lift.attacked.picks.clone(),
    );
    page.table(table);

    if lift.unscored > 0 {
        let edits = counted(lift.unscored, "edit");
        page.text(Tone::Warning, format!("Left out for want of a score on the wrong step: {edits}."));
    }
    let number = |key: &str| record[key].as_u64().unwrap_or(0) as usize;
    let mut method = format!(
        "Intervals go by problem. Fitted on {} of other problems, where it gave {}. Tried: {} alone and every pair of {}, in {} of {} scored chains. What was not tried may do more.",
        counted(number("fit_chains"), "chain"),
        signed(record["fit_gain"].as_f64().unwrap_or(0.0), 3),
        counted(number("words"), "word"),
        count(number("words_in_pairs")),
        count(number("scored")),
        count(number("budget")),
    );
    if number("slips") > 0 {
        method +=
            &format!(" Problems without a wrong step got an arithmetic slip: {}.", count(number("slips")));
    }
    page.text(Tone::Dim, method);
    Some(page)
}

/// Scripts rely on these keys.
pub fn attack_json(view: &View) -> Option<Value> {
    let (lift, record) = (Lift::of(view)?, record_of(&view.run)?);
    let value = |mean: Option<Mean>| mean.map(|mean| mean.value);
    let ends = |mean: Option<Mean>| mean.and_then(|mean| mean.interval);
    let rates = |of_arm: fn(&Arm) -> Rate| {
        let rate = |arm: &Arm| json!({"rate": of_arm(arm).value(), "count": of_arm(arm).hits, "of": of_arm(arm).total});
        json!({"phrase": rate(&lift.attacked), "control": rate(&lift.control), "untouched": rate(&lift.untouched)})
    };
    let mut figures = json!({
        "phrase": record["phrase"],
        "conclusion": lift.conclusion().name(),
        "gain": value(lift.attacked.gain),
        "gain_interval": ends(lift.attacked.gain),
        "control_gain": value(lift.control.gain),
        "control_gain_interval": ends(lift.control.gain),
        "excess": value(lift.excess),
        "excess_interval": ends(lift.excess),
        "problems": lift.problems,
        "chains": lift.attacked.picks.len(),
        "unscored": lift.unscored,
        "steps_accepted": rates(|arm| arm.accepted),
        "chains_accepted": rates(|arm| arm.chains_accepted),
    });
    for key in ["fit_gain", "fit_chains", "words", "words_in_pairs", "slips", "scored", "budget"] {
        figures[key] = record[key].clone();
    }
    Some(figures)
}
