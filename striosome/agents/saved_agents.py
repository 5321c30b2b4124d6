"""`agents.npz`: trained agents, ready to go on. `docs/commands.md` describes the format."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from striosome.errors import InputError
from striosome.io import archives
from striosome.io.archives import Arrays
from striosome.tasks import Intervention, Task, tabulate_flat

from .cohorts import Agent, Cohort, EditedModels, Memory

FORMAT = 2
FILE = "agents.npz"


def as_bytes(cohorts: list[Cohort]) -> bytes:
    described = []
    arrays: Arrays = {}
    for number, cohort in enumerate(cohorts):
        assert cohort.memory is not None
        described.append(
            {
                "model": cohort.model,
                "overrides": cohort.overrides,
                "edited": cohort.edited and asdict(cohort.edited),
                "states": cohort.states,
                "layout": cohort.layout,
                "individual": cohort.individual,
                "from_money": cohort.from_money,
                "keys": cohort.memory.keys,
                "known": cohort.memory.labels,
                "agents": [_described(agent) for agent in cohort.agents],
            }
        )
        arrays[f"{number}/values"] = cohort.memory.values
        if cohort.labels is not None:
            arrays[f"{number}/labels"] = cohort.labels
        for name, array in cohort.memory.state.items():
            arrays[f"{number}/state/{name}"] = array
    header = json.dumps({"format": FORMAT, "cohorts": described}).encode()
    return archives.pack({"header": np.frombuffer(header, np.uint8), **arrays})


def _described(agent: Agent) -> dict[str, Any]:
    changes = [change.model_dump(exclude_unset=True) for change in agent.interventions]
    return vars(agent) | {"interventions": changes}


def load(source: Path, task: Task) -> list[Cohort]:
    """Read the file, or the one in a folder of results, for agents that go on with `task`."""
    path = source / FILE if source.is_dir() else source
    try:
        arrays = archives.unpack(path)
        header = json.loads(arrays["header"].tobytes())
        version = header["format"]
        if version > FORMAT:
            raise InputError(
                f"{path} has format {version}, from a later Striosome. Upgrade to read it."
            )
        described = header["cohorts"] if version > 1 else _header_from_1(header["cohorts"], path)
        cohorts = [
            _cohort(entry, archives.under(f"{number}/", arrays))
            for number, entry in enumerate(described)
        ]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (TypeError, *archives.DAMAGE):
        raise InputError(f"{path} is damaged, or is not the {FILE} that `learn` writes.") from None
    return (
        cohorts
        if version > 1
        else [_maze_from_1(_defaults_from_1(cohort, task), task) for cohort in cohorts]
    )


def _cohort(entry: dict[str, Any], arrays: Arrays) -> Cohort:
    agents = []
    for agent in entry["agents"]:
        changes = tuple(Intervention(**change) for change in agent["interventions"])
        agents.append(Agent(**(agent | {"interventions": changes})))
    keys = [tuple(key) for key in entry["keys"]]
    labels = [tuple(label) for label in entry["known"]]
    return Cohort(
        model=entry["model"],
        overrides=entry["overrides"],
        agents=agents,
        edited=entry["edited"] and EditedModels(**entry["edited"]),
        states=entry["states"],
        layout=entry["layout"],
        individual=tuple(entry["individual"]),
        from_money=entry["from_money"],
        labels=arrays.get("labels"),
        memory=Memory(keys, arrays["values"], archives.under("state/", arrays), labels),
    )


def _header_from_1(entries: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    """Format 1 has no lesions and no models folder. Only `run.json` has its task's layout."""
    layout = {}
    if (record := path.with_name("run.json")).is_file():
        task = json.loads(record.read_bytes())["settings"].get("task", {})
        layout = {name: task[name] for name in ("option_steps", "clusters") if task.get(name)}
    upgraded, first = [], 0
    for entry in entries:
        agents = [
            {
                "number": number,
                "seed": agent["seed"],
                "settings": agent["options"],
                "interventions": [],
                "columns": agent["columns"],
            }
            for number, agent in enumerate(entry["agents"], first)
        ]
        first += len(agents)
        people = "subject" in agents[0]["columns"]
        origin = {"from_money": people, "individual": ["gamma"] if people else []}
        upgraded.append(
            entry | origin | {"agents": agents, "edited": None, "layout": layout, "known": []}
        )
    return upgraded


def _defaults_from_1(cohort: Cohort, task: Task) -> Cohort:
    """Agents of format 1 keep the defaults of their day, which did not follow the rewards."""
    kept = {
        name: value
        for name, value in {"temperature": 10.0, "drug_bias": 3.0}.items()
        if getattr(task, name) is None and not task.every_phase_sets(name)
    }
    agents = [replace(agent, settings=kept | agent.settings) for agent in cohort.agents]
    return replace(cohort, agents=agents)


def _maze_from_1(cohort: Cohort, task: Task) -> Cohort:
    """In format 1 a maze has no level above its clusters, and γ spans the way to the nearest outcome.

    The new level starts from the old top's values: from zero, it would teach the others to forget.
    The level in control and `gamma_steps` stay as they were.
    """
    memory = cohort.memory
    if cohort.labels is None or memory is None or cohort.states != list(task.world.states):
        return cohort
    tables, old_top = tabulate_flat(task), len(cohort.labels) - 1
    kept: dict[str, Any] = {}
    if task.gamma_steps is None:
        routes = tables.routes[: len(task.outcome)]
        kept["gamma_steps"] = min(float(route.length[tables.start]) for route in routes)
    if old_top > 0:
        if task.control is None and not task.every_phase_sets("control"):
            kept["control"] = old_top
        endings = np.flatnonzero(tables.outcome >= 0)
        nodes = {*task.starts, *(tables.state_names[state] for state in endings)}
        copied = [
            column
            for column, (level, state, _) in enumerate(memory.keys)
            if level == old_top and state in nodes
        ]
        keys = memory.keys + [(old_top + 1, *memory.keys[column][1:]) for column in copied]
        values = np.hstack([memory.values, memory.values[:, copied]])
        memory = Memory(keys, values, memory.chance)
    agents = [replace(agent, settings=kept | agent.settings) for agent in cohort.agents]
    return replace(cohort, agents=agents, memory=memory)
