"""Rewrites a program so that its long loops pass over each update that would change nothing.

An update is a function of what it reads. If none of that has changed since it last ran, it would
store what is already there. So whatever changes a row makes the elements that read it due, and a
loop visits only those. An element at rest costs nothing, and every result keeps every bit.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .agenda import Agenda, Audiences, Directory, word_and_bit
from .expressions import (
    I32,
    I64,
    Array,
    Expr,
    Role,
    any_lane,
    cast,
    compare,
    counter,
    in_lane,
    literal,
    rewriter,
    select,
    zeros,
)
from .indexing import Indices
from .passes import drop_unread
from .program import Assign, Program, Statement, Step, When, assign, loop, touched, written
from .silence import NO, Silence, both, differs, either, tame
from .sweeps import Inputs, Sweep, listing, sweep_of

CLASS, LANE, SIDE = "class", "lane", "side"


def follow_activity(program: Program, per_agent: set[Array], lanes: int) -> Program | None:
    """Return the rewritten program, or None if it has no loop that could gain.

    Whoever changes a row from outside must then run the program's setup again.
    """
    program = drop_unread(program)
    plan = list(_with_sweeps(program))
    sweeps = [item for _, item in plan if isinstance(item, Sweep)]
    if not sweeps:
        return None
    agenda = Agenda([sweep.size for sweep in sweeps])
    visits = [_Visits(agenda, n, Inputs(sweep, per_agent)) for n, sweep in enumerate(sweeps)]
    watch = _Watch(agenda, visits, program)
    setup = [*program.setup, agenda.mark_everything()]
    steps, upcoming = [], iter(visits)
    for period, item in plan:
        if isinstance(item, Sweep):
            visit = next(upcoming)
            setup += visit.setup()
            statements = [*item.before, *visit.statements(lanes), *item.after]
        else:
            statements = [item]
        steps += [Step(period, new) for old in statements for new in watch.noting_changes(old)]
    return replace(program, setup=setup, steps=steps, threads=1)  # all loops write to the agenda


def _with_sweeps(program: Program) -> Iterator[tuple[int, Sweep | Statement]]:
    """Yield each step's period, and its sweep or else its statement."""
    noise = written(s.statement for s in program.steps if program.key in touched(s.statement))
    quiet_events: set[Array] = set()
    listed: set[Array] = set()
    for step in program.steps:
        changed = written([step.statement])
        if changed <= listed:
            continue
        # What draws random numbers on every tick is never at rest.
        sweep = None if noise & touched(step.statement) else sweep_of(step.statement)
        for ring in program.events.values():
            if sweep and ring.mask in changed:
                quiet_events.add(ring.mask)
            elif ring.mask in quiet_events and changed <= {ring.members, ring.count}:
                sweep = listing(ring)
                listed |= {ring.members, ring.count}
        yield step.period, sweep or step.statement


