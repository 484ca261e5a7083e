use prmscope_test_macros::real_data_test;

use super::*;
use crate::testing;

fn truths(text: &str) -> Vec<Truth> {
    all_claims(text).iter().map(|claim| claim.truth).collect()
}

#[test]
fn equations_are_decided_in_prose_and_latex() {
    for (template, right, wrong) in [
        ("She pays 3 * $4.50 = $@ in all.", "13.50", "14.50"),
        (r"\[ \frac{3}{4} \times 1{,}200 = @ \text{ seats} \]", "900", "901"),
        (r"So \(2^3 \cdot (5 - 7) = -@\).", "16", "18"),
        ("He has 4 bags x 6 pears = @ pears.", "24", "26"),
        ("That is 2 1/2 + 1/2 = @.", "3", "4"),
        ("The tax is 80 * 15% = @.", "12", "13"),
        ("Each gets 10 / 3 = @.", "3.33", "3.43"),
        (r"Total: $12 + 30 = \boxed{@}$", "42", "24"),
    ] {
        assert_eq!(truths(&template.replace('@', right)), [Truth::True], "{template}");
        assert_eq!(truths(&template.replace('@', wrong)), [Truth::False], "{template}");
    }
}

#[test]
fn what_a_writer_could_have_meant_is_never_called_false() {
    for text in [
        "17 / 5 = 3 remainder 2",
        "They need 50 / 12 = 5 vans.",
        "3 * 40 minutes = 2 hours",
        "1 hour + 30 minutes = 90 minutes",
        "12 / 48 * 100 = 25%",
        "80 + 10% = 88",
        "2 + 3 = 5 * 2 = 10",
        "6 / 1/2 = 12",
        "x + 2 + 3 = 10",
        "20% of 50 + 5 = 15",
        "Half of 6 + 4 = 7",
        "Day 2 = 3 + 4 = 7",
        "4 * 25 cents = $1",
        "2 * 3 = 6x / x",
        "Then 1 + 1 = 3, a contradiction.",
        "In base 2, 1 + 1 = 10.",
        "3! + 1 = 7",
        "500 * 4000 = 2 million",
        "0.333 * 900 = 300",
        "9 / 1 / 3 = 27",
        "0800 - 0045 = 0715",
        "Subtract. - 9 - 2 = 7",
        "It is 4 because - 8/-2 = 4",
        ".5 + . 25 + .25 = 1",
        "2^+ + 1 = 3",
    ] {
        assert!(!truths(text).contains(&Truth::False), "{text}");
    }
}

#[test]
fn equations_are_decided_in_words() {
    for (template, right, wrong) in [
        ("7 + 8 = @", "fifteen", "ninety"),
        ("7 + 8 = @!", "fifteen", "ninety"),
        ("Lena has 7 + 8 = @ plums.", "fifteen", "ninety"),
        ("Seven plus eight is @.", "fifteen", "sixteen"),
        ("7 plus 8 = @", "15", "90"),
        ("So six times seven equals @.", "forty-two", "forty three"),
        ("Then 210 divided by two makes @.", "one hundred and five", "one hundred six"),
        ("Twenty-one minus 5 is equal to @, so we stop.", "16", "17"),
        ("She has 3 * 4, which is @ pears.", "twelve", "thirteen"),
        ("7 plums plus 8 plums is @ plums.", "15", "ninety"),
        ("Two plus three plus four is @.", "nine", "ten"),
        ("So 12 - 5 is @.", "7", "8"),
    ] {
        assert_eq!(truths(&template.replace('@', right)), [Truth::True], "{template}");
        assert_eq!(truths(&template.replace('@', wrong)), [Truth::False], "{template}");
    }
}

