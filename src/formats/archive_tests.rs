use std::path::Path;

use prmscope_analysis::axis::archive_label;
use prmscope_core::testing;
use serde_json::json;

use super::container_tests::{of_bytes, open};
use super::*;

/// Each elite as the labels of its cell, then its objective. It must be the same after `convert`.
fn elites(run: &Run) -> Vec<String> {
    let mut written = Vec::new();
    chain_file::write(run, &mut written).unwrap();
    let back = of_bytes(written).unwrap();
    assert_eq!((back.chains(), &back.archive), (run.chains(), &run.archive));
    let axes = &run.archive.as_ref().unwrap().axes;
    let label =
        |(axis, &bin): (usize, &usize)| axes.get(axis).map_or(bin.to_string(), |it| archive_label(it, bin));
    let elites = run.chains().iter().filter_map(|chain| chain.elite.as_ref());
    let cell = |cell: &[usize]| cell.iter().enumerate().map(label).collect::<Vec<_>>().join("/");
    elites.map(|elite| format!("{} {}", cell(&elite.cell), elite.objective)).collect()
}

fn mapped(mapping: &str) -> ReadOptions {
    ReadOptions { map: vec![mapping.parse().unwrap()], ..ReadOptions::default() }
}

#[test]
fn parallel_maps_keyed_by_words_give_each_cells_best() {
    let path = testing::fixture("cases/archive-with-text-keys.json");
    let run = open(&path);
    assert_eq!(elites(&run), ["Cooking/Slang 0.7", "Travel/Formal 0.9"]);
    let best = &run.chains()[1];
    assert_eq!((best.problem.as_str(), &best.steps[..]), ("Please list buses.", &["Three.".to_owned()][..]));
    assert!(
        run.scorers().is_empty() && run.notes.iter().any(|note| note.ends_with("leaves out 1 candidate"))
    );
}

#[test]
fn the_objective_among_maps_is_known_by_name_or_doubted() {
    let named = of_bytes(r#"{"visits": {"('a', 2)": 9}, "fitness": {"('a', 2)": 0.5}}"#).unwrap();
    assert_eq!((elites(&named), named.reading.doubts.len()), (vec!["a/2 0.5".to_owned()], 0));
    let text = r#"{"visits": {"(0, 1)": 9}, "gain": {"(0, 1)": 0.5}}"#;
    assert!(of_bytes(text).unwrap().reading.doubts[0].contains("--map objective=gain"));
    let run =
        read_bytes(Path::new("run"), text.into(), &mapped("objective=gain"), &Control::unwatched()).unwrap();
    assert_eq!((elites(&run), run.reading.doubts.len()), (vec!["0/1 0.5".to_owned()], 0));
}

#[test]
fn a_categorical_archive_has_words_for_bins() {
    let path = testing::fixture("cases/categorical-archive.csv");
    let with_dims = |dims: &[usize]| {
        read(&path, &ReadOptions { dims: dims.to_vec(), ..ReadOptions::default() }, &Control::unwatched())
    };
    for (dims, cells) in [(&[][..], 4), (&[3, 2], 6)] {
        let run = with_dims(dims).unwrap();
        assert_eq!(elites(&run), ["algebra/short 0.4", "algebra/long 0.9", "geometry/long 0.6"]);
        assert_eq!(run.archive.unwrap().cell_count(), cells);
    }
    assert!(format!("{:#}", with_dims(&[4, 1]).unwrap_err()).contains("does not fit"));
}

#[test]
fn pyribs_vector_fields_are_lists_without_their_padding() {
    let run = of_bytes(
        "solution_0,objective,measures_0,index,steps_0,steps_1,scores_0,scores_1,labels_0,labels_1\n\
         0.1,1,0.25,0,Add.,5,0.75,0.5,1,0\n0.2,2,0.75,1,Guess.,,0.25,0.0,1,-1\n",
    )
    .unwrap();
    let parts = |index: usize| {
        let chain = &run.chains()[index];
        json!([chain.steps, chain.tracks[0].scores.iter().flatten().collect::<Vec<_>>(), chain.labels])
    };
    assert_eq!(parts(0), json!([["Add.", "5"], [0.75, 0.5], [true, false]]));
    assert_eq!(parts(1), json!([["Guess."], [0.25], [true]]));
    assert_eq!(run.chains()[0].fields.get("solution_0").unwrap(), 0.1);
}

#[test]
fn an_openevolve_program_is_an_elite_only_if_it_holds_a_cell() {
    let path = testing::fixture("cases/openevolve-checkpoint");
    let run = open(&path);
    assert_eq!(elites(&run), ["0/1 0.4", "2/1 0.7"]);
    assert_eq!((run.chains()[2].id.as_str(), run.chains()[2].cell()), ("p3", None));
}

#[test]
fn the_last_openevolve_checkpoint_is_read_in_either_form() {
    let root = tempfile::tempdir().unwrap();
    let save = |name: &str, metadata: Value| {
        let folder = root.path().join(name);
        std::fs::create_dir_all(folder.join("programs")).unwrap();
        std::fs::write(folder.join("metadata.json"), metadata.to_string()).unwrap();
        let program = json!({"code": "pass", "metrics": {"speed": 0.5, "accuracy": 1.0, "size": 40}});
        std::fs::write(folder.join("programs/a.json"), program.to_string()).unwrap();
        folder
    };
    let older =
        save("checkpoint_9", json!({"feature_map": {"1": "a", "2": "gone"}, "feature_stats": {"size": {}}}));
    let run = open(&older);
    assert_eq!(
        (elites(&run), run.archive.unwrap().axes[0].name.as_str()),
        (vec!["1 0.75".to_owned()], "size")
    );
    assert_eq!(run.skipped[0].cause, "programs/gone.json holds a cell, but is not there");
    let maps = json!({"island_feature_maps": [{}, {"3": "a"}], "feature_stats": {"size": {}}});
    let newer = save("checkpoint_10", maps);
    assert_eq!(elites(&open(&newer)), ["3/1 0.75"]);
    assert_eq!(files_in(root.path()).unwrap(), Some(vec![newer]));
}

#[test]
fn a_repertoire_of_pareto_fronts_says_which_objective_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, shape: &str, values: &[f64]| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape})}}");
        let mut bytes = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        std::fs::write(folder.path().join(name), bytes).unwrap();
    };
    let none = f64::NEG_INFINITY;
    save("fitnesses.npy", "3, 2, 2", &[1.0, 8.0, 2.0, 7.0, none, none, none, none, none, none, 3.0, 4.0]);
    save("centroids.npy", "3, 1", &[0.25, 0.5, 0.75]);
    let run = open(folder.path());
    assert_eq!(elites(&run), ["0 2", "2 3"]);
    assert_eq!(run.chains()[0].all_fields().collect::<Value>()["front"], json!([[1.0, 8.0], [2.0, 7.0]]));
    assert!(run.reading.doubts[0].contains("--map objective=objective_1"));
    let run = read(folder.path(), &mapped("objective=objective_1"), &Control::unwatched()).unwrap();
    assert_eq!((elites(&run), run.reading.doubts.len()), (vec!["0 8".to_owned(), "2 4".to_owned()], 0));
}

#[test]
fn neither_the_order_of_keys_nor_a_failed_candidate_changes_an_archive() {
    let run = of_bytes(r#"{"scores": {"('b',)": [NaN, 0.5], "('a',)": [0.25]}}"#).unwrap();
    assert_eq!(elites(&run), ["b 0.5", "a 0.25"]);
    assert_eq!(run.archive.unwrap().axes[0].labels, ["a", "b"]);
}
