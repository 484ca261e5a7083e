//! Lists the recipes, so that a new one needs no line of code.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const FOLDER: &str = "../../assets/recipes";
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut entries = Vec::new();
    for entry in fs::read_dir(FOLDER)? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(stem) = file.strip_suffix(".toml") {
            let path = format!("/{FOLDER}/{file}");
            entries
                .push(format!("({stem:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})))"));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("recipes.rs"), format!("&[{}]", entries.join(", ")))?)
}
