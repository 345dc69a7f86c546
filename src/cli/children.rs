//! The processes of a sweep, which end with it.

use std::collections::HashMap;
use std::io;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::supervise::on_interrupt;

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
        on_interrupt(move || {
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
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (results, messages) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let mut running = self.running();
        if running.are_ended {
            child.kill()?;
        }
        running.by_number.insert(number, child);
        drop(running);
        let [stdout, stderr] = std::thread::scope(|scope| {
            let messages = scope.spawn(|| io::read_to_string(messages));
            [io::read_to_string(results), messages.join().expect("it only reads")]
        });
        let mut child = self.running().by_number.remove(&number).expect("only this call removes it");
        Ok(Output {
            status: child.wait()?,
            stdout: stdout.unwrap_or_default().into(),
            stderr: stderr.unwrap_or_default().into(),
        })
    }

    fn running(&self) -> MutexGuard<'_, Running> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
