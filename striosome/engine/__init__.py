"""Runs any Brian2 network, fast: many copies as an `Ensemble`, or one as a device.

Importing this package registers the device, for `brian2.set_device("striosome")`. It knows no
neuroscience. A network passes through `reader`, `lowering` (to loops), `passes` (rewritten),
`emitter` (to LLVM) and `compiler` (to machine code).
"""

from .cache import cached
from .device import StriosomeDevice
from .ensemble import Ensemble, Simulator
from .targets import building, without_compiler
from .team import usable_cores

__all__ = [
    "Ensemble",
    "Simulator",
    "StriosomeDevice",
    "building",
    "cached",
    "usable_cores",
    "without_compiler",
]
