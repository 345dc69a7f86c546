//! Which variables go into BDDs, and in what order.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Formula, Node, Sort, System, Var};
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron};

/// Each bit has three adjacent levels: its current value, its next value and a spare.
pub(super) const COPIES: u32 = 3;
/// Integers of more bits than this are interleaved with those that they are compared with.
const NARROW: usize = 4;
/// An action on more variables than this says little of their order, but each of its conjuncts does.
const WIDE_ACTION: usize = 12;
const ORDERING_ROUNDS: usize = 12;

/// A variable whose value is `least` plus a binary number no greater than `span`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Code {
    pub least: Int,
    pub span: Int,
    /// Positions in the order, most significant first.
    pub bits: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// `None` for an integer kept in polyhedra.
    pub(super) codes: Vec<Option<Code>>,
    /// The variable at each position.
    pub(super) owners: Vec<Var>,
}

impl Layout {
    /// An integer goes into BDDs if `bounds` confines it, and all that it is linked to in the system
    /// or in `observed`, to at most `widest` bits.
    pub fn new(system: &System, bounds: &Formula, observed: &[Formula], widest: usize) -> Layout {
        let mut links = UnionFind::new(system.variables.len());
        let mut spans = spans(system, bounds, widest);
        if spans.iter().zip(&system.variables).any(|(span, variable)| span.is_some() && variable.sort == Sort::Integer)
        {
            bound_inputs(system, &mut spans, widest);
            let formulas = system
                .actions
                .iter()
                .map(|action| &action.formula)
                .chain([&system.restrict, &system.initial])
                .chain(observed);
            for part in formulas.flat_map(Formula::subformulas) {
                if let Node::Holds(constraint) = part.node() {
                    constraint
                        .term
                        .dims()
                        .map(Var::of)
                        .tuple_windows()
                        .for_each(|(a, b)| _ = links.union(a.index(), b.index()));
                }
            }
        }
        let groups = (0..spans.len()).into_group_map_by(|&at| links.find_mut(at));
        for group in groups.values() {
            if group.iter().any(|&at| spans[at].is_none()) {
                group.iter().for_each(|&at| spans[at] = None);
            }
        }
        let widths: Vec<usize> = spans.iter().map(|span| span.as_ref().map_or(0, |(_, span)| width(span))).collect();
        let mut codes: Vec<_> =
            spans.into_iter().map(|span| span.map(|(least, span)| Code { least, span, bits: Vec::new() })).collect();
        let mut owners = Vec::new();
        for at in order(system, &widths) {
            let group = &groups[&links.find_mut(at)];
            let members = if group.iter().any(|&member| widths[member] > NARROW) { &group[..] } else { &[at] };
            for weight in (0..members.iter().map(|&member| widths[member]).max().unwrap_or(0)).rev() {
                for &member in members.iter().filter(|&&member| weight < widths[member]) {
                    if let Some(code) = codes[member].as_mut().filter(|code| code.bits.len() < widths[member]) {
                        code.bits.push(owners.len() as u32);
                        owners.push(Var(member as u32));
                    }
                }
            }
        }
        Layout { codes, owners }
    }

    pub fn bits(&self) -> usize {
        self.owners.len()
    }

    pub fn levels(&self) -> u32 {
        self.owners.len() as u32 * COPIES
    }

    pub fn is_numeric(&self, var: Var) -> bool {
        self.codes[var.index()].is_none()
    }

    pub fn is_finite(&self) -> bool {
        self.codes.iter().all(Option::is_some)
    }

    /// The integers kept in polyhedra.
    pub fn numeric(&self) -> impl Iterator<Item = Var> + '_ {
        (0..self.codes.len() as u32).map(Var).filter(|&var| self.is_numeric(var))
    }
}

fn width(span: &Int) -> usize {
    span.to_big().bits() as usize
}

/// The least value of each bounded variable, and the distance to its greatest.
fn spans(system: &System, bounds: &Formula, widest: usize) -> Vec<Option<(Int, Int)>> {
    let linear = bounds.conjuncts().into_iter().filter_map(Formula::as_constraint);
    let bounds = (widest > 0).then(|| Polyhedron::new(linear)).flatten();
    let span = |var: Var| match system.variable(var).sort.size() {
        Some(size) => Some((Int::ZERO, Int::from(size - 1))),
        None => {
            let (bounds, term) = (bounds.as_ref()?, Linear::dim(var.now()));
            let (greatest, least) = (bounds.upper_bound(&term)?, bounds.lower_bound(&term)?);
            Some((least.clone(), greatest - least)).filter(|(_, span)| width(span) <= widest)
        }
    };
    system.vars().map(span).collect()
}

