"""Wires the equations in `models/` to a task, as one agent's Brian2 Network."""

from .assembly import Assembly
from .exploration import explore
from .planner import PlannerAgents
from .replay import ClusteringAgents
from .spiral_agents import SpiralAgents

__all__ = ["Assembly", "ClusteringAgents", "PlannerAgents", "SpiralAgents", "explore"]
