//! Which commands run together: the parallel composition of modules, flattened into joints.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;

use itertools::Itertools;

use super::syntax::{Node, Rule};
use super::{Module, Outcome, Reader};

/// For each party, the positions of its commands.
pub type Joint = Vec<Vec<usize>>;

#[derive(Default)]
pub struct Process<'t> {
    /// Those without an action, or whose action is hidden.
    internal: Vec<Joint>,
    /// An action with no joint is blocked, but still in the alphabet.
    actions: BTreeMap<&'t str, Vec<Joint>>,
}

/// Joints of one party are merged, so that a product with them stays one joint.
fn add(to: &mut Vec<Joint>, joints: Vec<Joint>) {
    for joint in joints {
        match (to.first_mut().map(Vec::as_mut_slice), joint.as_slice()) {
            (Some([commands]), [more]) => commands.extend(more),
            (_, [_]) => to.insert(0, joint),
            _ => to.push(joint),
        }
    }
}

impl<'t> Process<'t> {
    pub fn add_command(&mut self, action: Option<&'t str>, command: usize) {
        add(
            action.map_or(&mut self.internal, |action| self.actions.entry(action).or_default()),
            vec![vec![vec![command]]],
        );
    }

    pub fn joints(self) -> impl Iterator<Item = Joint> {
        self.internal.into_iter().chain(self.actions.into_values().flatten())
    }
}

impl<'t> Reader<'t> {
    /// The whole system, given the process of each module.
    pub(super) fn compose(
        &mut self,
        model: &'t Node<'t>,
        modules: &[Module<'t>],
        processes: Vec<Process<'t>>,
    ) -> Outcome<Process<'t>> {
        let system = match model.all(Rule::system).at_most_one() {
            Ok(Some(system)) => system,
            Ok(None) => {
                let mut all = processes.into_iter().zip(modules);
                return all
                    .try_fold(Process::default(), |left, (right, module)| self.parallel(left, module.name, right));
            }
            Err(several) => return several.last().unwrap_or(model).refuse("a model has only one `system`"),
        };
        let mut unused = modules.iter().map(|module| module.name.word).zip(processes).collect();
        let whole = self.process(system.last(), &mut unused)?;
        match unused.keys().next() {
            Some(name) => system.refuse(format!("the system leaves out the module `{name}`")),
            None => Ok(whole),
        }
    }

    fn process(&mut self, node: &'t Node<'t>, unused: &mut BTreeMap<&'t str, Process<'t>>) -> Outcome<Process<'t>> {
        let Some((first, rest)) = node.parts.split_first() else {
            let missing = || node.diagnostic(format!("`{}` is not a module, or is used twice", node.word));
            return unused.remove(node.word).ok_or_else(missing);
        };
        let first = self.process(first, unused)?;
        if node.rule == Rule::component {
            return Ok(rest.iter().fold(first, relabelled));
        }
        let operators = || rest.iter().step_by(2);
        if let Some((_, loose)) =
            operators().tuple_windows().find(|(a, b)| a.rule != b.rule || a.rule == Rule::restricted)
        {
            return loose.refuse("brackets must say in which order these modules are composed");
        }
        rest.iter().tuples().try_fold(first, |left, (operator, right)| {
            let right = self.process(right, unused)?;
            self.parallel(left, operator, right)
        })
    }

    /// Any `operator` but `|||` and `|[ ]|` synchronises the actions that both sides have.
    fn parallel(&mut self, mut left: Process<'t>, operator: &Node<'t>, mut right: Process<'t>) -> Outcome<Process<'t>> {
        let shared: BTreeSet<&str> = match operator.rule {
            Rule::interleaved | Rule::restricted => operator.parts.iter().map(|action| action.word).collect(),
            _ => right.actions.keys().copied().filter(|action| left.actions.contains_key(action)).collect(),
        };
        for action in shared {
            // An action that only one side has is blocked.
            let [Some(ours), Some(theirs)] =
                [&mut left, &mut right].map(|side| side.actions.get_mut(action).map(std::mem::take))
            else {
                continue;
            };
            let mut product = Vec::new();
            for joint in ours {
                // The last copy is the joint itself, so that a long line of modules copies nothing.
                let copied = joint.iter().map(Vec::len).sum::<usize>();
                for (at, (mut joint, other)) in repeat_n(joint, theirs.len()).zip(&theirs).enumerate() {
                    let size = other.iter().map(Vec::len).sum::<usize>() + if at > 0 { copied } else { 0 };
                    self.charge(size.div_ceil(8), operator)?;
                    joint.extend_from_slice(other);
                    product.push(joint);
                }
            }
            left.actions.insert(action, product);
        }
        add(&mut left.internal, right.internal);
        right.actions.into_iter().for_each(|(action, joints)| add(left.actions.entry(action).or_default(), joints));
        Ok(left)
    }
}

/// Hides or renames actions.
fn relabelled<'t>(mut process: Process<'t>, change: &Node<'t>) -> Process<'t> {
    let names = change.parts.iter().map(|name| name.word);
    if change.rule == Rule::hiding {
        names.filter_map(|action| process.actions.remove(action)).for_each(|joints| add(&mut process.internal, joints));
    } else {
        let moved = names.tuples().filter_map(|(old, new)| Some((new, process.actions.remove(old)?))).collect_vec();
        moved.into_iter().for_each(|(action, joints)| add(process.actions.entry(action).or_default(), joints));
    }
    process
}
