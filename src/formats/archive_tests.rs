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

/// The mappings are separated by spaces.
fn mapped(mappings: &str) -> ReadOptions {
    ReadOptions {
        map: mappings.split_whitespace().map(|it| it.parse().unwrap()).collect(),
        ..ReadOptions::default()
    }
}

fn read_as(name: &str, text: &str, options: &ReadOptions) -> Run {
    read_bytes(Path::new(name), text.into(), options, &Control::unwatched()).unwrap()
}

fn offers(run: &Run) -> Vec<String> {
    run.reading
        .questions
        .iter()
        .flat_map(|question| &question.offers)
        .map(|offer| offer.map.join(" "))
        .collect()
}

/// The grid, with a `?` if it was inferred, and the elites of a file that raises no doubt.
fn opened(text: &str) -> String {
    opened_as("run", text, "")
}

fn opened_as(name: &str, text: &str, mappings: &str) -> String {
    let run = read_as(name, text, &mapped(mappings));
    assert_eq!((&run.reading.doubts[..], run.skipped.len()), (&[][..], 0), "{text}");
    let archive = run.archive.as_ref().unwrap_or_else(|| panic!("no archive in {text}"));
    format!("{}{}: {}", archive.shape(), if archive.inferred { "?" } else { "" }, elites(&run).join(", "))
}

fn axis_names(run: &Run) -> Vec<&str> {
    run.archive.as_ref().unwrap().axes.iter().map(|axis| axis.name.as_str()).collect()
}

#[test]
fn a_cell_is_the_same_however_it_is_written() {
    for text in [
        "i,j,fitness\n0,2,0.5\n1,0,0.75\n",
        "row,col,objective,generation\n0,2,0.5,7\n1,0,0.75,9\n",
        "length_bin,depth_bin,score\n0,2,0.5\n1,0,0.75\n",
        "cell_y,cell_x,best_fitness,parent_fitness\n2,0,0.5,0.1\n0,1,0.75,0.2\n",
        "cell_id,bin_0,bin_1,cell_count,fitness\n2,0,2,5,0.5\n3,1,0,8,0.75\n",
        "bin,fitness\n\"(0, 2)\",0.5\n\"(1, 0)\",0.75\n",
        "niche,quality\n0_2,0.5\n1_0,0.75\n",
        r#"[{"cell": {"a": 0, "b": 2}, "fitness": [0.5]}, {"cell": {"a": 1, "b": 0}, "fitness": [0.75]}]"#,
        r#"{"(0, 2)": 0.5, "(1, 0)": 0.75}"#,
        r#"{"(np.int64(0), np.int64(2))": 0.5, "(np.int64(1), np.int64(0))": 0.75}"#,
        r#"{"0,2": {"fitness": 0.5}, "1,0": {"fitness": 0.75}}"#,
        r#"{"seed": 3, "run": {"archive": {"0-2": {"score": 0.5}, "1-0": {"score": 0.75}}}}"#,
        r#"{"grid": {"0": {"2": {"fitness": 0.5}}, "1": {"0": {"fitness": 0.75}}}}"#,
        r#"{"elites": [[[0, 2], {"fitness": 0.5}], [[1, 0], {"fitness": 0.75}]]}"#,
        r#"{"log": [{"generation": 1, "fitness": 3}], "top": [{"cell": [1, 0], "fitness": 0.75}],
            "found": [{"cell": [0, 2], "fitness": 0.5}, {"cell": [1, 0], "fitness": 0.75}]}"#,
    ] {
        assert_eq!(opened(text), "2 × 3?: 0/2 0.5, 1/0 0.75", "{text}");
    }
    for text in [
        r#"{"cells": [[null, null, {"fitness": 0.5}], [{"fitness": 0.75}, null, null]]}"#,
        r#"{"fitness_grid": [[NaN, -Infinity, 0.5], [0.75, null, null]]}"#,
    ] {
        assert_eq!(opened(text), "2 × 3: 0/2 0.5, 1/0 0.75", "{text}");
    }
}

