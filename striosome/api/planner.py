"""`planner`: one planner's Network, ready for a trip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import brian2
import pandas as pd
from scipy import sparse

from striosome.agents.backends import Precision, SimulatorName, backends, only
from striosome.agents.clusterers import find_hierarchy
from striosome.agents.planners import checked_levels, given_map, learn_map, planner_for
from striosome.agents.probes import Probes
from striosome.circuits import Assembly, planner_circuit, route_of, trip_variables, unit_labels
from striosome.errors import InputError, choices
from striosome.io.arguments import PathLike, one_of, positive, whole
from striosome.tasks import Planning, make_trips, trip_labels
from striosome.tasks.lesions import check_levels, read_lesions
from striosome.tasks.trips import NEVER
from striosome.worlds import Hierarchy, HierarchyLike, WorldLike, load_world

CircuitModel = Literal["rate", "spiking"]
MOST_SLOTS = 20


@dataclass(frozen=True, repr=False)
class PlannerCircuit:
    """One planner. `network` is an ordinary `brian2.Network`, with groups named as in `record`.

    `weights` has the successor matrix of each level of the `hierarchy`, as the Network began with it.
    """

    network: brian2.Network
    hierarchy: Hierarchy
    weights: Sequence[sparse.csr_array]
    _circuit: Assembly
    _horizon: int

    def route(self) -> list[str]:
        """Return the states so far, by name, from the start on."""
        # Brian2's groups have a method called `state`, which hides the variable.
        decisions = self.network["decisions"].variables
        states = route_of(decisions["state"].get_value(), decisions["steps"].get_value())
        states = states or self.network["world"].variables["state"].get_value()
        return [self.hierarchy.world.states[state] for state in states]

    def head_for(self, goal: object) -> None:
        """Change the goal to the state `goal`. The next run plans anew, from where the agent is."""
        world = self.network["world"]
        world.final_goal = self.hierarchy.world.index(goal, "goal")
        world.steps = -1  # which begins a trip
        world.done = False

    def units(self, part: str) -> pd.DataFrame:
        """Return a row for each unit of the group or synapses named `part`, with its labels."""
        known = [name for name, group in self._circuit.parts.items() if hasattr(group, "equations")]
        if part not in known:
            raise InputError(f"The planner has no '{part}'. Try {choices(str(part), known)}")
        labels = unit_labels(self._circuit, part, trip_labels(self.hierarchy, self._horizon))
        return pd.DataFrame(labels, index=range(len(self._circuit.parts[part])))


def planner(
    world: WorldLike,
    start: object,
    goal: object,
    *,
    clusters: int | Sequence[int] | None = None,
    hierarchy: HierarchyLike | None = None,
    weights: Sequence[Any] | None = None,
    noise: float = 0.01,
    gamma: float = 0.95,
    horizon: int = 3,
    beta: float | None = None,
    lesion: str | Sequence[str] = (),
    model: CircuitModel = "rate",
    seed: int = 0,
    simulator: SimulatorName = "fused",
    precision: Precision = "float64",
    set: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    threads: int | None = None,
) -> PlannerCircuit:
    """Return a planner that has learned its world, and stands at `start`.

    Its Network holds all its parameters and weights. It moves as it runs, and stays at the goal.

    Parameters
    ----------
    world
        A built-in world such as "rooms:4x4", a map or an edge list, or a NetworkX graph.
    start, goal
        States, by name.
    clusters
        How many to discover at each level, from level 1 up; `[]` gives the flat planner.
    hierarchy
        In place of `clusters`: a Hierarchy, a Discovery, a DataFrame or a clusters.csv.
    weights
        In place of learned ones: each level's successor matrix W, from level 0 up.
    noise
        The SD with which each value is read, where the goal's value is 1.
    gamma
        The discount for one step.
    horizon, beta
        The slots of ACC's plan, and its inverse temperature: by default 1000, or 10 in spikes.
    lesion
        "NAME", "NAME:LEVEL" or "NAME:LEVEL=SCALE".
    model
        "rate" or "spiking".
    seed, simulator, precision, threads
        For discovery and learning. The Network's own noise follows `brian2.seed`.
    set, models
        Values for parameters, by "area.parameter", and a folder of edited model files.

    Returns
    -------
    PlannerCircuit

    Examples
    --------
    >>> agent = planner("corridor:4", 0, 3, clusters=[], noise=0.001)
    >>> agent.route()
    ['0']
    >>> agent.units("ofc").state.tolist()
    ['0', '1', '2', '3']
    """
    world, seed = load_world(world), whole("seed", seed)
    one_of("model", model, CircuitModel)
    backend = only(backends(model, simulator, models, set, threads, "plan", precision), "planner")
    given, counts = checked_levels(world, clusters, hierarchy, weights, [backend])
    settings = Planning(
        gamma=positive("gamma", gamma, 1 - 1e-9),
        horizon=int(positive("horizon", whole("horizon", horizon, 1), MOST_SLOTS)),
        beta=None if beta is None else positive("beta", beta),
    )
    noise = positive("noise", noise, 10, zero=True)
    lesions = read_lesions(lesion)
    check_levels(lesions, range(len(counts) + 1))
    planner_for(backend).check(settings, noise, lesions, Probes())
    [trip] = make_trips(world, [(world.index(start, "start"), world.index(goal, "goal"))], 1)

    levels = (given or find_hierarchy(world, counts, seed, backend)).connected()
    if weights is None:
        known = learn_map(levels, settings.gamma, seed, backend)
    else:
        known = given_map(levels, weights)
    assert backend.models is not None
    circuit = planner_circuit(levels, known.weights, settings, backend.models, lesions)
    circuit.load(trip_variables(circuit, settings, [replace(trip, limit=NEVER)], [noise]))
    circuit.ensemble([seed], "fused", 1)  # which finds a faulty equation, and names its file
    return PlannerCircuit(circuit.built, levels, known.weights, circuit, settings.horizon)
