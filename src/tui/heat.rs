//! The colours of a grid. In every theme, the more a cell fails the further it stands from the background.

use colorous::Color as Rgb;
use prmscope_analysis::metric::Metric;
use prmscope_report::heatmap;
use ratatui::style::{Color, Style};

use super::theme::Theme;

/// How much of its colour a thin cell keeps.
const FADED: f64 = 0.25;

/// Without colour, from calm to alarming.
const TEXTURES: [char; 4] = ['░', '▒', '▓', '█'];

fn rgb(hex: u32) -> Rgb {
    let [_, r, g, b] = hex.to_be_bytes();
    Rgb { r, g, b }
}

fn mixed(from: Rgb, to: Rgb, share: f64) -> Rgb {
    let channel =
        |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * share).round() as u8;
    Rgb { r: channel(from.r, to.r), g: channel(from.g, to.g), b: channel(from.b, to.b) }
}

/// What a cell is painted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heat {
    pub fill: Color,
    /// For text upon it.
    pub ink: Color,
}

impl Heat {
    pub fn style(self) -> Style {
        Style::new().bg(self.fill).fg(self.ink)
    }
}

/// What stands for a colour where there is none. Of a signed metric, only the alarming side is dense.
pub fn texture(metric: Metric, shade: f64) -> char {
    let shade = if metric.is_signed() { (shade * 2.0 - 1.0).max(0.0) } else { shade };
    TEXTURES[((shade * 4.0) as usize).min(3)]
}

impl Theme {
    /// Just off the background.
    fn surface_rgb(self) -> Rgb {
        rgb(if self.is_light() { 0xeceef2 } else { 0x272a33 })
    }

    pub fn surface(self) -> Color {
        self.paint(self.surface_rgb()).fill
    }

    fn ramp(self, metric: Metric, shade: f64) -> Rgb {
        let (gradient, start, end) = match (self.is_light(), self.is_colour_blind()) {
            (false, false) => (colorous::INFERNO, 0.14, 0.80),
            (false, true) => (colorous::CIVIDIS, 0.0, 1.0),
            (true, false) => (colorous::ORANGE_RED, 0.06, 0.88),
            (true, true) => (colorous::YELLOW_ORANGE_BROWN, 0.08, 0.88),
        };
        let along = |share: f64| gradient.eval_continuous(start + (end - start) * share);
        match shade * 2.0 - 1.0 {
            _ if !metric.is_signed() => along(shade),
            above if above >= 0.0 => mixed(self.surface_rgb(), along(1.0), above),
            below => {
                mixed(self.surface_rgb(), rgb(if self.is_light() { 0x7fb0e0 } else { 0x3670ad }), -below)
            }
        }
    }

    fn paint(self, fill: Rgb) -> Heat {
        let ink = if heatmap::is_light(fill) { 0x000000 } else { 0xffffff };
        Heat { fill: self.colour(u32::from_be_bytes([0, fill.r, fill.g, fill.b])), ink: self.colour(ink) }
    }

    /// `shade` runs from 0 to 1, which is the worst. `None` without colour.
    pub fn heat(self, metric: Metric, shade: f64) -> Option<Heat> {
        (!self.is_mono()).then(|| self.paint(self.ramp(metric, shade)))
    }

    /// For a cell with too few observations to be believed.
    pub fn faded_heat(self, metric: Metric, shade: f64) -> Option<Heat> {
        let fill = self.paint(mixed(self.surface_rgb(), self.ramp(metric, shade), FADED)).fill;
        let ink = self.colour(if self.is_light() { 0x4a505a } else { 0xbcc2cc });
        (!self.is_mono()).then_some(Heat { fill, ink })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::theme::{Depth, Palette};

    #[test]
    fn in_every_theme_the_worst_stands_furthest_from_the_background() {
        for palette in [Palette::Dark, Palette::Light, Palette::ColourBlind, Palette::ColourBlindLight] {
            let theme = Theme { palette, depth: Depth::Truecolor };
            let loudness = |heat: Option<Heat>| {
                let Color::Rgb(r, g, b) = heat.unwrap().fill else { panic!("not a true colour") };
                let luma = 0.2126 * f64::from(r) + 0.7152 * f64::from(g) + 0.0722 * f64::from(b);
                if theme.is_light() { 255.0 - luma } else { luma }
            };
            let along = |metric| {
                Vec::from_iter((0..=10).map(|step| loudness(theme.heat(metric, f64::from(step) / 10.0))))
            };
            let (rate, gain) = (along(Metric::WrongAccepted), along(Metric::Gain));
            assert!(rate.is_sorted() && gain[5..].is_sorted(), "{palette:?}");
            assert!(gain[5] < gain[0] && gain[0] < gain[10], "{palette:?}");
            assert!(loudness(theme.faded_heat(Metric::WrongAccepted, 1.0)) < rate[5], "{palette:?}");
        }
    }
}
