//! The plain evaluator, which defines what a program means.
//!
//! It runs searches too short to repay compiling, explains the faults that compiled code only
//! detects, and replays every trace.

use itertools::Itertools;

use super::*;
use crate::budget;

/// How deeply the code of all calls under way may nest, which bounds the stack.
const MAX_DEPTH: usize = 30_000;
/// Evaluating this many nodes takes about one unit of work.
const STEPS_PER_UNIT: u64 = 16;

/// A run-time error.
#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    pub site: Site,
    /// The instance that was running, if any was.
    pub instance: Option<Instance>,
    /// Whether a limit of ours was met, so that the model may be right.
    pub is_limit: bool,
}

type Outcome<T> = Result<T, Box<Fault>>;

fn fault<T>(site: &Site, message: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Fault { message: message.into(), site: site.clone(), instance: None, is_limit: false }))
}

fn limit(site: &Site, message: &str) -> Box<Fault> {
    Box::new(Fault { message: message.to_owned(), site: site.clone(), instance: None, is_limit: true })
}

fn text(site: &Site) -> String {
    site.source.slice(site.span).split_whitespace().join(" ")
}

/// `Some` once a `return` has run.
type Returned = Option<Scalar>;

#[derive(Clone)]
pub struct Evaluator<'a> {
    program: &'a Program,
    words: usize,
    /// The state before the rule, the state after it, and the frames of the calls under way.
    memory: Vec<u64>,
    registers: Vec<Scalar>,
    active: Activation,
    steps: u64,
    /// Collects what `put` prints, if set.
    pub output: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Activation {
    first_register: usize,
    first_bit: usize,
    /// The bit at which the state lies: zero, and read only, outside the body of a rule.
    state: usize,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program) -> Evaluator<'a> {
        let (words, active) = (program.words(), Activation::default());
        Evaluator { program, words, memory: Vec::new(), registers: Vec::new(), active, steps: 0, output: None }
    }

    /// The value of an expression that uses no variable, register or routine.
    pub fn constant(expr: &Expr) -> Outcome<Scalar> {
        Evaluator::new(&Program::default()).value(expr)
    }

    /// How many nodes it has evaluated.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn holds(&mut self, condition: &Condition, state: &[u64]) -> Outcome<bool> {
        self.begin(condition.frame, state);
        self.test(&condition.test)
    }

    /// Gives each enabled instance of `rules[number]` to `emit`, with its probability and the state that
    /// it leads to, whose multisets are not yet in normal form.
    pub fn fire(
        &mut self,
        rules: &[Rule],
        number: usize,
        state: &[u64],
        emit: &mut dyn FnMut(Instance, f64, &[u64]),
    ) -> Outcome<()> {
        self.begin(rules[number].frame, state);
        self.bind(&rules[number], 0, Instance { rule: number as u32, choice: 0 }, emit)
    }

    pub(super) fn begin(&mut self, frame: Frame, state: &[u64]) {
        self.memory.resize(2 * self.words + frame.bits.div_ceil(64), 0);
        self.memory[..self.words].copy_from_slice(state);
        self.registers.resize(frame.registers, Scalar::Undefined);
        self.active = Activation { first_bit: 128 * self.words, ..Activation::default() };
    }

    fn bind(
        &mut self,
        rule: &Rule,
        from: usize,
        so_far: Instance,
        emit: &mut dyn FnMut(Instance, f64, &[u64]),
    ) -> Outcome<()> {
        for (position, binder) in rule.binders.iter().enumerate().skip(from) {
            let blame = |mut fault: Box<Fault>| {
                let inner = rule.binders[position..].iter().map(|binder| match binder {
                    Binder::Parameter(parameter) => parameter.count.max(1) as u32,
                    _ => 1,
                });
                fault.instance = Some(Instance { choice: so_far.choice * inner.product::<u32>(), ..so_far });
                fault
            };
            match binder {
                Binder::Let(register, value) => self.registers[*register] = self.value(value).map_err(blame)?,
                Binder::Guard(test) if self.test(test).map_err(blame)? => {}
                Binder::Guard(_) => return Ok(()),
                Binder::Parameter(parameter) => {
                    return (0..parameter.count).try_for_each(|i| {
                        self.registers[parameter.register] = Scalar::Integer(parameter.value(i));
                        let choice = so_far.choice * parameter.count as u32 + i as u32;
                        self.bind(rule, position + 1, Instance { choice, ..so_far }, emit)
                    });
                }
            }
        }
        self.apply(rule, so_far, emit).map_err(|fault| Box::new(Fault { instance: Some(so_far), ..*fault }))
    }

    fn apply(&mut self, rule: &Rule, instance: Instance, emit: &mut dyn FnMut(Instance, f64, &[u64])) -> Outcome<()> {
        let mut probability = rule.probability.as_ref().map_or(Ok(1.0), |probability| self.real(probability))?;
        if let Some(site) =
            rule.site.as_ref().filter(|_| probability == 0.0 && rule.cancellation() != Cancellation::None)
        {
            probability = self.behind_zero(rule).ok_or_else(|| limit(site, Cancellation::NEAR_ZERO))?;
        }
        if probability != 0.0 {
            self.step();
            self.memory.copy_within(..self.words, self.words);
            self.active.state = 64 * self.words;
            self.run(&rule.body)?;
            self.active.state = 0;
            emit(instance, probability, &self.memory[self.words..2 * self.words]);
        }
        Ok(())
    }

    fn step(&mut self) {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_UNIT) {
            budget::spend(1);
        }
    }

    fn test(&mut self, expr: &Expr) -> Outcome<bool> {
        Ok(self.integer(expr)? != 0)
    }

    fn integer(&mut self, expr: &Expr) -> Outcome<i64> {
        match self.value(expr)? {
            Scalar::Integer(value) => Ok(value),
            other => unreachable!("the reader let {other:?} stand for an integer"),
        }
    }

    fn real(&mut self, expr: &Expr) -> Outcome<f64> {
        match self.value(expr)? {
            Scalar::Real(value) => Ok(value),
            other => unreachable!("the reader let {other:?} stand for a real"),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Outcome<Scalar> {
        self.step();
        Ok(match expr {
            Expr::Constant(value) => *value,
            Expr::Register(register) => self.registers[self.active.first_register + register],
            Expr::Load(place) => {
                let at = self.address(place)?;
                place.ty.decode(bits::read(&self.memory, at, place.ty.bits))
            }
            Expr::Defined(inner, site) => match self.value(inner)? {
                Scalar::Undefined => return fault(site, format!("`{}` is undefined", text(site))),
                value => value,
            },
            Expr::IsUndefined(inner) => (self.value(inner)? == Scalar::Undefined).into(),
            Expr::Convert(inner, pieces, site) => convert(self.value(inner)?, pieces, site)?,
            Expr::Round(inner, precision, site) => match self.value(inner)? {
                Scalar::Real(value) => match precision.round(value) {
                    Some(rounded) => Scalar::Real(rounded),
                    None => return fault(site, format!("the value {value:e} is out of range for `{}`", text(site))),
                },
                undefined => undefined,
            },
            Expr::ToReal(inner) => Scalar::Real(self.integer(inner)? as f64),
            Expr::Truncate(inner, site) => match self.real(inner)? {
                value if value.abs() < i64::MAX as f64 => Scalar::Integer(value as i64),
                value => return fault(site, format!("the value {value:e} does not fit an integer")),
            },
            Expr::Not(inner) => (!self.test(inner)?).into(),
            Expr::And(all) => (!self.meets(all, false)?).into(),
            Expr::Or(all) => self.meets(all, true)?.into(),
            Expr::Compare(comparison, both) => comparison.holds(self.value(&both[0])?, self.value(&both[1])?).into(),
            Expr::Same(both) => {
                let (a, b) = (self.address(&both[0])?, self.address(&both[1])?);
                let read = |at, width| bits::read(&self.memory, at, width);
                bits::chunks(both[0].ty.bits, 64).all(|(at, width)| read(a + at, width) == read(b + at, width)).into()
            }
            Expr::Arithmetic(operator, both, site) => {
                arithmetic(*operator, self.value(&both[0])?, self.value(&both[1])?, site)?
            }
            Expr::Maths(function, arguments) => {
                let first = self.real(&arguments[0])?;
                Scalar::Real((function.apply)(first, arguments.get(1).map_or(Ok(0.0), |second| self.real(second))?))
            }
            Expr::If(parts) => {
                let chosen = if self.test(&parts[0])? { 1 } else { 2 };
                self.value(&parts[chosen])?
            }
            Expr::Fold(fold, over, test) => self.fold(*fold, over, test)?,
            Expr::Ones(place) => Scalar::Integer(self.each_bit(place)?.filter(|&set| set).count() as i64),
            Expr::FirstZero(place) => Scalar::Integer(self.each_bit(place)?.take_while(|&set| set).count() as i64),
            Expr::Call(call) => self.call(call)?,
            Expr::After(body, value) => {
                self.run(body)?;
                self.value(value)?
            }
        })
    }

    fn each_bit(&mut self, place: &Place) -> Outcome<impl Iterator<Item = bool>> {
        let at = self.address(place)?;
        Ok((at..at + place.ty.bits).map(|bit| bits::read(&self.memory, bit, 1) == 1))
    }

    fn meets(&mut self, tests: &[Expr], wanted: bool) -> Outcome<bool> {
        for test in tests {
            if self.test(test)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn values(&mut self, over: &Loop) -> Outcome<impl Iterator<Item = Scalar> + use<>> {
        let (from, to, step) = (self.integer(&over.from)?, self.integer(&over.to)?, over.step);
        Ok((0..Loop::count(from, to, step))
            .map(move |i| Scalar::Integer(from.wrapping_add(step.wrapping_mul(i as i64)))))
    }

    pub(super) fn set(&mut self, register: Register, value: Scalar) {
        self.step();
        self.registers[self.active.first_register + register] = value;
    }

    fn fold(&mut self, fold: Fold, over: &Loop, test: &Expr) -> Outcome<Scalar> {
        let mut found = 0;
        for value in self.values(over)? {
            self.set(over.register, value);
            if self.test(test)? != (fold == Fold::All) {
                found += 1;
                if fold != Fold::Count && !(over.unordered.is_some() && self.program.exhaustive) {
                    break;
                }
            }
        }
        Ok(match fold {
            Fold::All => (found == 0).into(),
            Fold::Any => (found > 0).into(),
            Fold::Count => Scalar::Integer(found),
        })
    }

    fn call(&mut self, call: &Call) -> Outcome<Scalar> {
        let (caller, routine) = (self.active, &self.program.routines[call.routine]);
        if caller.depth > MAX_DEPTH {
            return Err(limit(&call.site, "calls are nested more deeply than the limit"));
        }
        let (first_register, first_word) = (self.registers.len(), self.memory.len());
        for argument in &call.arguments {
            let value = match argument {
                Argument::Value(value) => self.value(value)?,
                Argument::Reference(place) => Scalar::Integer(self.address(place)? as i64),
            };
            self.registers.push(value);
        }
        self.registers.resize(first_register + routine.frame.registers, Scalar::Undefined);
        self.memory.resize(first_word + routine.frame.bits.div_ceil(64), 0);
        self.active =
            Activation { first_register, first_bit: 64 * first_word, depth: caller.depth + routine.height, ..caller };
        let returned = self.run(&routine.body)?;
        self.active = caller;
        self.registers.truncate(first_register);
        self.memory.truncate(first_word);
        Ok(returned.unwrap_or(Scalar::Undefined))
    }

    fn address(&mut self, place: &Place) -> Outcome<usize> {
        if !place.setup.is_empty() {
            self.run(&place.setup)?;
        }
        let mut at = place.offset
            + match place.root {
                Root::State => self.active.state,
                Root::Before => 0,
                Root::Frame => self.active.first_bit,
                Root::Reference(register) => self.integer(&Expr::Register(register))? as usize,
            };
        for index in &place.indices {
            let value = self.integer(&index.value)?;
            let position = value.wrapping_sub(index.low) as usize;
            if position >= index.count {
                return fault(&place.site, format!("the index {value} is out of range in `{}`", text(&place.site)));
            }
            at += position * index.stride;
        }
        Ok(at)
    }

    fn target(&mut self, place: &Place) -> Outcome<usize> {
        match self.address(place)? {
            at if at < 64 * self.words => fault(&place.site, "a guard or a property changes the state"),
            at => Ok(at),
        }
    }

    /// Writes each word of a place with what `source` gives for its offset and width.
    fn fill(&mut self, place: &Place, source: impl Fn(&[u64], usize, usize) -> u64) -> Outcome<()> {
        let to = self.target(place)?;
        for (at, width) in bits::chunks(place.ty.bits, 64) {
            self.step();
            let value = source(&self.memory, at, width);
            bits::write(&mut self.memory, to + at, width, value);
        }
        Ok(())
    }

    fn run(&mut self, body: &[Stmt]) -> Outcome<Returned> {
        for stmt in body {
            if let Some(returned) = self.execute(stmt)? {
                return Ok(Some(returned));
            }
        }
        Ok(None)
    }

    fn execute(&mut self, stmt: &Stmt) -> Outcome<Returned> {
        self.step();
        match stmt {
            Stmt::Let(register, value) => {
                let value = self.value(value)?;
                self.set(*register, value);
            }
            Stmt::Store(place, value) => {
                let value = self.value(value)?;
                let Some(code) = place.ty.encode(value) else {
                    let (value, name) = (place.ty.name_of(value), text(&place.site));
                    return fault(&place.site, format!("the value {value} is out of range for `{name}`"));
                };
                self.fill(place, |_, _, _| code)?;
            }
            Stmt::Copy(to, from) => {
                let from = self.address(from)?;
                self.fill(to, |memory, at, width| bits::read(memory, from + at, width))?;
            }
            Stmt::Undefine(place) => self.fill(place, |_, _, _| 0)?,
            Stmt::Clear(place) => {
                let cleared = place.ty.cleared();
                self.fill(place, |_, at, _| cleared[at / 64])?;
            }
            Stmt::If(arms, otherwise) => {
                for (test, body) in arms {
                    if self.test(test)? {
                        return self.run(body);
                    }
                }
                return self.run(otherwise);
            }
            Stmt::For(over, body) => {
                for value in self.values(over)? {
                    self.set(over.register, value);
                    if let Some(returned) = self.run(body)? {
                        return Ok(Some(returned));
                    }
                }
            }
            Stmt::While(test, body, site) => return self.repeat(test, body, site),
            Stmt::Call(call) => drop(self.call(call)?),
            Stmt::Return(None) => return Ok(Some(Scalar::Undefined)),
            Stmt::Return(Some(value)) => return self.value(value).map(Some),
            Stmt::Fail(message, site) => return fault(site, message),
            Stmt::Put(printed) => self.put(printed),
        }
        Ok(None)
    }

    /// Memory is finite, so an endless loop repeats itself, which Brent's method detects.
    fn repeat(&mut self, test: &Expr, body: &[Stmt], site: &Site) -> Outcome<Returned> {
        let (mut rounds, mut earlier) = (0u64, Vec::new());
        while self.test(test)? {
            if let Some(returned) = self.run(body)? {
                return Ok(Some(returned));
            }
            rounds += 1;
            if earlier == self.memory {
                return fault(site, "the `while` loop never ends");
            } else if rounds >= 64 && rounds.is_power_of_two() {
                earlier.clone_from(&self.memory);
            }
        }
        Ok(None)
    }

    /// Works on a copy, so that printing can neither fail nor change the run.
    fn put(&mut self, printed: &Printed) {
        let Some(mut output) = self.output.take() else { return };
        let mut copy = self.clone();
        let shown = match printed {
            Printed::Text(text) => Ok(text.clone()),
            Printed::Value(value, ty) => copy.value(value).map(|value| ty.name_of(value).to_string()),
            Printed::Place(place) => copy.address(place).map(|at| {
                let mut scalars = Vec::new();
                place.ty.show(&text(&place.site), (None, &copy.memory), at, &mut scalars);
                scalars.iter().map(|(name, value)| format!("{name}: {value}")).join(", ")
            }),
        };
        output.push_str(&shown.unwrap_or_else(|fault| fault.message));
        self.output = Some(output);
    }
}

fn convert(value: Scalar, pieces: &[Piece], site: &Site) -> Outcome<Scalar> {
    let Scalar::Integer(value) = value else { return Ok(value) };
    match pieces.iter().find(|piece| piece.low <= value && value <= piece.high) {
        Some(piece) => Ok(Scalar::Integer(value + piece.shift)),
        None => fault(site, format!("the value of `{}` is out of range", text(site))),
    }
}

fn arithmetic(operator: Operator, left: Scalar, right: Scalar, site: &Site) -> Outcome<Scalar> {
    match (left, right) {
        (Scalar::Integer(a), Scalar::Integer(b)) => match operator.on_integers(a, b) {
            Some(result) => Ok(Scalar::Integer(result)),
            None if b == 0 => fault(site, format!("`{}` divides by zero", text(site))),
            None => fault(site, format!("`{}` overflows 64 bits", text(site))),
        },
        (Scalar::Real(a), Scalar::Real(b)) => Ok(Scalar::Real(operator.on_reals(a, b))),
        _ => unreachable!("the reader let {left:?} and {right:?} meet"),
    }
}
