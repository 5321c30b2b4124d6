"""The one error that means "mend your input"."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message says where it is, what is wrong and how to mend it."""


def choices(wrong: str, names: Iterable[str], most: int = 40) -> str:
    """List the right names for a message; of very many, those nearest to `wrong`."""
    listed = list(names)
    if len(listed) > most:
        return ", ".join(difflib.get_close_matches(wrong, listed[:5000], 5, cutoff=0)) + ", ..."
    return ", ".join(listed)
