//! This command, as a result's header records it.

use prmscope_report::provenance;

pub fn command_line() -> String {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    // `--restart` changes nothing in the result, and whoever repeats the command should not lose work by it.
    let kept = arguments.iter().map(String::as_str).filter(|&argument| argument != "--restart");
    provenance::command(std::iter::once("prmscope").chain(kept))
}
