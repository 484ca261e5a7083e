//! Known producers of results. Each is a file in `assets/recipes`: the keys that tell it, and the flags that read it.

use std::sync::LazyLock;

use anyhow::Result;
use prmscope_core::chain::{Chain, Track};
use prmscope_core::control::Control;
use serde::Deserialize;
use serde_json::Value;

use crate::containers::Container;
use crate::guess::names::Name;
use crate::jq::Filter;
use crate::reading::ratings::Rating;
use crate::reading::tape::{Json, Part};
use crate::{Fields, Mapping, ReadOptions, Role, chain_file, layouts, loose};

/// Each file's name and text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));
/// A test sees to it that every file is among them.
static RECIPES: LazyLock<Vec<Recipe>> =
    LazyLock::new(|| FILES.iter().filter_map(|(_, text)| toml::from_str(text).ok()).collect());
/// A recipe must fit most of so many records at the start of a file.
const RECORDS_TRIED: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    /// The format, as `inspect` calls it.
    name: String,
    /// A record has all of these. `a.b` is `b` in the object `a`, or in any object of the list `a`.
    keys: Vec<String>,
    /// And none of these.
    #[serde(default)]
    unless: Vec<String>,
    /// As `--jq` takes it.
    jq: Option<String>,
    /// Each as `--map` takes it. Records that need no new shape are read much faster without a filter.
    #[serde(default)]
    map: Vec<String>,
    /// A field of the outputs that is the outcome if it is always 0 or 1, and otherwise a scorer of whole chains.
    outcome_or_score: Option<String>,
}

impl Recipe {
    fn fits(&self, record: &Fields) -> bool {
        self.keys.iter().all(|path| has(record, path)) && !self.unless.iter().any(|path| has(record, path))
    }

    /// `None` where the user finds the chains elsewhere, or names a field that the filter does not pass on.
    fn added_to(
        &self,
        options: &ReadOptions,
        records: &[&Fields],
        control: &Control,
    ) -> Result<Option<ReadOptions>> {
        let jq = self.jq.as_ref().map(|text| Filter::of_recipe(&self.name, text)).transpose()?;
        let mut map: Vec<Mapping> = self.map.iter().map(|mapping| mapping.parse()).collect::<Result<_>>()?;
        for Mapping { role, path, .. } in &options.map {
            let fits = match &jq {
                _ if matches!(role, Role::Records | Role::Steps) => map.contains(&Mapping::new(*role, path)),
                Some(filter) if path != Mapping::NONE => {
                    filter.gives(path.trim_start_matches(Mapping::NEGATED), records, control)?
                }
                Some(_) | None => true,
            };
            if !fits {
                return Ok(None);
            }
        }
        map.retain(|mapping| mapping.role == Role::Records || !options.maps(mapping.role));
        map.extend(options.map.iter().filter(|mapping| mapping.role != Role::Records).cloned());
        Ok(Some(ReadOptions { jq, map, ..options.clone() }))
    }
}

fn has(record: &Fields, path: &str) -> bool {
    fn holds(value: &Value, path: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| holds(item, path)),
            Value::Object(inner) => has(inner, path),
            _ => false,
        }
    }
    match path.split_once('.') {
        Some((key, rest)) => record.get(key).is_some_and(|value| holds(value, rest)),
        None => record.contains_key(path),
    }
}

/// The scores and labels of steps that somebody has added to a producer's records, and its filter has passed on.
pub(crate) fn added_judgements(outputs: &[&Fields]) -> Vec<Mapping> {
    let laid_out: Vec<Part<'_>> = outputs.iter().map(|output| Part::of(output)).collect();
    let (mut scores, mut labels, mut first_errors) = (Vec::new(), Vec::new(), Vec::new());
    for key in layouts::keys(outputs).into_iter().filter(|key| !chain_file::is_reserved(key)) {
        let name = Name::new("", key);
        let entries = || laid_out.iter().filter_map(|it| it.json().get(key)).flat_map(Json::items);
        let are_ratings = || entries().next().is_some() && entries().all(|it| Rating::of(it).is_some());
        if name.ends_as_a_score() && entries().any(|it| it.number().is_some()) {
            scores.push(Mapping::new(Role::Scores, key));
        } else if name.has("label rating") && !name.is_of_prediction() && !name.is_negative() && are_ratings()
        {
            labels.push(Mapping::new(Role::Labels, key));
        } else if name.has("error") && Role::FirstError.rank(key).is_some() {
            first_errors.push(Mapping::new(Role::FirstError, key));
        }
    }
    if labels.is_empty() {
        labels = first_errors;
    }
    // Of several, only the user knows which is the truth.
    if labels.len() == 1 {
        scores.append(&mut labels);
    }
    scores
}

