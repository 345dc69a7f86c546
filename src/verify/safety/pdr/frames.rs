//! The lemmas of each place, and the queries about them.
//!
//! Frame `k` of a place holds every state that a run of at most `k` steps reaches there. It is the negation of the
//! cubes of all lemmas at level `k` or above; frame 0 is the initial condition.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::literals::{Cube, Id, Literals};
use crate::budget;
use crate::model::{Formula, Prover, State, Var, implicant, project};
use crate::presburger::{Int, Linear};
use crate::smt::Lit;
use crate::verify::safety::flow::Flow;

/// The level of a lemma that holds in every frame.
pub const FOREVER: usize = usize::MAX;

/// Discarded cubes leave rows and gates behind, so a solver is rebuilt after this many queries, and more for each lemma.
const SOLVER_LIFE: usize = 300;

struct Lemma {
    cube: Cube,
    level: usize,
    /// When it last rose.
    time: usize,
    obstacle: Option<Obstacle>,
}

/// A state of a lemma's frame that steps into its cube, and so keeps it from rising.
struct Obstacle {
    place: usize,
    state: State,
    time: usize,
}

struct Site<'a> {
    prover: Prover<'a>,
    /// Each turns on its frame and the next switch.
    switches: Vec<Lit>,
    lemmas: Vec<Lemma>,
    queries: usize,
}

/// How a cube is entered. The model is in the solver of the place that it is entered from.
#[derive(Clone, Copy)]
pub enum Entry {
    Initially,
    Along(usize),
}

/// The proof that a frame need not hold any state of a cube.
#[derive(Default)]
pub struct Blocked {
    /// The literals that it needs.
    pub core: Cube,
    /// Sums of literals, which might do in their stead.
    pub sums: Vec<Vec<(Id, Int)>>,
    pub needs_frame: bool,
}

pub struct Frames<'a> {
    pub flow: &'a Flow<'a>,
    pub literals: Literals,
    sites: Vec<Site<'a>>,
    /// For each place, the edges into it, with the last that entered a cube first.
    incoming: Vec<Vec<usize>>,
    /// A literal as it reads before an edge.
    preconditions: FxHashMap<(usize, Id), Formula>,
    time: usize,
}

