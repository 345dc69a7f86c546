//! Upper bounds on a search, by collapsing states into one polyhedron for each cell and widening it.
//!
//! A cell is a set of control states. Above level 0 it is also one side of each comparison in the
//! guards and properties, which keeps the phases of a loop apart.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Symbolic;
use crate::budget;
use crate::model::{Formula, Node, Var};
use crate::presburger::{Constraint, Linear, Polyhedron, Relation};
use crate::sets::{Atom, Direction, Region};

/// For each level: how many comparisons split the cells, and how many rounds pass before widening.
const SCHEDULE: [(usize, usize); 4] = [(0, 2), (6, 2), (24, 3), (100, 8)];
pub const LEVELS: usize = SCHEDULE.len();

/// Inequalities taken from the system's own text.
pub struct Hints {
    /// One of each complementary pair, those of the properties first.
    pub comparisons: Vec<Constraint>,
    /// What widening keeps for as long as it holds.
    thresholds: Vec<Constraint>,
}

struct Cell {
    atom: Atom,
    growths: usize,
    changed: bool,
}

/// The cells in one atom of `within` and on one side of each comparison, with disjoint controls.
struct Class {
    bounds: Polyhedron,
    cells: Vec<Cell>,
}

type Classes = BTreeMap<(usize, Vec<bool>), Class>;

fn opposite(inequality: &Constraint) -> Constraint {
    Constraint::non_negative((-&inequality.term).plus(-1))
}

fn inequalities(constraint: &Constraint) -> Vec<Constraint> {
    match constraint.relation {
        Relation::NonNegative => vec![constraint.clone()],
        Relation::Zero => [constraint.term.clone(), -&constraint.term].map(Constraint::non_negative).into(),
        Relation::MultipleOf(_) => Vec::new(),
    }
}

/// The non-empty parts of `numbers` on each side of each comparison.
pub fn split(numbers: &Polyhedron, comparisons: &[Constraint]) -> Vec<(Vec<bool>, Polyhedron)> {
    let mut parts = vec![(Vec::new(), numbers.clone())];
    for comparison in comparisons {
        for at in 0..parts.len() {
            let (sides, numbers) = &mut parts[at];
            let side = comparison.holds_at(|dim| numbers.sample(dim));
            let [near, far] = if side {
                [comparison.clone(), opposite(comparison)]
            } else {
                [opposite(comparison), comparison.clone()]
            };
            let other = (!numbers.entails(&near))
                .then(|| numbers.with([far]))
                .flatten()
                .map(|other| ([&sides[..], &[!side]].concat(), other));
            sides.push(side);
            if let Some(other) = other {
                *numbers = numbers.with([near]).expect("the sample point is on this side");
                parts.push(other);
            }
        }
    }
    parts
}

