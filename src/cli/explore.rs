//! `prmscope [PATH…]` and `prmscope demo`: starting the terminal UI.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use prmscope_analysis::Grading;
use prmscope_core::chain::{Aggregation, Run};
use prmscope_core::control::Control;
use prmscope_core::net::{is_url, without_credentials};
use prmscope_model::ModelOptions;
use prmscope_review::{SeenLog, Store};
use prmscope_tui::app::App;
use prmscope_tui::config::Config;
use prmscope_tui::launch::{FirstView, Flags, Opener};
use prmscope_tui::live::Live;
use prmscope_tui::places::PageId;
use prmscope_tui::shell::Shell;
use prmscope_tui::tab::command_line::Opening;
use prmscope_tui::tab::{Tab, TabId, figures_of};
use prmscope_tui::theme::{Depth, Palette, Theme};
use prmscope_tui::tour::{self, Playing, Tour};
use prmscope_workflow::against::{self, Baseline};
use prmscope_workflow::jobs::folders;
use prmscope_workflow::jobs::load::{self, FollowedFiles, ReadOptions, Stamp};
use prmscope_workflow::jobs::origin::{self, Opened};
use prmscope_workflow::jobs::output_kind::OutputKind;
use prmscope_workflow::jobs::save::Output;
use prmscope_workflow::workspace::Workspace;

use super::ask::ReaderFlags;
use super::console::read_run;
use super::flags::{Cut, ModelFlags, ReadFlags, SCORES, Seed, ViewFlags, one_of};
use super::picture::{Picture, pair};

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    /// Files, folders, URLs, or - for standard input [default: the built-in sample runs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The page to open [default: grid, or training for a trainer's rollouts]
    #[arg(long, value_parser = opening())]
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
    /// On quitting, write the chains that the filter leaves and the verdicts into this folder
    #[arg(long, value_name = "DIR")]
    on_quit: Option<PathBuf>,
    #[command(flatten)]
    looks: Looks,
    #[command(flatten)]
    picture: Picture,
    #[command(flatten)]
    flags: ViewFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    reader: ReaderFlags,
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
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    cut: Cut,
    /// How step scores become a chain's score [default: min, or an archive's own]
    #[arg(long, value_parser = one_of::<Aggregation>(), help_heading = SCORES)]
    agg: Option<Aggregation>,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(clap::Args, Clone, Debug)]