/// Gives a span to each integer input that its actions confine, as they do the quotient of a bounded term.
fn bound_inputs(system: &System, spans: &mut [Option<(Int, Int)>], widest: usize) {
    let is_open = |dim: &Dim| system.is_input(Var::of(*dim)) && spans[Var::of(*dim).index()].is_none();
    let open = system.vars().map(Var::now).filter(is_open).collect_vec();
    if open.is_empty() {
        return;
    }
    let range = |dim: Dim| {
        let (least, span) = spans[Var::of(dim).index()].as_ref()?;
        Some(Constraint::between(dim, [least.clone(), least + span]))
    };
    // `None` for an input that some action leaves unbounded.
    let mut ends = FxHashMap::<Dim, Option<(Int, Int)>>::default();
    for action in &system.actions {
        let is_usable = |c: &Constraint| {
            c.term.dims().any(|dim| is_open(&dim)) && c.term.dims().all(|dim| is_open(&dim) || range(dim).is_some())
        };
        let stated = action.formula.conjuncts().into_iter().filter_map(Formula::as_constraint).filter(is_usable);
        let stated = stated.collect_vec();
        let ranges = stated.iter().flat_map(|c| c.term.dims()).unique().filter_map(range).flatten().collect_vec();
        // An action with no step inside the spans asks nothing of its inputs.
        let Some(steps) = Polyhedron::new(stated.into_iter().chain(ranges)) else { continue };
        for dim in action.formula.dims().into_iter().filter(is_open) {
            let own = || Some((steps.lower_bound(&Linear::dim(dim))?, steps.upper_bound(&Linear::dim(dim))?));
            let so_far = ends.entry(dim).or_insert_with(own);
            *so_far = so_far.take().and_then(|(a, b)| own().map(|(c, d)| (a.min(c), b.max(d))));
        }
    }
    for dim in open {
        // One value will do for an input that no step reads.
        let span =
            ends.remove(&dim).unwrap_or(Some(Default::default())).map(|(least, most)| (least.clone(), most - least));
        spans[Var::of(dim).index()] = span.filter(|(_, span)| width(span) <= widest);
    }
}

/// The variables that have bits, as the actions first mention them; then each is drawn to the
/// middle of its actions, for as long as that shortens the actions' extents.
fn order(system: &System, widths: &[usize]) -> Vec<usize> {
    let touched = |formula: &Formula| {
        formula.dims().into_iter().map(|dim| Var::of(dim).index()).filter(|&at| widths[at] > 0).dedup().collect_vec()
    };
    let (mut groups, mut globals) = (Vec::new(), FxHashSet::default());
    for action in &system.actions {
        match touched(&action.formula) {
            all if all.len() <= WIDE_ACTION => groups.push(all),
            _ => {
                let parts = action.formula.conjuncts().into_iter().map(touched).collect_vec();
                globals.extend(common_to(&parts));
                groups.extend(parts);
            }
        }
    }
    let groups = groups.into_iter().filter(|group| !group.is_empty()).unique().collect_vec();
    globals.extend(common_to(&groups));
    let mut order: Vec<usize> =
        groups.iter().flatten().copied().chain((0..widths.len()).filter(|&at| widths[at] > 0)).unique().collect();
    let is_global = |at: usize| globals.contains(&at);
    order.sort_by_key(|&at| !is_global(at));
    let groups: Vec<Vec<usize>> =
        groups.iter().map(|group| group.iter().copied().filter(|&at| !is_global(at)).collect()).collect();

    let mut best = (usize::MAX, order.clone());
    for _ in 0..ORDERING_ROUNDS {
        let mut place = vec![0; widths.len()];
        order.iter().enumerate().for_each(|(position, &at)| place[at] = position);
        let extent = groups
            .iter()
            .filter_map(|group| group.iter().map(|&at| place[at]).minmax().into_option())
            .map(|(low, high)| high - low)
            .sum();
        if extent >= best.0 {
            break;
        }
        best = (extent, order.clone());
        let mut pull = vec![(0.0, 0.0); widths.len()];
        for group in groups.iter().filter(|group| group.len() > 1) {
            let middle = group.iter().map(|&at| place[at] as f64).sum::<f64>() / group.len() as f64;
            group.iter().for_each(|&at| pull[at] = (pull[at].0 + middle, pull[at].1 + 1.0));
        }
        let wish = |at: usize| if pull[at].1 > 0.0 { pull[at].0 / pull[at].1 } else { place[at] as f64 };
        order.sort_by(|&a, &b| is_global(b).cmp(&is_global(a)).then(wish(a).total_cmp(&wish(b))));
    }
    best.1
}

/// What a large share of the groups mention, which is near all of them only at the top.
fn common_to(groups: &[Vec<usize>]) -> impl Iterator<Item = usize> {
    let uses = groups.iter().flatten().copied().counts();
    uses.into_iter().filter(|&(_, uses)| uses > 8 && uses * 3 > groups.len()).map(|(at, _)| at)
}
