"""Every setting, declared once: its type, range, default and help.

The task file, the phases, the keywords of `learn`, its options, sweeps and table of agents, the
columns of `agents.csv`, `run.json` and the manual's table all follow from these declarations. To
add a setting, declare it here, and read it from the `Conditions` in `tabular/` and `circuits/`.

This file imports nothing heavy, since the command line reads it for `--help`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt, MaxLen, MinLen

MOST_LEVELS = 12
LARGEST_URGE = 1000
_BIAS = re.compile(r"(.+?):\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:\+|$)")

# The settings by which a person or an animal departs from the papers' agent.
TEMPERAMENT = (
    "habit_bias",
    "forgone_learning",
    "planner_forgetting",
    "curvature",
    "loss_weight",
    "option_bias",
    "perseveration",
    "chaining",
    "repetition",
    "win_stay",
)


@dataclass(frozen=True)
class Parsed:
    """Marks a type whose values first pass through `parse`."""

    parse: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.parse, handler(source))


def _control(value: Any) -> int | str:
    """Return a level, "soft", or weights such as "planner" and "planner:0.5+2:0.5"."""
    if isinstance(value, Mapping):
        value = "+".join(f"{name}:{weight}" for name, weight in value.items())
    text = "".join(str(value).lower().split())
    if text in ("soft", "planner"):
        return text
    if re.fullmatch(r"\d+(\.0)?", text):
        return int(float(text))
    term = r"(planner|\d+):(\d+\.?\d*|\.\d+)(e-\d+)?"
    if not re.fullmatch(rf"{term}(\+{term})*", text):
        raise ValueError(
            f"give a level's number, 'soft', 'planner', or weights such as planner:0.5+0:0.5, not {value!r}"
        )
    weights = weights_in(text)
    if len(weights) <= text.count("+") or not sum(weights.values()):
        raise ValueError(f"give each weight once, and at least one above 0, not {value!r}")
    return "+".join(f"{name}:{weight:.12g}" for name, weight in weights.items())


def weights_in(control: int | str | None) -> dict[str, float]:
    """Return the weight of the planner and of each level, if `control` is a set of weights."""
    if control == "planner":
        return {"planner": 1}
    terms = [term.partition(":") for term in str(control).split("+")]
    return {name: float(weight) for name, colon, weight in terms if colon}


def _option_bias(value: Any) -> str:
    """Return amounts by option, as in "left:0.5+right:-1"."""
    if isinstance(value, Mapping):
        value = "+".join(f"{name}:{amount}" for name, amount in value.items())
    terms = _BIAS.findall(str(value))
    if not terms or _BIAS.sub("", str(value)) or len(biases_in(str(value))) < len(terms):
        raise ValueError(f"give each option once, as in left:0.5+right:-1, not {value!r}")
    if any(abs(amount) > LARGEST_URGE for amount in biases_in(str(value)).values()):
        raise ValueError(f"a bias is in log odds, and {LARGEST_URGE} at most in size")
    return "+".join(f"{name}:{amount:.12g}" for name, amount in biases_in(str(value)).items())


def biases_in(option_bias: str | None) -> dict[str, float]:
    return {name.strip(): float(amount) for name, amount in _BIAS.findall(option_bias or "")}


def _entries(value: Any) -> Any:
    """Read 4, "4" or "16, 4" as a list."""
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return [value] if isinstance(value, int | float) else value


Amount = Annotated[float, Ge(-1e12), Le(1e12)]
Count = Annotated[int, Gt(0), Le(10**7)]
Discount = Annotated[float, Gt(0), Le(1)]
Share = Annotated[float, Ge(0), Le(1)]
Urge = Annotated[float, Ge(-LARGEST_URGE), Le(LARGEST_URGE)]  # in log odds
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
    drug_bias: Amount | None = setting(
        None, "D, which the drug adds to errors.", unset="a fifth of the drug's reward"
    )
    control: Control | None = setting(
        None,
        "Who chooses: a level, soft, planner, or weights such as planner:0.5+0:0.5.",
        unset="the top level",
    )
    episodes: Count = setting(1500, "Episodes of the run, or of each phase that gives none.")
    temperature: Annotated[float, Ge(1e-12), Le(1e15)] | None = setting(
        None, "Of choices, in units of reward.", unset="2/3 of the largest reward"
    )
    learning_rate: Share = setting(0.1, "α, the share of an error that is learned.")
    negative_learning_rate: Share | None = setting(
        None, "The loops' α for errors below zero.", unset="learning_rate"
    )
    trace: Share = setting(0, "λ, which carries the top level's errors back to earlier choices.")
    forgetting: Share = setting(0, "The share of their values that the options not taken lose.")
    transition_learning_rate: Share = setting(0.02, "The planner's α for where options lead.")
    lower_learning_rate: Share | None = setting(
        None, "The α of the levels below the top.", unset="as at the top"
    )
    habit_bias: Amount = setting(0, "Adds to the errors of every option that is taken, as D does.")
    forgone_learning: Share = setting(
        0, "Among options, the share of α at which those not taken learn what they would have paid."
    )
    planner_forgetting: Share = setting(
        0, "Among options, the share of what the planner expects that fades in each episode."
    )
    planner_optimism: Amount = setting(0, "The reward toward which those expectations fade.")
    curvature: Annotated[float, Ge(0), Le(10)] = setting(
        1, "The power to which utility raises a reward. At 0 only its sign counts."
    )
    loss_weight: Annotated[float, Ge(0), Le(1000)] = setting(1, "Multiplies a loss's utility.")
    option_bias: Annotated[str, Parsed(_option_bias)] | None = setting(
        None, "Log odds that are added to options, as in left:0.5+right:-1."
    )
    perseveration: Urge = setting(0, "Log odds for a state's recent choices.")
    perseveration_rate: Share = setting(0.3, "The α of the trace of those choices.")
    chaining: Urge = setting(0, "Log odds for the options that have followed the last one before.")
    chaining_rate: Share = setting(0.3, "The α of the trace of those sequences.")
    repetition: Urge = setting(0, "Log odds for the last option, in whatever state it was taken.")
    win_stay: Urge = setting(0, "Adds to repetition after a gain, and takes from it after a loss.")
    selectivity: Amount | None = setting(
        None,
        "Under soft control, how much a controller's best value counts.",
        unset="0, or with a control_cost 1 / temperature",
    )
    control_cost: Amount | None = setting(
        None, "Lets the planner compete under soft control, at this cost in units of reward."
    )
    hyperbolic_k: Annotated[float, Gt(0), Le(1e6)] | None = setting(
        None, "Discounts by 1 / (1 + k · steps), in place of gamma."
    )
    block_length: Annotated[tuple[Count, ...], MinLen(1), MaxLen(2), Parsed(_entries)] | None = (
        setting(
            None,
            "Episodes after which listed probabilities swap: one number, or the fewest and the most.",
            listed=True,
        )
    )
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
        unset="400, or ten times a long episode",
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
    loops: Annotated[int, Ge(1), Le(MOST_LEVELS)] | None = setting(
        None, "In a task of options, the number of levels.", scope="levels", unset="3"
    )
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
    routes: Literal["given", "planned"] = setting(
        "given",
        "In a maze: given, or planned on a map that the agent learns. OFC then gives the gains.",
        scope="levels",
    )
    discovery_seed: Annotated[int, Ge(0)] = setting(
        0, "The seed of the replays from which clusters are discovered.", scope="levels"
    )

    @property
    def temperament(self) -> list[str]:
        """Those of `TEMPERAMENT` that are not at their defaults."""
        return [name for name in TEMPERAMENT if getattr(self, name) != SETTINGS[name].default]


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
