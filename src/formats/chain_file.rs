//! Our own format: JSON Lines, one chain a line, after an optional header.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{
    Archive, Chain, Edit, Missing, Provenance, Run, Score, Track, are_records_of_one_model,
};
use prmscope_core::storage::Format;
use prmscope_core::text::numbers::numbered_names;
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
const FORMAT: Format = Format { name: "format", key: "prmscope", version: 2 };
/// Names the track of a record whose `scores` is a bare list.
pub(super) const UNNAMED_SCORER: &str = "scores";

/// Whether the format gives this key a meaning.
pub(super) fn is_reserved(key: &str) -> bool {
    KEYS.contains(&key) || ["prmscope", "unscored"].contains(&key)
}

#[derive(Default)]
pub(super) struct Header {
    pub provenance: Provenance,
    pub archive: Option<Archive>,
    /// One for each header after the first.
    later: Vec<LaterHeader>,
}

/// The header of a chain file that was appended to another.
struct LaterHeader {
    place: Location,
    /// Each track that it gives to another model than an earlier header did, and its new name.
    renamed: Vec<(String, String)>,
}

impl Header {
    /// The tracks of the record at `place` that must change their names, with their new ones.
    pub fn renamed_at(&self, place: Location) -> &[(String, String)] {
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
    check_version(loose::require(&mut fields, "prmscope", loose::integer)?)?;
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

pub(super) fn checked(chain: Chain) -> Result<Chain> {
    if !chain.had_text() && chain.tracks.is_empty() && chain.elite.is_none() {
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
        _ => return Ok(false),
    }
    Ok(true)
}

pub fn header(run: &Run) -> Fields {
    let is_new = |track: &Track| track.is_of_whole_chain || track.scores.contains(&Err(Missing::NotJudged));
    let version =
        if run.chains().iter().flat_map(|chain| &chain.tracks).any(is_new) { FORMAT.version } else { 1 };
    let mut header = Fields::from_iter([("prmscope".to_owned(), json!(version))]);
    header.extend(run.provenance.clone());
    header.extend(run.archive.as_ref().map(|archive| ("archive".to_owned(), json!(archive))));
    header
}

pub fn write(run: &Run, out: &mut dyn Write) -> Result<()> {
    for line in std::iter::once(header(run)).chain(run.chains().iter().map(record)) {
        writeln!(out, "{}", safe_json(&serde_json::to_string(&line)?))?;
    }
    Ok(())
}

pub fn record(chain: &Chain) -> Fields {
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
    let elite = chain.elite.as_deref();
    let known = [
        ("id", json!(chain.id)),
        ("problem", json!((!chain.problem.is_empty() || !chain.steps.is_empty()).then_some(&chain.problem))),
        ("steps", json!(chain.steps)),
        ("labels", json!(chain.labels)),
        ("scores", scores.into()),
        ("unscored", unscored.into()),
        ("edit", json!(chain.edit)),
        ("correct", json!(chain.correct)),
        ("group", json!(chain.group)),
        ("cell", json!(elite.map(|elite| &elite.cell))),
        ("measures", json!(elite.map(|elite| &elite.measures))),
        ("objective", json!(elite.map(|elite| elite.objective))),
    ];
    let says_nothing = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Fields::is_empty)
    };
    let known = known.into_iter().filter(|(_, value)| !says_nothing(value));
    let mut record: Fields = known.map(|(key, value)| (key.to_owned(), value)).collect();
    for (key, value) in chain.all_fields() {
        record.entry(key).or_insert(value);
    }
    record
}
