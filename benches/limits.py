#!/usr/bin/env python3
"""Gives `alv` absurd inputs in 2 GB of address space. Each run must end in time with a verdict, `unknown` or an error."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from families import each
from families.action_language import act, act_locations, act_pipeline, act_ring
from families.charts import chart, chart_regions
from families.counters import mist
from families.horn_clauses import clause, horn, script
from families.murphi import murphi_grid, murphi_lock, murphi_rules
from families.prism import prism_commands, prism_grid, prism_walk
from families.tables import scr
from page import arguments, machine, write

ADDRESS_SPACE = 2_000_000_000
ENDINGS = {0: "holds or done", 1: "violated", 2: "error", 3: "unknown"}
PREDICATE = "(declare-fun p (Int Int) Bool)"
START = "var x: 0..9; startstate begin x := 0 end; rule begin x := 1 - x end;"

# For each language, a model around a condition on `x`, and how it writes `and`, `or` and `not`.
AROUND: dict[str, tuple[Callable[[str], str], str, str, str]] = {
    "act": (lambda c: act(f"integer x; initial: x = 0; main: {c} and x' = x + 1; spec: AG(x < 5);"), "and", "or", "!"),
    "m": (lambda c: f"{START} invariant {c};", "&", "|", "!"),
    "pm": (lambda c: f"dtmc module m x: [0..9]; [] {c} -> (x' = 1); endmodule", "&", "|", "!"),
    "scxml": (
        lambda c: chart(
            '<datamodel><data id="x" expr="0"/></datamodel>',
            f'<state id="a"><transition event="e" cond="{c}" target="a"/></state><alv:spec>AG(x = 0)</alv:spec>',
        ),
        "&amp;&amp;",
        "||",
        "!",
    ),
    "md": (lambda c: scr(2, f"AG({c.replace('x', 'Level')})"), "and", "or", "!"),
}


def common() -> Iterator[tuple[str, str, str]]:
    for kind, (around, both, either, negation) in AROUND.items():
        yield kind, "100,000 brackets", around("(" * 100_000 + "x > 0" + ")" * 100_000)
        yield kind, "100,000 negations", around(negation * 100_000 + "(x > 0)")
        yield kind, "a sum of 100,000 terms", around("x" + " + x" * 100_000 + " > 0")
        yield kind, "a number of 10,000 digits", around("x > " + "9" * 10_000)
        pairs = f" {both} ".join(f"(x > {2 * i} {either} {i} > x)" for i in range(150))
        yield kind, "150 conjoined disjunctions", around(pairs)
        yield kind, "50 MB", around("x > 0" + " " * 50_000_000)
    for kind in [*AROUND, "spec", "smt2"]:
        yield kind, "an empty file", ""
        yield kind, "50 MB of one word", "a" * 50_000_000
        yield kind, "a line of 1 MB of nonsense", "? " * 500_000


def special() -> Iterator[tuple[str, str, str]]:
    bits = each(40, lambda i: f"b{i}", ", ")
    flips = each(40, lambda i: f"(b{i}' = !b{i})", " | ")
    one = "module M() boolean b; initial: !b; M: b' = !b; endmodule"
    yield "act", "a billion instances", act(one, "main: M() * 1000000000; spec: AG(count(M) > 0);")
    yield "act", "10,000 instances", act(one, "main: M() * 10000; spec: AG(EF(count(M: b) = 5000));")
    yield "act", "40 counted booleans", act(f"module M() boolean {bits}; M: {flips}; endmodule main: M()*; spec: true;")
    yield "act", "a recursive module", act("module M() M: M() | M(); endmodule main: M(); spec: true;")
    yield "act", "a recursive define", act("boolean b; define d: !d; main: b' = d; spec: true;")
    doubling = each(60, lambda i: f"define d{i + 1}: d{i} and (b or d{i});")
    yield "act", "60 doubling defines", act("boolean b; define d0: b;", doubling, "main: d60; spec: AG(b);")
    integers = f"integer {bits}; initial: {each(40, lambda i: f'(b{i} = 0 or b{i} = {i + 2})', ' and ')};"
    parity = each(40, lambda i: f"b{i} > b{(i * 7 + 1) % 40}", " <=> ")
    yield "act", "an exploding normal form", act(integers, f"main: ({parity}) and b0' = b0 + b1; spec: AF(AG({parity}));")
    choices = each(40, lambda i: f"((b{i}' = b{i} + 1) | (b{i} > 3 and b{i}' = 0))", " & ")
    yield "act", "40 synchronous choices", act(integers, f"main: {choices}; spec: AG(EF(b0 = b1));")
    shuffle = each(3, lambda i: f"(x{i}' = (7 * x{i} + 13 * x{(i + 1) % 3}) % 1000003)", " | ")
    hashed = "integer x0, x1, x2; initial: x0 = 1 and x1 = 2 and x2 = 3;"
    yield "act", "a hash function", act(hashed, f"main: {shuffle}; spec: AG(x0 + x1 != 77 or x2 != 5); spec: AF(x0 = 9);")
    yield "act", "100,000 booleans", act_ring(9000).replace("boolean t", "boolean u[1..90000], t")
    yield "act", "30,000 statements", act_locations(30_000)
    yield "act", "20,000 queues", act_pipeline(20_000)
    yield "act", "three indices in one sum", act("integer a[1..1500], i, j, k; main: a[i] + a[j] + a[k] > 0;")
    yield "spec", "a trace through 300,000 places", mist(300_000)
    yield "spec", "a trace through 20,000 places", mist(20_000)
    yield "spec", "a number of 10,000 digits", mist(3).replace("p0 = 1", "p0 = " + "9" * 10_000)
    for name, term in [
        ("100,000 brackets", "(- " * 100_000 + "x" + ")" * 100_000),
        ("9,000 brackets", "(ite (> y 0) y " * 9000 + "x" + ")" * 9000),
        ("a number of 10,000 digits", "9" * 10_000),
        ("a number squared 60 times", "(let ((k 3)) " + "(let ((k (* k k))) " * 60 + "k" + ")" * 61),
        ("60 doubling lets", "(let ((x (ite (> x y) (+ x x) (- x y)))) " * 60 + "x" + ")" * 60),
    ]:
        step = clause("(p x y)", f"(p {term} (+ y 1))")
        yield "smt2", name, script(PREDICATE, clause("(= x y)", "(p x y)"), step, clause("(p x x)", "(< x 99)"))
    yield "smt2", "100,000 predicates", horn(100_000, loops=True)
    yield "m", "an array of 10^18 bits", "var a: array [1..1000000000] of array [1..1000000000] of boolean;" + START
    yield "m", "endless recursion", "function g(n: 0..9): boolean; begin return g(n) end;" + START + "invariant g(x);"
    yield "m", "a loop of 10^18 rounds", START + "invariant forall i: 1..1000000000000000000 do i + x > 0 end;"
    yield "m", "10^14 states", murphi_grid(10**12)
    yield "m", "1,000 symmetric processes", murphi_lock(1000)
    yield "m", "50,000 rules", murphi_rules(50_000)
    yield "m", "wide states", "var a: array [1..400000] of boolean; startstate begin clear a end;" + (
        "ruleset i: 1..400000 do rule begin a[i] := !a[i] end end;"
    )
    yield "m", "a trace of 10^7 changes", "var a: array [1..10000] of boolean; n: 0..1000; " + (
        "startstate begin clear a; n := 0 end; invariant n < 1000;"
        "rule begin for i: 1..10000 do a[i] := !a[i] end; n := n + 1 end;"
    )
    yield "m", "100 scalarsets of 10^6", each(100, lambda i: f"var s{i}: scalarset(1000000);") + START
    yield "pm", "10^12 states", prism_grid(10**12)
    yield "pm", "50,000 commands", prism_commands(50_000)
    yield "pm", "a recursive formula", prism_walk(4).replace("x > 0", "g") + "formula g = !g;"
    coins = each(60, lambda i: f"module m{i} b{i}: bool; [t] true -> 0.5: (b{i}' = true) + 0.5: true; endmodule")
    yield "pm", "2^60 successors", f"dtmc module m x: [0..1]; [t] true -> (x' = 1); endmodule {coins}"
    yield "scxml", "100,000 nested states", chart(each(100_000, lambda i: f'<state id="s{i}">') + "</state>" * 100_000)
    entities = each(30, lambda i: f'<!ENTITY e{i + 1} "&e{i};&e{i};">')
    yield "scxml", "doubling entities", f'<!DOCTYPE scxml [<!ENTITY e0 "a">{entities}]>' + chart('<state id="&e30;"/>')
    yield "scxml", "600 regions", chart_regions(600)
    yield "md", "900 modes", scr(900)
    yield "md", "100,000 nested quotes", "> " * 100_000 + scr(2)


def run(command: list[str | Path], limit: float) -> tuple[float, int, str]:
    def confine() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))

    began = time.perf_counter()
    result = subprocess.run(
        ["timeout", "--signal=KILL", str(2 * limit), *command, f"--timeout={limit}"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=confine,
        check=False,
    )
    return time.perf_counter() - began, result.returncode, result.stderr


def main() -> int:
    options, rows, failures = arguments(__doc__, limit=5).parse_args(), [], 0
    with tempfile.TemporaryDirectory() as scratch:
        for kind, name, text in [*common(), *special()]:
            path = Path(scratch) / f"model.{kind}"
            path.write_text(text)
            for command in ["check", "simulate"] + ["translate"] * (kind not in ("m", "pm")):
                if not re.search(options.only, f"{kind} {name} {command}"):
                    continue
                query = ["--spec", "P=? [F x = 1]"] * (kind == "pm" and command == "check")
                seconds, status, errors = run([options.alv, command, path, *query], options.limit)
                failed = status not in ENDINGS or seconds > options.limit + 1 or "panicked" in errors
                failures += failed
                cause = re.search(r"^error: (.{1,90})", errors.replace(scratch + "/", ""), re.MULTILINE)
                ending = f"FAILED with status {status}" if failed else cause[1] if cause else ENDINGS[status]
                row = f"| .{kind} | {name} | {command} | {seconds:.2f} | {ending.replace('|', '/')} |"
                print(row, flush=True)
                rows += [row] * (failed or command == "check")
    lines = [
        f"{__doc__} `simulate` and `translate` run too, and are listed only where they fail.\n",
        f"- Failures: {failures}.",
        f"- Command: `benches/limits.py --limit {options.limit:g}`. A run may take one second more than its `--timeout`.",
        f"- Machine: {machine()}.\n",
        "| language | input | command | s | ending |",
        "| --- | --- | --- | ---: | --- |",
    ]
    write(options, "limits", lines + rows)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
