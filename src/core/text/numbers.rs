//! Numbers as people read them.

/// A whole percentage that never rounds to 0% or 100% unless it is exactly that.
pub fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        share if share > 0.0 && share < 0.5 => "<1%".to_owned(),
        share if (99.5..100.0).contains(&share) => ">99%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// `1234567` as `1,234,567`.
pub fn count(value: usize) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 chain`, `2 chains`.
pub fn counted(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// Three significant digits or a whole number, without trailing zeros.
pub fn compact(value: f64) -> String {
    let size = value.abs();
    if size != 0.0 && !(1e-3..1e7).contains(&size) {
        return format!("{value:.1e}");
    }
    let decimals = if size == 0.0 { 0 } else { (2 - size.log10().floor() as i32).max(0) as usize };
    let text = format!("{:.decimals$}", value + 0.0);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

/// A threshold with two decimals, or as many as it has.
pub fn cut(value: f64) -> String {
    let short = format!("{value:.2}");
    if short.parse() == Ok(value) { short } else { compact(value) }
}

/// A change with its sign, which a change that rounds to zero does not have.
pub fn signed(value: f64, decimals: usize) -> String {
    let size = format!("{:.decimals$}", value.abs());
    let sign = match size.parse::<f64>() {
        Ok(0.0) => "",
        _ if value < 0.0 => "-",
        _ => "+",
    };
    format!("{sign}{size}")
}

pub fn bytes(value: u64) -> String {
    match value as f64 {
        size if size >= 1e9 => format!("{:.1} GB", size / 1e9),
        size if size >= 1e6 => format!("{:.0} MB", size / 1e6),
        size => format!("{:.0} kB", (size / 1e3).ceil()),
    }
}

/// `name`, `name (2)`, `name (3)` and so on without end, for keeping things of one name apart.
pub fn numbered_names(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { name.to_owned() } else { format!("{name} ({number})") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_claims_all_or_nothing() {
        assert_eq!([0.0, 0.001, 0.317, 0.999, 1.0].map(percent), ["0%", "<1%", "32%", ">99%", "100%"]);
    }

    #[test]
    fn figures_are_short() {
        assert_eq!([0.0, 0.1, 0.30000004, 12.0, 1234.6].map(compact), ["0", "0.1", "0.3", "12", "1235"]);
        assert_eq!(count(1_234_567), "1,234,567");
        assert_eq!([-0.001, 0.25, -0.5].map(|value| signed(value, 2)), ["0.00", "+0.25", "-0.50"]);
        assert_eq!([0.5, 0.053].map(cut), ["0.50", "0.053"]);
    }
}
