//! Systems with infinitely many states, each of which needs one kind of reasoning.

use std::time::{Duration, Instant};

use alv::budget::Budget;
use alv::model::{Leg, Run, RunEnding, State, Step};
use alv::outcome::{Ending, Verdict};
use alv::presburger::Int;
use alv::verify::{Decision, Engine, Options, Verifier};

use super::{decide, read};

/// By fixpoints alone.
fn check(items: &str) -> Decision {
    let (system, properties) = read(items);
    decide(&system, &properties, Options { engine: Engine::Composite, ..Options::default() }).remove(0)
}

fn holds(items: &str) {
    assert_eq!(check(items).verdict, Verdict::Holds, "{items}");
}

const TWO_TO_THE_256: &str = "115792089237316195423570985008687907853269984665640564039457584007913129639936";

#[test]
fn a_cycle_of_several_actions_is_closed_and_folded() {
    let run = check(&format!(
        "integer x, y; boolean p; initial: x = 0 and y = 0 and !p;
         a: !p and p' and x' = x + 1; b: p and !p' and y' = y + 2; main: a | b; spec: AG(y < {TWO_TO_THE_256});"
    ));
    let run = run.run.unwrap();
    assert_eq!(run.last_state()[1], TWO_TO_THE_256.parse().unwrap());
    assert!(run.legs.len() <= 4, "{run:?}");
}

#[test]
fn widening_keeps_the_phases_of_a_loop_apart() {
    holds(
        "integer x, y; initial: x = 0 and y = 5000;
         main: x < 10000 and x < x' <= x + 1 and (x < 5000 and y' = y or x >= 5000 and y' = y + 1);
         spec: AG(x = 10000 => y = 10000);",
    );
}

#[test]
fn ranking_functions_prove_that_loops_end() {
    holds("integer x, y; main: x > y and x' < x; spec: AF(x <= y);");
    holds(
        "integer x, y; a: x > 0 and y > 0 and x' = x - 1 and y' = x; b: x > 0 and y > 0 and x' = y - 2 and y' = x + 1;
         main: a | b; spec: AF(x <= 0 or y <= 0);",
    );
    holds("integer x, y; main: x > 0 and x' = x + y and y' = y - 1; spec: AF(x <= 0);");
    holds(
        "integer x, y; a: y > 0 and y' = y - 1; b: y <= 0 and x > 0 and x' = x - 1 and y' >= 0; main: a | b;
         spec: AG(EX(AF(x <= 0 and y <= 0)));",
    );
}

