//! Seeded random chains and formulas, against the definitions of PCTL on a dense matrix of fractions.
//! Probabilities and thresholds are tenths, so ties are common.

use alv::outcome::Board;
use alv::outcome::Value;
use alv::presburger::Rational;
use alv::program::exact::approximate;
use fastrand::Rng;
use itertools::Itertools;

use super::*;

type Vector = Vec<Rational>;

fn tenths(count: usize) -> Rational {
    Rational::new((count as i64).into(), 10.into())
}

fn indicator(truths: &[bool]) -> Vector {
    truths.iter().map(|&truth| tenths(10 * usize::from(truth))).collect()
}

/// In tenths.
struct Dense(Vec<Vec<usize>>);

/// The text of a formula in the PRISM language and, if it has one, in FHP-Murphi, and its value in each state.
struct Known<T> {
    prism: String,
    murphi: Option<String>,
    values: Vec<T>,
}

impl Dense {
    fn random(random: &mut Rng, size: usize) -> Dense {
        let row = |state| {
            let width = if random.usize(..6) == 0 { 0 } else { random.usize(1..4) };
            let targets = (0..width).map(|_| random.usize(..size)).collect_vec();
            let mut row = vec![0; size];
            (0..10).for_each(|_| row[random.choice(&targets).copied().unwrap_or(state)] += 1);
            row
        };
        Dense((0..size).map(row).collect())
    }

    fn moves(&self, state: usize) -> impl Iterator<Item = (usize, f64)> {
        self.0[state].iter().enumerate().filter(|(_, count)| **count > 0).map(|(to, count)| (to, *count as f64 / 10.0))
    }

    fn prism(&self, all_start: bool) -> String {
        let updates = |state| self.moves(state).map(|(to, chance)| format!("{chance} : (s'={to})")).join(" + ");
        let commands = (0..self.0.len()).map(|state| format!("[] s={state} -> {};", updates(state))).join("\n");
        let init = if all_start { "init true endinit" } else { "" };
        format!("dtmc module m s : [0..{}];\n{commands}\nendmodule {init}", self.0.len() - 1)
    }

    fn murphi(&self) -> String {
        let rule = |from, (to, chance)| format!("rule (s = {from} ? {chance:?} : 0.0) ==> begin s := {to}; end;");
        let rules = (0..self.0.len()).flat_map(|from| self.moves(from).map(move |step| rule(from, step))).join("\n");
        format!("var s: 0..{}; startstate begin s := 0; end;\n{rules}", self.0.len())
    }

    fn step(&self, values: &[Rational]) -> Vector {
        let expected = |row: &Vec<usize>| {
            let terms = row.iter().zip(values).filter(|(count, _)| **count > 0);
            terms.fold(Rational::ZERO, |sum, (&count, value)| &sum + &(&tenths(count) * value))
        };
        self.0.iter().map(expected).collect()
    }

    /// `fixed` where it has a value, and else the mean over the successors.
    fn steps(&self, values: Vector, count: usize, fixed: impl Fn(usize) -> Option<bool>) -> Vector {
        let pin = |(state, value)| fixed(state).map_or(value, |truth| tenths(10 * usize::from(truth)));
        (0..count).fold(values, |values, _| self.step(&values).into_iter().enumerate().map(pin).collect())
    }

    fn until(&self, hold: &[bool], goal: &[bool], horizon: Option<usize>) -> Vector {
        let size = self.0.len();
        let bounded =
            self.steps(indicator(goal), horizon.unwrap_or(size), |s| (goal[s] || !hold[s]).then_some(goal[s]));
        if horizon.is_some() {
            return bounded;
        }
        // Gauss-Jordan on x = Px, for the states that can reach the goal.
        let equation = |s: usize| {
            let is_free = !goal[s] && bounded[s] != Rational::ZERO;
            let entry = |t: usize| &tenths(10 * usize::from(s == t)) - &tenths(if is_free { self.0[s][t] } else { 0 });
            (0..size).map(entry).chain(indicator(&[goal[s]])).collect_vec()
        };
        let mut rows = (0..size).map(equation).collect_vec();
        for pivot in 0..size {
            let unit = rows[pivot].iter().map(|entry| entry / &rows[pivot][pivot]).collect_vec();
            for row in &mut rows {
                *row = row.iter().zip(&unit).map(|(entry, unit)| entry - &(&row[pivot] * unit)).collect();
            }
            rows[pivot] = unit;
        }
        rows.into_iter().map(|row| row[size].clone()).collect()
    }

