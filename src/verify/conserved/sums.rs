//! Sums that no step changes, or changes only by multiples of a number.
//!
//! They are the laws of the lattice that the differences between initial states, and the changes that steps make,
//! generate. A step that clears a flag without reading it, as `busy' = false`, would hide `busy = writers`. So it is
//! assumed that such a step does change the flag, and the assumption stays only if the sums then imply it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cases::{Case, Cases};
use super::counting;
use crate::budget;
use crate::model::{Formula, Var};
use crate::presburger::{Column, Constraint, Dim, Int, Lattice, Linear, Polyhedron, Simplex};

/// After this many rounds of withdrawing assumptions, the rest go too.
const MOST_ROUNDS: usize = 3;
/// Longer laws are too costly to add to each case.
const HANDY_TERMS: usize = 12;

/// In the case at this position, the indicator is assumed to have this value before the step.
#[derive(Clone, Copy)]
struct Assumption {
    case: usize,
    indicator: Dim,
    value: bool,
}

/// `known` holds in every reachable state.
pub fn sums(cases: &Cases, known: &[Constraint]) -> Vec<Formula> {
    let (mut assumptions, mut rounds) = (assumptions(cases), 0);
    loop {
        let (laws, steps) = laws(cases, assuming(cases, &assumptions));
        let (laws, formulas) = counting::formulas(cases, laws);
        let count = assumptions.len();
        if count > 0 {
            let mut states = States::new(cases, laws.iter().chain(known));
            assumptions.retain(|assumption| states.imply(cases, assumption));
        }
        if assumptions.len() == count {
            let is_sound = are_inductive(&laws, &cases.initial, &steps);
            debug_assert!(is_sound);
            return if is_sound { formulas } else { Vec::new() };
        }
        rounds += 1;
        assumptions.retain(|_| rounds < MOST_ROUNDS);
    }
}

fn fixed(set: &Polyhedron, dim: Dim) -> Option<&Int> {
    let [least, most] = set.range(dim);
    least.filter(|_| least == most)
}

fn assumptions(cases: &Cases) -> Vec<Assumption> {
    let is_flag = |dim| cases.meaning(dim).is_some_and(|(var, _)| cases.dims_of(var).count() == 1);
    let candidates = cases.steps.iter().enumerate().flat_map(|(case, Case { steps, written })| {
        let unread = written.iter().filter(move |&&dim| is_flag(dim) && !steps.mentions(dim));
        unread
            .filter_map(move |&dim| Some(Assumption { case, indicator: dim, value: fixed(steps, dim + 1)?.is_zero() }))
    });
    candidates.collect()
}

fn assuming(cases: &Cases, assumptions: &[Assumption]) -> Vec<Case> {
    let narrow = |(at, Case { steps, written }): (usize, &Case)| {
        let own = assumptions[assumptions.partition_point(|a| a.case < at)..].iter().take_while(|a| a.case == at);
        let steps = steps.with(own.map(|a| Constraint::zero(Linear::dim(a.indicator).plus(-Int::from(a.value)))))?;
        Some(Case { steps, written: written.clone() })
    };
    cases.steps.iter().enumerate().filter_map(narrow).collect()
}

/// The laws, and the cases narrowed by those laws on which they rely.
fn laws(cases: &Cases, steps: Vec<Case>) -> (Vec<Constraint>, Vec<Case>) {
    let Some(first) = cases.initial.first() else { return Default::default() };
    let mut lattice = initial_lattice(cases, first);
    let (mut steady, varying): (Vec<_>, Vec<_>) = steps.into_iter().partition(|case| changes(case).nth(1).is_none());
    for change in steady.iter().flat_map(changes) {
        lattice.add_step(&change);
    }
    // How much a transfer or a copy changes depends on the state, and so on the laws themselves.
    let is_handy = |law: &&Constraint| {
        law.term.terms().len() <= HANDY_TERMS && law.term.dims().all(|dim| dim < cases.first_indicator())
    };
    loop {
        let (mut narrowed, mut is_stable) = (Vec::new(), true);
        for Case { steps, written } in &varying {
            let laws =
                steps.dims().chain(written.iter().copied()).flat_map(|dim| lattice.laws_on(dim)).filter(is_handy);
            let Some(steps) = steps.with(laws.map(|law| law.through(|dim| first.sample(dim)))) else { continue };
            let case = Case { steps, written: written.clone() };
            changes(&case).for_each(|change| is_stable &= !lattice.add_step(&change));
            narrowed.push(case);
        }
        if is_stable {
            steady.extend(narrowed);
            return (lattice.laws().map(|law| law.through(|dim| first.sample(dim))).collect(), steady);
        }
    }
}

