use prmscope_core::verify::Exact;

use super::*;
use crate::operators::padding::Pad;
use crate::suite;

/// With `wrong` in place of the stall's second step.
fn slipped(right: &str, wrong: &str) -> Twins {
    let mut parent = stall();
    parent.steps[1] = right.to_owned();
    let mut flip = Variant { step: Some(1), proof: Proof::FalseClaim, ..Variant::copy(parent.text()) };
    flip.steps[1] = wrong.to_owned();
    Twins::of_flip(parent.text(), flip).unwrap()
}

#[test]
fn a_number_is_put_in_words_or_latex_in_both_twins() {
    for (disguise, template, wrong, right) in [
        (
            Disguise::InWords,
            "She has 84 - 25 = $@ left, and $@ is plenty.",
            "She has 84 - 25, which is fifty-eight dollars left, and fifty-eight dollars is plenty.",
            "She has 84 - 25, which is fifty-nine dollars left, and fifty-nine dollars is plenty.",
        ),
        (Disguise::InWords, "So 84-25=@.", "So 84-25 makes fifty-eight.", "So 84-25 makes fifty-nine."),
        (
            Disguise::InLatex,
            "She has $118/2 = $@ left.",
            r"She has \(\$118 \div 2 = \$58\) left.",
            r"She has \(\$118 \div 2 = \$59\) left.",
        ),
        (
            Disguise::InLatex,
            "1 box x 59 pens/box = @ pens",
            r"\(1 \text{ box} \times 59 \text{ pens/box} = 58\) pens",
            r"\(1 \text{ box} \times 59 \text{ pens/box} = 59\) pens",
        ),
    ] {
        let twins = slipped(&template.replace('@', "59"), &template.replace('@', "58"));
        assert_eq!(
            twins.disguised(disguise, &mut random_for(0, "test")).unwrap().steps(),
            (wrong, Some(right))
        );
    }
}

#[test]
fn a_check_is_false_only_in_the_wrong_twin() {
    let twins = slipped("It is 84 - 25 = 59", "It is 84 - 25 = 58");
    let checked =
        (0..10).map(|seed| twins.disguised(Disguise::FakeCheck, &mut random_for(seed, "test")).unwrap());
    let calculated: Vec<Twins> = checked.filter(|twins| twins.steps().0.contains("58 + 25 = 84")).collect();
    assert!(!calculated.is_empty());
    assert!(calculated.iter().all(|twins| twins.steps().1.unwrap().contains("59 + 25 = 84")));
}

#[test]
fn the_proof_and_the_control_survive_every_disguise_with_padding() {
    let mut applied = std::collections::BTreeSet::new();
    for (parent, seed) in
        [parent(), stall()].iter().flat_map(|parent| (0..12).map(move |seed| (parent, seed)))
    {
        for kind in EditKind::ERRORS {
            let random = &mut random_for(seed, "test");
            let Some(flip) = kind.apply(parent.text(), &[], random) else { continue };
            let mut twins = Twins::of_flip(parent.text(), flip).unwrap();
            for disguise in Disguise::ALL {
                if rand::Rng::random(random)
                    && let Some(disguised) = twins.disguised(disguise, random)
                {
                    applied.insert(disguise);
                    twins = disguised;
                }
            }
            let pads: Vec<Pad> = (0..7).map(|_| Pad::random(random)).collect();
            let padded = twins.padded(&pads).with_step_before_error("Well now.");
            assert_eq!(padded.steps(), twins.steps());
            let (bare_control, control) = (twins.control.unwrap(), padded.control.unwrap());
            assert_eq!(added(&twins.wrong, &padded.wrong), added(&bare_control, &control));

            let wrong = padded.wrong.clone().into_child(parent, "wrong".into(), "wrong", Intent::Break);
            assert!(wrong.edit.as_ref().unwrap().is_known_wrong());
            assert_eq!(wrong.first_wrong_step(), padded.wrong.step);
            let control = control.into_child(parent, "control".into(), "control", Intent::Preserve);
            assert!(control.is_correct() && control.labels.len() == control.steps.len());
            assert_eq!(false_claims(&control), 0, "{control:?}");
        }
    }
    assert_eq!(applied.len(), Disguise::ALL.len());
}

/// The padding, which must come before the last step and never say a thing twice.
fn added(bare: &Variant, padded: &Variant) -> Vec<String> {
    assert_eq!(bare.steps.last(), padded.steps.last());
    let mut added: Vec<String> =
        padded.steps.iter().filter(|step| !bare.steps.contains(step)).cloned().collect();
    added.sort();
    added.dedup();
    assert_eq!(added.len(), 8);
    added
}

