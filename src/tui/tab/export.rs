//! Taking results away as files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use prmscope_analysis::grid::Grid;
use prmscope_analysis::{Grading, Pick, View};
use prmscope_core::chain::Chain;
use prmscope_core::text::numbers::counted;
use prmscope_report::page::Page;
use prmscope_report::{Settings, heatmap};
use prmscope_review::SavedEdit;
use prmscope_workflow::export::{self, ExportFormat};
use prmscope_workflow::jobs::output_kind::OutputKind;
use prmscope_workflow::jobs::save::Output;
use prmscope_workflow::workspace::Workspace;

use super::{Tab, TabId};
use crate::command::TabCommand;
use crate::dialog::{Dialog, Item, Purpose, item};
use crate::event::{Reply, TabReply};
use crate::jobs::{Jobs, Slot};
use crate::screens::Screen;
use crate::screens::page::Making;
use crate::shell::Shell;

const TABLE_FORMS: [(&str, &str); 4] =
    [("CSV", ".csv"), ("Markdown", ".md"), ("LaTeX", ".tex"), ("Parquet", ".parquet")];

/// What to write, as it was when the user chose it.
#[derive(Clone)]
pub struct Export {
    /// Of the suggested name.
    ending: String,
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
    Page(Arc<Page>),
    WholeRun,
    /// The run holds only what was typed in Try.
    Typed,
    Corrected,
}

impl Export {
    pub fn whole_run(workspace: Workspace) -> Box<Self> {
        Box::new(Self { ending: "-saved.jsonl".to_owned(), workspace, contents: Contents::WholeRun })
    }

    pub fn typed(workspace: Workspace) -> Box<Self> {
        Box::new(Self { ending: "-try.jsonl".to_owned(), workspace, contents: Contents::Typed })
    }

    fn kind(&self, path: &Path) -> OutputKind {
        match &self.contents {
            Contents::View { format, .. } => format.kind(path),
            Contents::Page(_) => OutputKind::Table,
            Contents::WholeRun => OutputKind::of_run(self.workspace.run()),
            Contents::Edits(_) | Contents::Typed | Contents::Corrected => OutputKind::Chains,
        }
    }

    fn write(&self, output: &Output) -> Result<()> {
        let run = self.workspace.run();
        match &self.contents {
            Contents::Edits(drafts) => output.write_run(&self.workspace.own_edits(drafts)),
            Contents::View { format, view, grid, settings } => {
                export::write(*format, view, grid, settings, output)
            }
            Contents::Page(page) => export::write_page(page, output),
            Contents::WholeRun | Contents::Typed => output.write_run(run),
            Contents::Corrected => {
                let whole = View::whole(run.clone(), Grading::of(""));
                let verdicts = self.workspace.verdicts().clone();
                export::write_corrected(View { verdicts, ..whole }, run, output).map(drop)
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
            let output = Output::replacing_any(self.kind(&path), &path, &inputs)?.about(self.workspace.run());
            if path.exists() && !may_replace {
                return Ok(Reply::FileExists { tab, path, export: self });
            }
            self.write(&output)?;
            Ok(Reply::Tab(tab, TabReply::Written { path, export: self }))
        });
    }
}

struct Menu {
    workspace: Workspace,
    items: Vec<Item>,
}

impl Menu {
    fn ask_for_path(&self, ending: String, contents: Contents) -> TabCommand {
        TabCommand::AskForPath(Box::new(Export { ending, workspace: self.workspace.clone(), contents }))
    }

    fn file(&mut self, label: &str, detail: &str, ending: &str, contents: Contents) {
        self.items.push(item(label, detail, self.ask_for_path(ending.to_owned(), contents)));
    }

    /// Its form is asked for next.
    fn table(&mut self, label: &str, detail: &str, name: &str, contents: Contents) {
        let form = |(form, extension)| {
            item(form, extension, self.ask_for_path(format!("-{name}{extension}"), contents.clone()))
        };
        let forms = Dialog::picker(label, TABLE_FORMS.map(form).into(), 0);
        self.items.push(item(format!("{label}…"), detail, forms));
    }
}

/// The view with no steps but these.
fn only(steps: &[Pick], view: &View) -> View {
    let mut chosen = vec![Box::<[bool]>::default(); view.run.chains().len()];
    for pick in steps {
        let own = &mut chosen[pick.chain];
        if own.is_empty() {
            *own = vec![false; view.chain(pick.chain).step_count()].into();
        }
        if let Some(is_chosen) = pick.step.and_then(|step| own.get_mut(step)) {
            *is_chosen = true;
        }
    }
    View { steps: Some(chosen.into()), ..view.clone() }
}

