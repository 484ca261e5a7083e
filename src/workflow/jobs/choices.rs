//! Remembering how the user chose to read a file, so that it and others like it open that way again.

use std::path::{Path, PathBuf};

use anyhow::Result;
use prmscope_core::chain::{FieldChoice, FieldSummary};
use prmscope_core::control::{Cancelled, Control};
use prmscope_core::storage::{Format, VersionedFile};
use prmscope_core::text::encoding::encoding_named;
use prmscope_core::text::shell_word;
use prmscope_formats::{Input, JqFilter, Mapping, ReadOptions, Refusal};
use serde::{Deserialize, Serialize};

use super::folders;

/// Version 2 adds `jq`, `scales`, `raw_scores` and `wrong_label`, without which a choice would read its file wrongly.
const FORMAT: Format = Format { name: "field choices", key: "version", version: 2 };

#[derive(Default, Serialize, Deserialize)]
struct ChoicesFile {
    choices: Vec<Kept>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kept {
    /// Absolute, and without links.
    path: String,
    /// Sorted. Other files are recognised by them.
    fields: Vec<String>,
    #[serde(flatten)]
    choice: FieldChoice,
}

pub fn usual_file() -> Option<PathBuf> {
    Some(folders::data()?.join("choices.json"))
}

/// A pipe gives its bytes once, and a URL would be downloaded for every change.
pub fn can_read_again(path: &Path) -> bool {
    path != Path::new("-") && (path.is_file() || path.is_dir()) && !path.starts_with("/dev")
}

/// What the flags say.
pub fn choice_in(options: &ReadOptions) -> FieldChoice {
    FieldChoice {
        jq: options.jq.as_ref().map(|filter| filter.text().to_owned()),
        scales: options.scales.iter().map(ToString::to_string).collect(),
        map: options.map.iter().map(Mapping::to_string).collect(),
        label_base: options.label_base,
        wrong_label: options.wrong_label,
        logits: options.logits,
        raw_scores: options.raw_scores,
        step_separator: options.step_separator.clone(),
        encoding: options.encoding.map(|encoding| encoding.name().to_lowercase()),
    }
}

/// The options, with the choice in place of their flags.
pub(super) fn as_flags(choice: &FieldChoice, options: &ReadOptions) -> Result<ReadOptions> {
    // A filter that stays the same keeps the name of its file, for messages.
    let filter = |text: &str| match &options.jq {
        Some(given) if given.text() == text => Ok(given.clone()),
        Some(_) | None => JqFilter::new(text),
    };
    Ok(ReadOptions {
        jq: choice.jq.as_deref().map(filter).transpose()?,
        scales: choice.scales.iter().map(|scale| scale.parse()).collect::<Result<_>>()?,
        map: choice.map.iter().map(|mapping| mapping.parse()).collect::<Result<_>>()?,
        label_base: choice.label_base,
        wrong_label: choice.wrong_label,
        logits: choice.logits,
        raw_scores: choice.raw_scores || options.raw_scores && !choice.logits,
        step_separator: choice.step_separator.clone(),
        encoding: choice.encoding.as_deref().map(encoding_named).transpose()?,
        ..options.clone()
    })
}

/// Reads `path` as the user has just chosen, or else by the flags over what is remembered for it.
pub(super) fn read_as_chosen(
    path: &Path,
    options: &ReadOptions,
    read: impl Fn(&ReadOptions) -> Result<Input>,
) -> Result<Input> {
    let read_with = |choice: FieldChoice, is_choice_kept: bool| {
        let mut input = read(&as_flags(&choice, options)?)?;
        input.run.choice = choice;
        input.run.is_choice_kept = is_choice_kept;
        Ok::<_, anyhow::Error>(input)
    };
    let by_flags = || {
        let mut input = read(options)?;
        input.run.choice = choice_in(options);
        Ok::<_, anyhow::Error>(input)
    };
    let by_memory = |kept: &FieldChoice, whose: &str| {
        let (choice, added) = under_flags(kept, path, options);
        let mut input = read_with(choice, true)?;
        if !added.is_empty() {
            let flags = added.flags().join(" ");
            let path = shell_word(&prmscope_core::net::shareable(&path.to_string_lossy())).to_string();
            input.run.notes.push(format!(
                "read as you chose for {whose}, with {flags}; `prmscope inspect --forget {path}` forgets that"
            ));
        }
        Ok::<_, anyhow::Error>(input)
    };
    let noting = |note: String| {
        let mut input = by_flags()?;
        input.run.notes.push(note);
        Ok(input)
    };

    if let Some(choice) = &options.chosen {
        return read_with(choice.clone(), true);
    }
    let Some(file) = options.choices_file.as_ref().filter(|_| can_read_again(path)) else {
        return by_flags();
    };
    let all = match read_all(file) {
        Ok(all) => all,
        Err(error) => return noting(format!("your earlier choices of fields are not used: {error:#}")),
    };
    let key = key_of(path);
    if let Some(kept) = all.iter().find(|kept| kept.path == key) {
        return match by_memory(&kept.choice, "it") {
            Err(error) if !error.is::<Cancelled>() => {
                noting(format!("the fields that you chose for it no longer fit: {error:#}"))
            }
            Err(cancelled) => Err(cancelled),
            // The user has seen what is open about this file.
            Ok(mut input) => {
                input.drop_questions();
                Ok(input)
            }
        };
    }
    // A file that is read without doubt needs no help from another.
    let plain = by_flags();
    let fields = match &plain {
        Ok(input) if !input.is_in_doubt() => return plain,
        Ok(input) => names(&input.run.reading.fields),
        Err(error) => error.downcast_ref().map(|it: &Refusal| names(&it.fields)).unwrap_or_default(),
    };
    let is_alike = |kept: &&Kept| !fields.is_empty() && kept.fields == fields && !kept.choice.is_empty();
    let Some(Kept { choice, .. }) = all.iter().rfind(is_alike) else { return plain };
    // The same script may have logged another model, so no scale is lent to probabilities.
    const WHOSE: &str = "a file with the same fields";
    let without_scale =
        FieldChoice { logits: false, raw_scores: false, scales: Vec::new(), ..choice.clone() };
    match by_memory(&without_scale, WHOSE) {
        Ok(input) if without_scale != *choice && !input.has_probabilities() => {
            by_memory(choice, WHOSE).or(plain)
        }
        outcome => outcome.or(plain),
    }
}

/// All that holds, and the part of it that the flags left to `kept`.
fn under_flags(kept: &FieldChoice, path: &Path, options: &ReadOptions) -> (FieldChoice, FieldChoice) {
    let is_overruled = |mapping: &String| {
        let role = mapping.parse().ok().map(|mapping: Mapping| mapping.role);
        options.map.iter().any(|given| Some(given.role) == role && given.applies_to(path))
    };
    // The fields that a choice names are those of its own filter's outputs.
    let names_other_fields = options.jq.is_some() || kept.jq.is_some() && !options.map.is_empty();
    let states_scale = options.logits || options.raw_scores || !options.scales.is_empty();
    let added = FieldChoice {
        jq: kept.jq.clone().filter(|_| !names_other_fields),
        scales: kept.scales.iter().filter(|_| !states_scale).cloned().collect(),
        map: kept
            .map
            .iter()
            .filter(|mapping| !names_other_fields && !is_overruled(mapping))
            .cloned()
            .collect(),
        label_base: kept.label_base.filter(|_| options.label_base.is_none()),
        wrong_label: kept.wrong_label.filter(|_| options.wrong_label.is_none()),
        logits: kept.logits && !states_scale,
        raw_scores: kept.raw_scores && !states_scale,
        step_separator: kept.step_separator.clone().filter(|_| options.step_separator.is_none()),
        encoding: kept.encoding.clone().filter(|_| options.encoding.is_none()),
    };
    (choice_in(options).over(&added), added)
}

/// An empty choice is kept too: it says that the user has seen the reading and found it right.
pub fn keep(file: &Path, path: &Path, fields: &[FieldSummary], choice: &FieldChoice) -> Result<()> {
    let key = key_of(path);
    change(file, |all| {
        all.retain(|kept| kept.path != key);
        all.push(Kept { path: key, fields: names(fields), choice: choice.clone() });
    })
}

/// Drops the choices for `path` and for every file with these fields, and returns how many there were.
pub fn forget(file: &Path, path: &Path, fields: &[FieldSummary]) -> Result<usize> {
    let (key, fields) = (key_of(path), names(fields));
    let applies = |kept: &Kept| kept.path == key || !fields.is_empty() && kept.fields == fields;
    let count = read_all(file)?.iter().filter(|kept| applies(kept)).count();
    if count > 0 {
        change(file, |all| all.retain(|kept| !applies(kept)))?;
    }
    Ok(count)
}

/// Those that the file shows when it is read with no flags.
pub fn own_fields(path: &Path, control: &Control) -> Vec<FieldSummary> {
    match super::load::load(path, &ReadOptions::default(), control) {
        Ok(run) => run.reading.fields,
        Err(error) => error.downcast::<Refusal>().map(|refusal| refusal.fields).unwrap_or_default(),
    }
}

fn key_of(path: &Path) -> String {
    std::fs::canonicalize(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

fn names(fields: &[FieldSummary]) -> Vec<String> {
    let mut names: Vec<String> = fields.iter().map(|field| field.path.clone()).collect();
    names.sort_unstable();
    names
}

fn read_all(file: &Path) -> Result<Vec<Kept>> {
    Ok(VersionedFile::new(file, FORMAT).read::<ChoicesFile>()?.choices)
}

fn change(file: &Path, change: impl FnOnce(&mut Vec<Kept>)) -> Result<()> {
    VersionedFile::new(file, FORMAT).update(|ChoicesFile { choices }| {
        change(choices);
        Ok(())
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::Run;

    fn fields(names: &[&str]) -> Vec<FieldSummary> {
        let field =
            |name: &&str| FieldSummary { path: (*name).to_owned(), shape: "text", example: String::new() };
        names.iter().map(field).collect()
    }

    /// As a reader that finds no steps by itself.
    fn open(path: &Path, names: &[&str], options: &ReadOptions) -> Result<Run> {
        read_as_chosen(path, options, |options| {
            if options.map.iter().any(|mapping| names.contains(&mapping.path.as_str())) {
                return Ok(Run::default().into());
            }
            Err(Refusal::new(path, "no steps".to_owned(), fields(names)).into())
        })?
        .into_run()
    }

    fn setting() -> (tempfile::TempDir, [PathBuf; 3], ReadOptions) {
        let folder = tempfile::tempdir().unwrap();
        let [file, one, other] = ["choices.json", "one", "other"].map(|name| folder.path().join(name));
        std::fs::copy(prmscope_core::testing::fixture("choices-v1.json"), &file).unwrap();
        for path in [&one, &other] {
            std::fs::write(path, "").unwrap();
        }
        let options = ReadOptions { choices_file: Some(file.clone()), ..ReadOptions::default() };
        (folder, [file, one, other], options)
    }

    #[test]
    fn version_1_is_read_whole_and_flags_win_over_it() {
        let (_folder, [_, one, _], options) = setting();
        let run = open(&one, &["gold", "body", "draft"], &options).unwrap();
        assert_eq!(
            run.choice.flags().join(" "),
            r"--map='steps=body' --map='label=gold' --label-base=1 --logits --step-separator='\n\n'"
        );
        assert!(run.notes[0].contains("same fields") && run.notes[0].contains("--forget"));

        let flags = ReadOptions {
            map: vec!["label=none".parse().unwrap()],
            label_base: Some(0),
            raw_scores: true,
            ..options
        };
        let choice = open(&one, &["gold", "body", "draft"], &flags).unwrap().choice;
        assert_eq!(choice.map, ["steps=body", "label=none"]);
        assert_eq!((choice.label_base, choice.logits), (Some(0), false));
    }

    #[test]
    fn a_choice_holds_for_its_file_and_its_fields_until_it_is_forgotten() {
        let (_folder, [file, one, other], options) = setting();
        let choice = FieldChoice { map: vec!["steps=a".to_owned()], ..FieldChoice::default() };
        keep(&file, &one, &fields(&["a", "b"]), &choice).unwrap();
        assert_eq!(open(&one, &["a", "b", "new"], &options).unwrap().choice, choice);
        assert_eq!(open(&other, &["b", "a"], &options).unwrap().choice, choice);
        assert!(open(&other, &["a", "c"], &options).is_err());
        assert_eq!(forget(&file, &other, &fields(&["a", "b"])).unwrap(), 1);
        assert!(open(&one, &["a", "b"], &options).is_err());
        assert_eq!(read_all(&file).unwrap().len(), 1);
    }

    fn read_file(path: &Path, options: &ReadOptions) -> Run {
        super::super::load::load(path, options, &Control::unwatched()).unwrap()
    }

    #[test]
    fn version_2_is_read_whole_and_a_filter_among_the_flags_wins_over_it() {
        let (_folder, [file, one, _], options) = setting();
        std::fs::copy(prmscope_core::testing::fixture("choices-v2.json"), file).unwrap();
        std::fs::write(&one, r#"{"blob": "a|b", "odds": "0.25|1"}"#).unwrap();
        let fixed = read_all(options.choices_file.as_ref().unwrap()).unwrap().remove(0).choice;
        assert_eq!((fixed.wrong_label, fixed.raw_scores), (Some(-1), true));
        keep(options.choices_file.as_ref().unwrap(), &one, &[], &fixed).unwrap();

        let run = read_file(&one, &options);
        assert_eq!((run.chains()[0].score("prm", 0), &run.chains()[0].steps[1]), (Ok(0.75), &"b".to_owned()));
        assert!(run.notes.concat().contains("with --jq="), "{:?}", run.notes);
        let flags = ReadOptions { jq: JqFilter::new("{steps: [.blob]}").ok(), ..options };
        assert_eq!(read_file(&one, &flags).chains()[0].steps, ["a|b"]);
    }

    #[test]
    fn remembered_logits_are_lent_to_a_like_file_unless_it_has_probabilities() {
        let (_folder, [file, one, other], options) = setting();
        let choice = FieldChoice { logits: true, label_base: Some(1), ..FieldChoice::default() };
        keep(&file, &one, &fields(&["first_error", "scores", "steps"]), &choice).unwrap();
        let first_score = |scores: &str| {
            // The number leaves open where steps count from, so the file needs the choice.
            let record = format!(r#"{{"steps": ["a", "b", "c"], "first_error": 1, "scores": {scores}}}"#);
            std::fs::write(&other, record).unwrap();
            let run = read_file(&other, &options);
            assert_eq!(run.choice.label_base, Some(1));
            run.chains()[0].score("scores", 0)
        };
        assert_eq!(first_score("[0, 0.5, 0.9]"), Ok(0.0));
        assert_eq!(first_score("[0, 0.5, -999]"), Ok(0.0));
        assert_eq!(first_score("[0, 2.5, 4]"), Ok(0.5));
    }

    #[test]
    fn a_later_version_is_named_and_never_replaced() {
        let (_folder, [file, one, _], options) = setting();
        std::fs::write(&file, r#"{"version": 3}"#).unwrap();
        let options = ReadOptions { map: vec!["steps=a".parse().unwrap()], ..options };
        assert!(open(&one, &["a"], &options).unwrap().notes[0].contains("version 3"));
        assert!(keep(&file, &one, &[], &FieldChoice::default()).is_err());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), r#"{"version": 3}"#);
    }
}
