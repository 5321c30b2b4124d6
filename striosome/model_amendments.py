"""Merges a model file that says `AMENDS = True` into the shipped file of its name."""

import re
from collections.abc import Mapping
from typing import Any

# The start of a line of Brian2's equations: "dx/dt = ... : unit", "x = ... : unit" or "x : unit".
DEFINITION = re.compile(r"\s*(?:d(\w+)\s*/\s*dt|(\w+))\s*(?:=[^#:]*)?:")


def amended(shipped: Mapping[str, Any], amendment: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's texts and dictionaries, with the amendment's merged into them."""
    content = dict(shipped)
    for name, value in amendment.items():
        if isinstance(value, str) and isinstance(shipped.get(name), str):
            content[name] = amended_text(shipped[name], value)
        elif name.isupper():
            content[name] = amended_entry(shipped.get(name), value)
    return content


def amended_text(shipped: str, amendment: str) -> str:
    """Return equations in which each variable that the amendment defines has its new line.

    Any other text, such as statements or a condition, is replaced whole.

    >>> amended_text("drive = a + b : Hz\\nb : Hz", "b = 2 * a : Hz").splitlines()
    ['drive = a + b : Hz', 'b = 2 * a : Hz']
    """
    defined = set(map(_variable, amendment.splitlines())) - {None}
    if not defined:
        return amendment
    kept = [line for line in shipped.splitlines() if _variable(line) not in defined]
    return "\n".join([*kept, amendment])


def _variable(line: str) -> str | None:
    definition = DEFINITION.match(line)
    return (definition[1] or definition[2]) if definition else None


def amended_entry(shipped: Any, amendment: Any) -> Any:
    """Merge dictionaries key by key, at any depth. None removes a key.

    A dictionary amends each of a list of dictionaries, which are a population's forms.
    """
    if isinstance(amendment, dict) and isinstance(shipped, list):
        return [amended_entry(form, amendment) for form in shipped]
    if not (isinstance(amendment, dict) and isinstance(shipped, dict)):
        return amendment
    merged = shipped | {key: amended_entry(shipped.get(key), new) for key, new in amendment.items()}
    return {key: value for key, value in merged.items() if value is not None}
