"""Every setting, declared once: its type, range, default and help.

The task file, the phases, the keywords of `learn`, its options, sweeps and table of agents, the
columns of `agents.csv`, `run.json` and the manual's table all follow from these declarations. To
add a setting, declare it here, and read it from the `Conditions` in `tabular/` and `circuits/`.

This file imports nothing heavy, since the command line reads it for `--help`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt, MaxLen

MOST_LEVELS = 12


@dataclass(frozen=True)
class Parsed:
    """Marks a type whose values first pass through `parse`."""

    parse: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.parse, handler(source))


def _control(value: Any) -> int | str:
    text = str(value).strip().lower().removesuffix(".0")
    if text not in ("soft", "planner") and not text.isdecimal():
        raise ValueError(f"give a level's number, 'soft' or 'planner', not {value!r}")
    return int(text) if text.isdecimal() else text


def _entries(value: Any) -> Any:
    """Read 4, "4" or "16, 4" as a list."""
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return [value] if isinstance(value, int | float) else value


Amount = Annotated[float, Ge(-1e12), Le(1e12)]
Count = Annotated[int, Gt(0), Le(10**7)]
Discount = Annotated[float, Gt(0), Le(1)]
Share = Annotated[float, Ge(0), Le(1)]
Sizes = Annotated[tuple[Count, ...], MaxLen(MOST_LEVELS), Parsed(_entries)]
Control = Annotated[int | str, Parsed(_control)]

# What a setting acts on: the agent, which reads it from its conditions; the task's tables; or the
# levels, which an agent keeps for life, so that no phase can change them.
Scope = Literal["agent", "tables", "levels"]


def setting(
    default: Any, help: str, *, scope: Scope = "agent", unset: str = "", listed: bool = False
) -> Any:
    """Declare a setting. `unset` says what None means, and `listed` that one value is a list."""
    about = {"help": help, "scope": scope, "unset": unset, "listed": listed}
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Settings:
    gamma: Discount = setting(0.9, "γ, the discount over gamma_steps steps.")
    drug_bias: Amount = setting(3, "D, which the drug adds to errors.")
    control: Control | None = setting(
        None, "Who chooses: a level, soft or planner.", unset="the top level"
    )
    episodes: Count = setting(1500, "Episodes of the run, or of each phase that gives none.")
    temperature: Annotated[float, Ge(1e-12), Le(1e15)] = setting(
        10, "Of choices, in units of reward."
    )
    learning_rate: Share = setting(0.1, "α, the share of an error that is learned.")
    selectivity: Amount = setting(0, "Under soft control, how much a level's best value counts.")
    level_gammas: Annotated[tuple[Discount, ...], Parsed(_entries)] | None = setting(
        None,
        "A γ for each level from 0 up. Values then no longer agree across levels.",
        listed=True,
    )
    gamma_steps: Annotated[float, Gt(0)] | None = setting(
        None,
        "The steps over which γ applies, and a punishment's delay.",
        scope="tables",
        unset="the top level's longest move",
    )
    cap: Count | None = setting(
        None,
        "Moves after which an episode is cut off.",
        scope="tables",
        unset="400, or ten times the longest route",
    )
    slip: Annotated[float, Ge(0), Lt(1)] = setting(
        0, "The chance that a move goes to a random neighbour.", scope="tables"
    )
    rule: Literal["undiscount", "naive", "2023"] = setting(
        "undiscount",
        "undiscount is eq. 5, naive eq. 2, and 2023 the earlier paper's.",
        scope="tables",
    )
    gains: Literal["task", "ofc", "ofc-random-walk"] = setting(
        "task", "Where gains come from: task, ofc, or the control ofc-random-walk.", scope="tables"
    )
    punishment_timing: Literal["later", "summed"] = setting(
        "later", "A punishment comes later, or is summed with the reward.", scope="tables"
    )
    bias_on_intake: bool = setting(True, "Whether D is added at the intake too.", scope="tables")
    no_go: bool = setting(
        False,
        "Adds an option that ends the episode. Under the rule 2023 it waits at the start.",
        scope="levels",
    )
    option_steps: Sizes | None = setting(
        None, "In a corridor, the length of each level's move.", scope="levels", listed=True
    )
    clusters: Sizes | None = setting(
        None,
        "In a maze, the clusters to discover at each level.",
        scope="levels",
        unset="one for 25 states",
        listed=True,
    )
    discovery_seed: Annotated[int, Ge(0)] = setting(
        0, "The seed of the replays from which clusters are discovered.", scope="levels"
    )


@dataclass(frozen=True)
class Declaration:
    name: str
    default: Any
    help: str
    scope: Scope
    unset: str
    listed: bool

    @property
    def usual(self) -> str:
        """The default, in words."""
        return self.unset or str(self.default).lower()


SETTINGS = {
    declared.name: Declaration(declared.name, declared.default, **declared.metadata)
    for declared in fields(Settings)
}


def settings_of(holder: Settings, *scopes: Scope) -> dict[str, Any]:
    """Return the values of the settings in `scopes`; by default, of all."""
    return {
        name: getattr(holder, name)
        for name, declaration in SETTINGS.items()
        if declaration.scope in scopes or not scopes
    }
