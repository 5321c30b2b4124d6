"""Turns a trained batch into the rows of `learn`'s tables."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from striosome.agents.learners import Batch
from striosome.io.archives import Arrays
from striosome.tasks import Task

CURVE_POINTS = 30


def _counts(outcomes: np.ndarray, edges: ArrayLike, task: Task) -> np.ndarray:
    """Count the episodes between each two `edges`: those without an outcome, then each outcome's."""
    kinds = len(task.outcome) + 1
    blocks = pairwise(np.asarray(edges))
    return np.array([np.bincount(outcomes[a:b] + 1, minlength=kinds) for a, b in blocks])


def _shares(counts: np.ndarray, episodes: np.ndarray, task: Task) -> dict[str, np.ndarray]:
    """`counts` has a column for episodes without an outcome, and then one for each outcome."""
    shares = counts[:, 1:] / episodes[:, None]
    drug = shares @ [outcome.drug for outcome in task.outcome]
    named = {
        f"share_{outcome.name}": own for outcome, own in zip(task.outcome, shares.T, strict=True)
    }
    return {"capped": counts[:, 0], "drug_share": drug, **named}


def rows(batch: Batch, trained: Arrays, agents: list[dict[str, Any]]) -> dict[str, pd.DataFrame]:
    """`agents` has each agent's number, seed and settings. One with a fault gets no results."""
    tables, task = batch.tables, batch.tables.task
    table, sound = pd.DataFrame(agents), np.where(trained["fault"] == "", 1, np.nan)
    totals, phases, curves = [], [], []
    for row, (protocol, outcomes) in enumerate(
        zip(batch.protocols, trained["outcomes"], strict=True)
    ):
        total = protocol[-1].first + protocol[-1].episodes
        totals.append(_counts(outcomes, [0, total], task)[0])
        if trained["fault"][row]:
            continue
        starts = [c for n, c in enumerate(protocol) if n == 0 or c.phase != protocol[n - 1].phase]
        edges = np.array([*(c.first for c in starts), total])
        phases += [
            (row, c.phase, *rest)
            for c, *rest in zip(starts, np.diff(edges), _counts(outcomes, edges, task), strict=True)
        ]
        edges = np.unique(np.linspace(0, total, CURVE_POINTS + 1).astype(int))
        blocks = _counts(outcomes, edges, task) / np.diff(edges)[:, None]
        curves.append(
            np.column_stack([np.full(len(blocks), table.agent[row]), edges[1:], blocks[:, 1:]])
        )

    shares = _shares(np.array(totals), table.episodes.to_numpy() * sound, task)
    first = ["agent", "seed", "gamma", "drug_bias", "control", "episodes"]
    faults = {name: trained[name] for name in ("fault", "saturated")}
    result = {
        "agents": pd.concat(
            [table[first].assign(**shares), table.drop(columns=first).assign(**faults)], axis=1
        )
    }

    row_of, names, lengths, counts = zip(*phases, strict=True) if phases else ((),) * 4
    by_phase = _shares(
        np.reshape(counts, (-1, len(task.outcome) + 1)).astype(int), np.array(lengths), task
    )
    result["phases"] = pd.DataFrame(
        {
            "agent": table.agent.to_numpy()[list(row_of)],
            "phase": names,
            "episodes": lengths,
            **by_phase,
        }
    )
    columns = ["agent", "episode", *list(shares)[2:]]
    blocks = np.concatenate([np.zeros((0, len(columns))), *curves])
    result["curves"] = pd.DataFrame(blocks, columns=columns).astype({"agent": int, "episode": int})

    unit, channel = np.nonzero(tables.entries)
    level, anchor = (np.tile(column[unit], len(table)) for column in tables.units)
    result["values"] = pd.DataFrame({
        "agent": np.repeat(table.agent.to_numpy(), len(unit)),
        "level": level,
        "state": np.array(tables.state_names, object)[anchor],
        "option": np.array(task.options, object)[np.tile(channel, len(table))],
        "value": (trained["values"][:, unit, channel] * sound[:, None]).ravel(),
        "updates": trained["updates"][:, unit, channel].ravel(),
    })  # fmt: skip
    return result
