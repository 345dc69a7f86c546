//! Standard output, standard error and files.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use tracing::Level;

use crate::source::{Diagnostic, Severity};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        2 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let clock = tracing_subscriber::fmt::time::uptime();
    tracing_subscriber::fmt().with_max_level(level).with_timer(clock).with_writer(io::stderr).init();
}

/// Writes results. A reader that has closed the pipe is no error.
pub fn print(text: impl Display) -> Result<(), Diagnostic> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write the results: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error; if that fails there is nowhere left to say so.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn diagnose(diagnostic: &Diagnostic, severity: Severity) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    tell(&diagnostic.render(severity, colour));
}

/// Writes a file whole or not at all. A link stays a link, and a file keeps its permissions.
pub fn write_file(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let write = || {
        let Some(target) = replaceable(path) else { return fs::write(path, text) };
        let folder = target.parent().unwrap_or(&target);
        let mut file = tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))?;
        if let Ok(old) = target.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| Diagnostic::new(format!("cannot write {}: {cause}", path.display())))
}

/// The file that `path` leads to, unless it is a pipe, a device, or an open stream as `/dev/stdout` is.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let hops = std::iter::successors(Some(path.to_owned()), |link| Some(link.parent()?.join(link.read_link().ok()?)));
    let hops = Vec::from_iter(hops.take(MOST_LINKS));
    let is_stream = |hop: &PathBuf| {
        hop.parent()
            .and_then(|folder| folder.canonicalize().ok())
            .is_some_and(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd"))
    };
    let last = hops.last().filter(|last| last.symlink_metadata().ok().is_none_or(|found| found.is_file()))?;
    (!hops.iter().any(is_stream)).then(|| last.clone())
}
