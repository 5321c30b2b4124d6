"""Wires the equations in `models/` to a task, as one agent's Brian2 Network."""

from .animal_agents import AnimalAgents
from .assembly import Assembly
from .clustering_agents import ClusteringAgents
from .exploration import explore
from .following import Readings, follow
from .labels import unit_labels
from .planner_agents import PlannerAgents, checked_beta, planner_circuit, route_of, trip_variables
from .spiral_agents import SpiralAgents

__all__ = [
    "AnimalAgents",
    "Assembly",
    "ClusteringAgents",
    "PlannerAgents",
    "Readings",
    "SpiralAgents",
    "checked_beta",
    "explore",
    "follow",
    "planner_circuit",
    "route_of",
    "trip_variables",
    "unit_labels",
]