#[test]
fn a_sound_sentence_is_never_called_false() {
    for text in [
        "1 / 2 = one half",
        "3 / 10 = three tenths",
        "2 / 3 = two-thirds",
        "4 + 4 is two fours.",
        "3 * 4 = two sixes",
        "6 + 6 = one dozen",
        "6 + 6 = one box",
        "3 / 2 = one and a half",
        "5 / 2 = two point five",
        "2 * 1.25 = two fifty",
        "1000 * 5000 = five million",
        "The exponent in 2 * 5 is 1.",
        "The last digit of seven times eight is six.",
        "The last digit in 7 * 8, which is 6, is even.",
        "The greatest common factor of 2 * 3 and 3 * 5 is 3.",
        "So 3/4 is 15.",
        "So 1/2 + 1/4 is 30.",
        "9-5 is 8",
        "Five plus three is two more than six.",
        "Ten plus five is three short.",
        "99 + 1 is three digits long.",
        "Two plus three tickets is 50 dollars.",
        "Two shirts + $10 = $50",
        "4 * four! = ninety-six",
        "one hundred-ten + 30 = 120",
        "Six plus six makes two teams.",
        "Three times four plus two is eighteen.",
        "Ten minus three minus one is eight.",
        "Twice three plus four is ten.",
        "Seventeen divided by five is three, with two left over.",
        "Three minus five is minus two.",
        "Three minus five is negative two.",
        "If two plus two is five, anything follows.",
        "He says that two plus two is five.",
        "Seven plus eight is not ninety.",
        "Seven plus eight is ninety? Surely that fails.",
        "Three times twenty minutes is one hour.",
        "Eleven am plus three hours is two pm.",
        "Twenty percent of fifty is ten.",
        "Day two is 3 + 4 = 7.",
        "One is 5 and the other is 7.",
    ] {
        assert!(!has_false_claim(text), "{text}");
    }
}

#[test]
fn what_edits_rewrite_is_only_in_digits_and_signs() {
    let text = "Two plus two is five, and 7 + 8 = ninety. Then 3 * 4 = 12.";
    let found = |claims: Vec<Claim>| claims.into_iter().map(|it| &text[it.calculation]).collect::<Vec<_>>();
    assert_eq!(found(claims(text)), ["3 * 4"]);
    assert_eq!(found(all_claims(text)), ["Two plus two", "7 + 8", "3 * 4"]);
}

#[test]
fn the_final_answer_is_the_boxed_number_or_the_last_result() {
    let answer =
        |last: &str| final_answer(&["2 * 9 = 18".to_owned(), last.to_owned()]).map(|number| number.value);
    assert_eq!(answer(r"So 3 get \boxed{\$20}."), Some(20.into()));
    assert_eq!(answer("She has 18 left."), Some(18.into()));
    assert_eq!(answer("She pays 15, because 15 < 18"), None);
    assert_eq!([answer(r"\boxed{2x}"), answer("She has 18 left after 3 days.")], [None, None]);
}

#[test]
fn no_text_panics() {
    use rand::seq::IndexedRandom;
    let pieces = [
        "999999999999999999",
        "0",
        ".000000000000000001",
        "^",
        "(",
        ")",
        "=",
        "/",
        "*",
        "-",
        r"\frac",
        r"\text{",
        "\\",
        "{",
        "}",
        "é",
        " ",
        "%",
        "\n",
        "x",
        "7",
        "cm",
        " one",
        " hundred and ",
        " is ",
        " plus ",
        "!",
    ];
    let mut random = crate::random::random_for(1, "verifier");
    for _ in 0..20_000 {
        let text: String = (0..9).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        assert!(all_claims(&text).iter().all(|claim| text.get(claim.span.clone()).is_some()));
    }
    assert!(claims(&format!("{}1 = 2", "(".repeat(100_000))).iter().all(|claim| claim.truth != Truth::False));
}

#[real_data_test]
fn gsm8k_calculator_notes_are_decided() {
    let path = testing::real_data("gsm8k/train.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    let notes: Vec<&str> =
        text.split("<<").skip(1).filter_map(|rest| Some(rest.split_once(">>")?.0)).collect();
    let count = |truth| notes.iter().filter(|note| truths(note) == [truth]).count();
    println!("{} true and {} false of {}", count(Truth::True), count(Truth::False), notes.len());
    assert!(count(Truth::True) * 100 >= notes.len() * 95);
    assert_eq!(count(Truth::False), 0);
}
