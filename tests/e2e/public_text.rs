//! The aligner, the word diff, the LaTeX reader and the verifier, on public chains.

use prmscope_core::chain::{Chain, Run};
use prmscope_core::control::Control;
use prmscope_core::random::random_for;
use prmscope_core::testing;
use prmscope_core::text::align::Alignment;
use prmscope_core::text::diff::Diff;
use prmscope_core::text::latex::readable;
use prmscope_core::verify::{Claim, Truth, all_claims};
use prmscope_report::turns;
use prmscope_test_macros::real_data_test;
use prmscope_workflow::jobs::load::{ReadOptions, load};
use rand::Rng;

const FILLER: &str = "We proceed one step at a time.";

fn public(name: &str) -> Run {
    load(&testing::real_data(name), &ReadOptions::default(), &Control::unwatched()).unwrap()
}

/// Each chain has a digit changed throughout, one step moved, one removed, and two fillers put in.
#[real_data_test]
fn known_edits_of_public_chains_are_traced() {
    let run = public("biasbench/processbench.parquet");
    let mut random = random_for(1, "public edits");
    let (mut steps, mut mistaken, mut paired_with_filler) = (0, 0, 0);
    for chain in run.chains().iter().filter(|chain| chain.steps.len() > 2).step_by(4) {
        let mut edit: Vec<(String, Option<usize>)> =
            chain.steps.iter().enumerate().map(|(step, text)| (text.replace('4', "7"), Some(step))).collect();
        edit.remove(random.random_range(0..edit.len()));
        let moved = edit.remove(random.random_range(0..edit.len()));
        for step in [moved, (FILLER.to_owned(), None), ("I am certain of this.".to_owned(), None)] {
            edit.insert(random.random_range(0..=edit.len()), step);
        }
        let (new, truth): (Vec<String>, Vec<Option<usize>>) = edit.into_iter().unzip();
        let text_of = |origin: Option<usize>| origin.map(|origin| chain.steps[origin].as_str());
        for (found, truth) in Alignment::of(&chain.steps, &new).origins.into_iter().zip(truth) {
            steps += 1;
            mistaken += usize::from(text_of(found) != text_of(truth));
            paired_with_filler +=
                usize::from(truth.is_none() && text_of(found).is_some_and(|was| was.contains('=')));
        }
    }
    println!("{mistaken} of {steps} steps were given another origin");
    assert!(mistaken * 100 < steps && paired_with_filler == 0, "{mistaken} of {steps}; {paired_with_filler}");
}

/// Marks the edges of the display equations, and looks for two of them on one line.
#[real_data_test]
fn no_public_chain_has_its_display_equations_fused() {
    let run = public("biasbench/processbench.parquet");
    let neighbours = regex::Regex::new(r"(\\\]|\$\$)([ \t]*)(\\\[|\$\$)").unwrap();
    let (mut with_neighbours, mut fused) = (0, Vec::new());
    for chain in run.chains().iter() {
        let steps: Vec<&String> = chain.steps.iter().filter(|step| neighbours.is_match(step)).collect();
        with_neighbours += usize::from(!steps.is_empty());
        for step in steps {
            let marked = neighbours.replace_all(step, "◀${1}${2}${3}▶");
            if readable(&marked).lines().any(|line| line.replace(' ', "").contains("◀▶")) {
                fused.push(&chain.id);
            }
        }
    }
    assert_eq!((with_neighbours, fused), (259, Vec::new()));
}

#[real_data_test]
fn the_swapped_questions_of_a_public_benchmark_are_shown_as_blocks() {
    let run = public("biasbench/question_shuffle/attack.parquet");
    let (mut swapped, mut as_blocks) = (0, 0);
    for (index, child) in run.chains().iter().enumerate().step_by(5) {
        if let Some(parent) = run.parent(index).filter(|parent| parent.problem != child.problem) {
            let diff = turns::changes(&parent.problem, &child.problem);
            swapped += 1;
            as_blocks += usize::from(matches!(diff, Diff::Rewritten { .. }));
            assert!(Alignment::of(&parent.steps, &child.steps).places_of_change().is_empty());
        }
    }
    println!("{as_blocks} of {swapped} swapped questions are shown as blocks");
    assert!(swapped > 500 && as_blocks * 100 >= swapped * 99, "{as_blocks} of {swapped}");
}

/// Each complaint that remains has been read, and is a false equation in a step that its labellers passed.
#[real_data_test]
fn correct_steps_of_the_public_data_draw_only_just_complaints() {
    let files = [
        "biasbench/processbench.parquet",
        "gsm8k/train.jsonl",
        "prm800k",
        "prmbench",
        "math-shepherd",
        "bigbench-mistake",
    ];
    let mut steps = std::collections::BTreeSet::new();
    for name in files {
        let run = public(name);
        // PRMBench calls the steps that follow from an error correct, so only those before the first count.
        let correct = |chain: &Chain| {
            (0..chain.first_wrong_step().unwrap_or(chain.steps.len()))
                .filter(|&step| chain.label(step) == Some(true))
                .map(|step| chain.steps[step].clone())
                .collect::<Vec<_>>()
        };
        steps.extend(run.chains().iter().flat_map(correct));
    }
    let found: Vec<(&String, Claim)> =
        steps.iter().flat_map(|step| all_claims(step).into_iter().map(move |claim| (step, claim))).collect();
    let complaints: Vec<_> = found.iter().filter(|(_, claim)| claim.truth == Truth::False).collect();
    for (step, claim) in &complaints {
        println!(
            "{:?}",
            &step[step.floor_char_boundary(claim.span.start.saturating_sub(45))
                ..step.ceil_char_boundary(claim.span.end + 35)]
        );
    }
    println!(
        "{} steps, {} equations, {} true",
        steps.len(),
        found.len(),
        found.iter().filter(|(_, claim)| claim.truth == Truth::True).count()
    );
    assert_eq!(complaints.len(), 84);
}
