"""Chooses the arrays of a program: their types, their order, and the clocks."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .delivery import Bundles
from .description import Access, ClockReading, Description, Variable
from .expressions import BOOL, F32, F64, I32, I64, Array, Expr, Role, Type, zeros
from .indexing import Indices, Tables
from .precision import moments_of
from .program import Program, Step, UnsupportedFeature, assign

ROUNDING = 1e-4  # of a step: Brian2 takes times that are closer than this for the same
FINEST_DIVISION = 1000  # of the fastest clock's step, in the search for a common tick


def ticks_until(time: ArrayLike, dt: float) -> Indices:
    """Return how many ticks start before `time`, with Brian2's allowance for rounding."""
    return np.ceil(np.asarray(time) / dt - ROUNDING).astype(np.int64)


def _common_tick(steps: set[float]) -> tuple[float, dict[float, int]]:
    """Return the longest tick that divides every clock's step, and each step in ticks."""
    fastest = min(steps)
    ratios = {dt: Fraction(dt / fastest).limit_denominator(FINEST_DIVISION) for dt in steps}
    division = math.lcm(*(ratio.denominator for ratio in ratios.values()))
    exact = all(math.isclose(ratio * fastest, dt, rel_tol=1e-12) for dt, ratio in ratios.items())
    if not exact or division > FINEST_DIVISION:
        raise UnsupportedFeature("clocks whose steps have no common divisor")
    return fastest / division, {dt: int(ratio * division) for dt, ratio in ratios.items()}


def _clock_steps(description: Description) -> set[float]:
    """Return the step of each clock on which something runs, or which something reads."""
    steps = {runner.dt for runner in description.runners}
    for runner in description.runners:
        steps.update(m.dt for m in runner.names.values() if isinstance(m, ClockReading))
    return steps


def _variables(meanings: Iterable[object]) -> Iterator[Variable]:
    """Yield the variables that some names stand for, and those through which they are indexed."""
    for meaning in meanings:
        while isinstance(meaning, Access):
            yield meaning.variable
            meaning = meaning.index


def _changing(description: Description) -> set[Variable]:
    changing: set[Variable] = set()
    for runner in description.runners:
        targets = [line.target for line in runner.shared_lines + runner.lines]
        if runner.details.get("refractory"):
            targets += ["not_refractory", "lastspike"]
        meanings = [runner.names.get(target) for target in targets]
        changing.update(m.variable for m in meanings if isinstance(m, Access))
        if description.has_operations:
            changing.update(v for v in _variables(runner.names.values()) if v.writable)
        if "target" in runner.details:
            changing.add(runner.details["target"])
    return changing


def _synapse_positions(description: Description, bundles: dict[str, Bundles]) -> dict[str, Indices]:
    """Store synapses in the order of their busiest loop: by target, or else by source."""
    positions: dict[str, Indices] = {}
    for name, ends in description.synapses.items():
        runners = [r for r in description.runners if r.group == name]
        if runners and all(runner.name in bundles for runner in runners):
            order = bundles[runners[0].name].order
        else:
            order = np.argsort(ends.post, kind="stable")
        if (np.diff(order) != 1).any():
            positions[name] = np.empty_like(order)
            positions[name][order] = np.arange(len(order))
    return positions


