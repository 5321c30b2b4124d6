"""Draws a task of options: a row for each option of each state, and a line for each phase."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from striosome.tasks import Option, OptionChange, Payment, Phase, Task
from striosome.tasks.options import ROUNDING

from .conditions import label
from .style import COLOURS

LINE = 0.17  # inches
MOST_LINES = 20  # for options; a larger task is abridged
MOST_OPTIONS = 6  # of one state
MOST_ITEMS = 4  # payments or next states of one option
MOST_PHASES = 10
GAP = 0.45  # lines, between two states
# Where each column starts, as a share of the width.
STATE, OPTION, EFFORT, PAYS, NEXT = 0.055, 0.205, 0.32, 0.475, 0.83
GREY = "#555555"
END = "end"

Lengths = Mapping[str, Sequence[int]]  # of each phase as it was run, where not as the task says


def clipped(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"


def _abridged(items: Sequence[str], most: int) -> list[str]:
    if len(items) <= most:
        return list(items)
    return [*items[: most - 1], f"and {len(items) - most + 1} more"]


def _percent(chance: float) -> str:
    return f"{100 * chance:.3g}%"


def _steps(count: float) -> str:
    return f"{count:g} step" if count == 1 else f"{count:g} steps"


def _effort(option: Option) -> str:
    if not option.cost:
        return _steps(option.steps)
    return f"{_steps(option.steps)}, cost {option.steps * option.cost:.3g}"


def _payment(task: Task, payment: Payment) -> str:
    outcome = next(each for each in task.outcome if each.name == payment.outcome)
    amounts = payment.amount or (outcome.reward,)
    name = clipped(outcome.name, 18) + (" (drug)" if outcome.drug else "")
    if len(amounts) > 1:
        parts = [
            f"{name}, a deck of {len(amounts)} with a mean of {sum(amounts) / len(amounts):+.4g}"
        ]
    elif name.endswith(f" {amounts[0]:.9g}"):  # as a Gymnasium world's outcomes are named
        parts = [name]
    else:
        parts = [f"{name} {amounts[0]:+.4g}"]
    if payment.probability != (1,):
        parts.append(" ⇄ ".join(_abridged(list(map(_percent, payment.probability)), 3)))
    if payment.drift:
        parts.append(f"drifting in {'–'.join(map(_percent, payment.bounds))}")
    if payment.delay or payment.adjust:
        parts.append(f"after {_steps(payment.delay)}")
    if payment.adjust:
        parts.append(f"adjusting by {payment.adjust:g}")
    if payment.arriving is not None:
        parts.append(f"on reaching {payment.arriving}")
    return ", ".join(parts)


@dataclass(frozen=True)
class Row:
    """One option of a state, in words. `leads` has each next state, with its chance."""

    name: str
    effort: str
    pays: list[str]
    leads: list[tuple[str | None, str]]

    @classmethod
    def of(cls, task: Task, option: Option) -> Row:
        payments = _abridged([_payment(task, payment) for payment in option.pays], MOST_ITEMS)
        chances = sorted(option.next.items(), key=lambda item: -item[1])
        rest = 1 - sum(option.next.values())
        leads: list[tuple[str | None, str]] = [
            (state, "" if chance == 1 else _percent(chance)) for state, chance in chances
        ]
        if rest > ROUNDING:
            leads.append((None, END if rest == 1 else f"{_percent(rest)}  {END}"))
        if len(leads) > MOST_ITEMS:
            leads[MOST_ITEMS - 1 :] = [(None, f"and {len(leads) - MOST_ITEMS + 1} more")]
        pays = [line for text in payments for line in textwrap.wrap(text, 48)]
        return cls(option.name, _effort(option), pays, leads)

    @property
    def lines(self) -> float:
        lines = max(len(self.pays), len(self.leads), 1)
        return lines + GAP / 2 if lines > 1 else lines


@dataclass(frozen=True)
class Block:
    """A state with its options or, with no state, a `note` in place of what is left out."""

    state: str | None
    rows: list[Row]
    note: str = ""

    @property
    def lines(self) -> float:
        return sum(row.lines for row in self.rows) + bool(self.note) + GAP


def _blocks(task: Task) -> list[Block]:
    """Return the states from the start on. If they are too many: the first few, and the last."""
    offered: dict[str, list[Option]] = {state: [] for state in (*task.starts, *task.states)}
    for option in task.option:
        for state in option.state:
            offered[state].append(option)

    def block(state: str) -> Block:
        rows = [Row.of(task, option) for option in offered[state][:MOST_OPTIONS]]
        hidden = len(offered[state]) - len(rows)
        return Block(state, rows, f"more options: {hidden}" if hidden else "")

    *states, last = offered
    blocks, ending = [], block(last)
    lines = ending.lines
    for state in states:
        blocks.append(block(state))
        lines += blocks[-1].lines
        if lines > MOST_LINES:
            break
    if len(blocks) == len(states):
        return [*blocks, ending]
    if lines > 1.5 * MOST_LINES:  # even two states are many lines
        return [*blocks, Block(None, [], f"⋮   and {len(offered) - len(blocks)} more states")]
    shown = blocks[:4]
    return [*shown, Block(None, [], f"⋮   {len(states) - len(shown)} more states"), ending]


def _chances(chances: dict[str, float]) -> str:
    return " or ".join(
        _abridged([f"{s} ({_percent(p)})" if p < 1 else s for s, p in chances.items()], 3)
    )


def _change(task: Task, change: OptionChange) -> str:
    parts = []
    if change.steps is not None:
        parts.append(f"takes {_steps(change.steps)}")
    if change.cost is not None:
        parts.append(f"costs {change.cost:g} a step")
    if change.pays is not None:
        parts.append("pays " + (" and ".join(_payment(task, p) for p in change.pays) or "nothing"))
    if change.next is not None:
        parts.append(f"leads to {_chances(change.next) or 'the end'}")
    where = f" in {', '.join(change.state)}" if change.state else ""
    return f"{change.name}{where} {' and '.join(parts)}"


def _phase(task: Task, phase: Phase, lengths: Lengths) -> str:
    episodes = lengths.get(task.phase_name(phase), [task.during(phase).episodes])
    parts = [" to ".join(f"{n:,}" for n in sorted({min(episodes), max(episodes)})) + " episodes"]
    if phase.start:
        parts.append(f"starts in {_chances(phase.start)}")
    parts += [_change(task, change) for change in phase.option]
    parts += [f"{name} is unavailable" for name in phase.unavailable]
    parts += [
        f"{name} is {size:+g}" if size else f"no {name}" for name, size in phase.rewards.items()
    ]
    parts += [f"{name} is worth {worth:g}" for name, worth in phase.worth.items()]
    if phase.priming:
        parts.append("a priming dose")
    parts += [
        f"{name} {label(value)}" for name, value in phase.settings.items() if name != "episodes"
    ]
    return "; ".join(parts)


def _phase_lines(task: Task, lengths: Lengths) -> list[tuple[str, str]]:
    lines = [
        (task.phase_name(phase), _phase(task, phase, lengths)) for phase in task.phase[:MOST_PHASES]
    ]
    if len(task.phase) > MOST_PHASES:
        lines[-1] = ("⋮", f"{len(task.phase) - MOST_PHASES + 1} more phases")
    return lines


def _lines(task: Task) -> float:
    phases = min(len(task.phase), MOST_PHASES)
    return 1.5 + sum(block.lines for block in _blocks(task)) + (0.8 * phases + 0.5 if phases else 0)


def options_height(task: Task) -> float:
    """Return the inches that the drawing needs, at a figure's full width."""
    return LINE * _lines(task)


