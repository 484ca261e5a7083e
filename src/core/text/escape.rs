//! Keeping text as text in other languages: shells, spreadsheets, HTML and SVG.

use super::marks::is_hidden;
use super::visible_lines;

fn is_plain_in_shell(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./,:@+".contains(c)
}

/// The words of a command that the user wrote for this system. `None` if a quote is not closed.
pub fn command_words(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) { words_with_backslashes(line) } else { shlex::split(line) }
}

/// On Windows a backslash parts the folders of a path, and escapes nothing.
fn words_with_backslashes(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(&line.replace('\\', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

/// One argument for a POSIX shell, which holds nothing that a terminal would obey or hide.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(is_plain_in_shell) {
        return text.to_owned();
    }
    if !text.contains(is_hidden) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    // dash has no `$'…'`, so that is kept for final line feeds, which a substitution would drop.
    let body = text.trim_end_matches('\n');
    let mut format = String::new();
    for (at, c) in body.char_indices() {
        let is_literal = if c.is_ascii() { is_plain_in_shell(c) || c == ' ' } else { !is_hidden(c) };
        if is_literal && (at, c) != (0, '-') {
            format.push(c);
        } else {
            format.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("\\{byte:03o}")));
        }
    }
    format!("\"$(printf '{format}')\"{}", r"$'\n'".repeat(text.len() - body.len()))
}

/// Apostrophes before it are passed over, so that adding one can always be undone.
fn starts_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// A spreadsheet would run text that starts like a formula; a leading apostrophe makes it show it.
pub fn spreadsheet_cell(text: &str) -> String {
    format!("{}{text}", if starts_formula(text) { "'" } else { "" })
}

/// Undoes [`spreadsheet_cell`].
pub fn from_spreadsheet_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| starts_formula(text)).unwrap_or(cell)
}

/// The same JSON, with what a terminal would obey or hide written as escapes.
pub fn safe_json(json: &str) -> String {
    let escaped =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let needs_escape = |c: char| c >= '\x7f' && is_hidden(c);
    if json.contains(needs_escape) {
        json.chars().map(|c| if needs_escape(c) { escaped(c) } else { c.to_string() }).collect()
    } else {
        json.to_owned()
    }
}

/// Escapes text for the elements and quoted attributes of HTML and SVG.
pub fn markup(text: &str) -> String {
    let escaped = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&#39;"),
        ('\u{FFFE}', "�"),
        ('\u{FFFF}', "�"),
    ];
    escaped.iter().fold(visible_lines(text), |text, (raw, entity)| text.replace(*raw, entity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_of_windows_keeps_its_backslashes() {
        let words = words_with_backslashes(r#"C:\env\python.exe "D:\my models\" '\\box\prm.py'"#).unwrap();
        assert_eq!(words, [r"C:\env\python.exe", r"D:\my models\", r"\\box\prm.py"]);
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(["a-1.jsonl", "", "it's $(x)"].map(shell_word), ["a-1.jsonl", "''", r"'it'\''s $(x)'"]);
        assert_eq!(["=1+1", " -2", "@x", "a=b"].map(spreadsheet_cell), ["'=1+1", "' -2", "'@x", "a=b"]);
        assert_eq!(safe_json("\"é\u{9b}\u{202e}\"\n"), "\"é\\u009b\\u202e\"\n");
        assert_eq!(markup("<b a='\x1b'>&"), "&lt;b a=&#39;‹ESC›&#39;&gt;&amp;");
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_word_has_no_control_bytes_and_means_the_same() {
        let echoed = |shell: &str, text: &str| {
            let word = shell_word(text);
            assert!(!word.contains(is_hidden), "{word:?}");
            let script = format!("printf '[%s]' {word}");
            let output = std::process::Command::new(shell).args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{text}]"));
        };
        for text in
            ["a\x1b[2J b", "-v\x07", "it's 100%s \\n \"$HOME\" `x`!\r", "é\u{9b}7\u{202e}\n\t*", "a 'b'"]
        {
            echoed("sh", text);
        }
        echoed("bash", "ends\x1b\n\n");
    }
}
