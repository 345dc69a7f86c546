"""Action Language."""

from families import each


def act(*items: str) -> str:
    return "module main()\n" + "\n".join(items) + "\nendmodule\n"


def act_locations(n: int) -> str:
    """A straight program of n statements."""
    return act(
        f"enumerated pc {{{each(n + 1, lambda i: f'l{i}', ', ')}}}; integer x, y;",
        "initial: pc = l0 and x = 0 and y = 0;",
        each(n, lambda i: f"a{i}: pc = l{i} and pc' = l{i + 1} and x' = x + 2 and y' = y + {i % 3};"),
        f"main: {each(n, lambda i: f'a{i}', ' | ')};",
        f"spec below: AG(y <= x); spec short: AG(pc != l{n}); spec ends: AF(pc = l{n});",
    )


def act_pipeline(n: int) -> str:
    """Jobs pass through n unbounded queues, of which at most five are in the system."""
    return act(
        f"integer free, {each(n, lambda i: f'q{i}', ', ')};",
        f"initial: free = 5 and {each(n, lambda i: f'q{i} = 0', ' and ')};",
        "enter: free > 0 and free' = free - 1 and q0' = q0 + 1;",
        each(n - 1, lambda i: f"m{i}: q{i} > 0 and q{i}' = q{i} - 1 and q{i + 1}' = q{i + 1} + 1;"),
        f"leave: q{n - 1} > 0 and q{n - 1}' = q{n - 1} - 1 and free' = free + 1;",
        f"main: enter | leave | {each(n - 1, lambda i: f'm{i}', ' | ')};",
        f"spec few: AG(q0 + q{n - 1} <= 5); spec idle: AG(q{n - 1} = 0);",
    )


def act_ring(n: int) -> str:
    """A token goes round n booleans."""
    return act(
        f"boolean t[1..{n}]; initial: t[1] and forall i in 2..{n}: !t[i];",
        "module Pass(a, b) Pass: a and !a' and b'; endmodule",
        f"main: {each(n, lambda i: f'Pass(t[{i + 1}], t[{(i + 1) % n + 1}])', ' | ')};",
        f"spec one: AG(!(t[1] and t[{n}])); spec back: AG(AF(t[1]));",
    )


def act_properties(n: int) -> str:
    return act(
        "integer x; initial: x = 0; main: x < 1000000 and x' = x + 3;",
        each(n, lambda i: f"spec p{i}: AG(x != {2 * i + 1}); spec q{i}: EF(x > {i});"),
    )


def act_monitor(n: int) -> str:
    """Any number of threads go through n stages, one thread at a time in each."""

    def stage(i: int) -> str:
        enter = f" and !busy{i + 1} and busy{i + 1}'" if i < n else ""
        leave = f" and !busy{i}'" if i else ""
        return f"go{i}: at = s{i} and at' = s{(i + 1) % (n + 1)}{enter}{leave};"

    return act(
        each(n, lambda i: f"boolean busy{i + 1}; initial: !busy{i + 1};"),
        f"module T() enumerated at {{{each(n + 1, lambda i: f's{i}', ', ')}}}; initial: at = s0;",
        each(n + 1, stage),
        f"T: {each(n + 1, lambda i: f'go{i}', ' | ')}; endmodule",
        f"main: T()*; spec one: AG(count(T: at = s{n}) <= 1);",
    )


def act_invariants(n: int) -> str:
    """n independent counters with an invariant each."""
    return act(
        each(n, lambda i: f"integer v{i}; initial: v{i} = 0; a{i}: v{i}' = v{i} + 1; spec p{i}: AG(v{i} != -1);"),
        f"main: {each(n, lambda i: f'a{i}', ' | ')};",
    )


def act_array(n: int) -> str:
    return act(
        f"integer a[1..{n}]; integer k in 1..{n}; initial: k = 1 and forall i in 1..{n}: a[i] = 0;",
        f"main: k < {n} and a[k]' = a[k] + 1 and k' = k + 1; spec third: AG(a[3] = 0);",
    )


def act_instances(n: int) -> str:
    """n processes, each with variables of its own, share a lock."""
    return act(
        "boolean lock; initial: !lock; module P() boolean cs; initial: !cs;",
        "P: (!cs and !lock and cs' and lock') | (cs and !cs' and !lock'); endmodule",
        f"main: P() * {n}; spec apart: AG(!(P[1].cs and P[2].cs));",
    )


def act_shift(n: int) -> str:
    """A shift register of n integers."""
    return act(
        f"integer a[1..{n}]; initial: forall i in 1..{n}: a[i] = 0;",
        f"main: a[1]' >= 0 and forall i in 2..{n}: a[i]' = a[i - 1]; spec signed: AG(a[{n}] >= 0);",
    )


def act_maximum(n: int) -> str:
    return act(
        f"integer m, a[1..{n}]; initial: m = 0 and forall i in 1..{n}: a[i] = i;",
        f"main: m' = max({each(n, lambda i: f'a[{i + 1}]', ', ')}); spec capped: AG(m <= {n});",
    )


def act_swap(n: int) -> str:
    """Two variables of n values swap."""
    values = each(n, lambda i: f"v{i}", ", ")
    return act(f"enumerated e, f {{{values}}}; initial: e = v0 and f = v1; main: e' = f and f' = e; spec: AG(e != f);")


def act_ring_buffer(n: int) -> str:
    """Two indices go round n slots."""
    return act(
        "integer head, tail; initial: head = 0 and tail = 0; main: put | get;",
        f"put: (tail + 1) % {n} != head and tail' = (tail + 1) % {n};",
        f"get: head != tail and head' = (head + 1) % {n};",
        "spec drains: AG(EF(head = tail)); spec wraps: AG(AF(head = 0));",
    )
