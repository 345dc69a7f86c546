//! A proof as a script in which every `(check-sat)` must answer `unsat`.
//!
//! The initial condition and the actions are the model's own. Only the invariant, the pending
//! states, the ranks and the regions come from the engine, and the obligations check those.

use itertools::Itertools;

use super::function::{Definitions, Function};
use super::smt::{self, all, not};
use super::vocabulary::Vocabulary;
use crate::model::{Argument, Claim, Formula, Justice, Proof, Property, Response, System, Var};

struct Script<'a> {
    words: Vocabulary<'a>,
    text: String,
}

pub fn certificate(system: &System, property: &Property, proof: &Proof) -> String {
    let mut script = Script { words: Vocabulary::new(system), text: String::new() };
    script.text += &smt::comment(&format!("A proof of {}: {}", property.name, property.text));
    script.text +=
        "; Every (check-sat) must answer unsat. x@0 is x before a step, and x@1 after it.\n(set-logic ALL)\n";
    script.model();
    let invariant = script.define().predicate("invariant", &proof.invariant);
    script.require("the invariant holds initially", &all(["initial".to_owned(), not(&script.now(&invariant))]));
    script.assume(&script.now(&invariant));
    for (at, action) in system.actions.iter().enumerate() {
        let broken = not(&script.after(&invariant, &action.writes));
        script.require(&format!("{} keeps the invariant", action.name), &all([format!("action{at}"), broken]));
    }
    match &proof.claim {
        Claim::Never(bad) => script.require("the invariant implies the property", &script.words.formula(bad)),
        Claim::Response(response) => script.response(response),
    }
    script.text
}

impl<'a> Script<'a> {
    fn require(&mut self, claim: &str, fault: &str) {
        self.text += &smt::obligation(claim, fault);
    }

    fn assume(&mut self, fact: &str) {
        self.text += &format!("(assert {fact})\n");
    }

    fn model(&mut self) {
        let (words, system) = (&self.words, self.words.system);
        let written = system.actions.iter().flat_map(|action| &action.writes).unique().map(|var| var.next());
        let dims = system.vars().map(Var::now).chain(written).sorted();
        self.text.extend(dims.map(|dim| format!("(declare-const {})\n", words.typed(dim))));
        self.text += &words.legend();
        self.text += &format!("(define-fun initial () Bool {})\n", words.formula(&system.initial));
        for (at, action) in system.actions.iter().enumerate() {
            self.text +=
                &format!("{}(define-fun action{at} () Bool {})\n", smt::comment(&action.name), words.step(action));
        }
        self.text += "; the states of the model\n";
        self.assume(&all([words.formula(&system.restrict), words.ranges(words.state().map(Var::now))]));
    }

    fn define(&mut self) -> Definitions<'_, 'a> {
        Definitions { words: &self.words, text: &mut self.text }
    }

    fn now(&self, function: &Function) -> String {
        self.after(function, &[])
    }

    fn after(&self, function: &Function, writes: &[Var]) -> String {
        function.after(&self.words, writes)
    }

    fn response(&mut self, response: &Response) {
        let system = self.words.system;
        let (goal, pending) =
            (self.define().predicate("goal", &response.goal), self.define().predicate("pending", &response.pending));
        let lost = |script: &Self, writes: &[Var]| {
            all([not(&script.after(&goal, writes)), not(&script.after(&pending, writes))])
        };
        let trigger =
            response.trigger.as_ref().map_or_else(|| "initial".to_owned(), |trigger| self.words.formula(trigger));
        self.require("where the goal is awaited, the state is pending", &all([trigger, lost(self, &[])]));
        let define = |(at, argument): (usize, &Argument)| match argument {
            Argument::Descent(pieces) => self.define().rank(&format!("rank{at}"), pieces),
            Argument::Unfair { region, .. } => self.define().predicate(&format!("region{at}"), region),
        };
        let functions = response.arguments.iter().enumerate().map(define).collect_vec();
        self.assume(&self.now(&pending));
        for taken in (0..system.actions.len()).map(Some).chain([None]) {
            let (name, writes) =
                taken.map_or(("staying put", &[][..]), |at| (&system.actions[at].name, &system.actions[at].writes));
            self.text += "(push 1)\n";
            self.assume(&taken.map_or_else(|| self.no_step(), |at| format!("action{at}")));
            self.require(&format!("{name} leads from a pending state to the goal or to another"), &lost(self, writes));
            self.assume(&self.after(&pending, writes));
            for (argument, function) in response.arguments.iter().zip(&functions) {
                self.apply(argument, function, taken, name, writes);
            }
            self.require(&format!("no step by {name} is left to take for ever"), "true");
            self.text += "(pop 1)\n";
        }
    }

    fn no_step(&self) -> String {
        let words = &self.words;
        all(words.system.actions.iter().map(|action| {
            not(&smt::bind(
                "exists",
                words.choices(action).into_iter().map(|dim| words.binder(dim)),
                words.step(action),
            ))
        }))
    }

    /// Checks one argument on the remaining steps of one action, and removes those that it rules out.
    fn apply(&mut self, argument: &Argument, function: &Function, taken: Option<usize>, name: &str, writes: &[Var]) {
        let (before, after, system) = (self.now(function), self.after(function, writes), self.words.system);
        let Argument::Unfair { justice, .. } = argument else {
            self.require(&format!("{name} does not increase {}", function.name), &format!("(> {after} {before})"));
            return self.assume(&format!("(not (and (< {after} {before}) (>= {before} 0)))"));
        };
        let just = match *justice {
            Some(Justice::State(at)) => system.fairness[at].clone(),
            Some(Justice::Action(at))
                if taken.is_none_or(|taken| !system.fair_actions[at].actions.contains(&taken)) =>
            {
                system.fair_actions[at].excused.clone()
            }
            _ => Formula::constant(true),
        };
        let fault = format!("(and {before} (or (not {after}) {}))", self.words.formula(&just));
        self.require(&format!("no fair path leaves {} or stays there by {name}", function.name), &fault);
        self.assume(&format!("(not (or {before} {after}))"));
    }
}
