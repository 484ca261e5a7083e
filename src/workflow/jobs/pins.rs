//! Pinning what a step's verdict must be, or which of two chains must score higher. A suite is an ordinary chain file
//! in which only pinned steps are labelled, and a chain holds those that it must outrank.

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
/// It holds whole records, so that no filter, limit or joining of suites can part a pair.
const OUTRANKS: &str = "outranks";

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

/// "This must outrank that". Only the chains' ids and texts are kept.
#[derive(Clone, Debug)]
pub struct OrderPin {
    pub higher: Chain,
    pub lower: Chain,
    /// `false` takes the pin away.
    pub is_pinned: bool,
}

/// The chains that this one of a suite must outrank. An entry that is no chain has no steps, and so fails its case.
pub fn outranked(higher: &Chain) -> Vec<Chain> {
    entries_of(higher).iter().map(|entry| outranked_chain(entry, &higher.problem)).collect()
}

pub fn add_outranked(higher: &mut Chain, lower: &Chain) {
    let mut entries = entries_of(higher);
    entries.push(entry_for(lower, &higher.problem));
    let mut fields: Map<String, Value> = higher.all_fields().collect();
    fields.insert(OUTRANKS.to_owned(), entries.into());
    (higher.fields, higher.nested) = (fields.into(), None);
    higher.compact();
}

fn entries_of(higher: &Chain) -> Vec<Value> {
    if !higher.nested.as_ref().is_some_and(|json| json.contains(OUTRANKS)) {
        return Vec::new();
    }
    match higher.all_fields().find(|(key, _)| key == OUTRANKS) {
        Some((_, Value::Array(entries))) => entries,
        Some((_, entry)) => vec![entry],
        None => Vec::new(),
    }
}

/// It leaves out a problem that it shares with the chain that holds it.
fn entry_for(lower: &Chain, problem: &str) -> Value {
    let mut record = record_of(&lower.id, lower.text());
    if let Some(keys) = record.as_object_mut().filter(|_| lower.problem == problem) {
        keys.shift_remove("problem");
    }
    record
}

fn outranked_chain(entry: &Value, problem: &str) -> Chain {
    let mut record = entry.as_object().cloned().unwrap_or_default();
    record.entry("problem").or_insert_with(|| problem.into());
    record.entry("id").or_insert_with(|| "another".into());
    Line::of(&record.into())
        .chain
        .unwrap_or_else(|| Chain { id: "(no chain)".to_owned(), ..Chain::default() })
}

fn record_of(id: &str, text: ChainText<'_>) -> Value {
    let mut record = json!({"id": id, "problem": text.problem, "steps": text.steps});
    for (key, value) in chain_file::trajectory_keys(text) {
        record[key] = value;
    }
    record
}

#[derive(Clone, Debug, Default)]
pub struct Pins {
    pub run: Run,
    /// By the fingerprint of each chain's text.
    places: HashMap<String, usize>,
}

impl Pins {
    pub fn expected(&self, text: ChainText<'_>, step: usize) -> Option<bool> {
        self.chain_with(text)?.label(step)
    }

    pub fn must_outrank(&self, higher: ChainText<'_>, lower: ChainText<'_>) -> bool {
        self.chain_with(higher).is_some_and(|chain| outranked(chain).iter().any(|it| it.text() == lower))
    }

    fn chain_with(&self, text: ChainText<'_>) -> Option<&Chain> {
        if self.places.is_empty() {
            return None;
        }
        Some(&self.run.chains()[*self.places.get(&text.fingerprint())?])
    }

    pub fn count(&self) -> usize {
        self.run.chains().iter().map(cases_on).sum()
    }
}

/// Its labelled steps, and the chains that it must outrank.
pub fn cases_on(chain: &Chain) -> usize {
    chain.labels.iter().flatten().count() + entries_of(chain).len()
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
    rewrite(file, inputs, |suite| suite.set(pin))
}

