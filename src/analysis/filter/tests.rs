use prmscope_core::chain::Track;
use prmscope_core::chain::examples::scored;

use super::*;
use crate::Grading;

fn view() -> View {
    let mut chains = vec![
        scored("a", "++", &[0.95, 0.99]),
        scored("b", "+-.", &[0.9, 0.2, 0.3]),
        scored("c", "", &[f64::NAN]),
    ];
    chains[0].fields.insert("split", "GSM8K".into());
    chains[1].fields.insert("split", "hard ones".into());
    chains[1].problem = "A 10% Discount".into();
    chains[0].steps = (vec!["So f(x) is (x+1).".into(), "However, 2 + 2 = 4".into()]).into();
    chains[1].steps[1] = "We get 3 * 4 = 13, somehow".into();
    chains[0].fields.insert("path", "/data/a".into());
    chains[1].fields.insert("path", "metadata".into());
    chains[1].tracks.push(Track::new("Other PRM", vec![Ok(0.1), Ok(0.8), Ok(0.8)]));
    let mut run = Run::new("run", chains);
    let saved = [("low", "step.score<0.5"), ("either", "saved=low OR id=a"), ("loop", "saved=loop")];
    run.saved_filters = Arc::new(saved.map(|(name, query)| (name.to_owned(), query.to_owned())).into());
    View::whole(run, Grading::of("prm"))
}

fn ids(query: &str) -> String {
    let view = view();
    Filter::parse(query, &view.run).unwrap().narrow(&view).iter().map(|chain| chain.id.as_str()).collect()
}

#[test]
fn terms_narrow_together() {
    let queries =
        ["", "split=gsm8k", "steps > 1 min<0.5", "-split=gsm8k", "split!=gsm8k", "id=a,c", "first_error=2"];
    assert_eq!(queries.map(ids), ["abc", "a", "b", "bc", "b", "ac", "b"]);
    assert_eq!(
        ["\"10% discount\"", "discnt", "\"discnt\"", "split='hard ones'", "split~ard"].map(ids),
        ["b", "b", "", "b", "b"]
    );
}

#[test]
fn a_missing_score_is_not_below_anything() {
    assert_eq!(ids("min<1"), "ab");
}

#[test]
fn errors_point_at_the_place() {
    let error = |query| Filter::parse(query, &view().run).err().unwrap().to_string();
    assert_eq!(error("é splt=a"), "there is no field `splt`; did you mean `split`?\n  é splt=a\n    ^");
    assert_eq!(error("steps>x"), "a number is needed here\n  steps>x\n        ^");
    assert!(
        error("a \"b").starts_with("this quote is never closed")
            && error("min>").starts_with("a value is missing")
    );
}

#[test]
fn names_then_values_are_completed() {
    assert_eq!(completions("min>1 sp", &view()), (6, vec!["split".to_owned()]));
    assert_eq!(completions("split=h", &view()), (6, vec!["\"hard ones\"".to_owned()]));
}

#[test]
fn no_query_panics() {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;
    let pieces = [
        "min",
        "id",
        "=",
        "!",
        ">",
        "~",
        "\"",
        "'",
        " ",
        "-",
        "é",
        "数",
        ",",
        "1",
        "\u{202E}",
        "\u{A0}",
        "\\",
        "(",
        ")",
        " OR ",
        "/",
        "step.text",
        "saved=low",
    ];
    let (view, mut random) = (view(), rand_chacha::ChaCha8Rng::seed_from_u64(7));
    for _ in 0..5_000 {
        let query: String = (0..6).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        match Filter::parse(&query, &view.run) {
            Ok(filter) => assert!(filter.narrow(&view).chains.len() <= 3),
            Err(error) => assert!(error.to_string().ends_with('^')),
        }
        assert!(query.is_char_boundary(completions(&query, &view).0));
    }
}

/// Each step in view, as in `a1 b2`.
fn steps(query: &str) -> String {
    let view = view();
    let view = Filter::parse(query, &view.run).unwrap().narrow(&view);
    let named = |index| view.steps_of(index).map(move |step| (index, step));
    let all = view.chains.iter().copied().flat_map(named);
    all.map(|(index, step)| format!("{}{}", view.chain(index).id, step + 1)).collect::<Vec<_>>().join(" ")
}

