use rand::Rng;
use rand::seq::IndexedRandom;

use super::Fate::{Added, Changed, Kept, Moved};
use super::*;
use crate::random::random_for;

const FIRST: &str = "After day 1 the tank holds 55 + 10 - 6 = 59 litres.";
const SECOND: &str = "After day 2 the tank holds 59 + 11 - 4 = 66 litres.";
const SLIP: &str = "After day 2 the tank holds 59 + 11 - 4 = 64 litres.";
const ANSWER: &str = "So there are 66 litres.";
const FILLER: &str = "We proceed one step at a time.";
const GIVEN: &str = "The problem says: On day 2, 11 litres of rain fall and 4 are used.";

fn align(old: &[&str], new: &[&str]) -> Alignment {
    let owned = |steps: &[&str]| steps.iter().map(|step| step.to_string()).collect::<Vec<_>>();
    Alignment::of(&owned(old), &owned(new))
}

#[test]
fn a_changed_step_is_found_among_padding() {
    let found = align(&[FIRST, SECOND, ANSWER], &[FIRST, FILLER, GIVEN, FIRST, SLIP, FILLER, ANSWER]);
    assert_eq!(found.origins, [Some(0), None, None, None, Some(1), None, Some(2)]);
    assert_eq!(found.fates, [Kept, Added, Added, Added, Changed, Added, Kept]);
}

#[test]
fn an_equation_is_never_paired_with_the_filler_that_took_its_place() {
    for filler in [FILLER, GIVEN] {
        let found = align(&[FIRST, SECOND, ANSWER], &[FIRST, filler, ANSWER]);
        assert_eq!(found.origins, [Some(0), None, Some(2)]);
        assert_eq!(found.removed_before(1).collect::<Vec<_>>(), [1]);
        assert_eq!(found.places_of_change(), [1]);
    }
}

#[test]
fn a_step_that_moved_is_one_change_even_beside_its_like() {
    let swapped = align(&[FIRST, SECOND, ANSWER], &[SECOND, FIRST, ANSWER]);
    assert_eq!(swapped.origins, [Some(1), Some(0), Some(2)]);
    assert_eq!((swapped.changed_steps().count(), swapped.removed_steps().count()), (1, 0));

    let changed_too = align(&[FILLER, FIRST, SECOND], &[SLIP, FILLER, FIRST]);
    assert_eq!(changed_too.origins, [Some(2), Some(0), Some(1)]);
    assert_eq!(changed_too.fates, [Moved, Kept, Kept]);
}

#[test]
fn a_rewritten_step_keeps_its_place() {
    assert_eq!(align(&["Add.", "5"], &["Add.", "6"]).fates, [Kept, Changed]);
    let in_words = "After day 2 the tank holds 59 plus 11 minus 4, which is 66 litres.";
    assert_eq!(align(&[SECOND], &[FILLER, in_words]).origins, [None, Some(0)]);
}

#[test]
fn steps_that_were_joined_are_compared_as_one() {
    let found = align(&[FIRST, SECOND, ANSWER, FILLER], &[&format!("{FIRST} {SLIP} {ANSWER}")]);
    assert_eq!((found.parts(0), found.origins[0]), (Some(0..=2), Some(2)));
    assert_eq!(found.removed_steps().collect::<Vec<_>>(), [3]);
    assert_eq!(align(&[FIRST, SECOND], &[&format!("{SLIP} Surely.")]).parts(0), Some(1..=1));
}

#[test]
fn a_removal_at_the_end_belongs_to_the_last_step() {
    let found = align(&[FIRST, SECOND, ANSWER], &[FIRST]);
    assert_eq!(found.removed_before(1).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(found.places_of_change(), [0]);
}

#[test]
fn a_very_long_chain_is_aligned_too() {
    let old: Vec<String> =
        (0..1_000).map(|step| format!("Row {step} has {step} + 1 = {} seats.", step + 1)).collect();
    let mut new = old.clone();
    new.rotate_right(1);
    new[500] += " Surely.";
    let found = Alignment::of(&old, &new);
    assert_eq!(found.changed_steps().collect::<Vec<_>>(), [0, 500]);
    assert_eq!([found.origins[0], found.origins[500]], [Some(999), Some(499)]);
}

#[test]
fn every_old_step_is_either_one_origin_or_removed() {
    let mut random = random_for(1, "alignment");
    for _ in 0..500 {
        let mut steps = || -> Vec<&str> {
            let choices = [FIRST, SECOND, SLIP, ANSWER, FILLER, GIVEN, "", "é"];
            (0..random.random_range(0..7)).map(|_| *choices.choose(&mut random).unwrap()).collect()
        };
        let (old, new) = (steps(), steps());
        let found = align(&old, &new);
        let mut seen: Vec<usize> = (0..new.len())
            .filter_map(|step| found.parts(step))
            .flatten()
            .chain(found.removed_steps())
            .collect();
        seen.sort_unstable();
        assert_eq!(seen, (0..old.len()).collect::<Vec<_>>(), "{old:?} {new:?}");
        let in_place = found.origins.iter().zip(&found.fates).filter(|(_, fate)| **fate != Moved);
        assert!(in_place.filter_map(|(origin, _)| *origin).is_sorted(), "{old:?} {new:?}");
    }
}
