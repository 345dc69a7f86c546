//! The second pass: from a plan to the alternatives for a step.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Flattener;
use super::broadcast::Reactions;
use super::flatten::Draft;
use super::frame::Frame;
use super::instances::{Plan, Site};
use crate::budget::{self, MILLISECOND};
use crate::model::{Formula, Meaning, Part, Var};
use crate::source::{Diagnostic, Place};

/// In subformulas.
const LARGE_BRANCH: usize = 64;
const IDLE_WORK: u64 = 100 * MILLISECOND;

/// One operand of the flattened `|`.
#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub place: Place,
    pub formula: Formula,
    /// Sorted.
    pub writes: Vec<Var>,
    /// What it writes in some steps and keeps in others: by an index, or by a broadcast.
    pub sometimes: Vec<Var>,
    /// Known to have a step in every state.
    pub total: bool,
    /// Positions in `Draft::demands`, each with the steps that meet the demand.
    pub meets: Vec<(usize, Formula)>,
    /// A broadcast to the actor's own crowd, which waits until the actor's move is known.
    pub pending: Option<Reactions>,
    pub meaning: Meaning,
}

/// What `fair:` asks of one action of one instance.
pub struct Demand<'a> {
    pub site: Site<'a>,
    pub enabled: Formula,
}

impl<'a> Flattener<'a> {
    pub(super) fn branches(&mut self, plan: &Plan<'a>) -> Result<Vec<Branch>, Diagnostic> {
        match plan {
            Plan::Atomic(site, expr) => self.atomic(site, expr),
            Plan::Either(plans) => plans.iter().map(|plan| self.branches(plan)).flatten_ok().collect(),
            Plan::Together(site, plans) => {
                let operands: Vec<_> = plans.iter().map(|plan| self.branches(plan)).try_collect()?;
                Ok(vec![self.together(site, operands)?])
            }
            Plan::Fair(site, plan) => {
                let mut branches = self.branches(plan)?;
                let enabled = self.enabled(&branches);
                let demand = self.demand(site, enabled);
                branches.iter_mut().for_each(|branch| branch.meets.push((demand, Formula::constant(true))));
                Ok(branches)
            }
            Plan::Counted(crowd) => self.crowd_branches(*crowd),
        }
    }

    /// An action that occurs in several places is one demand, which a step of any of them meets.
    fn demand(&mut self, site: &Site<'a>, enabled: Formula) -> usize {
        let Draft { demands, demand_positions, .. } = &mut self.draft;
        let at = *demand_positions.entry((site.context.instance, site.name.span)).or_insert(demands.len());
        match demands.get_mut(at) {
            Some(known) => known.enabled = known.enabled.clone().or(enabled),
            None => demands.push(Demand { site: site.clone(), enabled }),
        }
        at
    }

    pub(super) fn branch_at(&self, Site { name, context }: &Site<'a>, formula: Formula, writes: Vec<Var>) -> Branch {
        Branch {
            name: [self.instances[context.instance].prefix.as_str(), &name.text].concat(),
            place: self.source.place(name.span),
            formula,
            writes,
            sometimes: Vec::new(),
            total: false,
            meets: Vec::new(),
            pending: None,
            meaning: Meaning::default(),
        }
    }

    pub(super) fn enabled(&self, branches: &[Branch]) -> Formula {
        if branches.last().is_some_and(|otherwise| self.can_always_idle(otherwise)) {
            return Formula::constant(true);
        }
        Formula::any(branches.iter().map(|branch| match branch.total {
            true => Formula::constant(true),
            false => self.table.exists(branch.writes.iter().map(|var| var.next()), &branch.formula),
        }))
    }

    /// Whether a large branch, such as "none of the above", allows the step that changes nothing in every state.
    /// That is far easier to see than where it has some step.
    fn can_always_idle(&self, branch: &Branch) -> bool {
        let idle = || self.table.detached(&branch.formula, Var::is_next).renamed(|dim| Var::of(dim).now());
        let is_valid = || !self.table.is_satisfiable(&self.table.within_ranges(&!idle()));
        branch.formula.subformulas().nth(LARGE_BRANCH).is_some() && budget::attempt(IDLE_WORK, is_valid) == Some(true)
    }

