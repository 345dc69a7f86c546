//! Traces and certificates of systems with many variables take room for what each step changes.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::certificates::certificates;
use super::{assert_z3_answers, check, z3};

/// One token goes down a chain of places, and the last is to hold `tokens`.
fn chain(places: usize, tokens: usize) -> String {
    let names = (0..places).map(|at| format!("p{at}")).collect_vec();
    let rules = names.iter().tuple_windows().map(|(a, b)| format!("{a} >= 1 -> {a}' = {a} - 1, {b}' = {b} + 1;\n"));
    let empty = names[1..].iter().map(|name| format!("{name} = 0")).join(", ");
    let (all, last) = (names.join(" "), &names[places - 1]);
    format!("vars {all}\nrules\n{}init p0 = 1, {empty}\ntarget {last} >= {tokens}", rules.format(""))
}

fn steps(places: usize) -> Vec<Json> {
    let report: Json = serde_json::from_str(&check(("a.spec", &chain(places, 1)), &["--format=json"]).out).unwrap();
    report["properties"][0]["trace"]["steps"].as_array().unwrap().clone()
}

#[test]
fn json_has_whole_states_until_they_would_be_too_many() {
    for (at, step) in steps(100).iter().enumerate() {
        let expected = (0..100).map(|place| (format!("p{place}"), json!(usize::from(place == at))));
        assert_eq!(step["state"], Json::Object(expected.collect()));
    }
    let long = steps(3200);
    assert_eq!((long.len(), long[0]["state"].as_object().unwrap().len()), (3200, 3200));
    assert_eq!((&long[7]["changes"], long[7].get("state")), (&json!({"p6": 0, "p7": 1}), None));
}

#[test]
fn a_wide_invariant_is_confirmed_in_parts() {
    let certificate = certificates("a.spec", &chain(1100, 2)).remove(0);
    assert!(certificate.len() < 1100 * 2000, "{} bytes", certificate.len());
    let small = certificates("a.spec", &chain(100, 2));
    assert!(small[0].contains(".now"));
    assert_z3_answers("unsat", &small);

    // A rule that makes a token, in any part of the sum, no longer keeps the invariant.
    let leaking = [0, 6, 7, 50, 98].map(|at| {
        let pattern = format!("(= |p{at}@0| (+ |p{at}@1| 1))");
        let swapped = format!("(= (+ |p{at}@1| 1) |p{at}@0|)");
        small[0].replace(&pattern, &swapped).replace(&swapped, &format!("(= |p{at}@0| |p{at}@1|)"))
    });
    for answers in z3(&leaking) {
        assert_eq!(answers.iter().filter(|answer| *answer == "sat").count(), 1, "{answers:?}");
    }
}

#[test]
fn a_trace_too_vast_to_print_leaves_its_verdict_and_a_note() {
    let name = "long".repeat(250);
    let text = format!(
        "var {name}: array [1..100] of boolean; n: 0..700; startstate begin clear {name}; n := 0 end;
        rule begin for i: 1..100 do {name}[i] := !{name}[i] end; n := n + 1 end; invariant n < 700;"
    );
    let ran = check(("a.m", &text), &[]);
    assert!(ran.status == 1 && ran.out.len() < 1000 && ran.out.contains("a trace is left out"), "{}", ran.err);
}
