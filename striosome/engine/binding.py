"""A kernel that works in place on the arrays of one Brian2 network."""

import contextlib
import functools
import math
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import brian2
import numpy as np
from brian2.core.variables import ArrayVariable
from numpy.typing import NDArray

from . import brian, reader
from .expressions import F64, Array
from .fingerprint import Fingerprint
from .kernel import Block, Kernel, Records
from .kernel_choice import KernelChoice
from .lowering import lower
from .noise import Stream
from .program import COUNTED, compiling
from .queues import UnderWay
from .scheduler import next_stride
from .storage import ROUNDING, ticks_until
from .targets import building
from .team import team_size


class Binding:
    """Compiles a prepared network, and runs it from `start` until `close`, again and again.

    What the kernel keeps in a form of its own (events, queues, clocks, sorted synapses) is taken
    from Brian2 before it runs, and handed back before any other Python does. Between runs a
    binding refers to no object of the network.
    """

    def __init__(self, network: brian2.Network, namespace: brian.Namespace, threads: int) -> None:
        self.threads = threads
        with compiling():
            reading = reader.Reader(network, for_device=True)
            description = reading.description()
            team = team_size(description, threads)
            self.program = program = lower(description, F64, alone=True, threads=team)
        build = functools.partial(Kernel, per_agent=set(), until=None, lanes=1, in_place=True)
        self.choice = KernelChoice(program, build, per_agent=set())
        self.kernel = self.choice.plain
        self.block = Block(self.kernel, self.kernel.constants(), state={})
        self.block.live[:] = -1
        self.fingerprint = Fingerprint.of(network, namespace)

        self.direct: dict[Array, ArrayVariable] = {}
        self.reordered: dict[Array, tuple[ArrayVariable, NDArray[Any]]] = {}
        self.wiring: dict[ArrayVariable, NDArray[Any]] = {}  # as it was compiled in
        for source, variable in reading.variables.items():
            if variable.name in program.wiring:
                self.wiring[source] = variable.values
            array = program.arrays.get(variable)
            if array is not None and array in self.kernel.layout.offsets:
                if variable.name in program.positions:
                    self.reordered[array] = source, program.positions[variable.name]
                else:
                    self.direct[array] = source
        program.arrays.clear()  # whose keys hold copies of all variables
        self.resizable = {array: source for array, source in self.direct.items() if source.dynamic}
        self.events = {program.events[name]: reading.event_lists[name] for name in program.events}
        rings = [*self.events, *(queue.ring for queue in program.queues if queue.ring)]
        self.contents = {array: array.values for ring in rings for array in ring.state}
        self.published: dict[str, tuple[int, UnderWay]] = {}  # each queue, and the step it was at
        self.stride = 1

        # Only while it runs:
        self.network: brian2.Network | None = None
        self.objects: dict[str, Any] = {}
        self.clocks: list[_ClockSetter] = []
        self.noise, self.first_tick = Stream(), 0
        self.listed: list[bytes] = []  # each source's events, as Python was last shown them

    @property
    def running(self) -> bool:
        return self.network is not None

    @property
    def tick(self) -> int:
        return int(self.program.tick.values[0])

    @property
    def within_tick(self) -> bool:
        """Whether the kernel has paused, for a network operation."""
        return bool(self.program.paused.values[0])

    def ticks_until(self, end: float) -> int:
        return max(math.ceil(end / self.program.dt - ROUNDING) - self.tick, 0)

    @property
    def longest_delay(self) -> float:
        """The seconds after which every spike that is sent now has arrived."""
        rings = [queue.ring.slots * queue.dt for queue in self.program.queues if queue.ring]
        return max(rings, default=self.program.dt)

    def renew(self, network: brian2.Network, namespace: brian.Namespace) -> bool:
        """Take up new numbers and generators' scripts. Return False if anything else is new."""
        fingerprint = Fingerprint.of(network, namespace)
        if fingerprint.structure != self.fingerprint.structure:
            return False
        if not all(np.array_equal(source.get_value(), was) for source, was in self.wiring.items()):
            return False
        objects = {obj.name: obj for obj in network.sorted_objects}
        for generator in _generators(objects):
            if generator._spikes_changed or generator._previous_dt != generator.clock.dt_:
                try:
                    with building():
                        generator.before_run(namespace)
                except ValueError, NotImplementedError:
                    return False  # Brian2 will find it again, and report it in its own way
        for (group, name), value in fingerprint.numbers.items():
            if (group, name) in self.program.parameters:
                self.program.parameters[group, name].values[0] = value
            if isinstance(monitor := objects.get(group), brian2.StateMonitor):
                monitor.codeobj.namespace[name] = value  # for `record_single_timestep`
        self.fingerprint = fingerprint
        return True

    def start(self, network: brian2.Network, noise: Stream) -> None:
        """Take the network's present state, or raise `Unsettled`."""
        program, now = self.program, brian.time_of(network)
        objects = {obj.name: obj for obj in network.sorted_objects}
        for generator in _generators(objects):
            reader.check_late_spikes(generator)
        for queue in program.queues:
            present = int(ticks_until(now, queue.dt)), reader.spikes_under_way(objects[queue.name])
            if self.published.pop(queue.name, None) != present:
                queue.write(self.contents, *present)
        for array, value_at in program.follow_time.items():
            if array not in self.direct:
                array.values[:] = value_at(now)
        for array, source in self.direct.items():
            array.values = source.get_value()
        for array, table in program.lookups.items():
            array.values = np.ravel(np.asarray(table, F64))
        for length, array in program.lengths.items():
            length.values[0] = len(array.values)
        self.block.point_to(self.kernel.layout.in_place)

        self.noise, self.first_tick = noise, self.tick
        if program.key in self.kernel.layout.offsets:
            program.key.values[:] = noise.key()
            program.noise_offset.values[0] = noise.ticks - self.tick
        program.paused.values[0] = 0
        self.block.start_at(self.tick % program.cycle)
        self.take_events()
        self.take_variables()
        self.clocks = [_ClockSetter(clock) for clock in network._clocks]
        self.network, self.objects = network, objects

    def advance(self, most: int) -> None:
        """Run a moment's worth of ticks, or up to and including the next network operation."""
        if self.choice.trial_is_due():
            self.choice.try_both(self.block_of_copies)
        if self.tick == self.first_tick or self.choice.kernel is not self.kernel:
            self.change_to(self.choice.for_run(most))
        called = perf_counter()
        ran = self.block.advance_together(min(self.stride, most))
        seconds = perf_counter() - called
        self.choice.seconds_run += seconds
        if ran == self.stride:
            self.stride = next_stride(ran, seconds)
        for monitor, _, records in self.block.drain():
            _append(self.objects[monitor], records)
        self.block.check_indices()
        if self.within_tick:
            operation = self.objects[self.program.pauses[self.program.paused.values[0] - 1]]
            self.publish()
            operation.run()
            # Variables are the kernel's own, and with operations none is sorted or hoisted.
            if self.take_changes():
                self.block.set_up()

    def change_to(self, kernel: Kernel) -> None:
        if kernel is not self.kernel:
            self.block.close()
            self.kernel, self.block, self.stride = kernel, self.block_for(kernel), 1

    def block_of_copies(self, kernel: Kernel) -> Block:
        """Return a block that can run ahead, and leaves the network as it is."""
        originals = {array: array.values for array in kernel.layout.in_place if array.is_state}
        try:
            for array, values in originals.items():
                array.values = values.copy()
            block = self.block_for(kernel)
            block.views |= {array: array.values[:, None] for array in originals}
        finally:
            for array, values in originals.items():
                array.values = values
        return block

    def block_for(self, kernel: Kernel) -> Block:
        block = Block(kernel, kernel.constants(), state={})
        block.live[:] = -1
        block.point_to(kernel.layout.in_place)
        block.start_at(self.tick % self.program.cycle)
        block.set_up()
        return block

    @contextlib.contextmanager
    def in_python(self) -> Iterator[None]:
        """Let other code, such as a report, see and change the network during a run."""
        self.publish()
        yield
        self.take_changes()
        self.take_variables()

    def close(self) -> None:
        """Hand the network's state back, at the end of a run."""
        try:
            self.block.close()
            self.publish()
            self.publish_queues()
            self.noise.ticks += self.tick - self.first_tick
        finally:
            self.network, self.objects, self.clocks = None, {}, []

    def publish(self) -> None:
        """Show Brian2 the time, the variables and the events that the kernel has reached."""
        assert self.network is not None
        if self.within_tick or self.tick > self.first_tick:
            finished = not self.within_tick
            moment = (self.tick - finished) * self.program.dt
            self.network.t_ = min([clock.move_to(moment, finished) for clock in self.clocks])
        for array, (source, positions) in self.reordered.items():
            if array.is_state:
                source.get_value()[:] = array.values[positions]
        self.listed = []
        for ring, space in self.events.items():
            elements, listed = ring.read(self.contents), space.get_value()
            listed[: len(elements)], listed[-1] = elements, len(elements)
            self.listed.append(reader.current_events(space).tobytes())

    def publish_queues(self) -> None:
        names, paused = list(self.objects), self.program.paused.values[0]
        done = names[: names.index(self.program.pauses[paused - 1])] if paused else []
        for queue in self.program.queues:
            if queue.ring is not None:
                tick = self.tick + (queue.name in done)
                step = int(ticks_until(tick * self.program.dt, queue.dt))
                under_way = queue.read(self.contents, step)
                self.objects[queue.name].queue._restore_from_full_state((0, under_way))
                self.published[queue.name] = step, under_way

    def take_events(self) -> None:
        for ring, space in self.events.items():
            ring.write(self.contents, reader.current_events(space))

    def take_variables(self) -> None:
        for array, (source, positions) in self.reordered.items():
            array.values[positions] = source.get_value()
        self.block.set_up()

    def take_changes(self) -> bool:
        """Follow what Python has done since `publish`. Return whether it changed any events."""
        for array, source in self.resizable.items():
            values = source.get_value()
            if values is array.values:
                continue
            if len(values) != len(array.values):
                raise NotImplementedError(
                    f"'{array.name}' changed its size during a run. Add synapses and set a "
                    "generator's spikes between two runs."
                )
            array.values = values  # resizing it there and back may have moved it
            self.block.point_to([array])
        listed = [reader.current_events(space).tobytes() for space in self.events.values()]
        if listed != self.listed:
            self.take_events()
        return listed != self.listed


