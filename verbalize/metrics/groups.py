"""Divides the inputs for a breakdown."""

import re
from collections.abc import Callable, Sequence

from verbalize.errors import SettingError
from verbalize.records.examples import Example
from verbalize.records.rows import column_key

SUBSET, SIZE = "subset", "size"
MAX_GROUPS = 200
_BLANK = "(blank)"


def groups_by(name: str, examples: Sequence[Example]) -> dict[str, list[int]]:
    groups = grouped(_reader(name, examples), examples)
    if len(groups) > MAX_GROUPS:
        raise SettingError(
            f"'{name}' has {len(groups)} values, and a breakdown takes at most {MAX_GROUPS}."
        )
    return groups


def grouped(
    value_of: Callable[[Example], str], examples: Sequence[Example]
) -> dict[str, list[int]]:
    """The places of the inputs that have each value, with numbers in numerical order."""
    groups: dict[str, list[int]] = {}
    for place, example in enumerate(examples):
        groups.setdefault(value_of(example) or _BLANK, []).append(place)
    return {value: groups[value] for value in sorted(groups, key=_natural)}


def _reader(name: str, examples: Sequence[Example]) -> Callable[[Example], str]:
    tags = {_key(tag): tag for example in examples for tag in example.tags}
    columns = {_key(f.attribute): f.attribute for e in examples for f in e.facts if not f.subject}
    columns.pop("", None)
    if tag := tags.get(_key(name)):
        return lambda example: example.tags.get(tag, "")
    if column := columns.get(_key(name)):
        return lambda example: ", ".join(f.value for f in example.facts if f.attribute == column)
    if _key(name) in (SIZE, "inputsize") and examples[0].facts:
        return lambda example: str(len(example.facts))
    known = ", ".join(
        dict.fromkeys([*[SIZE] * bool(examples[0].facts), *tags.values(), *columns.values()])
    )
    raise SettingError(
        f"The data has no '{name}' to break scores down by. Choose from: {known or 'nothing'}."
    )


def _key(name: str) -> str:
    return column_key(name).replace(" ", "")


def _natural(value: str) -> list[tuple[float, str]]:
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", value.casefold())
    return [(float(part), "") if place % 2 else (0, part) for place, part in enumerate(parts)]
