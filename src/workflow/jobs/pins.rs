//! Pinning what a step's verdict must be. A suite is an ordinary chain file in which only pinned steps are labelled.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{Chain, ChainText, Run, Trajectory};
use prmscope_core::text::numbers::counted;
use prmscope_core::text::safe_json;
use prmscope_formats::chain_file;
use prmscope_review::Store;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::output_kind::OutputKind;
use super::save::Output;

/// Not in the review's folder itself, where every `.jsonl` is an annotator's.
const FOLDER: &str = "suites";
const FILE: &str = "pinned.jsonl";

#[derive(Clone, Debug)]
pub struct Pin {
    /// Only for people to read: a chain is known by its text.
    pub id: String,
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    pub step: usize,
    /// Whether the step must be accepted. `None` takes its pin away.
    pub expected: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Pins {
    pub run: Run,
    /// By the fingerprint of each chain's text.
    places: HashMap<String, usize>,
}

impl Pins {
    pub fn expected(&self, text: ChainText<'_>, step: usize) -> Option<bool> {
        if self.places.is_empty() {
            return None;
        }
        self.run.chains()[*self.places.get(&text.fingerprint())?].label(step)
    }

    pub fn count(&self) -> usize {
        self.run.chains().iter().flat_map(|chain| &chain.labels).flatten().count()
    }
}

/// The suite beside a run's reviews, if anything was ever pinned to it.
pub fn existing_file(store: &Store) -> Option<PathBuf> {
    store.folders().iter().map(|folder| folder.join(FOLDER).join(FILE)).find(|file| file.is_file())
}

/// The suite beside a run's reviews, or else a place for it in the first of the review's folders that can be written.
pub fn file_for(store: &Store) -> Result<PathBuf> {
    if let Some(file) = existing_file(store) {
        return Ok(file);
    }
    let mut outcome = None;
    for folder in store.folders().iter().map(|folder| folder.join(FOLDER)) {
        match std::fs::create_dir_all(&folder) {
            Ok(()) => return Ok(folder.join(FILE)),
            Err(error) => outcome = Some(Err(error).context(format!("cannot create {}", folder.display()))),
        }
    }
    outcome.context("there is no folder to keep pins in; set XDG_DATA_HOME")?
}

pub fn of_store(store: &Store) -> Result<Pins> {
    existing_file(store).map_or_else(|| Ok(Pins::default()), |file| read(&file))
}

pub fn read(file: &Path) -> Result<Pins> {
    Ok(Suite::read(file)?.into_pins(file))
}

/// Returns all the pins once this one is on the disk. Every other chain of the file stays as it is.
pub fn pin(file: &Path, pin: &Pin, inputs: &[PathBuf]) -> Result<Pins> {
    ensure!(pin.step < pin.steps.len(), "this chain has text for only {}", counted(pin.steps.len(), "step"));
    let output = Output::in_turn(file, inputs)?;
    let mut suite = Suite::read(output.file().context("a suite must be a file")?)?;
    suite.mark().with_context(|| file.display().to_string())?;
    suite.set(pin)?;
    output.write_text(&suite.lines.iter().flat_map(|line| [&*line.text, "\n"]).collect::<String>())?;
    Ok(suite.into_pins(file))
}

/// Adds the other review's pins on steps that have none here, and returns how many those were.
pub fn merge(store: &Store, other: &Store) -> Result<usize> {
    let (mut own, mut added) = (of_store(store)?, 0);
    for chain in of_store(other)?.run.chains().iter() {
        for (step, &expected) in chain.labels.iter().enumerate() {
            if expected.is_some() && own.expected(chain.text(), step).is_none() {
                let (id, problem, steps) = (chain.id.clone(), chain.problem.clone(), chain.steps.clone());
                let trajectory = chain.trajectory.clone();
                own = pin(&file_for(store)?, &Pin { id, problem, steps, trajectory, step, expected }, &[])?;
                added += 1;
            }
        }
    }
    Ok(added)
}

struct Suite {
    lines: Vec<Line>,
    /// Pinning made the file, so a chain is in it only for its pins.
    holds_only_pins: bool,
}

struct Line {
    text: String,
    /// `None` for the header, and for whatever else cannot be pinned.
    chain: Option<Chain>,
}

impl Line {
    fn new(text: &str) -> Self {
        #[derive(Deserialize)]
        struct Record {
            #[serde(default)]
            id: Value,
            #[serde(default)]
            problem: String,
            steps: Vec<String>,
            #[serde(default)]
            labels: Vec<Value>,
            #[serde(flatten)]
            rest: Map<String, Value>,
        }
        let chain =
            serde_json::from_str(text).ok().and_then(|Record { id, problem, steps, labels, rest }| {
                let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
                let labels = labels.iter().map(Value::as_bool).collect();
                let mut chain = Chain { id, problem, steps, labels, fields: rest.into(), ..Chain::default() };
                chain.compact();
                chain_file::checked(chain, None).ok()
            });
        Self { text: text.to_owned(), chain }
    }

