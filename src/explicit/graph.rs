//! The whole state graph, as a [`Space`] whose sets are bit vectors. Every operation takes linear time.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet as Set;
use itertools::Itertools;

use super::explorer::{Explorer, Obstacle};
use super::{StateSet, Successors, hash};
use crate::budget;
use crate::program::murphi::Atom;
use crate::sets::{Bounds, Lasso, Path, Persistence, Search, Space};

/// So many successors are looked up together, so that their waits for memory overlap.
const BATCH: usize = 64;

/// States are numbered breadth first, so the initial ones come first.
pub struct Graph {
    states: StateSet,
    words: usize,
    initial: usize,
    forward: Edges,
    backward: Edges,
    deadlock: Set,
    conditions: Vec<Set>,
    pub rules_fired: u64,
}

struct Edges {
    /// Where the edges of each state begin, and then where they all end.
    starts: Vec<usize>,
    ends: Vec<u32>,
}

pub enum Unfinished {
    /// With a shortest path to the state in which it happens.
    Fault(Vec<Vec<u64>>),
    Asymmetry,
    Full,
}

impl Edges {
    fn of(&self, state: usize) -> impl ExactSizeIterator<Item = usize> {
        self.ends[self.starts[state]..self.starts[state + 1]].iter().map(|&end| end as usize)
    }

    fn reversed(&self) -> Edges {
        let mut starts = vec![0; self.starts.len()];
        self.ends.iter().for_each(|&end| starts[end as usize] += 1);
        (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut ends = vec![0; self.ends.len()];
        for state in 0..starts.len() - 1 {
            budget::spend(1);
            for end in self.of(state) {
                starts[end] -= 1;
                ends[starts[end]] = state as u32;
            }
        }
        Edges { starts, ends }
    }
}

impl Graph {
    /// `progress` is told the number of states now and then.
    pub fn explore(explorer: &mut Explorer, memory: usize, progress: impl Fn(usize)) -> Result<Graph, Unfinished> {
        let (program, no_edges) = (explorer.program, || Edges { starts: vec![0], ends: Vec::new() });
        let mut graph = Graph {
            states: StateSet::new(program.bits()),
            words: program.words(),
            initial: 0,
            forward: no_edges(),
            backward: no_edges(),
            deadlock: Set::new(),
            conditions: vec![Set::new(); program.conditions.len()],
            rules_fired: 0,
        };
        let (mut batch, mut state) = (Successors::new(program), vec![0; graph.words]);
        explorer.start(&mut batch).map_err(|_| Unfinished::Fault(Vec::new()))?;
        batch.iter().for_each(|start| _ = graph.states.insert(hash(start.state), start.state));
        graph.initial = graph.len();
        let (mut visited, mut ends) = (0, Vec::new());
        while visited < graph.len() {
            batch.clear();
            while visited < graph.len() && ends.len().max(batch.len()) < BATCH {
                graph.states.read(visited, &mut state);
                match graph.visit(visited, &state, explorer, &mut batch) {
                    Ok(()) => ends.push(batch.len()),
                    Err(Obstacle::Asymmetry) => return Err(Unfinished::Asymmetry),
                    Err(Obstacle::Fault) => return Err(Unfinished::Fault(graph.path_to_unvisited(visited))),
                }
                visited += 1;
                if visited.is_multiple_of(4096) {
                    progress(graph.len());
                    if graph.bytes_needed() > memory / 8 * 7 {
                        return Err(Unfinished::Full);
                    }
                }
            }
            graph.connect_to(&batch, ends.drain(..));
        }
        let len = graph.len();
        graph.conditions.iter_mut().chain([&mut graph.deadlock]).for_each(|set| set.grow(len));
        graph.backward = graph.forward.reversed();
        Ok(graph)
    }

    fn visit(
        &mut self,
        number: usize,
        state: &[u64],
        explorer: &mut Explorer,
        batch: &mut Successors,
    ) -> Result<(), Obstacle> {
        budget::spend(2);
        if !explorer.expand(state, batch)? {
            self.deadlock.grow_and_insert(number);
        }
        let truths = explorer.machine.observe(state).map_err(|_| Obstacle::Fault)?;
        self.conditions
            .iter_mut()
            .zip(truths)
            .filter(|(_, truth)| **truth)
            .for_each(|(set, _)| set.grow_and_insert(number));
        Ok(())
    }

    /// Gives the next states their edges. The successors of each end at one of `ends`.
    fn connect_to(&mut self, batch: &Successors, ends: impl Iterator<Item = usize>) {
        batch.iter().for_each(|next| self.states.prefetch(hash(next.state)));
        self.rules_fired += batch.len() as u64;
        for (first, end) in [0].into_iter().chain(ends).tuple_windows() {
            let successors = (first..end).map(|at| batch.state(at));
            self.forward.ends.extend(successors.map(|next| self.states.insert(hash(next), next).0 as u32));
            self.forward.ends.extend((first == end).then_some(self.forward.starts.len() as u32 - 1));
            self.forward.starts.push(self.forward.ends.len());
        }
    }

    /// With both directions of each edge, and what the fixpoints need for each state.
    fn bytes_needed(&self) -> usize {
        self.states.bytes_with(4096) + 8 * self.forward.ends.len() + 32 * self.len()
    }

