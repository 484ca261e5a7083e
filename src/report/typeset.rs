//! Keeping text as text in Markdown and in LaTeX.

use prmscope_core::text::visible_lines;

/// On one line, for a table's cell or a paragraph.
pub fn markdown(text: &str) -> String {
    let text = visible_lines(text.trim());
    // As the start of a paragraph, `- a` and `1. a` would be lists.
    let digits = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let is_list_mark = at == digits
            && (if digits == 0 { "-+" } else { ".)" }).contains(c)
            && !text[at + 1..].starts_with(char::is_alphanumeric);
        match c {
            '\n' => escaped.push_str("<br>"),
            _ if is_list_mark || r"\`*_[]<>|&#~$@".contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The signs that prmscope itself writes need no package. Other scripts are left to the engine.
pub fn latex(text: &str) -> String {
    let mut escaped = String::new();
    for c in visible_lines(text.trim()).chars() {
        let command = match c {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => &format!("\\{c}"),
            '\\' => r"\textbackslash{}",
            '^' => r"\textasciicircum{}",
            '~' => r"\textasciitilde{}",
            '|' => r"\textbar{}",
            '<' | '‹' => r"\textless{}",
            '>' | '›' => r"\textgreater{}",
            '"' => r#"\texttt{"}"#,
            // After the end of a row they would be read as its options.
            '[' | '*' => &format!("{{{c}}}"),
            '-' if escaped.ends_with('-') => "{}-",
            '\n' => " ",
            '≤' => r"$\leq$",
            '≥' => r"$\geq$",
            '≠' => r"$\neq$",
            '≈' => r"$\approx$",
            '−' => "$-$",
            '×' => r"$\times$",
            '±' => r"$\pm$",
            '·' => r"$\cdot$",
            '→' => r"$\rightarrow$",
            '√' | '✓' => r"$\surd$",
            '✗' => r"$\times$",
            'Δ' => r"$\Delta$",
            'η' => r"$\eta$",
            'τ' => r"$\tau$",
            'ρ' => r"$\rho$",
            'π' => r"$\pi$",
            _ => {
                escaped.push(c);
                continue;
            }
        };
        escaped.push_str(command);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(markdown("[a](b) <i>\n$x$\x1b"), r"\[a\](b) \<i\><br>\$x\$‹ESC›");
        assert_eq!(
            ["- a", "12. a", "0.5", "-0.5", "---"].map(markdown),
            [r"\- a", r"12\. a", "0.5", "-0.5", r"\---"]
        );
        assert_eq!(
            latex("[\\input{a}^^5c\n\n--≤"),
            r"{[}\textbackslash{}input\{a\}\textasciicircum{}\textasciicircum{}5c  -{}-$\leq$"
        );
    }
}
