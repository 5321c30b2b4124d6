"""Threads that share the loops of one agent.

The thread that runs the kernel leads. It offers each helper one iteration of a threaded loop,
does the first itself, and then takes back whatever no helper has begun. So a helper that has no
core holds nobody up, unless it loses its core in the middle of an iteration. Since that is slow
when it happens often, the leader keeps timing itself with helpers and without.

Iterations are independent, so results never depend on who runs them.
"""

import os
import threading
import time
from collections.abc import Callable

import numpy as np

from .description import Description
from .layout import MAILBOX, Buffer

# A helper's mailbox, at the start of the block, holds one of these, or else OFFERED + a job.
IDLE, BUSY, OFFERED = range(3)
PAUSE = {"x86_64": "call void @llvm.x86.sse2.pause()"}
CELLS_A_THREAD, SYNAPSES_A_THREAD = 500, 50_000  # at least
GAIN = 1.05  # by which helpers must be faster, to be worth their cores
LONGEST_WAIT = 64  # calls of the kernel, between two trials of the slower way


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def team_size(description: Description, threads: int) -> int:
    """Return how many of `threads` could be kept busy by one agent."""
    if description.has_operations:  # most of the time then goes to Python
        return 1
    largest = max((runner.size for runner in description.runners), default=0)
    cells = [r.size for r in description.runners if r.group not in description.synapses]
    shares = max(max(cells, default=0) // CELLS_A_THREAD, largest // SYNAPSES_A_THREAD)
    return max(min(threads, usable_cores(), shares), 1)


def share(job: int) -> str:
    """Return the instruction that runs a threaded loop to its end."""
    return f"call void @share(ptr %block, ptr %common, i64 {job})"


def functions(jobs: int, threads: int, architecture: str) -> str:
    """Return the two sides of the protocol, in LLVM's assembly language."""
    pause = PAUSE.get(architecture, "")
    cases = " ".join(f"i64 {job}, label %job{job}" for job in range(jobs))
    calls = "\n".join(
        f"job{job}:\ncall i64 @job{job}(ptr %block, ptr %common, i64 %part)\nret void"
        for job in range(jobs)
    )
    return f"""
define internal void @work(ptr %block, ptr %common, i64 %job, i64 %part) {{
  switch i64 %job, label %job0 [{cases}]
{calls}
}}

define void @share(ptr %block, ptr %common, i64 %job) noinline {{
entry:
  %offer = add i64 %job, {OFFERED}
  br label %offering
offering:
  %to = phi i64 [1, %entry], [%to.next, %offering]
  %outbox = getelementptr [{MAILBOX} x i8], ptr %block, i64 %to
  store atomic i64 %offer, ptr %outbox release, align 8
  %to.next = add i64 %to, 1
  %offered = icmp eq i64 %to.next, {threads}
  br i1 %offered, label %own, label %offering
own:
  call void @work(ptr %block, ptr %common, i64 %job, i64 0)
  br label %collecting
collecting:
  %part = phi i64 [1, %own], [%part.next, %collected]
  %box = getelementptr [{MAILBOX} x i8], ptr %block, i64 %part
  br label %looking
looking:
  %state = load atomic i64, ptr %box acquire, align 8
  switch i64 %state, label %taking [i64 {IDLE}, label %collected i64 {BUSY}, label %waiting]
waiting:
  {pause}
  br label %looking
taking:
  %attempt = cmpxchg ptr %box, i64 %offer, i64 {IDLE} acq_rel acquire
  %taken = extractvalue {{i64, i1}} %attempt, 1
  br i1 %taken, label %standing_in, label %looking
standing_in:
  call void @work(ptr %block, ptr %common, i64 %job, i64 %part)
  br label %collected
collected:
  %part.next = add i64 %part, 1
  %finished = icmp eq i64 %part.next, {threads}
  br i1 %finished, label %end, label %collecting
end:
  ret void
}}

define void @serve(ptr %block, ptr %common, i64 %part) noinline {{
entry:
  %box = getelementptr [{MAILBOX} x i8], ptr %block, i64 %part
  br label %looking
looking:
  %state = load atomic i64, ptr %box monotonic, align 8
  %offered = icmp uge i64 %state, {OFFERED}
  br i1 %offered, label %taking, label %waiting
waiting:
  {pause}
  %wanted = load atomic i8, ptr %block monotonic, align 1
  %stays = icmp ne i8 %wanted, 0
  br i1 %stays, label %looking, label %end
taking:
  %attempt = cmpxchg ptr %box, i64 %state, i64 {BUSY} acq_rel monotonic
  %taken = extractvalue {{i64, i1}} %attempt, 1
  br i1 %taken, label %working, label %looking
working:
  %job = sub i64 %state, {OFFERED}
  call void @work(ptr %block, ptr %common, i64 %job, i64 %part)
  store atomic i64 {IDLE}, ptr %box release, align 8
  br label %looking
end:
  ret void
}}
{"declare void @llvm.x86.sse2.pause()" if pause else ""}
"""


class Team:
    """The helpers of one block, until it dismisses them. `serve(part)` returns when they may rest."""

    def __init__(self, memory: Buffer, threads: int, serve: Callable[[int], object]) -> None:
        self.wanted = memory[:1].view(np.uint8)  # the helpers wait for work while this is set
        self.threads, self.serve = threads, serve
        self.called = threading.Event()
        self.helpers: list[threading.Thread] = []
        self.pace = {True: 0.0, False: 0.0}  # seconds a tick, with helpers and without
        self.prefers_help = True
        self.wait, self.waited = 1, 0  # calls from one trial of the slower way to the next

    def advance(self, kernel: Callable[[int], int], ticks: int) -> int:
        """Return `kernel(ticks)`, run with helpers or without. A trial runs fewer ticks."""
        is_trial = self.waited >= self.wait
        helped = self.prefers_help != is_trial
        self.call(helped)
        began = time.perf_counter()
        ran = kernel(max(ticks // 4, 1) if is_trial else ticks)
        self.pace[helped] = (time.perf_counter() - began) / max(ran, 1)

        self.waited += 1
        if self.prefers_help != (self.pace[True] * GAIN <= self.pace[False]):
            self.prefers_help = not self.prefers_help
            self.wait, self.waited = 1, 0
        elif is_trial:
            self.wait, self.waited = min(2 * self.wait, LONGEST_WAIT), 0
        return ran

    def call(self, helped: bool) -> None:
        self.wanted[0] = helped
        if not helped:
            self.called.clear()
            return
        self.called.set()
        if not self.helpers:
            self.helpers = [
                threading.Thread(target=self.help, args=[part], daemon=True)
                for part in range(1, self.threads)
            ]
            for helper in self.helpers:
                helper.start()

    def help(self, part: int) -> None:
        while self.called.wait() and self.helpers:
            self.serve(part)

    def dismiss(self) -> None:
        helpers, self.helpers = self.helpers, []
        self.wanted[0] = False
        self.called.set()
        for helper in helpers:
            helper.join()
