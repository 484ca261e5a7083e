//! Which of the shared flags each command lists. All commands accept all of them, so that a script can pass one set.

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use super::flags::{FILES, JUDGE, MODEL, SCORES, SERVER};

/// Headings, which stand for all their flags, and single flags by their long names.
type Listed = &'static [&'static str];

const ALL: Listed = &[SCORES, FILES, MODEL, SERVER, JUDGE, "seed"];
const ONE_STEP_LIVE: Listed = &["cut", FILES, MODEL, SERVER, JUDGE, "seed"];
const TRAINING: Listed = &[SCORES, FILES, MODEL, "seed"];
/// For commands that are given the model by name: all of its flags but `--model`.
const NAMED_MODEL: Listed = &["family", "separator", "precision", "device", "threads", "weight-cache"];

/// What a command, named by its words, lists. One without a row lists everything, and fails a test.
const ROWS: &[(&str, &[Listed])] = &[
    ("demo", &[&["cut", "agg", FILES, MODEL, SERVER, JUDGE, "seed"]]),
    ("report", &[&[SCORES, FILES, "seed"]]),
    ("find", &[ALL]),
    ("compare", &[&[SCORES, FILES, "seed"]]),
    ("inspect", &[&["filter", FILES]]),
    ("convert", &[&[SCORES, FILES]]),
    ("score", &[ALL]),
    ("explain", &[ONE_STEP_LIVE]),
    ("shrink", &[ONE_STEP_LIVE]),
    ("similar", &[&[SCORES, FILES]]),
    ("pin", &[&[FILES]]),
    ("test", &[ALL]),
    ("perturb", &[ALL]),
    ("search", &[ALL]),
    ("attack", &[ALL]),
    ("train", &[TRAINING]),
    ("repair", &[TRAINING]),
    ("review", &[]),
    ("review plan", &[&[SCORES, FILES, "seed"]]),
    ("review task", &[&[FILES]]),
    ("review merge", &[&[FILES]]),
    ("review status", &[&[SCORES, FILES]]),
    ("review estimate", &[&[SCORES, FILES, "seed"]]),
    ("review agreement", &[&[SCORES, FILES]]),
    ("review export", &[&[SCORES, FILES]]),
    ("models", &[]),
    ("models pull", &[&[MODEL]]),
    ("models check", &[NAMED_MODEL, &[SCORES, FILES, SERVER, JUDGE, "seed"]]),
    ("models bench", &[&[MODEL]]),
    ("keys", &[]),
    ("completions", &[]),
    ("man", &[]),
];

/// The definition behind parsing, `--help`, the man pages and completions.
pub fn command() -> Command {
    let root = Cli::command();
    let shared: Vec<Arg> = root.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect();
    root.mut_subcommands(|command| with_shared_flags(command, "", &shared))
}

/// clap hands a global flag down only to a command that lacks it, so a hidden copy takes its place.
fn with_shared_flags(command: Command, parent: &str, shared: &[Arg]) -> Command {
    let words = format!("{parent} {}", command.get_name()).trim_start().to_owned();
    let listed = row(&words).unwrap_or(&[ALL]);
    let is_listed = |flag: &Arg| listed.iter().copied().flatten().any(|name| is_named(flag, name));
    command
        .args(shared.iter().map(|flag| flag.clone().hide(!is_listed(flag))))
        .mut_subcommands(|inner| with_shared_flags(inner, &words, shared))
}

fn row(words: &str) -> Option<&'static [Listed]> {
    ROWS.iter().find(|(command, _)| *command == words).map(|(_, listed)| *listed)
}

fn is_named(flag: &Arg, name: &str) -> bool {
    flag.get_long() == Some(name) || flag.get_help_heading() == Some(name)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::FromArgMatches;

    use super::*;

    fn subcommands(command: &Command) -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        for inner in command.get_subcommands() {
            let name = inner.get_name();
            all.insert(name.to_owned());
            all.extend(subcommands(inner).iter().map(|words| format!("{name} {words}")));
        }
        all
    }

    fn help(words: &str) -> String {
        command().try_get_matches_from(format!("prmscope {words} --help").split(' ')).unwrap_err().to_string()
    }

    #[test]
    fn every_subcommand_has_its_row() {
        let rows: BTreeSet<String> = ROWS.iter().map(|(words, _)| words.to_string()).collect();
        assert_eq!(rows, subcommands(&Cli::command()), "give each command a row in src/cli/help.rs");
        command().debug_assert();
    }

    #[test]
    fn rows_name_only_shared_flags_and_can_name_them_all() {
        let root = Cli::command();
        let shared: Vec<&Arg> = root.get_arguments().filter(|flag| flag.is_global_set()).collect();
        for name in ROWS.iter().flat_map(|(_, listed)| listed.concat()) {
            assert!(shared.iter().any(|flag| is_named(flag, name)), "no shared flag or heading is `{name}`");
        }
        for flag in shared {
            assert!(ALL.iter().any(|name| is_named(flag, name)), "no command lists {}", flag.get_id());
        }
    }

    #[test]
    fn a_command_lists_only_the_flags_that_it_uses() {
        for (words, used, unused) in [
            ("report", "--filter <", "--model <"),
            ("explain", "--judge-mode <", "--filter <"),
            ("train", "--precision <", "--concurrency <"),
            ("review status", "--map <", "--seed <"),
            ("models check", "--family <", "--model <"),
            ("keys", "--help", "--cut <"),
        ] {
            let help = help(words);
            assert!(help.contains(used) && !help.contains(unused), "{help}");
        }
    }

    #[test]
    fn an_unlisted_flag_is_accepted_wherever_it_stands() {
        for line in [
            "prmscope --model mine --cut 0.7 review export run.jsonl",
            "prmscope review --model mine export run.jsonl --cut 0.7",
            "prmscope keys --model mine --cut 0.7",
        ] {
            let cli =
                Cli::from_arg_matches(&command().try_get_matches_from(line.split(' ')).unwrap()).unwrap();
            assert_eq!((cli.shared.model.as_str(), cli.shared.cut), ("mine", 0.7), "{line}");
        }
    }
}
