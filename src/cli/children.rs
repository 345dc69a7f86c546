//! The processes of a sweep, which end with it.

use std::collections::HashMap;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Children(Arc<Mutex<Running>>);

#[derive(Default)]
struct Running {
    by_number: HashMap<usize, Child>,
    are_ended: bool,
}

impl Children {
    /// Ctrl-C, or a request to terminate, will kill them.
    pub fn ended_by_signals() -> Children {
        let children = Children::default();
        let handled = children.clone();
        // Without a handler Ctrl-C still reaches them all, only with no report.
        let _ = ctrlc::set_handler(move || {
            let mut running = handled.running();
            running.are_ended = true;
            running.by_number.values_mut().for_each(|child| _ = child.kill());
        });
        children
    }

    pub fn are_ended(&self) -> bool {
        self.running().are_ended
    }

    /// Waits for the command. No two that run at once may have the same number.
    pub fn run(&self, number: usize, command: &mut Command) -> io::Result<Output> {
        // With one pipe, reading it to its end cannot block the child.
        let (mut messages, mut stdout, mut stderr) = (tempfile::tempfile()?, Vec::new(), Vec::new());
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(messages.try_clone()?).spawn()?;
        let mut results = child.stdout.take().expect("it is piped");
        let mut running = self.running();
        if running.are_ended {
            child.kill()?;
        }
        running.by_number.insert(number, child);
        drop(running);
        results.read_to_end(&mut stdout)?;
        let mut child = self.running().by_number.remove(&number).expect("only this call removes it");
        let status = child.wait()?;
        messages.rewind()?;
        messages.read_to_end(&mut stderr)?;
        Ok(Output { status, stdout, stderr })
    }

    fn running(&self) -> MutexGuard<'_, Running> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
