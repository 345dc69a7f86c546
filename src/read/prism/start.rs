//! The start states: the one that the declarations give, or all that satisfy `init ... endinit`.
//!
//! The latter are found by giving the variables values one after another, and backing up as soon as
//! the parts of the condition that can be evaluated make it false.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::expression::value_of;
use super::syntax::{Node, Rule};
use super::{Outcome, Reader, limits};
use crate::program::{self, Comparison, Condition, Evaluator, Expr, Place, Scalar, Site, bits};

pub struct Variable {
    pub place: Place,
    pub default: i64,
    pub stated: Option<(i64, Site)>,
}

impl Variable {
    /// `None` if the value is out of range.
    fn write(&self, value: i64, state: &mut [u64]) -> Option<()> {
        let Place { offset, ty, .. } = &self.place;
        ty.encode(Scalar::Integer(value)).map(|code| bits::write(state, *offset, ty.bits, code))
    }

    /// The values that comparisons with constants among `conjuncts` leave.
    fn candidates<'e>(&self, conjuncts: impl Iterator<Item = &'e Expr>) -> RangeInclusive<i64> {
        let (mut low, mut high) = self.place.ty.bounds().expect("a variable is an integer or a Boolean");
        for conjunct in conjuncts {
            if let Expr::Compare(comparison, both) = conjunct
                && let [Expr::Load(place), Expr::Constant(Scalar::Integer(value))] = &**both
                && place.offset == self.place.offset
            {
                use Comparison::*;
                low = if matches!(comparison, Equal | Greater | AtLeast) { low.max(*value) } else { low };
                high = if matches!(comparison, Equal | Less | AtMost) { high.min(*value) } else { high };
            }
        }
        low..=high
    }
}

fn bits_needed(test: &Expr) -> usize {
    let end = |node| if let program::Node::Place(place) = node { place.offset + place.ty.bits } else { 0 };
    program::Node::Expr(test).descendants().map(end).fold(0, usize::max)
}

/// A condition that can be tried on a state of which only the first bits are known.
enum Partial {
    /// With the number of bits that it needs.
    Leaf(usize, Condition),
    /// A conjunction or, if the flag is set, a disjunction.
    Junction(bool, Vec<Partial>),
}

impl Partial {
    fn new(test: &Expr, negated: bool) -> Partial {
        let parts = |all: &[Expr]| all.iter().map(|part| Partial::new(part, negated)).collect();
        match test {
            Expr::Not(inner) => Partial::new(inner, !negated),
            Expr::And(all) => Partial::Junction(negated, parts(all)),
            Expr::Or(all) => Partial::Junction(!negated, parts(all)),
            _ => {
                let needed = bits_needed(test);
                let test = if negated { test.clone().negated() } else { test.clone() };
                Partial::Leaf(needed, Condition { frame: Default::default(), test })
            }
        }
    }

    /// The numbers of known bits at which more of it can be evaluated.
    fn stages(&self) -> Vec<usize> {
        match self {
            Partial::Leaf(needed, _) => vec![*needed],
            Partial::Junction(_, parts) => parts.iter().flat_map(Partial::stages).sorted().dedup().collect(),
        }
    }

    fn conjuncts(self) -> Vec<Partial> {
        match self {
            Partial::Junction(false, parts) => parts.into_iter().flat_map(Partial::conjuncts).collect(),
            other => vec![other],
        }
    }

    /// A fault counts only once the whole state is known, since an earlier part may yet guard against it.
    fn may_hold(&self, evaluator: &mut Evaluator, state: &[u64], known: usize) -> bool {
        match self {
            Partial::Leaf(needed, condition) => *needed > known || evaluator.holds(condition, state).unwrap_or(true),
            Partial::Junction(true, parts) => parts.iter().any(|part| part.may_hold(evaluator, state, known)),
            Partial::Junction(false, parts) => parts.iter().all(|part| part.may_hold(evaluator, state, known)),
        }
    }
}

impl<'t> Reader<'t> {
    /// The start states, end to end.
    pub(super) fn starts(&mut self, model: &'t Node<'t>, variables: &[Variable]) -> Outcome<Vec<u64>> {
        let block = match model.all(Rule::init).at_most_one() {
            Ok(Some(block)) => block,
            Ok(None) => return self.declared_start(variables),
            Err(several) => return several.last().unwrap_or(model).refuse("a model has only one `init` block"),
        };
        if let Some((_, site)) = variables.iter().find_map(|variable| variable.stated.as_ref()) {
            return Err(site.diagnostic("a model with an `init` block gives no variable an initial value"));
        }
        let test = self.test(block.last())?;
        let starts = self.satisfying(&test, variables, block)?;
        self.initial = Some(test);
        if starts.is_empty() { block.refuse("no state satisfies this") } else { Ok(starts) }
    }

    fn declared_start(&mut self, variables: &[Variable]) -> Outcome<Vec<u64>> {
        let (mut state, mut equations) = (vec![0; self.program.words()], Vec::new());
        for variable in variables {
            let (value, site) = variable.stated.clone().unwrap_or((variable.default, variable.place.site.clone()));
            variable
                .write(value, &mut state)
                .ok_or_else(|| site.diagnostic(format!("the value {value} is out of range")))?;
            equations.push(Expr::compare(Comparison::Equal, value_of(&variable.place), Expr::integer(value)));
        }
        self.initial = Some(super::term::junction(false, equations));
        Ok(state)
    }

    fn satisfying(&self, test: &Expr, variables: &[Variable], block: &Node) -> Outcome<Vec<u64>> {
        let conjuncts = if let Expr::And(all) = test { all } else { std::slice::from_ref(test) };
        let by_end = conjuncts.iter().into_group_map_by(|conjunct| bits_needed(conjunct));
        let about = |Place { offset, ty, .. }: &Place| by_end.get(&(offset + ty.bits)).into_iter().flatten().copied();
        let candidates = variables.iter().map(|variable| variable.candidates(about(&variable.place))).collect_vec();
        let parts = Partial::new(test, false).conjuncts();
        let due =
            parts.iter().flat_map(|part| part.stages().into_iter().map(move |known| (known, part))).into_group_map();
        let whole = Condition { frame: Default::default(), test: test.clone() };
        let (mut evaluator, mut state, mut starts) =
            (Evaluator::new(&self.program), vec![0; self.program.words()], Vec::new());
        // The values left to try for each variable that has one, after a first entry that stands for none.
        let mut untried = vec![0..=0];
        while let Some(values) = untried.last_mut() {
            crate::budget::spend(1);
            let Some(value) = values.next() else {
                untried.pop();
                continue;
            };
            let known = untried.len().checked_sub(2).map_or(0, |position| {
                variables[position].write(value, &mut state);
                self.program.variables[position].end()
            });
            match candidates.get(untried.len() - 1) {
                Some(values) => {
                    let mut parts = due.get(&known).into_iter().flatten();
                    untried
                        .extend(parts.all(|part| part.may_hold(&mut evaluator, &state, known)).then(|| values.clone()));
                }
                None if evaluator.holds(&whole, &state).map_err(|fault| fault.site.diagnostic(fault.message))? => {
                    starts.extend(&state)
                }
                None => {}
            }
            if starts.len() > limits::START_WORDS {
                return block.refuse(format!("the start states pass the limit of {} MiB", limits::START_WORDS >> 17));
            }
        }
        Ok(starts)
    }
}
