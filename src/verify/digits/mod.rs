//! A system in which each integer that is divided by a constant is kept as its quotient and its remainder.
//!
//! With `x` written as `k·q + r`, tests on `x div k` and `x % k` become bounds, and a step of `x` becomes a step of `r`
//! or a carry. Polyhedra would otherwise need a case for each remainder. The states correspond one to one.

mod restore;
mod rewrite;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::temporal::NARROW_BITS;
use crate::model::{Action, FairAction, Formula, Node, Simplifier, System, Var, is_satisfiable};
use crate::presburger::{Constraint, Dim, Int, Linear, Relation};
use crate::sets::Layout;
use rewrite::stated_range;

/// A case for each remainder of a smaller divisor costs little.
const LEAST_BASE: u32 = 5;
/// The terms of a longer sum are not split.
const MOST_TERMS: usize = 3;
/// An action is split by the carries of this many variables.
const MOST_CARRYING: usize = 3;

/// The variable itself comes to stand for its remainder.
struct Split {
    base: Int,
    /// `None` if it is always 0, as for the index of a ring buffer.
    quotient: Option<Var>,
}

pub struct Digits {
    splits: BTreeMap<Var, Split>,
    /// The quotients come after the original variables.
    pub system: Arc<System>,
    /// For each of its actions, the original one.
    origins: Vec<usize>,
}

/// The variables that a constraint divides, and by what: `k | x + …`, or `x - k·input` against a bound.
fn divisions(system: &System, constraint: &Constraint) -> Vec<(Var, Int)> {
    let (inputs, own): (Vec<_>, Vec<_>) =
        constraint.term.terms().iter().partition(|(dim, _)| system.is_input(Var::of(*dim)));
    let base = match &constraint.relation {
        Relation::MultipleOf(modulus) => Some(modulus.clone()),
        Relation::NonNegative => inputs.iter().map(|(_, factor)| factor.abs()).max(),
        Relation::Zero => None,
    };
    let base = base.filter(|base| *base >= LEAST_BASE.into() && own.len() <= MOST_TERMS);
    own.into_iter().filter_map(|(dim, _)| Some((Var::of(*dim), base.clone()?))).collect()
}

/// The largest divisor of each variable that the formulas divide.
pub(super) fn bases(system: &System, formulas: impl IntoIterator<Item = Formula>) -> BTreeMap<Var, Int> {
    let all = Formula::all(formulas);
    let divided = all.subformulas().flat_map(|part| match part.node() {
        Node::Holds(constraint) => divisions(system, constraint),
        _ => Vec::new(),
    });
    divided.sorted().collect()
}

impl Digits {
    /// Splits each integer by its largest divisor, unless `known` lets it go into BDDs. `None` if that splits none.
    pub fn of(system: &System, known: &Formula, observed: &[Formula]) -> Option<Digits> {
        let bases = bases(system, system.actions.iter().map(|action| &action.formula).chain(observed).cloned());
        let domain = system.restrict.clone().and(known.clone());
        let layout = (!bases.is_empty()).then(|| Layout::new(system, &domain, observed, NARROW_BITS))?;
        let (range, mut fresh) = (stated_range(&domain), (system.variables.len() as u32..).map(Var));
        let split = |(var, base): (Var, Int)| {
            let is_digit = range(var.now()).is_some_and(|[least, most]| !least.is_negative() && most < base);
            (var, Split { base, quotient: if is_digit { None } else { fresh.next() } })
        };
        let splits: BTreeMap<_, _> = bases.into_iter().filter(|(var, _)| layout.is_numeric(*var)).map(split).collect();
        (!splits.is_empty()).then(|| Digits::new(system, splits, range))
    }

    fn new(whole: &System, splits: BTreeMap<Var, Split>, range: impl Fn(Dim) -> Option<[Int; 2]>) -> Digits {
        let digits = Digits { splits, system: Arc::default(), origins: Vec::new() };
        let split = digits.quotients().map(|(var, ..)| var);
        let quotients = digits.quotients().filter_map(|(var, base, quotient)| {
            Some(Constraint::between(quotient.now(), range(var.now())?.map(|end| end.div_euclid(base))))
        });
        let ranges = Formula::all(quotients.flatten().map(Formula::from))
            .and(digits.ranges(digits.splits.keys().map(|var| var.now())));
        let mut system = System {
            variables: whole.vars().chain(split).map(|var| whole.variable(var).clone()).collect(),
            restrict: digits.rewritten(&whole.restrict).and(ranges),
            initial: digits.rewritten(&whole.initial),
            fairness: whole.fairness.iter().map(|states| digits.rewritten(states)).collect(),
            ..System::default()
        };
        let pieces = whole.actions.iter().map(|action| digits.by_carry(&system, action)).enumerate();
        let origins: Vec<usize>;
        (origins, system.actions) = pieces.flat_map(|(at, pieces)| std::iter::repeat(at).zip(pieces)).unzip();
        let fair_action = |fair: &FairAction| FairAction {
            actions: origins.iter().positions(|origin| fair.actions.contains(origin)).collect(),
            excused: digits.rewritten(&fair.excused),
        };
        system.fair_actions = whole.fair_actions.iter().map(fair_action).collect();
        Digits { system: Arc::new(system), origins, ..digits }
    }

    /// An action for each way in which `action` carries. Within one action, the cases would be merged again.
    fn by_carry(&self, system: &System, action: &Action) -> Vec<Action> {
        let written = action.writes.iter().filter_map(|var| Some((*var, self.splits.get(var)?.quotient)));
        let (remainders, quotients): (Vec<_>, Vec<_>) = written.unzip();
        let quotients = quotients.into_iter().flatten().collect_vec();
        let ranges = self.ranges(remainders.iter().flat_map(|var| [var.now(), var.next()]));
        let mut pieces = vec![self.rewritten(&action.formula).and(ranges)];
        for quotient in quotients.iter().take(MOST_CARRYING) {
            let carry =
                |by: i32| Constraint::equal(&Linear::dim(quotient.next()), &Linear::dim(quotient.now()).plus(by));
            let carries = [0, 1, -1].map(|by| Formula::from(carry(by)));
            let cases = |piece: Formula| {
                if is_satisfiable(system, &piece.clone().and(!Formula::any(carries.clone()))) {
                    return vec![piece];
                }
                let cases =
                    carries.iter().map(|carry| Simplifier::new(system, carry).simplified(&piece).and(carry.clone()));
                cases.filter(|case| is_satisfiable(system, case)).collect()
            };
            pieces = pieces.into_iter().flat_map(cases).collect();
        }
        let writes = action.writes.iter().copied().chain(quotients).sorted().collect_vec();
        pieces.into_iter().map(|formula| Action { formula, writes: writes.clone(), ..action.clone() }).collect()
    }

    /// Each variable that has a quotient, with its base and that quotient.
    fn quotients(&self) -> impl Iterator<Item = (Var, &Int, Var)> {
        self.splits.iter().filter_map(|(var, split)| Some((*var, &split.base, split.quotient?)))
    }

    fn ranges(&self, remainders: impl Iterator<Item = Dim>) -> Formula {
        let range = |dim: Dim| Constraint::between(dim, [Int::ZERO, &self.splits[&Var::of(dim)].base - Int::ONE]);
        Formula::all(remainders.flat_map(range).map(Formula::from))
    }
}
