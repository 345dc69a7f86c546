"""Murphi."""

from families import each


def murphi_rules(n: int) -> str:
    return (
        f"var x: 0..{n}; b: boolean;\nstartstate begin x := 0; b := false end;\n"
        + each(n, lambda i: f'rule "r{i}" x = {i} ==> begin x := {i + 1}; b := !b end;')
        + f'\ninvariant "short" x < {n};\n'
    )


def murphi_grid(n: int) -> str:
    """About 100 n states."""
    return (
        f"var x: 0..{n}; y: 0..99;\nstartstate begin x := 0; y := 0 end;\n"
        f"rule begin x := (x + 1) % {n} end;\nrule begin y := (y + 1) % 100 end;\n"
    )


def murphi_lock(n: int) -> str:
    """A lock for n interchangeable processes."""
    return f"""type P: scalarset({n});
var at: array [P] of enum {{idle, waiting, inside}}; taken: boolean;
startstate begin for p: P do at[p] := idle end; taken := false end;
ruleset p: P do
  rule at[p] = idle ==> begin at[p] := waiting end;
  rule at[p] = waiting & !taken ==> begin at[p] := inside; taken := true end;
  rule at[p] = inside ==> begin at[p] := idle; taken := false end;
end;
invariant forall p: P do at[p] = inside -> taken end;
"""
