//! Running the binary in a folder of its own, with no config and no stored reviews.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_prmscope");

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holding `run.jsonl`: the first `chains` of the sample word problems.
    pub fn with_run(chains: usize) -> Self {
        let sandbox = Self::new();
        sandbox.ok(&["convert", "sample:word-problems", "--limit", &chains.to_string(), "-o", "run.jsonl"]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The lines of a chain file after its header.
    pub fn records(&self, name: &str) -> Vec<Value> {
        self.read(name)
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|line| line.get("prmscope").is_none())
            .collect()
    }

    /// The cache is left alone: it holds the starter's backbone.
    pub fn environment(&self) -> [(&'static str, PathBuf); 4] {
        [
            ("XDG_DATA_HOME", self.path("data")),
            ("XDG_CONFIG_HOME", self.path("config")),
            ("NO_PROXY", "127.0.0.1".into()),
            ("USER", "tester".into()),
        ]
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(self.folder()).envs(self.environment());
        command
    }

    /// Standard output, once the command has succeeded.
    pub fn ok(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Standard error, once the command has ended with `status`.
    pub fn ends(&self, status: i32, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {said}");
        said
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Where `found` differs from the numbers of `expected`, in which `*` stands for any key. An absent count is 0.
pub fn mismatch(found: &Value, expected: &Value) -> Option<String> {
    let Some(fields) = expected.as_object() else {
        let number = if found.is_null() && expected.is_u64() { Some(0.0) } else { found.as_f64() };
        let is_near = number.is_some_and(|number| (number - expected.as_f64().unwrap()).abs() < 1e-4);
        return (!is_near).then(|| format!(": {found}, not {expected}"));
    };
    for (key, value) in fields {
        let mut any = found.as_object().into_iter().flatten();
        if key == "*" && any.any(|(_, inner)| mismatch(inner, value).is_none()) {
            continue;
        }
        if let Some(inner) = mismatch(&found[key], value) {
            return Some(format!(".{key}{inner}"));
        }
    }
    None
}

#[track_caller]
pub fn assert_holds(found: &Value, expected: &Value, name: &str) {
    assert_eq!(mismatch(found, expected), None, "{name}: {found:#}");
}
