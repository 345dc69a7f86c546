"""Models of any size in each input language, for `growth.py` and `limits.py`."""

from collections.abc import Callable


def each(count: int, line: Callable[[int], str], between: str = "\n") -> str:
    return between.join(map(line, range(count)))