def _generators(objects: dict[str, Any]) -> list[Any]:
    kind = brian2.SpikeGeneratorGroup
    return [obj for obj in objects.values() if isinstance(obj, kind) and obj.active]


class _ClockSetter:
    """Sets one of Brian2's clocks."""

    def __init__(self, clock: Any) -> None:
        self.step, self.time = brian.values(clock, "timestep"), brian.values(clock, "t")
        self.dt = float(clock.dt_) if isinstance(clock, brian2.Clock) else 0.0
        self.times = None if self.dt else brian.values(clock, "times")

    def move_to(self, moment: float, finished: bool) -> float:
        """Move to the first step from `moment` on, or after it if it is `finished`."""
        if self.times is None:
            margin = ROUNDING if finished else -ROUNDING
            step = math.floor(moment / self.dt + margin) + 1
            time = step * self.dt
        else:
            margin = 1e-12 * (moment if finished else -moment)
            step = int(
                np.searchsorted(self.times, moment + margin, "right" if finished else "left")
            )
            time = float(self.times[step])
        self.step[0], self.time[0] = step, time
        return time


def _append(monitor: Any, records: Records) -> None:
    """Add the kernel's records to one of Brian2's monitors."""
    before, added = int(brian.values(monitor, "N")[0]), len(next(iter(records.values())))
    monitor.resize(before + added)
    brian.values(monitor, "N")[0] = before + added
    for name, column in records.items():
        if name != COUNTED:
            brian.values(monitor, name)[before:] = column
    if isinstance(monitor, brian2.EventMonitor):
        elements = records[COUNTED if brian.only_counts(monitor) else "i"]
        np.add.at(brian.values(monitor, "count"), elements, 1)