#[test]
fn the_pair_i_j_lies_on_the_grid_that_the_file_states() {
    let run = open(&testing::fixture("cases/archive-cell-as-i-j.json"));
    let archive = run.archive.as_ref().unwrap();
    assert_eq!((archive.cell_count(), archive.inferred, axis_names(&run)), (9, false, vec!["i", "j"]));
    let cells: Vec<_> = run.chains().iter().filter_map(|chain| chain.cell()).collect();
    assert_eq!(cells, [[0, 0], [1, 2], [2, 1]]);
    assert!(run.reading.roles.contains(&("cell".to_owned(), "i,j".to_owned())));
}

#[test]
fn a_stated_grid_counts_only_if_it_alone_fits() {
    let with = |stated: &str| {
        format!(
            r#"{{{stated}, "elites": [{{"bin": [1, 1], "fitness": 0.5}}, {{"bin": [3, 2], "fitness": 1}}]}}"#
        )
    };
    let named = read_as("run", &with(r#""axes": ["size", "hue"], "n_bins": [5, 4]"#), &mapped(""));
    assert_eq!(
        (named.archive.as_ref().unwrap().shape().as_str(), axis_names(&named)),
        ("5 × 4", vec!["size", "hue"])
    );
    for (stated, expected) in [
        (r#""config": {"grid_shape": [5, 4], "seed": 1}"#, "5 × 4: 1/1 0.5, 3/2 1"),
        (r#""axes": [{"name": "a", "bins": 5}, {"name": "b", "bins": 4}]"#, "5 × 4: 1/1 0.5, 3/2 1"),
        (r#""grid_size": 3"#, "3 × 3: 0/0 0.5, 2/1 1"),
        (r#""grid_size": 2"#, "4 × 3?: 1/1 0.5, 3/2 1"),
        (r#""grid_size": 25"#, "4 × 3?: 1/1 0.5, 3/2 1"),
        (r#""grid_size": 60, "bins": 8"#, "4 × 3?: 1/1 0.5, 3/2 1"),
    ] {
        assert_eq!(opened(&with(stated)), expected, "{stated}");
    }
}

#[test]
fn every_member_of_a_cell_is_kept_and_an_empty_cell_is_no_bad_record() {
    let table = "style_bin,size_bin,fitness\nterse,0.5,1\nterse,0.5,3\nformal,10,2\nformal,2.5,\n";
    assert_eq!(
        opened_as("run", table, "cell=style_bin,size_bin"),
        "2 × 2?: terse/0.5 1, terse/0.5 3, formal/10 2"
    );
    assert_eq!(opened("x_bin,y_bin,fitness\n0,1,1\n0,1,3\n1,0,2\n1,1,-inf\n"), "2 × 2?: 0/1 1, 0/1 3, 1/0 2");
}

#[test]
fn each_answer_on_a_full_grid_whose_lowest_objective_may_mark_empty_cells_opens_it() {
    for name in ["fitness", "Fitness", "Best Fitness"] {
        let table = format!("x_bin,y_bin,{name}\n0,0,-1\n0,1,3\n1,0,2\n1,1,-1\n");
        let asked = read_as("run", &table, &mapped(""));
        assert!(asked.reading.doubts[0].contains("2 have the objective -1"), "{name}");
        let answered = asked.reading.questions[0].offers.iter().map(|offer| {
            let options = ReadOptions {
                map: offer.map.iter().map(|it| it.parse().unwrap()).collect(),
                jq: offer.jq.as_deref().map(|filter| JqFilter::new(filter).unwrap()),
                ..ReadOptions::default()
            };
            let run = read_as("run", &table, &options);
            assert!(run.reading.doubts.is_empty(), "{:?}", run.reading.doubts);
            elites(&run).join(", ")
        });
        assert_eq!(
            answered.collect::<Vec<_>>(),
            ["0/0 -1, 0/1 3, 1/0 2, 1/1 -1", "0/1 3, 1/0 2", "0/1 -3, 1/0 -2"]
        );
    }
    assert_eq!(opened("x_bin,y_bin,fitness\n0,0,0\n0,1,0\n1,0,2\n"), "2 × 2?: 0/0 0, 0/1 0, 1/0 2");
}

#[test]
fn naming_the_objective_does_not_make_elites_of_empty_cells() {
    let table = "x_bin,y_bin,fitness\n0,0,0\n0,1,3\n1,0,2\n1,1,0\n";
    for objective in ["objective=fitness", "objective=-fitness"] {
        let asked = read_as("run", table, &mapped(objective));
        assert!(asked.reading.doubts[0].contains("2 have the objective 0"), "{objective}");
    }
    let flagged = "x_bin,y_bin,fitness,valid\n0,0,0,False\n0,1,3,True\n1,0,0,True\n1,1,0,False\n";
    assert_eq!(opened_as("run", flagged, "objective=fitness"), "2 × 2?: 0/1 3, 1/0 0");
    let at_the_edge = "x_bin,y_bin,fitness,valid\n0,0,3,True\n0,1,0,False\n1,0,0,False\n1,1,0,False\n";
    assert_eq!(opened(at_the_edge), "2 × 2?: 0/0 3");
    for (mark, real) in [("9999", 2), ("3.40282e38", 2), ("0", -2)] {
        let table = format!("x_bin,y_bin,fitness\n0,0,{real}\n0,1,{real}.5\n1,0,{mark}\n1,1,{mark}\n");
        let filter = read_as("run", &table, &mapped("")).reading.questions[0].offers[1].jq.clone().unwrap();
        let run = read_as("run", &table, &ReadOptions { jq: JqFilter::new(&filter).ok(), ..mapped("") });
        assert_eq!((run.chains().len(), run.archive.unwrap().cell_count()), (2, 4), "{mark}");
    }
    // These were evaluated, so the flag says something else of them.
    let evaluated = "x_bin,y_bin,fitness,valid\n0,0,1,False\n0,1,3,True\n1,1,2,False\n";
    assert_eq!(opened(evaluated), "2 × 2?: 0/0 1, 0/1 3, 1/1 2");
}

#[test]
fn a_cell_without_a_name_is_proved_by_the_rows_or_asked_about() {
    let row = |at: usize| format!("{},{},{},{}.5\n", at % 5, ["a", "b", "c", "d", "e"][at / 5], at % 2, at);
    let text = format!("depth,style,parity,win_rate\n{}", (0..25).map(row).collect::<String>());
    let proved = read_as("elites.csv", &text, &mapped("objective=win_rate"));
    assert_eq!((axis_names(&proved), offers(&proved).len()), (vec!["depth", "style"], 0));

    let text = text.replace("win_rate", "fitness");
    let offered = offers(&read_as("run", &text, &mapped("")));
    assert_eq!((offered[0].as_str(), offered.last().unwrap().as_str()), ("cell=depth,style", "cell=none"));
    for offer in offered {
        assert_eq!(offers(&read_as("run", &text, &mapped(&offer))), [""; 0], "{offer}");
    }
}

#[test]
fn several_objectives_or_archives_are_asked_about() {
    let objectives = "cell,fitness_speed,fitness_cost\n0_1,1,8\n1_1,2,7\n";
    assert_eq!(offers(&of_bytes(objectives).unwrap()), ["objective=fitness_speed", "objective=fitness_cost"]);
    assert_eq!(opened_as("run", objectives, "objective=fitness_cost"), "2 × 2?: 0/1 8, 1/1 7");
    let two =
        r#"{"one": {"cells": {"(0, 1)": {"fitness": 1}}}, "two": {"cells": {"(1, 0)": {"fitness": 2}}}}"#;
    assert_eq!(offers(&of_bytes(two).unwrap()), ["records=one.cells", "records=two.cells"]);
    assert_eq!(opened_as("run", two, "records=two.cells"), "2 × 1?: 1/0 2");
}

#[test]
fn measures_are_binned_once_the_grid_and_its_ranges_are_given() {
    let text = "a,b,score\n0.1,7,1\n0.9,2,2\n0.8,1,3\n";
    let options = ReadOptions {
        dims: vec![2, 5],
        ranges: vec![(0.0, 1.0), (0.0, 20.0)],
        ..mapped("objective=score measures=a,b")
    };
    let run = read_as("run", text, &options);
    let cells: Vec<_> = run.chains().iter().filter_map(|chain| chain.cell()).collect();
    assert_eq!((cells, axis_names(&run)), (vec![&[0, 1][..], &[1, 0], &[1, 0]], vec!["a", "b"]));
    let misspelt = read_bytes(Path::new("run"), text.into(), &mapped("cell=a,c"), &Control::unwatched());
    assert!(format!("{:#}", misspelt.unwrap_err()).contains("no record has the field `c`"));
}

#[test]
fn scored_chains_with_a_bin_are_no_archive() {
    for text in [
        r#"{"steps": ["a", "b"], "score": 0.5, "length_bin": 1, "level_bin": 2}"#,
        r#"{"response": "It is 4.", "reward": 1, "difficulty_bin": 2}"#,
        r#"{"response": "It is 4.", "reward": 1, "grid": "[1, 0, 3, 4]"}"#,
        r#"{"0_0": {"steps": ["a"], "score": 0.5}, "0_1": {"steps": ["b"], "score": 0.25}}"#,
    ] {
        assert_eq!(of_bytes(text).unwrap().archive, None, "{text}");
    }
}

#[test]
fn the_centroids_file_shows_how_many_objectives_come_first() {
    let path = testing::fixture("cases/archive-two-objectives/archive_100.dat");
    let run = open(&path);
    assert_eq!((elites(&run).join(", ").as_str(), offers(&run).len()), ("0 0, 0 2.5, 0 1.5, 1 4", 0));
    let second = read(&path, &mapped("objective=objective_1"), &Control::unwatched()).unwrap();
    assert_eq!(
        (elites(&second).join(", ").as_str(), second.archive),
        ("0 3.5, 0 0.5, 0 2, 1 1", run.archive)
    );

    let alone = std::fs::read_to_string(path).unwrap();
    let offered = offers(&of_bytes(alone.as_str()).unwrap());
    assert_eq!(offered[0], "objective=column_1 cell=column_3,column_4");
    assert_eq!(
        opened_as("run", &alone, &offered[0]),
        "2 × 1?: 0.25/0.25 0, 0.25/0.25 2.5, 0.25/0.25 1.5, 0.75/0.25 4"
    );
}

#[test]
fn rows_without_centroids_take_the_nearest_if_no_two_share_one() {
    let folder = tempfile::tempdir().unwrap();
    let point = |cell: usize| ((cell % 8) as f64 / 8.0, (cell / 8) as f64 / 8.0);
    let centroids = (0..64).map(point).map(|(x, y)| format!("{x} {y}\n"));
    std::fs::write(folder.path().join("centr-64"), String::from_iter(centroids)).unwrap();
    let opened = |cells: &[usize]| {
        let row = |(at, &cell): (usize, &usize)| {
            format!("{at} {} {} {}\n", point(cell).0 + 0.01, point(cell).1 - 0.02, at % 2)
        };
        let path = folder.path().join("archive_5.dat");
        std::fs::write(&path, String::from_iter(cells.iter().enumerate().map(row))).unwrap();
        open(&path)
    };
    let cells = Vec::from_iter((0..40).map(|at| at * 29 % 64));
    let run = opened(&cells);
    assert_eq!((run.archive.as_ref().unwrap().centroids.len(), offers(&run).len()), (64, 0));
    assert_eq!(elites(&run)[..3], ["0 0", "29 1", "58 2"]);
    assert!(!offers(&opened(&cells[..10])).is_empty(), "ten rows may miss each other by chance");
    assert!(!offers(&opened(&[&cells[..], &[29]].concat())).is_empty());
}

#[test]
fn a_table_that_is_laid_out_as_the_grid_gives_each_its_row_and_column() {
    let members = ",0,1,2\n0,[],\"[{'name': 'a', 'fitness': (0.5,)}]\",[]\n\
                   1,\"[{'name': 'b', 'fitness': (0.25,)}]\",[],[]\n";
    let numbers = [",0,1,2\n0,,0.5,\n1,0.25,,\n", "Run 3\n;0;1;2\n0;nan;0.5;-inf\n;;;\n1;0.25;n/a;\n"];
    let with_tabs = numbers[0].replace(',', "\t");
    for (name, text) in [
        ("run.solutions.csv", members),
        ("fitness.csv", numbers[0]),
        ("fitness.csv", numbers[1]),
        ("fitness.tsv", &with_tabs),
        ("fitness.csv", ";0;1;2;\n0;;0,5;;\n1;0,25;;;\n"),
    ] {
        let run = read_as(name, text, &mapped(""));
        assert_eq!((elites(&run).join(", ").as_str(), offers(&run).len()), ("0/1 0.5, 1/0 0.25", 0));
        assert_eq!(run.archive.unwrap().cell_count(), 6);
    }
    assert!(of_bytes(",0,1,2\n0,0.9,0.5,\n1,0.25,,\n").is_err(), "they may as well be the scores of steps");
    for (rows, cause) in
        [("x,0.25,,", "line 3: expected the grid's row 1, found `x`"), ("1,0.25", "line 3: has 2 cells")]
    {
        let text = format!(",0,1,2\n0,,0.5,\n{rows}\n2,0.75,,\n");
        let error = read_bytes(Path::new("fitness.csv"), text.into(), &mapped(""), &Control::unwatched());
        assert!(format!("{:#}", error.unwrap_err()).contains(cause), "{rows}");
    }
}

#[test]
fn parallel_maps_keyed_by_words_give_each_cells_members() {
    let path = testing::fixture("cases/archive-with-text-keys.json");
    let run = open(&path);
    assert_eq!(elites(&run), ["Cooking/Slang 0.7", "Travel/Formal 0.6", "Travel/Formal 0.9"]);
    let best = &run.chains()[2];
    assert_eq!((best.problem.as_str(), &best.steps[..]), ("Please list buses.", &["Three.".to_owned()][..]));
    assert!(
        run.scorers().is_empty() && run.notes.iter().any(|note| note.contains("3 records share 2 cells"))
    );
}

#[test]
fn the_objective_among_maps_is_known_by_name_or_asked_about() {
    let named = of_bytes(r#"{"visits": {"('a', 2)": 9}, "fitness": {"('a', 2)": 0.5}}"#).unwrap();
    assert_eq!((elites(&named), named.reading.doubts.len()), (vec!["a/2 0.5".to_owned()], 0));
    let text = r#"{"visits": {"(0, 1)": 9}, "gain": {"(0, 1)": 0.5}}"#;
    assert_eq!(offers(&of_bytes(text).unwrap()), ["objective=gain", "objective=visits"]);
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
    assert!(run.notes.iter().any(|note| note.contains("--map objective=objective_1")));
    let run = read(folder.path(), &mapped("objective=objective_1"), &Control::unwatched()).unwrap();
    assert_eq!((elites(&run), run.reading.doubts.len()), (vec!["0 8".to_owned(), "2 4".to_owned()], 0));
}

#[test]
fn neither_the_order_of_keys_nor_a_failed_candidate_changes_an_archive() {
    let run = of_bytes(r#"{"scores": {"('b',)": [NaN, 0.5], "('a',)": [0.25]}}"#).unwrap();
    assert_eq!(elites(&run), ["b 0.5", "a 0.25"]);
    assert_eq!(run.archive.unwrap().axes[0].labels, ["a", "b"]);
}

#[test]
fn answers_with_a_score_and_two_bins_are_asked_about() {
    let text = r#"{"response": "It is 4.", "score": 0.5, "length_bin": 1, "level_bin": 2}"#;
    assert_eq!(offers(&of_bytes(text).unwrap()), ["objective=score", "objective=none"]);
    assert_eq!(opened_as("run", text, "objective=score"), "2 × 3?: 1/2 0.5");
    assert_eq!(read_as("run", text, &mapped("objective=none")).archive, None);
}

#[test]
fn the_few_other_numbers_of_a_table_without_cells_are_its_measures() {
    let run = of_bytes("fitness,height,speed\n1,0.5,2.5\n2,0.25,1.5\n").unwrap();
    assert_eq!(run.chains()[1].elite.as_ref().unwrap().measures, [0.25, 1.5]);
}

#[test]
fn fronts_show_a_second_objective_without_the_centroids_file() {
    let row = |at: usize| {
        let (cell, member) = (at / 4, (at % 4) as f64);
        let (x, y) = ((cell * 7 % 10) as f64, (cell * 3 % 10) as f64);
        format!("{member} {} {x} {y} {} {}\n", 9.0 - member - x / 8.0, x + member / 8.0, y - member / 8.0)
    };
    let run = of_bytes((0..40).map(row).collect::<String>()).unwrap();
    assert_eq!((run.archive.as_ref().unwrap().centroids.len(), offers(&run).len()), (10, 0));
    assert_eq!(run.chains()[5].elite.as_ref().unwrap().measures, [7.0, 3.0]);
}

#[test]
fn the_first_number_is_not_kept_from_the_cell_for_being_a_possible_objective() {
    let row = |at: usize| format!("{},{},{}\n", at % 5, ["a", "b", "c", "d", "e"][at / 5], 100 + at);
    let text = format!("level,kind,length\n{}", (0..25).map(row).collect::<String>());
    let run = read_as("elites.csv", &text, &mapped(""));
    assert_eq!(
        (axis_names(&run), run.chains()[1].elite.as_ref().unwrap().objective),
        (vec!["level", "kind"], 101.0)
    );
}

#[test]
fn a_loss_and_a_table_with_only_rows_and_columns_are_asked_about() {
    let losses = "cell_x,cell_y,loss\n0,1,0.5\n1,0,0.25\n";
    assert_eq!(offers(&read_as("run", losses, &mapped(""))), ["objective=-loss", "objective=loss"]);
    assert_eq!(opened_as("run", losses, "objective=-loss"), "2 × 2?: 0/1 -0.5, 1/0 -0.25");
    let scores = "row,col,score,prompt\n0,1,0.5,Add up.\n1,0,0.25,Take away.\n";
    assert_eq!(offers(&read_as("run", scores, &mapped(""))), ["objective=score", "objective=none"]);
    assert_eq!(opened_as("run", scores, "objective=score"), "2 × 2?: 0/1 0.5, 1/0 0.25");
}

#[test]
fn a_members_number_in_its_cell_is_not_taken_for_an_axis() {
    let cells = (0..64).filter(|cell| cell % 3 != 0);
    let members =
        |cell: usize| (0..3).map(move |at| format!("{},{},{at},0.{cell}{at}\n", cell / 8, cell % 8));
    let text = format!("height,speed,index,fitness\n{}", cells.flat_map(members).collect::<String>());
    assert_eq!(
        offers(&read_as("elites.csv", &text, &mapped("")))[..2],
        ["cell=height,speed", "cell=height,speed,index"]
    );
}

#[test]
fn bare_numbers_that_never_recur_are_offered_as_measures_with_commas_between_them_too() {
    let row =
        |at: u32| format!("0.{},0.{:03},-1.5,{}.25,\n", at * 37 % 101, at * at * 53 % 997, at * 61 % 83);
    let offered = offers(&of_bytes((0..60).map(row).collect::<String>()).unwrap());
    assert!(offered.contains(&"objective=column_4 measures=column_1,column_2".to_owned()), "{offered:?}");
}

#[test]
fn a_file_that_may_be_an_archive_or_a_part_of_one_is_refused_with_the_way_to_open_it() {
    let index = of_bytes(r#"{"island_feature_maps": [{"0-1": "a"}], "islands": [["a"]]}"#).unwrap_err();
    assert!(format!("{index:#}").contains("open the folder"), "{index:#}");
    let poems =
        of_bytes(r#"{"poem": "Rain on the roof at night", "quality": 8, "genre": "haiku"}"#).unwrap_err();
    let offers = &poems.downcast_ref::<Refusal>().unwrap().offers;
    assert!(offers.iter().any(|offer| offer.map == ["objective=quality"]), "{offers:?}");
}

#[test]
fn a_late_row_that_is_not_valid_but_has_an_objective_stays_an_elite() {
    const CELLS: usize = 40_000;
    for first in ["1,True", "0,False"] {
        let row = |at: usize| {
            let rest = match at {
                0 => first,
                _ if at == CELLS - 2 => "7,False",
                _ => "1,True",
            };
            json!({ "x_bin": at / 200, "y_bin": at % 200, "fitness": rest[..1].parse::<u8>().unwrap(), "valid": rest.ends_with("True") })
                .to_string()
        };
        let run = read_as("run", &(0..CELLS).map(row).collect::<Vec<_>>().join("\n"), &mapped(""));
        assert!(
            run.chains().iter().any(|it| it.elite.as_ref().is_some_and(|it| it.objective == 7.0)),
            "{first}"
        );
    }
}

#[test]
fn an_archive_of_empty_cells_alone_is_refused() {
    let table = "x_bin,y_bin,fitness\n0,0,-inf\n0,1,-inf\n";
    let read = read_bytes(Path::new("elites.csv"), table.into(), &mapped(""), &Control::unwatched());
    assert!(format!("{:#}", read.err().unwrap()).contains("the file holds no records"));
}
