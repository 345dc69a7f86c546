//! States that share what they have in common, so that a step costs what it changes and not what the system has.

use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use itertools::Itertools;

use super::Var;
use crate::presburger::Int;

const BITS: u32 = 5;
const WIDTH: usize = 1 << BITS;

/// A value for each variable. Inputs have the values chosen by the step that led here.
///
/// It is a tree whose shape depends only on its length. A clone is cheap, and a write copies one path.
#[derive(Clone, Debug)]
pub struct State {
    len: usize,
    root: Tree,
}

#[derive(Clone, Debug)]
enum Tree {
    Values(Arc<[Int]>),
    /// Each part but the last has `1 << shift` values.
    Parts {
        shift: u32,
        parts: Arc<[Tree]>,
    },
}

impl State {
    pub fn zeros(len: usize) -> State {
        std::iter::repeat_n(Int::ZERO, len).collect()
    }

    #[expect(clippy::len_without_is_empty, reason = "nothing treats a system with no variables apart")]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Int> {
        (0..self.len).step_by(WIDTH).flat_map(|first| self.leaf(first))
    }

    /// In order, the variables that have other values in a state of the same length.
    pub fn differences(&self, other: &State) -> Vec<Var> {
        assert_eq!(self.len, other.len, "only states of one system are compared");
        let mut found = Vec::new();
        self.root.compare(&other.root, 0, &mut found);
        found
    }

    fn leaf(&self, at: usize) -> &[Int] {
        let mut tree = &self.root;
        loop {
            match tree {
                Tree::Values(values) => return values,
                Tree::Parts { shift, parts } => tree = &parts[(at >> shift) % WIDTH],
            }
        }
    }
}

impl Tree {
    fn new(values: &[Int]) -> Tree {
        if values.len() <= WIDTH {
            return Tree::Values(values.into());
        }
        let shift = (values.len() - 1).ilog2() / BITS * BITS;
        Tree::Parts { shift, parts: values.chunks(1 << shift).map(Tree::new).collect() }
    }

    fn compare(&self, other: &Tree, first: usize, found: &mut Vec<Var>) {
        match (self, other) {
            (Tree::Values(own), Tree::Values(others)) if !Arc::ptr_eq(own, others) => {
                found.extend(own.iter().zip(&**others).positions(|(a, b)| a != b).map(|at| Var((first + at) as u32)));
            }
            (Tree::Parts { shift, parts: own }, Tree::Parts { parts: others, .. }) if !Arc::ptr_eq(own, others) => {
                own.iter()
                    .zip(&**others)
                    .enumerate()
                    .for_each(|(at, (a, b))| a.compare(b, first + (at << shift), found));
            }
            _ => {}
        }
    }
}

impl FromIterator<Int> for State {
    fn from_iter<I: IntoIterator<Item = Int>>(values: I) -> State {
        let values = Vec::from_iter(values);
        State { len: values.len(), root: Tree::new(&values) }
    }
}

impl Index<usize> for State {
    type Output = Int;

    #[inline]
    fn index(&self, at: usize) -> &Int {
        assert!(at < self.len);
        &self.leaf(at)[at % WIDTH]
    }
}

impl IndexMut<usize> for State {
    fn index_mut(&mut self, at: usize) -> &mut Int {
        assert!(at < self.len);
        let mut tree = &mut self.root;
        loop {
            match tree {
                Tree::Values(values) => return &mut Arc::make_mut(values)[at % WIDTH],
                Tree::Parts { shift, parts } => tree = &mut Arc::make_mut(parts)[(at >> *shift) % WIDTH],
            }
        }
    }
}

impl PartialEq for State {
    fn eq(&self, other: &State) -> bool {
        self.len == other.len && self.differences(other).is_empty()
    }
}

impl Eq for State {}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.iter().for_each(|value| value.hash(hasher));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_vector_at_every_depth() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [1, 31, 32, 33, 64, 1023, 1024, 1025, 1057, 32_768, 32_769, 40_000] {
            let mut plain = (0..len).map(Int::from).collect_vec();
            let first: State = plain.iter().cloned().collect();
            let mut state = first.clone();
            for at in (0..20).map(|_| rng.usize(..len)).chain([len - 1]).collect_vec() {
                let value = Int::from(at + rng.usize(..2));
                (state[at], plain[at]) = (value.clone(), value);
            }
            assert!(state.iter().eq(&plain) && (0..len).all(|at| state[at] == plain[at] && first[at] == at.into()));
            let changed = (0..len).filter(|&at| plain[at] != at.into()).map(|at| Var(at as u32)).collect_vec();
            assert_eq!(state.differences(&first), changed);
            assert_eq!(state, plain.into_iter().collect());
        }
    }
}
