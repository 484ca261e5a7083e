//! URLs and paths as they may be shown, stored and passed on.

use std::path::{Component, Path};

/// A shorter value, as in `?v=1`, would be found all over a message.
const SHORTEST_SECRET: usize = 4;

pub fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

/// A URL without its user name, password, query and fragment, any of which may be a secret.
/// In other text, such as a command or an error, each URL is treated so.
pub fn without_credentials(text: &str) -> String {
    if is_url(text) {
        return bare_url(text);
    }
    let ends_url = |letter: char| letter.is_whitespace() || letter == '"' || letter == '\'';
    let mut shown = String::new();
    for piece in text.split_inclusive(ends_url) {
        let word = piece.trim_end_matches(ends_url);
        shown += &bare_url(word);
        shown += &piece[word.len()..];
    }
    shown
}

fn bare_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    // What is no port is the start of a password with a `/`, `?` or `#` that should have been escaped.
    let has_odd_port =
        !host.ends_with(']') && host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let at = if has_odd_port { rest.rfind('@') } else { authority.rfind('@') };
    let rest = &rest[at.map_or(0, |at| at + 1)..];
    format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or(rest))
}

/// A server's words without the secrets that it was sent: the token, and the URL's password and query.
pub(super) fn without_secrets(text: &str, url: &str, token: Option<&str>) -> String {
    let mut secrets: Vec<String> = token.into_iter().map(str::to_owned).collect();
    if let Ok(url) = url::Url::parse(url) {
        secrets.extend(url.query().into_iter().chain(url.password()).map(str::to_owned));
        let values = url.query_pairs().map(|(_, value)| value.into_owned());
        secrets.extend(values.filter(|value| value.len() >= SHORTEST_SECRET));
    }
    let mut shown = text.to_owned();
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        shown = shown.replace(secret, "…");
    }
    shown
}

/// A path or a URL as an output may record it. Outputs get shared, so a URL loses its secrets, and a path that leaves
/// the working folder loses all but its last part.
pub fn shareable(place: &str) -> String {
    let path = Path::new(place);
    let leaves_this_folder = path.has_root() || path.starts_with("..");
    match path.components().next_back() {
        Some(last @ (Component::Normal(_) | Component::ParentDir)) if leaves_this_folder => {
            last.as_os_str().to_string_lossy().into_owned()
        }
        _ => without_credentials(place),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_url_that_may_be_secret_is_shown() {
        for (given, shown) in [
            ("https://box/run.jsonl?token=secret#secret", "https://box/run.jsonl"),
            ("http://box?key=a@secret", "http://box"),
            ("http://ann:p@ss secret@[::1]/v1", "http://[::1]/v1"),
            ("http://ann:sec/r?et@box:80/v1", "http://box:80/v1"),
            ("exec:prm --at='http://ann:secret@box/?key=secret' -v", "exec:prm --at='http://box/' -v"),
            ("what?.jsonl", "what?.jsonl"),
        ] {
            assert_eq!(without_credentials(given), shown);
        }
    }

    #[test]
    fn a_refusal_does_not_repeat_the_secrets_of_its_request() {
        let said = "Bearer sk-1 is wrong for /pooling?v=1&token=a%2Bbcd, and so is a+bcd; 1 try left";
        assert_eq!(
            without_secrets(said, "http://box/pooling?v=1&token=a%2Bbcd", Some("sk-1")),
            "Bearer … is wrong for /pooling?…, and so is …; 1 try left"
        );
    }

    #[test]
    fn a_shared_path_names_no_folder_of_this_machine() {
        let places = ["/home/ann/run.jsonl", "../ann/run.jsonl", "runs/run.jsonl", "http://box/run?t=1"];
        assert_eq!(places.map(shareable), ["run.jsonl", "run.jsonl", "runs/run.jsonl", "http://box/run"]);
    }
}
