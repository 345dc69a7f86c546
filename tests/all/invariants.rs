//! The strategies that stand on the solver, against enumeration on random systems.

use std::collections::HashSet;

use alv::budget::{self, MILLISECOND};
use alv::model::{Action, Formula, Role, Run, Sort, State, System, Var};
use alv::presburger::{Constraint, Dim, Int};
use alv::verify::safety::{Answer, Question, Strategy, certify, enumerate, guess, pdr, scout, unroll};
use fastrand::Rng;
use itertools::Itertools;

use crate::smt::{enumerated, system_of, term};

/// The variables are two integers, a location, a flag, and an integer input.
const INPUT: Dim = 8;

fn random_test(random: &mut Rng, input: i32) -> Formula {
    let sum = term(&[(0, random.i32(-2..3)), (2, random.i32(-1..2)), (INPUT, input)], random.i32(-3..4));
    let atom = match random.u32(..7) {
        0 => Formula::flag(6),
        1 => Formula::is(4, random.u32(..3)),
        2 => Constraint::multiple_of(random.i32(2..4).into(), sum).into(),
        3 => Constraint::zero(sum).into(),
        _ => Constraint::non_negative(sum).into(),
    };
    atom.negated_if(random.bool())
}

fn between(dim: Dim, low: i32, high: i32) -> Formula {
    Formula::all([term(&[(dim, 1)], -low), term(&[(dim, -1)], high)].map(|side| Constraint::non_negative(side).into()))
}

fn random_update(random: &mut Rng, var: Var) -> Formula {
    let sum =
        [(var.next(), -1), (var.now(), 1), (random.u32(..2) * 2, random.i32(-2..3) / 2), (INPUT, random.i32(..) % 2)];
    match (var.0, random.u32(..6)) {
        (_, 0) => random_test(random, 0).select(random_update(random, var), random_update(random, var)),
        (0 | 1, 1) => Constraint::non_negative(term(&sum, 1)).into(),
        (0 | 1, _) => Constraint::zero(term(&sum, random.i32(-1..3))).into(),
        (2, choice) => Formula::is(var.next(), random.u32(..3)).negated_if(choice == 1),
        _ => Formula::flag(var.next()).iff(random_test(random, 1)),
    }
}

fn random_system(random: &mut Rng) -> System {
    let mut system = system_of([Sort::Integer, Sort::Integer, enumerated(3), Sort::Boolean, Sort::Integer]);
    system.variables[4].role = Role::Input;
    system.restrict = between(0, -1, 4).and(between(2, 0, 3));
    system.initial = Formula::all([between(0, 0, 0), between(2, 0, random.i32(0..2)), Formula::is(4, 0)]);
    for name in 0..random.u32(1..5) {
        let writes = (0..4).map(Var).filter(|_| random.bool()).collect_vec();
        let mut parts = vec![between(INPUT, 0, 1), random_test(random, 1).or(random_test(random, 0))];
        parts.extend(random.bool().then(|| Formula::is(4, random.u32(..3))));
        parts.extend(writes.iter().map(|&var| random_update(random, var)));
        system.actions.push(Action { name: format!("a{name}"), formula: Formula::all(parts), writes, place: None });
    }
    system
}

fn holds(formula: &Formula, state: &State) -> bool {
    formula.holds_at(|dim| state[Var::of(dim).index()].clone())
}

fn is_step(action: &Action, from: &State, to: &State) -> bool {
    (0..4).all(|var| action.writes.contains(&Var(var)) || from[var as usize] == to[var as usize])
        && action
            .formula
            .holds_at(|dim| if Var::is_next(dim) || dim == INPUT { to } else { from }[Var::of(dim).index()].clone())
}

/// All states inside `restrict`, with the positions of the successors of each.
fn graph(system: &System) -> Vec<(State, Vec<usize>)> {
    let values = [-1..=4, 0..=3, 0..=2, 0..=1, 0..=1].into_iter().multi_cartesian_product();
    let states: Vec<State> = values.map(|values| values.into_iter().map(Int::from).collect()).collect();
    let successors = |from| states.iter().positions(|to| system.actions.iter().any(|a| is_step(a, from, to))).collect();
    states.iter().map(|state| (state.clone(), successors(state))).collect()
}

fn is_inductive(system: &System, graph: &[(State, Vec<usize>)], invariant: &Formula) -> bool {
    let inside = graph.iter().map(|(state, _)| holds(invariant, state)).collect_vec();
    graph.iter().zip(&inside).all(|((state, successors), &within)| {
        if within { successors.iter().all(|&next| inside[next]) } else { !holds(&system.initial, state) }
    })
}

fn is_counterexample(system: &System, bad: &Formula, run: &Run) -> bool {
    let mut state = &run.start;
    let mut steps = run.legs.iter().flat_map(|leg| &leg.steps);
    holds(&system.initial, state)
        && steps.all(|step| {
            let before = std::mem::replace(&mut state, &step.state);
            holds(&system.restrict, state) && is_step(&system.actions[step.action.unwrap()], before, state)
        })
        && holds(bad, state)
}

#[test]
fn answers_agree_with_enumeration() {
    let (mut random, mut verdicts) = (Rng::with_seed(3), HashSet::new());
    for round in crate::seeds(0..40) {
        let system = random_system(&mut random);
        let graph = graph(&system);
        let bad = Formula::all((0..3).map(|_| random_test(&mut random, 0))).and(!system.initial.clone());
        let mut question = Question { system: &system, bad, known: Formula::constant(true) };
        let proves = |invariant: &Formula, bad: &Formula| {
            is_inductive(&system, &graph, invariant) && !graph.iter().any(|(s, _)| holds(invariant, s) && holds(bad, s))
        };
        let claim = !question.bad.clone();
        assert_eq!(certify(&question, &claim), proves(&claim, &question.bad), "round {round}");
        let conserved = alv::verify::conserved::invariants(&system, u64::MAX);
        assert!(is_inductive(&system, &graph, &conserved), "round {round}");
        if round % 3 == 0 {
            question.known = conserved;
        }
        let mut safe = false;
        for (strategy, proves_safety) in [(pdr as Strategy, true), (guess, true), (enumerate, true), (unroll, false)] {
            budget::attempt(random.u64(..3000), || strategy(&question));
            match budget::attempt(if safe && !proves_safety { 5 } else { 2000 } * MILLISECOND, || strategy(&question))
                .flatten()
            {
                Some(Answer::Safe(invariant)) => {
                    assert!(certify(&question, &invariant), "round {round}");
                    assert!(proves(&invariant.and(question.known.clone()), &question.bad), "round {round}");
                    safe = true;
                }
                Some(Answer::Unsafe(run)) => assert!(is_counterexample(&system, &question.bad, &run), "round {round}"),
                None => assert!(safe && !proves_safety, "round {round}"),
            }
        }
        // It need not find a run, but the one that it finds is real.
        if let Some(Answer::Unsafe(run)) = budget::attempt(5 * MILLISECOND, || scout(&question)).flatten() {
            assert!(is_counterexample(&system, &question.bad, &run), "round {round}");
        }
        verdicts.insert(safe);
    }
    assert_eq!(verdicts.len(), 2);
}
