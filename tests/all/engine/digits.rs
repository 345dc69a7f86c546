//! Systems that divide, in digits against BDDs on the whole numbers.

use alv::budget::{self, MILLISECOND};
use alv::model::Condition;
use alv::outcome::Verdict;
use alv::verify::digits::Digits;
use alv::verify::safety::{Answer, Question, certify, in_digits, pdr};
use alv::verify::{Engine, Options, Verifier};
use fastrand::Rng;
use itertools::Itertools;

use super::{decide, read};

fn specification(rng: &mut Rng) -> String {
    let (base, least) = (rng.choice([5, 12, 70]).unwrap(), rng.choice([-9, 0]).unwrap());
    let term = |rng: &mut Rng| {
        let sum = rng.choice(["x", "y", "x + 3", "x - y", "2 * y - 1", "x + y"]).unwrap();
        format!("({sum}) {} {}", rng.choice(["%", "%", "/"]).unwrap(), rng.choice([base, base, 7]).unwrap())
    };
    let test = |rng: &mut Rng| {
        let left = if rng.u32(..3) == 0 { rng.choice(["x", "y - x"]).unwrap().to_owned() } else { term(rng) };
        format!("{left} {} {}", rng.choice(["<", "=", "!=", ">="]).unwrap(), rng.i32(-1..5))
    };
    let update = |rng: &mut Rng, var: &str| match rng.u32(..4) {
        0 => format!("{var}' = {}", term(rng)),
        1 => format!("{var}' = ({var} + {}) % {base}", rng.i32(-2..4)),
        _ => format!("{var}' = {var} + {}", rng.choice([1, 1, -1, 6]).unwrap()),
    };
    let [a, b, c, d, e, f] = [(); 6].map(|()| test(rng));
    format!(
        "integer x, y; restrict: {least} <= x <= 69 and 0 <= y <= 69; initial: x = 0 and y = {};
         a: {}; b: {a} and {}; c: {b} and {} and {}; main: a | b | c; {}
         spec: AG({c} or {d}); spec: AG(EF({e})); spec: AG({c} => AF({f})); spec: AG(!deadlock);",
        rng.u32(..9),
        update(rng, "x"),
        update(rng, "y"),
        update(rng, "x"),
        update(rng, "y"),
        rng.choice(["", "fair: b;", "fairness: x % 5 = 1;"]).unwrap(),
    )
}

#[test]
fn the_digits_give_the_verdicts_and_runs_of_the_whole_numbers() {
    let (mut violated, mut proved) = (0, 0);
    for seed in crate::seeds(0..60) {
        let text = specification(&mut Rng::with_seed(seed));
        let (system, properties) = read(&text);
        let Some(digits) = Digits::of(&system, &Default::default(), &[]) else { continue };
        let mut atom = |atom: &Condition| Condition { formula: digits.rewritten(&atom.formula), ..atom.clone() };
        let whole = decide(&system, &properties, Options { engine: Engine::Bdd, ..Options::default() });
        let verifier = Verifier::new(digits.system.clone(), Options::default()).unwrap();
        for (property, whole) in properties.iter().zip(&whole) {
            let job = || verifier.decide_within(&property.formula.map(&mut atom), 5 * MILLISECOND);
            let Some(split) = budget::attempt(30 * MILLISECOND, job).flatten() else { continue };
            assert_eq!(whole.verdict, split.verdict, "seed {seed}, {}: {text}", property.name);
            if let Some(run) = split.run {
                assert!(system.replays(&digits.restored_run(&run).unwrap()), "seed {seed}: {text}");
                violated += 1;
            }
        }
        let bad = system.bad_states(&properties[0].formula).unwrap();
        let question = Question { system: &system, bad, known: Default::default() };
        if let Some(Answer::Safe(invariant)) = budget::attempt(50 * MILLISECOND, || in_digits(&question, pdr)).flatten()
        {
            assert!(whole[0].verdict == Verdict::Holds && certify(&question, &invariant), "seed {seed}: {text}");
            proved += 1;
        }
    }
    assert!(violated > 10 && proved > 2, "{violated} violated, {proved} proved");
}

#[test]
fn ring_buffers_timers_and_filters_are_decided() {
    let verdicts = |items: &str| {
        let (system, properties) = read(items);
        decide(&system, &properties, Options::default()).iter().map(|decision| decision.verdict.word()).join(" ")
    };
    let ring = "integer h, t; initial: h = 0 and t = 0; put: (t + 1) % 1024 != h and t' = (t + 1) % 1024;
        get: h != t and h' = (h + 1) % 1024; main: put | get; spec: AG(EF(h = t)); spec: AG(AF(h = t));";
    assert_eq!(verdicts(ring), "holds violated");
    let wave = "integer t, l; initial: t = 0 and l = 0;
        main: t' = t + 1 and (t % 600 < 300 and l' = l + 1 or t % 600 >= 300 and l' = l - 1);
        spec: AG(t % 600 = 0 => l = 0); spec: AG(l < 300); spec: AG(AF(t % 600 = 0));";
    assert_eq!(verdicts(wave), "holds violated holds");
    let timer = "integer x; initial: x = 0; main: x' = x + 1; spec: AG(AF(x % 1000 = 0)); spec: AG(AF(x % 86400 = 7));";
    assert_eq!(verdicts(timer), "holds holds");
    let filter = "integer y, u; initial: y = 0 and u = 0; main: 0 <= u' <= 1023 and y' = (7 * y + u) / 8;
        spec: AG(EF(y = 0)); spec: AG(EF(y = 1020));";
    assert_eq!(verdicts(filter), "holds violated");
}