/// The options to read the container with: with the flags of its recipe, if it has one that agrees with the user's.
pub(crate) fn choose(
    container: &mut Container,
    options: &ReadOptions,
    control: &Control,
) -> Result<ReadOptions> {
    if options.jq.is_some() || container.layout_name.is_some() {
        return Ok(options.clone());
    }
    let Some(first) = container.batches.next().transpose()? else { return Ok(options.clone()) };
    let first = first.parsed()?;
    let records: Vec<&Fields> =
        first.records.iter().filter_map(|record| record.fields.as_ref().ok()).take(RECORDS_TRIED).collect();
    let fits_most =
        |recipe: &&Recipe| records.iter().filter(|record| recipe.fits(record)).count() * 2 > records.len();
    let is_chain_file = records.iter().any(|record| record.contains_key("prmscope"));
    let recipe = if is_chain_file { None } else { RECIPES.iter().find(fits_most) };
    let with_recipe = recipe.map(|recipe| recipe.added_to(options, &records, control)).transpose()?.flatten();

    let rest = std::mem::replace(&mut container.batches, Box::new(std::iter::empty()));
    container.batches = Box::new(std::iter::once(Ok(first)).chain(rest));
    container.layout_name = recipe.filter(|_| with_recipe.is_some()).map(|recipe| recipe.name.as_str());
    Ok(with_recipe.unwrap_or_else(|| options.clone()))
}

/// What a filter cannot decide from one record, for a file that was read as `format`.
pub(crate) fn finish(format: &str, chains: &mut [Chain], options: &ReadOptions, unread: &mut Vec<String>) {
    let recipe = RECIPES.iter().find(|recipe| recipe.name == format);
    let Some(field) = recipe.and_then(|recipe| recipe.outcome_or_score.as_deref()) else { return };
    unread.retain(|path| path != field);
    let value = |chain: &Chain| match chain.fields.get(field)? {
        Value::Bool(is_right) => Some(f64::from(*is_right)),
        value => loose::finite(value.clone()).ok(),
    };
    let is_outcome = !options.maps(Role::Correct)
        && chains.iter().filter_map(value).all(|value| value == 0.0 || value == 1.0);
    for chain in chains {
        match value(chain) {
            Some(value) if is_outcome => chain.correct = Some(value == 1.0),
            Some(value) => chain.set_track(Track::of_whole_chain(field, Ok(value))),
            None => {}
        }
        chain.fields = chain.fields.keeping(|key| key != field);
    }
}

#[cfg(test)]
mod tests {
    use prmscope_core::testing::fixture;

    use super::*;

    /// `NAME.jsonl` is a small file of the producer's, and `NAME.chains.jsonl` has the chains that it holds.
    #[test]
    fn every_recipe_reads_its_example_as_the_chains_beside_it() {
        assert!(FILES.len() >= 4);
        for (file, text) in FILES {
            let recipe: Recipe = toml::from_str(text).unwrap();
            let example = fixture(&format!("recipes/{file}.jsonl"));
            let run = crate::read(&example, &ReadOptions::default(), &Control::unwatched()).unwrap();
            assert_eq!((run.format, run.skipped.len()), (recipe.name.as_str(), 0));
            assert_eq!(run.reading.questions, [], "{file}");

            let expected = std::fs::read_to_string(fixture(&format!("recipes/{file}.chains.jsonl"))).unwrap();
            let expected: Vec<Fields> =
                expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            let mut records: Vec<Fields> = run.chains().iter().map(|it| chain_file::record(it, 1)).collect();
            for record in &mut records {
                record.retain(|key, _| !key.starts_with("former_"));
            }
            assert_eq!(records, expected, "{file}");
        }
    }