class _Visits:
    """One sweep, as the `number`th loop of an agenda.

    Its signals are worked out once for each class, and kept. When one changes, those elements
    become due that are `listening`: the ones whose result, on their last visit, depended on signals.
    """

    def __init__(self, agenda: Agenda, number: int, inputs: Inputs) -> None:
        self.agenda, self.number, self.inputs = agenda, number, inputs
        self.sweep = sweep = inputs.sweep
        self.first = agenda.first[number]
        self.listening = zeros("listening", len(agenda.due.values), I64, Role.CONTROL)
        self.kept: dict[Expr, Array] = {}  # each signal's value for each class
        self.tested: dict[Expr, Array] = {}  # likewise, where it is only tested against labels
        self.directories: dict[Expr, Directory] = {}  # by label
        self.tests: list[tuple[Expr, Directory]] = []

        def is_leaf(node: Expr) -> bool:
            return inputs.is_signal(node) or inputs.label_test(node) is not None

        self.with_kept = rewriter(is_leaf, self.keep)
        results = [self.with_kept(result) for result in sweep.results]
        silence = Silence(self.kept.values())
        self.facts = {result: silence(result) for result in results}
        self.divisors = silence.divisors

    def keep(self, node: Expr) -> Expr:
        """Return a signal, or a test of one, in terms of the value that is kept."""
        test = self.inputs.label_test(node)
        signal, arrays = (node, self.kept) if test is None else (test[0], self.tested)
        array = zeros("signal", len(self.inputs.examples), signal.dtype, Role.SCRATCH)
        value = arrays.setdefault(signal, array)[counter(CLASS)]
        if test is None:
            return value
        label = test[1]
        if label not in self.directories:
            self.directories[label] = Directory(
                self.first, self.sweep.size, lambda element: self.sweep.at(element)(label)
            )
        self.tests.append((signal, self.directories[label]))
        return node.with_args(value, label)

    def setup(self) -> list[Statement]:
        return [line for directory in self.directories.values() for line in directory.setup]

    def own_inputs(self) -> list[Expr]:
        """Return the results, in which no signal reads the network's arrays any more."""
        return list(self.facts)

    def statements(self, lanes: int) -> Iterator[Statement]:
        if self.kept or self.tested:
            yield loop(CLASS, len(self.inputs.examples), *self.hear_signals(lanes))
        yield self.agenda.each_due(self.number, self.visit)

    def hear_signals(self, lanes: int) -> Iterator[Statement]:
        """Bring one class's signals up to date, and make those due whom a change concerns."""
        which = counter(CLASS)
        now = self.sweep.at(which, among=self.inputs.examples)
        for signal, directory in dict.fromkeys(self.tests):
            yield self.look_up(self.tested[signal][which], now(signal), directory, lanes)
        changes, tameness = [], []
        for signal, array in self.kept.items():
            changes.append(differs(array[which], now(signal)))
            tameness += [
                tame(value, array in self.divisors) for value in (array[which], now(signal))
            ]
        if self.kept:
            wild = any_lane(~both(*tameness))
            changed = any_lane(either(*changes)) if self.sweep.term is None else NO
            positions = self.first + np.arange(self.sweep.size)
            members = Audiences(self.inputs.classes, positions, len(self.inputs.examples))

            def mark(word: Expr, bits: Expr) -> Statement:
                return self.agenda.mark(word, select(wild, bits, bits & self.listening[word]))

            yield When(either(wild, changed), (members.each(which, mark),))
        signals = [*self.kept.items(), *self.tested.items()]
        yield assign(*((array[which], now(signal)) for signal, array in signals))

    def look_up(self, old: Expr, new: Expr, directory: Directory, lanes: int) -> Statement:
        """Make the elements due whose label a signal has just left or taken, in any agent."""
        lane, changed = counter(LANE), differs(old, new)
        value = select(compare("eq", counter(SIDE), 0), in_lane(old, lane), in_lane(new, lane))
        both_values = loop(SIDE, 2, directory.each(value, self.agenda.mark))
        each_lane = loop(LANE, lanes, When(in_lane(changed, lane), (both_values,)))
        return When(any_lane(changed), (each_lane,))

    def visit(self, position: Expr) -> list[Statement]:
        element = position - self.first
        word, bit = word_and_bit(position)
        here = self.for_element(element)
        body: list[Statement] = []
        listens_so_far = self.listening[word] & (bit ^ -1)
        for statement in self.sweep.body:
            values = [self.in_body(value) for _, value in statement.stores]
            stores = [
                (here(place), here(value))
                for (place, _), value in zip(statement.stores, values, strict=True)
            ]
            if self.kept and self.sweep.term is None:
                listens = any_lane(~here(both(*(self.facts[value].same for value in values))))
                stores.append((self.listening[word], listens_so_far | cast(listens, I64) * bit))
                listens_so_far = self.listening[word]
            body.append(assign(*stores))
        if self.sweep.term is not None:  # it stays due for as long as it may contribute
            contributes = any_lane(~here(self.facts[self.with_kept(self.sweep.term)].zero))
            body.append(self.agenda.mark(word, cast(contributes, I64) * bit))
        return body

    def in_body(self, value: Expr) -> Expr:
        """Return a stored value with its signals kept. What terms add up to is no signal."""
        term = self.sweep.term
        if term is None:
            return self.with_kept(value)
        return rewriter(lambda node: node is term, self.with_kept)(value)

    def for_element(self, element: Expr) -> Callable[[Expr], Expr]:
        classes = Array("classes", self.inputs.classes.astype(I32), Role.TABLE)
        one_class = len(self.inputs.examples) == 1
        which = literal(0, I64) if one_class else cast(classes[element], I64)
        in_class = rewriter(lambda node: node is counter(CLASS), lambda node: which)
        at = self.sweep.at(element)
        return lambda node: in_class(at(node))


class _Watch:
    """Knows which elements read each row, and makes them due when it changes."""

    def __init__(self, agenda: Agenda, visits: list[_Visits], program: Program) -> None:
        self.agenda = agenda
        writers = Counter(array for step in program.steps for array in written([step.statement]))
        reads: dict[Array, list[tuple[Indices, Indices]]] = defaultdict(list)
        for visit in visits:
            # A row that something else overwrites must be written again.
            contested = [place for place in visit.sweep.places if writers[place.detail] > 1]
            for load, rows, elements in visit.sweep.reads([*visit.own_inputs(), *contested]):
                if load.detail in writers:
                    reads[load.detail].append((rows, visit.first + elements))
        self.readers = {}
        for array, parts in reads.items():
            rows, positions = map(np.concatenate, zip(*parts, strict=True))
            self.readers[array] = Audiences(rows, positions, len(array.values))

    def noting_changes(self, statement: Statement) -> list[Statement]:
        """Return `statement`, with each change to a row followed by the marking of its readers."""
        if written([statement]).isdisjoint(self.readers):
            return [statement]
        if not isinstance(statement, Assign):
            body = tuple(new for old in statement.body for new in self.noting_changes(old))
            return [replace(statement, body=body)]
        notes, marks = [], []
        for place, value in statement.stores:
            if place.detail in self.readers:
                row = zeros("changed row", 1, I64, Role.CONTROL)[0]
                changed = any_lane(differs(place, value))
                notes.append((row, select(changed, place.args[0], literal(-1, I64))))
                marking = self.readers[place.detail].each(row, self.agenda.mark)
                marks.append(When(compare("ge", row, 0), (marking,)))
        return [assign(*statement.stores, *notes), *marks]
