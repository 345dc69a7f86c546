//! The engine against independent answers on random models: the evaluator, brute force and `rumur`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use itertools::Itertools;

use alv::explicit::{Machine, Options, Resources, Store, Successors, check};
use alv::outcome::{Board, Report, Verdict};
use alv::program::Program;
use alv::program::murphi::Murphi;
use alv::read::{Overrides, murphi};
use alv::source::Source;

use super::random::Generator;

fn read(text: &str) -> Murphi {
    let mut model =
        murphi::read(&Source::new("random.m", text), &Overrides::default()).unwrap_or_else(|error| panic!("{error}"));
    model.properties.retain(|property| property.name != "deadlock");
    model
}

fn search(model: &Murphi, symmetry: bool) -> Report {
    let (board, resources) =
        (Board::default(), Resources { store: Store::Exact, disk_queue: false, threads: 2, memory: 1 << 30 });
    check(model, Options { resources, symmetry, explain: false }, &board);
    board.report().clone()
}

fn holds(report: &Report) -> bool {
    let holds = report.findings.iter().all(|finding| finding.verdict == Verdict::Holds);
    assert!(holds || report.findings.iter().any(|finding| finding.verdict == Verdict::Violated), "{report:?}");
    holds
}

/// The first states that the evaluator reaches, and whether those are all.
fn reachable(program: &Program, most: usize) -> (Vec<Vec<u64>>, bool) {
    let (mut found, mut seen, mut out) = (Vec::<Vec<u64>>::new(), BTreeSet::new(), Successors::new(program));
    Machine::new(program).start(&mut out).unwrap();
    for next in 0..most {
        found.extend(out.iter().map(|successor| successor.state.to_vec()).filter(|state| seen.insert(state.clone())));
        out.clear();
        let Some(state) = found.get(next) else { return (found, true) };
        let _ = Machine::new(program).expand(state, &mut out);
    }
    (found, false)
}

#[test]
fn compiled_code_agrees_with_the_evaluator() {
    let behaviour = |machine: &mut Machine, state: &[u64], mut out: Successors| {
        let fault = machine.expand(state, &mut out).map_err(|fault| fault.message);
        format!("{fault:?} {out:?} {:?}", machine.observe(state).map_err(|fault| fault.message))
    };
    for seed in crate::seeds(0..40) {
        let text = Generator::model(seed, true).replace("down(n)", if seed % 8 == 0 { "down(n)" } else { "n" });
        let program = Program { exhaustive: seed % 3 == 0, ..read(&text).program };
        let mut compiled = Machine::new(&program).compiled(if seed % 2 == 0 { 0 } else { 400 });
        for state in reachable(&program, 60).0 {
            let expected = behaviour(&mut Machine::new(&program), &state, Successors::new(&program));
            assert_eq!(behaviour(&mut compiled, &state, Successors::new(&program)), expected, "{text}");
        }
    }
}

/// The least text of a state under every renaming, with each multiset as a sorted list.
fn orbit(program: &Program, state: &[u64]) -> Vec<String> {
    let shown = program.show(None, state).into_iter().filter(|(_, value)| *value != alv::outcome::Value::Undefined);
    let mut slots = BTreeMap::<String, String>::new();
    for (name, value) in shown {
        let (slot, field) = name.split_once('}').unwrap_or((&name, ""));
        slots
            .entry(slot.to_owned())
            .or_insert_with(|| slot.split('{').next().unwrap().to_owned())
            .push_str(&format!(" {field}={value}"));
    }
    let renamed = |(ps, qs): (Vec<u8>, Vec<u8>)| {
        let rename = |line: &String| {
            let mut bytes = line.clone().into_bytes();
            for at in line.match_indices('_').map(|(at, _)| at) {
                bytes[at + 1] = (if bytes[at - 1] == b'P' { &ps } else { &qs })[usize::from(bytes[at + 1] - b'1')];
            }
            String::from_utf8(bytes).unwrap()
        };
        slots.values().map(rename).sorted().collect()
    };
    (b'1'..=b'3').permutations(3).cartesian_product((b'1'..=b'2').permutations(2)).map(renamed).min().unwrap()
}

