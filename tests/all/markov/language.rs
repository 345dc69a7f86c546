//! The PRISM language, on models small enough to work out by reasoning.

use super::*;

const ONE_STATE: &str = "dtmc const int k = 7; module m x : [-9..9] init -7; y : [0..9] init 2; b : bool; endmodule";

#[test]
fn operators_and_functions_mean_what_the_manual_says() {
    let facts = [
        "22/7 > 3.14 & x/y = -3.5",
        "2+3*4 = 14 & 7-2-1 = 4 & 8/2/2 = 2 & -2^2 = 4 & y^3 = 8 & 2^y*2 = 8",
        "!x=7 & !(b | x<0 & y=0)",
        "(b => b => b) & (b <=> y=3) & (true | b ? y : x) = 2 & (b ? 1 : y=2 ? 2 : 3) = 2",
        "min(x, y, 0) = x & max(x, 0.5) = 0.5 & func(max, 1, k) = 7",
        "floor(x/y) = -4 & ceil(x/y) = -3 & round(x/y) = -3 & round(-1.5) = -1 & round(2.5) = 3 & floor(13.5) = 13",
        "mod(x, 3) = 2 & mod(1977, 100) = 77 & mod(k, y) = 1 & mod(-7, 3) = 2",
        "pow(2, 8) = 256 & pow(9.0, 0.5) = 3 & pow(y, -1.0) = .5 & log(8, y) > 2.999 & 1e-3 = 0.001",
        "0.1 + 0.2 = 0.3 & \"init\" & \"deadlock\"",
    ];
    for fact in facts {
        assert_eq!(
            [verdict(ONE_STATE, fact), verdict(ONE_STATE, &format!("!({fact})"))],
            ["holds", "violated"],
            "{fact}"
        );
    }
}

#[test]
fn every_combination_of_enabled_commands_is_equally_likely() {
    // Two times two ways to take `go`, and one command that runs alone.
    let model = "dtmc
        module a x : [0..3]; [go] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2); [go] x=0 -> (x'=1); [] x=0 -> (x'=3); endmodule
        module b y : [0..2]; [go] y=0 -> 0.25 : (y'=1) + 0.75 : (y'=2); [go] y=0 -> (y'=x+1); endmodule";
    assert_value(model, "P=? [ X x=3 ]", 0.2);
    assert_value(model, "P=? [ X x=1 & y=1 ]", 1.5 * 1.25 / 5.0);
    assert_value(model, "P=? [ X x=2 & y=2 ]", 0.5 * 0.75 / 5.0);
    assert_eq!(verdict(model, "P<=0.075 [ X x=2 & y=2 ] & P>=0.075 [ X x=2 & y=2 ]"), "holds");
}

#[test]
fn a_blocked_command_does_not_run() {
    let model = "dtmc module a x : [0..2]; [go] true -> (x'=x+1); endmodule module b y : [0..2]; [go] y<2 -> (y'=y+1); endmodule";
    assert_value(model, "P=? [ F=5 x=2 & \"deadlock\" ]", 1.0);
}

#[test]
fn many_modules_synchronise_without_multiplying_their_commands() {
    let copies = (2..=60).map(|i| format!("module m{i} = m1 [x1=x{i}] endmodule\n")).collect::<String>();
    let model = format!("dtmc module m1 x1 : [0..2]; [go] x1=0 -> (x1'=1); [go] x1=1 -> (x1'=2); endmodule {copies}");
    assert_value(&model, "P=? [ F=2 x1=2 & x60=2 ]", 1.0);
    let tossing = format!("dtmc module m1 x1 : int; [go] true -> 0.5 : (x1'=1) + 0.5 : (x1'=2); endmodule {copies}");
    assert!(format!("{:?}", finding(&tossing, "P=? [ X x1=1 ]").verdict).contains("limit of 256 MiB"));
}

#[test]
fn renaming_reaches_into_formulas_and_covers_actions_and_constants() {
    let model = "dtmc global turns : [0..9]; const p = 1; const q = 3; formula ready = x < p;
        module a x : [0..p]; [left] ready -> (x'=x+1) & (turns'=turns+1); endmodule
        module b = a [x=y, p=q, left=right] endmodule";
    assert_value(model, "P=? [ F x=1 & y=3 & turns=4 ]", 1.0);
    assert_value(model, "P=? [ x=0 U y=3 ]", 0.125);
}

