//! The command to run after a refusal: the user's own, with the fields that make the file open.

use std::path::Path;

use prmscope_core::net::without_credentials;
use prmscope_core::text::shell_word;
use prmscope_report::provenance::value_start;
use prmscope_workflow::jobs::load::{Mapping, Refusal};

/// `arguments` start with the program. `None` if no choice of fields is known to help.
pub fn command(refusal: &Refusal, mut arguments: Vec<String>) -> Option<String> {
    if refusal.suggestion.is_empty() {
        return None;
    }
    // Any other input must go on being read as it is.
    let is_other_input = |argument: &String| {
        let path = Path::new(argument);
        path != refusal.path && (path.exists() || argument.starts_with("sample:") || argument.contains("://"))
    };
    let is_alone = !refusal.path.exists() || !arguments.iter().skip(1).any(is_other_input);
    let input = (!is_alone).then(|| refusal.path.to_string_lossy().into_owned());
    let mut flags = Vec::new();
    for mapping in &refusal.suggestion {
        let mapping = Mapping { input: mapping.input.clone().or(input.clone()), ..mapping.clone() };
        flags.extend(["--map".to_owned(), mapping.to_string()]);
    }
    for argument in &mut arguments {
        let (flag, value) = argument.split_at(value_start(argument));
        *argument = format!("{flag}{}", without_credentials(value));
    }
    let end_of_flags = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end_of_flags..end_of_flags, flags);
    Some(arguments.iter().map(|argument| shell_word(argument)).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_workflow::jobs::load::Role;

    fn remedy(path: &str, arguments: &[&str]) -> Vec<String> {
        let suggestion = vec![Mapping::new(Role::Steps, "it's $(x)")];
        let refusal = Refusal { path: path.into(), cause: String::new(), fields: Vec::new(), suggestion };
        let command = command(&refusal, arguments.iter().map(ToString::to_string).collect());
        shlex::split(&command.unwrap()).unwrap()
    }

    #[test]
    fn the_fields_come_before_the_end_of_flags_and_name_their_input_among_several() {
        assert_eq!(
            remedy("-a b", &["prmscope", "report", "--", "-a b"]),
            ["prmscope", "report", "--map", "steps=it's $(x)", "--", "-a b"]
        );
        assert_eq!(
            remedy("Cargo.toml", &["prmscope", "README.md", "Cargo.toml"])[3..],
            ["--map", "Cargo.toml:steps=it's $(x)"]
        );
    }
}
