"""Shares agents out among threads and lanes until each has finished.

Threads take blocks of waiting agents in turn, for a short slice of time each. So a lane
whose agent finishes early idles for one slice at most, and Ctrl-C is answered at once.
"""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expressions import Array, Role
from .kernel import Block, Kernel, Records

CALL_SECONDS = 0.02
SLICE_SECONDS = 0.1
COPYING_SHARE = 0.01  # of a slice; large networks get longer slices

Phase = tuple[int, bytes]  # what agents must have in common to share a block


def next_stride(ticks: int, seconds: float) -> int:
    """Return how many ticks to ask of a kernel at once, if `ticks` took `seconds`."""
    return max(1, int(ticks * CALL_SECONDS / max(seconds, 1e-6)))


class Run:
    """One run of `agents`, each up to its tick in `ends` or until it stops."""

    def __init__(
        self,
        kernel: Kernel,
        state: dict[Array, NDArray[Any]],
        agents: list[int],
        ends: NDArray[np.integer[Any]],
        record: Callable[[str, int, Records], None],
    ) -> None:
        self.kernel, self.state, self.ends, self.record = kernel, state, ends, record
        self.common = kernel.constants()
        self.ticks = state[kernel.program.tick][:, 0]
        self.cycle = kernel.program.cycle
        self.alike = [state[array] for array in kernel.carried if array.role is Role.BLOCK_STATE]
        self.waiting: dict[Phase, list[int]] = defaultdict(list)  # in order of arrival
        self.lock = threading.Lock()
        self.cancelled = False
        self.blocks = -(-len(agents) // kernel.layout.lanes)
        self.put_back(agents)

    def execute(
        self, threads: int, report: Callable[[], None], give_way: Callable[[], bool]
    ) -> None:
        """Run to the end or until `give_way()`, calling `report` now and then from this thread."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                busy = {pool.submit(self.work) for _ in range(min(threads, self.blocks))}
                while busy:
                    done, busy = wait(busy, timeout=0.2, return_when=FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    report()
                    self.cancelled |= give_way()
            finally:
                self.cancelled = True

    def put_back(self, agents: list[int]) -> None:
        with self.lock:
            for agent in agents:
                shared = b"".join(values[agent].tobytes() for values in self.alike)
                self.waiting[int(self.ticks[agent]) % self.cycle, shared].append(agent)

    def take(self) -> list[int]:
        with self.lock:
            if self.cancelled or not self.waiting:
                return []
            phase = next(iter(self.waiting))
            queue, lanes = self.waiting.pop(phase), self.kernel.layout.lanes
            if queue[lanes:]:
                self.waiting[phase] = queue[lanes:]
            return queue[:lanes]

    def work(self) -> None:
        with contextlib.closing(Block(self.kernel, self.common, self.state)) as block:
            self.work_in(block)

    def work_in(self, block: Block) -> None:
        stride = 1  # ticks in one call of the kernel
        while agents := self.take():
            began = time.perf_counter()
            tick = int(self.ticks[agents[0]]) % self.cycle
            block.fill(agents, tick)
            left = self.ends[block.agents] - self.ticks[block.agents]
            deadline = began + max(SLICE_SECONDS, (time.perf_counter() - began) / COPYING_SHARE)
            while block.live.any() and not self.cancelled and time.perf_counter() < deadline:
                # Pausing at the end of a cycle lets these agents join any others.
                ticks = stride - (tick + stride) % self.cycle if stride > self.cycle else stride
                called = time.perf_counter()
                ran = block.advance_together(min(ticks, int(left[block.live != 0].min())))
                stride = next_stride(ran, time.perf_counter() - called)
                block.check_indices()
                tick, left = tick + ran, left - ran
                for monitor, agent, records in block.drain():
                    self.record(monitor, agent, records)
                finished = (block.live != 0) & ((left == 0) | block.stopped())
                if finished.any():
                    block.release(np.flatnonzero(finished))
            unfinished = np.flatnonzero(block.live)
            if len(unfinished):
                block.release(unfinished)
                self.put_back(block.agents[unfinished].tolist())
