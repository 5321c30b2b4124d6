"""Finds mistakes in model files: the line behind one of Brian2's errors, and unfed inputs."""

import re
from collections.abc import Iterable
from typing import Any

from striosome.errors import InputError
from striosome.model_files import Models

ASSIGNED = re.compile(r"(?:^|;)\s*(\w+)\s*[-+*/]?=(?!=)", re.MULTILINE)


def written_variables(parts: Iterable[Any]) -> set[str]:
    """Return each "part.variable" that a summed input or a statement of these parts sets."""
    written = []
    for part in parts:
        written += [update.target_var for update in getattr(part, "summed_updaters", {}).values()]
        statements = list(getattr(part, "event_codes", {}).values())
        for runner in part.contained_objects:
            statements.append(getattr(runner, "code", None) or getattr(runner, "abstract_code", ""))
        names = ASSIGNED.findall("\n".join(filter(None, statements)))
        written += [part.variables[name] for name in names if name in part.variables]
    return {f"{variable.owner.name}.{variable.name}" for variable in written if variable.owner}


def diagnose(error: BaseException, models: Models, texts: list[str]) -> InputError:
    """Return an error that names the file and the equation, among the model `texts` in use."""
    chain = [error]
    while cause := chain[-1].__cause__:
        chain.append(cause)
    causes = [e for e in chain if not hasattr(e, "_brian_objname")] or chain
    messages = [str(e.args[0] if isinstance(e, KeyError) and e.args else e) for e in causes]
    said = "\n".join(messages)
    quoted = re.findall(r"""["']([^"'\n]+)["']""", said)
    defined = re.findall(r"""(?:variable|subexpression) ["']?(\w+)""", said, re.IGNORECASE)
    squeezed = "".join(said.split())

    def evidence(line: str) -> float:
        code = line.partition("#")[0]
        right = "".join(code.partition(":")[0].split("=", 1)[-1].split())
        return (
            4 * (code.count("(") != code.count(")"))
            + 3 * (len(right) > 5 and right in squeezed)
            + 2 * any(re.match(rf"\s*d?{name}(_post)?(/dt)?\s*[=:]", code) for name in defined)
            + sum(bool(re.search(rf"(?<!\w){re.escape(q)}(?!\w)", code)) for q in set(quoted))
        )

    candidates = [
        (evidence(line), name, line.strip())
        for name in texts
        for line in models.text(*name.split(".")).splitlines()
        if line.strip()
    ]
    score, name, line = max(candidates, key=lambda candidate: candidate[0])
    area, constant = name.split(".")
    problem = " ".join(messages[-1].split())
    if not score:
        return InputError(f"{models.paths[area]}, in {constant}: {problem}")
    lines = models.sources[area].splitlines()
    first = next((n for n, text in enumerate(lines) if text.startswith(f"{constant} =")), 0)
    order = [*range(first, len(lines)), *range(first)]
    number = next((n + 1 for n in order if line in lines[n]), first + 1)
    return InputError(f"{models.paths[area]}, line {number}, in {constant}: {problem}\n    {line}")
