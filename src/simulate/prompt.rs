//! Stepping through a model by hand: a line of input gives the text of its answer.

use fastrand::Rng;
use itertools::Itertools;

use super::{Model, Move, State};
use crate::report::text;
use crate::source::{Diagnostic, Source};

const LISTED: usize = 20;
const LONGEST_STRIDE: usize = 100_000;
const HELP: &str = "\
N or NAME      take the listed move with this number or this action
random [N]     take N random moves; an empty line takes one
back [N]       undo N moves
where FORMULA  list the moves after which the formula holds
eval FORMULA   tell whether the formula holds here
moves          list the moves again
state          show the whole state
trace          show the run so far
quit           leave
A command's first letter is enough.
";

pub struct Prompt<'a> {
    model: &'a mut dyn Model,
    path: Vec<Move>,
    listed: Vec<Move>,
    rng: Rng,
}

impl<'a> Prompt<'a> {
    pub fn new(model: &'a mut dyn Model, path: Vec<Move>, rng: Rng) -> Prompt<'a> {
        Prompt { model, path, listed: Vec::new(), rng }
    }

    /// The run so far and the moves from its end. A single start state needs no choosing.
    pub fn greeting(&mut self) -> Result<String, Diagnostic> {
        if self.path.is_empty() {
            let starts = self.model.moves(None, 2, None)?.list;
            self.path.extend(starts.into_iter().exactly_one());
        }
        Ok(format!("Type `help` for the commands.\n{}{}", self.steps_from(0), self.list(None)?))
    }

    /// `None` asks to leave.
    pub fn answer(&mut self, line: &str) -> Option<Result<String, Diagnostic>> {
        let line = line.trim();
        let (word, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let commands = ["random", "back", "where", "eval", "moves", "state", "trace", "help", "quit"];
        let by_name = self.listed.iter().position(|next| next.action.as_deref() == Some(line));
        let begun =
            self.listed.iter().positions(|next| next.action.as_ref().is_some_and(|name| name.starts_with(line)));
        let by_start = begun.exactly_one().ok().filter(|_| line.parse::<usize>().is_err());
        let command =
            commands.into_iter().find(|command| *command == word || command[..1] == *word && by_name.is_none());
        Some(match command {
            Some("quit") => return None,
            Some("help") => Ok(HELP.to_owned()),
            Some("random") => count(rest).and_then(|steps| self.wander(steps)),
            Some("back") => count(rest).and_then(|steps| self.retreat(steps)),
            Some("where") => self.list(Some(&Source::new("the formula", rest))),
            Some("moves") => self.list(None),
            Some("trace") => Ok(self.steps_from(0)),
            Some("state") => self.here().map(|state| {
                self.model.show(None, &state).iter().map(|(name, value)| format!("{name} = {value}\n")).join("")
            }),
            Some(_) => self
                .here()
                .and_then(|state| self.model.holds(&state, &Source::new("the formula", rest)))
                .map(|truth| format!("{truth}\n")),
            None if line.is_empty() => self.wander(1),
            None => match by_name
                .or(by_start)
                .or_else(|| line.parse::<usize>().ok()?.checked_sub(1))
                .filter(|&at| at < self.listed.len())
            {
                Some(at) => self.take(at),
                None => {
                    let known = self.listed.iter().filter_map(|next| next.action.as_deref()).chain(commands);
                    let error = Diagnostic::new(format!("`{line}` is neither a listed move nor a command"));
                    Err(error.with_help("`help` lists the commands").suggesting(word, known))
                }
            },
        })
    }

    fn here(&self) -> Result<State, Diagnostic> {
        self.path.last().map(|last| last.state.clone()).ok_or_else(|| Diagnostic::new("choose a start state first"))
    }

    fn take(&mut self, at: usize) -> Result<String, Diagnostic> {
        self.path.push(self.listed[at].clone());
        Ok(self.steps_from(self.path.len() - 1) + &self.list(None)?)
    }

    fn wander(&mut self, steps: usize) -> Result<String, Diagnostic> {
        let known = self.path.len();
        // The moves of the state that is left must not outlive an error.
        self.listed.clear();
        super::extend(self.model, &mut self.path, steps - usize::from(known == 0), &mut self.rng)?;
        Ok(self.steps_from(known) + &self.list(None)?)
    }

    fn retreat(&mut self, steps: usize) -> Result<String, Diagnostic> {
        self.path.truncate(self.path.len().saturating_sub(steps));
        let place =
            self.path.len().checked_sub(1).map_or("before the start".to_owned(), |step| format!("at step {step}"));
        Ok(format!("back {place}\n{}", self.list(None)?))
    }

    fn steps_from(&self, first: usize) -> String {
        text::trace(&super::trace(self.model, &self.path, false))
            .into_iter()
            .skip(first)
            .map(|line| line + "\n")
            .collect()
    }

    fn list(&mut self, goal: Option<&Source>) -> Result<String, Diagnostic> {
        if goal.is_none() {
            self.listed.clear();
        }
        let here = self.path.last().map(|last| &last.state);
        let moves = self.model.moves(here, LISTED, goal)?;
        let mut lines = String::new();
        for (next, number) in moves.list.iter().zip(1..) {
            let changes =
                self.model.show(here, &next.state).into_iter().map(|(name, value)| format!("{name} = {value}"));
            let chance =
                next.probability.map(|probability| format!(" (probability {probability})")).unwrap_or_default();
            let line =
                format!("  [{number}] {}{chance}  {}", next.action.as_deref().unwrap_or("start"), changes.format(", "));
            lines += line.trim_end();
            lines += "\n";
        }
        lines += match (moves.list.is_empty(), moves.complete) {
            (true, _) => "  no move\n",
            (_, false) => "  and more; `where FORMULA` narrows the list\n",
            _ => "",
        };
        self.listed = moves.list;
        Ok(lines)
    }
}

fn count(text: &str) -> Result<usize, Diagnostic> {
    let number = if text.is_empty() { Some(1) } else { text.parse().ok() };
    number
        .filter(|number| (1..=LONGEST_STRIDE).contains(number))
        .ok_or_else(|| Diagnostic::new(format!("expected a number from 1 to {LONGEST_STRIDE}, found `{text}`")))
}
