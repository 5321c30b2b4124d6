"""Reads and checks the `POPULATIONS` that the model files declare. See `docs/editing.md`."""

import keyword
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import brian2
import numpy as np
from brian2.core.namespace import DEFAULT_UNITS

from striosome.errors import InputError, choices
from striosome.model_files import Models

CIRCUITS = ("loops", "planner", "clustering")  # the first is the default
POPULATION_KEYS = (
    "circuit",
    "equations",
    "units",
    "baseline",
    "inputs",
    "outputs",
    "initial",
    "borrows",
    "on",
    "readout",
    "when",
    "waits_for",
    "time_constant",
    "linear",
    "rates",
    "dynamics",
    "pool_share",
)
INPUT_KEYS = ("pattern", "synapse", "initial")


@dataclass(frozen=True)
class Vocabulary:
    """The words in which a circuit's populations are declared."""

    units: Collection[str]
    patterns: Collection[str]
    taken: Collection[str]  # names of the parts that are not declared
    events: Collection[str] = ()  # of the world
    phases: Collection[str] = ()
    needs: Mapping[str, bool] = field(default_factory=dict)  # each "when", and whether it holds
    circuit: str = CIRCUITS[0]
    essential: Collection[str] = ()  # populations to which the wiring itself connects


@dataclass(frozen=True)
class Input:
    """A projection. Without a `synapse` it carries its source's change from baseline."""

    path: str  # of the file that declares it
    pattern: str
    synapse: str | None
    initial: dict[str, Any]


@dataclass(frozen=True)
class Population:
    """One declaration, with texts named "area.NAME" and with its values worked out."""

    path: str
    equations: str
    units: str
    baseline: Any
    inputs: dict[str, Input]  # by source, which this task's circuit may lack
    outputs: dict[str, Input]
    initial: dict[str, Any]
    borrowed: dict[str, Any]
    on: dict[str, str]
    readout: str | None
    waits_for: str | None
    time_constant: Any  # None for an ordinary population
    linear: bool
    rates: tuple[str, ...]
    dynamics: str  # the text that turns a drive into a rate
    pool_share: float


Anatomy = dict[str, Population]


def read_anatomy(models: Models, vocabulary: Vocabulary, namespace: Mapping[str, Any]) -> Anatomy:
    """Return the populations that this task needs, with each output among its target's inputs."""
    declared = _declarations(models, vocabulary)
    anatomy: Anatomy = {}
    for name, (area, forms) in declared.items():
        reader = _Reader(models, vocabulary, declared.keys(), dict(namespace), area, name)
        needed = [form for form in forms if reader.is_needed(form)]
        if needed:
            anatomy[name] = reader.population(needed[0])
    for name in vocabulary.essential:
        if name not in anatomy:
            raise InputError(f"The circuit needs '{name}', but no model file declares it.")
    for source, population in list(anatomy.items()):
        for target in population.outputs.keys() & anatomy.keys():
            if source in anatomy[target].inputs:
                raise InputError(
                    f"{population.path}: '{source}' reaches '{target}' already, as one of its "
                    f"inputs in {anatomy[target].path}. Declare the projection once."
                )
            inputs = anatomy[target].inputs | {source: population.outputs[target]}
            anatomy[target] = replace(anatomy[target], inputs=inputs)
    return anatomy


def _declarations(models: Models, vocabulary: Vocabulary) -> dict[str, tuple[str, list[Any]]]:
    """Return each population's file and its forms, of which the first that is needed counts."""
    declared: dict[str, tuple[str, list[Any]]] = {}
    for area, content in models.contents.items():
        path, populations = models.paths[area], content.get("POPULATIONS", {})
        if not isinstance(populations, dict):
            raise InputError(f"{path}: POPULATIONS must be a dictionary, by name.")
        for name, given in populations.items():
            forms = [f for f in _listed(given) if _circuit_of(f, path) == vocabulary.circuit]
            if not forms:
                continue
            if not re.fullmatch("[a-z][a-z0-9_]*", str(name)) or keyword.iskeyword(name):
                raise InputError(f"{path}: name '{name}' in lower-case letters and digits.")
            if name in vocabulary.taken:
                raise InputError(f"{path}: the circuit has a '{name}' already. Use another name.")
            if name in declared:
                first = models.paths[declared[name][0]]
                raise InputError(f"{first} and {path} both declare '{name}'. Keep one.")
            declared[name] = area, forms
    return declared


def _circuit_of(form: Any, path: str) -> str:
    if not isinstance(form, dict):
        raise InputError(f"{path}: declare each population as a dictionary, not as {form!r}.")
    circuit = form.get("circuit", CIRCUITS[0])
    if circuit not in CIRCUITS:
        raise InputError(f"{path}: there is no circuit '{circuit}'. Use {', '.join(CIRCUITS)}.")
    return str(circuit)