    fn read_nemo_gym(first_reward: &str, options: &ReadOptions) -> prmscope_core::chain::Run {
        let text = std::fs::read_to_string(fixture("recipes/nemo-gym.jsonl")).unwrap();
        let text = text.replacen(r#""reward": 1.0"#, &format!(r#""reward": {first_reward}"#), 1);
        crate::read_bytes("run.jsonl".as_ref(), text.into(), options, &Control::unwatched()).unwrap()
    }

    #[test]
    fn a_reward_with_fractions_is_a_score_and_no_outcome() {
        let run = read_nemo_gym("0.75", &ReadOptions::default());
        assert_eq!(run.chains()[0].tracks, [Track::of_whole_chain("reward", Ok(0.75))]);
        assert_eq!(run.chains()[1].tracks, [Track::of_whole_chain("reward", Ok(0.0))]);
        assert!(run.chains().iter().all(|chain| chain.correct.is_none()));
    }

    /// The example, with `added` put before each `mark`.
    fn read_altered(file: &str, mark: &str, added: &str, map: &[&str]) -> prmscope_core::chain::Run {
        let text = std::fs::read_to_string(fixture(&format!("recipes/{file}.jsonl"))).unwrap();
        let text = text.replace(mark, &format!("{added}, {mark}"));
        let options =
            ReadOptions { map: map.iter().map(|it| it.parse().unwrap()).collect(), ..ReadOptions::default() };
        crate::read_bytes("run.jsonl".as_ref(), text.into(), &options, &Control::unwatched()).unwrap()
    }

    #[test]
    fn scores_and_labels_that_were_added_to_a_record_or_to_its_turns_are_read() {
        for (file, in_record, in_turn) in [
            ("verifiers", r#""example_id""#, r#""role": "assistant""#),
            ("tau2-bench", r#""trial": 0"#, r#""role": "assistant""#),
            ("openhands", r#""instance_id""#, r#""source": "agent""#),
            ("atif", r#""session_id""#, r#""source": "agent""#),
            ("bfcl", r#""valid""#, r#""role": "assistant""#),
            ("adk", r#""events""#, r#""author": "baker""#),
        ] {
            for (mark, added) in [
                (in_record, r#""step_scores": [0.25, 0.25], "step_labels": [false, false]"#),
                (in_turn, r#""score": 0.25, "label": false"#),
            ] {
                let run = read_altered(file, mark, added, &[]);
                let chain = &run.chains()[0];
                assert_eq!(chain.tracks[0].scores, [Ok(0.25); 2], "{file}: {added}");
                assert_eq!(chain.labels, [Some(false); 2], "{file}: {added}");
            }
        }
    }

    #[test]
    fn a_first_error_that_was_added_to_a_record_is_read() {
        let run = read_altered("rstar", r#""rollout_id""#, r#""first_error": 0"#, &[]);
        assert_eq!(run.chains()[0].first_wrong_step(), Some(0));
        let both = r#""first_error": 0, "step_labels": [false, true]"#;
        let run = read_altered("atif", r#""session_id""#, both, &[]);
        assert_eq!(run.chains()[0].labels, [Some(false), Some(true)]);
    }

    #[test]
    fn a_list_of_names_is_no_list_of_labels() {
        let run = read_altered("atif", r#""session_id""#, r#""topic_labels": ["bread", "trays"]"#, &[]);
        assert_eq!((run.skipped.len(), run.chains()[0].labels.len()), (0, 0));
    }

    #[test]
    fn a_recipe_stays_beside_a_mapping_of_a_field_that_it_passes_on() {
        let run = read_altered("atif", r#""session_id""#, r#""mistake_index": 1"#, &["label=mistake_index"]);
        assert_eq!(
            (run.format, &run.chains()[0].labels[..]),
            ("ATIF trajectory", &[Some(true), Some(false)][..])
        );
        let run = read_altered("agentgym", r#""reward""#, r#""won": true"#, &["correct=won"]);
        assert_eq!((run.chains()[0].correct, run.chains()[0].group_key()), (Some(true), "bakery_0"));
        let run = read_altered("atif", r#""session_id""#, r#""note": 1"#, &["steps=steps.message"]);
        assert_eq!((run.format, run.chains()[0].steps.len()), ("table of chains", 3));
    }

    #[test]
    fn a_reward_may_be_written_as_text_or_as_true() {
        for reward in [r#""1.0""#, "true"] {
            assert_eq!(read_nemo_gym(reward, &ReadOptions::default()).chains()[0].correct, Some(true));
        }
    }

    #[test]
    fn the_filter_of_the_user_wins_over_a_recipe() {
        let jq = Filter::new("{steps: [.expected_answer]}").ok();
        let run = read_nemo_gym("1", &ReadOptions { jq, ..ReadOptions::default() });
        assert_eq!((&run.chains()[0].steps[..], run.chains()[0].correct), (&["24".to_owned()][..], None));
    }
}
