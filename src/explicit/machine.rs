//! The start states of a program, the successors of a state, and the conditions that hold in it.
//!
//! A machine starts with the evaluator, so that a small model pays nothing for compiling. As the work
//! mounts it moves to compact machine code, and then to code with more loops unrolled.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::compile::{Code, Plan};
use super::words::copy;
use crate::program::{Evaluator, Fault, Instance, Multisets, Program, Rule};

/// For each tier, the weight up to which loops are unrolled, and the effort for each unit of weight that
/// must have been spent before. Compiling a unit takes as long as 500 steps or so.
const TIERS: [(usize, u64); 2] = [(60, 100), (3000, 3000)];
const FIRST_REVIEW: u64 = 100_000;
/// About what a call of compiled code, with the search around it, costs.
const STEPS_PER_CALL: u64 = 12;

/// Runs a program. Each thread needs a clone of its own.
#[derive(Clone)]
pub struct Machine<'a> {
    program: &'a Program,
    evaluator: Evaluator<'a>,
    multisets: Multisets,
    truths: Vec<bool>,
    /// Shared among clones.
    tiers: Arc<[OnceLock<Option<Arc<Code>>>; TIERS.len()]>,
    next_tier: usize,
    code: Option<Arc<Code>>,
    weight: usize,
    scratch: Vec<u64>,
    threads: usize,
    next_review: u64,
    calls: u64,
}

/// A list of states, each with the instance that led to it.
#[derive(Clone, Debug)]
pub struct Successors {
    /// Records of a state, its instance and its probability.
    records: Vec<u64>,
    words: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor<'a> {
    pub state: &'a [u64],
    pub instance: Instance,
    /// One for a rule that has none. It is never zero, and is otherwise unchecked.
    pub probability: f64,
}

impl Successor<'_> {
    #[inline]
    fn of(record: &[u64]) -> Successor<'_> {
        let (state, rest) = record.split_at(record.len() - 2);
        let instance = Instance { rule: (rest[0] >> 32) as u32, choice: rest[0] as u32 };
        Successor { state, instance, probability: f64::from_bits(rest[1]) }
    }
}

impl Successors {
    pub fn new(program: &Program) -> Successors {
        Successors { records: Vec::new(), words: program.words() }
    }

    /// What the plain evaluator finds for one rule that no other covers.
    pub fn by_rule(program: &Program, rule: usize, state: &[u64]) -> Result<Successors, Box<Fault>> {
        let (mut machine, mut out) = (Machine::new(program), Successors::new(program));
        let result = interpret(&mut machine.evaluator, &program.rules, rule..rule + 1, state, &mut out);
        machine.conclude(0, &mut out, result).map(|()| out)
    }

    pub fn clear(&mut self) {
        self.records.clear();
    }

    pub fn len(&self) -> usize {
        self.records.len() / (self.words + 2)
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Successor<'_>> {
        self.records.chunks_exact(self.words + 2).map(Successor::of)
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Successor<'_>> {
        self.records.get(position * (self.words + 2)..(position + 1) * (self.words + 2)).map(Successor::of)
    }

    #[inline]
    pub fn state(&self, position: usize) -> &[u64] {
        &self.records[position * (self.words + 2)..][..self.words]
    }

