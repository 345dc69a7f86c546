//! `all(M: a)`: each other instance of `M` takes a step of `a` if it can.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flattener;
use super::compose::Branch;
use super::instances::{Nesting, Site};
use super::scope::{Context, InstanceId};
use super::sum::Sum;
use super::syntax::{Expr, Kind};
use crate::model::{Formula, Meaning, Move, Role, Sort, Var, Variable};
use crate::presburger::{Constraint, Int, Linear, Relation};
use crate::source::{Diagnostic, Span};

/// Where the members of a crowd go, each move with the states in which they take it.
pub type Reactions = Vec<(Move, Formula)>;

impl<'a> Flattener<'a> {
    /// Adds the broadcast `expr` to the action that it is a conjunct of.
    pub(super) fn broadcast(&mut self, branch: &mut Branch, site: &Site<'a>, expr: &'a Expr) -> Result<(), Diagnostic> {
        let Kind::Broadcast(module, action) = &expr.kind else { unreachable!("the caller picks broadcasts") };
        let (context, mut fires) = (&site.context, None);
        let members = self.members(module, context)?;
        let is_actor = |member: &InstanceId| self.ancestors(context.instance).contains(member);
        let acting = members.iter().copied().find(is_actor);
        let own_crowd = self.instances[context.instance].standing.crowd();
        let (sender, mut steps, mut moved) = (branch.clone(), Vec::new(), Vec::new());
        for (at, member) in members.into_iter().enumerate() {
            let crowd = self.instances[member].standing.crowd();
            if Some(member) == acting && crowd.is_none() {
                continue;
            }
            if crowd.is_some_and(|crowd| self.crowds[crowd].template != Some(member)) {
                let message = format!("`{}` lies inside a counted module; broadcast to that one", module.text);
                return Err(context.error(module.span, message));
            }
            let inner = Site { name: site.name, context: self.inside(member, context) };
            let known_hazards = self.draft.hazards.len();
            let plan = self.plan(&inner, action, Nesting::BROADCAST)?;
            let operand = self.branches(&plan)?;
            let reaction = self.together(&inner, vec![operand])?;
            if at <= 1 || crowd.is_some() {
                self.check_reaction(&reaction, member, action.span, context)?;
            }
            for (_, hazard, cause) in self.draft.hazards.split_off(known_hazards) {
                let fires = fires.get_or_insert_with(|| self.enabled(std::slice::from_ref(&sender))).clone();
                let hazard = fires.and(self.for_another(member, own_crowd, &hazard));
                self.draft.hazards.push((context.instance, hazard, cause));
            }

            let overlaps = reaction.writes.iter().any(|var| branch.writes.binary_search(var).is_ok());
            let reached = |crowd| {
                branch.meaning.reactions.iter().chain(branch.pending.iter().flatten()).any(|r| r.0.crowd == crowd)
            };
            if crowd.map_or(overlaps, reached) {
                return Err(
                    context.error(expr.span, format!("this action already moves the instances of `{}`", module.text))
                );
            }
            match crowd.map(|crowd| self.reactions(crowd, &reaction)).transpose()? {
                None => {
                    steps.push(reaction.formula);
                    moved.extend(reaction.writes);
                }
                Some(reactions) if crowd == own_crowd => branch.pending = Some(reactions),
                Some(reactions) => self.move_counters(branch, None, reactions),
            }
        }
        branch.sometimes.extend(&moved);
        branch.conjoin(Formula::all(steps), moved);
        Ok(())
    }

    /// `instance` and those that created it, innermost first.
    pub(super) fn ancestors(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(Some(instance), |&id| self.instances[id].parent)
    }

    /// Some instance that `member` stands for, other than the acting one, satisfies `formula`.
    fn for_another(&self, member: InstanceId, own_crowd: Option<usize>, formula: &Formula) -> Formula {
        let Some(crowd) = own_crowd.filter(|&crowd| self.instances[member].standing.crowd() == Some(crowd)) else {
            return self.for_some(member, formula);
        };
        let crowd = &self.crowds[crowd];
        Formula::any(crowd.in_each_state(&self.table, formula).into_iter().enumerate().map(|(state, holds)| {
            holds.and(crowd.describe(&self.table, state).select(crowd.at_least(state, 2), crowd.at_least(state, 1)))
        }))
    }

