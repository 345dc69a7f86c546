//! Satisfiability of a system's formulas.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Formula, Node, Sorts, State, System, cases};
use crate::budget::{self, MILLISECOND};
use crate::presburger::{Dim, Int};
use crate::smt::{Lit, Solver};

/// Most formulas are split into cases in less time than a solver takes to start.
const SPLIT_WORK: u64 = MILLISECOND / 4;
/// An equality of enumerations with more values than this gets clauses that carry a value across.
const FEW_VALUES: usize = 8;

pub fn is_satisfiable(sorts: &dyn Sorts, formula: &Formula) -> bool {
    let by_cases = || budget::attempt(SPLIT_WORK, || cases(sorts, formula).next().is_some());
    formula.as_constant().or_else(by_cases).unwrap_or_else(|| satisfy(sorts, formula).is_some())
}

/// A value for each dimension that makes the formula true, if there is one. `restrict` plays no part.
pub fn satisfy<'a>(sorts: &'a dyn Sorts, formula: &Formula) -> Option<impl Fn(Dim) -> Int + use<'a>> {
    let mut prover = Prover::new(sorts);
    prover.assert(formula);
    prover.solver.solve(&[]).then_some(move |dim| prover.value(dim))
}

/// An incremental solver for formulas. A dimension that is not known as finite is an integer or a boolean, as it is used.
pub struct Prover<'a> {
    sorts: &'a dyn Sorts,
    pub solver: Solver,
    /// A literal for each value of a finite dimension.
    choices: FxHashMap<Dim, Vec<Lit>>,
    /// Holding a formula keeps its id from being used again.
    encoded: FxHashMap<usize, (Formula, Lit)>,
}

impl<'a> Prover<'a> {
    pub fn new(sorts: &'a dyn Sorts) -> Prover<'a> {
        Prover { sorts, solver: Solver::default(), choices: FxHashMap::default(), encoded: FxHashMap::default() }
    }

    /// The literal that is true where the formula holds.
    pub fn literal(&mut self, formula: &Formula) -> Lit {
        if let Node::Is(dim, value) = formula.node() {
            return self.is(*dim, *value);
        }
        if let Some((_, lit)) = self.encoded.get(&formula.id()) {
            return *lit;
        }
        let parts: Vec<Lit> = formula.operands().iter().map(|part| self.literal(part)).collect();
        let lit = gate(&mut self.solver, formula.node(), &parts);
        self.encoded.insert(formula.id(), (formula.clone(), lit));
        self.link(lit, formula);
        lit
    }

    /// Where `lit` is true, so is the formula. If that equates two enumerations, either's value then gives the other's at once.
    fn link(&mut self, lit: Lit, formula: &Formula) {
        let Some([left, right]) = equated(formula) else { return };
        for value in 0..formula.operands().len() as u32 {
            let (left, right) = (self.is(left, value), self.is(right, value));
            self.solver.hint([!lit, !left, right]);
            self.solver.hint([!lit, left, !right]);
        }
    }

    /// The literal that is true where the finite `dim` has this value.
    pub fn is(&mut self, dim: Dim, value: u32) -> Lit {
        let values =
            self.choices.entry(dim).or_insert_with(|| self.solver.one_of(self.sorts.size(dim).unwrap_or(2) as usize));
        values.get(value as usize).copied().unwrap_or(Lit::FALSE)
    }

    /// Asserts the formula for all later queries.
    pub fn assert(&mut self, formula: &Formula) {
        self.assert_if(Lit::TRUE, formula);
    }

    /// Asserts the formula for the queries in which `switch`, made by [`Solver::fresh`], is true.
    pub fn assert_if(&mut self, switch: Lit, formula: &Formula) {
        for conjunct in formula.conjuncts() {
            let clause: Vec<Lit> = conjunct.disjuncts().into_iter().map(|part| self.literal(part)).collect();
            self.solver.add_clause_if(switch, &clause);
            self.link(switch, conjunct);
        }
    }

    /// Whether these formulas and the asserted ones can all hold.
    pub fn can_hold<'f>(&mut self, formulas: impl IntoIterator<Item = &'f Formula>) -> bool {
        let assumptions: Vec<Lit> = formulas.into_iter().map(|formula| self.literal(formula)).collect();
        self.solver.solve(&assumptions)
    }

    /// In the model of the last query, which lasts until the next formula is encoded.
    pub fn value(&self, dim: Dim) -> Int {
        self.choices.get(&dim).map_or_else(|| self.solver.value(dim), |values| self.solver.chosen(values).into())
    }

    /// The model's current values.
    pub fn state(&self, system: &System) -> State {
        budget::spend(system.variables.len() / 3);
        system.vars().map(|var| self.value(var.now())).collect()
    }
}

/// The dimensions of a formula that lists, for the first values in order, that both have that value.
fn equated(formula: &Formula) -> Option<[Dim; 2]> {
    let dims = |(part, value): (&Formula, u32)| match (part.node(), part.operands()) {
        (Node::And(_), [left, right]) => match (left.node(), right.node()) {
            (Node::Is(left, a), Node::Is(right, b)) if [*a, *b] == [value; 2] => Some([*left, *right]),
            _ => None,
        },
        _ => None,
    };
    let is_long = matches!(formula.node(), Node::Or(parts) if parts.len() > FEW_VALUES);
    is_long.then(|| formula.operands().iter().zip(0..).map(dims).all_equal_value().ok()?)?
}

/// The literal of any node but `Is`, given those of its operands.
pub fn gate(solver: &mut Solver, node: &Node, parts: &[Lit]) -> Lit {
    budget::spend(2);
    match node {
        Node::Constant(truth) => Lit::TRUE.negated_if(!truth),
        Node::Is(..) => unreachable!("finite dimensions are encoded by the caller"),
        Node::Holds(constraint) => solver.atom(constraint),
        Node::Not(_) => !parts[0],
        Node::And(_) => solver.and(parts.iter().copied()),
        Node::Or(_) => solver.or(parts.iter().copied()),
        Node::Iff(_) => solver.iff(parts[0], parts[1]),
    }
}
