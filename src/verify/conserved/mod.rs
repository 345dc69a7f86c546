//! Facts about all reachable states that follow from looking at each action alone: conserved sums and lasting bounds.
//!
//! The work grows about linearly with the size of a sparse system.

mod bounds;
mod cases;
mod counting;
mod sums;

use itertools::Itertools;

use crate::budget;
use crate::model::{Formula, System};
use bounds::Floor;
use cases::Cases;

/// A conjunction that holds initially and that every step keeps, given `restrict`. It has what `work` suffices for.
pub fn invariants(system: &System, work: u64) -> Formula {
    let (mut bounds, mut sums) = Default::default();
    budget::attempt(work, || {
        let cases = Cases::of(system);
        let floors = bounds::floors(&cases);
        bounds = floors.iter().filter(|floor| floor.is_news()).filter_map(Floor::constraint).collect_vec();
        sums = sums::sums(&cases, &floors.iter().filter_map(Floor::constraint).collect_vec());
    });
    Formula::all(sums.into_iter().chain(bounds.into_iter().map(Formula::from)))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::model::{Action, Node, Role, Sort, Var, Variable};
    use crate::presburger::examples::constraints;
    use crate::presburger::{Constraint, Int, Linear, Polyhedron};

    fn formula(text: &str) -> Formula {
        Formula::all(constraints(text).into_iter().map(Formula::from))
    }

    /// An action writes the variables whose next values it mentions.
    fn system(sorts: Vec<Sort>, initial: Formula, actions: impl IntoIterator<Item = Formula>) -> System {
        let variable = |sort| Variable { name: String::new(), sort, role: Role::State, place: None };
        let action = |formula: Formula| {
            let writes = formula.dims().into_iter().filter(|&dim| Var::is_next(dim)).map(Var::of).collect();
            Action { name: String::new(), formula, writes, place: None }
        };
        let (variables, actions) =
            (sorts.into_iter().map(variable).collect(), actions.into_iter().map(action).collect());
        System { variables, initial, actions, ..System::default() }
    }

    fn holds(formula: &Formula, state: &[i32]) -> bool {
        formula.holds_at(|dim| state[Var::of(dim).index()].into())
    }

    #[test]
    fn counters_keep_their_sum_their_parity_and_their_sign() {
        let actions = ["a >= 2, b = a - 2, d = c + 2", "d = 0, f = e + c", "e >= 2, f = e - 2, b = a + 2"];
        let found = invariants(
            &system(vec![Sort::Integer; 4], formula("a = g, g >= 1, c = 0, e = 0"), actions.map(formula)),
            u64::MAX,
        );
        let found = Polyhedron::new(found.conjuncts().into_iter().filter_map(|part| match part.node() {
            Node::Holds(constraint) => Some(constraint.clone()),
            _ => None,
        }));
        let expected = constraints("a + c + e = g, 2 | c, 2 | e, a >= 0, c >= 0, e >= 0, g >= 1");
        assert!(expected.iter().all(|c| found.as_ref().unwrap().entails(c)), "{found:?}");
    }

    #[test]
    fn a_lock_counts_its_holders() {
        let set = |var: u32, truth: bool| Formula::flag(Var(var).next()).negated_if(!truth);
        let is = |var: u32, truth: bool| Formula::flag(Var(var).now()).negated_if(!truth);
        let actions = (1..4).flat_map(|own| {
            let enter = [is(own, false), is(0, false), set(own, true), set(0, true)];
            [Formula::all(enter), Formula::all([is(own, true), set(own, false), set(0, false)])]
        });
        let found = invariants(
            &system(vec![Sort::Boolean; 4], Formula::all((0..4).map(|var| is(var, false))), actions),
            u64::MAX,
        );
        for state in (0..4).map(|_| 0..2).multi_cartesian_product() {
            assert_eq!(holds(&found, &state), state[0] == state[1] + state[2] + state[3]);
        }
    }

    #[test]
    fn the_laws_of_a_ring_stay_local() {
        let has = |dim: u32, truth: bool| Formula::flag(dim).negated_if(!truth);
        let flips = |var: u32, to: bool| has(Var(var).now(), !to).and(has(Var(var).next(), to));
        let seats = 30;
        let meal =
            |seat: u32, to: bool| Formula::all([seat, (seat + 1) % seats, seats + seat].map(|var| flips(var, to)));
        let actions = (0..seats).flat_map(|seat| [meal(seat, true), meal(seat, false)]);
        let initial = Formula::all((0..2 * seats).map(|var| has(Var(var).now(), false)));
        let found = invariants(&system(vec![Sort::Boolean; 2 * seats as usize], initial, actions), u64::MAX);
        assert_eq!(found.operands().iter().map(|law| law.dims().len()).collect_vec(), [3; 30]);
    }

    #[test]
    fn a_long_pipeline_takes_little_work() {
        let (length, counter) = (2000, |var: u32| Linear::dim(Var(var).now()));
        let moved = |var: u32, by: i32| Constraint::equal(&Linear::dim(Var(var).next()), &counter(var).plus(by));
        let pass = |var| [Constraint::non_negative(counter(var).plus(-1)), moved(var, -1), moved(var + 1, 1)];
        let initial = (0..length).map(|var| Constraint::zero(counter(var).plus(-Int::from(var == 0))).into());
        let actions = (0..length - 1).map(|var| Formula::all(pass(var).map(Formula::from)));
        let system = system(vec![Sort::Integer; length as usize], Formula::all(initial), actions);
        let found = invariants(&system, 100 * budget::MILLISECOND);
        assert!(
            found.holds_at(|dim| Int::from(dim == 700)) && !found.holds_at(|dim| Int::from(dim == 700 || dim == 8))
        );
    }

    #[test]
    fn the_floors_of_a_shift_register_take_little_work() {
        let (length, now, next) = (1000, |var| Linear::dim(Var(var).now()), |var| Linear::dim(Var(var).next()));
        let shifts = (1..length).map(|var| Constraint::equal(&next(var), &now(var - 1)));
        let action = Formula::all(shifts.chain([Constraint::non_negative(next(0))]).map(Formula::from));
        let initial = Formula::all((0..length).map(|var| Constraint::zero(now(var)).into()));
        let found =
            invariants(&system(vec![Sort::Integer; length as usize], initial, [action]), 50 * budget::MILLISECOND);
        let last = Var(length - 1).now();
        assert!(found.holds_at(Int::from) && !found.holds_at(|dim| -Int::from(dim == last)));
    }

    /// Over two integers, a boolean and a variable with three values.
    fn random_formula(random: &mut Rng, atoms: &[&str], next: u32, depth: usize) -> Formula {
        let mut part = || random_formula(random, atoms, next, depth.saturating_sub(1));
        let (a, b) = if depth > 0 { (part(), part()) } else { Default::default() };
        match random.u8(..if depth > 0 { 10 } else { 5 }) {
            0 => Formula::flag(4 + random.u32(..=next)).negated_if(random.bool()),
            1 => Formula::is(6 + random.u32(..=next), random.u32(..3)).negated_if(random.u8(..4) == 0),
            2..5 => formula(atoms[random.usize(..atoms.len())]),
            5 => a.or(b),
            6 if depth == 1 => a.iff(b),
            _ => a.and(b),
        }
    }

    #[test]
    fn random_systems_get_inductive_facts() {
        let updates =
            ["b = a + 1", "b = a - 1, d = c + 1", "d = c - 2", "b = 0, d = c + a", "a >= 1", "a <= c", "b = c"];
        let sorts = [Sort::Integer, Sort::Integer, Sort::Boolean, Sort::Enumerated(vec![String::new(); 3].into())];
        let states = [-2..3, -2..3, 0..2, 0..3].into_iter().multi_cartesian_product().collect_vec();
        let (mut random, mut informative) = (Rng::with_seed(6), 0);
        for round in 0..400 {
            let starts = [
                formula(["a = 0, c = 0", "a = c, a >= 1", "a = 1, 2 | c"][round % 3]),
                !Formula::flag(4),
                Formula::is(6, 0),
            ];
            let initial = Formula::all(starts)
                .or(random_formula(&mut random, &["a = 1"], 0, 1).and(Formula::constant(round % 7 == 0)));
            let mut system =
                system(sorts.to_vec(), initial, [(); 2].map(|()| random_formula(&mut random, &updates, 1, 2)));
            system.restrict = formula(["0 = 0", "a >= 0", "a + c <= 2"][random.usize(..3)]);
            let found = invariants(&system, u64::MAX);
            let allowed = states.iter().filter(|state| holds(&system.restrict, state));
            let (inside, outside): (Vec<_>, Vec<_>) = allowed.partition(|state| holds(&found, state));
            assert!(!outside.iter().any(|state| holds(&system.initial, state)), "round {round}");
            for (action, from, to) in itertools::iproduct!(&system.actions, &inside, &outside) {
                let keeps_rest =
                    system.vars().all(|var| action.writes.contains(&var) || from[var.index()] == to[var.index()]);
                let value = |dim| Int::from(if Var::is_next(dim) { to } else { from }[Var::of(dim).index()]);
                assert!(!(keeps_rest && action.formula.holds_at(value)), "round {round}");
            }
            informative += usize::from(!outside.is_empty());
        }
        assert!(informative > 200, "{informative}");
    }
}
