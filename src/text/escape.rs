//! Keeping text as text in other languages: shells, spreadsheets, HTML and SVG.

use super::visible_lines;

/// One argument for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./,:@+".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// A spreadsheet would run text that starts like a formula; a leading apostrophe makes it show it.
pub fn spreadsheet_cell(text: &str) -> String {
    let starts_formula = text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{text}", if starts_formula { "'" } else { "" })
}

/// The same JSON, with what a terminal would obey or hide written as escapes.
pub fn safe_json(json: &str) -> String {
    let escaped =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let needs_escape = |c: char| c >= '\x7f' && super::marks::is_hidden(c);
    if json.contains(needs_escape) {
        json.chars().map(|c| if needs_escape(c) { escaped(c) } else { c.to_string() }).collect()
    } else {
        json.to_owned()
    }
}

/// For elements and quoted attributes.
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
    fn text_stays_text() {
        assert_eq!(["a-1.jsonl", "", "it's $(x)"].map(shell_word), ["a-1.jsonl", "''", r"'it'\''s $(x)'"]);
        assert_eq!(["=1+1", " -2", "@x", "a=b"].map(spreadsheet_cell), ["'=1+1", "' -2", "'@x", "a=b"]);
        assert_eq!(safe_json("\"é\u{9b}\u{202e}\"\n"), "\"é\\u009b\\u202e\"\n");
        assert_eq!(markup("<b a='\x1b'>&"), "&lt;b a=&#39;‹ESC›&#39;&gt;&amp;");
    }
}
