//! Until without a bound, one strongly connected component at a time, successors first.
//!
//! A component whose exits all have one value has that value, which settles the probabilities 0 and 1
//! on the graph alone. Any other is solved by elimination, or by iterating a lower and an upper bound
//! until they meet, whichever ends first. Both come with a bound on their error.

use std::cell::OnceCell;

use super::eliminate::{eliminate, thrifty_order};
use super::graph::States;
use super::matrix::Matrix;
use super::number::{Value, Wide};
use crate::budget;
use crate::presburger::Rational;

/// Iteration ends when the bounds are this close, relatively.
const PRECISION: f64 = 1e-13;
/// Bounds that stop further apart than this are a last resort.
const STALLED: f64 = 1e-9;
/// Bounds that differ by less than this times the precision have met, whatever their ratio.
const NEGLIGIBLE: f64 = 1e-282;

pub trait Solvable: Value {
    /// The values of a component whose exits differ, and the error that this adds, in steps.
    fn solve(component: &Component<Self>, step_error: f64) -> (Vec<Self>, f64);
}

/// States that all reach each other, and whose other successors have their values.
pub struct Component<'c, V: Value> {
    pub states: &'c [u32],
    pub matrix: &'c Matrix<V::Chance>,
    pub values: &'c [V],
    unsolved: &'c States,
    /// For each of `states`, its position there.
    marks: &'c [u32],
}

impl<V: Value> Component<'_, V> {
    /// The position of a successor, unless it is an exit.
    #[inline]
    pub fn position(&self, target: u32) -> Option<usize> {
        self.unsolved.contains(target as usize).then(|| self.marks[target as usize] as usize)
    }

    fn targets(&self) -> impl Iterator<Item = u32> {
        self.states.iter().flat_map(|&state| self.matrix.row(state as usize).0).copied()
    }
}

struct Solver<'s, V: Value> {
    matrix: &'s Matrix<V::Chance>,
    values: &'s mut [V],
    step_error: f64,
    unsolved: States,
    /// For an unsolved state, its position on the stack plus one, or zero. For a solved one, its error in steps.
    marks: Vec<u32>,
    worst: u32,
}

/// Gives the `moving` states their values, and returns the largest error, in steps.
/// Those that never leave the moving states keep the values that they have, which are all the same.
pub fn solve<V: Solvable>(matrix: &Matrix<V::Chance>, moving: States, values: &mut [V], step_error: f64) -> f64 {
    let marks = vec![0; values.len()];
    let mut solver = Solver { matrix, values, step_error, unsolved: moving.clone(), marks, worst: 0 };
    let mut search = Search::default();
    for root in moving.ones() {
        if solver.unsolved.contains(root) {
            search.run(root as u32, &mut solver);
        }
    }
    if solver.worst == u32::MAX { f64::INFINITY } else { solver.worst.into() }
}

/// The path-based search for components.
#[derive(Default)]
struct Search {
    stack: Vec<u32>,
    /// The positions on the stack where a component may begin.
    boundaries: Vec<u32>,
    /// Each state being visited, with the number of its transitions that are done.
    path: Vec<(u32, u32)>,
}

impl Search {
    fn enter(&mut self, state: u32, marks: &mut [u32]) {
        self.boundaries.push(self.stack.len() as u32);
        self.stack.push(state);
        marks[state as usize] = self.stack.len() as u32;
        self.path.push((state, 0));
    }

    fn run<V: Solvable>(&mut self, root: u32, solver: &mut Solver<V>) {
        self.enter(root, &mut solver.marks);
        'path: while let Some((state, done)) = self.path.last_mut() {
            for &target in &solver.matrix.row(*state as usize).0[*done as usize..] {
                *done += 1;
                match solver.unsolved.contains(target as usize).then(|| solver.marks[target as usize]) {
                    Some(0) => {
                        self.enter(target, &mut solver.marks);
                        continue 'path;
                    }
                    Some(mark) => while self.boundaries.pop_if(|boundary| *boundary >= mark).is_some() {},
                    None => {}
                }
            }
            budget::spend(1 + *done as usize / 16);
            let position = solver.marks[*state as usize] - 1;
            self.path.pop();
            if self.boundaries.pop_if(|boundary| *boundary == position).is_some() {
                solver.settle(&mut self.stack[position as usize..]);
                self.stack.truncate(position as usize);
            }
        }
    }
}

