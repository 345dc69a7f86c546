//! A counter system: places that hold tokens, and rules that test, move, copy and reset them.
//!
//! A rule with an upper bound is read as if the tokens above that bound were lost just before it.
//! That only adds runs, and it makes the system monotonic: more tokens never disable a rule.

use smallvec::SmallVec;

use crate::budget;

pub type Place = u32;

/// As many tokens as one likes.
pub const MANY: i64 = i64::MAX;
/// A count that grows past this stays there, which by monotonicity only loses runs.
const MOST: i64 = 1 << 40;

/// The places that have tokens, in order, with their counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marking(pub SmallVec<[(Place, i64); 4]>);

#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub least: Marking,
    pub most: Vec<(Place, i64)>,
}

/// `place' = constant + the weighted sources`. Weights are positive.
#[derive(Clone, Debug)]
pub struct Update {
    pub place: Place,
    pub sources: Marking,
    pub constant: i64,
}

/// The guard ensures that no update is negative.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// A position in `System::actions`.
    pub action: usize,
    pub guard: Guard,
    /// Sorted by place.
    pub updates: Vec<Update>,
}

#[derive(Debug, Default)]
pub struct Net {
    /// For each place, the most tokens that it may start with.
    pub initial: Vec<i64>,
    pub rules: Vec<Rule>,
    pub targets: Vec<Guard>,
}

impl Marking {
    pub fn get(&self, place: Place) -> i64 {
        self.0.binary_search_by_key(&place, |entry| entry.0).map_or(0, |at| self.0[at].1)
    }

    pub fn set(&mut self, place: Place, count: i64) {
        match (self.0.binary_search_by_key(&place, |entry| entry.0), count > 0) {
            (Ok(at), true) => self.0[at].1 = count,
            (Ok(at), false) => drop(self.0.remove(at)),
            (Err(at), true) => self.0.insert(at, (place, count)),
            (Err(_), false) => {}
        }
    }

    pub fn raise(&mut self, place: Place, count: i64) {
        if count > self.get(place) {
            self.set(place, count);
        }
    }

    pub fn covers(&self, other: &Marking) -> bool {
        let mut own = self.0.iter();
        other.0.len() <= self.0.len()
            && other
                .0
                .iter()
                .all(|&(place, count)| own.find(|e| e.0 >= place).is_some_and(|e| e.0 == place && e.1 >= count))
    }

    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.0.iter().map(|entry| entry.0)
    }

    /// The sum of the counts times `weights`.
    pub fn weigh(&self, weights: impl Fn(Place) -> i64) -> i64 {
        self.0.iter().fold(0, |sum: i64, &(place, count)| sum.saturating_add(count.saturating_mul(weights(place))))
    }

    /// Adds to `found` the least markings above this one whose weighted sum is at least `total`, and maybe more.
    pub fn fill(mut self, weights: &[(Place, i64)], total: i64, found: &mut Vec<Marking>) {
        const MOST_FOUND: usize = 100_000;
        budget::spend(1);
        if found.len() > MOST_FOUND {
            budget::abandon(budget::Stop::Memory);
        }
        let missing = weights
            .iter()
            .fold(total, |rest, &(place, weight)| rest.saturating_sub(weight.saturating_mul(self.get(place))));
        let Some((&(place, weight), others)) = weights.split_first().filter(|_| missing > 0) else {
            return found.extend((missing <= 0).then_some(self));
        };
        let (present, enough) = (self.get(place), (missing - 1) / weight + 1);
        for added in (0..enough).take_while(|_| !others.is_empty()) {
            self.set(place, present + added);
            self.clone().fill(others, total - weight * (present + added), found);
        }
        self.set(place, present + enough);
        found.push(self);
    }
}

impl Guard {
    pub fn allows(&self, marking: &Marking) -> bool {
        self.most.iter().all(|&(place, most)| marking.get(place) <= most)
    }
}