def _write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    axes.text(x, y, text, va="center", fontsize=7, in_layout=False, **style)


def _box(colour: str) -> dict[str, Any]:
    shade = to_rgba(colour, 0.16)
    return {"boxstyle": "round,pad=0.2", "facecolor": shade, "edgecolor": colour, "linewidth": 0.7}


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float], **style: Any) -> None:
    arrow = {"arrowstyle": "-|>", "color": "#888888", "linewidth": 0.7, "mutation_scale": 7}
    axes.annotate("", end, start, arrowprops=arrow | style).set_in_layout(False)


def draw_options(axes: Axes, task: Task, lengths: Lengths | None = None) -> None:
    """A state has one colour wherever it is named, and arcs at the left join those that are shown."""
    blocks = _blocks(task)
    shown = [block.state for block in blocks if block.state is not None]
    colours = {state: COLOURS[number % 6] for number, state in enumerate(shown)}
    axes.set(xlim=(0, 1), ylim=(_lines(task) - 0.5, -0.5))
    axes.set_axis_off()
    headings = ("state", "option", "takes", "pays", "leads to")
    for x, heading in zip((STATE, OPTION, EFFORT, PAYS, NEXT), headings, strict=True):
        _write(axes, x, 0, heading, color=GREY, style="italic")

    y, heights = 1.2, {}
    for block in blocks:
        axes.hlines(y - 0.5 - GAP / 2, STATE, 1, color="#dddddd", linewidth=0.5)
        if block.state is not None:
            heights[block.state] = y
            _draw_state(axes, task, block, y, colours)
        if block.note:
            below = sum(row.lines for row in block.rows)
            _write(axes, OPTION if below else STATE, y + below, block.note, color=GREY)
        y += block.lines
    _draw_arcs(axes, blocks, heights, colours)

    if task.phase:
        axes.hlines(y - 0.5 - GAP / 2, STATE, 1, color="#999999", linewidth=0.5)
        _write(axes, STATE, y, "phases", color=GREY, style="italic")
    for number, (name, changes) in enumerate(_phase_lines(task, lengths or {})):
        _write(axes, OPTION, y + 0.8 * number, clipped(name, 20))
        _write(axes, EFFORT + 0.05, y + 0.8 * number, clipped(changes, 86), color=GREY)