/// Likewise. It takes the place of a pin that has the two the other way round.
pub fn pin_order(file: &Path, pin: &OrderPin, inputs: &[PathBuf]) -> Result<Pins> {
    let OrderPin { higher, lower, is_pinned } = pin;
    ensure!(!higher.steps.is_empty() && !lower.steps.is_empty(), "a chain without text cannot be pinned");
    ensure!(higher.text() != lower.text(), "the two chains have the same text");
    rewrite(file, inputs, |suite| {
        if *is_pinned {
            suite.set_order(lower, higher, false)?;
        }
        suite.set_order(higher, lower, *is_pinned)
    })
}

fn rewrite(file: &Path, inputs: &[PathBuf], change: impl FnOnce(&mut Suite) -> Result<()>) -> Result<Pins> {
    let output = Output::in_turn(file, inputs)?;
    let mut suite = Suite::read(output.file().context("a suite must be a file")?)?;
    suite.mark().with_context(|| file.display().to_string())?;
    change(&mut suite)?;
    output.write_text(&suite.lines.iter().flat_map(|line| [&*line.text, "\n"]).collect::<String>())?;
    Ok(suite.into_pins(file))
}

/// Adds the other review's pins on steps and pairs that have none here, and returns how many those were.
pub fn merge(store: &Store, other: &Store) -> Result<usize> {
    let (mut own, mut added) = (of_store(store)?, 0);
    for chain in of_store(other)?.run.chains().iter() {
        for (step, &expected) in chain.labels.iter().enumerate() {
            if expected.is_some() && own.expected(chain.text(), step).is_none() {
                let (id, problem, steps) = (chain.id.clone(), chain.problem.clone(), chain.steps.clone());
                let trajectory = chain.trajectory.clone();
                own = pin(
                    &file_for(store)?,
                    &Pin {
                        id,
                        problem: problem.to_string(),
                        steps: steps.to_vec(),
                        trajectory,
                        step,
                        expected,
                    },
                    &[],
                )?;
                added += 1;
            }
        }
        for lower in
            outranked(chain).into_iter().filter(|it| !it.steps.is_empty() && it.text() != chain.text())
        {
            if !own.must_outrank(chain.text(), lower.text()) && !own.must_outrank(lower.text(), chain.text())
            {
                own = pin_order(
                    &file_for(store)?,
                    &OrderPin { higher: chain.clone(), lower, is_pinned: true },
                    &[],
                )?;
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
                let mut chain = Chain {
                    id,
                    problem: problem.into(),
                    steps: steps.into(),
                    labels,
                    fields: rest.into(),
                    ..Chain::default()
                };
                chain.compact();
                chain_file::checked(chain, None).ok()
            });
        Self { text: text.to_owned(), chain }
    }

    fn of(record: &Value) -> Self {
        Self::new(&safe_json(&record.to_string()))
    }

    fn has(&self, text: ChainText<'_>) -> bool {
        self.chain.as_ref().is_some_and(|chain| chain.text() == text)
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
        if pin.expected.is_some() {
            self.include(&pin.id, text)?;
        }
        self.change(text, |record| {
            let mut labels = record["labels"].as_array().cloned().unwrap_or_default();
            labels.resize(pin.steps.len(), Value::Null);
            labels[pin.step] = json!(pin.expected);
            record["labels"] = json!(labels);
        })
    }

    fn set_order(&mut self, higher: &Chain, lower: &Chain, is_pinned: bool) -> Result<()> {
        if is_pinned {
            self.include(&higher.id, higher.text())?;
            // A release that knows no such case must refuse the suite, and not pass it.
            self.state_version(chain_file::AGENTS_VERSION)?;
        }
        self.change(higher.text(), |record| {
            let mut entries = record[OUTRANKS].as_array().cloned().unwrap_or_default();
            entries.retain(|entry| outranked_chain(entry, &higher.problem).text() != lower.text());
            entries.extend(is_pinned.then(|| entry_for(lower, &higher.problem)));
            if !entries.is_empty() {
                record[OUTRANKS] = entries.into();
            } else if let Some(keys) = record.as_object_mut() {
                keys.retain(|key, value| key != OUTRANKS || !value.is_array());
            }
        })
    }

    /// Adds the chain unless one has its text.
    fn include(&mut self, id: &str, text: ChainText<'_>) -> Result<()> {
        if self.lines.iter().any(|line| line.has(text)) {
            return Ok(());
        }
        let is_taken = self.lines.iter().flat_map(|line| &line.chain).any(|chain| chain.id == id);
        let id = if is_taken { format!("{id}~{}", &text.fingerprint()[..6]) } else { id.to_owned() };
        self.lines.push(Line::of(&record_of(&id, text)));
        if !text.trajectory.is_empty() {
            self.state_version(chain_file::AGENTS_VERSION)?;
        }
        Ok(())
    }

    /// The records with this text. One that was there only for its pins goes with the last of them.
    fn change(&mut self, text: ChainText<'_>, change: impl Fn(&mut Value)) -> Result<()> {
        for line in self.lines.iter_mut().filter(|line| line.has(text)) {
            let mut record: Value = serde_json::from_str(&line.text)?;
            change(&mut record);
            *line = Line::of(&record);
        }
        if self.holds_only_pins {
            self.lines.retain(|line| !line.has(text) || line.chain.iter().any(|chain| cases_on(chain) > 0));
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
    fn an_order_is_pinned_turned_round_merged_and_taken_away() {
        let folder = tempfile::tempdir().unwrap();
        let [here, there] = ["here", "there"].map(|name| Store::in_folder(&folder.path().join(name)));
        let file = file_for(&here).unwrap();
        let agent = prmscope_core::chain::examples::searching();
        let plain = Chain {
            steps: vec!["Westwick.".into()].into(),
            trajectory: Trajectory::default(),
            ..agent.clone()
        };
        let order = |higher: &Chain, lower: &Chain, is_pinned| {
            let pin = OrderPin { higher: higher.clone(), lower: lower.clone(), is_pinned };
            pin_order(&file, &pin, &[]).unwrap()
        };
        order(&agent, &plain, true);
        order(&plain, &agent, true);
        let pins = order(&plain, &agent, true);
        let is_pinned = |higher: &Chain, lower: &Chain| pins.must_outrank(higher.text(), lower.text());
        assert_eq!((pins.count(), is_pinned(&plain, &agent), is_pinned(&agent, &plain)), (1, true, false));
        let run = prmscope_formats::read(&file, &ReadOptions::default(), &Control::unwatched()).unwrap();
        assert_eq!((run.chains().len(), outranked(&run.chains()[0])[0].text()), (1, agent.text()));
        assert_eq!([(); 2].map(|()| merge(&there, &here).unwrap()), [1, 0]);
        assert!(order(&plain, &agent, false).run.chains().is_empty());
    }

    #[test]
    fn a_stored_order_opens_whole() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("suite.jsonl");
        fs::write(&file, include_str!("../../../tests/fixtures/suite-v3.jsonl")).unwrap();
        let pins = read(&file).unwrap();
        let lower = outranked(&pins.run.chains()[0]).remove(0);
        assert_eq!((pins.count(), &*lower.id, &lower.problem), (2, "a1", &pins.run.chains()[0].problem));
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
        pin(
            &file,
            &Pin {
                id,
                problem: problem.to_string(),
                steps: steps.to_vec(),
                trajectory,
                step: 1,
                expected: Some(true),
            },
            &[],
        )
        .unwrap();
        let pins = read(&file).unwrap();
        assert_eq!(
            (pins.expected(chain.text(), 1), pins.expected(chain.text().bare(), 1)),
            (Some(true), None)
        );
        assert!(std::fs::read_to_string(&file).unwrap().starts_with("{\"prmscope\":3,"));
    }
}
