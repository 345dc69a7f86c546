//! Simplification never changes the answer: Z3 confirms each model and each step of each derivation.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;

use super::{alv, assert_z3_answers, check};

/// Each predicate's name, and the sorts of its arguments by their initials.
const PREDICATES: [(&str, &str); 5] = [("p", "iib"), ("|q 1|", "iii"), ("r", "bi"), ("s", ""), ("t", "iibb")];
const VARIABLES: &str = "(x Int) (y Int) (z Int) (w Int) (a Bool) (b Bool)";

struct Clause {
    body: Option<(usize, Vec<String>)>,
    guard: String,
    head: Option<(usize, Vec<String>)>,
}

fn numeral(value: i64) -> String {
    if value < 0 { format!("(- {})", -value) } else { value.to_string() }
}

fn integer(random: &mut Rng, depth: u32) -> String {
    match random.u32(..if depth == 0 { 5 } else { 12 }) {
        0 => numeral(random.i64(-2..4)),
        1..=4 => random.choice(["x", "y", "z", "w"]).unwrap().to_owned(),
        5 | 6 => format!("(+ {} {})", integer(random, depth - 1), numeral(random.i64(-2..3))),
        7 => format!("(- {} {})", integer(random, depth - 1), integer(random, depth - 1)),
        8 => format!(
            "({} {} {})",
            random.choice(["div", "mod", "*"]).unwrap(),
            integer(random, 0),
            random.choice(["2", "3", "(- 2)"]).unwrap()
        ),
        9 => format!("(abs {})", integer(random, 0)),
        _ => format!("(ite {} {} {})", boolean(random, depth - 1), integer(random, depth - 1), integer(random, 0)),
    }
}

fn boolean(random: &mut Rng, depth: u32) -> String {
    match random.u32(..if depth == 0 { 5 } else { 9 }) {
        0 | 1 => random.choice(["a", "b", "(not a)", "(not b)"]).unwrap().to_owned(),
        2..=5 => format!(
            "({} {} {})",
            random.choice(["=", "=", "=", "<", "<=", ">", "distinct"]).unwrap(),
            integer(random, 0),
            integer(random, depth)
        ),
        6 => {
            let (condition, variable) = (boolean(random, 0), integer(random, 0));
            let [yes, no] = [(); 2].map(|()| integer(random, 0));
            format!("(and (=> {condition} (= {variable} {yes})) (or {condition} (= {variable} {no})))")
        }
        _ => format!(
            "({} {} {})",
            random.choice(["or", "=", "xor", "=>"]).unwrap(),
            boolean(random, depth - 1),
            boolean(random, depth - 1)
        ),
    }
}

/// Mostly the usual variables in their usual order, so that values flow from clause to clause.
fn application(random: &mut Rng, at: usize, unusual: f32) -> (usize, Vec<String>) {
    let (mut integers, mut booleans) = (["x", "y", "z"].into_iter(), ["a", "b"].into_iter());
    let argument = |sort| match (sort, random.f32() < unusual) {
        ('i', odd) => integers.next().filter(|_| !odd).map_or_else(|| integer(random, 1), str::to_owned),
        (_, odd) => booleans.next().filter(|_| !odd).map_or_else(|| boolean(random, 0), str::to_owned),
    };
    (at, PREDICATES[at].1.chars().map(argument).collect())
}

fn clauses(random: &mut Rng) -> Vec<Clause> {
    let mut order = (0..PREDICATES.len()).collect_vec();
    random.shuffle(&mut order);
    order.truncate(random.usize(1..=4));
    let chain = [None].into_iter().chain(order.iter().copied().map(Some)).chain([None]).tuple_windows();
    let others = (0..random.usize(1..4)).map(|_| (random.choice(&order).copied(), random.choice(&order).copied()));
    let ends = chain.chain(others).collect_vec();
    let clause = |(body, head): (Option<usize>, Option<usize>)| {
        let start = if body.is_none() { "(= x 0) (<= 0 y 1) (= z y)" } else { "true" };
        let parts = (0..random.usize(..2) + usize::from(head.is_none())).map(|_| boolean(random, 1)).join(" ");
        let (body, head) = (body.map(|at| application(random, at, 0.05)), head.map(|at| application(random, at, 0.3)));
        Clause { body, guard: format!("(and {start} {parts})"), head }
    };
    ends.into_iter().map(clause).collect()
}

