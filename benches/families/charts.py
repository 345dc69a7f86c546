"""Statecharts."""

from families import each


def chart(*children: str) -> str:
    opening = '<scxml xmlns="http://www.w3.org/2005/07/scxml" xmlns:alv="urn:alv" version="1.0" datamodel="ecmascript">'
    return opening + "\n" + "\n".join(children) + "\n</scxml>\n"


def chart_states(n: int) -> str:
    def state(i: int) -> str:
        onward = f'<transition event="next" target="s{(i + 1) % n}"/>'
        return f'<state id="s{i}">{onward}<transition event="back" target="s{i // 2}"/></state>'

    return chart(each(n, state))


def chart_regions(n: int) -> str:
    def region(i: int) -> str:
        after = f" cond=\"In('on{i - 1}')\"" if i else ""
        off = f'<state id="off{i}"><transition event="up{i}"{after} target="on{i}"/></state>'
        return f'<state id="r{i}">{off}<state id="on{i}"><transition event="reset" target="off{i}"/></state></state>'

    return chart(f'<parallel id="all">{each(n, region)}</parallel>')


def chart_compounds(n: int) -> str:
    """A ring of n states with two children each."""

    def compound(i: int) -> str:
        first = f'<state id="a{i}"><transition event="go" target="b{i}"/></state>'
        return (
            f'<state id="c{i}">{first}<state id="b{i}"><transition event="go" target="c{(i + 1) % n}"/></state></state>'
        )

    return chart(each(n, compound))


def chart_raises(n: int) -> str:
    """Each of n states raises the event that leads to the next."""

    def state(i: int) -> str:
        onward = f'<transition event="r{i}" target="s{(i + 1) % n}"/>'
        return f'<state id="s{i}"><onentry><raise event="r{i}"/></onentry>{onward}</state>'

    return chart(each(n, state))


def chart_history(n: int) -> str:
    """The ring of `chart_compounds`, which can pause and resume through a deep history."""
    ring = "\n".join(chart_compounds(n).splitlines()[1:-1])
    history = '<history id="h" type="deep"><transition target="a0"/></history>'
    paused = '<state id="off"><transition event="resume" target="h"/></state>'
    return chart(f'<state id="on">{history}{ring}<transition event="pause" target="off"/></state>', paused)
