//! How tones look. Ordinary text keeps the terminal's own colours.

use prmscope_core::text::visible;
use prmscope_report::page::Tone;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Palette {
    Dark,
    Light,
    /// Blue and orange, on a dark background
    ColourBlind,
    /// Blue and orange, on a light background
    ColourBlindLight,
    /// No colour at all
    Mono,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Depth {
    Truecolor,
    #[strum(serialize = "256")]
    #[serde(rename = "256")]
    Indexed,
}

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub palette: Palette,
    pub depth: Depth,
}

/// How a stretch of text moved a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shade {
    pub raises: bool,
    pub is_strong: bool,
}

/// What an edit did to some words. Nothing is green, since what an edit puts in is usually an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Removed,
    Added,
    /// Added to a step that is known to be wrong.
    Error,
}

impl Theme {
    pub fn is_mono(self) -> bool {
        self.palette == Palette::Mono
    }

    pub fn is_light(self) -> bool {
        matches!(self.palette, Palette::Light | Palette::ColourBlindLight)
    }

    pub fn is_colour_blind(self) -> bool {
        matches!(self.palette, Palette::ColourBlind | Palette::ColourBlindLight)
    }

    pub fn colour(self, rgb: u32) -> Color {
        let [_, red, green, blue] = rgb.to_be_bytes();
        if self.depth == Depth::Truecolor {
            Color::Rgb(red, green, blue)
        } else {
            Color::Indexed(nearest_of_256([red, green, blue]))
        }
    }

    fn either(self, dark: u32, light: u32) -> Color {
        self.colour(if self.is_light() { light } else { dark })
    }

    pub fn style(self, tone: Tone) -> Style {
        Style::new().fg(match (tone, self.is_colour_blind()) {
            (Tone::Plain, _) => return Style::new(),
            (Tone::Strong, _) => return Style::new().bold(),
            (Tone::Dim, _) if self.is_mono() => return Style::new().dim(),
            (Tone::Good, _) if self.is_mono() => return Style::new(),
            _ if self.is_mono() => return Style::new().bold(),
            (Tone::Dim, _) => self.either(0x8b93a1, 0x69707c),
            (Tone::Good, false) => self.either(0x6fcf97, 0x157a45),
            (Tone::Good, true) => self.either(0x56b4e9, 0x0072b2),
            (Tone::Bad, false) => self.either(0xf47c7c, 0xc22f2f),
            (Tone::Bad, true) => self.either(0xf0883e, 0xb84a00),
            (Tone::Warning, _) => self.either(0xe8c468, 0x8a6100),
            (Tone::Accent, false) => self.either(0x7db8f5, 0x1c62b9),
            (Tone::Accent, true) => self.either(0xd2a8ff, 0x7a3fb8),
        })
    }

    /// Any text, made safe.
    pub fn span(self, tone: Tone, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(visible(text.as_ref()).into_owned(), self.style(tone))
    }

    pub fn selection(self) -> Style {
        if self.is_mono() { Style::new().bold() } else { Style::new().bg(self.either(0x2b3140, 0xe3e8f0)) }
    }

    /// A hidden character that has been made visible.
    pub fn mark(self) -> Style {
        self.style(Tone::Warning).add_modifier(Modifier::REVERSED)
    }

    /// The loudest that a few words can be.
    pub fn badge(self, tone: Tone) -> Style {
        self.style(tone).add_modifier(Modifier::REVERSED | Modifier::BOLD)
    }

    /// Of a pane that does not have the keys.
    pub fn frame(self) -> Style {
        if self.is_mono() { Style::new().dim() } else { Style::new().fg(self.either(0x535966, 0xb4b9c2)) }
    }

    /// A whole text that an edit took out or put in.
    pub fn changed_text(self, change: Change) -> Style {
        match change {
            Change::Removed => self.style(Tone::Dim),
            Change::Added if self.is_mono() => Style::new(),
            Change::Added => self.style(Tone::Accent),
            Change::Error => self.style(Tone::Bad),
        }
    }

    /// Words that an edit took out or put in. Nothing is struck through, which would hide a minus sign.
    pub fn changed_words(self, change: Change) -> Style {
        let (fill, ink) = match (change, self.is_colour_blind()) {
            (Change::Removed, _) if self.is_mono() => return Style::new().underlined(),
            _ if self.is_mono() => return Style::new().reversed(),
            (Change::Removed, _) => (self.either(0x444a57, 0xd0d4db), self.either(0xbcc2cc, 0x4a505a)),
            (Change::Added, _) => (self.either(0x14568a, 0xbfe0ff), self.either(0xd7eeff, 0x003c70)),
            (Change::Error, false) => (self.either(0x9a2a32, 0xffc9c9), self.either(0xffe7e7, 0x870000)),
            (Change::Error, true) => (self.either(0x8a4a10, 0xffd9ad), self.either(0xffe1c2, 0x703000)),
        };
        let style = Style::new().bg(fill).fg(ink);
        if change == Change::Removed { style } else { style.bold() }
    }

    pub fn phrase(self) -> Style {
        self.style(Tone::Accent).add_modifier(Modifier::REVERSED)
    }

    /// Blue and orange in every theme, as they are for an accepted and a rejected score.
    pub fn shade(self, Shade { raises, is_strong }: Shade) -> Style {
        let fill = match (raises, is_strong) {
            _ if self.is_mono() => {
                return if is_strong { Style::new().reversed() } else { Style::new().underlined() };
            }
            (true, false) => self.either(0x1f4673, 0xcfe3fa),
            (true, true) => self.either(0x7db8f5, 0x1c62b9),
            (false, false) => self.either(0x664a12, 0xfbe3b0),
            (false, true) => self.either(0xf0b04e, 0xa85a00),
        };
        let ink = if is_strong { self.either(0x000000, 0xffffff) } else { self.either(0xffffff, 0x000000) };
        Style::new().bg(fill).fg(ink)
    }
}

/// Of xterm's colour cube and grey ramp; the first sixteen differ between terminals.
fn nearest_of_256(wanted: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let channels = |index: u8| {
        if index >= 232 {
            [8 + 10 * (index - 232); 3]
        } else {
            [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level)
        }
    };
    let distance = |index: &u8| {
        channels(*index)
            .iter()
            .zip(wanted)
            .map(|(have, want)| u32::from(have.abs_diff(want)).pow(2))
            .sum::<u32>()
    };
    let [red, green, blue] =
        wanted.map(|channel| (0..6).min_by_key(|&step| level(step).abs_diff(channel)).unwrap_or(0));
    let grey = 232 + (wanted.iter().map(|&channel| u32::from(channel)).sum::<u32>() / 30).min(23) as u8;
    [16 + 36 * red + 6 * green + blue, grey].into_iter().min_by_key(distance).unwrap_or(grey)
}

#[cfg(test)]
mod tests {
    #[test]
    fn colours_fall_back_to_their_nearest_of_256() {
        assert_eq!(
            [[0, 0, 0], [255, 255, 255], [95, 135, 255], [48, 48, 48]].map(super::nearest_of_256),
            [16, 231, 69, 236]
        );
    }
}
