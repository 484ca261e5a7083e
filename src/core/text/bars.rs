//! Small pictures of numbers, made of block characters.

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const EIGHTHS: [char; 8] = ['▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];

/// One column for a share between 0 and 1. Zero still shows, unlike a missing value.
pub fn level(share: f64) -> char {
    LEVELS[((share * 8.0) as usize).min(7)]
}

/// Exactly `width` columns, filled from the left.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = ((share.clamp(0.0, 1.0) * 8.0 * width as f64).round() as usize).max(1);
    (0..width)
        .map(|column| eighths.checked_sub(column * 8 + 1).map_or(' ', |rest| EIGHTHS[rest.min(7)]))
        .collect()
}

/// From the bottom up, the blocks of a column that fills a share of `height` rows. Zero still shows.
pub fn column(share: f64, height: usize) -> impl Iterator<Item = char> {
    let eighths = ((share.clamp(0.0, 1.0) * 8.0 * height as f64).round() as usize).max(1);
    (0..height).map_while(move |row| Some(LEVELS[eighths.checked_sub(row * 8 + 1)?.min(7)]))
}

/// A share between -1 and 1, growing `half` columns either way from an axis.
pub fn signed_bar(share: f64, half: usize) -> String {
    let halves = (share.abs().min(1.0) * 2.0 * half as f64).round() as usize;
    let (full, part) = ("█".repeat(halves / 2), halves % 2);
    if share < 0.0 {
        format!("{:>half$}│{:half$}", "▐".repeat(part) + &full, "")
    } else {
        format!("{:half$}│{:half$}", "", full + &"▌".repeat(part))
    }
}

/// Heights on a square-root scale, so that small counts show beside large ones. An empty bin is a dot.
pub fn histogram(counts: &[usize]) -> String {
    let most = counts.iter().copied().max().unwrap_or(0) as f64;
    counts.iter().map(|&count| if count == 0 { '·' } else { level((count as f64 / most).sqrt()) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_keep_their_width_and_zero_shows() {
        assert_eq!([0.0, 0.3, 1.0, 7.0].map(|share| bar(share, 4)), ["▏   ", "█▎  ", "████", "████"]);
        assert_eq!([-0.5, 0.0, 1.0].map(|share| signed_bar(share, 3)), [" ▐█│   ", "   │   ", "   │███"]);
        assert_eq!([0.0, 0.5, 1.0].map(|share| column(share, 3).collect::<String>()), ["▁", "█▄", "███"]);
        assert_eq!(histogram(&[0, 1, 100]), "·▁█");
    }
}