#[test]
fn processes_with_too_many_control_states_to_list_are_shown_to_end() {
    holds(
        "module P() enumerated pc {a, b, c}; integer k; initial: pc = a and k >= 0;
           P: (pc = a and pc' = b) | (pc = b and k > 0 and k' = k - 1) | (pc = b and k = 0 and pc' = c);
         endmodule
         main: P() * 7; spec: AF(count(P: pc = c) = 7);",
    );
}

#[test]
fn what_is_inevitable_is_possible() {
    holds("integer x, y; main: x > 0 and x' = x + y and y' = y - 1; spec: AG(EF(x <= 0));");
}

#[test]
fn a_loop_ends_only_if_its_action_is_fair() {
    let system =
        "integer x; boolean p; work: x > 0 and x' = x - 1; idle: p' = !p; main: work | idle; spec: AF(x <= 0);";
    assert!(matches!(check(system).run.unwrap().ending, RunEnding::Loop(_)));
    holds(&format!("{system} fair: work;"));
}

#[test]
fn a_run_that_never_repeats_ends_in_a_recurrent_set() {
    let (system, properties) = read("integer x; initial: x = 1; main: x > 0 and x' = 2 * x; spec: AF(x <= 0);");
    let run = decide(&system, &properties, Options::default()).remove(0).run.unwrap();
    assert_eq!(system.trace(&run).ending, Ending::Recurrent("x >= 1".to_owned()));
}

#[test]
fn a_least_fixpoint_is_bounded_by_widening() {
    holds("integer x; initial: x = -1; main: x' = x - 1; spec: !(mu Z. x = 0 or EX(Z));");
}

#[test]
fn a_violation_has_the_smallest_parameters_and_says_which_are_safe() {
    let (system, properties) = read(
        "parameterized integer size; integer x; restrict: size >= 1; initial: x = 0;
         main: x < size and x' = x + 1; spec: AG(x < 7);",
    );
    let decision = decide(&system, &properties, Options::default()).remove(0);
    assert_eq!(decision.notes, ["holds when size <= 6"]);
    assert_eq!(decision.run.unwrap().start[0], Int::from(7));
}

#[test]
fn an_open_property_says_what_is_known_and_starves_no_other() {
    let (system, properties) = read(
        "parameterized integer n; integer x; restrict: n >= 1; initial: x = n;
         halve: x > 1 and 2 * x' = x; triple: x > 1 and x % 2 = 1 and x' = 3 * x + 1; main: halve | triple;
         spec: AF(x = 1); spec: AG(EX(x >= 1));",
    );
    let budget = Budget::default().child(Some(Instant::now() + Duration::from_secs(2)));
    let mut decisions = [None, None];
    let mut verifier = Verifier::new(system, Options::default()).unwrap();
    let _ = budget.run(|| verifier.decide(&properties, |at, decision| decisions[at] = Some(decision.verdict.clone())));
    assert!(
        matches!(&decisions[0], Some(Verdict::Unknown { reason }) if reason.contains("AF(x = 1)")),
        "{decisions:?}"
    );
    assert_eq!(decisions[1], Some(Verdict::Holds));
}

#[test]
fn the_evaluator_rejects_a_folded_run_with_one_bad_round() {
    let replays = |guard: &str, times: i64| {
        let (system, _) = read(&format!("integer x; initial: x = 0; main: {guard} and x' = x + 3;"));
        let [start, first, second] = [0, 3, 6].map(|x| State::from_iter([Int::from(x)]));
        let leg = Leg { times: times.into(), steps: vec![Step::drifting(Some(0), first, &second)] };
        system.replays(&Run { legs: vec![leg], ..Run::starting_at(start) })
    };
    assert!(replays("x != 3001", 1_000_000) && replays("x != 3000", 1000) && replays("x % 6 != 2", 1_000_000));
    assert!(
        !replays("x != 3000", 1001) && !replays("(x < 500 or x > 503)", 1_000_000) && !replays("x % 7 != 2", 1_000_000)
    );
}

#[test]
fn the_evaluator_rejects_a_step_that_leaves_restrict_or_changes_what_it_does_not_write() {
    let (system, _) = read("integer x, y; restrict: x + y <= 5; initial: x = 0 and y = 1; main: x' > x;");
    let replays = |states: &[[i64; 2]]| {
        let mut run = Run::starting_at([0, 1].map(Int::from).into_iter().collect());
        states.iter().for_each(|state| run.push(0, state.map(Int::from).into_iter().collect()));
        [system.replays(&run), system.replays(&run.folded(&system))]
    };
    assert_eq!(replays(&[[1, 1], [2, 1], [3, 1], [4, 1]]), [true; 2]);
    assert_eq!(replays(&[[1, 1], [2, 1], [3, 1], [4, 1], [5, 1]]), [false; 2]);
    assert_eq!(replays(&[[1, 1], [2, 0]]), [false; 2]);
    assert_eq!(replays(&[[1, 1], [2, 0], [3, -1], [4, -2]]), [false; 2]);
}

#[test]
fn what_halving_makes_inevitable_is_possible() {
    holds("integer x; initial: x >= 0; main: x > 0 and x' = x / 2; spec: EF(x = 0);");
}

#[test]
fn a_goal_is_possible_if_a_choice_of_actions_makes_it_inevitable() {
    let backoff = |goal: &str| {
        check(&format!(
            "parameterized integer most; integer delay; restrict: most >= 1; initial: delay = 1;
             fail: delay' = min(2 * delay, most); succeed: delay' = 1; main: fail | succeed; spec: AG(EF({goal}));"
        ))
    };
    assert_eq!(backoff("delay = most").verdict, Verdict::Holds);
    assert_eq!(backoff("delay = most - 1").verdict, Verdict::Violated);
}

#[test]
fn a_cycle_as_long_as_a_parameter_can_be_gone_round_for_ever() {
    holds(
        "parameterized integer n, me; integer at; boolean wants, inside; restrict: 0 <= me < n;
         initial: at = 0 and !wants and !inside; ask: !wants and !inside and wants';
         pass: !inside and !(wants and at = me) and at' = (if at = n - 1 then 0 else at + 1);
         enter: wants and at = me and inside' and !wants'; main: ask | pass | enter; spec: EG(!inside);",
    );
}

#[test]
fn bounds_on_what_synchronous_actions_write_make_a_system_finite() {
    let (system, _) = read(
        "integer x, y; initial: x = 0 and y = 0; a: (x - y) % 2 = 0 and x' = x + 2 and -3 <= x' <= 5;
         b: (x + y) % 3 = 1 and y' = (x - y) / 2 and -3 <= y' <= 5; c: x < x' <= x + 2 and -3 <= x' <= 5;
         d: y' = y - x and -3 <= y' <= 5 and x' = x - 1 and -3 <= x' <= 5; main: ((a & b) & c) & d;",
    );
    assert!(Verifier::new(system, Options { engine: Engine::Bdd, ..Options::default() }).is_ok());
}
