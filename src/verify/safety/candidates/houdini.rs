//! Weakening guesses until they are inductive.
//!
//! The guesses of each place start as strong as can be. The solver looks for an initial state or a step that breaks
//! them, and they give way to that state and to those that a random walk reaches from it.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::view::{Change, View};
use crate::budget;
use crate::model::{Formula, Prover, Sorts, State, Symmetry, Var};
use crate::presburger::{Dim, Int};
use crate::verify::safety::flow::{Edge, Flow, Place};

/// A walk ends after this many steps in a row that teach nothing new, and a few more in a large graph.
const IDLE_STEPS: usize = 12;
/// Discarded guesses leave rows and gates behind, so a solver is rebuilt after it has found this many states.
const SOLVER_LIFE: usize = 12;
const SCATTERED: usize = 16;

pub enum Guess {
    /// Stays as it is, or is given up.
    Claim(Formula),
    View(View),
}

struct Candidate {
    guess: Guess,
    dims: BTreeSet<Dim>,
    /// Absent while the guess has changed since it was last read.
    formula: Option<Formula>,
}

impl Candidate {
    fn new(guess: Guess) -> Candidate {
        let dims = match &guess {
            Guess::Claim(claim) => claim.dims(),
            Guess::View(view) => view.dims(),
        };
        Candidate { guess, dims, formula: None }
    }
}

struct Site<'a> {
    candidates: Vec<Candidate>,
    reached: bool,
    prover: Option<Prover<'a>>,
    states_found: usize,
}

struct Houdini<'a> {
    flow: &'a Flow<'a>,
    /// They keep each place where it is.
    symmetries: &'a [Symmetry],
    sites: Vec<Site<'a>>,
    /// The edges whose steps may break a guess.
    unchecked: BTreeSet<usize>,
    random: fastrand::Rng,
}

/// For each place, what is left of its guesses. Together that is an inductive invariant.
pub fn survivors(flow: &Flow, guesses: Vec<Vec<Guess>>, symmetries: &[Symmetry]) -> Vec<Formula> {
    let places = 0..flow.places.len();
    let site = |guesses: Vec<Guess>| {
        let candidates = guesses.into_iter().map(Candidate::new).collect();
        Site { candidates, reached: false, prover: None, states_found: 0 }
    };
    let mut houdini = Houdini {
        flow,
        symmetries,
        sites: guesses.into_iter().map(site).collect(),
        unchecked: BTreeSet::new(),
        random: fastrand::Rng::with_seed(0),
    };
    for place in places.clone() {
        while let Some(state) = houdini.stray_initial_state(place) {
            houdini.walk(place, state.clone());
            let other = houdini.scattered(place, state);
            houdini.walk(place, other);
        }
    }
    while let Some(edge) = houdini.unchecked.pop_first() {
        if let Some(state) = houdini.stray_successor(&flow.edges[edge]) {
            houdini.unchecked.insert(edge);
            houdini.walk(flow.edges[edge].to, state);
        }
    }
    places.map(|place| Formula::all(houdini.facts(place, |_| true))).collect()
}

impl<'a> Houdini<'a> {
    /// The guesses of a place as they stand, of those whose dimensions are `wanted`.
    fn facts(&mut self, place: usize, wanted: impl Fn(&BTreeSet<Dim>) -> bool) -> Vec<Formula> {
        let site = &mut self.sites[place];
        if !site.reached {
            return vec![Formula::constant(false)];
        }
        budget::spend(site.candidates.len() / 2);
        let candidates = site.candidates.iter_mut().filter(|candidate| wanted(&candidate.dims));
        let facts = candidates.map(|Candidate { guess, formula, .. }| match guess {
            Guess::Claim(claim) => claim.clone(),
            Guess::View(view) => formula.get_or_insert_with(|| view.formula()).clone(),
        });
        facts.collect()
    }