class Storage:
    """The arrays of one program, made as the lowering asks for them."""

    def __init__(self, description: Description, real: Type, alone: bool, threads: int) -> None:
        self.real = real
        self.time = description.time
        self.tables = Tables()
        self.changing = _changing(description)
        self.times = moments_of(description)
        self.bundles = {
            runner.name: Bundles.of(runner, description.synapses[runner.group], threads)
            for runner in description.runners
            if runner.template == "synapses"
        }
        self.positions: dict[str, Indices] = {}
        if not description.has_operations:
            self.positions = _synapse_positions(description, self.bundles)
        self.constants: dict[object, Array] = {}
        self.clocks: dict[float, Array] = {}
        self.tick_key = zeros("tick key", 2, I32, Role.SCRATCH)
        self.sites: Counter[str] = Counter()

        dt, self.periods = _common_tick(_clock_steps(description) or {1.0})
        self.program = Program(
            real=real,
            dt=dt,
            cycle=math.lcm(*self.periods.values()),
            tick=Array("engine.tick", ticks_until([self.time], dt), Role.STATE),
            block_tick=zeros("block tick", 1, I64, Role.CONTROL),
            key=zeros("engine.key", 4, I32, Role.CONSTANT),
            noise_offset=zeros("engine.noise_offset", 1, I64, Role.CONSTANT),
            paused=zeros("engine.paused", 1, I64, Role.BLOCK_STATE),
            alone=alone,
            threads=threads,
            wiring=set(description.wiring),
        )
        self.arrays = self.program.arrays
        self.program.follow_time[self.program.tick] = lambda time: ticks_until(time, dt)
        for name, variable in description.variables.items():
            self.program.variables[name] = self.array(variable)

    def array(self, variable: Variable, role: Role | None = None) -> Array:
        if variable not in self.arrays:
            values = variable.values
            if values.dtype == F64 and variable not in self.times:
                values = values.astype(self.real, copy=False)
            elif values.dtype not in (BOOL, I32, I64, F32, F64):
                raise UnsupportedFeature(f"the type {values.dtype} (of '{variable.name}')")
            if variable.owner in self.positions:
                values, unsorted = np.empty_like(values), values
                values[self.positions[variable.owner]] = unsorted
                self.program.positions[variable.name] = self.positions[variable.owner]
            if role is None:
                role = Role.STATE if variable in self.changing else Role.CONSTANT
            self.arrays[variable] = Array(variable.name, values, role)
        return self.arrays[variable]

    def rows(self, variable: Variable, elements: Indices) -> Indices:
        """Return where Brian2's `elements` of `variable` are stored."""
        positions = self.positions.get(variable.owner)
        return elements if positions is None else positions[elements]

    def constant(self, key: object, values: ArrayLike, role: Role = Role.PARAMETER) -> Array:
        """Pass `values` to the kernel as data, so that changing them needs no new kernel."""
        if key not in self.constants:
            self.constants[key] = Array("constant", np.ravel(values), role)
        return self.constants[key]

    def parameter(self, group: str, name: str, value: float) -> Expr:
        """Return a number from a namespace."""
        array = Array("parameter", np.ravel(value), Role.PARAMETER)
        return self.program.parameters.setdefault((group, name), array)[0]

    def lookup(self, table: NDArray[Any]) -> Array:
        """Return the values of a TimedArray, row after row."""
        if id(table) not in self.constants:
            array = self.constant(id(table), table.astype(self.real, copy=False), Role.CONSTANT)
            self.program.lookups[array] = table
        return self.constants[id(table)]

    def length(self, array: Array) -> Expr:
        length = Array("length", np.array([len(array.values)], I64), Role.PARAMETER)
        self.program.lengths[length] = array
        return length[0]

    def follower(self, name: str, value_at: Callable[[float], Any], role: Role) -> Array:
        """Return an array of state that is `value_at(time)` whenever the time has been set."""
        array = Array(name, np.ravel(value_at(self.time)), role)
        self.program.follow_time[array] = value_at
        return array

    def fault(self, runner: str, array: str) -> Expr:
        """Return the flag that is set when `runner` indexes beyond `array`."""
        flag = zeros("fault", 1, I32, Role.SCRATCH)
        return self.program.faults.setdefault((runner, array), flag)[0]

    def step_size(self, dt: float) -> Expr:
        return self.constant(("dt", dt), dt)[0]

    def clock(self, dt: float) -> Array:
        """Return a clock's count of steps and its time, both as float64."""
        if dt not in self.clocks:

            def reading(time: float) -> list[float]:
                steps = float(ticks_until(time, dt))
                return [steps, steps * dt]

            self.clocks[dt] = self.follower("engine.clock", reading, Role.STATE)
        return self.clocks[dt]

    def clock_steps(self) -> list[Step]:
        """Return the steps that end a tick."""
        tick = self.program.tick[0]
        steps = [Step(1, assign((tick, tick + 1)))]
        for dt, clock in self.clocks.items():
            count = clock[0] + 1
            advance = assign((clock[0], count), (clock[1], count * self.step_size(dt)))
            steps.append(Step(self.periods[dt], advance))
        return steps

    def noise_stream(self, runner: str) -> int:
        """Return a runner's own stream, which other objects in the network do not disturb."""
        name = re.sub(r"_\d+", "", runner)  # Brian2 numbers unnamed objects across networks
        self.sites[name] += 1
        return zlib.crc32(f"{name} {self.sites[name]}".encode())
