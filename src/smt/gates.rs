//! Building formulas. Equal gates are shared, and each direction of a gate gets its clauses when it is first needed.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::clauses::Reason;
use super::{Lit, Solver};
use crate::budget;
use crate::presburger::{Constraint, Int, Linear, Relation};

pub(super) type Lits = SmallVec<[Lit; 4]>;

/// Up to this many values exclude each other pair by pair.
const FEW_VALUES: usize = 6;
/// With the clauses that it will get.
const GATE_WORK: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    And(Lits),
    Iff(Lit, Lit),
}

impl Solver {
    /// A new proposition.
    pub fn fresh(&mut self) -> Lit {
        self.gates.push(None);
        self.duties.extend([SmallVec::new(), SmallVec::new()]);
        self.needed.extend([false, false]);
        self.clauses.fresh()
    }

    /// New propositions of which exactly one is true. Read it with [`Solver::chosen`].
    pub fn one_of(&mut self, count: usize) -> Vec<Lit> {
        if count <= 2 {
            let last = if count == 2 { self.fresh() } else { Lit::TRUE };
            return [!last, last][2 - count..].to_vec();
        }
        budget::spend(count);
        let values: Vec<Lit> = (0..count).map(|_| self.fresh()).collect();
        self.attach(values.iter().copied().collect(), None);
        if count <= FEW_VALUES {
            for (at, &value) in values.iter().enumerate() {
                values[..at].iter().for_each(|&other| self.attach(smallvec![!value, !other], None));
            }
            return values;
        }
        let mut earlier = values[0];
        for &value in &values[1..] {
            let so_far = self.fresh();
            for clause in [[!earlier, !value], [!earlier, so_far], [!value, so_far]] {
                self.attach(Lits::from_slice(&clause), None);
            }
            earlier = so_far;
        }
        values
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        let mut parts: Lits = parts.into_iter().filter(|&part| part != Lit::TRUE).collect();
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => Lit::TRUE,
            [only] => only,
            [Lit::FALSE, ..] => Lit::FALSE,
            _ if parts.iter().tuple_windows().any(|(&a, &b)| a == !b) => Lit::FALSE,
            _ => self.gate(Gate::And(parts)),
        }
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        !self.and(parts.into_iter().map(|part| !part))
    }

    pub fn iff(&mut self, a: Lit, b: Lit) -> Lit {
        let (low, high) = (Lit::of(a.min(b).var()), Lit::of(a.max(b).var()));
        let same = match low {
            _ if low == high => Lit::TRUE,
            Lit::TRUE => high,
            _ => self.gate(Gate::Iff(low, high)),
        };
        same.negated_if(a.is_negated() != b.is_negated())
    }

    /// `if condition then yes else no`.
    pub fn select(&mut self, condition: Lit, yes: Lit, no: Lit) -> Lit {
        match (yes, no) {
            _ if yes == no => return yes,
            (Lit::TRUE, _) => return self.or([condition, no]),
            (_, Lit::TRUE) => return self.or([!condition, yes]),
            _ => {}
        }
        let cases = [self.and([condition, yes]), self.and([!condition, no])];
        self.or(cases)
    }

    fn gate(&mut self, gate: Gate) -> Lit {
        if let Some(&lit) = self.shared.get(&gate) {
            return lit;
        }
        budget::spend(GATE_WORK);
        let lit = self.fresh();
        self.gates[lit.var()] = Some(gate.clone());
        self.shared.insert(gate, lit);
        lit
    }

    /// The literal that is true where the constraint holds. Its dimensions are integers.
    pub fn atom(&mut self, constraint: &Constraint) -> Lit {
        if let Some(value) = constraint.term.as_constant() {
            return Lit::TRUE.negated_if(!constraint.relation.holds_for(value));
        }
        let term = self.arithmetic.over_columns(&constraint.term);
        match &constraint.relation {
            Relation::NonNegative => self.non_negative(&term),
            Relation::Zero => self.zero(term),
            Relation::MultipleOf(modulus) => {
                let (remainder, is_new) = self.arithmetic.remainder(&term, modulus);
                if is_new {
                    let range = [self.non_negative(&remainder), !self.non_negative(&remainder.clone().plus(-modulus))];
                    range.into_iter().for_each(|bound| self.add_clause(&[bound]));
                }
                self.zero(remainder.plus(-(-&term.constant).rem_euclid(modulus)))
            }
        }
    }

    fn zero(&mut self, term: Linear) -> Lit {
        let sides = [self.non_negative(&term), !self.non_negative(&term.plus(Int::MINUS_ONE))];
        self.and(sides)
    }

    /// For a term over columns.
    pub(super) fn non_negative(&mut self, term: &Linear) -> Lit {
        let (column, bound, negated) = self.arithmetic.as_bound(term);
        let lit = self.arithmetic.find_atom(column, &bound).unwrap_or_else(|| {
            let lit = self.fresh();
            self.arithmetic.add_atom(column, bound, lit);
            lit
        });
        lit.negated_if(negated)
    }

    /// Asserts for good that one of the literals is true.
    pub fn add_clause(&mut self, lits: &[Lit]) {
        self.add_clause_if(Lit::TRUE, lits);
    }

    /// Asserts a clause for the queries in which `switch`, made by [`Solver::fresh`], is true.
    pub fn add_clause_if(&mut self, switch: Lit, lits: &[Lit]) {
        self.attach(lits.iter().copied().chain([!switch]).collect(), Some(switch));
        lits.iter().for_each(|&lit| self.need(lit));
    }

    /// Adds a clause that follows from what its literals mean, to shorten the search.
    pub fn hint(&mut self, lits: impl IntoIterator<Item = Lit>) {
        budget::spend(1);
        self.attach(lits.into_iter().collect(), None);
    }

    /// Makes sure that the literal, when true, means what it says.
    pub(super) fn need(&mut self, root: Lit) {
        let mut pending: Lits = smallvec![root];
        while let Some(lit) = pending.pop() {
            if std::mem::replace(&mut self.needed[lit.index()], true) {
                continue;
            }
            self.reconsider(lit);
            match self.gates[lit.var()].clone() {
                None => {}
                Some(Gate::And(parts)) if lit.is_negated() => {
                    pending.extend(parts.iter().map(|&part| !part));
                    self.attach(parts.iter().map(|&part| !part).chain([!lit]).collect(), Some(lit));
                }
                Some(Gate::And(parts)) => {
                    parts.iter().for_each(|&part| self.attach(smallvec![part, !lit], None));
                    pending.extend(parts);
                }
                Some(Gate::Iff(a, b)) => {
                    let b = b.negated_if(lit.is_negated());
                    self.attach(smallvec![a, !b, !lit], Some(lit));
                    self.attach(smallvec![!a, b, !lit], Some(lit));
                    pending.extend([a, !a, b, !b]);
                }
            }
        }
    }

    /// Adds a clause, which the search must satisfy whenever `owner` is true. Without an owner it only propagates.
    fn attach(&mut self, mut lits: Lits, owner: Option<Lit>) {
        lits.sort_unstable();
        lits.dedup();
        // The trail stays, to be reused by the next query, unless the clause would act on it.
        if lits.iter().filter(|&&lit| self.clauses.value(lit) != Some(false)).count() < 2
            || owner.is_some_and(|owner| self.clauses.value(owner) == Some(true))
        {
            self.backtrack(0);
        }
        let settled = |lit: Lit| self.clauses.value(lit).filter(|_| self.clauses.level_of(lit) == 0);
        if lits.iter().any(|&lit| settled(lit) == Some(true)) || lits.iter().tuple_windows().any(|(&a, &b)| a == !b) {
            return;
        }
        let owner = owner.map(|owner| if settled(owner).is_some() { Lit::TRUE } else { owner });
        lits.retain(|lit| settled(*lit).is_none());
        lits.sort_by_key(|&lit| self.clauses.value(lit) == Some(false));
        match lits[..] {
            [] => self.contradictory = true,
            [only] => self.clauses.assign(only, Reason::Decision),
            _ => {
                let clause = self.clauses.attach(&lits);
                if let Some(owner) = owner.filter(|&owner| owner == Lit::TRUE || lits.len() > 2) {
                    self.duties[owner.index()].push(clause);
                }
            }
        }
    }
}