def _draw_state(axes: Axes, task: Task, block: Block, top: float, colours: dict[str, str]) -> None:
    state, y = str(block.state), top
    chance = task.starts.get(state, 0)
    if chance:
        _write(
            axes, STATE - 0.012, y, "start" if chance == 1 else f"{100 * chance:.2g}%", ha="right"
        )
    _write(axes, STATE, y, clipped(state, 14), bbox=_box(colours[state]))
    box_end = min(STATE + 0.02 + 0.011 * len(state), OPTION - 0.03)
    for row in block.rows:
        _arrow(axes, (box_end, top), (OPTION - 0.003, y))
        _write(axes, OPTION, y, clipped(row.name, 13), weight="bold")
        _write(axes, EFFORT, y, row.effort)
        for line, text in enumerate(row.pays or ["–"]):
            _write(axes, PAYS, y + line, text)
        for line, (following, text) in enumerate(row.leads):
            _write(axes, NEXT, y + line, text, color="black" if following else GREY)
            if following is not None:
                name = clipped(following, 8 if following in task.terminal else 14)
                name += f" ({END})" if following in task.terminal else ""
                box = _box(colours.get(following, "#999999"))
                _write(axes, NEXT + (0.055 if text else 0), y + line, name, bbox=box)
        y += row.lines


def _draw_arcs(
    axes: Axes, blocks: list[Block], heights: dict[str, float], colours: dict[str, str]
) -> None:
    for block, (state, y) in product(blocks, heights.items()):
        leads = any(following == state for row in block.rows for following, _ in row.leads)
        if leads and block.state not in (None, state):
            start = heights[str(block.state)]
            downward = 1 if y > start else -1
            bend = downward * min(0.5, 2 / abs(y - start))
            x = STATE - 0.006
            curve = f"arc3,rad={bend}"
            _arrow(
                axes,
                (x, start + 0.3 * downward),
                (x, y),
                color=colours[state],
                connectionstyle=curve,
            )
