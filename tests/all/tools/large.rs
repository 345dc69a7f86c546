//! Models that are large in one direction, on which the short cuts for size must keep the meaning.

use itertools::Itertools;

use super::Desk;

fn each(count: usize, between: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).join(between)
}

#[test]
fn of_many_invariants_only_the_true_ones_hold() {
    // Each is inductive, or false at the start, or broken by a step, or true but not inductive.
    let claims = ["v >= 0", "v >= 1", "v <= 4", "v != 7"];
    let counters = each(40, "\n", |i| {
        let items = "integer v; initial: v = 0; av: v' = v + 2 + 2 * (v / 100); spec pv: AG(CLAIM);";
        items.replace("CLAIM", claims[i % 4]).replace('v', &format!("v{i}"))
    });
    let text = format!("module main() {counters} main: {}; endmodule", each(40, " | ", |i| format!("av{i}")));
    let expected = each(40, ", ", |i| format!("pv{i} {}", ["holds", "violated", "violated", "holds"][i % 4]));
    assert_eq!(Desk::with("a.act", &text).verdicts("a.act"), expected);
}

#[test]
fn a_step_of_one_branch_among_many_keeps_all_the_other_variables() {
    let flips = each(70, " | ", |i| format!("(b[{i}]' != b[{i}])"));
    let text = format!("module main() boolean b[0..69], t; main: ({flips}) & (t' != t); endmodule");
    let run = Desk::with("a.act", &text).json("alv simulate a.act --steps 400");
    let states = run["steps"].as_array().unwrap().iter().map(|step| step["state"].as_object().unwrap());
    for (before, after) in states.tuple_windows() {
        assert_eq!(before.iter().filter(|(name, value)| after[*name] != **value).count(), 2);
    }
}

#[test]
fn an_element_of_a_large_array_is_updated_at_a_variable_index() {
    let text = "module main() integer a[1..1500]; integer k in 1..1500;
        initial: k = 1 and forall i in 1..1500: a[i] = i;
        main: k < 9 and a[k]' = 2 * a[k] - a[k + 1] and k' = k + 1; endmodule";
    let run = Desk::with("a.act", text).json("alv simulate a.act --steps 5");
    let values = (1..8).map(|at| run["steps"][5]["state"][format!("a[{at}]")].as_i64().unwrap());
    assert_eq!(values.collect_vec(), [0, 1, 2, 3, 4, 6, 7]);
}

#[test]
fn a_history_restores_any_of_many_children() {
    let children = each(500, "", |i| {
        format!(r#"<state id="s{i}"><transition event="go" target="s{}"/></state>"#, (i + 157) % 500)
    });
    let text = format!(
        r#"<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0">
        <state id="on"><history id="h"><transition target="s0"/></history>{children}<transition event="pause" target="off"/></state>
        <state id="off"><transition event="resume" target="h"/></state></scxml>"#
    );
    let run = Desk::with("a.scxml", &text).json("alv simulate a.scxml --steps 60");
    let (mut child, mut resumed) = (0, 0);
    for step in &run["steps"].as_array().unwrap()[1..] {
        let event = step["action"].as_str().unwrap().split(':').next().unwrap();
        child = (child + 157 * usize::from(event == "go")) % 500;
        resumed += usize::from(event == "resume");
        assert_eq!(step["state"]["on"], if event == "pause" { "-".to_owned() } else { format!("s{child}") });
    }
    assert!(resumed > 5);
}

#[test]
fn a_table_in_a_horn_clause_gives_each_row() {
    let rows = each(60, " ", |i| format!("(ite (= x {i}) {}", i + 2));
    for (bad, verdict) in [(59, "safe holds"), (60, "safe violated")] {
        let text = format!(
            "(set-logic HORN) (declare-fun p (Int) Bool) (assert (p 0))
            (assert (forall ((x Int)) (=> (p x) (p {rows} 0{}))))
            (assert (=> (p {bad}) false)) (check-sat)",
            ")".repeat(60)
        );
        assert_eq!(Desk::with("a.smt2", &text).verdicts("a.smt2"), verdict);
    }
}

#[test]
fn a_long_init_block_leaves_the_states_that_satisfy_it() {
    let (variables, ones) = (each(300, " ", |i| format!("b{i}: [0..3];")), each(298, " & ", |i| format!("b{i} = 1")));
    let text =
        format!("dtmc module m {variables} [] true -> true; endmodule init {ones} & b0 + b298 + b299 = 3 endinit");
    let listed = Desk::with("a.pm", &text).run("alv simulate a.pm -i").out;
    let ends = listed.lines().filter_map(|line| Some(line.split_once("b297 = 1, ")?.1));
    assert_eq!(ends.collect_vec(), ["b298 = 0, b299 = 2", "b298 = 1, b299 = 1", "b298 = 2, b299 = 0"]);
}

#[test]
fn the_greatest_of_many_values_is_that_of_pairs() {
    let all = each(18, ", ", |i| format!("{} * x + {} * y + {}", i % 3, 1 - (i % 4) as i32, i * 7 % 5));
    let (first, second) = all.split_at(all.match_indices(", ").nth(8).unwrap().0);
    let uses = ["F <= z", "F > z", "2 * F = z + y", "z - F = 1", "F % 3 = z % 3", "F - G < z"];
    let specs = uses.iter().cartesian_product([["max", "min"], ["min", "max"]]).map(|(test, words)| {
        let [wide, paired] =
            [words.map(|w| format!("{w}({all})")), words.map(|w| format!("{w}({w}({first}), {w}({}))", &second[2..]))];
        let [wide, paired] = [wide, paired].map(|[f, g]| test.replace('F', &f).replace('G', &g));
        format!("spec: ({wide}) <=> ({paired}); spec: {wide};")
    });
    let text = format!(
        "module main() integer x, y, z; initial: -3 <= x <= 3 and -3 <= y <= 3 and -9 <= z <= 19; main: false; {} endmodule",
        specs.format("\n")
    );
    let expected = each(24, ", ", |i| format!("spec{} {}", i + 1, ["holds", "violated"][i % 2]));
    assert_eq!(Desk::with("a.act", &text).verdicts("a.act"), expected);
}

#[test]
fn a_sum_of_elements_at_three_indices_is_refused_before_it_fills_the_memory() {
    let text = "module main() integer a[1..1500], i, j, k; main: a[i] + a[j] + a[k] > 0; endmodule";
    Desk::with("a.act", text).refuses("alv check a.act --memory 1G", "too large");
}

#[test]
fn an_event_table_has_many_rows() {
    let rows = each(300, "", |i| format!("| @T(L = {i}) | {i} |\n"));
    let text = format!(
        "| Variable | Kind | Type | Initial |\n|-|-|-|-|\n| L | monitored | integer | 0 |\n| O | controlled | integer | 0 |\n\n\
        | Event | O' |\n|-|-|\n{rows}"
    );
    let verdicts = Desk::with("a.md", &text).verdicts("a.md --spec 'AG(O < 300)' --spec 'AG(O < 299)'");
    assert_eq!(verdicts, "spec1 holds, spec2 violated");
}

#[test]
fn a_table_that_takes_too_long_leaves_its_verdict_and_a_note() {
    let text = "module main() integer x; initial: x = 0; main: x' = x + 1; spec: AG(AF(x % 100000 != 7)); endmodule";
    let ran = Desk::with("a.act", text).run("alv check a.act --explain --timeout 4");
    assert!(ran.status == 0 && (ran.out.contains("time ran out") || ran.out.contains("too large")), "{}", ran.out);
}
