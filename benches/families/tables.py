"""SCR tables."""

from collections.abc import Iterable

from families import each


def markdown(rows: Iterable[Iterable[object]]) -> str:
    first, *rest = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([first, "|" + " --- |" * (first.count(" | ") + 1), *rest]) + "\n\n"


def scr(n: int, formula: str = "AG(Level = 0 => Band = b0)") -> str:
    """A level moves through n bands."""
    variables = [
        ["Variable", "Kind", "Type", "Initial", "Change"],
        ["Level", "monitored", f"0..{10 * n}", "0", "abs(Level' - Level) <= 3"],
        ["Band", "mode", each(n, lambda i: f"b{i}", ", "), "b0", ""],
    ]
    rows = [["Band", "Event", "Band'"]]
    rows += [[f"b{i - 1}", f"@T(Level >= {10 * i})", f"b{i}"] for i in range(1, n)]
    rows += [[f"b{i}", f"@T(Level < {10 * i})", f"b{i - 1}"] for i in range(1, n)]
    return markdown(variables) + markdown(rows) + markdown([["Property", "Formula"], ["low", formula]])


def scr_switches(n: int) -> str:
    """A lamp follows one of n switches."""
    variables = [["Variable", "Kind", "Type", "Initial"], ["Lamp", "controlled", "boolean", "false"]]
    variables += [[f"S{i}", "monitored", "boolean", "false"] for i in range(n)]
    rows = [["Condition", "Lamp"], ["S0", "true"], ["NOT S0", "false"]]
    return markdown(variables) + markdown(rows) + markdown([["Property", "Formula"], ["lit", "AG(S0 => Lamp)"]])


def scr_events(n: int) -> str:
    """An event table of n rows."""
    variables = [["Variable", "Kind", "Type", "Initial"], ["Key", "monitored", "integer", "0"]]
    variables += [["Shown", "controlled", "integer", "0"]]
    rows = [["Event", "Shown'"], *([f"@T(Key = {i})", str(i)] for i in range(n))]
    return markdown(variables) + markdown(rows) + markdown([["Property", "Formula"], ["low", f"AG(Shown < {n})"]])
