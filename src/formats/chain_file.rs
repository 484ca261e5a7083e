//! Our own format: JSON Lines, one chain a line, after an optional header.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{
    Archive, Chain, ChainText, Edit, Missing, Provenance, Run, Score, StoredTrajectory, Track,
    are_records_of_one_model,
};
use prmscope_core::storage::Format;
use prmscope_core::text::numbers::{counted, numbered_names};
use prmscope_core::text::safe_json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fields, Location, Record, Role, loose};

pub(super) const NAME: &str = "chain file";
pub(super) const KEYS: [&str; 11] = [
    "id",
    "problem",
    "steps",
    "labels",
    "scores",
    "edit",
    "correct",
    "group",
    "cell",
    "measures",
    "objective",
];
/// Each is held by the key of its own name.
pub(super) const ROLES: [Role; 10] = [
    Role::Id,
    Role::Problem,
    Role::Steps,
    Role::Labels,
    Role::Scores,
    Role::Correct,
    Role::Group,
    Role::Objective,
    Role::Cell,
    Role::Measures,
];
/// Version 2 adds one score for a whole chain, and the reason `not_judged`. It is written only for those.
const FORMAT: Format = Format { name: "format", key: "prmscope", version: AGENTS_VERSION };
/// It adds trajectories, neutral labels, fields of steps and the mark of a window, and is likewise written only for those.
pub const AGENTS_VERSION: u64 = 3;
/// The label of a step that is neither right nor wrong.
pub(super) const NEUTRAL: &str = "neutral";
const OBSERVATIONS: &str = "observations";
/// For each field its value at every step, or null.
const STEP_FIELDS: &str = "step_fields";
const FORMER_FINGERPRINT: &str = "former_fingerprint";
const FORMER_STEPS: &str = "former_steps";
/// Names the track of a record whose `scores` is a bare list.
pub(super) const UNNAMED_SCORER: &str = "scores";

/// Whether the format gives this key a meaning.
pub(super) fn is_reserved(key: &str) -> bool {
    KEYS.contains(&key) || ["prmscope", "unscored"].contains(&key)
}

#[derive(Clone, Default)]
pub struct Header {
    /// The highest that was stated.
    version: u64,
    pub(super) provenance: Provenance,
    pub(super) archive: Option<Archive>,
    /// One for each header after the first.
    later: Vec<LaterHeader>,
}

/// The header of a chain file that was appended to another.
#[derive(Clone)]
struct LaterHeader {
    place: Location,
    /// Each track that it gives to another model than an earlier header did, and its new name.
    renamed: Vec<(String, String)>,
}

impl Header {
    /// The tracks of the record at `place` that must change their names, with their new ones.
    pub(super) fn renamed_at(&self, place: Location) -> &[(String, String)] {
        let above = self.later.iter().rfind(|header| header.place.number() < place.number());
        above.map_or(&[], |header| &header.renamed)
    }

    /// Returns the names that were taken by other models, each with the one that it gets.
    fn add_models(&mut self, models: Fields) -> Vec<(String, String)> {
        let mut renamed = Vec::new();
        let Some(Value::Object(known)) = self.provenance.get_mut("scorers") else { return renamed };
        for (name, model) in &models {
            let is_free = |new: &String| match known.get(new) {
                Some(known) => are_records_of_one_model(known, model),
                None => new == name || !models.contains_key(new),
            };
            let new = numbered_names(name).find(is_free).unwrap_or_default();
            known.insert(new.clone(), model.clone());
            if new != *name {
                renamed.push((name.clone(), new));
            }
        }
        renamed
    }
}

/// Removes the headers, wherever they are: files get joined with `cat`.
pub(super) fn take_headers(records: &mut Vec<Record>, merged: &mut Option<Header>) -> Result<()> {
    let is_header =
        |record: &mut Record| record.fields.as_ref().is_ok_and(|fields| fields.contains_key("prmscope"));
    records.extract_if(.., is_header).try_for_each(|Record { place, fields }| {
        add_header(merged.get_or_insert_default(), place, fields?).context(place)
    })
}

