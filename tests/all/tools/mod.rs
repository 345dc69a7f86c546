//! Statecharts, tables, and the commands around `alv check`.

mod charts;
mod docs;
mod editor;
mod interpreter;
mod large;
mod pictures;
mod random_charts;
mod simulate;
mod sweeps;
mod tables;
mod translate;

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

const ALV: &str = env!("CARGO_BIN_EXE_alv");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder with a copy of `specs/`, in which commands run as a user would type them.
struct Desk(TempDir);

struct Ended {
    status: i32,
    out: String,
    err: String,
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target)
        } else {
            _ = std::fs::copy(entry.path(), target).unwrap()
        }
    }
}

impl Desk {
    fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        copy(&Path::new(ROOT).join("specs"), &desk.0.path().join("specs"));
        desk
    }

    fn with(name: &str, text: &str) -> Desk {
        let desk = Desk::new();
        desk.write(name, text);
        desk
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, command: &str) -> Ended {
        let path = format!("{}:{}", Path::new(ALV).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        let ended =
            shell.args(["-c", command]).current_dir(&self.0).env("PATH", path).stdin(Stdio::null()).output().unwrap();
        let [out, err] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{command}\n{err}");
        Ended { status: ended.status.code().unwrap(), out, err }
    }

    fn json(&self, command: &str) -> Json {
        let Ended { out, err, .. } = self.run(&format!("{command} --format json"));
        out.parse().unwrap_or_else(|_| panic!("{command}\n{err}"))
    }

    /// As in `safe holds, live violated`.
    fn verdicts(&self, arguments: &str) -> String {
        let report = self.json(&format!("alv check --timeout 60 {arguments}"));
        let verdict = |p: &Json| format!("{} {}", p["name"].as_str().unwrap(), p["verdict"].as_str().unwrap());
        report["properties"].as_array().unwrap().iter().map(verdict).collect::<Vec<_>>().join(", ")
    }

    #[track_caller]
    fn refuses(&self, command: &str, cause: &str) {
        let Ended { status, err, .. } = self.run(command);
        assert!(status == 2 && err.contains(cause), "expected {cause}, but {command} gave {status}:\n{err}");
    }
}
