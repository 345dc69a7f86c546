//! Rounding, long horizons, large chains, and probabilities that are wrong.

use super::*;

fn walk(up: &str, start: usize, end: usize) -> String {
    format!(
        "dtmc module m x : [0..{end}] init {start}; [] x>0 & x<{end} -> {up} : (x'=x+1) + 1-{up} : (x'=x-1); endmodule"
    )
}

fn coin(heads: &str, tails: &str) -> String {
    format!("dtmc module m x : [0..2]; [] x=0 -> {heads} : (x'=1) + {tails} : (x'=2); endmodule")
}

#[test]
fn a_slow_walk_is_solved_and_not_guessed() {
    assert_value(&walk("0.5", 1, 5000), "P=? [ F x=5000 ]", 1.0 / 5000.0);
    assert_value(&walk("0.25", 1, 400), "P=? [ F x=400 ]", 2.0 / (3f64.powi(400) - 1.0));
    assert_eq!(verdict(&walk("0.5", 10, 100), "P>=0.1 [ F x=100 ]"), "holds");
    assert_eq!(verdict(&walk("0.5", 10, 100), "P>0.1 [ F x=100 ]"), "violated");
}

/// Each side is left with a chance of 2^-1500 a round, which no double holds. Iteration seems to converge at once.
#[test]
fn escapes_too_rare_for_a_double_are_still_weighed() {
    let model = "dtmc module m x : [-1500..1500] init 0;
        [] x=0 -> 0.7 : (x'=1) + 0.3 : (x'=-1);
        [] x>0 & x<1500 -> 0.5 : (x'=x+1) + 0.5 : (x'=0);
        [] x<0 & x>-1500 -> 0.5 : (x'=x-1) + 0.5 : (x'=0); endmodule";
    assert_value(model, "P=? [ F x=1500 ]", 0.7);
}

