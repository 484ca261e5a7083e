//! Cutting one text into steps.

use std::sync::LazyLock;

use regex::Regex;

/// `Step 2:`, also in Markdown's bold or as a heading.
static NUMBERED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)(?:#+ *|\*\*|\b)step *(\d+) *(?:[:.)]|\*\*|\n)").ok());

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Steps are trimmed, and blank ones dropped.
    At(String),
    /// As search-and-learn cuts, whose scorers see the steps untrimmed.
    Paragraphs,
    /// Blank pieces are steps too, as some scorers count them.
    Exactly(&'static str),
    /// Before `Step 1:`, `Step 2:` and so on.
    Numbered,
}

impl Default for Cut {
    fn default() -> Self {
        Self::at("\n")
    }
}

impl Cut {
    pub const TAGS: [&str; 2] = ["<extra_0>", " ки"];

    /// As a separator, it stands for [`Self::Numbered`].
    pub const NUMBERED: &str = "Step k:";

    /// What `--step-separator` asks for.
    pub fn told(separator: &str) -> Self {
        if separator == Self::NUMBERED { Self::Numbered } else { Self::at(separator) }
    }

    /// What to give `--step-separator`, if anything asks for this cut.
    pub fn separator(&self) -> Option<&str> {
        match self {
            Self::At(separator) => Some(separator),
            Self::Numbered => Some(Self::NUMBERED),
            Self::Paragraphs | Self::Exactly(_) => None,
        }
    }

    pub fn at(separator: &str) -> Self {
        Self::At(separator.to_owned())
    }

    pub fn apply(&self, text: &str) -> Vec<String> {
        let trimmed = |pieces: Vec<&str>| {
            pieces.into_iter().map(str::trim).filter(|step| !step.is_empty()).map(str::to_owned).collect()
        };
        match self {
            Self::At(separator)
                if memchr::memchr(b'\r', text.as_bytes()).is_some() || separator.is_empty() =>
            {
                trimmed(text.replace("\r\n", "\n").split(separator).collect())
            }
            // Several times as fast as `split`.
            Self::At(separator) => {
                let (mut pieces, mut start) = (Vec::new(), 0);
                for end in memchr::memmem::find_iter(text.as_bytes(), separator).chain([text.len()]) {
                    pieces.push(&text[start..end]);
                    start = end + separator.len();
                }
                trimmed(pieces)
            }
            Self::Paragraphs => {
                text.split("\n\n").filter(|step| !step.trim().is_empty()).map(str::to_owned).collect()
            }
            Self::Exactly(separator) => text.split(separator).map(str::to_owned).collect(),
            Self::Numbered => {
                let ends = [&[0], &numbered_starts(text)[..], &[text.len()]].concat();
                trimmed(ends.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect())
            }
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Paragraphs | Self::Exactly("\n\n") => "blank lines".to_owned(),
            Self::At(separator) if separator == "\n\n" => "blank lines".to_owned(),
            Self::At(separator) if separator == "\n" => "every line".to_owned(),
            Self::At(separator) => format!("`{}`", separator.trim_matches(' ').escape_debug()),
            Self::Exactly(_) => "every line, blank ones too".to_owned(),
            Self::Numbered => "each `Step k:`".to_owned(),
        }
    }
}

/// Leaves of each step what it adds to the one before.
pub fn without_repeats(steps: &mut [String]) {
    for step in (1..steps.len()).rev() {
        if let Some(added) = steps[step].strip_prefix(&steps[step - 1]) {
            steps[step] = added.trim().to_owned();
        }
    }
}

/// The number that a step gives itself, as in `Step 2:`.
pub fn own_number(step: &str) -> Option<i64> {
    let found = NUMBERED.as_ref()?.captures(step.trim_start())?;
    found[1].parse().ok().filter(|_| found.get(0).is_some_and(|whole| whole.start() == 0))
}

/// Where steps 1, 2 and so on begin. A mention of an earlier or a much later step begins none.
pub fn numbered_starts(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    for found in NUMBERED.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        if found[1].parse() == Ok(starts.len() + 1) {
            starts.extend(found.get(0).map(|whole| whole.start()));
        }
    }
    starts
}
