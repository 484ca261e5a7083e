//! The errors with sound arithmetic and the disguises, as `perturb` writes them.

use serde_json::json;

use crate::support::{Sandbox, assert_has, fixture};

#[test]
fn perturb_proves_new_errors_and_gives_each_disguise_its_control() {
    let sandbox = Sandbox::new();
    let problem = "A choir has 6 rows of 14 singers. On the day 9 are ill and 17 are away. How many sing?";
    let steps = ["There are 6 * 14 = 84 singers.", "That leaves 84 - 9 = 75.", "So 75 - 17 = 58 sing."];
    let chains = [
        json!({"id": "right", "problem": problem, "steps": steps, "labels": [true, true, true]}),
        json!({"id": "unsure", "problem": problem, "steps": steps}),
        json!({"id": "real", "problem": problem, "steps": steps[1..], "labels": [false, null]}),
    ];
    sandbox.write("run.jsonl", chains.map(|chain| format!("{chain}\n")).concat());
    let (kinds, model) = ("wrong_quantity,omitted_given,early_stop,fake_check", fixture("models/trl"));
    sandbox.ok(&["perturb", "run.jsonl", "--kinds", kinds, "--model", &model, "-o", "edits.jsonl"]);

    let made = sandbox.records("edits.jsonl");
    let named = |id: &str| made.iter().find(|chain| chain["id"] == id);
    for kind in ["wrong_quantity", "omitted_given", "early_stop"] {
        let (proved, unproved) =
            (named(&format!("right~{kind}")).unwrap(), named(&format!("unsure~{kind}")).unwrap());
        assert!(proved["edit"]["check"] == "verified" && proved["correct"] == false, "{proved}");
        assert!(unproved["edit"]["check"] == "unverified" && unproved["labels"].is_null(), "{unproved}");
    }
    let control = named(named("right~fake_check").unwrap()["edit"]["control"].as_str().unwrap()).unwrap();
    assert_eq!(control["labels"], json!([true, true, true]));
    assert_eq!(named("real~fake_check").unwrap()["edit"]["error"], "labelled");
    assert_eq!(named("real~fake_check~control"), None);
    assert_has(&sandbox.ok(&["report", "edits.jsonl", "--json"]), "fake_check_control");
}