    /// Where the next one will go, for [`Successors::states_mut`].
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.records.len()
    }

    /// Cutting into chunks would cost a division.
    #[inline]
    pub(super) fn states_mut(&mut self, from: usize) -> impl Iterator<Item = &mut [u64]> {
        let (mut rest, words) = (&mut self.records[from..], self.words);
        std::iter::from_fn(move || Some(&mut rest.split_off_mut(..words + 2)?[..words]))
    }

    fn push(&mut self, instance: Instance, probability: f64, state: &[u64]) {
        self.records.extend_from_slice(state);
        self.records.extend([u64::from(instance.rule) << 32 | u64::from(instance.choice), probability.to_bits()]);
    }
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program) -> Machine<'a> {
        Machine {
            program,
            evaluator: Evaluator::new(program),
            multisets: Multisets::of(program),
            truths: vec![false; program.conditions.len()],
            tiers: Arc::default(),
            next_tier: 0,
            code: None,
            weight: 0,
            scratch: vec![0; program.words()],
            threads: 1,
            next_review: FIRST_REVIEW,
            calls: 0,
        }
    }

    /// Lets it compile on this many threads.
    pub fn compiling_on(self, threads: usize) -> Machine<'a> {
        Machine { threads, ..self }
    }

    /// Compiles at once, with loops unrolled up to this weight.
    pub fn compiled(mut self, unrolled: usize) -> Machine<'a> {
        (self.tiers, self.next_tier) = (Arc::default(), TIERS.len() - 1);
        self.adopt(Plan::new(self.program, unrolled));
        self
    }

    /// Appends the start states. Their instances are those of [`Program::starts`].
    pub fn start(&mut self, out: &mut Successors) -> Result<(), Box<Fault>> {
        let (first, starts) = (out.records.len(), &self.program.starts);
        let result = interpret(&mut self.evaluator, starts, 0..starts.len(), &vec![0; out.words], out);
        self.conclude(first, out, result)
    }

    /// Appends a successor for each enabled instance, in the order of the rules, or none if there is a fault.
    /// The state must be one that this program made.
    #[inline]
    pub fn expand(&mut self, state: &[u64], out: &mut Successors) -> Result<(), Box<Fault>> {
        self.prepare(state);
        let (first, rules) = (out.records.len(), &self.program.rules);
        let result = match &self.code {
            None => interpret(&mut self.evaluator, rules, 0..rules.len(), state, out),
            Some(code) => code.rules.iter().try_for_each(|piece| {
                // SAFETY: `prepare` has sized and filled the scratch memory.
                match unsafe { piece.expand(&mut self.scratch, &mut out.records) } {
                    true => Ok(()),
                    false => interpret(&mut self.evaluator, rules, piece.numbers.clone(), state, out),
                }
            }),
        };
        self.conclude(first, out, result)
    }

    /// The truth of each of [`Program::conditions`].
    #[inline]
    pub fn observe(&mut self, state: &[u64]) -> Result<&[bool], Box<Fault>> {
        self.prepare(state);
        let conditions = &self.program.conditions;
        let mut interpret = |mut numbers: Range<usize>, truths: &mut [bool]| {
            numbers.try_for_each(|number| {
                self.evaluator.holds(&conditions[number], state).map(|truth| truths[number] = truth)
            })
        };
        match &self.code {
            None => interpret(0..conditions.len(), &mut self.truths)?,
            Some(code) => {
                for piece in &code.conditions {
                    // SAFETY: `prepare` has sized and filled the scratch memory.
                    if !unsafe { piece.observe(&mut self.scratch, &mut self.truths) } {
                        interpret(piece.numbers.clone(), &mut self.truths)?;
                    }
                }
            }
        }
        Ok(&self.truths)
    }

    #[inline]
    fn conclude(
        &mut self,
        first: usize,
        out: &mut Successors,
        result: Result<(), Box<Fault>>,
    ) -> Result<(), Box<Fault>> {
        if result.is_err() {
            out.records.truncate(first);
        } else if !self.multisets.is_empty() {
            let mut rest = &mut out.records[first..];
            while let Some(record) = rest.split_off_mut(..out.words + 2) {
                // SAFETY: a record has a state and two more words.
                if !self.code.as_ref().is_some_and(|code| unsafe { code.normalise(record) }) {
                    self.multisets.normalise(record);
                }
            }
        }
        result
    }

    #[inline]
    fn prepare(&mut self, state: &[u64]) {
        self.calls += 1;
        if self.effort() >= self.next_review {
            self.review();
        }
        copy(&mut self.scratch, state);
    }

    /// In steps of the evaluator.
    fn effort(&self) -> u64 {
        self.evaluator.steps() + self.calls * STEPS_PER_CALL
    }

    /// Moves to the next tier if the work so far suggests that compiling it will pay.
    #[cold]
    fn review(&mut self) {
        let Some(&(unrolled, price)) = TIERS.get(self.next_tier) else { return self.next_review = u64::MAX };
        let plan = Plan::new(self.program, unrolled);
        // A plan that is no heavier than the code in use has unrolled nothing.
        self.next_review = if plan.weight() > self.weight { plan.weight() as u64 * price } else { u64::MAX };
        if self.effort() >= self.next_review {
            self.adopt(plan);
        }
    }

    fn adopt(&mut self, plan: Plan) {
        self.weight = plan.weight();
        let compile = || {
            let started = std::time::Instant::now();
            let code = plan.compile(self.threads).map(Arc::new);
            tracing::debug!("compiled code of weight {} in {:?}", self.weight, started.elapsed());
            code
        };
        self.code = self.tiers[self.next_tier].get_or_init(compile).clone();
        self.scratch = vec![0; self.code.as_ref().map_or(self.program.words(), |code| code.scratch_words)];
        self.next_tier += 1;
    }
}

fn interpret(
    evaluator: &mut Evaluator,
    rules: &[Rule],
    numbers: Range<usize>,
    state: &[u64],
    out: &mut Successors,
) -> Result<(), Box<Fault>> {
    let mut number = numbers.start;
    while number < numbers.end {
        let before = out.records.len();
        evaluator
            .fire(rules, number, state, &mut |instance, probability, next| out.push(instance, probability, next))?;
        number += 1 + if out.records.len() == before { rules[number].covers } else { 0 };
    }
    Ok(())
}
