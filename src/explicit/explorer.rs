//! The state graph as a search sees it, in which a state may stand for its orbit, and the way back
//! from a path in that graph to a run of the model.

use rustc_hash::FxHashMap;

use super::symmetry::{Reducer, Symmetry};
use super::words::same;
use super::{Machine, Successors};
use crate::outcome::{Ending, Step, Trace};
use crate::program::{Evaluator, Fault, Instance, Program};

#[derive(Clone)]
pub struct Explorer<'a> {
    /// As the user wrote it.
    pub program: &'a Program,
    pub machine: Machine<'a>,
    reducer: Option<Reducer<'a>>,
}

#[derive(Debug)]
pub enum Obstacle {
    Fault,
    /// The reduction does not hold for this model.
    Asymmetry,
}

/// A run of the model as the plain evaluator finds it.
pub struct Run<'a> {
    program: &'a Program,
    /// The first instance is that of a start state.
    steps: Vec<(Instance, Vec<u64>)>,
    ending: Ending,
}

impl<'a> Explorer<'a> {
    pub fn new(program: &'a Program, symmetry: Option<&'a Symmetry>, threads: usize) -> Explorer<'a> {
        let machine = Machine::new(symmetry.map_or(program, |symmetry| &symmetry.program)).compiling_on(threads);
        Explorer { program, machine, reducer: symmetry.map(Symmetry::reducer) }
    }

    pub fn start(&mut self, out: &mut Successors) -> Result<(), Obstacle> {
        self.machine.start(out).map_err(|_| Obstacle::Fault)?;
        out.states_mut(0).for_each(|state| self.canonicalise(state));
        Ok(())
    }

    /// Appends the successors, and says whether one is a different state, if only in its names.
    #[inline]
    pub fn expand(&mut self, state: &[u64], out: &mut Successors) -> Result<bool, Obstacle> {
        if self.reducer.as_mut().is_some_and(|reducer| !reducer.audit(state)) {
            return Err(Obstacle::Asymmetry);
        }
        let first = out.end();
        self.machine.expand(state, out).map_err(|_| Obstacle::Fault)?;
        let moves = out.states_mut(first).any(|next| !same(next, state));
        if let Some(reducer) = &mut self.reducer {
            out.states_mut(first).filter(|next| !same(next, state)).for_each(|next| reducer.canonicalise(next));
        }
        Ok(moves)
    }

    fn canonicalise(&mut self, state: &mut [u64]) {
        if let Some(reducer) = &mut self.reducer {
            reducer.canonicalise(state);
        }
    }

    /// A run through the orbits of `path`. If the last is also the one at `loops_to`, the run goes round
    /// until a state of its own repeats. `None` if the model has no such run.
    pub fn replay(&mut self, path: &[Vec<u64>], loops_to: Option<usize>) -> Option<Run<'a>> {
        let mut run = Run { program: self.program, steps: Vec::new(), ending: Ending::Finite };
        let Some(loops_to) = loops_to else {
            for orbit in path {
                run.steps.push(self.step(&run, orbit)?);
            }
            return Some(run);
        };
        let mut visited = FxHashMap::default();
        for orbit in path[..=loops_to].iter().chain(path[loops_to + 1..].iter().cycle()) {
            if run.steps.len() > loops_to && self.successors(run.last()?)?.is_empty() && run.is_stuck() {
                run.ending = Ending::Loop { step: run.steps.len() - 1, action: None };
                break;
            }
            let (instance, state) = self.step(&run, orbit)?;
            let starts_round =
                run.steps.len().checked_sub(loops_to).is_some_and(|past| past % (path.len() - 1 - loops_to) == 0);
            if starts_round && let Some(step) = visited.insert(state.clone(), run.steps.len()) {
                run.ending = Ending::Loop { step, action: Some(run.label(instance)) };
                break;
            }
            run.steps.push((instance, state));
        }
        Some(run)
    }

    /// A state without successors repeats, under an instance that names no rule.
    fn step(&mut self, run: &Run, orbit: &[u64]) -> Option<(Instance, Vec<u64>)> {
        let Some(state) = run.last() else { return self.leading_to(orbit, &run.try_successors().ok()?) };
        // The machine tells which rule it is, and the evaluator fires only that one.
        let successors = self.successors(state)?;
        if successors.is_empty() {
            return run.is_stuck().then(|| (Instance { rule: u32::MAX, choice: 0 }, state.to_vec()));
        }
        let (Instance { rule, .. }, _) = self.leading_to(orbit, &successors)?;
        self.leading_to(orbit, &Successors::by_rule(self.program, rule as usize, state).ok()?)
    }

    fn successors(&mut self, state: &[u64]) -> Option<Successors> {
        let mut out = Successors::new(self.program);
        self.machine.expand(state, &mut out).ok().map(|()| out)
    }

    fn leading_to(&mut self, orbit: &[u64], successors: &Successors) -> Option<(Instance, Vec<u64>)> {
        successors.iter().map(|next| (next.instance, next.state.to_vec())).find(|(_, state)| {
            let mut canonical = state.clone();
            self.canonicalise(&mut canonical);
            canonical == orbit
        })
    }
}

impl Run<'_> {
    pub fn last(&self) -> Option<&[u64]> {
        self.steps.last().map(|(_, state)| state.as_slice())
    }

    /// Those of the last state, or the start states if there is none yet.
    pub fn try_successors(&self) -> Result<Successors, Box<Fault>> {
        let (mut machine, mut out) = (Machine::new(self.program), Successors::new(self.program));
        match self.last() {
            Some(state) => machine.expand(state, &mut out)?,
            None => machine.start(&mut out)?,
        }
        Ok(out)
    }

    fn is_stuck(&self) -> bool {
        self.try_successors().is_ok_and(|all| all.is_empty())
    }

    fn label(&self, instance: Instance) -> String {
        self.program.rules[instance.rule as usize].label(instance.choice)
    }

    pub fn trace(&self) -> Trace {
        let blank = vec![0; self.program.words()];
        let start = self.steps.first().map_or(&blank, |(_, state)| state);
        let mut steps = vec![Step::single(None, self.program.show(None, start))];
        for ((_, before), (instance, state)) in self.steps.iter().zip(self.steps.iter().skip(1)) {
            let named = (instance.rule as usize) < self.program.rules.len();
            steps.push(Step::single(named.then(|| self.label(*instance)), self.program.show(Some(before), state)));
        }
        Trace { steps, ending: self.ending.clone() }
    }

    /// What the `put` statements print along the run, and then in the instance `last`.
    pub fn output(&self, last: Option<Instance>) -> String {
        if !self.program.prints() {
            return String::new();
        }
        let (mut evaluator, blank) = (Evaluator::new(self.program), vec![0; self.program.words()]);
        evaluator.output = Some(String::new());
        for (position, instance) in self.steps.iter().map(|(instance, _)| *instance).chain(last).enumerate() {
            let (rules, state) = match position {
                0 => (&self.program.starts, &blank),
                _ => (&self.program.rules, &self.steps[position - 1].1),
            };
            if let Some(rule) = rules.get(instance.rule as usize) {
                // Only the last can fail, and its fault is already known.
                let _ = evaluator.fire(&[rule.only(instance.choice)], 0, state, &mut |_, _, _| ());
            }
        }
        evaluator.output.unwrap_or_default()
    }
}