    /// The solver of the place, with a model of the formulas if they have one.
    fn model(&mut self, place: usize, formulas: &[Formula]) -> Option<&Prover<'a>> {
        let site = &mut self.sites[place];
        if site.states_found >= SOLVER_LIFE {
            (site.prover, site.states_found) = (None, 0);
        }
        let prover = site.prover.get_or_insert_with(|| {
            let mut prover = Prover::new(self.flow.system);
            prover.assert(&self.flow.places[place].assumed);
            prover
        });
        prover.can_hold(formulas).then(|| {
            site.states_found += 1;
            &*prover
        })
    }

    fn stray_initial_state(&mut self, place: usize) -> Option<State> {
        let initial = Some(&self.flow.places[place].initial).filter(|initial| initial.as_constant() != Some(false))?;
        let query = [initial.clone(), !Formula::all(self.facts(place, |_| true))];
        let system = self.flow.system;
        self.model(place, &query).map(|prover| prover.state(system))
    }

    fn stray_successor(&mut self, edge: &Edge) -> Option<State> {
        let mut query = self.sites[edge.from].reached.then(|| self.facts(edge.from, |_| true))?;
        let at_risk =
            self.facts(edge.to, |dims| edge.from != edge.to || edge.updates.0.keys().any(|d| dims.contains(d)));
        let broken = Some(!edge.updates.apply(&Formula::all(at_risk))).filter(|f| f.as_constant() != Some(false))?;
        query.extend([edge.guard.clone(), broken]);
        let system = self.flow.system;
        let prover = self.model(edge.from, &query)?;
        let mut state = prover.state(system);
        edge.take(&mut state, |dim| Some(prover.value(dim)));
        Some(state)
    }

    fn walk(&mut self, mut place: usize, mut state: State) {
        let (mut idle, mut changed) = (0, BTreeSet::new());
        while idle < IDLE_STEPS + self.flow.edges.len().min(4 * IDLE_STEPS) {
            let change = self.admit(place, &state);
            if change != Change::None {
                changed.insert(place);
                self.admit_images(place, &state);
            }
            idle = if change == Change::Shape { 0 } else { idle + 1 };
            let Some(next) = self.step(place, &mut state) else { break };
            place = next;
        }
        self.unchecked.extend(changed.into_iter().flat_map(|place| &self.flow.places[place].outgoing));
    }

    /// An initial state away from this one, as the solver's own tend to be all zeros.
    fn scattered(&mut self, place: usize, mut state: State) -> State {
        let Place { initial, assumed, .. } = &self.flow.places[place];
        let mut dims = self.flow.data().filter(|&dim| self.flow.system.size(dim).is_none()).collect_vec();
        self.random.shuffle(&mut dims);
        for at in dims.into_iter().take(SCATTERED).map(|dim| Var::of(dim).index()) {
            let value = &state[at] + Int::from(self.random.i32(-9..10));
            let old = std::mem::replace(&mut state[at], value);
            if ![initial, assumed].iter().all(|states| self.flow.system.satisfies(&state, states)) {
                state[at] = old;
            }
        }
        state
    }

    /// Teaches the other instances what this state has taught some.
    fn admit_images(&mut self, place: usize, state: &State) {
        let mut news = vec![state.clone()];
        while let Some(state) = news.pop() {
            let images = self.symmetries.iter().map(|symmetry| symmetry.state(&state));
            news.extend(images.filter(|image| self.admit(place, image) == Change::Shape));
        }
    }

    fn admit(&mut self, place: usize, state: &State) -> Change {
        let site = &mut self.sites[place];
        let mut most = if std::mem::replace(&mut site.reached, true) { Change::None } else { Change::Shape };
        site.candidates.retain_mut(|Candidate { guess, formula, .. }| {
            let change = match guess {
                Guess::Claim(claim) if self.flow.system.satisfies(state, claim) => Change::None,
                Guess::Claim(_) => Change::Shape,
                Guess::View(view) => view.admit(self.flow.system, state),
            };
            most = most.max(change);
            formula.take_if(|_| change != Change::None);
            change == Change::None || matches!(guess, Guess::View(_))
        });
        most
    }

    /// Takes a random step, and returns the place that it leads to.
    fn step(&mut self, place: usize, state: &mut State) -> Option<usize> {
        let flow = self.flow;
        let mut edges = flow.places[place].outgoing.iter().map(|&edge| &flow.edges[edge]).collect_vec();
        budget::spend(edges.len() / 4);
        self.random.shuffle(&mut edges);
        edges.into_iter().find_map(|edge| self.try_edge(edge, state).then_some(edge.to))
    }

    fn try_edge(&mut self, edge: &Edge, state: &mut State) -> bool {
        let (system, random) = (self.flow.system, &mut self.random);
        let guess = |&dim: &Dim| system.size(dim).map_or(random.i64(-4..8) / 2, |size| random.i64(0..size.into()));
        let mut values = edge.choices.iter().map(guess).map(Int::from).collect_vec();
        let position = |dim| edge.choices.binary_search(&dim).ok();
        if edge.take(state, |dim| Some(values[position(dim)?].clone())) {
            return true;
        }
        let rest = (!values.is_empty()).then(|| edge.guard_at(state));
        let Some(rest) = rest.filter(|rest| rest.as_constant() != Some(false)) else { return false };
        let mut prover = Prover::new(system);
        prover.solver.randomize(random.u64(..));
        if !prover.can_hold([&rest]) {
            return false;
        }
        rest.dims().into_iter().for_each(|dim| values[position(dim).unwrap_or(0)] = prover.value(dim));
        edge.take(state, |dim| Some(values[position(dim)?].clone()))
    }
}
