"""Chooses, as a run goes on, between a program's plain kernel and one that follows activity.

Both give the same results, so the choice can go by the clock. The second is built only once the
first has run for longer than it took to build, and only if most of the network is at rest.
"""

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from .activity import follow_activity
from .expressions import Array
from .kernel import Block, Kernel
from .program import Program, UnsupportedFeature, compiling, nodes, written
from .sweeps import LONG_LOOP, runs_over_elements

BUSY_SHARE = 0.5  # of the long loops' work; where more of it changes something, none is passed over
TRIAL_SECONDS = 0.003
TRIALS_SHARE = 0.02  # of the running time, at most
FEW_TICKS = 10  # A run starts by visiting every element, which so short a one cannot make up for.

type Filler = Callable[[Kernel], Block]  # gives a block of the agents as they now are


class KernelChoice:
    """`kernel` is whichever was faster in the last trial."""

    def __init__(
        self, program: Program, build: Callable[[Program], Kernel], per_agent: set[Array]
    ) -> None:
        began = time.perf_counter()
        self.program, self.build, self.per_agent = program, build, per_agent
        self.kernel = self.plain = build(program)
        self.following: Kernel | None = None
        self.long_loops = [
            (sum(1 for _ in nodes(step.statement)), arrays)
            for step in program.steps
            if runs_over_elements(step.statement)
            and not program.pauses  # during which Python can change any row unseen
            and (arrays := [a for a in written([step.statement]) if _is_long(a)])
        ]
        self.seconds_run = 0.0
        self.running_since: float | None = None
        self.next_trial = time.perf_counter() - began

    def for_run(self, ticks: int) -> Kernel:
        return self.plain if ticks < FEW_TICKS else self.kernel

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        """Count the time within as running time."""
        self.running_since = time.perf_counter()
        try:
            yield
        finally:
            self.seconds_run += time.perf_counter() - self.running_since
            self.running_since = None

    def trial_is_due(self) -> bool:
        lately = 0 if self.running_since is None else time.perf_counter() - self.running_since
        return bool(self.long_loops) and self.seconds_run + lately >= self.next_trial

    def try_both(self, filled: Filler) -> None:
        """Run copies of some agents for a moment on each kernel, and take the faster."""
        began = time.perf_counter()
        if self.following is None and self.busy_share(filled(self.plain)) < BUSY_SHARE:
            self.build_following()
            began = time.perf_counter()
        if self.following is not None:
            kernels = self.plain, self.following
            self.kernel = min(kernels, key=lambda k: _seconds_a_tick(filled(k)) / k.threads)
        spent = time.perf_counter() - began
        self.next_trial = self.seconds_run + max(self.seconds_run, spent / TRIALS_SHARE)

    def build_following(self) -> None:
        try:
            with compiling():
                program = follow_activity(self.program, self.per_agent, self.plain.layout.lanes)
            self.following = None if program is None else self.build(program)
        except UnsupportedFeature:
            pass  # the plain kernel does the same work
        if self.following is None:
            self.long_loops = []

    def busy_share(self, block: Block) -> float:
        """Return the share of the long loops' work that changes a row, in one tick."""
        watched = {a for _, arrays in self.long_loops for a in arrays if a in block.views}
        before = {array: block.views[array].copy() for array in watched}
        block.advance(1)
        changed = {
            array: int(np.any(block.views[array] != rows, axis=1).sum())
            for array, rows in before.items()
        }
        busy, work = 0, 0
        for cost, arrays in self.long_loops:
            busy += cost * max(changed.get(array, 0) for array in arrays)
            work += cost * max(len(array.values) for array in arrays)
        return busy / work


def _is_long(array: Array) -> bool:
    return array.is_state and len(array.values) >= LONG_LOOP


def _seconds_a_tick(block: Block) -> float:
    block.live[:] = 0  # so that no agent's end stops it, and no record is kept

    def advance(ticks: int) -> int:
        ran = block.advance(ticks)
        block.drain()
        return ran

    advance(1)  # which visits every element
    began, ticks = time.thread_time(), 0
    while (spent := time.thread_time() - began) < TRIAL_SECONDS:
        ticks += advance(ticks + 1)
    return spent / ticks