fn initial_lattice(cases: &Cases, first: &Polyhedron) -> Lattice {
    let dims = cases.system.vars().flat_map(|var| cases.dims_of(var));
    let dims = dims.filter(|&dim| cases.initial.iter().all(|set| set.mentions(dim)));
    let mut lattice = Lattice::new(dims, cases.first_indicator());
    for set in &cases.initial {
        let across = Linear::new(first.dims().map(|dim| (dim, set.sample(dim) - first.sample(dim))), Int::ZERO);
        for step in set.steps().iter().chain([&across]) {
            lattice.add_step(step);
        }
    }
    lattice
}

/// One change that the case makes, and then steps that generate the differences between any two.
fn changes(case: &Case) -> impl Iterator<Item = Linear> {
    let Case { steps, written } = case;
    let change = |step: Linear| {
        let part = |(dim, c): (Dim, Int)| (Var::of(dim).now(), if Var::is_next(dim) { c } else { -c });
        Linear::new(step.into_terms().into_iter().map(part).filter(|term| case.writes(term.0)), Int::ZERO)
    };
    let sample = Linear::new(steps.dims().map(|dim| (dim, steps.sample(dim))), Int::ZERO);
    let free =
        written.iter().filter(|&&dim| !steps.mentions(dim) || !steps.mentions(dim + 1)).map(|&dim| Linear::dim(dim));
    let differences = steps.steps().into_iter().map(change).filter(|change| !change.terms().is_empty());
    [change(sample)].into_iter().chain(differences).chain(free)
}

/// Checks the lattice's work by other means.
fn are_inductive(laws: &[Constraint], initial: &[Polyhedron], steps: &[Case]) -> bool {
    let uses = laws.iter().enumerate().flat_map(|(at, law)| law.term.dims().map(move |dim| (dim, at))).into_group_map();
    let keeps = |case: &Case| {
        let mut touched = case.written.iter().filter_map(|dim| uses.get(dim)).flatten().sorted().dedup();
        touched.all(|&at| {
            let written = case.written.iter().filter_map(|&dim| Some((dim, laws[at].term.coefficient(dim)?.clone())));
            let part = Linear::new(written, Int::ZERO);
            case.steps.entails(&laws[at].with_term(&case.after(&part) - &part))
        })
    };
    initial.iter().all(|set| laws.iter().all(|law| set.entails(law))) && steps.iter().all(keeps)
}

/// The rational states that satisfy some facts.
struct States {
    simplex: Simplex,
    columns: FxHashMap<Dim, Column>,
}

impl States {
    fn new<'a>(cases: &Cases, facts: impl Iterator<Item = &'a Constraint>) -> States {
        let mut states = States { simplex: Simplex::default(), columns: FxHashMap::default() };
        for fact in facts.filter(|fact| fact.is_equality() || fact.is_inequality()) {
            let bound = -&fact.term.constant;
            states.add(&fact.term, [Some(&bound), fact.is_equality().then_some(&bound)]);
        }
        for var in cases.system.vars().filter(|&var| cases.system.variable(var).sort.size().is_some()) {
            cases.dims_of(var).for_each(|dim| states.add(&Linear::dim(dim), [Some(&Int::ZERO), None]));
            states.add(&Linear::new(cases.dims_of(var).map(|dim| (dim, Int::ONE)), Int::ZERO), [None, Some(&Int::ONE)]);
        }
        states
    }

    /// Bounds a term, without its constant.
    fn add(&mut self, term: &Linear, range: [Option<&Int>; 2]) {
        let column = match &term.terms().iter().map(|(dim, c)| (self.column(*dim), c.clone())).collect_vec()[..] {
            [(column, c)] if c.is_one() => *column,
            terms => self.simplex.row(terms),
        };
        self.confine(column, range);
    }

    fn column(&mut self, dim: Dim) -> Column {
        *self.columns.entry(dim).or_insert_with(|| self.simplex.column())
    }

    /// Whether that is not plainly impossible.
    fn confine(&mut self, column: Column, range: [Option<&Int>; 2]) -> bool {
        let mut bounds =
            range.into_iter().zip([false, true]).filter_map(|(bound, upper)| Some((bound?.clone(), upper)));
        bounds.all(|(bound, upper)| self.simplex.assert_bound(column, upper, bound, 0).is_ok())
    }

    /// Whether the assumption holds in each of these states in which its case can begin.
    fn imply(&mut self, cases: &Cases, assumption: &Assumption) -> bool {
        let (steps, opposite) = (&cases.steps[assumption.case].steps, Int::from(!assumption.value));
        let ranges =
            steps.dims().map(|dim| (dim, steps.range(dim))).chain([(assumption.indicator, [Some(&opposite); 2])]);
        let mut ranges =
            ranges.filter_map(|(dim, range)| Some((*self.columns.get(&dim)?, range))).collect_vec().into_iter();
        budget::spend(steps.dims().len());
        self.simplex.push();
        let can_fail = ranges.all(|(column, range)| self.confine(column, range)) && self.simplex.check().is_ok();
        self.simplex.pop(1);
        !can_fail
    }
}
