//! Taking results away as files.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Tab, TabId};
use crate::analysis::View;
use crate::analysis::grid::Grid;
use crate::chain::Chain;
use crate::jobs::save::Output;
use crate::report::{Settings, heatmap};
use crate::review::SavedEdit;
use crate::text::numbers::counted;
use crate::tui::command::TabCommand;
use crate::tui::dialog::{Dialog, Purpose, item};
use crate::tui::event::{Reply, TabReply};
use crate::tui::jobs::{Jobs, Slot};
use crate::tui::shell::Shell;
use crate::workflow::export::{self, ExportFormat};
use crate::workspace::Workspace;

/// What to write, as it was when the user chose it.
#[derive(Clone)]
pub struct Export {
    /// Of the suggested name.
    ending: &'static str,
    workspace: Workspace,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    /// Saved edits, and these drafts, each with its original.
    Edits(Vec<(Chain, SavedEdit)>),
    View {
        format: ExportFormat,
        view: View,
        grid: Arc<Grid>,
        settings: Box<Settings>,
    },
    WholeRun,
    Corrected,
}

impl Export {
    pub fn whole_run(workspace: Workspace) -> Box<Self> {
        Box::new(Self { ending: "-saved.jsonl", workspace, contents: Contents::WholeRun })
    }

    fn write(&self, output: &Output) -> Result<()> {
        let run = self.workspace.run();
        match &self.contents {
            Contents::Edits(drafts) => output.write_run(&self.workspace.own_edits(drafts)),
            Contents::View { format, view, grid, settings } => {
                export::write(*format, view, grid, settings, output)
            }
            Contents::WholeRun => output.write_run(run),
            Contents::Corrected => {
                export::write_corrected((**run).clone(), self.workspace.verdicts(), output).map(drop)
            }
        }
    }

    /// Asks first if the file exists, unless `may_replace`.
    pub fn start(
        self: Box<Self>,
        tab: TabId,
        path: PathBuf,
        may_replace: bool,
        inputs: Vec<PathBuf>,
        jobs: &mut Jobs,
    ) {
        jobs.start(Slot::Export, move |task| {
            task.control.items("writing", 0, 0);
            let output = Output::new(&path, &inputs)?;
            if path.exists() && !may_replace {
                return Ok(Reply::FileExists { tab, path, export: self });
            }
            self.write(&output)?;
            Ok(Reply::Tab(tab, TabReply::Written { path, export: self }))
        });
    }
}

impl Tab {
    pub fn offer_exports(&mut self, shell: &mut Shell) {
        let changed = self.drafts.values().filter(|draft| draft.is_changed());
        let drafts: Vec<_> =
            changed.map(|draft| (draft.original.clone(), draft.to_saved(&shell.live))).collect();
        let (workspace, figures, on_screen) =
            (self.workspace.clone(), self.figures.clone(), self.on_screen());
        let settings = Settings { intervals: true, ..self.settings.clone() };
        self.context(shell).answer(move || {
            let mut items = Vec::new();
            let mut offer = |label: &str, detail: &str, ending, contents| {
                let export = Box::new(Export { ending, workspace: workspace.clone(), contents });
                items.push(item(label, detail, TabCommand::AskForPath(export)));
            };
            let of = |format, view: &View| Contents::View {
                format,
                view: view.clone(),
                grid: Arc::clone(&figures.grid),
                settings: Box::new(settings.clone()),
            };
            let (run, view, mut chains) = (workspace.run(), &figures.view, on_screen.indexes());
            chains.sort_unstable();
            let selected = counted(chains.len(), "chain");
            let selection = View { run: Arc::clone(run), chains: chains.into(), ..view.clone() };

            let edits = workspace.own_edit_count() + drafts.len();
            if edits > 0 {
                let label = "Your edits with their parents, as a chain file";
                offer(label, &counted(edits, "edit"), "-edits.jsonl", Contents::Edits(drafts));
            }
            offer(
                "The selection as a chain file",
                &selected,
                "-selection.jsonl",
                of(ExportFormat::Chains, &selection),
            );
            offer("The selection as CSV", &selected, "-selection.csv", of(ExportFormat::Csv, &selection));
            let title = heatmap::title(view, &figures.grid).to_lowercase();
            offer("The heatmap as SVG", &title, ".svg", of(ExportFormat::Svg, view));
            offer("An HTML report", "one file", ".html", of(ExportFormat::Html, view));
            let all = counted(run.chains().len(), "chain");
            offer("The whole run as a chain file", &all, "-saved.jsonl", Contents::WholeRun);
            if !workspace.verdicts().is_empty() {
                offer(
                    "The run with labels corrected by verdicts",
                    "to train on",
                    "-corrected.jsonl",
                    Contents::Corrected,
                );
            }
            Ok(Dialog::picker("Write", items, 0).into())
        });
    }

    pub fn path_prompt(&self, export: Box<Export>) -> Dialog {
        let name = &self.run().name;
        let stem =
            name.split('.').next().unwrap_or(name).replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        Dialog::suggestion("Write to", &(stem + export.ending), Purpose::FileToWrite(self.id, export))
    }

    /// What the file holds is no longer unsaved.
    pub(super) fn note_written(&mut self, export: &Export) {
        match &export.contents {
            Contents::Edits(written) => {
                for (_, edit) in written {
                    if let Some(draft) = self.drafts.get_mut(&edit.parent) {
                        draft.kept.push(edit.text().fingerprint());
                    }
                }
            }
            Contents::View { format: ExportFormat::Chains, view, .. }
                if view.chains.len() == view.run.chains().len() =>
            {
                self.workspace.mark_written(export.workspace.revision());
            }
            Contents::WholeRun => self.workspace.mark_written(export.workspace.revision()),
            Contents::View { .. } | Contents::Corrected => {}
        }
    }
}
