"""Says what each unit of a circuit stands for: its level, option, state or cluster."""

from collections.abc import Mapping

import brian2
import numpy as np

from striosome.tasks import Labels

from .assembly import Assembly


def unit_labels(circuit: Assembly, part: str, known: Mapping[str, Labels]) -> Labels:
    """Return the labels of any part, given those that are `known` for some.

    A population takes the labels of the first known one that is laid out as it is. A spiking cell
    takes those of its unit, and a synapse those of its source and its target.
    """
    group = circuit.parts[part]
    if part in known:
        return known[part]
    if isinstance(group, brian2.Synapses):
        labels = {}
        ends = [("source", group.source, group.i[:]), ("target", group.target, group.j[:])]
        for side, end, units in ends:
            for name, values in unit_labels(circuit, end.name, known).items():
                labels[f"{side}_{name}"] = values[units]
        return labels
    for population in circuit.populations:
        if part.endswith("_cells") and f"{part}_to_{population}" in circuit.parts:
            units = circuit.parts[f"{part}_to_{population}"].j[:]
            labels = unit_labels(circuit, population, known)
            return {name: values[units] for name, values in labels.items()}
    if part not in circuit.levels:
        return {}
    for other, labels in known.items():
        same_levels = np.array_equal(circuit.levels.get(other, ()), circuit.levels[part])
        channels = circuit.channels.get(other, ()), circuit.channels.get(part, ())
        if same_levels and np.array_equal(*channels):
            return labels
    return {"level": circuit.levels[part].astype(int)} if len(group) > 1 else {}