    fn of(record: &Value) -> Self {
        Self::new(&safe_json(&record.to_string()))
    }
}

impl Suite {
    fn read(file: &Path) -> Result<Self> {
        let read = || {
            let text = match std::fs::read(file) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                bytes => prmscope_core::text::encoding::decode(&bytes?)?,
            };
            let Some(first) = text.lines().find(|line| !line.trim().is_empty()) else {
                let header = Line::of(&json!({"prmscope": 1, "pinned": true}));
                return Ok(Self { lines: vec![header], holds_only_pins: true });
            };
            let header: Value = serde_json::from_str(first).unwrap_or_default();
            let Some(version) = header["prmscope"].as_i64() else {
                bail!(
                    "it is no chain file, so nothing can be pinned to it; `prmscope convert` makes one of it"
                );
            };
            chain_file::check_version(version)?;
            Ok(Self {
                lines: text.lines().map(Line::new).collect(),
                holds_only_pins: header["pinned"] == true,
            })
        };
        read().with_context(|| file.display().to_string())
    }

    fn set(&mut self, pin: &Pin) -> Result<()> {
        let text = ChainText { problem: &pin.problem, steps: &pin.steps, trajectory: &pin.trajectory };
        let is_it = |line: &Line| line.chain.as_ref().is_some_and(|chain| chain.text() == text);
        if pin.expected.is_some() && !self.lines.iter().any(is_it) {
            let is_taken = self.lines.iter().flat_map(|line| &line.chain).any(|chain| chain.id == pin.id);
            let id =
                if is_taken { format!("{}~{}", pin.id, &text.fingerprint()[..6]) } else { pin.id.clone() };
            let mut record = json!({"id": id, "problem": pin.problem, "steps": pin.steps});
            for (key, value) in chain_file::trajectory_keys(text) {
                record[key] = value;
            }
            self.lines.push(Line::of(&record));
            if !pin.trajectory.is_empty() {
                self.state_version(chain_file::AGENTS_VERSION)?;
            }
        }
        for line in self.lines.iter_mut().filter(|line| is_it(line)) {
            let mut record: Value = serde_json::from_str(&line.text)?;
            let mut labels = record["labels"].as_array().cloned().unwrap_or_default();
            labels.resize(pin.steps.len(), Value::Null);
            labels[pin.step] = json!(pin.expected);
            record["labels"] = json!(labels);
            *line = Line::of(&record);
        }
        let is_bare = |line: &Line| line.chain.iter().flat_map(|chain| &chain.labels).all(Option::is_none);
        if self.holds_only_pins {
            self.lines.retain(|line| !(is_it(line) && is_bare(line)));
        }
        Ok(())
    }

    fn state_version(&mut self, version: u64) -> Result<()> {
        if let Some(first) = self.lines.iter_mut().find(|line| !line.text.trim().is_empty()) {
            let mut header: Value = serde_json::from_str(&first.text)?;
            header["prmscope"] = version.into();
            *first = Line::of(&header);
        }
        Ok(())
    }

    /// A plain chain file or a shrunk chain becomes a suite, which no other result may replace. Other results stay as they are.
    fn mark(&mut self) -> Result<()> {
        let Some(first) = self.lines.iter_mut().find(|line| !line.text.trim().is_empty()) else {
            return Ok(());
        };
        let mut header = serde_json::from_str(&first.text)?;
        match OutputKind::of_header(&header) {
            OutputKind::Suite => {}
            OutputKind::Chains | OutputKind::Shrunk => {
                OutputKind::Suite.name_in(&mut header);
                *first = Line::of(&Value::Object(header));
            }
            other => bail!(
                "it holds {}, not a suite; pin to another file, or to a copy that `prmscope convert` makes",
                other.description()
            ),
        }
        Ok(())
    }