impl Update {
    pub fn shift(place: Place, constant: i64) -> Update {
        Update { place, sources: Marking([(place, 1)][..].into()), constant }
    }

    pub fn is_shift(&self) -> bool {
        self.sources.0[..] == [(self.place, 1)]
    }

    pub fn may_raise(&self) -> bool {
        self.constant > 0 || !(self.is_shift() || self.sources.0.is_empty())
    }

    /// Never above the true value, and equal to it up to [`MOST`].
    fn value(&self, marking: &Marking) -> i64 {
        match self.sources.weigh(|place| marking.get(place).min(MOST + 1)) {
            sum if sum > MOST && self.sources.places().any(|place| marking.get(place) == MANY) => MANY,
            sum => sum.min(MOST) + self.constant,
        }
    }
}

impl Rule {
    /// A transition of a Petri net, which has the same effect wherever it fires.
    pub fn is_plain(&self) -> bool {
        self.guard.most.is_empty() && self.updates.iter().all(Update::is_shift)
    }

    /// `marking` must cover the guard.
    pub fn fire(&self, marking: &Marking) -> Marking {
        let mut after = marking.clone();
        self.guard.most.iter().for_each(|&(place, most)| after.set(place, after.get(place).min(most)));
        let values: SmallVec<[i64; 8]> = self.updates.iter().map(|update| update.value(&after)).collect();
        self.updates.iter().zip(values).for_each(|(update, value)| after.set(update.place, value));
        after
    }

    /// The least markings from which the rule covers `goal`, and maybe more.
    pub fn sources(&self, goal: &Marking) -> Vec<Marking> {
        let (mut least, mut sums) = (self.guard.least.clone(), SmallVec::<[_; 2]>::new());
        for &(place, count) in &goal.0 {
            match self.updates.binary_search_by_key(&place, |update| update.place).ok().map(|at| &self.updates[at]) {
                None => least.raise(place, count),
                Some(update) if update.is_shift() => least.raise(place, count - update.constant),
                Some(update) => sums.push((&update.sources.0, count - update.constant)),
            }
        }
        let mut found = vec![least];
        for (weights, total) in sums {
            std::mem::take(&mut found).into_iter().for_each(|marking| marking.fill(weights, total, &mut found));
        }
        found.retain(|marking| self.guard.allows(marking));
        found
    }
}

impl Net {
    /// For each place, the positions of the rules that list it.
    pub fn rules_by<'a, I: Iterator<Item = Place>>(&'a self, places: impl Fn(&'a Rule) -> I) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.initial.len()];
        for (at, rule) in self.rules.iter().enumerate() {
            places(rule).for_each(|place| lists[place as usize].push(at));
        }
        budget::spend(self.rules.len() / 2);
        lists
    }

    /// Finds the places that no rule can be first to mark, and drops the rules that need them.
    pub fn drop_dead_rules(&mut self) -> Vec<Place> {
        let takers = self.rules_by(|rule| rule.guard.least.places());
        let mut marked: Vec<bool> = self.initial.iter().map(|&count| count > 0).collect();
        let unmarked = |rule: &Rule| rule.guard.least.places().filter(|&place| !marked[place as usize]).count();
        let mut missing: Vec<usize> = self.rules.iter().map(unmarked).collect();
        let mut ready: Vec<usize> = (0..missing.len()).filter(|&at| missing[at] == 0).collect();
        while let Some(at) = ready.pop() {
            for update in self.rules[at].updates.iter().filter(|update| update.may_raise()) {
                if !std::mem::replace(&mut marked[update.place as usize], true) {
                    for &taker in &takers[update.place as usize] {
                        missing[taker] -= 1;
                        ready.extend((missing[taker] == 0).then_some(taker));
                    }
                }
            }
        }
        let mut missing = missing.into_iter();
        self.rules.retain(|_| missing.next() == Some(0));
        (0..marked.len() as Place).filter(|&place| !marked[place as usize]).collect()
    }
}
