//! `prmscope completions`, `man` and `keys`: help, made from the definitions that the program runs on.

use anyhow::Result;

use super::command;
use super::console::print;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "prmscope", &mut script);
    print(&String::from_utf8(script)?)
}

/// The main page on standard output, or one page per command in a folder.
pub fn man(folder: Option<&std::path::Path>) -> Result<()> {
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder)?;
        return Ok(clap_mangen::generate_to(command(), folder)?);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command()).render(&mut page)?;
    print(&String::from_utf8(page)?)
}

pub fn keys() -> Result<()> {
    print(&super::explore::config(None)?.keymap()?.reference())
}
