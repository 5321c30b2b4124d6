"""The one error that means "mend your input"."""

import difflib
import logging
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message says where it is, what is wrong and how to mend it."""


def choices(wrong: str, names: Iterable[str], most: int = 40) -> str:
    """List the right names for a message; of very many, those nearest to `wrong`."""
    listed = list(names)
    if len(listed) > most:
        return ", ".join(difflib.get_close_matches(wrong, listed[:5000], 5, cutoff=0)) + ", ..."
    return ", ".join(listed)


def _show_bad_input_plainly(record: logging.LogRecord) -> bool:
    """Print an uncaught InputError as Python does, and let all of Brian2's other records pass.

    Brian2 logs every uncaught error with a request to report it, but bad input is no bug of theirs.
    """
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, InputError) and "unexpected error" in record.getMessage():
        sys.__excepthook__(type(error), error, error.__traceback__)
        return False
    return True


logging.getLogger("brian2").addFilter(_show_bad_input_plainly)
