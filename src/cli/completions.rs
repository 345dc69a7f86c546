//! `alv completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Arguments, Status, output};
use crate::source::Diagnostic;

#[derive(Args)]
#[command(after_help = "\
Examples:
  alv completions bash > ~/.local/share/bash-completion/completions/alv
  alv completions fish > ~/.config/fish/completions/alv.fish")]
pub struct Completions {
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Status, Diagnostic> {
        // Written to standard output directly, a closed pipe would make the library panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "alv", &mut script);
        output::print(String::from_utf8_lossy(&script)).map(|()| Status::Success)
    }
}
