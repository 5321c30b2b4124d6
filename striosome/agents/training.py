"""Takes a batch of agents through their protocols: the unit of work of `learn`."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from striosome.io.arguments import Progress, silent
from striosome.tasks import Conditions, Experience, Steps, Tables, Task
from striosome.worlds import Ints

from .backends import Backend
from .cohorts import Memory, entry_keys, known_labels
from .learner_probes import LearnerProbes
from .learners import Learners, learners_for, probes_for
from .measuring import Gatherer, Sums, has_measures
from .probes import Probes
from .recording import Recording

CURVE_POINTS = 30
FEWEST_POINTS = 4  # of a curve in each phase of a task of options
STEPS_AT_ONCE = 1.5e6  # of a whole batch: this bounds its logs, and the wait for Ctrl-C
EPISODES_AT_ONCE = 20_000
# Measures need a log and a table of each stretch, so their stretches grow slowly: an episode
# can get a hundred times longer as an agent learns to go on.
MEASURED_GROWTH = 3


@dataclass(frozen=True)
class Batch:
    """Agents that share a model, and the `tables` of each phase. Each has its own protocol.

    Agents that go on from earlier training have its `memory`.
    """

    tables: tuple[Tables, ...]
    seeds: list[int]
    protocols: list[list[Conditions]]
    backend: Backend
    probes: Probes = field(default_factory=Probes)
    memory: Memory | None = None
    keep_steps: bool = False
    scripts: Sequence[Steps] = ()


@dataclass(frozen=True)
class Tally:
    """How one agent's episodes ended, between each two `edges`.

    `counts` has a column for the episodes that were capped, for those with any drug, for those with
    each outcome and, among options, for the choices of each.
    """

    edges: Ints  # of the phases, and of the blocks of a learning curve
    counts: Ints

    @classmethod
    def empty(cls, protocol: Sequence[Conditions], task: Task) -> Tally:
        edges = np.union1d(phase_edges(protocol), curve_edges(protocol, task))
        columns = 2 + len(task.outcome) + (len(task.options) if task.option else 0)
        return cls(edges, np.zeros((len(edges) - 1, columns), int))

    def add(self, first: int, experience: Experience, task: Task) -> None:
        if not len(experience.received):
            return
        bits = experience.received.astype("<u8").view(np.uint8).reshape(-1, 8)
        outcomes = np.unpackbits(bits, axis=1, count=len(task.outcome), bitorder="little")
        drug = outcomes[:, [outcome.drug for outcome in task.outcome]].any(axis=1)
        choices = experience.choices[:, : len(task.options) if task.option else 0]
        blocks = np.flatnonzero(
            (self.edges[1:] > first) & (self.edges[:-1] < first + len(outcomes))
        )
        starts = np.maximum(self.edges[blocks] - first, 0)
        parts = (experience.capped, drug, outcomes, choices)
        sums = [np.add.reduceat(part, starts, dtype=int) for part in parts]
        self.counts[blocks] += np.column_stack(sums)

    def between(self, edges: Ints) -> Ints:
        """Return the counts between each two of some of the edges."""
        return np.add.reduceat(self.counts, np.searchsorted(self.edges, edges[:-1]))


def phase_edges(protocol: Sequence[Conditions]) -> Ints:
    ends = {stretch.phase_number: stretch.first + stretch.episodes for stretch in protocol}
    return np.array([0, *ends.values()])


def curve_edges(protocol: Sequence[Conditions], task: Task) -> Ints:
    """Return the edges of a learning curve's blocks. Among options, none spans two phases."""
    edges = phase_edges(protocol).tolist()
    return _subdivided(*edges) if task.option else _subdivided(0, edges[-1])