struct Looks {
    /// Who is judging [default: the login name]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    annotator: Option<String>,
    /// The colour scheme [default: dark or light as the terminal is, or mono under NO_COLOR]
    #[arg(long, value_parser = one_of::<Palette>())]
    theme: Option<Palette>,
    /// How many colours the terminal has [default: truecolor if COLORTERM promises it]
    #[arg(long, value_parser = one_of::<Depth>())]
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

fn opening() -> impl TypedValueParser<Value = Opening> {
    PossibleValuesParser::new(Opening::all().map(|(name, _)| name)).try_map(|given| {
        Opening::all().find(|(name, _)| *name == given).map(|(_, it)| it).ok_or("there is no such page")
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn has_terminal() -> bool {
    std::io::stdout().is_terminal() && variable("TERM").as_deref() != Some("dumb")
}

fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    let read = || parse(&prmscope_core::text::encoding::decode(&std::fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}

pub fn config(path: Option<&Path>) -> Result<Config> {
    let usual = folders::config().map(|folder| folder.join("config.toml")).filter(|path| path.exists());
    path.or(usual.as_deref()).map_or_else(|| Ok(Config::default()), |path| read_text(path, Config::parse))
}

fn or_samples(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { load::sample_paths() } else { paths.to_vec() }
}

fn tab(id: TabId, FirstView { workspace, figures, settings, baseline }: FirstView) -> Tab {
    let mut tab = Tab::new(id, workspace, figures, settings);
    tab.reading.baseline = baseline;
    tab
}

/// Whatever the parser was given that the UI takes too, so that a flag is passed on as soon as it exists.
fn given_flags(root: &clap::Command, matches: &ArgMatches) -> Flags {
    let matches = matches.subcommand().map_or(matches, |(_, of_demo)| of_demo);
    let personal = <Looks as clap::Args>::augment_args(clap::Command::new(""));
    let mut flags = Flags::default();
    for flag in root.get_arguments() {
        let id = flag.get_id().as_str();
        let is_given = matches.try_contains_id(id).unwrap_or(false)
            && matches.value_source(id) == Some(ValueSource::CommandLine);
        let is_personal = id == "on_quit" || personal.get_arguments().any(|own| own.get_id() == id);
        let Some(name) = flag.get_long().filter(|_| is_given && !is_personal) else { continue };
        if !flag.get_action().takes_values() {
            flags.add(name, None);
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten().map(OsStr::to_string_lossy) {
            flags.add(
                name,
                Some(if is_url(&value) { without_credentials(&value) } else { value.into_owned() }),
            );
        }
    }
    flags
}

impl Args {
    /// Fails if a flag names something that the run lacks.
    fn as_asked(&self, workspace: &Workspace, rival: Option<&str>) -> Result<FirstView> {
        let (spec, settings) = (
            self.picture.spec(workspace.run(), &self.flags, rival)?,
            self.picture.settings(workspace.run(), &self.flags)?,
        );
        let mut figures = figures_of(workspace, spec);
        if !self.picture.names_grid() && self.cell.is_none() {
            figures = figures.on_telling_axes();
        }
        Ok(FirstView { workspace: workspace.clone(), figures, settings, baseline: None })
    }

    /// For a run that the flags do not fit: under all of them but those that name a part of a run.
    fn without_names(&self, workspace: &Workspace) -> Result<FirstView> {
        let flags = ViewFlags { scorer: None, filter: None, ..self.flags.clone() };
        let args = Self { picture: self.picture.without_names(), cell: None, flags, ..self.clone() };
        args.as_asked(workspace, None)
    }

    /// With the baseline's scores, and the name of the old scorer.
    fn joined(&self, run: Run, baseline: &Baseline) -> Result<(Run, Option<String>)> {
        let (run, old) = baseline.join(run)?;
        // The UI can swap the two, and then `--scorer` names the track that came from the other run.
        let is_swapped = self.flags.scorer.as_ref() == Some(&old);
        let rival = if is_swapped { run.scorers().first().map(ToString::to_string) } else { Some(old) };
        Ok((run, rival))
    }

    /// A run that is the baseline itself, or has none of its chains, opens alone.
    fn opener(&self, baseline: Option<Baseline>) -> Opener {
        let args = Self { cell: None, ..self.clone() };
        Arc::new(move |mut run| {
            let is_scorer =
                |name: &String| Grading::for_run(&run, Some(name), args.flags.cut.value, None).is_ok();
            let mut rival = args.picture.against.clone().filter(is_scorer);
            let mut baseline = baseline.clone().filter(|old| rival.is_none() && old.run.path != run.path);
            if let Some(old) = &baseline {
                match args.joined(run.clone(), old) {
                    Ok(joined) => (run, rival) = joined,
                    Err(error) => {
                        run.notes.insert(0, format!("not compared with {}: {error:#}", old.run.name));
                        baseline = None;
                    }
                }
            }
            let workspace = Workspace::open(run);
            let view =
                args.as_asked(&workspace, rival.as_deref()).or_else(|_| args.without_names(&workspace))?;
            Ok(FirstView { baseline, ..view })
        })
    }

    /// A tab has one review, which is that of its own file, so the baseline's verdicts stay out.
    fn read_baseline(&self, path: &str, control: &Control) -> Result<Baseline> {
        let old = read_run(path.as_ref(), &self.flags.read_options(), control)?;
        let run = Workspace::open_for_figures(old).into_parts().0.into();
        Ok(Baseline { path: path.to_owned(), run, scorer: self.flags.scorer.clone() })
    }

    fn check_chain(&self, run: &Run) -> Result<()> {
        if let Some(id) = &self.chain {
            ensure!(run.position(id).is_some(), "--chain: {} has no chain `{id}`", run.name);
        }
        Ok(())
    }

    /// Whoever asks for a certain view is not led to another.
    fn may_ask_for_fields(&self) -> bool {
        matches!(self.view, None | Some(Opening::Page(PageId::Grid)))
            && self.chain.is_none()
            && self.cell.is_none()
            && has_terminal()
    }

    fn read_options(&self) -> ReadOptions {
        // Below this, filters that answer at once are worth the memory.
        const HUGE: u64 = 512 << 20;
        let followed = self.follow.then(FollowedFiles::default);
        ReadOptions { leaves_text_above: Some(HUGE), followed, ..self.flags.read_options() }
    }

    /// A tab on the start of a large file, unless what was asked for needs all of it.
    fn open_start(&self, options: &ReadOptions, control: &Control) -> Option<Tab> {
        let [path] = &self.paths[..] else { return None };
        if !self.may_ask_for_fields() || self.on_quit.is_some() || self.picture.needs_whole_run() {
            return None;
        }
        let (run, origin) = origin::open_start(path, options, control)?;
        let mut tab = tab(TabId(0), self.as_asked(&Workspace::open(run), None).ok()?);
        (tab.reading.origin, tab.reading.is_partial) = (Some(origin), true);
        Some(tab)
    }

    /// The flags apply to every run that they fit, and must fit one.
    fn prepare(&self, control: &Control) -> Result<(Prepared, Option<Baseline>)> {
        let (paths, mut stamps) = (or_samples(&self.paths), Vec::new());
        if self.follow {
            ensure!(paths.iter().all(|path| path.exists()), "--follow needs files or folders that exist");
            stamps = paths.iter().map(|path| (path.clone(), Stamp::of(path))).collect();
        }
        let options = ReadOptions { is_growing: self.follow, ..self.read_options() };
        if let Some(tab) = self.open_start(&options, control) {
            return Ok((Prepared { current: tab.id, tabs: vec![tab], stamps }, None));
        }
        let (mut tabs, mut fits, mut baseline) = (Vec::new(), Vec::new(), None);
        for opened in origin::open_all(&paths, &options, control)? {
            let (run, origin) = match opened {
                Opened::Run(run, origin) => (*run, origin),
                Opened::Refused(refusal, _) if !self.may_ask_for_fields() => {
                    return Err(origin::error_of(refusal));
                }
                Opened::Refused(refusal, origin) => {
                    let empty = self.without_names(&Workspace::open(origin.empty_run()))?;
                    let mut tab = tab(TabId(tabs.len()), empty);
                    (tab.reading.origin, tab.reading.refusal) = (Some(origin), Some(refusal));
                    fits.push(Ok(tab.id));
                    tabs.push(tab);
                    continue;
                }
            };
            let other_run =
                self.picture.against.as_deref().filter(|name| against::names_other_run(&run, name));
            if let (Some(path), None) = (other_run, &baseline) {
                baseline = Some(self.read_baseline(path, control).context("--against")?);
            }
            let joined_with = baseline.clone().filter(|_| other_run.is_some());
            let (run, rival) = match &joined_with {
                Some(baseline) => self.joined(run, baseline).context("--against")?,
                None => (run, self.picture.against.clone()),
            };
            let (id, workspace) = (TabId(tabs.len()), Workspace::open(run));
            match self.check_chain(workspace.run()).and_then(|()| self.as_asked(&workspace, rival.as_deref()))
            {
                Ok(view) => {
                    tabs.push(tab(id, view));
                    fits.push(Ok(id));
                }
                Err(error) => {
                    tabs.push(tab(id, self.without_names(&workspace)?));
                    fits.push(Err(error));
                }
            }
            tabs[id.0].reading.origin = origin;
            tabs[id.0].reading.baseline = joined_with;
        }
        let current = fits.into_iter().reduce(Result::or).context("no run was given")??;
        Ok((Prepared { tabs, stamps, current }, baseline))
    }
}

/// Its verdicts go to `scratch`, not among real ones.
fn opener_for_tour(scratch: &Path, args: &DemoArgs) -> Opener {
    let (store, cut, agg, seed) = (Store::in_folder(scratch), args.cut.value, args.agg, args.seed.value);
    Arc::new(move |run| FirstView::natural(Workspace::with_store(run, store.clone()), cut, agg, seed))
}

fn prepare_tour(
    paths: &[PathBuf],
    opener: &Opener,
    options: &ReadOptions,
    control: &Control,
) -> Result<Prepared> {
    let mut tabs = Vec::new();
    for run in load::load_all(&or_samples(paths), options, control)? {
        tabs.push(tab(TabId(tabs.len()), opener(run)?));
    }
    Ok(Prepared { tabs, stamps: Vec::new(), current: TabId::default() })
}

fn app(
    Prepared { tabs, stamps, current }: Prepared,
    looks: &Looks,
    options: &ReadOptions,
    model: ModelOptions,
) -> Result<App> {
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
    let given_name = looks.annotator.clone().or(config.annotator.clone());
    let name = given_name.clone().or_else(|| ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(variable));
    let name = name
        .or_else(|| Some(std::env::home_dir()?.file_name()?.to_string_lossy().into_owned()))
        .unwrap_or_else(|| "anonymous".to_owned());
    let theme = Theme { palette: palette.unwrap_or_else(by_background), depth };
    let mut shell = Shell::new(config.keymap()?, theme);
    shell.live = Live::new(model);
    (shell.reviewer.name, shell.reviewer.is_login_name) = (name, given_name.is_none());
    shell.has_mouse = !looks.no_mouse && config.mouse != Some(false);
    let mut app = App::new(tabs, shell);
    let root = super::command();
    (app.read_options, app.flags) = (options.clone(), given_flags(&root, &root.clone().try_get_matches()?));
    app.show_tab(current);
    for tab in &mut app.tabs {
        if tab.reading.is_partial {
            tab.read_the_rest(&mut app.shell.jobs);
        }
        if let Some((_, stamp)) = stamps.iter().find(|(path, _)| tab.run().path.starts_with(path)) {
            tab.follow(stamp.clone(), options.clone(), &mut app.shell.jobs);
        }
    }
    Ok(app)
}

/// Opened before the UI, so that nobody works for an output that cannot be written.
fn outputs_on_quit(folder: &Path, inputs: &[PathBuf]) -> Result<[Output; 2]> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot write {}", folder.display()))?;
    Ok([
        Output::of_kind(OutputKind::Chains, &folder.join("chains.jsonl"), inputs)?,
        Output::of_kind(OutputKind::Verdicts, &folder.join("verdicts.jsonl"), inputs)?,
    ])
}

pub async fn run(args: Args) -> Result<u8> {
    let outputs = args.on_quit.as_deref().map(|folder| outputs_on_quit(folder, &args.paths)).transpose()?;
    let own = args.clone();
    let (prepared, baseline) = match super::interruptible(move |control| own.prepare(control)).await? {
        Ok(prepared) => prepared,
        Err(status) => return Ok(status),
    };
    let mut app = app(prepared, &args.looks, &args.read_options(), args.model.options(args.picture.seed))?;
    app.shell.reader = args.reader.options(&app.shell.live.options);
    (app.opener, app.follows) = (args.opener(baseline), args.follow);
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
    app.open(args.view.unwrap_or(Opening::Page(PageId::Grid)), chain);
    let hand_back = |app: &App| {
        let (tab, Some(outputs)) = (app.tab(), &outputs) else { return Ok(()) };
        super::review::hand_back(&tab.workspace, &tab.spec.grading, &tab.spec.query, outputs)
    };
    prmscope_tui::run(app, hand_back).await
}

/// The model is loaded before the first scene, and the tour's verdicts are thrown away with their folder.
pub async fn demo(args: DemoArgs) -> Result<u8> {
    let tour = match args.tour.as_deref() {
        None => Tour::parse(tour::DEMO)?,
        Some(name) if name == "processbench" && !name.is_file() => Tour::parse(tour::PROCESSBENCH)?,
        Some(path) => read_text(path, Tour::parse)?,
    };
    let mut paths = args.runs.clone();
    if paths.is_empty() {
        let folder = args.tour.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        for run in &tour.runs {
            paths.push(if run.to_string_lossy().contains(':') { run.clone() } else { folder.join(run) });
        }
    }
    let scratch = tempfile::tempdir()?;
    let opener = opener_for_tour(scratch.path(), &args);
    let options = args.read.options_under(args.cut);
    let (first_options, first_opener) = (options.clone(), Arc::clone(&opener));
    let prepared = match super::interruptible(move |control| {
        prepare_tour(&paths, &first_opener, &first_options, control)
    })
    .await?
    {
        Ok(prepared) => prepared,
        Err(status) => return Ok(status),
    };
    let mut app = app(prepared, &args.looks, &options, args.model.options(args.seed))?;
    (app.shell.reviewer.name, app.scratch) = ("demo".to_owned(), Some(scratch.path().to_owned()));
    app.opener = opener;
    app.tour = Some(Playing::new(tour, !args.manual, &app));
    app.shell.live.want(&mut app.shell.jobs);
    prmscope_tui::run(app, |_| Ok(())).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_passed_on_as_soon_as_the_parser_has_it() {
        let root = super::super::command().arg(clap::Arg::new("brand-new").long("brand-new"));
        let line = "prmscope run.jsonl --brand-new a --strict --theme dark --annotator me --dims 2,3 \
                    --tokenizer http://me:secret@localhost/t";
        let flags = given_flags(&root, &root.clone().try_get_matches_from(line.split(' ')).unwrap());
        let mut words = shlex::split(&flags.shell_words().collect::<Vec<_>>().join(" ")).unwrap();
        words.sort();
        assert_eq!(words, ["--brand-new=a", "--dims=2,3", "--strict", "--tokenizer=http://localhost/t"]);
    }
}
