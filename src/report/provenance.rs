//! How a result was made, as it may be passed on: with no secret, and no folder of the machine that made it.

use std::path::Path;

use prmscope_core::chain::{Provenance, Run};
use prmscope_core::net;
use prmscope_core::text::{command_words, shell_word};
use serde_json::Value;

/// The keys of a header whose values are text for a model, whatever they look like.
const VERBATIM: [&str; 3] = ["phrase", "prompt", "separator"];

const SCRIPTS: [&str; 5] = [".py", ".sh", ".js", ".jl", ".R"];

/// A command line for a result's header.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| shell_word(&argument(word))).collect::<Vec<_>>().join(" ")
}

/// A value may be joined to its flag, as in `--model=VALUE`, `-o=VALUE` and `-oVALUE`.
pub fn value_start(argument: &str) -> usize {
    if argument.starts_with("--") {
        argument.find('=').map_or(0, |equals| equals + 1)
    } else {
        ["-o=", "-o"].into_iter().find(|flag| argument.starts_with(flag)).map_or(0, str::len)
    }
}

fn argument(word: &str) -> String {
    let (flag, value) = word.split_at(value_start(word));
    match value.strip_prefix("exec:") {
        Some(line) => format!("{flag}exec:{}", program_and_script(line)),
        None => format!("{flag}{}", net::shareable(value)),
    }
}

/// Any other word of a plug-in's command may be a key, and nothing tells which, so it is written as `…`.
fn program_and_script(line: &str) -> String {
    let Some(words) = command_words(line) else { return "…".to_owned() };
    let shown = |(place, word): (usize, &String)| {
        let name = net::shareable(word);
        let is_one_name = !word.contains('=') && !name.contains(char::is_whitespace);
        let is_script = SCRIPTS.iter().any(|ending| name.ends_with(ending));
        if is_one_name && (place == 0 || is_script) { name } else { "…".to_owned() }
    };
    let mut kept: Vec<String> = words.iter().enumerate().map(shown).collect();
    kept.dedup();
    kept.join(" ")
}

/// A model as a copied command names it. Unlike a header, that must still run, so a plug-in's command loses only
/// what may be a key: any variable that is set for it, a flag with such a name, and a word that looks like one.
pub fn runnable_model(model: &str) -> String {
    let Some(words) = model.strip_prefix("exec:").and_then(command_words) else {
        return net::without_credentials(model);
    };
    let is_variable = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let (mut kept, mut is_secret_next) = (Vec::new(), false);
    for word in &words {
        kept.push(match word.split_once('=') {
            _ if is_secret_next || looks_like_key(word) => "…".to_owned(),
            Some((name, value)) if is_variable(name) || names_secret(name) || looks_like_key(value) => {
                format!("{name}=…")
            }
            _ => net::without_credentials(word),
        });
        is_secret_next = word.starts_with('-') && !word.contains('=') && names_secret(word);
    }
    if kept == words {
        return model.to_owned();
    }
    format!("exec:{}", kept.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "))
}

fn names_secret(name: &str) -> bool {
    let mut parts = name.split(['-', '_']).map(str::to_lowercase);
    parts.any(|part| ["key", "apikey", "token", "secret", "password", "auth"].contains(&part.as_str()))
}

/// It begins as the common providers' keys do, or has a longer run of letters and digits than a name would.
fn looks_like_key(word: &str) -> bool {
    const LONGEST_NAME: usize = 19;
    let is_path = word.contains(['/', '\\']) || SCRIPTS.iter().any(|ending| word.ends_with(ending));
    let mut runs = word.split(|letter: char| !letter.is_ascii_alphanumeric());
    !is_path
        && (word.starts_with("sk-") || word.starts_with("hf_") || runs.any(|run| run.len() > LONGEST_NAME))
}

/// A header may come from an earlier release or another tool, which wrote all that it was given.
pub fn header(provenance: &Provenance) -> Provenance {
    let mut header = provenance.clone();
    for (key, value) in &mut header {
        clean(key, value);
    }
    header
}

/// The run, to be written with its [`header`].
pub fn shareable_run(run: &Run) -> Run {
    let mut shareable = run.clone();
    shareable.provenance = header(&run.provenance);
    shareable
}

fn clean(key: &str, value: &mut Value) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| clean(key, value)),
        Value::Array(items) => items.iter_mut().for_each(|item| clean(key, item)),
        Value::String(line) if key == "command" => match shlex::split(line) {
            Some(words) if words.iter().all(|word| argument(word) == *word) => {}
            words => *line = command(words.iter().flatten().map(String::as_str)),
        },
        Value::String(text) if !VERBATIM.contains(&key) => *text = argument(text),
        _ => {}
    }
}