impl<'a> Site<'a> {
    fn new(flow: &'a Flow, place: usize) -> Site<'a> {
        let mut prover = Prover::new(flow.system);
        prover.assert(&flow.places[place].assumed);
        let initial = prover.solver.fresh();
        prover.assert_if(initial, &flow.places[place].initial);
        Site { prover, switches: vec![initial], lemmas: Vec::new(), queries: 0 }
    }

    fn switch(&mut self, level: usize) -> Lit {
        if level == FOREVER {
            return Lit::TRUE;
        }
        while self.switches.len() <= level {
            let next = self.prover.solver.fresh();
            if self.switches.len() > 1 {
                self.prover.solver.add_clause_if(self.switches[self.switches.len() - 1], &[next]);
            }
            self.switches.push(next);
        }
        self.switches[level]
    }

    fn encode(&mut self, literals: &Literals, cube: &[Id]) -> Vec<Lit> {
        cube.iter().map(|&id| self.prover.literal(&literals[id].formula)).collect()
    }

    fn exclude(&mut self, literals: &Literals, cube: &[Id], level: usize) {
        let clause = self.encode(literals, cube).into_iter().map(|lit| !lit).collect_vec();
        let switch = self.switch(level);
        self.prover.solver.add_clause_if(switch, &clause);
    }

    /// Whether `context` rules out `lits`, which stand for the literals of `cube`. If so, adds why to the proof.
    fn refutes(&mut self, context: &[Lit], cube: &[Id], lits: &[Lit], proof: &mut Blocked) -> bool {
        self.queries += 1;
        budget::spend(3 + lits.len());
        let solver = &mut self.prover.solver;
        if solver.solve(&[context, lits].concat()) {
            return false;
        }
        let id_of = |lit: Lit| Some(cube[lits.iter().position(|&other| other == lit)?]);
        let used = solver.core().iter().filter_map(|&lit| id_of(lit)).collect_vec();
        let sums = solver.contradictions().map(|sum| sum.filter_map(|(lit, c)| Some((id_of(lit)?, c.clone()))));
        let before = proof.sums.len();
        proof.sums.extend(sums.map(Vec::from_iter).filter(|sum| sum.len() > 1));
        if proof.sums.len() == before && used.len() == 2 {
            proof.sums.push(used.iter().map(|&id| (id, Int::ONE)).collect());
        }
        proof.core.extend(used);
        true
    }
}

impl<'a> Frames<'a> {
    pub fn new(flow: &'a Flow) -> Frames<'a> {
        Frames {
            flow,
            literals: Literals::default(),
            sites: (0..flow.places.len()).map(|place| Site::new(flow, place)).collect(),
            incoming: flow.places.iter().map(|place| place.incoming.clone()).collect(),
            preconditions: FxHashMap::default(),
            time: 0,
        }
    }

    fn renew(&mut self, place: usize) {
        if self.sites[place].queries > SOLVER_LIFE + 4 * self.sites[place].lemmas.len() + 4 * self.flow.edges.len() {
            let mut site = Site::new(self.flow, place);
            let lemmas = std::mem::take(&mut self.sites[place].lemmas);
            lemmas.iter().for_each(|lemma| site.exclude(&self.literals, &lemma.cube, lemma.level));
            self.sites[place] = Site { lemmas, ..site };
        }
    }

    /// A cube of bad states that meets the frame.
    pub fn bad_cube(&mut self, place: usize, level: usize) -> Option<Cube> {
        let (site, bad) = (&mut self.sites[place], &self.flow.places[place].bad);
        let assumptions = [site.switch(level), site.prover.literal(bad)];
        let point = site.prover.solver.solve(&assumptions).then_some(|dim| site.prover.value(dim))?;
        Some(self.literals.cube(project(implicant([bad], point), |_| true, point)))
    }

    /// Whether the cube has no initial state, and no step enters it from the frame below `level`.
    pub fn check(&mut self, place: usize, cube: &[Id], level: usize) -> Result<Blocked, Entry> {
        let mut proof = Blocked::default();
        if self.flow.places[place].initial.as_constant() != Some(false) {
            let site = &mut self.sites[place];
            let lits = site.encode(&self.literals, cube);
            if !site.refutes(&[site.switches[0]], cube, &lits, &mut proof) {
                return Err(Entry::Initially);
            }
        }
        // Only what the initial states need is added at the end, as any subset of the cube may exclude them.
        let initially = std::mem::take(&mut proof);
        for position in 0..self.incoming[place].len() {
            let edge = self.incoming[place][position];
            if !self.bars(edge, cube, level, &mut proof) {
                self.incoming[place][..=position].rotate_right(1);
                return Err(Entry::Along(edge));
            }
        }
        if !initially.core.iter().all(|id| proof.core.contains(id)) {
            let order = cube.iter().copied().sorted_by_key(|id| !proof.core.contains(id)).collect_vec();
            let site = &mut self.sites[place];
            let lits = site.encode(&self.literals, &order);
            site.refutes(&[site.switches[0]], &order, &lits, &mut proof);
        }
        proof.core = cube.iter().copied().filter(|id| proof.core.contains(id)).collect();
        Ok(proof)
    }

    /// Whether the edge cannot enter the cube.
    fn bars(&mut self, number: usize, cube: &[Id], level: usize, proof: &mut Blocked) -> bool {
        let edge = &self.flow.edges[number];
        let changes = |&id: &Id| self.literals[id].literal.dims().any(|dim| edge.updates.0.contains_key(&dim));
        budget::spend(1);
        if edge.from == edge.to && !cube.iter().any(changes) {
            return true;
        }
        self.renew(edge.from);
        let site = &mut self.sites[edge.from];
        let lits = cube.iter().map(|&id| {
            let precondition = || edge.updates.apply(&self.literals[id].formula);
            site.prover.literal(self.preconditions.entry((number, id)).or_insert_with(precondition))
        });
        let lits = lits.collect_vec();
        if let Some(position) = lits.iter().position(|&lit| lit == Lit::FALSE) {
            proof.core.push(cube[position]);
            return true;
        }
        let frame = site.switch(if level == FOREVER { level } else { level - 1 });
        let mut context = vec![frame, site.prover.literal(&edge.guard)];
        if edge.from == edge.to {
            let inside = site.encode(&self.literals, cube);
            context.push(!site.prover.solver.and(inside));
        }
        let barred = site.refutes(&context, cube, &lits, proof);
        proof.needs_frame |= site.prover.solver.core().contains(&frame);
        barred
    }

    /// After `check` has found the cube entered along this edge: states that all enter it so.
    pub fn predecessors(&mut self, number: usize, cube: &[Id]) -> Cube {
        let edge = &self.flow.edges[number];
        let point = |dim| self.sites[edge.from].prover.value(dim);
        let conditions = cube.iter().map(|&id| &self.preconditions[&(number, id)]).chain([&edge.guard]);
        self.literals.cube(project(implicant(conditions, point), |dim| self.flow.is_state(dim), point))
    }

    pub fn sum(&mut self, parts: &[(Id, Int)]) -> Option<Id> {
        let add = |sum: Linear, (id, c): &(Id, Int)| Some(sum.combined(&Int::ONE, self.literals.term(*id)?, c));
        let sum = parts.iter().try_fold(Linear::default(), add)?;
        self.literals.non_negative(sum)
    }

    /// The highest level at which one lemma plainly excludes the cube.
    pub fn excluded_up_to(&self, place: usize, cube: &[Id]) -> Option<usize> {
        let lemmas = &self.sites[place].lemmas;
        budget::spend(lemmas.len() / 4);
        lemmas.iter().filter(|lemma| self.literals.covers(&lemma.cube, cube)).map(|lemma| lemma.level).max()
    }

    pub fn add(&mut self, place: usize, cube: Cube, level: usize) {
        self.time += 1;
        let site = &mut self.sites[place];
        budget::spend(site.lemmas.len() / 4);
        site.lemmas.retain(|old| old.level > level || !self.literals.covers(&cube, &old.cube));
        site.exclude(&self.literals, &cube, level);
        site.lemmas.push(Lemma { cube, level, time: self.time, obstacle: None });
    }

    /// Raises each lemma of this level that holds one level up. Returns whether that leaves none.
    pub fn raise(&mut self, level: usize) -> bool {
        for place in 0..self.sites.len() {
            let lemmas = self.sites[place].lemmas.iter().filter(|lemma| lemma.level == level);
            for time in lemmas.map(|lemma| lemma.time).collect_vec() {
                let Some(position) = self.sites[place].lemmas.iter().position(|old| old.time == time) else { continue };
                let obstacle = self.sites[place].lemmas[position].obstacle.take();
                let cube = self.sites[place].lemmas[position].cube.clone();
                let (from, state) = match obstacle.filter(|obstacle| self.still_stands(obstacle, level)) {
                    Some(Obstacle { place, state, .. }) => (place, state),
                    None => match self.check(place, &cube, level + 1) {
                        Ok(proof) => {
                            self.add(place, proof.core, if proof.needs_frame { level + 1 } else { FOREVER });
                            continue;
                        }
                        Err(Entry::Initially) => continue,
                        Err(Entry::Along(edge)) => {
                            let from = self.flow.edges[edge].from;
                            (from, self.sites[from].prover.state(self.flow.system))
                        }
                    },
                };
                self.sites[place].lemmas[position].obstacle = Some(Obstacle { place: from, state, time: self.time });
            }
        }
        self.sites.iter().flat_map(|site| &site.lemmas).all(|lemma| lemma.level != level)
    }

    fn still_stands(&self, obstacle: &Obstacle, level: usize) -> bool {
        let point = |dim| obstacle.state[Var::of(dim).index()].clone();
        let newer = self.sites[obstacle.place].lemmas.iter().rev().take_while(|lemma| lemma.time > obstacle.time);
        !newer.filter(|lemma| lemma.level >= level).any(|lemma| {
            budget::spend(1);
            lemma.cube.iter().all(|&id| self.literals[id].literal.holds_at(point))
        })
    }

    pub fn frame(&self, place: usize, level: usize) -> Formula {
        let lemmas = self.sites[place].lemmas.iter().filter(|lemma| lemma.level >= level);
        Formula::all(lemmas.map(|lemma| !self.literals.formula(&lemma.cube)))
    }
}