pub fn check_version(version: i64) -> Result<()> {
    Ok(FORMAT.check(version.try_into().context("the format's version is negative")?)?)
}

fn add_header(header: &mut Header, place: Location, mut fields: Fields) -> Result<()> {
    let version = loose::require(&mut fields, "prmscope", loose::integer)?;
    check_version(version)?;
    header.version = header.version.max(version.unsigned_abs());
    if let Some(archive) =
        loose::take(&mut fields, "archive", |value| Ok(serde_json::from_value::<Archive>(value)?))?
    {
        ensure!(archive.axes.iter().all(|axis| axis.bins > 0), "`archive`: an axis has no bins");
        let is_even = archive.centroids.windows(2).all(|pair| pair[0].len() == pair[1].len());
        ensure!(
            is_even && (archive.axes.is_empty() || archive.centroids.is_empty()),
            "`archive`: its centroids differ in length, or it has axes too"
        );
        ensure!(header.archive.as_ref().is_none_or(|known| *known == archive), "a second, different archive");
        header.archive = Some(archive);
    }
    if header.provenance.get("scorers").is_some_and(Value::is_object) {
        let renamed = match fields.shift_remove("scorers") {
            Some(Value::Object(models)) => header.add_models(models),
            Some(_) | None => Vec::new(),
        };
        header.later.push(LaterHeader { place, renamed });
    }
    header.provenance.extend(fields);
    Ok(())
}

/// Makes a trajectory of the fields that have its keys. Before version 3, and without a header, those may be anybody's
/// fields: `system` often names a model. There, only `observations` of the right shape show what they are.
fn take_trajectory(chain: &mut Chain, version: u64) -> Result<()> {
    let is_stated = version >= AGENTS_VERSION;
    if !is_stated && !chain.nested.as_ref().is_some_and(|nested| nested.contains(OBSERVATIONS)) {
        return Ok(());
    }
    let (own, rest): (Fields, Fields) =
        chain.all_fields().partition(|(key, _)| StoredTrajectory::KEYS.contains(&key.as_str()));
    if own.is_empty() {
        return Ok(());
    }
    let mut stored = StoredTrajectory::default();
    let mut unread = Fields::new();
    for (key, value) in own {
        let outcome = match key.as_str() {
            "system" => Deserialize::deserialize(&value).map(|system| stored.system = system),
            "tools" => Deserialize::deserialize(&value).map(|tools| stored.tools = tools),
            "speakers" => Deserialize::deserialize(&value).map(|speakers| stored.speakers = speakers),
            _ => Deserialize::deserialize(&value).map(|observations| stored.observations = observations),
        };
        match outcome {
            Err(error) if is_stated => bail!("`{key}`: {error}"),
            Err(_) => drop(unread.insert(key, value)),
            Ok(()) => {}
        }
    }
    if !is_stated && stored.observations.as_ref().is_none_or(Vec::is_empty) {
        return Ok(());
    }
    let steps = chain.step_count();
    let lengths = [
        ("speakers", stored.speakers.as_ref().map(Vec::len)),
        (OBSERVATIONS, stored.observations.as_ref().map(Vec::len)),
    ];
    for (key, length) in lengths {
        if let Some(length) = length.filter(|&length| length > 0) {
            ensure!(length == steps, "`{key}` has {length} entries for {steps} steps");
        }
    }
    chain.trajectory = stored.into();
    (chain.fields, chain.nested) = (rest.into_iter().chain(unread).collect::<Fields>().into(), None);
    chain.compact();
    Ok(())
}

