//! Bytes as text. Nothing is guessed: a byte-order mark decides, else UTF-8, else the encoding that the user names.

use std::fmt;

use anyhow::{Context, Result};
pub use encoding_rs::Encoding;
use encoding_rs::UTF_8;

#[derive(Debug)]
pub struct Undecodable {
    pub encoding: &'static Encoding,
    /// Of the first bytes that are no character, counted from 1.
    pub line: usize,
}

impl fmt::Display for Undecodable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {} is not {} text", self.line, self.encoding.name())
    }
}

impl std::error::Error for Undecodable {}

pub fn encoding_named(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).with_context(|| {
        format!("`{name}` is no known encoding; some are gb18030, big5, shift_jis and windows-1252")
    })
}

/// Decodes a file that must be UTF-8 or have a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Undecodable> {
    decode_as(bytes, None)
}

/// `named` is for text that is not UTF-8, so that one flag serves a mix of inputs.
pub fn decode_as(bytes: &[u8], named: Option<&'static Encoding>) -> Result<String, Undecodable> {
    // UTF-16 is often valid UTF-8 as well.
    let applies = |named: &&'static Encoding| !named.is_ascii_compatible() || str::from_utf8(bytes).is_err();
    let (text, encoding, has_errors) = named.filter(applies).unwrap_or(UTF_8).decode(bytes);
    if has_errors {
        let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(Undecodable { encoding, line: 1 + sound.matches('\n').count() });
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_decides_then_utf_8_then_the_name() {
        let gbk = encoding_named("GBK").ok();
        for bytes in [&b"\xff\xfe\x2d\x4e"[..], b"\xef\xbb\xbf\xe4\xb8\xad", b"\xe4\xb8\xad", b"\xd6\xd0"] {
            assert_eq!(decode_as(bytes, gbk).unwrap(), "中");
        }
        assert_eq!(decode_as(b"a\0", encoding_named("utf-16le").ok()).unwrap(), "a");
        assert_eq!(decode(b"a\n\xd6\xd0\n").unwrap_err().to_string(), "line 2 is not UTF-8 text");
    }
}