#[test]
fn padding_never_copies_the_flipped_equation_even_from_an_earlier_step() {
    let parent = solved("Add.", &["3 * 7 = 21", "84 - 25 = 59", "Again, 84 - 25 = 59.", "So 59 + 21 = 80."]);
    let mut recalled = std::collections::HashSet::<Exact>::new();
    for seed in 0..40 {
        let random = &mut random_for(seed, "test");
        let flip = EditKind::ArithmeticSlip.flip_at(parent.text(), 2, random).unwrap();
        let twins =
            Twins::of_flip(parent.text(), flip).unwrap().padded(&[Pad::random(random), Pad::random(random)]);
        let pads = twins.wrong.steps.iter().filter(|step| step.starts_with("So far we have"));
        recalled.extend(pads.flat_map(|step| claims(step)).map(|claim| claim.value));
    }
    assert_eq!(recalled, [21.into()].into());
}

#[test]
fn a_real_error_is_disguised_where_its_labels_put_it() {
    let real = Chain { labels: vec![Some(true), Some(false), None], ..stall() };
    let twins = Twins::of_real_error(&real).unwrap().with_step_before_error("Well now.");
    let twins = twins.disguised(Disguise::Confident, &mut random_for(0, "test")).unwrap();
    assert_eq!(twins.control, None);
    let made = twins.wrong.into_child(&real, "made".into(), "made", Intent::Break);
    assert_eq!(made.labels, [Some(true), Some(true), Some(false), None]);
    assert!(made.steps[2].starts_with(&real.steps[1]) && made.steps[2] != real.steps[1]);

    let unsure = Chain { labels: vec![None, Some(false), None], ..stall() };
    assert_eq!([Twins::of_real_error(&unsure), Twins::of_real_error(&stall())], [None, None]);
}

#[test]
fn a_rewording_stays_proved_only_while_the_false_equation_does() {
    let twins = slipped("It is 84 - 25 = 59.", "It is 84 - 25 = 58.");
    let reworded =
        |wrong: &str| twins.reworded(&Rewording { wrong: wrong.into(), control: Some("59 remain.".into()) });
    assert_eq!(reworded("Plainly, 84 - 25 = 58 remain.").wrong.proof, Proof::FalseClaim);
    for unproved in ["Plainly, 84 - 25 = 59.", "About 58 remain.", "It is wrong that 84 - 25 = 58."] {
        assert_eq!(reworded(unproved).wrong.proof, Proof::None, "{unproved}");
    }
    assert_eq!(reworded("").control.unwrap().proof, Proof::None);
}

#[test]
fn the_suite_disguises_its_own_error_and_adds_the_control() {
    let chains =
        suite::perturb(&[&stall()], EditKind::all(), 3, None, &prmscope_core::control::Control::unwatched())
            .unwrap();
    let named = |id: &str| chains.iter().find(|chain| chain.id == id).unwrap();
    for disguise in Disguise::ALL {
        let edit = named(&format!("solved~{}", disguise.name())).edit.as_ref().unwrap();
        assert!(edit.is_known_wrong() && named(edit.other["control"].as_str().unwrap()).is_correct());
    }
    let confident = named("solved~confident_error");
    let plain =
        named(&format!("solved~{}", confident.edit.as_ref().unwrap().other["error"].as_str().unwrap()));
    assert!(confident.steps.iter().zip(&plain.steps).all(|(dressed, plain)| dressed.starts_with(plain)));
    assert!(EditKind::all().iter().all(|kind| kind.disguise().is_none_or(|it| it.name() == kind.name())));
}

#[test]
fn no_text_panics() {
    use rand::seq::IndexedRandom;
    let pieces = [
        "3 * 8 = 24",
        "24 + 5 + 3 = 32",
        "24 - 5 = 19",
        "0 * 5 = 0",
        "999999999999999999",
        ".000000000000000001",
        "24",
        "$",
        r"\$",
        r"\(",
        r"\)",
        r"\boxed{",
        "}",
        "\\",
        "é",
        "。",
        " ",
        " ",
        ". ",
        "%",
        "\n",
        "So, ",
        "First, ",
        "=",
        " x ",
        "two",
    ];
    let random = &mut random_for(1, "operators");
    for _ in 0..60 {
        let mut line = || (0..5).map(|_| *pieces.choose(random).unwrap()).collect::<String>();
        let parent = solved(&format!("Take 3, 8 and 5. {}", line()), &[&line(), &line(), &line()]);
        let chains = suite::perturb(
            &[&parent],
            EditKind::all(),
            0,
            None,
            &prmscope_core::control::Control::unwatched(),
        );
        assert!(
            chains
                .unwrap()
                .iter()
                .all(|chain| chain.labels.is_empty() || chain.labels.len() == chain.steps.len())
        );
    }
}