impl Symbolic<'_> {
    pub(super) fn hints(&self) -> &Hints {
        self.hints.get_or_init(|| {
            let system = self.encoding.system;
            let on_state = |c: &&Constraint| {
                c.term.dims().all(|dim| !Var::is_next(dim) && self.encoding.layout.is_numeric(Var::of(dim)))
            };
            let written = |formulas: &mut dyn Iterator<Item = &Formula>| -> Vec<Constraint> {
                let atoms = formulas
                    .flat_map(Formula::subformulas)
                    .filter_map(|part| if let Node::Holds(c) = part.node() { Some(c) } else { None });
                atoms.filter(on_state).flat_map(inequalities).collect()
            };
            let mut tested = written(&mut self.setting.observed.iter().chain(&system.fairness));
            tested.extend(
                self.transitions.iter().flat_map(|t| t.numbers.constraints()).filter(on_state).flat_map(inequalities),
            );
            tested.extend(self.transitions.iter().flat_map(|t| {
                t.numbers.shadow(Var::is_next).constraints().iter().flat_map(inequalities).collect_vec()
            }));
            let everything = Atom::new(self.encoding.diagrams.constant(true), Polyhedron::universe());
            let results =
                self.transitions.iter().flat_map(|t| t.image(Direction::Forward, &everything)).map(|atom| atom.numbers);
            let results = results.flat_map(|numbers| numbers.constraints().iter().flat_map(inequalities).collect_vec());
            let results = results.collect_vec();
            // Which of two integers is the greater, or is so after some step, often decides which one ranks a loop.
            let few = self.encoding.layout.numeric().collect_vec();
            let pairs = few.iter().filter(|_| few.len() <= 3).array_combinations();
            tested.extend(pairs.map(|[a, b]| Constraint::at_most(&Linear::dim(a.now()), &Linear::dim(b.now()))));
            tested.extend(results.iter().filter(|c| few.len() <= 3 && c.term.terms().len() > 1).cloned());
            let comparisons: Vec<_> = tested.iter().map(|c| c.clone().max(opposite(c))).unique().collect();
            let both_sides = comparisons.iter().flat_map(|c| [c.clone(), opposite(c)]);
            let thresholds =
                both_sides.chain(results).chain(written(&mut [&system.initial].into_iter())).unique().collect();
            Hints { comparisons, thresholds }
        })
    }

    /// A subset of `within` that holds the part of `start` in it, and its own image there.
    pub(super) fn widened(&self, direction: Direction, start: &Region, within: &Region, level: usize) -> Region {
        let Hints { comparisons, thresholds } = self.hints();
        let (splits, delay) = SCHEDULE[level.min(LEVELS - 1)];
        let comparisons = &comparisons[..splits.min(comparisons.len())];
        let mut classes = Classes::new();
        let mut arrivals = start.atoms().to_vec();
        while !arrivals.is_empty() {
            let mut arrived = Classes::new();
            for (cell, atom) in arrivals.iter().flat_map(|atom| within.clip(atom)) {
                for (sides, numbers) in split(&atom.numbers, comparisons) {
                    let key = (cell, sides);
                    let part = atom.with_numbers(numbers);
                    if classes.get(&key).is_some_and(|class| class.holds(&part)) {
                        continue;
                    }
                    let class = arrived.entry(key).or_insert_with_key(|(_, sides)| {
                        let sides =
                            comparisons.iter().zip(sides).map(|(c, &side)| if side { c.clone() } else { opposite(c) });
                        Class {
                            bounds: within.atoms()[cell].numbers.with(sides).expect("it holds an atom"),
                            cells: Vec::new(),
                        }
                    });
                    class.absorb(part, |old, new| old.atom.numbers.hull(new));
                }
            }
            for (key, Class { bounds, cells }) in arrived {
                let class = classes.entry(key).or_insert_with(|| Class { bounds, cells: Vec::new() });
                for cell in cells {
                    class.absorb(cell.atom, |old, new| {
                        let hull = old.atom.numbers.hull(new);
                        if old.growths < delay { hull } else { old.atom.numbers.widened(&hull, thresholds) }
                    });
                }
            }
            let changed = classes
                .values_mut()
                .flat_map(|class| &mut class.cells)
                .filter_map(|cell| std::mem::take(&mut cell.changed).then_some(&cell.atom));
            let images = changed.flat_map(|atom| self.transitions.iter().flat_map(move |t| t.image(direction, atom)));
            arrivals = if direction == Direction::Forward {
                images.flat_map(|atom| self.forget(atom)).collect()
            } else {
                images.collect()
            };
        }
        classes.into_values().flat_map(|class| class.cells).map(|cell| cell.atom).collect()
    }
}

impl Class {
    fn holds(&self, atom: &Atom) -> bool {
        let holders =
            self.cells.iter().filter(|cell| atom.may_meet(&cell.atom) && atom.numbers.subset_of(&cell.atom.numbers));
        holders.fold(atom.control().clone(), |open, cell| &open - cell.atom.control()).is_false()
    }

    /// Grows each cell that shares control states with `atom`, for those states alone.
    fn absorb(&mut self, atom: Atom, grow: impl Fn(&Cell, &Polyhedron) -> Polyhedron) {
        budget::spend(1 + self.cells.len() / 8);
        let mut unseen = atom.control().clone();
        let mut grown = Vec::new();
        for cell in self.cells.iter_mut().filter(|cell| atom.may_meet(&cell.atom)) {
            let common = &unseen & cell.atom.control();
            unseen = &unseen - &common;
            if !common.is_false() && !atom.numbers.subset_of(&cell.atom.numbers) {
                let numbers = grow(cell, &atom.numbers).intersection(&self.bounds).expect("it holds the atom");
                cell.atom = Atom::new(cell.atom.control() - &common, cell.atom.numbers.clone());
                grown.push(Cell { atom: Atom::new(common, numbers), growths: cell.growths + 1, changed: true });
            }
        }
        grown.push(Cell { atom: Atom::new(unseen, atom.numbers), growths: 0, changed: true });
        self.cells.retain(|cell| !cell.atom.control().is_false());
        for new in grown.into_iter().filter(|cell| !cell.atom.control().is_false()) {
            match self.cells.iter_mut().find(|cell| cell.atom.numbers == new.atom.numbers) {
                Some(old) => {
                    *old = Cell {
                        atom: Atom::new(old.atom.control() | new.atom.control(), new.atom.numbers),
                        growths: old.growths.min(new.growths),
                        changed: true,
                    }
                }
                None => self.cells.push(new),
            }
        }
    }
}