/// Elimination would fill this in, and the bounds of iteration meet quickly.
#[test]
fn a_tangled_component_agrees_with_a_long_horizon() {
    let model = "dtmc module m x : [0..3000]; end : [0..2];
        [] end=0 -> 0.3 : (x'=mod(7*x+1, 3001)) + 0.3 : (x'=mod(x*x+5, 3001)) + 0.2 : (x'=mod(31*x, 3001))
                  + 0.2 : (end'=1+mod(x, 2)); endmodule";
    assert_value(model, "P=? [ F end=1 ]", finding(model, "P=? [ F<=200 end=1 ]").value.unwrap());
}

#[test]
fn zero_and_one_are_decided_on_the_graph() {
    let model = "dtmc module m x : [0..2001]; [] x<2000 -> 0.5 : (x'=x+1) + 0.5 : (x'=2001); endmodule";
    assert_eq!(finding(model, "P=? [ F<=2000 x=2000 ]").value, Some(0.0));
    for (spec, expected) in
        [("P>0 [ F<=2000 x=2000 ]", "holds"), ("P>0 [ F<=1999 x=2000 ]", "violated"), ("P>=1 [ F x=2001 ]", "violated")]
    {
        assert_eq!(verdict(model, spec), expected, "{spec}");
    }
}

#[test]
fn rounding_noise_makes_no_transition() {
    let model = "dtmc module m x : [1..4]; [] x=1 -> 0.7*x : (x'=2) + 0.3 : (x'=3) + 1-0.7*x-0.3 : (x'=4); endmodule";
    assert_eq!(verdict(model, "P<=0 [ F x=4 ]"), "holds");
    assert_value(&coin("0.999999999999", "1-0.999999999999"), "P=? [ X x=2 ]", 1e-12);
}

#[test]
fn a_tie_is_settled_in_fractions_or_left_open() {
    assert_eq!(verdict(&coin("1/3", "2/3"), "P>=1/3 [ X x=1 ] & P<=1/3 [ X x=1 ]"), "holds");
    assert_eq!(verdict(&coin("1/3", "2/3"), "P<=0.3333333333333333 [ X x=1 ]"), "violated");
    let open = finding(&coin("pow(x+0.25, 0.5)", "0.5"), "P>=0.5 [ X x=1 ]");
    assert_eq!((open.verdict.word(), open.value), ("unknown", Some(0.5)));
}

#[test]
fn a_long_horizon_needs_no_stack_and_no_more_states_than_it_reaches() {
    let model = "dtmc module m x : int; lost : bool; [] !lost -> 0.99999 : (x'=x+1) + 0.00001 : (x'=0) & (lost'=true); endmodule";
    let expected = (100_000.0 * (-1e-5f64).ln_1p()).exp();
    for options in [ROOMY, CRAMPED] {
        let found = run(model, &["P=? [ G<=100000 !lost ]"], options).unwrap().findings.remove(0);
        assert!((found.value.unwrap() / expected - 1.0).abs() < 1e-9, "{found:?}");
    }
    assert_eq!(run(model, &["P=? [ F<=3 P>0.5 [ X x>2 ] ]"], ROOMY).unwrap().stats, [("states", 6)]);
    assert_value(&walk("0.5", 2, 4), "P=? [ F<=1000000000000 x=4 ]", 0.5);
    assert_eq!(verdict(&walk("0.5", 2, 4), "P=? [ F<=1000000000000000000 x=4 ]"), "unknown");
}

/// The 80,000 states of 400 tosses would pass the memory, but those of one toss do not.
#[test]
fn states_that_the_mass_has_left_are_dropped() {
    let model = "dtmc module m n : [0..401]; heads : [0..401]; [] n<401 -> 0.5 : (n'=n+1) + 0.5 : (n'=n+1) & (heads'=heads+1); endmodule";
    let found = run(model, &["P=? [ F<=401 n=401 & heads>200 ]"], Options { memory: 400_000, ..ROOMY })
        .unwrap()
        .findings
        .remove(0);
    assert!(is_close(found.value.unwrap(), 0.5) && found.notes.is_empty(), "{found:?}");
}

#[test]
fn wrong_probabilities_and_values_show_the_state_and_the_rules() {
    let spec = "P=? [ F x=1 ]";
    assert_refused(&coin("0.5", "0.4"), spec, &["sum to 0.9", "x = 0", "0.4 for m#1"]);
    assert_refused(&coin("x", "x"), spec, &["sum to 0,", "x = 0"]);
    assert_refused(&coin("-0.5", "1.5"), spec, &["-0.5 is not between 0 and 1", "x = 0"]);
    assert_refused(&coin("x/x", "1"), spec, &["NaN"]);
    assert_refused(
        "dtmc module m x : [1..2]; [up] true -> (x'=x+1); endmodule",
        "P=? [ F x=0 ]",
        &["3 is out of range", "x = 2", "by up"],
    );
}

#[test]
fn a_sum_within_the_models_own_rounding_is_scaled_with_one_warning() {
    let model = |share| {
        format!(
            "var s: 0..3; function share(): real(4, 99); begin return {share}; end; startstate begin s := 0; end;
             ruleset to_state: 1..3 do rule \"go\" share() ==> begin s := to_state; end; end;"
        )
    };
    let report = run(&model("1.0 / 3"), &["[true until <= 9 s > 0] >= 1.0", "[pctl_next s = 1] =?"], ROOMY).unwrap();
    assert_eq!((report.warnings.len(), report.findings[0].verdict.word()), (1, "holds"));
    assert!(is_close(report.findings[1].value.unwrap(), 1.0 / 3.0));
    assert_refused(&model("0.33"), "[pctl_next s = 1] =?", &["sum to 0.99", "s = 0", "go(to_state: 3)"]);
}

#[test]
fn a_curve_has_the_value_of_each_horizon() {
    let model = walk("0.4", 2, 5);
    for shape in ["P=? [ F<=K x=5 ]", "P<0.9 [ G<=K P>0.1 [ F<=4 x=5 ] ]", "filter(avg, P=? [ x>1 U<=K x=4 ])"] {
        let curve = run(&model, &[&shape.replace('K', "9")], Options { curves: true, ..ROOMY })
            .unwrap()
            .findings
            .remove(0)
            .curve;
        assert_eq!(curve.len(), 10);
        curve
            .iter()
            .enumerate()
            .for_each(|(k, &value)| assert_value(&model, &shape.replace('K', &k.to_string()), value));
    }
}

/// One step, to `x = 1` with the probability `hit`.
fn chain(y: i32, hit: &str, miss: &str) -> String {
    format!("dtmc module m x:[0..2] init 0; y:[{y}..{y}+1] init {y}; [] x=0 -> {hit}:(x'=1) + {miss}:(x'=2); endmodule")
}

#[test]
fn rounding_neither_makes_a_transition_nor_drops_one() {
    for (y, hit, expected) in [
        (3, "(-0.3+y*0.1)", "violated"),
        (-3, "(0.3+y*0.1)", "violated"),
        (2, "(pow(0.1,y)-0.01)", "violated"),
        (0, "(1-pow(0.3,y/7))", "violated"),
        (1, "(1-1/(1+y*1e-17))", "holds"),
        (2000, "pow(0.5,y)", "unknown"),
        (1, "(1e-200*1e-200)", "unknown"),
        (1, "(y*1e-45*1e-45*1e-45*1e-45*1e-45*1e-45*1e-45*1e-45)", "unknown"),
        (0, "(1-pow(1/3,y))", "violated"),
        (0, "(1-pow(pow(2,0.5),y))", "violated"),
        (1, "(pow(2,y/2)*pow(2,y/2)-2)", "unknown"),
    ] {
        assert_eq!(super::verdict(&chain(y, hit, "1"), "P>0 [F x=1]"), expected, "{hit}");
    }
    let alias =
        "var x: 0..2; startstate x:=0 end; alias q: 1.0-0.7-0.3 do rule q ==> x:=1 end end; rule 1.0 ==> x:=2 end;";
    assert_eq!(super::verdict(alias, "[pctl_next x=1] > 0.0"), "violated");
    let results = "var x: 0..2; function tiny(n: 0..2): real(6, 250); begin return 1.0e-200 end;
        startstate x:=0 end; rule tiny(x) * tiny(x) ==> x:=1 end; rule 1.0 ==> x:=2 end;";
    assert_eq!(super::verdict(results, "[pctl_next x=1] > 0.0"), "unknown");
}

#[test]
fn the_bound_covers_powers_long_constants_and_arithmetic_on_results() {
    for times in ["y", "1000000"] {
        let miss = format!("pow(1-1e-12,{times})");
        let model = chain(1_000_000, &format!("(1-{miss})"), &miss);
        assert_ne!(super::verdict(&model, "P>=0.99999e-6 [F x=1]"), "violated");
        assert_eq!(super::verdict(&model, "P>=0.9e-6 [F x=1]"), "holds");
    }
    assert_eq!(super::verdict(&chain(0, "(0.5+1e-20)", "(0.5-1e-20)"), "P>0.5 [F x=1]"), "unknown");
    let rare = chain(0, "1e-17", "1");
    super::assert_value(&rare, "1 - P=? [F x=2]", 1e-17);
    assert_eq!(super::verdict(&rare, "2 - 2 * P=? [F x=2]"), "unknown");
    super::assert_refused(&chain(35, "0.5", "0.5"), "P=? [F mod(pow(3,y),2)=1]", &[]);
}

#[test]
fn digits_lost_to_a_subtraction_flip_no_verdict() {
    let scaled = chain(999_999, "(1-y/1000000)/0.000002", "0.5");
    assert_eq!(super::verdict(&scaled, "P<=0.5 [F x=1]"), "holds");
    assert_eq!(super::verdict(&scaled, "P<0.5 [F x=1]"), "violated");
    assert_eq!(super::verdict(&chain(100_000_001, "(y/10-10000000)", "(10000001-y/10)"), "P>=0.1 [F x=1]"), "holds");
    let inside_a_function = chain(999_999, "pow(1-y/1000000,1)", "y/1000000");
    assert_eq!(super::verdict(&inside_a_function, "P<=0.000001 [F x=1]"), "holds");
    assert_eq!(super::verdict(&inside_a_function, "P<=0.0000011 [F x=1]"), "holds");
    let behind_an_alias = "var x: 0..2; p: real(6,10); startstate x:=0; p:=0.999999 end;
        alias q: 1.0 - p do rule q ==> x:=1 end end; rule p ==> x:=2 end;";
    assert_ne!(super::verdict(behind_an_alias, "[pctl_next x=1] <= 0.000001"), "violated");
}

#[test]
fn a_derived_constant_is_rounded_once() {
    let model =
        "const p: 0.999999; q: 1.0 - p; var x: 0..2; startstate x:=0 end; rule q ==> x:=1 end; rule p ==> x:=2 end;";
    assert_eq!(super::verdict(model, "[pctl_next x=1] <= 0.000001"), "holds");
}

#[test]
fn a_constant_quotient_equals_the_same_quotient_of_a_variable() {
    super::assert_value(&chain(12, "0.5", "0.5"), "P=? [F y/19 = 12/19]", 1.0);
    let model = "const T: 12.0/19.0; var x: 0..12; startstate x:=0 end; rule T ==> x:=12 end; rule 1.0-T ==> x:=1 end;";
    assert_eq!(super::verdict(model, "[pctl_next x/19.0 = T] >= 12.0/19.0"), "holds");
}
