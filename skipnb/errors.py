"""Errors that the reader can mend."""

from collections.abc import Collection


class SkipnbError(Exception):
    """A mistake that you can mend. The message names its cause and the way out.

    A bad argument is also a `ValueError`. The command line prints either without a traceback.
    """


class OptionError(SkipnbError, ValueError):
    """An argument that cannot work."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        listed = ", ".join(repr(choice) for choice in choices)
        raise OptionError(f"Unknown {name} {value!r}. Choose from {listed}.")


def require_counts(**counts: object) -> None:
    for name, value in counts.items():
        if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < 1:
            raise OptionError(f"{name} must be a whole number, 1 or more, not {value!r}.")
