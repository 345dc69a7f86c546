//! What the constructor does: check the parameters and compute one initial state.
//!
//! The properties hold from every initial state, so where there are several, any one will do.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::roles::Role;
use super::solve::{Solver, Value};
use crate::model::{Formula, Role as Kind, System, Var, assignments};
use crate::presburger::{Constraint, Dim, Int, Linear};
use crate::source::Diagnostic;

pub struct Start {
    /// Over the parameters.
    pub admits: Formula,
    /// For every state variable but those that count an open number of threads.
    pub values: BTreeMap<Var, Value>,
    /// The variables that `initial` leaves a choice for.
    pub chosen: Vec<Var>,
    /// What the proofs assume of the numbers of threads.
    pub assumption: Option<String>,
}

/// Also gives each role its home and its limit. `solver` must assume nothing.
pub fn start(solver: &mut Solver<'_>, roles: &mut [Role]) -> Result<Start, Diagnostic> {
    let (system, spare) = (solver.system, solver.spare());
    let mut initial = system.starts();
    for position in roles.iter_mut().flat_map(|role| &mut role.positions).filter(|at| at.counter.is_none()) {
        position.idle = solver.projected(&initial, |dim| position.locals.contains(&Var::of(dim)));
    }
    let mut homes = BTreeSet::new();
    for role in roles.iter_mut().filter(|role| role.home.is_some() && !role.positions.is_empty()) {
        homes.insert(gather(solver, role, &mut initial)?);
    }
    let is_parameter = |dim: Dim| system.variables.get(Var::of(dim).index()).is_some_and(|v| v.role == Kind::Parameter);
    let is_given = |dim: Dim| is_parameter(dim) || homes.contains(&Var::of(dim)) || dim > spare;
    let domain = solver.projected(&initial, is_given);
    let admits = solver.projected(&domain, is_parameter);
    let admits = solver.simplified(&admits, &Formula::default()).unwrap_or(admits);
    let mut start = Start { admits, values: BTreeMap::new(), chosen: Vec::new(), assumption: None };

    let (assigned, _) = assignments(system, &initial);
    let states = system.vars().filter(|&var| system.variable(var).role == Kind::State);
    for var in states.sorted_by_key(|var| !homes.contains(var)) {
        let is_home = homes.contains(&var);
        let relation = match assigned.get(&var.now()).filter(|_| !is_home) {
            Some(value) => system.has_value(var.now(), value).and(domain.clone()),
            None => solver
                .projected(&initial, |dim| dim == var.now() || if is_home { is_parameter(dim) } else { is_given(dim) }),
        };
        let domain = if is_home { &start.admits } else { &domain };
        let is_open = solver.leaves_a_choice(&relation, var.now(), domain);
        if is_open && is_home {
            continue;
        }
        let value = solver.function(&relation, var.now(), domain, Linear::number(0));
        let value = value.map(|value| without_counts(value, &start.values));
        let value = value.filter(|value| solver.reads(value).iter().all(|var| is_parameter(var.now())));
        let value = value.ok_or_else(|| not_computable(system, var))?;
        if is_open {
            initial = initial.and(value.held_by(system, var.now()));
            start.chosen.push(var);
        }
        start.values.insert(var, value);
    }
    for role in roles.iter_mut() {
        if let Some(counter) = role.home.and_then(|home| role.positions.get(home)?.counter) {
            role.limit = start.values.get(&counter).cloned();
        }
    }
    start.assumption = assumption(solver, roles, &domain, &start);
    Ok(start)
}

/// `value` with the numbers of threads that parameters give in place of their counters.
fn without_counts(value: Value, known: &BTreeMap<Var, Value>) -> Value {
    let count = |dim: Dim| known.get(&Var::of(dim))?.as_term().cloned();
    match value {
        Value::Truth(truth) => Value::Truth(truth.substituted(count)),
        Value::Cases(cases) => {
            Value::Cases(cases.iter().map(|(when, term)| (when.substituted(count), term.substituted(count))).collect())
        }
    }
}

fn not_computable(system: &System, var: Var) -> Diagnostic {
    let variable = system.variable(var);
    let message = format!("the initial value of `{}` cannot be computed from the parameters", variable.name);
    Diagnostic { place: variable.place.clone(), ..Diagnostic::new(message) }.with_help("give it one in `initial`")
}

/// Starts all threads of a counted role in one local state, and returns its counter.
fn gather(solver: &mut Solver<'_>, role: &mut Role, initial: &mut Formula) -> Result<Var, Diagnostic> {
    let counters = role.positions.iter().filter_map(|position| position.counter).collect_vec();
    let total = Linear::new(counters.iter().map(|counter| (counter.now(), Int::ONE)), Int::ZERO);
    role.home = counters.iter().position(|home| {
        let gathered = initial.substituted(|dim| {
            let count = if dim == home.now() { total.clone() } else { Linear::number(0) };
            counters.contains(&Var::of(dim)).then_some(count)
        });
        !solver.can_hold(&[initial, &!gathered])
    });
    let Some(home) = role.home.map(|home| counters[home]) else {
        let message = format!("the instances of `{}` cannot all start in one local state", role.name);
        let place = solver.system.variable(counters[0]).place.clone();
        return Err(Diagnostic { place, ..Diagnostic::new(message) }.with_help("give their locals initial values"));
    };
    let empty = |&other: &Var| Constraint::zero(Linear::dim(other.now())).into();
    *initial = initial.clone().and(Formula::all(counters.iter().filter(|&&other| other != home).map(empty)));
    Ok(home)
}

/// What `domain` says of the numbers of threads that nothing enforces.
fn assumption(solver: &mut Solver<'_>, roles: &[Role], domain: &Formula, start: &Start) -> Option<String> {
    let (mut shown, mut context) = (solver.system.clone(), start.admits.clone());
    for role in roles.iter().filter(|role| role.limit.is_none()) {
        let Some(home) = role.home.and_then(|home| role.positions.get(home)?.counter) else { continue };
        shown.variables[home.index()].name = format!("count({})", role.name);
        context = context.and(Constraint::non_negative(Linear::dim(home.now())).into());
    }
    let open = solver.projected(domain, |dim| !start.values.contains_key(&Var::of(dim)));
    let open = solver.simplified(&open, &context).unwrap_or(open);
    open.as_constant().is_none().then(|| shown.show(&open))
}
