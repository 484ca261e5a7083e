//! The tables of `docs/reference.md`, which are made from what the binary prints.

mod flags;
mod json;

use crate::support::Sandbox;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
const END: &str = "<!-- end -->";

/// `prmscope keys`, with its headings a level down.
fn key_tables() -> String {
    format!("\n{}", Sandbox::new().ok(&["keys"])).replace("\n## ", "\n### ")
}

#[test]
fn the_reference_has_the_current_flags_json_and_keys() {
    let mut page = std::fs::read_to_string(PAGE).unwrap();
    let mut stale = Vec::new();
    for (name, tables) in [("flags", flags::tables()), ("json", json::table()), ("keys", key_tables())] {
        let marker = format!("<!-- generated: {name} -->");
        let start = page.find(&marker).unwrap() + marker.len();
        let block = start..start + page[start..].find(END).unwrap();
        if page[block.clone()].trim() != tables.trim() {
            page.replace_range(block, &format!("\n\n{}\n\n", tables.trim()));
            stale.push(name);
        }
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
        std::fs::write(PAGE, page).unwrap();
        return;
    }
    assert!(
        stale.is_empty(),
        "docs/reference.md has stale tables of {stale:?}; renew them with \
         `INSTA_UPDATE=always cargo test --test e2e manual`"
    );
}