/// A message about `run`, such as a note or an error, with only the last part of each path in it.
pub fn message(text: &str, run: &Run) -> String {
    let is_boundary = |letter: char| letter.is_whitespace() || "`'\"()".contains(letter);
    // A folder with a space in its name would be taken for two words, so those that are known go first.
    let own_folder = run.path.parent().filter(|folder| folder.has_root()).map(Path::to_owned);
    let mut text = text.to_owned();
    for folder in [own_folder, std::env::home_dir()].into_iter().flatten() {
        let folder = folder.to_string_lossy();
        if folder.contains(is_boundary) {
            text = text.replace(&*folder, "/folder");
        }
    }
    let shared = |piece: &str| {
        let word = piece.trim_end_matches(is_boundary);
        net::shareable(word) + &piece[word.len()..]
    };
    text.split_inclusive(is_boundary).map(shared).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_form_of_an_argument_keeps_a_folder_or_a_secret() {
        for (given, kept) in [
            ("/home/me/run.jsonl", "run.jsonl"),
            ("../me/run.jsonl", "run.jsonl"),
            ("runs/run.jsonl", "runs/run.jsonl"),
            ("https://box/run.jsonl?token=secret", "https://box/run.jsonl"),
            ("--model=/home/me/prm/", "--model=prm"),
            ("--model=/home/me/prm/..", "--model=.."),
            ("--model=owner/prm", "--model=owner/prm"),
            ("--model=http://me:secret@localhost/v1", "--model=http://localhost/v1"),
            ("--model=exec:/env/python /home/me/prm.py --key secret", "--model=exec:python prm.py …"),
            ("exec:env KEY=secret python prm.py", "exec:env … prm.py"),
            ("exec:sh -c 'KEY=secret python prm.py'", "exec:sh …"),
            ("exec:KEY=secret prm secret", "exec:…"),
            ("exec:prm 'secret", "exec:…"),
            ("exec:/home/me/prm", "exec:prm"),
            ("-o/home/me/out.jsonl", "-oout.jsonl"),
            ("-o=/home/me/out.jsonl", "-o=out.jsonl"),
            ("--separator=/", "--separator=/"),
        ] {
            assert_eq!(shlex::split(&command(["prmscope", given])).unwrap(), ["prmscope", kept]);
            assert_eq!(argument(kept), kept);
        }
    }

    #[test]
    fn a_copied_plug_in_keeps_its_settings_and_loses_its_keys() {
        let copied = runnable_model(
            "exec:env MY_KEY=s1 HF=s4 python prm.py --api-key s2 --token=s3 --max-tokens 9 sk-s5 Zq81mRt0Lw72nBv5Ky39xA",
        );
        assert_eq!(
            shlex::split(&copied).unwrap().join(" "),
            "exec:env MY_KEY=… HF=… python prm.py --api-key … --token=… --max-tokens 9 … …"
        );
        let plain = "exec:python  hf_prm.py 'Qwen2.5-Math-PRM-7B'";
        assert_eq!(runnable_model(plain), plain);
    }

    #[test]
    fn a_header_from_elsewhere_loses_its_secrets_and_nothing_else() {
        let with = |command: &str, server: &str, data: &str| {
            let header = json!({"command": command, "scorers": {"prm": {"server": server, "separator": "/a/b"}}, "data": [data], "seed": 3});
            header.as_object().unwrap().clone()
        };
        let given =
            with("prmscope score --model 'exec:env KEY=secret prm'", "http://box?token=secret", "/a/b.csv");
        assert_eq!(header(&given), with("prmscope score --model 'exec:env …'", "http://box", "b.csv"));
    }

    #[test]
    fn a_message_names_files_but_not_their_folders() {
        let mut run = Run::default();
        run.path = "/data/ann smith/run.jsonl".into();
        let said =
            "cannot read /data/ann smith/run.jsonl.review/ann.jsonl: 1 / 2 of `/etc/x` (http://box/a?k=1)";
        assert_eq!(message(said, &run), "cannot read ann.jsonl: 1 / 2 of `x` (http://box/a)");
    }
}