@dataclass
class _Reader:
    """Reads one population's declaration, and says where it is wrong."""

    models: Models
    vocabulary: Vocabulary
    populations: Collection[str]
    namespace: dict[str, Any]
    area: str
    name: str

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.models.paths[self.area]}, population '{self.name}': {problem}")

    def word(self, kind: str, word: Any, known: Collection[str]) -> str:
        if not isinstance(word, str) or word not in known:
            hint = f"Use one of {choices(str(word), known)}" if known else "This circuit has none."
            self.refuse(f"there is no {kind} '{word}'. {hint}")
        return word

    def table(self, what: str, table: Any, kind: str = "", keys: Collection[str] = ()) -> Any:
        if not isinstance(table, dict):
            self.refuse(f"{what} must be a dictionary, not {table!r}.")
        if kind:
            for key in table:
                self.word(kind, key, keys)
        return table

    def text(self, name: Any) -> str:
        """Return "area.NAME" for the name of a text in this file, or in another."""
        if not isinstance(name, str) or not re.fullmatch(r"(\w+\.)?\w+", name):
            self.refuse('give each text by its name, in quotes, such as "NEURON".')
        area, _, constant = name.rpartition(".")
        area = self.word("model file", area, self.models.sources) if area else self.area
        self.models.text(area, constant)
        return f"{area}.{constant}"

    def value(self, what: str, given: Any, unit: Any = None) -> Any:
        """Return a number or quantity, given as such or as an expression of parameters."""
        value = given
        if isinstance(given, str):
            try:
                value = eval(given, {"__builtins__": {}}, DEFAULT_UNITS | self.namespace)
            except Exception as error:
                self.refuse(f"{what} is '{given}', but {error}.")
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf" or not np.isfinite(value):
            self.refuse(f"{what} must be one finite value, not {given!r}.")
        if unit is not None and (not brian2.have_same_dimensions(value, unit) or float(value) < 0):
            self.refuse(f"{what} must be in {unit}, and not negative; it is {value}.")
        return value

    def initial(self, declaration: dict[str, Any]) -> dict[str, Any]:
        values = self.table('"initial"', declaration.get("initial", {}))
        return {name: self.value(name, value) for name, value in values.items()}

    def is_needed(self, form: Any) -> bool:
        self.table("its declaration", form, "key", POPULATION_KEYS)
        if "when" not in form:
            return True
        needs = self.vocabulary.needs
        met = [needs[self.word('"when"', need, needs)] for need in _listed(form["when"])]
        return any(met)

    def projections(self, form: dict[str, Any], key: str) -> dict[str, Input]:
        found = {}
        declared = self.table(f'"{key}"', form.get(key, {}), "population", self.populations)
        for other, given in declared.items():
            details = given if isinstance(given, dict) else {"pattern": given}
            self.table(other, details, "key", INPUT_KEYS)
            found[other] = Input(
                path=self.models.paths[self.area],
                pattern=self.word("pattern", details.get("pattern"), self.vocabulary.patterns),
                synapse=self.text(details["synapse"]) if "synapse" in details else None,
                initial=self.initial(details),
            )
        return found

    def time_constant(self, form: dict[str, Any]) -> Any:
        """Return what is declared, or else the file's own `tau`, if that is the longer."""
        if "time_constant" in form:
            given = self.value("the time constant", form["time_constant"], brian2.second)
            return max(given, self.namespace["tau"], self.models["population.tau"])
        tau = self.value("tau", self.namespace["tau"], brian2.second)
        if tau < 2 * self.models["population.dt"] * (1 - 1e-9):
            self.refuse("its tau must be at least twice population.dt.")
        return tau if tau > self.models["population.tau"] else None

    def population(self, form: dict[str, Any]) -> Population:
        for key in ("equations", "units"):
            if key not in form:
                self.refuse(f'its declaration needs "{key}".')
        borrowed = {
            str(name).partition(".")[2]: self.models[str(name)]
            for name in _listed(form.get("borrows", []))
        }
        self.namespace["tau"] = self.models["population.tau"]
        self.namespace |= borrowed | self.models.parameters(self.area)
        if "dynamics" in form and self.models.spiking:
            self.refuse('spiking cells cannot take its "dynamics". Use --model rate.')
        on = self.table('"on"', form.get("on", {}), "event", self.vocabulary.events)
        phase = form.get("waits_for")
        return Population(
            path=self.models.paths[self.area],
            equations=self.text(form["equations"]),
            units=self.word("kind of units", form["units"], self.vocabulary.units),
            baseline=self.value("the baseline", form.get("baseline", 0 * brian2.Hz), brian2.Hz),
            inputs=self.projections(form, "inputs"),
            outputs=self.projections(form, "outputs"),
            initial=self.initial(form),
            borrowed=borrowed,
            on={event: self.text(text) for event, text in on.items()},
            readout=self.text(form["readout"]) if "readout" in form else None,
            waits_for=self.word("phase", phase, self.vocabulary.phases) if phase else None,
            time_constant=self.time_constant(form),
            linear=bool(form.get("linear")),
            rates=tuple(map(str, _listed(form.get("rates", "r")))),
            dynamics=self.text(form.get("dynamics", "population.RATE")),
            pool_share=self.value("the pool's share", form.get("pool_share", 1)),
        )


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