    /// Every enabled operand takes a step, and what none of them writes keeps its value.
    pub(super) fn together(&self, site: &Site<'a>, operands: Vec<Vec<Branch>>) -> Result<Branch, Diagnostic> {
        let scopes = operands.iter().map(|branches| written_by(branches)).collect_vec();
        let enabled = operands.iter().map(|branches| self.enabled(branches)).collect_vec();
        let mut writers: BTreeMap<Var, Vec<Formula>> = BTreeMap::new();
        for (scope, enabled) in scopes.iter().zip(&enabled) {
            scope.iter().for_each(|var| writers.entry(*var).or_default().push(enabled.clone()));
        }
        let keeps: BTreeMap<Var, Formula> = writers.keys().map(|&var| (var, self.table.keep(var))).collect();
        let shared = writers.iter().filter(|(_, writers)| writers.len() > 1).collect_vec();
        let is_counter = |var: &Var| self.crowds.iter().any(|crowd| crowd.counters.contains(var));
        if operands.iter().flatten().any(|branch| branch.pending.is_some())
            || shared.iter().any(|(var, _)| is_counter(var))
        {
            let message = "under `&`, a broadcast to a counted module must be all that moves its instances";
            return Err(site.context.error(site.name.span, message));
        }

        let is_shared = |var: &&Var| writers.get(var).is_some_and(|writers| writers.len() > 1);
        if let Some(var) = operands.iter().flatten().flat_map(|branch| &branch.sometimes).find(is_shared) {
            let name = &self.table.variable(*var).name;
            let message =
                format!("two operands of `&` may write `{name}`, one of them by a variable index or a broadcast");
            return Err(site
                .context
                .error(site.name.span, message)
                .with_help("join the two with `and`, in one action"));
        }

        let mut whole = self.branch_at(site, Formula::default(), writers.keys().copied().collect());
        whole.total = shared.is_empty();
        let mut conjuncts = Vec::new();
        for ((branches, scope), enabled) in operands.into_iter().zip(&scopes).zip(enabled) {
            let frame = Frame::new(scope, &keeps);
            let framed = |branch: &Branch| {
                Formula::all([branch.formula.clone()].into_iter().chain(frame.without(&branch.writes)))
            };
            let steps = branches.iter().map(framed).collect_vec();
            let own = scope.iter().filter(|var| writers[var].len() == 1).map(|var| keeps[var].clone());
            let idle = Formula::all([!enabled].into_iter().chain(own));
            conjuncts.push(Formula::any(steps.iter().cloned().chain([idle])));
            let mut earlier = Formula::constant(false);
            for (branch, step) in branches.into_iter().zip(steps) {
                whole.include(branch, &step, &earlier);
                earlier = earlier.or(step);
            }
        }
        let unwritten = shared.into_iter().map(|(var, writers)| Formula::any(writers.clone()).or(keeps[var].clone()));
        whole.formula = Formula::all(conjuncts.into_iter().chain(unwritten));
        Ok(whole)
    }
}

impl Branch {
    /// Records that the steps of this composition which satisfy `step` are also steps of `part`.
    fn include(&mut self, part: Branch, step: &Formula, earlier: &Formula) {
        let within = |formula: Formula| step.clone().and(formula);
        self.meets.extend(part.meets.into_iter().map(|(demand, steps)| (demand, within(steps))));
        self.sometimes.extend(part.sometimes);
        let Meaning { parts, reactions, .. } = part.meaning;
        if parts.is_empty() {
            self.meaning.parts.push(Part {
                name: part.name,
                place: part.place,
                fired: step.clone(),
                preempted: earlier.clone(),
            });
        }
        let nested =
            |inner: Part| Part { fired: within(inner.fired), preempted: inner.preempted.or(earlier.clone()), ..inner };
        self.meaning.parts.extend(parts.into_iter().map(nested));
        self.meaning.reactions.extend(reactions.into_iter().map(|(movement, guard)| (movement, within(guard))));
    }

    /// The same branch with `change` applied to each of its formulas.
    pub fn mapped(self, mut change: impl FnMut(&Formula) -> Formula) -> Branch {
        let mut branch = self;
        let parts = branch.meaning.parts.iter_mut().flat_map(|part| [&mut part.fired, &mut part.preempted]);
        let reactions = branch.meaning.reactions.iter_mut().map(|(_, guard)| guard);
        let meets = branch.meets.iter_mut().map(|(_, steps)| steps);
        parts.chain(reactions).chain(meets).chain([&mut branch.formula]).for_each(|formula| *formula = change(formula));
        branch
    }
}

fn written_by(branches: &[Branch]) -> Vec<Var> {
    branches.iter().flat_map(|branch| &branch.writes).copied().sorted().dedup().collect()
}
