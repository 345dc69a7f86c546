"""Counter systems."""

from families import each


def mist(n: int, tokens: int = 1) -> str:
    """One token goes down a chain of n places, and the last is to hold `tokens`."""
    return (
        f"vars {each(n, lambda i: f'p{i}', ' ')}\nrules\n"
        + each(n - 1, lambda i: f"p{i} >= 1 -> p{i}' = p{i} - 1, p{i + 1}' = p{i + 1} + 1;")
        + f"\ninit p0 = 1, {each(n - 1, lambda i: f'p{i + 1} = 0', ', ')}\ntarget p{n - 1} >= {tokens}\n"
    )


def mist_locks(n: int) -> str:
    def rules(i: int) -> str:
        take = f"free{i} >= 1 -> free{i}' = free{i} - 1, held{i}' = held{i} + 1;"
        return f"{take} held{i} >= 1 -> held{i}' = held{i} - 1, free{i}' = free{i} + 1;"

    places, starts = each(n, lambda i: f"free{i} held{i}", " "), each(n, lambda i: f"free{i} = 1, held{i} = 0", ", ")
    return f"vars {places}\nrules\n{each(n, rules)}\ninit {starts}\ntarget\n{each(n, lambda i: f'held{i} >= 2')}\n"
