"""Runs many copies of any Brian2 network, fast. Knows no neuroscience.

A network passes through `reader`, `lowering` (to loops), `passes` (rewritten),
`emitter` (to LLVM) and `compiler` (to machine code); `scheduler` then runs the agents.
"""

from .ensemble import Ensemble, Simulator, usable_cores
from .targets import building, without_compiler

__all__ = ["Ensemble", "Simulator", "building", "usable_cores", "without_compiler"]