    fn path(&self, random: &mut Rng, depth: usize) -> Known<Rational> {
        let (a, b) = (self.formula(random, depth), self.formula(random, depth));
        let (k, j, all) = (random.usize(..7), random.usize(1..4), vec![true; self.0.len()]);
        let (horizon, bound) = if random.usize(..4) == 0 { (None, String::new()) } else { (Some(k), format!("<={k}")) };
        let not = |truths: &[bool]| truths.iter().map(|truth| !truth).collect_vec();
        let complement = |values: Vector| values.iter().map(|value| &tenths(10) - value).collect_vec();
        let (left, right) = (&a.prism, &b.prism);
        let (prism, murphi, values) = match random.usize(..9) {
            0 => (format!("X {right}"), b.murphi.map(|b| format!("pctl_next {b}")), self.step(&indicator(&b.values))),
            1 => (format!("F{bound} {right}"), None, self.until(&all, &b.values, horizon)),
            2 => (format!("G{bound} {right}"), None, complement(self.until(&all, &not(&b.values), horizon))),
            3 => (
                format!("{left} R{bound} {right}"),
                None,
                complement(self.until(&not(&a.values), &not(&b.values), horizon)),
            ),
            4 => {
                let neither = a.values.iter().zip(&b.values).map(|(a, b)| !a && !b).collect_vec();
                (format!("{left} W{bound} {right}"), None, complement(self.until(&not(&b.values), &neither, horizon)))
            }
            5 => {
                let bound = if horizon.is_some() { format!("[{j},{}]", j + k) } else { format!(">={j}") };
                let values =
                    self.steps(self.until(&a.values, &b.values, horizon), j, |s| (!a.values[s]).then_some(false));
                (format!("{left} U{bound} {right}"), None, values)
            }
            _ => {
                let murphi = a.murphi.zip(b.murphi).map(|(a, b)| format!("{a} until {bound} {b}"));
                (format!("{left} U{bound} {right}"), murphi, self.until(&a.values, &b.values, horizon))
            }
        };
        Known { prism, murphi, values }
    }

    fn bound(&self, random: &mut Rng, depth: usize) -> Known<bool> {
        let (path, count) = (self.path(random, depth), random.usize(..=10));
        let (threshold, comparison) = (count as f64 / 10.0, random.choice(["<", "<=", ">", ">="]).unwrap());
        let meets =
            |value: &Rational| comparison.contains(["<", "=", ">"][(value.cmp(&tenths(count)) as i8 + 1) as usize]);
        Known {
            prism: format!("P{comparison}{threshold} [ {} ]", path.prism),
            murphi: path.murphi.map(|path| format!("([{path}] {comparison} {threshold:?})")),
            values: path.values.iter().map(meets).collect(),
        }
    }

    fn formula(&self, random: &mut Rng, depth: usize) -> Known<bool> {
        match if depth == 0 { 0 } else { random.usize(..6) } {
            0 | 1 => {
                let share = random.u8(..);
                let values = self.0.iter().map(|_| random.u8(..) < share).collect_vec();
                let text =
                    format!("(false{})", values.iter().positions(|&truth| truth).map(|s| format!(" | s={s}")).join(""));
                Known { prism: text.clone(), murphi: Some(text), values }
            }
            2 => {
                let (a, b) = (self.bound(random, depth - 1), self.formula(random, depth - 1));
                let (prism, murphi, table) =
                    random.choice([("&", "&&", 8), ("|", "||", 14), ("=>", "->>", 11)]).unwrap();
                let values =
                    a.values.iter().zip(&b.values).map(|(&a, &b)| table >> (2 * u8::from(!a) + u8::from(b)) & 1 == 1);
                let murphi = a.murphi.zip(b.murphi).map(|(a, b)| format!("(!!{a} {murphi} {b})"));
                Known { prism: format!("(!{} {prism} {})", a.prism, b.prism), murphi, values: values.collect() }
            }
            _ => self.bound(random, depth - 1),
        }
    }
}

#[track_caller]
fn agree(model: &str, spec: &str, expected: &Rational) {
    let found = finding(model, spec);
    let expected = approximate(expected);
    assert!(found.value.is_some_and(|value| is_close(value, expected)), "{model}\n{spec}\n{expected} {found:?}");
}

#[test]
fn probabilities_agree_with_dense_arithmetic() {
    let mut random = Rng::with_seed(1);
    for _ in crate::seeds(0..500) {
        let size = random.usize(1..9);
        let chain = Dense::random(&mut random, size);
        let depth = random.usize(..3);
        let path = chain.path(&mut random, depth);
        let query = format!("P=? [ {} ]", path.prism);
        agree(&chain.prism(false), &query, &path.values[0]);
        let state = random.usize(..size);
        agree(&chain.prism(true), &format!("filter(state, {query}, s={state})"), &path.values[state]);
        if let Some(text) = path.murphi {
            agree(&chain.murphi(), &format!("[{text}] =?"), &path.values[0]);
        }
    }
}