impl Tab {
    pub fn offer_exports(&mut self, shell: &mut Shell) {
        let changed = self.drafts.values().filter(|draft| draft.is_changed());
        let drafts: Vec<_> =
            changed.map(|draft| (draft.original.clone(), draft.to_saved(&shell.live))).collect();
        let (workspace, figures, on_screen) =
            (self.workspace.clone(), self.figures.clone(), self.on_screen());
        let settings = Settings { intervals: true, ..self.settings.clone() };
        let page = self.page_to_export(shell);
        let steps = match self.screen() {
            Some(Screen::List(list)) if list.steps().is_some() => Some(Arc::clone(&list.rows)),
            Some(_) | None => None,
        };
        self.context(shell).answer(move || {
            let mut menu = Menu { workspace: workspace.clone(), items: Vec::new() };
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

            if let Some((name, page)) = page {
                menu.table(
                    &format!("This view's tables: {name}"),
                    "",
                    &name.replace(' ', "-"),
                    Contents::Page(page),
                );
            }
            let edits = workspace.own_edit_count() + drafts.len();
            if edits > 0 {
                let label = "Your edits with their parents, as a chain file";
                menu.file(label, &counted(edits, "edit"), "-edits.jsonl", Contents::Edits(drafts));
            }
            menu.file(
                "The selection as a chain file",
                &selected,
                "-selection.jsonl",
                of(ExportFormat::Chains, &selection),
            );
            menu.file("The selection as CSV", &selected, "-selection.csv", of(ExportFormat::Csv, &selection));
            let title = heatmap::title(view, &figures.grid).to_lowercase();
            menu.file("The heatmap as SVG", &title, ".svg", of(ExportFormat::Svg, view));
            menu.file("An HTML report", "one file", ".html", of(ExportFormat::Html, view));
            menu.file("The heatmap as PNG", &title, ".png", of(ExportFormat::Svg, view));
            menu.table("The grid's cells", "with intervals", "cells", of(ExportFormat::Cells, view));
            let of_steps = steps.map_or_else(|| selection.clone(), |steps| only(&steps, &selection));
            menu.table(
                "The selection, a row for each step",
                &selected,
                "steps",
                of(ExportFormat::Steps, &of_steps),
            );
            menu.table(
                "The selection, a row for each chain",
                &selected,
                "selection",
                of(ExportFormat::Csv, &selection),
            );
            menu.table("Every table of the report", "", "tables", of(ExportFormat::Tables, view));
            let all = counted(run.chains().len(), "chain");
            let whole = if run.archive.is_some() { "archive" } else { "run" };
            menu.file(
                &format!("The whole {whole} as a chain file"),
                &all,
                "-saved.jsonl",
                Contents::WholeRun,
            );
            if !workspace.verdicts().is_empty() {
                menu.file(
                    "The run with labels corrected by verdicts",
                    "to train on",
                    "-corrected.jsonl",
                    Contents::Corrected,
                );
            }
            Ok(Dialog::picker("Write", menu.items, 0).into())
        });
    }

    /// The figures on screen with a name for them, if they have a table.
    fn page_to_export(&self, shell: &Shell) -> Option<(String, Arc<Page>)> {
        let (name, page) = match self.screen()? {
            Screen::Page(screen) if !matches!(screen.kind.making, Making::Given) => {
                (screen.kind.title, screen.contents.without_offers())
            }
            Screen::Chain(screen) if screen.queue.is_none() => {
                let (text, cut) = (self.texts()?.0, shell.live.cut(&self.view().grading));
                let explained = shell.live.explained(text).filter(|explained| explained.is_complete)?;
                ("Explanation", explained.explanation.page(text, explained.step, cut).into())
            }
            _ => return None,
        };
        page.rows().next()?;
        Some((name.to_lowercase(), page))
    }

    pub fn path_prompt(&self, export: Box<Export>) -> Dialog {
        let name = &self.run().name;
        let stem =
            name.split('.').next().unwrap_or(name).replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        Dialog::suggestion("Write to", &(stem + &export.ending), Purpose::FileToWrite(self.id, export))
    }

    /// What the file holds is no longer unsaved.
    pub(super) fn note_written(&mut self, export: &Export, shell: &mut Shell) {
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
            Contents::Typed => {
                shell
                    .typed
                    .kept
                    .extend(export.workspace.run().chains().iter().map(|it| it.text().fingerprint()));
            }
            Contents::View { .. } | Contents::Page(_) | Contents::Corrected => {}
        }
    }
}
