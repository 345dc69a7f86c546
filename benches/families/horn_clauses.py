"""Horn clauses."""

from families import each


def script(*commands: str) -> str:
    return "(set-logic HORN)\n" + "\n".join(commands) + "\n(check-sat)\n(get-model)\n"


def clause(body: str, head: str) -> str:
    return f"(assert (forall ((x Int) (y Int)) (=> {body} {head})))"


def horn(n: int, loops: bool = False) -> str:
    """A chain of n predicates, each with a loop if `loops`."""
    return script(
        each(n + 1, lambda i: f"(declare-fun p{i} (Int Int) Bool)"),
        clause("(and (= x 0) (= y 0))", "(p0 x y)"),
        each(n, lambda i: clause(f"(p{i} x y)", f"(p{i + 1} (+ x 2) (+ y {i % 3}))")),
        each(n * loops, lambda i: clause(f"(and (p{i} x y) (< x {10 * i}))", f"(p{i} (+ x 1) (+ y 1))")),
        clause(f"(and (p{n} x y) (> y x))", "false"),
    )


def horn_table(n: int) -> str:
    """One clause looks its next value up among n rows."""
    table = each(n, lambda i: f"(ite (= x {i}) {i + 1}", " ") + " 0" + ")" * n
    return script(
        "(declare-fun p (Int Int) Bool)",
        clause("(and (= x 0) (= y 0))", "(p x y)"),
        clause("(p x y)", f"(p {table} y)"),
        clause("(and (p x y) (< x y))", "false"),
    )