@functools.lru_cache(maxsize=64)
def _subdivided(*edges: int) -> Ints:
    points = np.maximum(CURVE_POINTS * np.diff(edges) // edges[-1], FEWEST_POINTS)
    parts = map(np.linspace, edges[:-1], edges[1:], points + 1, strict=True)
    return np.unique(np.concatenate(list(parts)).astype(int))


@dataclass(frozen=True)
class Trained:
    """What a batch did and learned. Each list and array has a row for each agent."""

    memory: Memory
    updates: Ints  # how often each entry was taught
    choices: Ints  # (agent, phase, choice) how often each option was taken in each decision state
    tallies: list[Tally]
    faults: list[str]
    saturated: list[str]
    steps: list[Steps]  # if they were asked for
    recording: Recording
    sums: Sums | None = None  # of the task's measures, if it has any


def train(batch: Batch, progress: Progress = silent) -> Trained:
    """Run every protocol. Unless steps or recordings are kept, memory does not grow with episodes."""
    agents, entries = range(len(batch.seeds)), batch.tables[0].entries
    task = batch.tables[0].task
    tallies = [Tally.empty(protocol, task) for protocol in batch.protocols]
    updates = np.zeros((len(agents), *entries.shape), int)
    choices = np.zeros((len(agents), len(batch.tables), len(batch.tables[0].choices.state)), int)
    steps: list[list[Steps]] = [[] for _ in agents]
    faults, saturated = [""] * len(agents), [""] * len(agents)
    probes = _probes(batch)
    gatherer = Gatherer(batch.tables, batch.protocols) if has_measures(task) else None
    total, done = sum(int(tally.edges[-1]) for tally in tallies), 0
    memory = batch.memory
    built: dict[Tables, Learners] = {}
    for tables, protocols in _runs(batch):
        if tables not in built:
            built[tables] = _learners(batch, tables, probes)
        learners = built[tables]
        if memory is not None:
            learners.restore(*memory.laid_out(tables))
        # The top level is taught once for each option that is taken.
        taken = tables.unit[-1, tables.choices.state], tables.choices.channel
        pace = _Pace(steps_an_episode=tables.cap + 2, measured=gatherer is not None)
        for conditions in pace.stretches(protocols):
            episodes = sum(stretch.episodes for stretch in conditions)
            experiences = probes.train(learners, conditions, _part(progress, done, episodes, total))
            done += episodes
            pace.steps_an_episode = sum(e.updates.sum() for e in experiences) / episodes
            if gatherer:
                gatherer.add(conditions, experiences)
            for agent, stretch, experience in zip(agents, conditions, experiences, strict=True):
                tallies[agent].add(stretch.first, experience, task)
                updates[agent] += experience.updates
                choices[agent, stretch.phase_number] += experience.updates[taken]
                faults[agent] = faults[agent] or experience.fault
                saturated[agent] = experience.saturated or saturated[agent]
                if batch.keep_steps and experience.steps is not None:
                    steps[agent].append(experience.steps.counted_from(stretch.first))
        values = learners.values[:, entries]
        memory = Memory(entry_keys(tables), values, learners.state(), known_labels(tables))
    assert memory is not None
    joined = [Steps.joined(parts) for parts in steps if parts]
    recording, sums = probes.recording(tables), gatherer.total() if gatherer else None
    return Trained(
        memory, updates[:, entries], choices, tallies, faults, saturated, joined, recording, sums
    )


def _probes(batch: Batch) -> LearnerProbes:
    episodes = max(
        sum(stretch.episodes for stretch in protocol if batch.probes.covers(stretch.first + 1))
        for protocol in batch.protocols
    )
    steps = episodes * batch.tables[0].usual_steps
    return probes_for(batch.backend, batch.probes, len(batch.seeds), steps)


def _runs(batch: Batch) -> Iterator[tuple[Tables, list[list[Conditions]]]]:
    """Yield each run of phases that share their tables, with each agent's stretches in it."""
    first = 0
    for last, tables in enumerate(batch.tables, 1):
        if last == len(batch.tables) or batch.tables[last] is not tables:
            protocols = [
                [stretch for stretch in protocol if first <= stretch.phase_number < last]
                for protocol in batch.protocols
            ]
            yield tables, protocols
            first = last


def _learners(batch: Batch, tables: Tables, probes: LearnerProbes) -> Learners:
    """Return learners for all the phases that have these `tables`."""
    stretches = (stretch for protocol in batch.protocols for stretch in protocol)
    expected = [stretch for stretch in stretches if batch.tables[stretch.phase_number] is tables]
    return learners_for(
        batch.backend,
        tables,
        batch.seeds,
        expected,
        probes,
        keep_steps=batch.keep_steps or has_measures(tables.task),
        scripts=batch.scripts,
    )


def _part(progress: Progress, done: int, episodes: int, total: int) -> Progress:
    return lambda share: progress((done + share * episodes) / total)


@dataclass
class _Pace:
    """Cuts protocols into stretches of a bounded number of steps. No cut changes a result."""

    steps_an_episode: float  # at most, as far as is known
    measured: bool

    def stretches(self, protocols: list[list[Conditions]]) -> Iterator[list[Conditions]]:
        """Yield every agent's next conditions. One whose protocol is over gets no episodes."""
        kinds = [tuple(map(id, protocol)) for protocol in protocols]  # many agents share one
        queues = dict(zip(kinds, map(list, protocols), strict=True))
        most = EPISODES_AT_ONCE
        while any(queue[0].episodes for queue in queues.values()):
            fitting = STEPS_AT_ONCE / len(protocols) / max(self.steps_an_episode, 1)
            limit = int(np.clip(fitting, 1, most))
            if self.measured:
                most = min(MEASURED_GROWTH * limit, EPISODES_AT_ONCE)
            taken = {kind: _take(queue, limit) for kind, queue in queues.items()}
            yield [taken[kind] for kind in kinds]


def _take(queue: list[Conditions], limit: int) -> Conditions:
    """Take up to `limit` episodes off the first stretch. The last stretch stays, even if empty."""
    stretch = queue[0]
    taken = min(stretch.episodes, limit)
    queue[0] = replace(stretch, first=stretch.first + taken, episodes=stretch.episodes - taken)
    if not queue[0].episodes and len(queue) > 1:
        del queue[0]
    return replace(stretch, episodes=taken)
