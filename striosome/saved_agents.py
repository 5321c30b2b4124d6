"""`agents.npz`: trained agents, ready to go on. `docs/commands.md` describes the format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import archives
from .archives import Arrays
from .errors import InputError
from .tasks import Floats, Ints, Tables

FORMAT = 1
FILE = "agents.npz"


@dataclass(frozen=True)
class Cohort:
    """Agents that share a model, its parameters and a hierarchy.

    `keys` has the (level, state, option) of each column of `values`. Each of `agents` has its
    seed, the options that overrode its task, and any further columns of its row.
    """

    model: str
    overrides: dict[str, str]
    agents: list[dict[str, Any]]
    labels: Ints | None = None
    states: list[str] | None = None
    keys: list[list[Any]] | None = None
    values: Floats | None = None
    state: Arrays | None = None

    def values_for(self, tables: Tables) -> Floats | None:
        """Return the values laid out for `tables`. Entries that are new there start at zero."""
        if self.keys is None or self.values is None:
            return None
        where = {tuple(key): n for n, key in enumerate(entry_keys(tables))}
        for level, state, option in (key for key in self.keys if tuple(key) not in where):
            raise InputError(
                f"The saved agents have a value for '{option}' at '{state}' on level {level}, which this "
                "task lacks. Resume with the same world, start, levels and outcomes."
            )
        flat = np.zeros((len(self.agents), len(where)))
        flat[:, [where[tuple(key)] for key in self.keys]] = self.values
        values = np.zeros((len(self.agents), *tables.entries.shape))
        values[:, tables.entries] = flat
        return values


def entry_keys(tables: Tables) -> list[list[Any]]:
    (level, anchor), options = tables.units, tables.task.options
    return [
        [int(level[u]), tables.state_names[anchor[u]], options[k]]
        for u, k in np.argwhere(tables.entries)
    ]


def as_bytes(cohorts: list[Cohort]) -> bytes:
    described = [
        {n: getattr(c, n) for n in ("model", "overrides", "agents", "states", "keys")}
        for c in cohorts
    ]
    header = json.dumps({"format": FORMAT, "cohorts": described}).encode()
    arrays = {"header": np.frombuffer(header, np.uint8)}
    for number, cohort in enumerate(cohorts):
        own: dict[str, Any] = {"values": cohort.values, "labels": cohort.labels}
        own |= {f"state/{name}": array for name, array in (cohort.state or {}).items()}
        arrays |= {f"{number}/{name}": array for name, array in own.items() if array is not None}
    return archives.pack(arrays)


def load(source: Path) -> list[Cohort]:
    """Read the file, or the one in a folder of results."""
    path = source / FILE if source.is_dir() else source
    try:
        arrays = archives.unpack(path)
        header = json.loads(arrays["header"].tobytes())
        if header["format"] <= FORMAT:
            return [
                Cohort(
                    **own,
                    labels=arrays.get(f"{n}/labels"),
                    values=arrays[f"{n}/values"],
                    state=archives.under(f"{n}/state/", arrays),
                )
                for n, own in enumerate(header["cohorts"])
            ]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (TypeError, *archives.DAMAGE):
        raise InputError(f"{path} is damaged, or is not the {FILE} that `learn` writes.") from None
    raise InputError(
        f"{path} has format {header['format']}, from a later Striosome. Upgrade to read it."
    )
