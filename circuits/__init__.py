"""Wires the equations in `models/` to a task, as one agent's Brian2 Network."""

from .assembly import Assembly
from .spiral_agents import SpiralAgents

__all__ = ["Assembly", "SpiralAgents"]