/// The chain of a record that was read under `header`, if it makes sense.
pub fn checked(mut chain: Chain, header: Option<&Header>) -> Result<Chain> {
    take_trajectory(&mut chain, header.map_or(1, |header| header.version))?;
    if !chain.has_text() && chain.tracks.is_empty() && chain.elite.is_none() && !chain.is_blank_failure() {
        ensure!(chain.problem.is_empty(), "it has a problem, but no steps and no scores");
        let keys: Vec<&str> = chain.fields.iter().map(|(key, _)| key).take(8).collect();
        let found = if keys.is_empty() {
            String::new()
        } else {
            format!(" (found {}; --map steps=NAME names another field)", keys.join(", "))
        };
        bail!("a record needs `steps`, `scores` or `objective`{found}");
    }
    let (labels, steps) = (chain.labels.len(), chain.step_count());
    ensure!(labels == 0 || labels == steps, "`labels` has {labels} entries for {steps} steps");
    if let Some(step) = chain.steps_with_fields().find(|&step| step >= steps) {
        bail!("`{STEP_FIELDS}` has a value for step {step}, and the chain has {}", counted(steps, "step"));
    }
    Ok(chain)
}

fn edit(mut value: Value) -> Result<Box<Edit>> {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
        if let Some(parent) = fields.get_mut("parent") {
            *parent = loose::text(parent.take())?.into();
        }
    }
    Ok(serde_json::from_value(value)?)
}

/// Reads a key that only this format has, after the tracks. Returns whether it was one.
pub(super) fn read_own_key(chain: &mut Chain, key: &str, value: &mut Value) -> Result<bool> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Reasons {
        OfSteps(Vec<Option<Missing>>),
        OfWholeChain(Missing),
    }
    // Somebody else's key of one of these names stays a descriptor.
    match key {
        "edit" if value.is_null() => {}
        "edit" if value.get("parent").is_some() => chain.edit = Some(edit(value.take()).context("`edit`")?),
        "unscored" => {
            let Ok(by_scorer) = BTreeMap::<String, Reasons>::deserialize(&*value) else { return Ok(false) };
            for (scorer, reasons) in by_scorer {
                match (reasons, chain.tracks.iter_mut().find(|track| *track.scorer == scorer)) {
                    (Reasons::OfSteps(reasons), Some(track)) => {
                        for (score, reason) in track.scores.iter_mut().zip(reasons) {
                            *score = score.map_err(|unknown| reason.unwrap_or(unknown));
                        }
                    }
                    (Reasons::OfWholeChain(reason), None) => {
                        chain.set_track(Track::of_whole_chain(&scorer, Err(reason)));
                    }
                    (Reasons::OfSteps(_), None) | (Reasons::OfWholeChain(_), Some(_)) => {}
                }
            }
        }
        "windowed" => {
            let Ok(firsts) = BTreeMap::<String, usize>::deserialize(&*value) else { return Ok(false) };
            for track in &mut chain.tracks {
                if let Some(&first) = firsts.get(&*track.scorer) {
                    track.windowed_steps = track.scores.len().saturating_sub(first) as u32;
                }
            }
        }
        STEP_FIELDS => {
            let Some(fields) = value.as_object().filter(|it| it.values().all(Value::is_array)) else {
                return Ok(false);
            };
            for (name, values) in fields {
                for (step, value) in values.as_array().into_iter().flatten().enumerate() {
                    chain.set_step_field(name, step, value.clone());
                }
            }
        }
        FORMER_FINGERPRINT if let Some(former) = value.as_str() => {
            chain.set_former_fingerprint(former.to_owned())
        }
        FORMER_STEPS if let Ok(steps) = Vec::deserialize(&*value) => chain.set_former_steps(steps),
        _ => return Ok(false),
    }
    Ok(true)
}

/// The earliest that holds all of the run.
pub fn version_for(run: &Run) -> u64 {
    let of_chain = |chain: &Chain| {
        let needs_third = !chain.trajectory.is_empty()
            || chain.neutral_steps().next().is_some()
            || chain.has_step_fields()
            || chain.former_fingerprint().is_some()
            || chain.tracks.iter().any(|track| track.windowed_steps > 0);
        let needs_second =
            |track: &Track| track.is_of_whole_chain || track.scores.contains(&Err(Missing::NotJudged));
        if needs_third { AGENTS_VERSION } else { 1 + u64::from(chain.tracks.iter().any(needs_second)) }
    };
    run.chains().iter().map(of_chain).fold(1, u64::max)
}

