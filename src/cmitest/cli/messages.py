"""The library's errors and warnings, worded in flags."""

import inspect
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cmitest._api.learning import learn_graph
from cmitest._api.tester import CMITest
from cmitest._core import InputError
from cmitest._core.row_order import RowOrderWarning, one_warning

_OPTIONS = {*inspect.signature(CMITest).parameters, *inspect.signature(learn_graph).parameters} - {"df", "options"}
_PLAIN = {"groups", "time", "counts", "tiers", "forbidden", "required", "resamples"}  # also ordinary words
_FLAGS = {"k": "-k", "random_seed": "--seed"}
# Quoted text is the user's own, such as a column's name, so it is matched only to be passed over.
_MENTION = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|(?P<lead>^|\b(?:in|or|out|so|with) )?"""
    rf"""\b(?P<option>{"|".join(sorted(_OPTIONS))})\b(?:='?(?P<value>[\w.]+)'?)?"""
)


def in_flags(error: InputError) -> str:
    """An error's message on one line, with the options that it names written as flags."""
    message = " ".join(str(error).split())
    return message if error.option is None else _reworded(message, error.option)


def _reworded(message: str, subject: str) -> str:
    """A word is an option if it has a value, is the `subject`, or is an ordinary word where a name would stand."""

    def flag(found: re.Match[str]) -> str:
        lead, option, value = found.group("lead", "option", "value")
        if not value and not (lead is not None if option in _PLAIN else option == subject):
            return found[0]
        return f"{lead or ''}{_FLAGS.get(option, '--' + option.replace('_', '-'))} {value or ''}".rstrip()

    return _MENTION.sub(flag, message)


def note(message: str) -> None:
    """Say something beside the answer, which has standard output to itself."""
    print(f"cmitest: {message}", file=sys.stderr)


@contextmanager
def row_order_noted() -> Iterator[None]:
    """A doubt about the order of the rows becomes one note, after the answer. Other warnings are left as they are."""
    with warnings.catch_warnings(record=True) as caught, one_warning():
        warnings.simplefilter("always", RowOrderWarning)
        yield
    for warning in caught:
        if warning.category is RowOrderWarning:
            sys.stdout.flush()
            note(_reworded(str(warning.message), "shuffle"))
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