    fn path_to_unvisited(&mut self, last: usize) -> Vec<Vec<u64>> {
        self.forward.starts.resize(self.len() + 1, self.forward.ends.len());
        match self.connect(&self.initial(), &self.all(), &self.only(&last)) {
            Search::Found(path) => self.states_of(&path),
            _ => unreachable!("every state was reached by an edge"),
        }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn states_of(&self, path: &Path<Graph>) -> Vec<Vec<u64>> {
        let mut states = vec![vec![0; self.words]; path.moves.len() + 1];
        [path.start]
            .iter()
            .chain(&path.moves)
            .zip(&mut states)
            .for_each(|(&number, state)| self.states.read(number, state));
        states
    }

    fn set_of(&self, states: impl IntoIterator<Item = usize>) -> Set {
        budget::spend(self.len() / 1000);
        let mut set = Set::with_capacity(self.len());
        set.extend(states);
        set
    }
}

impl Space for Graph {
    type Set = Set;
    type Atom = Atom;
    type State = usize;
    type Move = usize;

    fn all(&self) -> Set {
        self.complement(&self.none())
    }

    fn none(&self) -> Set {
        self.set_of([])
    }

    fn initial(&self) -> Set {
        self.set_of(0..self.initial)
    }

    fn deadlock(&self) -> Set {
        self.deadlock.clone()
    }

    fn atom(&self, atom: &Atom, truth: bool) -> Set {
        let set = &self.conditions[atom.condition];
        if truth { set.clone() } else { self.complement(set) }
    }

    fn union(&self, a: &Set, b: &Set) -> Set {
        a | b
    }

    fn intersection(&self, a: &Set, b: &Set) -> Set {
        a & b
    }

    fn complement(&self, set: &Set) -> Set {
        let mut others = set.clone();
        others.toggle_range(..);
        others
    }

    fn is_empty(&self, set: &Set) -> bool {
        set.is_clear()
    }

    fn subset(&self, a: &Set, b: &Set) -> bool {
        a.is_subset(b)
    }

    fn before(&self, set: &Set) -> Set {
        budget::spend(set.count_ones(..) / 4);
        self.set_of(set.ones().flat_map(|state| self.backward.of(state)))
    }

    fn until(&self, within: &Set, target: &Set, _: &Set) -> Bounds<Set> {
        let (mut reached, mut waiting) = (target.clone(), target.ones().collect_vec());
        while let Some(state) = waiting.pop() {
            budget::spend(1);
            waiting.extend(self.backward.of(state).filter(|&earlier| within[earlier] && !reached.put(earlier)));
        }
        Bounds::exact(reached)
    }

    /// Removes each state when its last successor in the set has gone.
    fn always(&self, within: &Set, _: &Set) -> Persistence<Set> {
        let mut left = (0..self.len())
            .map(|state| self.forward.of(state).filter(|&next| within[next]).count() as u32)
            .collect_vec();
        let (mut core, mut waiting) = (within.clone(), within.ones().filter(|&state| left[state] == 0).collect_vec());
        while let Some(state) = waiting.pop() {
            budget::spend(1);
            core.remove(state);
            for earlier in self.backward.of(state) {
                left[earlier] -= 1;
                waiting.extend((left[earlier] == 0 && within[earlier]).then_some(earlier));
            }
        }
        Persistence { states: Bounds::exact(core.clone()), core }
    }

    fn pick(&self, set: &Set) -> Option<usize> {
        set.minimum()
    }

    fn only(&self, state: &usize) -> Set {
        self.set_of([*state])
    }

    fn arrival(&self, step: &usize) -> usize {
        *step
    }

    fn step(&self, from: &usize, target: &Set) -> Option<usize> {
        self.forward.of(*from).filter(|&next| target[next]).min()
    }

    fn connect(&self, from: &Set, within: &Set, target: &Set) -> Search<Graph> {
        let (mut reached, mut waiting) = (from.clone(), from.ones().collect::<VecDeque<_>>());
        let mut parents = vec![0u32; self.len()];
        while let Some(state) = waiting.pop_front() {
            budget::spend(1);
            if target[state] {
                let back = std::iter::successors(Some(state), |&state| (!from[state]).then(|| parents[state] as usize));
                let mut moves = back.collect_vec();
                moves.reverse();
                return Search::Found(Path { start: moves.remove(0), moves });
            }
            for next in self.forward.of(state).filter(|&next| within[state] && !reached.put(next)) {
                parents[next] = state as u32;
                waiting.push_back(next);
            }
        }
        Search::Impossible
    }

    /// Each step goes to the successor nearest the start, which tends to close a loop soon.
    fn lasso(&self, from: &usize, core: &Set) -> Option<Lasso<usize>> {
        let (mut moves, mut visited) = (Vec::new(), self.only(from));
        loop {
            let here = moves.last().unwrap_or(from);
            if let Some(back) = self.step(here, &visited) {
                let loops_to = moves.iter().position(|&state| state == back).map_or(0, |position| position + 1);
                moves.push(back);
                return Some(Lasso { moves, loops_to });
            }
            let next = self.step(here, core)?;
            visited.insert(next);
            moves.push(next);
        }
    }

    fn describe(&self, set: &Set) -> String {
        format!("{} of {} states", set.count_ones(..), self.len())
    }
}