pub fn header(run: &Run) -> Fields {
    let mut header = Fields::from_iter([("prmscope".to_owned(), json!(version_for(run)))]);
    header.extend(run.provenance.clone());
    header.extend(run.archive.as_ref().map(|archive| ("archive".to_owned(), json!(archive))));
    header
}

pub fn write(run: &Run, out: &mut dyn Write) -> Result<()> {
    let version = version_for(run);
    for line in std::iter::once(header(run)).chain(run.chains().iter().map(|chain| record(chain, version))) {
        writeln!(out, "{}", safe_json(&serde_json::to_string(&line)?))?;
    }
    Ok(())
}

/// None for an ordinary chain.
pub fn trajectory_keys(text: ChainText<'_>) -> Fields {
    match json!(text.trajectory.stored(text.steps.len())) {
        Value::Object(keys) => keys,
        _ => Fields::new(),
    }
}

pub fn labels(chain: &Chain) -> Value {
    let label = |step| if chain.is_neutral(step) { json!(NEUTRAL) } else { json!(chain.label(step)) };
    (0..chain.labels.len()).map(label).collect()
}

fn step_fields(chain: &Chain) -> Fields {
    let mut fields = Fields::new();
    for (name, _) in chain.steps_with_fields().flat_map(|step| chain.fields_of_step(step)) {
        let value = |step| chain.step_field(name, step).cloned().unwrap_or_default();
        fields.entry(name).or_insert_with(|| (0..chain.step_count()).map(value).collect());
    }
    fields
}

/// For a file of this version.
pub fn record(chain: &Chain, version: u64) -> Fields {
    let has_reason = |score: &Score| score.is_err_and(|reason| reason != Missing::NotRecorded);
    let column = |track: &Track, entry: fn(&Score) -> Value| {
        let entries = match &track.scores[..] {
            [score] if track.is_of_whole_chain => entry(score),
            scores => scores.iter().map(entry).collect(),
        };
        (track.scorer.to_string(), entries)
    };
    let scores: Fields = chain.tracks.iter().map(|track| column(track, |score| json!(score.ok()))).collect();
    let explained = chain.tracks.iter().filter(|track| track.scores.iter().any(has_reason));
    let unscored: Fields = explained.map(|track| column(track, |score| json!(score.err()))).collect();
    let first_windowed = |track: &Track| {
        (track.scorer.to_string(), json!(track.scores.len().saturating_sub(track.windowed_steps as usize)))
    };
    let windowed: Fields =
        chain.tracks.iter().filter(|track| track.windowed_steps > 0).map(first_windowed).collect();
    let elite = chain.elite.as_deref();
    let known = [
        ("id", json!(chain.id)),
        ("problem", json!((!chain.problem.is_empty() || !chain.steps.is_empty()).then_some(&chain.problem))),
        ("steps", json!(chain.steps)),
        ("labels", labels(chain)),
        ("scores", scores.into()),
        ("unscored", unscored.into()),
        ("windowed", windowed.into()),
        (STEP_FIELDS, step_fields(chain).into()),
        ("edit", json!(chain.edit)),
        ("correct", json!(chain.correct)),
        ("group", json!(chain.group)),
        ("cell", json!(elite.map(|elite| &elite.cell))),
        ("measures", json!(elite.map(|elite| &elite.measures))),
        ("objective", json!(elite.map(|elite| elite.objective))),
        (FORMER_FINGERPRINT, json!(chain.former_fingerprint())),
        (FORMER_STEPS, json!(chain.former_steps())),
    ];
    let says_nothing = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Fields::is_empty)
    };
    let known = known.into_iter().filter(|(_, value)| !says_nothing(value));
    let mut record: Fields = known.map(|(key, value)| (key.to_owned(), value)).collect();
    if !chain.trajectory.is_empty() {
        record.extend(trajectory_keys(chain.text()));
    }
    for (mut key, value) in chain.all_fields() {
        // A field of such a name would be read back as part of a trajectory.
        if version >= AGENTS_VERSION && StoredTrajectory::KEYS.contains(&key.as_str()) {
            key.push('_');
        }
        record.entry(key).or_insert(value);
    }
    record
}
