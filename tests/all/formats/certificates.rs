//! Z3 confirms what `alv` writes, and rejects it once it is damaged.

use std::path::Path;

use super::{alv, assert_z3_answers, check, z3};

fn example(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("specs").join(name)).unwrap()
}

pub fn certificates(name: &str, text: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    alv(folder.path(), "check", (name, text), &["--certificate=proofs", "--timeout=30"]);
    let files = std::fs::read_dir(folder.path().join("proofs")).unwrap();
    let texts: Vec<_> = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(!texts.is_empty(), "{name}");
    texts
}

/// The certificate with `body` as the definition of each function whose name starts with `prefix`.
fn damaged(certificate: &str, prefix: &str, body: &str) -> String {
    let heading = format!("(define-fun {prefix}");
    assert!(certificate.contains(&heading), "{certificate}");
    let previous = [""].into_iter().chain(certificate.lines());
    let line = |(previous, line): (&str, &str)| {
        if previous.starts_with(&heading) { format!("{body})\n") } else { format!("{line}\n") }
    };
    previous.zip(certificate.lines()).map(line).collect()
}

#[test]
fn the_examples_are_confirmed() {
    let names = [
        "readers-writers.act",
        "bakery.act",
        "fairness.act",
        "nested-loops.act",
        "parity.act",
        "ticket-office.spec",
        "two-loops.smt2",
    ];
    let all: Vec<String> = names.iter().flat_map(|name| certificates(name, &example(name))).collect();
    assert!(all.iter().any(|text| text.contains("(define-fun rank")) && all.iter().any(|text| text.contains("region")));
    assert_z3_answers("unsat", &all);
}

#[test]
fn a_damaged_certificate_fails() {
    let countdown = "module main() integer x; initial: x >= 0; main: x > 0 and x' = x - 1; spec: AF(x = 0); endmodule";
    let [net, horn, response] =
        [("a.spec", &*example("ticket-office.spec")), ("a.smt2", &example("two-loops.smt2")), ("a.act", countdown)]
            .map(|(name, text)| certificates(name, text).remove(0));
    let scripts = [
        damaged(&net, "invariant", "true"),
        damaged(&net, "invariant", "false"),
        damaged(&net, "invariant", "(<= |counting@0| 1)"),
        damaged(&horn, "down", "true"),
        damaged(&response, "pending", "false"),
        damaged(&response, "pending", "true"),
        damaged(&response, "rank", "0"),
    ];
    for (script, answers) in scripts.iter().zip(z3(&scripts)) {
        assert!(
            answers.contains(&"sat".to_owned()) && answers.iter().all(|a| a.ends_with("sat")),
            "{answers:?} {script}"
        );
    }
}

#[test]
fn names_of_smt_lib_are_safe_as_names_of_counters() {
    let text = "vars and let invariant s1 rules and >= 1 -> and' = and - 1, let' = let + 1; init and = 1, let = 0 target let >= 2";
    assert_z3_answers("unsat", &certificates("names.spec", text));
}

#[test]
fn a_translation_has_the_verdict_of_its_property() {
    let (folder, model) = (tempfile::tempdir().unwrap(), example("readers-writers.act"));
    let translate = |formula| alv(folder.path(), "translate", ("a.act", &model), &["--to=horn", "--spec", formula]);
    for (formula, answer) in [("AG(busy => nr = 0)", "sat"), ("AG(nr <= 1)", "unsat")] {
        let clauses = translate(formula).out;
        assert_eq!(check(("a.smt2", &clauses), &["--format=smt"]).out.trim(), answer);
        assert_z3_answers(answer, &[clauses]);
    }
    assert!(translate("AF(busy)").err.contains("cannot state"));
}
