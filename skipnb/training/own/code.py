"""A reader's function, class or object in a configuration. A record holds only its name."""

import copy
import re
from contextlib import ExitStack
from typing import Any, Self

import cloudpickle
import numpy as np

from skipnb.errors import OptionError, SkipnbError
from skipnb.models.catalogue import MODELS
from skipnb.training.own.fingerprint import Fingerprint

_ABSENT = object()


class Code(str):
    """Reads as "name#fingerprint", and carries the thing itself, unless it came from a record."""

    _value: Any = _ABSENT
    _pickled = b""  # in its place, in a worker; opened late, so that a failure is the job's

    @classmethod
    def of(cls, value: Any) -> Self:
        named = getattr(value, "func", value)  # a partial is named for its function
        name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__), flags=re.ASCII)
        code = cls(f"{name[:40] or 'own'}#{Fingerprint(value).digest}")
        code._value = value
        return code

    @staticmethod
    def is_spelled_by(text: object) -> bool:
        return isinstance(text, str) and bool(re.fullmatch(r"\w+#[0-9a-f]{12}", text, re.ASCII))

    @property
    def name(self) -> str:
        return self.partition("#")[0]

    def value(self) -> Any:
        """A fresh copy, so that a module given as an option starts every run untrained."""
        if self._pickled:
            return cloudpickle.loads(self._pickled)
        if self._value is _ABSENT:
            raise SkipnbError(
                f"{self.name} is your own code, which a record does not hold. Define it again, "
                "and give the same Config to sweep: that finds the record, and trains nothing."
            )
        self._require_unchanged(Fingerprint(self._value))
        return copy.deepcopy(self._value)

    def _require_unchanged(self, now: Fingerprint) -> None:
        if not self.endswith(now.digest):
            raise OptionError(
                f"{self.name}, or something outside it that it reads, has changed since this "
                "Config was made. Make the Config again, or undo the change."
            )

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, since a worker may lack the reader's file, or hold an older import of it."""
        if self._value is _ABSENT:
            return _received, (str(self), self._pickled)
        self._require_unchanged(now := Fingerprint(self._value))
        with ExitStack() as registered:
            for module in now.modules:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    registered.callback(cloudpickle.unregister_pickle_by_value, module)
            return _received, (str(self), cloudpickle.dumps(self._value))


def _received(text: str, pickled: bytes) -> Code:
    """Only between the processes of one sweep. Nothing that is stored comes this way."""
    code = Code(text)
    code._pickled = pickled
    return code


def is_plain(value: Any) -> bool:
    """Whether JSON holds it faithfully."""
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    if type(value) is float:
        return bool(np.isfinite(value))
    return value is None or type(value) in (bool, int, str)


def as_setting(value: Any) -> Any:
    """A plain value as it is, and anything else as `Code`."""
    if isinstance(value, Code):
        return value
    if Code.is_spelled_by(value):
        return Code(value)
    value = value.item() if isinstance(value, np.generic) else value
    return copy.deepcopy(value) if is_plain(value) else Code.of(value)


def matches(setting: Any, wanted: Any) -> bool:
    """Whether `where` was asked for this setting. Code is asked for as itself, or by its name."""
    if isinstance(setting, Code) and isinstance(wanted, str):
        return wanted in (setting, setting.name)
    if isinstance(setting, Code):
        return setting == as_setting(wanted)
    if callable(wanted):
        return any(setting == name and wanted is model for name, model in MODELS.items())
    return bool(setting == (tuple(wanted) if isinstance(wanted, list) else wanted))


def as_argument(setting: Any) -> Any:
    return setting.value() if isinstance(setting, Code) else copy.deepcopy(setting)
