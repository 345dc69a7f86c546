//! What a set of transitions does: the standard's `microstep`, run on formulas instead of values.
//!
//! Every statement runs under the condition that control reaches it, so one pass covers all the
//! ways in which a group of transitions can fire.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::chart::{Chart, Kind, ROOT, StateId, Statement};
use super::expression::Scope;
use super::layout::{Layout, Slot};
use super::select::Firing;
use crate::budget;
use crate::read::lower::{Term, Translation};
use crate::source::Place;

const FEW_CHILDREN: usize = 4;

pub struct Microstep<'a> {
    chart: &'a Chart,
    layout: &'a Layout,
    out: &'a mut Translation,
    /// Of the layout's variables, at this point of the step.
    pub values: Vec<Term>,
    active: Vec<Term>,
    /// The conditions under which each state is entered.
    entries: BTreeMap<StateId, Vec<Term>>,
    /// The same for taking the default of a compound or history state.
    defaults: BTreeMap<StateId, Vec<Term>>,
}

impl Scope for Microstep<'_> {
    fn datum(&self, datum: usize) -> Term {
        self.values[datum].clone()
    }

    fn is_active(&self, state: StateId) -> Term {
        self.active[state].clone()
    }
}

impl<'a> Microstep<'a> {
    pub fn new(chart: &'a Chart, layout: &'a Layout, out: &'a mut Translation) -> Microstep<'a> {
        budget::spend(chart.states.len() / 2);
        let (values, active) = (layout.variables.clone(), layout.active.clone());
        Microstep { chart, layout, out, values, active, entries: BTreeMap::new(), defaults: BTreeMap::new() }
    }

    /// Enters the initial configuration.
    pub fn start(&mut self) {
        self.values = self.layout.blanks.clone();
        self.active.fill(Term::FALSE);
        self.descend(ROOT, &Term::TRUE, &[]);
        self.enter_states();
    }

    pub fn expect_empty_queue(&mut self) {
        self.layout.queue.iter().for_each(|&slot| self.values[slot] = self.layout.none.clone());
    }

    pub fn dequeue(&mut self) {
        for (at, &slot) in self.layout.queue.iter().enumerate() {
            self.values[slot] =
                self.layout.queue.get(at + 1).map_or(&self.layout.none, |&next| &self.values[next]).clone();
        }
    }

    /// Takes the transitions that fire, given that one of them does.
    pub fn take(&mut self, group: &[Firing<'_>]) {
        let only = [Firing { fires: Term::TRUE, ..group[0] }];
        let group = if group.len() == 1 { &only } else { group };
        self.assume_a_source_is_active(group);
        self.exit_states(group);
        group.iter().for_each(|firing| self.run(&firing.transition.jump.content, &firing.fires));
        for Firing { transition, fires } in group {
            transition.domain.into_iter().for_each(|domain| self.descend(domain, fires, &transition.jump.targets));
        }
        self.enter_states();
    }

    /// Only shortens the formulas.
    fn assume_a_source_is_active(&mut self, group: &[Firing<'_>]) {
        let chart = self.chart;
        let sources = group.iter().map(|firing| firing.transition.source);
        let around = sources.reduce(|a, b| chart.meeting(a, b)).unwrap_or(ROOT);
        for (state, active) in self.active.iter_mut().enumerate() {
            if chart.is_or_encloses(state, around) {
                *active = Term::TRUE;
            } else if chart.exclusive(state, around) {
                *active = Term::FALSE;
            }
        }
    }

    fn set(&mut self, slot: Slot, when: &Term, value: &Term, place: &Place) {
        let value = when.select(value, &self.values[slot]);
        self.values[slot] = self.out.share(&format!("new_{}", self.layout.variables[slot]), value, place);
    }

    fn share(&mut self, role: &str, state: StateId, term: Term) -> Term {
        let state = &self.chart.states[state];
        self.out.share(&format!("{role}_{}", state.id), term, &state.place)
    }

    fn exit_states(&mut self, group: &[Firing<'_>]) {
        let (chart, layout) = (self.chart, self.layout);
        // For each state, that it lies inside the domain of a transition that fires.
        let mut swept = vec![Term::FALSE; chart.states.len()];
        let by_domain = group.iter().filter_map(|firing| Some((firing.transition.domain?, firing.fires.clone())));
        for (domain, fires) in by_domain.into_group_map().into_iter().sorted_by_key(|(domain, _)| *domain) {
            let inside = self.share("moves_in", domain, swept[domain].or(&Term::any(fires)));
            swept[chart.states[domain].descendants.clone()].fill(inside);
        }
        for (&history, memory) in layout.memories.iter().sorted_by_key(|(history, _)| **history) {
            let (parent, place) = (chart.states[history].parent.unwrap_or(ROOT), &chart.states[history].place);
            let exits = swept[parent].and(&self.active[parent]);
            for (state, &slot) in memory.saved.iter().sorted() {
                self.set(slot, &exits, &layout.variables[layout.controls[state]], place);
            }
            if !memory.saved.contains_key(&parent) {
                self.set(memory.witness, &exits, &Term::TRUE, place);
            }
        }
        for (at, state) in chart.states.iter().enumerate().rev() {
            if self.active[at] != Term::FALSE && swept[at] != Term::FALSE {
                self.run(&state.on_exit, &swept[at].and(&self.active[at]));
                self.active[at] = self.active[at].and(&!&swept[at]);
                if let Some(&slot) = layout.controls.get(&at) {
                    self.set(slot, &swept[at], &layout.none, &state.place);
                }
            }
        }
    }

    /// Notes what is entered inside `state`, on the way to `targets` or else by default.
    fn descend(&mut self, state: StateId, when: &Term, targets: &[StateId]) {
        let (chart, own) = (self.chart, &self.chart.states[state]);
        budget::spend(1 + own.children.len() / 8);
        let is_own_history =
            |&&target: &&StateId| chart.kind(target).is_history() && chart.states[target].parent == Some(state);
        if *when == Term::FALSE {
        } else if let Some(&history) = targets.iter().find(is_own_history) {
            let witness = self.layout.memories[&history].witness;
            let blank = self.values[witness].equals(&self.layout.blanks[witness]);
            self.restore(history, state, &when.and(&!&blank));
            self.take_default(history, state, when.and(&blank));
        } else if own.kind == Kind::Compound && targets.is_empty() {
            self.take_default(state, state, when.clone());
        } else {
            for &child in &own.children {
                if own.kind == Kind::Parallel || targets.iter().any(|&target| chart.is_or_encloses(child, target)) {
                    self.entries.entry(child).or_default().push(when.clone());
                    let inner = targets.iter().copied().filter(|&target| chart.encloses(child, target));
                    self.descend(child, when, &inner.collect_vec());
                }
            }
        }
    }

    fn take_default(&mut self, owner: StateId, inside: StateId, when: Term) {
        let when = self.share("default", owner, when);
        self.descend(inside, &when, &self.chart.states[owner].default.targets);
        self.defaults.entry(owner).or_default().push(when);
    }

    /// Enters what `history` remembers of the inside of `state`.
    fn restore(&mut self, history: StateId, state: StateId, when: &Term) {
        let saved = self.layout.memories[&history].saved.get(&state).map(|&slot| self.values[slot].clone());
        for &child in &self.chart.states[state].children {
            let was_active = saved.as_ref().map_or(Term::TRUE, |saved| saved.equals(&self.layout.symbols[child]));
            let when = self.share("restores", child, when.and(&was_active));
            match self.chart.kind(history) {
                Kind::DeepHistory => self.restore(history, child, &when),
                _ => self.descend(child, &when, &[]),
            }
            self.entries.entry(child).or_default().push(when);
        }
    }

    fn enter_states(&mut self) {
        let (chart, layout) = (self.chart, self.layout);
        let mut entered = BTreeMap::<Slot, Vec<_>>::new();
        for (at, conditions) in std::mem::take(&mut self.entries) {
            let (state, enters) = (&chart.states[at], self.share("enters", at, Term::any(conditions)));
            self.active[at] = self.active[at].or(&enters);
            if let Some(&slot) = state.parent.and_then(|parent| layout.controls.get(&parent)) {
                entered.entry(slot).or_default().push((enters.clone(), at));
            }
            self.run(&state.on_entry, &enters);
            let is_history =
                |&inner: &StateId| chart.kind(inner).is_history() && chart.states[inner].parent == Some(at);
            for owner in std::iter::once(at).chain(state.descendants.clone().filter(is_history)) {
                let by_default = Term::any(self.defaults.remove(&owner).unwrap_or_default());
                self.run(&chart.states[owner].default.content, &enters.and(&by_default));
            }
            for completed in chart.completed_by(at) {
                self.raise(&chart.done_event(completed), &enters.and(&self.is_complete(completed)));
            }
            // The interpreter ends here, and runs this on its way out.
            if state.kind == Kind::Final && state.parent == Some(ROOT) {
                self.run(&state.on_exit, &enters);
            }
        }
        entered.into_iter().for_each(|(slot, children)| self.set_control(slot, &children));
    }

    /// Sets the slot to the last of `children` that is entered. Halving keeps the terms shallow for any number.
    fn set_control(&mut self, slot: Slot, children: &[(Term, StateId)]) {
        let (layout, place) = (self.layout, &self.chart.states[children[0].1].place);
        if children.len() <= FEW_CHILDREN {
            return children.iter().for_each(|(enters, child)| self.set(slot, enters, &layout.symbols[*child], place));
        }
        let (earlier, later) = children.split_at(children.len() / 2);
        let before = self.values[slot].clone();
        self.set_control(slot, later);
        let if_later = std::mem::replace(&mut self.values[slot], before);
        self.set_control(slot, earlier);
        let is_later = self.out.share("enters", Term::any(later.iter().map(|(enters, _)| enters.clone())), place);
        self.set(slot, &is_later, &if_later, place);
    }

    fn is_complete(&self, state: StateId) -> Term {
        let children = self.chart.states[state].children.iter().copied();
        match self.chart.kind(state) {
            Kind::Parallel => Term::all(children.map(|child| self.is_complete(child))),
            _ => Term::any(
                children.filter(|&child| self.chart.kind(child) == Kind::Final).map(|child| self.is_active(child)),
            ),
        }
    }

    fn run(&mut self, statements: &[Statement], when: &Term) {
        for statement in statements.iter().filter(|_| *when != Term::FALSE) {
            match statement {
                Statement::Assign(datum, value, place) => self.set(*datum, when, &value.term(self), place),
                Statement::Raise(event) => self.raise(event, when),
                Statement::If(branches) => {
                    let (mut open, place) = (when.clone(), &self.chart.states[ROOT].place);
                    for (test, body) in branches {
                        let test = test.as_ref().map_or(Term::TRUE, |test| test.term(self));
                        let taken = self.out.share("branch", open.and(&test), place);
                        open = self.out.share("otherwise", open.and(&!&test), place);
                        self.run(body, &taken);
                    }
                }
            }
        }
    }

    /// Puts the event in the first free place of the queue.
    fn raise(&mut self, event: &str, when: &Term) {
        let (layout, place) = (self.layout, &self.chart.states[ROOT].place);
        let Some((_, symbol)) = layout.events.iter().find(|(name, _)| name == event) else { return };
        let when = self.out.share(&format!("raises_{event}"), when.clone(), place);
        let mut all_taken = Term::TRUE;
        for &slot in &layout.queue {
            let free = self.values[slot].equals(&layout.none);
            self.set(slot, &Term::all([when.clone(), all_taken, free.clone()]), symbol, place);
            all_taken = !&free;
        }
    }
}
