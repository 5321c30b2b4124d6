"""Many copies of one Brian2 network."""

import difflib
import functools
import logging
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

import brian2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import brian
from .fused import FusedSimulator
from .precision import beyond_float32
from .program import UnsupportedFeature, compiling
from .reader import describe
from .stock import StockSimulator
from .team import usable_cores

Simulator = Literal["fused", "brian2"]

logger = logging.getLogger("striosome")


def checked_threads(threads: int | None) -> int:
    """Return how many threads may run: by default, one for each core."""
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}.")
    return threads or usable_cores()


def announce_fallback(feature: UnsupportedFeature) -> None:
    logger.warning("Running on stock Brian2: the engine cannot compile %s.", feature)


class Ensemble:
    """Independent agents that each start as `network`, which itself stays as it is.

    Agent k has the seed `seed + k`, or `seed[k]`. Its result depends on that seed and its own
    variables, never on the other agents or on `threads` (by default, every core). A network
    that the engine cannot compile runs on stock Brian2, after a warning that says why.
    Names in the equations come from each group's namespace and from `namespace`.

    >>> from brian2 import Network, NeuronGroup, ms
    >>> cells = NeuronGroup(1, "dv/dt = drive / ms : 1\\ndrive : 1", method="euler", name="cells")
    >>> ensemble = Ensemble(Network(cells), agents=3)
    >>> ensemble["cells.drive"] = [1, 2, 3]
    >>> ensemble.run(2 * ms)
    >>> ensemble["cells.v"].ravel()
    array([2., 4., 6.])
    """

    def __init__(
        self,
        network: brian2.Network,
        agents: int = 1,
        seed: int | Sequence[int] = 0,
        dtype: str = "float64",
        threads: int | None = None,
        simulator: Simulator = "fused",
        namespace: dict[str, Any] | None = None,
    ) -> None:
        first = np.asarray(seed)
        seeds = (first + np.arange(agents) if first.ndim == 0 else first).tolist()
        if agents < 1 or len(seeds) != agents or min(seeds) < 0:
            raise ValueError("Give at least one agent, and one seed of 0 or more, or one for each.")
        if dtype not in ("float64", "float32"):
            raise ValueError(f"dtype must be 'float64' or 'float32', not {dtype!r}.")
        if simulator not in ("fused", "brian2"):
            raise ValueError(f"simulator must be 'fused' or 'brian2', not {simulator!r}.")
        cores = checked_threads(threads)
        self.agents = agents
        network = brian.explicit_network(network, level=1)
        self._on_stock = functools.partial(StockSimulator, network, seeds, namespace or {})
        self._variables = brian.state_variables(network)
        self._monitors = [name for name, m in brian.monitors(network).items() if m.active]
        self._simulator: FusedSimulator | StockSimulator
        if simulator == "brian2":
            self._simulator = self._on_stock()
            return
        try:
            description = describe(network, namespace or {})
            with compiling():
                if dtype == "float32" and (number := beyond_float32(description)):
                    logger.warning("Running in float64: float32 cannot hold %s.", number)
                    dtype = "float64"
                self._simulator = FusedSimulator(description, seeds, np.dtype(dtype), cores)
        except UnsupportedFeature as feature:
            announce_fallback(feature)
            self._simulator = self._on_stock()

    @property
    def simulator(self) -> Simulator:
        """What runs the agents: "brian2" if that was asked for, or the engine had to give way."""
        return "fused" if isinstance(self._simulator, FusedSimulator) else "brian2"

    @property
    def variables(self) -> list[str]:
        """The names that can be read and set, as "group.variable"."""
        return list(self._variables)

    @property
    def changing_variables(self) -> list[str]:
        """The names that a run can change. With `time`, they are an agent's whole state,
        unless spikes are on their way through delays.
        """
        return [name for name in self._variables if self._simulator.changes(name)]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return a copy of a variable in SI units, shape (agents, n)."""
        return self._simulator.get(_known(name, self._variables, "variable"))

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        """Set a variable from one value, or from shape (agents,) or (agents, n)."""
        variable = self._variables[_known(name, self._variables, "variable")]
        if isinstance(values, brian2.Quantity) and values.dim is not variable.dim:
            raise ValueError(f"'{name}' has the unit {brian2.get_unit(variable.dim)!r}.")
        given, shape = np.asarray(values), (self.agents, len(variable.get_value()))
        if given.shape not in ((), shape[:1], shape, (1, shape[1]), (shape[0], 1)):
            raise ValueError(f"'{name}' needs shape {shape[:1]} or {shape}, not {given.shape}.")
        self._simulator.set(
            name, np.broadcast_to(given[:, None] if given.ndim == 1 else given, shape)
        )

    @property
    def time(self) -> NDArray[np.float64]:
        """Each agent's time in seconds. It can be set, to resume agents that were saved."""
        return self._simulator.time.copy()

    @time.setter
    def time(self, seconds: ArrayLike) -> None:
        self._simulator.set_time(np.full(self.agents, seconds, float))

    def run(
        self,
        duration: brian2.Quantity,
        until: str | None = None,
        report: Callable[[], None] = lambda: None,
    ) -> None:
        """Advance each agent by `duration`, or until its variable `until` is not zero.

        `report` is called a few times a second, and may read variables to show progress.
        """
        if not brian2.have_same_dimensions(duration, brian2.second):
            raise ValueError(
                f"The duration needs a unit of time, such as 2 * second: {duration!r}."
            )
        if not 0 <= float(duration) < math.inf:
            raise ValueError(f"The duration must be finite and not negative, not {duration}.")
        if until is not None and self[until].shape[1] != 1:
            raise ValueError(f"'{until}' must have one value an agent to serve as `until`.")
        if isinstance(fused := self._simulator, FusedSimulator):
            try:
                fused.compile(until)
            except UnsupportedFeature as feature:
                announce_fallback(feature)
                stock = self._on_stock()
                stock.take_over(fused)
                self._simulator = stock
        self._simulator.run(float(duration), until, report)

    def listing(self) -> str:
        """Return the loops that the engine runs, as text."""
        if not isinstance(self._simulator, FusedSimulator):
            raise ValueError("These agents run on stock Brian2, so the engine has no program.")
        return str(self._simulator.compile(until=None).kernel.program)

    def recording(self, monitor: str) -> list[dict[str, NDArray[Any]]]:
        """Return what a monitor has recorded of each agent, by variable, with time as the first axis."""
        _known(monitor, self._monitors, "monitor")
        return [self._simulator.recording(monitor, agent) for agent in range(self.agents)]

    @property
    def muted(self) -> set[str]:
        """The monitors that keep nothing at present."""
        return set(self._simulator.muted)

    def mute(self, monitors: Collection[str]) -> None:
        """Keep nothing from `monitors` in later runs, and everything from the others."""
        self._simulator.muted = {_known(name, self._monitors, "monitor") for name in monitors}

    def forget_recordings(self) -> None:
        """Drop what the monitors have recorded so far."""
        self._simulator.forget_recordings()


def _known(name: str, names: Collection[str], kind: str) -> str:
    if name not in names:
        nearest = ", ".join(difflib.get_close_matches(name, names, n=8, cutoff=0)) or "none"
        raise KeyError(f"The network has no {kind} '{name}'. The nearest are: {nearest}.")
    return name
