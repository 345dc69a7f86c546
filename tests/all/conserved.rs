//! The facts found in the examples, confirmed by the solver.

use std::path::Path;

use alv::model::{Formula, Var, satisfy};
use alv::read::{Overrides, act};
use alv::source::Source;
use alv::verify::conserved::invariants;

#[test]
fn the_facts_found_in_each_example_are_inductive() {
    let mut facts = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("specs").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "act") {
            continue;
        }
        let system = act::read(&Source::read(&path).unwrap(), &Overrides::default()).unwrap().system;
        let found = invariants(&system, u64::MAX);
        let outside = system.restrict.clone().and(!found.clone());
        assert!(satisfy(&system, &system.initial.clone().and(outside.clone())).is_none(), "{path:?}");
        for action in &system.actions {
            let after =
                outside.renamed(|dim| if action.writes.contains(&Var::of(dim)) { Var::of(dim).next() } else { dim });
            let escape = Formula::all([system.restrict.clone(), found.clone(), action.formula.clone(), after]);
            assert!(satisfy(&system, &escape).is_none(), "{path:?}: {}", action.name);
        }
        facts += found.conjuncts().len();
    }
    assert!(facts > 100, "{facts}");
}
