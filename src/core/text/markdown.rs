//! Markdown's bold, for display only. Stars that may be arithmetic or code, as in `2**3`, stay as they were typed.

use std::ops::Range;

pub const STARS: &str = "**";

/// Each bold stretch of `text` in bytes, with its stars. None runs over a line's end.
pub fn bold_stretches(text: &str) -> Vec<Range<usize>> {
    let (mut stretches, mut opening) = (Vec::new(), None);
    for (at, _) in text.match_indices(STARS) {
        let (before, after) = (text[..at].chars().next_back(), text[at + STARS.len()..].chars().next());
        let is_ink = |c: char| !c.is_whitespace() && c != '*';
        let ends_operand = |c: char| c.is_ascii_alphanumeric() || ")]}*".contains(c);
        let starts_operand = |c: char| c.is_ascii_alphanumeric() || "([{*".contains(c);
        let may_open = after.is_some_and(is_ink) && !before.is_some_and(ends_operand);
        let may_close = before.is_some_and(is_ink) && !after.is_some_and(starts_operand);
        match opening {
            Some(start) if may_close => {
                if !text[start..at].contains('\n') {
                    stretches.push(start..at + STARS.len());
                }
                opening = None;
            }
            _ if may_open => opening = Some(at),
            _ => {}
        }
    }
    stretches
}

/// `text` without the stars of its bold, in pieces that are plain and bold by turns.
pub fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    for bold in bold_stretches(text) {
        pieces.extend([&text[end..bold.start], &text[bold.start + STARS.len()..bold.end - STARS.len()]]);
        end = bold.end;
    }
    pieces.push(&text[end..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bold_loses_its_stars() {
        assert_eq!(pieces("**Find it.** So **2**3 = 8**."), ["", "Find it.", " So ", "2**3 = 8", "."]);
        assert_eq!(pieces("答案是**5**。"), ["答案是", "5", "。"]);
    }

    #[test]
    fn powers_code_and_lone_stars_stay() {
        for text in
            ["2**3 + 4**2", "(a+b)**2 = c**(1/2)", "2 ** 3 ** 4", "f(**a, **b)", "**a\nb**", "****", "**"]
        {
            assert_eq!(pieces(text), [text]);
        }
    }
}