    fn check_reaction(
        &mut self,
        reaction: &Branch,
        member: InstanceId,
        span: Span,
        context: &Context<'a>,
    ) -> Result<(), Diagnostic> {
        let (prefix, module) = (&self.instances[member].prefix, &self.instances[member].module.name.text);
        let mut names = reaction.writes.iter().map(|&var| &self.table.variable(var).name);
        if let Some(name) = names.find(|name| !name.starts_with(prefix)) {
            return Err(
                context.error(span, format!("a broadcast writes only the locals of `{module}`, and `{name}` is none"))
            );
        }
        if reaction.pending.is_some() || !reaction.meaning.reactions.is_empty() {
            return Err(context.error(span, "a broadcast cannot contain another"));
        }
        let mut twins = FxHashMap::default();
        for &var in &reaction.writes {
            let twin = self.table.variable(var).clone();
            twins.insert(var.next(), self.table.declare(twin, true).next());
        }
        let first = self.table.within_ranges(&self.table.detached(&reaction.formula, Var::is_next));
        let both = first.renamed(|dim| twins.get(&dim).copied().unwrap_or(dim)).and(first);
        for &var in &reaction.writes {
            let Variable { name, sort, .. } = self.table.variable(var);
            if self.table.is_satisfiable(&both.clone().and(!sort.equality(var.next(), twins[&var.next()]))) {
                let name = &name[self.instances[member].prefix.len()..];
                return Err(context.error(
                    span,
                    format!("a broadcast must determine what it writes, but this leaves a choice for `{name}'`"),
                ));
            }
        }
        Ok(())
    }

    fn reactions(&mut self, crowd: usize, reaction: &Branch) -> Result<Reactions, Diagnostic> {
        let steps = self.local_steps(crowd, std::slice::from_ref(reaction))?;
        Ok(steps.into_iter().map(|(_, movement, guard)| (movement, guard)).collect())
    }

    /// Makes `branch` move the actor, if it is counted, and with it every other member by `reactions`.
    pub(super) fn move_counters(&self, branch: &mut Branch, actor: Option<Move>, mut reactions: Reactions) {
        reactions.retain(|(movement, _)| movement.from != movement.to);
        let mut changes: BTreeMap<Var, Vec<Sum>> = BTreeMap::new();
        let mut shift = |Move { crowd, from, to }: Move, amount: Sum| {
            let counters = &self.crowds[crowd].counters;
            changes.entry(counters[from]).or_default().push(amount.scaled(&Int::MINUS_ONE));
            changes.entry(counters[to]).or_default().push(amount);
        };
        actor.filter(|actor| actor.from != actor.to).into_iter().for_each(|actor| shift(actor, Sum::number(1)));
        for (movement, guard) in &reactions {
            let here = Linear::dim(self.crowds[movement.crowd].counters[movement.from].now());
            let others = here.plus(-i32::from(actor.is_some_and(|actor| actor.from == movement.from)));
            shift(*movement, Sum::when(guard.clone(), others));
        }
        let equations = changes.iter().map(|(counter, amounts)| {
            let unchanged = Constraint::equal(&Linear::dim(counter.now()), &Linear::dim(counter.next())).term;
            Sum::total(amounts.iter().cloned().chain([unchanged.into()])).satisfies(Relation::Zero, &self.table)
        });
        branch.conjoin(Formula::all(equations), changes.keys().copied().collect());
        branch.meaning.reactions.extend(reactions);
    }

    /// A broadcast can make instances trade places, which changes the state and no counter. So that
    /// `deadlock` sees that, each action that can do so flips a flag whenever an instance moves.
    pub(super) fn flag_trades(&mut self) -> Option<Var> {
        let mut flag = None;
        for mut branch in std::mem::take(&mut self.draft.branches) {
            if let Some(moves) = self.trade(&branch) {
                let variable = Variable {
                    name: "instances#traded".to_owned(),
                    sort: Sort::Boolean,
                    role: Role::State,
                    place: None,
                };
                let flag = *flag.get_or_insert_with(|| self.table.declare(variable, false));
                branch.conjoin(self.table.keep(flag).iff(!moves), vec![flag]);
            }
            self.draft.branches.push(branch);
        }
        flag
    }

    /// The steps of `branch` that move a counted instance, if one of them may change no variable.
    fn trade(&self, branch: &Branch) -> Option<Formula> {
        let Meaning { actor, reactions, .. } = &branch.meaning;
        reactions.first()?;
        let reacts = reactions.iter().map(|(Move { crowd, from, .. }, guard)| {
            let is_actor = actor.is_some_and(|actor| (actor.crowd, actor.from) == (*crowd, *from));
            guard.clone().and(self.crowds[*crowd].at_least(*from, 1 + i32::from(is_actor)))
        });
        let moves = Formula::any(reacts).or(Formula::constant(actor.is_some_and(|actor| actor.from != actor.to)));
        let kept = branch.writes.iter().map(|&var| self.table.keep(var));
        let trades = Formula::all([branch.formula.clone(), moves.clone()].into_iter().chain(kept));
        self.table.is_satisfiable(&trades).then_some(moves)
    }
}

impl Branch {
    fn conjoin(&mut self, formula: Formula, writes: Vec<Var>) {
        self.formula = Formula::all(self.formula.conjuncts().into_iter().cloned().chain([formula]));
        self.writes = self.writes.iter().copied().chain(writes).collect::<BTreeSet<_>>().into_iter().collect_vec();
    }
}
