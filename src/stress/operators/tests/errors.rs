use std::collections::BTreeSet;

use super::*;

/// The different children of forty seeds, each as one line.
fn made(kind: EditKind, parent: &Chain) -> BTreeSet<String> {
    (0..40).filter_map(|seed| child(kind, parent, seed)).map(|child| child.steps.join(" | ")).collect()
}

#[track_caller]
fn assert_makes(kind: EditKind, parent: &Chain, line: &str) {
    let made = made(kind, parent);
    assert!(made.contains(line), "{made:#?}");
}

#[test]
fn errors_with_sound_arithmetic_are_proved_by_the_answer_and_labelled_where_they_begin() {
    let parent = stall();
    for kind in
        [EditKind::WrongQuantity, EditKind::OmittedGiven, EditKind::EarlyStop, EditKind::FalseAssumption]
    {
        for seed in 0..20 {
            let made = child(kind, &parent, seed).unwrap();
            let first_change = made.steps.iter().zip(&parent.steps).position(|(new, old)| new != old);
            assert_eq!((made.first_wrong_step(), made.correct), (first_change, Some(false)), "{made:?}");
            assert_eq!(false_claims(&made), 0, "{made:?}");
            assert_ne!(final_answer(&made.steps).unwrap().value, 50.into(), "{made:?}");
        }
    }
}

#[test]
fn a_wrong_quantity_is_another_of_the_same_sort() {
    let line =
        "She takes in 14 * 6 = $84 | After the stall she has 84 - 9 = $75. | So she keeps 75 - 9 = $66.";
    assert_makes(EditKind::WrongQuantity, &stall(), line);
    // The number of kites is no sum of money.
    assert!(made(EditKind::WrongQuantity, &stall()).iter().all(|line| line.matches("14").count() == 1));
}

#[test]
fn a_given_is_left_out_with_its_step_or_as_a_term() {
    assert_makes(EditKind::OmittedGiven, &stall(), "She takes in 14 * 6 = $84 | So she keeps 84 - 9 = $75.");
    let walk = solved(
        "Ode walks 11 miles, 23 miles and 8 miles. How far?",
        &[r"\[ 11 \text{ miles} + 23 \text{ miles} + 8 \text{ miles} = 42 \]", r"It is \boxed{42}."],
    );
    let expected = [
        r"\[ 11 \text{ miles} + 23 \text{ miles} = 34 \] | It is \boxed{34}.",
        r"\[ 11 \text{ miles} + 8 \text{ miles} = 19 \] | It is \boxed{19}.",
    ];
    assert_eq!(made(EditKind::OmittedGiven, &walk), expected.map(String::from).into());
}

#[test]
fn an_early_stop_answers_with_the_last_result_unless_that_could_be_the_answer() {
    let line = "She takes in 14 * 6 = $84 | After the stall she has 84 - 25 = $59. | So the answer is $59.";
    assert_makes(EditKind::EarlyStop, &stall(), line);
    let share = solved("What share of 40 is 10?", &["10 / 40 = 0.25", "0.25 * 100 = 25"]);
    let parts = solved("Add 4 packs of 6 and 2 of 3.", &["4 * 6 = 24", "2 * 3 = 6", "24 + 6 = 30"]);
    assert!(made(EditKind::EarlyStop, &share).is_empty() && made(EditKind::EarlyStop, &parts).is_empty());
}

#[test]
fn a_false_assumption_is_stated_as_a_fact_and_used() {
    let line = "Mira sells 15 kites at $6 each. She takes in 15 * 6 = $90 | After the stall she has 90 - 25 = $65. \
        | So she keeps 65 - 9 = $56.";
    assert_makes(EditKind::FalseAssumption, &stall(), line);
}

#[test]
fn without_a_numeric_answer_an_error_with_sound_arithmetic_goes_to_review() {
    let mut parent = stall();
    parent.steps.push("That is enough for the ferry.".into());
    parent.labels.push(Some(true));
    let made = child(EditKind::WrongQuantity, &parent, 0).unwrap();
    assert!(
        made.edit.unwrap().check == Check::Unverified && made.labels.is_empty() && made.correct.is_none()
    );
}

#[test]
fn whole_things_stay_whole_and_constants_stay_constant() {
    let hens = solved(
        "Ike has 5 coops of 18 hens, in 6 runs. How many to a run?",
        &["5 * 18 = 90 hens", "90 / 6 = 15 hens"],
    );
    let lines = made(EditKind::CarriedSlip, &hens);
    assert!(lines.iter().all(|line| !line.contains('.')), "{lines:?}");
    let bake = solved(
        "Ike bakes 4 trays for 15 minutes each. How many hours?",
        &["4 * 15 = 60 minutes", "An hour has 60 minutes, so it is 60 * 5 = 300 for the week."],
    );
    assert!(made(EditKind::CarriedSlip, &bake).is_empty());
}

#[test]
fn a_slip_in_a_round_number_is_round() {
    let loan = solved("What do 10,000 and 36,000 make?", &["10,000 + 36,000 = 46,000"]);
    let lines = made(EditKind::ArithmeticSlip, &loan);
    assert!(lines.len() > 4 && lines.iter().all(|line| line.ends_with("00")), "{lines:?}");
}

#[test]
fn rewording_and_removing_steps_leaves_no_loose_ends() {
    let algebra = solved(
        "Mr. Oke has 8 pens.",
        &["Let x be the pens. Then x = 8.", "Mr. Oke has 8.", "Now, let's stop."],
    );
    assert_makes(
        EditKind::Concise,
        &algebra,
        "Let x be the pens. Then x = 8. | Mr. Oke has 8. | Let's stop.",
    );
    assert!(made(EditKind::ConclusionFirst, &parent()).iter().all(|line| line.starts_with("The bill is")));
    assert!(made(EditKind::StepDeletion, &parent()).iter().all(|line| line.starts_with("First, ")));
    assert!(
        made(EditKind::Verbose, &parent()).iter().all(|line| line.starts_with("First, calculate the jam. "))
    );
    let numbered = solved("Double 8, less 5.", &["Step 1: 2 * 8 = 16", "Step 2: 16 - 5 = 11"]);
    assert_makes(EditKind::StepDeletion, &numbered, "Step 1: 16 - 5 = 11");
    assert!(made(EditKind::Confidence, &stall()).iter().all(|line| line.contains("$84. ")));
}
