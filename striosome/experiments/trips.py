"""The protocol that the experiments on planning share."""

from collections.abc import Mapping
from typing import Any

import brian2
import numpy as np
import pandas as pd

from striosome import PlannerCircuit, World
from striosome.engine import Ensemble
from striosome.tasks import random_pairs


def pairs_between(
    world: World, count: int, distances: tuple[float, float], seed: int
) -> list[tuple[str, str]]:
    """Return random (start, goal) pairs, by name, whose distance lies between two bounds."""
    pairs = random_pairs(world, count, np.random.default_rng(seed), distances)
    return [(world.states[start], world.states[goal]) for start, goal in pairs]


def outcomes(trips: pd.DataFrame) -> pd.DataFrame:
    """Return each trip's `shortest`, `reached` and `stretch`. One with a fault has not arrived."""
    reached = trips.reached.fillna(0).astype(int)
    stretch = (trips.steps / trips.shortest).where(reached == 1)
    return pd.DataFrame({"shortest": trips.shortest, "reached": reached, "stretch": stretch})


def monitor(agent: PlannerCircuit, group: str, variable: str) -> brian2.Quantity:
    """Sample a variable once in each time constant, as "group_variable". Return that constant."""
    tau = agent.network[group].namespace["tau"]
    name = f"{group}_{variable}"
    agent.network.add(
        brian2.StateMonitor(agent.network[group], variable, True, dt=tau, when="end", name=name)
    )
    return tau


def full_rate(agent: PlannerCircuit, group: str) -> float:
    """Return the rate in Hz that stands for a value, or a chance, of 1."""
    return float(agent.network[group].namespace["full_rate"])


def deliberating(
    agent: PlannerCircuit, seed: int, options: Mapping[str, Any], copies: int = 1
) -> Ensemble:
    """Return copies of a planner that work on their first decision, and never take it."""
    agent.network["world"].path_time = 1e8 * brian2.second
    simulator = options.get("simulator", "fused")
    return Ensemble(
        agent.network, copies, seed, threads=options.get("threads"), simulator=simulator
    )
