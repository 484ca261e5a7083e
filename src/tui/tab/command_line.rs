//! The command that opens a tab as it is now.

use std::path::Path;

use clap::ValueEnum;

use super::Tab;
use crate::analysis::verdicts::Counting;
use crate::net::without_credentials;
use crate::report::Settings;
use crate::text::shell_word;
use crate::tui::screens::Screen;
use crate::tui::screens::list::Source;
use crate::tui::screens::page::PageKind;

/// A view that a flag can open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Opening {
    Grid,
    Cell,
    Chains,
    Metrics,
    Findings,
    Edits,
    Certificate,
    Compare,
    Ranking,
    BestOfN,
    Training,
    Review,
    Agreement,
    About,
}

pub fn flag_value(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn path_word(path: &Path) -> String {
    let path = without_credentials(&path.to_string_lossy());
    shell_word(&if path.len() > 1 && path.starts_with('-') { format!("./{path}") } else { path })
}

impl Tab {
    /// The lowest page that is open.
    pub fn page_kind(&self) -> Option<PageKind> {
        self.stack
            .iter()
            .find_map(|screen| if let Screen::Page(page) = screen { Some(page.kind) } else { None })
    }

    fn opening(&self) -> Option<Opening> {
        if self.chain_screen().is_some_and(|screen| screen.queue.is_some()) {
            return Some(Opening::Review);
        }
        let ranks_many = |screen: &Screen| matches!(screen, Screen::Page(page) if page.ranked.len() > 2);
        match self.page_kind() {
            Some(PageKind::Metrics) => Some(Opening::Metrics),
            Some(PageKind::Findings) => Some(Opening::Findings),
            Some(PageKind::Edits) => Some(Opening::Edits),
            Some(PageKind::Certificate) => Some(Opening::Certificate),
            Some(PageKind::Compare) if self.stack.iter().any(ranks_many) => Some(Opening::Ranking),
            Some(PageKind::Compare | PageKind::BeforeAndAfter(_)) => Some(Opening::Compare),
            Some(PageKind::BestOfN) => Some(Opening::BestOfN),
            Some(PageKind::Training) => Some(Opening::Training),
            Some(PageKind::Agreement) => Some(Opening::Agreement),
            Some(PageKind::About) => Some(Opening::About),
            Some(
                PageKind::Help | PageKind::Critique | PageKind::Notes | PageKind::Cause | PageKind::Suite,
            )
            | None => {
                let Some(Screen::List(list)) = self.stack.first() else { return None };
                Some(if matches!(list.source, Source::Cell) { Opening::Cell } else { Opening::Chains })
            }
        }
    }

    /// As shell words. `other` is the run that it is compared with. `None` if no file holds this one.
    pub fn arguments(&self, other: Option<&Path>, model: &str) -> Option<Vec<String>> {
        let source = self.workspace.source().filter(|source| *source != "-")?;
        let mut words: Vec<String> = [Some(source), other].into_iter().flatten().map(path_word).collect();
        if let Some(origin) = &self.reading.origin {
            words.extend(origin.beside.iter().map(|path| path_word(path)));
        }
        let mut flag = |flag: &str, value: String| words.push(format!("--{flag}={}", shell_word(&value)));
        let (run, spec, assumed) = (self.run(), &self.spec, self.settings.assumptions);
        if run.scorers().len() > 1 {
            flag("scorer", spec.grading.scorer.to_string());
        }
        if let Some(rival) = &spec.grading.rival {
            flag("against", rival.scorer.to_string());
        }
        if spec.grading.cut != 0.5 {
            flag("cut", spec.grading.cut.to_string());
        }
        flag("agg", spec.grading.aggregation.name().to_owned());
        if !spec.query.is_empty() {
            flag("filter", spec.query.clone());
        }
        if spec.counting != Counting::default() {
            flag("count", flag_value(spec.counting));
        }
        flag("metric", flag_value(spec.metric));
        flag("x", spec.x.key(run));
        flag("y", spec.y.key(run));
        for (axis, bin) in &spec.slices {
            flag("slice", format!("{axis}:{bin}"));
        }
        flag("cell", format!("{},{}", self.grid.cursor.0, self.grid.cursor.1));
        if let Some(split) = &self.settings.split {
            flag("by", split.key(run));
        }
        if let Some(constant) = assumed.lipschitz {
            flag("lipschitz", constant.to_string());
        }
        if let Some(gap) = assumed.gap {
            flag("gap", gap.to_string());
        }
        if assumed.threshold != Settings::default().assumptions.threshold {
            flag("threshold", assumed.threshold.to_string());
        }
        if let Some(opening) = self.opening() {
            flag("view", flag_value(opening));
        }
        if let Some(screen) = self.chain_screen().filter(|screen| screen.queue.is_none()) {
            flag("chain", self.chain(screen.chain).id.clone());
        }
        if model != crate::prm::STARTER {
            flag("model", without_credentials(model));
        }
        if spec.shares_cut {
            words.push("--shared-cut".to_owned());
        }
        if assumed.objective_is_severity {
            words.push("--severity".to_owned());
        }
        Some(words)
    }
}
