//! Putting the scores of PRMBench's result logs onto its data.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use prmscope_core::chain::{Chain, ChainText, Run};
use prmscope_core::text::numbers::{count, counted};

use super::prmbench;
use super::prmbench_log::{self, Outcome, UNNAMED};
use crate::input::{Input, without_secrets};
use crate::remarks::Topic;

/// The one class whose original PRMBench scores, as the item `correct_<idx>`.
const CLASS_OF_CONTROLS: &str = "redundency";

/// Where PRMBench's data and its logs are opened together, the logs' scores go onto the data, by `idx`.
pub fn join_logs(inputs: &mut Vec<Input>) {
    name_scorers(inputs);
    let Some(first) = inputs.iter().position(|input| input.run.format == prmbench::NAME) else { return };
    let first = first - inputs[..first].iter().filter(|input| is_log(&input.run)).count();
    let logs: Vec<Input> = inputs.extract_if(.., |input| is_log(&input.run)).collect();
    if logs.is_empty() {
        return;
    }
    let places = places_of_items(inputs);
    let mut additions = BTreeMap::<ChainIndex, Vec<Outcome>>::new();
    for log in logs {
        let mut tally = Tally::default();
        for item in log.run.chains().iter() {
            let key = prmbench_log::key(item);
            let Some(places) = places.get(&key) else {
                let list =
                    if key.starts_with("correct_") { &mut tally.originals } else { &mut tally.unmatched };
                list.push(key);
                continue;
            };
            tally.joined += 1;
            let steps = inputs[places[0].0].run.chains()[places[0].1].step_count();
            tally.misaligned += usize::from(item.tracks.iter().any(|track| track.scores.len() != steps));
            let outcomes = Outcome::all_of(item);
            for place in places {
                additions.entry(*place).or_default().extend(outcomes.iter().cloned());
            }
        }
        tally.tell(log, &mut inputs[first]);
    }
    for (number, Input { run, remarks, .. }) in inputs.iter_mut().enumerate() {
        if run.format != prmbench::NAME {
            continue;
        }
        run.change(|chains| {
            for (index, chain) in chains.iter_mut().enumerate() {
                if let Some(outcomes) = additions.remove(&(number, index)) {
                    Outcome::put(outcomes, chain);
                }
            }
        });
        let is_unscored = |chain: &&Chain| chain.edit.is_some() && chain.tracks.is_empty();
        let unscored = run.chains().iter().filter(is_unscored).count();
        if unscored > 0 {
            remarks.notes.push(
                Topic::Join.saying(format!("no log has scores for {}", counted(unscored, "modified chain"))),
            );
        }
    }
}

pub(crate) fn is_log(run: &Run) -> bool {
    run.format == prmbench_log::NAME
}

/// The number of an input, and of a chain in it.
type ChainIndex = (usize, usize);

/// For each item that a log can hold, the chains with the text that was scored. Of repeated rows that is the first.
fn places_of_items(inputs: &[Input]) -> HashMap<String, Vec<ChainIndex>> {
    let mut places = HashMap::new();
    let mut parents = BTreeMap::<ChainText, Vec<ChainIndex>>::new();
    let mut controls = Vec::new();
    for (number, run) in
        inputs.iter().map(|input| &input.run).enumerate().filter(|(_, run)| run.format == prmbench::NAME)
    {
        for (index, chain) in run.chains().iter().enumerate() {
            let Some(edit) = &chain.edit else {
                parents.entry(chain.text()).or_default().push((number, index));
                continue;
            };
            places.entry(chain.id.clone()).or_insert_with(|| vec![(number, index)]);
            if edit.kind == CLASS_OF_CONTROLS
                && let Some(parent) = run.parent(index)
            {
                controls.push(parent);
            }
        }
    }
    // The rows of other classes have an original under the same idx, which is often another text.
    for control in controls {
        let same_text = || parents.get(&control.text()).cloned().unwrap_or_default();
        places.entry(prmbench_log::key(control)).or_insert_with(same_text);
    }
    places.retain(|_, places| !places.is_empty());
    places
}

/// What became of the items of one log.
#[derive(Default)]
struct Tally {
    joined: usize,
    misaligned: usize,
    unmatched: Vec<String>,
    /// Scored originals whose text is unknown.
    originals: Vec<String>,
}

impl Tally {
    fn tell(self, log: Input, data: &mut Input) {
        let Input { run: log, remarks: of_log, .. } = log;
        let name = &log.name;
        data.remarks.notes.push(Topic::Join.saying(format!(
            "{} of the {} items in {name} were joined by idx, {} of them misaligned",
            count(self.joined),
            count(log.chains().len()),
            count(self.misaligned)
        )));
        if let Some(example) = self.unmatched.first() {
            let items = counted(self.unmatched.len(), "item");
            let said = format!("the data has no row for {items} of {name}, such as {example}");
            if self.joined == 0 {
                data.remarks
                    .doubts
                    .push(Topic::Join.saying(format!("{said}; name the data that this log was made from")));
            } else {
                data.remarks.notes.push(Topic::Join.saying(said));
            }
        }
        if let Some(example) = self.originals.first() {
            data.remarks.notes.push(Topic::Join.saying(format!(
                "no parent got the scores of {} in {name}, such as {example}: only a `{CLASS_OF_CONTROLS}` row has the text that was scored",
                counted(self.originals.len(), "original")
            )));
        }
        data.remarks.notes.extend(of_log.notes.into_iter().filter(|note| note.topic != Topic::RepeatedIds));
        data.run.skipped.extend(log.skipped);
    }
}

/// A log names the wrapper, not the checkpoint. Where two logs score one item under one name, their files tell them apart.
fn name_scorers(inputs: &mut [Input]) {
    let mut logs: Vec<&mut Run> =
        inputs.iter_mut().map(|input| &mut input.run).filter(|run| is_log(run)).collect();
    let mut first_log = HashMap::new();
    let mut contested = HashSet::new();
    for (number, log) in logs.iter().enumerate() {
        for item in log.chains().iter() {
            for track in &item.tracks {
                if *first_log.entry((track.scorer.clone(), prmbench_log::key(item))).or_insert(number)
                    != number
                {
                    contested.insert(track.scorer.to_string());
                }
            }
        }
    }
    let paths: Vec<PathBuf> = logs.iter().map(|log| without_secrets(&log.path)).collect();
    let files = distinct_names(&paths);
    for (log, file) in logs.iter_mut().zip(files) {
        let new_name = |scorer: &str| match scorer {
            UNNAMED => file.clone(),
            _ if contested.contains(scorer) => format!("{scorer} ({file})"),
            _ => scorer.to_owned(),
        };
        if log.scorers().iter().any(|scorer| new_name(scorer) != **scorer) {
            log.change(|items| {
                for item in items {
                    Outcome::rename_on(item, new_name);
                }
            });
        }
    }
}

/// Each file's stem, with its folder's name if another has that stem, and with a number if even that repeats.
fn distinct_names(paths: &[PathBuf]) -> Vec<String> {
    let mut names = Vec::new();
    for (number, path) in paths.iter().enumerate() {
        let mut name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if paths.iter().filter(|other| other.file_stem() == path.file_stem()).count() > 1
            && let Some(folder) = path.parent().and_then(Path::file_name)
        {
            name = format!("{}/{name}", folder.display());
        }
        if names.contains(&name) {
            name = format!("{name} {}", number + 1);
        }
        names.push(name);
    }
    names
}
