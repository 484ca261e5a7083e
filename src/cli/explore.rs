//! `prmscope [PATH…]` and `prmscope demo`: starting the terminal UI.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::compare::join_against;
use super::flags::Shared;
use super::picture::{Picture, pair};
use crate::analysis::Grading;
use crate::analysis::figures::ViewSpec;
use crate::chain::Run;
use crate::control::Control;
use crate::jobs::folders;
use crate::jobs::load::{self, ReadOptions, Stamp};
use crate::jobs::origin::{self, Opened};
use crate::report::Settings;
use crate::review::{SeenLog, Store};
use crate::tui;
use crate::tui::app::App;
use crate::tui::config::Config;
use crate::tui::live::Live;
use crate::tui::shell::Shell;
use crate::tui::tab::command_line::Opening;
use crate::tui::tab::{Tab, TabId, figures_of};
use crate::tui::theme::{Depth, Palette, Theme};
use crate::tui::tour::{self, Playing, Tour};
use crate::workspace::Workspace;

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    /// Files, folders, URLs, or - for standard input [default: the built-in sample runs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The view to open [default: grid, or training for a trainer's rollouts]
    #[arg(long, value_enum)]
    view: Option<Opening>,
    /// Open this chain
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    chain: Option<String>,
    /// Select this cell of the grid, counted from 0
    #[arg(long, value_name = "X,Y", value_parser = pair)]
    cell: Option<(usize, usize)>,
    /// Read the files again whenever they change
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    looks: Looks,
    #[command(flatten)]
    picture: Picture,
}

#[derive(clap::Args, Clone, Debug)]
pub struct DemoArgs {
    /// `processbench` for two published PRMs, or a tour of your own [default: the sample runs]
    #[arg(value_name = "TOUR")]
    tour: Option<PathBuf>,
    /// Open this in place of the tour's runs, such as a copy of a file that it would download
    #[arg(long = "run", value_name = "PATH")]
    runs: Vec<PathBuf>,
    /// Advance only by key, never by timer
    #[arg(long)]
    manual: bool,
    #[command(flatten)]
    looks: Looks,
}