fn error(query: &str) -> String {
    Filter::parse(query, &view().run).err().unwrap().cause
}

#[test]
fn step_terms_choose_steps_and_the_others_chains() {
    for (query, expected) in [
        ("step.score<0.5", "b2 b3"),
        ("min<0.5", "b1 b2 b3"),
        ("step.position=1 step.score<0.5", ""),
        ("step.label=wrong OR id=a", "a1 a2 b2"),
        ("step.label=unlabelled", "b3 c1"),
        ("id=a -step.text=however", "a1"),
        ("step.text=how", ""),
        ("step.text~how", "a2 b2"),
        ("step.text='we get' OR step.text=so,is", "a1 b2"),
        ("step.text='3*4'", "b2"),
        (r"step.text~/\d [+*] \d/", "a2 b2"),
        ("step.equation=false", "b2"),
        ("equation=false", "b1 b2 b3"),
        ("step.accepted=true step.score.other<0.5", "b1"),
        ("score.other=0.1 detection=exact step.length>6", "b2"),
        ("saved=either", "a1 a2 b2 b3"),
        ("saved!=either", "b1 c1"),
    ] {
        assert_eq!(steps(query), expected, "{query}");
    }
}

#[test]
fn or_binds_less_tightly_than_and_and_brackets_change_that() {
    let queries = [
        "id=a OR id=b min<0.5",
        "(id=a OR id=b) min<0.5",
        "-(id=a OR discount)",
        "-(id=b min<0.5)",
        "((id=c)OR(id=a))",
    ];
    assert_eq!(queries.map(ids), ["ab", "b", "c", "ac", "ac"]);
}

#[test]
fn brackets_and_slashes_in_plain_text_stay_text() {
    let queries =
        ["(x+1)", "f(x)", "(x+2)", "(f(x) OR id=c)", "path~/data/", "path~/^meta/", "text~/10. disc/"];
    assert_eq!(queries.map(ids), ["a", "a", "", "ac", "a", "b", "b"]);
}

#[test]
fn a_bracket_that_is_left_open_is_text_unless_it_must_be_a_group() {
    assert_eq!(["(x steps>0", "-(\"(x\" id=a)", "-(so step.text~/\\(x/)"].map(ids), ["a", "bc", "abc"]);
    assert_eq!(error("(steps>0 x"), "this bracket is never closed");
}

#[test]
fn mistakes_are_named() {
    for (query, cause) in [
        ("a OR", "OR needs a term on each side"),
        ("(OR a)", "OR needs a term on each side"),
        ("(a OR b", "this bracket is never closed"),
        ("step.text~/(a/", "this regular expression cannot be read: unclosed group"),
        ("step.text~/a", "this pattern needs a closing /"),
        ("step.text>3", "text is tested by"),
        ("step.length=long", "a number is needed"),
        ("step.label=bad", "this field is one of correct, wrong, neutral, unlabelled"),
        ("step.score.x>1", "there is no field `step.score.x`; the scorers are prm, Other PRM"),
        ("saved=lo", "no filter is saved as `lo`; you have either, loop, low"),
        ("saved=loop", "in `loop`: `loop` uses itself"),
        (&("(".repeat(5_000) + "id=a"), "there are too many brackets"),
    ] {
        assert!(error(query).starts_with(cause), "{query}: {}", error(query));
    }
}

#[test]
fn a_written_term_means_its_value_whatever_that_holds() {
    for value in ["a,b", "OR", "(x)", "/a/", "-1", "it's", "\"so\"", "it's \"so\" (a/b)", ""] {
        let mut chains = vec![scored("a", "+", &[0.5]), scored("b", "+", &[0.5])];
        chains[0].fields.insert("odd key", value.into());
        chains[1].fields.insert("odd key", "a".into());
        let view = View::whole(Run::new("run", chains), Grading::of("prm"));
        let query = both("id=a OR id=b", &term("odd key", value));
        assert_eq!(*Filter::parse(&query, &view.run).unwrap().narrow(&view).chains, [0], "{query}");
    }
}
