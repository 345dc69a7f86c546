"""Markov chains."""

from families import each


def prism_walk(n: int) -> str:
    return (
        f"dtmc\nmodule walk\n x: [0..{n}] init {n // 2};\n"
        f" [] x > 0 & x < {n} -> 0.5: (x' = x + 1) + 0.5: (x' = x - 1);\nendmodule\nlabel \"end\" = x = 0;\n"
    )


def prism_grid(n: int) -> str:
    """A walk on a square of about n cells."""
    side = round(n**0.5)
    moves = " + ".join(f"0.25: ({v}' = {v} {sign} 1)" for v in "xy" for sign in "+-")
    return (
        f"dtmc\nmodule walk\n x: [0..{side}] init {side // 2}; y: [0..{side}] init {side // 2};\n"
        f' [] x > 0 & y > 0 & x < {side} & y < {side} -> {moves};\nendmodule\nlabel "end" = x = 0;\n'
    )


def prism_commands(n: int) -> str:
    return (
        f"dtmc\nmodule chain\n x: [0..{n}];\n"
        + each(n, lambda i: f" [] x = {i} -> 0.9: (x' = {i + 1}) + 0.1: (x' = {i // 2});")
        + f'\nendmodule\nlabel "end" = x = {n};\n'
    )


def prism_modules(n: int) -> str:
    """n modules take each step together, from a start that an `init` block gives."""
    modules = each(n, lambda i: f"module m{i} b{i}: [0..1]; [tick] true -> (b{i}' = 1 - b{i}); endmodule")
    return f'dtmc\n{modules}\ninit {each(n, lambda i: f"b{i} = 0", " & ")} endinit\nlabel "end" = b0 = 1;\n'