impl<V: Solvable> Solver<'_, V> {
    fn settle(&mut self, states: &mut [u32]) {
        // States found last come first, an order in which elimination fills in little.
        states.sort_unstable_by(|a, b| b.cmp(a));
        states.iter().zip(0..).for_each(|(&state, position)| self.marks[state as usize] = position);
        let component = Component {
            states,
            matrix: self.matrix,
            values: self.values,
            unsolved: &self.unsolved,
            marks: &self.marks,
        };
        let (mut exit, mut exits_differ, mut has_cycle, mut error) = (None, false, false, 0);
        for target in component.targets() {
            if component.position(target).is_some() {
                has_cycle = true;
            } else {
                let value = &self.values[target as usize];
                exits_differ |= *exit.get_or_insert(value) != value;
                error = error.max(self.marks[target as usize]);
            }
        }
        if !exits_differ {
            if let Some(value) = exit.cloned() {
                states.iter().for_each(|&state| self.values[state as usize] = value.clone());
            }
        } else if has_cycle {
            let (values, steps) = V::solve(&component, self.step_error);
            states.iter().zip(values).for_each(|(&state, value)| self.values[state as usize] = value);
            error = error.saturating_add(steps.ceil() as u32);
        } else {
            let (targets, chances) = self.matrix.row(states[0] as usize);
            self.values[states[0] as usize] = V::expected(targets, chances, self.values);
            error = error.saturating_add(1);
        }
        for &state in &*states {
            self.unsolved.remove(state as usize);
            self.marks[state as usize] = error;
        }
        self.worst = self.worst.max(error);
    }
}

impl Solvable for bool {
    fn solve(component: &Component<bool>, _: f64) -> (Vec<bool>, f64) {
        (vec![true; component.states.len()], 0.0)
    }
}

impl Solvable for Rational {
    fn solve(component: &Component<Rational>, _: f64) -> (Vec<Rational>, f64) {
        (
            eliminate(component, &thrifty_order(component).0, Rational::clone)
                .expect("fractions are never too small")
                .0,
            0.0,
        )
    }
}

impl Solvable for f64 {
    fn solve(component: &Component<f64>, step_error: f64) -> (Vec<f64>, f64) {
        // Changing the rows of n states by a factor of 1 + e changes the result by (1 + e)^2n at most.
        let eliminating = |order: &[u32]| {
            let (values, roundings) = eliminate(component, order, |&chance| chance).unwrap_or_else(|| {
                let wide = eliminate(component, order, |&chance| Wide::new(chance, 0)).expect("these never underflow");
                (wide.0.iter().map(Wide::narrow).collect(), wide.1)
            });
            let steps = 2.0 * component.states.len() as f64 + 2.0 * roundings as f64 * f64::EPSILON / step_error;
            (values, steps)
        };
        let as_found = || eliminating(&(0..component.states.len() as u32).collect::<Vec<_>>());
        if component.states.len() <= 64 {
            return as_found();
        }
        let order = OnceCell::new();
        let order = || order.get_or_init(|| thrifty_order(component));
        let by_elimination = || eliminating(&order().0);
        let mut bounds = vec![(0.0, 1.0); component.states.len()];
        let sweep_work = component.targets().count() as u64 / 32 + 1;
        for sweeps in (0..).map(|round| 64 << round) {
            if (0..sweeps).any(|_| !tighten(component, &mut bounds, step_error, sweep_work)) {
                break;
            }
            // An order is worth finding only if the first attempt fails.
            let solved = match sweeps {
                64 => budget::attempt(sweeps * sweep_work, as_found),
                _ if order().1 < 32 * sweeps * sweep_work => budget::attempt(u64::MAX, by_elimination),
                _ => budget::attempt(sweeps * sweep_work, by_elimination),
            };
            if let Some(solved) = solved {
                return solved;
            }
        }
        let gap = bounds.iter().map(|(low, high)| (high - low) / (low + NEGLIGIBLE)).fold(0.0, f64::max);
        // Where escapes are rare, rounding outwards stops the bounds before they meet.
        let eliminated = (gap > STALLED).then(|| budget::attempt(u64::MAX, by_elimination)).flatten();
        eliminated
            .unwrap_or_else(|| (bounds.iter().map(|&(low, high)| f64::midpoint(low, high)).collect(), gap / step_error))
    }
}

/// One sweep that rounds outwards, so that the bounds stay bounds. Says whether another is of use.
fn tighten(component: &Component<f64>, bounds: &mut [(f64, f64)], step_error: f64, work: u64) -> bool {
    let (mut is_wide, mut has_moved) = (false, false);
    budget::spend(work as usize);
    for (position, &state) in component.states.iter().enumerate() {
        let (targets, chances) = component.matrix.row(state as usize);
        let (low, high) = targets.iter().zip(chances).fold((0.0, 0.0), |sums, (&target, chance)| {
            let exit = || (component.values[target as usize], component.values[target as usize]);
            let (low, high) = component.position(target).map_or_else(exit, |position| bounds[position]);
            (sums.0 + chance * low, sums.1 + chance * high)
        });
        let old = bounds[position];
        let new = (old.0.max(low * (1.0 - step_error)), old.1.min(high * (1.0 + step_error)));
        is_wide |= new.1 - new.0 > PRECISION * (new.0 + NEGLIGIBLE);
        has_moved |= new != old;
        bounds[position] = new;
    }
    is_wide && has_moved
}