fn script(clauses: &[Clause]) -> String {
    let declare = |(name, sorts): &(&str, &str)| {
        format!(
            "(declare-fun {name} ({}) Bool)\n",
            sorts.chars().map(|c| if c == 'i' { "Int" } else { "Bool" }).join(" ")
        )
    };
    let show = |end: &Option<(usize, Vec<String>)>, absent: &str| match end {
        Some((at, arguments)) if arguments.is_empty() => PREDICATES[*at].0.to_owned(),
        Some((at, arguments)) => format!("({} {})", PREDICATES[*at].0, arguments.join(" ")),
        None => absent.to_owned(),
    };
    let assert = |c: &Clause| {
        format!(
            "(assert (forall ({VARIABLES}) (=> (and {} {}) {})))\n",
            show(&c.body, "true"),
            c.guard,
            show(&c.head, "false")
        )
    };
    PREDICATES.iter().map(declare).chain(clauses.iter().map(assert)).collect()
}

/// A script whose every question is whether a clause leads from one step of the trace to the next.
fn derivation_questions(clauses: &[Clause], steps: &[Value]) -> String {
    let (mut text, mut derived, mut before) = (String::new(), None, &Value::Null);
    let clause_named = |name: &Value| &clauses[name.as_str().unwrap()["clause ".len()..].parse::<usize>().unwrap() - 1];
    for step in steps {
        let names = step["action"].as_array().map_or(std::slice::from_ref(&step["action"]), Vec::as_slice);
        for clause in names.iter().map(clause_named) {
            assert_eq!(clause.body.as_ref().map(|body| body.0), derived);
            derived = clause.head.as_ref().map(|head| head.0);
        }
        assert_eq!(step["state"]["predicate"], derived.map_or("false", |at| PREDICATES[at].0));
        if step["times"].as_u64().is_none_or(|times| times == 1) {
            let clause = clause_named(&names[0]);
            let equations =
                [(&clause.body, before), (&clause.head, &step["state"])].into_iter().flat_map(|(end, state)| {
                    end.iter().flat_map(|end| end.1.iter().enumerate()).filter_map(|(at, term)| {
                        let value = &state[format!("arg{}", at + 1)];
                        let value = value.as_i64().map(numeral).or(value.as_bool().map(|truth| truth.to_string()))?;
                        Some(format!("(= {term} {value})"))
                    })
                });
            let facts = equations.collect_vec().join(" ");
            text +=
                &format!("(push)(assert (exists ({VARIABLES}) (and {} {facts})))\n(check-sat)(pop)\n", clause.guard);
        }
        before = &step["state"];
    }
    assert_eq!(derived, None);
    text
}

#[test]
fn answers_to_random_clauses_are_confirmed() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let (mut models, mut derivations) = (Vec::new(), Vec::new());
    for _ in crate::seeds(0..150) {
        let clauses = clauses(&mut random);
        let (text, options) = (script(&clauses), ["--format=json", "--certificate=.", "--timeout=2"]);
        let ran = alv(folder.path(), "check", ("random.smt2", &text), &options);
        assert_eq!(ran.err, "", "{text}");
        let report: Value = serde_json::from_str(&ran.out).unwrap();
        let (certificate, steps) =
            (folder.path().join("safe.smt2"), report["properties"][0]["trace"]["steps"].as_array());
        match (ran.status, steps) {
            (0, _) => models
                .extend(std::fs::read_to_string(&certificate).inspect(|_| std::fs::remove_file(&certificate).unwrap())),
            (1, Some(steps)) => derivations.push(derivation_questions(&clauses, steps)),
            (status, _) => assert_eq!(status, 3, "{text}"),
        }
    }
    assert!(
        models.len() > 30 && derivations.len() > 30 && models.len() + derivations.len() > 140,
        "{} and {}",
        models.len(),
        derivations.len()
    );
    assert_z3_answers("unsat", &models);
    assert_z3_answers("sat", &derivations);
}

fn answer(text: &str) -> String {
    let ran = check(("test.smt2", &format!("(declare-fun p (Int) Bool)\n{text}")), &["--format=smt", "--timeout=20"]);
    if ran.status == 2 { ran.err } else { ran.out }
}

