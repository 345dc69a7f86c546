//! The states of a small model, or else the control states of a relational one.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::relational::Relational;
use super::{Model, Reread, State, Subject};
use crate::budget::MILLISECOND;
use crate::model::System;
use crate::outcome::{Edge, Graph, Node, Value};
use crate::source::Diagnostic;
use crate::verify::conserved;

/// More would make a picture that nobody can read.
const NODES: usize = 300;
/// In all nodes together.
const VALUES: usize = 300_000;
const FACT_WORK: u64 = 200 * MILLISECOND;

pub fn graph(subject: &Subject, reread: Reread<'_>) -> Result<Graph, Diagnostic> {
    let Subject::Relational(specification) = subject else {
        return explore(&mut *subject.model(reread), "states", false);
    };
    let system = &specification.system;
    let has_integers = system.variables.iter().any(|variable| variable.sort.size().is_none());
    let states = explore(&mut Relational::new(system, reread), "states", has_integers)?;
    if !has_integers || !states.is_cut() {
        return Ok(states);
    }
    let known = conserved::invariants(system, FACT_WORK);
    let mut control = Relational::new(system, reread);
    control.blurred = Some(known.and(system.restrict.clone()));
    let mut graph = explore(&mut control, "control states", false)?;
    graph.caption += "; integers are left out, so not every path is a run";
    for node in graph.nodes.iter_mut().filter(|node| node.values.is_empty()) {
        node.values.push(("integers".to_owned(), Value::Name("any".to_owned())));
    }
    graph.add_crowds(system);
    Ok(graph)
}

impl Graph {
    fn is_cut(&self) -> bool {
        self.nodes.iter().any(|node| node.cut)
    }

    /// The local states of each counted module, which the system has only as counters.
    fn add_crowds(&mut self, system: &System) {
        for (number, crowd) in system.legend.crowds.iter().enumerate().filter(|(_, crowd)| crowd.states.len() <= NODES)
        {
            let first = self.nodes.len();
            self.nodes.extend(crowd.states.iter().map(|(_, values)| {
                let locals = crowd.locals.iter().zip(values);
                let values =
                    locals.map(|(local, value)| (format!("{}.{}", crowd.name, local.name), local.sort.value(value)));
                Node { values: values.collect(), initial: false, cut: false }
            }));
            for (action, meaning) in system.actions.iter().zip(&system.legend.meanings) {
                let moves = meaning.actor.iter().chain(meaning.reactions.iter().map(|(reaction, _)| reaction));
                self.edges.extend(moves.filter(|made| made.crowd == number).map(|made| Edge {
                    from: first + made.from,
                    to: first + made.to,
                    action: action.name.clone(),
                    probability: None,
                }));
            }
        }
    }
}

/// Breadth first. If `whole`, it gives up as soon as something has to be left out.
fn explore(model: &mut dyn Model, what: &str, whole: bool) -> Result<Graph, Diagnostic> {
    let (mut graph, mut states, mut numbers) = (Graph::default(), Vec::<State>::new(), FxHashMap::default());
    let mut from: Option<usize> = None;
    loop {
        let moves = model.moves(from.map(|at| &states[at]), NODES + 1, None)?;
        let mut cut = !moves.complete;
        for next in moves.list {
            let has_room = graph.nodes.last().is_none_or(|node| states.len() * node.values.len() < VALUES);
            if states.len() < NODES && has_room && !numbers.contains_key(&next.state) {
                numbers.insert(next.state.clone(), states.len());
                graph.nodes.push(Node { values: model.show(None, &next.state), initial: from.is_none(), cut: true });
                states.push(next.state.clone());
            }
            cut |= !numbers.contains_key(&next.state);
            let edge =
                |(from, &to)| Edge { from, to, action: next.action.unwrap_or_default(), probability: next.probability };
            graph.edges.extend(from.zip(numbers.get(&next.state)).map(edge));
        }
        from.into_iter().for_each(|at| graph.nodes[at].cut = cut);
        from = Some(from.map_or(0, |at| at + 1));
        if from == Some(states.len()) || cut && whole {
            break;
        }
    }
    graph.edges = graph.edges.into_iter().sorted_by_key(|edge| (edge.from, edge.to)).collect();
    let part = if graph.is_cut() || states.len() == NODES { "the first " } else { "" };
    graph.caption = format!("{what}: {part}{}", states.len());
    Ok(graph)
}