#[derive(clap::Args, Clone, Debug)]
struct Looks {
    /// Who is judging [default: the login name]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    annotator: Option<String>,
    /// The colour scheme [default: dark or light as the terminal is, or mono under NO_COLOR]
    #[arg(long, value_enum)]
    theme: Option<Palette>,
    /// How many colours the terminal has [default: truecolor if COLORTERM promises it]
    #[arg(long, value_enum, alias = "colors")]
    colours: Option<Depth>,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    no_mouse: bool,
    /// The config file [default: prmscope/config.toml in your config folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// All that takes time before the UI starts.
pub struct Prepared {
    tabs: Vec<Tab>,
    stamps: Vec<(PathBuf, Stamp)>,
    current: TabId,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn has_terminal() -> bool {
    std::io::stdout().is_terminal() && variable("TERM").as_deref() != Some("dumb")
}

fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    let read = || parse(&crate::text::encoding::decode(&std::fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}

pub fn config(path: Option<&Path>) -> Result<Config> {
    let usual = folders::config().map(|folder| folder.join("config.toml")).filter(|path| path.exists());
    path.or(usual.as_deref()).map_or_else(|| Ok(Config::default()), |path| read_text(path, Config::parse))
}

fn or_samples(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { load::sample_paths() } else { paths.to_vec() }
}

fn natural_tab(id: TabId, workspace: Workspace, shared: &Shared) -> Result<Tab> {
    let grading = Grading::for_run(workspace.run(), None, shared.cut, shared.agg)?;
    let figures = figures_of(&workspace, ViewSpec::natural(workspace.run(), grading)).on_telling_axes();
    Ok(Tab::new(id, workspace, figures, Settings::default()))
}

impl Args {
    fn picture_of(&self, run: &Run, rival: Option<&str>, shared: &Shared) -> Result<(ViewSpec, Settings)> {
        if let Some(id) = &self.chain {
            ensure!(run.position(id).is_some(), "--chain: {} has no chain `{id}`", run.name);
        }
        Ok((self.picture.spec(run, shared, rival)?, self.picture.settings(run, shared)?))
    }

    /// Whoever asks for a certain view is not led to another.
    fn may_ask_for_fields(&self) -> bool {
        matches!(self.view, None | Some(Opening::Grid))
            && self.chain.is_none()
            && self.cell.is_none()
            && has_terminal()
    }

    /// The flags apply to every run that they fit, and must fit one.
    fn prepare(&self, shared: &Shared, control: &Control) -> Result<Prepared> {
        let (paths, mut stamps) = (or_samples(&self.paths), Vec::new());
        if self.follow {
            ensure!(paths.iter().all(|path| path.exists()), "--follow needs files or folders that exist");
            stamps = paths.iter().map(|path| (path.clone(), Stamp::of(path))).collect();
        }
        let options = ReadOptions { is_growing: self.follow, ..shared.read_options() };
        let (mut tabs, mut fits) = (Vec::new(), Vec::new());
        for opened in origin::open_all(&paths, &options, control)? {
            let (run, origin) = match opened {
                Opened::Run(run, origin) => (*run, origin),
                Opened::Refused(refusal, _) if !self.may_ask_for_fields() => {
                    return Err(origin::error_of(refusal));
                }
                Opened::Refused(refusal, origin) => {
                    let mut tab =
                        natural_tab(TabId(tabs.len()), Workspace::open(origin.empty_run()), shared)?;
                    (tab.reading.origin, tab.reading.refusal) = (Some(origin), Some(refusal));
                    fits.push(Ok(tab.id));
                    tabs.push(tab);
                    continue;
                }
            };
            // A tab has one review, which is that of its own file.
            let (against, mut old_verdicts) = (self.picture.against.as_deref(), Default::default());
            let (run, rival) = join_against(run, &mut old_verdicts, against, shared, control)?;
            let (id, workspace) = (TabId(tabs.len()), Workspace::open(run));
            match self.picture_of(workspace.run(), rival.as_deref(), shared) {
                Ok((spec, settings)) => {
                    let mut figures = figures_of(&workspace, spec);
                    if !self.picture.names_grid() && self.cell.is_none() {
                        figures = figures.on_telling_axes();
                    }
                    tabs.push(Tab::new(id, workspace, figures, settings));
                    fits.push(Ok(id));
                }
                Err(error) => {
                    tabs.push(natural_tab(id, workspace, shared)?);
                    fits.push(Err(error));
                }
            }
            tabs[id.0].reading.origin = origin;
        }
        let current = fits.into_iter().reduce(Result::or).context("no run was given")??;
        Ok(Prepared { tabs, stamps, current })
    }
}

fn prepare_tour(paths: &[PathBuf], scratch: &Path, shared: &Shared, control: &Control) -> Result<Prepared> {
    let mut tabs = Vec::new();
    for run in load::load_all(&or_samples(paths), &shared.read_options(), control)? {
        let workspace = Workspace::with_store(run, Store::in_folder(scratch));
        tabs.push(natural_tab(TabId(tabs.len()), workspace, shared)?);
    }
    Ok(Prepared { tabs, stamps: Vec::new(), current: TabId::default() })
}

fn app(Prepared { tabs, stamps, current }: Prepared, looks: &Looks, shared: &Shared) -> Result<App> {
    let config = config(looks.config.as_deref())?;
    ensure!(
        has_terminal(),
        "standard output is no terminal that can show the UI; `prmscope report PATH` prints the figures as text or JSON"
    );
    let by_background =
        || match terminal_colorsaurus::theme_mode(terminal_colorsaurus::QueryOptions::default()) {
            Ok(terminal_colorsaurus::ThemeMode::Light) => Palette::Light,
            _ => Palette::Dark,
        };
    let palette = looks.theme.or(config.theme).or(variable("NO_COLOR").map(|_| Palette::Mono));
    let has_truecolor = variable("COLORTERM")
        .is_some_and(|promise| ["truecolor", "24bit"].contains(&promise.as_str()))
        || variable("WT_SESSION").is_some();
    let depth = looks.colours.or(config.colours).unwrap_or(if has_truecolor {
        Depth::Truecolor
    } else {
        Depth::Indexed
    });
    let name = looks
        .annotator
        .clone()
        .or(config.annotator.clone())
        .or_else(|| ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(variable));
    let name = name
        .or_else(|| Some(std::env::home_dir()?.file_name()?.to_string_lossy().into_owned()))
        .unwrap_or_else(|| "anonymous".to_owned());
    let theme = Theme { palette: palette.unwrap_or_else(by_background), depth };
    let mut shell = Shell::new(config.keymap()?, theme);
    shell.live = Live::new(shared.model_options());
    shell.reviewer.name = name;
    shell.has_mouse = !looks.no_mouse && config.mouse != Some(false);
    let mut app = App::new(tabs, shell);
    (app.read_options, app.flags) = (shared.read_options(), shared.reading_flags());
    app.show_tab(current);
    for tab in &mut app.tabs {
        if let Some((_, stamp)) = stamps.iter().find(|(path, _)| tab.run().path.starts_with(path)) {
            tab.follow(stamp.clone(), shared.read_options(), &mut app.shell.jobs);
        }
    }
    Ok(app)
}

pub async fn run(args: Args, shared: Shared) -> Result<u8> {
    let (flags, own) = (shared.clone(), args.clone());
    let prepared = match super::interruptible(move |control| own.prepare(&flags, control)).await? {
        Ok(prepared) => prepared,
        Err(status) => return Ok(status),
    };
    let mut app = app(prepared, &args.looks, &shared)?;
    if let Some(data) = folders::data() {
        let reviewer = &mut app.shell.reviewer;
        if let Err(error) = reviewer.remember_in(SeenLog::of(&reviewer.name, &data)) {
            app.shell.notes.add(format!("What you saw on earlier days is not known: {error:#}"));
        }
    }
    if let Some((x, y)) = args.cell {
        let grid = app.tab().heatmap();
        ensure!(
            x < grid.x.labels.len() && y < grid.y.labels.len(),
            "--cell: the grid has {} columns and {} rows",
            grid.x.labels.len(),
            grid.y.labels.len()
        );
        app.tabs[app.current.0].grid.cursor = (x, y);
    }
    if args.may_ask_for_fields() {
        for tab in &mut app.tabs {
            if args.view.is_none() {
                tab.open_if_training();
            }
            tab.offer_fields(&mut app.shell);
        }
    }
    let chain = args.chain.and_then(|id| app.tab().run().position(&id));
    app.open(args.view.unwrap_or(Opening::Grid), chain);
    tui::run(app).await
}

/// The model is loaded before the first scene, and the tour's verdicts are thrown away with their folder.
pub async fn demo(args: DemoArgs, shared: Shared) -> Result<u8> {
    let tour = match args.tour.as_deref() {
        None => Tour::parse(tour::DEMO)?,
        Some(name) if name == "processbench" && !name.is_file() => Tour::parse(tour::PROCESSBENCH)?,
        Some(path) => read_text(path, Tour::parse)?,
    };
    let mut paths = args.runs;
    if paths.is_empty() {
        let folder = args.tour.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        for run in &tour.runs {
            paths.push(if run.to_string_lossy().contains(':') { run.clone() } else { folder.join(run) });
        }
    }
    let scratch = tempfile::tempdir()?;
    let (flags, folder) = (shared.clone(), scratch.path().to_owned());
    let prepared =
        match super::interruptible(move |control| prepare_tour(&paths, &folder, &flags, control)).await? {
            Ok(prepared) => prepared,
            Err(status) => return Ok(status),
        };
    let mut app = app(prepared, &args.looks, &shared)?;
    (app.shell.reviewer.name, app.scratch) = ("demo".to_owned(), Some(scratch.path().to_owned()));
    app.tour = Some(Playing::new(tour, !args.manual));
    app.shell.live.want(&mut app.shell.jobs);
    tui::run(app).await
}