#[test]
fn hand_written_forms_are_read() {
    let start = "(define-fun next ((x Int)) Int (+ x 2)) (assert (! (p 0) :named zero)) ; a comment )\r\n";
    for step in [
        "(forall ((x Int)) (=> (p x) (< x 9) (|p| (next x))))",
        "(forall ((x Int)) (or (not (p x)) (>= x 9) (p (next x))))",
        "(forall ((y Int)) (=> (exists ((x Int)) (and (p x) (< x 9) (= y (next x)))) (p y)))",
        "(forall ((x Int)) (=> (p x) (ite (< x 9) (p (next x)) (and (p x) (> x -1)))))",
        "(forall ((x Int)) (let ((x (- x 2)) (y x)) (=> (and (p x) (< -1 x 9)) (forall ((z Int)) (=> (= z y) (p z))))))",
    ] {
        let query =
            |bad: &str| answer(&format!("{start}(assert {step}) (assert (not (exists ((x Int)) (and (p x) {bad}))))"));
        assert_eq!(query("(or (> x 10) (not ((_ divisible 2) x)))"), "sat\n", "{step}");
        assert_eq!(query("(distinct x 0 2 4 6 8)"), "unsat\n", "{step}");
    }
}

#[test]
fn loops_with_huge_bounds_are_decided_both_ways() {
    for bound in ["1000".to_owned(), num_bigint::BigInt::from(2).pow(256).to_string()] {
        let clauses = format!("(assert (p 0)) (assert (forall ((x Int)) (=> (and (p x) (< x {bound})) (p (+ x 1)))))");
        let claim =
            |relation| answer(&format!("{clauses} (assert (forall ((x Int)) (=> (p x) ({relation} x {bound}))))"));
        assert_eq!([claim("<="), claim("<")], ["sat\n", "unsat\n"]);
    }
}

#[test]
fn the_model_names_every_predicate_as_it_was_declared() {
    let model = answer("(declare-fun |a (b)| () Bool) (assert (p 1)) (assert (not (p 2))) (check-sat) (get-model)");
    assert!(model.starts_with("sat\n(\n  (define-fun p ((arg1 Int)) Bool"), "{model}");
    assert!(model.contains("(define-fun |a (b)| () Bool"), "{model}");
}

#[test]
fn every_engine_gives_a_model() {
    let text =
        "(declare-fun p (Int) Bool) (assert (p 0)) (assert (forall ((x Int)) (=> (and (p x) (< x 9)) (p (+ x 1)))))
        (assert (not (p 10))) (check-sat) (get-model)";
    for engine in ["auto", "composite", "bdd"] {
        let ran = check(("test.smt2", text), &["--format=smt", "--engine", engine]);
        assert!(ran.out.contains("(define-fun p "), "{engine}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn what_is_outside_the_fragment_is_refused_by_name() {
    let clause = |formula: &str| format!("(assert (forall ((x Int) (y Int)) {formula}))");
    let squares = "(let ((x (* x x))) ".repeat(30);
    for (text, cause) in [
        (clause("(=> (and (p x) (p y)) (p (+ x y)))"), "not linear"),
        (clause("(or (p x) (p y))"), "not a Horn clause"),
        (clause("(p (ite (p x) 1 0))"), "not a Horn clause"),
        (clause("(=> (p x) (exists ((z Int)) (p z)))"), "`exists` in its head"),
        (clause("(p (* x y))"), "products of variables"),
        (clause("(p (div x y))"), "divisions by a variable"),
        (clause("(p (mod x 0))"), "divisions by zero"),
        (clause("(p 1.5)"), "reals"),
        (clause("(p true)"), "expected a term of sort `Int`"),
        (clause("(p x y)"), "cannot take 2 arguments"),
        (clause("(pp x)"), "did you mean `p`"),
        (clause("(p \u{2019}x)"), "U+2019"),
        (clause(&format!("(p {})", "9".repeat(10_000))), "more than 1000 digits"),
        (format!("(assert (let ((x 9)) {squares}(p x){}))", ")".repeat(30)), "more than 1000 digits"),
        ("(declare-fun q ((Array Int Int)) Bool)".to_owned(), "arrays"),
        ("(declare-const n Int)".to_owned(), "only predicates"),
        ("(define-fun f ((x Int)) Int (f x))".to_owned(), "`f` is not declared"),
        ("(check-sat) (assert false)".to_owned(), "only one question"),
        ("(push 1)".to_owned(), "`push` is not supported"),
        ("(assert (p 1)".to_owned(), "never closed"),
        ("(".repeat(100_000), "nest more than"),
        (String::new(), "has no `assert`"),
    ] {
        assert!(answer(&text).contains(cause), "{cause}: {}", answer(&text));
    }
}
