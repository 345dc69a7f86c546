#!/usr/bin/env python3
"""Times each command, input language and output format at one size and at ten times that size."""

import re
import shlex
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from families.action_language import (
    act_array,
    act_instances,
    act_invariants,
    act_locations,
    act_maximum,
    act_monitor,
    act_pipeline,
    act_properties,
    act_ring,
    act_ring_buffer,
    act_shift,
    act_swap,
)
from families.charts import chart_compounds, chart_history, chart_raises, chart_regions, chart_states
from families.counters import mist, mist_locks
from families.horn_clauses import horn, horn_table
from families.murphi import murphi_grid, murphi_lock, murphi_rules
from families.prism import prism_commands, prism_grid, prism_modules, prism_walk
from families.tables import scr, scr_events, scr_switches
from page import arguments, machine, write
from peers import Bench, Measurement

# What grows, the extension, the model, the smaller size, and the commands. OUT is a scratch path and N the size.
JOBS: list[tuple[str, str, Callable[[int], str], int, list[str]]] = [
    (
        "statements of a program",
        "act",
        act_locations,
        100,
        [
            "check --property below --certificate OUT",
            "check --property short --format json",
            "check --property short --report OUT.html",
            "check --property ends",
            "check --property below --coverage",
            "check --property below --dot OUT.dot",
            "translate",
            "simulate --steps N",
        ],
    ),
    (
        "unbounded queues",
        "act",
        act_pipeline,
        50,
        [
            "check --property few",
            "check --property idle",
            "translate --to horn --property few",
            "simulate --steps 1000",
        ],
    ),
    ("booleans in a ring", "act", act_ring, 50, ["check --property one", "check --property back --explain"]),
    ("counters with invariants", "act", act_invariants, 100, ["check"]),
    ("elements of an array", "act", act_array, 100, ["check", "simulate"]),
    ("processes with a lock", "act", act_instances, 300, ["check"]),
    ("stages of a shift register", "act", act_shift, 100, ["check"]),
    ("slots of a ring buffer", "act", act_ring_buffer, 1000, ["check"]),
    ("arguments of max", "act", act_maximum, 20, ["check"]),
    ("values that swap", "act", act_swap, 60, ["check"]),
    ("pairs of properties", "act", act_properties, 50, ["check"]),
    ("stages of a monitor", "act", act_monitor, 4, ["check", "synth -o OUT"]),
    ("places, safe", "spec", partial(mist, tokens=2), 2000, ["check", "check --certificate OUT", "translate"]),
    ("places, unsafe", "spec", mist, 2000, ["check", "check --report OUT.html", "simulate --steps N"]),
    ("locks", "spec", mist_locks, 300, ["check"]),
    ("predicates in a chain", "smt2", horn, 500, ["check", "check --format smt"]),
    ("predicates with loops", "smt2", partial(horn, loops=True), 30, ["check --format smt"]),
    ("rows of a table", "smt2", horn_table, 50, ["check"]),
    ("rules", "m", murphi_rules, 500, ["check", "check --format json", "simulate --steps N"]),
    ("hundreds of states", "m", murphi_grid, 10_000, ["check", "check --store compact", "check --spec 'AG EF x = 0'"]),
    ("symmetric processes", "m", murphi_lock, 10, ["check"]),
    (
        "states of a walk",
        "pm",
        prism_walk,
        10_000,
        ["check --spec 'P=? [F \"end\"]'", "check --spec 'P=? [F<=N x>0 & x<1]' --curve OUT.csv", "simulate --steps N"],
    ),
    ("cells of a square", "pm", prism_grid, 10_000, ["check --spec 'P=? [F \"end\"]'"]),
    ("commands", "pm", prism_commands, 500, ["check --spec 'P=? [F<=10000 \"end\"]'"]),
    ("modules", "pm", prism_modules, 500, ["check --spec 'P=? [F \"end\"]'"]),
    ("states of a chart", "scxml", chart_states, 60, ["check --spec 'AG(EF(In(s0)))'", "translate", "simulate"]),
    ("regions of a chart", "scxml", chart_regions, 10, ["check --spec 'AG(!deadlock)'"]),
    ("compound states", "scxml", chart_compounds, 15, ["check --spec 'AG(!deadlock)'"]),
    ("compound states under a history", "scxml", chart_history, 3, ["check --spec 'AG(!deadlock)'"]),
    ("internal events", "scxml", chart_raises, 18, ["check --spec 'AG(!deadlock)'", "translate"]),
    ("switches", "md", scr_switches, 100, ["check", "simulate"]),
    ("rows of events", "md", scr_events, 30, ["check"]),
    ("modes", "md", scr, 20, ["check", "translate", "simulate"]),
]


def measure(bench: Bench, extension: str, model: Callable[[int], str], size: int, command: str) -> Measurement:
    path = bench.scratch / f"model.{extension}"
    path.write_text(model(size))
    words = shlex.split(re.sub(r"\bN\b", str(size), command).replace("OUT", str(bench.scratch / "out")))
    return bench.measure([bench.alv, *words, path])


def main() -> None:
    options, rows = arguments(__doc__, limit=20).parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.alv.resolve(), options.limit, Path(scratch))
        for what, extension, model, size, commands in JOBS:
            for command in commands:
                if re.search(options.only, f"{what} {extension} {command}"):
                    small, large = (measure(bench, extension, model, n, command) for n in (size, 10 * size))
                    times = [f"{run.seconds:.3f}" if run.status < 2 else "no answer" for run in (small, large)]
                    growth = f"{large.seconds / small.seconds:.0f}" if large.status < 2 else ""
                    cells = [f"{size} {what} (.{extension})", f"`{command}`", *times, growth, f"{large.mib:.0f}"]
                    rows.append(f"| {' | '.join(cells)} |")
                    print(rows[-1], flush=True)
    lines = [
        f"{__doc__} The models are in `benches/families/`.\n",
        f"- Command: `benches/growth.py --limit {options.limit:g}`.",
        f"- Machine: {machine()}. Times are seconds of wall clock for the whole process.\n",
        "| model | command | s | s at ten times | growth | MiB at ten times |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
    ]
    write(options, "growth", lines + rows)


if __name__ == "__main__":
    main()