#[test]
fn a_system_says_which_actions_synchronise() {
    let modules = "dtmc module a x : bool; [go] !x -> (x'=true); endmodule
        module b = a [x=y] endmodule module c = a [x=z] endmodule module d w : bool; [stop] !w -> (w'=true); endmodule";
    let cases = [
        ("a || b || c || d", "x & y & z", 0.5),
        ("a ||| b ||| c ||| d", "x & !y & !z", 0.25),
        ("((a ||| b) |[go]| c) || d", "x & !y & z", 1.0 / 3.0),
        ("(a || b) / {go} || c || d", "x & y & !z", 1.0 / 3.0),
        ("a || b || c {go<-stop} || d", "z & w & !x", 0.5),
        ("(a || b || c) |[go]| d", "w & !x", 1.0),
    ];
    for (system, after, expected) in cases {
        assert_value(&format!("{modules} system {system} endsystem"), &format!("P=? [ X {after} ]"), expected);
    }
    assert_refused(&format!("{modules} system a || b || c endsystem"), "true", &["leaves out the module `d`"]);
    assert_refused(&format!("{modules} system a || b ||| c || d endsystem"), "true", &["brackets"]);
}

#[test]
fn start_states_are_found_among_vastly_many_valuations() {
    let variables = (0..40).map(|i| format!("x{i} : [0..9];")).collect::<String>();
    let all = |value| (0..40).map(|i| format!("x{i}={value} & ")).collect::<String>();
    let model = format!(
        "dtmc module m {variables} n : int; endmodule init ({}true | {}true) & n>=3 & n<6 endinit",
        all(1),
        all(2)
    );
    assert_value(&model, "filter(count, true, \"init\")", 6.0);
}

#[test]
fn filters_summarise_the_states_that_they_name() {
    let model =
        "dtmc module m x : [0..4]; [] x>0 & x<4 -> 0.5 : (x'=x+1) + 0.5 : (x'=x-1); endmodule init x=1 | x=2 endinit";
    let cases = [
        ("WIN", 0.25),
        ("filter(max, WIN, \"init\")", 0.5),
        ("filter(max, WIN, x<4)", 0.75),
        ("filter(sum, WIN)", 2.5),
        ("filter(avg, 1 - WIN, \"init\")", 0.625),
        ("filter(first, WIN, x>=3)", 0.75),
        ("filter(count, P>=0.5 [ F x=4 ])", 3.0),
        ("filter(sum, WIN, \"init\" & x>1) / filter(count, \"init\")", 0.25),
        ("P=? [ F x=4 {x<3}{max} ]", 0.5),
    ];
    cases.into_iter().for_each(|(spec, expected)| assert_value(model, &spec.replace("WIN", "P=? [ F x=4 ]"), expected));
    assert_eq!(verdict(model, "filter(exists, P=? [ F x=4 ] > 0.5, \"init\")"), "violated");
    let failing = finding(model, "filter(forall, P<1 [ F x=4 ])").trace.unwrap();
    assert_eq!(failing.states().map(|state| state[0].1.to_string()).collect::<Vec<_>>(), ["2", "3", "4"]);
    assert_refused(model, "filter(state, P=? [ F x=4 ], x>2)", &["exactly one state, but 2"]);
}

#[test]
fn strict_and_exact_bounds_count_steps() {
    let model = "dtmc module m x : [0..9]; [] x<9 -> (x'=x+1); endmodule";
    let cases = [
        ("F<3 x=2", 1),
        ("F<2 x=2", 0),
        ("F<0 x=0", 0),
        ("G<0 x=1", 1),
        ("F>2 x=2", 0),
        ("F>=2 x=2", 1),
        ("F=3 x=2", 0),
        ("!(F x=2)", 0),
    ];
    cases.into_iter().for_each(|(path, expected)| assert_value(model, &format!("P=? [ {path} ]"), expected.into()));
}

#[test]
fn what_is_not_computed_is_unknown_by_name() {
    for (spec, name) in [
        ("R{\"time\"}=? [ F b ]", "`R`"),
        ("S>0.5 [ b ]", "`S`"),
        ("P=? [ G F b ]", "path operator"),
        ("E [ F b ]", "`E`"),
    ] {
        assert!(format!("{:?}", finding(ONE_STATE, spec).verdict).contains(name), "{spec}");
    }
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let doubling =
        (0..40).map(|i| format!("formula f{i} = f{0} + f{0};", i + 1)).collect::<String>() + "formula f40 = x;";
    let cases = [
        ("mdp", "", "this one is `mdp`"),
        ("const int n;", "[] x<n -> true;", "--set n=VALUE"),
        ("const a = b; const b = a;", "[] x<a -> true;", "in terms of itself"),
        ("const int n = 0.5;", "[] x<n -> true;", "expected an integer"),
        ("const int n = x;", "[] x<n -> true;", "depends on the state"),
        ("const int x = 1;", "", "declared twice"),
        ("", "[] x -> true;", "expected a Boolean"),
        ("", "[] xx=0 -> true;", "did you mean `x`"),
        ("", "[] x=0 -> (x'=x/2);", "expected an integer"),
        ("", "[] x=0 -> (x'=1) & (x'=0);", "updated twice"),
        ("", "[] x=0 -> (x'=1) + (x'=0);", "needs a probability"),
        ("", "[] x=0 -> (x'=1)", "expected `;`"),
        ("", "[] x=0 -> (x’=1);", "U+2019"),
        ("", "[] sqrt(x)=0 -> true;", "the functions are"),
        ("", "y : [3..2];", "is empty"),
        ("", "y : [0..2] init 3;", "out of range"),
        ("module n [] true -> (x'=0); endmodule", "", "another module"),
        ("module n = m [y=z] endmodule", "", "must rename the variable `x`"),
        (
            "global g : bool; module n [a] true -> (g'=true); endmodule",
            "[a] true -> (g'=true);",
            "both update the global",
        ),
        ("init x>1 endinit", "", "no state satisfies"),
        (&doubling, "[] f0=0 -> true;", "limit of 2000000"),
        ("", &format!("[] x={} -> true;", "9".repeat(10_000)), "limit of 100 digits"),
    ];
    for (declarations, body, cause) in cases {
        assert_refused(&format!("dtmc {declarations} module m x : [0..1]; {body} endmodule"), "true", &[cause]);
    }
    assert_refused(ONE_STATE, "P>1.5 [ F b ]", &["from 0 to 1"]);
    assert_refused(ONE_STATE, "P=? [ F<=x b ]", &["depends on the state"]);
    assert_refused(ONE_STATE, "P=? [ F \"done\" ]", &["is not declared"]);
}
