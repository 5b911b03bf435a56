"""Errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class VerbalizeError(Exception):
    """Says where the fault is, what it is, and what to do."""


class DataError(VerbalizeError):
    """A data file, or a record in it, cannot be used."""


class ModelError(VerbalizeError):
    """A model or a run's folder cannot be used."""


class SettingError(VerbalizeError):
    """An option or a recipe is wrong."""


class TrainingError(VerbalizeError):
    """Training cannot go on."""


class MissingExtraError(VerbalizeError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, what_needs: str, extra: str) -> None:
        super().__init__(
            f"{what_needs} verbalize's {extra} extra. In a clone of verbalize, run: "
            f'pip install ".[{extra}]"'
        )


def choose(kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Looks up `name`, and answers an unknown one with the valid ones."""
    if name not in choices:
        raise SettingError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices)}.")
    return choices[name]
