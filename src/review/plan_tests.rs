use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Run};

use super::*;

/// 160 chains of the split `large`, 37 of `small` and 3 of `tiny`.
fn chains() -> Vec<Chain> {
    let chain = |number: usize| {
        let mut chain = scored(&number.to_string(), "+-", &[0.9, 0.8]);
        let split = ["large", "small", "tiny"][usize::from(number >= 160) + usize::from(number >= 197)];
        chain.fields.insert("split", split.into());
        chain
    };
    (0..200).map(chain).collect()
}

fn request(sample: usize, annotators: &str, overlap: f64) -> PlanRequest {
    let annotators = annotators.split(',').map(str::to_owned).collect();
    PlanRequest { sample, annotators, overlap, stratify: None, includes_proved: false, seed: 0 }
}

fn by_split(request: PlanRequest) -> PlanRequest {
    PlanRequest { stratify: Some(Descriptor::Field("split".to_owned())), ..request }
}

fn draw(chains: Vec<Chain>, request: &PlanRequest) -> anyhow::Result<Plan> {
    Plan::draw(&View::whole(Run::new("run", chains), Grading::of("prm")), request)
}

#[test]
fn the_overlap_is_exact_and_work_and_pairs_are_even() {
    for (sample, names, overlap, shared) in [
        (60, "a,b,c", 0.2, 12),
        (50, "a,b", 1.0, 50),
        (47, "a,b,c,d,e", 0.43, 20),
        (9, "a", 0.0, 0),
        (500, "a,b", 0.1, 20),
    ] {
        let plan = draw(chains(), &request(sample, names, overlap)).unwrap();
        let keys: BTreeSet<&String> = plan.items.iter().map(|item| &item.key).collect();
        assert_eq!((plan.items.len(), keys.len()), (sample.min(200), sample.min(200)));
        let work: Vec<usize> = plan.annotators.iter().map(|name| plan.share(name).len()).collect();
        assert_eq!(work.iter().sum::<usize>(), keys.len() + shared);
        assert!(work.iter().max().unwrap() - work.iter().min().unwrap() <= 1, "{work:?}");
        let pairs = plan.items.iter().filter(|item| item.annotators.len() == 2).map(|item| &item.annotators);
        assert_eq!(pairs.collect::<BTreeSet<_>>().len(), work.len() * (work.len() - 1) / 2);
    }
}

#[test]
fn strata_are_drawn_in_proportion_and_none_is_left_out() {
    let drawn = |sample| {
        let mut counts = BTreeMap::<String, usize>::new();
        for item in draw(chains(), &by_split(request(sample, "a", 0.0))).unwrap().items {
            *counts.entry(item.stratum).or_default() += 1;
        }
        counts.into_values().collect::<Vec<_>>()
    };
    assert_eq!([3, 20, 100, 200].map(drawn), [[1, 1, 1], [15, 3, 2], [80, 18, 2], [160, 37, 3]]);
}

#[test]
fn the_draw_depends_on_the_seed_and_the_texts_alone() {
    let keys = |chains, seed| {
        let plan = draw(chains, &PlanRequest { seed, ..request(20, "a,b", 0.5) }).unwrap();
        plan.items.into_iter().map(|item| (item.key, item.annotators)).collect::<Vec<_>>()
    };
    let copies = chains().into_iter().rev().map(|chain| Chain { id: format!("copy {}", chain.id), ..chain });
    assert_eq!(keys(copies.chain(chains()).collect(), 0), keys(chains(), 0));
    assert_ne!(keys(chains(), 1), keys(chains(), 0));
}

#[test]
fn a_request_that_cannot_be_met_says_why() {
    for (request, said) in [
        (request(0, "a", 0.0), "at least one item"),
        (request(5, "a,a", 0.0), "`a` is named twice"),
        (request(5, "a,", 0.0), "name is empty"),
        (request(5, "a", 0.2), "needs two annotators"),
        (request(5, "a,b", 20.0), "from 0 to 1, not 20"),
        (request(5, "a,b", f64::NAN), "from 0 to 1"),
        (by_split(request(2, "a", 0.0)), "cannot cover 3 strata"),
    ] {
        let error = draw(chains(), &request).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
    assert!(draw(Vec::new(), &request(5, "a", 0.0)).unwrap_err().to_string().contains("nothing to review"));
}

#[test]
fn a_plan_is_replaced_only_on_request_and_never_lost() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::in_folder(folder.path());
    let [first, second] = [5, 6].map(|sample| draw(chains(), &request(sample, "a", 0.0)).unwrap());
    let path = store.write_plan(&first, Replace::No).unwrap();
    store.write_plan(&first, Replace::No).unwrap();
    assert!(store.write_plan(&second, Replace::No).is_err());
    let mut stored = store.read_plan().unwrap().unwrap();
    stored.attach(&Run::new("run", chains()));
    assert_eq!(stored, first);

    store.write_plan(&second, Replace::Yes).unwrap();
    fs::write(&path, "damaged").unwrap();
    assert!(store.write_plan(&first, Replace::No).is_err());
    store.write_plan(&first, Replace::Yes).unwrap();
    let kept =
        ["plan.1.json", "plan.2.json"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(kept, [first.to_json().unwrap(), "damaged".to_owned()]);
}

#[test]
fn a_damaged_plan_is_refused_with_the_place_and_the_cause() {
    let text = include_str!("../../tests/fixtures/review-v2/plan.json");
    for (old, new, said) in [
        ("\"prmscope_plan\": 1", "\"prmscope_plan\": 2", "plan version 2 is unknown"),
        ("\"seed\": 0", "\"seed\": \"0\"", "at line 3"),
        ("\"first\"", "\"third\"", "item 1 (a1): `first` is not among the plan's annotators"),
        ("\"stratum\": \"", "\"stratum\": \"no ", "item 1 (a1): it is listed twice, or is no member"),
    ] {
        let error = format!("{:#}", Plan::parse(&text.replacen(old, new, 1)).unwrap_err());
        assert!(error.contains(said), "{error}");
    }
}