#[test]
fn symmetry_keeps_one_state_of_each_orbit_and_every_verdict() {
    let (mut counted, mut asymmetric) = (0, 0);
    for seed in crate::seeds(0..150) {
        let text = Generator::model(seed, seed % 2 == 0);
        let model = read(&text);
        let (states, true) = reachable(&model.program, 500) else { continue };
        let (reduced, full) = (search(&model, true), search(&model, false));
        let length =
            |report: &Report| report.findings.iter().find_map(|finding| Some(finding.trace.as_ref()?.steps.len()));
        assert_eq!(holds(&reduced), holds(&full), "{text}");
        assert!(length(&reduced).unwrap_or(0).abs_diff(length(&full).unwrap_or(0)) <= 1, "{text}");
        if reduced.warnings.iter().any(|warning| warning.diagnostic.message.contains("symmetry")) {
            asymmetric += 1;
        } else if holds(&full) && !model.asymmetric {
            let orbits: BTreeSet<_> = states.iter().map(|state| orbit(&model.program, state)).collect();
            assert_eq!((reduced.stats[0].1, full.stats[0].1), (orbits.len() as u64, states.len() as u64), "{text}");
            counted += 1;
        }
    }
    assert!(counted >= 5 && asymmetric >= 1, "{counted} counted, {asymmetric} asymmetric");
}

#[test]
fn verdicts_and_counts_are_those_of_rumur() {
    let folder = tempfile::tempdir().unwrap();
    let run = |command: &str| Command::new("sh").args(["-c", command]).current_dir(&folder).output().unwrap();
    let mut verdicts = BTreeSet::new();
    for seed in crate::seeds(0..6) {
        let text = Generator::model(seed, false);
        std::fs::write(folder.path().join("model.m"), &text).unwrap();
        let built = run("rumur -q --threads 1 --symmetry-reduction off --deadlock-detection off --value-type int32_t \
            --colour off -o model.c model.m && cc -std=c11 -march=native model.c -o model -lpthread");
        assert!(built.status.success(), "{}{text}", String::from_utf8_lossy(&built.stderr));
        let (theirs, ours) = (run("./model"), search(&read(&text), false));
        let (printed, counts) = (
            String::from_utf8_lossy(&theirs.stdout),
            format!("\t{} states, {} rules fired", ours.stats[0].1, ours.stats[1].1),
        );
        assert_eq!(holds(&ours), theirs.status.success(), "{printed}{text}");
        assert!(!holds(&ours) || printed.contains(&counts), "{counts}{printed}{text}");
        verdicts.insert(holds(&ours));
    }
    assert_eq!(verdicts.len(), 2);
}

#[test]
fn cancelling_at_any_point_gives_no_wrong_verdict() {
    let mut open = 0;
    for seed in crate::seeds(0..40) {
        let model = read(&Generator::model(seed, seed % 2 == 0));
        let (_, true) = reachable(&model.program, 2000) else { continue };
        let (whole, board) = (search(&model, true), Board::default());
        let resources =
            Resources { store: Store::Exact, disk_queue: false, threads: 1 + seed as usize % 2, memory: 1 << 30 };
        let work = 1 << fastrand::Rng::with_seed(seed).u32(4..14);
        alv::budget::attempt(work, || check(&model, Options { resources, symmetry: true, explain: false }, &board));
        for (cut, whole) in board.report().findings.iter().zip(&whole.findings) {
            let is_open = matches!(cut.verdict, Verdict::Unknown { .. });
            assert!(is_open || cut.verdict == whole.verdict, "seed {seed}, {}", cut.name);
            open += usize::from(is_open && whole.verdict == Verdict::Holds);
        }
    }
    assert!(open > 0);
}
