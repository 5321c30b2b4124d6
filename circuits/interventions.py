"""Applies lesions, scaling and stimulation to the named parts of a circuit."""

from collections.abc import Sequence

import numpy as np

from striosome.engine import Ensemble
from striosome.errors import InputError
from striosome.model_files import Models
from striosome.tasks import TEACHING, Conditions, Intervention, Lesions, Tables, triggers
from striosome.tasks.lesions import efficacy
from striosome.worlds import Floats

from .assembly import Assembly, by_state


def check_targets(circuit: Assembly, interventions: Sequence[Intervention]) -> None:
    for change in interventions:
        if change.target not in circuit.populations + circuit.projections:
            raise InputError(
                f"The circuit has no '{change.target}'. "
                f"Its populations are {', '.join(circuit.populations)}; "
                f"its projections are {', '.join(circuit.projections)}."
            )
        if (change.event or change.stimulation) and change.target not in circuit.populations:
            raise InputError(
                f"'{change.target}' is a projection. Only a population can be stimulated, or timed by events."
            )
        if change.target.endswith("_to_world") and change.scale not in (0, 1):
            raise InputError(
                f"'{change.target}' tells the world which unit has won, so it can be cut but not "
                f"scaled. Scale '{change.target.removesuffix('_to_world')}' instead."
            )


def _scaling(circuit: Assembly, part: str) -> str:
    """Return the name of the variable that says how much is left of an adjustable part."""
    return "efficacy" if part in circuit.populations else "transmission"


def apply_lesions(circuit: Assembly, lesions: Lesions) -> None:
    """Scale parts in the Network itself. The circuit was made with their names as `adjustable`."""
    check_targets(circuit, lesions)
    for name in circuit.adjustable:
        levels = np.asarray(circuit.levels.get(name, 0), int)
        left = efficacy(lesions, name, levels.max(initial=0) + 1)
        circuit.set(name, **{_scaling(circuit, name): left[levels]})


def pulse_seconds(models: Models, pulse: Intervention) -> float:
    """Return how long a pulse lasts in this circuit.

    A duration is given at the rate form's pace. It stretches with the phase in which it starts,
    so that a pulse covers as much of that phase, and teaches as much, in every model.
    """
    if pulse.event == "choice":
        return pulse.duration * float(models["stimulation.slower_choice"])
    return pulse.duration * float(models["world.teach_time"]) / TEACHING


def overhang(models: Models, conditions: Conditions) -> float:
    """Return how long each step waits for pulses that outlast its teaching: up to as long again."""
    window = float(models["world.teach_time"])
    lengths = [
        pulse_seconds(models, pulse) for pulse in conditions.timed if pulse.event != "choice"
    ]
    return float(np.clip(max(lengths, default=0) - window, 0, window))


def _contacts(circuit: Assembly, timed: Sequence[Intervention], target: str) -> np.ndarray:
    """Return the (protocol, unit) of each contact on `target`."""
    levels = circuit.levels[target]
    reach = [np.array(c.at_levels(levels.max() + 1))[levels] & (c.target == target) for c in timed]
    return np.array(np.nonzero(reach))


def add_stimulator(circuit: Assembly, tables: Tables, timed: Sequence[Intervention]) -> None:
    circuit.namespace["triggered"] = by_state(
        np.column_stack([triggers(tables, c).ravel() for c in timed])
    )
    circuit.group("stimulator", len(timed), circuit.text("stimulator", "stimulation.STIMULATOR"))
    circuit.set(
        "stimulator",
        protocol=np.arange(len(timed)),
        onset=-circuit.models["world.never"],
        duration=[pulse_seconds(circuit.models, pulse) for pulse in timed],
        at_choice=[pulse.event == "choice" for pulse in timed],
    )
    circuit.signal("stimulator", "stimulation.ON_STEP", ("move", "choice"))
    for target in dict.fromkeys(change.target for change in timed):
        protocol, unit = _contacts(circuit, timed, target)
        scale = [timed[n].scale for n in protocol]
        circuit.project("stimulator", target, protocol, unit, "stimulation.PULSE", scale=scale)


def apply(
    circuit: Assembly,
    ensemble: Ensemble,
    timed: Sequence[Intervention],
    conditions: Sequence[Conditions],
    scale: Floats,
) -> None:
    """Set each agent's interventions. `scale` turns units of reward into Hz."""
    count = len(circuit.parts["levels"])
    for name in circuit.adjustable:
        levels = circuit.levels[name]
        left = np.array([present.efficacy(name, count) for present in conditions])
        ensemble[f"{name}.{_scaling(circuit, name)}"] = left[:, levels]
        if name not in circuit.populations:
            continue
        steady = np.zeros((len(conditions), count))
        for agent, present in enumerate(conditions):
            for change in present.interventions:
                if change.target == name and not change.event:
                    steady[agent, change.at_levels(count)] += change.stimulation
        ensemble[f"{name}.stimulation"] = steady[:, levels] * scale[:, None]
    if timed:
        ensemble["stimulator.probability"] = [
            [t.probability * (t in c.timed) for t in timed] for c in conditions
        ]
    for target in dict.fromkeys(change.target for change in timed):
        amounts = [timed[n].stimulation for n in _contacts(circuit, timed, target)[0]]
        ensemble[f"stimulator_to_{target}.amount"] = np.outer(scale, amounts)
