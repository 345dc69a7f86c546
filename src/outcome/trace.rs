//! Runs as the user sees them.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::presburger::Int;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Boolean(bool),
    Integer(Int),
    Real(f64),
    Name(String),
    Undefined,
    /// The variable is gone, as an argument that the next predicate lacks.
    Absent,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The first step is the initial state.
    pub steps: Vec<Step>,
    pub ending: Ending,
}

/// The cycle `actions` taken `times` times.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Empty where there is no action to name, as in an initial state.
    pub actions: Vec<String>,
    pub times: Int,
    /// The variables that have new values after it, which in the first step are all of them.
    pub changes: Vec<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Finite,
    /// The last state leads back to this step, by `action` unless it has no step and repeats.
    Loop {
        step: usize,
        action: Option<String>,
    },
    /// The run can stay for ever in the set that this formula describes.
    Recurrent(String),
}

impl Trace {
    /// The whole state after each step.
    pub fn states(&self) -> impl Iterator<Item = Vec<(&str, &Value)>> {
        let (mut positions, mut state) = (FxHashMap::default(), Vec::new());
        self.steps.iter().map(move |step| {
            for (name, value) in &step.changes {
                let at = *positions.entry(name).or_insert(state.len());
                state.resize(state.len().max(at + 1), (name.as_str(), value));
                state[at].1 = value;
            }
            state.iter().copied().filter(|(_, value)| **value != Value::Absent).collect()
        })
    }
}

impl Step {
    /// About how long it is as text.
    pub fn bytes(&self) -> usize {
        let value = |value: &Value| match value {
            Value::Name(name) => name.len(),
            Value::Integer(number) if number.to_i64().is_none() => number.to_big().bits() as usize / 3,
            _ => 4,
        };
        let changes = self.changes.iter().map(|(name, new)| name.len() + value(new));
        self.actions.iter().map(String::len).chain(changes).map(|length| length + 5).sum::<usize>() + 10
    }

    pub fn single(action: Option<String>, changes: Vec<(String, Value)>) -> Step {
        Step { actions: action.into_iter().collect(), times: Int::ONE, changes }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Boolean(value) => value.fmt(f),
            Value::Integer(value) => value.fmt(f),
            Value::Real(value) => value.fmt(f),
            Value::Name(name) => name.fmt(f),
            Value::Undefined => f.write_str("undefined"),
            Value::Absent => Ok(()),
        }
    }
}