#[test]
fn chains_of_several_blocks_agree_too() {
    let mut random = Rng::with_seed(2);
    for _ in 0..8 {
        let chain = Dense::random(&mut random, 150);
        let (hold, goal) = ([true; 150], std::array::from_fn::<_, 150, _>(|state| state % 40 == 39));
        let values = chain.until(&hold, &goal, Some(12));
        let sum = values.iter().fold(Rational::ZERO, |sum, value| &sum + value);
        agree(&chain.prism(true), "filter(sum, P=? [ F<=12 mod(s, 40)=39 ])", &sum);
        agree(&chain.prism(false), "P=? [ F<=12 mod(s, 40)=39 ]", &values[0]);
        let least = &values.iter().map(|value| *value >= tenths(1)).collect_vec();
        let nested = chain.until(&hold, least, Some(5));
        agree(&chain.prism(false), "P=? [ F<=5 P>=0.1 [ F<=12 mod(s, 40)=39 ] ]", &nested[0]);
    }
}

#[test]
fn verdicts_agree_even_on_ties_and_without_memory() {
    let (mut random, mut decided_depth_first) = (Rng::with_seed(3), 0);
    for _ in crate::seeds(0..500) {
        let size = random.usize(1..9);
        let chain = Dense::random(&mut random, size);
        let formula = chain.formula(&mut random, 3);
        let word = |truth| if truth { "holds" } else { "violated" };
        let (model, spec) = (chain.prism(false), formula.prism.as_str());
        let found = finding(&model, spec);
        assert_eq!(found.verdict.word(), word(formula.values[0]), "{model}\n{spec}");
        assert_eq!(found.trace.is_some(), !formula.values[0], "{model}\n{spec}");
        assert_eq!(
            verdict(&chain.prism(true), spec),
            word(formula.values.iter().all(|&truth| truth)),
            "{model}\n{spec}"
        );

        // A check that is cancelled leaves its verdict open or right.
        let board = Board::default();
        alv::budget::attempt(1 << (size + 1), || super::run_on(&model, &[spec], ROOMY, &board));
        let cut = board.report().findings.first().map_or("unknown", |finding| finding.verdict.word());
        assert!(cut == "unknown" || cut == found.verdict.word(), "{model}\n{spec}");

        let cramped = run(&model, &[spec], CRAMPED).unwrap().findings.remove(0);
        if cramped.verdict.word() != "unknown" {
            assert_eq!(cramped.verdict, found.verdict, "{model}\n{spec}");
            assert!(cramped.value.is_none_or(|value| is_close(value, found.value.unwrap())), "{model}\n{spec}");
            decided_depth_first += usize::from(cramped.notes.iter().any(|note| note.contains("depth first")));
        }
    }
    assert!(decided_depth_first > 50, "{decided_depth_first}");
}

/// The probabilities of all paths from state 0 that first meet `goal` within `horizon` steps, or of all that do not.
fn all_paths(chain: &Dense, goal: usize, horizon: usize, meeting: bool) -> Vec<f64> {
    let (mut open, mut ended) = (vec![(0, 0, 1.0)], Vec::new());
    while let Some((state, time, probability)) = open.pop() {
        if state == goal || time == horizon {
            ended.extend(((state == goal) == meeting).then_some(probability));
        } else {
            open.extend(chain.moves(state).map(|(to, chance)| (to, time + 1, probability * chance)));
        }
    }
    ended.into_iter().sorted_by(|a, b| b.total_cmp(a)).collect()
}

#[test]
fn the_paths_shown_are_the_most_probable() {
    let (mut random, mut compared) = (Rng::with_seed(4), 0);
    for _ in 0..300 {
        let (chain, horizon, meeting) = (Dense::random(&mut random, 6), random.usize(1..7), random.bool());
        let spec = format!("{} [ F<={horizon} s=5 ]", if meeting { "P<=0" } else { "P>=1" });
        let (found, expected) = (finding(&chain.prism(false), &spec), all_paths(&chain, 5, horizon, meeting));
        assert_eq!(found.paths.len(), expected.len().min(3), "{}\n{spec}", chain.prism(false));
        for ((probability, trace), expected) in found.paths.iter().zip(expected) {
            let number = |(step, state): (&alv::outcome::Step, Vec<(&str, &Value)>)| match state[0].1 {
                Value::Integer(state) => (state.to_usize().unwrap(), step.times.to_usize().unwrap()),
                other => panic!("{other}"),
            };
            let steps = trace.steps.iter().zip(trace.states()).map(number).tuple_windows();
            let replayed: f64 =
                steps.map(|((from, _), (to, times))| (chain.0[from][to] as f64 / 10.0).powi(times as i32)).product();
            assert!(is_close(*probability, expected) && is_close(replayed, expected), "{}\n{spec}", chain.prism(false));
            compared += 1;
        }
    }
    assert!(compared > 300);
}