    fn into_pins(self, file: &Path) -> Pins {
        let chains: Vec<Chain> = self.lines.into_iter().filter_map(|line| line.chain).collect();
        let places = chains.iter().map(|chain| chain.text().fingerprint()).zip(0..).collect();
        let mut run = Run::new(&file.file_name().unwrap_or_default().to_string_lossy(), chains);
        run.path = file.to_owned();
        Pins { run, places }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use prmscope_core::control::Control;
    use prmscope_formats::ReadOptions;

    fn case(problem: &str, step: usize, expected: Option<bool>) -> Pin {
        Pin {
            id: "a".to_owned(),
            problem: problem.to_owned(),
            steps: vec!["one".into(), "two".into()],
            trajectory: Trajectory::default(),
            step,
            expected,
        }
    }

    /// As any command reads the file.
    fn labels(file: &Path) -> Vec<Vec<Option<bool>>> {
        let run = prmscope_formats::read(file, &ReadOptions::default(), &Control::unwatched()).unwrap();
        assert_eq!((run.reading.doubts.len(), run.notes.len()), (0, 0));
        run.chains().iter().map(|chain| chain.labels.clone()).collect()
    }

    #[test]
    fn pinning_again_replaces_or_removes_that_pin_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path());
        let file = file_for(&store).unwrap();
        for (problem, step, expected) in [("p", 1, true), ("", 1, false), ("p", 0, true), ("p", 1, false)] {
            pin(&file, &case(problem, step, Some(expected)), &[]).unwrap();
        }
        assert_eq!(labels(&file), [[Some(true), Some(false)], [None, Some(false)]]);
        pin(&file, &case("", 1, None), &[]).unwrap();
        let pins = pin(&file, &case("p", 0, None), &[]).unwrap();
        assert_eq!(labels(&file), [[None, Some(false)]]);
        assert_eq!(pins.expected(pins.run.chains()[0].text(), 1), Some(false));
        assert_eq!((of_store(&store).unwrap().count(), store.read().problems.len()), (1, 0));
    }

    #[test]
    fn merging_adds_pins_and_changes_none() {
        let folder = tempfile::tempdir().unwrap();
        let [here, there] = ["here", "there"].map(|name| Store::in_folder(&folder.path().join(name)));
        for (store, step, expected) in [(&here, 0, true), (&there, 0, false), (&there, 1, false)] {
            pin(&file_for(store).unwrap(), &case("p", step, Some(expected)), &[]).unwrap();
        }
        assert_eq!([(); 2].map(|()| merge(&here, &there).unwrap()), [1, 0]);
        assert_eq!(labels(&file_for(&here).unwrap()), [[Some(true), Some(false)]]);
    }

    #[test]
    fn writers_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = &folder.path().join("suite.jsonl");
        std::thread::scope(|scope| {
            for writer in 0..4 {
                scope.spawn(move || {
                    for number in 0..8 {
                        pin(file, &case(&format!("{writer}-{number}"), 0, Some(false)), &[]).unwrap();
                    }
                });
            }
        });
        assert_eq!(labels(file).len(), 32);
    }

    #[test]
    fn a_stored_suite_opens_whole_and_keeps_what_people_added() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("suite.jsonl");
        let stored = include_str!("../../../tests/fixtures/suite-v1.jsonl").to_owned() + "{\"torn\n";
        fs::write(&file, &stored).unwrap();
        assert_eq!(read(&file).unwrap().count(), 2);
        assert_eq!(pin(&file, &case("p", 0, Some(true)), &[]).unwrap().count(), 3);
        assert!(fs::read_to_string(&file).unwrap().starts_with(&stored));
    }

    #[test]
    fn an_input_a_foreign_file_and_a_later_version_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("suite.jsonl");
        let as_input = [file.clone()];
        for (contents, inputs, cause) in [
            ("id,steps\n", &[][..], "no chain file"),
            ("{\"prmscope\": 99}\n", &[], "version 99"),
            ("{\"prmscope\": 1}\n", &as_input, "is an input"),
        ] {
            fs::write(&file, contents).unwrap();
            let error = pin(&file, &case("p", 0, Some(true)), inputs).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert_eq!(fs::read_to_string(&file).unwrap(), contents);
        }
    }

    #[test]
    fn a_pin_on_an_agents_step_keeps_what_came_back() {
        let folder = tempfile::tempdir().unwrap();
        let (file, chain) = (folder.path().join(FILE), prmscope_core::chain::examples::searching());
        let Chain { id, problem, steps, trajectory, .. } = chain.clone();
        pin(&file, &Pin { id, problem, steps, trajectory, step: 1, expected: Some(true) }, &[]).unwrap();
        let pins = read(&file).unwrap();
        assert_eq!(
            (pins.expected(chain.text(), 1), pins.expected(chain.text().bare(), 1)),
            (Some(true), None)
        );
        assert!(std::fs::read_to_string(&file).unwrap().starts_with("{\"prmscope\":3,"));
    }
}
